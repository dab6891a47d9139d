//! RTMDet's heads with `DynamicSoftLabelAssigner` (Lyu et al., 2022).

use super::decode::Decoder;
use super::rtmdet_masks::MaskBranch;
use super::{
    as_rows, by_images, flatten_levels, get_targets, loss_on_positives, multi_apply,
    points_in_objects, quality_focal, scale,
};
use crate::models::mmdet::assigner::bbox_overlaps;
use crate::models::mmdet::blocks::{Tower, predictor};
use crate::models::mmdet::conv_module::ConvModule;
use crate::models::mmdet::losses::{Loss, total};
use crate::models::mmdet::maps::by_rows;
use crate::models::mmdet::{DenseHead, Outs, Samples};
use crate::models::norm::Norm;
use crate::tensor::{DType, Operator, Reduction, Scope, Tensor, Window};

/// A point's target is the point, a label, its weight, a box and its overlap.
const TARGET_FLOATS: u64 = 12;

/// Which parameters the levels have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// All of them, except that each level has its own `Scale`.
    Everything,
    /// The towers' convolutions, but not their norms.
    Kernels,
    Nothing,
}

pub struct RtmDetHead {
    pub classes: u64,
    pub in_channels: Vec<u64>,
    pub tower: Tower,
    pub sharing: Sharing,
    pub pred_kernel_size: u64,
    pub with_objectness: bool,
    /// The most positives that an object can have.
    pub topk: u64,
    pub loss_bbox: Loss,
    /// Only RTMDet-Ins has one.
    pub masks: Option<MaskBranch>,
    pub decoder: Decoder,
}

impl RtmDetHead {
    fn tower(&self, m: Scope, sharing: Sharing, level: usize, x: &Tensor) -> Tensor {
        match (sharing, self.tower.conv.module.norm) {
            (Sharing::Kernels, Some(norm)) => self.tower_with_own_norms(m, norm, level, x),
            (Sharing::Nothing, _) => self.tower.forward(m.item(level), x.clone()),
            _ => self.tower.forward(m.item(0), x.clone()),
        }
    }

    fn tower_with_own_norms(&self, m: Scope, norm: Norm, level: usize, input: &Tensor) -> Tensor {
        let module = self.tower.conv.module;
        let conv = ConvModule {
            norm: None,
            activation: None,
            bias: Some(false),
            ..module
        };
        let mut x = input.clone();
        for index in 0..self.tower.count {
            x = conv.forward(m.item(index), x, self.tower.channels, Window::same(3, 1));
            x = norm.forward(m.item(index).item(level), x);
            if let Some(activation) = module.activation {
                x = activation.forward(x);
            }
        }
        x
    }

    /// Returns one level's scores and boxes, and for RTMDet-Ins its kernels.
    fn forward_single(&self, m: Scope, level: usize, x: &Tensor) -> Vec<Tensor> {
        let predictor_index = if self.sharing == Sharing::Everything {
            0
        } else {
            level
        };
        let predict = |name, feat: &Tensor, channels| {
            predictor(
                m.child(name).item(predictor_index),
                feat,
                channels,
                self.pred_kernel_size,
            )
        };
        let tower = |name, sharing| self.tower(m.child(name), sharing, level, x);

        let mut cls_score = predict("rtm_cls", &tower("cls_convs", self.sharing), self.classes);
        let kernel_pred = self.masks.as_ref().map(|masks| {
            let kernel_feat = tower("kernel_convs", Sharing::Nothing);
            predict("rtm_kernel", &kernel_feat, masks.parameters())
        });
        // With masks, the box branch runs the class branch's modules a second time.
        let reg_convs = if self.masks.is_some() {
            "cls_convs"
        } else {
            "reg_convs"
        };
        let reg_feat = tower(reg_convs, self.sharing);
        if self.with_objectness {
            let objectness = predict("rtm_obj", &reg_feat, 1).map(Operator::Sigmoid);
            // `sigmoid_geometric_mean`
            let mean = (cls_score.map(Operator::Sigmoid) * objectness).map(Operator::Sqrt);
            cls_score = inverse_sigmoid(mean);
        }
        let mut distances = predict("rtm_reg", &reg_feat, 4);
        if self.sharing == Sharing::Everything {
            distances = scale(m, level, distances);
        }
        let mut outs = vec![cls_score, distances.map(Operator::Scale)];
        outs.extend(kernel_pred);
        outs
    }

