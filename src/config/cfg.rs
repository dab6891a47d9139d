//! Darknet's `.cfg` format, read as `read_cfg` (parser.c) and `option_list.c` read it.

use crate::config::{Source, Span, Splice, budget};

/// YOLOv4 has 1,200, with its comments.
pub const MOST_LINES: usize = 200_000;
const STEPS_OF_A_LINE: usize = 4;

/// Darknet deletes these wherever they stand, even inside a key or a number.
const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];
const COMMENT_MARKS: [char; 2] = ['#', ';'];

#[derive(Clone, Debug, Default)]
pub struct Cfg {
    /// The offset of the first line that is neither a comment nor inside a section.
    pub stray: Option<usize>,
    pub sections: Vec<Section>,
    /// The offset of the first line past the limits, where reading stopped.
    pub unread: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Section {
    /// The whole line without its blanks: brackets, and any trailing comment.
    pub header: String,
    pub offset: usize,
    /// In the file's order, duplicates included.
    pub entries: Vec<Entry>,
    /// Lines of the form `key=`, which Darknet drops.
    pub skipped: Vec<Entry>,
    /// Where the last line that is not a comment ends, before its line end.
    end: usize,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    /// `None` on a line without `=`, which forces the default.
    pub value: Option<Value>,
    pub offset: usize,
    /// The value as typed, without the blanks around it or a trailing comment.
    pub span: Span,
}

/// Everything after the `=`, without blanks. Darknet has no trailing comments, so one is part of the value.
#[derive(Clone, Debug)]
pub struct Value {
    pub text: String,
    pub int: i64,
    pub float: f32,
}

impl Cfg {
    pub fn parse(source: &Source) -> Self {
        let mut cfg = Self::default();
        let mut offset = 0;
        for (index, line) in source.text().split_inclusive('\n').enumerate() {
            let steps = STEPS_OF_A_LINE + line.len() / budget::BYTES_IN_A_STEP;
            if index == MOST_LINES || budget::spend(steps).is_err() {
                cfg.unread = Some(offset);
                break;
            }
            cfg.add_line(line.trim_end_matches(['\r', '\n']), offset);
            offset += line.len();
        }
        cfg
    }

    fn add_line(&mut self, line: &str, offset: usize) {
        let content = line.trim_start_matches(BLANKS);
        if content.is_empty() || content.starts_with(COMMENT_MARKS) {
            return;
        }
        let end = offset + line.len();
        if content.starts_with('[') {
            self.sections.push(Section {
                header: strip(line),
                offset,
                entries: Vec::new(),
                skipped: Vec::new(),
                end,
            });
            return;
        }
        let Some(section) = self.sections.last_mut() else {
            self.stray.get_or_insert(offset);
            return;
        };
        let entry = Entry::parse(line, offset);
        match &entry.value {
            Some(value) if value.text.is_empty() => section.skipped.push(entry),
            _ => section.entries.push(entry),
        }
        section.end = end;
    }
}

impl Section {
    /// The first duplicate wins.
    pub fn find(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    /// Gives `key` this value where Darknet will read it: in its first line, or else in a new last line.
    pub fn assign(&self, key: &str, value: &str, line_end: &str) -> Splice {
        match self.find(key) {
            Some(entry) if entry.value.is_some() => Splice {
                span: entry.span.clone(),
                text: value.into(),
            },
            Some(entry) => Splice {
                span: entry.offset..entry.span.end,
                text: format!("{key}={value}"),
            },
            None => Splice {
                span: self.end..self.end,
                text: format!("{line_end}{key}={value}"),
            },
        }
    }

    /// Turns every line of `key` into a comment, so that no duplicate takes over.
    pub fn comment_out(&self, key: &str) -> impl Iterator<Item = Splice> {
        let lines = self.entries.iter().filter(move |entry| entry.key == key);
        lines.map(|entry| Splice {
            span: entry.offset..entry.offset,
            text: "#".into(),
        })
    }
}

impl Entry {
    fn parse(line: &str, offset: usize) -> Self {
        let Some((key, value)) = line.split_once('=') else {
            let end = offset + line.trim_end_matches(BLANKS).len();
            return Self {
                key: strip(line),
                value: None,
                offset,
                span: end..end,
            };
        };
        let typed = value.trim_start_matches(BLANKS);
        let start = offset + line.len() - typed.len();
        let length = before_comment(typed).trim_end_matches(BLANKS).len();
        Self {
            key: strip(key),
            value: Some(Value::new(value)),
            offset,
            span: start..start + length,
        }
    }
}

impl Value {
    pub fn new(typed: &str) -> Self {
        let text = strip(typed);
        Self {
            int: atoi(&text),
            float: atof(&text),
            text,
        }
    }

    /// The value that the author meant.
    pub fn without_comment(&self) -> &str {
        before_comment(&self.text)
    }

    pub fn comment(&self) -> &str {
        &self.text[self.without_comment().len()..]
    }

    /// The numbers of a list. As in Darknet's masks and steps, only `#` ends it.
    pub fn ints(&self) -> impl Iterator<Item = i64> {
        self.text
            .split('#')
            .take(1)
            .flat_map(|list| list.split(','))
            .map(atoi)
    }
}

fn strip(text: &str) -> String {
    text.replace(BLANKS, "")
}

fn before_comment(text: &str) -> &str {
    text.find(COMMENT_MARKS).map_or(text, |at| &text[..at])
}

/// The offset after an optional sign at `start` and the digits that follow it.
fn signed_digits(text: &str, start: usize) -> usize {
    digits(
        text,
        start + usize::from(text[start..].starts_with(['+', '-'])),
    )
}

fn digits(text: &str, start: usize) -> usize {
    start + text[start..].bytes().take_while(u8::is_ascii_digit).count()
}

/// As C's `atoi`: the number ends at the first unusable character, and no number is 0. Saturates instead of wrapping.
fn atoi(text: &str) -> i64 {
    text[..signed_digits(text, 0)]
        .parse::<f64>()
        .map_or(0, |number| i64::from(number as i32))
}

/// As C's `atof`, for decimal numbers.
fn atof(text: &str) -> f32 {
    let mut end = signed_digits(text, 0);
    if text[end..].starts_with('.') {
        end = digits(text, end + 1);
    }
    if text[end..].starts_with(['e', 'E'])
        && let Ok(number) = text[..signed_digits(text, end + 1)].parse()
    {
        return number;
    }
    text[..end].parse().unwrap_or(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_end_at_the_first_unusable_character() {
        let cases = [
            ("6 08", 608, 608.0),
            ("-3,4", -3, -3.0),
            ("1.5#x", 1, 1.5),
            (".25", 0, 0.25),
            ("1e3", 1, 1000.0),
            ("2e", 2, 2.0),
            ("true", 0, 0.0),
            ("-", 0, 0.0),
            ("99999999999", i64::from(i32::MAX), 99_999_999_999.0),
        ];
        for (typed, int, float) in cases {
            let value = Value::new(typed);
            assert_eq!((value.int, value.float), (int, float), "{typed}");
        }
    }
}
