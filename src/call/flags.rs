//! Reads a command's words as argparse does, or as `yolo` does.

use std::ops::Range;

use super::launch::Launch;
use super::{Arguments, KeyValues, PRELUDE, PROCESSES, Syntax, VISIBLE_DEVICES};
use crate::config::{Data, Entries, Origin, Shape, Value};
use crate::error::{Error, Result};
use crate::shell::{ELSEWHERE, UNKNOWN, Word};

/// Its names, apart by spaces, and what follows it. A name without dashes is a positional argument.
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

pub const TASKS: [&str; 7] = [
    "detect", "segment", "semantic", "depth", "classify", "pose", "obb",
];
pub const MODES: [&str; 6] = ["train", "val", "predict", "export", "track", "benchmark"];

/// The words that give one key.
#[derive(Clone, Debug)]
pub(super) struct Slot {
    pub key: String,
    pub words: Range<usize>,
    /// How many of them name it. With none, and `is_joined`, its name stands before an `=`.
    pub names: usize,
    pub is_joined: bool,
    pub takes: Takes,
}

/// argparse's `dest`.
pub(super) fn key_of(name: &str) -> String {
    name.split(' ')
        .next()
        .unwrap_or(name)
        .trim_start_matches('-')
        .replace('-', "_")
}

fn is_flag(word: &Word) -> bool {
    word.text.len() > 1 && word.text.starts_with('-') && word.text.parse::<f64>().is_err()
}

struct Reader<'a> {
    launch: &'a Launch,
    arguments: &'a mut Arguments,
    entries: Entries,
}

impl Launch {
    pub fn read(&self, arguments: &mut Arguments) -> Result<()> {
        let mut reader = Reader {
            launch: self,
            arguments,
            entries: Entries::new(),
        };
        if let Some(word) = &self.visible_devices {
            reader.entries.insert(
                VISIBLE_DEVICES.into(),
                reader.value(word, &word.text, Value::text),
            );
        }
        if let Some(index) = self.processes {
            let is_joined = is_flag(&self.words[index]);
            reader.add(Slot {
                key: PROCESSES.into(),
                words: index..index + 1,
                names: 0,
                is_joined,
                takes: Takes::One,
            });
        }
        if self.is_prelude {
            let words = self.program..self.program + 1;
            reader.add(Slot {
                key: PRELUDE.into(),
                words,
                names: 0,
                is_joined: false,
                takes: Takes::One,
            });
        }
        match self.syntax {
            Syntax::Flags => reader.flags()?,
            Syntax::KeyValues(syntax) => reader.pairs(syntax)?,
        }
        reader.arguments.values.data = Data::Dict(reader.entries.into());
        Ok(())
    }
}

