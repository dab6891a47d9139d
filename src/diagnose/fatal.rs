//! Which of a log's errors ended the run.

use std::collections::BTreeSet;
use std::ops::Range;

use super::pattern::Pattern;
use super::signatures::{Failure, Host, IN_LINES, SQUASHED};
use super::text::{Text, squash};

/// Longer than an exception's name and the lead-in of its message.
const LEAD_IN: usize = 240;
/// Longer than any one message, and than the source lines under a traceback's last frame.
const MESSAGE: usize = 900;
/// Dozens of lines: AutoBatch's table, or the steps after an error.
const NEARBY: usize = 8 << 10;
/// Every thread of a kernel can report its own assertion. Only the last errors are weighed.
const MOST_EVENTS: usize = 2000;
/// Hundreds of frames.
const LONGEST_TRACEBACK: usize = 32 << 10;
/// A dying run prints its last progress line or two again. One that prints this many different ones is alive.
const STEPS_OF_A_LIVE_RUN: usize = 3;

static FRAME: Pattern = Pattern::new(r#"",line\d+|traceback\(mostrecent|-->\d+|\.py:\d+,?in"#);
static TRACEBACK: Pattern = Pattern::new(r"(original)?traceback\(mostrecent");
/// Notebooks show the lines round the one that failed, without an arrow.
static NEARBY_SOURCE: Pattern = Pattern::new(r"^ *\d+( .*)?$");
static CHAINED: Pattern = Pattern::new(r"duringhandlingoftheabove|wasthedirectcause");
static IGNORED: Pattern = Pattern::new(r"exceptionignoredin|errorinatexit|exceptioninthread");
static PROGRESS: Pattern =
    Pattern::new(r"\d/\d+\[|[0-9.]+avg(loss|,)|iter:\d+|\]\[\d+/\d+\]|\d/\d+[0-9.]+(it/s|s/it)");
static NEW_RUN: Pattern = Pattern::new(
    r"[$!>#](python3?|yolo|torchrun|\./darknet)|startingtraining|startrunning|cuda-version:|cuda:0\([a-z]|epochscompleted",
);
static IN_SOURCE: Pattern =
    Pattern::new(r#"\b(except|raise) [\w., (]*$|(if|in|\() ?f?["'][\w ]*$|^\s*#"#);
static WARNING: Pattern = Pattern::new(r"(?i)warning\b|^\[W[ 0-9]");
static RETRY: Pattern = Pattern::new(r"(?i)retrying|using CPU|falling back|skipping");
static HALVING: Pattern = Pattern::new(r"\A[^\x22]*reducingtobatch=");
static AUTOBATCH: Pattern = Pattern::new(r"autobatch:(computing|cuda)|paramsgflops");
static AFTER_AUTOBATCH: Pattern = Pattern::new(r"autobatch:using|epochgpu_mem");
static PROSE: Pattern = Pattern::new(r"\b([A-Za-z][a-z']*,? ){4}");
static EXCEPTION: Pattern = Pattern::new(r"^\s*[\w.]*(Error|Exception):|\b(NCCL WARN|ERROR)\b");
static PINNING: Pattern =
    Pattern::new(r"pin_?memory(thread|\.py|\()|cachinghostallocator|cuda_make_array_pinned");

/// Spans are in `Text::squashed`.
#[derive(Clone, Debug)]
struct Event {
    failure: Failure,
    span: Range<usize>,
}

pub(super) struct Fatal {
    pub failure: Failure,
    /// In `Text::squashed`.
    pub at: usize,
    /// Squashed. Empty if the log has none for this error.
    pub traceback: String,
}

impl Fatal {
    /// Squashed, and ending before the next error's.
    pub fn message<'t>(&self, text: &'t Text) -> &'t str {
        let message = text.squashed(self.at..self.at + MESSAGE);
        message
            .match_indices("triedtoallocate")
            .nth(1)
            .map_or(message, |(next, _)| &message[..next])
    }
}

