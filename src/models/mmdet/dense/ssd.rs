//! `SSDHead` (Liu et al., 2016), also as SSDLite has it.

use super::decode::Decoder;
use super::{as_rows, by_images, multi_apply};
use crate::bytes::Bytes;
use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::anchor_head::AnchorHead;
use crate::models::mmdet::anchors::{AnchorGenerator, AnchorLevel};
use crate::models::mmdet::blocks::{Tower, predictor};
use crate::models::mmdet::conv_module::ConvModule;
use crate::models::mmdet::keys::{by_type, levels, only};
use crate::models::mmdet::losses::{Loss, total};
use crate::models::mmdet::{Advice, Batch, Cfgs, DenseHead, Outs, Part};
use crate::tensor::{DType, Scope, Tensor, Window};

const KEYS: &str = "num_classes in_channels stacked_convs feat_channels use_depthwise conv_cfg norm_cfg act_cfg \
                    anchor_generator bbox_coder reg_decoded_bbox train_cfg test_cfg";

struct SsdHead {
    base: AnchorHead,
    in_channels: Vec<u64>,
    tower: Tower,
    decoder: Decoder,
}

pub fn read(node: &Node, cfgs: &Cfgs) -> Result<Box<dyn DenseHead>> {
    only(node, KEYS)?;
    let generator = anchor_generator(&node.get("anchor_generator")?)?;
    let in_channels = levels(&node.get("in_channels")?, |channels| channels.as_positive())?;
    if in_channels.len() != generator.levels.len() {
        return Err(node.error(
            "has unequally many `in_channels` and `strides`",
            "Give one of each a level",
        ));
    }
    Ok(Box::new(SsdHead {
        base: AnchorHead::read(node, cfgs, node.positive("num_classes")? + 1, generator)?,
        in_channels,
        tower: Tower::read(node, ConvModule::LINEAR, 0)?,
        decoder: Decoder::read(cfgs)?,
    }))
}

/// A cell has two squares, and two anchors for each ratio. All are taken to lie inside the image, as SSD allows.
fn anchor_generator(node: &Node) -> Result<AnchorGenerator> {
    by_type(
        node,
        &[("SSDAnchorGenerator", ()), ("LegacySSDAnchorGenerator", ())],
    )?;
    let strides = levels(&node.get("strides")?, |stride| stride.as_positive())?;
    let level = |(index, &stride): (usize, &u64)| {
        let ratios = levels(&node.get(&format!("ratios.{index}"))?, |ratio| {
            ratio.as_number()
        })?;
        Ok(AnchorLevel {
            stride,
            anchors: vec![[0.0; 2]; 2 + 2 * ratios.len()],
        })
    };
    Ok(AnchorGenerator {
        levels: strides
            .iter()
            .enumerate()
            .map(level)
            .collect::<Result<_>>()?,
    })
}

impl Part for SsdHead {
    fn advise(&self, advice: &mut Advice) {
        advice.levers.push(self.base.assigner.lever());
        self.decoder.advise(advice);
    }
}

impl DenseHead for SsdHead {
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        let conv = self.tower.conv;
        multi_apply(x, &self.in_channels, |level, x| {
            let branch = |name, values: u64| {
                let m = m.child(name).item(level);
                let mut feat = self.tower.forward(m, x.clone());
                if conv.separable {
                    feat = conv
                        .module
                        .depthwise(m.child("depthwise"), feat, Window::same(3, 1));
                }
                let channels = self.base.generator.per_cell(level) * values;
                predictor(
                    m.child("predictor"),
                    &feat,
                    channels,
                    if conv.separable { 1 } else { 3 },
                )
            };
            vec![
                branch("cls_convs", self.base.cls_out_channels),
                branch("reg_convs", 4),
            ]
        })
    }

    fn loss_by_feat(&self, outs: &Outs, batch: &Batch) -> Tensor {
        let targets = self.base.get_targets(&outs[0], batch);
        let cls_scores = Tensor::cat(&by_images(&outs[0], self.base.cls_out_channels), 1);
        let bbox_preds = Tensor::cat(&by_images(&outs[1], 4), 1);
        let _labels_and_anchors =
            [&targets.labels, &targets.label_weights, &bbox_preds].map(Tensor::empty_like);
        // Backward frees each image's log-softmax as it makes that image's gradient, and then stacks those.
        let log_softmax = cls_scores.empty_as(DType::F32);
        let loss_cls = targets.label_weights.empty_like().made_from(
            &[&cls_scores],
            &[&log_softmax],
            Bytes::ZERO,
        );
        let [bbox_targets, bbox_weights] =
            [&targets.bbox_targets, &targets.bbox_weights].map(|all| as_rows(&all.empty_like()));
        total(&[
            Loss::SmoothL1.forward(as_rows(&bbox_preds), bbox_targets, Some(bbox_weights)),
            loss_cls,
        ])
    }

    fn predict_by_feat(&self, outs: &Outs, batch: &Batch) {
        self.decoder
            .predict(&outs[0], self.base.cls_out_channels, batch);
    }
}
