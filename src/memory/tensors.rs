//! What a timeline holds at its peak, without the waste of any allocator.

use super::Runtime;
use super::allocator::MIN_BLOCK;
use crate::bytes::Bytes;
use crate::timeline::{Category, Event, Stage, Timeline};

/// The driver backs an allocation of over half a page with whole pages, and packs smaller ones.
const DRIVER_PAGE: Bytes = Bytes::mib(2);

pub type ByCategory = [Bytes; Category::ALL.len()];

#[derive(Default)]
pub(super) struct Tensors {
    /// Over the whole run.
    pub peak: Bytes,
    pub at_peak: ByCategory,
    /// Indexes `Timeline::sections`.
    pub peak_section: usize,
    /// Indexes `Timeline::events`.
    pub peak_event: usize,
    /// Without workspaces. The peak of the whole run if it has no steady state.
    pub steady_peak: Bytes,
    /// In the driver's pages. Only where every allocation goes straight to it.
    pub paged_peak: Bytes,
    pub largest: Bytes,
}

/// What the driver sets aside for a tensor. Nothing where an allocator stands between the two.
fn paged(bytes: Bytes, runtime: Runtime) -> Bytes {
    if runtime.has_cache() {
        Bytes::ZERO
    } else if bytes * 2 > DRIVER_PAGE {
        bytes.round_up(DRIVER_PAGE)
    } else {
        bytes.round_up(MIN_BLOCK)
    }
}

pub(super) fn count(timeline: &Timeline, runtime: Runtime) -> Tensors {
    let mut found = Tensors::default();
    let mut live = ByCategory::default();
    let mut total = Bytes::ZERO;
    let mut pages = Bytes::ZERO;
    let mut section = 0;
    let mut steady_peak = None;
    for (index, &event) in timeline.events.iter().enumerate() {
        match event {
            Event::Enter(entered) => section = entered,
            Event::Convolve(_) | Event::EmptyCache(_) => continue,
            Event::Release(handle) => {
                let allocation = timeline.allocations[handle.0];
                live[allocation.category as usize] -= runtime.counted(allocation.bytes);
                total -= runtime.counted(allocation.bytes);
                pages -= paged(allocation.bytes, runtime);
                continue;
            }
            Event::Allocate(handle) => {
                let allocation = timeline.allocations[handle.0];
                live[allocation.category as usize] += runtime.counted(allocation.bytes);
                total += runtime.counted(allocation.bytes);
                pages += paged(allocation.bytes, runtime);
                if allocation.category != Category::Workspace {
                    found.largest = found.largest.max(allocation.bytes);
                }
            }
        }
        found.paged_peak = found.paged_peak.max(pages);
        let is_steady = timeline.sections[section].stage == Stage::Steady;
        if is_steady {
            steady_peak = steady_peak.max(Some(total - live[Category::Workspace as usize]));
        }
        // If an ordinary step reaches the same peak, it is reported as that step's.
        let needed = total - live[Category::Cache as usize];
        if needed > found.peak || (needed == found.peak && is_steady) {
            found.peak = needed;
            found.peak_section = section;
            found.peak_event = index;
            found.at_peak = live;
            found.at_peak[Category::Cache as usize] = Bytes::ZERO;
        }
    }
    found.steady_peak =
        steady_peak.unwrap_or(found.peak - found.at_peak[Category::Workspace as usize]);
    found
}
