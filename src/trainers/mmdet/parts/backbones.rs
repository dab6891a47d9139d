//! Reads the CSP backbones, Darknet, MobileNetV2 and VGG.

use super::advice::slider;
use super::keys::{check_keys, factor, layer_count, optional, positive_per_level, unmodelled};
use super::{Advice, layers};
use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::Backbone;
use crate::models::mmdet::conv_module::ConvModule;
use crate::models::mmdet::csp::{CspBackbone, CspFamily, CspLayer};
use crate::models::mmdet::darknet::{self, Darknet};
use crate::models::mmdet::mobilenet::{self, MobileNet};
use crate::models::mmdet::ssd_vgg::{Vgg, VggPooling};
use crate::models::mmdet::stages::Stages;
use crate::trainers::Remedy;
use crate::trainers::common::usual_knobs::LIGHTER_BACKBONE;

/// The keys that `stages` reads.
const STAGE_KEYS: &[&str] = &[
    "out_indices",
    "frozen_stages",
    "conv_cfg",
    "norm_cfg",
    "act_cfg",
    "norm_eval",
];
/// MobileNetV2 cannot freeze its last convolution.
const MOST_FROZEN: usize = 7;

const FEWER_BLOCKS: Remedy = Remedy {
    helps: "Fewer blocks in each stage keep fewer feature maps.",
    costs: "Accuracy drops, and pretrained weights load only for the blocks that remain.",
    ..LIGHTER_BACKBONE
};

/// How one backbone names and counts its stages, and what its keys default to.
struct Layout {
    /// The stem counts as a stage.
    count: usize,
    stem_name: &'static str,
    stage_name: &'static str,
    /// The stage that `out_indices` calls 0.
    first_output: u64,
    /// The value of `frozen_stages` that freezes the stem alone.
    freezing_stem: i64,
    out_indices: &'static [u64],
    conv: ConvModule,
    norm_eval: bool,
}

fn stages(node: &Node, layout: Layout, advice: &mut Advice) -> Result<Stages> {
    let out_indices = node.wholes_or("out_indices", layout.out_indices)?;
    let last = layout.count as u64 - 1 - layout.first_output;
    if out_indices.is_empty() || out_indices.iter().any(|&index| index > last) {
        return Err(node.error(
            "has no such `out_indices`",
            format!("List stages from 0 to {last}"),
        ));
    }
    let frozen_stages = node.integer_or("frozen_stages", -1)?;
    let can_freeze = (layout.count - 1).min(MOST_FROZEN);
    advice.add_frozen_stages(node, layout.freezing_stem, can_freeze, frozen_stages);
    Ok(Stages {
        count: layout.count,
        stem_name: layout.stem_name,
        stage_name: layout.stage_name,
        outputs: out_indices
            .iter()
            .map(|index| index + layout.first_output)
            .collect(),
        frozen: (frozen_stages + 1 - layout.freezing_stem).max(0) as usize,
        conv: layers::conv_module(node, layout.conv)?,
        norm_eval: node.flag_or("norm_eval", layout.norm_eval)?,
    })
}

/// Reads what the `CSPLayer`s of a backbone or a neck have in common.
pub fn csp_layer(node: &Node) -> Result<CspLayer> {
    let conv = layers::conv(node, ConvModule::BN_SWISH)?;
    let is_next = node.kind()?.starts_with("CSPNeXt");
    Ok(CspLayer {
        family: if is_next {
            CspFamily::Next
        } else {
            CspFamily::Darknet
        },
        conv,
        expand_ratio: factor(node, "expand_ratio", 0.5)?,
        blocks: layer_count(node, "num_csp_blocks", 3)?,
        add_identity: false,
        channel_attention: false,
    })
}

