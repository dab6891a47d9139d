//! `BaseDenseHead.predict_by_feat`: the best scores of each level, then non-maximum suppression.

use super::by_images;
use crate::error::Result;
use crate::models::mmdet::post_process::{batched_nms, sort};
use crate::models::mmdet::score_thr::ScoreThr;
use crate::models::mmdet::{Advice, Batch, Cfgs, Remark};
use crate::tensor::{DType, Operator, Tensor};

/// The most positives that ATSS gives an object: its `topk` of 9 on five levels. The other assigners give about as many
/// or fewer.
const POSITIVES_PER_OBJECT: u64 = 45;

pub struct Decoder {
    score_thr: ScoreThr,
    nms_pre: u64,
    pub max_per_img: u64,
}

impl Decoder {
    pub fn read(cfgs: &Cfgs) -> Result<Self> {
        Ok(Self {
            score_thr: ScoreThr::read(cfgs)?,
            nms_pre: cfgs.test_limit("nms_pre")?,
            max_per_img: cfgs.test_limit("max_per_img")?,
        })
    }

    pub fn advise(&self, advice: &mut Advice) {
        if advice.validation.is_some() {
            advice.levers.push(self.score_thr.lever());
            advice.assumptions.push(Remark {
                key: self.score_thr.path.clone(),
                text: self.score_thr.assumption(),
            });
        }
    }

    /// Images go one at a time, so one stands for all. Gives the boxes that reach suppression.
    pub fn predict(&self, cls_scores: &[Tensor], classes: u64, batch: &Batch) -> u64 {
        let level = |map: &Tensor| {
            let logits = by_images(&[map.clone().narrow(0, 1)], classes).remove(0);
            self.filter_scores_and_topk(&logits.clone().map(Operator::Sigmoid), batch)
        };
        let boxes = cls_scores.iter().map(level).fold(0, u64::saturating_add);
        batched_nms(
            cls_scores[0].torch(),
            boxes,
            boxes.min(super::priors(cls_scores, classes)) / classes,
        );
        boxes
    }

    /// Gives how many of one image's scores are kept.
    pub fn filter_scores_and_topk(&self, scores: &Tensor, batch: &Batch) -> u64 {
        let torch = scores.torch();
        let passing = self
            .score_thr
            .passing(scores.shape().count(), batch.most * POSITIVES_PER_OBJECT);
        let _valid_mask = scores.empty_as(DType::Bool);
        let (valid, _valid_idxs) = (
            torch.empty([passing], scores.dtype()),
            torch.empty([passing, 2], DType::I64),
        );
        sort(&valid);
        passing.min(self.nms_pre)
    }
}
