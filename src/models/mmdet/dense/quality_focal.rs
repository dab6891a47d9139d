//! `QualityFocalLoss` (Li et al., 2020). It is plain PyTorch, and keeps six tensors as large as the scores.

use super::per_row;
use crate::models::mmdet::losses::weight_reduce_loss;
use crate::tensor::{DType, Operator, Reduction, Tensor};

/// `quality_focal_loss`. `pred` has a row for each prior.
pub fn loss(pred: &Tensor, positives: u64) -> Tensor {
    let torch = pred.torch();
    // Every score is first taken as a negative.
    let pred_sigmoid = pred.clone().map(Operator::Sigmoid);
    let zerolabel = torch.empty(pred.shape(), pred.dtype());
    let loss = pred
        .clone()
        .binary_cross_entropy(zerolabel, Reduction::None)
        * pred_sigmoid.clone().map(Operator::Pow);

    // `loss[pos, pos_label]` is then overwritten.
    let pos = torch.empty([2, positives], DType::I64);
    let scale_factor = pred_sigmoid.index(&pos);
    let loss = loss.index_put(&pos, pred.clone().index(&pos) * scale_factor);
    let of_each_row = loss.reduce(Operator::Sum, Some(1));
    weight_reduce_loss(of_each_row, Some(per_row(pred, DType::F32)))
}
