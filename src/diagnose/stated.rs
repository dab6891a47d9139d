//! The runs whose settings a log states, each as the file that its trainer would have saved.

use std::ops::Range;

use super::figures::Figures;
use super::gauge::TrainingLog;
use super::text::Text;
use crate::bytes::Bytes;
use crate::error::Result;
use crate::pattern::Pattern;
use crate::trainers::logs::{Body, Complete, PrintedArguments, RunFormat, RunOutput};
use crate::trainers::{Note, TRAINERS, Trainer};

/// Only the last ones of a longer list are offered.
const MOST_RUNS: usize = 200;

static FIRST_KEY: Pattern = Pattern::new(r"\A\w+=");
static REFUSAL: Pattern = Pattern::new(r"triedtoallocate[0-9.]+[a-z]+[(.]gpu");

/// A run, as its log or W&B's record states it.
pub struct StatedRun {
    /// The text of the file that the trainer would have saved, unless the log cannot give it.
    pub config: Result<String>,
    /// How such a file's name ends.
    pub file_name: &'static str,
    pub line: Option<usize>,
    pub facts: TrainingLog,
    /// Only where the config does not hold them.
    pub gpus: Option<u32>,
    pub classes: Option<u32>,
    /// About what the trainer chose as it ran, which the config now spells out.
    pub notes: Vec<Note>,
}

/// Where a log states a run. Offsets are in `Text::lines`.
pub(super) struct Statement {
    trainer: &'static Trainer,
    file_name: &'static str,
    settings: Stated,
    pub at: usize,
    /// All that the log says about this run.
    pub span: Range<usize>,
}

enum Stated {
    Config(String),
    Arguments(PrintedArguments, Complete),
}

/// The words that may bring in a run's settings.
struct Lead {
    trainer: &'static Trainer,
    format: &'static RunFormat,
    span: Range<usize>,
}

pub(super) fn run_formats() -> impl Iterator<Item = (&'static Trainer, &'static RunFormat)> {
    TRAINERS
        .iter()
        .filter_map(|&trainer| Some((trainer, trainer.logs.run_format?)))
}

/// A quick look, so that no other file pays for reading logs.
pub fn may_state_run(text: &str) -> bool {
    run_formats().any(|(_, format)| format.words.iter().all(|word| text.contains(word)))
}

/// In order. Processes that print the same settings are one run.
pub(super) fn find(lines: &str) -> Vec<Statement> {
    if !may_state_run(lines) {
        return Vec::new();
    }
    let mut statements: Vec<Statement> = Vec::new();
    for lead in leads(lines) {
        let Some((at, settings)) = lead.read(lines) else {
            continue;
        };
        let mut start = 0;
        if let Some(earlier) = statements.last_mut() {
            if earlier.settings.is_same_as(&settings) {
                continue;
            }
            // A run's part of the log starts at its banner, if that comes before its settings.
            let banner = lead
                .format
                .banner
                .and_then(|banner| banner.last_at(&lines[earlier.at..at]));
            start = banner.map_or(at, |offset| earlier.at + offset);
            earlier.span.end = start;
        }
        statements.push(Statement {
            trainer: lead.trainer,
            file_name: lead.format.file_name,
            settings,
            at,
            span: start..lines.len(),
        });
    }
    statements
}

/// In the log's order.
fn leads(lines: &str) -> Vec<Lead> {
    let mut leads = Vec::new();
    for (trainer, format) in run_formats() {
        for span in format.lead.spans(lines) {
            if matches!(format.body, Body::Config(_)) || FIRST_KEY.is_in(&lines[span.end..]) {
                leads.push(Lead {
                    trainer,
                    format,
                    span,
                });
            }
        }
    }
    leads.sort_by_key(|lead| lead.span.start);
    leads.drain(..leads.len().saturating_sub(MOST_RUNS));
    leads
}

impl Lead {
    /// The settings that follow it, and the offset at which messages about them point.
    fn read(&self, lines: &str) -> Option<(usize, Stated)> {
        let rest = &lines[self.span.end..];
        match self.format.body {
            Body::Config(read) => {
                let config = read(rest);
                if config.trim().is_empty() {
                    return None;
                }
                Some((self.span.start, Stated::Config(config)))
            }
            Body::Arguments { read, complete } => {
                Some((self.span.end, Stated::Arguments(read(rest)?, complete)))
            }
        }
    }
}

impl Stated {
    fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Config(one), Self::Config(other)) => one == other,
            (Self::Arguments(one, _), Self::Arguments(other, _)) => one == other,
            _ => false,
        }
    }
}

impl Statement {
    pub fn summary(&self) -> String {
        match &self.settings {
            Stated::Config(_) => self.trainer.name.into(),
            Stated::Arguments(arguments, _) => arguments.summary(),
        }
    }

    /// `text` is this run's part of the log.
    pub fn read(&self, text: &Text, line: Option<usize>) -> StatedRun {
        let mut facts = TrainingLog::of_text(text);
        facts.capacity = facts.capacity.or_else(|| capacity_in_error(text));
        let mut gpus = None;
        let mut classes = None;
        let mut notes = Vec::new();
        let config = match &self.settings {
            Stated::Config(config) => {
                gpus = facts.setup.gpus.filter(|&count| count > 1);
                Ok(config.clone())
            }
            Stated::Arguments(arguments, complete) => {
                classes = facts.setup.classes;
                let output = RunOutput {
                    lines: &text.lines,
                    gpus: facts.setup.gpus,
                };
                let mut arguments = arguments.clone();
                complete(&mut arguments, &output).map(|added| {
                    notes = added;
                    arguments.yaml("")
                })
            }
        };
        StatedRun {
            config,
            file_name: self.file_name,
            line,
            facts,
            gpus,
            classes,
            notes,
        }
    }
}

/// Some trainers print no capacity, but an out-of-memory error does.
fn capacity_in_error(text: &Text) -> Option<Bytes> {
    let start = REFUSAL.last_at(&text.squashed)?;
    Figures::read(&text.squashed[start..], None).capacity
}
