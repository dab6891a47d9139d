//! Warnings about files that vramtune can read, but that the trainer may refuse or read differently.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::{Note, Project, Trainer};
use crate::call::Started;
use crate::config::checkpoint::Checkpoint;
use crate::config::{Source, yaml};

/// More warnings about repeated keys would bury the answer.
const MOST_REPEATS: usize = 8;
const ENCODING: &str = "encoding";

/// What a file is written in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Yaml,
    Python,
    PosixShell,
    Other,
}

/// Checks each of the project's text files that the trainer will find on the disk.
pub fn file_warnings(project: &dyn Project) -> Vec<Note> {
    let mut notes = Vec::new();
    for file in project.files() {
        if !file.is_typed() && file.path().is_file() && Checkpoint::of(&file).is_none() {
            notes.extend(check(&file, project.trainer()));
        }
    }
    notes
}

fn check(file: &Arc<Source>, trainer: &Trainer) -> Vec<Note> {
    let script = script_language(file);
    let language = script.unwrap_or(trainer.config_language);

    let mut notes = Vec::from_iter(encoding(file));
    match language {
        Language::Yaml => {
            notes.extend(tab(file));
            if let Ok(root) = yaml::parse(file) {
                repeated_keys(file, "", &root, &mut notes);
            }
            notes.extend(escaped_path(file, &["\""]));
        }
        Language::Python => notes.extend(escaped_path(file, &["\"", "'"])),
        Language::PosixShell => notes.extend(carriage_returns(file)),
        Language::Other => {}
    }
    if script.is_none() {
        notes.extend(wrong_extension(file, trainer));
    }
    notes
}

/// The language of a file that starts the trainer, or of any Python file. `None` for a config.
fn script_language(file: &Arc<Source>) -> Option<Language> {
    if file.is_notebook() {
        return Some(Language::Other);
    }
    match &*file.extension() {
        "py" => Some(Language::Python),
        "sh" | "bash" => Some(Language::PosixShell),
        "yaml" | "yml" | "cfg" => None,
        _ if holds_command(file) => Some(Language::Other),
        _ => None,
    }
}

fn holds_command(file: &Arc<Source>) -> bool {
    let calls = crate::trainers::calls(file).unwrap_or_default();
    calls.iter().any(|call| *call.started() != Started::Saved)
}

fn encoding(file: &Source) -> Option<Note> {
    // PowerShell reads every encoding, and its older releases need the mark to recognise UTF-8.
    if file.extension() == "ps1" {
        return None;
    }
    let (offset, fault) = match file.byte_order_mark() {
        Some(encoding) => (0, format!("a {encoding} byte-order mark")),
        None => (
            file.first_legacy_letter()?,
            "letters in a legacy code page".into(),
        ),
    };
    let text = format!(
        "{} has {fault}, which many trainers cannot read. Save it as UTF-8 without a byte-order mark.",
        file.place(offset)
    );
    Some(Note::warning(ENCODING, text))
}

fn tab(file: &Source) -> Option<Note> {
    let place = file.place(yaml::first_bare_tab(file)?);
    let text = format!("{place} has a tab, which many YAML readers refuse. Use spaces.");
    Some(Note::warning(ENCODING, text))
}

/// A POSIX shell takes a carriage return for part of the last word.
fn carriage_returns(file: &Source) -> Option<Note> {
    if file.line_end() == "\n" {
        return None;
    }
    let text = format!(
        "{} has lines that end in carriage returns, which a shell cannot read on Linux. Save it with LF line ends.",
        file.place(0)
    );
    Some(Note::warning(ENCODING, text))
}

fn wrong_extension(file: &Source, trainer: &Trainer) -> Option<Note> {
    let usual = trainer.config_extensions.first()?;
    if trainer.config_extensions.contains(&&*file.extension()) {
        return None;
    }
    let text = format!(
        "{} loads {} only under a name that ends in .{usual}.",
        trainer.name,
        file.path().display()
    );
    Some(Note::warning("extension", text))
}

/// Finds a Windows path such as `"D:\new"`, in which `\n` is a line end. Backslashes escape within `quotes`.
fn escaped_path(file: &Source, quotes: &[&str]) -> Option<Note> {
    // Outside comments and raw strings: a quote, a drive letter, and later an escape.
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        let path = r#"(?m)^[^#\n]*[^rR#\n](["'])[A-Za-z]:(?:[^"'\\\n]|\\[^\n])*?(\\[abfnrtv0-7])"#;
        Regex::new(path).expect("the built-in patterns are valid")
    });
    // Most files have no such path, and need not wait for the pattern to compile.
    if !file.text().contains(":\\") {
        return None;
    }
    let escape = PATH
        .captures_iter(file.text())
        .find(|found| quotes.contains(&&found[1]))?
        .get(2)?;
    let text = format!(
        "In the path at {}, `{}` is read as a control character. Use forward slashes.",
        file.place(escape.start()),
        escape.as_str()
    );
    Some(Note::warning("path", text))
}

/// `prefix` is the dotted key of `map`, with its last dot.
fn repeated_keys(file: &Source, prefix: &str, map: &yaml::Node, notes: &mut Vec<Note>) {
    let yaml::Value::Map(entries) = &map.value else {
        return;
    };
    let mut offsets = HashMap::new();
    for (key, value) in entries.iter() {
        // Merged entries stand earlier in the file, and are there to be overridden.
        if key.span.start < map.span.start {
            continue;
        }
        let name = key.value.text().unwrap_or(&file.text()[key.span.clone()]);
        if let Some(earlier) = offsets.insert(name, key.span.start)
            && notes.len() < MOST_REPEATS
        {
            let text = format!(
                "{prefix}{name} at {} is dropped whole: line {} has it again.",
                file.place(earlier),
                file.line(key.span.start)
            );
            notes.push(Note::warning(format!("{prefix}{name}"), text));
        }
        if matches!(value.value, yaml::Value::Map(_)) {
            repeated_keys(file, &format!("{prefix}{name}."), value, notes);
        }
    }
}
