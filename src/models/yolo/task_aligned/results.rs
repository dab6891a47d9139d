//! What the validators make of a batch's predictions. How many boxes pass `conf` depends on the weights, so every
//! image is taken to reach `max_det`, as it does early in a run.

use super::{ONE_TO_MANY, Objective};
use crate::models::yolo::mask_format::resize;
use crate::models::yolo::nms::MOST_BOXES;
use crate::models::yolo::{Task, non_max_suppression, releases};
use crate::tensor::DType::{self, Bool, F32, U8};
use crate::tensor::{Tensor, Torch};

/// The matrices that `batch_probiou` holds at once.
const PROBIOU_MATRICES: usize = 7;
/// The prototypes have this many times fewer pixels on a side than the input.
const PROTOTYPE_STRIDE: u64 = 4;
/// `process_mask_native` draws this many pixels at a time, and later half as many.
const PIXELS_AT_ONCE: u64 = 32_000_000;
/// To keep a replay quick, the images of a larger batch are taken several at a time.
const MOST_TURNS: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Detections {
    pub max_det: u64,
    /// With `save_json` or `save_txt`, the largest image file's (height, width). Masks are then drawn at the input's
    /// full size, and not at a quarter of it.
    pub saved_at: Option<[u64; 2]>,
}

impl Objective<'_> {
    /// `decoded` is (batch, values, anchors). Images go one at a time, so the most crowded stands for all.
    pub fn suppress(&self, decoded: &Tensor) {
        if self.head.task != Task::Obb {
            return non_max_suppression(decoded.clone().transpose(1, 2), self.head.classes);
        }
        // Every anchor that training matched is taken to pass, and each is compared with each.
        let count = self
            .batch
            .most
            .saturating_mul(ONE_TO_MANY.kept)
            .min(MOST_BOXES)
            .min(decoded.shape()[2]);
        drop([(); PROBIOU_MATRICES].map(|()| decoded.torch().empty([count, count], F32)));
    }

    /// The masks that `postprocess` returns. They last until the next batch has been through the network.
    pub fn predicted_masks(&self, torch: &Torch, detections: Detections) -> Vec<Tensor> {
        if self.head.task != Task::Segment || self.release < releases::DRAWS_BATCH {
            return Vec::new();
        }
        let dtype = if self.release >= releases::KEEPS_BYTES {
            U8
        } else {
            F32
        };
        // Only the last image's masks are drawn step by step.
        let others = self.batch.images - 1;
        let turns = others.min(MOST_TURNS);
        let count = |turn| detections.max_det.saturating_mul((others + turn) / turns);
        let mut masks: Vec<_> = (0..turns)
            .map(|turn| self.masks_of(torch, detections, count(turn), dtype))
            .collect();
        masks.push(self.draw(torch, detections).to(dtype));
        masks
    }

    /// `update_metrics`, for the most crowded image.
    pub fn score_masks(&self, torch: &Torch, detections: Detections) {
        if self.head.task != Task::Segment {
            return;
        }
        if self.release < releases::DRAWS_BATCH {
            let predicted = self.draw(torch, detections);
            let _truth = self.true_masks(torch, detections);
            // They go to the plots as bytes.
            drop(predicted.empty_as(U8));
            return;
        }
        let saved_at = if self.release >= releases::SCALES_ON_GPU {
            detections.saved_at
        } else {
            None
        };
        // The image before still has its masks at the size of its file.
        let _previous_masks =
            saved_at.map(|[height, width]| torch.empty([detections.max_det, height, width], U8));
        let _truth = self.true_masks(torch, detections);
        if self.release < releases::KEEPS_BYTES {
            return;
        }
        // Both `mask_iou` and `scale_masks` widen the predicted masks.
        let widened = self.masks_of(torch, detections, detections.max_det, F32);
        if let Some(file_size) = saved_at {
            drop(resize(widened, file_size).to(U8));
        }
    }

    /// The most crowded image's true masks, at the size of the predicted ones.
    fn true_masks(&self, torch: &Torch, detections: Detections) -> Tensor {
        let size = self.mask_size(detections);
        let [height, width] = self.masks.size(self.batch);
        let truth = torch.empty([self.batch.most, height, width], F32);
        if size != [height, width] || self.release >= releases::ALWAYS_RESIZES_TRUTH {
            return resize(truth, size);
        }
        truth
    }

    /// `process_mask` or `process_mask_native`, for one image.
    fn draw(&self, torch: &Torch, detections: Detections) -> Tensor {
        let [height, width] = self.batch.size.map(|side| side / PROTOTYPE_STRIDE);
        let mut masks = torch.empty([detections.max_det, height, width], F32);
        if detections.saved_at.is_some() {
            if self.release >= releases::DRAWS_IN_CHUNKS {
                return self.draw_in_chunks(&masks);
            }
            masks = resize(masks, self.batch.size);
        }
        if self.release >= releases::CROPS_IN_PLACE {
            return masks.to(U8);
        }
        // `crop_mask`.
        let inside = masks.empty_as(Bool);
        masks * inside
    }

    /// One chunk stands for all, beside the bytes that the others have left.
    fn draw_in_chunks(&self, logits: &Tensor) -> Tensor {
        let count = logits.shape()[0];
        let [height, width] = self.batch.size;
        let fills_result = self.release >= releases::DRAWS_INTO_RESULT;
        let at_once = if fills_result {
            PIXELS_AT_ONCE / 2 / (height * width + logits.shape()[1] * logits.shape()[2])
        } else {
            PIXELS_AT_ONCE / (height * width)
        };
        let drawn = logits.torch().empty([count, height, width], U8);
        let chunk = logits.clone().narrow(0, at_once.max(1).min(count));
        drop(resize(chunk, self.batch.size));
        // The older code joins its chunks at the end.
        if fills_result {
            drawn
        } else {
            drawn.empty_like()
        }
    }

    fn mask_size(&self, detections: Detections) -> [u64; 2] {
        let stride = if detections.saved_at.is_some() {
            1
        } else {
            PROTOTYPE_STRIDE
        };
        self.batch.size.map(|side| side / stride)
    }

    fn masks_of(&self, torch: &Torch, detections: Detections, count: u64, dtype: DType) -> Tensor {
        let [height, width] = self.mask_size(detections);
        torch.empty([count, height, width], dtype)
    }
}
