//! `RPNHead` (Ren et al., 2015).

use super::anchor_head::AnchorHead;
use super::blocks::predictor;
use super::conv_module::ConvModule;
use super::maps::{check_channels, saturating_sum};
use super::post_process::{batched_nms, sort};
use super::{DenseHead, Outs, Samples};
use crate::tensor::{DType, Operator, Scope, Tensor};

pub struct RpnHead {
    pub base: AnchorHead,
    pub in_channels: u64,
    pub feat_channels: u64,
    pub num_convs: usize,
    pub test_proposals: Proposals,
}

/// The limits on how many boxes become proposals.
#[derive(Clone, Copy, Debug)]
pub struct Proposals {
    /// On each level, before suppression.
    pub nms_pre: u64,
    pub max_per_img: u64,
}

impl RpnHead {
    /// `RPNHead._predict_by_feat_single`. Returns how many proposals an image has. Every image takes the same memory
    /// and leaves almost none, so one stands for all.
    pub(super) fn propose(&self, outs: &Outs, limits: Proposals) -> u64 {
        let torch = outs[0][0].torch();
        let counts = self.base.anchors_by_level(&outs[0]);
        let _priors = torch.empty([saturating_sum(counts.iter().copied()), 4], DType::F32);

        // Levels are sorted one at a time, so only the largest matters.
        let largest = counts.iter().copied().max().unwrap_or_default();
        let _bbox_pred = torch.empty([largest, 4], outs[1][0].dtype());
        sort(&torch.empty([largest], outs[0][0].dtype()));

        let boxes = saturating_sum(counts.iter().map(|&count| count.min(limits.nms_pre)));
        batched_nms(torch, boxes, largest.min(limits.nms_pre));
        boxes.min(limits.max_per_img)
    }

    /// Returns one level's scores and boxes.
    fn forward_single(&self, m: Scope, x: &Tensor) -> (Tensor, Tensor) {
        let anchors = self.base.generator.per_cell(0);
        let conv = if self.num_convs > 1 {
            ConvModule::RELU.copying()
        } else {
            ConvModule::LINEAR
        };
        let x = conv
            .stack(
                m.child("rpn_conv"),
                x.clone(),
                self.feat_channels,
                self.num_convs,
            )
            .map(Operator::Relu);
        let cls_score = predictor(
            m.child("rpn_cls"),
            &x,
            anchors * self.base.cls_out_channels,
            1,
        );
        let bbox_pred = predictor(m.child("rpn_reg"), &x, anchors * 4, 1);
        (cls_score, bbox_pred)
    }
}

impl DenseHead for RpnHead {
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        if !self.base.check_levels(x)
            || !check_channels(&x[..1], "model.rpn_head.in_channels", &[self.in_channels])
        {
            return Outs::new();
        }
        let (cls_scores, bbox_preds) = x.iter().map(|level| self.forward_single(m, level)).unzip();
        vec![cls_scores, bbox_preds]
    }

    fn loss_by_feat(&self, outs: &Outs, samples: &Samples) -> Tensor {
        self.base.loss_by_feat(&outs[0], &outs[1], samples)
    }

    fn predict_by_feat(&self, outs: &Outs, _: &Samples) {
        self.propose(outs, self.test_proposals);
    }
}
