//! Every operator, with what autocast does to it, what it saves, and what its backward allocates.
//! After `tools/autograd/derivatives.yaml` and `ATen/autocast_mode.h`. Operators that allocate alike share a row.

use crate::version::TorchVersion;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Convolution,
    /// Also a linear layer.
    MatMul,
    BatchNorm,
    /// Also layer norm.
    GroupNorm,
    MaxPool,
    AvgPool,
    UpsampleNearest,
    UpsampleBilinear,
    BinaryCrossEntropy,
    /// Also log-softmax.
    Softmax,
    Dropout,

    /// Also ELU, GELU, Hardswish, Mish and ReLU6.
    Silu,
    Relu,
    LeakyRelu,
    /// Also tanh.
    Sigmoid,
    Sqrt,
    Exp,
    /// Also a power with a constant exponent.
    Log,
    /// Also the absolute value.
    Clamp,
    /// Adding a constant.
    Shift,
    /// Multiplying or dividing by a constant, negating, or subtracting from a constant.
    Scale,

    Add,
    Sub,
    Mul,
    Div,
    /// Also the maximum.
    Minimum,

    Sum,
    Mean,
    Prod,
    /// Also the minimum, `topk` and `sort`: values that come with their indices.
    Max,

    /// A copy, in the same or another type.
    Copy,
    Cat,
    /// Also padding, rolling and flipping: a copy whose gradient is a copy.
    Repeat,
    Expand,
    Reshape,
    Permute,
    /// Also `select`.
    Slice,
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
            Self::GroupNorm => (Float, Operands, NewFromContiguous),
            Self::UpsampleNearest | Self::UpsampleBilinear => {
                (upsampling, Nothing, NewFromContiguous)
            }
            Self::BinaryCrossEntropy => (Float, Operands, New),
            Self::Softmax => (FloatResult, Result, NewFromContiguous),
            Self::Silu | Self::Clamp => (Unchanged, Operands, Elementwise([0, 0])),
            Self::LeakyRelu => (Unchanged, OperandOrResult, Elementwise([0, 0])),
            // pytorch/pytorch pull request 63089 made it save its result.
            Self::Relu if version < TorchVersion(1, 10) => {
                (Unchanged, OperandOrResult, Elementwise([0, 0]))
            }
            Self::Relu | Self::Sigmoid => (Unchanged, Result, Elementwise([0, 0])),
            Self::Sqrt => (Unchanged, Result, Elementwise([1, 0])),
            Self::Exp => (Float, Result, Elementwise([0, 0])),
            Self::Log => (Float, Operands, Elementwise([0, 0])),
            Self::Shift | Self::Add | Self::Copy | Self::Expand => (Unchanged, Nothing, Passed),
            Self::Scale | Self::Dropout => (Unchanged, Nothing, Elementwise([0, 0])),
            Self::Sub => (Unchanged, Nothing, PassedAndNegated),
            Self::Mul => (Unchanged, Crosswise, Elementwise([0, 0])),
            Self::Div => (Unchanged, Quotient, Elementwise([0, 2])),
            Self::Minimum => (Unchanged, Operands, Elementwise([1, 1])),
            Self::Sum => (FloatResult, Nothing, Expanded),
            Self::Prod => (FloatResult, OperandsAndResult, New),
            Self::Cat => (Unchanged, Nothing, Narrowed),
            Self::Reshape => (Unchanged, Nothing, Reshaped),
            Self::Permute => (Unchanged, Nothing, Permuted),
            Self::Mean
            | Self::Max
            | Self::Repeat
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
