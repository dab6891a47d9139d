//! Runs of `ConvModule`s that backbones, necks and heads share.

use super::conv_module::{Activation, ConvModule};
use super::keys::layers;
use crate::config::Node;
use crate::error::Result;
use crate::models::deformable::Deformable;
use crate::models::norm::Norm;
use crate::tensor::{Operator, Scope, Tensor, Window};

/// A `ConvModule`, or with `use_depthwise` a `DepthwiseSeparableConvModule`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Conv {
    pub module: ConvModule,
    pub separable: bool,
}

impl Conv {
    pub fn read(node: &Node, defaults: ConvModule) -> Result<Self> {
        Ok(Self {
            module: defaults.configured(node)?,
            separable: node.flag_or("use_depthwise", false)?,
        })
    }

    pub fn forward(self, m: Scope, x: Tensor, out_channels: u64, window: Window) -> Tensor {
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

impl ConvModule {
    pub const LEAKY: Self = Self::batch_normed(Activation::InPlace(Operator::LeakyRelu));
    pub const SWISH: Self = Self::batch_normed(Activation::Swish);
    /// Also ReLU6, which keeps as much.
    pub const SILU: Self = Self::batch_normed(Activation::InPlace(Operator::Silu));
    pub const GROUP_NORMED: Self = Self {
        norm: Some(Norm::Group {
            groups: 32,
            trained: true,
        }),
        ..Self::RELU
    };

    const fn batch_normed(activation: Activation) -> Self {
        Self {
            norm: Some(Norm::BATCH),
            activation: Some(activation),
            ..Self::LINEAR
        }
    }

    pub fn pointwise(self, m: Scope, x: Tensor, out_channels: u64) -> Tensor {
        self.forward(m, x, out_channels, Window::same(1, 1))
    }

    pub fn depthwise(self, m: Scope, x: Tensor, window: Window) -> Tensor {
        let channels = x.shape()[1];
        Self {
            groups: channels.max(1),
            ..self
        }
        .forward(m, x, channels, window)
    }
}

/// A head's `stacked_convs`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tower {
    pub conv: Conv,
    /// What the last convolution is instead.
    pub last: Option<Deformable>,
    pub count: usize,
    pub channels: u64,
}

impl Tower {
    pub fn read(head: &Node, defaults: ConvModule, count: u64) -> Result<Self> {
        let bias = head
            .find("conv_bias")?
            .filter(|bias| bias.as_text().is_err());
        let defaults = ConvModule {
            bias: bias.map(|bias| bias.as_flag()).transpose()?,
            ..defaults
        };
        Ok(Self {
            conv: Conv::read(head, defaults)?,
            last: head
                .flag_or("dcn_on_last_conv", false)?
                .then_some(Deformable {
                    modulated: true,
                    groups: 1,
                }),
            count: layers(head, "stacked_convs", count)?,
            channels: head.positive_or("feat_channels", 256)?,
        })
    }

    pub fn forward(&self, m: Scope, x: Tensor) -> Tensor {
        (0..self.count).fold(x, |x, index| self.layer(m, index, x))
    }

    pub fn layer(&self, m: Scope, index: usize, x: Tensor) -> Tensor {
        let mut conv = self.conv;
        conv.module.deformable = self
            .last
            .filter(|_| index + 1 == self.count)
            .or(conv.module.deformable);
        conv.forward(m.item(index), x, self.channels, Window::same(3, 1))
    }
}

/// The `nn.Conv2d` that ends a branch of a head.
pub(super) fn predictor(m: Scope, x: &Tensor, out_channels: u64, kernel: u64) -> Tensor {
    ConvModule::LINEAR.forward(m, x.clone(), out_channels, Window::same(kernel, 1))
}

/// Interpolation with `scale_factor=2`.
pub(super) fn doubled(x: Tensor, operator: Operator) -> Tensor {
    let size = size_of_map(&x).map(|side| side.saturating_mul(2));
    x.interpolate(operator, size)
}

/// (height, width).
pub(super) fn size_of_map(map: &Tensor) -> [u64; 2] {
    [map.shape()[2], map.shape()[3]]
}
