//! `Conv` and its relatives, and the stems and bottlenecks made of them.

use super::{Forward, call, cat, channels, residual};
use crate::models::yolo::{Activation, Arguments};
use crate::tensor::{ConvOptions, Operator, Scope, Tensor, Window};

fn conv_options(a: &Arguments) -> ConvOptions {
    ConvOptions {
        groups: a.g,
        ..ConvOptions::plain(a.window())
    }
}

fn norm_and_act(m: Scope, x: Tensor, a: &Arguments) -> Tensor {
    a.activate(x.batch_norm(m.child("bn"), m.is_training()))
}

pub fn conv(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    norm_and_act(
        m,
        x.clone().conv2d(m.child("conv"), a.c2, conv_options(a)),
        a,
    )
}

pub fn conv2(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let branch = |name, k| {
        x.clone()
            .conv2d(m.child(name), a.c2, conv_options(&Arguments { k, ..*a }))
    };
    norm_and_act(m, branch("conv", a.k) + branch("cv2", [1; 2]), a)
}

/// Sets the groups to the greatest common divisor of the input and output channels.
pub(super) fn depthwise(x: &Tensor, a: &Arguments) -> Arguments {
    let mut g = a.c2;
    let mut rest = channels(x);
    while rest > 0 {
        (g, rest) = (rest, g % rest);
    }
    a.with_groups(g.max(1))
}

pub fn dw_conv(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    conv(m, x, &depthwise(x, a))
}

pub fn light_conv(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let y = conv(m.child("conv1"), x, &a.conv_args(a.c2, 1, 1).without_act());
    dw_conv(m.child("conv2"), &y, a)
}

pub fn conv_transpose(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let options = ConvOptions {
        bias: !a.bn,
        ..conv_options(a)
    };
    let y = x
        .clone()
        .conv_transposed(m.child("conv_transpose"), a.c2, options);
    if a.bn {
        norm_and_act(m, y, a)
    } else {
        a.activate(y)
    }
}

pub fn ghost_conv(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let hidden = a.c2 / 2;
    let y = conv(m.child("cv1"), x, &Arguments { c2: hidden, ..*a });
    let cheap = dw_conv(
        m.child("cv2"),
        &y,
        &a.conv_args(hidden, 5, 1).with_act(a.act),
    );
    cat(&[y, cheap])
}

/// YOLOv7's, which has an identity branch wherever it keeps the shape.
pub fn rep_conv_v7(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let names = ["rbr_identity", "rbr_dense", "rbr_1x1"];
    rep_conv_named(names, m, x, &Arguments { bn: true, ..*a })
}

pub fn rep_conv(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    rep_conv_named(["bn", "conv1", "conv2"], m, x, a)
}

