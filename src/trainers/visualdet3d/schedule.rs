//! The run of `scripts/train.py`, cut down to the steps that differ in memory. Its loader drops the last batch.

use std::sync::Arc;

use super::options::{Options, Validation};
use crate::device::Chip;
use crate::error::Result;
use crate::models::Batch;
use crate::models::visualdet3d::{Anchors, Kind, detection_loss, disparity_loss, get_bboxes};
use crate::tensor::{Algorithm, DType, Groups, Module, Optimizer, Tensor, Torch};
use crate::timeline::{Category, Phase, Stage, Timeline};
use crate::trainers::common::training::{
    self, Action, Ending, Hooks, KeepInputsUntil, Policy, Process, Step, height_and_width,
};
use crate::trainers::{PhaseFilter, Size};

/// The true disparity map has this many times fewer pixels on a side than the images.
const DISPARITY_STRIDE: u64 = 4;

/// The timeline and the parameter count.
pub(super) fn replay(options: &Options, chip: Chip) -> Result<(Timeline, u64)> {
    let on_cpu = build(options)?;
    let torch = training::on_gpu(options.torch, chip);
    let mut trainer = Trainer {
        options,
        anchors: None,
        depth_output: None,
    };
    let timeline = training::replay(&mut trainer, &torch, &on_cpu, &schedule(options))?;
    Ok((timeline, on_cpu.parameter_count()))
}

/// Makes the parameters, and tries each size that the run will meet.
fn build(options: &Options) -> Result<Module> {
    let model = build_for(options, options.size)?;
    if let Some(validation) = options.validation
        && validation.size != options.size
    {
        build_for(options, validation.size)?;
    }
    Ok(model)
}

fn build_for(options: &Options, size: Size) -> Result<Module> {
    let network = &options.network;
    let cfg = options.edits.after.node();
    let mut predicted = 0;
    let built = training::build(|cpu, model| {
        let images = upload_images(cpu, options, Batch::new(1, height_and_width(size)));
        let outputs = network.detector.forward(model, &images);
        predicted = outputs.predictions.cls.shape()[1];
    });
    let model = match built {
        Ok(model) => model,
        Err(fault) => {
            return Err(cfg.get("detector.name")?.error(
                format!("cannot take images of {size}: {fault}"),
                "Make both sides multiples of 16, and keep the backbone's usual strides",
            ));
        }
    };
    let anchors = network.anchor_count(size);
    if predicted != anchors {
        return Err(cfg.get("detector.head.anchors_cfg")?.error(
            format!("makes {anchors} anchors, but the head predicts {predicted}"),
            "Give `pyramid_levels` the one level of the backbone's output: 4 for a stride of 16",
        ));
    }
    Ok(model)
}

fn schedule<'a>(options: &Options) -> Vec<Action<Trainer<'a>>> {
    let train = |stage, batch| Action::train(stage, batch, Ending::Update);
    let crowding = options.crowding;
    let usual = Batch::new(options.batch.into(), height_and_width(options.size))
        .with_objects(crowding.usual, crowding.usual);

    let mut actions = Vec::new();
    if options.gpus > 1 {
        actions.push(Action::Distribute);
    }
    if options.part == Some(PhaseFilter::Eval) {
        // One tiny step leaves the training state that validation finds.
        actions.push(train(Stage::Startup, Batch::new(1, [32, 32])));
    } else {
        actions.push(train(Stage::Startup, usual));
        actions.push(train(Stage::Steady, usual));
        if crowding.most > crowding.usual {
            let crowded = usual.with_objects(crowding.usual, crowding.most);
            actions.push(train(Stage::Crowded, crowded));
        }
    }
    if options.validation.is_some() {
        actions.push(Action::Validate);
        if options.part.is_none() {
            // The next epoch meets the cache that validation left.
            actions.push(train(Stage::Steady, usual));
        }
    }
    actions
}

fn cameras(options: &Options) -> usize {
    match options.network.detector.kind {
        Kind::Stereo3D => 2,
        Kind::Yolo3D | Kind::GroundAwareYolo3D => 1,
    }
}

/// A tensor of images for each camera.
fn upload_images(torch: &Torch, options: &Options, batch: Batch) -> Vec<Tensor> {
    torch.counting_as(Category::Inputs, || {
        (0..cameras(options))
            .map(|_| torch.empty(batch.shape(3), DType::F32))
            .collect()
    })
}

