//! Edits written into the file, and the command for what the file cannot hold.

use std::path::Path;
use std::sync::Arc;

use super::network::Network;
use super::tuning::{self, MAP};
use crate::config::Source;
use crate::error::{Error, Result};
use crate::shell::command_line;
use crate::trainers::common::gpu_list;
use crate::trainers::{Change, NewFile, Rewrite, Settings};

pub fn rewrite(
    source: &Arc<Source>,
    network: &Network,
    settings: &Settings,
    output: &Path,
) -> Result<Rewrite> {
    if settings.input.is_some() {
        let next_step =
            "Use --size, and turn resizing off with `random=0` if you want one fixed size";
        return Err(Error::new(
            "--input is a what-if, which no Darknet key can hold",
            next_step,
        ));
    }
    let (mut splices, mut changes) = (Vec::new(), Vec::new());
    for options in [&network.net].into_iter().chain(&network.sections) {
        let section = options.section;
        // New lines come last, after an edit that may end exactly where they begin.
        let (present, absent): (Vec<_>, Vec<_>) = options
            .edits
            .iter()
            .partition(|edit| section.find(&edit.key).is_some());
        for edit in present.into_iter().chain(absent) {
            match &edit.typed {
                Some(typed) => splices.push(section.assign(&edit.key, typed, source.line_end())),
                None => splices.extend(section.comment_out(&edit.key)),
            }
            let change = Change {
                key: format!("{}.{}", options.name(), edit.key),
                from: options
                    .in_file(&edit.key)
                    .map(|value| value.without_comment().into()),
                to: edit.typed.clone().unwrap_or_else(|| "commented out".into()),
                reason: edit.reason.clone(),
            };
            if !changes.contains(&change) {
                changes.push(change);
            }
        }
    }
    let mut unwritten = Settings {
        batch: None,
        size: None,
        classes: None,
        ..settings.clone()
    };
    unwritten.set.retain(|key, _| key == MAP);
    Ok(Rewrite {
        changes,
        files: vec![NewFile {
            before: Some(source.clone()),
            after: Arc::new(source.edited(output, splices)),
        }],
        command: command(network, settings, output)?,
        unwritten,
    })
}

/// `obj.data` stands for the user's data file, which a `.cfg` does not name, unless that is given as the dataset.
fn command(network: &Network, settings: &Settings, config: &Path) -> Result<Option<String>> {
    let mut flags = Vec::new();
    if tuning::has_map_flag(settings)? {
        flags.push("-map".into());
    }
    if let Some(gpus) = settings.gpus.filter(|&gpus| gpus > 1) {
        flags.extend(["-gpus".into(), gpu_list(gpus)]);
    }
    let task = if network.is_detector() {
        "detector"
    } else {
        "classifier"
    };
    let data = settings
        .dataset
        .as_ref()
        .filter(|path| path.extension().is_some_and(|ending| ending == "data"));
    let data = data.map_or("obj.data".into(), |path| path.to_string_lossy());
    let start = ["darknet", task, "train", &data, &config.to_string_lossy()].map(String::from);
    (!flags.is_empty())
        .then(|| command_line(start.into_iter().chain(flags)))
        .transpose()
}
