//! Deformable convolution, after the CUDA kernels that MMCV and Detectron2 share.

use crate::tensor::{ConvOptions, DType, Operator, Scope, Tensor, Window};

/// Version 1 unfolds up to this many images at once (`im2col_step`); version 2 takes one at a time.
const IM2COL_STEP: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deformable {
    /// Version 2, which also learns a mask.
    pub modulated: bool,
    pub groups: u64,
}

impl Deformable {
    /// The convolution, with the plain one that predicts its offsets.
    pub fn conv2d(self, m: Scope, x: Tensor, out_channels: u64, options: ConvOptions) -> Tensor {
        let (
            torch,
            window @ Window {
                kernel: [height, width],
                ..
            },
        ) = (x.torch(), options.window);
        let points = self.groups * height * width;
        let predicted = points * if self.modulated { 3 } else { 2 };
        let mut offsets = vec![x.clone().conv2d(
            m.child("conv_offset"),
            predicted,
            ConvOptions::biased(window),
        )];
        if self.modulated {
            let part = || offsets[0].clone().narrow(1, points);
            offsets = vec![
                Tensor::cat(&[part(), part()], 1),
                part().map(Operator::Sigmoid),
            ];
        }
        let weight = m.weight([out_channels, x.shape()[1] / options.groups, height, width]);
        let bias = options.bias.then(|| m.parameter("bias", [out_channels]));

        let shape = window.output(&x).with(1, out_channels);
        let images = if self.modulated {
            1
        } else {
            shape[0].min(IM2COL_STEP)
        };
        let columns =
            x.dtype().size() * x.shape()[1] * height * width * images * shape[2] * shape[3];
        let output = torch.empty(shape, x.dtype());
        torch.empty([columns.0], DType::U8);
        let operands: Vec<&Tensor> = [&x, &weight]
            .into_iter()
            .chain(&offsets)
            .chain(&bias)
            .collect();
        output.made_from(&operands, &operands, columns)
    }
}
