//! Edits written into the cfg, and the command for what the cfg cannot hold.

use std::path::Path;

use super::config::{Edit, Options};
use super::tuning::{self, MAP};
use super::{ResolvedDarknet, backup};
use crate::config::{Source, Splice};
use crate::device::Chip;
use crate::error::Result;
use crate::shell::command_line;
use crate::trainers::common::gpu_list;
use crate::trainers::common::patch::{Named, Patch};
use crate::trainers::{Change, NewFile, Rewrite};

/// Mixed precision is not among them, because it is chosen when Darknet is built.
const HOLDS: &[Named] = &[Named::Batch, Named::KeepRecipe, Named::Size, Named::Classes];
/// Stands for the user's data file, which a cfg does not name.
const SOME_DATA: &str = "obj.data";

pub(super) fn rewrite(resolved: &ResolvedDarknet, output: &Path) -> Result<Rewrite> {
    let source = &resolved.project.source;
    let (mut patch, cfg) = edited_cfg(resolved, output)?;
    patch.leave_unwritten(&resolved.settings, MAP);
    let command = command(resolved, output)?;
    let mut rewrite = patch.into_rewrite(NewFile::edit_of(source, cfg), None);

    // No key says where weights go, so only the cfg's name can keep those of an earlier run.
    rewrite.refusal = backup::check_cfg_name(output, source.path(), None).err();
    let Some(command) = command else {
        return Ok(rewrite);
    };
    if let Some(refusal) = &rewrite.refusal {
        rewrite.warnings.push(refusal.one_line());
        return Ok(rewrite);
    }
    if command.contains(&format!(" {SOME_DATA} ")) {
        rewrite.warnings.push(format!(
            "Put your own data file in place of {SOME_DATA}, and add any weights after the cfg."
        ));
    }
    rewrite.command = Some(command);
    Ok(rewrite)
}

/// The changes, and the cfg at `output` that has them.
pub(super) fn edited_cfg(resolved: &ResolvedDarknet, output: &Path) -> Result<(Patch, Source)> {
    // Never write a file that Darknet cannot load.
    resolved.replay(Chip::ASSUMED)?;
    let network = &resolved.network;
    let mut patch = Patch::new(&resolved.settings, HOLDS)?;
    let mut splices = Vec::new();
    for options in [&network.net].into_iter().chain(&network.sections) {
        // New lines come last, after an edit that may end exactly where they begin.
        let is_present = |edit: &&Edit| options.section.find(&edit.key).is_some();
        let (present, absent): (Vec<_>, Vec<_>) = options.edits.iter().partition(is_present);
        for edit in present.into_iter().chain(absent) {
            splices.extend(splices_of(edit, options));
            // The same edit in several layers is told once.
            let change = change_of(edit, options);
            if !patch.changes.contains(&change) {
                patch.changes.push(change);
            }
        }
    }
    Ok((patch, resolved.project.source.edited(output, splices)))
}

fn splices_of(edit: &Edit, options: &Options) -> Vec<Splice> {
    let section = options.section;
    match &edit.typed {
        Some(text) => vec![section.assign(&edit.key, text, options.source.line_end())],
        None => section.comment_out(&edit.key).collect(),
    }
}

fn change_of(edit: &Edit, options: &Options) -> Change {
    let key = format!("{}.{}", options.name(), edit.key);
    let old = options.in_file(&edit.key);
    let from = old.map(|value| value.without_comment().into());
    let to = edit.typed.as_deref().unwrap_or("commented out");
    Change::new(&key, from, to, &edit.reason)
}

/// There is a command only where a setting is a flag.
fn command(resolved: &ResolvedDarknet, cfg: &Path) -> Result<Option<String>> {
    let settings = &resolved.settings;
    let mut flags = Vec::new();
    if tuning::has_map_flag(settings)? {
        flags.push("-map".into());
    }
    if let Some(gpus @ 2..) = settings.gpus {
        flags.extend(["-gpus".into(), gpu_list(gpus)]);
    }
    if flags.is_empty() {
        return Ok(None);
    }
    let task = if resolved.network.is_detector() {
        "detector"
    } else {
        "classifier"
    };
    let data = match &settings.dataset {
        Some(path) if backup::is_data_file(path) => path.to_string_lossy(),
        _ => SOME_DATA.into(),
    };
    let start = ["darknet", task, "train", &data, &cfg.to_string_lossy()].map(String::from);
    command_line(start.into_iter().chain(flags)).map(Some)
}
