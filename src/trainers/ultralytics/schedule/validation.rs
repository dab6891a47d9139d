//! What follows an epoch: validation, saving a checkpoint, and emptying the cache.

use super::{Trainer, new_batch};
use crate::error::Result;
use crate::models::Batch;
use crate::models::yolo::{HeadKind, releases};
use crate::tensor::DType;
use crate::timeline::{Category, Phase, Stage};
use crate::trainers::common::training::Process;

impl Trainer<'_> {
    pub(super) fn end_epoch(&self, process: &Process) -> Result<()> {
        let options = self.options;
        let size = options.validation_input;
        let [usual, most] = options.crowding.validation;
        let batch = new_batch(options, options.validation_batch(), size).with_objects(usual, most);
        let mut reason = format!("validation takes {} images at {size}", batch.images);
        if let Some(key) = options.saves_masks {
            reason += &format!(", and {key} draws their masks at full size");
        }
        process.torch.enter(Stage::Validation, Phase::Eval, reason);
        if options.release >= releases::EMPTIES_BEFORE_VALIDATION {
            process.torch.empty_cache_above(50);
        }

        if self.validates_half_copy() {
            process.averaged().convert(DType::F16, Category::Ema);
        }
        self.validate_batch(process, batch)?;
        if self.validates_half_copy() {
            process.averaged().convert(DType::F32, Category::Ema);
        }
        self.save_model(process);
        process
            .torch
            .empty_cache_above(self.most_cached_after_epoch());
        Ok(())
    }

    /// Older releases convert the EMA to half precision, and newer ones run it under autocast.
    fn validates_half_copy(&self) -> bool {
        self.options.autocasts() && self.options.release < releases::VALIDATES_IN_AUTOCAST
    }

    /// One turn of the validator's loop, which starts with the masks of the turn before.
    fn validate_batch(&self, process: &Process, batch: Batch) -> Result<()> {
        let torch = &process.torch;
        let options = self.options;
        let model = process.averaged().root();
        let objective = self.objective(model, batch);
        let predict_masks = || {
            torch.counting_as(Category::Loss, || {
                objective.predicted_masks(torch, options.detections)
            })
        };

        let previous_masks = predict_masks();
        let dtype = if options.autocasts() {
            DType::F16
        } else {
            DType::F32
        };
        let inputs = self.preprocess_batch(torch, batch, batch.size, dtype);
        let autocasts = options.autocasts() && !self.validates_half_copy();
        let (output, decoded) = torch.autocast(autocasts, || -> Result<_> {
            let (output, decoded) = self.forward(model, &inputs[0], batch)?;
            drop(previous_masks);
            torch.counting_as(Category::Loss, || objective.loss(&output));
            Ok((output, decoded))
        })?;

        if options.model.head == HeadKind::Free
            && let Some(decoded) = &decoded
        {
            torch.counting_as(Category::Loss, || objective.suppress(decoded));
        }
        let _masks = predict_masks();
        drop((output, decoded));
        torch.counting_as(Category::Loss, || {
            objective.score_masks(torch, options.detections)
        });
        Ok(())
    }

    fn save_model(&self, process: &Process) {
        let torch = &process.torch;
        let reason = "saving a checkpoint copies the EMA and the optimizer's state";
        torch.enter(Stage::Validation, Phase::Eval, reason);
        let ema_copy = torch.counting_as(Category::Ema, || {
            torch.empty([process.averaged().parameter_count()], DType::F16)
        });
        let state_copy = if self.options.release >= releases::COPIES_STATE {
            process.optimizer.copy_state()
        } else {
            Vec::new()
        };
        drop((ema_copy, state_copy));
    }

    /// The percentage of the card above which `_clear_memory` empties the cache.
    fn most_cached_after_epoch(&self) -> u8 {
        if self.options.release >= releases::KEEPS_HALF {
            50
        } else if self.options.release >= releases::KEEPS_CACHE {
            90
        } else {
            0
        }
    }
}
