//! Keeps a tuned run out of the folder of an earlier one.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::call::Call;
use crate::dataset::Location;
use crate::paths::file_name;
use crate::storage;
use crate::trainers::Change;

const MARK: &str = "-tuned";
/// How the names end of the weights, logs and results that trainers leave.
const RESULTS: &str =
    ".pth .pt .log .log.json log.txt metrics.json last_checkpoint results.csv args.yaml";
/// MaskAL keeps its results in a folder for each strategy, and MMEngine its logs in one for each start.
const DEEPEST_RESULT: usize = 2;
const MOST_ENTRIES: usize = 2000;

/// Who wrote down the folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stated {
    ByUser,
    /// In the settings that it saved beside a run, so that run exists, if perhaps on another machine.
    ByTrainer,
}

/// A save of `config` at `output`.
pub struct Save<'a> {
    config: &'a Path,
    output: &'a Path,
    /// Where `cd` has gone.
    start: &'a str,
}

impl<'a> Save<'a> {
    pub fn of_config(config: &'a Path, output: &'a Path) -> Self {
        Self {
            config,
            output,
            start: "",
        }
    }

    pub fn of_call(call: &'a Call, output: &'a Path) -> Self {
        Self {
            config: call.source().path(),
            output,
            start: call.folder(),
        }
    }

    /// Whether a run has left something in `folder`, from wherever the trainer may be started.
    pub fn holds_run(&self, folder: &str) -> bool {
        let is_result = |name: &str| {
            RESULTS.split(' ').any(|end| name.ends_with(end)) || name.contains("tfevents")
        };
        self.places(folder).into_iter().any(|place| {
            let mut entries = WalkDir::new(place)
                .max_depth(DEEPEST_RESULT)
                .into_iter()
                .flatten()
                .take(MOST_ENTRIES);
            entries.any(|entry| is_result(&entry.file_name().to_string_lossy()))
        })
    }

    pub fn exists(&self, folder: &str) -> bool {
        !self.places(folder).is_empty()
    }

    fn places(&self, folder: &str) -> Vec<PathBuf> {
        let after_cd = Path::new(self.start).join(folder);
        let mut places = Vec::new();
        for name in [folder, &after_cd.to_string_lossy()] {
            places.extend(
                [self.config, self.output]
                    .into_iter()
                    .filter_map(|file| Location::find(name, file)),
            );
        }
        places.dedup();
        places
    }

    /// Another folder for `key`, if an earlier run has this one.
    pub fn redirect(&self, key: &str, folder: &str, stated: Stated) -> Option<Change> {
        // A folder that an earlier save chose for this very file stays until a run uses it.
        let is_own = file_name(folder).contains(MARK) && storage::is_same(self.config, self.output);
        let is_taken = (stated == Stated::ByTrainer && !is_own) || self.holds_run(folder);
        is_taken.then(|| self.rename(key, folder, |name| self.exists(name)))
    }

    /// A new name for `key` that is not taken. It follows the saved file's, so that two saves do not share a folder.
    pub fn rename(&self, key: &str, old: &str, is_taken: impl Fn(&str) -> bool) -> Change {
        let trimmed = old.trim_end_matches(['/', '\\']);
        let name = file_name(trimmed);
        let start = match name {
            "" | "." | ".." => format!("{}/run", if old.is_empty() { "." } else { trimmed }),
            _ => trimmed[..trimmed.len() - name.len() + name.find(MARK).unwrap_or(name.len())]
                .to_owned(),
        };
        let first = format!("{start}{MARK}{}", self.label());
        let numbered = (2..).map(|number| format!("{first}-{number}"));
        let mut names = [first.clone()].into_iter().chain(numbered);
        let to = names
            .find(|name| name != trimmed && !is_taken(name))
            .unwrap_or_default();
        let reason = format!(
            "an earlier run is there, and stays whole; to go on with it, set {key} back yourself"
        );
        Change {
            key: key.into(),
            from: Some(old.into()),
            to,
            reason,
        }
    }

    /// What the saved file's name adds to the original's, after a dash.
    fn label(&self) -> String {
        let original = self
            .config
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let saved = self
            .output
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let added = saved.strip_prefix(&*original).unwrap_or(&saved);
        let words = added.split(|letter: char| !letter.is_alphanumeric());
        words
            .filter(|word| !matches!(*word, "" | "tuned"))
            .flat_map(|word| ["-", word])
            .collect()
    }
}
