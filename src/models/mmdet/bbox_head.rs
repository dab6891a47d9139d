//! `BBoxHead` and `ConvFCBBoxHead`, which classify and refine RoIs.

use super::Outs;
use super::anchor_head::SAVED_BY_DECODE;
use super::conv_module::ConvModule;
use super::keys::{by_type, has_channels, layers, only, unmodelled};
use super::losses::Loss;
use super::post_process::batched_nms;
use crate::config::Node;
use crate::error::Result;
use crate::tensor::{DType, Operator, Scope, Tensor, Torch};

const KEYS: &str = "with_avg_pool with_cls with_reg roi_feat_size in_channels num_classes bbox_coder predict_box_type \
    reg_class_agnostic reg_decoded_bbox reg_predictor_cfg cls_predictor_cfg loss_cls loss_bbox num_shared_convs \
    num_shared_fcs num_cls_convs num_cls_fcs num_reg_convs num_reg_fcs conv_out_channels fc_out_channels conv_cfg norm_cfg";
/// `delta2bbox` has this many floats alive for each box at its peak.
const ALIVE_IN_DECODE: u64 = 28;

pub(super) struct BboxHead {
    in_channels: u64,
    in_channels_key: String,
    classes: u64,
    /// The boxes that it predicts for each RoI.
    boxes: u64,
    with_avg_pool: bool,
    /// The convolutions and linear layers of the shared, class and box branches.
    branches: [(usize, usize); 3],
    conv: ConvModule,
    conv_out_channels: u64,
    fc_out_channels: u64,
    reg_decoded_bbox: bool,
    loss_cls: Loss,
    loss_bbox: Loss,
}

impl BboxHead {
    pub fn read(node: &Node) -> Result<Self> {
        let table = [
            ("Shared2FCBBoxHead", (0, 2)),
            ("Shared4Conv1FCBBoxHead", (4, 1)),
            ("ConvFCBBoxHead", (0, 0)),
            ("BBoxHead", (0, 0)),
        ];
        let shared = by_type(node, &table)?;
        only(node, KEYS)?;
        for key in ["with_cls", "with_reg"] {
            if !node.flag_or(key, true)? {
                return Err(unmodelled(&node.get(key)?));
            }
        }
        for key in ["cls_predictor_cfg", "reg_predictor_cfg"] {
            node.find(key)?
                .map(|predictor| by_type(&predictor, &[("Linear", ())]))
                .transpose()?;
        }
        let branch = |name: &str, (convs, fcs)| -> Result<_> {
            Ok((
                layers(node, &format!("num_{name}_convs"), convs)?,
                layers(node, &format!("num_{name}_fcs"), fcs)?,
            ))
        };
        let branches @ [(_, shared_fcs), cls, reg] = [
            branch("shared", shared)?,
            branch("cls", (0, 0))?,
            branch("reg", (0, 0))?,
        ];
        if shared_fcs > 0 && cls.0 + reg.0 > 0 {
            return Err(node.error(
                "has convolutions after its shared linear layers",
                "Set `num_shared_fcs` to 0",
            ));
        }
        let classes = node.positive_or("num_classes", 80)?;
        Ok(Self {
            in_channels: node.positive_or("in_channels", 256)?,
            in_channels_key: node.key_of("in_channels"),
            classes,
            boxes: if node.flag_or("reg_class_agnostic", false)? {
                1
            } else {
                classes
            },
            with_avg_pool: node.flag_or("with_avg_pool", false)?,
            branches,
            conv: ConvModule::RELU.configured(node)?,
            conv_out_channels: node.positive_or("conv_out_channels", 256)?,
            fc_out_channels: node.positive_or("fc_out_channels", 1024)?,
            reg_decoded_bbox: node.flag_or("reg_decoded_bbox", false)?,
            loss_cls: Loss::read(node, "loss_cls", Loss::CrossEntropy)?,
            loss_bbox: Loss::read(node, "loss_bbox", Loss::SmoothL1)?,
        })
    }

    /// The class scores, then the boxes.
    pub fn forward(&self, m: Scope, x: Tensor) -> Outs {
        has_channels(
            std::slice::from_ref(&x),
            &self.in_channels_key,
            &[self.in_channels],
        );
        let flat = |x: Tensor| match x.shape().len() {
            4 if self.with_avg_pool => x.interpolate(Operator::AvgPool, [1, 1]).flatten(1),
            _ => x.flatten(1),
        };
        let branch =
            |[convs_name, fcs_name]: [&'static str; 2], x: Tensor, (convs, fcs): (usize, usize)| {
                let x = self
                    .conv
                    .stack(m.child(convs_name), x, self.conv_out_channels, convs);
                let fc = |x, index| {
                    flat(x)
                        .linear(m.child(fcs_name).item(index), self.fc_out_channels, true)
                        .map_in_place(Operator::Relu)
                };
                (0..fcs).fold(x, fc)
            };
        let [shared, cls, reg] = self.branches;
        let mut x = branch(["shared_convs", "shared_fcs"], x, shared);
        if [cls, reg] == [(0, 0); 2] {
            x = flat(x);
        }
        let predict = |names, name, layers, values| {
            vec![flat(branch(names, x.clone(), layers)).linear(m.child(name), values, true)]
        };
        vec![
            predict(["cls_convs", "cls_fcs"], "fc_cls", cls, self.classes + 1),
            predict(["reg_convs", "reg_fcs"], "fc_reg", reg, 4 * self.boxes),
        ]
    }

    pub fn loss(&self, outs: &Outs, foreground: u64) -> Tensor {
        let (cls_score, mut bbox_pred) = (outs[0][0].clone(), outs[1][0].clone());
        let (torch, rois) = (outs[0][0].torch(), cls_score.shape()[0]);
        let (labels, weights) = (
            torch.empty([rois], DType::I64),
            torch.empty([rois], DType::F32),
        );
        let loss_cls = self.loss_cls.forward(cls_score, labels, Some(weights));
        if self.reg_decoded_bbox {
            let shape = bbox_pred.shape();
            bbox_pred = bbox_pred.fused(shape, (shape.count() / 4).saturating_mul(SAVED_BY_DECODE));
        }
        let positive = bbox_pred
            .reshape([rois, self.boxes, 4])
            .index(&torch.empty([2, foreground], DType::I64));
        let boxes = || torch.empty([foreground, 4], DType::F32);
        loss_cls + self.loss_bbox.forward(positive, boxes(), Some(boxes()))
    }

    /// Decodes one image's boxes and suppresses them. Gives the most that can pass `score_thr`.
    pub fn predict(&self, torch: &Torch, rois: u64, score_thr: f64) -> u64 {
        let _scores = torch.empty([rois, self.classes + 1], DType::F32);
        torch.empty([rois, self.boxes, ALIVE_IN_DECODE], DType::F32);
        let _boxes_and_labels = (
            torch.empty([rois, self.classes, 4], DType::F32),
            torch.empty([rois, self.classes], DType::I64),
        );
        // Softmax's scores add up to 1.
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
