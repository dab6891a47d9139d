//! A training run from start to finish: `train_detector`, or `train_classifier`, which neither resizes nor has `-map`.

use super::buffers::Build;
use super::ledger::Ledger;
use super::network::Network;
use super::{notes, tuning};
use crate::device::Chip;
use crate::error::{Error, Result};
use crate::timeline::{Phase, Stage, Timeline};
use crate::trainers::{Part, Run, Settings};

pub fn run(network: &Network, settings: &Settings, chip: Chip) -> Result<Run> {
    let (size, images) = (network.size, network.batching.images());
    let shapes = network.shapes(size)?;
    let classes = network.classes(&shapes);
    if let Some(asked) = settings
        .classes
        .filter(|&asked| classes != Some(asked.into()))
    {
        let cause = format!("No one key gives this network {asked} classes");
        return Err(Error::new(
            cause,
            "Leave out --classes, and edit the last layers by hand",
        ));
    }
    let random = if settings.input.is_some() {
        None
    } else {
        network.random()?
    };
    let resized = random
        .map(|random| network.resized_shapes(random))
        .transpose()?;
    random.map_or(Ok(()), |random| network.check_draws(random))?;
    let input_size = random.map_or(size, |random| random.largest(size));
    let validates = validates(network, settings)?;
    let cudnn_half = settings.amp == Some(true);
    let build = Build {
        images,
        time_steps: network.batching.time_steps,
        train: true,
        cudnn_half,
        resized: false,
    };

    let mut timeline = Timeline::default();
    if validates {
        timeline.enter(
            Stage::Validation,
            Phase::Eval,
            "-map loads a second network",
        );
        let build = Build {
            images: 1,
            time_steps: 1,
            train: false,
            ..build
        };
        Ledger::load(&mut timeline, network, &shapes, build, chip)?.free_layers(&mut timeline);
    }
    timeline.enter(
        Stage::Steady,
        Phase::Startup,
        format!("a mini-batch of {images} loads at {size}"),
    );
    let mut ledger = Ledger::load(&mut timeline, network, &shapes, build, chip)?;
    let reason = match random {
        Some(random) => format!("random={} trains at up to {input_size}", random.value),
        None => format!("a mini-batch of {images} trains at {size}"),
    };
    timeline.enter(Stage::Steady, Phase::Forward, reason);
    if let Some(resized) = &resized {
        ledger.resize(&mut timeline, resized);
    }
    ledger.train(&mut timeline);
    let notes = notes::of_run(network, settings, random, &ledger.buffers, chip);
    if validates {
        timeline.enter(
            Stage::Validation,
            Phase::Eval,
            "-map validates in the buffers of the training network",
        );
        if resized.is_some() {
            ledger.resize(&mut timeline, &shapes);
        }
    }
    Ok(Run {
        model: network.net.source.stem(),
        parameters: ledger.buffers.parameters,
        classes: classes.map(|classes| classes as u32),
        batch: images as u32,
        input_size,
        crowding: None,
        runtime: super::descriptor::RUNTIME,
        timeline,
        notes,
    })
}

fn validates(network: &Network, settings: &Settings) -> Result<bool> {
    let has_flag = tuning::has_map_flag(settings)?;
    let validates = settings.phase.map_or(has_flag, |part| part == Part::Eval);
    if validates {
        network.check_map()?;
    }
    Ok(validates)
}
