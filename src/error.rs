//! What went wrong, where, and what the user can do about it.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;

use crate::secrets;

/// In bytes. A message may quote a word of a file, which can be as long as the file.
const LONGEST_LINE: usize = 1000;
/// The longest message lists a script's 200 runs.
const MOST_LINES: usize = 250;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// A sentence without its full stop.
    pub cause: String,
    /// An imperative sentence without its full stop.
    pub next_step: String,
    pub place: Option<Place>,
    /// Where an answer from the user is all that it takes.
    pub missing: Option<Box<Missing>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Missing {
    /// With the stock models that it may be, each family from its smallest.
    Model(Vec<Vec<String>>),
    /// Of this key of the trainer.
    Value(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: PathBuf,
    /// Counted from 1.
    pub line: Option<usize>,
}

impl Place {
    pub fn new(file: impl Into<PathBuf>, line: Option<usize>) -> Self {
        Self {
            file: file.into(),
            line,
        }
    }
}

impl Error {
    pub fn new(cause: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self {
            cause: legible(cause.into()),
            next_step: legible(next_step.into()),
            place: None,
            missing: None,
        }
    }

    /// Turns a panic in `work` into an error, so that one project's fault ends neither the window nor a worker.
    /// A debug build lets it through, or a test would take it for a refusal.
    pub fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
        if cfg!(debug_assertions) {
            work()
        } else {
            caught(work)
        }
    }

    pub fn for_want_of(self, missing: Missing) -> Self {
        Self {
            missing: Some(missing.into()),
            ..self
        }
    }

    /// Says where it happened, unless a more exact place is known already.
    pub fn at(mut self, place: Place) -> Self {
        self.place.get_or_insert(place);
        self
    }

    /// For the terminal.
    pub fn with_excerpt(&self) -> String {
        self.to_string()
    }

    /// For the text of a note.
    pub fn one_line(&self) -> String {
        self.to_string().replace('\n', " ")
    }

    pub fn in_file(self, file: impl Into<PathBuf>) -> Self {
        self.at(Place {
            file: file.into(),
            line: None,
        })
    }
}

fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        let cause = format!(
            "vramtune has a defect: {}",
            message.unwrap_or("it panicked")
        );
        Err(Error::new(
            cause,
            "Report it, with the file and the settings",
        ))
    })
}

/// `text` without secrets, the middle of any overlong line, or the signs that command a terminal.
pub fn legible(text: String) -> String {
    let text = secrets::redact(&text);
    let is_command = |letter: char| letter.is_control() && !letter.is_ascii_whitespace();
    if text.len() <= LONGEST_LINE && !text.contains(is_command) {
        return text;
    }
    let shortened = |line: &str| {
        if line.len() <= LONGEST_LINE {
            return line.to_owned();
        }
        let [start, end] = [LONGEST_LINE / 3, line.len() - LONGEST_LINE / 3]
            .map(|at| line.floor_char_boundary(at));
        format!("{}…{}", &line[..start], &line[end..])
    };
    text.split_inclusive('\n')
        .take(MOST_LINES)
        .map(shortened)
        .collect::<String>()
        .replace(is_command, "\u{fffd}")
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.file.display())?;
        self.line.map_or(Ok(()), |line| write!(out, ":{line}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(out, "{place}: ")?;
        }
        write!(out, "{}.\n{}.", self.cause, self.next_step)
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_becomes_an_error_with_its_message() {
        let outcome = super::caught(|| Ok(1 / std::hint::black_box(0)));
        assert!(
            outcome
                .is_err_and(|error| error.cause.ends_with("a defect: attempt to divide by zero"))
        );
    }
}
