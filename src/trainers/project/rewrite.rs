//! Settings turned into the files and the command that a trainer takes.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::Settings;
use crate::config::Source;
use crate::error::Error;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    /// The trainer's own key or flag.
    pub key: String,
    /// `None` where the key was absent.
    pub from: Option<String>,
    pub to: String,
    pub reason: String,
}

impl Change {
    pub fn new(key: &str, from: Option<String>, to: impl Into<String>, reason: &str) -> Self {
        Self {
            key: key.into(),
            from,
            to: to.into(),
            reason: reason.into(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct NewFile {
    /// The file that this is an edit of, if any.
    pub before: Option<Arc<Source>>,
    pub after: Arc<Source>,
}

impl NewFile {
    pub fn edit_of(before: &Arc<Source>, after: impl Into<Arc<Source>>) -> Self {
        Self {
            before: Some(before.clone()),
            after: after.into(),
        }
    }

    /// A file that is no edit of another.
    pub fn fresh(file: Source) -> Self {
        Self {
            before: None,
            after: Arc::new(file),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Rewrite {
    pub changes: Vec<Change>,
    /// The config, changed or not, then any companion that changes.
    pub files: Vec<NewFile>,
    /// What to run, where settings are flags.
    pub command: Option<String>,
    /// The settings that no file holds. With them, the new files must give the requested run.
    pub unwritten: Settings,
    /// What the user must know before training, in whole sentences.
    pub warnings: Vec<String>,
    /// Why the files must not be written, although the changes are right.
    pub refusal: Option<Error>,
    /// Paths that the new config inherits from, whether or not they are among the project's files.
    pub bases: Vec<PathBuf>,
}
