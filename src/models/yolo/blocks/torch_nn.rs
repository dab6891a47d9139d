//! Layers of `torch.nn` that model files name directly, and the blocks that only rearrange values.

use super::convs::depthwise;
use super::{channels, size};
use crate::models::yolo::Arguments;
use crate::tensor::{ConvOptions, Scope, Tensor, Window};

pub fn identity(_: Scope, x: &Tensor, _: &Arguments) -> Tensor {
    x.clone()
}

pub fn batch_norm2d(m: Scope, x: &Tensor, _: &Arguments) -> Tensor {
    x.clone().batch_norm(m, m.is_training())
}

pub fn shortcut(inputs: &[Tensor]) -> Tensor {
    let [first, second, ..] = inputs else {
        inputs[0]
            .torch()
            .refuse("it needs two layers to add".into());
        return inputs[0].clone();
    };
    first.clone() + second.clone()
}

pub fn conv2d(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    x.clone().conv2d(m, a.c2, ConvOptions::biased(a.window()))
}

pub fn conv_transpose2d(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let options = ConvOptions {
        groups: a.g,
        ..ConvOptions::biased(a.window())
    };
    x.clone().conv_transposed(m, a.c2, options)
}

pub fn dw_conv_transpose2d(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    conv_transpose2d(m, x, &depthwise(x, a))
}

fn pooling(a: &Arguments) -> Window {
    Window {
        stride: a.s.unwrap_or(a.k),
        ..a.window()
    }
}

pub fn max_pool2d(_: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    x.clone().max_pool(pooling(a))
}

pub fn avg_pool2d(_: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let shape = pooling(a).output(x);
    x.clone().avg_pool_to([shape[2], shape[3]])
}

pub fn upsample(_: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    x.clone().interpolate(
        a.upsampling,
        size(x).map(|side| (side as f64 * a.scale) as u64),
    )
}

pub fn zero_pad2d(_: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let [height, width] = size(x);
    let &[left, right, top, bottom] = &*a.list else {
        x.torch()
            .refuse("it takes four paddings: left, right, top and bottom".into());
        return x.clone();
    };
    x.clone()
        .pad_to([height + top + bottom, width + left + right])
}

/// Moves squares of `k` pixels into the channels.
pub fn contract(_: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let batch = x.shape()[0];
    let c = channels(x);
    let k = a.k[0];
    let [height, width] = size(x).map(|side| side / k);
    let squares = x
        .clone()
        .reshape([batch, c, height, k, width, k])
        .permute(&[0, 3, 5, 1, 2, 4]);
    squares
        .contiguous()
        .reshape([batch, c * k * k, height, width])
}

/// The reverse of `contract`.
pub fn expand(_: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let batch = x.shape()[0];
    let k = a.k[0];
    let [height, width] = size(x);
    let c = channels(x) / (k * k);
    let squares = x
        .clone()
        .reshape([batch, k, k, c, height, width])
        .permute(&[0, 3, 4, 1, 5, 2]);
    squares
        .contiguous()
        .reshape([batch, c, height * k, width * k])
}
