//! MMCV's `ConvModule`: a convolution with its norm and its activation.

use crate::models::deformable::Deformable;
use crate::models::norm::Norm;
use crate::tensor::{ConvOptions, Operator, Scope, Tensor, Window};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// An operator that overwrites its input. `ConvModule` does so unless it is told not to.
    InPlace(Operator),
    Copying(Operator),
    /// MMCV's own `x * sigmoid(x)`, which saves both factors.
    Swish,
}

impl Activation {
    pub const RELU: Self = Self::InPlace(Operator::Relu);

    /// The same activation with `inplace=False`.
    pub fn copying(self) -> Self {
        match self {
            Self::InPlace(operator) => Self::Copying(operator),
            other => other,
        }
    }

    pub(super) fn forward(self, x: Tensor) -> Tensor {
        match self {
            Self::InPlace(operator) => x.map_in_place(operator),
            Self::Copying(operator) => x.map(operator),
            Self::Swish => x.clone() * x.map(Operator::Sigmoid),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConvModule {
    pub deformable: Option<Deformable>,
    pub norm: Option<Norm>,
    pub activation: Option<Activation>,
    /// `None` is `'auto'`: the convolution has a bias only if no norm follows it.
    pub bias: Option<bool>,
    pub groups: u64,
}

impl ConvModule {
    /// A bare convolution with a bias.
    pub const LINEAR: Self = Self {
        deformable: None,
        norm: None,
        activation: None,
        bias: None,
        groups: 1,
    };
    /// MMCV's defaults.
    pub const RELU: Self = Self {
        activation: Some(Activation::RELU),
        ..Self::LINEAR
    };
    pub const GN_RELU: Self = Self {
        norm: Some(Norm::Group {
            groups: 32,
            trained: true,
        }),
        ..Self::RELU
    };
    pub const BN_LEAKY_RELU: Self = Self::batch_normed(Activation::InPlace(Operator::LeakyRelu));
    pub const BN_RELU6: Self = Self::batch_normed(Activation::InPlace(Operator::Relu6));
    pub const BN_SILU: Self = Self::batch_normed(Activation::InPlace(Operator::Silu));
    pub const BN_SWISH: Self = Self::batch_normed(Activation::Swish);

    const fn batch_normed(activation: Activation) -> Self {
        Self {
            norm: Some(Norm::BATCH),
            activation: Some(activation),
            ..Self::LINEAR
        }
    }

    /// The same module with `inplace=False`.
    pub fn copying(self) -> Self {
        Self {
            activation: self.activation.map(Activation::copying),
            ..self
        }
    }

    /// `x` lives until the module returns, as the Python caller's variable keeps it alive.
    pub(super) fn forward(self, m: Scope, x: Tensor, out_channels: u64, window: Window) -> Tensor {
        let options = ConvOptions {
            window,
            groups: self.groups,
            bias: self.bias.unwrap_or(self.norm.is_none()),
        };
        // A bare convolution is an `nn.Conv2d`, with no module around it.
        let is_bare = self.norm.is_none() && self.activation.is_none();
        let conv = if is_bare { m } else { m.child("conv") };
        let mut out = match self.deformable {
            Some(deformable) => deformable.conv2d(conv, x.clone(), out_channels, options),
            None => x.clone().conv2d(conv, out_channels, options),
        };
        if let Some(norm) = self.norm {
            let name = match norm {
                Norm::Group { .. } => "gn",
                _ => "bn",
            };
            out = norm.forward(m.child(name), out);
        }
        if let Some(activation) = self.activation {
            out = activation.forward(out);
        }
        out
    }

    /// The module with a 1×1 kernel.
    pub(super) fn pointwise(self, m: Scope, x: Tensor, out_channels: u64) -> Tensor {
        self.forward(m, x, out_channels, Window::same(1, 1))
    }

    /// The module with one group for each channel.
    pub(super) fn depthwise(self, m: Scope, x: Tensor, window: Window) -> Tensor {
        let channels = x.shape()[1];
        let module = Self {
            groups: channels.max(1),
            ..self
        };
        module.forward(m, x, channels, window)
    }

    /// `count` modules with 3×3 kernels in a row.
    pub(super) fn stack(self, m: Scope, mut x: Tensor, out_channels: u64, count: usize) -> Tensor {
        for index in 0..count {
            x = self.forward(m.item(index), x, out_channels, Window::same(3, 1));
        }
        x
    }
}
