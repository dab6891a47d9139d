//! Normalisation, dropout and losses of `torch.nn`.

use smallvec::SmallVec;

use super::tape::Detail;
use super::{DType, Operator, Scope, Shape, Tensor};
use crate::bytes::Bytes;
use crate::version::TorchVersion;

impl Tensor {
    /// `nn.BatchNorm2d`. Outside training it makes no statistics, but still saves its input for any gradient.
    pub fn batch_norm(self, scope: Scope, training: bool) -> Self {
        let channels = self.shape[1];
        scope.buffer("running_mean", [channels], DType::F32);
        scope.buffer("running_var", [channels], DType::F32);
        scope.buffer("num_batches_tracked", Shape::SCALAR, DType::I64);
        self.normalise(
            Operator::BatchNorm,
            scope,
            channels,
            if training { channels } else { 0 },
        )
    }

    /// `nn.GroupNorm`.
    pub fn group_norm(self, scope: Scope, groups: u64) -> Self {
        let (batch, channels) = (self.shape[0], self.shape[1]);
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
            output.map(Operator::Silu)
        } else {
            output
        }
    }

    /// `nn.LayerNorm`, over the last dimension.
    pub fn layer_norm(self, scope: Scope) -> Self {
        let last = self.shape.len() - 1;
        let (features, rows) = (self.shape[last], self.shape.without(last).count());
        self.normalise(Operator::GroupNorm, scope, features, rows)
    }

    fn normalise(self, operator: Operator, scope: Scope, features: u64, statistics: u64) -> Self {
        let (weight, bias) = (
            scope.parameter("weight", [features]),
            scope.parameter("bias", [features]),
        );
        let input = self
            .cast_for(operator)
            .contiguous_in(operator == Operator::BatchNorm && self.is_channels_last());
        let (output, statistic) = (input.empty_like(), || {
            input.torch().empty([statistics], DType::F32)
        });
        output.recorded_with(
            operator,
            &[&input, &weight, &bias],
            &[&statistic(), &statistic()],
            Detail::None,
        )
    }

    /// `F.softmax` or `F.log_softmax`.
    pub fn softmax(self) -> Self {
        let _contiguous = self.copy_for_kernel();
        self.torch()
            .empty(self.shape, self.reduced_dtype(Operator::Softmax))
            .recorded(Operator::Softmax, &[&self])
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
        let (output, mask) = (self.empty_like(), self.empty_as(DType::Bool));
        output.recorded_with(Operator::Dropout, &[&self], &[&mask], Detail::None)
    }

    /// `F.cross_entropy`, with classes along dimension 1, and `reduction="mean"` or `"none"`.
    pub fn cross_entropy(self, target: Self, mean: bool) -> Self {
        let shape = if mean { Shape::SCALAR } else { target.shape };
        let log_probabilities = self.softmax();
        let loss = target.torch().empty(shape, log_probabilities.dtype);
        loss.made_from(
            &[&log_probabilities],
            &[&log_probabilities, &target],
            Bytes::ZERO,
        )
    }

    /// `F.binary_cross_entropy_with_logits`, with `reduction="mean"` or `"none"`.
    pub fn binary_cross_entropy(self, target: Self, mean: bool) -> Self {
        let operator = Operator::BinaryCrossEntropy;
        let (input, target) = (self.cast_for(operator), target.cast_for(operator));
        // `Loss.cpp` spelled out the stable log-sigmoid, in four tensors, until it called that operator.
        let count = if self.torch().version() >= TorchVersion(2, 3) {
            1
        } else {
            4
        };
        let temporaries: SmallVec<[Self; 4]> = (0..count).map(|_| input.empty_like()).collect();
        let mut loss = input.empty_like();
        if mean {
            loss = self.torch().empty(Shape::SCALAR, loss.dtype);
        }
        drop(temporaries);
        loss.recorded(operator, &[&input, &target])
    }
}
