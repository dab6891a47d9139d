//! `Conv2d` of `detectron2/layers/wrappers.py`, which carries its own norm.

use crate::models::norm::Norm;
use crate::tensor::{ConvOptions, Operator, Scope, Tensor, Window};

/// It has a bias only where it has no norm.
pub(super) fn conv(m: Scope, x: Tensor, channels: u64, kernel: u64, norm: Option<Norm>) -> Tensor {
    let options = ConvOptions {
        bias: norm.is_none(),
        ..ConvOptions::plain(Window::same(kernel, 1))
    };
    let x = x.conv2d(m, channels, options);
    match norm {
        Some(norm) => norm.forward(m.child("norm"), x),
        None => x,
    }
}

/// 3×3 convolutions, each with its norm and a ReLU that does not work in place.
#[derive(Clone, Debug, PartialEq)]
pub struct Tower {
    pub channels: Vec<u64>,
    pub norm: Option<Norm>,
}

impl Tower {
    /// Its layers are `name` with a number from 1.
    pub(super) fn forward(&self, m: Scope, name: &'static str, x: Tensor) -> Tensor {
        let layer = |x, (index, &channels)| {
            conv(m.numbered(name, index + 1), x, channels, 3, self.norm).map(Operator::Relu)
        };
        self.channels.iter().enumerate().fold(x, layer)
    }
}
