//! `SOLOHead`, which has a mask channel for each cell, and the decoupled heads, which have one for each row and column.

use super::candidates::CandidateMasks;
use super::grids::{Grid, MaskTargets, image_groups};
use super::{Solo, bilinear, local_maxima, resize_feats, with_coordinates};
use crate::models::mmdet::blocks::predictor;
use crate::models::mmdet::losses::{dice_loss, dice_loss_of_logits, total};
use crate::models::mmdet::maps::{doubled, saturating_sum, size_of_map};
use crate::models::mmdet::{DenseHead, Outs, Samples};
use crate::tensor::{DType, Operator, Scope, Tensor};

/// The sides of a mask are a quarter of the input's.
pub const MASK_STRIDE: u64 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SoloKind {
    Plain,
    /// It has a tower for each axis.
    Decoupled,
    /// It has one tower for both axes.
    DecoupledLight,
}

pub struct SoloHead {
    pub solo: Solo,
    pub kind: SoloKind,
    /// The class branch shrinks its map to the grid before this convolution.
    pub cls_down_index: usize,
}

impl SoloHead {
    /// Returns one map, or one for each axis.
    fn mask_preds(&self, m: Scope, level: usize, x: &Tensor) -> Vec<Tensor> {
        let grid = &self.solo.grids.levels[level];
        let tower = |axis: usize, coordinates| {
            let feat = self.solo.tower.forward(
                m.child("mask_convs").item(axis),
                with_coordinates(x, coordinates),
            );
            doubled(feat, Operator::UpsampleBilinear)
        };
        let conv_mask = m.child("conv_mask_list").item(level);
        let feats = match self.kind {
            SoloKind::Plain => return vec![predictor(conv_mask, &tower(0, 2), grid.cells(), 1)],
            SoloKind::Decoupled => vec![tower(0, 1), tower(1, 1)],
            SoloKind::DecoupledLight => vec![tower(0, 2); 2],
        };
        feats
            .iter()
            .enumerate()
            .map(|(axis, feat)| predictor(conv_mask.item(axis), feat, grid.side, 3))
            .collect()
    }

    fn cls_pred(&self, m: Scope, grid: &Grid, x: &Tensor) -> Tensor {
        let mut feat = x.clone();
        for index in 0..self.solo.tower.count {
            if index == self.cls_down_index {
                feat = bilinear(feat, [grid.side; 2]);
            }
            feat = self.solo.tower.layer(m.child("cls_convs"), index, feat);
        }
        predictor(m.child("conv_cls"), &feat, self.solo.classes, 3)
    }

    /// The masks of the positive cells, by level and then by axis. `mask_preds` is by axis and then by level.
    ///
    /// `loss_by_feat` indexes one image at a time, and each of those gradients is as large as the whole batch's map.
    fn positive_masks(&self, mask_preds: &[Vec<Tensor>], samples: &Samples) -> Vec<Vec<Tensor>> {
        let torch = mask_preds[0][0].torch();
        let grids = &self.solo.grids;
        let mut parts = vec![vec![Vec::new(); mask_preds.len()]; grids.levels.len()];
        for group in image_groups(samples) {
            for (level, (grid, axes)) in grids.levels.iter().zip(&mut parts).enumerate() {
                let positives = grids.positives(grid, group.objects_in_each, samples);
                let cells = torch.empty([1, grid.distinct(positives) * group.images], DType::I64);
                for (axis, preds) in axes.iter_mut().zip(mask_preds) {
                    axis.push(preds[level].clone().select(0).index(&cells));
                }
            }
        }
        let join_images =
            |axes: Vec<Vec<Tensor>>| axes.iter().map(|images| Tensor::cat(images, 0)).collect();
        parts.into_iter().map(join_images).collect()
    }
}

/// The loss of one level's masks. A decoupled head's mask is the product of its two axes.
fn mask_loss(axes: &[Tensor]) -> Tensor {
    let sigmoid = |axis: &Tensor| axis.clone().map(Operator::Sigmoid);
    let target = axes[0].empty_as(DType::U8);
    match axes {
        [x, y] => dice_loss(sigmoid(y) * sigmoid(x), target),
        _ => dice_loss_of_logits(axes[0].clone(), target),
    }
}

impl DenseHead for SoloHead {
    /// Returns the scores, and then the masks of each axis.
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        if !self.solo.check_inputs(x) {
            return Outs::new();
        }
        let feats = resize_feats(x);
        let axes = if self.kind == SoloKind::Plain { 1 } else { 2 };
        let mut outs = vec![Vec::new(); 1 + axes];
        for (level, (x, grid)) in feats.iter().zip(&self.solo.grids.levels).enumerate() {
            let mut mask_preds = self.mask_preds(m, level, x);
            let mut cls_pred = self.cls_pred(m, grid, x);
            if !m.is_training() {
                let upsampled_size = size_of_map(&feats[0]).map(|side| 2 * side);
                for masks in &mut mask_preds {
                    *masks = bilinear(masks.clone().map(Operator::Sigmoid), upsampled_size);
                }
                cls_pred = local_maxima(cls_pred);
            }
            outs[0].push(cls_pred);
            for (levels, masks) in outs[1..].iter_mut().zip(mask_preds) {
                levels.push(masks);
            }
        }
        outs
    }

    fn loss_by_feat(&self, outs: &Outs, samples: &Samples) -> Tensor {
        let torch = outs[0][0].torch();
        let sizes: Vec<_> = outs[1].iter().map(size_of_map).collect();
        let _targets = self
            .solo
            .grids
            .targets(torch, &sizes, MaskTargets::EveryCell, samples);
        let positive_masks = self.positive_masks(&outs[1..], samples);
        let mut losses: Vec<Tensor> = positive_masks.iter().map(|axes| mask_loss(axes)).collect();
        losses.push(self.solo.class_loss(&outs[0]));
        total(&losses)
    }

    fn predict_by_feat(&self, outs: &Outs, samples: &Samples) {
        let solo = &self.solo;
        // `predict_by_feat` joins the levels of one image at a time.
        let of_one_image = |maps: &Vec<Tensor>| {
            let values = saturating_sum(maps.iter().map(|map| map.shape().without(0).count()));
            maps[0].torch().empty([values], maps[0].dtype())
        };
        let _concatenated: Vec<Tensor> = outs.iter().map(of_one_image).collect();
        let count = solo.candidates.count(&solo.grids, solo.classes, samples);
        let masks = CandidateMasks {
            like: &outs[1][0],
            stride: MASK_STRIDE,
            // A decoupled head gathers both axes before it multiplies them.
            temporaries: if self.kind == SoloKind::Plain { 0 } else { 2 },
        };
        solo.candidates.predict(count, masks, samples);
    }
}
