//! Spatial pyramid pooling.

use super::{Forward, append_chain, call, cat, channels, convs, residual};
use crate::models::yolo::Arguments;
use crate::tensor::{Scope, Tensor, Window};

/// A pooling of a pyramid. It keeps the size, so its kernel does not change memory.
fn pool(x: &Tensor) -> Tensor {
    x.clone().max_pool(Window::same(5, 1))
}

/// `x` and its poolings, side by side.
fn pyramid(x: &Tensor, pools: u64) -> Tensor {
    cat(&append_chain(vec![x.clone()], pools, |_, _| pool(x)))
}

/// YOLOv7's pooling that shrinks a map.
pub fn mp(_: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    x.clone().max_pool(Window::tiled(a.k[0]))
}

/// YOLOv7's padded pooling.
pub fn sp(_: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    x.clone().max_pool(a.window())
}

pub fn spp(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let x = a.run_conv(m.child("cv1"), x.clone(), channels(x) / 2, 1);
    a.run_conv(m.child("cv2"), pyramid(&x, a.pools), a.c2, 1)
}

/// `act` is the first convolution's.
pub fn sppf(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let first = convs::conv(
        m.child("cv1"),
        x,
        &a.conv_args(channels(x) / 2, 1, 1).with_act(a.act),
    );
    let maps = append_chain(vec![first], a.pools, |_, last| pool(last));
    residual(x, a.run_conv(m.child("cv2"), cat(&maps), a.c2, 1), a)
}

pub fn sppelan(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let first = a.run_conv(m.child("cv1"), x.clone(), a.c3, 1);
    let maps = append_chain(vec![first], a.pools, |_, last| pool(last));
    a.run_conv(m.child("cv5"), cat(&maps), a.c2, 1)
}

pub fn sppcspc(unit: Forward, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    if a.pools != 3 {
        x.torch()
            .refuse("it takes exactly three pooling sizes".into());
    }
    let hidden = (2.0 * a.c2 as f64 * a.e) as u64;
    let run_unit = |name, x, c2, k| call(unit, m.child(name), x, a.conv_args(c2, k, 1));
    let mut x1 = run_unit("cv1", x.clone(), hidden, 1);
    x1 = run_unit("cv3", x1, hidden, 3);
    x1 = run_unit("cv4", x1, hidden, 1);
    let mut y1 = run_unit("cv5", pyramid(&x1, a.pools), hidden, 1);
    y1 = run_unit("cv6", y1, hidden, 3);
    let y2 = run_unit("cv2", x.clone(), hidden, 1);
    let both = [y1, y2];
    run_unit("cv7", cat(&both), a.c2, 1)
}
