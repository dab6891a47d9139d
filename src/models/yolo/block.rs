//! A kind of block that a model file may name: its constructor's signature, and its forward function.

use smallvec::{SmallVec, smallvec};

use super::Arguments;
use super::blocks::csp::{self, Csp};
use super::blocks::{Forward, Pattern};
use crate::tensor::{Scope, Tensor};

/// One positional argument of a constructor, after the input channels. Most fill the field of [`Arguments`] that has
/// their name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// Output channels, which the model's width scales.
    C2,
    /// Output channels, which are taken as they are written.
    FixedC2,
    C3,
    C4,
    /// A count of units, which the model's depth does not scale.
    N,
    K,
    S,
    P,
    G,
    D,
    Act,
    Shortcut,
    E,
    A2,
    Attn,
    Bn,
    C3k,
    IsFirst,
    LargeKernel,
    LightConv,
    Residual,
    Area,
    Heads,
    Dropout,
    MlpRatio,
    /// A list of pooling sizes.
    Pools,
    PoolCount,
    /// A list of channel counts or paddings.
    Sizes,
    /// For each input but the last, which of its maps is taken.
    Picks,
    /// The name of one of torchvision's ResNets.
    Resnet,
    /// The `size` of `nn.Upsample`, which must be `None`.
    Size,
    /// The `scale_factor` of `nn.Upsample`.
    Scale,
    /// The `mode` of `nn.Upsample`.
    Mode,
    /// An argument of which only this value is modelled. `True` is 1.
    Exactly(u8),
    /// An argument that does not change memory.
    Unused,
}

impl Parameter {
    fn has_default(self) -> bool {
        !matches!(
            self,
            Self::C2
                | Self::FixedC2
                | Self::C3
                | Self::C4
                | Self::Sizes
                | Self::Picks
                | Self::Resnet
        )
    }
}

/// What a layer gives: one map, or a tuple of them.
pub(super) type Outputs = SmallVec<[Tensor; 1]>;

#[derive(Clone, Copy)]
pub(super) enum Body {
    /// It takes one map and gives one.
    Plain(Forward),
    /// It takes a list of maps.
    Merge(fn(&[Tensor]) -> Tensor),
    /// It gives a tuple of maps.
    Split(fn(Scope, &Tensor, &Arguments) -> Vec<Tensor>),
    /// A pattern, and the unit that it is filled with.
    Filled(Pattern, Forward),
    /// One of YOLOv7's CSP blocks.
    Csp(Csp),
}

#[derive(Clone, Copy)]
pub struct Block {
    pub parameters: &'static [Parameter],
    /// How many arguments a model file must give.
    pub required: usize,
    pub defaults: Arguments,
    /// Whether the layer's `number` is its `n` argument. Otherwise the whole block is repeated.
    pub repeats_inside: bool,
    body: Body,
}

impl Block {
    pub(super) fn new(body: Body, parameters: &'static [Parameter]) -> Self {
        let last_required = parameters
            .iter()
            .rposition(|parameter| !parameter.has_default());
        Self {
            parameters,
            required: last_required.map_or(0, |last| last + 1),
            defaults: Arguments::DEFAULT,
            repeats_inside: false,
            body,
        }
    }

    pub(super) fn with_defaults(self, defaults: Arguments) -> Self {
        Self { defaults, ..self }
    }

    pub(super) fn repeating_inside(self) -> Self {
        Self {
            repeats_inside: true,
            ..self
        }
    }

    pub(super) fn requiring_nothing(self) -> Self {
        Self {
            required: 0,
            ..self
        }
    }

    pub fn takes_many(&self) -> bool {
        matches!(self.body, Body::Merge(_))
    }

    /// `inputs` is not empty.
    pub(super) fn forward(&self, m: Scope, inputs: &[Tensor], a: &Arguments) -> Outputs {
        let x = &inputs[0];
        match self.body {
            Body::Plain(forward) => smallvec![forward(m, x, a)],
            Body::Merge(forward) => smallvec![forward(inputs)],
            Body::Split(forward) => forward(m, x, a).into(),
            Body::Filled(pattern, unit) => smallvec![pattern(unit, m, x, a)],
            Body::Csp(kind) => smallvec![csp::csp(kind, m, x, a)],
        }
    }
}
