//! A `.cfg` as Darknet's parser sees it, with the user's edits laid over it.

use std::cell::Cell;
use std::ops::RangeInclusive;

use crate::config::Source;
use crate::config::cfg::{Section, Value};
use crate::error::{Error, Place, Result};

/// The largest value of the `int` in which Darknet keeps every size.
pub const INT_MAX: u64 = i32::MAX as u64;

/// Spells a section's aliases one way (`string_to_layer_type`).
pub fn canonical(name: &str) -> &str {
    match name {
        "network" => "net",
        "conv" => "convolutional",
        "conn" => "connected",
        "max" => "maxpool",
        "avg" => "avgpool",
        "local_avg" => "local_avgpool",
        "lrn" => "normalization",
        "soft" => "softmax",
        "silence" => "empty",
        other => other,
    }
}

/// Empty if anything follows the closing bracket, because Darknet compares the whole line.
pub fn name(section: &Section) -> &str {
    section
        .header
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
        .map_or("", canonical)
}

/// A cfg is a list of sections with repeated names and text for values, so it keeps its edits by section and not in
/// the tree that the other trainers share.
pub struct Edit {
    pub key: String,
    /// As it will be written. `None` turns the key into a comment.
    pub typed: Option<String>,
    pub reason: String,
    /// Whether the estimate has looked at it, so that a misspelt key does not pass unnoticed.
    pub was_read: Cell<bool>,
    value: Option<Value>,
}

/// One section's keys. The estimate and the saved file both come from this, so they cannot disagree.
pub struct Options<'a> {
    pub source: &'a Source,
    pub section: &'a Section,
    pub edits: Vec<Edit>,
}

impl Options<'_> {
    pub fn name(&self) -> &str {
        name(self.section)
    }

    pub fn in_file(&self, key: &str) -> Option<&Value> {
        self.section.find(key)?.value.as_ref()
    }

    pub fn value(&self, key: &str) -> Option<&Value> {
        let Some(edit) = self.edits.iter().find(|edit| edit.key == key) else {
            return self.in_file(key);
        };
        edit.was_read.set(true);
        edit.value.as_ref()
    }

    pub fn text<'a>(&'a self, key: &str, default: &'a str) -> &'a str {
        self.value(key).map_or(default, |value| &value.text)
    }

    pub fn int(&self, key: &str, default: i64) -> i64 {
        self.value(key).map_or(default, |value| value.int)
    }

    pub fn float(&self, key: &str, default: f32) -> f32 {
        self.value(key).map_or(default, |value| value.float)
    }

    pub fn flag(&self, key: &str) -> bool {
        self.int(key, 0) != 0
    }

    /// A number that must be at least 1.
    pub fn count(&self, key: &str, default: u64) -> Result<u64> {
        self.within(key, default, 1..=INT_MAX)
    }

    /// A number that may be 0.
    pub fn amount(&self, key: &str, default: u64) -> Result<u64> {
        self.within(key, default, 0..=INT_MAX)
    }

    pub fn within(&self, key: &str, default: u64, legal: RangeInclusive<u64>) -> Result<u64> {
        let value = self.value(key);
        let number = value.map_or(Ok(default), |value| u64::try_from(value.int));
        if let Ok(number) = number
            && legal.contains(&number)
        {
            return Ok(number);
        }
        let cause = match value {
            Some(value) => {
                let text = value.without_comment();
                format!("has `{key}={text}`, which Darknet reads as {}", value.int)
            }
            None => format!("has no `{key}`"),
        };
        let range = match legal.into_inner() {
            (least, INT_MAX..) => format!("{least} or more"),
            (least, most) => format!("{least} to {most}"),
        };
        let next_step = format!("Set `{key}` to a whole number, {range}");
        Err(self.error(key, cause, next_step))
    }

    /// The line of `key`, or else of the section's header.
    pub fn place(&self, key: &str) -> Place {
        self.source.place(
            self.section
                .find(key)
                .map_or(self.section.offset, |entry| entry.offset),
        )
    }

    /// `cause` follows the section's name, as in "[route] has no `layers`".
    pub fn error(&self, key: &str, cause: impl AsRef<str>, next_step: impl Into<String>) -> Error {
        Error::new(
            format!("{} {}", self.section.header, cause.as_ref()),
            next_step,
        )
        .at(self.place(key))
    }

    /// Replaces any earlier edit of `key`. A value that the file already has is no edit.
    pub fn edit(&mut self, key: &str, typed: Option<&str>, reason: &str) {
        self.edits.retain(|edit| edit.key != key);
        let old = self.in_file(key);
        // The line keeps its trailing comment, which Darknet reads as part of the new value.
        let value =
            typed.map(|typed| Value::new(&format!("{typed}{}", old.map_or("", Value::comment))));
        if value.as_ref().map(|value| &value.text) != old.map(|value| &value.text) {
            self.edits.push(Edit {
                key: key.into(),
                typed: typed.map(String::from),
                reason: reason.into(),
                was_read: Cell::new(false),
                value,
            });
        }
    }

    /// Leaves the key alone if it means `number` already, as an absent key means `default`.
    pub fn edit_number(&mut self, key: &str, default: u64, number: u64, reason: &str) {
        if self.amount(key, default) != Ok(number) {
            self.edit(key, Some(&number.to_string()), reason);
        }
    }
}
