//! Notices when another program changes a project's files.
//!
//! It polls, because the system's own watch on a file ends when an editor saves by replacing it.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, ThreadId};
use std::time::{Duration, SystemTime};

use super::Background;
use crate::app::command::Command;
use crate::document::Document;

const INTERVAL: Duration = Duration::from_millis(400);

/// When a file was written, and its length. `None` if it is gone.
type Stamp = Option<(SystemTime, u64)>;

/// Dropping it ends its thread.
pub struct Watch {
    pub id: ThreadId,
    /// Whether the window shows figures from before the last change.
    pub has_failed: bool,
    _alive: Sender<()>,
}

impl Watch {
    /// The window is woken only by a change of content.
    pub fn start(document: &Document, background: &Background) -> Self {
        let (alive, dropped) = mpsc::channel();
        let mut document = document.clone();
        let mut paths = document.paths();
        // As the document holds them, as they were last tried, and as they were last seen.
        let mut held = stamps(&paths);
        let (mut tried, mut seen, mut has_failed) = (held.clone(), held.clone(), false);
        let watcher = background.stream(move |tell| {
            while dropped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let before = std::mem::replace(&mut seen, stamps(&paths));
                // A file that is still being written, or is away for a moment, gets another interval.
                if seen != before || seen == tried {
                    continue;
                }
                let changed = (0..paths.len())
                    .filter(|&at| seen[at] != held[at])
                    .map(|at| paths[at].clone());
                let outcome = document.reread(&changed.collect::<Vec<_>>());
                let is_news = std::mem::replace(&mut has_failed, outcome.is_err())
                    || !matches!(outcome, Ok(None));
                let outcome = outcome.map(|reread| {
                    document = reread.unwrap_or(document.clone());
                    if document.paths() != paths {
                        paths = document.paths();
                        seen = stamps(&paths);
                    }
                    held = seen.clone();
                    Box::new(document.clone())
                });
                tried = seen.clone();
                if is_news {
                    tell(Command::Reloaded {
                        watch: thread::current().id(),
                        document: outcome,
                    });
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

fn stamps(paths: &[PathBuf]) -> Vec<Stamp> {
    let stamp = |path: &PathBuf| {
        path.metadata()
            .and_then(|file| Ok((file.modified()?, file.len())))
            .ok()
    };
    paths.iter().map(stamp).collect()
}
