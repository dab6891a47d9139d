//! `SOLOV2Head`, whose cells predict kernels to run over shared mask features.

use super::grids::{Grid, groups};
use super::{Solo, bilinear, dice_loss, local_maxima, resize_feats, with_coordinates};
use crate::bytes::Bytes;
use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::blocks::{doubled, predictor, size_of_map};
use crate::models::mmdet::conv_module::ConvModule;
use crate::models::mmdet::keys::{only, unmodelled};
use crate::models::mmdet::losses::total;
use crate::models::mmdet::{Advice, Batch, Cfgs, DenseHead, Outs, Part};
use crate::tensor::{DType, Operator, Scope, Shape, Tensor, Window};

struct SoloV2Head {
    solo: Solo,
    features: MaskFeatures,
}

/// `MaskFeatModule`.
struct MaskFeatures {
    conv: ConvModule,
    feat_channels: u64,
    out_channels: u64,
    start_level: usize,
    end_level: usize,
    stride: u64,
}

pub fn read(node: &Node, cfgs: &Cfgs) -> Result<Box<dyn DenseHead>> {
    let mut solo = Solo::read(
        node,
        cfgs,
        "mask_feature_head dynamic_conv_size dcn_cfg dcn_apply_to_all_conv",
    )?;
    if node.flag_or("dcn_apply_to_all_conv", true)? {
        solo.tower.conv.module.deformable = solo.tower.last;
    }
    if node.whole_or("dynamic_conv_size", 1)? != 1 {
        return Err(unmodelled(&node.get("dynamic_conv_size")?));
    }
    let head = node.get("mask_feature_head")?;
    only(
        &head,
        "in_channels feat_channels start_level end_level out_channels mask_stride conv_cfg norm_cfg",
    )?;
    let end_level = head
        .get("end_level")?
        .as_whole_in(0..=solo.grids.levels.len() as u64 - 1)?;
    let features = MaskFeatures {
        conv: ConvModule::RELU.configured(&head)?,
        feat_channels: head.positive("feat_channels")?,
        out_channels: head.positive("out_channels")?,
        start_level: head.get("start_level")?.as_whole_in(0..=end_level)? as usize,
        end_level: end_level as usize,
        stride: head.positive_or("mask_stride", 4)?,
    };
    Ok(Box::new(SoloV2Head { solo, features }))
}

impl MaskFeatures {
    fn forward(&self, m: Scope, x: &[Tensor]) -> Tensor {
        let branch = |level: usize| {
            let is_last = level == self.end_level && level > self.start_level;
            let input = if is_last {
                with_coordinates(&x[level], 2)
            } else {
                x[level].clone()
            };
            (0..level.max(1)).fold(input, |x, index| {
                let scope = m.item(level).item(index);
                let out =
                    self.conv
                        .copying()
                        .forward(scope, x, self.feat_channels, Window::same(3, 1));
                if level == 0 {
                    out
                } else {
                    doubled(out, Operator::UpsampleBilinear)
                }
            })
        };
        let sum = (self.start_level + 1..=self.end_level)
            .fold(branch(self.start_level), |sum, level| sum + branch(level));
        self.conv
            .pointwise(m.child("conv_pred"), sum, self.out_channels)
    }
}

impl SoloV2Head {
    /// The masks of one level's positives. Each image that has any runs them over its own copy of the features.
    fn mask_preds(
        &self,
        grid: &Grid,
        kernel_preds: &Tensor,
        feats: &Tensor,
        batch: &Batch,
    ) -> Vec<Tensor> {
        let torch = feats.torch();
        let group = |(images, objects): (u64, u64)| {
            let count = self
                .solo
                .grids
                .positives(grid, objects, batch)
                .saturating_mul(images);
            (count > 0).then(|| {
                let other_copies = torch.empty(feats.shape().with(0, images - 1), feats.dtype());
                let kernels = torch.empty(
                    Shape::from([count, feats.shape()[1], 1, 1]),
                    kernel_preds.dtype(),
                );
                let kernels = kernels.made_from(&[kernel_preds], &[&other_copies], Bytes::ZERO);
                feats
                    .clone()
                    .index(&torch.empty([1, 1], DType::I64))
                    .conv2d_with(kernels, Window::same(1, 1))
            })
        };
        groups(batch).filter_map(group).collect()
    }
}

impl Part for SoloV2Head {
    fn advise(&self, advice: &mut Advice) {
        self.solo.advise(advice, self.features.stride);
    }
}

impl DenseHead for SoloV2Head {
    /// The scores, the kernels and the mask features.
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        let solo = &self.solo;
        if !solo.accepts(x) {
            return Outs::new();
        }
        let mask_feats = self.features.forward(m.child("mask_feature_head"), x);
        let level = |(x, grid): (&Tensor, &Grid)| {
            let feat = bilinear(with_coordinates(x, 2), [grid.side; 2]);
            let kernel_feat = solo.tower.forward(m.child("kernel_convs"), feat.clone());
            let kernel_pred = predictor(
                m.child("conv_kernel"),
                &kernel_feat,
                self.features.out_channels,
                3,
            );
            let cls_feat = solo.tower.forward(
                m.child("cls_convs"),
                feat.narrow(1, solo.in_channels).contiguous(),
            );
            (
                predictor(m.child("conv_cls"), &cls_feat, solo.classes, 3),
                kernel_pred,
            )
        };
        let (cls_preds, kernel_preds) = resize_feats(x)
            .iter()
            .zip(&solo.grids.levels)
            .map(level)
            .unzip();
        vec![cls_preds, kernel_preds, vec![mask_feats]]
    }

    fn loss_by_feat(&self, outs: &Outs, batch: &Batch) -> Tensor {
        let (feats, grids) = (&outs[2][0], &self.solo.grids);
        let _targets = grids.targets(
            feats.torch(),
            &vec![size_of_map(feats); grids.levels.len()],
            false,
            batch,
        );
        let levels = grids
            .levels
            .iter()
            .zip(&outs[1])
            .map(|(grid, kernels)| self.mask_preds(grid, kernels, feats, batch));
        let mask_preds: Vec<Tensor> = levels
            .filter(|parts| !parts.is_empty())
            .map(|parts| Tensor::cat(&parts, 1))
            .collect();
        let targets: Vec<Tensor> = mask_preds
            .iter()
            .map(|preds| preds.empty_as(DType::U8))
            .collect();
        let mut losses: Vec<Tensor> = mask_preds
            .iter()
            .zip(&targets)
            .map(|(preds, target)| dice_loss(preds.clone(), target.clone()))
            .collect();
        losses.push(self.solo.class_loss(&outs[0]));
        total(&losses)
    }

    fn predict_by_feat(&self, outs: &Outs, batch: &Batch) {
        let (solo, feats) = (&self.solo, &outs[2][0]);
        let _scores: Vec<Tensor> = outs[0].iter().cloned().map(local_maxima).collect();
        let count = solo.candidates.count(&solo.grids, solo.classes, batch);
        let _kernels = feats
            .torch()
            .empty([count, self.features.out_channels], feats.dtype());
        let copy = feats.clone().narrow(0, 1).empty_like();
        solo.candidates
            .predict(&copy, count, [self.features.stride, 1], batch);
    }
}
