//! YOLOX's `CSPDarknet` (Ge et al., 2021) and RTMDet's `CSPNeXt` (Lyu et al., 2022), with their necks.

use super::blocks::{Conv, doubled, predictor};
use super::conv_module::ConvModule;
use super::keys::{has_channels, layers, levels, only, unmodelled};
use super::stages::{self, Layout, Stages};
use super::{Advice, Backbone, Lever, Neck, Part, Tradeoff};
use crate::config::Node;
use crate::error::Result;
use crate::tensor::{Operator, Scope, Tensor, Window};

/// The largest published models have 1.33.
const LARGEST_FACTOR: f64 = 8.0;

/// Reads something that scales a count of channels or blocks.
pub(super) fn factor(node: &Node, key: &str, default: f64) -> Result<f64> {
    match node.number_or(key, default)? {
        factor if factor > 0.0 && factor <= LARGEST_FACTOR => Ok(factor),
        _ => Err(node.get(key)?.error(
            "is out of range",
            format!("Give a number above 0, up to {LARGEST_FACTOR}"),
        )),
    }
}

#[derive(Clone, Copy)]
struct CspLayer {
    conv: Conv,
    /// RTMDet's blocks, not YOLOX's.
    is_next: bool,
    expand_ratio: f64,
    blocks: usize,
    add_identity: bool,
    channel_attention: bool,
}

impl CspLayer {
    fn read(node: &Node) -> Result<Self> {
        Ok(Self {
            conv: Conv::read(node, ConvModule::SWISH)?,
            is_next: node.kind()?.starts_with("CSPNeXt"),
            expand_ratio: factor(node, "expand_ratio", 0.5)?,
            blocks: layers(node, "num_csp_blocks", 3)?,
            add_identity: false,
            channel_attention: false,
        })
    }

    fn forward(self, m: Scope, x: Tensor, out_channels: u64) -> Tensor {
        let (conv, mid) = (
            self.conv.module,
            (out_channels as f64 * self.expand_ratio) as u64,
        );
        let short = conv.pointwise(m.child("short_conv"), x.clone(), mid);
        let main = conv.pointwise(m.child("main_conv"), x.clone(), mid);
        let parts = [
            (0..self.blocks).fold(main, |x, index| {
                self.block(m.child("blocks").item(index), x)
            }),
            short,
        ];
        let mut joined = Tensor::cat(&parts, 1);
        if self.channel_attention {
            let pooled = joined.clone().interpolate(Operator::Mean, [1, 1]);
            joined = joined
                * predictor(m.child("attention"), &pooled, 2 * mid, 1).map_in_place(Operator::Silu);
        }
        conv.pointwise(m.child("final_conv"), joined, out_channels)
    }

    fn block(self, m: Scope, x: Tensor) -> Tensor {
        let (plain, separable) = (
            Conv {
                separable: false,
                ..self.conv
            },
            Conv {
                separable: true,
                ..self.conv
            },
        );
        let convs = if self.is_next {
            [(self.conv, 3), (separable, 5)]
        } else {
            [(plain, 1), (self.conv, 3)]
        };
        let out = convs
            .into_iter()
            .enumerate()
            .fold(x.clone(), |out, (index, (conv, kernel))| {
                conv.forward(
                    m.numbered("conv", index + 1),
                    out,
                    x.shape()[1],
                    Window::same(kernel, 1),
                )
            });
        if self.add_identity { out + x } else { out }
    }
}

struct CspBackbone {
    stages: Stages,
    layer: CspLayer,
    /// Of the stem and each stage, before `widen_factor`.
    channels: &'static [f64],
    widen_factor: f64,
    depth: Lever,
    spp_kernels: Vec<u64>,
}

pub(super) fn backbone(node: &Node) -> Result<Box<dyn Backbone>> {
    let layer = CspLayer::read(node)?;
    let (spp_key, own_keys) = if layer.is_next {
        ("spp_kernel_sizes", "expand_ratio channel_attention")
    } else {
        ("spp_kernal_sizes", "")
    };
    only(
        node,
        &format!(
            "{} arch deepen_factor widen_factor use_depthwise {spp_key} {own_keys}",
            stages::KEYS
        ),
    )?;
    let channels: &[f64] = match node.text_or("arch", "P5")? {
        "P5" => &[64., 128., 256., 512., 1024.],
        "P6" => &[64., 128., 256., 512., 768., 1024.],
        _ => return Err(unmodelled(&node.get("arch")?)),
    };
    let layout = Layout {
        names: ["stem", "stage"],
        count: channels.len(),
        first_output: 0,
        freezing_stem: 0,
        out_indices: &[2, 3, 4],
        conv: if layer.is_next {
            ConvModule::SILU
        } else {
            ConvModule::SWISH
        },
        norm_eval: false,
    };
    let depth = Lever {
        label: "Backbone depth",
        key: "deepen_factor",
        path: node.key_of("deepen_factor"),
        values: &[0.167, 0.33, 0.67, 1.0, 1.33],
        current: factor(node, "deepen_factor", 1.0)?,
        tradeoff: Tradeoff::Model,
        rising: false,
        helps: "Fewer blocks in each stage keep fewer feature maps.",
        costs: "Accuracy drops, and pretrained weights load only for the blocks that remain.",
    };
    let kernels = node
        .find(spp_key)?
        .map(|kernels| levels(&kernels, |kernel| kernel.as_positive()));
    Ok(Box::new(CspBackbone {
        stages: Stages::read(node, layout)?,
        layer: CspLayer {
            channel_attention: node.flag_or("channel_attention", layer.is_next)?,
            ..layer
        },
        channels,
        widen_factor: factor(node, "widen_factor", 1.0)?,
        depth,
        spp_kernels: kernels.unwrap_or_else(|| Ok(vec![5, 9, 13]))?,
    }))
}

