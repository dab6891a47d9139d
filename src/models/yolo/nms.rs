//! `non_max_suppression` of `utils/general.py`, as validation calls it.

use crate::tensor::{DType, Tensor};

/// `max_nms`. How many boxes pass `conf_thres` depends on the weights, so this many are assumed to.
pub(super) const MOST_BOXES: u64 = 30_000;

/// `boxes` is (batch, boxes, values). Images go one at a time, so one stands for all.
pub fn non_max_suppression(boxes: Tensor, classes: u64) {
    let torch = boxes.torch();
    let shape = boxes.shape();
    let _candidates = torch.empty([shape[0], shape[1]], DType::Bool);
    let image = boxes.clone().select(0).empty_like();
    let count = image.shape().with(1, classes).count().min(MOST_BOXES);
    let _detections = torch.empty([count, 6], DType::F32);
    // torchvision's kernel keeps one bit for every pair of boxes.
    drop(torch.empty([count, count.div_ceil(64)], DType::I64));
}
