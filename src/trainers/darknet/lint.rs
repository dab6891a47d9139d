//! Where Darknet does not read what a file seems to say.

use std::collections::HashMap;

use super::config::name;
use crate::config::Source;
use crate::config::cfg::{Cfg, Entry, Section, Value};
use crate::trainers::Note;

/// More would bury the answer.
const MOST_IGNORED_LINES: usize = 8;
/// What `get_activation` knows.
const ACTIVATIONS: &str = "logistic swish mish hard_mish normalize_channels normalize_channels_softmax normalize_channels_softmax_maxval loggy relu relu6 elu \
    selu gelu relie plse hardtan lhtan linear ramp revleaky leaky tanh stair";

pub fn warnings(source: &Source, cfg: &Cfg) -> Vec<Note> {
    let mut notes: Vec<Note> = cfg
        .sections
        .iter()
        .flat_map(|section| ignored_lines(source, section))
        .collect();
    if let Some(more) = notes
        .len()
        .checked_sub(MOST_IGNORED_LINES)
        .filter(|&more| more > 0)
    {
        notes.truncate(MOST_IGNORED_LINES);
        notes.push(Note::warning(
            "cfg",
            format!("Darknet ignores {more} more of the file's lines."),
        ));
    }
    notes
}

fn ignored_lines(source: &Source, section: &Section) -> Vec<Note> {
    let ignored = |entry: &Entry, why: &str| {
        let (line, key) = (source.line(entry.offset), &entry.key);
        let value = entry
            .value
            .as_ref()
            .map(|value| format!("={}", value.without_comment()))
            .unwrap_or_default();
        Note::warning(
            key,
            format!("Darknet ignores `{key}{value}` on line {line}: {why}."),
        )
    };
    let mut first_lines = HashMap::new();
    let mut notes: Vec<Note> = section
        .skipped
        .iter()
        .map(|entry| ignored(entry, "it has no value"))
        .collect();
    for entry in &section.entries {
        let line = source.line(entry.offset);
        let first = *first_lines.entry(&entry.key).or_insert(line);
        if first != line {
            notes.push(ignored(
                entry,
                &format!(
                    "the first `{}` of [{}], on line {first}, wins",
                    entry.key,
                    name(section)
                ),
            ));
        } else if entry.value.is_none() {
            notes.push(ignored(entry, "it has no `=`, so the default holds"));
        } else if !is_spelt_like_a_key(&entry.key) {
            notes.push(ignored(entry, "its keys are plain lower-case ASCII"));
        } else if let Some(why) = entry
            .value
            .as_ref()
            .and_then(|value| misreading(&entry.key, value))
        {
            notes.push(ignored(entry, why));
        }
    }
    notes
}

fn is_spelt_like_a_key(key: &str) -> bool {
    matches!(key, "B1" | "B2" | "workspace_size_limit_MB")
        || key
            .bytes()
            .all(|letter| matches!(letter, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

/// Why Darknet will not take this value as it was meant.
pub fn misreading(key: &str, value: &Value) -> Option<&'static str> {
    if key == "activation" {
        let why = match value.comment() {
            "" => "it knows no such activation, and uses relu",
            _ => "it takes the comment for part of the name, and uses relu",
        };
        return ACTIVATIONS
            .split(' ')
            .all(|known| known != value.text)
            .then_some(why);
    }
    let typed = value.without_comment();
    let is_switch = ["true", "yes", "on"]
        .iter()
        .any(|word| typed.eq_ignore_ascii_case(word));
    let hides_a_number =
        typed.starts_with(|first: char| matches!(first, '"' | '\'') || !first.is_ascii());
    (is_switch || hides_a_number)
        .then_some("a number must start with an ASCII digit or a sign, or it reads as 0")
}
