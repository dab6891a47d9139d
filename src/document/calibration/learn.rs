//! Learning from a real run: its log, or its process as NVML saw it. `docs/your-gpu.md` gives the rules.

use std::collections::BTreeSet;

use serde::Serialize;

use super::installed::torch_of;
use crate::bytes::Bytes;
use crate::device::{
    Comparison, Correction, Device, LARGEST_RATIO, Lesson, Machine, Record, Target, Trace,
};
use crate::diagnose::{LARGEST_OVERHEAD, Reserved, TrainingLog};
use crate::document::{Answer, Document};
use crate::error::{Error, Result};
use crate::memory::{Estimate, Runtime};
use crate::timeline::Category;
use crate::trainers::{Part, Setting, Settings, Size};
use crate::version::TorchVersion;

/// No run holds less than its tensors. This much allows for their error, and for a log's few digits.
const LEAST_SHARE_OF_TENSORS: f64 = 0.9;
/// Nine in ten published and logged runs are within a quarter of their estimate (`docs/accuracy.md`). Further off,
/// another batch is the likelier cause, unless the batch is known.
const LARGEST_EXCESS: f64 = 0.25;
/// Drivers keep back different shares of one card.
const SAME_CARD: f64 = 0.05;
/// A log's GPU_mem has three digits.
const ROUNDING: f64 = 0.005;

/// What learning did.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Learned {
    /// The real run against its estimate, in one sentence.
    pub summary: String,
    /// What was taken from it, and what it cannot tell. Whole sentences.
    pub remarks: Vec<String>,
    #[serde(flatten)]
    pub correction: Correction,
    /// The card that it is saved for.
    pub target: Target,
    /// The open config on that card.
    pub before: Answer,
    pub after: Answer,
}

impl Learned {
    /// The terms that changed, then the totals, each before and after.
    pub fn rows(&self) -> Vec<(&'static str, [Bytes; 2])> {
        let both = |figure: &dyn Fn(&Estimate) -> Bytes| {
            [&self.before, &self.after].map(|it| figure(&it.estimate))
        };
        let categories: BTreeSet<_> = [&self.before, &self.after]
            .iter()
            .flat_map(|it| it.estimate.breakdown.keys())
            .collect();
        let terms = categories
            .into_iter()
            .map(|it| (it.label(), both(&|estimate| term(estimate, *it))));
        let totals = [
            ("Required", both(&|it| it.required)),
            ("In nvidia-smi", both(&|it| it.process_peak)),
        ];
        terms
            .filter(|(_, [before, after])| before.to_string() != after.to_string())
            .chain(totals)
            .collect()
    }
}

fn term(estimate: &Estimate, category: Category) -> Bytes {
    estimate
        .breakdown
        .get(&category)
        .copied()
        .unwrap_or_default()
}

/// The document on the card of the real run, before anything is saved.
struct Study<'a> {
    machine: &'a Machine,
    /// As the user has it, but for the card.
    opened: Document,
    calibrated: Document,
    device: Device,
    remarks: Vec<String>,
}

impl Document {
    pub fn learn_from_log(&self, machine: &Machine, log: &TrainingLog) -> Result<Learned> {
        if let Some(mismatch) = self.other_trainer(&log.setup) {
            return Err(Error::new(
                mismatch,
                "Give the config that the log's run was started with",
            ));
        }
        if log.runs() > 1 {
            let cause = format!(
                "This log holds {} runs, and their figures cannot be told apart",
                log.runs()
            );
            return Err(Error::new(cause, "Give only the part of one run"));
        }
        let mut study = Study::new(self, machine, self.card_of(log, machine))?;
        let settings = study.settings_of(log)?;
        let predicted = study.predict(&settings)?;
        if let Some(count) = log.parameters
            && log.has_another_model(predicted.parameters)
        {
            let cause = format!(
                "The log's model has {count} parameters, but {} has {}",
                predicted.model, predicted.parameters
            );
            return Err(Error::new(
                cause,
                "Give the config that the log's run was started with",
            ));
        }
        let Estimate {
            allocated_peak,
            reserved_peak,
            ..
        } = predicted.estimate;
        let reserved = log.reserved(self.trainer(), settings.trainer_version.as_deref());
        let correction = match reserved {
            Some(Reserved {
                highest: measured, ..
            }) => Correction {
                reserved: Some(Comparison {
                    measured,
                    predicted: reserved_peak,
                }),
                allocated: None,
            },
            None => Correction {
                allocated: log.allocated().map(|measured| Comparison {
                    measured,
                    predicted: allocated_peak,
                }),
                reserved: None,
            },
        };
        check(correction, &predicted, log.setup.batch_per_gpu.is_some())?;
        let lesson = Lesson {
            torch: log.setup.torch.map(String::from),
            trainer_version: log.setup.trainer_version.clone(),
            mean_objects: predicted.crowding.and(log.mean_objects(predicted.batch)),
            ..study.lesson(&predicted, correction)
        };
        study.remarks.extend(lesson.mean_objects.map(|mean| {
            match study.calibrated.is_short_of(mean, Some(&study.device)) {
                true => format!("Its images brought {mean} objects each to the loss, which is more than was assumed."),
                false => format!(
                    "Its images brought {mean} objects each to the loss. To rely on that, give --mean-objects {mean}."
                ),
            }
        }));
        study.save(lesson, |_| {})
    }

