//! `ComputeLoss`, `ComputeLossOTA` and `ComputeLossAuxOTA` of `utils/loss.py`. YOLOv5 has only the first.

use super::{Head, Labels, TrueMasks, ota};
use crate::tensor::{DType, Operator, Tensor};

/// A match is looked for in its own cell and the two nearest, and for auxiliary heads in all four neighbours.
const CELLS: f64 = 3.0;
const AUXILIARY_CELLS: f64 = 5.0;
/// OTA keeps up to this many predictions for a label, and `train_aux.py` twice as many.
const TOP_K: u64 = 10;
/// The values that decoding a box and its complete IoU save for backward, counted in PyTorch 2.11.
pub(super) const SAVED_PER_BOX: u64 = 34;

#[derive(Clone, Copy)]
pub struct Criterion<'a> {
    pub head: &'a Head,
    pub ota: bool,
    pub anchor_t: f64,
    pub autoanchor: bool,
    /// Whether `fl_gamma` is above 0.
    pub focal: bool,
}

impl Criterion<'_> {
    /// `predictions` has the lead head's levels, then any auxiliary ones, or with `masks` the prototypes.
    pub fn loss(
        &self,
        predictions: &[Tensor],
        labels: Labels,
        mut masks: Option<&mut TrueMasks>,
    ) -> Tensor {
        let torch = predictions[0].torch();
        let (lead, rest) = predictions.split_at(self.head.anchors.len());
        let auxiliary = if masks.is_some() { &[] } else { rest };
        let _targets = torch.empty([labels.total(), 6], DType::F32);
        let refitted = labels
            .refitted(&self.head.anchors, self.anchor_t)
            .filter(|_| self.autoanchor);
        let anchors = refitted.as_ref().unwrap_or(&self.head.anchors);
        let matches: Vec<f64> = anchors
            .iter()
            .map(|level| labels.matches(level, self.anchor_t))
            .collect();
        let top_k = if auxiliary.is_empty() {
            TOP_K
        } else {
            2 * TOP_K
        };

        // For each level, the image, anchor, row and column of the predictions that meet a label.
        let assign = |cells: f64| -> Vec<Tensor> {
            let per_label: Vec<f64> = matches.iter().map(|matches| matches * cells).collect();
            let indices = |share: f64| -> Vec<Tensor> {
                let count =
                    |per_label: &f64| (per_label * share * labels.total() as f64).round() as u64;
                per_label
                    .iter()
                    .map(|per_label| torch.empty([4, count(per_label)], DType::I64))
                    .collect()
            };
            let candidates = indices(1.0);
            if !self.ota {
                return candidates;
            }
            ota::assign(lead, &per_label, labels);
            indices((top_k as f64 / per_label.iter().sum::<f64>()).min(1.0))
        };
        let for_auxiliary = if auxiliary.is_empty() {
            Vec::new()
        } else {
            assign(AUXILIARY_CELLS)
        };
        let for_lead = assign(CELLS);

        let mut loss = torch.empty([1], DType::F32);
        for (level, (predictions, indices)) in lead.iter().zip(&for_lead).enumerate() {
            loss = self.add_level(loss, predictions, indices, |loss, ps| match &mut masks {
                Some(masks) => {
                    masks.add_level(loss, ps.narrow(1, rest[0].shape()[1]), &rest[0], labels)
                }
                None => loss,
            });
            if let Some(predictions) = auxiliary.get(level) {
                loss = self.add_level(loss, predictions, &for_auxiliary[level], |loss, _| loss);
            }
        }
        loss
    }

    /// `add_masks` gets the loss so far and the matched predictions.
    fn add_level(
        &self,
        mut loss: Tensor,
        predictions: &Tensor,
        indices: &Tensor,
        add_masks: impl FnOnce(Tensor, Tensor) -> Tensor,
    ) -> Tensor {
        let objectness = || predictions.clone().select(4);
        let (tobj, count) = (objectness().empty_like(), indices.shape()[1]);
        if count > 0 {
            let ps = predictions.clone().index(indices);
            loss = loss
                + ps.clone()
                    .narrow(1, 4)
                    .fused([1], count.saturating_mul(SAVED_PER_BOX));
            if self.head.classes > 1 {
                let classes = ps.clone().narrow(1, self.head.classes);
                let t = classes.empty_like();
                loss = loss + self.cross_entropy(classes, t);
            }
            loss = add_masks(loss, ps);
        }
        loss + self.cross_entropy(objectness(), tobj)
    }

    fn cross_entropy(&self, logits: Tensor, truth: Tensor) -> Tensor {
        if !self.focal {
            return logits.binary_cross_entropy(truth, true);
        }
        let complement = |x: &Tensor| x.clone().map(Operator::Scale);
        let loss = logits.clone().binary_cross_entropy(truth.clone(), false);
        let probability = logits.map(Operator::Sigmoid);
        let p_t =
            truth.clone() * probability.clone() + complement(&truth) * complement(&probability);
        let (alpha_factor, modulating_factor) =
            (truth.empty_like(), complement(&p_t).map(Operator::Log));
        (loss * (alpha_factor.clone() * modulating_factor.clone())).reduce(Operator::Mean, None)
    }
}
