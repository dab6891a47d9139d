//! The `gpus` and `probe` commands.

use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::args::Request;
use super::{print, warn};
use crate::device::{Chip, Evidence, Libraries, LocalCard, Machine, Target, UsedBy, catalogue};
use crate::document;
use crate::environment::Environment;
use crate::environment::{HERE, NO_TRAINER};
use crate::error::Result;

pub fn list(json: bool) -> Result<()> {
    let machine = Machine::survey();
    warn(&machine.problems);
    let default = machine.local(&Target::default()).map(|card| &card.uuid);
    print(
        json,
        &json!({ "local": machine.cards, "default": default, "catalogue": catalogue() }),
        || {
            let mut text = String::from("Local GPUs\n");
            for card in &machine.cards {
                let mark = if Some(&card.uuid) == default {
                    " (default)"
                } else {
                    ""
                };
                text += &format!(
                    "  {}: {}{mark}\n{}",
                    card.index,
                    card.device.name,
                    details(card)
                );
            }
            if machine.cards.is_empty() {
                text += "  None found.\n";
            }
            text += "\nCatalogue, with the capacity that CUDA reports on Linux\n";
            for card in catalogue() {
                text += &format!(
                    "  {:<57}{:>10}  {}\n",
                    card.name,
                    card.capacity,
                    chip(card.chip)
                );
            }
            text
        },
    )
}

pub fn probe(request: Request, json: bool) -> Result<()> {
    #[derive(Serialize)]
    struct Outcome<'a> {
        #[serde(flatten)]
        card: &'a LocalCard,
        environment: Option<Environment>,
        libraries: Option<Libraries>,
    }
    let mut machine = Machine::survey();
    let (target, environment) = if request.has_input() {
        let mut document = request.open()?;
        document.take_environment(&machine)?;
        document.probe(&mut machine)?;
        (document.card(), document.environment().cloned())
    } else {
        let environment = machine
            .pythons
            .choose(request.env.as_deref(), Path::new(HERE), |it| {
                it.can_train(NO_TRAINER)
            })?
            .map(|(it, _)| it);
        let target = Target {
            gpu: request.gpu,
            ..Target::default()
        };
        document::probe(&mut machine, &target, environment.as_ref(), Vec::new())?;
        (target, environment)
    };
    warn(&machine.problems);
    // A file that cannot be read was reported just now.
    let libraries = machine
        .shelf(&target, environment.as_ref())?
        .and_then(|shelf| shelf.read().ok()?.libraries);
    let outcome = Outcome {
        card: machine.require_local(&target, "probe")?,
        environment,
        libraries,
    };
    print(json, &outcome, || {
        let Outcome {
            card,
            environment,
            libraries,
        } = &outcome;
        let cudnn = match (
            environment,
            libraries
                .as_ref()
                .and_then(|it| Some((it.handle?, it.workspaces.len()))),
        ) {
            (None, _) => "No Python environment is known, so cuDNN was not asked".into(),
            (Some(it), None) => format!("No cuDNN could be measured in {}", it.name),
            (Some(it), Some((handle, 0))) => {
                format!(
                    "cuDNN in {}: its handle takes {handle}. Add --config for workspaces",
                    it.name
                )
            }
            (Some(it), Some((handle, count))) => {
                format!(
                    "cuDNN in {}: its handle takes {handle} · {count} workspaces",
                    it.name
                )
            }
        };
        format!(
            "Saved the calibration of the {}.\n{}     {cudnn}.\n",
            card.device.name,
            details(card)
        )
    })
}

fn details(
    LocalCard {
        uuid,
        driver,
        device,
        ..
    }: &LocalCard,
) -> String {
    let context = match (device.context, device.evidence) {
        (Some(context), _) => format!("a CUDA context takes {context}"),
        (None, Evidence::Probed) => "the driver does not show what a context takes".into(),
        (None, _) => "not probed".into(),
    };
    let holder = match device.used_by {
        UsedBy::AssumedBudget => "assumed to be withheld by Windows",
        UsedBy::MeasuredBudget => "withheld by Windows",
        UsedBy::System => "held by the system, whose memory it shares",
        _ => "held by other programs",
    };
    let memory = format!(
        "{} capacity · {} {holder} · {context}",
        device.capacity, device.used
    );
    let processes: String = device
        .processes
        .iter()
        .map(|it| format!("     {it} holds {}\n", it.used))
        .collect();
    format!(
        "     {memory}\n{processes}     {} · driver {driver}\n     {uuid}\n",
        chip(device.chip)
    )
}

fn chip(
    Chip {
        capability: (major, minor),
        multiprocessors,
    }: Chip,
) -> String {
    format!("capability {major}.{minor} · {multiprocessors} multiprocessors")
}
