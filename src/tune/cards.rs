//! Which card a run would need.

use crate::bytes::Bytes;
use crate::device::{self, Card, Device};
use crate::memory::{self, Estimate, Verdict};
use crate::trainers::{Project, Settings};

/// The smallest card of the catalogue that the run fits, when no other job is on it. `now` is its estimate on `chosen`.
pub fn smallest_card(
    project: &dyn Project,
    settings: &Settings,
    chosen: &Device,
    now: &Estimate,
) -> Option<&'static Card> {
    let mut cards: Vec<&Card> = device::catalogue().iter().collect();
    cards.sort_by_key(|card| card.capacity);
    // Cards differ only in their overhead, so one replay rules out all that are clearly too small.
    let least = |estimate: &Estimate| estimate.most() - estimate.overhead;
    let mut floor: Bytes = least(now);
    cards.into_iter().find(|card| {
        let replay = || {
            let run = project.resolve(settings).ok()?.run(card.chip).ok()?;
            memory::estimate(
                &run.timeline,
                run.runtime,
                Some(&Device::instead_of(Some(chosen), card)),
            )
            .ok()
        };
        (card.capacity >= floor)
            .then(replay)
            .flatten()
            .is_some_and(|estimate| {
                floor = floor.max(least(&estimate));
                estimate.verdict == Verdict::Fits
            })
    })
}
