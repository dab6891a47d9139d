//! `darknet detector train DATA CFG WEIGHTS`. No flag overrides a key, so a change makes a copy of the cfg.

use std::path::Path;
use std::sync::Arc;

use super::tuning::{self, MAP};
use super::{Darknet, ResolvedDarknet, backup};
use crate::call;
use crate::call::{Arguments, Flag, Started, Takes};
use crate::config::{Data, Source};
use crate::error::{Error, Result};
use crate::paths::{file_name, normal};
use crate::trainers::common::called::{Call, Called, Overridable, Overrides};
use crate::trainers::common::gpu_list;
use crate::trainers::{NewFile, Project, Resolved, Settings};

/// Those of `run_detector` and `run_classifier` that go with `train`.
const FLAGS: &[Flag] = &[
    ("task", Takes::One),
    ("action", Takes::One),
    ("data", Takes::One),
    ("cfg", Takes::One),
    ("weights", Takes::One),
    ("-map", Takes::Nothing),
    ("-gpus", Takes::One),
    (
        "-dont_show -clear -show_imgs -benchmark_layers -ext_output -letter_box -topk -dontuse_opencv",
        Takes::Nothing,
    ),
    (
        "-i -mjpeg_port -json_port -thresh -iou_thresh -points -chart -mAP_epochs",
        Takes::One,
    ),
];

pub fn take(call: &call::Call, companions: &[Arc<Source>]) -> Option<Result<Box<dyn Project>>> {
    let trains = call.has("train") && (call.has("detector") || call.has("classifier"));
    (*call.started() == Started::Tool("darknet".into()) && trains)
        .then(|| open(call.arguments(FLAGS)?, companions))
}

fn open(arguments: Arguments, companions: &[Arc<Source>]) -> Result<Box<dyn Project>> {
    let given = arguments.values.node();
    let named = given.text("cfg").map_err(|error| Error {
        next_step: "Name the .cfg, or open it by itself".into(),
        ..error
    })?;
    let absent = || {
        Error::new(
            format!("{named} was not found"),
            "Give that file together with the command",
        )
    };
    let source = arguments
        .call()
        .file(named, companions)?
        .ok_or_else(absent)?;
    let foreign =
        || Error::new("It has no [net] section", "Name a Darknet .cfg").in_file(source.path());
    let project = Darknet {
        is_called: true,
        ..Darknet::read(&source).ok_or_else(foreign)??
    };
    // One GPU's number reads as a number.
    let listed = given
        .find("gpus")?
        .and_then(|gpus| gpus.as_text().ok())
        .map_or(1, |gpus| gpus.split(',').count());
    let set = [(MAP.into(), given.flag_or(MAP, false)?.into())].into();
    let flags = Settings {
        gpus: Some(listed as u32),
        set,
        ..Settings::default()
    };
    flags.check()?;
    let data = given.text("data").ok().map(String::from);
    Ok(Box::new(Called {
        project,
        call: Call {
            arguments,
            flags,
            data,
        },
        files: vec![source],
    }))
}

impl Darknet {
    /// Whether the command goes on from this cfg's own weights. `-clear` starts the count again.
    fn is_resumed_by(&self, call: &Call) -> bool {
        let weights = call
            .arguments
            .values
            .node()
            .text("weights")
            .unwrap_or_default();
        backup::is_named_after(file_name(weights), self.source.path())
            && !call.arguments.call().has("clear")
    }
}

impl Overridable for ResolvedDarknet<'_> {
    fn overrides(&self, call: &Call, output: &Path) -> Result<Overrides> {
        let Self {
            project, settings, ..
        } = self;
        let mut rewrite = self.rewrite(output)?;
        let mut overrides = Overrides {
            changes: rewrite.changes,
            ..Overrides::default()
        };
        let NewFile { before, after } = rewrite.files.remove(0);
        let data = call
            .data
            .as_ref()
            .and_then(|data| call.arguments.call().find(data));
        let data = data.as_deref();
        let would_replace_weights =
            backup::has_weights(project.source.path(), data) && !project.is_resumed_by(call);
        if after.bytes() != project.source.bytes() || would_replace_weights {
            let is_output = call.arguments.call().source().is_typed() && after.extension() == "cfg";
            let path = if is_output {
                backup::check_cfg_name(output, project.source.path(), data)?;
                normal(output)
            } else {
                normal(&backup::unused_cfg(
                    project.source.path(),
                    data,
                    Some(after.bytes()),
                ))
            };
            let old = call.arguments.values.node().text("cfg")?;
            let named = match path
                .file_name()
                .filter(|_| path.parent() == normal(project.source.path()).parent())
            {
                Some(name) => format!(
                    "{}{}",
                    old.trim_end_matches(|letter| !"/\\".contains(letter)),
                    name.display()
                ),
                None => path.to_string_lossy().into(),
            };
            let reason = if would_replace_weights {
                "A copy of the cfg. Weights are named after it, so those of the earlier run stay whole"
            } else {
                "An edited copy of the cfg"
            };
            overrides.flag(call, ("cfg", "cfg"), Data::Text(named.into()), reason);
            overrides.files.push(NewFile {
                before,
                after: Arc::new(after.edited(&path, Vec::new())),
            });
        }
        let has_map = tuning::has_map_flag(settings)?;
        if has_map != tuning::has_map_flag(&call.flags)? {
            overrides.flag(
                call,
                ("-map", MAP),
                Data::Bool(has_map),
                "Measures mAP while training",
            );
        }
        if let Some(gpus) = call.other_gpus(settings) {
            overrides.flag(
                call,
                ("-gpus", "gpus"),
                Data::Text(gpu_list(gpus).into()),
                "The GPUs to use",
            );
        }
        Ok(overrides)
    }
}