    /// `DynamicSoftLabelAssigner.assign`. `scores` has the shape (priors, classes), and `valid` of the priors lie in
    /// an object.
    fn assign(&self, scores: Tensor, valid: u64, objects: u64) {
        let torch = scores.torch();
        let priors = scores.shape()[0];
        // `lt_`, `rb_` and `deltas`.
        let _distances = [2, 2, 4].map(|values| torch.empty([priors, objects, values], DType::F32));
        let ious = bbox_overlaps(torch, valid, objects);
        // `distance`, `soft_center_prior` and `iou_cost`.
        let _costs = [(); 3].map(|()| ious.empty_like());

        let gt_onehot_label = torch.empty([valid, objects, self.classes], DType::F32);
        let repeated_scores = gt_onehot_label.empty_as(scores.dtype());
        let soft_label = gt_onehot_label.empty_like();
        let scale_factor = soft_label.clone() - repeated_scores.clone().map(Operator::Sigmoid);
        let entropy = repeated_scores
            .clone()
            .binary_cross_entropy(soft_label.clone(), Reduction::None);
        let _soft_cls_cost = entropy * scale_factor.clone().map(Operator::Abs).map(Operator::Pow);
    }
}

/// `inverse_sigmoid`: `log(x.clamp(min=eps) / (1 - x).clamp(min=eps))`, after `x` is clamped to 0..1.
fn inverse_sigmoid(x: Tensor) -> Tensor {
    let x = x.map(Operator::Clamp);
    let odds = x.clone().map(Operator::Clamp) / x.map(Operator::Scale).map(Operator::Clamp);
    odds.map(Operator::Log)
}

impl DenseHead for RtmDetHead {
    /// Returns the scores and the boxes, and for RTMDet-Ins the kernels and the mask features.
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        let mask_feat = self
            .masks
            .as_ref()
            .map(|masks| masks.features(m.child("mask_head"), x));
        let mut outs = multi_apply(x, &self.in_channels, |level, x| {
            self.forward_single(m, level, x)
        });
        if let Some(mask_feat) = mask_feat {
            outs.push(vec![mask_feat]);
        }
        outs
    }

    fn loss_by_feat(&self, outs: &Outs, samples: &Samples) -> Tensor {
        let scores = flatten_levels(&outs[0], self.classes);
        let torch = scores.torch();
        let priors = scores.shape()[1];
        let kernels = self
            .masks
            .as_ref()
            .map(|masks| flatten_levels(&outs[2], masks.parameters()));
        // `distance2bbox` saves nothing.
        let decode = |distances: &Tensor| distances.clone().fused(distances.shape(), 0);
        let distances: Vec<Tensor> = outs[1].iter().map(|map| by_images(map, 4)).collect();
        let bboxes: Vec<Tensor> = distances.iter().map(decode).collect();
        drop(distances);
        let _flatten_bboxes = Tensor::cat(&bboxes, 1);
        let _anchors = torch.empty([samples.batch.images, priors, 4], DType::F32);

        let [height, width] = samples.batch.size;
        let gt_masks = |objects| torch.empty([objects, height, width], DType::Bool);
        let _gt_masks;
        if self.masks.is_some() {
            _gt_masks = gt_masks(samples.batch.objects());
        }
        let _targets = get_targets(torch, samples, priors, TARGET_FLOATS, |objects| {
            if self.masks.is_some() {
                // `center_of_mass` multiplies the masks by their coordinates.
                drop(gt_masks(objects).to(DType::I64));
            }
            let valid = points_in_objects(&outs[0], objects, 0.0, samples);
            self.assign(scores.clone().select(0).empty_like(), valid, objects);
        });

        // `loss_by_feat_single`
        let all_priors = priors.saturating_mul(samples.batch.images);
        let positives = samples
            .batch
            .objects()
            .saturating_mul(self.topk)
            .min(all_priors);
        let mut losses = Vec::new();
        for (cls_score, bboxes) in outs[0].iter().zip(&bboxes) {
            losses.push(quality_focal::loss(
                &by_rows(cls_score, self.classes).contiguous(),
                positives,
            ));
            losses.push(loss_on_positives(
                self.loss_bbox,
                &as_rows(bboxes),
                positives,
            ));
        }
        if let Some((masks, kernels)) = self.masks.as_ref().zip(kernels) {
            losses.push(masks.loss(&outs[3][0], &as_rows(&kernels), positives, samples));
        }
        total(&losses)
    }

    fn predict_by_feat(&self, outs: &Outs, samples: &Samples) {
        let boxes = self.decoder.predict(&outs[0], self.classes, samples);
        if let Some(masks) = &self.masks {
            masks.predict(&outs[3][0], boxes.min(self.decoder.max_per_img), samples);
        }
    }
}
