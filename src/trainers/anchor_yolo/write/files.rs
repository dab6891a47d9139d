//! Edited copies of the hyp file and of the model file.

use std::path::Path;

use super::full_path;
use crate::config::{Source, Value, yaml};
use crate::error::Result;
use crate::storage;
use crate::trainers::anchor_yolo::hyp::{self, Origin};
use crate::trainers::anchor_yolo::{Form, ResolvedAnchorYolo};
use crate::trainers::common::edits::number;
use crate::trainers::common::patch::Patch;
use crate::trainers::common::yaml_file;
use crate::trainers::{Change, NewFile};

/// The hyp file that the tuned run uses.
pub(super) enum HypFile {
    /// The trainer's default, or the one that the user's command names already.
    Unnamed,
    /// The one that the run has now.
    Existing(String),
    /// One that this save writes.
    Copy(String),
}

impl HypFile {
    /// The value for `--hyp`. It is empty where that flag is not needed.
    pub fn path(&self) -> &str {
        match self {
            Self::Unnamed => "",
            Self::Existing(path) | Self::Copy(path) => path,
        }
    }
}

/// Adds a copy of the hyp file to the patch, if a value changes or a new command has no file to name.
pub(super) fn write_hyp(
    resolved: &ResolvedAnchorYolo,
    output: &Path,
    patch: &mut Patch,
) -> Result<HypFile> {
    let hyp = &resolved.project.hyp;
    let reason = match &hyp.origin {
        Origin::Missing(_) => "in a new hyp file of the defaults, since yours was not found",
        _ => "in a copy of the hyp file",
    };
    let numbers = resolved.options.hyp.iter();
    let numbers = numbers.map(|(key, &number)| (key.as_str(), number));
    let (copy, changes) = with_numbers(&hyp.text, &hyp.root, numbers, output, reason)?;
    if changes.is_empty()
        && let Some(file) = unchanged_hyp(resolved, patch)
    {
        return Ok(file);
    }
    let path = storage::free_path(&output.with_extension("yaml"), "-hyp", Some(copy.bytes()));
    patch.companions.push(NewFile {
        before: hyp.source().cloned(),
        after: Source::new(&path, copy.bytes()).into(),
    });
    patch.changes.extend(changes);
    Ok(HypFile::Copy(full_path(&path)))
}

/// `None` where no file holds the values: they were recorded with a run, or came out of a preset.
fn unchanged_hyp(resolved: &ResolvedAnchorYolo, patch: &Patch) -> Option<HypFile> {
    let project = resolved.project;
    let starts_anew = project.resumed.is_some() && !patch.changes.is_empty();
    if matches!(project.form, Form::Command(..)) && !starts_anew {
        return Some(HypFile::Unnamed);
    }
    let path = project.hyp.text.path();
    Some(match &project.hyp.origin {
        Origin::File if path.exists() => HypFile::Existing(full_path(path)),
        Origin::Stock if path == hyp::default_path(project.model.dialect) => HypFile::Unnamed,
        Origin::Stock => HypFile::Existing(path.to_string_lossy().into()),
        Origin::Missing(name) => HypFile::Existing(name.clone()),
        Origin::File | Origin::Recorded => return None,
    })
}

/// The model file at `output`, with the run's multiples, and with its class count if that was set.
pub(super) fn write_model(
    resolved: &ResolvedAnchorYolo,
    output: &Path,
    patch: &mut Patch,
) -> Result<Source> {
    let ResolvedAnchorYolo {
        project,
        settings,
        options,
    } = resolved;
    let mut numbers = Vec::new();
    if settings.classes.is_some() || options.values.at("nc").is_some() {
        numbers.push(("nc", options.scale.classes.into()));
        // The data's class count would win over the file's.
        if project.data.is_none() && settings.labels.is_none() {
            patch.unwritten.classes = None;
        }
    }
    numbers.push(("depth_multiple", options.scale.depth_multiple));
    numbers.push(("width_multiple", options.scale.width_multiple));
    let model = &project.model;
    let reason = "in the model file";
    let (file, changes) = with_numbers(&model.source, &model.root, numbers, output, reason)?;
    patch.changes.extend(changes);
    Ok(file)
}

/// `source` at `output`, with those of `numbers` that differ from the values in its `root`.
fn with_numbers<'a>(
    source: &Source,
    root: &Value,
    numbers: impl IntoIterator<Item = (&'a str, f64)>,
    output: &Path,
    reason: &str,
) -> Result<(Source, Vec<Change>)> {
    let mut values = Vec::new();
    let mut changes = Vec::new();
    for (key, new) in numbers {
        if root.at(key).and_then(|old| old.data.number()) == Some(new) {
            continue;
        }
        let from = yaml::Editor::of(source)?.text_of(key).map(String::from);
        changes.push(Change::new(key, from, new.to_string(), reason));
        values.push((key, Value::from(number(new))));
    }
    let values = values.iter().map(|(key, value)| (*key, value));
    Ok((yaml_file::write(source, values, output)?, changes))
}
