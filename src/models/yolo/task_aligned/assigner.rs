//! `TaskAlignedAssigner` of `utils/tal.py`. It weighs every label against every anchor, for the whole batch at
//! once, and pads each image's labels to the most crowded one's.
//!
//! Methods and variables have upstream's names. Only tensors with a value for each anchor are followed.

use super::TopK;
use crate::models::Batch;
use crate::models::yolo::matching::BoxSizes;
use crate::models::yolo::releases::{
    CPU_RETRY, CPU_RETRY_WITH_ANY_TORCH, LEAN_ASSIGNER, SPARSE_ASSIGNER,
};
use crate::tensor::DType::{self, Bool, F32, I64, U8};
use crate::tensor::{Tensor, Torch};
use crate::timeline::Category;
use crate::version::{TorchVersion, Version};

/// The first PyTorch that has `torch.OutOfMemoryError`.
const NAMES_THE_ERROR: TorchVersion = TorchVersion(2, 4);
/// The values that are alive for each pair at the end of `bbox_iou`, beside the two boxes.
const IOU_VALUES: u64 = 14;

/// What the assigner does when the whole batch does not fit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    Never,
    OnCpu,
    ByImage,
}

impl Retry {
    pub fn with_torch(release: Version, torch: TorchVersion) -> Self {
        // The first releases with a retry catch the error by a name that older PyTorch lacks, and so fail as before.
        let catches_error = release >= CPU_RETRY_WITH_ANY_TORCH || torch >= NAMES_THE_ERROR;
        if release >= SPARSE_ASSIGNER {
            Self::ByImage
        } else if release >= CPU_RETRY && catches_error {
            Self::OnCpu
        } else {
            Self::Never
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Assigner<'a> {
    pub torch: &'a Torch,
    pub release: Version,
    pub batch: Batch,
    /// In one image, on all levels together.
    pub anchors: u64,
    /// The head's input maps.
    pub levels: &'a [Tensor],
    pub classes: u64,
    /// The type of the predicted scores.
    pub precision: DType,
    pub top_k: TopK,
    pub is_rotated: bool,
    /// What a subclass allocates in `pair_overlaps`, beyond the IoU of the boxes.
    pub pair_overlaps: Option<&'a dyn Fn(&Assigner)>,
}

pub(super) struct Assignment {
    /// (batch, anchors, classes).
    pub target_scores: Tensor,
    /// (batch, anchors, 4 or 5).
    pub target_bboxes: Tensor,
    /// `target_gt_idx`, `target_labels` and `fg_mask`: each anchor's label, its class, and whether it has one.
    pub indices: [Tensor; 3],
}

impl Assigner<'_> {
    /// How many anchors get a label, in an image with this many labels. Labels are spread evenly over the levels, and
    /// those that want the same anchor share it.
    pub fn matches(&self, labels: u64) -> u64 {
        let per_label = BoxSizes::of(self.batch).anchors_inside(self.anchors, self.top_k.kept);
        let wanted_per_level = labels as f64 * per_label / self.levels.len() as f64;
        let taken = |level: &Tensor| {
            let anchors = level.shape()[2] as f64 * level.shape()[3] as f64;
            // The share of anchors that at least one of so many random draws hits.
            let share = -(-wanted_per_level / anchors).exp_m1();
            anchors * share
        };
        self.levels.iter().map(taken).sum::<f64>().round() as u64
    }

    /// How many anchors of the whole batch get a label.
    pub fn foreground(&self) -> u64 {
        self.matches(self.batch.usual) * (self.batch.images - 1) + self.matches(self.batch.most)
    }

    /// How many pairs there are of a label and an anchor inside its box.
    pub fn pairs_inside(&self) -> u64 {
        let per_label = BoxSizes::of(self.batch).anchors_inside(self.anchors, self.anchors);
        (self.batch.objects() as f64 * per_label) as u64
    }

    /// A value for each label and anchor: (batch, labels, anchors). These tensors are what makes the assigner large.
    pub fn per_pair(&self, dtype: DType) -> Tensor {
        self.torch
            .empty([self.batch.images, self.batch.most, self.anchors], dtype)
    }

    /// (batch, labels, anchors, values).
    fn floats_per_pair(&self, values: u64) -> Tensor {
        self.torch.empty(
            [self.batch.images, self.batch.most, self.anchors, values],
            F32,
        )
    }

    /// (pairs inside boxes, values).
    fn per_pair_inside(&self, values: u64, dtype: DType) -> Tensor {
        self.torch.empty([self.pairs_inside(), values], dtype)
    }

    /// (batch, anchors, values).
    fn per_anchor(&self, values: u64, dtype: DType) -> Tensor {
        self.torch
            .empty([self.batch.images, self.anchors, values], dtype)
    }

    /// `forward`. Where it can retry, its first attempt counts as cache, because the run survives if that fails.
    /// A retry on the CPU is slow, so it is only relied on for a batch that `is_rare`.
    pub fn assign(&self, is_rare: bool) -> Assignment {
        let retry = Retry::with_torch(self.release, self.torch.version());
        let retries_by_image = retry == Retry::ByImage && self.batch.images > 1;
        let retries_on_cpu = retry == Retry::OnCpu && is_rare;
        if !retries_by_image && !retries_on_cpu {
            return self.attempt();
        }
        self.torch
            .counting_as(Category::Cache, || drop(self.attempt()));

        let (indices, target_bboxes) = self.indices_and_boxes();
        let results = Assignment {
            target_scores: self.per_anchor(self.classes, F32),
            target_bboxes,
            indices,
        };
        if retries_by_image {
            let most_crowded_image = Self {
                batch: self.batch.with_images(1),
                ..*self
            };
            drop(most_crowded_image.attempt());
        }
        results
    }

    /// `_forward`.
    fn attempt(&self) -> Assignment {
        let (mask_pos, mut align_metric, _overlaps) = self.get_pos_mask();
        let mask_pos = self.select_highest_overlaps(mask_pos);
        let (indices, target_bboxes) = self.indices_and_boxes();
        let one_hot = self.one_hot_targets();
        if self.release < SPARSE_ASSIGNER {
            // `align_metric * pos_overlaps / (pos_align_metrics + eps)`. Newer releases do this in place.
            let product = align_metric.empty_like();
            align_metric = product.empty_like();
        }
        // `target_scores * norm_align_metric`.
        let target_scores = one_hot.empty_as(F32);
        drop((align_metric, mask_pos));
        Assignment {
            target_scores,
            target_bboxes,
            indices,
        }
    }

    /// Returns `mask_pos`, `align_metric` and `overlaps`.
    fn get_pos_mask(&self) -> (Tensor, Tensor, Tensor) {
        let _mask_in_gts = self.select_candidates_in_gts();
        let (align_metric, overlaps) = if self.release >= SPARSE_ASSIGNER {
            self.get_sparse_box_metrics()
        } else {
            self.get_box_metrics()
        };
        let mask_topk = self.select_topk_candidates();
        if self.release >= SPARSE_ASSIGNER {
            // The masks are multiplied in place.
            return (mask_topk, align_metric, overlaps);
        }
        // `mask_topk * mask_in_gts * mask_gt`.
        let product = mask_topk.empty_like();
        let mask_pos = product.empty_like();
        (mask_pos, align_metric, overlaps)
    }

    /// Which anchors lie inside which boxes.
    fn select_candidates_in_gts(&self) -> Tensor {
        if self.is_rotated {
            return self.select_candidates_in_rotated_gts();
        }
        if self.release >= SPARSE_ASSIGNER {
            // `mask = x - left > eps`, and then `mask &= …` in the same way for each other side.
            let is_past_side = || self.floats_per_pair(1).empty_as(Bool);
            let mask = is_past_side();
            drop(is_past_side());
            mask
        } else if self.release >= LEAN_ASSIGNER {
            // `((xy_centers - lt > eps) & (rb - xy_centers > eps)).all(3)`.
            let is_after_lt = self.floats_per_pair(2).empty_as(Bool);
            let is_before_rb = self.floats_per_pair(2).empty_as(Bool);
            let _is_between = is_after_lt * is_before_rb;
            self.per_pair(Bool)
        } else {
            // `cat((xy_centers - lt, rb - xy_centers))`, and then `bbox_deltas.amin(3).gt_(eps)`.
            let _bbox_deltas = Tensor::cat(&[self.floats_per_pair(2), self.floats_per_pair(2)], 3);
            self.floats_per_pair(1)
        }
    }

    /// `RotatedTaskAlignedAssigner` projects each anchor on two sides of each box.
    fn select_candidates_in_rotated_gts(&self) -> Tensor {
        // `(ap * side).sum(dim=-1)`.
        let dot_with_side = || {
            let _product = self.floats_per_pair(2);
            self.floats_per_pair(1)
        };
        let _ap = self.floats_per_pair(2);
        let _ap_dot_ab = dot_with_side();
        let _ap_dot_ad = dot_with_side();
        self.per_pair(Bool)
    }

    /// Returns `align_metric` and `overlaps`, as releases before `SPARSE_ASSIGNER` make them.
    fn get_box_metrics(&self) -> (Tensor, Tensor) {
        // The argument `mask_in_gts * mask_gt`, which `mask_gt.bool()` replaces.
        let argument = self.per_pair(F32);
        let _mask_gt = self.per_pair(Bool);
        drop(argument);
        let overlaps = self.per_pair(F32);
        let bbox_scores = self.per_pair(self.precision);

        // `pd_scores[ind[0], :, ind[1]][mask_gt]`. Indexing by a mask first finds its true entries.
        let scores_by_label = self.per_pair(self.precision);
        let true_entries = self.per_pair_inside(3, I64);
        drop((scores_by_label, true_entries));

        let _pd_boxes = self.per_pair_inside(4, F32);
        let _gt_boxes = self.per_pair_inside(4, F32);
        drop(self.per_pair_inside(IOU_VALUES, F32));

        // `bbox_scores.pow(alpha) * overlaps.pow(beta)`. Autocast widens the operand of a power.
        let widened_scores = bbox_scores.clone().to(F32);
        let _scores_power = self.per_pair(F32);
        let _overlaps_power = self.per_pair(F32);
        drop(widened_scores);
        let align_metric = self.per_pair(F32);
        (align_metric, overlaps)
    }

    /// The newer `get_box_metrics`, which scores only the pairs inside boxes.
    fn get_sparse_box_metrics(&self) -> (Tensor, Tensor) {
        // The argument `mask_in_gts * mask_gt`, and `mask_gt.bool()`.
        let _argument = self.per_pair(F32);
        let _mask_gt = self.per_pair(Bool);
        let _indices = self.per_pair_inside(3, I64);
        let _bbox_scores = self.per_pair_inside(1, self.precision);

        // `iou_calculation`.
        let gt_bboxes = self.per_pair_inside(4, F32);
        let pd_bboxes = self.per_pair_inside(4, F32);
        let iou_temporaries = self.per_pair_inside(IOU_VALUES, F32);
        drop((gt_bboxes, pd_bboxes, iou_temporaries));

        let _overlap_and_align_values = self.per_pair_inside(2, F32);
        if let Some(pair_overlaps) = self.pair_overlaps {
            pair_overlaps(self);
        }
        let align_metric = self.per_pair(F32);
        let overlaps = self.per_pair(F32);
        (align_metric, overlaps)
    }

    fn select_topk_candidates(&self) -> Tensor {
        let count_tensor = self.per_pair(U8);
        // `count_tensor > 1`.
        drop(self.per_pair(Bool));
        if self.release >= SPARSE_ASSIGNER {
            count_tensor
        } else {
            count_tensor.to(F32)
        }
    }

    /// Returns the new `mask_pos`, in which each anchor has at most one label.
    fn select_highest_overlaps(&self, mask_pos: Tensor) -> Tensor {
        // `fg_mask = mask_pos.sum(-2)`. A sum of bytes widens them first.
        let widened = (self.release >= SPARSE_ASSIGNER).then(|| self.per_pair(I64));
        let fg_mask = self.per_anchor(1, I64);
        drop((widened, fg_mask));

        let is_max_overlaps = mask_pos.empty_like();
        // `torch.where(mask_multi_gts, is_max_overlaps, mask_pos)`.
        let new_mask_pos = mask_pos.empty_like();
        if self.top_k.kept != self.top_k.considered {
            let masked_align_metric = self.per_pair(F32);
            let topk_idx = mask_pos.empty_like();
            drop((masked_align_metric, topk_idx));
        }
        drop((mask_pos, is_max_overlaps));
        new_mask_pos
    }

    /// The first part of `get_targets`: `Assignment::indices` and `target_bboxes`.
    fn indices_and_boxes(&self) -> ([Tensor; 3], Tensor) {
        let indices = [I64, I64, Bool].map(|dtype| self.per_anchor(1, dtype));
        let box_values = if self.is_rotated { 5 } else { 4 };
        (indices, self.per_anchor(box_values, F32))
    }

    /// The rest of `get_targets`: `target_scores`, with zeros for the anchors that have no label.
    fn one_hot_targets(&self) -> Tensor {
        if self.release >= LEAN_ASSIGNER {
            // `target_scores * (fg_mask[:, :, None] > 0)`.
            let target_scores = self.per_anchor(self.classes, U8);
            return target_scores.empty_like();
        }
        // `torch.where(fg_scores_mask > 0, target_scores, 0)`.
        let target_scores = self.per_anchor(self.classes, I64);
        let _fg_scores_mask = target_scores.empty_as(F32);
        let _is_foreground = target_scores.empty_as(Bool);
        target_scores.empty_like()
    }
}
