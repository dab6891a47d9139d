//! `BBoxHead` and `ConvFCBBoxHead`, which classify and refine RoIs.

use super::Outs;
use super::anchor_head::SAVED_BY_DECODE;
use super::conv_module::ConvModule;
use super::losses::Loss;
use super::maps::check_channels;
use super::post_process::batched_nms;
use crate::tensor::{DType, Operator, Scope, Tensor, Torch};

/// At its peak, `delta2bbox` holds this many floats for each box.
const ALIVE_IN_DECODE: u64 = 28;

/// How many convolutions a branch has, and how many linear layers follow them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Branch {
    pub convs: usize,
    pub fcs: usize,
}

impl Branch {
    pub const EMPTY: Self = Self { convs: 0, fcs: 0 };
}

pub struct BboxHead {
    pub in_channels: u64,
    /// What a fault calls `in_channels`.
    pub in_channels_key: String,
    pub classes: u64,
    /// How many boxes it predicts for each RoI.
    pub boxes: u64,
    pub with_avg_pool: bool,
    pub shared: Branch,
    pub cls: Branch,
    pub reg: Branch,
    pub conv: ConvModule,
    pub conv_out_channels: u64,
    pub fc_out_channels: u64,
    pub reg_decoded_bbox: bool,
    pub loss_cls: Loss,
    pub loss_bbox: Loss,
}

impl BboxHead {
    /// Returns the class scores, then the boxes.
    pub(super) fn forward(&self, m: Scope, x: Tensor) -> Outs {
        check_channels(
            std::slice::from_ref(&x),
            &self.in_channels_key,
            &[self.in_channels],
        );
        let mut x = self.branch(m, ["shared_convs", "shared_fcs"], self.shared, x);
        if self.cls == Branch::EMPTY && self.reg == Branch::EMPTY {
            x = self.flatten(x);
        }
        let x_cls = self.branch(m, ["cls_convs", "cls_fcs"], self.cls, x.clone());
        let cls_score = self
            .flatten(x_cls)
            .linear(m.child("fc_cls"), self.classes + 1, true);
        let x_reg = self.branch(m, ["reg_convs", "reg_fcs"], self.reg, x.clone());
        let bbox_pred = self
            .flatten(x_reg)
            .linear(m.child("fc_reg"), 4 * self.boxes, true);
        vec![vec![cls_score], vec![bbox_pred]]
    }

    fn branch(
        &self,
        m: Scope,
        [convs_name, fcs_name]: [&'static str; 2],
        branch: Branch,
        x: Tensor,
    ) -> Tensor {
        let mut x = self
            .conv
            .stack(m.child(convs_name), x, self.conv_out_channels, branch.convs);
        for index in 0..branch.fcs {
            x = self
                .flatten(x)
                .linear(m.child(fcs_name).item(index), self.fc_out_channels, true)
                .map_in_place(Operator::Relu);
        }
        x
    }

    /// Makes one row of each RoI.
    fn flatten(&self, mut x: Tensor) -> Tensor {
        if self.with_avg_pool && x.shape().len() == 4 {
            x = x.avg_pool_to([1, 1]);
        }
        x.flatten(1)
    }

    /// `BBoxHead.loss`. Only the `foreground` RoIs have a box loss.
    pub(super) fn loss(&self, outs: &Outs, foreground: u64) -> Tensor {
        let torch = outs[0][0].torch();
        let cls_score = outs[0][0].clone();
        let mut bbox_pred = outs[1][0].clone();
        let rois = cls_score.shape()[0];

        let labels = torch.empty([rois], DType::I64);
        let label_weights = torch.empty([rois], DType::F32);
        let loss_cls = self
            .loss_cls
            .forward(cls_score, labels, Some(label_weights));

        if self.reg_decoded_bbox {
            let shape = bbox_pred.shape();
            bbox_pred = bbox_pred.fused(shape, (shape.count() / 4).saturating_mul(SAVED_BY_DECODE));
        }
        let pos_bbox_pred = bbox_pred
            .reshape([rois, self.boxes, 4])
            .index(&torch.empty([2, foreground], DType::I64));
        let bbox_targets = torch.empty([foreground, 4], DType::F32);
        let bbox_weights = torch.empty([foreground, 4], DType::F32);
        loss_cls
            + self
                .loss_bbox
                .forward(pos_bbox_pred, bbox_targets, Some(bbox_weights))
    }

    /// `BBoxHead._predict_by_feat_single`: decodes one image's boxes and suppresses them. Returns the most boxes
    /// that can pass `score_thr`.
    pub(super) fn predict(&self, torch: &Torch, rois: u64, score_thr: f64) -> u64 {
        let _scores = torch.empty([rois, self.classes + 1], DType::F32);
        // `delta2bbox`
        drop(torch.empty([rois, self.boxes, ALIVE_IN_DECODE], DType::F32));
        // `multiclass_nms`
        let _bboxes = torch.empty([rois, self.classes, 4], DType::F32);
        let _labels = torch.empty([rois, self.classes], DType::I64);
        // The scores of a RoI add up to 1, so at most 1 / score_thr of them pass.
        let passing = if score_thr > 0.0 {
            self.classes.min(score_thr.recip() as u64)
        } else {
            self.classes
        };
        let candidates = rois.saturating_mul(passing);
        batched_nms(torch, candidates, rois);
        candidates
    }
}
