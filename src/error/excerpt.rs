//! One line of a user's file, with a marker under the part that an error is about.

use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::legible;
use crate::secrets;

/// In bytes: the most that is shown of the marked part, and of the line before and after it.
const LONGEST_PART: usize = 60;
/// In bytes, to either side. Other lines may tell that a word on this one is a secret.
const SEARCHED_FOR_SECRETS: usize = 32 << 10;
const LINE_ENDS: [char; 2] = ['\r', '\n'];

/// A span of a file's text. Its offsets are narrow, to keep `Error` small.
#[derive(Clone)]
pub(super) struct Mark {
    text: Arc<str>,
    span: Range<u32>,
}

impl Mark {
    pub fn new(text: &Arc<str>, span: Range<usize>) -> Self {
        Self {
            text: text.clone(),
            span: span.start as u32..span.end as u32,
        }
    }

    /// `number` is that of the span's first line. `None` if that line is blank.
    pub fn excerpt(&self, number: usize) -> Option<String> {
        let text = &*self.text;
        let start = text.floor_char_boundary(self.span.start as usize);
        let line = line_around(text, start);
        if text[line.clone()].trim().is_empty() {
            return None;
        }
        let after = |offset: usize| {
            text.floor_char_boundary(offset + LONGEST_PART)
                .min(line.end)
        };
        let end = text
            .floor_char_boundary(self.span.end as usize)
            .clamp(start, after(start));
        let first = text
            .floor_char_boundary(start.saturating_sub(LONGEST_PART))
            .max(line.start);
        let last = after(end);

        let secrets = secrets_near(text, start);
        let mut shown = String::from(if first > line.start { "…" } else { "" });
        shown += &without_secrets(text, first..start, &secrets);
        let marker_start = shown.len();
        shown += &without_secrets(text, start..end, &secrets);
        let marker = marker_start..shown.len();
        shown += &without_secrets(text, end..last, &secrets);
        if last < line.end {
            shown.push('…');
        }
        Some(render(&shown, number, marker))
    }
}

/// The line that holds `offset`, without its line end.
fn line_around(text: &str, offset: usize) -> Range<usize> {
    let start = text[..offset].rfind(LINE_ENDS).map_or(0, |at| at + 1);
    let end = text[offset..]
        .find(LINE_ENDS)
        .map_or(text.len(), |at| offset + at);
    start..end
}

fn secrets_near(text: &str, offset: usize) -> Vec<Range<usize>> {
    let start = text.floor_char_boundary(offset.saturating_sub(SEARCHED_FOR_SECRETS));
    let end = text.floor_char_boundary(offset + SEARCHED_FOR_SECRETS);
    secrets::find(&text[start..end])
        .into_iter()
        .map(|secret| start + secret.start..start + secret.end)
        .collect()
}

/// `part` of `text`, safe to print. It may hold only a piece of a secret, which alone would not be recognised.
fn without_secrets(text: &str, part: Range<usize>, secrets: &[Range<usize>]) -> String {
    let mut safe = String::new();
    let mut done = part.start;
    for secret in secrets {
        let hidden = secret.start.max(done)..secret.end.min(part.end);
        if !hidden.is_empty() {
            safe += &text[done..hidden.start];
            safe += secrets::PLACEHOLDER;
            done = hidden.end;
        }
    }
    legible(safe + &text[done..part.end])
}

fn render(line: &str, number: usize, marker: Range<usize>) -> String {
    let snippet = Snippet::source(line)
        .line_start(number)
        .annotation(AnnotationKind::Primary.span(marker));
    let group = Group::with_level(Level::ERROR).element(snippet);
    Renderer::plain().render(&[group])
}
