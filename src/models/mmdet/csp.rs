//! YOLOX's `CSPDarknet` (Ge et al., 2021) and RTMDet's `CSPNeXt` (Lyu et al., 2022), with their necks.

use super::blocks::{Conv, predictor};
use super::conv_module::ConvModule;
use super::maps::{check_channels, doubled};
use super::stages::Stages;
use super::{Backbone, Neck};
use crate::tensor::{Operator, Scope, Tensor, Window};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CspFamily {
    /// YOLOX's, with `DarknetBottleneck` blocks.
    Darknet,
    /// RTMDet's, with `CSPNeXtBlock` blocks.
    Next,
}

/// `CSPLayer`.
#[derive(Clone, Copy)]
pub struct CspLayer {
    pub family: CspFamily,
    pub conv: Conv,
    pub expand_ratio: f64,
    pub blocks: usize,
    pub add_identity: bool,
    pub channel_attention: bool,
}

impl CspLayer {
    fn forward(self, m: Scope, x: Tensor, out_channels: u64) -> Tensor {
        let conv = self.conv.module;
        let mid_channels = (out_channels as f64 * self.expand_ratio) as u64;
        let short = conv.pointwise(m.child("short_conv"), x.clone(), mid_channels);
        let mut main = conv.pointwise(m.child("main_conv"), x.clone(), mid_channels);
        for index in 0..self.blocks {
            main = self.block(m.child("blocks").item(index), main);
        }
        let parts = [main, short];
        let mut joined = Tensor::cat(&parts, 1);
        if self.channel_attention {
            // `ChannelAttention`
            let pooled = joined.clone().interpolate(Operator::Mean, [1, 1]);
            // Its hard sigmoid saves what a hard swish does.
            let weights = predictor(m.child("attention"), &pooled, 2 * mid_channels, 1)
                .map_in_place(Operator::Hardswish);
            joined = joined * weights;
        }
        conv.pointwise(m.child("final_conv"), joined, out_channels)
    }

    fn block(self, m: Scope, x: Tensor) -> Tensor {
        let plain = Conv {
            separable: false,
            ..self.conv
        };
        let separable = Conv {
            separable: true,
            ..self.conv
        };
        let convs_and_kernels = match self.family {
            CspFamily::Darknet => [(plain, 1), (self.conv, 3)],
            CspFamily::Next => [(self.conv, 3), (separable, 5)],
        };
        let channels = x.shape()[1];
        let mut out = x.clone();
        for (index, (conv, kernel)) in convs_and_kernels.into_iter().enumerate() {
            out = conv.forward(
                m.numbered("conv", index + 1),
                out,
                channels,
                Window::same(kernel, 1),
            );
        }
        if self.add_identity { out + x } else { out }
    }
}

pub struct CspBackbone {
    pub stages: Stages,
    pub layer: CspLayer,
    /// The channels of the stem and of each stage, before `widen_factor` scales them.
    pub channels: &'static [f64],
    pub widen_factor: f64,
    pub deepen_factor: f64,
    pub spp_kernels: Vec<u64>,
}

impl CspBackbone {
    fn stem(&self, m: Scope, conv: ConvModule, x: Tensor, channels: u64) -> Tensor {
        match self.layer.family {
            // `Focus` turns each 2×2 patch of pixels into channels.
            CspFamily::Darknet => {
                let patches = [0, 1, 2, 3]
                    .map(|corner| x.clone().alternate(2, corner % 2).alternate(3, corner / 2));
                conv.forward(m, Tensor::cat(&patches, 1), channels, Window::same(3, 1))
            }
            CspFamily::Next => {
                let x = conv.forward(m.item(0), x, channels / 2, Window::same(3, 2));
                let x = conv.forward(m.item(1), x, channels / 2, Window::same(3, 1));
                conv.forward(m.item(2), x, channels, Window::same(3, 1))
            }
        }
    }

    /// `SPPBottleneck`.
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

