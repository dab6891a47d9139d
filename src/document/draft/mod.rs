//! A save that has been worked out and checked, and can be shown before it is written.

mod data;
mod guard;
mod making;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Serialize, Serializer};
use similar::TextDiff;

use crate::config::Source;
use crate::config::notebook::Notebook;
use crate::error::{Error, Result};
use crate::storage::{self, Access};
use crate::trainers::{Change, NewFile, Settings};

#[derive(Clone, Debug, Serialize)]
pub struct Draft {
    pub changes: Vec<Change>,
    /// What to run, where settings are flags.
    pub command: Option<String>,
    /// What the user must know before training, in whole sentences.
    pub warnings: Vec<String>,
    /// The settings that the files do not hold: flags, build options and assumptions.
    #[serde(skip)]
    pub unwritten: Settings,
    /// Only those that are not on the disk like this already.
    #[serde(serialize_with = "serialize_paths")]
    files: Vec<NewFile>,
    /// Those of them that did not exist.
    #[serde(skip)]
    fresh: Vec<PathBuf>,
    /// The files that the run was read from.
    #[serde(skip)]
    sources: Vec<PathBuf>,
    /// Why the files must not be written. Plans and reports still show the changes.
    #[serde(skip)]
    refusal: Option<Error>,
}

fn serialize_paths<S: Serializer>(files: &[NewFile], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(files.iter().map(|file| file.after.path().to_string_lossy()))
}

impl Draft {
    /// The files that `write` will make or replace.
    pub fn paths(&self) -> Vec<&Path> {
        self.files.iter().map(|file| file.after.path()).collect()
    }

    /// Every file's changes, as a unified diff.
    pub fn diff(&self) -> String {
        self.files.iter().map(diff_of).collect()
    }

    /// Fails where `write` would refuse.
    pub fn check(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), Err)
    }

    pub fn write(&self) -> Result<()> {
        self.check()?;
        let first = self.files.first();
        let _lock = first.and_then(|file| storage::lock_beside(file.after.path()));
        if let Some(taken) = self.fresh.iter().find(|path| path.exists()) {
            let error = Error::new("Another program has just made this file", "Save again");
            return Err(error.in_file(taken));
        }
        self.files.iter().try_for_each(check_is_as_opened)?;
        let files: Vec<_> = self
            .files
            .iter()
            .map(|file| (file.after.path(), file.after.bytes(), self.access(file)))
            .collect();
        storage::write_atomically(&files)
    }

    /// Who may read a new file follows from the files that it was made from.
    fn access<'a>(&'a self, file: &'a NewFile) -> Access<'a> {
        match &file.before {
            Some(before) if !before.is_typed() && before.path().is_file() => {
                Access::CopyOf(before.path())
            }
            _ => Access::MadeFrom(self.sources.iter().map(PathBuf::as_path).collect()),
        }
    }
}

/// Refuses to save a file in place if it has been changed since it was read.
fn check_is_as_opened(file: &NewFile) -> Result<()> {
    if let Some(before) = &file.before
        && storage::is_same(before.path(), file.after.path())
        && fs::read(before.path()).is_ok_and(|stored| stored != before.bytes())
    {
        let cause = "It has changed since it was opened, and saving would undo that";
        let error = Error::new(cause, "Open it again, or save to another file");
        return Err(error.in_file(before.path()));
    }
    Ok(())
}

fn diff_of(file: &NewFile) -> String {
    let before = match &file.before {
        Some(before) => readable(before),
        None => Arc::new(Source::new("/dev/null", "")),
    };
    let after = readable(&file.after);
    let old_name = before.path().to_string_lossy();
    let new_name = after.path().to_string_lossy();
    TextDiff::from_lines(before.text(), after.text())
        .unified_diff()
        .context_radius(2)
        .header(&old_name, &new_name)
        .to_string()
}

/// A notebook is shown by its code. Its JSON hides the change, and one line of it may hold a whole picture.
fn readable(file: &Arc<Source>) -> Arc<Source> {
    Notebook::of(file).map_or_else(|| file.clone(), |notebook| notebook.code)
}
