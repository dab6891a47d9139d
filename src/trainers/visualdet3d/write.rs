//! Edits written into the config.

use std::path::Path;

use super::ResolvedVisualDet3d;
use crate::config::{Source, Value};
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

pub(super) fn rewrite(resolved: &ResolvedVisualDet3d, output: &Path) -> Result<Rewrite> {
    let source = &resolved.project.source;
    let settings = &resolved.settings;
    let edits = &resolved.options.edits;
    let mut patch = edits.patch(settings)?;
    refuse_what_no_key_holds(settings, &edits.after)?;

    let values: Vec<_> = patch
        .assignments()
        .map(|(key, value)| (format!("cfg.{key}"), value.clone()))
        .collect();
    let mut config = python::write(source, &values, output, &Plain(&["cfg"]))?;
    for change in fresh_folders(resolved, output) {
        config = config.edited(output, python::appended(&config, &making_folder(&change)));
        patch.changes.push(change);
    }
    let command = command(settings, &config)?;
    Ok(patch.into_rewrite(NewFile::edit_of(source, config), command))
}

fn refuse_what_no_key_holds(settings: &Settings, cfg: &Value) -> Result<()> {
    if settings.amp == Some(true) {
        return Err(Error::new(
            "No key of visualDet3D turns mixed precision on",
            "Leave out --amp",
        ));
    }
    if let Some(classes) = settings.classes
        && cfg.node().whole("detector.head.num_classes") != Ok(classes.into())
    {
        return Err(Error::new(
            "visualDet3D needs the names of the classes, not their count",
            "Name them in place of --classes, as in --set \"obj_types=['Car', 'Pedestrian']\"",
        ));
    }
    Ok(())
}

/// Other folders for those that hold an earlier run, unless the user has chosen them.
fn fresh_folders(resolved: &ResolvedVisualDet3d, output: &Path) -> Vec<Change> {
    let save = Save::of_config(resolved.project.source.path(), output);
    let cfg = resolved.options.edits.before.node();
    OUTPUTS
        .into_iter()
        .filter(|key| !resolved.settings.set.contains_key(*key))
        .filter_map(|key| save.redirect(key, cfg.text(key).ok()?, Stated::ByUser))
        .collect()
}

/// The trainer expects the config to make its folders.
fn making_folder(change: &Change) -> String {
    let key = &change.key;
    let folder = Value::text(&change.to);
    format!("import os\ncfg.{key} = {folder}\nos.makedirs(cfg.{key}, exist_ok=True)")
}

/// Only several GPUs need a command. It runs in the trainer's folder, so it has the config's full path.
fn command(settings: &Settings, config: &Source) -> Result<Option<String>> {
    let Some(gpus @ 2..) = settings.gpus else {
        return Ok(None);
    };
    let command = command_line([
        "./launchers/train.sh",
        &absolute(config.path()).to_string_lossy(),
        &gpu_list(gpus),
        &config.stem(),
    ])?;
    Ok(Some(command))
}