    /// The blocks of a stage, after `arch_settings`.
    fn blocks(&self, stage: usize) -> usize {
        let unscaled = match (stage, self.layer.family) {
            (2 | 3, CspFamily::Darknet) => 9.0,
            (2 | 3, CspFamily::Next) => 6.0,
            _ => 3.0,
        };
        let scaled: f64 = unscaled * self.deepen_factor;
        (scaled.round_ties_even() as usize).max(1)
    }

    fn stage(&self, m: Scope, stage: usize, module: ConvModule, x: Tensor) -> Tensor {
        let channels = (self.channels[stage] * self.widen_factor) as u64;
        if stage == 0 {
            return self.stem(m, module, x, channels);
        }
        let conv = Conv {
            module,
            ..self.layer.conv
        };
        let is_last = stage + 1 == self.channels.len();
        let mut x = conv.forward(m.item(0), x, channels, Window::same(3, 2));
        if is_last {
            x = self.spp(m.item(1), module, x);
        }
        let layer = CspLayer {
            conv,
            blocks: self.blocks(stage),
            add_identity: !is_last,
            ..self.layer
        };
        layer.forward(m.item(2), x, channels)
    }
}

impl Backbone for CspBackbone {
    fn forward(&self, m: Scope, images: &Tensor) -> Vec<Tensor> {
        self.stages.forward(m, images, |m, stage, module, x| {
            self.stage(m, stage, module, x)
        })
    }
}

/// `YOLOXPAFPN` and `CSPNeXtPAFPN`.
pub struct Pafpn {
    pub in_channels: Vec<u64>,
    pub out_channels: u64,
    pub layer: CspLayer,
}

impl Pafpn {
    /// Joins two maps of one level, and runs that level's `CSPLayer` on them.
    fn merge(&self, blocks: Scope, level: usize, parts: [Tensor; 2]) -> Tensor {
        self.layer.forward(
            blocks.item(level),
            Tensor::cat(&parts, 1),
            self.in_channels[level],
        )
    }

    fn top_down(&self, m: Scope, inputs: &[Tensor]) -> Vec<Tensor> {
        let conv = self.layer.conv.module;
        let mut inner = inputs.to_vec();
        for level in (1..inputs.len()).rev() {
            let below = level - 1;
            let reduce_layer = m.child("reduce_layers").item(level);
            inner[level] =
                conv.pointwise(reduce_layer, inner[level].clone(), self.in_channels[below]);
            let upsampled = doubled(inner[level].clone(), Operator::UpsampleNearest);
            inner[below] = self.merge(
                m.child("top_down_blocks"),
                below,
                [upsampled, inputs[below].clone()],
            );
        }
        inner
    }

    fn bottom_up(&self, m: Scope, inner: &[Tensor]) -> Vec<Tensor> {
        let conv = self.layer.conv;
        let mut outs = vec![inner[0].clone()];
        for (level, lateral) in inner.iter().enumerate().skip(1) {
            let below = level - 1;
            let downsample = m.child("downsamples").item(level);
            let downsampled = conv.forward(
                downsample,
                outs[below].clone(),
                self.in_channels[below],
                Window::same(3, 2),
            );
            outs.push(self.merge(
                m.child("bottom_up_blocks"),
                level,
                [downsampled, lateral.clone()],
            ));
        }
        outs
    }

    fn out_conv(&self, m: Scope, x: Tensor) -> Tensor {
        let conv = self.layer.conv;
        match self.layer.family {
            CspFamily::Darknet => conv.module.pointwise(m, x, self.out_channels),
            CspFamily::Next => conv.forward(m, x, self.out_channels, Window::same(3, 1)),
        }
    }
}

impl Neck for Pafpn {
    fn forward(&self, m: Scope, inputs: &[Tensor]) -> Vec<Tensor> {
        if !check_channels(inputs, "model.neck.in_channels", &self.in_channels) {
            return inputs.to_vec();
        }
        let inner = self.top_down(m, inputs);
        let outs = self.bottom_up(m, &inner);
        outs.into_iter()
            .enumerate()
            .map(|(level, x)| self.out_conv(m.child("out_convs").item(level), x))
            .collect()
    }
}
