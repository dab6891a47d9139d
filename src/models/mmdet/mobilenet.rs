//! `MobileNetV2` (Sandler et al., 2018).

use super::Backbone;
use super::conv_module::ConvModule;
use super::stages::Stages;
use crate::tensor::{Scope, Tensor, Window};

/// The expansion, channels, blocks and stride of each stage between the stem and the last convolution.
const ARCH_SETTINGS: [(u64, f64, usize, u64); 7] = [
    (1, 16., 1, 1),
    (6, 24., 2, 2),
    (6, 32., 3, 2),
    (6, 64., 4, 2),
    (6, 96., 3, 1),
    (6, 160., 3, 2),
    (6, 320., 1, 1),
];
/// The stem and the last convolution count as stages too.
pub const STAGE_COUNT: usize = ARCH_SETTINGS.len() + 2;

pub struct MobileNet {
    pub stages: Stages,
    pub widen_factor: f64,
    pub with_cp: bool,
}

impl MobileNet {
    /// `make_divisible`: the nearest multiple of 8 that loses at most a tenth.
    fn widened(&self, channels: f64) -> u64 {
        let exact = channels * self.widen_factor;
        let nearest = ((exact + 4.0) as u64 / 8 * 8).max(8);
        if (nearest as f64) < 0.9 * exact {
            nearest + 8
        } else {
            nearest
        }
    }

    fn stage(&self, m: Scope, stage: usize, conv: ConvModule, mut x: Tensor) -> Tensor {
        if stage == 0 {
            return conv.forward(m, x, self.widened(32.0), Window::same(3, 2));
        }
        let Some(&(expansion, channels, blocks, stride)) = ARCH_SETTINGS.get(stage - 1) else {
            return conv.pointwise(m, x, (1280.0 * self.widen_factor.max(1.0)) as u64);
        };
        for index in 0..blocks {
            let block = InvertedResidual {
                conv,
                expansion,
                out_channels: self.widened(channels),
                stride: if index == 0 { stride } else { 1 },
            };
            x = if self.with_cp {
                m.item(index)
                    .checkpoint(x, move |m: Scope, x| block.forward(m, x))
            } else {
                block.forward(m.item(index), x)
            };
        }
        x
    }
}

impl Backbone for MobileNet {
    fn forward(&self, m: Scope, images: &Tensor) -> Vec<Tensor> {
        self.stages
            .forward(m, images, |m, stage, conv, x| self.stage(m, stage, conv, x))
    }
}

#[derive(Clone, Copy)]
struct InvertedResidual {
    conv: ConvModule,
    expansion: u64,
    out_channels: u64,
    stride: u64,
}

impl InvertedResidual {
    fn forward(self, m: Scope, x: Tensor) -> Tensor {
        let in_channels = x.shape()[1];
        let mut out = x.clone();
        if self.expansion > 1 {
            out = self
                .conv
                .pointwise(m.child("expand_conv"), out, in_channels * self.expansion);
        }
        out = self
            .conv
            .depthwise(m.child("depthwise_conv"), out, Window::same(3, self.stride));
        let linear_conv = ConvModule {
            activation: None,
            ..self.conv
        };
        out = linear_conv.pointwise(m.child("linear_conv"), out, self.out_channels);
        if self.stride == 1 && in_channels == self.out_channels {
            x + out
        } else {
            out
        }
    }
}
