//! `tools/train.py`, `dist_train.sh` and `mim train`, and scripts that assign to a `cfg` and train with it.

use std::path::Path;
use std::sync::Arc;

use super::MmDetection;
use super::config::{Config, Generation};
use super::overrides::{self, Writer};
use super::unread::REBINDING;
use crate::call;
use crate::call::{Arguments, Flag, PROCESSES, Started, Takes};
use crate::config::{Data, Source, Value};
use crate::error::{Error, Result};
use crate::python::{MMDETECTION, Step};
use crate::trainers::common::allocator::allocator_notes;
use crate::trainers::common::called::{Call, Called, Overridable, Overrides};
use crate::trainers::common::own_code::{self, Scripts, Sign};
use crate::trainers::{Part, Project, Settings};

/// Of both generations, after the positional arguments of one way to start them.
macro_rules! flags {
    ($($own:expr),*) => {
        &[
            $($own,)*
            ("--cfg-options --options", Takes::Pairs),
            ("--amp", Takes::Nothing),
            ("--no-validate", Takes::Nothing),
            ("--launcher -l", Takes::One),
            ("--resume", Takes::Optional),
            ("--gpu-ids", Takes::Many),
            ("--auto-scale-lr --auto-resume --diff-seed --deterministic", Takes::Nothing),
            ("--work-dir", Takes::One),
            ("--resume-from --gpu-id --seed --local_rank --local-rank", Takes::One),
        ]
    };
}
const CONFIG: Flag = ("config", Takes::One);
/// 2.x takes `--gpus`, and uses one all the same.
const TRAIN: &[Flag] = flags![CONFIG, ("--gpus", Takes::One)];
const DISTRIBUTED: &[Flag] = flags![CONFIG, ("gpus", Takes::One)];
const MIM: &[Flag] = flags![
    ("action", Takes::One),
    ("package", Takes::One),
    CONFIG,
    ("--gpus -G", Takes::One),
    (
        "--port --gpus-per-node -g --cpus-per-task -c --partition -p --srun-args",
        Takes::One
    ),
    ("--yes -y", Takes::Nothing)
];
const WRAPPER: &str = "optim_wrapper.type";
const AMP_WRAPPER: &str = "AmpOptimWrapper";
/// The flags that only one generation's `tools/train.py` takes.
const ONLY_IN_2: &str = "--no-validate --resume-from --auto-resume --gpu-id --gpu-ids --seed --diff-seed \
    --deterministic --options";
const ONLY_IN_3: &str = "--amp";
const SCRIPTS: Scripts = Scripts {
    trainer: "MMDetection",
    names: &["train.py"],
    loops: &["Runner", "train_detector"],
    signs: &[
        REBINDING,
        Sign {
            key: "register_hook",
            words: &[".register_hook("],
            effect: "adds a hook that may use the GPU",
        },
    ],
};

pub(in crate::trainers) fn take(
    call: &call::Call,
    companions: &[Arc<Source>],
) -> Option<Result<Box<dyn Project>>> {
    let names_config = || {
        let config = call
            .arguments(TRAIN)
            .ok()
            .and_then(|arguments| arguments.values.at("config").cloned());
        config.is_some_and(|config| {
            config
                .node()
                .as_text()
                .is_ok_and(|path| path.ends_with(".py"))
        })
    };
    let flags = match call.started() {
        Started::Tool(tool) if tool == MMDETECTION => &[],
        Started::Tool(tool) if tool == "mim" && call.has("train") && call.has(MMDETECTION) => MIM,
        Started::Script(path) if path.ends_with("dist_train.sh") => DISTRIBUTED,
        // visualDet3D's takes a config in the same way.
        Started::Script(path) if path.ends_with("scripts/train.py") => return None,
        Started::Script(path)
            if path.ends_with("train.py") && (call.has("cfg-options") || names_config()) =>
        {
            TRAIN
        }
        Started::Script(path)
            if path.ends_with("tools/train.py") && !call.has("conf") && !call.has("f") =>
        {
            TRAIN
        }
        _ => return None,
    };
    Some(
        call.arguments(flags)
            .and_then(|arguments| open(arguments, companions)),
    )
}

/// The key that gives the GPU count, and whether it counts without `--launcher`.
fn gpus_key(arguments: &Arguments) -> (&'static str, bool) {
    match arguments.call().started() {
        Started::Script(path) if path.ends_with(".sh") => ("gpus", true),
        Started::Script(_) => (PROCESSES, false),
        _ => ("gpus", false),
    }
}

fn has_launcher(arguments: &Arguments) -> bool {
    gpus_key(arguments).1
        || arguments
            .values
            .node()
            .text("launcher")
            .is_ok_and(|launcher| launcher != "none")
}

