//! The blocks of YOLOv9 (Wang et al., 2024).

use super::convs::{bottleneck_after, conv, rep_conv};
use super::csp::c3;
use super::{Forward, call, extend, halves, join, size};
use crate::models::yolo::Arguments;
use crate::tensor::{ConvOptions, Operator, Scope, Tensor, Window};

fn elan(unit: Forward, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let (y, inner) = (
        halves(a.cv(m.child("cv1"), x.clone(), a.c3, 1)),
        Arguments {
            n: a.n,
            ..a.conv(a.c4, 3, 1)
        },
    );
    let y = extend(y.into(), 2, |i, last| {
        unit(m.child(["cv2", "cv3"][i]), last, &inner)
    });
    a.cv(m.child("cv4"), join(&y), a.c2, 1)
}

pub fn elan1(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    elan(conv, m, x, a)
}

pub fn rep_ncspelan4(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    const REP_BOTTLENECK: Forward = |m, x, a| bottleneck_after(rep_conv, m, x, a);
    elan(
        |m, x, a| call(conv, m.item(1), c3(REP_BOTTLENECK, m.item(0), x, a), *a),
        m,
        x,
        a,
    )
}

/// The mean of each 2×2 square, without stride or padding.
fn blur(x: &Tensor) -> Tensor {
    x.clone().interpolate(
        Operator::AvgPool,
        size(x).map(|side| side.saturating_sub(1)),
    )
}

pub fn a_conv(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    conv(m.child("cv1"), &blur(x), &a.conv(a.c2, 3, 2))
}

pub fn a_down(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let [x1, x2] = halves(blur(x));
    let strided = conv(m.child("cv1"), &x1, &a.conv(a.c2 / 2, 3, 2));
    join(&[
        strided,
        a.cv(m.child("cv2"), x2.max_pool(Window::same(3, 2)), a.c2 / 2, 1),
    ])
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