/// The error holds the number of failures that the run survived.
pub(super) fn find(text: &Text) -> Result<Fatal, usize> {
    let mut events = events(text);
    events.drain(..events.len().saturating_sub(MOST_EVENTS));
    events.retain(|event| !is_only_mentioned(text, event));
    let seen = events.len();
    let mut events = events
        .into_iter()
        .rev()
        .filter(|event| !is_survived(text, event))
        .map(|event| refine(text, event));
    let mut root = events.next().ok_or(seen)?;
    let mut later = root.span.start;
    for earlier in events {
        let between = text.squashed(earlier.span.end..later);
        if went_on(between) {
            break;
        }
        later = earlier.span.start;
        if explains(earlier.failure, root.failure, CHAINED.is_in(between)) {
            root = earlier;
        } else if root.failure == Failure::Other && !CHAINED.is_in(between) {
            break;
        }
    }
    Ok(Fatal {
        failure: root.failure,
        at: root.span.start,
        traceback: traceback(text, root.span.start),
    })
}

/// In order. An exception whose message is known counts once, as that message.
fn events(text: &Text) -> Vec<Event> {
    let mut events = Vec::new();
    for &(failure, ref pattern) in &SQUASHED {
        events.extend(
            pattern
                .spans(&text.squashed)
                .map(|span| Event { failure, span }),
        );
    }
    for &(failure, ref pattern) in &IN_LINES {
        let squashed =
            |span: Range<usize>| text.squashed_offset(span.start)..text.squashed_offset(span.end);
        events.extend(pattern.spans(&text.lines).map(|span| Event {
            failure,
            span: squashed(span),
        }));
    }
    events.sort_by_key(|event| event.span.start);
    let mut distinct: Vec<Event> = Vec::new();
    for event in events {
        let Some(last) = distinct.last_mut() else {
            distinct.push(event);
            continue;
        };
        let gap = text.squashed(last.span.end..event.span.start);
        let leads_in = last.failure == Failure::Other
            && event.failure != Failure::Other
            && gap.len() < LEAD_IN;
        // The last words of a process are no part of the message before them.
        let is_last_word = matches!(event.failure, Failure::Aftermath | Failure::Echo)
            && text.lines[text.origin(last.span.start)..text.origin(event.span.start)]
                .contains('\n');
        let overlaps = event.span.start < last.span.end;
        if (leads_in && !is_last_word && !FRAME.is_in(gap))
            || (overlaps && event.failure == Failure::Refused)
        {
            *last = event;
        } else if !overlaps {
            distinct.push(event);
        }
    }
    distinct
}

fn is_raised(text: &Text, at: usize) -> bool {
    FRAME.is_in(text.squashed(at.saturating_sub(MESSAGE)..at))
}

/// Whether the words stand in source code, a comment or somebody's sentence.
fn is_only_mentioned(text: &Text, event: &Event) -> bool {
    let (before, _) = text.line_around(event.span.start, LEAD_IN);
    // Schedulers and launchers report in sentences, and nobody quotes a message's figures in passing.
    let can_be_prose = !matches!(
        event.failure,
        Failure::Host(_) | Failure::Refused | Failure::Kernel
    );
    let is_prose =
        || PROSE.is_in(before) && !EXCEPTION.is_in(before) && !is_raised(text, event.span.start);
    IN_SOURCE.is_in(before) || (can_be_prose && is_prose())
}

