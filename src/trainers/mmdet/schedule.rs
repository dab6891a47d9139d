//! The run of `tools/train.py`, cut down to the steps that differ in memory.

use super::config::Generation;
use super::recipe::Recipe;
use crate::device::Chip;
use crate::models::mmdet::{Batch, Release};
use crate::tensor::{DType, Module, Optimizer, Tensor, Torch};
use crate::timeline::{Category, Phase, Stage, Timeline};
use crate::trainers::Part;

/// SSD512's last layer needs this much.
const SMALL_SIDE: u64 = 512;

/// The timeline and the parameter count, or the shape that PyTorch would refuse.
pub(super) fn replay(recipe: &Recipe, chip: Chip) -> Result<(Timeline, u64), String> {
    let usual = recipe.batch(&recipe.train, recipe.train.image, Stage::Startup);
    let cpu = Torch::cpu();
    let on_cpu = Module::new(&cpu);
    cpu.no_grad(|| {
        recipe
            .model
            .loss(on_cpu.root(), &images(&cpu, &usual), &usual)
    });
    usual.kept.take();
    cpu.take_fault().map_or(Ok(()), Err)?;

    let torch = Torch::new(recipe.torch, chip);
    let weights = on_cpu.copy_to(&torch, Category::Weights);
    let mut optimizer = Optimizer::new(
        &torch,
        &weights,
        recipe.optimization.algorithm,
        recipe.optimization.groups,
    );
    if recipe.gpus > 1 {
        optimizer.distribute();
    }
    let ema = recipe.ema.then(|| weights.copy_to(&torch, Category::Ema));
    let mut runner = Runner {
        torch,
        recipe,
        weights,
        ema,
        optimizer,
        maxima: None,
    };
    runner.run(&usual);
    runner.torch.take_fault().map_or_else(
        || Ok((runner.torch.take_timeline(), on_cpu.parameter_count())),
        Err,
    )
}

/// The network's input. 2.x normalises and pads in the loader's workers, and 3.x on the GPU.
fn images(torch: &Torch, batch: &Batch) -> Tensor {
    let stack =
        |[height, width]: [u64; 2], dtype| torch.empty([batch.images, 3, height, width], dtype);
    torch.counting_as(Category::Inputs, || {
        let _loaded_normalised_and_padded = (batch.release == Release::Three).then(|| {
            [
                stack(batch.img_shape, DType::U8),
                stack(batch.img_shape, DType::F32),
                stack(batch.pad_shape, DType::F32),
            ]
        });
        stack(batch.pad_shape, DType::F32)
    })
}

struct Runner<'a> {
    torch: Torch,
    recipe: &'a Recipe,
    weights: Module,
    ema: Option<Module>,
    optimizer: Optimizer,
    /// The third value that `amsgrad` keeps for each parameter.
    maxima: Option<Module>,
}

impl Runner<'_> {
    fn run(&mut self, usual: &Batch) {
        let recipe = self.recipe;
        let batch = |image, stage| Batch {
            kept: usual.kept.clone(),
            ..recipe.batch(&recipe.train, image, stage)
        };
        let (image, accumulates) = (recipe.train.image, recipe.optimization.accumulation > 1);
        if recipe.part == Some(Part::Eval) {
            // A step on one image, no larger than the network needs, leaves the training state that validation finds.
            let shape = usual.pad_shape.map(|side| side.min(SMALL_SIDE));
            self.train(
                &Batch {
                    images: 1,
                    usual: 1,
                    most: 1,
                    img_shape: shape,
                    pad_shape: shape,
                    ..usual.clone()
                },
                true,
            );
            return self.validate();
        }
        self.train(usual, true);
        // While gradients accumulate, most batches start with those of the last.
        self.train(&batch(image, Stage::Steady), !accumulates);
        if recipe.crowding.most > recipe.crowding.usual {
            self.train(&batch(image, Stage::Crowded), !accumulates);
        }
        if let (Some(mixed), None) = (recipe.train.mixed, recipe.part) {
            self.train(&batch(mixed, Stage::LastBatch), !accumulates);
        }
        if accumulates {
            self.train(&batch(image, Stage::Steady), true);
        }
        self.validate();
    }

    fn train(&mut self, batch: &Batch, updates: bool) {
        let (torch, optimization) = (&self.torch, self.recipe.optimization);
        // MMCV's plain hook clears the gradients only once the next loss is there.
        let clears_late =
            self.recipe.generation == Generation::Two && optimization.accumulation == 1;
        batch.enter_plain(torch, Phase::Forward);
        let inputs = images(torch, batch);
        let loss = torch.autocast(optimization.amp, || {
            self.recipe.model.loss(self.weights.root(), &inputs, batch)
        });
        let _until_the_update = Some(inputs).filter(|_| batch.release == Release::Three);

        batch.enter_plain(torch, Phase::Backward);
        if clears_late {
            self.optimizer.zero_grad();
        }
        loss.backward();
        if updates {
            batch.enter(torch, Phase::Step, "the peak is the optimizer's step");
            if optimization.amsgrad {
                self.maxima
                    .get_or_insert_with(|| self.weights.copy_to(torch, Category::Optimizer));
            }
            self.optimizer.step();
            if !clears_late {
                self.optimizer.zero_grad();
            }
        }
        self.ema.iter().for_each(Module::update_average);
    }

    fn validate(&self) {
        let (torch, recipe) = (&self.torch, self.recipe);
        let Some(loader) = &recipe.validation else {
            return;
        };
        let batch = recipe.batch(loader, loader.image, Stage::Validation);
        batch.enter_plain(torch, Phase::Eval);
        self.weights.set_training(false);
        let predict = || {
            recipe
                .model
                .predict(self.weights.root(), &images(torch, &batch), &batch)
        };
        torch.no_grad(|| torch.autocast(recipe.validates_in_half, predict));
    }
}
