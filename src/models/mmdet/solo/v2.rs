//! `SOLOV2Head`, whose cells predict kernels that run over shared mask features.

use super::candidates::CandidateMasks;
use super::grids::{Grid, MaskTargets, image_groups};
use super::{Solo, bilinear, local_maxima, resize_feats, with_coordinates};
use crate::bytes::Bytes;
use crate::models::mmdet::blocks::predictor;
use crate::models::mmdet::conv_module::ConvModule;
use crate::models::mmdet::losses::{dice_loss_of_logits, total};
use crate::models::mmdet::maps::{doubled, size_of_map};
use crate::models::mmdet::{DenseHead, Outs, Samples};
use crate::tensor::{DType, Operator, Scope, Tensor, Window};

pub struct SoloV2Head {
    pub solo: Solo,
    pub features: MaskFeatures,
}

/// `MaskFeatModule`.
pub struct MaskFeatures {
    pub conv: ConvModule,
    pub feat_channels: u64,
    pub out_channels: u64,
    pub start_level: usize,
    pub end_level: usize,
    pub stride: u64,
}

impl MaskFeatures {
    fn forward(&self, m: Scope, x: &[Tensor]) -> Tensor {
        let branch = |level: usize| self.branch(m.item(level), level, &x[level]);
        let mut sum = branch(self.start_level);
        for level in self.start_level + 1..=self.end_level {
            sum = sum + branch(level);
        }
        self.conv
            .pointwise(m.child("conv_pred"), sum, self.out_channels)
    }

    /// An item of `convs_all_levels`, which brings one level to the size of level 0.
    fn branch(&self, m: Scope, level: usize, input: &Tensor) -> Tensor {
        let conv = self.conv.copying();
        let is_last = level == self.end_level && level > self.start_level;
        let mut x = if is_last {
            with_coordinates(input, 2)
        } else {
            input.clone()
        };
        for index in 0..level.max(1) {
            x = conv.forward(m.item(index), x, self.feat_channels, Window::same(3, 1));
            if level > 0 {
                x = doubled(x, Operator::UpsampleBilinear);
            }
        }
        x
    }
}

impl SoloV2Head {
    /// Returns one level's scores and kernels.
    fn forward_single(&self, m: Scope, grid: &Grid, x: &Tensor) -> (Tensor, Tensor) {
        let solo = &self.solo;
        let feat = bilinear(with_coordinates(x, 2), [grid.side; 2]);
        let kernel_feat = solo.tower.forward(m.child("kernel_convs"), feat.clone());
        let kernel_pred = predictor(
            m.child("conv_kernel"),
            &kernel_feat,
            self.features.out_channels,
            3,
        );
        let without_coordinates = feat.narrow(1, solo.in_channels).contiguous();
        let cls_feat = solo
            .tower
            .forward(m.child("cls_convs"), without_coordinates);
        let cls_pred = predictor(m.child("conv_cls"), &cls_feat, solo.classes, 3);
        (cls_pred, kernel_pred)
    }

    /// The masks of one level's positives. `loss_by_feat` runs each image's kernels over a copy of its features.
    fn mask_preds(
        &self,
        grid: &Grid,
        kernel_preds: &Tensor,
        feats: &Tensor,
        samples: &Samples,
    ) -> Vec<Tensor> {
        let torch = feats.torch();
        let mut masks = Vec::new();
        for group in image_groups(samples) {
            let in_each_image = self
                .solo
                .grids
                .positives(grid, group.objects_in_each, samples);
            let positives = in_each_image.saturating_mul(group.images);
            if positives == 0 {
                continue;
            }
            // One image of the group is replayed. The others' copies are saved for backward too.
            let other_copies = torch.empty(feats.shape().with(0, group.images - 1), feats.dtype());
            let kernels = torch.empty([positives, feats.shape()[1], 1, 1], kernel_preds.dtype());
            let kernels = kernels.made_from(&[kernel_preds], &[&other_copies], Bytes::ZERO);
            let image = torch.empty([1, 1], DType::I64);
            let img_mask_feat = feats.clone().index(&image);
            masks.push(img_mask_feat.conv2d_with(kernels, Window::same(1, 1)));
        }
        masks
    }
}

impl DenseHead for SoloV2Head {
    /// Returns the scores, the kernels and the mask features.
    fn forward(&self, m: Scope, x: &[Tensor]) -> Outs {
        if !self.solo.check_inputs(x) {
            return Outs::new();
        }
        let mask_feats = self.features.forward(m.child("mask_feature_head"), x);
        let feats = resize_feats(x);
        let levels = self.solo.grids.levels.iter().zip(&feats);
        let (cls_preds, kernel_preds) = levels
            .map(|(grid, x)| self.forward_single(m, grid, x))
            .unzip();
        vec![cls_preds, kernel_preds, vec![mask_feats]]
    }

    fn loss_by_feat(&self, outs: &Outs, samples: &Samples) -> Tensor {
        let feats = &outs[2][0];
        let grids = &self.solo.grids;
        let sizes = vec![size_of_map(feats); grids.levels.len()];
        let _targets = grids.targets(feats.torch(), &sizes, MaskTargets::Positives, samples);

        let mut mask_preds = Vec::new();
        for (grid, kernels) in grids.levels.iter().zip(&outs[1]) {
            let of_images = self.mask_preds(grid, kernels, feats, samples);
            if !of_images.is_empty() {
                mask_preds.push(Tensor::cat(&of_images, 1));
            }
        }
        let targets: Vec<Tensor> = mask_preds
            .iter()
            .map(|preds| preds.empty_as(DType::U8))
            .collect();
        let mut losses = Vec::new();
        for (preds, target) in mask_preds.iter().zip(&targets) {
            losses.push(dice_loss_of_logits(preds.clone(), target.clone()));
        }
        losses.push(self.solo.class_loss(&outs[0]));
        total(&losses)
    }

    fn predict_by_feat(&self, outs: &Outs, samples: &Samples) {
        let solo = &self.solo;
        let feats = &outs[2][0];
        let _scores: Vec<Tensor> = outs[0].iter().cloned().map(local_maxima).collect();
        let count = solo.candidates.count(&solo.grids, solo.classes, samples);
        let _kernels = feats
            .torch()
            .empty([count, self.features.out_channels], feats.dtype());
        let img_mask_feats = feats.clone().narrow(0, 1).empty_like();
        let masks = CandidateMasks {
            like: &img_mask_feats,
            stride: self.features.stride,
            // The logits, before their sigmoid.
            temporaries: 1,
        };
        solo.candidates.predict(count, masks, samples);
    }
}
