//! How a YOLO loader draws the true masks of a batch.

use crate::models::Batch;
use crate::tensor::{DType, Operator, Tensor, Torch};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MaskFormat {
    /// Whether an image has one map of object numbers, and not a mask for each object.
    pub overlap: bool,
    /// The masks have this many times fewer pixels on a side than the images. At least 1.
    pub ratio: u64,
}

impl MaskFormat {
    /// How many maps a batch has.
    pub(super) fn maps(self, batch: Batch) -> u64 {
        if self.overlap {
            batch.images
        } else {
            batch.objects()
        }
    }

    /// The (height, width) of Ultralytics' masks.
    pub(super) fn size(self, batch: Batch) -> [u64; 2] {
        batch.size.map(|side| (side / self.ratio).max(1))
    }

    /// Ultralytics' `batch["masks"]`.
    pub fn truth(self, torch: &Torch, batch: Batch, dtype: DType) -> Tensor {
        let [height, width] = self.size(batch);
        torch.empty([self.maps(batch), height, width], dtype)
    }
}

/// Resizes masks of shape (count, height, width) as the channels of one image, as the validators do.
pub(super) fn resize(masks: Tensor, size: [u64; 2]) -> Tensor {
    masks
        .unsqueeze(0)
        .interpolate(Operator::UpsampleBilinear, size)
        .select(0)
}
