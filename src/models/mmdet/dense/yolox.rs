//! `YOLOXHead` with `SimOTAAssigner` (Ge et al., 2021).

use super::{
    as_rows, by_images, get_targets, multi_apply, on_each_level, on_positives, points_in_objects,
    strides,
};
use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::assigner::bbox_overlaps;
use crate::models::mmdet::blocks::{Tower, predictor};
use crate::models::mmdet::conv_module::ConvModule;
use crate::models::mmdet::keys::{by_type, only};
use crate::models::mmdet::losses::{Loss, total};
use crate::models::mmdet::post_process::batched_nms;
use crate::models::mmdet::{Advice, Batch, Cfgs, DenseHead, Outs, Part, Release, Remark};
use crate::tensor::{DType, Operator, Scope, Tensor};

const KEYS: &str = "num_classes in_channels feat_channels stacked_convs strides use_depthwise dcn_on_last_conv \
                    conv_bias conv_cfg norm_cfg act_cfg loss_cls loss_bbox loss_obj loss_l1 train_cfg test_cfg";
/// `_bbox_decode` keeps the exponential of each box's sides.
const SAVED_BY_DECODE: u64 = 2;

struct YoloxHead {
    classes: u64,
    in_channels: Vec<u64>,
    tower: Tower,
    center_radius: f64,
    /// The most positives of an object.
    candidate_topk: u64,
    assigner_path: String,
    loss_cls: Loss,
    loss_bbox: Loss,
    loss_obj: Loss,
}

pub fn read(node: &Node, cfgs: &Cfgs) -> Result<Box<dyn DenseHead>> {
    only(node, KEYS)?;
    let assigner = cfgs.training(node)?.get("assigner")?;
    by_type(&assigner, &[("SimOTAAssigner", ())])?;
    only(
        &assigner,
        "center_radius candidate_topk iou_weight cls_weight iou_calculator",
    )?;
    Ok(Box::new(YoloxHead {
        classes: node.positive("num_classes")?,
        in_channels: on_each_level(node, strides(node, &[8, 16, 32])?.len())?,
        tower: Tower::read(node, ConvModule::SWISH, 2)?,
        center_radius: assigner.number_or("center_radius", 2.5)?,
        candidate_topk: assigner.positive_or("candidate_topk", 10)?,
        assigner_path: assigner.key().into(),
        loss_cls: Loss::read(node, "loss_cls", Loss::BinaryCrossEntropy)?,
        loss_bbox: Loss::read(node, "loss_bbox", Loss::IOU)?,
        loss_obj: Loss::read(node, "loss_obj", Loss::BinaryCrossEntropy)?,
    }))
}

impl YoloxHead {
    /// `scores` is one image's (priors, classes), and `valid` of those priors lie in or near an object.
    fn assign(&self, scores: Tensor, valid: u64, objects: u64) {
        let (torch, priors) = (scores.torch(), scores.shape()[0]);
        {
            // `get_in_gt_and_in_center_info` names 16 matrices, and stacks the distances to boxes and to centres.
            let _matrices = [(); 16].map(|()| torch.empty([priors, objects], DType::F32));
            let deltas = [(); 2].map(|()| torch.empty([priors, 4, objects], DType::F32));
            deltas[1].clone().max(1);
        }
        let ious = bbox_overlaps(torch, valid, objects);
        let _iou_cost = ious.empty_like();
        let onehot = torch.empty([valid, objects, self.classes], DType::F32);
        let repeated = onehot.empty_as(scores.dtype());
        (repeated.clone().to(DType::F32) - onehot.clone()).reduce(Operator::Sum, Some(2));
    }
}

impl Part for YoloxHead {
    fn advise(&self, advice: &mut Advice) {
        let text = match advice.train.release {
            Release::Two => {
                "If SimOTA runs out of memory on a crowded image, it slowly assigns that image on the CPU, \
                             so only images of the usual object count are budgeted."
            }
            Release::Three => {
                "SimOTA holds three floats for every object, class and prior near any object, \
                               so one crowded image can set the peak."
            }
        };
        advice.findings.push(Remark {
            key: self.assigner_path.clone(),
            text: text.into(),
        });
    }
}

impl DenseHead for YoloxHead {
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        multi_apply(x, &self.in_channels, |level, x| {
            let m = m.item(level);
            let [cls_feat, reg_feat] =
                ["cls_convs", "reg_convs"].map(|name| self.tower.forward(m.child(name), x.clone()));
            let branches = [
                ("conv_cls", &cls_feat, self.classes),
                ("conv_reg", &reg_feat, 4),
                ("conv_obj", &reg_feat, 1),
            ];
            branches
                .map(|(name, feat, channels)| predictor(m.child(name), feat, channels, 1))
                .into()
        })
    }

    fn loss_by_feat(&self, outs: &Outs, batch: &Batch) -> Tensor {
        let [cls_preds, bbox_preds, objectness] = flattened(outs);
        let (torch, priors, deltas) = (
            cls_preds.torch(),
            cls_preds.shape()[1],
            as_rows(&bbox_preds),
        );
        let bboxes = deltas.clone().fused(
            deltas.shape(),
            deltas.shape()[0].saturating_mul(SAVED_BY_DECODE),
        );
        let _repeated_priors = bbox_preds.empty_like();
        let obj_targets = get_targets(torch, batch, [priors, 1], |objects| {
            let objects = if batch.release == Release::Two {
                objects.min(batch.usual)
            } else {
                objects
            };
            let scores = cls_preds.clone().detach().select(0).map(Operator::Sigmoid);
            self.assign(
                scores,
                points_in_objects(&outs[0], objects, self.center_radius, batch),
                objects,
            );
        });
        let positives = batch.objects().saturating_mul(self.candidate_topk);
        total(&[
            self.loss_obj
                .forward(as_rows(&objectness), as_rows(&obj_targets), None),
            on_positives(self.loss_cls, &as_rows(&cls_preds), positives),
            on_positives(self.loss_bbox, &bboxes, positives),
        ])
    }

    /// Each prior gives one box at most, so no threshold matters to memory.
    fn predict_by_feat(&self, outs: &Outs, _: &Batch) {
        let scores = flattened(outs).map(|kind| kind.map(Operator::Sigmoid));
        let priors = scores[0].shape()[1];
        batched_nms(scores[0].torch(), priors, priors / self.classes);
    }
}

fn flattened(outs: &Outs) -> [Tensor; 3] {
    [0, 1, 2].map(|kind| Tensor::cat(&by_images(&outs[kind], outs[kind][0].shape()[1]), 1))
}
