//! Keeps what was read from the disk, so that a slider move never reads it again.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A project opens with the files that its config names. A setting can name another later, when the project is
/// shared between threads, and then that file is kept here.
pub struct ReadOnce<Name, T>(Mutex<Vec<(Name, T)>>);

impl<Name, T> Default for ReadOnce<Name, T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Name: PartialEq, T: Clone> ReadOnce<Name, T> {
    /// What `read` gave when `name` was first asked for.
    pub fn get(&self, name: Name, read: impl FnOnce() -> T) -> T {
        let mut entries = self.entries();
        if let Some((_, value)) = entries.iter().find(|(known, _)| *known == name) {
            return value.clone();
        }
        let value = read();
        entries.push((name, value.clone()));
        value
    }

    /// In the order in which they were read.
    pub fn values(&self) -> Vec<T> {
        self.entries()
            .iter()
            .map(|(_, value)| value.clone())
            .collect()
    }

    fn entries(&self) -> MutexGuard<'_, Vec<(Name, T)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
