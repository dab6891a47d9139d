//! `SSDVGG` and `SSDNeck` (Liu et al., 2016).

use super::blocks::Conv;
use super::conv_module::ConvModule;
use super::maps::{check_channels, size_of_map};
use super::{Backbone, Neck};
use crate::tensor::{DType, Operator, Scope, Tensor, Window};

/// An item of VGG's `features`.
#[derive(Clone, Copy)]
pub enum VggLayer {
    Conv {
        channels: u64,
        window: Window,
    },
    Relu,
    /// A 2×2 max pool that halves the map.
    Halve {
        ceil_mode: bool,
    },
    /// A 3×3 max pool that keeps the map's size.
    Pool,
}

pub struct Vgg {
    pub features: Vec<VggLayer>,
    /// The items of `features` whose outputs it returns.
    pub out_feature_indices: Vec<u64>,
}

impl Vgg {
    /// The convolutions in each stage.
    pub fn stages_of_depth(depth: u64) -> Option<[usize; 5]> {
        match depth {
            11 => Some([1, 1, 2, 2, 2]),
            13 => Some([2, 2, 2, 2, 2]),
            16 => Some([2, 2, 3, 3, 3]),
            19 => Some([2, 2, 4, 4, 4]),
            _ => None,
        }
    }

    /// VGG's stages, and then the two convolutions that replace its linear layers in SSD.
    pub fn features(stages: [usize; 5], pooling: VggPooling) -> Vec<VggLayer> {
        let conv = |channels, window| [VggLayer::Conv { channels, window }, VggLayer::Relu];
        let mut features = Vec::new();
        for (stage, count) in stages.into_iter().enumerate() {
            features.extend(conv(64 << stage.min(3), Window::same(3, 1)).repeat(count));
            features.push(VggLayer::Halve {
                ceil_mode: pooling.ceil_mode,
            });
        }
        if !pooling.with_last_pool {
            features.pop();
        }
        features.push(VggLayer::Pool);
        features.extend(conv(1024, Window::same(3, 1).dilated(6)));
        features.extend(conv(1024, Window::same(1, 1)));
        features
    }
}

#[derive(Clone, Copy)]
pub struct VggPooling {
    pub ceil_mode: bool,
    pub with_last_pool: bool,
}

impl Backbone for Vgg {
    fn forward(&self, m: Scope, images: &Tensor) -> Vec<Tensor> {
        let mut x = images.clone();
        let mut outs = Vec::new();
        for (index, &layer) in self.features.iter().enumerate() {
            x = match layer {
                VggLayer::Conv { channels, window } => {
                    ConvModule::LINEAR.forward(m.item(index), x, channels, window)
                }
                VggLayer::Relu => x.map_in_place(Operator::Relu),
                VggLayer::Halve { ceil_mode: true } => {
                    let size = size_of_map(&x).map(|side| side.div_ceil(2));
                    x.max_pool_to(size)
                }
                VggLayer::Halve { ceil_mode: false } => x.max_pool(Window::tiled(2)),
                VggLayer::Pool => x.max_pool(Window::same(3, 1)),
            };
            if self.out_feature_indices.contains(&(index as u64)) {
                outs.push(x.clone());
            }
        }
        outs
    }
}

pub struct SsdNeck {
    pub in_channels: Vec<u64>,
    pub has_l2_norm: bool,
    pub extra_layers: Vec<ExtraLayer>,
    pub conv: Conv,
}

/// A level that the neck adds above the backbone's.
pub struct ExtraLayer {
    pub channels: u64,
    pub window: Window,
}

impl Neck for SsdNeck {
    fn forward(&self, m: Scope, inputs: &[Tensor]) -> Vec<Tensor> {
        let mut outs = inputs.to_vec();
        if !check_channels(inputs, "model.neck.in_channels", &self.in_channels) {
            return outs;
        }
        if self.has_l2_norm {
            outs[0] = l2_norm(m.child("l2_norm"), &inputs[0]);
        }
        for (index, layer) in self.extra_layers.iter().enumerate() {
            let m = m.item(index);
            let last = outs[outs.len() - 1].clone();
            let x = self
                .conv
                .module
                .pointwise(m.item(0), last, layer.channels / 2);
            outs.push(
                self.conv
                    .forward(m.item(1), x, layer.channels, layer.window),
            );
        }
        outs
    }
}

/// `L2Norm`, which works in single precision.
fn l2_norm(m: Scope, x: &Tensor) -> Tensor {
    let x_float = x.clone().to(DType::F32);
    let squares = x_float
        .clone()
        .map(Operator::Pow)
        .reduce(Operator::Sum, Some(1))
        .unsqueeze(1);
    let norm = squares.map(Operator::Sqrt).map(Operator::Shift);
    let weight = m.parameter("weight", [1, x.shape()[1], 1, 1]);
    (weight * x_float / norm).to(x.dtype())
}
