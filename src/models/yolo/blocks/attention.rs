//! Attention over a map's positions, which makes a score for every pair of them, and CBAM's cheap gates.

use super::convs::{conv, dw_conv};
use super::csp::{AREA_HEAD_DIM, c2_around};
use super::{call, cat, channels, global_mean, project, size};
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
    let mut y = a.run_conv(m.item(0), x.clone(), hidden, 1);
    y = conv(
        m.item(1),
        &y,
        &a.conv_args(channels(&x), 1, 1).without_act(),
    );
    x + y
}

fn attention(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let shape = x.shape();
    let c = channels(x);
    let [height, width] = size(x);
    let heads = (c / 64).max(1);
    let head_dim = c / heads;
    let key_dim = head_dim / 2;
    let without_act = |c2, k| a.conv_args(c2, k, 1).without_act();
    let qkv = conv(m.child("qkv"), x, &without_act(c + 2 * key_dim * heads, 1));
    let qkv = qkv.reshape([shape[0], heads, 2 * key_dim + head_dim, height * width]);
    let [mixed, v, _attn] = attend(&qkv, key_dim, head_dim, a);
    let y =
        mixed.reshape(shape) + call(dw_conv, m.child("pe"), v.reshape(shape), without_act(c, 3));
    conv(m.child("proj"), &y, &without_act(c, 1))
}

pub fn psa_block(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let y = x.clone() + attention(m.child("attn"), x, a);
    feed_forward(m.child("ffn"), y, 2 * channels(x), a)
}

pub fn psa(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    c2_around(m, x, a, |half| psa_block(m, &half, a))
}

/// YOLO12's attention, within each of `area` strips of the map.
fn area_attention(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let batch = x.shape()[0];
    let c = channels(x);
    let [height, width] = size(x);
    let without_act = |c2, k| a.conv_args(c2, k, 1).without_act();
    let strips = batch * a.area;
    let positions = height * width / a.area;
    let qkv = conv(m.child("qkv"), x, &without_act(3 * c, 1))
        .flatten(2)
        .transpose(1, 2);
    let qkv = qkv
        .reshape([strips, positions, c / AREA_HEAD_DIM, 3 * AREA_HEAD_DIM])
        .permute(&[0, 2, 3, 1]);
    let [mixed, v, _attn] = attend(&qkv, AREA_HEAD_DIM, AREA_HEAD_DIM, a);
    let as_map = |x: Tensor| {
        x.permute(&[0, 3, 1, 2])
            .reshape([batch, height, width, c])
            .permute(&[0, 3, 1, 2])
    };
    let [mixed, v] = [mixed, v].map(as_map).map(Tensor::contiguous);
    let y = mixed + dw_conv(m.child("pe"), &v, &without_act(c, 7));
    conv(m.child("proj"), &y, &without_act(c, 1))
}

pub(super) fn area_block(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let y = x.clone() + area_attention(m.child("attn"), x, a);
    let hidden = (channels(x) as f64 * a.mlp_ratio) as u64;
    feed_forward(m.child("mlp"), y, hidden, a)
}

/// Runs `layers` on a map's positions, as (batch, positions, channels).
fn on_tokens(x: &Tensor, layers: impl FnOnce(Tensor) -> Tensor) -> Tensor {
    layers(x.clone().flatten(2).transpose(1, 2))
        .transpose(1, 2)
        .reshape(x.shape())
}

/// RT-DETR's encoder layer.
pub fn aifi(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let attention = Attention {
        heads: a.heads,
        drops: a.drops,
    };
    let encode = |mut src: Tensor| {
        let position = x.torch().empty(src.shape().with(0, 1), DType::F32);
        let q = src.clone() + position.clone().to(x.dtype());
        let attended = attention.forward(m.child("ma"), q.clone(), q, src.clone());
        src = (src + attended).layer_norm(m.child("norm1"));
        let mut y = src.clone().linear(m.child("fc1"), a.c3, true);
        y = y.map(Operator::Gelu).dropout_if(m, a.drops);
        y = y
            .linear(m.child("fc2"), channels(x), true)
            .dropout_if(m, a.drops);
        (src + y).layer_norm(m.child("norm2"))
    };
    on_tokens(x, encode).contiguous()
}

/// The middle of `C3TR`.
pub fn transformer_block(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let layer = |mut x: Tensor, i| {
        let m = m.child("tr").item(i);
        let linear = |name, x: &Tensor| x.clone().linear(m.child(name), a.c2, false);
        let [q, k, v] = ["q", "k", "v"].map(|name| linear(name, &x));
        let attention = Attention {
            heads: 4,
            drops: false,
        };
        x = attention.forward(m.child("ma"), q, k, v) + x;
        linear("fc2", &linear("fc1", &x)) + x
    };
    on_tokens(x, |p| {
        let with_position = p.clone() + p.linear(m.child("linear"), a.c2, true);
        (0..a.n as usize).fold(with_position, layer)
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
    let mean = x.clone().reduce(Operator::Mean, Some(1)).unsqueeze(1);
    // The indices of the maximum live until the maps are joined.
    let (max, indices) = x.clone().top(1, 1);
    let both = cat(&[mean, max]);
    drop(indices);
    let logits = both.conv2d(m.child("cv1"), 1, ConvOptions::plain(a.window()));
    gate(x, logits, a)
}

pub fn cbam(m: Scope, x: &Tensor, a: &Arguments) -> Tensor {
    let y = channel_attention(m.child("channel_attention"), x, a);
    spatial_attention(m.child("spatial_attention"), &y, a)
}