impl Reader<'_> {
    fn origin(&self, word: &Word) -> Origin {
        Origin::literal(&self.launch.code, word.span.clone())
    }

    fn written(&self, word: &Word) -> &str {
        &self.launch.code.text()[word.span.clone()]
    }

    fn value(&self, word: &Word, text: &str, read: fn(&str) -> Value) -> Value {
        let unknown = || {
            Value::from(Data::Unknown(
                format!("it depends on a variable in `{}`", self.written(word)).into(),
            ))
        };
        // A model goes by its file's name, so an unknown folder leaves a path of use.
        let end = text
            .rsplit_once(UNKNOWN)
            .map(|(_, end)| end.find(['/', '\\']).map(|slash| &end[slash..]));
        let elsewhere = |end| Value::text(&format!("{ELSEWHERE}{end}"));
        end.map_or_else(|| read(text), |end| end.map_or_else(unknown, elsewhere))
            .moved(&self.origin(word))
    }

    fn add(&mut self, slot: Slot) {
        let words = &self.launch.words[slot.words.clone()];
        let read = if matches!(slot.takes, Takes::Pairs | Takes::Rest) {
            Value::text
        } else {
            as_number
        };
        let value = |word: &Word| {
            let after = word.text.split_once('=').filter(|_| slot.is_joined);
            self.value(word, after.map_or(&word.text, |(_, after)| after), read)
        };
        let (mut values, origin): (Vec<_>, _) = (
            words[slot.names..].iter().map(value).collect(),
            self.origin(&words[0]),
        );
        let value = match slot.takes {
            Takes::Many => Value {
                data: Data::Sequence(Shape::List, values.into()),
                origin,
            },
            _ => values.pop().unwrap_or(Value {
                data: Data::Bool(true),
                origin,
            }),
        };
        self.entries.insert(slot.key.as_str().into(), value);
        self.arguments.slots.push(slot);
    }

    /// A word that belongs to nothing. If it is unknown it may hold any flag.
    fn pass(&mut self, word: &Word) -> Result<()> {
        if word
            .text
            .split('=')
            .next()
            .is_some_and(|name| name.contains(UNKNOWN))
        {
            let cause = format!(
                "`{}` cannot be known without running it, and may hold any setting",
                self.written(word)
            );
            return Err(self
                .origin(word)
                .error(cause, "Write the arguments out, here or with --command"));
        }
        self.arguments.unknown.push(word.text.clone());
        Ok(())
    }

    /// The flag that `name` spells out, or the only one that it starts.
    fn resolve(&self, name: &str) -> Result<Option<Flag>> {
        let flags = self.arguments.flags.iter().copied();
        let exact = flags
            .clone()
            .find(|(names, _)| names.split(' ').any(|known| known == name));
        let starts = |(names, _): &Flag| {
            name.starts_with("--") && names.split(' ').any(|known| known.starts_with(name))
        };
        match (exact, &flags.filter(starts).collect::<Vec<_>>()[..]) {
            (None, [(one, _), (other, _), ..]) => {
                let [one, other] =
                    [one, other].map(|names| names.split(' ').next().unwrap_or(names));
                Err(Error::new(
                    format!("`{name}` could be {one} or {other}, so the trainer refuses it"),
                    "Spell it out",
                ))
            }
            (exact, started) => Ok(exact.or(started.first().copied())),
        }
    }

    fn flags(&mut self) -> Result<()> {
        let (words, mut at) = (&self.launch.words, self.launch.program + 1);
        let mut positional = self
            .arguments
            .flags
            .iter()
            .filter(|(name, _)| !name.starts_with('-'));
        while let Some(word) = words.get(at) {
            let (start, place) = (at, self.launch.code.place(word.span.start));
            at += 1;
            if !is_flag(word) {
                match positional.next() {
                    Some((_, Takes::Rest)) => return self.rest(start),
                    Some(&(name, takes)) => self.add(Slot {
                        key: key_of(name),
                        words: start..at,
                        names: 0,
                        is_joined: false,
                        takes,
                    }),
                    None => self.pass(word)?,
                }
                continue;
            }
            let (name, is_joined) = word
                .text
                .split_once('=')
                .map_or((&*word.text, false), |(name, _)| (name, true));
            let free = if is_joined {
                0
            } else {
                words[at..].iter().take_while(|word| !is_flag(word)).count()
            };
            let Some((names, takes)) = self
                .resolve(name)
                .map_err(|error| error.at(place.clone()))?
            else {
                self.pass(word)?;
                at += free.min(if positional.clone().next().is_some() {
                    1
                } else {
                    free
                });
                continue;
            };
            at += match takes {
                Takes::Nothing => 0,
                Takes::One if free == 0 && !is_joined => {
                    return Err(Error::new(
                        format!("`{name}` has no value"),
                        "Write its value after it",
                    )
                    .at(place));
                }
                Takes::One | Takes::Optional => free.min(1),
                _ => free,
            };
            if takes == Takes::Pairs {
                (start + usize::from(!is_joined)..at).try_for_each(|index| self.pair(index))?;
            } else {
                self.add(Slot {
                    key: key_of(names),
                    words: start..at,
                    names: usize::from(!is_joined),
                    is_joined,
                    takes,
                });
            }
        }
        Ok(())
    }

    fn pair(&mut self, index: usize) -> Result<()> {
        let word = &self.launch.words[index];
        match word
            .text
            .split_once('=')
            .filter(|(key, _)| !key.contains(UNKNOWN) && !key.starts_with('-'))
        {
            Some((key, _)) => self.add(Slot {
                key: key.into(),
                words: index..index + 1,
                names: 0,
                is_joined: true,
                takes: Takes::Pairs,
            }),
            None => {
                self.pass(word)?;
                let cause = format!("`{}` is not an override that vramtune reads", word.text);
                return Err(self.origin(word).error(
                    cause,
                    "Write each as KEY=VALUE after a space, with quotes around a list",
                ));
            }
        }
        Ok(())
    }

    fn rest(&mut self, start: usize) -> Result<()> {
        let words = &self.launch.words;
        for index in (start..words.len()).step_by(2) {
            let key = &words[index];
            if key.text.contains(UNKNOWN) {
                return self.pass(key);
            }
            if index + 1 == words.len() || is_flag(key) {
                let cause = format!("`{}` is not an override followed by its value", key.text);
                return Err(self.origin(key).error(
                    cause,
                    "End the command with pairs of KEY VALUE, after all flags",
                ));
            }
            self.add(Slot {
                key: key.text.clone(),
                words: index..index + 2,
                names: 1,
                is_joined: false,
                takes: Takes::Rest,
            });
        }
        Ok(())
    }

    /// `yolo` joins words around an `=` and within square brackets, and forgives dashes and commas.
    fn pairs(&mut self, syntax: KeyValues) -> Result<()> {
        let (words, mut at) = (&self.launch.words, self.launch.program + 1);
        while let Some(first) = words.get(at) {
            let (start, mut word) = (at, first.clone());
            let depth =
                |text: &str| text.matches('[').count() as i64 - text.matches(']').count() as i64;
            let mut open = depth(&word.text);
            at += 1;
            while let Some(next) = words.get(at)
                && (next.text.starts_with('=')
                    || (word.text.ends_with('=') && !next.text.contains('='))
                    || open > 0)
            {
                word.text.push_str(&next.text);
                (word.span.end, open, at) = (next.span.end, open + depth(&next.text), at + 1);
            }
            let text = word.text.strip_prefix("--").unwrap_or(&word.text);
            let text = text.strip_suffix(',').unwrap_or(text);
            let (key, value, is_joined) = match text.split_once('=') {
                Some((key, value)) => (key, value, true),
                None if let Some(key) = syntax.key_of_bare(text) => (key, text, false),
                None => (text, "true", false),
            };
            // `yolo` strips spaces around a key, which a quoted word may have.
            let key = key.trim();
            let is_key = crate::config::is_identifier(key);
            let is_bare = !is_joined && syntax.key_of_bare(text).is_none();
            // A value that a variable leaves empty may be filled in when the script really runs.
            let lacks_value = value.is_empty() && self.written(&word).ends_with('=');
            // A script that is read without its arguments has an empty word for `"$@"`.
            if !text.is_empty() && (!is_key || is_bare || lacks_value || open != 0) {
                let loose = Value::text(text).moved(&self.origin(&word));
                self.arguments.loose_words.push(loose);
            }
            if !is_key {
                self.pass(&word)?;
                continue;
            }
            self.entries
                .insert(key.into(), self.value(&word, value, as_literal));
            self.arguments.slots.push(Slot {
                key: key.into(),
                words: start..at,
                names: 0,
                is_joined,
                takes: Takes::Pairs,
            });
        }
        Ok(())
    }
}

fn as_number(text: &str) -> Value {
    let float = || {
        text.parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
            .map(Data::Float)
    };
    text.parse()
        .ok()
        .map(Data::Int)
        .or_else(float)
        .map_or_else(|| Value::text(text), Value::from)
}

/// Ultralytics' `smart_value`.
fn as_literal(text: &str) -> Value {
    match &*text.to_ascii_lowercase() {
        "none" => Data::None.into(),
        "true" => Data::Bool(true).into(),
        "false" => Data::Bool(false).into(),
        _ if text.contains([',', '[', '(', '\'', '"']) => {
            Value::parse(text).unwrap_or_else(|_| Value::text(text))
        }
        _ => as_number(text),
    }
}
