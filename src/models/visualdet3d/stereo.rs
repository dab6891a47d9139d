//! `networks/detectors/yolostereo3d_core.py`, with `PSM_cost_volume.py` and `ghost_module.py` of `networks/lib`.

use super::{basic_block, conv, conv_bn_relu, norm};
use crate::bytes::Bytes;
use crate::models::resnet::ResNet;
use crate::tensor::{ConvOptions, DType, Operator, Scope, Tensor, Window};

/// What the cost volumes add to the backbone's channels.
pub const DEPTH_CHANNELS: u64 =
    3 * (3 * (3 * COSINE_SHIFTS + COSINE_SHIFTS) + PSM_FEATURES * CONCATENATED_SHIFTS);
/// `max_disp / downsample_scale`: 96 / 4 and 192 / 8, then 192 / 16.
const COSINE_SHIFTS: u64 = 24;
const CONCATENATED_SHIFTS: u64 = 12;
const PSM_FEATURES: u64 = 8;
const DISPARITIES: u64 = 96;
/// Only the first shifts are followed. A shift saves only views, so they take as much memory as all do.
const SHIFTS_FOLLOWED: u64 = 3;

/// The features for the head, and the disparity scores while training. `pairs` has six channels.
pub(super) fn core(m: Scope, backbone: &ResNet, pairs: Tensor) -> (Tensor, Option<Tensor>) {
    let batch = pairs.shape()[0];
    let side = || pairs.clone().narrow(1, 3);
    let images = Tensor::cat(&[side(), side()], 0);
    let features = backbone.forward(m.child("backbone"), &images);
    let half = || {
        features
            .iter()
            .map(|level| level.clone().narrow(0, batch))
            .collect::<Vec<_>>()
    };
    let left = half();
    let right = half();
    let m = m.child("neck");
    let volumes = [
        cosine_volume(&left[0], &right[0]),
        cosine_volume(&left[1], &right[1]),
        cost_volume(m.child("cost_volume_2"), &left[2], &right[2]),
    ];
    let (reasoned, depth_output) = pyramid(m.child("depth_reasoning"), &volumes);
    (Tensor::cat(&[left[2].clone(), reasoned], 1), depth_output)
}

/// `PSMCosineModule`.
fn cosine_volume(left: &Tensor, right: &Tensor) -> Tensor {
    let mut cost = left
        .torch()
        .empty(left.shape().with(1, COSINE_SHIFTS), DType::F32);
    for shift in 0..SHIFTS_FOLLOWED {
        let product = shifted(left, shift) * shifted(right, shift);
        cost = assign_slice(cost, product.reduce(Operator::Mean, Some(1)));
    }
    cost
}

/// `CostVolume`.
fn cost_volume(m: Scope, left: &Tensor, right: &Tensor) -> Tensor {
    let sides = [left, right]
        .map(|side| conv_bn_relu(m.child("down_sample"), side.clone(), PSM_FEATURES, 1));
    let torch = left.torch();
    let shape = sides[0].shape();
    let mut cost = torch.empty(
        shape
            .with(1, 2 * PSM_FEATURES)
            .inserting(2, CONCATENATED_SHIFTS),
        DType::F32,
    );
    for shift in 0..SHIFTS_FOLLOWED {
        for side in &sides {
            cost = assign_slice(cost, shifted(side, shift));
        }
    }
    for index in 0..2 {
        cost = conv3d_bn_relu(m.child("conv3d").item(index), &cost);
    }
    cost.reshape(shape.with(1, PSM_FEATURES * CONCATENATED_SHIFTS))
}

fn conv3d_bn_relu(m: Scope, x: &Tensor) -> Tensor {
    let weight = m.weight([PSM_FEATURES, x.shape()[1], 3, 3, 3]);
    let bias = m.parameter("bias", [PSM_FEATURES]);
    let convolved = x
        .torch()
        .empty(x.shape().with(1, PSM_FEATURES), DType::F32)
        .made_from(&[x, &weight, &bias], &[x], Bytes::ZERO);
    norm(m, convolved).map(Operator::Relu)
}

/// The columns that are left after a shift.
fn shifted(x: &Tensor, shift: u64) -> Tensor {
    if shift == 0 {
        x.clone()
    } else {
        x.clone().narrow(3, x.shape()[3].saturating_sub(shift))
    }
}

/// `cost[...] = values`, whose backward copies the whole gradient.
fn assign_slice(cost: Tensor, values: Tensor) -> Tensor {
    cost.clone()
        .detach()
        .made_from(&[&cost, &values], &[], Bytes::ZERO)
}

/// `CostVolumePyramid`.
fn pyramid(m: Scope, volumes: &[Tensor; 3]) -> (Tensor, Option<Tensor>) {
    let halve = |m: Scope, x: &Tensor| {
        let ghosts = res_ghost(m.child("ghost"), x);
        let halved = Window::tiled(2).output(&ghosts);
        basic_block(m.child("block"), ghosts.avg_pool_to([halved[2], halved[3]]))
    };
    let eighth = [
        halve(m.child("four_to_eight"), &volumes[0]),
        volumes[1].clone(),
    ];
    let sixteenth = [
        halve(m.child("eight_to_sixteen"), &Tensor::cat(&eighth, 1)),
        volumes[2].clone(),
    ];
    let reason = m.child("depth_reason");
    let reasoned = basic_block(
        reason.child("block"),
        res_ghost(reason.child("ghost"), &Tensor::cat(&sixteenth, 1)),
    );

    if !m.is_training() {
        return (reasoned, None);
    }
    let scores = disparity_scores(m.child("depth_output"), &reasoned);
    (reasoned, Some(scores))
}

fn disparity_scores(m: Scope, features: &Tensor) -> Tensor {
    let mut x = features.clone();
    for index in 0..2 {
        let shape = x.shape();
        x = x.interpolate(Operator::UpsampleBilinear, [2 * shape[2], 2 * shape[3]]);
        x = conv_bn_relu(m.item(index), x, shape[1] / 2, 3);
    }
    conv(m.item(2), x, DISPARITIES, 1)
}

/// `ResGhostModule` with `ratio=3`: the input, a convolution of it, and a depthwise one of that.
fn res_ghost(m: Scope, x: &Tensor) -> Tensor {
    let channels = x.shape()[1];
    let plain = ConvOptions::plain(Window::same(3, 1));
    let depthwise = ConvOptions {
        groups: channels,
        ..plain
    };
    let layer = |m, x: &Tensor, options| {
        norm(m, x.clone().conv2d(m, channels, options)).map_in_place(Operator::Relu)
    };
    let primary = layer(m.child("primary_conv"), x, plain);
    let cheap = layer(m.child("cheap_operation"), &primary, depthwise);
    Tensor::cat(&[x.clone(), primary, cheap], 1)
}
