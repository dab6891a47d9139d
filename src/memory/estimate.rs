//! The figures and the verdict for one run on one device.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::correction::{self, Gauges};
use super::overhead::{Overhead, overhead};
use super::replay::Replay;
use super::tensors::{self, Tensors};
use super::{Margin, Runtime, Verdict};
use crate::bytes::Bytes;
use crate::device::{Chip, Device};
use crate::error::{Error, Result};
use crate::timeline::{Category, Phase, Stage, Timeline};

/// Far past any card, and small enough that the allocator's sums cannot overflow.
const LARGEST_TENSOR: Bytes = Bytes::gib(16 << 10);

/// `docs/command-line.md` defines each figure.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Estimate {
    #[serde(rename = "tensor_peak_bytes")]
    pub tensor_peak: Bytes,
    #[serde(rename = "allocated_peak_bytes")]
    pub allocated_peak: Bytes,
    #[serde(rename = "reserved_peak_bytes")]
    pub reserved_peak: Bytes,
    #[serde(rename = "process_peak_bytes")]
    pub process_peak: Bytes,
    #[serde(rename = "required_bytes")]
    pub required: Bytes,
    #[serde(rename = "available_bytes")]
    pub available: Option<Bytes>,
    #[serde(flatten)]
    pub margin: Margin,
    /// Whether a `cudnn.benchmark` search can end the run although it fits.
    #[serde(skip)]
    pub search_can_fail: bool,
    /// Live tensors at their peak over the whole run.
    #[serde(skip)]
    pub live_peak: Bytes,
    /// What the process holds outside its allocator.
    #[serde(skip)]
    pub overhead: Bytes,
    pub verdict: Verdict,
    /// Whether something that may change memory was left out.
    #[serde(skip)]
    pub is_lower_bound: bool,
    /// Whether what does not fit goes to system memory, so that no allocation of this run is refused.
    #[serde(skip)]
    pub spills: bool,
    /// How a run that spills and does not fit would fare if the driver refused allocations.
    #[serde(skip)]
    pub without_spilling: Option<Outcome>,
    pub peak_phase: Phase,
    #[serde(skip)]
    pub peak_stage: Stage,
    #[serde(skip)]
    pub peak_reason: Arc<str>,
    #[serde(rename = "largest_request_bytes")]
    pub largest_request: Bytes,
    /// Sums to `process_peak`, and without `Category::Cache` to `required`. Empty categories are left out.
    pub breakdown: BTreeMap<Category, Bytes>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub required: Bytes,
    pub verdict: Verdict,
}

impl Estimate {
    /// For a run of which a part was not read.
    pub fn make_lower_bound(&mut self) {
        self.is_lower_bound = true;
        self.verdict = self.verdict.for_lower_bound();
    }

    /// Where the real need should lie, such as "8.7 GiB to 10.1 GiB".
    pub fn range(&self) -> String {
        format!("{} to {}", self.least(), self.most())
    }

    pub fn least(&self) -> Bytes {
        self.required - self.margin.below
    }

    /// The least free memory that gets the verdict `fits`.
    pub fn most(&self) -> Bytes {
        self.required + self.margin.above
    }
}

pub fn estimate(
    timeline: &Timeline,
    runtime: Runtime,
    device: Option<&Device>,
) -> Result<Estimate> {
    let mut estimate = compute(timeline, runtime, device, Detail::Whole)?;
    if let Some(device) = device
        && estimate.spills
        && runtime.has_cache()
        && estimate.verdict != Verdict::Fits
    {
        let refusing = Device {
            spills: false,
            ..device.tightest(runtime.processes()).clone()
        };
        let Estimate {
            required, verdict, ..
        } = compute(timeline, runtime, Some(&refusing), Detail::Screening)?;
        estimate.without_spilling = Some(Outcome { required, verdict });
    }
    Ok(estimate)
}

/// A quicker `estimate` for searches. If the live tensors alone do not fit, it skips the allocator's replay and gives
/// lower bounds.
pub fn screen(timeline: &Timeline, runtime: Runtime, device: &Device) -> Result<Estimate> {
    compute(timeline, runtime, Some(device), Detail::Screening)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    Whole,
    Screening,
}

/// How much of a card one process may take, and what happens beyond that.
#[derive(Clone, Copy)]
struct Space {
    available: Bytes,
    spills: bool,
}

impl Space {
    /// `outside` is what the process holds outside its allocator. A `memory_fraction` does not count that.
    fn on(device: &Device, memory_fraction: Option<f64>, outside: Bytes) -> Self {
        let limit = memory_fraction.map(|share| device.capacity.scaled(share) + outside);
        match limit {
            // PyTorch itself refuses the allocation, before the driver could spill it.
            Some(limit) if limit <= device.available() => Self {
                available: limit,
                spills: false,
            },
            _ => Self {
                available: device.available(),
                spills: device.spills,
            },
        }
    }
}

