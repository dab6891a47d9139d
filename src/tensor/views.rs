//! Operators that rearrange values: views, which share their operand's storage, and copies.

use smallvec::SmallVec;

use super::layout::Layout;
use super::tape::Detail;
use super::{Operator, Shape, Tensor};

impl Tensor {
    /// A view where the strides allow one, else a copy.
    pub fn reshape(self, shape: impl Into<Shape>) -> Self {
        let shape = shape.into();
        if shape.count() != self.shape.count() {
            self.torch()
                .refuse(format!("it cannot view {} as {shape}", self.shape));
        }
        let result = match self.shape.view_strides(self.strides, shape) {
            Some(strides) => self.alias(shape, strides),
            None => self.torch().empty(shape, self.dtype),
        };
        result.recorded(Operator::Reshape, &[&self])
    }

    /// Merges this dimension and all later ones.
    pub fn flatten(self, first: usize) -> Self {
        let merged = self.shape[first..]
            .iter()
            .copied()
            .collect::<Shape>()
            .count();
        let shape: Shape = self.shape[..first]
            .iter()
            .copied()
            .chain([merged])
            .collect();
        self.reshape(shape)
    }

    pub fn unsqueeze(self, dimension: usize) -> Self {
        let shape = self.shape.inserting(dimension, 1);
        self.reshape(shape)
    }

    pub fn permute(self, order: &[usize]) -> Self {
        let pick = |from: Shape| order.iter().map(|&dimension| from[dimension]).collect();
        let mut places = Box::new(self.shape);
        for (place, &dimension) in order.iter().enumerate() {
            places[dimension] = place as u64;
        }
        let result = self.alias(pick(self.shape), pick(self.strides));
        result.recorded_with(Operator::Permute, &[&self], &[], Detail::Order(places))
    }

    pub fn transpose(self, first: usize, second: usize) -> Self {
        let mut order: SmallVec<[usize; 6]> = (0..self.shape.len()).collect();
        order.swap(first, second);
        self.permute(&order)
    }

    /// Repeats a dimension of one entry, without copying.
    pub fn expand(self, dimension: usize, size: u64) -> Self {
        let result = self.alias(
            self.shape.with(dimension, size),
            self.strides.with(dimension, 0),
        );
        result.recorded(Operator::Expand, &[&self])
    }

    pub fn contiguous(self) -> Self {
        self.contiguous_in(Layout::Contiguous)
    }

    pub(super) fn contiguous_in(self, layout: Layout) -> Self {
        match self.copy_for_kernel(layout) {
            Some(copy) => copy.recorded(Operator::Copy, &[&self]),
            None => self,
        }
    }

    /// `length` neighbouring entries of one dimension.
    pub fn narrow(self, dimension: usize, length: u64) -> Self {
        self.alias(self.shape.with(dimension, length), self.strides)
            .recorded(Operator::Slice, &[&self])
    }

    /// Every second entry of one dimension, from `first`.
    pub fn alternate(self, dimension: usize, first: u64) -> Self {
        let shape = self.shape.with(
            dimension,
            self.shape[dimension].saturating_sub(first).div_ceil(2),
        );
        let strides = self
            .strides
            .with(dimension, self.strides[dimension].saturating_mul(2));
        self.alias(shape, strides)
            .recorded(Operator::Slice, &[&self])
    }

    /// One entry of a dimension. The result lacks that dimension.
    pub fn select(self, dimension: usize) -> Self {
        self.alias(
            self.shape.without(dimension),
            self.strides.without(dimension),
        )
        .recorded(Operator::Select, &[&self])
    }

    /// `self[i, j, …]`, with one row of `indices` for each of the leading dimensions.
    pub fn index(self, indices: &Self) -> Self {
        let rest = &self.shape[indices.shape[0] as usize..];
        let shape: Shape = indices.shape[1..].iter().chain(rest).copied().collect();
        self.torch().empty(shape, self.dtype).recorded_with(
            Operator::Index,
            &[&self],
            &[indices],
            Detail::None,
        )
    }

    /// `self[indices] = values`.
    pub fn index_put(self, indices: &Self, values: Self) -> Self {
        let result = self.clone().detach();
        result.recorded_with(
            Operator::IndexPut,
            &[&self, &values],
            &[indices],
            Detail::None,
        )
    }

    /// `times` copies along one dimension.
    pub fn repeat(self, dimension: usize, times: u64) -> Self {
        let shape = self
            .shape
            .with(dimension, self.shape[dimension].saturating_mul(times));
        self.torch()
            .empty(shape, self.dtype)
            .recorded(Operator::Repeat, &[&self])
    }

    /// A copy of any shape that saves nothing: `F.pad`, `roll`, `flip`, `unfold`.
    pub fn copy_as(self, shape: impl Into<Shape>) -> Self {
        self.torch()
            .empty(shape, self.dtype)
            .recorded(Operator::Rearrange, &[&self])
    }

    /// `parts` is not empty. The result has the widest of their types.
    pub fn cat(parts: &[Self], dimension: usize) -> Self {
        let first = &parts[0];
        if let Some(odd) = parts
            .iter()
            .find(|part| part.shape.with(dimension, 0) != first.shape.with(dimension, 0))
        {
            first.torch().refuse(format!(
                "it joins maps of shapes {} and {}",
                first.shape, odd.shape
            ));
        }
        let length = parts.iter().fold(0, |length: u64, part| {
            length.saturating_add(part.shape[dimension])
        });
        let dtype = parts
            .iter()
            .fold(first.dtype, |widest, part| widest.max(part.dtype));
        let operands: SmallVec<[&Self; 8]> = parts.iter().collect();
        let layout = if parts
            .iter()
            .all(|part| part.layout() == Layout::ChannelsLast)
        {
            Layout::ChannelsLast
        } else {
            Layout::Contiguous
        };
        let shape = first.shape.with(dimension, length);
        first
            .torch()
            .empty_in(layout, shape, dtype)
            .recorded(Operator::Cat, &operands)
    }

    pub fn stack(parts: &[Self], dimension: usize) -> Self {
        let unsqueezed: Vec<_> = parts
            .iter()
            .map(|part| part.clone().unsqueeze(dimension))
            .collect();
        Self::cat(&unsqueezed, dimension)
    }
}
