//! `work_dir`, which `tools/train.py` takes from its flag, then from the config, then from the config's file name.

use std::path::Path;

use super::config::Config;
use crate::call::Arguments;
use crate::config::{Data, Source};
use crate::paths::file_name;
use crate::trainers::common::output::{Save, Stated};
use crate::trainers::{Change, Settings};

const KEY: &str = "work_dir";
/// Keys and flags of both generations.
const RESUMING: [&str; 3] = ["resume", "resume_from", "auto_resume"];

/// The `work_dir` that a config saved at `output` needs, if not the one that it has.
pub(super) fn for_config(config: &Config, settings: &Settings, output: &Path) -> Option<Change> {
    if is_decided(settings) {
        return None;
    }
    let save = Save::of_config(config.source().path(), output);
    let new_default = default_folder(&output.to_string_lossy());
    if !resumes(config) {
        let (folder, stated) = own_folder(config).unwrap_or((&new_default, Stated::ByUser));
        return save.redirect(KEY, folder, stated);
    }
    // A run that resumes must find its old folder, even under the config's new name.
    let old_default = default_folder(&config.source().path().to_string_lossy());
    if own_folder(config).is_some() || old_default == new_default || !save.holds_run(&old_default) {
        return None;
    }
    let reason = "the run that it resumes is there, and the default follows the file's name";
    Some(Change::new(KEY, None, old_default, reason))
}

/// The same for a command or a script.
pub(super) fn for_call(
    config: &Config,
    arguments: &Arguments,
    settings: &Settings,
    output: &Path,
) -> Option<Change> {
    let call = arguments.call();
    if is_decided(settings) || resumes(config) || RESUMING.iter().any(|flag| call.has(flag)) {
        return None;
    }
    let save = Save::of_call(call, output);
    if let Some(flag) = arguments.values.at(KEY) {
        return save.redirect(KEY, flag.node().as_text().ok()?, Stated::ByUser);
    }
    if let Some((folder, stated)) = own_folder(config) {
        return save.redirect(KEY, folder, stated);
    }
    let folder = default_folder(arguments.values.node().text("config").ok()?);
    save.redirect(KEY, &folder, Stated::ByUser)
}

/// Whether this entry of a folder shows that a run is kept there.
pub(super) fn marks_run(entry: &Path) -> bool {
    let names = ["last_checkpoint", "latest.pth", "scalars.json"];
    names.iter().any(|name| entry.ends_with(name)) || entry.join("vis_data").is_dir()
}

/// Whether the user has chosen the folder, or has asked to resume.
fn is_decided(settings: &Settings) -> bool {
    let mut keys = RESUMING.iter().chain(&[KEY]);
    keys.any(|key| settings.set.get(*key).is_some_and(|value| !is_off(value)))
}

fn is_off(value: &str) -> bool {
    value.eq_ignore_ascii_case("false") || value.eq_ignore_ascii_case("none")
}

fn default_folder(config: &str) -> String {
    let name = file_name(config);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    format!("./work_dirs/{stem}")
}

fn own_folder(config: &Config) -> Option<(&str, Stated)> {
    let value = config.tree().at(KEY)?;
    let Data::Text(folder) = &value.data else {
        return None;
    };
    let stated = if is_dump(&value.origin.source) {
        Stated::ByTrainer
    } else {
        Stated::ByUser
    };
    Some((folder, stated))
}

/// In a dump, `resume` only tells how the earlier run was started.
fn resumes(config: &Config) -> bool {
    let mut values = RESUMING.iter().filter_map(|key| config.tree().at(key));
    values.any(|value| value.data.truth() == Some(true) && !is_dump(&value.origin.source))
}

/// `train.py` adds `launcher` in 3.x and `gpu_ids` in 2.x before the config is dumped.
fn is_dump(source: &Source) -> bool {
    let has = |start: &str| source.text().lines().any(|line| line.starts_with(start));
    has("work_dir =") && (has("launcher =") || has("gpu_ids =")) && !has("_base_")
}
