//! Where a run is written. `get_save_dir` numbers a new folder, unless `save_dir` or `exist_ok` is set.

use std::path::Path;

use super::options::Options;
use super::{Ultralytics, arguments};
use crate::config::{Data, Value};
use crate::trainers::Settings;
use crate::trainers::common::output::{Save, Stated};

/// The keys that would lead into an earlier run's folder, each with its new value and the reason.
pub(super) fn fresh_folder(
    project: &Ultralytics,
    settings: &Settings,
    options: &Options,
    output: &Path,
) -> Vec<(&'static str, Value, String)> {
    let mut edits = Vec::new();
    // A bare model or checkpoint gets a new command, which has none of these keys.
    if project.bare.is_some() {
        return edits;
    }
    let is_on =
        |key| stated(project, options, key).is_some_and(|value| value.data.truth() == Some(true));
    let save_dir =
        stated(project, options, "save_dir").filter(|folder| matches!(folder.data, Data::Text(_)));
    // The trainer saves every key. In such a file, `resume` only tells how the earlier run was started.
    let is_record = save_dir.is_some_and(|folder| folder.origin.source.text().contains("\nnbs:"));
    let asked = settings
        .set
        .get("resume")
        .map(|resume| arguments::parse(resume));
    let resume = asked.as_ref().or(stated(project, options, "resume"));
    let is_leftover = is_record
        && asked.is_none()
        && resume
            .zip(save_dir)
            .is_some_and(|(resume, folder)| resume.origin.is_in(&folder.origin.source));

    if is_leftover && is_on("resume") {
        let reason = "this is a new run; to go on with the earlier one, set resume to its last.pt";
        edits.push(("resume", Data::Bool(false).into(), reason.into()));
    }
    // A run that does resume ignores this key.
    if is_on("exist_ok") {
        let reason = "so that an earlier run of this name stays whole";
        edits.push(("exist_ok", Data::Bool(false).into(), reason.into()));
    }
    // With `resume=True` and a model that has finished, the trainer starts anew. A path never starts a new run.
    let is_by_path = resume.is_some_and(|resume| matches!(resume.data, Data::Text(_)));
    let resumes = !is_leftover && (options.arguments.resumes || is_by_path);
    if is_record && !resumes {
        let reason = "the earlier run is there, and stays whole; the trainer numbers a new folder";
        edits.push(("save_dir", Data::None.into(), reason.into()));
    } else if !resumes && let Some(Data::Text(folder)) = save_dir.map(|folder| &folder.data) {
        let change =
            Save::of_call(&project.call, output).redirect("save_dir", folder, Stated::ByUser);
        edits.extend(change.map(|change| ("save_dir", Value::text(&change.to), change.reason)));
    }
    edits.retain(|(key, ..)| !settings.set.contains_key(*key));
    edits
}

/// What the call or its `cfg` file says. A resumed run's other arguments are its checkpoint's, and are not saved.
pub(super) fn stated<'a>(
    project: &'a Ultralytics,
    options: &'a Options,
    key: &str,
) -> Option<&'a Value> {
    let is_from_checkpoint = |value: &&Value| value.origin.source.extension() == "pt";
    let merged = options
        .arguments
        .value(key)
        .filter(|value| !is_from_checkpoint(value));
    merged.or(project.values.at(key))
}
