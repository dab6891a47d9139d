//! What each term of an estimate rests on, and what is known of the card.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::bytes::Bytes;
use crate::device::{Chip, Comparison, Correction, Device, Evidence, OsSource, UsedBy};
use crate::document::calibration::largest_convolutions;
use crate::memory::{Estimate, Runtime};
use crate::timeline::Category;
use crate::trainers::{Note, Run};

/// A figure is a real run's own if it is this near to it. Logs round to three digits.
const SAME_FIGURE: f64 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    Measured,
    Derived,
    Assumed,
}

impl Basis {
    pub fn label(self) -> &'static str {
        self.wording().0
    }

    /// It can follow a colon.
    pub fn meaning(self) -> &'static str {
        self.wording().1
    }

    fn wording(self) -> (&'static str, &'static str) {
        match self {
            Self::Measured => ("measured", "on this card, by the probe or from a real run."),
            Self::Derived => (
                "derived",
                "worked out from the config, as the trainer and its allocator do.",
            ),
            Self::Assumed => (
                "assumed",
                "a usual figure from other people's reports or data.",
            ),
        }
    }
}

/// `knows_objects` is whether labels, a log or the user told how crowded the images are.
pub(super) fn of_terms(
    run: &Run,
    estimate: &Estimate,
    device: Option<&Device>,
    knows_objects: bool,
) -> BTreeMap<Category, Basis> {
    let libraries = run.runtime.libraries(device);
    let Correction {
        allocated,
        reserved,
    } = device.map(|device| device.correction).unwrap_or_default();
    let bare_context = device.and_then(|it| it.context).unwrap_or_default();
    let handle = libraries.and_then(|it| it.handle).unwrap_or_default();
    let watched = libraries.and_then(|it| it.overhead).unwrap_or_default();
    let measured_context = (bare_context + handle).max(watched);
    let has_raised_need = allocated.is_some_and(|it| it.ratio() > 1.0);
    // cuDNN's ranking is not the one that PyTorch uses, so the workspaces that the probe asked about stay derived.
    let basis = |category, bytes: Bytes| match category {
        Category::Context if measured_context >= bytes => Basis::Measured,
        Category::Workspace
            if has_raised_need && was_measured(allocated, estimate.allocated_peak) =>
        {
            Basis::Measured
        }
        Category::Cache if was_measured(reserved, estimate.reserved_peak) => Basis::Measured,
        Category::Context | Category::Distributed => Basis::Assumed,
        Category::Loss if !knows_objects && run.crowding.is_some() => Basis::Assumed,
        _ => Basis::Derived,
    };
    estimate
        .breakdown
        .iter()
        .map(|(&category, &bytes)| (category, basis(category, bytes)))
        .collect()
}

/// What a run with other settings showed is only carried over in proportion.
fn was_measured(real_run: Option<Comparison>, figure: Bytes) -> bool {
    real_run.is_some_and(|it| it.measured.0.abs_diff(figure.0) <= figure.scaled(SAME_FIGURE).0)
}

/// About the largest convolution of this very run.
fn has_asked_cudnn(run: &Run, device: Option<&Device>) -> bool {
    run.runtime.libraries(device).is_some_and(|libraries| {
        let convolutions = largest_convolutions(&run.timeline, Chip::of(device));
        convolutions
            .first()
            .is_some_and(|largest| libraries.workspace(largest, &run.timeline).is_some())
    })
}

/// `first` is the target's card, and `device` the tightest of those that the run takes.
pub(super) fn notes(run: &Run, first: Option<&Device>, device: Option<&Device>) -> Vec<Note> {
    let Some((first, device)) = first.zip(device) else {
        return vec![Note::assumption(
            "--gpu",
            "No GPU is known, so there is no verdict. Choose a card or give its size.",
        )];
    };
    let notes = [
        Some(card(device)),
        assumed_os(device),
        busy(device),
        cards(run.runtime, first, device),
        libraries(run, device),
        learnt(device),
    ];
    notes.into_iter().flatten().collect()
}

fn card(device: &Device) -> Note {
    let name = &device.name;
    let room = room(device);
    match (device.evidence, device.context) {
        (_, Some(context)) => Note::finding(
            "--gpu",
            format!("The probe measured a bare context on this {name} at {context}. {room}"),
        ),
        (Evidence::Probed, None) => Note::assumption(
            "--gpu",
            format!("The driver of this {name} hides a context, so one is assumed. {room}"),
        ),
        (Evidence::Nvml, None) => Note::assumption(
            "--gpu",
            format!("This {name} has not been probed, so its context is assumed. {room}"),
        ),
        (Evidence::Catalogue | Evidence::Typed, None) => Note::assumption("--used", room),
    }
}

