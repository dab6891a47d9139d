//! The modules of YOLOv5's and YOLOv7's `models/common.py`, and of Ultralytics' `nn/modules`.
//!
//! Names are upstream's. In every block, `m` is the module, `x` its input, and `a` its constructor's [`Arguments`].

pub(super) mod attention;
pub(super) mod backbones;
pub(super) mod convs;
pub(super) mod csp;
pub(super) mod gelan;
pub(super) mod pooling;
pub(super) mod torch_nn;

use super::{Arguments, Style};
use crate::tensor::{ConvOptions, Operator, Scope, Tensor, Window};

/// A block's input lives until the block returns, as a Python argument does.
pub(super) type Forward = fn(Scope, &Tensor, &Arguments) -> Tensor;

/// A block that is built round a unit, as `C3` is round `Bottleneck`. It takes the unit first.
pub(super) type Pattern = fn(Forward, Scope, &Tensor, &Arguments) -> Tensor;

pub(super) fn channels(x: &Tensor) -> u64 {
    x.shape()[1]
}

/// (height, width).
fn size(x: &Tensor) -> [u64; 2] {
    [x.shape()[2], x.shape()[3]]
}

/// `torch.cat(parts, 1)`.
fn cat(parts: &[Tensor]) -> Tensor {
    Tensor::cat(parts, 1)
}

/// `x.chunk(2, 1)`.
fn chunk_in_two(x: Tensor) -> [Tensor; 2] {
    let sizes = [channels(&x).div_ceil(2), channels(&x) / 2];
    let whole = x.splitting();
    sizes.map(|size| whole.part(1, size))
}

/// Calls a submodule on a temporary, which is freed when the submodule returns.
pub(super) fn call(forward: Forward, scope: Scope, x: Tensor, a: Arguments) -> Tensor {
    forward(scope, &x, &a)
}

/// An `nn.Sequential` of `n` equal units.
fn sequential(unit: Forward, m: Scope, x: Tensor, n: u64, a: Arguments) -> Tensor {
    (0..n as usize).fold(x, |x, i| unit(m.item(i), &x, &a))
}

/// Appends `n` maps, each made of the one before.
fn append_chain(
    mut maps: Vec<Tensor>,
    n: u64,
    next: impl Fn(usize, &Tensor) -> Tensor,
) -> Vec<Tensor> {
    for i in 0..n as usize {
        maps.push(next(i, &maps[maps.len() - 1]));
    }
    maps
}

/// `x + y`, if the block has a shortcut and keeps its channels.
fn residual(x: &Tensor, y: Tensor, a: &Arguments) -> Tensor {
    if a.shortcut && channels(x) == a.c2 {
        x.clone() + y
    } else {
        y
    }
}

/// A 1×1 `nn.Conv2d` with a bias.
pub(super) fn project(m: Scope, x: Tensor, c2: u64) -> Tensor {
    x.conv2d(m, c2, ConvOptions::biased(Window::tiled(1)))
}

/// `nn.AdaptiveAvgPool2d(1)`, as (batch, channels).
pub(super) fn global_mean(x: Tensor) -> Tensor {
    x.flatten(2).reduce(Operator::Mean, Some(2))
}

impl Style {
    /// Runs a `Conv` with `c2` output channels, a kernel of `k` and a stride of 1.
    pub(super) fn run_conv(self, scope: Scope, x: Tensor, c2: u64, k: u64) -> Tensor {
        call(convs::conv, scope, x, self.conv_args(c2, k, 1))
    }
}

impl Arguments {
    fn run_conv(&self, scope: Scope, x: Tensor, c2: u64, k: u64) -> Tensor {
        self.style.run_conv(scope, x, c2, k)
    }
}
