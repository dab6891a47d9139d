//! Edits written into the user's own file, or as overrides into the command or script that names it. A base is
//! never edited.

use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use super::config::{Config, base_names, stated_path};
use super::yacs::BASE_KEY;
use super::{Detectron2, ResolvedDetectron2, output};
use crate::config::{Data, Shape, Value, yaml};
use crate::error::Result;
use crate::paths::normal;
use crate::shell::command_line;
use crate::trainers::common::called::{Call, Overridable};
use crate::trainers::common::edits::sequence;
use crate::trainers::common::patch::Patch;
use crate::trainers::common::yaml_file;
use crate::trainers::{Change, NewFile, Rewrite, Settings};

pub(super) fn rewrite(resolved: &ResolvedDetectron2, output: &Path) -> Result<Rewrite> {
    let project = resolved.project;
    let mut patch = resolved.patch(output)?;
    let mut wanted = resolved.edits.after.clone();
    if let Some((key, folder)) = patch.assignments().find(|(key, _)| *key == output::KEY) {
        wanted = wanted.with(key, folder.clone())?;
    }
    rebase(project, output, &mut patch)?;

    let file = Arc::new(yaml_file::write(
        &project.source,
        patch.assignments(),
        output,
    )?);
    let read = Config::read(&file, &project.config.bases)?.values;
    let file = yaml_file::pin_aliases(&file, &read, &wanted)?;
    let command = command(&resolved.settings, output)?;
    Ok(Rewrite {
        bases: base_paths(&project.config),
        ..patch.into_rewrite(NewFile::edit_of(&project.source, file), command)
    })
}

impl ResolvedDetectron2<'_> {
    /// The edits, with a fresh `OUTPUT_DIR` where the run would write over an earlier one.
    fn patch(&self, output: &Path) -> Result<Patch> {
        let mut patch = self.edits.patch(&self.settings)?;
        if let Some(mut change) = output::fresh_folder(self.project, &self.settings, output) {
            let folder = Value::text(&change.to);
            change.to = yaml::spell(&folder);
            patch.set(output::KEY, folder, change);
        }
        Ok(patch)
    }
}

impl Overridable for ResolvedDetectron2<'_> {
    fn overrides(&self, call: &Call, output: &Path) -> Result<Patch> {
        let arguments = &call.arguments;
        let mut patch = self.patch(output)?;
        if let Some(gpus) = call.other_gpus(&self.settings) {
            let machines = Call::gpus(arguments, "num_machines")?;
            let count = Data::Int((gpus / machines).into());
            let reason = "GPUs on each machine";
            patch.set_flag(arguments, "--num-gpus", "num_gpus", count, reason);
        }
        Ok(patch)
    }
}

/// Only several GPUs need a command.
fn command(settings: &Settings, output: &Path) -> Result<Option<String>> {
    let Some(gpus @ 2..) = settings.gpus else {
        return Ok(None);
    };
    let command = command_line([
        "python",
        "tools/train_net.py",
        "--config-file",
        &normal(output).to_string_lossy(),
        "--num-gpus",
        &gpus.to_string(),
    ])?;
    Ok(Some(command))
}

/// Where the config's bases were found, and where it says they are.
pub(in crate::trainers) fn base_paths(config: &Config) -> Vec<PathBuf> {
    let found = config.bases.iter().map(|base| base.path().to_owned());
    let stated = config.named.iter().map(|[stated, _]| stated.clone());
    found.chain(stated).collect()
}

/// Sets a `_BASE_` that leads from `output` to the files that were read, if the present one does not.
fn rebase(project: &Detectron2, output: &Path, patch: &mut Patch) -> Result<()> {
    let names = base_names(&yaml::read(&project.source)?)?;
    let old: Vec<String> = names.into_iter().map(|(name, _)| name).collect();
    let mut new = old.clone();
    for (name, [stated, found]) in new.iter_mut().zip(&project.config.named) {
        // A base that came out of a preset is not on the disk.
        let base = if found.is_file() { found } else { stated };
        if stated_path(output, name) != *base && !name.contains("://") {
            *name = way_to(base, output);
        }
    }
    if new != old {
        let from = yaml::spell(&base_value(&old));
        let value = base_value(&new);
        let reason = "so that the base is found from the new file";
        let change = Change::new(BASE_KEY, Some(from), yaml::spell(&value), reason);
        patch.set(BASE_KEY, value, change);
    }
    Ok(())
}

/// The path of `base` from the folder of `output`, with forward slashes.
fn way_to(base: &Path, output: &Path) -> String {
    let relative = pathdiff::diff_paths(base, normal(output).with_file_name(""));
    let path = relative.as_deref().unwrap_or(base);
    path.to_string_lossy().replace(path::MAIN_SEPARATOR, "/")
}

/// One name, or a list of several.
fn base_value(names: &[String]) -> Value {
    match names {
        [name] => Value::text(name),
        _ => sequence(Shape::List, names.iter().map(|name| Value::text(name))).into(),
    }
}
