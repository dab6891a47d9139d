//! The losses that several heads share, from `mmdet/models/losses`.

use crate::bytes::Bytes;
use crate::tensor::{DType, Operator, Reduction, Tensor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    CrossEntropy,
    BinaryCrossEntropy,
    /// MMCV's CUDA kernel.
    Focal,
    /// Also the mean squared error, which saves as much.
    L1,
    SmoothL1,
    /// An IoU loss is a chain of small operators, which together save this many floats for each box.
    Iou {
        saved_floats: u64,
    },
}

impl Loss {
    pub const IOU: Self = Self::Iou { saved_floats: 14 };
    pub const GIOU: Self = Self::Iou { saved_floats: 22 };
    pub const DIOU: Self = Self::Iou { saved_floats: 24 };
    pub const CIOU: Self = Self::Iou { saved_floats: 36 };
    pub const BOUNDED_IOU: Self = Self::Iou { saved_floats: 36 };

    /// The channels of a head that has this class loss. A softmax needs one more, for the background.
    pub fn cls_out_channels(self, classes: u64) -> u64 {
        if self == Self::CrossEntropy {
            classes + 1
        } else {
            classes
        }
    }

    /// The weighted sum. `pred` has a row for each sample. For a class loss, `target` and `weight` have one entry
    /// for each row.
    pub(super) fn forward(self, pred: Tensor, target: Tensor, weight: Option<Tensor>) -> Tensor {
        let loss = match self {
            Self::CrossEntropy => pred.cross_entropy(target, Reduction::None),
            // `binary_cross_entropy`, where `_expand_onehot_labels` makes a label and a weight for every score.
            Self::BinaryCrossEntropy => {
                let has_class_indices = target.shape().len() < pred.shape().len();
                let label = if has_class_indices {
                    pred.empty_as(DType::I64)
                } else {
                    target
                };
                let _valid_mask = pred.empty_as(DType::F32);
                let expanded_weight = pred.empty_as(DType::F32);
                let loss = pred.binary_cross_entropy(label.clone().to(DType::F32), Reduction::None);
                return weight_reduce_loss(loss, Some(expanded_weight));
            }
            // `sigmoid_focal_loss`, whose backward scales the kernel's gradient in place.
            Self::Focal => {
                let pred = pred.contiguous();
                pred.empty_like()
                    .made_from(&[&pred], &[&pred, &target], Bytes::ZERO)
            }
            Self::L1 => (pred - target).map(Operator::Abs),
            Self::SmoothL1 => smooth_l1_loss(pred, target),
            Self::Iou { saved_floats } => {
                let rows = pred.shape()[0];
                return pred
                    .fused([rows], rows.saturating_mul(saved_floats))
                    .reduce(Operator::Sum, None);
            }
        };
        weight_reduce_loss(loss, weight)
    }
}

/// `torch.where(diff < beta, 0.5 * diff * diff / beta, diff - 0.5 * beta)`.
fn smooth_l1_loss(pred: Tensor, target: Tensor) -> Tensor {
    let diff = (pred - target).map(Operator::Abs);
    let is_small = diff.empty_as(DType::Bool);
    let square = (diff.clone().map(Operator::Scale) * diff.clone()).map(Operator::Scale);
    let linear = diff.clone().map(Operator::Shift);
    diff.empty_like()
        .made_from(&[&square, &linear], &[&is_small], Bytes::ZERO)
}

/// A `weight` with one entry for each row applies to the whole row. The caller's `loss` lives until this returns.
pub(super) fn weight_reduce_loss(loss: Tensor, weight: Option<Tensor>) -> Tensor {
    let weighted = match weight {
        Some(weight) if weight.shape().len() < loss.shape().len() => {
            loss.clone() * weight.unsqueeze(1)
        }
        Some(weight) => loss.clone() * weight,
        None => loss.clone(),
    };
    weighted.reduce(Operator::Sum, None)
}

/// `DiceLoss` with `activate=True`, which takes logits.
pub(super) fn dice_loss_of_logits(pred: Tensor, target: Tensor) -> Tensor {
    dice_loss(pred.map(Operator::Sigmoid), target)
}

/// `dice_loss`, which takes probabilities.
pub(super) fn dice_loss(input: Tensor, target: Tensor) -> Tensor {
    let target = target.to(DType::F32);
    let dot = |first: &Tensor, second: &Tensor| {
        (first.clone() * second.clone()).reduce(Operator::Sum, None)
    };
    dot(&input, &target) / (dot(&input, &input) + dot(&target, &target))
}

/// `parse_losses`: the sum of scalar losses. There must be at least one.
pub(super) fn total(losses: &[Tensor]) -> Tensor {
    let operands: Vec<&Tensor> = losses.iter().collect();
    losses[0]
        .empty_like()
        .made_from(&operands, &[], Bytes::ZERO)
}
