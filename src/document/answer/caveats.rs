//! What goes with every answer: the notes, and what could not be read.

use std::path::Path;

use serde::Serialize;

use crate::error::Place;
use crate::trainers::{Note, NoteKind, Settings};

/// A faulty file can have a note on each of its lines.
const MOST_NOTES: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Caveats {
    /// Warnings first.
    pub notes: Vec<Note>,
    /// If there is any, the figures are lower bounds.
    pub unread: Vec<Unread>,
}

/// Something that was not read or is not modelled, and may change memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unread {
    /// The name by which the user can declare it harmless.
    pub key: String,
    pub file: String,
    pub line: Option<usize>,
    pub text: String,
}

impl Caveats {
    /// Whatever is unread and has no place of its own is put down to `config`.
    pub(in crate::document) fn new(notes: Vec<Note>, settings: &Settings, config: &Path) -> Self {
        let mut caveats = Self::default();
        for note in notes {
            if is_unread(&note, settings) {
                caveats.unread.push(Unread::new(note, config));
            } else if note.kind == NoteKind::Unread {
                let text = format!("{} You said that this does not change memory.", note.text);
                caveats.notes.push(Note::assumption(note.key, text));
            } else {
                caveats.notes.push(note);
            }
        }
        caveats.unread.truncate(MOST_NOTES);
        caveats.notes.sort_by_key(|note| note.kind);
        if caveats.notes.len() > MOST_NOTES {
            let more = caveats.notes.drain(MOST_NOTES - 1..).len();
            caveats.notes.push(Note::assumption(
                "notes",
                format!("{more} more notes are left out."),
            ));
        }
        caveats
    }

    /// Puts `note` after the others of its kind.
    pub(in crate::document) fn add(&mut self, note: Note) {
        let place = self.notes.partition_point(|other| other.kind <= note.kind);
        self.notes.insert(place, note);
    }
}

/// Whether `note` is about something unread that the user has not declared harmless.
pub(in crate::document) fn is_unread(note: &Note, settings: &Settings) -> bool {
    note.kind == NoteKind::Unread && !settings.harmless.contains(&note.key)
}

impl Unread {
    fn new(note: Note, config: &Path) -> Self {
        let place = note.place.unwrap_or_else(|| Place::new(config, None));
        Self {
            key: note.key,
            file: place.file.to_string_lossy().into_owned(),
            line: place.line,
            text: note.text,
        }
    }

    /// Such as "train.py:12".
    pub fn place(&self) -> String {
        Place::new(&self.file, self.line).to_string()
    }
}
