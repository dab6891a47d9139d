//! The figures and the verdict for one run on one device.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::correction::{self, Gauges};
use super::overhead::overhead;
use super::replay::Replay;
use super::tensors;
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
    /// For a PyTorch run whose driver spills: how it would fare if the driver refused allocations.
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
    if let Some(device) = device.filter(|device| device.spills && runtime.has_cache()) {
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

/// The same, but where the live tensors alone are too many it spares the allocator's replay and gives lower bounds.
pub fn screen(timeline: &Timeline, runtime: Runtime, device: &Device) -> Result<Estimate> {
    compute(timeline, runtime, Some(device), Detail::Screening)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    Whole,
    Screening,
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
    let (chip, libraries) = (Chip::of(device), runtime.libraries(device));
    let overhead = overhead(
        runtime,
        chip,
        device.and_then(|device| device.context),
        libraries,
    );
    let outside = overhead.context + overhead.nccl;
    let available = device.map(Device::available);
    let room = available.map_or(Bytes::MAX, |available| available - outside);
    let spills = device.is_some_and(|device| device.spills);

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
        Runtime::PyTorch { benchmark, .. } if spills => {
            let capacity = device.map_or(Bytes::MAX, |device| device.capacity);
            let peaks = Replay::new(timeline, benchmark, chip, libraries).spilling(capacity);
            Gauges {
                allocated: peaks.allocated,
                reserved: peaks.reserved,
                needed: peaks.reserved,
            }
        }
        Runtime::PyTorch { benchmark, .. } => {
            let replay = Replay::new(timeline, benchmark, chip, libraries);
            let least = replay.within_least(tensors.peak);
            let peaks = if room < least.limit {
                least
            } else {
                replay.within(room)
            };
            // A run that survives on a smaller card can still fragment to death on this one.
            let needed = if peaks.limit > room {
                peaks.limit
            } else {
                least.limit
            }
            .min(peaks.reserved);
            Gauges {
                allocated: peaks.allocated,
                reserved: peaks.reserved,
                needed,
            }
        }
    };

    let learnt = device.map_or(Bytes::ZERO, |device| {
        correction::apply(device.correction, &mut gauges, room)
    });
    if spills {
        // A real run's cache counts too.
        gauges.needed = gauges.reserved;
    }
    let Gauges {
        allocated: allocated_peak,
        reserved: reserved_peak,
        needed,
    } = gauges;

    let mut parts = tensors.at_peak;
    parts[Category::Workspace as usize] += learnt;
    parts[Category::Context as usize] = overhead.context;
    parts[Category::Distributed as usize] += overhead.nccl;
    parts[Category::Fragmentation as usize] = needed - learnt - tensors.peak;
    parts[Category::Cache as usize] = reserved_peak - needed;

    let allocator = if let Runtime::PyTorch { upper_margin, .. } = runtime {
        Some((needed, upper_margin))
    } else {
        None
    };
    let (required, margin) = (needed + outside, Margin::new(overhead.spread, allocator));
    let peak = &timeline.sections[tensors.peak_section];
    Ok(Estimate {
        tensor_peak: tensors.steady_peak,
        allocated_peak,
        reserved_peak,
        process_peak: reserved_peak + outside,
        required,
        available,
        margin,
        search_can_fail: runtime.search_can_fail(),
        live_peak: tensors.peak,
        overhead: outside,
        verdict: Verdict::of(required, margin, available),
        is_lower_bound: false,
        without_spilling: None,
        peak_phase: peak.phase,
        peak_stage: peak.stage,
        peak_reason: peak.reason.clone(),
        largest_request: tensors.largest,
        breakdown: Category::ALL
            .into_iter()
            .zip(parts)
            .filter(|&(_, bytes)| bytes > Bytes::ZERO)
            .collect(),
    })
}
