//! `v8PoseLoss`, and `PoseLoss26` with its residual log-likelihood.

use super::assigner::Assigner;
use super::{Objective, TopK, by_anchor};
use crate::models::yolo::{Branch, Dense, log_prob, releases};
use crate::tensor::{DType, Operator, Tensor};

/// Keypoint similarity holds the label's three values, and the predicted two with two temporaries.
const VALUES_PER_PAIR: u64 = 9;
/// `KeypointLoss` and the visibility loss save this many values for a keypoint.
const SAVED_PER_KEYPOINT: u64 = 7;
/// The error that `PoseLoss26` gives to its flow saves this many.
const SAVED_PER_ERROR: u64 = 4;

impl Objective<'_> {
    pub(super) fn pose(
        &self,
        dense: &Dense,
        branch: &Branch,
        mut pred_kpts: Tensor,
        top_k: TopK,
    ) -> Tensor {
        let torch = branch.scores.torch();
        let [points, _] = self.head.keypoints;
        let pred_sigma = branch.sigma.as_ref().map(by_anchor);
        if let Some(sigma) = &pred_sigma {
            pred_kpts = Tensor::cat(&[pred_kpts, sigma.clone()], 2);
        }

        let similarity = |assigner: &Assigner| {
            drop(torch.empty(
                [assigner.pairs_inside(), points, VALUES_PER_PAIR],
                DType::F32,
            ));
        };
        let mut assigner = self.assigner(dense, branch, top_k);
        let mut in_pixels = None;
        // `PoseTaskAlignedAssigner` needs the decoded keypoints.
        let assigns_by_keypoints = self.head.is_26 && self.release >= releases::KEYPOINT_ASSIGNER;
        if assigns_by_keypoints {
            pred_kpts = kpts_decode(pred_kpts);
            in_pixels = Some(torch.empty(pred_kpts.shape().with(2, 2 * points), pred_kpts.dtype()));
            assigner.pair_overlaps = Some(&similarity);
        }
        let (mut loss, _assignment) = self.detection(branch, None, assigner);
        drop(in_pixels);
        if !assigns_by_keypoints {
            pred_kpts = kpts_decode(pred_kpts);
        }

        // `calculate_keypoints_loss`.
        let count = assigner.foreground();
        let keypoints = count.saturating_mul(points);
        let pred_kpt = pred_kpts.index(&torch.empty([2, count], DType::I64));
        loss = loss
            + pred_kpt
                .clone()
                .fused([], keypoints.saturating_mul(SAVED_PER_KEYPOINT));
        if pred_sigma.is_none() || keypoints == 0 {
            return loss;
        }
        let error = pred_kpt.fused([keypoints, 2], keypoints.saturating_mul(SAVED_PER_ERROR));
        loss + log_prob(self.scope, error).reduce(Operator::Sum, None)
    }
}

/// It copies the keypoints, and scales the copy in place.
fn kpts_decode(pred_kpts: Tensor) -> Tensor {
    pred_kpts.map(Operator::Scale)
}
