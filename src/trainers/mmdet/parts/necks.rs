//! Reads the necks.

use super::backbones::csp_layer;
use super::keys::{
    check_keys, layer_count, per_level, positive_per_level, unequal_lengths, unmodelled,
};
use super::layers;
use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::Neck;
use crate::models::mmdet::conv_module::ConvModule;
use crate::models::mmdet::csp::{CspFamily, Pafpn};
use crate::models::mmdet::darknet::YoloNeck;
use crate::models::mmdet::fpn::{ChannelMapper, ExtraLevels, Fpn};
use crate::models::mmdet::ssd_vgg::{ExtraLayer, SsdNeck};
use crate::tensor::Window;

/// The keys that every neck has.
const KEYS: &[&str] = &[
    "in_channels",
    "out_channels",
    "conv_cfg",
    "norm_cfg",
    "act_cfg",
];

pub fn fpn(node: &Node) -> Result<Box<dyn Neck>> {
    const OWN_KEYS: &[&str] = &[
        "num_outs",
        "start_level",
        "end_level",
        "add_extra_convs",
        "extra_convs_on_inputs",
        "relu_before_extra_convs",
        "no_norm_on_lateral",
        "upsample_cfg",
    ];
    check_keys(node, &[KEYS, OWN_KEYS].concat())?;
    let in_channels = per_level(&node.get("in_channels")?, |channels| channels.as_whole())?;
    let start_level = node.whole_or("start_level", 0)? as usize;
    // A negative `end_level` stands for the last.
    let end = match usize::try_from(node.integer_or("end_level", -1)?) {
        Ok(end_level) => end_level + 1,
        Err(_) => in_channels.len(),
    };
    if start_level >= end || end > in_channels.len() {
        return Err(node.error(
            "has no such levels",
            "Correct `start_level` and `end_level`",
        ));
    }
    let extra_levels = extra_levels(node)?;
    let conv = layers::conv_module(node, ConvModule::LINEAR)?.copying();
    let mut lateral_conv = conv;
    if node.flag_or("no_norm_on_lateral", false)? {
        lateral_conv.norm = None;
    }
    Ok(Box::new(Fpn {
        in_channels: in_channels[start_level..end].into(),
        start_level,
        out_channels: node.positive("out_channels")?,
        num_outs: layer_count(node, "num_outs", 0)?,
        extra_levels,
        relu_before_extra_convs: node.flag_or("relu_before_extra_convs", false)?,
        lateral_conv,
        conv,
    }))
}

/// `add_extra_convs` is a word or a flag. In early releases of 2.x, a second flag goes with it.
fn extra_levels(fpn: &Node) -> Result<ExtraLevels> {
    if !fpn.flag_or("add_extra_convs", false)? {
        return Ok(ExtraLevels::Pooled);
    }
    let extra = fpn.get("add_extra_convs")?;
    match extra.as_text() {
        Ok("on_input") => Ok(ExtraLevels::OnInput),
        Ok("on_lateral") => Ok(ExtraLevels::OnLateral),
        Ok("on_output") => Ok(ExtraLevels::OnOutput),
        Ok(_) => Err(unmodelled(&extra)),
        Err(_) if fpn.flag_or("extra_convs_on_inputs", true)? => Ok(ExtraLevels::OnInput),
        Err(_) => Ok(ExtraLevels::OnOutput),
    }
}

pub fn channel_mapper(node: &Node) -> Result<Box<dyn Neck>> {
    check_keys(node, &[KEYS, &["kernel_size", "bias", "num_outs"]].concat())?;
    let defaults = ConvModule {
        bias: layers::bias(node, "bias")?,
        ..ConvModule::RELU
    };
    Ok(Box::new(ChannelMapper {
        in_channels: per_level(&node.get("in_channels")?, |channels| channels.as_whole())?,
        out_channels: node.positive("out_channels")?,
        kernel_size: node.positive_or("kernel_size", 3)?,
        num_outs: layer_count(node, "num_outs", 0)?,
        conv: layers::conv_module(node, defaults)?,
    }))
}

pub fn pafpn(node: &Node) -> Result<Box<dyn Neck>> {
    const OWN_KEYS: &[&str] = &["num_csp_blocks", "use_depthwise", "upsample_cfg"];
    let layer = csp_layer(node)?;
    let family_keys: &[&str] = match layer.family {
        CspFamily::Darknet => &[],
        CspFamily::Next => &["expand_ratio"],
    };
    check_keys(node, &[KEYS, OWN_KEYS, family_keys].concat())?;
    Ok(Box::new(Pafpn {
        in_channels: positive_per_level(&node.get("in_channels")?)?,
        out_channels: node.positive("out_channels")?,
        layer,
    }))
}

pub fn yolov3(node: &Node) -> Result<Box<dyn Neck>> {
    check_keys(node, &[KEYS, &["num_scales"]].concat())?;
    let in_channels = positive_per_level(&node.get("in_channels")?)?;
    let out_channels = positive_per_level(&node.get("out_channels")?)?;
    if in_channels.len() != out_channels.len() {
        return Err(unequal_lengths(node, "out_channels"));
    }
    let conv = layers::conv_module(node, ConvModule::BN_LEAKY_RELU)?;
    Ok(Box::new(YoloNeck {
        in_channels,
        out_channels,
        conv,
    }))
}

pub fn ssd(node: &Node) -> Result<Box<dyn Neck>> {
    const OWN_KEYS: &[&str] = &[
        "level_strides",
        "level_paddings",
        "l2_norm_scale",
        "last_kernel_size",
        "use_depthwise",
    ];
    check_keys(node, &[KEYS, OWN_KEYS].concat())?;
    let in_channels = positive_per_level(&node.get("in_channels")?)?;
    let out_channels = positive_per_level(&node.get("out_channels")?)?;
    // The norm is there by default, and `None` removes it.
    let has_l2_norm = match node.lookup("l2_norm_scale")? {
        Some(scale) => scale.as_flag()?,
        None => true,
    };
    let added = out_channels.get(in_channels.len()..).unwrap_or_default();
    let mut extra_layers = Vec::new();
    for (index, &channels) in added.iter().enumerate() {
        let is_last = index + 1 == added.len();
        let kernel = if is_last {
            node.positive_or("last_kernel_size", 3)?
        } else {
            3
        };
        let mut window = Window::same(kernel, node.positive(&format!("level_strides.{index}"))?);
        window.padding = [node.whole(&format!("level_paddings.{index}"))?; 2];
        extra_layers.push(ExtraLayer { channels, window });
    }
    let conv = layers::conv(node, ConvModule::RELU)?;
    Ok(Box::new(SsdNeck {
        in_channels,
        has_l2_norm,
        extra_layers,
        conv,
    }))
}
