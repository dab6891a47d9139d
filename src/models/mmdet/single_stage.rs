//! `SingleStageDetector`, `SingleStageInstanceSegmentor` and `RPN`: features, then one dense head.

use super::extractor::Extractor;
use super::keys::only;
use super::{Advice, Batch, Cfgs, DenseHead, Detector, Part, registry};
use crate::config::Node;
use crate::error::Result;
use crate::tensor::{Scope, Tensor};
use crate::timeline::Phase;

/// The trainer reads the preprocessor, and the sizes that YOLOX has here in 2.x.
const KEYS: &str = "backbone neck train_cfg test_cfg data_preprocessor use_syncbn \
                    input_size size_multiplier random_size_range random_size_interval";

struct SingleStage {
    extractor: Extractor,
    /// The head's, in the config and in the network.
    key: &'static str,
    head: Box<dyn DenseHead>,
}

pub(super) fn read(model: &Node, cfgs: &Cfgs) -> Result<Box<dyn Detector>> {
    with_head(model, "bbox_head", cfgs)
}

pub(super) fn segmentor(model: &Node, cfgs: &Cfgs) -> Result<Box<dyn Detector>> {
    with_head(model, "mask_head", cfgs)
}

pub(super) fn rpn(model: &Node, cfgs: &Cfgs) -> Result<Box<dyn Detector>> {
    with_head(model, "rpn_head", &cfgs.of("rpn")?)
}

fn with_head(model: &Node, key: &'static str, cfgs: &Cfgs) -> Result<Box<dyn Detector>> {
    only(model, &format!("{KEYS} {key}"))?;
    Ok(Box::new(SingleStage {
        extractor: Extractor::read(model)?,
        key,
        head: registry::dense_head(&model.get(key)?, cfgs)?,
    }))
}

impl Part for SingleStage {
    fn advise(&self, advice: &mut Advice) {
        self.extractor.advise(advice);
        self.head.advise(advice);
    }
}

impl Detector for SingleStage {
    fn loss(&self, m: Scope, images: &Tensor, batch: &Batch) -> Tensor {
        let Some((_x, outs)) = self.extractor.with_head(m, images, (self.key, &*self.head)) else {
            return images.clone();
        };
        batch.enter_plain(images.torch(), Phase::Loss);
        batch.force_fp32(&outs, |outs| self.head.loss_by_feat(outs, batch))
    }

    fn predict(&self, m: Scope, images: &Tensor, batch: &Batch) {
        if let Some((_x, outs)) = self.extractor.with_head(m, images, (self.key, &*self.head)) {
            batch.force_fp32(&outs, |outs| self.head.predict_by_feat(outs, batch));
        }
    }
}
