//! A log without what terminals, launchers and pasting have added to it.

use std::ops::Range;

use crate::pattern::Pattern;

/// Colour and cursor codes, also where the escape character was spelt out or lost.
static COLOUR: Pattern =
    Pattern::new(r"(\x1b|\\u001b|\\x1b|\\033|\^\[)\[[0-9;?]*[A-Za-z]|\[[0-9][0-9;]*m|\x00");
/// What launchers, schedulers, containers and mail put before every line.
static PREFIX: Pattern = Pattern::new(
    r"(?x) ^( \[(rank|default)\x20?\d+\]:? | \(\w+\x20pid=\d+[^)\n]*\) | \d{1,3}:\x20 | >\x20 | [\w.-]+[-_]\d+\x20+\|\x20
        | \[?\d{4}-\d\d-\d\d[T\x20][0-9:.,]+(Z|[+-]\d\d:\d\d)?\]?\x20 | \[\d\d:\d\d:\d\d\]\x20 | \d+\.\ds[\x20\t]\d+[\x20\t] )+",
);

pub(super) struct Text {
    pub lines: String,
    /// `lines` as `squash` leaves it. A message reads the same here however it was wrapped or joined.
    pub squashed: String,
    /// Where each byte of `squashed` stands in `lines`.
    origins: Vec<usize>,
}

impl Text {
    pub fn new(raw: &str) -> Self {
        let plain = |letter| match letter {
            '\r' => '\n',
            // Rich draws boxes round tracebacks, and marks the line that failed.
            '\u{a0}' | '\u{2500}'..='\u{257f}' => ' ',
            '❱' => '>',
            _ => letter,
        };
        let lines: String = raw.replace("\r\n", "\n").chars().map(plain).collect();
        let lines = COLOUR.replace_all(lines.as_bytes(), b"");
        Self::of_lines(String::from_utf8_lossy(&PREFIX.replace_all(&lines, b"")).into_owned())
    }

    /// The part that lies within a span of `lines`.
    pub fn part(&self, span: Range<usize>) -> Self {
        Self::of_lines(self.lines[span].to_owned())
    }

    fn of_lines(lines: String) -> Self {
        let origins = lines
            .bytes()
            .enumerate()
            .filter(|(_, byte)| byte.is_ascii_graphic())
            .map(|(at, _)| at)
            .collect();
        Self {
            squashed: squash(&lines),
            origins,
            lines,
        }
    }

    /// From an offset in `squashed` to one in `lines`.
    pub fn origin(&self, at: usize) -> usize {
        self.origins.get(at).copied().unwrap_or(self.lines.len())
    }

    /// From an offset in `lines` to one in `squashed`.
    pub fn squashed_offset(&self, origin: usize) -> usize {
        self.origins.partition_point(|&known| known < origin)
    }

    /// The part of `squashed` that lies within `span`.
    pub fn squashed(&self, span: Range<usize>) -> &str {
        self.squashed
            .get(span.start..span.end.min(self.squashed.len()))
            .unwrap_or_default()
    }

    /// Up to `reach` bytes of the line on each side of an offset in `squashed`.
    pub fn line_around(&self, at: usize, reach: usize) -> (&str, &str) {
        let (before, after) = self.lines.split_at(self.origin(at));
        let before = &before[before.ceil_char_boundary(before.len().saturating_sub(reach))..];
        let after = &after[..after.floor_char_boundary(reach)];
        let line_before = before.rsplit('\n').next().unwrap_or(before);
        let line_after = after.split('\n').next().unwrap_or(after);
        (line_before, line_after)
    }
}

/// Visible ASCII alone, in lower case.
pub(super) fn squash(text: &str) -> String {
    text.chars()
        .filter(char::is_ascii_graphic)
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}
