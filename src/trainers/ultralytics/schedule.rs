//! `BaseTrainer._do_train` with its validation, cut down to the steps that differ in memory.

use std::sync::Arc;

use super::options::Options;
use super::{padding, releases};
use crate::device::Chip;
use crate::error::Result;
use crate::models::yolo::{
    Fault, FreeHead, HeadKind, Labels, MaskFormat, Network, Objective, Task,
};
use crate::tensor::{DType, Groups, Module, Operator, Optimizer, Scope, Tensor, Torch};
use crate::timeline::{Category, Phase, Stage, Timeline};
use crate::trainers::yolo::{make_deterministic, plots};
use crate::trainers::{Part, Size};

/// The timeline and the parameter count.
pub(super) fn replay(options: &Options, chip: Chip) -> Result<(Timeline, u64)> {
    let (network, on_cpu) = options.model.free_network(options.scale, options.release)?;
    let (torch, weights) = start(options, &on_cpu, chip);
    let mut optimizer = Optimizer::new(
        &torch,
        &weights,
        options.algorithm(),
        Groups::DecayedKernels,
    );
    let head = weights.root().item(options.model.layer_count() - 1);
    ["cv3", "one2one_cv3"]
        .into_iter()
        .for_each(|name| optimizer.set_apart(head.child(name)));
    if options.gpus > 1 {
        optimizer.distribute();
    }
    let ema = weights.copy_to(&torch, Category::Ema).for_inference();
    let mut trainer = Trainer {
        torch,
        options,
        network: &network,
        weights,
        ema,
        optimizer,
        batches: Vec::new(),
    };
    trainer
        .run()
        .map_err(|fault| options.model.explain(fault))?;
    Ok((trainer.torch.take_timeline(), on_cpu.parameter_count()))
}

/// The process, with the model on its GPU.
pub(super) fn start(options: &Options, on_cpu: &Module, chip: Chip) -> (Torch, Module) {
    let torch = Torch::new(options.torch, chip);
    if options.deterministic {
        make_deterministic(&torch);
    }
    let weights = on_cpu.copy_to(&torch, Category::Weights);
    if options.channels_last {
        weights.set_channels_last();
    }
    options
        .freeze
        .iter()
        .for_each(|&layer| weights.root().item(layer).freeze());
    (torch, weights)
}

struct Trainer<'a> {
    torch: Torch,
    options: &'a Options,
    network: &'a Network<FreeHead>,
    weights: Module,
    ema: Module,
    optimizer: Optimizer,
    /// The loader's dicts are moved to the GPU in place, and `enumerate` keeps every second one for another turn.
    batches: Vec<Vec<Tensor>>,
}

#[derive(Clone, Copy)]
struct Step {
    stage: Stage,
    labels: Labels,
    keeps_last_batch: bool,
    updates: bool,
}

