//! Every operator, with what autocast does to it, what it saves, and what its backward allocates.
//! After `tools/autograd/derivatives.yaml` and `ATen/autocast_mode.h`. Operators that allocate alike share a row.

use crate::version::TorchVersion;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Convolution,
    /// Also a linear layer.
    MatMul,
    BatchNorm,
    GroupNorm,
    LayerNorm,
    MaxPool,
    AvgPool,
    UpsampleNearest,
    UpsampleBilinear,
    BinaryCrossEntropy,
    Softmax,
    LogSoftmax,
    Dropout,

    Silu,
    Gelu,
    Hardswish,
    Mish,
    Relu,
    Relu6,
    LeakyRelu,
    Elu,
    Sigmoid,
    Tanh,
    Sqrt,
    Exp,
    Log,
    /// A power with a constant exponent.
    Pow,
    Clamp,
    Abs,
    /// `addcmul`, with a weight and a bias that are too small to count.
    Addcmul,
    /// Adding a constant.
    Shift,
    /// Multiplying or dividing by a constant, negating, or subtracting from a constant.
    Scale,

    Add,
    Sub,
    Mul,
    Div,
    Minimum,
    Maximum,

    Sum,
    Mean,
    Prod,
    /// Values that come with their indices. `sort`, and `max` or `min` along a dimension, are special cases of it.
    TopK,

    /// A copy, in the same or another type.
    Copy,
    Cat,
    Repeat,
    Pad,
    /// Any other copy of the values in a new order: `roll`, `flip` or `unfold`.
    Rearrange,
    Expand,
    Reshape,
    Permute,
    Slice,
    Select,
    Split,
    Index,
    IndexPut,
    /// A `torch.autograd.Function`, or a chain of small operators taken as one.
    Custom,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Autocast {
    Unchanged,
    Half,
    Float,
    /// Reads half precision as it is and gives single.
    FloatResult,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Saves {
    Nothing,
    Operands,
    Result,
    OperandsAndResult,
    /// Each operand, if the other needs a gradient.
    Crosswise,
    /// The divisor, and the dividend if the divisor needs a gradient.
    Quotient,
    /// The operand; or the result, when that overwrites it.
    OperandOrResult,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Gradient {
    /// The incoming gradient itself.
    Passed,
    /// The same, but negated into a new tensor for the second operand.
    PassedAndNegated,
    /// A new tensor of the result's shape, made with this many temporaries for the first and the second operand.
    Elementwise([u8; 2]),
    /// A new tensor of the operand's shape.
    New,
    /// The same, from a kernel that needs the incoming gradient contiguous.
    NewFromContiguous,
    /// A part of the incoming gradient, as a view.
    Narrowed,
    /// The incoming gradient repeated, as a view.
    Expanded,
    Reshaped,
    Permuted,
}

pub(super) struct Rule {
    pub autocast: Autocast,
    pub saves: Saves,
    pub gradient: Gradient,
}

impl Operator {
    /// Whether it is the whole work of a module with parameters, such as `nn.Conv2d`.
    pub(super) fn ends_module(self) -> bool {
        matches!(
            self,
            Self::Convolution | Self::MatMul | Self::BatchNorm | Self::GroupNorm | Self::LayerNorm
        )
    }

    pub(super) fn rule(self, version: TorchVersion) -> Rule {
        use Autocast::{Float, FloatResult, Half, Unchanged};
        use Gradient::*;
        use Saves::*;
        let upsampling = if version >= TorchVersion(2, 4) {
            Float
        } else {
            Unchanged
        };
        let (autocast, saves, gradient) = match self {
            Self::Convolution => (Half, Operands, NewFromContiguous),
            Self::MatMul => (Half, Crosswise, New),
            Self::BatchNorm | Self::MaxPool | Self::AvgPool => {
                (Unchanged, Operands, NewFromContiguous)
            }
            Self::GroupNorm | Self::LayerNorm => (Float, Operands, NewFromContiguous),
            Self::UpsampleNearest | Self::UpsampleBilinear => {
                (upsampling, Nothing, NewFromContiguous)
            }
            Self::BinaryCrossEntropy => (Float, Operands, New),
            Self::Softmax | Self::LogSoftmax => (FloatResult, Result, NewFromContiguous),
            Self::Silu
            | Self::Gelu
            | Self::Hardswish
            | Self::Mish
            | Self::Relu6
            | Self::Clamp
            | Self::Abs
            | Self::Addcmul => (Unchanged, Operands, Elementwise([0, 0])),
            Self::LeakyRelu | Self::Elu => (Unchanged, OperandOrResult, Elementwise([0, 0])),
            // pytorch/pytorch pull request 63089 made it save its result.
            Self::Relu if version < TorchVersion(1, 10) => {
                (Unchanged, OperandOrResult, Elementwise([0, 0]))
            }
            Self::Relu | Self::Sigmoid | Self::Tanh => (Unchanged, Result, Elementwise([0, 0])),
            Self::Sqrt => (Unchanged, Result, Elementwise([1, 0])),
            Self::Exp => (Float, Result, Elementwise([0, 0])),
            Self::Log | Self::Pow => (Float, Operands, Elementwise([0, 0])),
            Self::Shift | Self::Add | Self::Copy | Self::Expand => (Unchanged, Nothing, Passed),
            Self::Scale | Self::Dropout => (Unchanged, Nothing, Elementwise([0, 0])),
            Self::Sub => (Unchanged, Nothing, PassedAndNegated),
            Self::Mul => (Unchanged, Crosswise, Elementwise([0, 0])),
            Self::Div => (Unchanged, Quotient, Elementwise([0, 2])),
            Self::Minimum | Self::Maximum => (Unchanged, Operands, Elementwise([1, 1])),
            Self::Sum => (FloatResult, Nothing, Expanded),
            Self::Prod => (FloatResult, OperandsAndResult, New),
            Self::Cat => (Unchanged, Nothing, Narrowed),
            Self::Reshape => (Unchanged, Nothing, Reshaped),
            Self::Permute => (Unchanged, Nothing, Permuted),
            Self::Mean
            | Self::TopK
            | Self::Repeat
            | Self::Pad
            | Self::Rearrange
            | Self::Select
            | Self::Split
            | Self::Slice
            | Self::Index
            | Self::IndexPut
            | Self::Custom => (Unchanged, Nothing, New),
        };
        Rule {
            autocast,
            saves,
            gradient,
        }
    }
}
