//! `AnchorHead`'s targets and loss, which every head with `MaxIoUAssigner` inherits.

use super::Samples;
use super::anchors::AnchorGenerator;
use super::assigner::{MaxIouAssigner, Sampler};
use super::losses::{Loss, total};
use super::maps::{by_rows, saturating_sum, size_of_map};
use crate::tensor::{DType, Shape, Tensor, Torch};

/// The floats that `delta2bbox` saves for each box: the anchor's size, and the deltas before and after their clamp
/// and exponential.
pub(super) const SAVED_BY_DECODE: u64 = 8;
/// A `SamplingResult` has the index and the box of each sampled anchor, which take as much as this many floats.
const SAMPLING_RESULT_FLOATS: u64 = 6;

#[derive(Clone, Debug)]
pub struct AnchorHead {
    pub generator: AnchorGenerator,
    pub assigner: MaxIouAssigner,
    /// `None` is `PseudoSampler`, which takes every anchor.
    pub sampler: Option<Sampler>,
    pub allowed_border: f64,
    pub cls_out_channels: u64,
    pub reg_decoded_bbox: bool,
    pub loss_cls: Loss,
    pub loss_bbox: Loss,
}

/// The targets of every anchor of every image. Their shapes are (images, anchors) and (images, anchors, 4).
pub(super) struct Targets {
    pub labels: Tensor,
    pub label_weights: Tensor,
    pub bbox_targets: Tensor,
    pub bbox_weights: Tensor,
}

impl Targets {
    fn new(torch: &Torch, images: u64, anchors: u64) -> Self {
        Self {
            labels: torch.empty([images, anchors], DType::I64),
            label_weights: torch.empty([images, anchors], DType::F32),
            bbox_targets: torch.empty([images, anchors, 4], DType::F32),
            bbox_weights: torch.empty([images, anchors, 4], DType::F32),
        }
    }

    fn into_tensors(self) -> Vec<Tensor> {
        vec![
            self.labels,
            self.label_weights,
            self.bbox_targets,
            self.bbox_weights,
        ]
    }
}

impl AnchorHead {
    /// Whether there is a map for each level of anchors. If not, this records a fault.
    pub(super) fn check_levels(&self, x: &[Tensor]) -> bool {
        let maps = x.len();
        let levels = self.generator.levels.len();
        if maps != levels {
            x[0].torch().refuse(format!(
                "`anchor_generator.strides` has {levels} levels, but there are {maps} maps"
            ));
        }
        maps == levels
    }

    /// How many anchors one image has on each of these maps.
    pub(super) fn anchors_by_level(&self, maps: &[Tensor]) -> Vec<u64> {
        let count = |(level, map): (usize, &Tensor)| {
            let [height, width] = size_of_map(map);
            Shape::from([self.generator.per_cell(level), height, width]).count()
        };
        maps.iter().enumerate().map(count).collect()
    }

    /// `anchor_inside_flags`: how many anchors of one image take part in the assignment.
    fn anchors_inside(&self, maps: &[Tensor], samples: &Samples) -> u64 {
        let levels = self.generator.levels.iter().zip(maps);
        saturating_sum(levels.map(|(level, map)| {
            level.inside(size_of_map(map), samples.img_shape, self.allowed_border)
        }))
    }

    /// `AnchorHead.get_targets`.
    pub(super) fn get_targets(&self, maps: &[Tensor], samples: &Samples) -> Targets {
        let torch = maps[0].torch();
        let all = saturating_sum(self.anchors_by_level(maps));
        let inside = self.anchors_inside(maps, samples);
        let sampled = self
            .sampler
            .map_or(inside, |sampler| sampler.num.min(inside));

        let _flat_anchors = torch.empty([samples.batch.images, all, 4], DType::F32);
        let sampling_results = torch.empty(
            [samples.batch.images, sampled, SAMPLING_RESULT_FLOATS],
            DType::F32,
        );
        // `_get_targets_single` makes targets for the anchors inside the image, and `unmap` spreads them over all.
        let _per_image = samples.each_image(|objects| {
            let _anchors = torch.empty([inside, 4], DType::F32);
            let _assign_result = self
                .assigner
                .assign_anchors(torch, objects, inside, samples);
            let _before_unmap = Targets::new(torch, 1, inside);
            Targets::new(torch, 1, all).into_tensors()
        });
        samples.kept.replace(vec![sampling_results]);
        // `images_to_levels` stacks the images.
        Targets::new(torch, samples.batch.images, all)
    }

    /// `AnchorHead.loss_by_feat`.
    pub(super) fn loss_by_feat(
        &self,
        cls_scores: &[Tensor],
        bbox_preds: &[Tensor],
        samples: &Samples,
    ) -> Tensor {
        let torch = cls_scores[0].torch();
        let counts = self.anchors_by_level(cls_scores);
        let all = saturating_sum(counts.iter().copied());
        let _priors = torch.empty([all, 4], DType::F32);
        let targets = self.get_targets(cls_scores, samples);
        // `concat_anchor_list` and `all_anchor_list`.
        let _anchor_lists =
            [(); 2].map(|()| torch.empty([samples.batch.images, all, 4], DType::F32));

        let mut losses = Vec::new();
        for ((cls_score, bbox_pred), count) in cls_scores.iter().zip(bbox_preds).zip(counts) {
            losses.extend(self.loss_by_feat_single(cls_score, bbox_pred, &targets, count));
        }
        total(&losses)
    }

    /// The class loss and the box loss of one level, on which an image has `anchors` anchors.
    fn loss_by_feat_single(
        &self,
        cls_score: &Tensor,
        bbox_pred: &Tensor,
        targets: &Targets,
        anchors: u64,
    ) -> [Tensor; 2] {
        let rows = targets.labels.shape()[0].saturating_mul(anchors);
        let of_level = |target: &Tensor| target.clone().narrow(1, anchors);

        let labels = of_level(&targets.labels).reshape([rows]);
        let label_weights = of_level(&targets.label_weights).reshape([rows]);
        let cls_score = by_rows(cls_score, self.cls_out_channels);
        let loss_cls = self.loss_cls.forward(
            cls_score.clone(),
            labels.clone(),
            Some(label_weights.clone()),
        );

        let bbox_targets = of_level(&targets.bbox_targets).reshape([rows, 4]);
        let bbox_weights = of_level(&targets.bbox_weights).reshape([rows, 4]);
        let mut bbox_pred = by_rows(bbox_pred, 4);
        if self.reg_decoded_bbox {
            bbox_pred = bbox_pred.fused([rows, 4], rows.saturating_mul(SAVED_BY_DECODE));
        }
        let loss_bbox =
            self.loss_bbox
                .forward(bbox_pred.clone(), bbox_targets.clone(), Some(bbox_weights));
        [loss_cls, loss_bbox]
    }
}
