//! `v8PoseLoss`, and `PoseLoss26` with its residual log-likelihood.

use super::assigner::Assigner;
use super::{Objective, TopK, by_anchor};
use crate::models::yolo::{Branch, Dense, log_prob, releases};
use crate::tensor::{DType, Operator, Tensor, Torch};

/// Keypoint similarity holds the label's three values, and the predicted two with two temporaries.
const VALUES_PER_PAIR: u64 = 9;
/// `KeypointLoss` and the visibility loss save this many values for a keypoint.
const SAVED_PER_KEYPOINT: u64 = 7;

impl Objective<'_> {
    pub(super) fn pose(
        &self,
        dense: &Dense,
        branch: &Branch,
        mut pred_kpts: Tensor,
        top_k: TopK,
    ) -> Tensor {
        let (torch, [points, _]) = (branch.scores.torch(), self.head.keypoints);
        let pred_sigma = branch.sigma.as_ref().map(by_anchor);
        if let Some(sigma) = &pred_sigma {
            pred_kpts = Tensor::cat(&[pred_kpts, sigma.clone()], 2);
        }
        let similarity = |torch: &Torch, assigner: &Assigner| {
            torch.empty([assigner.inside(), points, VALUES_PER_PAIR], DType::F32);
        };
        let (mut assigner, mut in_pixels) = (self.assigner(dense, branch, top_k), None);
        let decodes_first = self.head.is_26 && self.release >= releases::KEYPOINT_ASSIGNER;
        if decodes_first {
            pred_kpts = pred_kpts.map(Operator::Scale);
            in_pixels = Some(torch.empty(pred_kpts.shape().with(2, 2 * points), pred_kpts.dtype()));
            assigner.pairs = Some(&similarity);
        }
        let (loss, _assignment) = self.detection(branch, None, assigner);
        drop(in_pixels);
        if !decodes_first {
            pred_kpts = pred_kpts.map(Operator::Scale);
        }

        let count = assigner.foreground();
        let (pred_kpt, keypoints) = (
            pred_kpts.index(&torch.empty([2, count], DType::I64)),
            count.saturating_mul(points),
        );
        let loss = loss
            + pred_kpt
                .clone()
                .fused([], keypoints.saturating_mul(SAVED_PER_KEYPOINT));
        if pred_sigma.is_none() || keypoints == 0 {
            return loss;
        }
        loss + log_prob(
            self.scope,
            pred_kpt.fused([keypoints, 2], keypoints.saturating_mul(4)),
        )
        .reduce(Operator::Sum, None)
    }
}
