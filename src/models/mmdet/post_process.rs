//! Sorting and non-maximum suppression, as heads use them.

use crate::models::vision::nms;
use crate::tensor::{DType, Tensor, Torch};

/// MMCV's `batched_nms` takes one class at a time from this many boxes on.
const SPLIT_THR: u64 = 10_000;

/// `scores.sort()`. CUB's radix sort holds a second copy of the keys and indices.
pub(super) fn sort(scores: &Tensor) -> (Tensor, Tensor) {
    let sorted = || scores.clone().top(0, scores.shape()[0]);
    let (result, _buffers) = (sorted(), sorted());
    result
}

/// Of `boxes`, up to `in_one_class` share a class or a level.
pub(super) fn batched_nms(torch: &Torch, boxes: u64, in_one_class: u64) {
    let _decoded_and_shifted = [(); 2].map(|()| torch.empty([boxes, 4], DType::F32));
    let at_once = if boxes < SPLIT_THR {
        boxes
    } else {
        in_one_class.max(SPLIT_THR - 1)
    };
    nms(torch, at_once);
}
