//! The user's settings as edits of a trainer's keys.
//!
//! The estimate reads the edited tree and a save writes the same edits, so the two cannot disagree.

use std::borrow::Cow;

use super::patch::{Named, Patch};
use crate::config::{Data, Shape, Value, yaml};
use crate::error::Result;
use crate::trainers::{Change, KeyValue, Note, Settings};

/// The reason for a key that the user has set.
pub const AS_ASKED: &str = "as asked";

/// Why a key changes, as the list of changes shows it.
type Reason = Cow<'static, str>;

/// How one trainer's keys behave.
pub struct KeyRules {
    /// The settings that its keys can hold. The others stay unwritten.
    pub holds: &'static [Named],
    /// Gives the tree with a key set, or the error that the trainer would raise.
    pub assign: fn(&Value, &str, Value) -> Result<Value>,
    /// Shows a value to the user.
    pub spell: fn(&Value) -> String,
    /// Whether a new value means the same as the old one, which may be absent.
    pub is_same: fn(Option<&Value>, &Value) -> bool,
    /// Pairs of keys that usually hold one dict. An edit in one of them is made in both.
    pub twins: &'static [[&'static str; 2]],
}

impl KeyRules {
    pub const PYTHON: Self = Self {
        holds: &[],
        assign: Value::with,
        spell: Value::summary,
        is_same: |old, new| old == Some(new),
        twins: &[],
    };

    /// YAML writes a list and a tuple alike.
    pub const YAML: Self = Self {
        spell: yaml::spell,
        is_same: |old, new| old.is_some_and(|old| yaml::spell(old) == yaml::spell(new)),
        ..Self::PYTHON
    };
}

/// One key with its new value.
pub struct Edit {
    key: String,
    value: Value,
    reason: Reason,
}

impl Edit {
    /// `key` is a dotted path.
    pub fn new(key: impl Into<String>, value: impl Into<Value>, reason: impl Into<Reason>) -> Self {
        Self {
            key: key.into(),
            value: value.into(),
            reason: reason.into(),
        }
    }
}

/// An edit that leaves its key with another value than it had.
pub struct Difference<'a> {
    pub key: &'a str,
    pub old: Option<&'a Value>,
    pub new: &'a Value,
    pub reason: &'a str,
}

/// A tree of keys, with edits laid over it.
pub struct Edits {
    /// The tree as the files have it.
    pub before: Value,
    /// The tree with every edit made.
    pub after: Value,
    /// What the user should know about the edits.
    pub notes: Vec<Note>,
    rules: &'static KeyRules,
    /// Each edited key, in the order of its last edit.
    reasons: Vec<(String, Reason)>,
}

impl Edits {
    pub fn over(tree: &Value, rules: &'static KeyRules) -> Self {
        Self {
            before: tree.clone(),
            after: tree.clone(),
            notes: Vec::new(),
            rules,
            reasons: Vec::new(),
        }
    }

    /// Makes an edit of each `--set`. `read` gets the tree so far, the key and its value. It types the value as the
    /// trainer would, and gives `None` for a key that is not in this tree.
    pub fn take_keys(
        &mut self,
        settings: &Settings,
        mut read: impl FnMut(&Value, &str, &KeyValue) -> Result<Option<Edit>>,
    ) -> Result<()> {
        for (key, value) in &settings.set {
            if let Some(edit) = read(&self.after, key, value)? {
                self.make(edit)?;
            }
        }
        Ok(())
    }

    pub fn set(
        &mut self,
        key: &str,
        value: impl Into<Value>,
        reason: impl Into<Reason>,
    ) -> Result<()> {
        self.make(Edit::new(key, value, reason))
    }

    /// Sets a key that depends on another, unless it has been set already.
    pub fn follow(
        &mut self,
        key: &str,
        value: impl Into<Value>,
        reason: impl Into<Reason>,
    ) -> Result<()> {
        if self.keys().any(|edited| is_within(key, edited)) {
            return Ok(());
        }
        self.set(key, value, reason)
    }

    fn make(&mut self, edit: Edit) -> Result<()> {
        let in_twin = self.in_twin(&edit);
        for Edit { key, value, reason } in [edit].into_iter().chain(in_twin) {
            self.after = (self.rules.assign)(&self.after, &key, value)?;
            self.reasons.retain(|(edited, _)| *edited != key);
            self.reasons.push((key, reason));
        }
        Ok(())
    }

    /// The same edit in the other place that holds its dict.
    fn in_twin(&self, edit: &Edit) -> Option<Edit> {
        let pairs = self.rules.twins.iter();
        let [here, there] = pairs
            .flat_map(|&[one, other]| [[one, other], [other, one]])
            .find(|[here, there]| {
                is_within(&edit.key, here) && self.before.at(here) == self.before.at(there)
            })?;
        let key = edit.key.replacen(here, there, 1);
        let reason = format!("the same dict as {here}");
        Some(Edit::new(key, edit.value.clone(), reason))
    }

    /// Every key that was set, even to the value that it had.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.reasons.iter().map(|(key, _)| key.as_str())
    }

    /// Whether `key`, or anything inside it, now has another value.
    pub fn has_changed(&self, key: &str) -> bool {
        self.before.at(key) != self.after.at(key)
    }

    pub fn differences(&self) -> impl Iterator<Item = Difference<'_>> {
        let edited = self.reasons.iter().filter_map(|(key, reason)| {
            Some(Difference {
                key,
                old: self.before.at(key),
                new: self.after.at(key)?,
                reason,
            })
        });
        edited.filter(|difference| !(self.rules.is_same)(difference.old, difference.new))
    }

    /// What a save must write for these edits.
    pub fn patch(&self, settings: &Settings) -> Result<Patch> {
        let spell = self.rules.spell;
        let mut patch = Patch::new(settings, self.rules.holds)?;
        for difference in self.differences() {
            let Difference { key, old, new, .. } = difference;
            let change = Change::new(key, old.map(spell), spell(new), difference.reason);
            patch.set(key, new.clone(), change);
        }
        Ok(patch)
    }
}

/// Whether the dotted `key` is `outer`, or lies inside it.
pub fn is_within(key: &str, outer: &str) -> bool {
    key.strip_prefix(outer)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

pub fn sequence<T: Into<Value>>(shape: Shape, items: impl IntoIterator<Item = T>) -> Data {
    Data::Sequence(shape, items.into_iter().map(Into::into).collect())
}

/// An integer if the number is whole, so that it is written without a decimal point.
pub fn number(number: f64) -> Data {
    if number.fract() == 0.0 {
        Data::Int(number as i64)
    } else {
        Data::Float(number)
    }
}
