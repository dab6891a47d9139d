//! `Conv` and its relatives, and the stems and bottlenecks made of them.

use super::{Forward, call, channels, join, residual};
use crate::models::yolo::{Activation, Arguments};
use crate::tensor::{ConvOptions, Operator, Scope, Tensor, Window};

fn options(a: &Arguments) -> ConvOptions {
    ConvOptions {
        groups: a.g,
        ..ConvOptions::plain(a.window())
    }
}

fn norm(m: Scope, x: Tensor, a: &Arguments) -> Tensor {
    a.activate(x.batch_norm(m.child("bn"), m.is_training()))
}

pub fn conv(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    norm(m, x.clone().conv2d(m.child("conv"), a.c2, options(a)), a)
}

pub fn conv2(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let branch = |name, k| {
        x.clone()
            .conv2d(m.child(name), a.c2, options(&Arguments { k, ..*a }))
    };
    norm(m, branch("conv", a.k) + branch("cv2", [1; 2]), a)
}

/// With as many groups as divide both channel counts.
pub(super) fn depthwise(x: &Tensor, a: &Arguments) -> Arguments {
    let (mut g, mut rest) = (a.c2, channels(x));
    while rest > 0 {
        (g, rest) = (rest, g % rest);
    }
    Arguments { g: g.max(1), ..*a }
}

pub fn dw_conv(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    conv(m, x, &depthwise(x, a))
}

pub fn light_conv(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    call(
        dw_conv,
        m.child("conv2"),
        conv(m.child("conv1"), x, &a.conv(a.c2, 1, 1).linear()),
        *a,
    )
}

pub fn conv_transpose(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let y = x.clone().conv_transposed(
        m.child("conv_transpose"),
        a.c2,
        ConvOptions {
            bias: !a.variant,
            ..options(a)
        },
    );
    if a.variant {
        norm(m, y, a)
    } else {
        a.activate(y)
    }
}

pub fn ghost_conv(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let c_ = a.c2 / 2;
    let y = conv(m.child("cv1"), x, &Arguments { c2: c_, ..*a });
    let cheap = dw_conv(m.child("cv2"), &y, &a.conv(c_, 5, 1).with(a.act));
    join(&[y, cheap])
}

/// YOLOv7's, which has an identity branch wherever it keeps the shape.
pub fn rep_conv_v7(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    branches(
        ["rbr_identity", "rbr_dense", "rbr_1x1"],
        m,
        x,
        &Arguments {
            variant: true,
            ..*a
        },
    )
}

pub fn rep_conv(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    branches(["bn", "conv1", "conv2"], m, x, a)
}

