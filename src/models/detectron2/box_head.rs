//! `FastRCNNConvFCHead` and `FastRCNNOutputLayers`, with the dropout layers that MaskAL adds to them.

use super::anchors::batched_nms;
use super::layers::Tower;
use crate::tensor::{DType, Operator, Reduction, Scope, Tensor};
use crate::timeline::Category;

#[derive(Clone, Debug, PartialEq)]
pub struct BoxHead {
    pub convs: Tower,
    pub fcs: Vec<u64>,
    pub dropout: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Predictor {
    pub classes: u64,
    pub class_agnostic: bool,
    /// A sigmoid for each class in place of a softmax.
    pub sigmoid: bool,
    pub dropout: bool,
    pub score_thresh: f64,
}

/// Class scores and box deltas, a row for each RoI.
pub(super) type Predictions = [Tensor; 2];

impl BoxHead {
    /// The caller holds `crops` until it returns.
    pub(super) fn forward(&self, m: Scope, crops: &Tensor) -> Tensor {
        let x = self.convs.forward(m, "conv", crops.clone()).flatten(1);
        self.fcs.iter().enumerate().fold(x, |x, (index, &width)| {
            x.dropout_if(m, self.dropout)
                .linear(m.numbered("fc", index + 1), width, true)
                .map(Operator::Relu)
        })
    }
}

impl Predictor {
    pub(super) fn forward(self, m: Scope, x: Tensor) -> Predictions {
        let boxes = if self.class_agnostic { 1 } else { self.classes };
        let x = x.dropout_if(m, self.dropout);
        let scores = x
            .clone()
            .linear(m.child("cls_score"), self.classes + 1, true);
        let deltas = x
            .dropout_if(m, self.dropout)
            .linear(m.child("bbox_pred"), 4 * boxes, true);
        [scores, deltas]
    }

    pub(super) fn loss(self, [scores, deltas]: &Predictions) -> Tensor {
        let torch = scores.torch();
        torch.counting_as(Category::Loss, || {
            let classification = if self.sigmoid {
                scores
                    .clone()
                    .binary_cross_entropy(scores.empty_like(), Reduction::Mean)
            } else {
                let gt_classes = torch.empty([scores.shape()[0]], DType::I64);
                scores.clone().cross_entropy(gt_classes, Reduction::Mean)
            };
            classification + deltas.clone().fused([1], 0).reduce(Operator::Sum, None)
        })
    }

    /// `fast_rcnn_inference`. Gives the most candidates that can pass the threshold. A softmax sums to one, so
    /// only so many classes of an RoI can pass.
    pub(super) fn infer(self, [scores, deltas]: &Predictions) -> u64 {
        let torch = scores.torch();
        let passing = if self.sigmoid {
            self.classes
        } else {
            self.classes.min((1.0 / self.score_thresh.max(0.0)) as u64)
        };
        let candidates = scores.shape()[0].saturating_mul(passing.max(1));
        torch.counting_as(Category::Loss, || {
            let _probabilities = scores.empty_like();
            // Decoding holds about three times its result.
            let _boxes = [(); 3].map(|()| deltas.empty_like());
            let _filter_inds = torch.empty([candidates, 2], DType::I64);
            let _boxes_and_scores = torch.empty([candidates, 5], DType::F32);
            batched_nms(torch, candidates, self.classes);
        });
        candidates
    }
}
