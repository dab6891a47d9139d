//! How far the reading of a project's dataset has come.

use std::path::PathBuf;
use std::sync::Arc;

use crate::dataset::Progress;
use crate::error::Error;

#[derive(Default)]
pub struct Labels {
    pub reading: Option<Reading>,
    /// Why the last reading gave no labels.
    pub failure: Option<Error>,
    /// Whether the document was asked where its dataset is.
    pub was_looked_for: bool,
}

/// Dropping it cancels the reading.
pub struct Reading {
    pub path: PathBuf,
    pub progress: Arc<Progress>,
}

impl Drop for Reading {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}