fn compute(
    timeline: &Timeline,
    runtime: Runtime,
    device: Option<&Device>,
    detail: Detail,
) -> Result<Estimate> {
    let tensors = tensors::count(timeline, runtime);
    if tensors.largest > LARGEST_TENSOR {
        return Err(Error::new(
            "One tensor of this run would take over 16 TiB",
            "Lower the batch, the resolution, the object count or the widest layer",
        ));
    }
    let device = device.map(|device| device.tightest(runtime.processes()));
    let probed = device.and_then(|device| device.context);
    let overhead = overhead(runtime, Chip::of(device), probed, runtime.libraries(device));
    let outside = overhead.context + overhead.nccl;
    let space = device.map(|device| Space::on(device, timeline.memory_fraction, outside));
    let available = space.map(|space| space.available);
    let spills = space.is_some_and(|space| space.spills);
    let room = available.map_or(Bytes::MAX, |available| available - outside);

    let mut gauges = match runtime {
        Runtime::CudaMalloc { .. } => Gauges {
            allocated: tensors.peak,
            reserved: tensors.paged_peak,
            needed: tensors.paged_peak,
        },
        Runtime::PyTorch { .. } if detail == Detail::Screening && tensors.peak > room => Gauges {
            allocated: tensors.peak,
            reserved: tensors.peak,
            needed: tensors.peak,
        },
        Runtime::PyTorch { .. } => {
            let replay = Replay::new(timeline, runtime, device);
            match device {
                Some(device) if spills => spilled(&replay, device.capacity),
                _ => replayed(&replay, tensors.peak, room),
            }
        }
    };
    let mut learnt = Bytes::ZERO;
    if let Some(device) = device {
        learnt = correction::apply(device.correction, &mut gauges, room);
        // A driver that spills refuses nothing, so no cache is given back. That goes for a real run's cache too.
        if spills {
            gauges.needed = gauges.reserved;
        }
    }

    let required = gauges.needed + outside;
    let margin = Margin::new(overhead.spread, gauges.needed, runtime);
    let peak = &timeline.sections[tensors.peak_section];
    Ok(Estimate {
        tensor_peak: tensors.steady_peak,
        allocated_peak: gauges.allocated,
        reserved_peak: gauges.reserved,
        process_peak: gauges.reserved + outside,
        required,
        available,
        margin,
        search_can_fail: runtime.search_can_fail(),
        live_peak: tensors.peak,
        overhead: outside,
        verdict: Verdict::of(required, margin, available),
        is_lower_bound: false,
        spills,
        without_spilling: None,
        peak_phase: peak.phase,
        peak_stage: peak.stage,
        peak_reason: peak.reason.clone(),
        largest_request: tensors.largest,
        breakdown: breakdown(&tensors, &gauges, &overhead, learnt),
    })
}

/// What the caching allocator holds if it is never refused.
fn spilled(replay: &Replay, capacity: Bytes) -> Gauges {
    let peaks = replay.spilling(capacity);
    Gauges {
        allocated: peaks.allocated,
        reserved: peaks.reserved,
        needed: peaks.reserved,
    }
}

/// What the caching allocator holds with `room` to itself. `live` is the peak of the live tensors.
fn replayed(replay: &Replay, live: Bytes, room: Bytes) -> Gauges {
    let least = replay.within_least(live);
    let peaks = if room < least.limit {
        least
    } else {
        replay.within(room)
    };
    // A run that survives on a smaller card can still die of fragmentation on this one.
    let limit = if peaks.limit > room {
        peaks.limit
    } else {
        least.limit
    };
    Gauges {
        allocated: peaks.allocated,
        reserved: peaks.reserved,
        needed: limit.min(peaks.reserved),
    }
}

/// `learnt` is what real runs have added to the need.
fn breakdown(
    tensors: &Tensors,
    gauges: &Gauges,
    overhead: &Overhead,
    learnt: Bytes,
) -> BTreeMap<Category, Bytes> {
    let mut parts = tensors.at_peak;
    parts[Category::Workspace as usize] += learnt;
    parts[Category::Context as usize] = overhead.context;
    parts[Category::Distributed as usize] += overhead.nccl;
    parts[Category::Fragmentation as usize] = gauges.needed - learnt - tensors.peak;
    parts[Category::Cache as usize] = gauges.reserved - gauges.needed;
    let by_category = Category::ALL.into_iter().zip(parts);
    by_category
        .filter(|&(_, bytes)| bytes > Bytes::ZERO)
        .collect()
}
