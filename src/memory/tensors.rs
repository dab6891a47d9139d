//! What a timeline holds at its peak, before any allocator has a say.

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
    /// Darknet's, whose every allocation goes straight to the driver.
    pub paged_peak: Bytes,
    pub largest: Bytes,
}

pub(super) fn count(timeline: &Timeline, runtime: Runtime) -> Tensors {
    let paged = |bytes: Bytes| match runtime {
        Runtime::PyTorch { .. } => Bytes::ZERO,
        Runtime::CudaMalloc { .. } => bytes.round_up(if bytes * 2 > DRIVER_PAGE {
            DRIVER_PAGE
        } else {
            MIN_BLOCK
        }),
    };
    let counted = |bytes: Bytes| runtime.counted(bytes);
    let mut found = Tensors::default();
    let (mut live, mut total, mut pages) = (ByCategory::default(), Bytes::ZERO, Bytes::ZERO);
    let (mut section, mut steady_peak) = (0, None);
    for (index, &event) in timeline.events.iter().enumerate() {
        match event {
            Event::Enter(entered) => section = entered,
            Event::Convolve(_) | Event::EmptyCache(_) => continue,
            Event::Release(handle) => {
                let allocation = timeline.allocations[handle.0];
                live[allocation.category as usize] -= counted(allocation.bytes);
                total -= counted(allocation.bytes);
                pages -= paged(allocation.bytes);
                continue;
            }
            Event::Allocate(handle) => {
                let allocation = timeline.allocations[handle.0];
                live[allocation.category as usize] += counted(allocation.bytes);
                total += counted(allocation.bytes);
                pages += paged(allocation.bytes);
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
        // A peak that ordinary steps reach too is theirs.
        let needed = total - live[Category::Cache as usize];
        if needed > found.peak || (needed == found.peak && is_steady) {
            (
                found.peak,
                found.at_peak,
                found.peak_section,
                found.peak_event,
            ) = (needed, live, section, index);
            found.at_peak[Category::Cache as usize] = Bytes::ZERO;
        }
    }
    found.steady_peak =
        steady_peak.unwrap_or(found.peak - found.at_peak[Category::Workspace as usize]);
    found
}
