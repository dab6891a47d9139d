//! The run of `DefaultTrainer`, cut down to the steps that differ in memory.

use std::sync::Arc;

use super::options::Options;
use crate::device::Chip;
use crate::error::{Error, Result};
use crate::memory::{Runtime, UpperMargin};
use crate::models::detectron2::{Batch, Pass, Work};
use crate::tensor::{Algorithm, Module, Optimizer, Torch};
use crate::timeline::{Category, Phase, Stage};
use crate::trainers::{Note, Part, Run};

const TINY: Batch = Batch {
    images: 1,
    size: [32, 32],
    usual: 1,
    most: 1,
};

impl Options {
    pub fn run(&self, model: String, notes: Vec<Note>, chip: Chip) -> Result<Run> {
        let cpu = Torch::cpu();
        let on_cpu = Module::new(&cpu);
        cpu.no_grad(|| {
            self.detector.loss(
                on_cpu.root(),
                &cpu,
                &Pass {
                    batch: TINY,
                    enter: &|_| {},
                },
            )
        });
        if let Some(fault) = cpu.take_fault() {
            let next_step = "Check the channel counts and norms under MODEL";
            return Err(Error::new(
                format!("A layer of this model cannot run: {fault}"),
                next_step,
            ));
        }

        let torch = Torch::new(self.torch, chip);
        let weights = on_cpu.copy_to(&torch, Category::Weights);
        let mut optimizer = Optimizer::new(&torch, &weights, Algorithm::Sgd, self.groups);
        if self.gpus > 1 {
            optimizer.distribute();
        }
        let mut trainer = Trainer {
            options: self,
            torch,
            weights,
            optimizer,
        };
        trainer.run();
        Ok(Run {
            model,
            parameters: on_cpu.parameter_count(),
            classes: self.classes,
            batch: self.batch,
            input_size: self.padded(self.train_size),
            crowding: Some(self.crowding),
            runtime: Runtime::PyTorch {
                version: self.torch,
                benchmark: self.benchmark,
                processes: self.gpus,
                upper_margin: UpperMargin(7),
            },
            timeline: trainer.torch.take_timeline(),
            notes,
        })
    }
}

struct Trainer<'a> {
    options: &'a Options,
    torch: Torch,
    weights: Module,
    optimizer: Optimizer,
}

impl Trainer<'_> {
    fn run(&mut self) {
        let (options, crowding) = (self.options, self.options.crowding);
        if options.part == Some(Part::Eval) {
            // One tiny step leaves the training state that evaluation finds.
            self.train(Stage::Startup, TINY);
            return self.evaluate();
        }
        let (images, size) = (options.batch.into(), options.train_size);
        let usual = Batch {
            images,
            size,
            usual: crowding.usual,
            most: crowding.usual,
        };
        self.train(Stage::Startup, usual);
        self.train(Stage::Steady, usual);
        if crowding.most > crowding.usual {
            self.train(
                Stage::Crowded,
                Batch {
                    usual: crowding.beside,
                    most: crowding.most,
                    ..usual
                },
            );
        }
        if options.part.is_none() {
            self.evaluate();
        }
        // Training goes on in the cache that those left.
        self.train(Stage::Steady, usual);
    }

    fn train(&mut self, stage: Stage, batch: Batch) {
        let (torch, options) = (&self.torch, self.options);
        let activations: Arc<str> = format!(
            "the peak is a batch of {} at {}",
            batch.images,
            options.padded(batch.size)
        )
        .into();
        let enter = |work| match work {
            Work::Features | Work::Rois => torch.enter(stage, Phase::Forward, activations.clone()),
            Work::DenseLoss => torch.enter(
                stage,
                Phase::Loss,
                "the focal loss scores every anchor for every class",
            ),
            Work::Bitmasks => torch.enter(
                stage,
                Phase::Loss,
                "bitmask labels copy a whole image for every RoI",
            ),
            Work::AnchorMatching { objects } => {
                torch.enter(
                    stage,
                    Phase::Loss,
                    format!("anchor matching peaks on an image with {objects} objects"),
                );
            }
        };
        enter(Work::Features);
        let pass = Pass {
            batch,
            enter: &enter,
        };
        let loss = torch.autocast(options.amp, || {
            options.detector.loss(self.weights.root(), torch, &pass)
        });
        // The last step's gradients lived through this forward pass.
        self.optimizer.zero_grad();
        torch.enter(stage, Phase::Backward, activations);
        loss.backward();
        torch.enter(stage, Phase::Step, "the peak is the optimizer's step");
        self.optimizer.step();
    }

    /// In single precision, whatever training uses.
    fn evaluate(&self) {
        let (torch, options) = (&self.torch, self.options);
        self.weights.set_training(false);
        for &(images, size) in &options.tests {
            torch.enter(
                Stage::Validation,
                Phase::Eval,
                format!(
                    "evaluation takes a batch of {images} at {}",
                    options.padded(size)
                ),
            );
            let batch = Batch {
                images,
                size,
                usual: 0,
                most: 0,
            };
            torch.no_grad(|| options.detector.infer(self.weights.root(), torch, batch));
        }
        self.weights.set_training(true);
    }
}