    /// The job must be this document's run, with its present settings. `log` is that job's, as it stands now.
    pub fn learn_from_trace(
        &self,
        machine: &Machine,
        trace: &Trace,
        log: Option<&TrainingLog>,
    ) -> Result<Learned> {
        let held = trace.sustained.ok_or_else(|| {
            Error::new(
                "No job was seen for two seconds on end",
                "Start training after watching has begun, or name its process. In a container the driver lists the \
                 host's process numbers, so leave out --pid there",
            )
        })?;
        // The card's load now includes the job itself.
        let mut study = Study::new(
            self,
            machine,
            Target {
                used: trace.others,
                ..self.target.clone()
            },
        )?;
        let settings = study.calibrated.settings.clone();
        let (predicted, runtime) = (
            study.predict(&settings)?,
            self.run(&settings, study.device.chip)?.runtime,
        );
        if !runtime.has_cache() {
            return study.save_darknet(held, &predicted);
        }
        let outside = log.and_then(|log| study.overhead(trace, log, runtime));
        let overhead = outside.map_or(predicted.estimate.overhead, |(_, held)| held);
        let reserved = Some(Comparison {
            measured: held - overhead,
            predicted: predicted.estimate.reserved_peak,
        });
        let correction = Correction {
            reserved,
            allocated: None,
        };
        check(correction, &predicted, false)?;
        study.remarks.push(format!(
            "The job held {held}, of which {overhead} is taken to lie outside its allocator."
        ));
        let lesson = study.lesson(&predicted, correction);
        study.save(lesson, |record| {
            outside
                .into_iter()
                .for_each(|(TorchVersion(major, minor), held)| {
                    record.add_overhead(Some((major, minor)), held)
                })
        })
    }

    /// The run with the card to itself, to compare a job with. The card's load may include that very job.
    pub fn answer_alone(&self, machine: &Machine) -> Result<Answer> {
        let mut alone = Self {
            target: Target {
                used: Some(Bytes::ZERO),
                ..self.target.clone()
            },
            ..self.clone()
        };
        let device = alone.calibrate(machine)?;
        alone.answer(device.as_ref())
    }

    /// The log's own card where it names one, so that no other card's figures are touched.
    fn card_of(&self, log: &TrainingLog, machine: &Machine) -> Target {
        let Some(name) = &log.setup.gpu else {
            return self.target.clone();
        };
        let device = |target: &Target| machine.device(target).ok().flatten();
        let named = Target {
            gpu: Some(name.clone()),
            ..Target::default()
        };
        let is_its_size = |it: &Device| {
            log.capacity
                .is_none_or(|size| size.0.abs_diff(it.capacity.0) <= size.scaled(SAME_CARD).0)
        };
        match device(&named).filter(is_its_size) {
            Some(logged)
                if device(&self.card()).is_some_and(|chosen| chosen.name == logged.name) =>
            {
                self.target.clone()
            }
            Some(_) => named,
            None => Target {
                vram: log.capacity.or(self.target.vram),
                ..named
            },
        }
    }
}

