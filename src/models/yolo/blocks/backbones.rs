//! Stages of HGNetV2 and ResNet, as Ultralytics builds them.

use super::convs::{conv, light_conv};
use super::{Forward, append_chain, call, cat, channels, residual, size};
use crate::models::resnet::ResNet;
use crate::models::yolo::{Activation, Arguments};
use crate::tensor::{Operator, Scope, Tensor, Window};

pub fn hg_stem(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let conv_relu = |name, x, c2, k, s| {
        let args = Arguments {
            p: Some([(k - 1) / 2; 2]),
            ..a.conv_args(c2, k, s).with_act(Activation::RELU)
        };
        call(conv, m.child(name), x, args)
    };
    let pad = |x: Tensor| {
        let padded = size(&x).map(|side| side + 1);
        x.pad_to(padded)
    };
    let x = pad(conv_relu("stem1", x.clone(), a.c3, 3, 2));
    let mut x2 = pad(conv_relu("stem2a", x.clone(), a.c3 / 2, 2, 1));
    x2 = conv_relu("stem2b", x2, a.c3, 2, 1);
    let pooling = Window {
        stride: [1; 2],
        ..Window::tiled(2)
    };
    let both = [x.max_pool(pooling), x2];
    let y = conv_relu("stem3", cat(&both), a.c3, 3, 2);
    conv_relu("stem4", y, a.c2, 1, 1)
}

pub fn hg_block(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let relu = |c2, k| a.conv_args(c2, k, 1).with_act(Activation::RELU);
    let unit: Forward = if a.lightconv { light_conv } else { conv };
    let maps = append_chain(vec![x.clone()], a.n, |i, last| {
        unit(m.child("m").item(i), last, &relu(a.c3, a.k[0]))
    });
    let squeezed = call(conv, m.child("sc"), cat(&maps), relu(a.c2 / 2, 1));
    let y = call(conv, m.child("ec"), squeezed, relu(a.c2, 1));
    drop(maps);
    residual(x, y, a)
}

/// The stem, or `n` bottlenecks of `c2` inner channels.
pub fn resnet_layer(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let m = m.child("layer");
    if a.is_first {
        return conv(m.item(0), x, &a.conv_args(a.c2, 7, 2)).max_pool(Window::same(3, 2));
    }
    let mut y = x.clone();
    for i in 0..a.n as usize {
        let stride = if i == 0 { a.window().stride[0] } else { 1 };
        y = resnet_block(m.item(i), &y, stride, a);
    }
    y
}

fn resnet_block(m: Scope, x: &Tensor, stride: u64, a: &Arguments) -> Tensor {
    // Here `e` is above 1, and gives the output channels.
    let wide = a.hidden_channels();
    let mut y = a.run_conv(m.child("cv1"), x.clone(), a.c2, 1);
    y = conv(m.child("cv2"), &y, &a.conv_args(a.c2, 3, stride));
    y = conv(m.child("cv3"), &y, &a.conv_args(wide, 1, 1).without_act());
    let shortcut = if stride == 1 && channels(x) == wide {
        x.clone()
    } else {
        conv(
            m.child("shortcut").item(0),
            x,
            &a.conv_args(wide, 1, stride).without_act(),
        )
    };
    (y + shortcut).map(Operator::Relu)
}

/// torchvision's ResNet, without its pooling and classifier.
pub fn torchvision(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let Some(mut resnet) = ResNet::of_depth(a.resnet_depth) else {
        x.torch().refuse(format!(
            "torchvision has no ResNet of depth {}",
            a.resnet_depth
        ));
        return x.clone();
    };
    for stage in resnet.stages.iter_mut().rev().skip(1) {
        stage.is_output = false;
    }
    resnet.forward(m.child("m"), x).remove(0)
}
