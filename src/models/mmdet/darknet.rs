//! `Darknet` and `YOLOV3Neck` (Redmon and Farhadi, 2018).

use super::blocks::doubled;
use super::conv_module::ConvModule;
use super::keys::{has_channels, levels, only};
use super::stages::{self, Layout, Stages};
use super::{Advice, Backbone, Neck, Part};
use crate::config::Node;
use crate::error::Result;
use crate::tensor::{Operator, Scope, Tensor, Window};

/// Residual blocks in the stem and in each stage of Darknet-53.
const BLOCKS: [usize; 6] = [0, 1, 2, 8, 8, 4];

struct Darknet(Stages);

pub(super) fn read(node: &Node) -> Result<Box<dyn Backbone>> {
    only(node, &format!("{} depth", stages::KEYS))?;
    if node.whole_or("depth", 53)? != 53 {
        return Err(node
            .get("depth")?
            .error("is not the depth of a Darknet", "Use 53"));
    }
    let layout = Layout {
        names: ["conv1", "conv_res_block"],
        count: BLOCKS.len(),
        first_output: 0,
        freezing_stem: 1,
        out_indices: &[3, 4, 5],
        conv: ConvModule::LEAKY,
        norm_eval: true,
    };
    Ok(Box::new(Darknet(Stages::read(node, layout)?)))
}

impl Part for Darknet {
    fn advise(&self, advice: &mut Advice) {
        advice.frozen = Some(self.0.freezing.clone());
    }
}

impl Backbone for Darknet {
    fn forward(&self, m: Scope, images: &Tensor) -> Vec<Tensor> {
        self.0.forward(m, images, |m, stage, conv, x| {
            let channels = 32 << stage;
            let x = conv.forward(
                m.child("conv"),
                x,
                channels,
                Window::same(3, if stage == 0 { 1 } else { 2 }),
            );
            (0..BLOCKS[stage]).fold(x, |x, block| {
                let out = conv.pointwise(m.item(block).child("conv1"), x.clone(), channels / 2);
                conv.forward(
                    m.item(block).child("conv2"),
                    out,
                    channels,
                    Window::same(3, 1),
                ) + x
            })
        })
    }
}

/// Its lists start at the smallest map.
struct YoloNeck {
    in_channels: Vec<u64>,
    out_channels: Vec<u64>,
    conv: ConvModule,
}

pub(super) fn neck(node: &Node) -> Result<Box<dyn Neck>> {
    only(
        node,
        "num_scales in_channels out_channels conv_cfg norm_cfg act_cfg",
    )?;
    let channels = |key| levels(&node.get(key)?, |channels| channels.as_positive());
    let (in_channels, out_channels) = (channels("in_channels")?, channels("out_channels")?);
    if in_channels.len() != out_channels.len() {
        return Err(node.error(
            "has unequally many `in_channels` and `out_channels`",
            "Give one of each a scale",
        ));
    }
    Ok(Box::new(YoloNeck {
        in_channels,
        out_channels,
        conv: ConvModule::LEAKY.configured(node)?,
    }))
}

impl Part for YoloNeck {}

impl Neck for YoloNeck {
    fn forward(&self, m: Scope, inputs: &[Tensor]) -> Vec<Tensor> {
        let inputs: Vec<Tensor> = inputs.iter().rev().cloned().collect();
        if !has_channels(&inputs, "model.neck.in_channels", &self.in_channels) {
            return inputs;
        }
        let mut outs: Vec<Tensor> = Vec::new();
        for (scale, (x, &channels)) in inputs.iter().zip(&self.out_channels).enumerate() {
            let m = m.item(scale);
            let joined = outs.last().map_or(x.clone(), |above| {
                let above = self
                    .conv
                    .pointwise(m.child("conv"), above.clone(), channels);
                Tensor::cat(&[doubled(above, Operator::UpsampleNearest), x.clone()], 1)
            });
            outs.push((0..5).fold(joined.clone(), |x, layer| {
                match layer % 2 {
                    0 => self.conv.pointwise(m.item(layer), x, channels),
                    _ => self
                        .conv
                        .forward(m.item(layer), x, 2 * channels, Window::same(3, 1)),
                }
            }));
        }
        outs
    }
}
