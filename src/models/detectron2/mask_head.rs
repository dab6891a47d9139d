//! The mask and keypoint heads of Mask R-CNN (He et al., 2017), after `roi_heads/mask_head.py` and `keypoint_head.py`.

use super::layers::{Tower, conv};
use super::sem_seg::upsample;
use crate::bytes::Bytes;
use crate::tensor::{DType, Operator, Reduction, Scope, Tensor};
use crate::timeline::Category;

#[derive(Clone, Debug, PartialEq)]
pub struct MaskHead {
    pub resolution: u64,
    pub convs: Tower,
    pub channels: u64,
    /// 1 where it is class-agnostic.
    pub classes: u64,
    /// Whether it has MaskAL's dropout layers, before and after the deconvolution.
    pub dropout: bool,
    /// Whether labels are whole images on the GPU, not polygons on the host.
    pub bitmasks: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct KeypointHead {
    pub resolution: u64,
    pub convs: Tower,
    pub keypoints: u64,
}

impl MaskHead {
    pub(super) fn logits(&self, m: Scope, crops: &Tensor) -> Tensor {
        let x = self
            .convs
            .forward(m, "mask_fcn", crops.clone())
            .dropout_if(m, self.dropout);
        let x = x
            .conv_transpose2d(m.child("deconv"), self.channels, 2)
            .map(Operator::Relu);
        let predictor = m.child("predictor");
        conv(
            predictor,
            x.dropout_if(m, self.dropout),
            self.classes,
            1,
            None,
        )
    }

    pub(super) fn loss(logits: Tensor) -> Tensor {
        let torch = logits.torch();
        torch.counting_as(Category::Loss, || {
            let own_class = logits
                .clone()
                .index(&torch.empty([2, logits.shape()[0]], DType::I64));
            let targets = own_class.empty_as(DType::F32);
            own_class.binary_cross_entropy(targets, Reduction::Mean)
        })
    }
}

impl KeypointHead {
    pub(super) fn logits(&self, m: Scope, crops: &Tensor) -> Tensor {
        let x = self.convs.forward(m, "conv_fcn", crops.clone());
        // A 4×4 transposed convolution of stride 2.
        let m = m.child("score_lowres");
        let weight = m.weight([x.shape()[1], self.keypoints, 4, 4]);
        let bias = m.parameter("bias", [self.keypoints]);
        let side = 2 * self.resolution;
        let scores = x
            .torch()
            .empty([x.shape()[0], self.keypoints, side, side], x.dtype())
            .made_from(&[&x, &weight, &bias], &[&x], Bytes::ZERO);
        upsample(scores, 2)
    }

    /// Every keypoint is taken to be visible.
    pub(super) fn loss(logits: Tensor) -> Tensor {
        let torch = logits.torch();
        let shape = logits.shape();
        torch.counting_as(Category::Loss, || {
            let rows = shape[0].saturating_mul(shape[1]);
            let valid = logits.clone().copy_as([rows, shape[2] * shape[3]]);
            valid.cross_entropy(torch.empty([rows], DType::I64), Reduction::Mean)
        })
    }
}
