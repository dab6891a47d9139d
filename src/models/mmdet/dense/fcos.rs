//! `FCOSHead` (Tian et al., 2019).

use super::decode::Decoder;
use super::{
    count_priors, get_targets, loss_on_positives, multi_apply, per_row, points_in_objects, scale,
};
use crate::models::mmdet::blocks::{Tower, predictor};
use crate::models::mmdet::losses::{Loss, total};
use crate::models::mmdet::maps::all_rows;
use crate::models::mmdet::{DenseHead, Outs, Samples};
use crate::tensor::{DType, Operator, Scope, Tensor, Torch};

/// A point's target is a label and a box.
const TARGET_FLOATS: u64 = 6;

pub struct FcosHead {
    pub in_channels: Vec<u64>,
    pub cls_out_channels: u64,
    pub tower: Tower,
    pub center_sampling: bool,
    pub norm_on_bbox: bool,
    pub centerness_on_reg: bool,
    pub loss_cls: Loss,
    pub loss_bbox: Loss,
    pub loss_centerness: Loss,
    pub decoder: Decoder,
}

impl FcosHead {
    fn forward_single(&self, m: Scope, level: usize, x: &Tensor) -> Vec<Tensor> {
        let cls_feat = self.tower.forward(m.child("cls_convs"), x.clone());
        let cls_score = predictor(m.child("conv_cls"), &cls_feat, self.cls_out_channels, 3);
        let reg_feat = self.tower.forward(m.child("reg_convs"), x.clone());
        let distances = predictor(m.child("conv_reg"), &reg_feat, 4, 3);
        let centerness_feat = if self.centerness_on_reg {
            &reg_feat
        } else {
            &cls_feat
        };
        let centerness = predictor(m.child("conv_centerness"), centerness_feat, 1, 3);
        let make_positive = if self.norm_on_bbox {
            Operator::Clamp
        } else {
            Operator::Exp
        };
        let bbox_pred = scale(m, level, distances).map(make_positive);
        vec![cls_score, bbox_pred, centerness]
    }

    /// `FCOSHead._get_targets_single`. Each of its variables has a value for every point and object.
    fn assign(&self, torch: &Torch, points: u64, objects: u64) {
        let matrix = || torch.empty([points, objects], DType::F32);
        let four_sides = || torch.empty([points, objects, 4], DType::F32);
        // `areas`, `left`, `right`, `top` and `bottom`.
        let _areas_and_distances = [(); 5].map(|()| matrix());
        let bbox_targets = four_sides();
        let _centre_matrices;
        let _centre_boxes;
        if self.center_sampling {
            // `center_xs`, `center_ys`, `stride`, the four bounds from `x_mins` on, and the four distances to them.
            _centre_matrices = [(); 11].map(|()| matrix());
            // `center_gts` and `center_bbox`.
            _centre_boxes = [four_sides(), four_sides()];
        }
        let _inside_gt_bbox_mask = torch.empty([points, objects], DType::Bool);
        // `max_regress_distance`
        bbox_targets.max(2);
    }
}

impl DenseHead for FcosHead {
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        multi_apply(x, &self.in_channels, |level, x| {
            self.forward_single(m, level, x)
        })
    }

    fn loss_by_feat(&self, outs: &Outs, samples: &Samples) -> Tensor {
        let torch = outs[0][0].torch();
        let points = count_priors(&outs[2], 1);
        let assign = |objects| self.assign(torch, points, objects);
        let _targets = get_targets(torch, samples, points, TARGET_FLOATS, assign);

        let cls_scores = all_rows(&outs[0]);
        let bbox_preds = all_rows(&outs[1]);
        let centerness = all_rows(&outs[2]);
        // An object's points are positive on one level only. The finest level has the most.
        let finest = &outs[2][..1];
        let positives = points_in_objects(finest, samples.batch.usual, 0.0, samples)
            .saturating_mul(samples.batch.images);
        total(&[
            self.loss_cls
                .forward(cls_scores.clone(), per_row(&cls_scores, DType::I64), None),
            loss_on_positives(self.loss_bbox, &bbox_preds, positives),
            loss_on_positives(self.loss_centerness, &centerness, positives),
        ])
    }

    fn predict_by_feat(&self, outs: &Outs, samples: &Samples) {
        self.decoder
            .predict(&outs[0], self.cls_out_channels, samples);
    }
}
