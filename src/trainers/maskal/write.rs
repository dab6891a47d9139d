//! Edits written into `maskAL.yaml`, or else told as the lines that `maskAL.py` needs.

use std::path::Path;
use std::sync::Arc;

use super::ResolvedMaskal;
use super::file::{CLASSES, File};
use crate::config::Value;
use crate::error::{Error, Result};
use crate::trainers::common::output::Save;
use crate::trainers::common::yaml_file;
use crate::trainers::detectron2::base_paths;
use crate::trainers::{Change, NewFile, Rewrite};

const EXPERIMENT: &str = "experiment_name";

pub(super) fn rewrite(resolved: &ResolvedMaskal, output: &Path) -> Result<Rewrite> {
    let project = resolved.project;
    let mut patch = resolved.edits.patch(&resolved.settings)?;
    if let Some(lines) = code_lines(resolved) {
        let cause = "No key of MaskAL holds these settings, so nothing is saved";
        return Err(Error::new(cause, lines));
    }
    let file = yaml_file::write(&project.source, patch.assignments(), output)?;
    let file = Arc::new(file);
    let read = File::read(&file)?.values;
    let mut file = yaml_file::pin_aliases(&file, &read, &resolved.edits.after)?;
    if let Some(change) = fresh_experiment(resolved, output) {
        file = yaml_file::write(&file, [(EXPERIMENT, &Value::text(&change.to))], output)?;
        patch.changes.push(change);
    }
    patch.changes.extend(unwritten_classes(resolved)?);
    Ok(Rewrite {
        bases: [base_paths(&project.network), base_paths(&resolved.network)].concat(),
        ..patch.into_rewrite(NewFile::edit_of(&project.source, file), None)
    })
}

/// The file lists the classes by name, so a new count is left to the user.
fn unwritten_classes(resolved: &ResolvedMaskal) -> Result<Option<Change>> {
    let listed = resolved.listed_classes()?;
    let classes = resolved.settings.classes.unwrap_or(listed);
    if classes == listed {
        return Ok(None);
    }
    Ok(Some(Change::new(
        CLASSES,
        Some(format!("{listed} names")),
        format!("{classes} names"),
        "not written: list your own names there",
    )))
}

/// `init_folders_and_files` puts the weights and the results each in a folder of the experiment's name.
fn fresh_experiment(resolved: &ResolvedMaskal, output: &Path) -> Option<Change> {
    if resolved.settings.set.contains_key(EXPERIMENT) {
        return None;
    }
    let values = resolved.edits.before.node();
    let save = Save::of_config(resolved.project.source.path(), output);
    let is_taken = |name: &str| {
        let keys = ["weightsroot", "resultsroot"];
        let mut roots = keys.into_iter().filter_map(|key| values.text(key).ok());
        roots.any(|root| save.exists(&format!("{root}/{name}")))
    };
    let name = values.text(EXPERIMENT).ok()?;
    if !is_taken(name) {
        return None;
    }
    Some(save.rename(EXPERIMENT, name, is_taken))
}

/// What the user must add to the script for the settings that only Detectron2's keys hold, if there are any.
pub(super) fn code_lines(resolved: &ResolvedMaskal) -> Option<String> {
    let differences = resolved.beyond.differences();
    let lines: Vec<_> = differences
        .map(|difference| format!("cfg.{} = {}", difference.key, difference.new))
        .collect();
    if lines.is_empty() {
        return None;
    }
    let lines = lines.join("; ");
    Some(format!(
        "In maskAL.py, after cfg.merge_from_file, add `{lines}`"
    ))
}
