//! YAML as PyYAML reads it, with the place of every value.

use std::collections::HashMap;
use std::sync::Arc;

use granit_parser::{Event, Parser, ScalarStyle};

use crate::config::budget::BYTES_IN_A_STEP;
use crate::config::{Source, Span, Splice, budget};
use crate::error::{Error, Result};

/// With aliases written out. YOLOv7's largest model has under 3,000.
const MOST_VALUES: usize = 1_000_000;
/// Longer text counts as several values.
const BYTES_IN_A_VALUE: usize = 16;
const STEPS_OF_A_VALUE: usize = 4;
/// Counted through aliases too.
const DEEPEST: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Arc<str>),
    List(Arc<[Node]>),
    /// In the file's order, with duplicates. Merged entries come first.
    Map(Arc<[(Node, Node)]>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub value: Value,
    /// A scalar's or alias's text; a collection's first token.
    pub span: Span,
    /// Without its `!!`, as in `python/tuple`.
    pub tag: Option<Arc<str>>,
    /// Where its last token ends.
    end: usize,
    /// Of the tree below it: its values, and its depth.
    extent: (usize, usize),
}

impl Node {
    /// The last of duplicate keys wins.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Value::Map(entries) = &self.value else {
            return None;
        };
        entries
            .iter()
            .rev()
            .find(|(name, _)| name.value.text() == Some(key))
            .map(|(_, value)| value)
    }

    /// Sets a dotted key below this mapping to `value`, which is YAML on one line. Missing mappings are made.
    /// An anchor stays, so its aliases follow the new value.
    pub fn assign(&self, source: &Source, key: &str, value: &str) -> Splice {
        let (text, Value::Map(entries)) = (source.text(), &self.value) else {
            return Splice {
                span: self.span.start..self.end,
                text: format!("{{{}}}", flow_entry(key, value)),
            };
        };
        let (first, rest) = key
            .split_once('.')
            .map_or((key, None), |(first, rest)| (first, Some(rest)));
        // Merged entries, and those behind an alias, stand earlier in the file and belong to another key.
        let own = || {
            entries
                .iter()
                .filter(|(name, _)| name.span.start >= self.span.start)
        };
        match (
            own().rfind(|(name, _)| name.value.text() == Some(first)),
            rest,
        ) {
            (Some((_, child)), Some(rest)) => child.assign(source, rest, value),
            (Some((name, old)), None) => old.replace(text, name.span.end, value),
            (None, _) if text[self.span.clone()].starts_with('*') => {
                let merged = format!(
                    "{{<<: {}, {}}}",
                    &text[self.span.clone()],
                    flow_entry(key, value)
                );
                Splice {
                    span: self.span.clone(),
                    text: merged,
                }
            }
            (None, _) if text[self.span.start..].starts_with('{') => {
                let (inside, comma) = (
                    self.span.start + 1,
                    if entries.is_empty() { "" } else { ", " },
                );
                Splice {
                    span: inside..inside,
                    text: flow_entry(key, value) + comma,
                }
            }
            (None, _) => self.append(source, key, value),
        }
    }

    fn replace(&self, text: &str, key_end: usize, value: &str) -> Splice {
        let lead = text.get(key_end..self.end).unwrap_or_default();
        if self.tag.is_none() && !self.span.is_empty() && !lead.contains('\n') {
            return Splice {
                span: self.span.start..self.end,
                text: value.into(),
            };
        }
        let mut properties = lead
            .split_whitespace()
            .take_while(|word| word.starts_with([':', '&', '!']));
        let anchor = properties
            .find(|word| word.starts_with('&'))
            .map_or(String::new(), |name| format!("{name} "));
        let colon = text[key_end..]
            .find(':')
            .map_or(key_end, |at| key_end + at + 1);
        Splice {
            span: key_end..self.end.max(colon),
            text: format!(": {anchor}{value}"),
        }
    }

    /// New lines at the end of this block mapping.
    fn append(&self, source: &Source, key: &str, value: &str) -> Splice {
        let (text, line_end) = (source.text(), source.line_end());
        let margin = self.span.start - text[..self.span.start].rfind('\n').map_or(0, |at| at + 1);
        let line = |(depth, name)| format!("{line_end}{}{name}:", " ".repeat(margin + 2 * depth));
        let end = text[self.end..]
            .find(['\r', '\n'])
            .map_or(text.len(), |at| self.end + at);
        Splice {
            span: end..end,
            text: key.split('.').enumerate().map(line).collect::<String>() + " " + value,
        }
    }
}

fn flow_entry(key: &str, value: &str) -> String {
    format!(
        "{}: {value}{}",
        key.replace('.', ": {"),
        "}".repeat(key.matches('.').count())
    )
}

impl Value {
    /// Types an unquoted scalar by YAML 1.1, where `yes` is true, `010` is 8 and `1e-4` is text.
    pub fn plain(text: &str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => {
                Self::Bool(true)
            }
            "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
                Self::Bool(false)
            }
            _ => number(text).unwrap_or_else(|| Self::Text(text.into())),
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }

    pub fn list(&self) -> Option<&[Node]> {
        if let Self::List(items) = self {
            Some(items)
        } else {
            None
        }
    }

    /// As Python counts, where `True` is 1.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Bool(value) => Some(value.into()),
            Self::Int(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            _ => None,
        }
    }
}

