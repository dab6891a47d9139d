//! `YOLOV3Head` with `GridAssigner` (Redmon and Farhadi, 2018).

use super::decode::Decoder;
use super::{by_images, get_targets, multi_apply, priors};
use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::assigner::bbox_overlaps;
use crate::models::mmdet::blocks::predictor;
use crate::models::mmdet::conv_module::ConvModule;
use crate::models::mmdet::keys::{by_type, levels, only};
use crate::models::mmdet::losses::{Loss, total};
use crate::models::mmdet::post_process::batched_nms;
use crate::models::mmdet::{Advice, Batch, Cfgs, DenseHead, Outs, Part};
use crate::tensor::{Operator, Scope, Tensor, Window};

const KEYS: &str = "num_classes in_channels out_channels anchor_generator bbox_coder featmap_strides one_hot_smoother \
                    conv_cfg norm_cfg act_cfg loss_cls loss_conf loss_xy loss_wh train_cfg test_cfg";

struct YoloHead {
    classes: u64,
    anchors: u64,
    in_channels: Vec<u64>,
    out_channels: Vec<u64>,
    conv: ConvModule,
    /// Each loss, and how many of a prediction's values it takes.
    losses: [(Loss, u64); 4],
    decoder: Decoder,
}

pub fn read(node: &Node, cfgs: &Cfgs) -> Result<Box<dyn DenseHead>> {
    only(node, KEYS)?;
    by_type(
        &cfgs.training(node)?.get("assigner")?,
        &[("GridAssigner", ())],
    )?;
    let anchors = match node.find("anchor_generator")? {
        Some(generator) => {
            by_type(&generator, &[("YOLOAnchorGenerator", ())])?;
            levels(&generator.get("base_sizes.0")?, |_| Ok(()))?.len() as u64
        }
        None => 3,
    };
    let in_channels = levels(&node.get("in_channels")?, |channels| channels.as_positive())?;
    let out_channels = node.wholes_or("out_channels", &[1024, 512, 256])?;
    if in_channels.len() != out_channels.len() {
        return Err(node.error(
            "has unequally many `in_channels` and `out_channels`",
            "Give one of each a level",
        ));
    }
    let (classes, sigmoid) = (node.positive("num_classes")?, |key| {
        Loss::read(node, key, Loss::BinaryCrossEntropy)
    });
    Ok(Box::new(YoloHead {
        classes,
        anchors,
        in_channels,
        out_channels,
        conv: ConvModule::LEAKY.configured(node)?,
        losses: [
            (sigmoid("loss_cls")?, classes),
            (sigmoid("loss_conf")?, 1),
            (sigmoid("loss_xy")?, 2),
            (Loss::read(node, "loss_wh", Loss::L1)?, 2),
        ],
        decoder: Decoder::read(cfgs)?,
    }))
}

impl Part for YoloHead {
    fn advise(&self, advice: &mut Advice) {
        self.decoder.advise(advice);
    }
}

impl DenseHead for YoloHead {
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        multi_apply(x, &self.in_channels, |level, x| {
            let (bridge, channels) = (
                m.child("convs_bridge").item(level),
                self.out_channels[level],
            );
            let feat = self
                .conv
                .forward(bridge, x.clone(), channels, Window::same(3, 1));
            vec![predictor(
                m.child("convs_pred").item(level),
                &feat,
                self.anchors * (5 + self.classes),
                1,
            )]
        })
    }

    fn loss_by_feat(&self, outs: &Outs, batch: &Batch) -> Tensor {
        let (torch, attributes) = (outs[0][0].torch(), 5 + self.classes);
        let anchors = priors(&outs[0], attributes);
        let assign = |objects| drop(bbox_overlaps(torch, objects, anchors));
        let targets = get_targets(torch, batch, [anchors, attributes], assign);
        let level = |map: &[Tensor]| {
            let pred = by_images(map, attributes).remove(0);
            let target = targets.clone().narrow(1, pred.shape()[1]);
            self.losses.map(|(loss, values)| {
                let pos_mask = target.clone().narrow(2, 1);
                loss.forward(
                    pred.clone().narrow(2, values),
                    target.clone().narrow(2, values),
                    Some(pos_mask),
                )
            })
        };
        total(&outs[0].chunks(1).flat_map(level).collect::<Vec<_>>())
    }

    fn predict_by_feat(&self, outs: &Outs, batch: &Batch) {
        let preds = Tensor::cat(&by_images(&outs[0], 5 + self.classes), 1);
        let scores = preds.clone().narrow(2, self.classes).map(Operator::Sigmoid);
        let boxes = self
            .decoder
            .filter_scores_and_topk(&scores.clone().select(0).empty_like(), batch);
        batched_nms(preds.torch(), boxes, boxes / self.classes);
    }
}
