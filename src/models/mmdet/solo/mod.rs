//! SOLO's heads (Wang et al., 2020): each cell of a grid predicts a class and a mask.

mod candidates;
mod grids;
pub mod v1;
pub mod v2;

use self::candidates::Candidates;
use self::grids::Grids;
use super::anchor_head::by_rows;
use super::blocks::{Tower, size_of_map};
use super::conv_module::{ConvModule, convolution};
use super::keys::{by_type, has_channels, only};
use super::losses::Loss;
use super::{Advice, Cfgs};
use crate::config::Node;
use crate::error::Result;
use crate::tensor::{DType, Operator, Tensor};

const KEYS: &str = "num_classes in_channels feat_channels stacked_convs strides scale_ranges pos_scale num_grids \
                    cls_down_index loss_mask loss_cls norm_cfg train_cfg test_cfg";

/// What all of the heads have.
struct Solo {
    classes: u64,
    in_channels: u64,
    tower: Tower,
    grids: Grids,
    loss_cls: Loss,
    candidates: Candidates,
}

impl Solo {
    fn read(node: &Node, cfgs: &Cfgs, own_keys: &str) -> Result<Self> {
        only(node, &format!("{KEYS} {own_keys}"))?;
        expect_dice(node)?;
        let last = node
            .find("dcn_cfg")?
            .map_or(Ok(None), |cfg| convolution(&cfg))?;
        Ok(Self {
            classes: node.positive("num_classes")?,
            in_channels: node.positive("in_channels")?,
            tower: Tower {
                last,
                ..Tower::read(node, ConvModule::GROUP_NORMED, 4)?
            },
            grids: Grids::read(node)?,
            loss_cls: Loss::read(node, "loss_cls", Loss::Focal)?,
            candidates: Candidates::read(cfgs)?,
        })
    }

    fn accepts(&self, x: &[Tensor]) -> bool {
        has_channels(
            x,
            "model.mask_head.in_channels",
            &vec![self.in_channels; self.grids.levels.len()],
        )
    }

    fn class_loss(&self, cls_preds: &[Tensor]) -> Tensor {
        let rows = Tensor::cat(
            &cls_preds
                .iter()
                .map(|level| by_rows(level, self.classes))
                .collect::<Vec<_>>(),
            0,
        );
        self.loss_cls.forward(
            rows.clone(),
            rows.torch().empty([rows.shape()[0]], DType::I64),
            None,
        )
    }

    /// Masks have a `stride`th of the input's sides.
    fn advise(&self, advice: &mut Advice, stride: u64) {
        if let Some(batch) = advice.validation {
            let count = self.candidates.count(&self.grids, self.classes, batch);
            self.candidates.advise(
                advice,
                count,
                batch.pad_shape.map(|side| side.div_ceil(stride)),
            );
        }
    }
}

/// Halves the first level, and enlarges the last to match the one before it.
fn resize_feats(x: &[Tensor]) -> Vec<Tensor> {
    let level = |(index, map): (usize, &Tensor)| match index {
        0 => bilinear(map.clone(), size_of_map(map).map(|side| side / 2)),
        _ if index + 1 == x.len() => bilinear(map.clone(), size_of_map(&x[index - 1])),
        _ => map.clone(),
    };
    x.iter().enumerate().map(level).collect()
}

fn bilinear(x: Tensor, size: [u64; 2]) -> Tensor {
    x.interpolate(Operator::UpsampleBilinear, size)
}

/// With one or both of each pixel's coordinates as further channels.
fn with_coordinates(x: &Tensor, coordinates: u64) -> Tensor {
    Tensor::cat(
        &[
            x.clone(),
            x.torch().empty(x.shape().with(1, coordinates), DType::F32),
        ],
        1,
    )
}

/// The scores, with all but the largest of each 2×2 cells set to zero.
fn local_maxima(cls_pred: Tensor) -> Tensor {
    let scores = cls_pred.map(Operator::Sigmoid);
    let _local_max = scores
        .clone()
        .max_pool_to(size_of_map(&scores).map(|side| side + 1));
    scores.clone() * scores.empty_as(DType::Bool)
}

/// Refuses a head whose `loss_mask` is not `DiceLoss`.
pub(super) fn expect_dice(head: &Node) -> Result<()> {
    head.find("loss_mask")?
        .map_or(Ok(()), |loss| by_type(&loss, &[("DiceLoss", ())]))
}

/// `DiceLoss` of logits.
pub(super) fn dice_loss(pred: Tensor, target: Tensor) -> Tensor {
    dice(pred.map(Operator::Sigmoid), target)
}

fn dice(input: Tensor, target: Tensor) -> Tensor {
    let target = target.to(DType::F32);
    let sum = |first: &Tensor, second: &Tensor| {
        (first.clone() * second.clone()).reduce(Operator::Sum, None)
    };
    sum(&input, &target) / (sum(&input, &input) + sum(&target, &target))
}
