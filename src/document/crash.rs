//! What a crash log adds to an open config: the GPU that it ran on, and where on the timeline it died.

use serde::Serialize;

use super::Document;
use crate::bytes::Bytes;
use crate::device::{Chip, Device, Machine, Target};
use crate::diagnose::{self, Cause, Diagnosis, Setup};
use crate::error::Result;
use crate::memory::{CachingAllocator, Runtime};
use crate::timeline::{Category, Event, Phase, Stage};
use crate::trainers::{Run, Size};

/// A real run also holds small tensors and workspaces that the timeline leaves out.
const ALLOCATED_TOLERANCE: f64 = 0.05;

/// The failed request on the run's timeline.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Placement {
    /// Whole sentences. Where nothing matches, they say why.
    pub summary: String,
    pub request: Option<PlacedRequest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct PlacedRequest {
    pub stage: Stage,
    pub phase: Phase,
    pub category: Category,
    #[serde(rename = "tensor_bytes")]
    pub tensor: Bytes,
    /// What the run holds just before it.
    #[serde(rename = "allocated_bytes")]
    pub allocated: Bytes,
    /// Indexes `Timeline::events`.
    #[serde(skip)]
    pub event: usize,
}

impl Document {
    /// Takes the log's releases, system and GPU, each unless the user has chosen one.
    pub fn take_crash(&mut self, Diagnosis { figures, setup, .. }: &Diagnosis) {
        self.settings.torch = self.settings.torch.or(setup.torch).or(setup.torch_at_most);
        self.settings.trainer_version = self
            .settings
            .trainer_version
            .take()
            .or(self.release_in(setup));
        self.target.os = self.target.os.or(setup.os);
        if self.is_model_name && self.other_trainer(setup).is_none() {
            self.take_run(setup);
        }
        if self.has_chosen_card() {
            return;
        }
        let capacity = figures.capacity.or(self.target.vram);
        let target = Target {
            gpu: setup.gpu.clone(),
            vram: capacity,
            ..self.target.clone()
        };
        if !target.describes_card() {
            return;
        }
        let Ok(Some(device)) = Machine::default().device(&target) else {
            return;
        };
        // The estimate has a context of its own. Whatever else the log shows to be out of reach counts as used.
        let beyond_context = figures.outside().and_then(|outside| {
            let answer = self.answer(Some(&device)).ok()?;
            Some(outside - *answer.estimate.breakdown.get(&Category::Context)?)
        });
        let beyond_cap = figures
            .allowed
            .zip(figures.overhead)
            .map(|(cap, overhead)| device.capacity - cap - overhead);
        let used = figures
            .used
            .max(beyond_context)
            .max(beyond_cap)
            .map(|used| used.min(device.capacity));
        self.target = Target {
            used: self.target.used.or(used),
            ..target
        };
    }

    /// The card that a log's own run came with is no choice of the user's.
    fn has_chosen_card(&self) -> bool {
        let is_same =
            |logged: &Target| logged.gpu == self.target.gpu && logged.size() == self.target.size();
        let is_logged = self.log.as_ref().is_some_and(|log| is_same(&log.target));
        !is_logged && self.target.describes_card()
    }

    /// The release in the banner, if it is this trainer's and tells its age.
    fn release_in(&self, setup: &Setup) -> Option<String> {
        if setup.trainer != Some(self.trainer()) {
            return None;
        }
        setup.dated_release()
    }

    /// The batch, size, classes and GPU count, each unless the user has given it.
    fn take_run(&mut self, setup: &Setup) {
        let settings = &mut self.settings;
        settings.batch = settings.batch.or(setup.batch_per_gpu);
        settings.classes = settings.classes.or(setup.classes);
        settings.gpus = settings.gpus.or(setup.gpus.filter(|&count| count > 1));
        if settings.input.is_none() {
            settings.size = settings
                .size
                .or(setup.side.map(Size::square).or(setup.input_size));
        }
    }

    /// As `take_crash`, but the log overrides what was chosen before it, wherever it tells. `chosen` is the present
    /// target's device.
    pub fn switch_to_crash(&mut self, diagnosis: &Diagnosis, chosen: Option<&Device>) {
        /// A log's capacity is taken for the chosen card's when it is this near. Drivers keep back different shares.
        const SAME_CARD: f64 = 0.05;
        let (mut diagnosis, before) = (diagnosis.clone(), std::mem::take(&mut self.target));
        let Diagnosis { figures, setup, .. } = &mut diagnosis;
        // Most errors give the card's size and not its name.
        if let (None, Some(capacity), Some(device)) = (&setup.gpu, figures.capacity, chosen)
            && before.needs_machine()
            && device.capacity.0.abs_diff(capacity.0) <= capacity.scaled(SAME_CARD).0
        {
            setup.gpu = Some(device.name.clone());
        }
        // The wording of an error gives only the newest release that it can be from.
        let is_possible = |torch: &_| setup.torch_at_most.is_none_or(|newest| *torch <= newest);
        self.settings.torch = setup.torch.or(self.settings.torch.filter(is_possible));
        self.settings.trainer_version = self
            .release_in(setup)
            .or(self.settings.trainer_version.take());
        self.target.os = setup.os.or(before.os);
        self.target.no_sysmem_fallback = before.no_sysmem_fallback;
        self.take_crash(&diagnosis);
        if !self.target.describes_card() {
            self.target = Target {
                os: self.target.os,
                ..before
            };
        }
    }

    /// Says so, if the log is another trainer's.
    pub(super) fn other_trainer(&self, log: &Setup) -> Option<String> {
        let own = self.trainer();
        let logged = log.trainer?;
        if logged.trains_like(own) {
            return None;
        }
        Some(format!(
            "The log seems to be from {}, but the config is for {}",
            logged.id, own.name
        ))
    }

