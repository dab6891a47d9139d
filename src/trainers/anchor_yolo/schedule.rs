//! The run of `train.py`, with its validation, cut down to the steps that differ in memory.

use std::sync::Arc;

use super::options::Options;
use crate::device::Chip;
use crate::error::Result;
use crate::models::yolo::{Criterion, Fault, Labels, Network, TrueMasks, non_max_suppression};
use crate::tensor::{DType, Groups, Module, Operator, Optimizer, Tensor, Torch};
use crate::timeline::{Category, Phase, Stage, Timeline};
use crate::trainers::yolo::model::Model;
use crate::trainers::yolo::{make_deterministic, plots};
use crate::trainers::{Part, Size};

/// `check_amp` looks at `bus.jpg`, scaled to this (height, width).
const SAMPLE_IMAGE: [u64; 2] = [640, 480];

/// The timeline and the parameter count.
pub(super) fn replay(options: &Options, chip: Chip) -> Result<(Timeline, u64)> {
    let model = options.model;
    let (network, on_cpu) = model.network(options.scale, options.size.width)?;
    let torch = Torch::new(options.torch, chip);
    if options.release.is_deterministic {
        make_deterministic(&torch);
    }
    let weights = on_cpu.copy_to(&torch, Category::Weights);
    if options.release.checks_amp {
        check_amp(&torch, &network, &weights, model).map_err(|fault| model.explain(fault))?;
    }
    (0..model.layer_count())
        .filter(|&i| options.is_frozen(i))
        .for_each(|i| weights.root().item(i).freeze());
    let mut optimizer = Optimizer::new(&torch, &weights, options.optimizer, Groups::DecayedKernels);
    let ema = weights.copy_to(&torch, Category::Ema).for_inference();
    if options.gpus > options.replicas {
        optimizer.distribute();
    }
    let network = &network;
    let mut trainer = Trainer {
        torch,
        options,
        network,
        weights,
        ema,
        optimizer,
        imgs: None,
        pred: Vec::new(),
    };
    trainer.run().map_err(|fault| model.explain(fault))?;
    Ok((trainer.torch.take_timeline(), on_cpu.parameter_count()))
}

/// A copy of the model looks at one image. The second look, in half precision, needs less.
fn check_amp(
    torch: &Torch,
    network: &Network,
    weights: &Module,
    model: &Model,
) -> Result<(), Fault> {
    let copy = weights.copy_to(torch, Category::Weights).for_inference();
    let [height, width] = SAMPLE_IMAGE.map(|side| side.next_multiple_of(model.stride.into()));
    network
        .infer(
            copy.root(),
            &torch.empty([1, model.channels, height, width], DType::F32),
        )
        .map(drop)
}

/// One trial of AutoBatch: a copy of the model, with the sum of its outputs for a loss and no optimizer.
pub(super) fn profile(options: &Options, batch: u32, chip: Chip) -> Result<Timeline> {
    let (network, on_cpu) = options.model.network(options.scale, options.size.width)?;
    let torch = Torch::new(options.torch, chip);
    let [_weights, copy] = [(); 2].map(|()| on_cpu.copy_to(&torch, Category::Weights));
    let x = torch
        .empty(
            [
                batch.into(),
                options.model.channels,
                options.size.height.into(),
                options.size.width.into(),
            ],
            DType::F32,
        )
        .requiring_grad();
    let mut y = Vec::new();
    torch.autocast(options.amp, || {
        for _ in 0..2 {
            y = network
                .forward(copy.root(), &x)
                .map_err(|fault| options.model.explain(fault))?;
            // A segmentation model gives a tuple, whose sum fails. So its last graph lives on.
            let sums = y
                .iter()
                .filter(|_| options.masks.is_none())
                .map(|y| y.clone().reduce(Operator::Sum, None));
            sums.reduce(|sum, level| sum + level)
                .inspect(Tensor::backward);
        }
        Ok(torch.take_timeline())
    })
}

