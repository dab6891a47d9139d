//! YOLOv5's masks: the loss of `utils/segment/loss.py`, and what `segment/val.py` does with an image.

use super::mask_format::{MaskFormat, resize};
use crate::bytes::Bytes;
use crate::models::Batch;
use crate::tensor::{DType, Operator, Reduction, Tensor, Torch};

/// What a match keeps of each mask pixel until backward: the logit, the truth, and whether it is in the box.
const SAVED_PER_PIXEL: u64 = 4 + 4 + 1;
/// To keep a replay quick, what the images of a larger batch save is merged into this many allocations.
const MOST_PIECES: u64 = 128;
/// `max_det`.
const DETECTIONS: u64 = 300;

/// A batch's true masks on the GPU, and the loss's variables that outlive a turn of its loop.
pub struct TrueMasks {
    drawn: Tensor,
    overlap: bool,
    resized: Option<Tensor>,
    mask_gti: Option<Tensor>,
}

impl TrueMasks {
    pub fn upload(torch: &Torch, batch: Batch, format: MaskFormat) -> Self {
        let [height, width] = batch.size.map(|side| side / format.ratio);
        let drawn = torch
            .empty([format.maps(batch), height, width], DType::U8)
            .to(DType::F32);
        Self {
            drawn,
            overlap: format.overlap,
            resized: None,
            mask_gti: None,
        }
    }

    /// Adds one level's loss. `coefficients` has a row for each match of the batch, and `prototypes` is
    /// (batch, count, height, width).
    pub(super) fn add_level(
        &mut self,
        mut loss: Tensor,
        coefficients: Tensor,
        prototypes: &Tensor,
        batch: Batch,
    ) -> Tensor {
        let torch = prototypes.torch();
        let size = prototypes.shape();
        if self.drawn.shape()[1..] != size[2..] && self.resized.is_none() {
            self.resized = Some(torch.empty([self.drawn.shape()[0], size[2], size[3]], DType::F32));
        }
        let per_label = coefficients.shape()[0] as f64 / batch.objects() as f64;
        let matches = |labels: u64| (per_label * labels as f64).round() as u64;

        // Of all images but the last two, only what they leave behind counts.
        let earlier = batch.images.saturating_sub(2);
        if earlier > 0 && coefficients.requires_grad() {
            let pieces = earlier.min(MOST_PIECES);
            let pixels = matches(earlier * batch.usual).saturating_mul(size[2] * size[3]);
            let piece = |_| torch.empty([pixels / pieces, SAVED_PER_PIXEL], DType::U8);
            let saved: Vec<Tensor> = (0..pieces).map(piece).collect();
            loss = loss.empty_like().made_from(
                &[&loss],
                &saved.iter().collect::<Vec<_>>(),
                Bytes::ZERO,
            );
        }
        let last_two = batch.with_images(batch.images.min(2)).objects_by_image();
        for count in last_two.map(matches).filter(|&count| count > 0) {
            loss = loss + self.image_loss(&coefficients, prototypes.clone().select(0), count);
        }
        loss
    }

    /// `single_mask_loss`, for `count` of the matches.
    fn image_loss(&mut self, coefficients: &Tensor, prototypes: Tensor, count: u64) -> Tensor {
        let torch = coefficients.torch();
        let size = prototypes.shape();
        let shape = size.with(0, count);
        // Without overlap, the masks of the whole batch's matches are gathered first.
        let chosen = if self.overlap {
            torch.empty(shape, DType::Bool)
        } else {
            torch.empty(size.with(0, coefficients.shape()[0]), DType::F32)
        };
        let truth = self.mask_gti.insert(torch.empty(shape, DType::F32)).clone();
        drop(chosen);
        let own = coefficients
            .clone()
            .index(&torch.empty([1, count], DType::I64));
        let logits = own.matmul(prototypes.flatten(1)).reshape(shape);
        let loss = logits.clone().binary_cross_entropy(truth, Reduction::None);
        crop(loss.clone()).reduce(Operator::Mean, None)
    }

    /// `process_mask` and `process_batch` for an image with `labels` objects. Images go one at a time.
    pub fn evaluate(&self, prototypes: &Tensor, labels: u64) {
        let torch = prototypes.torch();
        let size = prototypes.shape().without(0);
        let predicted = crop(
            torch
                .empty(size.with(0, DETECTIONS), DType::F32)
                .map(Operator::Sigmoid),
        );
        let mut truth = torch.empty(self.drawn.shape().with(0, labels), DType::F32);
        if self.overlap {
            let _is_own = truth.empty_as(DType::Bool);
            truth = truth.empty_like();
        }
        if truth.shape()[1..] != size[1..] {
            resize(truth, [size[1], size[2]]);
        }
        drop(predicted);
    }
}

/// `crop_mask`.
fn crop(masks: Tensor) -> Tensor {
    // The four sides are compared one at a time, so two masks of flags live at once.
    let inside = masks.empty_as(DType::Bool).empty_like();
    masks * inside
}
