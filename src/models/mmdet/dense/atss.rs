//! `ATSSHead` (Zhang et al., 2020) and `GFLHead` (Li et al., 2020), which share `ATSSAssigner`.

use super::decode::Decoder;
use super::{
    count_priors, get_targets, loss_on_positives, multi_apply, per_row, positive_rows,
    quality_focal, scale,
};
use crate::models::mmdet::assigner::bbox_overlaps;
use crate::models::mmdet::blocks::{Tower, predictor};
use crate::models::mmdet::losses::{Loss, total};
use crate::models::mmdet::maps::by_rows;
use crate::models::mmdet::{DenseHead, Outs, Samples};
use crate::tensor::{DType, Operator, Scope, Tensor};

/// An anchor's target is the anchor, a label, its weight, a box and its weights.
const TARGET_FLOATS: u64 = 15;

#[derive(Clone, Copy)]
pub enum AtssKind {
    Atss {
        pred_kernel_size: u64,
        loss_cls: Loss,
        loss_centerness: Loss,
    },
    /// Each side of a box is a distribution over `reg_max + 1` bins.
    Gfl { bins: u64 },
}

pub struct AtssHead {
    pub kind: AtssKind,
    pub in_channels: Vec<u64>,
    pub cls_out_channels: u64,
    pub anchors_per_cell: u64,
    pub tower: Tower,
    /// How many candidates an object has on each level.
    pub topk: u64,
    pub loss_bbox: Loss,
    pub decoder: Decoder,
}

impl AtssHead {
    fn forward_single(&self, m: Scope, level: usize, x: &Tensor) -> Vec<Tensor> {
        let (kernel, bins) = match self.kind {
            AtssKind::Atss {
                pred_kernel_size, ..
            } => (pred_kernel_size, 1),
            AtssKind::Gfl { bins } => (3, bins),
        };
        let predict = |name, feat: &Tensor, values: u64| {
            predictor(m.child(name), feat, self.anchors_per_cell * values, kernel)
        };
        let cls_feat = self.tower.forward(m.child("cls_convs"), x.clone());
        let reg_feat = self.tower.forward(m.child("reg_convs"), x.clone());
        let cls_score = predict("cls", &cls_feat, self.cls_out_channels);
        let bbox_pred = scale(m, level, predict("reg", &reg_feat, 4 * bins));
        let mut outs = vec![cls_score, bbox_pred];
        if let AtssKind::Atss { .. } = self.kind {
            outs.push(predict("centerness", &reg_feat, 1));
        }
        outs
    }

    fn loss_by_feat_single(&self, outs: &Outs, level: usize, positives: u64) -> Vec<Tensor> {
        let cls_score = by_rows(&outs[0][level], self.cls_out_channels);
        match self.kind {
            AtssKind::Atss {
                loss_cls,
                loss_centerness,
                ..
            } => {
                let labels = per_row(&cls_score, DType::I64);
                let label_weights = per_row(&cls_score, DType::F32);
                vec![
                    loss_cls.forward(cls_score.contiguous(), labels, Some(label_weights)),
                    loss_on_positives(self.loss_bbox, &by_rows(&outs[1][level], 4), positives),
                    loss_on_positives(loss_centerness, &by_rows(&outs[2][level], 1), positives),
                ]
            }
            AtssKind::Gfl { bins } => {
                let bbox_pred = by_rows(&outs[1][level], 4 * bins);
                let corners = positive_rows(&bbox_pred, positives);
                // `weight_targets`
                drop(cls_score.clone().detach().map(Operator::Sigmoid));
                // `Integral` and the two cross entropies of `distribution_focal_loss` each save a softmax.
                let saved = corners.shape().count().saturating_mul(3);
                let boxes = corners.clone().fused(corners.shape().with(1, 4), saved);
                vec![
                    loss_on_positives(self.loss_bbox, &boxes, positives),
                    quality_focal::loss(&cls_score, positives),
                ]
            }
        }
    }
}

impl DenseHead for AtssHead {
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        multi_apply(x, &self.in_channels, |level, x| {
            self.forward_single(m, level, x)
        })
    }

    fn loss_by_feat(&self, outs: &Outs, samples: &Samples) -> Tensor {
        let torch = outs[0][0].torch();
        let anchors = count_priors(&outs[0], self.cls_out_channels);
        // `ATSSAssigner.assign` has its peak in `bbox_overlaps`. It holds fewer matrices afterwards.
        let assign = |objects| drop(bbox_overlaps(torch, anchors, objects));
        let _targets = get_targets(torch, samples, anchors, TARGET_FLOATS, assign);
        let positives = samples.batch.objects().saturating_mul(self.topk);
        let mut losses = Vec::new();
        for level in 0..outs[0].len() {
            losses.extend(self.loss_by_feat_single(outs, level, positives));
        }
        total(&losses)
    }

    fn predict_by_feat(&self, outs: &Outs, samples: &Samples) {
        self.decoder
            .predict(&outs[0], self.cls_out_channels, samples);
    }
}