impl<'a> Study<'a> {
    fn new(document: &Document, machine: &'a Machine, target: Target) -> Result<Self> {
        let opened = Document {
            target,
            ..document.clone()
        };
        let mut calibrated = opened.clone();
        let device = calibrated.calibrate(machine)?.ok_or_else(|| {
            Error::new(
                "The log does not name its GPU, and none is known",
                "Choose the card that it ran on, with --gpu",
            )
        })?;
        let is_another = opened.target.gpu != document.target.gpu;
        let remark = is_another.then(|| {
            format!(
                "It ran on a {}, so it is saved for that card alone.",
                device.name
            )
        });
        Ok(Self {
            machine,
            opened,
            calibrated,
            device,
            remarks: remark.into_iter().collect(),
        })
    }

    /// The run that the log is of, which need not be the one that the config describes now.
    fn settings_of(&mut self, log: &TrainingLog) -> Result<Settings> {
        let now = self.calibrated.answer(Some(&self.device))?;
        let mut settings = self.calibrated.settings.clone();
        let told = [
            log.setup.gpus.map(Setting::Gpus),
            log.setup.batch_per_gpu.map(Setting::Batch),
            log.setup.side.map(|side| Setting::Size(Size::square(side))),
            log.setup.classes.map(Setting::Classes),
            log.amp.map(Setting::Amp),
            log.setup.torch.map(Setting::Torch),
            log.mean_objects(log.setup.batch_per_gpu.unwrap_or(now.batch))
                .filter(|_| settings.labels.is_none())
                .map(Setting::MeanObjects),
        ];
        told.into_iter()
            .flatten()
            .for_each(|setting| settings.assign(setting));
        settings.trainer_version = log
            .setup
            .trainer_version
            .clone()
            .or(settings.trainer_version);
        settings.phase = (!log.has_validated()).then_some(Part::Train);
        match log.setup.batch_per_gpu {
            Some(batch) if batch != now.batch => {
                self.remarks.push(format!(
                    "It ran at batch {batch}, not {}, so it is compared with that batch.",
                    now.batch
                ));
            }
            Some(_) => {}
            None => self.remarks.push(format!(
                "It does not tell its batch, which is taken to be {}.",
                now.batch
            )),
        }
        Ok(settings)
    }

    /// Without earlier lessons, or learning twice would count twice. What others hold now says nothing of then.
    fn predict(&self, settings: &Settings) -> Result<Answer> {
        let (correction, peers) = Default::default();
        let device = Device {
            used: Bytes::ZERO,
            correction,
            peers,
            ..self.device.clone()
        };
        self.calibrated.answer_with(settings, Some(&device))
    }

    /// The process less its allocator. Only the two gauges at one moment tell that.
    fn overhead(
        &mut self,
        trace: &Trace,
        log: &TrainingLog,
        runtime: Runtime,
    ) -> Option<(TorchVersion, Bytes)> {
        let Document { settings, .. } = &self.calibrated;
        let torch = self
            .calibrated
            .environment()
            .and_then(torch_of)
            .filter(|&it| Some(it) == settings.torch);
        let reserved = log.reserved(
            self.calibrated.trainer(),
            settings.trainer_version.as_deref(),
        );
        let held = trace
            .settled()
            .zip(reserved)
            .map(|(whole, reserved)| whole - reserved.last.scaled(1.0 - ROUNDING));
        // With less than a bare context, the two figures are not of one moment.
        let is_possible = |held: &Bytes| {
            self.device
                .context
                .is_some_and(|bare| (bare..=LARGEST_OVERHEAD).contains(held))
        };
        let found = torch
            .zip(held.filter(is_possible))
            .filter(|_| runtime.processes() == 1);
        self.remarks.push(match found {
            Some((_, held)) => format!("Beside the log's GPU_mem, that shows a context of {held}."),
            None => {
                "The context is not measured: that takes a probed card, a known environment, one GPU, and a process \
                     that is steady and agrees with its log's GPU_mem."
                    .into()
            }
        });
        found
    }

    fn lesson(&self, predicted: &Answer, correction: Correction) -> Lesson {
        Lesson {
            config: self.opened.lesson_key(),
            model: predicted.model.clone(),
            correction,
            ..Lesson::default()
        }
    }

