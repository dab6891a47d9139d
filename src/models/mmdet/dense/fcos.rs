//! `FCOSHead` (Tian et al., 2019).

use super::decode::Decoder;
use super::{
    get_targets, multi_apply, on_each_level, on_positives, per_row, points_in_objects, priors,
    scale, strides,
};
use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::anchor_head::by_rows;
use crate::models::mmdet::blocks::{Tower, predictor};
use crate::models::mmdet::conv_module::ConvModule;
use crate::models::mmdet::keys::only;
use crate::models::mmdet::losses::{Loss, total};
use crate::models::mmdet::{Advice, Batch, Cfgs, DenseHead, Outs, Part};
use crate::tensor::{DType, Operator, Scope, Tensor, Torch};

const KEYS: &str = "num_classes in_channels feat_channels stacked_convs strides dcn_on_last_conv conv_bias conv_cfg \
                    norm_cfg regress_ranges center_sampling center_sample_radius norm_on_bbox centerness_on_reg \
                    loss_cls loss_bbox loss_centerness bbox_coder train_cfg test_cfg";
/// A label and a box.
const TARGET_FLOATS: u64 = 6;

struct FcosHead {
    in_channels: Vec<u64>,
    cls_out_channels: u64,
    tower: Tower,
    center_sampling: bool,
    norm_on_bbox: bool,
    centerness_on_reg: bool,
    loss_cls: Loss,
    loss_bbox: Loss,
    loss_centerness: Loss,
    decoder: Decoder,
}

pub fn read(node: &Node, cfgs: &Cfgs) -> Result<Box<dyn DenseHead>> {
    only(node, KEYS)?;
    let loss_cls = Loss::read(node, "loss_cls", Loss::Focal)?;
    Ok(Box::new(FcosHead {
        in_channels: on_each_level(node, strides(node, &[4, 8, 16, 32, 64])?.len())?,
        cls_out_channels: node.positive("num_classes")? + u64::from(!loss_cls.uses_sigmoid()),
        tower: Tower::read(node, ConvModule::GROUP_NORMED, 4)?,
        center_sampling: node.flag_or("center_sampling", false)?,
        norm_on_bbox: node.flag_or("norm_on_bbox", false)?,
        centerness_on_reg: node.flag_or("centerness_on_reg", false)?,
        loss_cls,
        loss_bbox: Loss::read(node, "loss_bbox", Loss::IOU)?,
        loss_centerness: Loss::read(node, "loss_centerness", Loss::BinaryCrossEntropy)?,
        decoder: Decoder::read(cfgs)?,
    }))
}

impl FcosHead {
    /// Every variable of `_get_targets_single` has a value for each point and object, and lives until it returns.
    fn assign(&self, torch: &Torch, points: u64, objects: u64) {
        let (value, sides) = (
            || torch.empty([points, objects], DType::F32),
            || torch.empty([points, objects, 4], DType::F32),
        );
        let (_areas_and_distances, bbox_targets) = ([(); 5].map(|()| value()), sides());
        let _centre_boxes = self
            .center_sampling
            .then(|| ([(); 11].map(|()| value()), sides(), sides()));
        let _is_inside = torch.empty([points, objects], DType::Bool);
        bbox_targets.max(2);
    }
}

impl Part for FcosHead {
    fn advise(&self, advice: &mut Advice) {
        self.decoder.advise(advice);
    }
}

impl DenseHead for FcosHead {
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        multi_apply(x, &self.in_channels, |level, x| {
            let cls_feat = self.tower.forward(m.child("cls_convs"), x.clone());
            let cls_score = predictor(m.child("conv_cls"), &cls_feat, self.cls_out_channels, 3);
            let reg_feat = self.tower.forward(m.child("reg_convs"), x.clone());
            let distances = predictor(m.child("conv_reg"), &reg_feat, 4, 3);
            let feat = if self.centerness_on_reg {
                &reg_feat
            } else {
                &cls_feat
            };
            let centerness = predictor(m.child("conv_centerness"), feat, 1, 3);
            let positive = if self.norm_on_bbox {
                Operator::Clamp
            } else {
                Operator::Exp
            };
            vec![
                cls_score,
                scale(m, level, distances).map(positive),
                centerness,
            ]
        })
    }

    fn loss_by_feat(&self, outs: &Outs, batch: &Batch) -> Tensor {
        let (torch, points) = (outs[0][0].torch(), priors(&outs[2], 1));
        let _targets = get_targets(torch, batch, [points, TARGET_FLOATS], |objects| {
            self.assign(torch, points, objects)
        });
        let flattened = |maps: &[Tensor]| {
            Tensor::cat(
                &maps
                    .iter()
                    .map(|map| by_rows(map, map.shape()[1]))
                    .collect::<Vec<_>>(),
                0,
            )
        };
        let [cls_scores, bbox_preds, centerness] = [0, 1, 2].map(|kind| flattened(&outs[kind]));
        // An object's points are positive on one level, which is at worst the finest.
        let positives =
            points_in_objects(&outs[2][..1], batch.usual, 0.0, batch).saturating_mul(batch.images);
        total(&[
            self.loss_cls
                .forward(cls_scores.clone(), per_row(&cls_scores, DType::I64), None),
            on_positives(self.loss_bbox, &bbox_preds, positives),
            on_positives(self.loss_centerness, &centerness, positives),
        ])
    }

    fn predict_by_feat(&self, outs: &Outs, batch: &Batch) {
        self.decoder.predict(&outs[0], self.cls_out_channels, batch);
    }
}
