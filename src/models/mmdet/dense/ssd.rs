//! `SSDHead` (Liu et al., 2016), which SSDLite uses too.

use super::decode::Decoder;
use super::{as_rows, flatten_levels, multi_apply};
use crate::bytes::Bytes;
use crate::models::mmdet::anchor_head::AnchorHead;
use crate::models::mmdet::blocks::{Tower, predictor};
use crate::models::mmdet::losses::{Loss, total};
use crate::models::mmdet::{DenseHead, Outs, Samples};
use crate::tensor::{DType, Scope, Tensor, Window};

pub struct SsdHead {
    pub base: AnchorHead,
    pub in_channels: Vec<u64>,
    pub tower: Tower,
    pub decoder: Decoder,
}

impl SsdHead {
    /// One level's class or box branch, which predicts `values` for each anchor.
    fn branch(&self, m: Scope, level: usize, x: &Tensor, values: u64) -> Tensor {
        let m = m.item(level);
        let conv = self.tower.conv;
        let mut feat = self.tower.forward(m, x.clone());
        if conv.separable {
            feat = conv
                .module
                .depthwise(m.child("depthwise"), feat, Window::same(3, 1));
        }
        let kernel = if conv.separable { 1 } else { 3 };
        let channels = self.base.generator.per_cell(level) * values;
        predictor(m.child("predictor"), &feat, channels, kernel)
    }
}

impl DenseHead for SsdHead {
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        multi_apply(x, &self.in_channels, |level, x| {
            let cls_score = self.branch(m.child("cls_convs"), level, x, self.base.cls_out_channels);
            let bbox_pred = self.branch(m.child("reg_convs"), level, x, 4);
            vec![cls_score, bbox_pred]
        })
    }

    fn loss_by_feat(&self, outs: &Outs, samples: &Samples) -> Tensor {
        let targets = self.base.get_targets(&outs[0], samples);
        let cls_scores = flatten_levels(&outs[0], self.base.cls_out_channels);
        let bbox_preds = flatten_levels(&outs[1], 4);
        let _all_labels = targets.labels.empty_like();
        let _all_label_weights = targets.label_weights.empty_like();
        let _all_anchors = bbox_preds.empty_like();

        // `loss_by_feat_single` takes one image at a time. Backward frees each image's log-softmax as it makes that
        // image's gradient, and then stacks the gradients.
        let log_softmax = cls_scores.empty_as(DType::F32);
        let loss_cls = targets.label_weights.empty_like().made_from(
            &[&cls_scores],
            &[&log_softmax],
            Bytes::ZERO,
        );
        let bbox_targets = as_rows(&targets.bbox_targets.empty_like());
        let bbox_weights = as_rows(&targets.bbox_weights.empty_like());
        let loss_bbox =
            Loss::SmoothL1.forward(as_rows(&bbox_preds), bbox_targets, Some(bbox_weights));
        total(&[loss_bbox, loss_cls])
    }

    fn predict_by_feat(&self, outs: &Outs, samples: &Samples) {
        self.decoder
            .predict(&outs[0], self.base.cls_out_channels, samples);
    }
}