fn branches(
    [identity, dense, point]: [&'static str; 3],
    m: Scope,
    x: &Tensor,
    a: &Arguments,
) -> Tensor {
    if a.k != [3; 2] || a.window().padding != [1; 2] {
        x.torch()
            .refuse("it takes only a kernel of 3 with a padding of 1".into());
    }
    let has_identity = a.variant && channels(x) == a.c2 && a.window().stride == [1; 2];
    let identity = has_identity.then(|| x.clone().batch_norm(m.child(identity), m.is_training()));
    let branch = |name, k| {
        conv(
            m.child(name),
            x,
            &Arguments {
                k: [k; 2],
                p: None,
                ..a.linear()
            },
        )
    };
    let sum = branch(dense, 3) + branch(point, 1);
    // Without the identity branch it adds 0, which still makes a tensor.
    a.activate(if let Some(identity) = &identity {
        sum + identity.clone()
    } else {
        sum.map(Operator::Shift)
    })
}

pub fn reorg(_: Scope, x: &Tensor, _: &Arguments) -> Tensor {
    join(
        &[(0, 0), (1, 0), (0, 1), (1, 1)]
            .map(|(row, column)| x.clone().alternate(2, row).alternate(3, column)),
    )
}

pub fn focus(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    conv(m.child("conv"), &reorg(m, x, a), a)
}

pub fn stem(unit: Forward, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let c_ = a.c2 / 2;
    let x = unit(m.child("cv1"), x, &a.conv(c_, 3, 2));
    let narrow = unit(m.child("cv2"), &x, &a.conv(c_, 1, 1));
    let both = join(&[
        call(unit, m.child("cv3"), narrow, a.conv(c_, 3, 2)),
        x.clone().max_pool(Window::tiled(2)),
    ]);
    call(unit, m.child("cv4"), both, a.conv(a.c2, 1, 1))
}

pub fn down_c(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let (half, k) = (a.c2 / 2, a.k[0]);
    let strided = call(
        conv,
        m.child("cv2"),
        a.cv(m.child("cv1"), x.clone(), channels(x), 1),
        a.conv(half, 3, k),
    );
    join(&[
        strided,
        a.cv(
            m.child("cv3"),
            x.clone().max_pool(Window::tiled(k)),
            half,
            1,
        ),
    ])
}

pub fn sc_down(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    call(
        dw_conv,
        m.child("cv2"),
        a.cv(m.child("cv1"), x.clone(), a.c2, 1),
        a.linear(),
    )
}

/// `k` holds the kernels of its two convolutions.
pub fn bottleneck(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    bottleneck_after(conv, m, x, a)
}

pub(super) fn bottleneck_after(first: Forward, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let narrow = first(m.child("cv1"), x, &a.conv(a.hidden(), a.k[0], 1));
    residual(
        x,
        call(
            conv,
            m.child("cv2"),
            narrow,
            Arguments {
                g: a.g,
                ..a.conv(a.c2, a.k[1], 1)
            },
        ),
        a,
    )
}

/// Along the rows, then along the columns.
pub fn cross_conv(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let (k, s) = (a.k[1], a.window().stride[0]);
    let across = conv(
        m.child("cv1"),
        x,
        &Arguments {
            c2: a.hidden(),
            k: [1, k],
            s: Some([1, s]),
            g: 1,
            ..*a
        },
    );
    residual(
        x,
        call(
            conv,
            m.child("cv2"),
            across,
            Arguments {
                k: [k, 1],
                s: Some([s, 1]),
                ..*a
            },
        ),
        a,
    )
}

pub fn res(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    res_around(conv, m, x, a)
}

pub fn rep_res(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    res_around(rep_conv_v7, m, x, a)
}

fn res_around(middle: Forward, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let narrow = a.cv(m.child("cv1"), x.clone(), a.hidden(), 1);
    let mixed = call(
        middle,
        m.child("cv2"),
        narrow,
        Arguments {
            g: a.g,
            ..a.conv(a.hidden(), 3, 1)
        },
    );
    residual(x, a.cv(m.child("cv3"), mixed, a.c2, 1), a)
}

/// `GhostBottleneck`, which YOLOv7 calls `Ghost`.
pub fn ghost(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let linear = |c2, k, s| a.conv(c2, k, s).linear();
    let (main, halves) = (m.child("conv"), a.s == Some([2; 2]));
    let mut y = ghost_conv(main.item(0), x, &a.conv(a.c2 / 2, 1, 1));
    if halves {
        y = call(dw_conv, main.item(1), y, linear(a.c2 / 2, a.k[0], 2));
    }
    y = call(ghost_conv, main.item(2), y, linear(a.c2, 1, 1));
    if !halves {
        return y + x.clone();
    }
    let side = m.child("shortcut");
    y + call(
        conv,
        side.item(1),
        dw_conv(side.item(0), x, &linear(channels(x), a.k[0], 2)),
        linear(a.c2, 1, 1),
    )
}

/// YOLOv10's compact inverted block, as `C2fCIB` makes it.
pub(super) fn cib(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let (m, c) = (m.child("cv1"), a.c2);
    let mut y = a.cv(m.item(1), dw_conv(m.item(0), x, &a.conv(c, 3, 1)), 2 * c, 1);
    y = call(
        if a.variant { rep_vgg_dw } else { dw_conv },
        m.item(2),
        y,
        a.conv(2 * c, 3, 1),
    );
    residual(
        x,
        call(
            dw_conv,
            m.item(4),
            a.cv(m.item(3), y, c, 1),
            a.conv(c, 3, 1),
        ),
        a,
    )
}

pub fn rep_vgg_dw(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let branch = |name, k| dw_conv(m.child(name), x, &a.conv(channels(x), k, 1).linear());
    a.style
        .activate(Activation::SILU, branch("conv", 7) + branch("conv1", 3))
}
