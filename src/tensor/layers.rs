//! Normalisation, dropout and losses of `torch.nn`.

use smallvec::SmallVec;

use super::layout::Layout;
use super::tape::Detail;
use super::{DType, Operator, Scope, Shape, Tensor};
use crate::bytes::Bytes;
use crate::version::TorchVersion;

/// What a loss makes of its values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    Mean,
    None,
}

impl Tensor {
    /// `nn.BatchNorm2d`. Outside training it makes no statistics, but still saves its input for any gradient.
    pub fn batch_norm(self, scope: Scope, training: bool) -> Self {
        let channels = self.shape[1];
        scope.buffer("running_mean", [channels], DType::F32);
        scope.buffer("running_var", [channels], DType::F32);
        scope.buffer("num_batches_tracked", Shape::SCALAR, DType::I64);
        let statistics = if training { channels } else { 0 };
        self.normalise(Operator::BatchNorm, scope, channels, statistics)
    }

    /// `nn.GroupNorm`.
    pub fn group_norm(self, scope: Scope, groups: u64) -> Self {
        let batch = self.shape[0];
        let channels = self.shape[1];
        if channels.checked_rem(groups) != Some(0) {
            self.torch().refuse(format!(
                "it cannot split {channels} channels into {groups} groups"
            ));
        }
        let output = self.normalise(
            Operator::GroupNorm,
            scope,
            channels,
            batch.saturating_mul(groups),
        );
        // It was a batch norm and then an `addcmul`, which keeps that result, until pytorch/pytorch#28204.
        if output.torch().version() < TorchVersion(1, 6) {
            output.map(Operator::Addcmul)
        } else {
            output
        }
    }

    /// `nn.LayerNorm`, over the last dimension.
    pub fn layer_norm(self, scope: Scope) -> Self {
        let last = self.shape.len() - 1;
        let features = self.shape[last];
        let rows = self.shape.without(last).count();
        self.normalise(Operator::LayerNorm, scope, features, rows)
    }

    /// `statistics` is how many means the layer takes.
    fn normalise(self, operator: Operator, scope: Scope, features: u64, statistics: u64) -> Self {
        let weight = scope.parameter("weight", [features]);
        let bias = scope.parameter("bias", [features]);
        let layout = if operator == Operator::BatchNorm {
            self.layout()
        } else {
            Layout::Contiguous
        };
        let input = self.cast_for(operator).contiguous_in(layout);
        let output = input.empty_like();
        let mean = input.torch().empty([statistics], DType::F32);
        let inverse_deviation = mean.empty_like();
        output.recorded_with(
            operator,
            &[&input, &weight, &bias],
            &[&mean, &inverse_deviation],
            Detail::None,
        )
    }

    pub fn softmax(self) -> Self {
        self.softmax_as(Operator::Softmax)
    }

    pub fn log_softmax(self) -> Self {
        self.softmax_as(Operator::LogSoftmax)
    }

    fn softmax_as(self, operator: Operator) -> Self {
        let _contiguous = self.copy_for_kernel(Layout::Contiguous);
        self.torch()
            .empty(self.shape, self.reduced_dtype(operator))
            .recorded(operator, &[&self])
    }

    /// `nn.Dropout`, which does nothing outside training or at a rate of zero.
    pub fn dropout_if(self, scope: Scope, enabled: bool) -> Self {
        if enabled && scope.is_training() {
            self.dropout()
        } else {
            self
        }
    }

    /// `F.dropout` while training. CUDA's fused kernel keeps a mask of one byte a value.
    pub fn dropout(self) -> Self {
        let output = self.empty_like();
        let mask = self.empty_as(DType::Bool);
        output.recorded_with(Operator::Dropout, &[&self], &[&mask], Detail::None)
    }

    /// `F.cross_entropy`, with classes along dimension 1.
    pub fn cross_entropy(self, target: Self, reduction: Reduction) -> Self {
        let shape = if reduction == Reduction::Mean {
            Shape::SCALAR
        } else {
            target.shape
        };
        let log_probabilities = self.log_softmax();
        let loss = target.torch().empty(shape, log_probabilities.dtype);
        loss.made_from(
            &[&log_probabilities],
            &[&log_probabilities, &target],
            Bytes::ZERO,
        )
    }

    /// `F.binary_cross_entropy_with_logits`.
    pub fn binary_cross_entropy(self, target: Self, reduction: Reduction) -> Self {
        let operator = Operator::BinaryCrossEntropy;
        let input = self.cast_for(operator);
        let target = target.cast_for(operator);
        // `Loss.cpp` spelled out the stable log-sigmoid, in four tensors, until it called that operator.
        let count = if self.torch().version() >= TorchVersion(2, 3) {
            1
        } else {
            4
        };
        let temporaries: SmallVec<[Self; 4]> = (0..count).map(|_| input.empty_like()).collect();
        let mut loss = input.empty_like();
        if reduction == Reduction::Mean {
            loss = self.torch().empty(Shape::SCALAR, loss.dtype);
        }
        drop(temporaries);
        loss.recorded(operator, &[&input, &target])
    }
}
