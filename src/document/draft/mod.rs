//! A save that has been worked out and checked, and can be shown before it is written.

mod data;
mod guard;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Serialize, Serializer};
use similar::TextDiff;

use super::Document;
use crate::config::Source;
use crate::config::notebook::Notebook;
use crate::device::Chip;
use crate::error::{Error, Missing, Result};
use crate::secrets::PLACEHOLDER;
use crate::storage::{self, Access};
use crate::trainers::{self, Change, NewFile, Rewrite, Settings};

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
    #[serde(serialize_with = "paths")]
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

fn paths<S: Serializer>(files: &[NewFile], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(files.iter().map(|file| file.after.path().to_string_lossy()))
}

impl Document {
    /// A new file beside the config; or the config itself where no byte of it would change.
    pub fn default_output(&self) -> Result<PathBuf> {
        let rewrite = self
            .with_data_file()
            .as_ref()
            .unwrap_or(self)
            .rewrite(self.path())?;
        if self.gives_command() || storage::holds(self.path(), rewrite.files[0].after.bytes()) {
            return Ok(self.path().into());
        }
        if self.is_darknet_cfg() {
            return Ok(trainers::unused_cfg(self.path(), None, None));
        }
        Ok(storage::free_path(self.path(), "-tuned", None))
    }

    /// The save that puts the config at `output`. Nothing is written yet.
    pub fn draft(&self, output: &Path) -> Result<Draft> {
        let mut draft = self
            .with_data_file()
            .as_ref()
            .unwrap_or(self)
            .edit(output)?;
        if draft.command.is_some()
            && let Some(clash) = self.clash_with_weights(output)
        {
            draft.command = None;
            draft.warnings.push(clash.one_line());
        }
        self.check_data_of(&mut draft);
        if draft.lacks_secrets() {
            let warning = format!(
                "A preset holds no secrets. Put yours in place of {PLACEHOLDER} before you train."
            );
            draft.warnings.insert(0, warning);
        }
        Ok(draft)
    }

    fn edit(&self, output: &Path) -> Result<Draft> {
        let rewrite = self.rewrite(output)?;
        self.read_back(&rewrite)
            .map_err(|error| error.in_file(self.path()))?;
        let Rewrite {
            changes,
            command,
            mut files,
            unwritten,
        } = rewrite;
        // A trainer may have made a file of its own for `output`.
        if self.gives_command() && files[0].before.is_some() {
            // The command goes to `output` if that names a file which nothing else needs.
            files.remove(0);
            let is_taken = files
                .iter()
                .map(|file| file.after.path())
                .chain([self.path()])
                .any(|path| storage::is_same(path, output));
            if let Some(command) = command.as_ref().filter(|_| !is_taken) {
                files.insert(
                    0,
                    NewFile {
                        before: None,
                        after: Arc::new(Source::new(output, format!("{command}\n"))),
                    },
                );
            }
        }
        files.retain(|file| !storage::holds(file.after.path(), file.after.bytes()));
        let paths = || files.iter().map(|file| file.after.path());
        files
            .iter()
            .try_for_each(|file| self.may_replace(&file.after))?;
        if paths()
            .filter(|path| storage::is_same(path, output))
            .count()
            > 1
        {
            return Err(Error::new(
                "An edited copy of a companion goes there",
                "Save to another file",
            )
            .in_file(output));
        }
        let fresh = paths()
            .filter(|path| !path.exists())
            .map(PathBuf::from)
            .collect();
        let sources = self.sources();
        let refusal = files.iter().find_map(|file| self.refusal_to_write(file));
        Ok(Draft {
            changes,
            command,
            warnings: Vec::new(),
            unwritten,
            files,
            fresh,
            sources,
            refusal,
        })
    }

    /// The files on the disk that the run was read from. What is made from them is as private as they are.
    pub(super) fn sources(&self) -> Vec<PathBuf> {
        let mut sources = self.paths();
        sources.extend(self.log_path().map(PathBuf::from));
        sources
    }

    fn rewrite(&self, output: &Path) -> Result<Rewrite> {
        self.settings.check()?;
        self.ask(|project| project.resolve(&self.settings)?.rewrite(output))
    }

