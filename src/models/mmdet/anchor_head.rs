//! `AnchorHead`'s targets and loss, which every head with `MaxIoUAssigner` inherits.

use super::anchors::AnchorGenerator;
use super::assigner::{MaxIouAssigner, Sampler};
use super::losses::{Loss, total};
use super::{Batch, Cfgs};
use crate::config::Node;
use crate::error::Result;
use crate::tensor::{DType, Shape, Tensor};

/// The keys that all such heads have.
pub(super) const KEYS: &str = "num_classes in_channels feat_channels anchor_generator bbox_coder reg_decoded_bbox \
                               loss_cls loss_bbox train_cfg test_cfg";
/// `delta2bbox` saves the anchors' sizes and the deltas before and after their clamp and exponential.
pub(super) const SAVED_BY_DECODE: u64 = 8;

#[derive(Clone, Debug)]
pub(super) struct AnchorHead {
    pub generator: AnchorGenerator,
    pub assigner: MaxIouAssigner,
    pub sampler: Option<Sampler>,
    pub allowed_border: f64,
    pub cls_out_channels: u64,
    pub reg_decoded_bbox: bool,
    pub loss_cls: Loss,
    pub loss_bbox: Loss,
}

/// For every anchor of every image, as (images, anchors) or (images, anchors, 4).
pub(super) struct Targets {
    pub labels: Tensor,
    pub label_weights: Tensor,
    pub bbox_targets: Tensor,
    pub bbox_weights: Tensor,
}

impl AnchorHead {
    pub fn read(
        node: &Node,
        cfgs: &Cfgs,
        num_classes: u64,
        generator: AnchorGenerator,
    ) -> Result<Self> {
        let (train_cfg, loss_cls) = (
            cfgs.training(node)?,
            Loss::read(node, "loss_cls", Loss::BinaryCrossEntropy)?,
        );
        Ok(Self {
            generator,
            assigner: MaxIouAssigner::read(&train_cfg.get("assigner")?)?,
            sampler: Sampler::read(train_cfg)?,
            allowed_border: train_cfg.number_or("allowed_border", -1.0)?,
            cls_out_channels: num_classes + u64::from(!loss_cls.uses_sigmoid()),
            reg_decoded_bbox: node.flag_or("reg_decoded_bbox", false)?,
            loss_cls,
            loss_bbox: Loss::read(node, "loss_bbox", Loss::SmoothL1)?,
        })
    }

    /// Whether there is a map for each level of anchors. If not, it is refused.
    pub fn accepts(&self, x: &[Tensor]) -> bool {
        let (maps, levels) = (x.len(), self.generator.levels.len());
        if maps != levels {
            x[0].torch().refuse(format!(
                "`anchor_generator.strides` has {levels} levels, but there are {maps} maps"
            ));
        }
        maps == levels
    }

    /// The anchors of one image on each of these maps.
    pub fn counts(&self, maps: &[Tensor]) -> Vec<u64> {
        let count = |(level, map): (usize, &Tensor)| {
            Shape::from([
                self.generator.per_cell(level),
                map.shape()[2],
                map.shape()[3],
            ])
        };
        maps.iter()
            .enumerate()
            .map(|level| count(level).count())
            .collect()
    }

    pub fn get_targets(&self, maps: &[Tensor], batch: &Batch) -> Targets {
        let (torch, images) = (maps[0].torch(), batch.images);
        let all = self.counts(maps).into_iter().fold(0, u64::saturating_add);
        let levels = self.generator.levels.iter().zip(maps);
        let inside = levels.map(|(level, map)| {
            level.inside(
                [map.shape()[2], map.shape()[3]],
                batch.img_shape,
                self.allowed_border,
            )
        });
        let inside = inside.fold(0, u64::saturating_add);
        let targets = |images: u64, anchors: u64| {
            let (values, boxes) = (
                |dtype| torch.empty([images, anchors], dtype),
                || torch.empty([images, anchors, 4], DType::F32),
            );
            [values(DType::I64), values(DType::F32), boxes(), boxes()]
        };

        let _flat_anchors = torch.empty([images, all, 4], DType::F32);
        let sampled = self
            .sampler
            .map_or(inside, |sampler| sampler.num.min(inside));
        // Each `SamplingResult` has the indices and boxes of the anchors that were sampled: six floats' worth.
        let sampling_results = torch.empty([images, sampled, 6], DType::F32);
        let _per_image = batch.each_image(|objects| {
            let _anchors = torch.empty([inside, 4], DType::F32);
            let _assigned = self.assigner.assign_anchors(torch, objects, inside, batch);
            let _before_unmap = targets(1, inside);
            targets(1, all).into()
        });
        batch.kept.replace(vec![sampling_results]);
        let [labels, label_weights, bbox_targets, bbox_weights] = targets(images, all);
        Targets {
            labels,
            label_weights,
            bbox_targets,
            bbox_weights,
        }
    }

    pub fn loss_by_feat(
        &self,
        cls_scores: &[Tensor],
        bbox_preds: &[Tensor],
        batch: &Batch,
    ) -> Tensor {
        let (torch, counts) = (cls_scores[0].torch(), self.counts(cls_scores));
        let all = counts.iter().copied().fold(0, u64::saturating_add);
        let _priors = torch.empty([all, 4], DType::F32);
        let targets = self.get_targets(cls_scores, batch);
        let _concatenated_and_stacked =
            [(); 2].map(|()| torch.empty([batch.images, all, 4], DType::F32));

        let mut losses = Vec::new();
        for ((cls_score, bbox_pred), count) in cls_scores.iter().zip(bbox_preds).zip(counts) {
            let rows = batch.images.saturating_mul(count);
            let values = |all: &Tensor| all.clone().narrow(1, count).reshape([rows]);
            let boxes = |all: &Tensor| all.clone().narrow(1, count).reshape([rows, 4]);
            let (labels, label_weights) = (values(&targets.labels), values(&targets.label_weights));
            let cls_score = by_rows(cls_score, self.cls_out_channels);
            losses.push(self.loss_cls.forward(
                cls_score.clone(),
                labels.clone(),
                Some(label_weights.clone()),
            ));
            let (bbox_targets, bbox_weights) =
                (boxes(&targets.bbox_targets), boxes(&targets.bbox_weights));
            let mut bbox_pred = by_rows(bbox_pred, 4);
            if self.reg_decoded_bbox {
                bbox_pred = bbox_pred.fused([rows, 4], rows.saturating_mul(SAVED_BY_DECODE));
            }
            losses.push(self.loss_bbox.forward(
                bbox_pred.clone(),
                bbox_targets.clone(),
                Some(bbox_weights),
            ));
        }
        total(&losses)
    }
}

/// `map.permute(0, 2, 3, 1).reshape(-1, columns)`.
pub(super) fn by_rows(map: &Tensor, columns: u64) -> Tensor {
    map.clone()
        .permute(&[0, 2, 3, 1])
        .reshape([map.shape().count() / columns, columns])
}
