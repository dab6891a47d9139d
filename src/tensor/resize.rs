//! `F.interpolate`, after `torch/nn/functional.py` and `_upsample_linear` in `torch/_decomp/decompositions.py`.

use super::{DType, Operator, Shape, Tensor};
use crate::version::TorchVersion;

/// Before this release the decomposition weighed both neighbours, which holds two more maps.
const BLENDS_BY_DIFFERENCE: TorchVersion = TorchVersion(2, 3);

impl Tensor {
    /// `F.interpolate` to (height, width). `mode` is `UpsampleNearest` or `UpsampleBilinear`.
    pub fn interpolate(self, mode: Operator, size: [u64; 2]) -> Self {
        let torch = self.torch();
        if mode == Operator::UpsampleBilinear
            && torch.is_deterministic()
            && torch.version().decomposes_bilinear()
        {
            let shape = self.shape.with(2, size[0]).with(3, size[1]);
            return self.decomposed_bilinear(shape);
        }
        self.resized(mode, size)
    }

    /// `F.pad` of a map, to (height, width).
    pub fn pad_to(self, size: [u64; 2]) -> Self {
        self.resized(Operator::Pad, size)
    }

    /// An operator that makes a map of another size, in the same layout.
    pub(super) fn resized(self, operator: Operator, [height, width]: [u64; 2]) -> Self {
        let shape = self.shape.with(2, height).with(3, width);
        let input = self.cast_for(operator);
        input
            .empty_map(shape, input.dtype)
            .recorded(operator, &[&input])
    }

    /// Gathers each pixel's four neighbours into four maps, and blends those. It works in single precision, but
    /// autocast never sees a resize, so the result has the input's type.
    fn decomposed_bilinear(self, shape: Shape) -> Self {
        let input = self.clone().to(DType::F32);
        // Backward scatters into a copy of a map of zeros.
        let gather = |()| {
            input
                .empty_map(shape, DType::F32)
                .made_from(&[&input], &[], input.bytes())
        };
        let corners = [(); 4].map(gather);
        let result = if self.torch().version() >= BLENDS_BY_DIFFERENCE {
            blend_by_difference(corners)
        } else {
            blend_by_weights(corners)
        };
        result.to(self.dtype)
    }
}

fn blend_by_difference(corners: [Tensor; 4]) -> Tensor {
    let blend = |from: &Tensor, to: &Tensor| {
        from.clone() + (to.clone() - from.clone()).map(Operator::Scale)
    };
    let [top_left, top_right, bottom_left, bottom_right] = corners;
    let top = blend(&top_left, &top_right);
    let bottom = blend(&bottom_left, &bottom_right);
    // The loop that gathered them still names the last.
    drop((top_left, top_right, bottom_left));
    blend(&top, &bottom)
}

fn blend_by_weights(corners: [Tensor; 4]) -> Tensor {
    let blend = |from: &Tensor, to: &Tensor| {
        from.clone().map(Operator::Scale) + to.clone().map(Operator::Scale)
    };
    let left = blend(&corners[0], &corners[1]);
    let right = blend(&corners[2], &corners[3]);
    blend(&left, &right)
}