    /// Darknet has no cache, and its own allocations are known exactly. What it holds beyond them is its context.
    fn save_darknet(mut self, held: Bytes, predicted: &Answer) -> Result<Learned> {
        let Estimate {
            process_peak,
            reserved_peak,
            margin,
            ..
        } = predicted.estimate;
        let comparison = Comparison {
            measured: held,
            predicted: process_peak,
        };
        plausible(
            ("held", comparison),
            process_peak + margin.above * 2,
            predicted,
        )?;
        let is_more = held > process_peak;
        self.remarks.push(match is_more {
            true => "Darknet has no cache, so the excess is needed. It is counted as its context."
                .into(),
            false => "The need stays, since that run may not have met its largest size.".into(),
        });
        self.conclude(("held", comparison), Correction::default(), |record| {
            if is_more {
                record.add_overhead(None, held - reserved_peak);
            }
        })
    }

    fn save(mut self, lesson: Lesson, also: impl FnOnce(&mut Record)) -> Result<Learned> {
        let correction = lesson.correction;
        let conclusion = match correction.allocated {
            Some(it) if it.ratio() > 1.0 => {
                "Memory in use is needed, so the need is raised by the excess."
            }
            Some(_) => "The need stays, since that run may not have met its most crowded batch.",
            None => "Reserved memory includes cache, so this corrects the cache and not the need.",
        };
        self.remarks.push(conclusion.into());
        self.conclude(gauge(correction), correction, |record| {
            record.learn(lesson);
            also(record);
        })
    }

    fn conclude(
        self,
        (verb, comparison): Gauge,
        correction: Correction,
        change: impl FnOnce(&mut Record),
    ) -> Result<Learned> {
        let Self {
            machine,
            mut opened,
            calibrated,
            device,
            mut remarks,
        } = self;
        let before = calibrated.answer(Some(&device))?;
        let shelf = machine.shelf(&opened.card(), calibrated.environment())?;
        let shelf =
            shelf.ok_or_else(|| Error::new("There is nowhere to save it", "Set VRAMTUNE_HOME"))?;
        shelf.update(change)?;
        let device = opened.calibrate(machine)?;
        let versions = |it: &Document| (it.settings.torch, it.settings.trainer_version.clone());
        if versions(&opened) != versions(&calibrated) {
            remarks
                .push("Its releases of PyTorch and the trainer are now the defaults for this config and card.".into());
        }
        let Comparison {
            measured,
            predicted,
        } = comparison;
        let summary = format!(
            "The run {verb} {measured}, and the estimate was {predicted} ({:+.1}%)",
            100.0 * (comparison.ratio() - 1.0)
        );
        Ok(Learned {
            summary,
            remarks,
            correction,
            after: opened.answer(device.as_ref())?,
            before,
            target: opened.target,
        })
    }
}

/// What a run gave, with its verb.
type Gauge = (&'static str, Comparison);

fn gauge(
    Correction {
        allocated,
        reserved,
    }: Correction,
) -> Gauge {
    let nothing = Comparison {
        measured: Bytes::ZERO,
        predicted: Bytes::ZERO,
    };
    allocated.map_or(("reserved", reserved.unwrap_or(nothing)), |it| ("used", it))
}

fn check(correction: Correction, predicted: &Answer, knows_batch: bool) -> Result<()> {
    // A wrong figure for the cache does no harm to a verdict, and cache varies most.
    let doublings = i32::from(knows_batch) + i32::from(correction.allocated.is_none());
    let (largest, gauge) = (
        (1.0 + LARGEST_EXCESS * 2f64.powi(doublings)).min(LARGEST_RATIO),
        gauge(correction),
    );
    plausible(gauge, gauge.1.predicted.scaled(largest), predicted)
}

/// Refuses a figure that this run cannot have given.
fn plausible(
    (
        verb,
        Comparison {
            measured,
            predicted,
        },
    ): Gauge,
    most: Bytes,
    run: &Answer,
) -> Result<()> {
    let tensors = run.estimate.tensor_peak;
    let against = if measured < tensors.scaled(LEAST_SHARE_OF_TENSORS) {
        format!("less than the {tensors} of this config's tensors")
    } else if measured > most {
        format!("far more than the {predicted} that this config would")
    } else {
        return Ok(());
    };
    let cause = format!(
        "The run {verb} {measured}, {against} at batch {}, so nothing was learnt",
        run.batch
    );
    Err(Error::new(
        cause,
        "Give the batch, size, precision and model that it ran with, and more than its first steps",
    ))
}
