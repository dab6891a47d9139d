//! `torch.cuda.set_per_process_memory_fraction`, which limits PyTorch's allocator to a share of the card.
//!
//! Every such line starts as an unread note. `apply` replaces the note only where the limit certainly holds for the
//! run. On Windows the limit can turn a run that spills into one that fits, so a guess would not be safe.

use super::allocator::without_comment;
use crate::call::Call;
use crate::trainers::{Note, NoteKind, Project, Run, Settings};

/// The function's name, which is also the key of its note.
const KEY: &str = "set_per_process_memory_fraction";
const OPENING: &str = "torch.cuda.set_per_process_memory_fraction(";

/// A line that mentions the function.
struct Mention<'a> {
    /// Where the line starts in the code.
    offset: usize,
    /// The line without its comment.
    line: &'a str,
}

/// A note on the last line that may set a limit before `call` runs.
pub(super) fn unread(call: &Call) -> Option<Note> {
    let mention = mentions(call).last()?;
    let text = "This line lets PyTorch use only a part of the GPU, and the figures are for the whole card. The limit is \
                followed only for a run on GPU 0 alone, where one such line gives a plain number and stands before the \
                training call, in the same block of Python.";
    Some(Note::unread(
        KEY,
        text,
        Some(call.code().place(mention.offset)),
    ))
}

/// Puts the limit that the project's script sets on `run`, if it certainly holds.
pub fn apply(project: &dyn Project, settings: &Settings, run: &mut Run) {
    let is_on_limit = |note: &&mut Note| note.kind == NoteKind::Unread && note.key == KEY;
    let Some(note) = run.notes.iter_mut().find(is_on_limit) else {
        return;
    };
    let Some(fraction) = project.call().and_then(certain_fraction) else {
        return;
    };
    // The limit holds only for the process that sets it, and only on its first GPU.
    let is_on_first_gpu = matches!(project.devices(settings).numbers[..], [] | [0]);
    if run.runtime.processes() > 1 || !is_on_first_gpu {
        return;
    }
    let text = format!(
        "The script lets PyTorch's allocator use {fraction} of the card, and allocations beyond that are refused. The \
         verdict allows for this limit."
    );
    *note = Note::finding(KEY, text);
    run.timeline.memory_fraction = Some(fraction);
}

fn mentions(call: &Call) -> impl Iterator<Item = Mention<'_>> {
    let text = call.code().text();
    // If the call is in a function or a loop, a line below it may still run first.
    let may_run_later = !call.is_command() && is_nested(call);
    let end = if may_run_later {
        text.len()
    } else {
        call.end()
    };
    let mut next_offset = 0;
    let lines = text[..end].split_inclusive('\n').map(move |line| {
        let offset = next_offset;
        next_offset += line.len();
        Mention {
            offset,
            line: without_comment(line),
        }
    });
    lines.filter(|mention| mention.line.contains(KEY))
}

fn is_nested(call: &Call) -> bool {
    let last_line = call.code().text()[..call.end()].lines().last();
    last_line.is_some_and(|line| indentation(line) > 0)
}

/// The fraction, if one line sets it and that line always runs before `call`, in the same process.
fn certain_fraction(call: &Call) -> Option<f64> {
    let mut mentions = mentions(call);
    let mention = mentions.next()?;
    if call.is_command() || mentions.next().is_some() || mention.offset >= call.end() {
        return None;
    }
    let (before, up_to_call) = call.code().text()[..call.end()].split_at(mention.offset);
    if is_in_string(before) || !is_one_block(up_to_call, indentation(mention.line)) {
        return None;
    }
    literal_fraction(mention.line)
}

/// Whether `code` ends inside a string of several lines.
fn is_in_string(code: &str) -> bool {
    let is_open = |quotes| !code.matches(quotes).count().is_multiple_of(2);
    is_open("\"\"\"") || is_open("'''")
}

/// Whether no line of `code` leaves the block that has this indentation.
fn is_one_block(code: &str, depth: usize) -> bool {
    let mut lines = code.lines().map(without_comment);
    lines.all(|line| line.trim().is_empty() || indentation(line) >= depth)
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The fraction, if `line` is nothing but the call, with a number that PyTorch accepts and for GPU 0.
fn literal_fraction(line: &str) -> Option<f64> {
    let statement: String = line.split_whitespace().collect();
    let arguments = statement.strip_prefix(OPENING)?.strip_suffix(')')?;
    let (first, device) = arguments.split_once(',').unwrap_or((arguments, "0"));
    let number = first.strip_prefix("fraction=").unwrap_or(first);
    // PyTorch raises an error at a whole number.
    if !number.contains('.') || !matches!(device, "0" | "device=0") {
        return None;
    }
    let fraction: f64 = number.parse().ok()?;
    if fraction <= 0.0 || fraction > 1.0 {
        return None;
    }
    Some(fraction)
}