struct Trainer<'a> {
    options: &'a Options,
    anchors: Option<Anchors>,
    /// `Stereo3D` keeps its last one.
    depth_output: Option<Tensor>,
}

impl Hooks for Trainer<'_> {
    type Batch = Batch;

    fn policy(&self) -> Policy {
        Policy {
            amsgrad: self.options.optimizer.amsgrad,
            keep_inputs_until: KeepInputsUntil::Loss,
            ..Policy::default()
        }
    }

    fn optimizer(&self, torch: &Torch, weights: &Module) -> Optimizer {
        let chosen = &self.options.optimizer;
        let algorithm = chosen.algorithm.unwrap_or(Algorithm::Sgd);
        let decays = chosen.decays;
        Optimizer::new(torch, weights, algorithm, Groups::One { decays })
    }

    fn forward_reason(&self, step: &Step) -> Arc<str> {
        let depth = self.options.network.depth;
        let images = step.batch.images;
        let size = size_of(step.batch);
        format!("the peak is ResNet-{depth} on a batch of {images} at {size}").into()
    }

    /// The images of each camera, and after a stereo pair the true disparity.
    fn upload(&mut self, torch: &Torch, step: &Step, _: Vec<Tensor>) -> Vec<Tensor> {
        let mut inputs = upload_images(torch, self.options, step.batch);
        if self.options.network.detector.kind == Kind::Stereo3D {
            let [height, width] = step.batch.size.map(|side| side.div_ceil(DISPARITY_STRIDE));
            inputs.push(torch.counting_as(Category::Inputs, || {
                torch.empty([step.batch.images, height, width], DType::F32)
            }));
        }
        inputs
    }

    fn loss(&mut self, process: &Process, step: &Step) -> Result<Tensor> {
        let torch = &process.torch;
        let images = &process.inputs[..cameras(self.options)];
        let detector = &self.options.network.detector;
        let outputs = detector.forward(process.weights.root(), images);

        let reason = if step.stage == Stage::Crowded {
            let objects = step.batch.most;
            format!("label assignment peaks on an image with {objects} objects").into()
        } else {
            self.forward_reason(step)
        };
        torch.enter(step.stage, Phase::Loss, reason);
        let loss = torch.counting_as(Category::Loss, || {
            let anchors = self.anchors(torch, size_of(step.batch));
            let mut loss = detection_loss(&outputs.predictions, anchors, step.batch);
            if let Some(depth_output) = &outputs.depth_output {
                loss = loss + disparity_loss(depth_output);
            }
            loss
        });
        self.depth_output = outputs.depth_output.clone().map(Tensor::detach);
        Ok(loss)
    }

    fn update(&mut self, process: &mut Process) {
        let chosen = &self.options.optimizer;
        if chosen.algorithm.is_some() {
            process.optimizer.step();
        } else if chosen.decays {
            // SGD without momentum keeps no state, but its weight decay copies the gradients.
            drop(process.weights.copy_to(&process.torch, Category::Optimizer));
        }
    }

    /// Validation takes one image at a time.
    fn validate(&mut self, process: &Process) -> Result<()> {
        let Some(Validation {
            size,
            score_thr,
            candidates,
        }) = self.options.validation
        else {
            return Ok(());
        };
        let torch = &process.torch;
        let reason = format!("validation takes an image at {size}");
        torch.enter(Stage::Validation, Phase::Eval, reason);
        let images = upload_images(torch, self.options, Batch::new(1, height_and_width(size)));
        let detector = &self.options.network.detector;
        let outputs = process.evaluating(|model| detector.forward(model, &images));

        let reason =
            format!("score_thr={score_thr} can leave {candidates} boxes for NMS in validation");
        torch.enter(Stage::Validation, Phase::Eval, reason);
        torch.counting_as(Category::Loss, || {
            get_bboxes(&outputs.predictions, self.anchors(torch, size), candidates);
        });
        Ok(())
    }
}

impl Trainer<'_> {
    /// The head makes its anchors again when the size changes.
    fn anchors(&mut self, torch: &Torch, size: Size) -> &Anchors {
        let network = &self.options.network;
        let count = network.anchor_count(size);
        self.anchors.take_if(|anchors| anchors.count() != count);
        self.anchors
            .get_or_insert_with(|| Anchors::new(torch, count, network.classes))
    }
}

fn size_of(batch: Batch) -> Size {
    let [height, width] = batch.size.map(|side| side as u32);
    Size { width, height }
}
