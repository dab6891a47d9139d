//! `ATSSHead` (Zhang et al., 2020) and `GFLHead` (Li et al., 2020), which share `ATSSAssigner`.

use super::decode::Decoder;
use super::{
    get_targets, multi_apply, on_each_level, on_positives, per_row, pick, priors, quality_focal,
    scale,
};
use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::anchor_head::{KEYS, by_rows};
use crate::models::mmdet::anchors::AnchorGenerator;
use crate::models::mmdet::assigner::bbox_overlaps;
use crate::models::mmdet::blocks::{Tower, predictor};
use crate::models::mmdet::conv_module::ConvModule;
use crate::models::mmdet::keys::{by_type, only};
use crate::models::mmdet::losses::{Loss, total};
use crate::models::mmdet::{Advice, Batch, Cfgs, DenseHead, Outs, Part};
use crate::tensor::{DType, Operator, Scope, Tensor};

/// An anchor, a label, its weight, a box and its weights.
const TARGET_FLOATS: u64 = 15;

#[derive(Clone, Copy)]
enum Kind {
    Atss {
        pred_kernel_size: u64,
        loss_cls: Loss,
        loss_centerness: Loss,
    },
    /// Each side of a box is a distribution over `reg_max + 1` bins.
    Gfl { bins: u64 },
}

struct AtssHead {
    kind: Kind,
    in_channels: Vec<u64>,
    cls_out_channels: u64,
    anchors: u64,
    tower: Tower,
    /// The candidates of an object on each level.
    topk: u64,
    loss_bbox: Loss,
    decoder: Decoder,
}

pub fn read(node: &Node, cfgs: &Cfgs) -> Result<Box<dyn DenseHead>> {
    let kind = Kind::Atss {
        pred_kernel_size: node.positive_or("pred_kernel_size", 3)?,
        loss_cls: Loss::read(node, "loss_cls", Loss::BinaryCrossEntropy)?,
        loss_centerness: Loss::read(node, "loss_centerness", Loss::BinaryCrossEntropy)?,
    };
    of_kind(node, cfgs, kind, "pred_kernel_size loss_centerness")
}

pub fn gfl(node: &Node, cfgs: &Cfgs) -> Result<Box<dyn DenseHead>> {
    quality_focal::expect(node)?;
    node.find("loss_dfl")?
        .map(|loss| by_type(&loss, &[("DistributionFocalLoss", ())]))
        .transpose()?;
    of_kind(
        node,
        cfgs,
        Kind::Gfl {
            bins: node.positive_or("reg_max", 16)? + 1,
        },
        "reg_max loss_dfl",
    )
}

fn of_kind(node: &Node, cfgs: &Cfgs, kind: Kind, own_keys: &str) -> Result<Box<dyn DenseHead>> {
    only(
        node,
        &format!("{KEYS} stacked_convs conv_cfg norm_cfg {own_keys}"),
    )?;
    let generator = AnchorGenerator::read(&node.get("anchor_generator")?)?;
    let assigner = cfgs.training(node)?.get("assigner")?;
    by_type(&assigner, &[("ATSSAssigner", ())])?;
    only(&assigner, "topk iou_calculator ignore_iof_thr")?;
    let has_background = matches!(kind, Kind::Atss { loss_cls, .. } if !loss_cls.uses_sigmoid());
    Ok(Box::new(AtssHead {
        kind,
        in_channels: on_each_level(node, generator.levels.len())?,
        cls_out_channels: node.positive("num_classes")? + u64::from(has_background),
        anchors: generator.per_cell(0),
        tower: Tower::read(node, ConvModule::GROUP_NORMED, 4)?,
        topk: assigner.positive("topk")?,
        loss_bbox: Loss::read(node, "loss_bbox", Loss::SmoothL1)?,
        decoder: Decoder::read(cfgs)?,
    }))
}

impl AtssHead {
    fn loss_by_feat_single(&self, outs: &Outs, level: usize, positives: u64) -> Vec<Tensor> {
        let cls_score = by_rows(&outs[0][level], self.cls_out_channels);
        match self.kind {
            Kind::Atss {
                loss_cls,
                loss_centerness,
                ..
            } => {
                let (labels, weights) = (
                    per_row(&cls_score, DType::I64),
                    per_row(&cls_score, DType::F32),
                );
                vec![
                    loss_cls.forward(cls_score.contiguous(), labels, Some(weights)),
                    on_positives(self.loss_bbox, &by_rows(&outs[1][level], 4), positives),
                    on_positives(loss_centerness, &by_rows(&outs[2][level], 1), positives),
                ]
            }
            Kind::Gfl { bins } => {
                let bbox_pred = by_rows(&outs[1][level], 4 * bins);
                let corners = pick(&bbox_pred, positives);
                cls_score.clone().detach().map(Operator::Sigmoid);
                // `Integral` and the two cross entropies of the distribution focal loss each keep a softmax.
                let boxes = corners.clone().fused(
                    corners.shape().with(1, 4),
                    corners.shape().count().saturating_mul(3),
                );
                vec![
                    on_positives(self.loss_bbox, &boxes, positives),
                    quality_focal::loss(&cls_score, positives),
                ]
            }
        }
    }
}

impl Part for AtssHead {
    fn advise(&self, advice: &mut Advice) {
        self.decoder.advise(advice);
    }
}

impl DenseHead for AtssHead {
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        let (kernel, bins) = match self.kind {
            Kind::Atss {
                pred_kernel_size, ..
            } => (pred_kernel_size, 1),
            Kind::Gfl { bins } => (3, bins),
        };
        multi_apply(x, &self.in_channels, |level, x| {
            let [cls_feat, reg_feat] =
                ["cls_convs", "reg_convs"].map(|name| self.tower.forward(m.child(name), x.clone()));
            let predict =
                |name, feat, values| predictor(m.child(name), feat, self.anchors * values, kernel);
            let cls_score = predict("cls", &cls_feat, self.cls_out_channels);
            let mut outs = vec![
                cls_score,
                scale(m, level, predict("reg", &reg_feat, 4 * bins)),
            ];
            outs.extend(
                matches!(self.kind, Kind::Atss { .. }).then(|| predict("centerness", &reg_feat, 1)),
            );
            outs
        })
    }

    fn loss_by_feat(&self, outs: &Outs, batch: &Batch) -> Tensor {
        let (torch, anchors) = (outs[0][0].torch(), priors(&outs[0], self.cls_out_channels));
        // The assigner's later matrices are fewer than those of its overlaps.
        let assign = |objects| drop(bbox_overlaps(torch, anchors, objects));
        let _targets = get_targets(torch, batch, [anchors, TARGET_FLOATS], assign);
        let positives = batch.objects().saturating_mul(self.topk);
        total(
            &(0..outs[0].len())
                .flat_map(|level| self.loss_by_feat_single(outs, level, positives))
                .collect::<Vec<_>>(),
        )
    }

    fn predict_by_feat(&self, outs: &Outs, batch: &Batch) {
        self.decoder.predict(&outs[0], self.cls_out_channels, batch);
    }
}
