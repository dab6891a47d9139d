//! The YOLO trainers draw their first batches on threads, and each thread keeps its images on the GPU meanwhile.

use crate::tensor::Tensor;
use crate::timeline::Category;

/// YOLOv5 and Ultralytics start three in a row. A plot takes about 0.1 s of a fast idle core, and the loader's workers
/// want the same cores, so on a slow machine all three can outlast the steps between them.
const AT_ONCE: usize = 3;

/// What the threads can hold during the step after `images`.
pub fn held(images: &Tensor) -> Vec<Tensor> {
    let earlier = (1..AT_ONCE).map(|_| {
        images
            .torch()
            .counting_as(Category::Inputs, || images.empty_like())
    });
    earlier.chain([images.clone()]).collect()
}
