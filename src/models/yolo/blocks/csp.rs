//! Cross-stage partial blocks (Wang et al., 2019): part of a map goes through units, and part goes round them.

use super::attention::{area_block, psa_block};
use super::convs::{bottleneck, cib, conv, rep_conv};
use super::{Forward, call, extend, halves, join, sequence};
use crate::models::yolo::{Activation, Arguments};
use crate::tensor::{ConvOptions, Scope, Tensor, Window};

/// The three ways in which YOLOv7's blocks split and join.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Csp {
    A,
    B,
    C,
}

/// `n` of `unit`, whose own expansion is `e`, beside a plain path.
pub fn csp(form: Csp, unit: Forward, e: f64, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let c_ = if form == Csp::B { a.c2 } else { a.hidden() };
    let x1 = a.cv(m.child("cv1"), x.clone(), c_, 1);
    let side = if form == Csp::B {
        x1.clone()
    } else {
        x.clone()
    };
    let mut y1 = sequence(unit, m.child("m"), x1, a.n, Arguments { c2: c_, e, ..*a });
    if form == Csp::C {
        y1 = a.cv(m.child("cv3"), y1, c_, 1);
    }
    let y = [y1, a.cv(m.child("cv2"), side.clone(), c_, 1)];
    a.cv(
        m.child(if form == Csp::C { "cv4" } else { "cv3" }),
        join(&y),
        a.c2,
        1,
    )
}

/// For the units, which are as wide as the hidden channels throughout.
fn inner(a: &Arguments) -> Arguments {
    Arguments {
        c2: a.hidden(),
        e: 1.0,
        ..*a
    }
}

pub fn bottleneck_csp(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let bare = |name, x: Tensor| {
        x.conv2d(
            m.child(name),
            a.hidden(),
            ConvOptions::plain(Window::tiled(1)),
        )
    };
    let x1 = a.cv(m.child("cv1"), x.clone(), a.hidden(), 1);
    let y = [
        bare("cv3", sequence(bottleneck, m.child("m"), x1, a.n, inner(a))),
        bare("cv2", x.clone()),
    ];
    let both = a.style.activate(
        Activation::SILU,
        join(&y).batch_norm(m.child("bn"), m.is_training()),
    );
    a.cv(m.child("cv4"), both, a.c2, 1)
}

pub fn c1(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let y = a.cv(m.child("cv1"), x.clone(), a.c2, 1);
    sequence(conv, m.child("m"), y.clone(), a.n, a.conv(a.c2, 3, 1)) + y
}

/// One half of a convolution's output goes through `middle`.
pub(super) fn halved(
    m: Scope,
    x: &Tensor,
    a: &Arguments,
    middle: impl FnOnce(Tensor) -> Tensor,
) -> Tensor {
    let [kept, other] = halves(a.cv(m.child("cv1"), x.clone(), 2 * a.hidden(), 1));
    let y = [kept, middle(other)];
    a.cv(m.child("cv2"), join(&y), a.c2, 1)
}

pub fn c2(unit: Forward, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    halved(m, x, a, |half| {
        sequence(unit, m.child("m"), half, a.n, inner(a))
    })
}

/// Every unit's output is joined.
pub fn c2f(unit: Forward, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let (y, inner) = (
        halves(a.cv(m.child("cv1"), x.clone(), 2 * a.hidden(), 1)),
        inner(a),
    );
    let y = extend(y.into(), a.n, |i, last| {
        unit(m.child("m").item(i), last, &inner)
    });
    a.cv(m.child("cv2"), join(&y), a.c2, 1)
}

pub fn c2f_cib(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    c2f(cib, m, x, a)
}

pub fn c3(unit: Forward, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    c3_around(m, x, a, |x1| {
        sequence(unit, m.child("m"), x1, a.n, inner(a))
    })
}

/// `C3` with one module in place of its units.
pub fn c3_with(middle: Forward, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    c3_around(m, x, a, |x1| call(middle, m.child("m"), x1, inner(a)))
}

fn c3_around(m: Scope, x: &Tensor, a: &Arguments, middle: impl FnOnce(Tensor) -> Tensor) -> Tensor {
    let path = |name| a.cv(m.child(name), x.clone(), a.hidden(), 1);
    let both = join(&[middle(path("cv1")), path("cv2")]);
    a.cv(m.child("cv3"), both, a.c2, 1)
}

fn c3k(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    c3(
        bottleneck,
        m,
        x,
        &Arguments {
            n: 2,
            k: [3; 2],
            e: 0.5,
            ..*a
        },
    )
}

pub fn c3k2(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    fn narrow(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
        bottleneck(
            m,
            x,
            &Arguments {
                k: [3; 2],
                e: 0.5,
                ..*a
            },
        )
    }
    let unit: Forward = match (a.attn, a.variant) {
        (true, _) => |m, x, a| call(psa_block, m.item(1), narrow(m.item(0), x, a), *a),
        (false, true) => c3k,
        (false, false) => narrow,
    };
    c2f(unit, m, x, a)
}

pub fn a2c2f(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    if !a.hidden().is_multiple_of(32) {
        x.torch().refuse(format!(
            "its {} hidden channels are not a multiple of 32",
            a.hidden()
        ));
    }
    let unit: Forward = if a.variant {
        |m, x, a| sequence(area_block, m, x.clone(), 2, *a)
    } else {
        c3k
    };
    let (first, inner) = (a.cv(m.child("cv1"), x.clone(), a.hidden(), 1), inner(a));
    let maps = extend(vec![first], a.n, |i, last| {
        unit(m.child("m").item(i), last, &inner)
    });
    let y = a.cv(m.child("cv2"), join(&maps), a.c2, 1);
    drop(maps);
    if a.variant && a.residual {
        x.clone() + m.parameter("gamma", [1, a.c2, 1, 1]) * y
    } else {
        y
    }
}

pub fn rep_c3(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let c_ = a.hidden();
    let path = |name| a.cv(m.child(name), x.clone(), c_, 1);
    let sum = sequence(rep_conv, m.child("m"), path("cv1"), a.n, a.conv(c_, 3, 1)) + path("cv2");
    if c_ == a.c2 {
        sum
    } else {
        a.cv(m.child("cv3"), sum, a.c2, 1)
    }
}