impl CspBackbone {
    fn stem(&self, m: Scope, conv: ConvModule, x: Tensor, channels: u64) -> Tensor {
        if self.layer.is_next {
            let layers = [(channels / 2, 2), (channels / 2, 1), (channels, 1)]
                .into_iter()
                .enumerate();
            return layers.fold(x, |x, (index, (out, stride))| {
                conv.forward(m.item(index), x, out, Window::same(3, stride))
            });
        }
        let patches =
            [0, 1, 2, 3].map(|corner| x.clone().alternate(2, corner % 2).alternate(3, corner / 2));
        conv.forward(m, Tensor::cat(&patches, 1), channels, Window::same(3, 1))
    }

    fn spp(&self, m: Scope, conv: ConvModule, input: Tensor) -> Tensor {
        let channels = input.shape()[1];
        let mut parts = vec![conv.pointwise(m.child("conv1"), input.clone(), channels / 2)];
        for &kernel in &self.spp_kernels {
            parts.push(parts[0].clone().max_pool(Window::same(kernel, 1)));
        }
        let joined = Tensor::cat(&parts, 1);
        drop(parts);
        conv.pointwise(m.child("conv2"), joined, channels)
    }
}

impl Part for CspBackbone {
    fn advise(&self, advice: &mut Advice) {
        advice.levers.push(self.depth.clone());
        advice.frozen = Some(self.stages.freezing.clone());
    }
}

impl Backbone for CspBackbone {
    fn forward(&self, m: Scope, images: &Tensor) -> Vec<Tensor> {
        self.stages.forward(m, images, |m, stage, module, mut x| {
            let channels = (self.channels[stage] * self.widen_factor) as u64;
            if stage == 0 {
                return self.stem(m, module, x, channels);
            }
            let (conv, is_last) = (
                Conv {
                    module,
                    ..self.layer.conv
                },
                stage + 1 == self.channels.len(),
            );
            x = conv.forward(m.item(0), x, channels, Window::same(3, 2));
            if is_last {
                x = self.spp(m.item(1), module, x);
            }
            let in_the_middle = if self.layer.is_next { 6.0 } else { 9.0 };
            let blocks = if matches!(stage, 2 | 3) {
                in_the_middle
            } else {
                3.0
            } * self.depth.current;
            let blocks = (blocks.round_ties_even() as usize).max(1);
            CspLayer {
                conv,
                blocks,
                add_identity: !is_last,
                ..self.layer
            }
            .forward(m.item(2), x, channels)
        })
    }
}

/// `YOLOXPAFPN` and `CSPNeXtPAFPN`.
struct Pafpn {
    in_channels: Vec<u64>,
    out_channels: u64,
    layer: CspLayer,
}

pub(super) fn neck(node: &Node) -> Result<Box<dyn Neck>> {
    let layer = CspLayer::read(node)?;
    let keys = "in_channels out_channels num_csp_blocks use_depthwise upsample_cfg conv_cfg norm_cfg act_cfg";
    only(
        node,
        &format!("{keys} {}", if layer.is_next { "expand_ratio" } else { "" }),
    )?;
    let in_channels = levels(&node.get("in_channels")?, |channels| channels.as_positive())?;
    Ok(Box::new(Pafpn {
        in_channels,
        out_channels: node.positive("out_channels")?,
        layer,
    }))
}

impl Part for Pafpn {}

impl Neck for Pafpn {
    fn forward(&self, m: Scope, inputs: &[Tensor]) -> Vec<Tensor> {
        let (mut inner, conv) = (inputs.to_vec(), self.layer.conv);
        if !has_channels(inputs, "model.neck.in_channels", &self.in_channels) {
            return inner;
        }
        let merge = |name, level: usize, parts: [Tensor; 2]| {
            self.layer.forward(
                m.child(name).item(level),
                Tensor::cat(&parts, 1),
                self.in_channels[level],
            )
        };
        for level in (1..inputs.len()).rev() {
            let scope = m.child("reduce_layers").item(level);
            inner[level] =
                conv.module
                    .pointwise(scope, inner[level].clone(), self.in_channels[level - 1]);
            let above = doubled(inner[level].clone(), Operator::UpsampleNearest);
            inner[level - 1] = merge(
                "top_down_blocks",
                level - 1,
                [above, inputs[level - 1].clone()],
            );
        }
        let mut outs = vec![inner[0].clone()];
        for (level, lateral) in inner.iter().enumerate().skip(1) {
            let (scope, channels) = (
                m.child("downsamples").item(level),
                self.in_channels[level - 1],
            );
            let below = conv.forward(scope, outs[level - 1].clone(), channels, Window::same(3, 2));
            outs.push(merge("bottom_up_blocks", level, [below, lateral.clone()]));
        }
        let output = |(level, x)| match (self.layer.is_next, m.child("out_convs").item(level)) {
            (true, m) => conv.forward(m, x, self.out_channels, Window::same(3, 1)),
            (false, m) => conv.module.pointwise(m, x, self.out_channels),
        };
        outs.into_iter().enumerate().map(output).collect()
    }
}
