//! The losses that many heads share, from `mmdet/models/losses`.

use super::keys::by_type;
use crate::bytes::Bytes;
use crate::config::Node;
use crate::error::Result;
use crate::tensor::{DType, Operator, Tensor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Loss {
    CrossEntropy,
    BinaryCrossEntropy,
    /// MMCV's CUDA kernel.
    Focal,
    /// Also the mean squared error, which saves as much.
    L1,
    SmoothL1,
    /// The IoU losses, by the floats that their chain of small operators saves for each box.
    Iou(u64),
}

impl Loss {
    pub const GIOU: Self = Self::Iou(22);
    pub const IOU: Self = Self::Iou(14);

    /// Reads the loss that a head has under `key`.
    pub fn read(head: &Node, key: &str, default: Self) -> Result<Self> {
        let Some(node) = head.find(key)? else {
            return Ok(default);
        };
        let table = [
            ("CrossEntropyLoss", Self::CrossEntropy),
            ("FocalLoss", Self::Focal),
            ("L1Loss", Self::L1),
            ("MSELoss", Self::L1),
            ("SmoothL1Loss", Self::SmoothL1),
            ("GIoULoss", Self::GIOU),
            ("IoULoss", Self::IOU),
            ("DIoULoss", Self::Iou(24)),
            ("CIoULoss", Self::Iou(36)),
            ("BoundedIoULoss", Self::Iou(36)),
        ];
        Ok(match by_type(&node, &table)? {
            Self::CrossEntropy if node.flag_or("use_sigmoid", false)? => Self::BinaryCrossEntropy,
            loss => loss,
        })
    }

    /// A class loss without it needs a channel for the background.
    pub fn uses_sigmoid(self) -> bool {
        self != Self::CrossEntropy
    }

    /// The weighted sum. `pred` has a row a sample, and a class loss's `target` and `weight` one entry a row.
    pub fn forward(self, pred: Tensor, target: Tensor, weight: Option<Tensor>) -> Tensor {
        let (rows, is_label) = (pred.shape()[0], target.shape().len() < pred.shape().len());
        let loss = match self {
            Self::CrossEntropy => pred.cross_entropy(target, false),
            Self::BinaryCrossEntropy => {
                let onehot = if is_label {
                    pred.empty_as(DType::I64)
                } else {
                    target
                };
                let (_valid_mask, weight) = (pred.empty_as(DType::F32), pred.empty_as(DType::F32));
                let loss = pred.binary_cross_entropy(onehot.clone().to(DType::F32), false);
                return weight_reduce_loss(loss, Some(weight));
            }
            // Its backward scales the kernel's gradient in place.
            Self::Focal => {
                let pred = pred.contiguous();
                pred.empty_like()
                    .made_from(&[&pred], &[&pred, &target], Bytes::ZERO)
            }
            Self::L1 => (pred - target).map(Operator::Clamp),
            Self::SmoothL1 => {
                let diff = (pred - target).map(Operator::Clamp);
                let is_small = diff.empty_as(DType::Bool);
                let square =
                    (diff.clone().map(Operator::Scale) * diff.clone()).map(Operator::Scale);
                let linear = diff.clone().map(Operator::Shift);
                diff.empty_like()
                    .made_from(&[&square, &linear], &[&is_small], Bytes::ZERO)
            }
            Self::Iou(saved) => {
                return pred
                    .fused([rows], rows.saturating_mul(saved))
                    .reduce(Operator::Sum, None);
            }
        };
        weight_reduce_loss(loss, weight)
    }
}

/// A `weight` with one entry a row applies to the whole row.
pub(super) fn weight_reduce_loss(loss: Tensor, weight: Option<Tensor>) -> Tensor {
    match weight {
        Some(weight) if weight.shape().len() < loss.shape().len() => {
            loss.clone() * weight.unsqueeze(1)
        }
        Some(weight) => loss.clone() * weight,
        None => loss.clone(),
    }
    .reduce(Operator::Sum, None)
}

/// `parse_losses`: the sum of scalar losses, of which there is at least one.
pub(super) fn total(losses: &[Tensor]) -> Tensor {
    let operands: Vec<&Tensor> = losses.iter().collect();
    losses[0]
        .empty_like()
        .made_from(&operands, &[], Bytes::ZERO)
}
