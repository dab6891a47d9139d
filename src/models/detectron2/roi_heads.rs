//! `StandardROIHeads`, `CascadeROIHeads` and `Res5ROIHeads`, with `ROIPooler`.

use super::anchors::pairwise_iou;
use super::box_head::{BoxHead, Predictions, Predictor};
use super::mask_head::{KeypointHead, MaskHead};
use super::{Pass, Work};
use crate::models::resnet::Stage;
use crate::models::vision::roi_align;
use crate::tensor::{DType, Operator, Scope, Tensor};
use crate::timeline::Category;

#[derive(Clone, Debug, PartialEq)]
pub struct RoiHeads {
    /// Indexes the backbone's outputs. Not empty.
    pub in_features: Vec<usize>,
    pub batch_size_per_image: u64,
    pub positive_fraction: f64,
    pub resolution: u64,
    pub branch: BoxBranch,
    pub predictor: Predictor,
    pub mask: Option<MaskHead>,
    pub keypoint: Option<KeypointHead>,
    pub detections_per_image: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BoxBranch {
    /// One stage, or a cascade of several.
    Heads(BoxHead, usize),
    /// The ResNet's last stage runs on every RoI, for boxes and masks alike.
    Res5(Stage),
}

impl RoiHeads {
    pub fn has_bitmasks(&self) -> bool {
        self.mask.as_ref().is_some_and(|mask| mask.bitmasks)
    }

    /// The sampler is taken to find as many foreground RoIs as it may, as it does once the RPN has learnt.
    pub(super) fn losses(
        &self,
        m: Scope,
        features: &[Tensor],
        proposals: u64,
        pass: &Pass,
    ) -> Vec<Tensor> {
        let (torch, batch) = (features[0].torch(), pass.batch);
        torch.counting_as(Category::Loss, || {
            pairwise_iou(torch, batch.most, proposals + batch.most)
        });
        let sampled = self.batch_size_per_image.min(proposals + batch.most);
        let most_foreground =
            sampled.min((self.batch_size_per_image as f64 * self.positive_fraction) as u64);
        let foreground = most_foreground
            * batch
                .objects_by_image()
                .filter(|&objects| objects > 0)
                .count() as u64;
        // Every RoI, background too, gets its own copy of its object's mask.
        let bitmasks = |rois, dtype| {
            self.has_bitmasks().then(|| {
                torch.counting_as(Category::Loss, || super::planes(torch, batch, rois, dtype))
            })
        };
        let mut _sampled_masks = bitmasks(sampled * batch.images, DType::Bool);

        let (predictions, shared) = self.boxes(m, features, sampled * batch.images);
        let mut losses: Vec<_> = predictions
            .into_iter()
            .map(|stage| self.predictor.loss(&stage))
            .collect();
        if let Some(head) = &self.mask {
            let _foreground_masks = bitmasks(foreground, DType::Bool);
            let crops = match shared {
                Some(shared) => {
                    _sampled_masks = None;
                    shared.index(&torch.empty([1, foreground], DType::I64))
                }
                None => m
                    .child("mask_pooler")
                    .running(|| self.pool(features, foreground, head.resolution)),
            };
            let logits = head.logits(m.child("mask_head"), &crops);
            if head.bitmasks {
                (pass.enter)(Work::Bitmasks);
                bitmasks(most_foreground.min(foreground), DType::F32);
                (pass.enter)(Work::Rois);
            }
            losses.push(MaskHead::loss(logits));
        }
        if let Some(head) = &self.keypoint {
            let crops = m
                .child("keypoint_pooler")
                .running(|| self.pool(features, foreground, head.resolution));
            losses.push(KeypointHead::loss(
                head.logits(m.child("keypoint_head"), &crops),
            ));
        }
        losses
    }

    pub(super) fn infer(&self, m: Scope, features: &[Tensor], proposals: u64) {
        let images = features[0].shape()[0];
        let (predictions, shared) = self.boxes(m, features, proposals * images);
        let candidates = predictions
            .last()
            .map_or(0, |stage| self.predictor.infer(stage));
        let detections = candidates.min(self.detections_per_image.saturating_mul(images));
        if let Some(head) = &self.mask {
            let crops = match shared {
                Some(_) => self.boxes(m, features, detections).1,
                None => Some(
                    m.child("mask_pooler")
                        .running(|| self.pool(features, detections, head.resolution)),
                ),
            };
            drop(crops.map(|crops| head.logits(m.child("mask_head"), &crops)));
        }
        if let Some(head) = &self.keypoint {
            head.logits(
                m.child("keypoint_head"),
                &m.child("keypoint_pooler")
                    .running(|| self.pool(features, detections, head.resolution)),
            );
        }
    }

    /// Each stage's predictions, and the features that the mask head shares with them, if any.
    fn boxes(
        &self,
        m: Scope,
        features: &[Tensor],
        rois: u64,
    ) -> (Vec<Predictions>, Option<Tensor>) {
        let count = if let BoxBranch::Heads(_, stages) = self.branch {
            stages
        } else {
            1
        };
        let predict = |stage, x| {
            self.predictor
                .forward(m.child("box_predictor").among(stage, count), x)
        };
        match &self.branch {
            BoxBranch::Heads(head, stages) => {
                let stage = |stage| {
                    let mut crops = m
                        .child("box_pooler")
                        .running(|| self.pool(features, rois, self.resolution));
                    if *stages > 1 {
                        crops = crops.map_in_place(Operator::Scale);
                    }
                    predict(
                        stage,
                        head.forward(m.child("box_head").among(stage, count), &crops),
                    )
                };
                ((0..*stages).map(stage).collect(), None)
            }
            BoxBranch::Res5(res5) => {
                let shared = res5.forward(
                    m.child("res5"),
                    &m.child("pooler")
                        .running(|| self.pool(features, rois, self.resolution)),
                );
                (
                    vec![predict(
                        0,
                        shared.clone().flatten(2).reduce(Operator::Mean, Some(2)),
                    )],
                    Some(shared),
                )
            }
        }
    }

    /// RoIs are taken to spread evenly over the levels.
    fn pool(&self, features: &[Tensor], rois: u64, side: u64) -> Tensor {
        // Under autocast, torchvision's kernel works on a single-precision copy.
        let align =
            |map: &Tensor, rois| roi_align(&map.clone().to(DType::F32), rois, side).to(map.dtype());
        let (first, levels) = (
            &features[self.in_features[0]],
            self.in_features.len() as u64,
        );
        if levels == 1 {
            return align(first, rois);
        }
        let (torch, share) = (first.torch(), rois.div_ceil(levels));
        let output = torch.empty([rois, first.shape()[1], side, side], first.dtype());
        self.in_features.iter().fold(output, |output, &level| {
            output.index_put(
                &torch.empty([1, share], DType::I64),
                align(&features[level], share),
            )
        })
    }
}
