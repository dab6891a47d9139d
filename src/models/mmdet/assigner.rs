//! `bbox_overlaps`, `MaxIoUAssigner` and the samplers.

use super::Samples;
use crate::tensor::{DType, Operator, Tensor, Torch};
use crate::timeline::Phase;

/// `bbox_overlaps`: the IoU of every pair of `rows` and `columns` boxes, without a gradient. At its peak it holds
/// nine floats for each pair.
pub(super) fn bbox_overlaps(torch: &Torch, rows: u64, columns: u64) -> Tensor {
    let _areas = torch.empty([rows.saturating_add(columns)], DType::F32);
    let left_top = torch.empty([rows, columns, 2], DType::F32);
    let right_bottom = torch.empty([rows, columns, 2], DType::F32);
    let sides = (right_bottom.clone() - left_top.clone()).map(Operator::Clamp);
    // `wh[..., 0] * wh[..., 1]`
    let overlap = sides.clone().select(2).map(Operator::Scale);
    // `torch.max(area1[..., None] + area2[..., None, :] - overlap, eps)`
    let union = (overlap.empty_like() - overlap.clone()).map(Operator::Clamp);
    overlap / union
}

#[derive(Clone, Copy, Debug)]
pub struct MaxIouAssigner {
    /// Images with more objects than this are assigned on the CPU.
    pub gpu_assign_thr: Option<u64>,
}

impl MaxIouAssigner {
    /// `MaxIoUAssigner.assign`. Its `AssignResult` has the object, the overlap and the label of each prior.
    pub(super) fn assign(&self, torch: &Torch, objects: u64, priors: u64) -> [Tensor; 3] {
        let is_on_gpu = self.gpu_assign_thr.is_none_or(|most| objects <= most);
        let objects_on_gpu = if is_on_gpu { objects } else { 0 };
        let _overlaps = bbox_overlaps(torch, objects_on_gpu, priors);
        [DType::I64, DType::F32, DType::I64].map(|dtype| torch.empty([priors], dtype))
    }

    /// Assigns an image's anchors. There are enough of them to set the peak, so this has a section of its own.
    pub(super) fn assign_anchors(
        &self,
        torch: &Torch,
        objects: u64,
        anchors: u64,
        samples: &Samples,
    ) -> [Tensor; 3] {
        // Of the images that stay on the GPU, the most crowded has as many objects as the threshold.
        let objects = self
            .gpu_assign_thr
            .map_or(objects, |most| objects.min(most));
        let reason = format!("the assigner compares {objects} objects with {anchors} anchors");
        samples.enter(torch, Phase::Loss, reason);
        let result = self.assign(torch, objects, anchors);
        samples.enter_plain(torch, Phase::Loss);
        result
    }
}

/// A sampler is taken to reach its limits, as it does once the proposals are good.
#[derive(Clone, Copy, Debug)]
pub struct Sampler {
    pub kind: SamplerKind,
    /// How many boxes it takes from each image.
    pub num: u64,
    /// How many of those are foreground.
    pub positives: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SamplerKind {
    Random,
    /// Online hard example mining, which first runs the box head on every candidate.
    Ohem,
}
