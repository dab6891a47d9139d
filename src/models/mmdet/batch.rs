//! What a model is told about a batch besides its pixels: MMDetection's `batch_data_samples`.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use crate::tensor::{DType, Tensor, Torch};
use crate::timeline::{Category, Phase, Stage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// On MMCV's runner.
    Two,
    /// On MMEngine.
    Three,
}

/// How the loader keeps instance masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Masks {
    Bitmaps,
    Polygons,
}

/// Sizes are (height, width).
#[derive(Clone)]
pub struct Batch {
    pub release: Release,
    pub stage: Stage,
    /// At least 1.
    pub images: u64,
    /// The objects in every image but one.
    pub usual: u64,
    /// The objects in that one.
    pub most: u64,
    /// An image before padding.
    pub img_shape: [u64; 2],
    /// The network's input.
    pub pad_shape: [u64; 2],
    /// The image file, to which evaluation scales its masks.
    pub ori_shape: [u64; 2],
    pub masks: Masks,
    /// What a head keeps until the next step replaces it: `_raw_positive_infos`.
    pub kept: Rc<RefCell<Vec<Tensor>>>,
}

impl Batch {
    /// The objects in all images.
    pub fn objects(&self) -> u64 {
        self.usual * (self.images - 1) + self.most
    }

    /// Starts a section. `reason` ends the verdict's sentence if the peak falls in it.
    pub fn enter(&self, torch: &Torch, phase: Phase, reason: impl Into<Arc<str>>) {
        torch.enter(
            self.stage,
            if self.stage == Stage::Validation {
                Phase::Eval
            } else {
                phase
            },
            reason,
        );
    }

    /// Starts a section whose memory is the batch's feature maps.
    pub fn enter_plain(&self, torch: &Torch, phase: Phase) {
        let ([height, width], images) = (self.pad_shape, self.images);
        let what = match self.stage {
            Stage::Validation => "validation takes",
            Stage::LastBatch => "an epoch's leftover landscape and portrait images make",
            _ => "the peak is",
        };
        self.enter(
            torch,
            phase,
            format!("{what} a batch of {images} at {width} × {height}"),
        );
    }

    /// Starts a section of the loss, which adds `what` to the feature maps.
    pub(super) fn enter_loss(&self, torch: &Torch, what: &str) {
        let ([height, width], images) = (self.pad_shape, self.images);
        let batch = if self.stage == Stage::LastBatch {
            "an epoch's leftover batch"
        } else {
            "a batch"
        };
        self.enter(
            torch,
            Phase::Loss,
            format!("{batch} of {images} at {width} × {height} is held while {what}"),
        );
    }

    /// Runs a method under 2.x's `force_fp32`, which widens its arguments and leaves autocast. 3.x has none.
    pub(super) fn force_fp32<T>(
        &self,
        outs: &[Vec<Tensor>],
        method: impl FnOnce(&Vec<Vec<Tensor>>) -> T,
    ) -> T {
        let Some(torch) = outs.iter().flatten().next().map(Tensor::torch) else {
            return method(&outs.to_vec());
        };
        let widened = |kind: &Vec<Tensor>| {
            kind.iter()
                .map(|level| level.clone().to(DType::F32))
                .collect()
        };
        torch.counting_as(Category::Loss, || match self.release {
            Release::Two => torch.autocast(false, || method(&outs.iter().map(widened).collect())),
            Release::Three => method(&outs.to_vec()),
        })
    }

    /// A loop over the images, whose `body` takes an image's object count and returns what outlives its turn.
    /// Only the first and the last, which is the most crowded, are run. The others leave copies of the first's results.
    pub(super) fn each_image(&self, mut body: impl FnMut(u64) -> Vec<Tensor>) -> Vec<Tensor> {
        let mut results = if self.images > 1 {
            body(self.usual)
        } else {
            Vec::new()
        };
        let others = self.images.saturating_sub(2);
        let copies = |result: &Tensor| {
            result
                .torch()
                .empty([others, result.shape().count()], result.dtype())
        };
        results.extend(results.iter().map(copies).collect::<Vec<_>>());
        results.extend(body(self.most));
        results
    }
}
