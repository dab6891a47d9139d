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
/// A shift saves only views, so the first few take as much as all do.
const SHIFTS_FOLLOWED: u64 = 3;

/// The features for the head, and the disparity scores while training. `pairs` has six channels.
pub(super) fn core(m: Scope, backbone: &ResNet, pairs: Tensor) -> (Tensor, Option<Tensor>) {
    let (batch, side) = (pairs.shape()[0], || pairs.clone().narrow(1, 3));
    let images = Tensor::cat(&[side(), side()], 0);
    let features = backbone.forward(m.child("backbone"), &images);
    let half = || {
        features
            .iter()
            .map(|level| level.clone().narrow(0, batch))
            .collect::<Vec<_>>()
    };
    let (left, right, m) = (half(), half(), m.child("neck"));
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
    let (torch, shape) = (left.torch(), sides[0].shape());
    let mut cost = torch.empty(
        shape
            .with(1, 2 * PSM_FEATURES)
            .inserting(2, CONCATENATED_SHIFTS),
        DType::F32,
    );
    for shift in 0..SHIFTS_FOLLOWED {
        cost = sides
            .iter()
            .fold(cost, |cost, side| assign_slice(cost, shifted(side, shift)));
    }
    let cost = (0..2).fold(cost, |x, index| {
        let m = m.child("conv3d").item(index);
        let (weight, bias) = (
            m.weight([PSM_FEATURES, x.shape()[1], 3, 3, 3]),
            m.parameter("bias", [PSM_FEATURES]),
        );
        let convolved = torch.empty(x.shape().with(1, PSM_FEATURES), DType::F32);
        norm(
            m,
            convolved.made_from(&[&x, &weight, &bias], &[&x], Bytes::ZERO),
        )
        .map(Operator::Relu)
    });
    cost.reshape(shape.with(1, PSM_FEATURES * CONCATENATED_SHIFTS))
}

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
        basic_block(
            m.child("block"),
            ghosts.interpolate(Operator::AvgPool, [halved[2], halved[3]]),
        )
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

    let depth_output = m.is_training().then(|| {
        let m = m.child("depth_output");
        let hidden = (0..2).fold(reasoned.clone(), |x, index| {
            let shape = x.shape();
            let doubled = x.interpolate(Operator::UpsampleBilinear, [2 * shape[2], 2 * shape[3]]);
            conv_bn_relu(m.item(index), doubled, shape[1] / 2, 3)
        });
        conv(m.item(2), hidden, DISPARITIES, 1)
    });
    (reasoned, depth_output)
}

/// `ResGhostModule` with `ratio=3`: the input, a convolution of it, and a depthwise one of that.
fn res_ghost(m: Scope, x: &Tensor) -> Tensor {
    let (channels, plain) = (x.shape()[1], ConvOptions::plain(Window::same(3, 1)));
    let layer = |m, x: &Tensor, options| {
        norm(m, x.clone().conv2d(m, channels, options)).map_in_place(Operator::Relu)
    };
    let primary = layer(m.child("primary_conv"), x, plain);
    let cheap = layer(
        m.child("cheap_operation"),
        &primary,
        ConvOptions {
            groups: channels,
            ..plain
        },
    );
    Tensor::cat(&[x.clone(), primary, cheap], 1)
}
