//! Channels-last: maps of shape (batch, channels, height, width) whose channels are neighbours in memory.

use super::shape::CHANNELS_LAST;
use super::{DType, Shape, Tensor, Torch};

impl Torch {
    /// `torch.empty(shape, memory_format=…)`. Only a map can be channels-last.
    pub(super) fn empty_in(&self, channels_last: bool, shape: Shape, dtype: DType) -> Tensor {
        self.empty_strided(shape, strides_in(channels_last, shape), dtype)
    }
}

impl Tensor {
    /// `suggest_memory_format`, after `c10/core/MemoryFormat.h`. A slice of a channels-last map is one too.
    pub(super) fn is_channels_last(&self) -> bool {
        if self.shape.len() != 4 || self.strides[1] == 0 {
            return false;
        }
        let least = CHANNELS_LAST.into_iter().try_fold(0, |least, dimension| {
            let is_ambiguous = dimension == 0 && least == self.strides[1];
            let stride = self.strides[dimension];
            (stride >= least && !is_ambiguous)
                .then(|| stride.saturating_mul(self.shape[dimension].max(1)))
        });
        least.is_some()
    }

    pub(super) fn is_contiguous_in(&self, channels_last: bool) -> bool {
        self.shape
            .strides_agree(self.strides, strides_in(channels_last, self.shape))
    }

    /// The copy that a kernel makes of an operand that is not contiguous in the layout that it works in.
    pub(super) fn copy_in(&self, channels_last: bool) -> Option<Self> {
        (!self.is_contiguous_in(channels_last))
            .then(|| self.torch().empty_in(channels_last, self.shape, self.dtype))
    }

    /// A new map in this one's layout.
    pub(super) fn empty_map(&self, shape: Shape, dtype: DType) -> Self {
        self.torch().empty_in(self.is_channels_last(), shape, dtype)
    }
}

fn strides_in(channels_last: bool, shape: Shape) -> Shape {
    match channels_last && shape.len() == 4 {
        true => shape.dense_strides(CHANNELS_LAST.into_iter()),
        false => shape.contiguous_strides(),
    }
}
