//! SOLO's heads (Wang et al., 2020), in which each cell of a grid predicts a class and a mask.

pub mod candidates;
pub mod grids;
pub mod v1;
pub mod v2;

use self::candidates::Candidates;
use self::grids::Grids;
use super::blocks::Tower;
use super::losses::Loss;
use super::maps::{all_rows, check_channels, size_of_map};
use crate::tensor::{DType, Operator, Tensor};

/// What all of SOLO's heads have.
pub struct Solo {
    pub classes: u64,
    pub in_channels: u64,
    pub tower: Tower,
    pub grids: Grids,
    pub loss_cls: Loss,
    pub candidates: Candidates,
}

impl Solo {
    /// Whether there is a map with the right channels for each grid. If not, this records a fault.
    fn check_inputs(&self, x: &[Tensor]) -> bool {
        let expected = vec![self.in_channels; self.grids.levels.len()];
        check_channels(x, "model.mask_head.in_channels", &expected)
    }

    fn class_loss(&self, cls_preds: &[Tensor]) -> Tensor {
        let rows = all_rows(cls_preds);
        let labels = rows.torch().empty([rows.shape()[0]], DType::I64);
        self.loss_cls.forward(rows.clone(), labels, None)
    }
}

/// `resize_feats` halves the first level, and enlarges the last to match the one before it.
fn resize_feats(x: &[Tensor]) -> Vec<Tensor> {
    let resized = |(level, map): (usize, &Tensor)| {
        if level == 0 {
            bilinear(map.clone(), size_of_map(map).map(|side| side / 2))
        } else if level + 1 == x.len() {
            bilinear(map.clone(), size_of_map(&x[level - 1]))
        } else {
            map.clone()
        }
    };
    x.iter().enumerate().map(resized).collect()
}

fn bilinear(x: Tensor, size: [u64; 2]) -> Tensor {
    x.interpolate(Operator::UpsampleBilinear, size)
}

/// Appends one or both of each pixel's coordinates as channels, from `generate_coordinate`.
fn with_coordinates(x: &Tensor, coordinates: u64) -> Tensor {
    let coord_feat = x.torch().empty(x.shape().with(1, coordinates), DType::F32);
    Tensor::cat(&[x.clone(), coord_feat], 1)
}

/// The scores, with all but the largest of each 2×2 cells set to zero.
fn local_maxima(cls_pred: Tensor) -> Tensor {
    let scores = cls_pred.map(Operator::Sigmoid);
    let _local_max = scores
        .clone()
        .max_pool_to(size_of_map(&scores).map(|side| side + 1));
    let keep_mask = scores.empty_as(DType::Bool);
    scores.clone() * keep_mask
}
