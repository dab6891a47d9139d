//! `SOLOHead`, with a mask channel for each cell, and the decoupled heads, with one for each row and column.

use super::grids::{Grid, groups};
use super::{Solo, bilinear, dice, dice_loss, local_maxima, resize_feats, with_coordinates};
use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::blocks::{doubled, predictor, size_of_map};
use crate::models::mmdet::losses::total;
use crate::models::mmdet::{Advice, Batch, Cfgs, DenseHead, Outs, Part};
use crate::tensor::{DType, Operator, Scope, Tensor};

/// Masks are a quarter of the input's sides.
const MASK_STRIDE: u64 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Whole,
    /// A tower for each axis.
    Decoupled,
    /// One tower for both axes.
    DecoupledLight,
}

struct SoloHead {
    solo: Solo,
    kind: Kind,
    cls_down_index: usize,
}

pub fn read(node: &Node, cfgs: &Cfgs) -> Result<Box<dyn DenseHead>> {
    let (kind, own_keys) = match node.kind()? {
        "DecoupledSOLOHead" => (Kind::Decoupled, ""),
        "DecoupledSOLOLightHead" => (Kind::DecoupledLight, "dcn_cfg"),
        _ => (Kind::Whole, ""),
    };
    let (solo, cls_down_index) = (
        Solo::read(node, cfgs, own_keys)?,
        node.whole_or("cls_down_index", 0)? as usize,
    );
    if cls_down_index >= solo.tower.count {
        return Err(node.error(
            "never shrinks its scores to the grid",
            "Set `cls_down_index` below `stacked_convs`",
        ));
    }
    Ok(Box::new(SoloHead {
        solo,
        kind,
        cls_down_index,
    }))
}

impl SoloHead {
    /// One map, or one for each axis.
    fn mask_preds(&self, m: Scope, level: usize, x: &Tensor) -> Vec<Tensor> {
        let grid = &self.solo.grids.levels[level];
        let feat = |axis: usize, coordinates| {
            let feat = self.solo.tower.forward(
                m.child("mask_convs").item(axis),
                with_coordinates(x, coordinates),
            );
            doubled(feat, Operator::UpsampleBilinear)
        };
        let scope = m.child("conv_mask_list").item(level);
        let feats = match self.kind {
            Kind::Whole => return vec![predictor(scope, &feat(0, 2), grid.cells(), 1)],
            Kind::Decoupled => vec![feat(0, 1), feat(1, 1)],
            Kind::DecoupledLight => vec![feat(0, 2); 2],
        };
        feats
            .iter()
            .enumerate()
            .map(|(axis, feat)| predictor(scope.item(axis), feat, grid.side, 3))
            .collect()
    }

    fn cls_pred(&self, m: Scope, grid: &Grid, x: &Tensor) -> Tensor {
        let feat = (0..self.solo.tower.count).fold(x.clone(), |feat, index| {
            let feat = if index == self.cls_down_index {
                bilinear(feat, [grid.side; 2])
            } else {
                feat
            };
            self.solo.tower.layer(m.child("cls_convs"), index, feat)
        });
        predictor(m.child("conv_cls"), &feat, self.solo.classes, 3)
    }
}

impl Part for SoloHead {
    fn advise(&self, advice: &mut Advice) {
        self.solo.advise(advice, MASK_STRIDE);
    }
}

impl DenseHead for SoloHead {
    /// The scores, then the masks.
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        if !self.solo.accepts(x) {
            return Outs::new();
        }
        let (feats, mut outs) = (
            resize_feats(x),
            vec![Vec::new(); if self.kind == Kind::Whole { 2 } else { 3 }],
        );
        for (level, (x, grid)) in feats.iter().zip(&self.solo.grids.levels).enumerate() {
            let (mut masks, mut cls_pred) =
                (self.mask_preds(m, level, x), self.cls_pred(m, grid, x));
            if !m.is_training() {
                let size = size_of_map(&feats[0]).map(|side| 2 * side);
                masks.iter_mut().for_each(|masks| {
                    *masks = bilinear(masks.clone().map(Operator::Sigmoid), size)
                });
                cls_pred = local_maxima(cls_pred);
            }
            outs.iter_mut()
                .zip([cls_pred].into_iter().chain(masks))
                .for_each(|(kind, map)| kind.push(map));
        }
        outs
    }

    fn loss_by_feat(&self, outs: &Outs, batch: &Batch) -> Tensor {
        let (torch, grids) = (outs[0][0].torch(), &self.solo.grids);
        let _targets = grids.targets(
            torch,
            &outs[1].iter().map(size_of_map).collect::<Vec<_>>(),
            true,
            batch,
        );
        // The gradient of each image's positives is a map as large as the whole batch's.
        let mut parts = vec![vec![Vec::new(); outs.len() - 1]; grids.levels.len()];
        for (images, objects) in groups(batch) {
            for (level, (grid, axes)) in grids.levels.iter().zip(&mut parts).enumerate() {
                let cells = torch.empty(
                    [
                        1,
                        grid.distinct(grids.positives(grid, objects, batch)) * images,
                    ],
                    DType::I64,
                );
                for (axis, preds) in axes.iter_mut().zip(&outs[1..]) {
                    axis.push(preds[level].clone().select(0).index(&cells));
                }
            }
        }
        let join =
            |axes: Vec<Vec<Tensor>>| axes.iter().map(|parts| Tensor::cat(parts, 0)).collect();
        let picked: Vec<Vec<Tensor>> = parts.into_iter().map(join).collect();
        let mask_loss = |axes: &Vec<Tensor>| {
            let sigmoid = |axis: &Tensor| axis.clone().map(Operator::Sigmoid);
            let target = axes[0].empty_as(DType::U8);
            match &axes[..] {
                [x, y] => dice(sigmoid(y) * sigmoid(x), target),
                _ => dice_loss(axes[0].clone(), target),
            }
        };
        let mut losses: Vec<Tensor> = picked.iter().map(mask_loss).collect();
        losses.push(self.solo.class_loss(&outs[0]));
        total(&losses)
    }

    fn predict_by_feat(&self, outs: &Outs, batch: &Batch) {
        let of_one_image = |maps: &Vec<Tensor>| {
            let values = maps
                .iter()
                .map(|map| map.shape().without(0).count())
                .fold(0, u64::saturating_add);
            maps[0].torch().empty([values], maps[0].dtype())
        };
        let _concatenated: Vec<Tensor> = outs.iter().map(of_one_image).collect();
        let count = self
            .solo
            .candidates
            .count(&self.solo.grids, self.solo.classes, batch);
        let gathered_axes = if self.kind == Kind::Whole { 0 } else { 2 };
        self.solo
            .candidates
            .predict(&outs[1][0], count, [MASK_STRIDE, gathered_axes], batch);
    }
}
