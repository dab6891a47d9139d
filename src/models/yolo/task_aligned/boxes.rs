//! `v8DetectionLoss` and `v8OBBLoss`: classes, complete IoU and the distribution focal loss.

use super::assigner::Assigner;
use super::{Objective, by_anchor};
use crate::models::yolo::loss::SAVED_PER_BOX;
use crate::models::yolo::releases::SEPARATE_OUTPUTS;
use crate::models::yolo::{Branch, Labels};
use crate::tensor::{DType, Operator, Tensor};

/// Turning a box by its angle saves the sine, the cosine and two offsets.
const SAVED_PER_ANGLE: u64 = 4;

impl Objective<'_> {
    /// The loss, and what the other tasks keep of the assignment.
    pub(super) fn detection(
        &self,
        branch: &Branch,
        angle: Option<Tensor>,
        assigner: Assigner,
    ) -> (Tensor, Vec<Tensor>) {
        let (torch, precision) = (branch.scores.torch(), branch.scores.dtype());
        let joined = (self.release < SEPARATE_OUTPUTS).then(|| {
            torch.no_grad(|| Tensor::cat(&[branch.boxes.clone(), branch.scores.clone()], 1))
        });
        let (pred_distri, pred_scores) = (by_anchor(&branch.boxes), by_anchor(&branch.scores));
        drop(joined);
        let pred_bboxes = self.decode(&pred_distri, angle);

        let target = {
            let _predictions = (pred_scores.empty_like(), pred_bboxes.empty_as(DType::F32));
            for &most in self.records {
                Assigner {
                    labels: Labels {
                        most,
                        ..self.labels
                    },
                    ..assigner
                }
                .assign(torch, precision, true);
            }
            assigner.assign(torch, precision, self.is_rare)
        };
        let bce_loss = pred_scores
            .clone()
            .binary_cross_entropy(target.scores.clone().to(precision), false);
        let mut loss = bce_loss.clone().reduce(Operator::Sum, None);

        let count = assigner.foreground();
        let (foreground, _in_cells) = (
            torch.empty([2, count], DType::I64),
            target.boxes.empty_like(),
        );
        drop(target.scores.clone().index(&foreground));
        loss = loss
            + pred_bboxes
                .clone()
                .index(&foreground)
                .fused([], count.saturating_mul(SAVED_PER_BOX));
        let _target_ltrb = (target.boxes.empty_like(), target.boxes.empty_like()).1;
        let distances = match self.head.reg_max {
            1 => pred_distri.clone().map(Operator::Scale).index(&foreground),
            bins => pred_distri
                .clone()
                .index(&foreground)
                .reshape([4 * count, bins])
                .softmax(),
        };
        // Each side keeps two bins' indices and weights.
        loss = loss + distances.fused([], count.saturating_mul(4 * 6));
        (
            loss,
            target.indices.into_iter().chain([target.boxes]).collect(),
        )
    }

    /// `bbox_decode`: each side is the mean of a distribution over `reg_max` bins.
    fn decode(&self, pred_distri: &Tensor, angle: Option<Tensor>) -> Tensor {
        let (torch, shape, bins) = (
            pred_distri.torch(),
            pred_distri.shape().with(2, 4),
            self.head.reg_max,
        );
        let mut distances = pred_distri.clone();
        if bins > 1 {
            let proj = torch.empty([bins, 1], pred_distri.dtype());
            distances = distances
                .reshape([shape.count(), bins])
                .softmax()
                .matmul(proj)
                .reshape(shape);
        }
        let Some(angle) = angle else {
            return distances.map(Operator::Shift).map(Operator::Shift);
        };
        let saved = torch.empty(shape.with(2, SAVED_PER_ANGLE), angle.dtype());
        torch.empty(shape.with(2, 5), distances.dtype()).made_from(
            &[&distances, &angle],
            &[&saved],
            Default::default(),
        )
    }
}
