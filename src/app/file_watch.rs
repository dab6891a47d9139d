//! Notices when another program changes a project's files.
//!
//! It polls, because the system's own watch on a file ends when an editor saves by replacing it.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, ThreadId};
use std::time::{Duration, SystemTime};

use super::background::Background;
use super::command::Command;
use crate::document::Document;
use crate::error::Result;

const INTERVAL: Duration = Duration::from_millis(400);

/// When a file was written, and its length. `None` if it is gone.
type Stamp = Option<(SystemTime, u64)>;

/// Dropping it ends its thread.
pub struct FileWatch {
    pub id: ThreadId,
    /// Whether the last reload failed, so that the window shows older figures.
    pub has_failed: bool,
    _alive: Sender<()>,
}

impl FileWatch {
    /// The window is woken only by a change of content.
    pub fn start(document: &Document, background: &Background) -> Self {
        let (alive, dropped) = mpsc::channel();
        let mut poller = Poller::new(document.clone());
        let watcher = background.stream(move |send| {
            while dropped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if let Some(document) = poller.poll() {
                    let watch = thread::current().id();
                    send(Command::Reloaded { watch, document });
                }
            }
        });
        Self {
            id: watcher.thread().id(),
            has_failed: false,
            _alive: alive,
        }
    }
}

/// Each list of stamps has one for each path.
struct Poller {
    document: Document,
    paths: Vec<PathBuf>,
    /// The files as `document` holds them.
    loaded: Vec<Stamp>,
    /// The files at the last attempt to read them.
    tried: Vec<Stamp>,
    /// The files at the last poll.
    seen: Vec<Stamp>,
    has_failed: bool,
}

impl Poller {
    fn new(document: Document) -> Self {
        let paths = document.paths();
        let stamps = stamps(&paths);
        Self {
            document,
            paths,
            loaded: stamps.clone(),
            tried: stamps.clone(),
            seen: stamps,
            has_failed: false,
        }
    }

    /// `None` if there is nothing new to tell the window.
    fn poll(&mut self) -> Option<Result<Box<Document>>> {
        let seen_before = std::mem::replace(&mut self.seen, stamps(&self.paths));
        // A file that is still being written, or is away for a moment, gets another interval.
        if self.seen != seen_before || self.seen == self.tried {
            return None;
        }
        let outcome = self.reread();
        self.tried = self.seen.clone();
        let had_failed = std::mem::replace(&mut self.has_failed, outcome.is_err());
        match outcome {
            Ok(is_changed) if is_changed || had_failed => Some(Ok(Box::new(self.document.clone()))),
            Ok(_) => None,
            Err(error) => Some(Err(error)),
        }
    }

    /// Returns whether any file's content has changed.
    fn reread(&mut self) -> Result<bool> {
        let touched: Vec<_> = (0..self.paths.len())
            .filter(|&index| self.seen[index] != self.loaded[index])
            .map(|index| self.paths[index].clone())
            .collect();
        let reread = self.document.reread(&touched)?;
        let is_changed = reread.is_some();
        if let Some(document) = reread {
            self.document = document;
        }
        if self.document.paths() != self.paths {
            self.paths = self.document.paths();
            self.seen = stamps(&self.paths);
        }
        self.loaded = self.seen.clone();
        Ok(is_changed)
    }
}

fn stamps(paths: &[PathBuf]) -> Vec<Stamp> {
    let stamp = |path: &PathBuf| {
        let metadata = path.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len()))
    };
    paths.iter().map(stamp).collect()
}
