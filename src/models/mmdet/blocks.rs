//! Small groups of `ConvModule`s that backbones, necks and heads share.

use super::conv_module::ConvModule;
use crate::models::deformable::Deformable;
use crate::tensor::{Scope, Tensor, Window};

/// A `ConvModule`, or a `DepthwiseSeparableConvModule` if it is `separable`.
#[derive(Clone, Copy, Debug)]
pub struct Conv {
    pub module: ConvModule,
    pub separable: bool,
}

impl Conv {
    pub(super) fn forward(self, m: Scope, x: Tensor, out_channels: u64, window: Window) -> Tensor {
        if !self.separable {
            return self.module.forward(m, x, out_channels, window);
        }
        let mixed = self
            .module
            .depthwise(m.child("depthwise_conv"), x.clone(), window);
        self.module
            .pointwise(m.child("pointwise_conv"), mixed, out_channels)
    }
}

/// A head's `stacked_convs`: a row of 3×3 convolutions.
#[derive(Clone, Copy, Debug)]
pub struct Tower {
    pub conv: Conv,
    /// If set, the last convolution is deformable.
    pub last_deformable: Option<Deformable>,
    pub count: usize,
    pub channels: u64,
}

impl Tower {
    pub(super) fn forward(&self, m: Scope, mut x: Tensor) -> Tensor {
        for index in 0..self.count {
            x = self.layer(m, index, x);
        }
        x
    }

    pub(super) fn layer(&self, m: Scope, index: usize, x: Tensor) -> Tensor {
        let mut conv = self.conv;
        if index + 1 == self.count && self.last_deformable.is_some() {
            conv.module.deformable = self.last_deformable;
        }
        conv.forward(m.item(index), x, self.channels, Window::same(3, 1))
    }
}

/// The `nn.Conv2d` that ends a branch of a head.
pub(super) fn predictor(m: Scope, x: &Tensor, out_channels: u64, kernel: u64) -> Tensor {
    ConvModule::LINEAR.forward(m, x.clone(), out_channels, Window::same(kernel, 1))
}
