//! `SSDVGG` and `SSDNeck` (Liu et al., 2016).

use super::blocks::{Conv, size_of_map};
use super::conv_module::ConvModule;
use super::keys::{has_channels, levels, only};
use super::{Backbone, Neck, Part};
use crate::config::Node;
use crate::error::Result;
use crate::tensor::{DType, Operator, Scope, Tensor, Window};

/// The convolutions in each stage, by depth.
const DEPTHS: [(u64, [usize; 5]); 4] = [
    (11, [1, 1, 2, 2, 2]),
    (13, [2, 2, 2, 2, 2]),
    (16, [2, 2, 3, 3, 3]),
    (19, [2, 2, 4, 4, 4]),
];

/// An item of `features`.
#[derive(Clone, Copy)]
enum Layer {
    Conv(u64, Window),
    Relu,
    Halve { ceil_mode: bool },
    Pool,
}

struct Vgg {
    features: Vec<Layer>,
    outputs: Vec<u64>,
}

pub(super) fn read(node: &Node) -> Result<Box<dyn Backbone>> {
    only(
        node,
        "depth with_last_pool ceil_mode out_indices out_feature_indices input_size l2_norm_scale",
    )?;
    let (key, depth) = (node.get("depth")?, node.whole("depth")?);
    let stages = DEPTHS.iter().find(|row| row.0 == depth);
    let (_, stages) =
        stages.ok_or_else(|| key.error("is not the depth of a VGG", "Use 11, 13, 16 or 19"))?;
    let mut features = Vec::new();
    for (stage, &count) in stages.iter().enumerate() {
        features.extend(
            [
                Layer::Conv(64 << stage.min(3), Window::same(3, 1)),
                Layer::Relu,
            ]
            .repeat(count),
        );
        features.push(Layer::Halve {
            ceil_mode: node.flag_or("ceil_mode", true)?,
        });
    }
    if !node.flag_or("with_last_pool", false)? {
        features.pop();
    }
    let (fc6, fc7) = (
        Layer::Conv(1024, Window::same(3, 1).dilated(6)),
        Layer::Conv(1024, Window::same(1, 1)),
    );
    features.extend([Layer::Pool, fc6, Layer::Relu, fc7, Layer::Relu]);
    let outputs = node.wholes_or("out_feature_indices", &[22, 34])?;
    if !outputs.iter().any(|&index| index < features.len() as u64) {
        return Err(node.error(
            "has no such `out_feature_indices`",
            format!("List layers below {}", features.len()),
        ));
    }
    Ok(Box::new(Vgg { features, outputs }))
}

impl Part for Vgg {}

impl Backbone for Vgg {
    fn forward(&self, m: Scope, images: &Tensor) -> Vec<Tensor> {
        let (mut x, mut outs) = (images.clone(), Vec::new());
        for (index, &layer) in self.features.iter().enumerate() {
            x = match layer {
                Layer::Conv(channels, window) => {
                    ConvModule::LINEAR.forward(m.item(index), x, channels, window)
                }
                Layer::Relu => x.map_in_place(Operator::Relu),
                Layer::Halve { ceil_mode: true } => x
                    .clone()
                    .max_pool_to(size_of_map(&x).map(|side| side.div_ceil(2))),
                Layer::Halve { ceil_mode: false } => x.max_pool(Window::tiled(2)),
                Layer::Pool => x.max_pool(Window::same(3, 1)),
            };
            if self.outputs.contains(&(index as u64)) {
                outs.push(x.clone());
            }
        }
        outs
    }
}

struct SsdNeck {
    in_channels: Vec<u64>,
    has_l2_norm: bool,
    /// The channels and window of each added level.
    extra: Vec<(u64, Window)>,
    conv: Conv,
}

pub(super) fn neck(node: &Node) -> Result<Box<dyn Neck>> {
    let keys = "in_channels out_channels level_strides level_paddings l2_norm_scale last_kernel_size use_depthwise \
                conv_cfg norm_cfg act_cfg";
    only(node, keys)?;
    let channels = |key| levels(&node.get(key)?, |channels| channels.as_positive());
    let (in_channels, out_channels) = (channels("in_channels")?, channels("out_channels")?);
    let added = out_channels.get(in_channels.len()..).unwrap_or_default();
    let level = |(index, &channels): (usize, &u64)| {
        let kernel = if index + 1 == added.len() {
            node.positive_or("last_kernel_size", 3)?
        } else {
            3
        };
        let window = Window::same(kernel, node.positive(&format!("level_strides.{index}"))?);
        Ok((
            channels,
            Window {
                padding: [node.whole(&format!("level_paddings.{index}"))?; 2],
                ..window
            },
        ))
    };
    Ok(Box::new(SsdNeck {
        has_l2_norm: node
            .lookup("l2_norm_scale")?
            .map_or(Ok(true), |scale| scale.as_flag())?,
        extra: added.iter().enumerate().map(level).collect::<Result<_>>()?,
        conv: Conv::read(node, ConvModule::RELU)?,
        in_channels,
    }))
}

impl Part for SsdNeck {}

impl Neck for SsdNeck {
    fn forward(&self, m: Scope, inputs: &[Tensor]) -> Vec<Tensor> {
        let mut outs = inputs.to_vec();
        if !has_channels(inputs, "model.neck.in_channels", &self.in_channels) {
            return outs;
        }
        if self.has_l2_norm {
            outs[0] = l2_norm(m.child("l2_norm"), &inputs[0]);
        }
        for (index, &(channels, window)) in self.extra.iter().enumerate() {
            let x = self.conv.module.pointwise(
                m.item(index).item(0),
                outs[outs.len() - 1].clone(),
                channels / 2,
            );
            outs.push(
                self.conv
                    .forward(m.item(index).item(1), x, channels, window),
            );
        }
        outs
    }
}

fn l2_norm(m: Scope, x: &Tensor) -> Tensor {
    let wide = x.clone().to(DType::F32);
    let squares = wide
        .clone()
        .map(Operator::Log)
        .reduce(Operator::Sum, Some(1))
        .unsqueeze(1);
    let norm = squares.map(Operator::Sqrt).map(Operator::Shift);
    (m.parameter("weight", [1, x.shape()[1], 1, 1]) * wide / norm).to(x.dtype())
}
