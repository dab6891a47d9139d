//! Reads a head's losses.

use super::keys::{by_type, check_keys, check_type, check_type_if_set};
use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::losses::Loss;

const LOSSES: &[(&str, Loss)] = &[
    ("CrossEntropyLoss", Loss::CrossEntropy),
    ("FocalLoss", Loss::Focal),
    ("L1Loss", Loss::L1),
    ("MSELoss", Loss::L1),
    ("SmoothL1Loss", Loss::SmoothL1),
    ("GIoULoss", Loss::GIOU),
    ("IoULoss", Loss::IOU),
    ("DIoULoss", Loss::DIOU),
    ("CIoULoss", Loss::CIOU),
    ("BoundedIoULoss", Loss::BOUNDED_IOU),
];

/// Reads the loss that a head has under `key`.
pub fn loss(head: &Node, key: &str, default: Loss) -> Result<Loss> {
    let Some(node) = head.find(key)? else {
        return Ok(default);
    };
    let loss = by_type(&node, LOSSES)?;
    if loss == Loss::CrossEntropy && node.flag_or("use_sigmoid", false)? {
        return Ok(Loss::BinaryCrossEntropy);
    }
    Ok(loss)
}

/// Refuses a head whose `loss_cls` is not `QualityFocalLoss`.
pub fn check_quality_focal(head: &Node) -> Result<()> {
    let loss = head.get("loss_cls")?;
    check_type(&loss, &["QualityFocalLoss"])?;
    check_keys(&loss, &["use_sigmoid", "beta", "reduction", "loss_weight"])
}

/// Refuses a head whose `loss_mask` is not `DiceLoss`.
pub fn check_dice(head: &Node) -> Result<()> {
    check_type_if_set(head, "loss_mask", &["DiceLoss"])
}
