//! MMCV's `FFN`, and `nn.MultiheadAttention`, on tokens of shape (batch, count, channels).

use crate::tensor::{Operator, Scope, Tensor};

/// Two linear layers around an activation, without the residual sum.
pub(super) fn ffn(
    m: Scope,
    x: Tensor,
    hidden: u64,
    drops: bool,
    activation: impl Fn(Tensor) -> Tensor,
) -> Tensor {
    let channels = x.shape()[x.shape().len() - 1];
    let hidden = activation(x.clone().linear(m.item(0), hidden, true)).dropout_if(m, drops);
    hidden
        .linear(m.item(1), channels, true)
        .dropout_if(m, drops)
}

#[derive(Clone, Copy)]
pub struct Attention {
    pub heads: u64,
    pub drops: bool,
}

impl Attention {
    /// `nn.MultiheadAttention` is asked for its weights, so it never takes a fused kernel.
    pub fn forward(self, m: Scope, query: Tensor, key: Tensor, value: Tensor) -> Tensor {
        let images = query.shape()[0];
        let queries = query.shape()[1];
        let channels = query.shape()[2];
        let keys = key.shape()[1];
        if !channels.is_multiple_of(self.heads) {
            query.torch().refuse(format!(
                "it cannot split {channels} channels into {} heads",
                self.heads
            ));
        }
        let stack = images.saturating_mul(self.heads);
        let project = |name, x: &Tensor| {
            let projected = x
                .clone()
                .transpose(0, 1)
                .linear(m.child(name), channels, true);
            projected
                .reshape([x.shape()[1], stack, channels / self.heads])
                .transpose(0, 1)
        };
        let q = project("q", &query);
        let k = project("k", &key);
        let v = project("v", &value);
        let mut weights = q
            .clone()
            .map(Operator::Scale)
            .matmul(k.clone().transpose(1, 2));
        weights = weights.softmax().dropout_if(m, self.drops);
        let mixed = weights
            .clone()
            .matmul(v.clone())
            .transpose(0, 1)
            .contiguous()
            .reshape([queries, images, channels]);
        let output = mixed.linear(m.child("out_proj"), channels, true);
        // It returns the mean of the heads' weights, which no caller keeps.
        drop(
            query
                .torch()
                .empty([images, queries, keys], weights.dtype()),
        );
        output.transpose(0, 1).dropout_if(m, self.drops)
    }
}