    /// The new files must give the very run that was asked for.
    fn read_back(&self, rewrite: &Rewrite) -> Result<()> {
        let wanted = self.run(&self.settings, Chip::ASSUMED)?;
        // The config comes first, because a base among its companions may be a whole config too.
        let mut files = self.project.files();
        files[0] = rewrite.files[0].after.clone();
        files.extend(rewrite.files[1..].iter().map(|file| file.after.clone()));
        let mut unwritten = Settings {
            labels: self.settings.labels.clone(),
            ..rewrite.unwritten.clone()
        };
        let project = trainers::open(&files)?;
        // What was supplied is needed again, unless tuning has written over its code.
        let mut supplied = self.settings.supplied.clone();
        let written = loop {
            let run = project
                .resolve(&unwritten)
                .and_then(|resolved| resolved.run(Chip::ASSUMED));
            match run
                .as_ref()
                .err()
                .and_then(|error| error.missing.as_deref())
            {
                Some(Missing::Value(key)) if let Some(entry) = supplied.remove_entry(key) => {
                    unwritten.set.extend([entry])
                }
                _ => break run?,
            }
        };
        if (written.batch, written.timeline.allocations)
            == (wanted.batch, wanted.timeline.allocations)
        {
            return Ok(());
        }
        Err(Error::new(
            "The edited file would not give these settings, so nothing is saved",
            "Make the edit by hand",
        ))
    }
}

impl Draft {
    /// The files that `write` will make or replace.
    pub fn paths(&self) -> Vec<&Path> {
        self.files.iter().map(|file| file.after.path()).collect()
    }

    /// Every file's changes, as a unified diff.
    pub fn diff(&self) -> String {
        // A notebook's JSON hides the change, and one of its lines may hold a whole picture.
        let readable = |file: &Arc<Source>| {
            Notebook::of(file).map_or_else(|| file.clone(), |notebook| notebook.code)
        };
        let diff = |NewFile { before, after }: &NewFile| {
            let (before, after) = (before.as_ref().map(readable), readable(after));
            let (old_name, old_text) = before
                .as_ref()
                .map_or((Path::new("/dev/null"), ""), |s| (s.path(), s.text()));
            let lines = TextDiff::from_lines(old_text, after.text());
            let (old_name, new_name) = (old_name.to_string_lossy(), after.path().to_string_lossy());
            lines
                .unified_diff()
                .context_radius(2)
                .header(&old_name, &new_name)
                .to_string()
        };
        self.files.iter().map(diff).collect()
    }

    /// Whether the command came out of a preset, and has placeholders where the secrets were.
    fn lacks_secrets(&self) -> bool {
        self.command
            .as_ref()
            .is_some_and(|command| command.contains(PLACEHOLDER))
    }

    /// Fails where `write` would refuse.
    pub fn check(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), Err)
    }

    fn access<'a>(&'a self, file: &'a NewFile) -> Access<'a> {
        match &file.before {
            Some(before) if !before.is_typed() && before.path().is_file() => {
                Access::CopyOf(before.path())
            }
            _ => Access::MadeFrom(self.sources.iter().map(PathBuf::as_path).collect()),
        }
    }

    pub fn write(&self) -> Result<()> {
        self.check()?;
        let _alone = self
            .files
            .first()
            .and_then(|file| storage::lock_beside(file.after.path()));
        if let Some(taken) = self.fresh.iter().find(|path| path.exists()) {
            return Err(
                Error::new("Another program has just made this file", "Save again").in_file(taken),
            );
        }
        for NewFile { before, after } in &self.files {
            let Some(before) = before else { continue };
            let replaces_it = storage::is_same(before.path(), after.path());
            if replaces_it && fs::read(before.path()).is_ok_and(|stored| stored != before.bytes()) {
                let cause = "It has changed since it was opened, and saving would undo that";
                return Err(Error::new(cause, "Open it again, or save to another file")
                    .in_file(before.path()));
            }
        }
        let files: Vec<_> = self
            .files
            .iter()
            .map(|file| (file.after.path(), file.after.bytes(), self.access(file)))
            .collect();
        storage::write_atomically(&files)
    }
}
