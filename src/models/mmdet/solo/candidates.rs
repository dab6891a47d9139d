//! `_predict_by_feat_single`: a mask for every cell and class above `score_thr`, then matrix NMS.
//!
//! `nms_pre` and `max_per_img` act only after all of those masks exist.

use super::bilinear;
use super::grids::Grids;
use crate::bytes::Bytes;
use crate::error::Result;
use crate::models::mmdet::score_thr::ScoreThr;
use crate::models::mmdet::{Advice, Batch, Cfgs, Remark};
use crate::tensor::{DType, Operator, Shape, Tensor};
use crate::timeline::Phase;

/// A candidate's float mask, its thresholded copy, and that copy widened to 64 bits to be summed.
const BYTES_PER_PIXEL: u64 = 13;
/// NVIDIA's B300 has 288 GB. A larger request ends the run on any GPU, so nothing after it happens.
const LARGEST_GPU: Bytes = Bytes(288 << 30);

pub struct Candidates {
    score_thr: ScoreThr,
    nms_pre: u64,
    max_per_img: u64,
}

impl Candidates {
    pub fn read(cfgs: &Cfgs) -> Result<Self> {
        let (nms_pre, max_per_img) = (cfgs.test_limit("nms_pre")?, cfgs.test_limit("max_per_img")?);
        Ok(Self {
            score_thr: ScoreThr::read(cfgs)?,
            nms_pre,
            max_per_img,
        })
    }

    /// The candidates of the most crowded image.
    pub fn count(&self, grids: &Grids, classes: u64, batch: &Batch) -> u64 {
        // Of independent scores, a quarter are the largest of their 2×2 cells; on two edges, half are.
        let maxima: u64 = grids
            .levels
            .iter()
            .map(|grid| (grid.side + 1).pow(2) * classes / 4)
            .sum();
        // An object has one such maximum on each level that takes it.
        self.score_thr.passing(
            maxima,
            grids
                .levels
                .iter()
                .map(|grid| grid.objects(batch.most, batch))
                .sum(),
        )
    }

    pub fn advise(&self, advice: &mut Advice, count: u64, [height, width]: [u64; 2]) {
        let each = Bytes(BYTES_PER_PIXEL) * Shape::from([height, width]).count();
        let (key, gathered) = (
            &self.score_thr.path,
            DType::F32.size() * Shape::from([count, height, width]).count(),
        );
        let text = format!(
            "Evaluation makes a {width} × {height} mask for every cell and class above score_thr, before nms_pre and \
             max_per_img act: one request of {gathered} for {count} candidates. Each takes {each} at the peak, \
             so {} fit in each free GiB.",
            (1 << 30) / each.0.max(1)
        );
        advice.findings.push(Remark {
            key: key.clone(),
            text,
        });
        let text = format!(
            "{} Only a change to the head's code that caps the candidates guarantees a fit.",
            self.score_thr.assumption()
        );
        advice.assumptions.push(Remark {
            key: key.clone(),
            text,
        });
        advice.levers.push(self.score_thr.lever());
    }

    /// `like` is a map of the masks' size and type, with a `stride`th of the input's sides. Making the candidates'
    /// masks takes `temporaries` as large as them.
    pub fn predict(
        &self,
        like: &Tensor,
        count: u64,
        [stride, temporaries]: [u64; 2],
        batch: &Batch,
    ) {
        let (torch, [height, width]) = (like.torch(), [like.shape()[2], like.shape()[3]]);
        let maps = |count| torch.empty([1, count, height, width], like.dtype());
        let gathering = format!(
            "score_thr={} lets {count} masks an image into evaluation",
            self.score_thr.value
        );
        batch.each_image(|_| {
            batch.enter(torch, Phase::Eval, gathering.as_str());
            let mask_preds = maps(count);
            if like.dtype().size() * mask_preds.shape().count() > LARGEST_GPU {
                return Vec::new();
            }
            drop(maps(count.saturating_mul(temporaries)));
            let masks = mask_preds.empty_as(DType::Bool);
            masks.clone().reduce(Operator::Sum, None);

            let sorted = count.min(self.nms_pre);
            matrix_nms(maps(sorted).empty_as(DType::Bool));
            let kept = sorted.min(self.max_per_img);
            batch.enter(
                torch,
                Phase::Eval,
                format!("evaluation enlarges max_per_img={kept} masks to the image's size"),
            );
            let best = maps(kept);
            drop(mask_preds);
            let enlarged = bilinear(
                best,
                [height, width].map(|side| side.saturating_mul(stride)),
            );
            vec![bilinear(enlarged, batch.ori_shape).empty_as(DType::Bool)]
        });
    }
}

/// `mask_matrix_nms` names six matrices of every mask against every other, and makes two more in passing.
fn matrix_nms(masks: Tensor) {
    let (count, _flatten_masks) = (masks.shape()[1], masks.clone().to(DType::F32));
    drop([(); 8].map(|()| masks.torch().empty([count, count], DType::F32)));
}
