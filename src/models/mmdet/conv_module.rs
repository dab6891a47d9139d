//! MMCV's `ConvModule`, a convolution with its norm and activation, and the configs that choose them.

use super::keys::{by_type, only};
use crate::config::Node;
use crate::error::Result;
use crate::models::deformable::Deformable;
use crate::models::norm::Norm;
use crate::tensor::{ConvOptions, Operator, Scope, Tensor, Window};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Activation {
    /// One operator, which `ConvModule` runs in place unless told not to.
    InPlace(Operator),
    Copying(Operator),
    /// MMCV's own, `x * sigmoid(x)`, which keeps both.
    Swish,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ConvModule {
    pub deformable: Option<Deformable>,
    pub norm: Option<Norm>,
    pub activation: Option<Activation>,
    /// `None` is `'auto'`: a bias only without a norm.
    pub bias: Option<bool>,
    pub groups: u64,
}

impl Activation {
    pub const RELU: Self = Self::InPlace(Operator::Relu);

    pub fn read(node: &Node) -> Result<Self> {
        let table = [
            ("ReLU", Self::RELU),
            ("LeakyReLU", Self::InPlace(Operator::LeakyRelu)),
            ("ReLU6", Self::InPlace(Operator::Silu)),
            ("SiLU", Self::InPlace(Operator::Silu)),
            ("ELU", Self::InPlace(Operator::LeakyRelu)),
            ("GELU", Self::Copying(Operator::Silu)),
            ("Sigmoid", Self::Copying(Operator::Sigmoid)),
            ("Tanh", Self::Copying(Operator::Sigmoid)),
            ("Swish", Self::Swish),
        ];
        let activation = by_type(node, &table)?;
        Ok(if node.flag_or("inplace", true)? {
            activation
        } else {
            activation.copying()
        })
    }

    /// With `inplace=False`.
    pub fn copying(self) -> Self {
        if let Self::InPlace(operator) = self {
            Self::Copying(operator)
        } else {
            self
        }
    }

    pub fn forward(self, x: Tensor) -> Tensor {
        match self {
            Self::InPlace(operator) => x.map_in_place(operator),
            Self::Copying(operator) => x.map(operator),
            Self::Swish => x.clone() * x.map(Operator::Sigmoid),
        }
    }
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

    /// These defaults, with what a part's `conv_cfg`, `norm_cfg` and `act_cfg` say.
    pub fn configured(self, part: &Node) -> Result<Self> {
        fn read<T>(
            part: &Node,
            key: &str,
            default: Option<T>,
            read: fn(&Node) -> Result<T>,
        ) -> Result<Option<T>> {
            part.lookup(key)?.map_or(Ok(default), |cfg| {
                (!cfg.is_none()).then(|| read(&cfg)).transpose()
            })
        }
        Ok(Self {
            deformable: read(part, "conv_cfg", Some(self.deformable), convolution)?.flatten(),
            norm: read(part, "norm_cfg", self.norm, norm)?,
            activation: read(part, "act_cfg", self.activation, Activation::read)?,
            ..self
        })
    }

    /// With `inplace=False`.
    pub fn copying(self) -> Self {
        Self {
            activation: self.activation.map(Activation::copying),
            ..self
        }
    }

    /// The caller's name for `x` keeps it alive until the module returns.
    pub fn forward(self, m: Scope, x: Tensor, out_channels: u64, window: Window) -> Tensor {
        let options = ConvOptions {
            window,
            groups: self.groups,
            bias: self.bias.unwrap_or(self.norm.is_none()),
        };
        // Only a bare convolution has no module round it.
        let conv = if self.norm.is_some() || self.activation.is_some() {
            m.child("conv")
        } else {
            m
        };
        let mut out = match self.deformable {
            Some(deformable) => deformable.conv2d(conv, x.clone(), out_channels, options),
            None => x.clone().conv2d(conv, out_channels, options),
        };
        if let Some(norm) = self.norm {
            out = norm.forward(
                m.child(if matches!(norm, Norm::Group { .. }) {
                    "gn"
                } else {
                    "bn"
                }),
                out,
            );
        }
        match self.activation {
            Some(activation) => activation.forward(out),
            None => out,
        }
    }

    /// `count` 3×3 modules in a row.
    pub fn stack(self, m: Scope, x: Tensor, out_channels: u64, count: usize) -> Tensor {
        (0..count).fold(x, |x, index| {
            self.forward(m.item(index), x, out_channels, Window::same(3, 1))
        })
    }
}

/// Reads a `norm_cfg`.
pub(super) fn norm(node: &Node) -> Result<Norm> {
    let is_batch = by_type(
        node,
        &[
            ("BN", true),
            ("BN2d", true),
            ("SyncBN", true),
            ("MMSyncBN", true),
            ("GN", false),
        ],
    )?;
    only(node, "requires_grad eps momentum num_groups")?;
    let trained = node.flag_or("requires_grad", true)?;
    Ok(match is_batch {
        true => Norm::Batch {
            trained,
            eval: false,
        },
        false => Norm::Group {
            groups: node.positive("num_groups")?,
            trained,
        },
    })
}

/// Reads a `conv_cfg` or a `dcn`. `None` is a plain convolution.
pub(super) fn convolution(node: &Node) -> Result<Option<Deformable>> {
    let modulated = by_type(
        node,
        &[
            ("Conv2d", None),
            ("Conv", None),
            ("DCN", Some(false)),
            ("DCNv2", Some(true)),
        ],
    )?;
    only(node, "deform_groups deformable_groups fallback_on_stride")?;
    let groups = node.positive_or("deform_groups", node.positive_or("deformable_groups", 1)?)?;
    let falls_back = node.flag_or("fallback_on_stride", false)?;
    Ok(modulated
        .filter(|_| !falls_back)
        .map(|modulated| Deformable { modulated, groups }))
}
