//! Tells a run that died from one that got past a lack of memory.

use super::fatal::{self, Fatal, NoCrash};
use super::signatures::Failure;
use super::text::Text;
use crate::pattern::{Pattern, captured};
use crate::trainers::TRAINERS;
use crate::trainers::logs::Recovery;

struct Recovered {
    /// In `Text::squashed`.
    at: usize,
    by: Recovery,
}

/// The error that ended the run, or else the lack of memory that it survived and how it did.
pub(super) fn outcome(text: &Text) -> Result<(Fatal, Option<Recovery>), NoCrash> {
    let mut fatal = match fatal::find(text) {
        Ok(fatal) => fatal,
        Err(no_crash) => return last_recovery(&text.squashed).map(survival).ok_or(no_crash),
    };
    let Some(recovered) = last_recovery(text.squashed(0..fatal.at)) else {
        return Ok((fatal, None));
    };
    // People stop a run that has become slow, and then ask why it did.
    if text.squashed[fatal.at..].starts_with("keyboardinterrupt") {
        return Ok(survival(recovered));
    }
    // An error with many causes has a likely one when memory ran out just before it.
    if fatal.failure == Failure::Vague && !fatal::went_on(text.squashed(recovered.at..fatal.at)) {
        fatal.failure = Failure::Starved;
    }
    Ok((fatal, None))
}

fn survival(recovered: Recovered) -> (Fatal, Option<Recovery>) {
    let shortage = Fatal {
        failure: Failure::Exhausted,
        at: recovered.at,
        traceback: String::new(),
    };
    (shortage, Some(recovered.by))
}

/// A changed batch matters more than a slow step, so it is preferred wherever it stands.
fn last_recovery(squashed: &str) -> Option<Recovered> {
    let halving = TRAINERS
        .iter()
        .find_map(|trainer| last_halving(trainer.logs.halving?, squashed));
    halving.or_else(|| last_slow_step(squashed))
}

fn last_slow_step(squashed: &str) -> Option<Recovered> {
    TRAINERS
        .iter()
        .flat_map(|trainer| trainer.logs.recoveries)
        .filter_map(|(sign, by)| {
            Some(Recovered {
                at: sign.last_at(squashed)?,
                by: *by,
            })
        })
        .max_by_key(|recovered| recovered.at)
}

/// Halvings that follow one another count as one.
fn last_halving(sign: &Pattern, squashed: &str) -> Option<Recovered> {
    let mut last = None;
    let mut first_batch = 0;
    let mut reached = None;
    for found in sign.captures_iter(squashed.as_bytes()) {
        let (Some(from), Some(to)) = (captured(&found, 0), captured(&found, 1)) else {
            continue;
        };
        if reached != Some(from) {
            first_batch = from;
        }
        reached = Some(to);
        last = Some(Recovered {
            at: found.get_match().start(),
            by: Recovery::HalvingBatch {
                from: first_batch,
                to,
            },
        });
    }
    last
}