/// How much of the card a run can have, and why.
fn room(device: &Device) -> String {
    let Device { capacity, used, .. } = device;
    match device.used_by {
        UsedBy::Nothing => format!(
            "CUDA can use {capacity}, and nothing else is taken to be on the card. Count a desktop or another program \
             as used."
        ),
        UsedBy::Given | UsedBy::Programs => {
            format!("CUDA can use {capacity}, and other programs hold {used}.")
        }
        UsedBy::System => format!(
            "It shares the system's {capacity} of memory, of which {used} is in use. The data loaders take from the \
             same memory, and they are not counted."
        ),
        UsedBy::AssumedDesktop => format!(
            "The driver leaves CUDA {capacity}, and a desktop is assumed to hold {used} of it. Give what nvidia-smi \
             shows as used, or 0 if the card drives no screen."
        ),
        UsedBy::AssumedBudget => format!(
            "CUDA reports {capacity}, and Windows is assumed to withhold {used} of it for the driver and the desktop."
        ),
        UsedBy::MeasuredBudget => {
            format!(
                "CUDA reports {capacity}, and Windows withholds {used} of it for the driver and the desktop."
            )
        }
    }
}

fn assumed_os(device: &Device) -> Option<Note> {
    let reason = match device.os_source {
        OsSource::Given | OsSource::Driver => return None,
        OsSource::DataCentre => "as is usual for a data-centre card",
        OsSource::ThisMachine => "as on this machine",
    };
    Some(Note::assumption(
        "--os",
        format!("The run is taken to train under {}, {reason}.", device.os),
    ))
}

fn busy(device: &Device) -> Option<Note> {
    if !device.is_busy() {
        return None;
    }
    let load = match device.occupant() {
        Some(process) => format!("{process} holds {}", process.used),
        None => format!("{} is in use", device.used),
    };
    let advice = "If it will have ended by then, give what remains as used.";
    Some(Note::warning(
        "--used",
        format!("The card is busy: {load}, which counts as taken. {advice}"),
    ))
}

fn cards(runtime: Runtime, first: &Device, tightest: &Device) -> Option<Note> {
    let (wanted, visible) = (runtime.processes() as usize, first.peers.len() + 1);
    (wanted > 1 && visible > 1).then(|| {
        let bound = format!(
            "The {} has the least room, {}, and decides.",
            tightest.name,
            tightest.available()
        );
        match wanted > visible {
            true => Note::warning(
                "--gpus",
                format!("The run takes {wanted} GPUs, but CUDA shows {visible}. {bound}"),
            ),
            false => Note::finding(
                "--gpus",
                format!("Each of CUDA's first {wanted} GPUs must hold the run. {bound}"),
            ),
        }
    })
}

fn libraries(run: &Run, device: &Device) -> Option<Note> {
    let libraries = run.runtime.libraries(Some(device))?;
    let handle = libraries.handle.map(|handle| match has_asked_cudnn(run, Some(device)) {
        true => {
            format!("cuDNN's handle takes {handle} here, and its ranking of algorithms gave the largest workspaces.")
        }
        false => format!("cuDNN's handle takes {handle} here. Probe with these settings to ask for their workspaces."),
    });
    let overhead = libraries
        .overhead
        .map(|held| format!("A watched run held {held} outside its allocator."));
    Some(Note::finding(
        "calibration",
        handle
            .into_iter()
            .chain(overhead)
            .collect::<Vec<_>>()
            .join(" "),
    ))
}

fn learnt(device: &Device) -> Option<Note> {
    let Correction {
        allocated,
        reserved,
    } = device.correction;
    let allocated = allocated.filter(|it| it.ratio() > 1.0).map(|it| {
        format!(
            "A real run used {} where {} was predicted, so the need is raised to match.",
            it.measured, it.predicted
        )
    });
    let reserved = reserved.map(|it| {
        format!(
            "A real run reserved {} where {} was predicted. That corrects the cache alone.",
            it.measured, it.predicted
        )
    });
    let sentences: Vec<_> = allocated.into_iter().chain(reserved).collect();
    (!sentences.is_empty()).then(|| Note::finding("calibration", sentences.join(" ")))
}
