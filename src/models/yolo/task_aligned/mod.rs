//! The losses of Ultralytics' `utils/loss.py`, which all rest on the task-aligned assigner.

mod assigner;
mod boxes;
mod keypoints;
mod masks;
mod results;

use self::assigner::Assigner;
pub use self::assigner::Retry;
pub use self::results::Detections;
use super::{Branch, Dense, FreeHead, Labels, Output, Task};
use crate::tensor::{DType, Scope, Tensor};
use crate::version::Version;

/// The anchors that a label may take, and how many of them it keeps.
#[derive(Clone, Copy)]
struct TopK {
    considered: u64,
    kept: u64,
}

const ONE_TO_MANY: TopK = TopK {
    considered: 10,
    kept: 10,
};
const ONE_TO_ONE: TopK = TopK {
    considered: 7,
    kept: 1,
};

/// How the loader draws the instances' masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MaskFormat {
    /// `overlap_mask`: one map of indices for an image, not a mask for each label.
    pub overlap: bool,
    /// `mask_ratio`, at least 1.
    pub ratio: u64,
}

/// The loss of one batch.
#[derive(Clone, Copy)]
pub struct Objective<'a> {
    pub head: &'a FreeHead,
    /// The head's layer.
    pub scope: Scope<'a>,
    pub release: Version,
    pub masks: MaskFormat,
    pub labels: Labels,
    /// The (height, width) at which the loader drew the batch. `multi_scale` resizes the images, but not the masks.
    pub loaded_size: [u64; 2],
    /// The most crowded images of earlier batches, rising. Their assigners' blocks are still in the cache.
    pub records: &'a [u64],
    /// Whether this batch is a rare one, for which a detour over the CPU is no harm.
    pub is_rare: bool,
}

impl Objective<'_> {
    pub fn loss(&self, output: &Output) -> Tensor {
        match output {
            Output::Logits(logits) => logits
                .clone()
                .cross_entropy(logits.torch().empty([self.labels.images], DType::I64), true),
            Output::Queries(queries) => queries.loss(self.labels.total()),
            Output::Dense(dense) => {
                let loss = self.branch(dense, &dense.one2many, ONE_TO_MANY);
                let one2one = dense.one2one.iter();
                one2one.fold(loss, |loss, branch| {
                    loss + Self {
                        records: &[],
                        ..*self
                    }
                    .branch(dense, branch, ONE_TO_ONE)
                })
            }
        }
    }

    fn branch(&self, dense: &Dense, branch: &Branch, top_k: TopK) -> Tensor {
        let extra = branch.extra.as_ref().map(by_anchor);
        match (self.head.task, extra) {
            (Task::Segment, Some(coefficients)) => {
                self.segmentation(dense, branch, coefficients, top_k)
            }
            (Task::Pose, Some(points)) => self.pose(dense, branch, points, top_k),
            (_, angle) => {
                self.detection(branch, angle, self.assigner(dense, branch, top_k))
                    .0
            }
        }
    }

    fn assigner<'a>(&self, dense: &'a Dense, branch: &Branch, top_k: TopK) -> Assigner<'a> {
        let shape = branch.scores.shape();
        let (release, labels, is_rotated) =
            (self.release, self.labels, self.head.task == Task::Obb);
        Assigner {
            release,
            labels,
            anchors: shape[2],
            levels: &dense.feats,
            classes: shape[1],
            top_k,
            is_rotated,
            pairs: None,
        }
    }
}

/// From (batch, values, anchors) to (batch, anchors, values).
fn by_anchor(x: &Tensor) -> Tensor {
    x.clone().permute(&[0, 2, 1]).contiguous()
}
