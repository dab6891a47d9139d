//! `RetinaHead` (Lin et al., 2017).

use super::decode::Decoder;
use super::multi_apply;
use crate::models::mmdet::anchor_head::AnchorHead;
use crate::models::mmdet::blocks::{Tower, predictor};
use crate::models::mmdet::{DenseHead, Outs, Samples};
use crate::tensor::{Scope, Tensor};

pub struct RetinaHead {
    pub base: AnchorHead,
    pub in_channels: Vec<u64>,
    pub tower: Tower,
    pub decoder: Decoder,
}

impl DenseHead for RetinaHead {
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        let anchors = self.base.generator.per_cell(0);
        let scores = anchors * self.base.cls_out_channels;
        multi_apply(x, &self.in_channels, |_, x| {
            let cls_feat = self.tower.forward(m.child("cls_convs"), x.clone());
            let reg_feat = self.tower.forward(m.child("reg_convs"), x.clone());
            let cls_score = predictor(m.child("retina_cls"), &cls_feat, scores, 3);
            let bbox_pred = predictor(m.child("retina_reg"), &reg_feat, anchors * 4, 3);
            vec![cls_score, bbox_pred]
        })
    }

    fn loss_by_feat(&self, outs: &Outs, samples: &Samples) -> Tensor {
        self.base.loss_by_feat(&outs[0], &outs[1], samples)
    }

    fn predict_by_feat(&self, outs: &Outs, samples: &Samples) {
        self.decoder
            .predict(&outs[0], self.base.cls_out_channels, samples);
    }
}
