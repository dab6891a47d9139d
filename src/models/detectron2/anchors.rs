//! What the RPN and RetinaNet share: matching objects to anchors, and regressing boxes from them.

use super::{Pass, Work};
use crate::models::vision::nms;
use crate::tensor::{DType, Operator, Tensor, Torch};
use crate::timeline::Category;

/// torchvision takes more boxes than this one class at a time.
const MOST_BOXES_AT_ONCE: u64 = 25_000;

/// A head's map as (images, anchors, values), which copies it.
pub(super) fn per_anchor(map: &Tensor, values: u64) -> Tensor {
    let shape = map.shape();
    let anchors = shape[1] / values;
    let cells = shape[2].saturating_mul(shape[3]);
    let split = map
        .clone()
        .reshape([shape[0], anchors, values, cells])
        .permute(&[0, 3, 1, 2]);
    split.reshape([shape[0], cells.saturating_mul(anchors), values])
}

/// The anchors of one image, on all levels.
pub(super) fn count(levels: &[Tensor]) -> u64 {
    levels
        .iter()
        .fold(0, |count, level| count.saturating_add(level.shape()[1]))
}

/// `pairwise_iou`. Its peak is the two corners of every intersection, with their difference.
pub(super) fn pairwise_iou(torch: &Torch, objects: u64, boxes: u64) {
    let corner = || torch.empty([objects, boxes, 2], DType::F32);
    drop(corner() - corner());
}

/// `label_anchors`: each anchor's label and box. Images go one at a time, so only one with `objects` is followed.
pub(super) fn label(
    torch: &Torch,
    objects: u64,
    anchors: u64,
    label_type: DType,
    pass: &Pass,
) -> [Tensor; 2] {
    (pass.enter)(Work::AnchorMatching { objects });
    torch.counting_as(Category::Loss, || {
        let images = pass.batch.images;
        let _anchors_of_all_levels = torch.empty([anchors, 4], DType::F32);
        let targets = [
            torch.empty([images, anchors], label_type),
            torch.empty([images, anchors, 4], DType::F32),
        ];
        pairwise_iou(torch, objects, anchors);
        targets
    })
}

/// `_dense_box_regression_loss`. An IoU loss decodes every anchor, and so saves six values for each.
pub(super) fn box_loss(deltas: &[Tensor], is_iou_loss: bool) -> Tensor {
    let torch = deltas[0].torch();
    let shape = deltas[0].shape().with(1, count(deltas));
    let _targets = torch.empty(shape, DType::F32);
    let saved = if is_iou_loss {
        shape.without(2).count().saturating_mul(6)
    } else {
        0
    };
    Tensor::cat(deltas, 1)
        .fused([1], saved)
        .reduce(Operator::Sum, None)
}

/// `batched_nms` over `boxes` in `classes` classes or levels.
pub(super) fn batched_nms(torch: &Torch, boxes: u64, classes: u64) {
    let at_once = if boxes > MOST_BOXES_AT_ONCE {
        boxes.div_ceil(classes)
    } else {
        boxes
    };
    drop(nms(torch, at_once));
}