/// The flags of a command that belong to the other generation.
fn foreign_flags(arguments: &Arguments, generation: Generation) -> Vec<String> {
    let command = &arguments.values.origin;
    let words = command.source.text()[command.span()].split([' ', '\t', '\r', '\n', '=']);
    let foreign = generation.pick(ONLY_IN_3, ONLY_IN_2);
    words
        .filter(|word| foreign.split_whitespace().any(|flag| flag == *word))
        .map(String::from)
        .collect()
}

fn open(mut arguments: Arguments, companions: &[Arc<Source>]) -> Result<Box<dyn Project>> {
    let mut unknown = std::mem::take(&mut arguments.unknown);
    let (call, given) = (arguments.call(), arguments.values.node());
    let (mut steps, mut flags) = (arguments.steps(), Settings::default());
    if call.is_command() {
        let unnamed = || Error::new("The command names no config", "Name it after the script");
        steps = overrides::parsed(steps)?;
        steps.insert(
            0,
            Step::Merge(arguments.values.at("config").ok_or_else(unnamed)?.clone()),
        );
        let key = has_launcher(&arguments).then_some(gpus_key(&arguments).0);
        flags.gpus = Some(Call::gpus(&arguments, key.as_slice())?);
        flags.phase = given.flag_or("no_validate", false)?.then_some(Part::Train);
    }
    let (mut config, files) = Config::of_steps(call, &steps, companions)?;
    unknown.extend(foreign_flags(&arguments, config.generation()));
    let script = config
        .generation()
        .pick("MMDetection 2's train.py", "MMDetection 3's train.py");
    config.add_notes(own_code::unknown_words(&arguments, &unknown, script));
    config.add_notes(SCRIPTS.unread(call, companions)?);
    config.add_notes(allocator_notes(call));
    let flag = arguments
        .values
        .at("amp")
        .filter(|_| config.generation() == Generation::Three);
    let tree = flag.map_or_else(
        || Ok(config.tree().clone()),
        |flag| with_amp(config.tree(), flag),
    )?;
    let project = MmDetection(config.with_tree(tree));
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

/// What 3.x's `--amp` does, after the overrides.
fn with_amp(tree: &Value, flag: &Value) -> Result<Value> {
    let text = |text: &str| Value {
        data: Data::Text(text.into()),
        origin: flag.origin.clone(),
    };
    tree.with(WRAPPER, text(AMP_WRAPPER))?
        .with("optim_wrapper.loss_scale", text("dynamic"))
}

impl Overridable for super::ResolvedMmDetection<'_> {
    fn overrides(&self, call: &Call, output: &Path) -> Result<Overrides> {
        let Self {
            project,
            settings,
            edits,
            ..
        } = self;
        let generation = project.0.generation();
        let arguments = &call.arguments;
        let changes = edits
            .differences(project.0.tree())
            .into_iter()
            .map(|(change, _)| change);
        let is_read = |key: &str| {
            key.split('.')
                .next()
                .is_some_and(|name| generation.reads(name))
        };
        let mut overrides = Overrides {
            changes: changes.filter(|change| is_read(&change.key)).collect(),
            ..Overrides::default()
        };
        let mut before = project.0.tree().clone();
        if arguments.values.at("amp").is_some() && edits.tree.at(WRAPPER) != before.at(WRAPPER) {
            overrides.flag(
                call,
                ("--amp", "amp"),
                Data::Bool(false),
                "trains in single precision",
            );
            // What the flag hid is not known, so the wrapper is given whole.
            before = before.with("optim_wrapper", Data::None.into())?;
        }
        let mut writer = Writer {
            is_command: arguments.call().is_command(),
            values: &mut overrides.values,
        };
        for (name, new) in edits
            .tree
            .node()
            .entries()?
            .into_iter()
            .filter(|(name, _)| is_read(name))
        {
            writer.differences(name, before.at(name), new.value())?;
        }
        writer.drop_stale(&arguments.steps());
        if let Some(change) = super::output::for_call(&project.0, arguments, settings, output) {
            overrides
                .values
                .push((change.key.clone(), Some(Value::text(&change.to))));
            overrides.changes.push(change);
        }
        if let Some(gpus) = call.other_gpus(settings) {
            let key = gpus_key(arguments).0;
            overrides.flag(
                call,
                (key, key),
                Data::Int(gpus.into()),
                "one process for each GPU",
            );
            if !has_launcher(arguments) {
                overrides.flag(
                    call,
                    ("--launcher", "launcher"),
                    Data::Text("pytorch".into()),
                    "joins the processes",
                );
            }
        }
        Ok(overrides)
    }
}