    pub fn place_crash(&self, diagnosis: &Diagnosis, device: Option<&Device>) -> Result<Placement> {
        let unplaced = |summary: String| {
            Ok(Placement {
                summary,
                request: None,
            })
        };
        if let Some(mismatch) = self.other_trainer(&diagnosis.setup) {
            return unplaced(format!("{mismatch}."));
        }
        let requested = match (diagnosis.cause, diagnosis.figures.requested) {
            _ if diagnosis.survived.is_some() => {
                return unplaced(
                    "The run went on, and the log does not say which request was refused.".into(),
                );
            }
            (Some(Cause::HostMemory | Cause::NotMemory), _) => {
                return unplaced(
                    "The card did not run out of memory, so there is no request to place.".into(),
                );
            }
            (_, None) => {
                return unplaced(
                    "The log does not give the request's size, so it cannot be placed.".into(),
                );
            }
            (Some(Cause::WorkspaceSearch), Some(requested)) => {
                return unplaced(format!(
                    "The {requested} is scratch for cuDNN's search, which the estimate leaves out."
                ));
            }
            (_, Some(requested)) => requested,
        };
        let run = self.run(&self.settings, Chip::of(device))?;
        let mut alike = requests_of(&run, requested);
        if alike
            .iter()
            .any(|request| Some(request.phase) == diagnosis.phase)
        {
            alike.retain(|request| Some(request.phase) == diagnosis.phase);
        }
        let logged = diagnosis.figures.allocated;
        let miss = |request: &&PlacedRequest| {
            logged.map_or(0, |logged| logged.0.abs_diff(request.allocated.0))
        };
        let tolerance = logged.unwrap_or_default().scaled(ALLOCATED_TOLERANCE).0;
        if let Some(&request) = alike.iter().find(|request| miss(request) <= tolerance) {
            return Ok(Placement {
                summary: describe(request, requested),
                request: Some(request),
            });
        }
        // Such a tensor's size depends on the image and the weights, so only its kind can match.
        if diagnosis.cause == Some(Cause::SingleHugeRequest)
            && let Some(capacity) = device.map(|device| device.capacity)
            && let Some(largest) = run
                .timeline
                .allocations
                .iter()
                .map(|allocation| allocation.bytes)
                .max()
            && let Some(request) = requests_of(&run, largest)
                .into_iter()
                .find(|request| request.tensor > capacity)
        {
            let (tensor, when) = (request.tensor, diagnose::during(request.phase));
            let summary = format!(
                "This run's largest tensor, {tensor} {when}, is too large for the card as well."
            );
            return Ok(Placement {
                summary,
                request: Some(request),
            });
        }
        let found = match alike.iter().min_by_key(miss) {
            Some(nearest) => format!(
                "This run asks for {requested} with {} in use, not the log's {}",
                nearest.allocated,
                logged.unwrap_or_default()
            ),
            None => format!("No tensor of this run asks for {requested}"),
        };
        unplaced(format!(
            "{found}. Check that the batch, size, classes and objects are those of the run that died."
        ))
    }
}

/// Every allocation that would be reported as `requested` if it failed, in order.
fn requests_of(
    Run {
        timeline, runtime, ..
    }: &Run,
    requested: Bytes,
) -> Vec<PlacedRequest> {
    // PyTorch prints two decimals of the unit, and Darknet one.
    let unit = if requested >= Bytes::gib(1) {
        Bytes::gib(1)
    } else {
        Bytes::mib(1)
    };
    let rounding = unit
        .scaled(if !runtime.has_cache() { 0.051 } else { 0.0051 })
        .0;
    let (mut found, mut allocated, mut section) = (Vec::new(), Bytes::ZERO, 0);
    for (event, &kind) in timeline.events.iter().enumerate() {
        match kind {
            Event::Enter(index) => section = index,
            Event::Convolve(_) | Event::EmptyCache(_) => {}
            Event::Release(handle) => allocated -= timeline.allocations[handle.0].bytes,
            Event::Allocate(handle) => {
                let (tensor, category) = (
                    timeline.allocations[handle.0].bytes,
                    timeline.allocations[handle.0].category,
                );
                let segment = match runtime {
                    Runtime::CudaMalloc { .. } => tensor,
                    _ => CachingAllocator::default()
                        .allocate(tensor, Bytes::ZERO)
                        .err()
                        .unwrap_or(tensor),
                };
                // Some releases print a small request itself, not its segment.
                if [segment, tensor]
                    .iter()
                    .any(|size| size.0.abs_diff(requested.0) <= rounding)
                {
                    let (stage, phase) = (
                        timeline.sections[section].stage,
                        timeline.sections[section].phase,
                    );
                    found.push(PlacedRequest {
                        stage,
                        phase,
                        category,
                        tensor,
                        allocated,
                        event,
                    });
                }
                allocated += tensor;
            }
        }
    }
    found
}

fn describe(
    PlacedRequest {
        stage,
        phase,
        category,
        allocated,
        ..
    }: PlacedRequest,
    requested: Bytes,
) -> String {
    let step = match (stage, phase) {
        (Stage::Validation, _) | (_, Phase::Startup) => "",
        (Stage::Startup, _) => " of the first step",
        (Stage::Steady, _) => " of an ordinary step",
        (Stage::Crowded, _) => " of the most crowded batch",
        (Stage::LastBatch, _) => " of an epoch's last batch",
    };
    let (when, category) = (diagnose::during(phase), category.label());
    format!(
        "The {requested} request matches a tensor ({category}) {when}{step}, with {allocated} in use."
    )
}
