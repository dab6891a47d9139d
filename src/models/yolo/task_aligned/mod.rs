//! The losses of Ultralytics' `utils/loss.py`, which all rest on the task-aligned assigner.

mod assigner;
mod boxes;
mod keypoints;
mod masks;
mod results;

use self::assigner::Assigner;
pub use self::assigner::Retry;
pub use self::results::Detections;
use super::{Branch, Dense, FreeHead, MaskFormat, Output, Task};
use crate::models::Batch;
use crate::tensor::{DType, Reduction, Scope, Tensor};
use crate::version::Version;

/// `topk` and `topk2`: how many anchors a label may take, and how many of them it keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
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

/// The loss of one batch.
#[derive(Clone, Copy)]
pub struct Objective<'a> {
    pub head: &'a FreeHead,
    /// The head's layer.
    pub scope: Scope<'a>,
    pub release: Version,
    pub masks: MaskFormat,
    pub batch: Batch,
    /// The (height, width) at which the loader drew the batch. `multi_scale` resizes the images, but not the masks.
    pub loaded_size: [u64; 2],
    /// The objects in the most crowded images of earlier batches, in rising order. What the assigner took for those
    /// batches is still in the cache.
    pub records: &'a [u64],
    /// Whether this batch is a rare one, so that a slow retry on the CPU does no harm.
    pub is_rare: bool,
}

impl Objective<'_> {
    pub fn loss(&self, output: &Output) -> Tensor {
        match output {
            Output::Logits(logits) => {
                let classes = logits.torch().empty([self.batch.images], DType::I64);
                logits.clone().cross_entropy(classes, Reduction::Mean)
            }
            Output::Queries(queries) => queries.loss(self.batch.objects()),
            Output::Dense(dense) => {
                let loss = self.branch(dense, &dense.one2many, ONE_TO_MANY);
                let Some(one2one) = &dense.one2one else {
                    return loss;
                };
                // The first branch has already left the earlier batches' blocks in the cache.
                let objective = Self {
                    records: &[],
                    ..*self
                };
                loss + objective.branch(dense, one2one, ONE_TO_ONE)
            }
        }
    }

    fn branch(&self, dense: &Dense, branch: &Branch, top_k: TopK) -> Tensor {
        let extra = branch.extra.as_ref().map(by_anchor);
        match (self.head.task, extra) {
            (Task::Segment, Some(pred_masks)) => {
                self.segmentation(dense, branch, pred_masks, top_k)
            }
            (Task::Pose, Some(pred_kpts)) => self.pose(dense, branch, pred_kpts, top_k),
            (_, angle) => {
                let assigner = self.assigner(dense, branch, top_k);
                let (loss, _assignment) = self.detection(branch, angle, assigner);
                loss
            }
        }
    }

    fn assigner<'a>(&self, dense: &'a Dense, branch: &'a Branch, top_k: TopK) -> Assigner<'a> {
        let scores = &branch.scores;
        Assigner {
            torch: scores.torch(),
            release: self.release,
            batch: self.batch,
            anchors: scores.shape()[2],
            levels: &dense.feats,
            classes: scores.shape()[1],
            precision: scores.dtype(),
            top_k,
            is_rotated: self.head.task == Task::Obb,
            pair_overlaps: None,
        }
    }
}

/// From (batch, values, anchors) to (batch, anchors, values).
fn by_anchor(x: &Tensor) -> Tensor {
    x.clone().permute(&[0, 2, 1]).contiguous()
}
