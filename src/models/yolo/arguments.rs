//! What a model file says about one block, and what it says about all of them.

use super::releases;
use crate::tensor::{Operator, Shape, Tensor, Window};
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
        match if act == Activation::Usual {
            self.act
        } else {
            act
        } {
            Activation::Usual | Activation::Identity => x,
            // Until then `initialize_weights` made them work in place.
            Activation::New(operator) if self.release >= releases::COPYING_ACTIVATIONS => {
                x.map(operator)
            }
            Activation::New(operator) | Activation::InPlace(operator) => x.map_in_place(operator),
        }
    }

    /// The arguments of a `Conv` with the usual padding and activation.
    pub(super) fn conv(self, c2: u64, k: u64, s: u64) -> Arguments {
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
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arguments {
    pub c2: u64,
    /// Channels inside the block. HGNet calls the first `cm`.
    pub c3: u64,
    pub c4: u64,
    pub n: u64,
    pub k: [u64; 2],
    /// `None` is the block's own default.
    pub s: Option<[u64; 2]>,
    pub p: Option<[u64; 2]>,
    pub g: u64,
    pub d: u64,
    pub act: Activation,
    pub shortcut: bool,
    pub e: f64,
    /// The switch between a block's two forms: `c3k`, `lk`, `a2`, `lightconv`, `is_first` or `bn`.
    pub variant: bool,
    pub attn: bool,
    pub residual: bool,
    pub area: u64,
    pub heads: u64,
    pub drops: bool,
    /// How many poolings a spatial pyramid has. Their sizes cost nothing.
    pub pools: u64,
    /// `scale_factor` or `mlp_ratio`.
    pub scale: f64,
    pub upsampling: Operator,
    /// A short list: channel counts, indices or paddings.
    pub list: Shape,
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
        variant: false,
        attn: false,
        residual: false,
        area: 1,
        heads: 8,
        drops: false,
        pools: 3,
        scale: 1.0,
        upsampling: Operator::UpsampleNearest,
        list: Shape::SCALAR,
        style: Style::DEFAULT,
    };

    pub(super) fn conv(&self, c2: u64, k: u64, s: u64) -> Self {
        self.style.conv(c2, k, s)
    }

    pub(super) fn with(self, act: Activation) -> Self {
        Self { act, ..self }
    }

    /// With `act=False`.
    pub(super) fn linear(self) -> Self {
        self.with(Activation::Identity)
    }

    pub(super) fn activate(&self, x: Tensor) -> Tensor {
        self.style.activate(self.act, x)
    }

    pub(super) fn window(&self) -> Window {
        Window {
            kernel: self.k,
            stride: self.s.unwrap_or([1; 2]),
            padding: self
                .p
                .unwrap_or(self.k.map(|k| (self.d * (k - 1)).div_ceil(2))),
            dilation: self.d,
        }
    }

    pub(super) fn hidden(&self) -> u64 {
        (self.c2 as f64 * self.e) as u64
    }
}
