//! Sets keys in a YAML file, and keeps every other byte.

use super::MERGE_KEY;
use super::layout::{Form, Layout};
use crate::config::{Source, Span, Splice};
use crate::error::Result;

/// Spaces for each level of the mappings that an edit adds.
const INDENT: usize = 2;

pub struct Editor<'a> {
    source: &'a Source,
    root: Layout,
}

impl<'a> Editor<'a> {
    pub fn of(source: &'a Source) -> Result<Self> {
        let root = Layout::of(source)?;
        Ok(Self { source, root })
    }

    /// The value of a top-level key, as the file writes it.
    pub fn text_of(&self, key: &str) -> Option<&'a str> {
        let (_, value) = self.root.entry(key)?;
        Some(&self.source.text()[value.span.clone()])
    }

    /// Sets a dotted key to `value`, which is YAML on one line. Missing mappings are made.
    /// An anchor stays, so its aliases follow the new value.
    pub fn assign(&self, key: &str, value: &str) -> Splice {
        self.assign_below(&self.root, key, value)
    }

    fn assign_below(&self, parent: &Layout, key: &str, value: &str) -> Splice {
        let (first, rest) = match key.split_once('.') {
            Some((first, rest)) => (first, Some(rest)),
            None => (key, None),
        };
        match (parent.entry(first), rest) {
            (Some((_, child)), Some(rest)) => self.assign_below(child, rest, value),
            (Some((name, old)), None) => self.replace(name, old, value),
            (None, _) => self.add(parent, key, value),
        }
    }

    fn replace(&self, name: &Layout, old: &Layout, value: &str) -> Splice {
        let text = self.source.text();
        let key_end = name.span.end;
        let after_key = text.get(key_end..old.span.end).unwrap_or_default();
        if !old.has_tag && !old.span.is_empty() && !after_key.contains('\n') {
            return splice(old.span.clone(), value.into());
        }
        // All from the colon on is written again, without the tag and the line breaks.
        let anchor = after_key
            .split_whitespace()
            .take_while(|word| word.starts_with([':', '&', '!']))
            .find(|word| word.starts_with('&'));
        let new = match anchor {
            Some(anchor) => format!(": {anchor} {value}"),
            None => format!(": {value}"),
        };
        let colon_end = key_end + text[key_end..].find(':').map_or(0, |at| at + 1);
        splice(key_end..old.span.end.max(colon_end), new)
    }

    /// Adds a key that `parent` does not have.
    fn add(&self, parent: &Layout, key: &str, value: &str) -> Splice {
        let span = parent.span.clone();
        let written = &self.source.text()[span.clone()];
        let entry = flow_entry(key, value);
        match &parent.form {
            Form::Scalar(_) | Form::List => splice(span, format!("{{{entry}}}")),
            // The anchored mapping belongs to another key, so it is merged and not changed.
            Form::AliasOfMap => splice(span, format!("{{{MERGE_KEY}: {written}, {entry}}}")),
            Form::Map(entries) if written.starts_with('{') => {
                let inside = span.start + 1;
                let comma = if entries.is_empty() { "" } else { ", " };
                splice(inside..inside, entry + comma)
            }
            Form::Map(_) => self.append_lines(span, key, value),
        }
    }

    /// Adds lines at the end of the block mapping at `map`.
    fn append_lines(&self, map: Span, key: &str, value: &str) -> Splice {
        let text = self.source.text();
        let line_start = text[..map.start].rfind('\n').map_or(0, |at| at + 1);
        let margin = map.start - line_start;

        let mut lines = String::new();
        for (depth, name) in key.split('.').enumerate() {
            let indent = " ".repeat(margin + INDENT * depth);
            lines += &format!("{}{indent}{name}:", self.source.line_end());
        }
        // A comment on the mapping's last line stays on that line.
        let end = text[map.end..]
            .find(['\r', '\n'])
            .map_or(text.len(), |at| map.end + at);
        splice(end..end, format!("{lines} {value}"))
    }
}

fn splice(span: Span, text: String) -> Splice {
    Splice { span, text }
}

/// `a: {b: 1}` for the key `a.b` and the value `1`.
fn flow_entry(key: &str, value: &str) -> String {
    let opening = key.replace('.', ": {");
    let closing = "}".repeat(key.matches('.').count());
    format!("{opening}: {value}{closing}")
}