/// The sum of a 3×3 convolution, a 1×1 convolution and a batch norm, which have these names.
fn rep_conv_named(
    [bn, conv_3x3, conv_1x1]: [&'static str; 3],
    m: Scope,
    x: &Tensor,
    a: &Arguments,
) -> Tensor {
    if a.k != [3; 2] || a.window().padding != [1; 2] {
        x.torch()
            .refuse("it takes only a kernel of 3 with a padding of 1".into());
    }
    let has_identity = a.bn && channels(x) == a.c2 && a.window().stride == [1; 2];
    let identity = has_identity.then(|| x.clone().batch_norm(m.child(bn), m.is_training()));
    let branch = |name, k| {
        let args = Arguments {
            k: [k; 2],
            p: None,
            ..a.without_act()
        };
        conv(m.child(name), x, &args)
    };
    let mut sum = branch(conv_3x3, 3) + branch(conv_1x1, 1);
    sum = match &identity {
        Some(identity) => sum + identity.clone(),
        // It adds 0, which still makes a tensor.
        None => sum.map(Operator::Shift),
    };
    a.activate(sum)
}

/// Moves each square of four pixels into the channels.
pub fn reorg(_: Scope, x: &Tensor, _: &Arguments) -> Tensor {
    let corner = |(row, column)| x.clone().alternate(2, row).alternate(3, column);
    cat(&[(0, 0), (1, 0), (0, 1), (1, 1)].map(corner))
}

pub fn focus(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    conv(m.child("conv"), &reorg(m, x, a), a)
}

pub fn stem(unit: Forward, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let hidden = a.c2 / 2;
    let x = unit(m.child("cv1"), x, &a.conv_args(hidden, 3, 2));
    let narrow = unit(m.child("cv2"), &x, &a.conv_args(hidden, 1, 1));
    let both = cat(&[
        call(unit, m.child("cv3"), narrow, a.conv_args(hidden, 3, 2)),
        x.clone().max_pool(Window::tiled(2)),
    ]);
    call(unit, m.child("cv4"), both, a.conv_args(a.c2, 1, 1))
}

pub fn down_c(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let half = a.c2 / 2;
    let k = a.k[0];
    let x1 = a.run_conv(m.child("cv1"), x.clone(), channels(x), 1);
    let strided = call(conv, m.child("cv2"), x1, a.conv_args(half, 3, k));
    let pooled = a.run_conv(
        m.child("cv3"),
        x.clone().max_pool(Window::tiled(k)),
        half,
        1,
    );
    cat(&[strided, pooled])
}

pub fn sc_down(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let y = a.run_conv(m.child("cv1"), x.clone(), a.c2, 1);
    dw_conv(m.child("cv2"), &y, &a.without_act())
}

/// `k` holds the kernels of its two convolutions.
pub fn bottleneck(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    bottleneck_after(conv, m, x, a)
}

/// A bottleneck whose first convolution is `first`.
pub(super) fn bottleneck_after(first: Forward, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let narrow = first(
        m.child("cv1"),
        x,
        &a.conv_args(a.hidden_channels(), a.k[0], 1),
    );
    let second = a.conv_args(a.c2, a.k[1], 1).with_groups(a.g);
    let y = call(conv, m.child("cv2"), narrow, second);
    residual(x, y, a)
}

/// Along the rows, then along the columns.
pub fn cross_conv(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let k = a.k[1];
    let s = a.window().stride[0];
    let along_rows = Arguments {
        c2: a.hidden_channels(),
        k: [1, k],
        s: Some([1, s]),
        g: 1,
        ..*a
    };
    let along_columns = Arguments {
        k: [k, 1],
        s: Some([s, 1]),
        ..*a
    };
    let mut y = conv(m.child("cv1"), x, &along_rows);
    y = conv(m.child("cv2"), &y, &along_columns);
    residual(x, y, a)
}

pub fn res(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    res_around(conv, m, x, a)
}

pub fn rep_res(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    res_around(rep_conv_v7, m, x, a)
}

fn res_around(middle: Forward, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let hidden = a.hidden_channels();
    let mut y = a.run_conv(m.child("cv1"), x.clone(), hidden, 1);
    y = middle(
        m.child("cv2"),
        &y,
        &a.conv_args(hidden, 3, 1).with_groups(a.g),
    );
    y = a.run_conv(m.child("cv3"), y, a.c2, 1);
    residual(x, y, a)
}

/// `GhostBottleneck`, which YOLOv7 calls `Ghost`.
pub fn ghost(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let without_act = |c2, k, s| a.conv_args(c2, k, s).without_act();
    let is_strided = a.s == Some([2; 2]);
    let main = m.child("conv");
    let mut y = ghost_conv(main.item(0), x, &a.conv_args(a.c2 / 2, 1, 1));
    if is_strided {
        y = dw_conv(main.item(1), &y, &without_act(a.c2 / 2, a.k[0], 2));
    }
    y = ghost_conv(main.item(2), &y, &without_act(a.c2, 1, 1));
    if !is_strided {
        return y + x.clone();
    }
    let side = m.child("shortcut");
    let mut shortcut = dw_conv(side.item(0), x, &without_act(channels(x), a.k[0], 2));
    shortcut = conv(side.item(1), &shortcut, &without_act(a.c2, 1, 1));
    y + shortcut
}

/// YOLOv10's compact inverted block, as `C2fCIB` makes it.
pub fn cib(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let m = m.child("cv1");
    let c = a.c2;
    let middle: Forward = if a.large_kernel { rep_vgg_dw } else { dw_conv };
    let mut y = dw_conv(m.item(0), x, &a.conv_args(c, 3, 1));
    y = a.run_conv(m.item(1), y, 2 * c, 1);
    y = middle(m.item(2), &y, &a.conv_args(2 * c, 3, 1));
    y = a.run_conv(m.item(3), y, c, 1);
    y = dw_conv(m.item(4), &y, &a.conv_args(c, 3, 1));
    residual(x, y, a)
}

pub fn rep_vgg_dw(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let branch = |name, k| {
        dw_conv(
            m.child(name),
            x,
            &a.conv_args(channels(x), k, 1).without_act(),
        )
    };
    a.style
        .activate(Activation::SILU, branch("conv", 7) + branch("conv1", 3))
}
