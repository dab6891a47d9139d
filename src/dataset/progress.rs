//! How far reading has come, shared with whoever waits for it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::error::{Error, Result};

#[derive(Debug, Default)]
pub struct Progress {
    done: AtomicU64,
    total: AtomicU64,
    cancelled: AtomicBool,
}

impl Progress {
    /// From 0 to 1. `None` while the files are still being listed.
    pub fn share(&self) -> Option<f32> {
        let done = self.done.load(Relaxed);
        let total = self.total.load(Relaxed);
        (total > 0).then(|| done.min(total) as f32 / total as f32)
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn cancelled() -> Error {
        Error::new(
            "Reading the labels was cancelled",
            "Read them again to use them",
        )
    }

    pub(super) fn expect(&self, total: u64) {
        self.total.store(total, Relaxed);
    }

    /// Fails once reading is cancelled.
    pub(super) fn advance(&self, work: u64) -> Result<()> {
        self.done.fetch_add(work, Relaxed);
        if self.cancelled.load(Relaxed) {
            return Err(Self::cancelled());
        }
        Ok(())
    }
}
