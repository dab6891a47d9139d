//! The blocks of YOLOv9 (Wang et al., 2024).

use super::convs::{bottleneck_after, conv, rep_conv};
use super::csp::c3;
use super::{Forward, cat, chunk_in_two, size};
use crate::models::yolo::Arguments;
use crate::tensor::{ConvOptions, Operator, Scope, Tensor, Window};

fn elan(unit: Forward, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let wide = a.run_conv(m.child("cv1"), x.clone(), a.c3, 1);
    let mut y = Vec::from(chunk_in_two(wide));
    let unit_args = Arguments {
        n: a.n,
        ..a.conv_args(a.c4, 3, 1)
    };
    for name in ["cv2", "cv3"] {
        let last = &y[y.len() - 1];
        y.push(unit(m.child(name), last, &unit_args));
    }
    a.run_conv(m.child("cv4"), cat(&y), a.c2, 1)
}

pub fn elan1(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    elan(conv, m, x, a)
}

pub fn rep_ncspelan4(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    elan(rep_csp_and_conv, m, x, a)
}

fn rep_csp_and_conv(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let y = c3(rep_bottleneck, m.item(0), x, a);
    conv(m.item(1), &y, a)
}

fn rep_bottleneck(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    bottleneck_after(rep_conv, m, x, a)
}

/// The mean of each 2×2 square, without stride or padding.
fn blur(x: &Tensor) -> Tensor {
    x.clone()
        .avg_pool_to(size(x).map(|side| side.saturating_sub(1)))
}

pub fn a_conv(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    conv(m.child("cv1"), &blur(x), &a.conv_args(a.c2, 3, 2))
}

pub fn a_down(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let [x1, x2] = chunk_in_two(blur(x));
    let strided = conv(m.child("cv1"), &x1, &a.conv_args(a.c2 / 2, 3, 2));
    let pooled = a.run_conv(m.child("cv2"), x2.max_pool(Window::same(3, 2)), a.c2 / 2, 1);
    cat(&[strided, pooled])
}

/// One map for each channel count in the list.
pub fn cb_linear(m: Scope, x: &Tensor, a: &Arguments) -> Vec<Tensor> {
    let options = ConvOptions {
        groups: a.g,
        ..ConvOptions::biased(a.window())
    };
    let whole = x
        .clone()
        .conv2d(m.child("conv"), a.list.iter().sum(), options)
        .splitting();
    a.list
        .iter()
        .map(|&channels| whole.part(1, channels))
        .collect()
}

/// The sum of all inputs, at the size of the last.
pub fn cb_fuse(inputs: &[Tensor]) -> Tensor {
    let (others, last) = inputs.split_at(inputs.len() - 1);
    let resized = others.iter().map(|x| {
        x.clone()
            .interpolate(Operator::UpsampleNearest, size(&last[0]))
    });
    let all: Vec<Tensor> = resized.chain(last.iter().cloned()).collect();
    Tensor::stack(&all, 0).reduce(Operator::Sum, Some(0))
}
