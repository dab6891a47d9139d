//! `BaseDenseHead.predict_by_feat`: the best scores of each level, then non-maximum suppression.

use super::{by_images, count_priors};
use crate::models::mmdet::Samples;
use crate::models::mmdet::maps::saturating_sum;
use crate::models::mmdet::post_process::{batched_nms, sort};
use crate::models::mmdet::score_thr::ScoreThr;
use crate::tensor::{DType, Operator, Tensor};

/// The most positives that ATSS gives an object: its `topk` of 9 on five levels. The other assigners give about as
/// many, or fewer.
const POSITIVES_PER_OBJECT: u64 = 45;

pub struct Decoder {
    pub score_thr: ScoreThr,
    pub nms_pre: u64,
    pub max_per_img: u64,
}

impl Decoder {
    /// Returns how many boxes reach suppression. Images are decoded one at a time, so one stands for all.
    pub(super) fn predict(&self, cls_scores: &[Tensor], classes: u64, samples: &Samples) -> u64 {
        let kept_on_level = |map: &Tensor| {
            let logits = by_images(&map.clone().narrow(0, 1), classes);
            self.filter_scores_and_topk(&logits.clone().map(Operator::Sigmoid), samples)
        };
        let boxes = saturating_sum(cls_scores.iter().map(kept_on_level));
        let in_one_class = boxes.min(count_priors(cls_scores, classes)) / classes;
        batched_nms(cls_scores[0].torch(), boxes, in_one_class);
        boxes
    }

    /// Returns how many of one image's scores are kept.
    pub(super) fn filter_scores_and_topk(&self, scores: &Tensor, samples: &Samples) -> u64 {
        let torch = scores.torch();
        let positives = samples.batch.most * POSITIVES_PER_OBJECT;
        let passing = self.score_thr.passing(scores.shape().count(), positives);
        let _valid_mask = scores.empty_as(DType::Bool);
        let valid_scores = torch.empty([passing], scores.dtype());
        let _valid_idxs = torch.empty([passing, 2], DType::I64);
        sort(&valid_scores);
        passing.min(self.nms_pre)
    }
}
