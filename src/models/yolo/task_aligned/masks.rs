//! `v8SegmentationLoss` and `SegmentLoss26`. Every matched anchor gets a whole mask, which is saved for backward.

use super::assigner::Assigner;
use super::{MaskFormat, ONE_TO_MANY, Objective, TopK};
use crate::models::yolo::{Branch, Dense, Labels, releases};
use crate::tensor::{DType, Operator, Tensor, Torch};
use crate::version::Version;

/// The images of a larger batch are taken several at a time.
const MOST_TURNS: u64 = 16;
/// `SegTaskAlignedAssigner` draws masks for this many times `topk` anchors, and about this many pixels at once.
const CANDIDATES: u64 = 3;
const PIXELS_AT_ONCE: u64 = 1 << 27;

impl MaskFormat {
    /// `batch["masks"]`.
    pub fn truth(self, torch: &Torch, labels: Labels, dtype: DType) -> Tensor {
        let [height, width] = labels.size.map(|side| (side / self.ratio).max(1));
        torch.empty(
            [
                if self.overlap {
                    labels.images
                } else {
                    labels.total()
                },
                height,
                width,
            ],
            dtype,
        )
    }
}

impl Objective<'_> {
    pub(super) fn segmentation(
        &self,
        dense: &Dense,
        branch: &Branch,
        coefficients: Tensor,
        top_k: TopK,
    ) -> Tensor {
        // The one-to-one branch does not train the prototypes.
        let own = |x: &Tensor| {
            if top_k.kept == ONE_TO_MANY.kept {
                x.clone()
            } else {
                x.clone().detach()
            }
        };
        let (torch, mut assigner) = (branch.scores.torch(), self.assigner(dense, branch, top_k));
        let Some(mut proto) = dense.proto.as_ref().map(own) else {
            return self.detection(branch, None, assigner).0;
        };

        let (pixels, precision) = (proto.shape()[2] * proto.shape()[3], proto.dtype());
        let (mask_iou, mut gt_masks) = (
            |torch: &Torch, it: &Assigner| mask_iou(torch, it, pixels, precision),
            None,
        );
        if self.head.is_26 && self.release >= releases::MASK_ASSIGNER {
            gt_masks =
                Some(torch.empty([self.labels.images, self.labels.most, pixels], DType::Bool));
            assigner.pairs = Some(&mask_iou);
        }
        let (mut loss, _assignment) = self.detection(branch, None, assigner);
        drop(gt_masks);

        let mut masks = self.masks.truth(
            torch,
            Labels {
                size: self.loaded_size,
                ..self.labels
            },
            DType::F32,
        );
        let size = [masks.shape()[1], masks.shape()[2]];
        let proto_size = [proto.shape()[2], proto.shape()[3]];
        if proto_size != size && self.release >= releases::RESIZES_PROTOTYPES {
            proto = proto.interpolate(Operator::UpsampleBilinear, size);
        } else if proto_size != size {
            masks = masks
                .unsqueeze(0)
                .interpolate(Operator::UpsampleNearest, proto_size);
        }
        loss = loss + self.instances(&proto, &coefficients, &assigner);
        if let Some(semantic) = dense.semantic.as_ref().map(own) {
            loss = loss + semantic_loss(semantic, size, self.release);
        }
        drop(masks);
        loss
    }

    /// `calculate_segmentation_loss`, with the most crowded image last.
    fn instances(&self, proto: &Tensor, coefficients: &Tensor, assigner: &Assigner) -> Tensor {
        let (
            torch,
            Labels {
                images,
                usual,
                most,
                ..
            },
        ) = (proto.torch(), self.labels);
        let masks =
            |count: u64, dtype| torch.empty([count, proto.shape()[2], proto.shape()[3]], dtype);
        // Boxes are scaled twice, and their areas taken.
        let _boxes = torch.empty(coefficients.shape().with(2, 4 + 4 + 1), DType::F32);
        let [usual, most] = [usual, most].map(|labels| assigner.matches(labels));
        let keeps_crop = self.release < releases::CROPS_IN_PLACE;

        let mut saved = Vec::new();
        let (others, turns) = (images - 1, (images - 1).min(MOST_TURNS));
        for turn in (0..turns).filter(|_| coefficients.requires_grad()) {
            let count = usual.saturating_mul((others + turn) / turns);
            saved.extend([masks(count, DType::F32), masks(count, DType::F32)]);
            saved.extend(keeps_crop.then(|| masks(count, DType::Bool)));
        }
        let gt_mask = masks(most, DType::Bool).to(DType::F32);
        let pred_mask = masks(most, coefficients.dtype());
        saved.extend([gt_mask.clone(), pred_mask.clone().to(DType::F32)]);
        let loss = saved[saved.len() - 1]
            .clone()
            .binary_cross_entropy(gt_mask, false);
        saved.extend(keeps_crop.then(|| masks(most, DType::Bool)));
        drop((keeps_crop.then(|| loss.empty_like()), loss, pred_mask));

        let scratch = DType::F32.size() * 2 * most * proto.shape()[2] * proto.shape()[3];
        torch.empty([], DType::F32).made_from(
            &[proto, coefficients],
            &saved.iter().collect::<Vec<_>>(),
            scratch,
        )
    }
}

/// `BCEDiceLoss` against one mask for each class, drawn at `size`.
fn semantic_loss(prediction: Tensor, size: [u64; 2], release: Version) -> Tensor {
    let (torch, shape) = (prediction.torch().clone(), prediction.shape());
    let _indices = torch.empty([shape[0], size[0], size[1]], DType::I64);
    let by_class = [shape[0], shape[1], size[0], size[1]];
    let sem_masks = if release >= releases::SCATTERS_SEMANTIC_MASKS {
        torch.empty(by_class, DType::F32)
    } else {
        torch.empty(by_class, DType::I64).to(DType::F32)
    };
    let target = if shape[2..] == size {
        sem_masks.clone()
    } else {
        torch.empty(shape, DType::F32)
    };
    let bce = prediction
        .clone()
        .binary_cross_entropy(target.clone(), true);
    bce + (prediction.map(Operator::Sigmoid) * target).reduce(Operator::Sum, None)
}

/// `SegTaskAlignedAssigner.pair_overlaps`: the best candidates' masks against their image's labels.
fn mask_iou(torch: &Torch, assigner: &Assigner, pixels: u64, precision: DType) {
    let _dense = assigner.block(torch, DType::F32);
    drop(assigner.block(torch, DType::Bool));
    let Labels { images, most, .. } = assigner.labels;
    let each = assigner
        .labels
        .anchors_inside(assigner.anchors, CANDIDATES * assigner.top_k.considered);
    let candidates = ((most as f64 * each) as u64).min(assigner.anchors);
    let at_once = (PIXELS_AT_ONCE / candidates.saturating_mul(pixels).max(1)).clamp(1, images);
    let drawn = torch
        .empty([at_once, candidates, pixels], precision)
        .empty_as(DType::Bool);
    let _halves = (
        torch.empty([at_once, most, pixels], DType::F16),
        drawn.empty_as(DType::F16),
    );
    drawn.reduce(Operator::Sum, Some(2));
}
