//! Cross-stage partial blocks (Wang et al., 2019): part of a map goes through units, and part goes round them.

use super::attention::{area_block, psa_block};
use super::convs::{bottleneck, conv, rep_conv};
use super::{Forward, call, cat, chunk_in_two, sequential};
use crate::models::yolo::{Activation, Arguments};
use crate::tensor::{ConvOptions, Scope, Tensor, Window};

/// The channels of one head of YOLO12's attention.
pub(super) const AREA_HEAD_DIM: u64 = 32;

/// One of YOLOv7's CSP blocks.
#[derive(Clone, Copy)]
pub struct Csp {
    pub form: Form,
    pub unit: Forward,
    /// The `e` of each unit.
    pub unit_expansion: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Both paths start from the input.
    A,
    /// Both paths start from the first convolution's output, at full width.
    B,
    /// As `A`, with one more convolution after the units.
    C,
}

pub fn csp(kind: Csp, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let hidden = if kind.form == Form::B {
        a.c2
    } else {
        a.hidden_channels()
    };
    let x1 = a.run_conv(m.child("cv1"), x.clone(), hidden, 1);
    let side = if kind.form == Form::B {
        x1.clone()
    } else {
        x.clone()
    };
    let unit_args = Arguments {
        c2: hidden,
        e: kind.unit_expansion,
        ..*a
    };
    let mut y1 = sequential(kind.unit, m.child("m"), x1, a.n, unit_args);
    let mut last_conv = "cv3";
    if kind.form == Form::C {
        y1 = a.run_conv(m.child("cv3"), y1, hidden, 1);
        last_conv = "cv4";
    }
    let y2 = a.run_conv(m.child("cv2"), side.clone(), hidden, 1);
    let both = [y1, y2];
    a.run_conv(m.child(last_conv), cat(&both), a.c2, 1)
}

/// The arguments of a block's units, which keep the block's hidden channels throughout.
fn unit_args(a: &Arguments) -> Arguments {
    Arguments {
        c2: a.hidden_channels(),
        e: 1.0,
        ..*a
    }
}

pub fn bottleneck_csp(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let hidden = a.hidden_channels();
    let bare_conv =
        |name, x: Tensor| x.conv2d(m.child(name), hidden, ConvOptions::plain(Window::tiled(1)));
    let x1 = a.run_conv(m.child("cv1"), x.clone(), hidden, 1);
    let y1 = bare_conv(
        "cv3",
        sequential(bottleneck, m.child("m"), x1, a.n, unit_args(a)),
    );
    let y2 = bare_conv("cv2", x.clone());
    let both = [y1, y2];
    let normalised = cat(&both).batch_norm(m.child("bn"), m.is_training());
    let activated = a.style.activate(Activation::SILU, normalised);
    a.run_conv(m.child("cv4"), activated, a.c2, 1)
}

pub fn c1(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let y = a.run_conv(m.child("cv1"), x.clone(), a.c2, 1);
    sequential(conv, m.child("m"), y.clone(), a.n, a.conv_args(a.c2, 3, 1)) + y
}

pub fn c2(unit: Forward, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    c2_around(m, x, a, |half| {
        sequential(unit, m.child("m"), half, a.n, unit_args(a))
    })
}

/// The frame of `C2` and `PSA`: one half of the first convolution's output goes through `middle`.
pub(super) fn c2_around(
    m: Scope,
    x: &Tensor,
    a: &Arguments,
    middle: impl FnOnce(Tensor) -> Tensor,
) -> Tensor {
    let wide = a.run_conv(m.child("cv1"), x.clone(), 2 * a.hidden_channels(), 1);
    let [kept, other] = chunk_in_two(wide);
    let both = [kept, middle(other)];
    a.run_conv(m.child("cv2"), cat(&both), a.c2, 1)
}

/// As `C2`, but the output of every unit is joined.
pub fn c2f(unit: Forward, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let wide = a.run_conv(m.child("cv1"), x.clone(), 2 * a.hidden_channels(), 1);
    let mut y = Vec::from(chunk_in_two(wide));
    let unit_args = unit_args(a);
    for i in 0..a.n as usize {
        let last = &y[y.len() - 1];
        y.push(unit(m.child("m").item(i), last, &unit_args));
    }
    a.run_conv(m.child("cv2"), cat(&y), a.c2, 1)
}

pub fn c3(unit: Forward, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    c3_around(m, x, a, |x1| {
        sequential(unit, m.child("m"), x1, a.n, unit_args(a))
    })
}

/// `C3` with one module in place of its units.
pub fn c3_with(middle: Forward, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    c3_around(m, x, a, |x1| call(middle, m.child("m"), x1, unit_args(a)))
}

/// `cv3(cat(middle(cv1(x)), cv2(x)))`.
fn c3_around(m: Scope, x: &Tensor, a: &Arguments, middle: impl FnOnce(Tensor) -> Tensor) -> Tensor {
    let narrow = |name| a.run_conv(m.child(name), x.clone(), a.hidden_channels(), 1);
    let both = cat(&[middle(narrow("cv1")), narrow("cv2")]);
    a.run_conv(m.child("cv3"), both, a.c2, 1)
}

/// `C3k` as `C3k2` and `A2C2f` make it: two bottlenecks of 3×3 convolutions.
fn c3k(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let args = Arguments {
        n: 2,
        k: [3; 2],
        e: 0.5,
        ..*a
    };
    c3(bottleneck, m, x, &args)
}

/// `Bottleneck` with Ultralytics' defaults.
fn default_bottleneck(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let args = Arguments {
        k: [3; 2],
        e: 0.5,
        ..*a
    };
    bottleneck(m, x, &args)
}

fn bottleneck_with_attention(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let y = default_bottleneck(m.item(0), x, a);
    psa_block(m.item(1), &y, a)
}

pub fn c3k2(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let unit: Forward = if a.attn {
        bottleneck_with_attention
    } else if a.c3k {
        c3k
    } else {
        default_bottleneck
    };
    c2f(unit, m, x, a)
}

fn two_area_blocks(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    sequential(area_block, m, x.clone(), 2, *a)
}

pub fn a2c2f(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let hidden = a.hidden_channels();
    if !hidden.is_multiple_of(AREA_HEAD_DIM) {
        x.torch().refuse(format!(
            "its {hidden} hidden channels are not a multiple of {AREA_HEAD_DIM}"
        ));
    }
    let unit: Forward = if a.a2 { two_area_blocks } else { c3k };
    let unit_args = unit_args(a);
    let mut maps = vec![a.run_conv(m.child("cv1"), x.clone(), hidden, 1)];
    for i in 0..a.n as usize {
        maps.push(unit(m.child("m").item(i), &maps[i], &unit_args));
    }
    let y = a.run_conv(m.child("cv2"), cat(&maps), a.c2, 1);
    drop(maps);
    if a.a2 && a.residual {
        x.clone() + m.parameter("gamma", [1, a.c2, 1, 1]) * y
    } else {
        y
    }
}

pub fn rep_c3(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let hidden = a.hidden_channels();
    let x1 = a.run_conv(m.child("cv1"), x.clone(), hidden, 1);
    let y1 = sequential(rep_conv, m.child("m"), x1, a.n, a.conv_args(hidden, 3, 1));
    let sum = y1 + a.run_conv(m.child("cv2"), x.clone(), hidden, 1);
    if hidden == a.c2 {
        sum
    } else {
        a.run_conv(m.child("cv3"), sum, a.c2, 1)
    }
}