/// Whether the trainer caught the error and carried on.
fn is_survived(text: &Text, event: &Event) -> bool {
    let at = event.span.start;
    let (before, after) = text.line_around(at, MESSAGE);
    let (earlier, later) = (
        text.squashed(at.saturating_sub(NEARBY)..at),
        text.squashed(at..at + NEARBY),
    );
    let is_named = before.contains("Error:");
    let keeps_stepping = || {
        has_steps(
            &later[..NEW_RUN
                .spans(later)
                .next()
                .map_or(later.len(), |span| span.start)],
        )
    };
    let is_warning = WARNING.is_in(before) && !FRAME.is_in(&squash(before));
    if (is_warning && (!is_named || keeps_stepping()))
        || HALVING.is_in(text.squashed(at..at + MESSAGE))
    {
        return true;
    }
    match (event.failure, is_raised(text, at)) {
        (Failure::Other, _) if keeps_stepping() => true,
        (_, true) => in_side_thread(text, at) && went_on(later),
        (Failure::Refused | Failure::Exhausted | Failure::Starved, false) => {
            // Darknet calls every one of its failures an error, and survives none.
            let is_printed_bare = !before.contains("Error")
                && !after.contains("Error")
                && !after.contains("subdivisions");
            RETRY.is_in(after)
                || AUTOBATCH.last_at(earlier) > AFTER_AUTOBATCH.last_at(earlier)
                || (is_printed_bare && keeps_stepping())
        }
        _ => false,
    }
}

/// Whether the traceback is a helper thread's or a destructor's.
fn in_side_thread(text: &Text, at: usize) -> bool {
    traceback_start(text, at)
        .is_some_and(|start| IGNORED.is_in(text.squashed(start.saturating_sub(LEAD_IN / 2)..start)))
}

pub(super) fn went_on(squashed: &str) -> bool {
    has_steps(squashed) || NEW_RUN.is_in(squashed)
}

fn has_steps(squashed: &str) -> bool {
    PROGRESS
        .spans(squashed)
        .map(|span| &squashed[span])
        .collect::<BTreeSet<_>>()
        .len()
        >= STEPS_OF_A_LIVE_RUN
}

/// Some words mean something else by where they were raised.
fn refine(text: &Text, event: Event) -> Event {
    let at = event.span.start;
    let is_pinning = || PINNING.is_in(text.squashed(at.saturating_sub(MESSAGE)..at + LEAD_IN));
    let failure = match event.failure {
        Failure::Exhausted if is_pinning() => Failure::Host(Host::Pinned),
        Failure::Other if is_raised(text, at) && in_side_thread(text, at) => Failure::Aftermath,
        failure => failure,
    };
    Event { failure, ..event }
}

/// Whether, within one crash, the later failure is a consequence of the earlier one or a poorer report of it.
fn explains(earlier: Failure, later: Failure, is_chained: bool) -> bool {
    use Failure::{Aftermath, Echo, Exhausted, Kernel, Other, Refused, Starved, TimeLimit, Vague};
    match (earlier, later) {
        (Echo, _) => false,
        (_, Echo) => true,
        (Aftermath, _) => false,
        (_, Aftermath | Failure::Host(Host::WorkerGone)) => true,
        (Other, _) => false,
        (_, Other) => is_chained,
        (TimeLimit, Failure::Host(Host::Killed)) | (_, Failure::Host(Host::RankKilled)) => true,
        (Kernel | Refused | Failure::Host(Host::Pinned), Exhausted) => true,
        (Kernel | Refused | Exhausted, Starved | Vague) | (Starved | Failure::Host(_), Vague) => {
            true
        }
        (Failure::Host(Host::Commit), Failure::Host(Host::Refused)) => true,
        _ => false,
    }
}

/// A worker's "original traceback" continues the one before it.
fn traceback_start(text: &Text, at: usize) -> Option<usize> {
    let from = at.saturating_sub(LONGEST_TRACEBACK);
    let earlier = text.squashed(from..at);
    let starts = TRACEBACK
        .spans(earlier)
        .filter(|span| !earlier[span.start..].starts_with("original"));
    starts.last().map(|span| from + span.start)
}

fn traceback(text: &Text, at: usize) -> String {
    if !is_raised(text, at) {
        return String::new();
    }
    let start = traceback_start(text, at).unwrap_or(at.saturating_sub(4 * MESSAGE));
    let lines = &text.lines[text.origin(start)..text.origin(at)];
    squash(&String::from_utf8_lossy(
        &NEARBY_SOURCE.replace_all(lines.as_bytes(), b""),
    ))
}
