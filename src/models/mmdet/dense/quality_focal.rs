//! `QualityFocalLoss` (Li et al., 2020), which is plain PyTorch and keeps six tensors as large as the scores.

use super::per_row;
use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::keys::{by_type, only};
use crate::models::mmdet::losses::weight_reduce_loss;
use crate::tensor::{DType, Operator, Tensor};

/// Refuses a head whose `loss_cls` is any other.
pub fn expect(head: &Node) -> Result<()> {
    let loss = head.get("loss_cls")?;
    by_type(&loss, &[("QualityFocalLoss", ())])?;
    only(&loss, "use_sigmoid beta reduction loss_weight")
}

/// `pred` has a row a prior.
pub fn loss(pred: &Tensor, positives: u64) -> Tensor {
    let sigmoid = pred.clone().map(Operator::Sigmoid);
    let zerolabel = pred.torch().empty(pred.shape(), pred.dtype());
    let all =
        pred.clone().binary_cross_entropy(zerolabel, false) * sigmoid.clone().map(Operator::Log);
    let places = pred.torch().empty([2, positives], DType::I64);
    let scale_factor = sigmoid.index(&places);
    let all = all.index_put(&places, pred.clone().index(&places) * scale_factor);
    weight_reduce_loss(
        all.reduce(Operator::Sum, Some(1)),
        Some(per_row(pred, DType::F32)),
    )
}
