//! `YOLOXHead` with `SimOTAAssigner` (Ge et al., 2021).

use super::{
    as_rows, flatten_levels, get_targets, loss_on_positives, multi_apply, points_in_objects,
};
use crate::models::mmdet::assigner::bbox_overlaps;
use crate::models::mmdet::blocks::{Tower, predictor};
use crate::models::mmdet::losses::{Loss, total};
use crate::models::mmdet::post_process::batched_nms;
use crate::models::mmdet::{DenseHead, Generation, Outs, Samples};
use crate::tensor::{DType, Operator, Scope, Tensor, Torch};

/// `_bbox_decode` saves the exponentials of each box's two sides.
const SAVED_BY_DECODE: u64 = 2;

pub struct YoloxHead {
    pub classes: u64,
    pub in_channels: Vec<u64>,
    pub tower: Tower,
    pub center_radius: f64,
    /// The most positives that an object can have.
    pub candidate_topk: u64,
    pub loss_cls: Loss,
    pub loss_bbox: Loss,
    pub loss_obj: Loss,
}

impl YoloxHead {
    /// `SimOTAAssigner.assign`. `scores` has the shape (priors, classes), and `valid` of the priors lie in or near an
    /// object.
    fn assign(&self, scores: Tensor, valid: u64, objects: u64) {
        let torch = scores.torch();
        get_in_gt_and_in_center_info(torch, scores.shape()[0], objects);
        let ious = bbox_overlaps(torch, valid, objects);
        let _iou_cost = ious.empty_like();
        let gt_onehot_label = torch.empty([valid, objects, self.classes], DType::F32);
        let repeated_scores = gt_onehot_label.empty_as(scores.dtype());
        // `F.binary_cross_entropy` in single precision makes one tensor, as a subtraction does.
        let entropy = repeated_scores.clone().to(DType::F32) - gt_onehot_label.clone();
        let _cls_cost = entropy.reduce(Operator::Sum, Some(2));
    }
}

/// It names 16 matrices, and stacks the distances to the boxes' sides and to those of their centre regions.
fn get_in_gt_and_in_center_info(torch: &Torch, priors: u64, objects: u64) {
    let _matrices = [(); 16].map(|()| torch.empty([priors, objects], DType::F32));
    let _deltas = torch.empty([priors, 4, objects], DType::F32);
    let ct_deltas = torch.empty([priors, 4, objects], DType::F32);
    // `ct_deltas.min(dim=1)`
    ct_deltas.clone().max(1);
}

/// The scores, the boxes and the objectness of all levels, each in the shape (images, priors, columns).
fn flattened(outs: &Outs) -> [Tensor; 3] {
    [0, 1, 2].map(|kind| flatten_levels(&outs[kind], outs[kind][0].shape()[1]))
}

impl DenseHead for YoloxHead {
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        multi_apply(x, &self.in_channels, |level, x| {
            let m = m.item(level);
            let cls_feat = self.tower.forward(m.child("cls_convs"), x.clone());
            let reg_feat = self.tower.forward(m.child("reg_convs"), x.clone());
            let cls_score = predictor(m.child("conv_cls"), &cls_feat, self.classes, 1);
            let bbox_pred = predictor(m.child("conv_reg"), &reg_feat, 4, 1);
            let objectness = predictor(m.child("conv_obj"), &reg_feat, 1, 1);
            vec![cls_score, bbox_pred, objectness]
        })
    }

    fn loss_by_feat(&self, outs: &Outs, samples: &Samples) -> Tensor {
        let [cls_preds, bbox_preds, objectness] = flattened(outs);
        let torch = cls_preds.torch();
        let priors = cls_preds.shape()[1];
        // `_bbox_decode`
        let deltas = as_rows(&bbox_preds);
        let saved = deltas.shape()[0].saturating_mul(SAVED_BY_DECODE);
        let bboxes = deltas.clone().fused(deltas.shape(), saved);
        let _repeated_priors = bbox_preds.empty_like();

        // `_get_targets_single`
        let obj_targets = get_targets(torch, samples, priors, 1, |objects| {
            // When a crowded image runs out of memory, 2.x assigns it on the CPU.
            let objects = match samples.generation {
                Generation::Two => objects.min(samples.batch.usual),
                Generation::Three => objects,
            };
            let scores = cls_preds.clone().detach().select(0).map(Operator::Sigmoid);
            let valid = points_in_objects(&outs[0], objects, self.center_radius, samples);
            self.assign(scores, valid, objects);
        });

        let positives = samples.batch.objects().saturating_mul(self.candidate_topk);
        total(&[
            self.loss_obj
                .forward(as_rows(&objectness), as_rows(&obj_targets), None),
            loss_on_positives(self.loss_cls, &as_rows(&cls_preds), positives),
            loss_on_positives(self.loss_bbox, &bboxes, positives),
        ])
    }

    /// Each prior gives at most one box, so no threshold matters to memory.
    fn predict_by_feat(&self, outs: &Outs, _: &Samples) {
        let scores = flattened(outs).map(|kind| kind.map(Operator::Sigmoid));
        let priors = scores[0].shape()[1];
        batched_nms(scores[0].torch(), priors, priors / self.classes);
    }
}
