//! Sorting and non-maximum suppression, as heads use them.

use crate::models::vision::nms;
use crate::tensor::{DType, Tensor, Torch};

/// From this many boxes on, MMCV's `batched_nms` takes one class at a time.
const SPLIT_THR: u64 = 10_000;

/// `scores.sort()`. CUB's radix sort holds a second copy of the keys and indices.
pub fn sort(scores: &Tensor) {
    let count = scores.shape()[0];
    let _sorted = scores.clone().top(0, count);
    let _buffers = scores.clone().top(0, count);
}

/// MMCV's `batched_nms` on `boxes` boxes, of which up to `in_one_class` share a class or a level.
pub fn batched_nms(torch: &Torch, boxes: u64, in_one_class: u64) {
    let _decoded_and_shifted = [(); 2].map(|()| torch.empty([boxes, 4], DType::F32));
    let at_once = if boxes < SPLIT_THR {
        boxes
    } else {
        in_one_class.max(SPLIT_THR - 1)
    };
    nms(torch, at_once);
}
