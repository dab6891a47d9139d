//! Finds what is valid YAML, but fails or loses a value in PyYAML.

use std::collections::HashMap;

use granit_parser::{Event, Parser, ScalarStyle};

use super::layout::{Form, Layout};
use crate::config::{Source, Span};

/// Warnings about more would bury the answer.
const MOST_REPEATS: usize = 8;

/// A key that one mapping has twice. PyYAML drops the earlier value.
pub struct Repeat {
    /// Dotted, from the root.
    pub key: String,
    /// Both are offsets into the file's text.
    pub earlier: usize,
    pub later: usize,
}

/// The first few, in the file's order. A file that is not valid YAML has none.
pub fn repeated_keys(source: &Source) -> Vec<Repeat> {
    let mut repeats = Vec::new();
    if let Ok(root) = Layout::of(source) {
        collect_repeats(source, "", &root, &mut repeats);
    }
    repeats
}

/// `prefix` is the dotted key of `map`, with a dot after it.
fn collect_repeats(source: &Source, prefix: &str, map: &Layout, repeats: &mut Vec<Repeat>) {
    let mut seen = HashMap::new();
    for (key, value) in map.entries() {
        let name = key.scalar().unwrap_or(&source.text()[key.span.clone()]);
        if let Some(earlier) = seen.insert(name, key.span.start)
            && repeats.len() < MOST_REPEATS
        {
            repeats.push(Repeat {
                key: format!("{prefix}{name}"),
                earlier,
                later: key.span.start,
            });
        }
        if matches!(value.form, Form::Map(_)) {
            collect_repeats(source, &format!("{prefix}{name}."), value, repeats);
        }
    }
}

/// The offset of the first tab outside comments, quotes and block scalars. YAML allows it, and PyYAML does not.
pub fn first_bare_tab(source: &Source) -> Option<usize> {
    let text = source.text();
    if !text.contains('\t') {
        return None;
    }
    let mut quoted = quoted_spans(text).peekable();
    let mut is_in_comment = false;
    for (at, sign) in text.match_indices(['\t', '#', '\n']) {
        while quoted.next_if(|span| span.end <= at).is_some() {}
        let is_quoted = quoted.peek().is_some_and(|span| span.start <= at);
        match sign {
            "\n" => is_in_comment = false,
            _ if is_quoted || is_in_comment => {}
            "#" => is_in_comment = true,
            _ => return Some(at),
        }
    }
    None
}

/// The quoted and the block scalars, up to any syntax error.
fn quoted_spans(text: &str) -> impl Iterator<Item = Span> {
    let events = Parser::new_from_str(text).map_while(Result::ok);
    events.filter_map(|(event, span)| match event {
        Event::Scalar { style, .. } if !matches!(style, ScalarStyle::Plain { .. }) => {
            span.byte_range()
        }
        _ => None,
    })
}
