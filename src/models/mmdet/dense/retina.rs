//! `RetinaHead` (Lin et al., 2017).

use super::decode::Decoder;
use super::{multi_apply, on_each_level};
use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::anchor_head::{AnchorHead, KEYS};
use crate::models::mmdet::anchors::AnchorGenerator;
use crate::models::mmdet::blocks::{Tower, predictor};
use crate::models::mmdet::conv_module::ConvModule;
use crate::models::mmdet::keys::only;
use crate::models::mmdet::{Advice, Batch, Cfgs, DenseHead, Outs, Part};
use crate::tensor::{Scope, Tensor};

struct RetinaHead {
    base: AnchorHead,
    in_channels: Vec<u64>,
    tower: Tower,
    decoder: Decoder,
}

pub fn read(node: &Node, cfgs: &Cfgs) -> Result<Box<dyn DenseHead>> {
    only(node, &format!("{KEYS} stacked_convs conv_cfg norm_cfg"))?;
    let generator = AnchorGenerator::read(&node.get("anchor_generator")?)?;
    Ok(Box::new(RetinaHead {
        in_channels: on_each_level(node, generator.levels.len())?,
        base: AnchorHead::read(node, cfgs, node.positive("num_classes")?, generator)?,
        tower: Tower::read(node, ConvModule::RELU, 4)?,
        decoder: Decoder::read(cfgs)?,
    }))
}

impl Part for RetinaHead {
    fn advise(&self, advice: &mut Advice) {
        advice.levers.push(self.base.assigner.lever());
        self.decoder.advise(advice);
    }
}

impl DenseHead for RetinaHead {
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        let anchors = self.base.generator.per_cell(0);
        multi_apply(x, &self.in_channels, |_, x| {
            let [cls_feat, reg_feat] =
                ["cls_convs", "reg_convs"].map(|name| self.tower.forward(m.child(name), x.clone()));
            vec![
                predictor(
                    m.child("retina_cls"),
                    &cls_feat,
                    anchors * self.base.cls_out_channels,
                    3,
                ),
                predictor(m.child("retina_reg"), &reg_feat, anchors * 4, 3),
            ]
        })
    }

    fn loss_by_feat(&self, outs: &Outs, batch: &Batch) -> Tensor {
        self.base.loss_by_feat(&outs[0], &outs[1], batch)
    }

    fn predict_by_feat(&self, outs: &Outs, batch: &Batch) {
        self.decoder
            .predict(&outs[0], self.base.cls_out_channels, batch);
    }
}
