//! Elementwise operators and reductions.

use std::ops::{Add, Div, Mul, Sub};

use super::operator::Saves;
use super::tape::Detail;
use super::{DType, Operator, Shape, Tensor};
use crate::bytes::Bytes;

impl Tensor {
    /// An elementwise operator with one operand.
    pub fn map(self, operator: Operator) -> Self {
        let input = self.cast_for(operator);
        input.empty_like().recorded(operator, &[&input])
    }

    /// The same, written over its operand. Autograd first copies an operand that it needs again.
    pub fn map_in_place(self, operator: Operator) -> Self {
        let result = self.clone().detach();
        if Self::is_recorded(&[&self])
            && operator.rule(self.torch().version()).saves == Saves::Operands
        {
            let original = Self {
                node: self.node.clone(),
                ..self.empty_like()
            };
            return result.recorded(operator, &[&original]);
        }
        result.recorded(operator, &[&self])
    }

    /// An elementwise operator with two operands, which are broadcast and promoted.
    pub fn zip(self, operator: Operator, other: Self) -> Self {
        let shape = self.shape.broadcast(other.shape).unwrap_or_else(|| {
            self.torch().refuse(format!(
                "it combines maps of shapes {} and {}",
                self.shape, other.shape
            ));
            self.shape
        });
        let dtype = self.dtype.max(other.dtype);
        // The result takes its strides from the first operand that was not broadcast.
        let result = if self.shape == shape {
            self.empty_as(dtype)
        } else if other.shape == shape {
            other.empty_as(dtype)
        } else {
            self.torch().empty(shape, dtype)
        };
        result.recorded(operator, &[&self, &other])
    }

    /// `self += other`.
    pub fn add_in_place(self, other: Self) -> Self {
        if self.shape.broadcast(other.shape) != Some(self.shape) {
            self.torch().refuse(format!(
                "it adds a map of shape {} to one of {}",
                other.shape, self.shape
            ));
            return self;
        }
        self.clone()
            .detach()
            .recorded(Operator::Add, &[&self, &other])
    }

    /// A reduction along one dimension, or over everything.
    pub fn reduce(self, operator: Operator, dimension: Option<usize>) -> Self {
        let shape = dimension.map_or(Shape::SCALAR, |dimension| self.shape.without(dimension));
        // Counting a mask widens it first.
        let _widened = (self.dtype < DType::I64).then(|| self.empty_as(DType::I64));
        self.torch()
            .empty(shape, self.reduced_dtype(operator))
            .recorded(operator, &[&self])
    }

    /// `topk` or `sort`: the values and indices of `count` entries along a dimension.
    pub fn top(self, dimension: usize, count: u64) -> (Self, Self) {
        let shape = self.shape.with(dimension, count);
        let values = self.torch().empty(shape, self.dtype);
        let indices = self.torch().empty(shape, DType::I64);
        let values = values.recorded_with(Operator::TopK, &[&self], &[&indices], Detail::None);
        (values, indices)
    }

    /// `max` or `min` along a dimension: the values and their indices.
    pub fn max(self, dimension: usize) -> (Self, Self) {
        let shape = self.shape.without(dimension);
        let (values, indices) = self.top(dimension, 1);
        (values.reshape(shape), indices.reshape(shape))
    }

    pub fn to(self, dtype: DType) -> Self {
        if dtype == self.dtype {
            return self;
        }
        let copy = self.empty_as(dtype);
        if dtype.is_float() {
            copy.recorded(Operator::Copy, &[&self])
        } else {
            copy
        }
    }

    /// A chain of operators too small to follow one by one. It gives `result`, and saves `saved` values in all.
    pub fn fused(self, result: impl Into<Shape>, saved: u64) -> Self {
        let intermediates = self.torch().empty([saved], DType::F32);
        self.torch()
            .empty(result, DType::F32)
            .made_from(&[&self], &[&intermediates], Bytes::ZERO)
    }
}

macro_rules! arithmetic {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Tensor {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.zip(Operator::$name, other)
            }
        }
    )*};
}

arithmetic!(Add add, Sub sub, Mul mul, Div div);
