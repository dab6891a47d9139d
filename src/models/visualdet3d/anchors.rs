//! `networks/heads/anchors.py`.

use crate::tensor::{DType, Tensor, Torch};

/// The distance, the angle's sine and cosine, and the three sides.
const PRIORS: u64 = 6;

/// What the module keeps on the GPU from its first call on.
pub struct Anchors {
    /// (anchors, 4).
    pub(super) boxes: Tensor,
    /// (anchors, classes, priors, 2).
    pub(super) mean_std: Tensor,
    _parts: [Tensor; 4],
}

impl Anchors {
    pub fn new(torch: &Torch, count: u64, classes: u64) -> Self {
        let [means, stds] = [(); 2].map(|()| torch.empty([classes, count, PRIORS], DType::F32));
        let mean_std = torch.empty([count, classes, PRIORS, 2], DType::F32);
        let boxes = torch.empty([count, 4], DType::F32);
        let [x_centres, y_centres] = [(); 2].map(|()| torch.empty([count], DType::F32));
        Self {
            boxes,
            mean_std,
            _parts: [means, stds, x_centres, y_centres],
        }
    }

    pub fn count(&self) -> u64 {
        self.boxes.shape()[0]
    }

    pub(super) fn classes(&self) -> u64 {
        self.mean_std.shape()[1]
    }

    /// Which anchors stand near the ground, by image. That depends on the dataset's priors, so all are taken to.
    pub(super) fn useful_mask(&self, images: u64) -> Tensor {
        let torch = self.boxes.torch();
        let _world_x_y_and_distance =
            [(); 3].map(|()| torch.empty([images, self.classes(), self.count()], DType::F32));
        torch.empty([images, self.count()], DType::Bool)
    }
}