pub fn csp(node: &Node, advice: &mut Advice) -> Result<Box<dyn Backbone>> {
    const KEYS: &[&str] = &["arch", "deepen_factor", "widen_factor", "use_depthwise"];
    let mut layer = csp_layer(node)?;
    let (spp_key, own_keys, conv): (_, &[&str], _) = match layer.family {
        // The misspelling is MMDetection's.
        CspFamily::Darknet => ("spp_kernal_sizes", &[], ConvModule::BN_SWISH),
        CspFamily::Next => (
            "spp_kernel_sizes",
            &["expand_ratio", "channel_attention"],
            ConvModule::BN_SILU,
        ),
    };
    check_keys(node, &[STAGE_KEYS, KEYS, &[spp_key], own_keys].concat())?;
    let channels: &[f64] = match node.text_or("arch", "P5")? {
        "P5" => &[64., 128., 256., 512., 1024.],
        "P6" => &[64., 128., 256., 512., 768., 1024.],
        _ => return Err(unmodelled(&node.get("arch")?)),
    };
    let deepen_factor = factor(node, "deepen_factor", 1.0)?;
    let layout = Layout {
        count: channels.len(),
        stem_name: "stem",
        stage_name: "stage",
        first_output: 0,
        freezing_stem: 0,
        out_indices: &[2, 3, 4],
        conv,
        norm_eval: false,
    };
    let stages = stages(node, layout, advice)?;
    layer.channel_attention = node.flag_or("channel_attention", layer.family == CspFamily::Next)?;

    let path = node.key_of("deepen_factor");
    advice.add_knob(move |_| {
        let factors = [0.167, 0.33, 0.67, 1.0, 1.33];
        slider(
            "Backbone depth",
            "deepen_factor",
            &path,
            &factors,
            deepen_factor,
            FEWER_BLOCKS,
        )
    });
    Ok(Box::new(CspBackbone {
        stages,
        layer,
        channels,
        widen_factor: factor(node, "widen_factor", 1.0)?,
        deepen_factor,
        spp_kernels: optional(node, spp_key, positive_per_level)?.unwrap_or_else(|| vec![5, 9, 13]),
    }))
}

pub fn darknet(node: &Node, advice: &mut Advice) -> Result<Box<dyn Backbone>> {
    check_keys(node, &[STAGE_KEYS, &["depth"]].concat())?;
    if node.whole_or("depth", 53)? != 53 {
        return Err(node
            .get("depth")?
            .error("is not the depth of a Darknet", "Use 53"));
    }
    let layout = Layout {
        count: darknet::BLOCKS.len(),
        stem_name: "conv1",
        stage_name: "conv_res_block",
        first_output: 0,
        freezing_stem: 1,
        out_indices: &[3, 4, 5],
        conv: ConvModule::BN_LEAKY_RELU,
        norm_eval: true,
    };
    let stages = stages(node, layout, advice)?;
    Ok(Box::new(Darknet { stages }))
}

pub fn mobilenet(node: &Node, advice: &mut Advice) -> Result<Box<dyn Backbone>> {
    check_keys(node, &[STAGE_KEYS, &["widen_factor", "with_cp"]].concat())?;
    let layout = Layout {
        count: mobilenet::STAGE_COUNT,
        stem_name: "conv1",
        stage_name: "layer",
        first_output: 1,
        freezing_stem: 0,
        out_indices: &[1, 2, 4, 7],
        conv: ConvModule::BN_RELU6,
        norm_eval: false,
    };
    let network = MobileNet {
        stages: stages(node, layout, advice)?,
        widen_factor: factor(node, "widen_factor", 1.0)?,
        with_cp: node.flag_or("with_cp", false)?,
    };
    advice.add_checkpointing(node, network.with_cp);
    Ok(Box::new(network))
}

pub fn vgg(node: &Node, _: &mut Advice) -> Result<Box<dyn Backbone>> {
    const KEYS: &[&str] = &[
        "depth",
        "with_last_pool",
        "ceil_mode",
        "out_indices",
        "out_feature_indices",
        "input_size",
        "l2_norm_scale",
    ];
    check_keys(node, KEYS)?;
    let depth = node.get("depth")?;
    let Some(stages) = Vgg::stages_of_depth(depth.as_whole()?) else {
        return Err(depth.error("is not the depth of a VGG", "Use 11, 13, 16 or 19"));
    };
    let pooling = VggPooling {
        ceil_mode: node.flag_or("ceil_mode", true)?,
        with_last_pool: node.flag_or("with_last_pool", false)?,
    };
    let features = Vgg::features(stages, pooling);
    let out_feature_indices = node.wholes_or("out_feature_indices", &[22, 34])?;
    let count = features.len() as u64;
    if out_feature_indices.iter().all(|&index| index >= count) {
        return Err(node.error(
            "has no such `out_feature_indices`",
            format!("List layers below {count}"),
        ));
    }
    Ok(Box::new(Vgg {
        features,
        out_feature_indices,
    }))
}
