//! The ways in which a trainer gets past a lack of memory. The run goes on, but not as the user asked.

use serde::Serialize;

use super::fatal::{self, Fatal};
use super::pattern::{Pattern, value};
use super::signatures::Failure;
use super::text::Text;
use crate::timeline::Phase;

static HALVING: Pattern = Pattern::new(r"withbatch=(\d+)\.reducingtobatch=(\d+)");
static ON_CPU: Pattern = Pattern::new(r"intaskalignedassigner,usingcpu");
static BY_IMAGE: Pattern = Pattern::new(r"outofmemoryintaskalignedassignerwith");
/// Detectron2's `retry_if_cuda_oom`.
static COPIED_TO_CPU: Pattern = Pattern::new(r"tocpuduetocudaoom");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "by", rename_all = "kebab-case")]
pub enum Recovery {
    /// Ultralytics started the first epoch again, once or more. Both are totals over all GPUs.
    HalvingBatch { from: u32, to: u32 },
    /// Ultralytics matched objects to anchors on the CPU.
    AssigningOnCpu,
    /// Its later releases do that on the GPU, one image at a time.
    AssigningByImage,
    /// Detectron2 repeated an operation on the CPU.
    RetryingOnCpu,
}

impl Recovery {
    pub(super) fn phase(self) -> Option<Phase> {
        matches!(self, Self::AssigningOnCpu | Self::AssigningByImage).then_some(Phase::Loss)
    }
}

/// The error that ended the run, or else the lack of memory that it survived. The error is `fatal::find`'s.
pub(super) fn outcome(text: &Text) -> Result<(Fatal, Option<Recovery>), usize> {
    let survived = |(at, recovery)| {
        (
            Fatal {
                failure: Failure::Exhausted,
                at,
                traceback: String::new(),
            },
            Some(recovery),
        )
    };
    let mut fatal = match fatal::find(text) {
        Ok(fatal) => fatal,
        Err(count) => return last(&text.squashed).map(survived).ok_or(count),
    };
    let Some((at, recovery)) = last(text.squashed(0..fatal.at)) else {
        return Ok((fatal, None));
    };
    // People stop a run that crawls, and then ask why it did.
    if text.squashed[fatal.at..].starts_with("keyboardinterrupt") {
        return Ok(survived((at, recovery)));
    }
    // An error with many causes has a likely one when memory ran out just before it.
    if fatal.failure == Failure::Vague && !fatal::went_on(text.squashed(at..fatal.at)) {
        fatal.failure = Failure::Starved;
    }
    Ok((fatal, None))
}

/// With its offset. A changed batch matters more than a slow step, so it comes first.
fn last(squashed: &str) -> Option<(usize, Recovery)> {
    let slow_steps = [
        (&ON_CPU, Recovery::AssigningOnCpu),
        (&BY_IMAGE, Recovery::AssigningByImage),
        (&COPIED_TO_CPU, Recovery::RetryingOnCpu),
    ];
    let slow_steps = slow_steps
        .into_iter()
        .filter_map(|(sign, recovery)| Some((sign.last_at(squashed)?, recovery)));
    halving(squashed).or_else(|| slow_steps.max_by_key(|&(at, _)| at))
}

/// Halvings that follow one another count as one.
fn halving(squashed: &str) -> Option<(usize, Recovery)> {
    let mut last = None;
    for found in HALVING.captures_iter(squashed.as_bytes()) {
        let (Some(from), Some(to)) = (value(&found, 0), value(&found, 1)) else {
            continue;
        };
        let first = match last {
            Some((
                _,
                Recovery::HalvingBatch {
                    from: first,
                    to: reached,
                },
            )) if reached == from => first,
            _ => from,
        };
        last = Some((
            found.get(0)?.start(),
            Recovery::HalvingBatch { from: first, to },
        ));
    }
    last
}
