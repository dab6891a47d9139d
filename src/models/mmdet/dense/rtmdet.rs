//! RTMDet's heads with `DynamicSoftLabelAssigner` (Lyu et al., 2022).

use super::decode::Decoder;
use super::rtmdet_masks::{self, MaskBranch};
use super::{
    as_rows, by_images, get_targets, multi_apply, on_each_level, on_positives, points_in_objects,
    quality_focal, scale, strides,
};
use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::anchor_head::{KEYS, by_rows};
use crate::models::mmdet::assigner::bbox_overlaps;
use crate::models::mmdet::blocks::{Tower, predictor};
use crate::models::mmdet::conv_module::ConvModule;
use crate::models::mmdet::keys::{by_type, only};
use crate::models::mmdet::losses::{Loss, total};
use crate::models::mmdet::{Advice, Batch, Cfgs, DenseHead, Outs, Part, Remark};
use crate::tensor::{DType, Operator, Scope, Tensor, Window};

const OWN_KEYS: &str =
    "stacked_convs conv_cfg norm_cfg act_cfg pred_kernel_size with_objectness loss_centerness";
/// A point, a label, its weight, a box and its overlap.
const TARGET_FLOATS: u64 = 12;

/// What the levels have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sharing {
    /// All but a `Scale` each.
    Everything,
    Kernels,
    Nothing,
}

struct RtmDetHead {
    classes: u64,
    in_channels: Vec<u64>,
    tower: Tower,
    sharing: Sharing,
    pred_kernel_size: u64,
    with_objectness: bool,
    /// The most positives of an object.
    topk: u64,
    assigner_path: String,
    loss_bbox: Loss,
    masks: Option<MaskBranch>,
    decoder: Decoder,
}

pub fn read(node: &Node, cfgs: &Cfgs) -> Result<Box<dyn DenseHead>> {
    let (has_masks, has_own_norms) = (node.kind()?.contains("Ins"), node.kind()?.contains("SepBN"));
    let keys = match (has_masks, has_own_norms) {
        (true, _) => rtmdet_masks::KEYS,
        (false, true) => "share_conv use_depthwise exp_on_reg",
        (false, false) => "",
    };
    only(node, &format!("{KEYS} {OWN_KEYS} {keys}"))?;
    quality_focal::expect(node)?;
    let (generator, assigner) = (
        node.get("anchor_generator")?,
        cfgs.training(node)?.get("assigner")?,
    );
    by_type(&generator, &[("MlvlPointGenerator", ())])?;
    by_type(&assigner, &[("DynamicSoftLabelAssigner", ())])?;
    only(
        &assigner,
        "soft_center_radius topk iou_weight iou_calculator",
    )?;
    let strides = strides(&generator, &[8, 16, 32])?;
    let tower = Tower::read(
        node,
        if has_own_norms {
            ConvModule::SILU
        } else {
            ConvModule::GROUP_NORMED
        },
        4,
    )?;
    let sharing = match node.flag_or("share_conv", true)? {
        _ if !has_own_norms => Sharing::Everything,
        true if tower.conv.separable => {
            return Err(node.error(
                "cannot share depthwise convolutions between levels",
                "Set `share_conv=False`",
            ));
        }
        true => Sharing::Kernels,
        false => Sharing::Nothing,
    };
    Ok(Box::new(RtmDetHead {
        classes: node.positive("num_classes")?,
        in_channels: on_each_level(node, strides.len())?,
        tower,
        sharing,
        pred_kernel_size: node
            .positive_or("pred_kernel_size", if has_own_norms { 1 } else { 3 })?,
        with_objectness: node.flag_or("with_objectness", !has_masks)?,
        topk: assigner.positive_or("topk", 13)?,
        assigner_path: assigner.key().into(),
        loss_bbox: Loss::read(node, "loss_bbox", Loss::SmoothL1)?,
        masks: has_masks
            .then(|| MaskBranch::read(node, tower, strides[0]))
            .transpose()?,
        decoder: Decoder::read(cfgs)?,
    }))
}

