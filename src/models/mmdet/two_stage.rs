//! `TwoStageDetector`: Faster, Mask and Cascade R-CNN.

use super::extractor::Extractor;
use super::keys::only;
use super::roi_head::RoiHead;
use super::rpn_head::{Proposals, RpnHead};
use super::{Advice, Batch, Cfgs, DenseHead, Detector, Part};
use crate::config::Node;
use crate::error::Result;
use crate::tensor::{Scope, Tensor};
use crate::timeline::Phase;

struct TwoStage {
    extractor: Extractor,
    rpn_head: RpnHead,
    rpn_proposal: Proposals,
    roi_head: RoiHead,
}

pub(super) fn read(model: &Node, cfgs: &Cfgs) -> Result<Box<dyn Detector>> {
    only(
        model,
        "backbone neck rpn_head roi_head train_cfg test_cfg data_preprocessor",
    )?;
    let (extractor, rpn_head) = (
        Extractor::read(model)?,
        RpnHead::read(&model.get("rpn_head")?, &cfgs.of("rpn")?)?,
    );
    Ok(Box::new(TwoStage {
        extractor,
        rpn_proposal: cfgs
            .of("rpn_proposal")?
            .train
            .map_or(Ok(rpn_head.test), |cfg| Proposals::read(Some(&cfg)))?,
        rpn_head,
        roi_head: RoiHead::read(&model.get("roi_head")?, &cfgs.of("rcnn")?)?,
    }))
}

impl Part for TwoStage {
    fn advise(&self, advice: &mut Advice) {
        self.extractor.advise(advice);
        self.rpn_head.advise(advice);
        self.roi_head.advise(advice);
    }
}

impl Detector for TwoStage {
    fn loss(&self, m: Scope, images: &Tensor, batch: &Batch) -> Tensor {
        let Some((x, outs)) = self
            .extractor
            .with_head(m, images, ("rpn_head", &self.rpn_head))
        else {
            return images.clone();
        };
        batch.enter_plain(images.torch(), Phase::Loss);
        let rpn_loss = batch.force_fp32(&outs, |outs| self.rpn_head.loss_by_feat(outs, batch));
        let proposals =
            batch.force_fp32(&outs, |outs| self.rpn_head.propose(outs, self.rpn_proposal));
        drop(outs);
        batch.enter_plain(images.torch(), Phase::Forward);
        rpn_loss
            + self
                .roi_head
                .loss(m.child("roi_head"), &x, proposals, batch)
    }

    fn predict(&self, m: Scope, images: &Tensor, batch: &Batch) {
        let Some((x, outs)) = self
            .extractor
            .with_head(m, images, ("rpn_head", &self.rpn_head))
        else {
            return;
        };
        let proposals = batch.force_fp32(&outs, |outs| {
            self.rpn_head.propose(outs, self.rpn_head.test)
        });
        drop(outs);
        self.roi_head
            .predict(m.child("roi_head"), &x, proposals, batch);
    }
}
