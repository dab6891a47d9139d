//! Keeps what was read from the disk, so that a slider move never reads it again.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// The files that only a setting names. Those that the config names are read when it is opened.
pub struct ReadOnce<T>(Mutex<BTreeMap<String, T>>);

impl<T> Default for ReadOnce<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> ReadOnce<T> {
    /// What `read` gave when `name` was first asked for.
    pub fn get(&self, name: &str, read: impl FnOnce() -> T) -> T {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(name.into()).or_insert_with(read).clone()
    }
}
