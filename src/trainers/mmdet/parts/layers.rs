//! Reads the `conv_cfg`, `norm_cfg` and `act_cfg` that most parts have, and the layers that they describe.

use super::keys::{by_type, check_keys, check_type, layer_count};
use crate::config::Node;
use crate::error::Result;
use crate::models::deformable::Deformable;
use crate::models::mmdet::blocks::{Conv, Tower};
use crate::models::mmdet::conv_module::{Activation, ConvModule};
use crate::models::norm::Norm;
use crate::tensor::Operator;

const ACTIVATIONS: &[(&str, Activation)] = &[
    ("ReLU", Activation::RELU),
    ("LeakyReLU", Activation::InPlace(Operator::LeakyRelu)),
    ("ReLU6", Activation::InPlace(Operator::Relu6)),
    ("SiLU", Activation::InPlace(Operator::Silu)),
    ("ELU", Activation::InPlace(Operator::Elu)),
    ("GELU", Activation::Copying(Operator::Gelu)),
    ("Sigmoid", Activation::Copying(Operator::Sigmoid)),
    ("Tanh", Activation::Copying(Operator::Tanh)),
    ("Swish", Activation::Swish),
];

/// Reads an `act_cfg`.
pub fn activation(node: &Node) -> Result<Activation> {
    let activation = by_type(node, ACTIVATIONS)?;
    if node.flag_or("inplace", true)? {
        Ok(activation)
    } else {
        Ok(activation.copying())
    }
}

/// Reads a `norm_cfg`.
pub fn norm(node: &Node) -> Result<Norm> {
    check_type(node, &["BN", "BN2d", "SyncBN", "MMSyncBN", "GN"])?;
    check_keys(node, &["requires_grad", "eps", "momentum", "num_groups"])?;
    let trained = node.flag_or("requires_grad", true)?;
    if node.kind()? == "GN" {
        let groups = node.positive("num_groups")?;
        return Ok(Norm::Group { groups, trained });
    }
    Ok(Norm::Batch {
        trained,
        eval: false,
    })
}

/// Reads a `conv_cfg` or a `dcn`. `None` is a plain convolution.
pub fn deformable(node: &Node) -> Result<Option<Deformable>> {
    check_type(node, &["Conv2d", "Conv", "DCN", "DCNv2"])?;
    check_keys(
        node,
        &["deform_groups", "deformable_groups", "fallback_on_stride"],
    )?;
    let groups = node.positive_or("deform_groups", node.positive_or("deformable_groups", 1)?)?;
    if node.flag_or("fallback_on_stride", false)? {
        return Ok(None);
    }
    Ok(match node.kind()? {
        "DCN" => Some(Deformable {
            modulated: false,
            groups,
        }),
        "DCNv2" => Some(Deformable {
            modulated: true,
            groups,
        }),
        _ => None,
    })
}

/// The `defaults`, changed as the part's `conv_cfg`, `norm_cfg` and `act_cfg` say.
pub fn conv_module(part: &Node, defaults: ConvModule) -> Result<ConvModule> {
    Ok(ConvModule {
        deformable: overridden(part, "conv_cfg", Some(defaults.deformable), deformable)?.flatten(),
        norm: overridden(part, "norm_cfg", defaults.norm, norm)?,
        activation: overridden(part, "act_cfg", defaults.activation, activation)?,
        ..defaults
    })
}

/// A missing key keeps the `default`, but a key that is set to `None` removes the layer.
fn overridden<T>(
    part: &Node,
    key: &str,
    default: Option<T>,
    read: fn(&Node) -> Result<T>,
) -> Result<Option<T>> {
    match part.lookup(key)? {
        None => Ok(default),
        Some(cfg) if cfg.is_none() => Ok(None),
        Some(cfg) => read(&cfg).map(Some),
    }
}

/// Reads whether convolutions have a bias. `None` is `'auto'`.
pub fn bias(part: &Node, key: &str) -> Result<Option<bool>> {
    match part.find(key)? {
        Some(bias) if bias.as_text().is_err() => bias.as_flag().map(Some),
        _ => Ok(None),
    }
}

/// As `conv_module`, for a part that also has `use_depthwise`.
pub fn conv(part: &Node, defaults: ConvModule) -> Result<Conv> {
    Ok(Conv {
        module: conv_module(part, defaults)?,
        separable: part.flag_or("use_depthwise", false)?,
    })
}

/// Reads a head's `stacked_convs`.
pub fn tower(head: &Node, defaults: ConvModule, default_count: usize) -> Result<Tower> {
    let defaults = ConvModule {
        bias: bias(head, "conv_bias")?,
        ..defaults
    };
    let conv = conv(head, defaults)?;
    let last_deformable = if head.flag_or("dcn_on_last_conv", false)? {
        Some(Deformable {
            modulated: true,
            groups: 1,
        })
    } else {
        None
    };
    Ok(Tower {
        conv,
        last_deformable,
        count: layer_count(head, "stacked_convs", default_count)?,
        channels: head.positive_or("feat_channels", 256)?,
    })
}
