//! The flags that a trainer declares, and the words of a command that give each key.

use std::ops::Range;

/// Its names, with spaces between them, and what follows it. A name without dashes is a positional argument.
pub type Flag = (&'static str, Takes);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    Nothing,
    One,
    Optional,
    Many,
    /// Overrides as `key=value`. Their values stay text.
    Pairs,
    /// Overrides as `KEY VALUE`, to the end of the command. Their values stay text.
    Rest,
}

/// The words that give one key.
#[derive(Clone, Debug)]
pub(super) struct Slot {
    pub key: String,
    /// Indexes the command's words.
    pub words: Range<usize>,
    /// How many of those words are only the key's name: 1 in `--batch 8`, and 0 in `--batch=8`.
    pub names: usize,
    /// Whether the name and the value are one word, joined by `=`.
    pub is_joined: bool,
    pub takes: Takes,
}

impl Slot {
    /// One word that is only the value.
    pub fn bare(key: &str, index: usize, takes: Takes) -> Self {
        Self {
            key: key.into(),
            words: index..index + 1,
            names: 0,
            is_joined: false,
            takes,
        }
    }

    /// One word of the form `name=value`.
    pub fn joined(key: &str, index: usize, takes: Takes) -> Self {
        Self {
            is_joined: true,
            ..Self::bare(key, index, takes)
        }
    }

    /// A word that is the name, and then the values.
    pub fn named(key: &str, words: Range<usize>, takes: Takes) -> Self {
        Self {
            key: key.into(),
            words,
            names: 1,
            is_joined: false,
            takes,
        }
    }
}

pub(super) fn first_name(names: &str) -> &str {
    names.split(' ').next().unwrap_or(names)
}

/// argparse's `dest`.
pub(super) fn key_of(names: &str) -> String {
    first_name(names).trim_start_matches('-').replace('-', "_")
}
