//! Attention over a map's positions, which makes a score for every pair of them, and CBAM's cheap gates.

use super::convs::{conv, dw_conv};
use super::csp::halved;
use super::{call, channels, global_mean, join, project, size};
use crate::models::transformer::Attention;
use crate::models::yolo::{Activation, Arguments, releases};
use crate::tensor::{ConvOptions, DType, Operator, Scope, Tensor};

/// `qkv` is (batch, heads, features, positions). Gives the mixed values, the values, and the scores.
fn attend(qkv: &Tensor, key_dim: u64, head_dim: u64, a: &Arguments) -> [Tensor; 3] {
    let whole = qkv.clone().splitting();
    let [q, k, v] = [key_dim, key_dim, head_dim].map(|size| whole.part(2, size));
    let scores = if a.style.release >= releases::SCALES_QUERIES {
        q.map(Operator::Scale).transpose(2, 3).matmul(k)
    } else {
        q.transpose(2, 3).matmul(k).map(Operator::Scale)
    };
    let attn = scores.softmax();
    [v.clone().matmul(attn.clone().transpose(2, 3)), v, attn]
}

/// `x + layers(x)`, for the two convolutions that follow attention.
fn feed_forward(m: Scope, x: Tensor, hidden: u64, a: &Arguments) -> Tensor {
    let y = call(
        conv,
        m.item(1),
        a.cv(m.item(0), x.clone(), hidden, 1),
        a.conv(channels(&x), 1, 1).linear(),
    );
    x + y
}

fn attention(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let (shape, c, [height, width]) = (x.shape(), channels(x), size(x));
    let heads = (c / 64).max(1);
    let (head_dim, key_dim) = (c / heads, c / heads / 2);
    let linear = |c2, k| a.conv(c2, k, 1).linear();
    let qkv = conv(m.child("qkv"), x, &linear(c + 2 * key_dim * heads, 1));
    let qkv = qkv.reshape([shape[0], heads, 2 * key_dim + head_dim, height * width]);
    let [mixed, v, _attn] = attend(&qkv, key_dim, head_dim, a);
    let y = mixed.reshape(shape) + call(dw_conv, m.child("pe"), v.reshape(shape), linear(c, 3));
    conv(m.child("proj"), &y, &linear(c, 1))
}

pub fn psa_block(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let y = x.clone() + attention(m.child("attn"), x, a);
    feed_forward(m.child("ffn"), y, 2 * channels(x), a)
}

pub fn psa(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    halved(m, x, a, |half| psa_block(m, &half, a))
}

/// YOLO12's attention, within each of `area` strips of the map.
fn area_attention(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    const HEAD_DIM: u64 = 32;
    let (batch, c, [height, width]) = (x.shape()[0], channels(x), size(x));
    let linear = |c2, k| a.conv(c2, k, 1).linear();
    let (strips, positions) = (batch * a.area, height * width / a.area);
    let qkv = conv(m.child("qkv"), x, &linear(3 * c, 1))
        .flatten(2)
        .transpose(1, 2);
    let qkv = qkv
        .reshape([strips, positions, c / HEAD_DIM, 3 * HEAD_DIM])
        .permute(&[0, 2, 3, 1]);
    let [mixed, v, _attn] = attend(&qkv, HEAD_DIM, HEAD_DIM, a);
    let as_map = |x: Tensor| {
        x.permute(&[0, 3, 1, 2])
            .reshape([batch, height, width, c])
            .permute(&[0, 3, 1, 2])
    };
    let [mixed, v] = [mixed, v].map(as_map).map(Tensor::contiguous);
    let y = mixed + dw_conv(m.child("pe"), &v, &linear(c, 7));
    conv(m.child("proj"), &y, &linear(c, 1))
}

pub(super) fn area_block(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let y = x.clone() + area_attention(m.child("attn"), x, a);
    feed_forward(m.child("mlp"), y, (channels(x) as f64 * a.scale) as u64, a)
}

/// Runs `layers` on a map's positions, as (batch, positions, channels).
fn on_tokens(x: &Tensor, layers: impl FnOnce(Tensor) -> Tensor) -> Tensor {
    layers(x.clone().flatten(2).transpose(1, 2))
        .transpose(1, 2)
        .reshape(x.shape())
}

/// RT-DETR's encoder layer.
pub fn aifi(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let encode = |mut src: Tensor| {
        let position = x.torch().empty(src.shape().with(0, 1), DType::F32);
        let q = src.clone() + position.clone().to(x.dtype());
        let attended = Attention {
            heads: a.heads,
            drops: a.drops,
        }
        .forward(m.child("ma"), q.clone(), q, src.clone());
        src = (src + attended).layer_norm(m.child("norm1"));
        let hidden = src
            .clone()
            .linear(m.child("fc1"), a.c3, true)
            .map(Operator::Silu)
            .dropout_if(m, a.drops);
        (src + hidden
            .linear(m.child("fc2"), channels(x), true)
            .dropout_if(m, a.drops))
        .layer_norm(m.child("norm2"))
    };
    on_tokens(x, encode).contiguous()
}

/// The middle of `C3TR`.
pub fn transformer_block(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let layer = |mut x: Tensor, i| {
        let m = m.child("tr").item(i);
        let linear = |name, x: &Tensor| x.clone().linear(m.child(name), a.c2, false);
        let [q, k, v] = ["q", "k", "v"].map(|name| linear(name, &x));
        x = Attention {
            heads: 4,
            drops: false,
        }
        .forward(m.child("ma"), q, k, v)
            + x;
        linear("fc2", &linear("fc1", &x)) + x
    };
    on_tokens(x, |p| {
        (0..a.n as usize).fold(p.clone() + p.linear(m.child("linear"), a.c2, true), layer)
    })
}

fn gate(x: &Tensor, logits: Tensor, a: &Arguments) -> Tensor {
    x.clone() * a.style.activate(Activation::New(Operator::Sigmoid), logits)
}

pub fn channel_attention(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let mean = global_mean(x.clone()).unsqueeze(2).unsqueeze(3);
    gate(x, project(m.child("fc"), mean, channels(x)), a)
}

pub fn spatial_attention(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let both = join(&[
        x.clone().reduce(Operator::Mean, Some(1)).unsqueeze(1),
        x.clone().top(1, 1).0,
    ]);
    gate(
        x,
        both.conv2d(m.child("cv1"), 1, ConvOptions::plain(a.window())),
        a,
    )
}

pub fn cbam(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    call(
        spatial_attention,
        m.child("spatial_attention"),
        channel_attention(m.child("channel_attention"), x, a),
        *a,
    )
}
