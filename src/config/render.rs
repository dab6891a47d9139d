//! Values as Python source.

use std::fmt::{self, Write};

use crate::config::{Data, Entries, Key, Shape, Value};

/// Black's line length. The indentation is added to it.
const LINE: usize = 88;
const LONGEST_SUMMARY: usize = 60;
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "False", "None", "True", "and", "as", "assert", "async", "await", "break", "class", "continue", "def", "del",
    "elif", "else", "except", "finally", "for", "from", "global", "if", "import", "in", "is", "lambda", "nonlocal",
    "not", "or", "pass", "raise", "return", "try", "while", "with", "yield",
];

/// How a container is written.
struct Parts<'a> {
    open: &'static str,
    /// Each value with what stands before it, such as `depth=`.
    contents: Vec<(String, &'a Value)>,
    close: &'static str,
}

/// Whether Python takes this as a keyword argument or an attribute.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && !KEYWORDS.contains(&name)
}

/// `text` as a Python string. The result is ASCII, so that it reads the same in any encoding.
pub(crate) fn quoted(text: &str) -> String {
    let mut out = String::from("'");
    for letter in text.chars() {
        match letter {
            '\'' | '\\' => out.extend(['\\', letter]),
            '\n' => out.push_str("\\n"),
            // MMEngine substitutes `{{ }}` in a file's text before it parses.
            '{' if out.ends_with('{') => out.push_str("\\x7b"),
            ' '..='~' => out.push(letter),
            '\0'..='\u{ffff}' => out.push_str(&format!("\\u{:04x}", u32::from(letter))),
            _ => out.push_str(&format!("\\U{:08x}", u32::from(letter))),
        }
    }
    out + "'"
}

impl Value {
    /// Python source, broken over lines where it is long. Lines after the first start with `margin`.
    pub fn pretty(&self, margin: &str) -> String {
        let flat = self.to_string();
        if flat.len() <= LINE {
            return flat;
        }
        let Some(parts) = self.parts() else {
            return flat;
        };
        let inner = format!("{margin}    ");
        let lines: Vec<String> = parts
            .contents
            .iter()
            .map(|(label, value)| format!("\n{inner}{label}{}", value.pretty(&inner)))
            .collect();
        format!("{}{}{}", parts.open, lines.join(","), parts.close)
    }

    /// Short enough for a message.
    pub fn summary(&self) -> String {
        let text = self.to_string();
        match text.char_indices().nth(LONGEST_SUMMARY) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text,
        }
    }

    fn parts(&self) -> Option<Parts<'_>> {
        match &self.data {
            Data::Sequence(shape, items) => Some(sequence_parts(*shape, items)),
            Data::Dict(entries) => Some(dict_parts(entries)),
            _ => None,
        }
    }
}

fn sequence_parts(shape: Shape, items: &[Value]) -> Parts<'_> {
    let (open, close) = match shape {
        Shape::List => ("[", "]"),
        Shape::Tuple if items.len() == 1 => ("(", ",)"),
        Shape::Tuple => ("(", ")"),
        Shape::Array => ("np.array([", "])"),
    };
    let contents = items.iter().map(|item| (String::new(), item)).collect();
    Parts {
        open,
        contents,
        close,
    }
}

/// As `dict(a=1)` where every key can be a keyword argument, and else as `{'a': 1}`.
fn dict_parts(entries: &Entries) -> Parts<'_> {
    let is_call = entries
        .keys()
        .all(|key| key.name().is_some_and(is_identifier));
    let label = |key: &Key| match key {
        Key::Text(name) if is_call => format!("{name}="),
        Key::Text(name) => format!("{}: ", quoted(name)),
        Key::Int(number) => format!("{number}: "),
    };
    let contents = entries
        .iter()
        .map(|(key, value)| (label(key), value))
        .collect();
    let (open, close) = if is_call { ("dict(", ")") } else { ("{", "}") };
    Parts {
        open,
        contents,
        close,
    }
}

/// Python source on one line. An unknown value shows as `?`, which is not valid Python.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(parts) = self.parts() {
            out.write_str(parts.open)?;
            for (index, (label, value)) in parts.contents.iter().enumerate() {
                let separator = if index == 0 { "" } else { ", " };
                write!(out, "{separator}{label}{value}")?;
            }
            return out.write_str(parts.close);
        }
        match &self.data {
            Data::None => out.write_str("None"),
            Data::Bool(flag) => out.write_str(if *flag { "True" } else { "False" }),
            Data::Int(number) => write!(out, "{number}"),
            Data::Float(number) if number.is_finite() => write!(out, "{number:?}"),
            Data::Float(number) => write!(out, "float('{number}')"),
            Data::Text(text) => out.write_str(&quoted(text)),
            Data::Imported(name) => out.write_str(name.rsplit('.').next().unwrap_or(name)),
            _ => out.write_char('?'),
        }
    }
}
