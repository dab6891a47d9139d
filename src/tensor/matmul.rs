//! Products of matrices.

use smallvec::SmallVec;

use super::tape::Detail;
use super::{Operator, Scope, Shape, Tensor};

impl Tensor {
    /// `nn.Linear`, over the last dimension.
    pub fn linear(self, scope: Scope, out_features: u64, bias: bool) -> Self {
        let last = self.shape.len() - 1;
        let operator = Operator::MatMul;
        let weight = scope
            .weight([out_features, self.shape[last]])
            .weight_for(operator);
        let bias = bias.then(|| scope.parameter("bias", [out_features]).weight_for(operator));
        let rows = self.shape.without(last).count();
        let input = self.cast_for(operator).reshape([rows, self.shape[last]]);
        input
            .multiply(weight, bias, [rows, out_features].into())
            .reshape(self.shape.with(last, out_features))
    }

    /// `self @ other`, for matrices or equal stacks of them.
    pub fn matmul(self, other: Self) -> Self {
        let last = self.shape.len() - 1;
        if other.shape.len() != self.shape.len() || other.shape[last - 1] != self.shape[last] {
            self.torch().refuse(format!(
                "it multiplies matrices of shapes {} and {}",
                self.shape, other.shape
            ));
            return self;
        }
        // cuBLAS takes one stack, so leading dimensions are merged, by a copy if need be.
        let stack = self.shape.without(last).without(last - 1).count();
        let stacked = |x: &Self| {
            x.cast_for(Operator::MatMul)
                .reshape([stack, x.shape[last - 1], x.shape[last]])
        };
        let product = stacked(&self).multiply(
            stacked(&other),
            None,
            [stack, self.shape[last - 1], other.shape[last]].into(),
        );
        product.reshape(self.shape.with(last, other.shape[last]))
    }

    fn multiply(self, other: Self, bias: Option<Self>, shape: Shape) -> Self {
        let product = self.torch().empty(shape, self.dtype);
        self.torch().use_cublas();
        let operands: SmallVec<[&Self; 3]> = [&self, &other].into_iter().chain(&bias).collect();
        product.recorded_with(Operator::MatMul, &operands, &[], Detail::Product)
    }
}
