//! `RPNHead` (Ren et al., 2015).

use super::anchor_head::{AnchorHead, KEYS};
use super::anchors::AnchorGenerator;
use super::conv_module::ConvModule;
use super::keys::{by_type, has_channels, layers, only};
use super::post_process::{batched_nms, sort};
use super::{Advice, Batch, Cfgs, DenseHead, Outs, Part};
use crate::config::Node;
use crate::error::Result;
use crate::tensor::{DType, Operator, Scope, Tensor, Window};

pub(super) struct RpnHead {
    base: AnchorHead,
    in_channels: u64,
    feat_channels: u64,
    num_convs: usize,
    pub test: Proposals,
}

/// How many boxes become proposals.
#[derive(Clone, Copy, Debug)]
pub(super) struct Proposals {
    /// On each level.
    nms_pre: u64,
    max_per_img: u64,
}

impl Proposals {
    /// Early 2.x called `max_per_img` `max_num`.
    pub fn read(cfg: Option<&Node>) -> Result<Self> {
        let limit = |key| {
            Ok(cfg
                .map_or(Ok(-1), |cfg| cfg.integer_or(key, -1))?
                .try_into()
                .ok()
                .filter(|&most| most > 0))
        };
        let limits: [Result<Option<u64>>; 3] = ["nms_pre", "max_per_img", "max_num"].map(limit);
        let [nms_pre, max_per_img, max_num] = limits;
        Ok(Self {
            nms_pre: nms_pre?.unwrap_or(u64::MAX),
            max_per_img: max_per_img?.or(max_num?).unwrap_or(1000),
        })
    }
}

pub(super) fn read(node: &Node, cfgs: &Cfgs) -> Result<Box<dyn DenseHead>> {
    Ok(Box::new(RpnHead::read(node, cfgs)?))
}

impl RpnHead {
    pub fn read(node: &Node, cfgs: &Cfgs) -> Result<Self> {
        by_type(node, &[("RPNHead", ())])?;
        only(node, &format!("{KEYS} num_convs"))?;
        Ok(Self {
            base: AnchorHead::read(
                node,
                cfgs,
                1,
                AnchorGenerator::read(&node.get("anchor_generator")?)?,
            )?,
            in_channels: node.positive("in_channels")?,
            feat_channels: node.positive_or("feat_channels", 256)?,
            num_convs: layers(node, "num_convs", 1)?.max(1),
            test: Proposals::read(cfgs.test.as_ref())?,
        })
    }

    /// The proposals of one image. Every image takes the same memory, and leaves next to none.
    pub fn propose(&self, outs: &Outs, cfg: Proposals) -> u64 {
        let (torch, counts) = (outs[0][0].torch(), self.base.counts(&outs[0]));
        let _priors = torch.empty(
            [counts.iter().copied().fold(0, u64::saturating_add), 4],
            DType::F32,
        );
        let largest = counts.iter().copied().max().unwrap_or_default();
        let _deltas = torch.empty([largest, 4], outs[1][0].dtype());
        sort(&torch.empty([largest], outs[0][0].dtype()));
        let boxes = counts
            .iter()
            .map(|&count| count.min(cfg.nms_pre))
            .fold(0, u64::saturating_add);
        batched_nms(torch, boxes, largest.min(cfg.nms_pre));
        boxes.min(cfg.max_per_img)
    }
}

impl Part for RpnHead {
    fn advise(&self, advice: &mut Advice) {
        advice.levers.push(self.base.assigner.lever());
    }
}

impl DenseHead for RpnHead {
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        if !self.base.accepts(x)
            || !has_channels(&x[..1], "model.rpn_head.in_channels", &[self.in_channels])
        {
            return Outs::new();
        }
        let (anchors, conv) = (
            self.base.generator.per_cell(0),
            if self.num_convs > 1 {
                ConvModule::RELU.copying()
            } else {
                ConvModule::LINEAR
            },
        );
        let level = |x: &Tensor| {
            let x = conv
                .stack(
                    m.child("rpn_conv"),
                    x.clone(),
                    self.feat_channels,
                    self.num_convs,
                )
                .map(Operator::Relu);
            let predict = |name, values| {
                ConvModule::LINEAR.forward(
                    m.child(name),
                    x.clone(),
                    anchors * values,
                    Window::same(1, 1),
                )
            };
            (
                predict("rpn_cls", self.base.cls_out_channels),
                predict("rpn_reg", 4),
            )
        };
        let (cls_scores, bbox_preds) = x.iter().map(level).unzip();
        vec![cls_scores, bbox_preds]
    }

    fn loss_by_feat(&self, outs: &Outs, batch: &Batch) -> Tensor {
        self.base.loss_by_feat(&outs[0], &outs[1], batch)
    }

    fn predict_by_feat(&self, outs: &Outs, _: &Batch) {
        self.propose(outs, self.test);
    }
}