struct Trainer<'a> {
    torch: Torch,
    options: &'a Options<'a>,
    network: &'a Network,
    weights: Module,
    ema: Module,
    optimizer: Optimizer,
    /// The loop's variables, which live on into the next turn and through validation.
    imgs: Option<Tensor>,
    pred: Vec<Tensor>,
}

impl Trainer<'_> {
    fn run(&mut self) -> Result<(), Fault> {
        let (options, crowding) = (self.options, self.options.crowding);
        let batch = |files: u64, usual: u64, most: u64| {
            // `--quad` tiles four images into one, so the most crowded meets three others.
            let (tiles, size) = (if options.quad { 4 } else { 1 }, options.largest_input());
            let images = (files / tiles).max(1) * u64::from(options.replicas);
            self.labels(images, [usual * tiles, most + usual * (tiles - 1)], size)
        };
        let usual = batch(options.batch.into(), crowding.usual, crowding.usual);
        let crowded = batch(options.batch.into(), crowding.beside, crowding.most);
        let last = batch(
            crowding.last_batch(options.batch, options.gpus),
            crowding.usual,
            crowding.usual,
        );
        // While gradients accumulate, most batches end without an update and the next one starts with them.
        let updates = !options.accumulates();

        if options.part == Some(Part::Eval) {
            // One tiny step leaves the training state that validation finds.
            let tiny = self.labels(
                options.replicas.into(),
                [0, 0],
                Size::square(options.stride),
            );
            self.train(Stage::Startup, tiny, true)?;
            self.train(Stage::Startup, tiny, updates)?;
            return self.validate();
        }
        self.train(Stage::Startup, usual, true)?;
        self.log_graph()?;
        let plotted = self
            .imgs
            .as_ref()
            .filter(|_| options.plots)
            .map(plots::held);
        self.train(Stage::Startup, usual, updates)?;
        drop(plotted);
        if options.part == Some(Part::Train) {
            self.train(Stage::Crowded, crowded, updates)?;
            self.train(Stage::Steady, usual, true)?;
            return self.train(Stage::LastBatch, last, updates);
        }
        self.train(Stage::Steady, usual, true)?;
        self.train(Stage::LastBatch, last, updates)?;
        self.validate()?;
        // The next epoch meets the cache that validation left, and an EMA that has moved.
        self.train(Stage::Crowded, crowded, false)
    }

    /// YOLOv5's `train.py` traces one image in single precision for TensorBoard, and goes on if that fails.
    fn log_graph(&self) -> Result<(), Fault> {
        let Options {
            plots,
            model,
            masks,
            size,
            ..
        } = *self.options;
        if !plots || !self.options.variant.logs_graph || masks.is_some() {
            return Ok(());
        }
        self.torch.counting_as(Category::Cache, || {
            let im = self.torch.empty(
                [1, model.channels, size.height.into(), size.width.into()],
                DType::F32,
            );
            self.network.forward(self.weights.root(), &im).map(drop)
        })
    }

    fn labels(&self, images: u64, [usual, most]: [u64; 2], size: Size) -> Labels {
        let (size, sides) = (
            [size.height, size.width].map(u64::from),
            self.options.crowding.box_sides,
        );
        Labels {
            images,
            usual,
            most,
            size,
            sides,
        }
    }

    fn criterion(&self, ota: bool) -> Criterion<'_> {
        let Options {
            anchor_t,
            autoanchor,
            focal,
            ..
        } = *self.options;
        Criterion {
            head: &self.network.head,
            ota,
            anchor_t,
            autoanchor,
            focal,
        }
    }

    fn true_masks(&self, labels: Labels) -> Option<TrueMasks> {
        self.options
            .masks
            .map(|drawing| TrueMasks::upload(&self.torch, labels, drawing))
    }

    fn train(&mut self, stage: Stage, labels: Labels, updates: bool) -> Result<(), Fault> {
        let (torch, options) = (self.torch.clone(), self.options);
        let (images, size, replicas) = (
            labels.images,
            options.largest_input(),
            u64::from(options.replicas),
        );
        let activations: Arc<str> = match options.multi_scale {
            true => format!("--multi-scale trains at up to {size}").into(),
            false => format!("the peak is a batch of {} at {size}", images / replicas).into(),
        };
        let in_loss: Arc<str> = match options.masks {
            _ if options.ota => format!(
                "the OTA loss peaks on an image with {} objects",
                labels.most
            )
            .into(),
            Some(_) => format!(
                "the mask loss adds {} objects to a batch of {images} at {size}",
                labels.total()
            )
            .into(),
            None => activations.clone(),
        };

        torch.enter(stage, Phase::Forward, activations.clone());
        self.imgs = None;
        let loaded = options.loaded_size();
        let loaded = if options.multi_scale {
            [loaded.height, loaded.width].map(u64::from)
        } else {
            labels.size
        };
        let imgs = torch.counting_as(Category::Inputs, || {
            let imgs = torch
                .empty(
                    [images, options.model.channels, loaded[0], loaded[1]],
                    DType::U8,
                )
                .to(DType::F32)
                .map(Operator::Scale);
            if loaded == labels.size {
                imgs
            } else {
                imgs.interpolate(Operator::UpsampleBilinear, labels.size)
            }
        });
        let loss = torch.autocast(options.amp, || {
            let pred = self.network.forward(
                self.weights.root(),
                &imgs.clone().narrow(0, images / replicas),
            )?;
            // `DataParallel` gathers every GPU's predictions on the first.
            self.pred = if replicas > 1 {
                pred.into_iter()
                    .map(|own| own.repeat(0, replicas))
                    .collect()
            } else {
                pred
            };
            torch.enter(stage, Phase::Loss, in_loss.clone());
            Ok(torch.counting_as(Category::Loss, || {
                let mut masks = self.true_masks(Labels {
                    size: loaded,
                    ..labels
                });
                self.criterion(options.ota)
                    .loss(&self.pred, labels, masks.as_mut())
            }))
        })?;
        self.imgs = Some(imgs);

        torch.enter(
            stage,
            Phase::Backward,
            if options.masks.is_some() {
                in_loss
            } else {
                activations
            },
        );
        loss.backward();
        if updates {
            torch.enter(stage, Phase::Step, "the peak is the optimizer's step");
            self.optimizer.step();
            self.optimizer.zero_grad();
            self.ema.update_average();
        }
        Ok(())
    }

    fn validate(&mut self) -> Result<(), Fault> {
        let (torch, options, size) = (&self.torch, self.options, self.options.test_input);
        let labels = self.labels(
            options.validation_batch().into(),
            options.crowding.validation,
            size,
        );
        torch.enter(
            Stage::Validation,
            Phase::Eval,
            format!("validation takes {} images at {size}", labels.images),
        );
        let dtype = if options.amp || !options.release.checks_amp {
            DType::F16
        } else {
            DType::F32
        };
        let for_loss = if options.variant.validates_loss_in_f32 {
            DType::F32
        } else {
            dtype
        };
        let convert = |to| (dtype == DType::F16).then(|| self.ema.convert(to, Category::Ema));
        convert(DType::F16);
        // The second batch runs while the first one's predictions are still there.
        let mut train_out = Vec::new();
        for _ in 0..2 {
            let shape = [
                labels.images,
                options.model.channels,
                labels.size[0],
                labels.size[1],
            ];
            let (img, mut masks) = torch.counting_as(Category::Inputs, || {
                (
                    torch.empty(shape, DType::U8).to(dtype),
                    self.true_masks(labels),
                )
            });
            let out;
            (train_out, out) = self.network.infer(self.ema.root(), &img)?;
            torch.counting_as(Category::Loss, || {
                let widened: Vec<Tensor> = train_out
                    .iter()
                    .map(|level| level.clone().to(for_loss))
                    .collect();
                self.criterion(false).loss(&widened, labels, masks.as_mut());
                drop(widened);
                non_max_suppression(out, self.network.head.classes);
                if let (Some(masks), Some(prototypes)) = (&masks, train_out.last()) {
                    masks.evaluate(prototypes, labels.most);
                }
            });
        }
        convert(DType::F32);
        drop(train_out);
        Ok(())
    }
}
