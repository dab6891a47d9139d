//! Writes values into a YAML file. Every other byte stays.

use std::path::Path;

use crate::config::{Source, Value, yaml};
use crate::error::Result;

/// `source` at `output`, with each dotted key set to its value.
pub fn write<'a>(
    source: &Source,
    values: impl IntoIterator<Item = (&'a str, &'a Value)>,
    output: &Path,
) -> Result<Source> {
    let mut file = source.edited(output, Vec::new());
    // One at a time, because a key may go into a mapping that an earlier one has added.
    for (key, value) in values {
        let splice = yaml::Editor::of(&file)?.assign(key, &yaml::spell(value));
        file = file.edited(output, vec![splice]);
    }
    Ok(file)
}

/// An alias follows its anchor to a new value. So where `file` was `read` with another value than the `wanted` one,
/// this writes the wanted one out.
pub fn pin_aliases(file: &Source, read: &Value, wanted: &Value) -> Result<Source> {
    let mut pins = Vec::new();
    find_moved("", read, wanted, &mut pins);
    let pins = pins.iter().map(|(key, value)| (key.as_str(), *value));
    write(file, pins, file.path())
}

/// `prefix` is the dotted key of both mappings, with its last dot.
fn find_moved<'a>(
    prefix: &str,
    read: &Value,
    wanted: &'a Value,
    moved: &mut Vec<(String, &'a Value)>,
) {
    for (name, wanted) in wanted.entries().into_iter().flatten() {
        let Some(read) = read.at(&name.to_string()) else {
            continue;
        };
        if wanted.entries().is_some() {
            find_moved(&format!("{prefix}{name}."), read, wanted, moved);
        } else if yaml::spell(read) != yaml::spell(wanted) {
            moved.push((format!("{prefix}{name}"), wanted));
        }
    }
}
