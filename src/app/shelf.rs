//! The preset library while it is on show.

use crate::document::{Comparison, Document, Sheet};
use crate::error::Result;

pub enum Command {
    Show,
    /// `ticket` tells it from an earlier listing that took longer.
    Listed {
        ticket: u64,
        entries: Result<Vec<Entry>>,
    },
    /// Keeps the open project.
    Keep {
        name: String,
        may_replace: bool,
    },
    Ask(Option<Question>),
    Rename {
        name: String,
        new_name: String,
    },
    Delete(String),
    /// Indexes the entries, as do the two that follow.
    Tick(usize),
    Apply(usize),
    Open(usize),
    Compare,
    Back,
}

/// What one row asks of the user.
#[derive(Clone)]
pub enum Question {
    NewName { name: String, typed: String },
    Delete(String),
}

pub struct Entry {
    /// `None` for the open project.
    pub name: Option<String>,
    pub preset: Result<(Document, Sheet)>,
}

impl Entry {
    pub fn title(&self) -> &str {
        self.name.as_deref().unwrap_or("As tuned now")
    }
}

#[derive(Default)]
pub struct Shelf {
    pub entries: Vec<Entry>,
    /// Of the listing that is under way.
    pub awaited: Option<u64>,
    /// At most two entries, for comparing.
    pub ticked: Vec<usize>,
    pub question: Option<Question>,
    /// With the two titles.
    pub comparison: Option<([String; 2], Vec<Comparison>)>,
}

impl Shelf {
    /// A third takes the place of the oldest.
    pub fn tick(&mut self, entry: usize) {
        if self.ticked.contains(&entry) {
            return self.ticked.retain(|&other| other != entry);
        }
        self.ticked.drain(..self.ticked.len().saturating_sub(1));
        self.ticked.push(entry);
    }

    pub fn compare(&self) -> Option<([String; 2], Vec<Comparison>)> {
        let &[a, b] = &self.ticked[..] else {
            return None;
        };
        let (first, second) = (self.entries.get(a.min(b))?, self.entries.get(a.max(b))?);
        let ((_, ours), (_, theirs)) = (first.preset.as_ref().ok()?, second.preset.as_ref().ok()?);
        Some((
            [first, second].map(|entry| entry.title().into()),
            ours.compare(theirs),
        ))
    }
}
