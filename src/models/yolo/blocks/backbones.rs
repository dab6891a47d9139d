//! Stages of HGNetV2 and ResNet, as Ultralytics builds them.

use super::convs::{conv, light_conv};
use super::{Forward, call, channels, extend, join, residual, size};
use crate::models::resnet::ResNet;
use crate::models::yolo::{Activation, Arguments};
use crate::tensor::{Operator, Scope, Tensor, Window};

pub fn hg_stem(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let cv = |name, x, c2, k, s| {
        let p = Some([(k - 1) / 2; 2]);
        call(
            conv,
            m.child(name),
            x,
            Arguments {
                p,
                ..a.conv(c2, k, s).with(Activation::RELU)
            },
        )
    };
    let pad = |x: Tensor| {
        let padded = size(&x).map(|side| side + 1);
        x.interpolate(Operator::Repeat, padded)
    };
    let x = pad(cv("stem1", x.clone(), a.c3, 3, 2));
    let x2 = cv(
        "stem2b",
        pad(cv("stem2a", x.clone(), a.c3 / 2, 2, 1)),
        a.c3,
        2,
        1,
    );
    let both = [
        x.max_pool(Window {
            stride: [1; 2],
            ..Window::tiled(2)
        }),
        x2,
    ];
    cv("stem4", cv("stem3", join(&both), a.c3, 3, 2), a.c2, 1, 1)
}

pub fn hg_block(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let relu = |c2, k| a.conv(c2, k, 1).with(Activation::RELU);
    let unit: Forward = if a.variant { light_conv } else { conv };
    let maps = extend(vec![x.clone()], a.n, |i, last| {
        unit(m.child("m").item(i), last, &relu(a.c3, a.k[0]))
    });
    let squeezed = call(conv, m.child("sc"), join(&maps), relu(a.c2 / 2, 1));
    let y = call(conv, m.child("ec"), squeezed, relu(a.c2, 1));
    drop(maps);
    residual(x, y, a)
}

/// The stem, or `n` bottlenecks of `c2` inner channels.
pub fn resnet_layer(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let m = m.child("layer");
    if a.variant {
        return conv(m.item(0), x, &a.conv(a.c2, 7, 2)).max_pool(Window::same(3, 2));
    }
    (0..a.n as usize).fold(x.clone(), |x, i| {
        let (m, wide, s) = (
            m.item(i),
            a.hidden(),
            if i == 0 { a.window().stride[0] } else { 1 },
        );
        let mixed = call(
            conv,
            m.child("cv2"),
            a.cv(m.child("cv1"), x.clone(), a.c2, 1),
            a.conv(a.c2, 3, s),
        );
        let y = call(conv, m.child("cv3"), mixed, a.conv(wide, 1, 1).linear());
        let shortcut = match s == 1 && channels(&x) == wide {
            true => x.clone(),
            false => conv(
                m.child("shortcut").item(0),
                &x,
                &a.conv(wide, 1, s).linear(),
            ),
        };
        (y + shortcut).map(Operator::Relu)
    })
}

/// torchvision's ResNet of depth `c3`, without its pooling and classifier.
pub fn torchvision(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let last = ResNet::of_depth(a.c3).and_then(|mut resnet| {
        resnet
            .stages
            .iter_mut()
            .rev()
            .skip(1)
            .for_each(|stage| stage.is_output = false);
        resnet.forward(m.child("m"), x).pop()
    });
    last.unwrap_or_else(|| {
        x.torch()
            .refuse(format!("torchvision has no ResNet of depth {}", a.c3));
        x.clone()
    })
}
