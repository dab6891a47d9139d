//! RTMDet-Ins: a small network for each instance, whose weights the head predicts, runs over shared mask features.

use super::pick;
use crate::bytes::Bytes;
use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::Batch;
use crate::models::mmdet::blocks::{Tower, predictor, size_of_map};
use crate::models::mmdet::keys::layers;
use crate::models::mmdet::solo::{dice_loss, expect_dice};
use crate::tensor::{DType, Operator, Scope, Tensor};
use crate::timeline::Phase;

pub const KEYS: &str =
    "share_conv num_prototypes dyconv_channels num_dyconvs mask_loss_stride loss_mask";

pub struct MaskBranch {
    tower: Tower,
    prototypes: u64,
    /// The output channels of each dynamic convolution.
    dyconvs: Vec<u64>,
    /// Of the mask features.
    stride: u64,
    loss_stride: u64,
}

impl MaskBranch {
    pub fn read(head: &Node, tower: Tower, stride: u64) -> Result<Self> {
        expect_dice(head)?;
        let mut dyconvs = vec![
            head.positive_or("dyconv_channels", 8)?;
            layers(head, "num_dyconvs", 3)?.max(2) - 1
        ];
        dyconvs.push(1);
        Ok(Self {
            tower: Tower { count: 4, ..tower },
            prototypes: head.positive_or("num_prototypes", 8)?,
            dyconvs,
            stride,
            loss_stride: head.positive_or("mask_loss_stride", 4)?,
        })
    }

    /// The weights and biases of one instance's network.
    pub fn parameters(&self) -> u64 {
        let inputs = [self.prototypes + 2]
            .into_iter()
            .chain(self.dyconvs.iter().copied());
        inputs
            .zip(&self.dyconvs)
            .map(|(inputs, outputs)| (inputs + 1) * outputs)
            .sum()
    }

    pub fn features(&self, m: Scope, x: &[Tensor]) -> Tensor {
        let enlarged = x[1..].iter().map(|level| {
            level
                .clone()
                .interpolate(Operator::UpsampleBilinear, size_of_map(&x[0]))
        });
        let joined = Tensor::cat(
            &[x[0].clone()]
                .into_iter()
                .chain(enlarged)
                .collect::<Vec<_>>(),
            1,
        );
        let fused = predictor(m.child("fusion_conv"), &joined, x[0].shape()[1], 1);
        predictor(
            m.child("projection"),
            &self.tower.forward(m.child("stacked_convs"), fused),
            self.prototypes,
            1,
        )
    }

    /// Images take turns, so only what the convolutions save adds up over the batch.
    pub fn loss(
        &self,
        mask_feat: &Tensor,
        kernels: &Tensor,
        positives: u64,
        batch: &Batch,
    ) -> Tensor {
        let (torch, [height, width]) = (mask_feat.torch(), size_of_map(mask_feat));
        batch.enter_loss(
            torch,
            &format!("the loss predicts a mask for each of {positives} positives"),
        );
        let maps =
            |channels: u64| torch.empty([positives, channels, height, width], mask_feat.dtype());
        let hidden = &self.dyconvs[..self.dyconvs.len() - 1];
        let saved: Vec<Tensor> = [self.prototypes + 2]
            .iter()
            .chain(hidden)
            .map(|&channels| maps(channels))
            .collect();
        let operands = [mask_feat, &pick(kernels, positives)];
        let logits = maps(1).made_from(&operands, &saved.iter().collect::<Vec<_>>(), Bytes::ZERO);
        drop(saved);
        let each_gt_mask = torch.empty(
            [positives, batch.pad_shape[0], batch.pad_shape[1]],
            DType::Bool,
        );
        let _gt_masks = Tensor::cat(&[each_gt_mask], 0);
        let size = [height, width].map(|side| side.saturating_mul(self.stride / self.loss_stride));
        let logits = logits.interpolate(Operator::UpsampleBilinear, size);
        dice_loss(logits.clone(), logits.empty_as(DType::Bool))
    }

    pub fn predict(&self, mask_feat: &Tensor, instances: u64, batch: &Batch) {
        let torch = mask_feat.torch();
        let maps =
            |[height, width]: [u64; 2], dtype| torch.empty([instances, height, width], dtype);
        batch.enter(
            torch,
            Phase::Eval,
            format!("validation enlarges {instances} masks an image to its full size"),
        );
        batch.each_image(|_| {
            let enlarged = maps(
                size_of_map(mask_feat).map(|side| side.saturating_mul(self.stride)),
                DType::F32,
            );
            let logits = maps(batch.ori_shape, DType::F32);
            drop(enlarged);
            vec![logits.clone().map(Operator::Sigmoid).empty_as(DType::Bool)]
        });
    }
}
