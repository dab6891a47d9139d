//! Settings as edits of `maskAL.yaml`, or else as the lines that `maskAL.py` needs.

use std::path::Path;
use std::sync::Arc;

use super::file::{CLASSES, File};
use super::{Maskal, ResolvedMaskal};
use crate::config::Value;
use crate::error::{Error, Result};
use crate::trainers::common::output::Save;
use crate::trainers::detectron2::{assigned_in, pin_aliases, same, spare_bases, spell};
use crate::trainers::{Change, NewFile, Rewrite, Settings};

const EXPERIMENT: &str = "experiment_name";

pub(super) fn rewrite(resolved: &ResolvedMaskal, output: &Path) -> Result<Rewrite> {
    let ResolvedMaskal {
        project, settings, ..
    } = resolved;
    if settings.input.is_some() {
        let cause = "No key of MaskAL sets the input's size";
        return Err(Error::new(
            cause,
            "Use --size WxH in place of --input, to get the lines that maskAL.py needs",
        ));
    }
    if let Some(lines) = code_lines(resolved) {
        return Err(Error::new(
            "No key of MaskAL holds these settings, so nothing is saved",
            lines,
        ));
    }
    spare_bases(&project.network, output)?;
    spare_bases(&resolved.network, output)?;

    let (mut after, mut changes) = (project.source.edited(output, Vec::new()), Vec::new());
    for (key, reason) in &resolved.file.assigned {
        let (old, new) = (
            project.file.values.at(key),
            resolved.file.values.node().get(key)?.value(),
        );
        if !old.is_some_and(|old| same(old, new)) {
            after = assigned_in(&after, key, &spell(new))?;
            changes.push(Change {
                key: key.clone(),
                from: old.map(spell),
                to: spell(new),
                reason: (*reason).into(),
            });
        }
    }
    let written = File::read(&Arc::new(after.clone()))?.values;
    let mut after = pin_aliases(after, &written, &resolved.file.values)?;
    if let Some(change) = fresh_experiment(project, settings, output) {
        after = assigned_in(&after, EXPERIMENT, &spell(&Value::text(&change.to)))?;
        changes.push(change);
    }
    let listed = resolved.file.values.node().get(CLASSES)?.items()?.len();
    if let Some(classes) = settings
        .classes
        .filter(|&classes| classes as usize != listed)
    {
        let (from, to) = (Some(format!("{listed} names")), format!("{classes} names"));
        changes.push(Change {
            key: CLASSES.into(),
            from,
            to,
            reason: "not written: list your own names there".into(),
        });
    }
    let unwritten = Settings {
        batch: None,
        size: None,
        amp: None,
        set: Default::default(),
        ..settings.clone()
    };
    let files = vec![NewFile {
        before: Some(project.source.clone()),
        after: Arc::new(after),
    }];
    Ok(Rewrite {
        changes,
        files,
        command: None,
        unwritten,
    })
}

/// `init_folders_and_files` puts the weights and the results each in a folder of the experiment's name.
fn fresh_experiment(project: &Maskal, settings: &Settings, output: &Path) -> Option<Change> {
    if settings.set.contains_key(EXPERIMENT) {
        return None;
    }
    let values = project.file.values.node();
    let save = Save::of_config(project.source.path(), output);
    let is_taken = |name: &str| {
        let mut roots = ["weightsroot", "resultsroot"]
            .into_iter()
            .filter_map(|key| values.text(key).ok());
        roots.any(|root| save.exists(&format!("{root}/{name}")))
    };
    let name = values.text(EXPERIMENT).ok()?;
    is_taken(name).then(|| save.rename(EXPERIMENT, name, is_taken))
}

/// What to do for the settings that only Detectron2's own keys hold, if there are any.
pub(super) fn code_lines(
    ResolvedMaskal {
        network, beyond, ..
    }: &ResolvedMaskal,
) -> Option<String> {
    let line = |(key, _): &(String, _)| {
        let (old, new) = (network.values.at(key)?, beyond.values.at(key)?);
        (!same(old, new)).then(|| format!("cfg.{key} = {new}"))
    };
    let lines: Vec<_> = beyond.assigned.iter().filter_map(line).collect();
    (!lines.is_empty()).then(|| {
        format!(
            "In maskAL.py, after cfg.merge_from_file, add `{}`",
            lines.join("; ")
        )
    })
}
