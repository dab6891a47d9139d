//! The terminal's colours. They come from the user's own palette, and the words always say the same without them.

use anstyle::{AnsiColor, Style};

use crate::memory::Verdict;

fn styled(style: Style, text: &str) -> String {
    if text.is_empty() {
        String::new()
    } else {
        format!("{style}{text}{style:#}")
    }
}

pub fn strong(text: &str) -> String {
    styled(Style::new().bold(), text)
}

pub fn accent(text: &str) -> String {
    styled(AnsiColor::Cyan.on_default(), text)
}

pub fn caution(text: &str) -> String {
    styled(AnsiColor::Yellow.on_default().bold(), text)
}

pub fn bad(text: &str) -> String {
    styled(AnsiColor::Red.on_default().bold(), text)
}

pub fn verdict(verdict: Verdict, text: &str) -> String {
    match verdict {
        Verdict::Fits => styled(AnsiColor::Green.on_default().bold(), text),
        Verdict::Tight => caution(text),
        Verdict::OutOfMemory => bad(text),
        Verdict::Unknown => strong(text),
    }
}
