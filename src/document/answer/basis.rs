//! What each term of an estimate rests on, and what is known of the card.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::bytes::Bytes;
use crate::device::{Chip, Correction, Device, Evidence};
use crate::document::calibration::largest_convolutions;
use crate::memory::{Estimate, Runtime};
use crate::timeline::Category;
use crate::trainers::{Note, Run};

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
            Self::Derived => ("derived", "worked out from the config, as the trainer and its allocator do."),
            Self::Assumed => ("assumed", "a usual figure from other people's reports or data."),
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
    let Correction { allocated, reserved } = device.map(|device| device.correction).unwrap_or_default();
    let probed =
        device.and_then(|it| it.context).unwrap_or_default() + libraries.and_then(|it| it.handle).unwrap_or_default();
    let basis = |category, bytes: Bytes| match category {
        // A term of two parts is called after the larger.
        Category::Context if probed * 2 >= bytes || libraries.is_some_and(|it| it.overhead.is_some()) => {
            Basis::Measured
        }
        Category::Workspace if allocated.is_some_and(|it| it.ratio() > 1.0) || has_asked_cudnn(run, device) => {
            Basis::Measured
        }
        Category::Cache if reserved.is_some() => Basis::Measured,
        Category::Context | Category::Distributed => Basis::Assumed,
        Category::Loss if !knows_objects && run.crowding.is_some() => Basis::Assumed,
        _ => Basis::Derived,
    };
    estimate.breakdown.iter().map(|(&category, &bytes)| (category, basis(category, bytes))).collect()
}

/// About the largest convolution of this very run.
fn has_asked_cudnn(run: &Run, device: Option<&Device>) -> bool {
    run.runtime.libraries(device).is_some_and(|libraries| {
        largest_convolutions(&run.timeline, Chip::of(device)).first().and_then(|it| libraries.workspace(it)).is_some()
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
    let occupant = device.occupant().map(|it| {
        let advice = "If it will have ended by then, give what remains as used.";
        Note::warning("--used", format!("The card is busy: {it} holds {}, which counts as taken. {advice}", it.used))
    });
    let notes =
        [Some(card(device)), occupant, cards(run.runtime, first, device), libraries(run, device), learnt(device)];
    notes.into_iter().flatten().collect()
}

fn card(device: &Device) -> Note {
    let (name, capacity, used) = (&device.name, device.capacity, device.used);
    let state = format!("CUDA can use {capacity}, and other programs hold {used}");
    match (device.evidence, device.context) {
        (_, Some(context)) => {
            Note::finding("--gpu", format!("The probe measured a context on this {name} at {context}. {state}."))
        }
        (Evidence::Nvml | Evidence::Probed, None) => {
            Note::assumption("--gpu", format!("This {name} has not been probed, so its context is assumed. {state}."))
        }
        (Evidence::Catalogue | Evidence::Typed, None) => {
            Note::assumption("--used", format!("{state}. A desktop on the same card takes more: count it as used."))
        }
    }
}

fn cards(runtime: Runtime, first: &Device, tightest: &Device) -> Option<Note> {
    let (wanted, visible) = (runtime.processes() as usize, first.peers.len() + 1);
    (wanted > 1 && visible > 1).then(|| {
        let bound = format!("The {} has the least room, {}, and decides.", tightest.name, tightest.available());
        match wanted > visible {
            true => Note::warning("--gpus", format!("The run takes {wanted} GPUs, but CUDA shows {visible}. {bound}")),
            false => Note::finding("--gpus", format!("Each of CUDA's first {wanted} GPUs must hold the run. {bound}")),
        }
    })
}

fn libraries(run: &Run, device: &Device) -> Option<Note> {
    let libraries = run.runtime.libraries(Some(device))?;
    let handle = libraries.handle.map(|handle| match has_asked_cudnn(run, Some(device)) {
        true => format!("cuDNN's handle takes {handle} here, and cuDNN gave the largest workspaces of this run."),
        false => format!("cuDNN's handle takes {handle} here. Probe with these settings to ask for their workspaces."),
    });
    let overhead = libraries.overhead.map(|held| format!("A watched run held {held} outside its allocator."));
    Some(Note::finding("calibration", handle.into_iter().chain(overhead).collect::<Vec<_>>().join(" ")))
}

fn learnt(device: &Device) -> Option<Note> {
    let Correction { allocated, reserved } = device.correction;
    let allocated = allocated.filter(|it| it.ratio() > 1.0).map(|it| {
        format!("A real run used {} where {} was predicted, so the need is raised to match.", it.measured, it.predicted)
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
