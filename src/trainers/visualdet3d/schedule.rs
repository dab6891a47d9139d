//! The run of `scripts/train.py`, cut down to the steps that differ in memory. Its loader drops the last batch.

use std::sync::Arc;

use super::options::{Options, Validation};
use crate::device::Chip;
use crate::error::Result;
use crate::models::visualdet3d::{
    Anchors, Kind, Labels, detection_loss, disparity_loss, get_bboxes,
};
use crate::tensor::{Algorithm, DType, Groups, Module, Optimizer, Tensor, Torch};
use crate::timeline::{Category, Phase, Stage, Timeline};
use crate::trainers::{Part, Size};

/// The timeline and the parameter count.
pub(super) fn replay(options: &Options, chip: Chip) -> Result<(Timeline, u64)> {
    let on_cpu = build(options)?;
    let torch = Torch::new(options.torch, chip);
    let weights = on_cpu.copy_to(&torch, Category::Weights);
    let (algorithm, decays) = (
        options.optimizer.algorithm.unwrap_or(Algorithm::Sgd),
        options.optimizer.decays,
    );
    let mut optimizer = Optimizer::new(&torch, &weights, algorithm, Groups::One { decays });
    if options.gpus > 1 {
        optimizer.distribute();
    }
    let mut trainer = Trainer {
        torch,
        options,
        weights,
        optimizer,
        maxima: None,
        anchors: None,
        depth_output: None,
    };
    trainer.run();
    Ok((trainer.torch.take_timeline(), on_cpu.parameter_count()))
}

/// Makes the parameters, and tries each size that the run will meet.
fn build(options: &Options) -> Result<Module> {
    let (torch, network, cfg) = (Torch::cpu(), &options.network, options.edits.after.node());
    let model = Module::new(&torch);
    let other_size = options
        .validation
        .map(|validation| validation.size)
        .filter(|&size| size != options.size);
    for size in [options.size].into_iter().chain(other_size) {
        let images = load(&torch, options, 1, size);
        let predicted = torch
            .no_grad(|| network.detector.forward(model.root(), &images))
            .predictions
            .cls
            .shape()[1];
        if let Some(fault) = torch.take_fault() {
            let next_step =
                "Make both sides multiples of 16, and keep the backbone's usual strides";
            return Err(cfg
                .get("detector.name")?
                .error(format!("cannot take images of {size}: {fault}"), next_step));
        }
        if predicted != network.anchor_count(size) {
            let cause = format!(
                "makes {} anchors, but the head predicts {predicted}",
                network.anchor_count(size)
            );
            let next_step = "Give `pyramid_levels` the one level of the backbone's output: 4 for a stride of 16";
            return Err(cfg
                .get("detector.head.anchors_cfg")?
                .error(cause, next_step));
        }
    }
    Ok(model)
}

/// A batch of images from each camera.
fn load(torch: &Torch, options: &Options, images: u64, size: Size) -> Vec<Tensor> {
    let cameras = if options.network.detector.kind == Kind::Stereo3D {
        2
    } else {
        1
    };
    let batch = |_| {
        torch.empty(
            [images, 3, size.height.into(), size.width.into()],
            DType::F32,
        )
    };
    torch.counting_as(Category::Inputs, || (0..cameras).map(batch).collect())
}

struct Trainer<'a> {
    torch: Torch,
    options: &'a Options<'a>,
    weights: Module,
    optimizer: Optimizer,
    /// The third value that `amsgrad` keeps for each parameter.
    maxima: Option<Module>,
    anchors: Option<Anchors>,
    /// `Stereo3D` keeps its last one.
    depth_output: Option<Tensor>,
}

