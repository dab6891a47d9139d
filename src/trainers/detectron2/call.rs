//! `train_net.py --config-file X KEY VALUE ...`, and scripts that assign to a `cfg` and hand it to a trainer.

use std::path::Path;
use std::sync::Arc;

use super::config::Config;
use super::{Detectron2, write};
use crate::call;
use crate::call::{Flag, Started, Takes};
use crate::config::{Data, Source};
use crate::error::{Error, Result};
use crate::python::{DETECTRON2, Step};
use crate::trainers::common::allocator::allocator_notes;
use crate::trainers::common::called::{Call, Called, Overridable, Overrides};
use crate::trainers::common::own_code::{self, Scripts, Sign};
use crate::trainers::{Project, Settings};

/// `default_argument_parser`'s.
const FLAGS: &[Flag] = &[
    ("--config-file", Takes::One),
    ("--resume", Takes::Nothing),
    ("--eval-only", Takes::Nothing),
    ("--num-gpus", Takes::One),
    ("--num-machines", Takes::One),
    ("--machine-rank", Takes::One),
    ("--dist-url", Takes::One),
    ("opts", Takes::Rest),
];

/// The signs are the methods of `DefaultTrainer` that decide what is on the GPU, and hooks of the user's own.
const SCRIPTS: Scripts = Scripts {
    trainer: "Detectron2",
    names: &["train_net.py", "plain_train_net.py"],
    loops: &["DefaultTrainer"],
    signs: &[
        Sign {
            key: "build_model",
            words: &["defbuild_model("],
            effect: "builds a model of its own",
        },
        Sign {
            key: "build_optimizer",
            words: &["defbuild_optimizer("],
            effect: "builds an optimizer of its own",
        },
        Sign {
            key: "build_train_loader",
            words: &["defbuild_train_loader("],
            effect: "decides the training images",
        },
        Sign {
            key: "build_test_loader",
            words: &["defbuild_test_loader("],
            effect: "decides the test images",
        },
        Sign {
            key: "run_step",
            words: &["defrun_step("],
            effect: "replaces the training step",
        },
        Sign {
            key: "HookBase",
            words: &["class", "HookBase):"],
            effect: "adds a hook that may use the GPU",
        },
    ],
};

pub(in crate::trainers) fn take(
    call: &call::Call,
    companions: &[Arc<Source>],
) -> Option<Result<Box<dyn Project>>> {
    let is_ours = match call.started() {
        Started::Tool(library) => library == DETECTRON2,
        Started::Script(path) => {
            let name = path.rsplit('/').next().unwrap_or(path);
            let trains = name.ends_with("train_net.py")
                || (name.contains("train") && call.has("config-file"));
            trains && !call.has("eval-only") && !call.has("eval")
        }
        _ => false,
    };
    is_ours.then(|| open(call, companions))
}

fn open(call: &call::Call, companions: &[Arc<Source>]) -> Result<Box<dyn Project>> {
    let mut arguments = call.arguments(FLAGS)?;
    let (mut steps, mut flags) = (arguments.steps(), Settings::default());
    if call.is_command() {
        let unnamed = || Error::new("The command names no config", "Add --config-file");
        steps.insert(
            0,
            Step::Merge(
                arguments
                    .values
                    .at("config_file")
                    .ok_or_else(unnamed)?
                    .clone(),
            ),
        );
        flags.gpus = Some(
            Call::gpus(&arguments, &["num_gpus"])? * Call::gpus(&arguments, &["num_machines"])?,
        );
        flags.check()?;
    }
    let mut config = Config::of_steps(call, steps, companions)?;
    let unknown = std::mem::take(&mut arguments.unknown);
    config.notes.extend(own_code::unknown_words(
        &arguments,
        &unknown,
        "Detectron2's train_net.py",
    ));
    config.notes.extend(SCRIPTS.unread(call, companions)?);
    config.notes.extend(allocator_notes(call));
    let (files, project) = (
        config.bases.clone(),
        Detectron2 {
            source: call.code().clone(),
            config,
            call: Some(call.clone()),
        },
    );
    Ok(Box::new(Called {
        project,
        call: Call {
            arguments,
            flags,
            data: None,
        },
        files,
    }))
}

impl Overridable for super::ResolvedDetectron2<'_> {
    fn overrides(&self, call: &Call, output: &Path) -> Result<Overrides> {
        let settings = &self.settings;
        let (values, changes) = write::saved(self.project, settings, output)?;
        let values = changes
            .iter()
            .map(|change| (change.key.clone(), values.at(&change.key).cloned()))
            .collect();
        let mut overrides = Overrides {
            changes,
            values,
            files: Vec::new(),
        };
        if let Some(gpus) = call.other_gpus(settings) {
            let machines = Call::gpus(&call.arguments, &["num_machines"])?;
            overrides.flag(
                call,
                ("--num-gpus", "num_gpus"),
                Data::Int((gpus / machines).into()),
                "GPUs on each machine",
            );
        }
        Ok(overrides)
    }
}
