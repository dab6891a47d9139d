//! What a model file says about one block, and what it says about all of them.

use std::ops::Deref;

use super::releases;
use crate::tensor::{Operator, Tensor, Window};
use crate::version::Version;

/// Whose `parse_model` reads the file. They share a format, but not every block's name or signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Yolov5,
    Yolov7,
    Ultralytics,
}

impl Dialect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Yolov5 => "YOLOv5",
            Self::Yolov7 => "YOLOv7",
            Self::Ultralytics => "Ultralytics",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// `act=True`: SiLU, or what the file's `activation` says.
    Usual,
    Identity,
    /// A module without `inplace=True`.
    New(Operator),
    InPlace(Operator),
}

impl Activation {
    pub const SILU: Self = Self::New(Operator::Silu);
    pub(super) const RELU: Self = Self::New(Operator::Relu);
}

/// What holds for every block of a network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    /// `Conv.default_act`.
    pub act: Activation,
    pub release: Version,
}

impl Style {
    pub const DEFAULT: Self = Self {
        act: Activation::SILU,
        release: releases::NEWEST,
    };

    pub(super) fn activate(self, act: Activation, x: Tensor) -> Tensor {
        let act = if act == Activation::Usual {
            self.act
        } else {
            act
        };
        match act {
            Activation::Usual | Activation::Identity => x,
            // In older releases `initialize_weights` made them work in place.
            Activation::New(operator) if self.release >= releases::COPYING_ACTIVATIONS => {
                x.map(operator)
            }
            Activation::New(operator) | Activation::InPlace(operator) => x.map_in_place(operator),
        }
    }

    /// The arguments of a `Conv` with the usual padding and activation.
    pub(super) fn conv_args(self, c2: u64, k: u64, s: u64) -> Arguments {
        Arguments {
            c2,
            k: [k; 2],
            s: Some([s; 2]),
            style: self,
            ..Arguments::DEFAULT
        }
    }
}

/// Every constructor argument that any block takes, under upstream's names. The catalogue says which a block reads.
/// Pairs are (height, width).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arguments {
    /// Output channels.
    pub c2: u64,
    /// Channels inside the block. HGNet and `AIFI` call the first `cm`.
    pub c3: u64,
    pub c4: u64,
    /// How many units the block has.
    pub n: u64,
    /// The kernel. A bottleneck takes the pair as the sides of its two square kernels.
    pub k: [u64; 2],
    /// The stride. `None` is the block's own default.
    pub s: Option<[u64; 2]>,
    /// The padding. `None` keeps the size.
    pub p: Option<[u64; 2]>,
    /// Groups.
    pub g: u64,
    /// Dilation.
    pub d: u64,
    pub act: Activation,
    /// Whether a unit adds its input to its output.
    pub shortcut: bool,
    /// Expansion: the hidden channels as a share of `c2`.
    pub e: f64,

    /// Whether `ConvTranspose` has a batch norm, or `RepConv` a branch of only that.
    pub bn: bool,
    /// Whether the units of `C3k2` are `C3k` blocks.
    pub c3k: bool,
    /// Whether the units of `C3k2` end in attention.
    pub attn: bool,
    /// `lk`: whether the units of `C2fCIB` have a 7×7 convolution.
    pub large_kernel: bool,
    /// Whether the units of `HGBlock` are `LightConv`s.
    pub lightconv: bool,
    /// Whether a `ResNetLayer` is the stem.
    pub is_first: bool,
    /// The depth of the ResNet that `TorchVision` names.
    pub resnet_depth: u64,

    /// Whether the units of `A2C2f` are area attention.
    pub a2: bool,
    /// Whether `A2C2f` adds its input to its output.
    pub residual: bool,
    /// Into how many strips area attention cuts a map.
    pub area: u64,
    pub mlp_ratio: f64,
    pub heads: u64,
    /// Whether the dropout rate is above zero.
    pub drops: bool,

    /// How many poolings a spatial pyramid has. Their sizes cost nothing.
    pub pools: u64,
    /// The `scale_factor` of `nn.Upsample`.
    pub scale: f64,
    pub upsampling: Operator,
    /// The channel counts of `CBLinear`, the indices of `CBFuse`, or the paddings of `nn.ZeroPad2d`.
    pub list: ShortList,
    pub style: Style,
}

impl Arguments {
    pub const DEFAULT: Self = Self {
        c2: 0,
        c3: 0,
        c4: 0,
        n: 1,
        k: [1; 2],
        s: None,
        p: None,
        g: 1,
        d: 1,
        act: Activation::Usual,
        shortcut: true,
        e: 0.5,
        bn: false,
        c3k: false,
        attn: false,
        large_kernel: false,
        lightconv: false,
        is_first: false,
        resnet_depth: 0,
        a2: false,
        residual: false,
        area: 1,
        mlp_ratio: 2.0,
        heads: 8,
        drops: false,
        pools: 3,
        scale: 1.0,
        upsampling: Operator::UpsampleNearest,
        list: ShortList::EMPTY,
        style: Style::DEFAULT,
    };

    /// The arguments of a `Conv` inside this block. They take nothing from these but the style.
    pub(super) fn conv_args(&self, c2: u64, k: u64, s: u64) -> Self {
        self.style.conv_args(c2, k, s)
    }

    pub(super) fn with_act(self, act: Activation) -> Self {
        Self { act, ..self }
    }

    /// With `act=False`.
    pub(super) fn without_act(self) -> Self {
        self.with_act(Activation::Identity)
    }

    pub(super) fn with_groups(self, g: u64) -> Self {
        Self { g, ..self }
    }

    pub(super) fn activate(&self, x: Tensor) -> Tensor {
        self.style.activate(self.act, x)
    }

    pub(super) fn window(&self) -> Window {
        let autopad = self.k.map(|k| (self.d * (k - 1)).div_ceil(2));
        Window {
            kernel: self.k,
            stride: self.s.unwrap_or([1; 2]),
            padding: self.p.unwrap_or(autopad),
            dilation: self.d,
        }
    }

    /// Upstream's `c_`.
    pub(super) fn hidden_channels(&self) -> u64 {
        (self.c2 as f64 * self.e) as u64
    }
}

/// A list of up to six numbers. Unlike a `Vec`, it lets `Arguments` be copied.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ShortList {
    numbers: [u64; 6],
    length: usize,
}

impl ShortList {
    const EMPTY: Self = Self {
        numbers: [0; 6],
        length: 0,
    };
}

impl Deref for ShortList {
    type Target = [u64];
    fn deref(&self) -> &[u64] {
        &self.numbers[..self.length]
    }
}

/// It takes the first six numbers.
impl FromIterator<u64> for ShortList {
    fn from_iter<I: IntoIterator<Item = u64>>(numbers: I) -> Self {
        let mut list = Self::EMPTY;
        for (place, number) in list.numbers.iter_mut().zip(numbers) {
            *place = number;
            list.length += 1;
        }
        list
    }
}