impl RtmDetHead {
    fn of_level<'a>(&self, m: Scope<'a>, level: usize) -> Scope<'a> {
        m.item(if self.sharing == Sharing::Everything {
            0
        } else {
            level
        })
    }

    fn tower(&self, m: Scope, sharing: Sharing, level: usize, x: &Tensor) -> Tensor {
        let module = self.tower.conv.module;
        let (Sharing::Kernels, Some(norm)) = (sharing, module.norm) else {
            return self.tower.forward(
                m.item(if sharing == Sharing::Nothing {
                    level
                } else {
                    0
                }),
                x.clone(),
            );
        };
        let conv = ConvModule {
            norm: None,
            activation: None,
            bias: Some(false),
            ..module
        };
        (0..self.tower.count).fold(x.clone(), |x, index| {
            let out = conv.forward(m.item(index), x, self.tower.channels, Window::same(3, 1));
            module
                .activation
                .iter()
                .fold(norm.forward(m.item(index).item(level), out), |out, act| {
                    act.forward(out)
                })
        })
    }

    fn forward_single(&self, m: Scope, level: usize, x: &Tensor) -> Vec<Tensor> {
        let predict = |name, feat: &Tensor, channels| {
            predictor(
                self.of_level(m.child(name), level),
                feat,
                channels,
                self.pred_kernel_size,
            )
        };
        let tower = |name, sharing| self.tower(m.child(name), sharing, level, x);
        let mut cls_score = predict("rtm_cls", &tower("cls_convs", self.sharing), self.classes);
        let kernels = self.masks.as_ref().map(|masks| {
            predict(
                "rtm_kernel",
                &tower("kernel_convs", Sharing::Nothing),
                masks.parameters(),
            )
        });
        // With masks, the box branch runs the class branch's modules a second time.
        let reg_feat = tower(
            if self.masks.is_some() {
                "cls_convs"
            } else {
                "reg_convs"
            },
            self.sharing,
        );
        if self.with_objectness {
            let objectness = predict("rtm_obj", &reg_feat, 1).map(Operator::Sigmoid);
            let mean = (cls_score.map(Operator::Sigmoid) * objectness)
                .map(Operator::Sqrt)
                .map(Operator::Clamp);
            let odds =
                mean.clone().map(Operator::Clamp) / mean.map(Operator::Scale).map(Operator::Clamp);
            cls_score = odds.map(Operator::Log);
        }
        let mut distances = predict("rtm_reg", &reg_feat, 4);
        if self.sharing == Sharing::Everything {
            distances = scale(m, level, distances);
        }
        [cls_score, distances.map(Operator::Scale)]
            .into_iter()
            .chain(kernels)
            .collect()
    }

    /// `scores` is one image's (priors, classes), and `valid` of those priors lie in an object.
    fn assign(&self, scores: Tensor, valid: u64, objects: u64) {
        let torch = scores.torch();
        let _distances =
            [2, 2, 4].map(|values| torch.empty([scores.shape()[0], objects, values], DType::F32));
        let ious = bbox_overlaps(torch, valid, objects);
        let _centre_and_iou_costs = [(); 3].map(|()| ious.empty_like());
        let onehot = torch.empty([valid, objects, self.classes], DType::F32);
        let (repeated, soft_label) = (onehot.empty_as(scores.dtype()), onehot.empty_like());
        let scale_factor = soft_label.clone() - repeated.clone().map(Operator::Sigmoid);
        let entropy = repeated
            .clone()
            .binary_cross_entropy(soft_label.clone(), false);
        drop(entropy * scale_factor.clone().map(Operator::Clamp).map(Operator::Log));
    }
}

impl Part for RtmDetHead {
    fn advise(&self, advice: &mut Advice) {
        let text = "The assigner holds seven floats for every object, class and prior inside any object, \
                    so one crowded image can set the peak.";
        advice.findings.push(Remark {
            key: self.assigner_path.clone(),
            text: text.into(),
        });
        if self.masks.is_some() {
            let text = format!(
                "The loss predicts a mask for every positive. Their number grows as the boxes improve, \
                 and every object is taken to reach its {}.",
                self.topk
            );
            advice.assumptions.push(Remark {
                key: format!("{}.topk", self.assigner_path),
                text,
            });
        }
        self.decoder.advise(advice);
    }
}

impl DenseHead for RtmDetHead {
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        let mask_feat = self
            .masks
            .as_ref()
            .map(|masks| vec![masks.features(m.child("mask_head"), x)]);
        let mut outs = multi_apply(x, &self.in_channels, |level, x| {
            self.forward_single(m, level, x)
        });
        outs.extend(mask_feat);
        outs
    }

    fn loss_by_feat(&self, outs: &Outs, batch: &Batch) -> Tensor {
        let scores = Tensor::cat(&by_images(&outs[0], self.classes), 1);
        let (torch, priors) = (scores.torch(), scores.shape()[1]);
        let kernels = self
            .masks
            .as_ref()
            .map(|masks| Tensor::cat(&by_images(&outs[2], masks.parameters()), 1));
        let decode = |distances: &Tensor| distances.clone().fused(distances.shape(), 0);
        let bboxes: Vec<Tensor> = by_images(&outs[1], 4).iter().map(decode).collect();
        let _flatten_bboxes_and_anchors = (
            Tensor::cat(&bboxes, 1),
            torch.empty([batch.images, priors, 4], DType::F32),
        );
        let masks = |objects| {
            torch.empty(
                [objects, batch.pad_shape[0], batch.pad_shape[1]],
                DType::Bool,
            )
        };
        let _gt_masks = self.masks.as_ref().map(|_| masks(batch.objects()));
        let _targets = get_targets(torch, batch, [priors, TARGET_FLOATS], |objects| {
            // `center_of_mass` multiplies the masks by their coordinates.
            self.masks.as_ref().map(|_| masks(objects).to(DType::I64));
            let valid = points_in_objects(&outs[0], objects, 0.0, batch);
            self.assign(scores.clone().select(0).empty_like(), valid, objects);
        });

        let positives = batch
            .objects()
            .saturating_mul(self.topk)
            .min(priors.saturating_mul(batch.images));
        let mut losses = Vec::new();
        for (cls_score, bboxes) in outs[0].iter().zip(&bboxes) {
            losses.push(quality_focal::loss(
                &by_rows(cls_score, self.classes).contiguous(),
                positives,
            ));
            losses.push(on_positives(self.loss_bbox, &as_rows(bboxes), positives));
        }
        if let Some((masks, kernels)) = self.masks.as_ref().zip(kernels) {
            losses.push(masks.loss(&outs[3][0], &as_rows(&kernels), positives, batch));
        }
        total(&losses)
    }

    fn predict_by_feat(&self, outs: &Outs, batch: &Batch) {
        let boxes = self.decoder.predict(&outs[0], self.classes, batch);
        if let Some(masks) = &self.masks {
            masks.predict(&outs[3][0], boxes.min(self.decoder.max_per_img), batch);
        }
    }
}
