//! `FPN` (Lin et al., 2017) and `ChannelMapper`.

use super::conv_module::ConvModule;
use super::keys::{has_channels, layers, levels, only, unmodelled};
use super::{Neck, Part};
use crate::config::Node;
use crate::error::Result;
use crate::tensor::{Operator, Scope, Tensor, Window};

const KEYS: &str = "in_channels out_channels num_outs start_level end_level add_extra_convs extra_convs_on_inputs \
                    relu_before_extra_convs no_norm_on_lateral conv_cfg norm_cfg act_cfg upsample_cfg";

/// What the levels above the backbone's are made from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extra {
    Pooled,
    OnInput,
    OnLateral,
    OnOutput,
}

struct Fpn {
    /// Only those of the levels that it uses.
    in_channels: Vec<u64>,
    start_level: usize,
    out_channels: u64,
    num_outs: usize,
    extra: Extra,
    relu_before_extra_convs: bool,
    lateral: ConvModule,
    conv: ConvModule,
}

pub(super) fn read(node: &Node) -> Result<Box<dyn Neck>> {
    only(node, KEYS)?;
    let in_channels = levels(&node.get("in_channels")?, |channels| channels.as_whole())?;
    let start_level = node.whole_or("start_level", 0)? as usize;
    let end = usize::try_from(node.integer_or("end_level", -1)?)
        .map_or(in_channels.len(), |last| last + 1);
    let used = in_channels
        .get(start_level..end)
        .filter(|used| !used.is_empty());
    let used = used.ok_or_else(|| {
        node.error(
            "has no such levels",
            "Correct `start_level` and `end_level`",
        )
    })?;
    let extra = match node.find("add_extra_convs")? {
        Some(extra) if extra.as_flag()? => match extra.as_text() {
            Ok("on_input") => Extra::OnInput,
            Ok("on_lateral") => Extra::OnLateral,
            Ok("on_output") => Extra::OnOutput,
            Ok(_) => return Err(unmodelled(&extra)),
            Err(_) if node.flag_or("extra_convs_on_inputs", true)? => Extra::OnInput,
            Err(_) => Extra::OnOutput,
        },
        _ => Extra::Pooled,
    };
    let conv = ConvModule::LINEAR.configured(node)?.copying();
    Ok(Box::new(Fpn {
        in_channels: used.into(),
        start_level,
        out_channels: node.positive("out_channels")?,
        num_outs: layers(node, "num_outs", 0)?,
        extra,
        relu_before_extra_convs: node.flag_or("relu_before_extra_convs", false)?,
        lateral: if node.flag_or("no_norm_on_lateral", false)? {
            ConvModule { norm: None, ..conv }
        } else {
            conv
        },
        conv,
    }))
}

impl Part for Fpn {}

impl Neck for Fpn {
    fn forward(&self, m: Scope, all: &[Tensor]) -> Vec<Tensor> {
        let used = self.in_channels.len();
        let inputs = all
            .get(self.start_level..self.start_level + used)
            .unwrap_or(all);
        if !has_channels(inputs, "model.neck.in_channels", &self.in_channels) {
            return all.into();
        }
        let lateral = |(level, x): (usize, &Tensor)| {
            self.lateral.forward(
                m.child("lateral_convs").item(level),
                x.clone(),
                self.out_channels,
                Window::same(1, 1),
            )
        };
        let mut laterals: Vec<Tensor> = inputs.iter().enumerate().map(lateral).collect();
        for level in (1..used).rev() {
            let below = laterals[level - 1].shape();
            let above = laterals[level]
                .clone()
                .interpolate(Operator::UpsampleNearest, [below[2], below[3]]);
            laterals[level - 1] = laterals[level - 1].clone() + above;
        }
        let conv = |level, x, stride| {
            self.conv.forward(
                m.child("fpn_convs").item(level),
                x,
                self.out_channels,
                Window::same(3, stride),
            )
        };
        let mut outs: Vec<Tensor> = laterals
            .iter()
            .enumerate()
            .map(|(level, x)| conv(level, x.clone(), 1))
            .collect();
        for level in used..self.num_outs {
            let last = outs[level - 1].clone();
            outs.push(match self.extra {
                Extra::Pooled => last.max_pool(Window::same(1, 2)),
                Extra::OnInput if level == used => conv(level, inputs[used - 1].clone(), 2),
                Extra::OnLateral if level == used => conv(level, laterals[used - 1].clone(), 2),
                _ if level > used && self.relu_before_extra_convs => {
                    conv(level, last.map(Operator::Relu), 2)
                }
                _ => conv(level, last, 2),
            });
        }
        outs
    }
}

struct ChannelMapper {
    in_channels: Vec<u64>,
    out_channels: u64,
    kernel_size: u64,
    num_outs: usize,
    conv: ConvModule,
}

pub(super) fn channel_mapper(node: &Node) -> Result<Box<dyn Neck>> {
    only(
        node,
        "in_channels out_channels kernel_size conv_cfg norm_cfg act_cfg bias num_outs",
    )?;
    let bias = node
        .find("bias")?
        .filter(|bias| bias.as_text().is_err())
        .map(|bias| bias.as_flag())
        .transpose()?;
    Ok(Box::new(ChannelMapper {
        in_channels: levels(&node.get("in_channels")?, |channels| channels.as_whole())?,
        out_channels: node.positive("out_channels")?,
        kernel_size: node.positive_or("kernel_size", 3)?,
        num_outs: layers(node, "num_outs", 0)?,
        conv: ConvModule {
            bias,
            ..ConvModule::RELU.configured(node)?
        },
    }))
}

impl Part for ChannelMapper {}

impl Neck for ChannelMapper {
    fn forward(&self, m: Scope, inputs: &[Tensor]) -> Vec<Tensor> {
        if !has_channels(inputs, "model.neck.in_channels", &self.in_channels) {
            return inputs.into();
        }
        let mut outs: Vec<Tensor> = Vec::new();
        for level in 0..self.num_outs.max(inputs.len()) {
            let (x, window) = match inputs.get(level) {
                Some(x) => (x, Window::same(self.kernel_size, 1)),
                None => (
                    inputs.get(level - 1).unwrap_or(&outs[level - 1]),
                    Window::same(3, 2),
                ),
            };
            outs.push(
                self.conv
                    .forward(m.item(level), x.clone(), self.out_channels, window),
            );
        }
        outs
    }
}
