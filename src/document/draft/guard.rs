//! The one place that decides what a save may replace.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use crate::config::Source;
use crate::dataset::{self, Location};
use crate::document::Document;
use crate::error::{Error, Result};
use crate::secrets::PLACEHOLDER;
use crate::trainers::{self, NewFile};
use crate::{config, environment, storage};

const PROGRAM_ENDINGS: &str = "py pyw ipynb sh bash zsh bat cmd ps1 c cpp cu h";
/// One of these is in every folder that a trainer keeps a run in.
const RUN_SIGNS: &str = "args.yaml opt.yaml last_checkpoint latest.pth metrics.json scalars.json";
const RECORD_NAMES: &str = "args.yaml opt.yaml hyp.yaml config.yaml last_checkpoint";
const RECORD_ENDINGS: &str = "py log json csv txt";

impl Document {
    /// Refuses a place that holds something else than the config, or an earlier save.
    pub(super) fn may_replace(&self, new: &Source) -> Result<()> {
        let path = new.path();
        let target = storage::real(path);
        let is_same = |other: &Path| storage::is_same(other, path);
        let cause = if config::is_binary(path) {
            "It is a checkpoint or other data, and saving would destroy it"
        } else if !path.is_file() || is_same(self.path()) {
            return Ok(());
        } else if self.log_path().is_some_and(is_same) {
            "It is the log that this run was read from, and saving would destroy it"
        } else if self.project.files().iter().any(|file| is_same(file.path())) {
            "The run reads this file, and others may share it"
        } else if dataset::is_dataset(&target) || dataset::is_label_file(&target) {
            "It is part of a dataset, and saving would destroy it"
        } else if Source::read(path).is_ok_and(|old| storage::is_stored(&old)) {
            "It is a preset or saved state, and saving would destroy it"
        } else if self.names(&target) {
            "The run uses this file, and saving would destroy it"
        } else if is_record(&target) {
            "It is the record of an earlier run, and saving would destroy it"
        } else if is_program(&target) && !self.is_like_earlier_save(&target) {
            "It is a program, and saving would destroy it"
        } else {
            return Ok(());
        };
        Err(Error::new(cause, "Save to another file").in_file(path))
    }

    /// Why this file would do harm later, although it replaces nothing that matters.
    pub(super) fn refusal_to_write(&self, NewFile { before, after }: &NewFile) -> Option<Error> {
        let stored = || {
            fs::read(before.as_ref()?.path())
                .ok()
                .map(|bytes| Source::new("", bytes))
        };
        if after.text().contains(PLACEHOLDER)
            && !stored().is_some_and(|old| old.text().contains(PLACEHOLDER))
        {
            let cause = format!(
                "A preset holds no secrets, so this file would have {PLACEHOLDER} in their place"
            );
            let next_step = "Open the original file or command, and apply the preset to it";
            return Some(Error::new(cause, next_step).in_file(after.path()));
        }
        self.clash_with_weights(after.path())
    }

    /// No key of a Darknet cfg says where weights go, so only its name can keep those of an earlier run.
    pub(super) fn clash_with_weights(&self, output: &Path) -> Option<Error> {
        if !self.is_darknet_cfg() {
            return None;
        }
        trainers::check_cfg_name(output, self.path(), None).err()
    }

    /// Whether the config is a Darknet cfg, and no command that names one.
    pub(super) fn is_darknet_cfg(&self) -> bool {
        self.trainer().id == "darknet" && self.project.files().len() == 1
    }

    /// Whether the config names `target`, or a Darknet `.data` file that it names does.
    fn names(&self, target: &Path) -> bool {
        let own = paths_in(&self.config);
        let data_files = own.iter().filter(|path| path.ends_with(".data"));
        let data_files =
            data_files.filter_map(|path| Source::read(&Location::find(path, self.path())?).ok());
        let indirect: Vec<_> = data_files.flat_map(|file| paths_in(&file)).collect();
        let leads_there = |path: &String| {
            let found = Location::find(path, self.path());
            // After a `cd`, only the end of the path is known.
            target.ends_with(path.trim_start_matches(['.', '/']))
                || found.is_some_and(|it| storage::is_same(&it, target))
        };
        own.iter().chain(&indirect).any(leads_there)
    }

    /// Whether it holds a training run, in a language that this save is in too.
    fn is_like_earlier_save(&self, path: &Path) -> bool {
        let Ok(old) = Source::read(path) else {
            return false;
        };
        let is_python =
            |file: &Source| !file.is_typed() && matches!(&*file.extension(), "py" | "ipynb");
        if is_python(&old) != is_python(&self.config) {
            return false;
        }
        let mut files = self.project.files();
        files[0] = Arc::new(old.with_run(self.config.run()));
        trainers::open(&files).is_ok_and(|it| it.files()[0] == files[0])
    }
}

/// Each word outside comments that may be a path, with forward slashes.
fn paths_in(source: &Source) -> HashSet<String> {
    let lines = source
        .text()
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    let mut paths = HashSet::new();
    for line in lines {
        let quoted = line.split(['"', '\'']);
        let words =
            line.split(|letter: char| letter.is_whitespace() || "\"'=,;:()[]<>|&".contains(letter));
        for word in quoted
            .chain(words)
            .filter(|word| word.contains(['.', '/', '\\']))
        {
            let path = word.trim_end_matches("\\n").replace('\\', "/");
            if path.contains(char::is_alphabetic) {
                paths.insert(path);
            }
        }
    }
    paths
}

fn has_ending(path: &Path, endings: &str) -> bool {
    path.extension().is_some_and(|own| {
        endings
            .split(' ')
            .any(|ending| own.eq_ignore_ascii_case(ending))
    })
}

fn is_program(path: &Path) -> bool {
    Source::read(path).is_ok_and(|old| {
        let text = old.text().trim();
        text.starts_with("#!") || (has_ending(path, PROGRAM_ENDINGS) && !text.is_empty())
    })
}

/// Whether a trainer wrote it into a run's folder.
fn is_record(path: &Path) -> bool {
    let is_named = |path: &Path, names: &str| names.split(' ').any(|name| path.ends_with(name));
    let is_sign = |file: &Path| {
        if is_named(file, "args.yaml opt.yaml") {
            // Users keep files of these names too. Only a trainer's has `save_dir`.
            let states_folder =
                Source::read(file).is_ok_and(|it| it.text().contains("\nsave_dir:"));
            return states_folder || file.with_file_name("weights").join("last.pt").exists();
        }
        is_named(file, RUN_SIGNS) || file.join("vis_data").is_dir()
    };
    let may_be_record = is_named(path, RECORD_NAMES) || has_ending(path, RECORD_ENDINGS);
    may_be_record
        && environment::children(&path.with_file_name(""))
            .iter()
            .any(|file| is_sign(file))
}