impl Trainer<'_> {
    fn run(&mut self) {
        let options = self.options;
        let (usual, size) = (
            Labels {
                images: options.batch.into(),
                objects: options.crowding.usual,
            },
            options.size,
        );
        if options.part == Some(Part::Eval) {
            // One tiny step leaves the training state that validation finds.
            self.train(
                Stage::Startup,
                Labels {
                    images: 1,
                    objects: 0,
                },
                Size::square(32),
            );
        } else {
            self.train(Stage::Startup, usual, size);
            self.train(Stage::Steady, usual, size);
            if options.crowding.most > usual.objects {
                self.train(
                    Stage::Crowded,
                    Labels {
                        objects: options.crowding.most,
                        ..usual
                    },
                    size,
                );
            }
        }
        if let Some(validation) = options.validation {
            self.validate(validation);
            if options.part.is_none() {
                // The next epoch meets the cache that validation left.
                self.train(Stage::Steady, usual, size);
            }
        }
    }

    fn train(&mut self, stage: Stage, labels: Labels, size: Size) {
        let (torch, options) = (self.torch.clone(), self.options);
        let activations: Arc<str> = format!(
            "the peak is ResNet-{} on a batch of {} at {size}",
            options.network.depth, labels.images
        )
        .into();
        torch.enter(stage, Phase::Forward, activations.clone());
        let images = load(&torch, options, labels.images, size);
        let disparity = images.get(1).map(|_| {
            let shape = [
                labels.images,
                size.height.div_ceil(4).into(),
                size.width.div_ceil(4).into(),
            ];
            torch.counting_as(Category::Inputs, || torch.empty(shape, DType::F32))
        });
        let outputs = options
            .network
            .detector
            .forward(self.weights.root(), &images);

        let crowded = || {
            format!(
                "label assignment peaks on an image with {} objects",
                labels.objects
            )
            .into()
        };
        torch.enter(
            stage,
            Phase::Loss,
            if stage == Stage::Crowded {
                crowded()
            } else {
                activations.clone()
            },
        );
        let loss = torch.counting_as(Category::Loss, || {
            let loss = detection_loss(&outputs.predictions, self.anchors(size), labels);
            outputs
                .depth_output
                .iter()
                .fold(loss, |loss, depth_output| {
                    loss + disparity_loss(depth_output)
                })
        });
        self.depth_output = outputs.depth_output.clone().map(Tensor::detach);
        drop((outputs, images, disparity));

        torch.enter(stage, Phase::Backward, activations);
        loss.backward();
        torch.enter(stage, Phase::Step, "the peak is the optimizer's step");
        let copy = || self.weights.copy_to(&torch, Category::Optimizer);
        if options.optimizer.amsgrad {
            self.maxima.get_or_insert_with(copy);
        }
        if options.optimizer.algorithm.is_some() {
            self.optimizer.step();
        } else if options.optimizer.decays {
            copy();
        }
        self.optimizer.zero_grad();
    }

    /// One image at a time.
    fn validate(
        &mut self,
        Validation {
            size,
            score_thr,
            candidates,
        }: Validation,
    ) {
        let torch = self.torch.clone();
        torch.enter(
            Stage::Validation,
            Phase::Eval,
            format!("validation takes an image at {size}"),
        );
        self.weights.set_training(false);
        let images = load(&torch, self.options, 1, size);
        let outputs = torch.no_grad(|| {
            self.options
                .network
                .detector
                .forward(self.weights.root(), &images)
        });
        let reason =
            format!("score_thr={score_thr} can leave {candidates} boxes for NMS in validation");
        torch.enter(Stage::Validation, Phase::Eval, reason);
        torch.counting_as(Category::Loss, || {
            get_bboxes(&outputs.predictions, self.anchors(size), candidates)
        });
        self.weights.set_training(true);
    }

    /// They are made again when the size changes.
    fn anchors(&mut self, size: Size) -> &Anchors {
        let (count, classes) = (
            self.options.network.anchor_count(size),
            self.options.network.classes,
        );
        let kept = self
            .anchors
            .take()
            .filter(|anchors| anchors.count() == count);
        self.anchors
            .insert(kept.unwrap_or_else(|| Anchors::new(&self.torch, count, classes)))
    }
}
