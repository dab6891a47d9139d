//! Settings turned into the files and the command that a trainer takes.

use std::sync::Arc;

use serde::Serialize;

use super::Settings;
use crate::config::Source;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    /// The trainer's own key or flag.
    pub key: String,
    /// `None` where the key was absent.
    pub from: Option<String>,
    pub to: String,
    pub reason: String,
}

#[derive(Clone, Debug)]
pub struct NewFile {
    /// The file that this is an edit of, if any.
    pub before: Option<Arc<Source>>,
    pub after: Arc<Source>,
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
}