fn number(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return None;
    }
    let (sign, digits) = (
        if text.starts_with('-') { -1 } else { 1 },
        unsigned.replace('_', ""),
    );
    if digits.contains('.') {
        let has_signed_exponent = digits
            .split_once(['e', 'E'])
            .is_none_or(|(_, power)| power.starts_with(['-', '+']));
        return digits
            .parse::<f64>()
            .ok()
            .filter(|_| has_signed_exponent)
            .map(|value| Value::Float(value * sign as f64));
    }
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', _, ..] => (8, &digits[1..]),
        _ => (10, &digits[..]),
    };
    i64::from_str_radix(digits, radix)
        .ok()
        .map(|value| Value::Int(value.saturating_mul(sign)))
}

/// A collection that has not ended yet.
struct Open {
    span: Span,
    anchor: usize,
    tag: Option<Arc<str>>,
    items: Vec<Node>,
}

/// Reads a file of one document. Tags are never acted on.
pub fn parse(source: &Source) -> Result<Node> {
    budget::spend(source.text().len() / BYTES_IN_A_STEP)?;
    let mut open: Vec<Open> = Vec::new();
    let (mut anchors, mut root, mut values) = (HashMap::<usize, Node>::new(), None, 0);
    for item in Parser::new_from_str(source.text()) {
        let (event, span) = item.map_err(|error| {
            let place = source.place(error.marker().byte_offset().unwrap_or_default());
            let next_step = match error.info().contains("escape") {
                true => "Write a Windows path with forward slashes, or in single quotes",
                false => "Check the brackets, commas and indentation here and just above, and use no tabs",
            };
            Error::new(format!("This is not valid YAML: {}", error.info()), next_step).at(place)
        })?;
        let span = span.byte_range().unwrap_or_default();
        let refuse = |cause: &str, next_step: &str| {
            Err(Error::new(cause, next_step).at(source.place(span.start)))
        };
        values += 1;
        budget::spend(STEPS_OF_A_VALUE)?;
        let (node, anchor) = match event {
            Event::SequenceStart { anchor_id, tag, .. }
            | Event::MappingStart { anchor_id, tag, .. } => {
                open.push(Open {
                    span,
                    anchor: anchor_id,
                    tag: tag.map(|tag| tag.suffix().into()),
                    items: Vec::new(),
                });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(opened) = open.pop() else { continue };
                let is_flow = source.text()[opened.span.start..].starts_with(['[', '{']);
                let last = opened
                    .items
                    .iter()
                    .map(|item| item.end)
                    .max()
                    .filter(|_| !is_flow);
                let anchor = opened.anchor;
                (
                    collection(
                        opened,
                        last.unwrap_or(span.end),
                        matches!(event, Event::MappingEnd { .. }),
                    ),
                    anchor,
                )
            }
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let more = span.len() / BYTES_IN_A_VALUE;
                values += more;
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                let value = if is_plain {
                    Value::plain(&value)
                } else {
                    Value::Text(value.into())
                };
                let (tag, end) = (
                    tag.map(|tag| tag.suffix().into()),
                    source.text()[..span.end].trim_end().len(),
                );
                (
                    Node {
                        value,
                        span: span.clone(),
                        tag,
                        end: end.max(span.start),
                        extent: (1 + more, 1),
                    },
                    anchor_id,
                )
            }
            Event::Alias { anchor_id, .. } => match anchors.get(&anchor_id) {
                Some(node) => {
                    values += node.extent.0;
                    budget::spend(node.extent.0)?;
                    (
                        Node {
                            span: span.clone(),
                            end: span.end,
                            ..node.clone()
                        },
                        0,
                    )
                }
                None => {
                    return refuse(
                        "This alias is inside the value that it names",
                        "Write the value out",
                    );
                }
            },
            Event::DocumentStart { .. } if root.is_some() => {
                return refuse(
                    "A second YAML document starts here",
                    "Keep one document in the file",
                );
            }
            _ => continue,
        };
        if values > MOST_VALUES || node.extent.1 + open.len() > DEEPEST {
            let cause = format!(
                "It has over {MOST_VALUES} values or {DEEPEST} levels, with its aliases written out"
            );
            return refuse(&cause, "Give a training config");
        }
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        match open.last_mut() {
            Some(parent) => parent.items.push(node),
            None => root = Some(node),
        }
    }
    Ok(root.unwrap_or(Node {
        value: Value::Null,
        span: 0..0,
        tag: None,
        end: 0,
        extent: (1, 1),
    }))
}

fn collection(
    Open {
        span, tag, items, ..
    }: Open,
    end: usize,
    is_map: bool,
) -> Node {
    let extent = items.iter().fold((1, 1), |(count, depth), item| {
        (count + item.extent.0, depth.max(item.extent.1 + 1))
    });
    if !is_map {
        return Node {
            value: Value::List(items.into()),
            span,
            tag,
            end,
            extent,
        };
    }
    let (mut merged, mut own) = (Vec::new(), Vec::new());
    for [key, value] in items.as_chunks().0 {
        if key.value.text() != Some("<<") {
            own.push((key.clone(), value.clone()));
            continue;
        }
        // Of several merged maps the first wins, so it goes last.
        for map in value
            .value
            .list()
            .unwrap_or(std::slice::from_ref(value))
            .iter()
            .rev()
        {
            if let Value::Map(entries) = &map.value {
                merged.extend_from_slice(entries);
            }
        }
    }
    Node {
        value: Value::Map(merged.into_iter().chain(own).collect()),
        span,
        tag,
        end,
        extent,
    }
}