impl Trainer<'_> {
    fn run(&mut self) -> Result<(), Fault> {
        let (options, crowding) = (self.options, self.options.crowding);
        let batch = u64::from(options.batch);
        let usual = self.labels(
            batch,
            [crowding.usual, padding::fullest(crowding, batch as f64)],
            options.largest_input,
        );
        let steady = Step {
            stage: Stage::Steady,
            labels: usual,
            keeps_last_batch: true,
            updates: true,
        };
        // While gradients accumulate, most batches end without an update and the next one starts with them.
        let between = Step {
            keeps_last_batch: false,
            updates: !options.accumulates(),
            ..steady
        };

        if options.part == Some(Part::Eval) {
            // Two tiny steps leave the training state that validation finds.
            let labels = self.labels(1, [0, 0], Size::square(options.model.stride));
            self.train(Step {
                stage: Stage::Startup,
                labels,
                ..steady
            })?;
            self.train(Step {
                stage: Stage::Startup,
                labels,
                ..between
            })?;
            return self.validate();
        }
        // Multi-scale training meets smaller sizes first, and their blocks stay in the cache.
        let first = Labels {
            size: sides(options.input),
            ..usual
        };
        self.train(Step {
            stage: Stage::Startup,
            labels: first,
            ..steady
        })?;
        let plotted = self
            .batches
            .last()
            .filter(|_| options.plots)
            .map(|batch| plots::held(&batch[0]));
        self.train(Step {
            stage: Stage::Startup,
            ..between
        })?;
        drop(plotted);
        let labels = Labels {
            usual: crowding.beside,
            most: crowding.most,
            ..usual
        };
        let crowded = Step {
            stage: Stage::Crowded,
            labels,
            keeps_last_batch: true,
            ..between
        };
        let is_uneven = crowding.most > crowding.usual && options.has_labels();
        if options.part == Some(Part::Train) && is_uneven {
            self.train(crowded)?;
        }
        self.train(steady)?;
        let labels = Labels {
            images: crowding.last_batch(options.batch, options.gpus),
            ..usual
        };
        self.train(Step {
            stage: Stage::LastBatch,
            labels,
            ..between
        })?;
        if options.part == Some(Part::Train) {
            return Ok(());
        }
        self.validate()?;
        // The next epoch meets the cache that validation left.
        self.batches = vec![self.upload(usual, self.loaded_size(usual), DType::F32)];
        self.train(Step {
            updates: false,
            ..crowded
        })
    }

    fn labels(&self, images: u64, [usual, most]: [u64; 2], size: Size) -> Labels {
        Labels {
            images,
            usual,
            most,
            size: sides(size),
            sides: self.options.crowding.box_sides,
        }
    }

    fn objective<'a>(
        &'a self,
        model: Scope<'a>,
        labels: Labels,
        records: &'a [u64],
        is_rare: bool,
    ) -> Objective<'a> {
        let Options { release, masks, .. } = *self.options;
        let scope = model.item(self.options.model.layer_count() - 1);
        let loaded_size = if model.is_training() {
            self.loaded_size(labels)
        } else {
            labels.size
        };
        Objective {
            head: &self.network.head,
            scope,
            release,
            masks,
            labels,
            loaded_size,
            records,
            is_rare,
        }
    }

    /// The size of a training batch before `multi_scale` resizes it.
    fn loaded_size(&self, labels: Labels) -> [u64; 2] {
        let is_largest = labels.size == sides(self.options.largest_input);
        if is_largest {
            sides(self.options.input)
        } else {
            labels.size
        }
    }

    /// `preprocess_batch`. The images come first.
    fn upload(&self, labels: Labels, loaded_size: [u64; 2], dtype: DType) -> Vec<Tensor> {
        let (torch, options) = (&self.torch, self.options);
        let loaded = Labels {
            size: loaded_size,
            ..labels
        };
        let shape = [
            labels.images,
            options.model.channels,
            loaded.size[0],
            loaded.size[1],
        ];
        torch.counting_as(Category::Inputs, || {
            if !options.has_labels() {
                return vec![torch.empty(shape, DType::F32).to(dtype)];
            }
            let mut batch = vec![
                torch.empty(shape, DType::U8),
                torch.empty([labels.total(), 6], DType::F32),
            ];
            if options.model.task == Task::Segment {
                batch.push(options.masks.truth(torch, loaded, DType::U8));
                let semantic = MaskFormat {
                    overlap: true,
                    ..options.masks
                };
                batch.extend(
                    (options.release >= releases::SEMANTIC_MASKS)
                        .then(|| semantic.truth(torch, loaded, DType::F32)),
                );
            }
            batch[0] = batch[0].clone().to(dtype).map(Operator::Scale);
            if loaded_size != labels.size {
                batch[0] = batch[0]
                    .clone()
                    .interpolate(Operator::UpsampleBilinear, labels.size);
            }
            batch
        })
    }

    fn train(
        &mut self,
        Step {
            stage,
            labels,
            keeps_last_batch,
            updates,
        }: Step,
    ) -> Result<(), Fault> {
        let (torch, options, size) = (self.torch.clone(), self.options, self.options.largest_input);
        let activations: Arc<str> = match options.multi_scale > 0.0 {
            true => format!("multi_scale trains at up to {size}").into(),
            false => format!("the peak is a batch of {} at {size}", labels.images).into(),
        };
        torch.enter(stage, Phase::Forward, activations.clone());
        self.batches
            .drain(..self.batches.len().saturating_sub(keeps_last_batch.into()));
        self.batches
            .push(self.upload(labels, self.loaded_size(labels), DType::F32));

        let is_crowded = stage == Stage::Crowded && labels.most > options.crowding.usual;
        let records = if is_crowded {
            padding::records(options.crowding, labels.images)
        } else {
            Vec::new()
        };
        let loss = torch.autocast(options.autocasts(), || {
            let (model, images) = (
                self.weights.root(),
                &self.batches[self.batches.len() - 1][0],
            );
            let (output, _) = self.network.run(model, images, labels.most)?;
            let crowded = || {
                format!(
                    "{activations}, with up to {} objects in an image",
                    labels.most
                )
            };
            torch.enter(
                stage,
                Phase::Loss,
                if options.has_labels() {
                    crowded().into()
                } else {
                    activations.clone()
                },
            );
            Ok(torch.counting_as(Category::Loss, || {
                self.objective(model, labels, &records, is_crowded)
                    .loss(&output)
            }))
        })?;

        torch.enter(stage, Phase::Backward, activations);
        loss.backward();
        if updates {
            torch.enter(
                stage,
                Phase::Step,
                format!("the peak is {}'s step", options.optimizer),
            );
            self.optimizer.step();
            self.optimizer.zero_grad();
            self.ema.update_average();
        }
        Ok(())
    }

    /// It runs after the last epoch even with `val=False`.
    fn validate(&mut self) -> Result<(), Fault> {
        let (torch, options, release) = (&self.torch, self.options, self.options.release);
        let labels = self.labels(
            options.validation_batch(),
            options.crowding.validation,
            options.validation_input,
        );
        let mut reason = format!(
            "validation takes {} images at {}",
            labels.images, options.validation_input
        );
        if let Some(key) = options.saves_masks {
            reason += &format!(", and {key} draws their masks at full size");
        }
        torch.enter(Stage::Validation, Phase::Eval, reason);
        if release >= releases::EMPTIES_BEFORE_VALIDATION {
            torch.empty_cache_above(50);
        }
        let precision = if options.autocasts() {
            DType::F16
        } else {
            DType::F32
        };
        let converts = options.autocasts() && release < releases::VALIDATES_IN_AUTOCAST;
        if converts {
            self.ema.convert(DType::F16, Category::Ema);
        }
        let (objective, detections) = (
            self.objective(self.ema.root(), labels, &[], true),
            options.detections,
        );
        let masks = || {
            torch.counting_as(Category::Loss, || {
                objective.predicted_masks(torch, detections)
            })
        };
        let (last_batchs_masks, batch) = (masks(), self.upload(labels, labels.size, precision));
        let (output, decoded) = torch.autocast(options.autocasts() && !converts, || {
            let (output, decoded) = self.network.run(self.ema.root(), &batch[0], labels.most)?;
            drop(last_batchs_masks);
            torch.counting_as(Category::Loss, || objective.loss(&output));
            Ok((output, decoded))
        })?;
        if let Some(decoded) = decoded
            .as_ref()
            .filter(|_| options.model.head == HeadKind::Free)
        {
            torch.counting_as(Category::Loss, || objective.suppress(decoded));
        }
        let masks = masks();
        drop((output, decoded));
        torch.counting_as(Category::Loss, || objective.score_masks(torch, detections));
        drop((masks, batch));
        if converts {
            self.ema.convert(DType::F32, Category::Ema);
        }

        torch.enter(
            Stage::Validation,
            Phase::Eval,
            "saving a checkpoint copies the EMA and the optimizer's state",
        );
        let copy = torch.counting_as(Category::Ema, || {
            torch.empty([self.ema.parameter_count()], DType::F16)
        });
        drop((
            copy,
            (release >= releases::COPIES_STATE).then(|| self.optimizer.copy_state()),
        ));
        torch.empty_cache_above(match release {
            _ if release >= releases::KEEPS_HALF => 50,
            _ if release >= releases::KEEPS_CACHE => 90,
            _ => 0,
        });
        Ok(())
    }
}

/// (height, width).
pub(super) fn sides(size: Size) -> [u64; 2] {
    [size.height, size.width].map(u64::from)
}
