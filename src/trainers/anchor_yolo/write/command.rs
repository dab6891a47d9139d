//! A new command that starts the run with all its arguments.

use super::EXIST_OK;
use crate::call::Takes;
use crate::config::{Data, Value};
use crate::error::Result;
use crate::shell::command_line;
use crate::trainers::anchor_yolo::keys::{BATCH, TOTAL_BATCH, spell, words};
use crate::trainers::anchor_yolo::{AnchorYolo, ResolvedAnchorYolo, flags};

/// An argument that a new command must give.
pub(super) struct Argument<'a> {
    pub key: String,
    flag: &'static str,
    pub value: &'a Value,
}

pub(super) fn new(resolved: &ResolvedAnchorYolo, values: &Value) -> Result<String> {
    let project = resolved.project;
    let options = &resolved.options;
    let mut command = vec!["python".to_owned()];
    if options.gpus > options.replicas {
        let launcher = if project.has_adam_switch() {
            "torch.distributed.launch"
        } else {
            "torch.distributed.run"
        };
        let processes = options.gpus.to_string();
        command.extend(["-m", launcher, "--nproc_per_node", &processes].map(String::from));
    }
    if options.benchmark == options.release.searches {
        command.push(project.script().into());
    } else {
        command.extend(["-c".into(), without_benchmark(project.script())]);
    }
    for Argument { flag, value, .. } in passed_on(project, values) {
        command.push(flag.into());
        if !matches!(value.data, Data::Bool(_)) {
            command.extend(words(value));
        }
    }
    command_line(command)
}

/// The arguments among `values` that a new command must give, in the order of the trainer's flags.
pub(super) fn passed_on<'a>(project: &AnchorYolo, values: &'a Value) -> Vec<Argument<'a>> {
    let mut passed = Vec::new();
    for &(names, takes) in flags::of(project.model.dialect) {
        let flag = names.split(' ').next().unwrap_or(names);
        let key = flags::key_of(flag);
        let (flag, value) = match &*key {
            BATCH => (flag, values.at(TOTAL_BATCH).or(values.at(BATCH))),
            "imgsz" if project.size_key() == "img_size" => ("--img-size", values.at("img_size")),
            _ => (flag, values.at(&key)),
        };
        if let Some(value) = value
            && is_needed(&key, takes, value)
        {
            passed.push(Argument { key, flag, value });
        }
    }
    passed
}

fn is_needed(key: &str, takes: Takes, value: &Value) -> bool {
    if flags::RECORDED_ONLY.contains(&key) {
        return false;
    }
    match key {
        // Even empty weights are given, or YOLOv5 would load its default ones.
        "weights" | BATCH => true,
        // It would lead the new run into the folder of the old one.
        EXIST_OK => false,
        "freeze" | "label_smoothing" | "seed" => spell(value) != "0",
        _ if takes == Takes::Nothing => value.data.truth() == Some(true),
        _ => !["", "false", "None", "-1"].contains(&spell(value).as_str()),
    }
}

/// Python code that runs the script with `cudnn.benchmark` off. `init_torch_seeds` is what turns it on, so only its
/// seeding is left.
pub(super) fn without_benchmark(script: &str) -> String {
    format!(
        "import runpy, torch, utils.general as g; g.init_torch_seeds = torch.manual_seed; \
         runpy.run_path({}, run_name='__main__')",
        Value::text(script)
    )
}
