//! Reads `SwinTransformer`.

use super::keys::{check_keys, check_type_if_set, layer_count, level_count, optional, unmodelled};
use super::{Advice, layers};
use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::Backbone;
use crate::models::mmdet::conv_module::Activation;
use crate::models::mmdet::swin::{BlockOptions, Swin, SwinStage};
use crate::tensor::Operator;

const KEYS: &[&str] = &[
    "pretrain_img_size",
    "embed_dims",
    "patch_size",
    "window_size",
    "mlp_ratio",
    "depths",
    "num_heads",
    "strides",
    "out_indices",
    "qkv_bias",
    "qk_scale",
    "patch_norm",
    "drop_rate",
    "attn_drop_rate",
    "drop_path_rate",
    "use_abs_pos_embed",
    "act_cfg",
    "norm_cfg",
    "with_cp",
    "convert_weights",
    "frozen_stages",
];
/// The blocks of each stage that can be modelled, where `depths` does not say.
const DEFAULT_DEPTHS: [usize; 5] = [2, 2, 6, 2, 2];

pub fn read(node: &Node, advice: &mut Advice) -> Result<Box<dyn Backbone>> {
    check_keys(node, KEYS)?;
    check_type_if_set(node, "norm_cfg", &["LN"])?;
    let patch_size = node.positive_or("patch_size", 4)?;
    let usual_strides = [patch_size, 2, 2, 2, 2];
    let strides = node.wholes_or("strides", &usual_strides)?;
    if strides
        .iter()
        .zip(usual_strides)
        .any(|(&stride, usual)| stride != usual)
    {
        return Err(unmodelled(&node.get("strides")?));
    }
    if node.flag_or("use_abs_pos_embed", false)? {
        return Err(unmodelled(&node.get("use_abs_pos_embed")?));
    }
    let stages = stages(node)?;
    let out_indices = node.wholes_or("out_indices", &[0, 1, 2, 3])?;
    if out_indices
        .iter()
        .all(|&index| index >= stages.len() as u64)
    {
        return Err(node.error(
            "has no stage among its `out_indices`",
            "List at least one, counted from 0",
        ));
    }
    let network = Swin {
        frozen_stages: node.integer_or("frozen_stages", -1)?,
        with_cp: node.flag_or("with_cp", false)?,
        embed_dims: node.positive_or("embed_dims", 96)?,
        patch_size,
        patch_norm: node.flag_or("patch_norm", true)?,
        stages,
        block: block_options(node)?,
        out_indices,
    };
    advice.add_frozen_stages(node, 0, network.stages.len(), network.frozen_stages);
    advice.add_checkpointing(node, network.with_cp);
    Ok(Box::new(network))
}

fn stages(node: &Node) -> Result<Vec<SwinStage>> {
    let count = optional(node, "depths", level_count)?.unwrap_or(4);
    if count > DEFAULT_DEPTHS.len() {
        return Err(unmodelled(&node.get("depths")?));
    }
    let stage = |index: usize| {
        Ok(SwinStage {
            blocks: layer_count(node, &format!("depths.{index}"), DEFAULT_DEPTHS[index])?,
            heads: node.positive_or(&format!("num_heads.{index}"), 3 << index)?,
        })
    };
    (0..count).map(stage).collect()
}

fn block_options(node: &Node) -> Result<BlockOptions> {
    let gelu = Activation::Copying(Operator::Gelu);
    Ok(BlockOptions {
        window_size: node.positive_or("window_size", 7)?,
        mlp_ratio: node.positive_or("mlp_ratio", 4)?,
        activation: optional(node, "act_cfg", layers::activation)?.unwrap_or(gelu),
        qkv_bias: node.flag_or("qkv_bias", true)?,
        has_dropout: node.number_or("drop_rate", 0.0)? > 0.0,
        has_attention_dropout: node.number_or("attn_drop_rate", 0.0)? > 0.0,
        has_drop_path: node.number_or("drop_path_rate", 0.1)? > 0.0,
    })
}
