//! A regular expression that is compiled when it is first used, so that other commands do not pay for it.

use std::ops::{Deref, Range};
use std::str::FromStr;
use std::sync::OnceLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

/// Its classes are ASCII, which keeps the search fast among the block characters of progress bars.
pub(super) struct Pattern(&'static str, OnceLock<Regex>);

impl Pattern {
    pub const fn new(source: &'static str) -> Self {
        Self(source, OnceLock::new())
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.is_match(text.as_bytes())
    }

    pub fn spans(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        self.find_iter(text.as_bytes()).map(|found| found.range())
    }

    /// Where the last match starts. `None` sorts first, so two of these tell which pattern comes later.
    pub fn last_at(&self, text: &str) -> Option<usize> {
        self.spans(text).last().map(|span| span.start)
    }

    /// What the last match captured.
    pub fn last_value<T: FromStr>(&self, text: &str) -> Option<T> {
        value(&self.captures_iter(text.as_bytes()).last()?, 0)
    }
}

impl Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        let compile = || {
            RegexBuilder::new(self.0)
                .unicode(false)
                .multi_line(true)
                .build()
        };
        self.1
            .get_or_init(|| compile().expect("the built-in patterns are valid"))
    }
}

/// Counts only the groups that took part in the match, so that alternatives can each have their own.
pub(super) fn value<T: FromStr>(captures: &Captures<'_>, index: usize) -> Option<T> {
    let group = captures.iter().skip(1).flatten().nth(index)?;
    String::from_utf8_lossy(group.as_bytes())
        .trim()
        .parse()
        .ok()
}
