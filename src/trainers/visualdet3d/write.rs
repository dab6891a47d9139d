//! Settings as edits of the config.

use std::path::Path;
use std::sync::Arc;

use super::VisualDet3d;
use super::edits::Edit;
use super::options::Options;
use crate::config::Value;
use crate::error::{Error, Result};
use crate::paths::absolute;
use crate::python;
use crate::python::Plain;
use crate::shell::command_line;
use crate::trainers::common::gpu_list;
use crate::trainers::common::output::{Save, Stated};
use crate::trainers::{Change, NewFile, Rewrite, Settings};

/// `train.py` names checkpoints after the detector alone, and deletes the logs of an experiment of the same name.
const OUTPUTS: [&str; 2] = ["path.checkpoint_path", "path.log_path"];

pub(super) fn rewrite(
    project: &VisualDet3d,
    settings: &Settings,
    output: &Path,
) -> Result<Rewrite> {
    if settings.input.is_some() || settings.amp == Some(true) {
        let cause = "No key of visualDet3D skips resizing or turns mixed precision on";
        return Err(Error::new(
            cause,
            "Leave out --input and --amp; --size sets the resolution",
        ));
    }
    let edits = Options::resolve(project, settings)?.edits;
    let in_file = edits.after.node().whole("detector.head.num_classes").ok();
    if settings
        .classes
        .is_some_and(|classes| Some(classes.into()) != in_file)
    {
        let next_step =
            "Name them in place of --classes, as in --set \"obj_types=['Car', 'Pedestrian']\"";
        return Err(Error::new(
            "visualDet3D needs the names of the classes, not their count",
            next_step,
        ));
    }

    let (mut changes, mut values) = (Vec::new(), Vec::new());
    for Edit { key, reason } in &edits.list {
        let Some(value) = edits.after.at(key).filter(|_| edits.has_changed(key)) else {
            continue;
        };
        let from = edits.before.at(key).map(Value::summary);
        changes.push(Change {
            key: key.clone(),
            from,
            to: value.summary(),
            reason: reason.clone(),
        });
        values.push((format!("cfg.{key}"), value.clone()));
    }
    let mut after = python::write(&project.source, &values, output, &Plain(&["cfg"]))?;
    let save = Save::of_config(project.source.path(), output);
    for key in OUTPUTS
        .into_iter()
        .filter(|key| !settings.set.contains_key(*key))
    {
        let Ok(folder) = project.names.node().text(&format!("cfg.{key}")) else {
            continue;
        };
        let Some(change) = save.redirect(key, folder, Stated::ByUser) else {
            continue;
        };
        // The trainer expects the config to make its folders.
        let lines = format!(
            "import os\ncfg.{key} = {}\nos.makedirs(cfg.{key}, exist_ok=True)",
            Value::text(&change.to)
        );
        after = after.edited(output, python::appended(&after, &lines));
        changes.push(change);
    }
    let after = Arc::new(after);

    // The command runs in the trainer's folder, wherever that is.
    let command = settings.gpus.filter(|&gpus| gpus > 1).map(|gpus| {
        let config = absolute(output);
        let gpus = gpu_list(gpus);
        command_line([
            "./launchers/train.sh",
            &config.to_string_lossy(),
            &gpus,
            &after.stem(),
        ])
    });
    let command = command.transpose()?;
    let unwritten = Settings {
        batch: None,
        size: None,
        set: Default::default(),
        ..settings.clone()
    };
    Ok(Rewrite {
        changes,
        files: vec![NewFile {
            before: Some(project.source.clone()),
            after,
        }],
        command,
        unwritten,
    })
}
