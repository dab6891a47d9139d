//! Spatial pyramid pooling.

use super::{Forward, call, channels, convs, extend, join, residual};
use crate::models::yolo::Arguments;
use crate::tensor::{Scope, Tensor, Window};

/// It keeps the size, whatever its kernel.
fn pool(x: &Tensor) -> Tensor {
    x.clone().max_pool(Window::same(5, 1))
}

/// `x` and its poolings, side by side.
fn pyramid(x: &Tensor, pools: u64) -> Tensor {
    join(&extend(vec![x.clone()], pools, |_, _| pool(x)))
}

pub fn spp(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let x = a.cv(m.child("cv1"), x.clone(), channels(x) / 2, 1);
    a.cv(m.child("cv2"), pyramid(&x, a.pools), a.c2, 1)
}

/// `act` is the first convolution's.
pub fn sppf(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let first = convs::conv(
        m.child("cv1"),
        x,
        &a.conv(channels(x) / 2, 1, 1).with(a.act),
    );
    let maps = extend(vec![first], a.pools, |_, last| pool(last));
    residual(x, a.cv(m.child("cv2"), join(&maps), a.c2, 1), a)
}

pub fn sppelan(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let maps = extend(
        vec![a.cv(m.child("cv1"), x.clone(), a.c3, 1)],
        a.pools,
        |_, last| pool(last),
    );
    a.cv(m.child("cv5"), join(&maps), a.c2, 1)
}

pub fn sppcspc(unit: Forward, m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    if a.pools != 3 {
        x.torch()
            .refuse("it takes exactly three pooling sizes".into());
    }
    let c_ = (2.0 * a.c2 as f64 * a.e) as u64;
    let cv = |name, x, c2, k| call(unit, m.child(name), x, a.conv(c2, k, 1));
    let x1 = cv("cv4", cv("cv3", cv("cv1", x.clone(), c_, 1), c_, 3), c_, 1);
    let y1 = cv("cv6", cv("cv5", pyramid(&x1, a.pools), c_, 1), c_, 3);
    let y = [y1, cv("cv2", x.clone(), c_, 1)];
    cv("cv7", join(&y), a.c2, 1)
}
