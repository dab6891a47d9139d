//! `SwinTransformer` (Liu et al., 2021).

use super::conv_module::Activation;
use super::keys::{by_type, layers, levels, only, unmodelled};
use super::{Advice, Backbone, FrozenStages, Lever, Part};
use crate::config::Node;
use crate::error::Result;
use crate::models::transformer::ffn;
use crate::tensor::{ConvOptions, DType, Operator, Scope, Tensor, Window};

const KEYS: &str = "pretrain_img_size embed_dims patch_size window_size mlp_ratio depths num_heads strides out_indices \
    qkv_bias qk_scale patch_norm drop_rate attn_drop_rate drop_path_rate use_abs_pos_embed act_cfg norm_cfg with_cp \
    convert_weights frozen_stages";
const MOST_STAGES: usize = 5;

struct Swin {
    embed_dims: u64,
    patch_size: u64,
    patch_norm: bool,
    /// The blocks and the heads of each stage.
    stages: Vec<(usize, u64)>,
    block: Block,
    out_indices: Vec<u64>,
    with_cp: bool,
    checkpointing: Lever,
    frozen: FrozenStages,
}

#[derive(Clone, Copy)]
struct Block {
    /// The (height, width) of the map that the tokens come from.
    size: [u64; 2],
    heads: u64,
    window: u64,
    shifts: bool,
    mlp_ratio: u64,
    activation: Activation,
    qkv_bias: bool,
    drops: bool,
    drops_attention: bool,
    drops_path: bool,
}

pub(super) fn read(node: &Node) -> Result<Box<dyn Backbone>> {
    only(node, KEYS)?;
    node.find("norm_cfg")?
        .map(|norm| by_type(&norm, &[("LN", ())]))
        .transpose()?;
    let patch_size = node.positive_or("patch_size", 4)?;
    if node
        .wholes_or("strides", &[patch_size, 2])?
        .iter()
        .zip([patch_size, 2, 2, 2, 2])
        .any(|(&stride, usual)| stride != usual)
    {
        return Err(unmodelled(&node.get("strides")?));
    }
    if node.flag_or("use_abs_pos_embed", false)? {
        return Err(unmodelled(&node.get("use_abs_pos_embed")?));
    }
    let count = node.find("depths")?.map_or(Ok(4), |depths| {
        levels(&depths, |_| Ok(())).map(|all| all.len())
    })?;
    if count > MOST_STAGES {
        return Err(unmodelled(&node.get("depths")?));
    }
    let stage = |index: usize| {
        let blocks = layers(node, &format!("depths.{index}"), [2, 2, 6, 2, 2][index])?;
        Ok((
            blocks,
            node.positive_or(&format!("num_heads.{index}"), 3 << index)?,
        ))
    };
    let out_indices = node.wholes_or("out_indices", &[0, 1, 2, 3])?;
    if !out_indices.iter().any(|&index| index < count as u64) {
        return Err(node.error(
            "has no stage among its `out_indices`",
            "List at least one, counted from 0",
        ));
    }
    let (frozen_stages, with_cp) = (
        node.integer_or("frozen_stages", -1)?,
        node.flag_or("with_cp", false)?,
    );
    Ok(Box::new(Swin {
        embed_dims: node.positive_or("embed_dims", 96)?,
        patch_size,
        patch_norm: node.flag_or("patch_norm", true)?,
        stages: (0..count).map(stage).collect::<Result<_>>()?,
        block: Block {
            size: [0; 2],
            heads: 1,
            window: node.positive_or("window_size", 7)?,
            shifts: false,
            mlp_ratio: node.positive_or("mlp_ratio", 4)?,
            activation: node
                .find("act_cfg")?
                .map_or(Ok(Activation::Copying(Operator::Silu)), |cfg| {
                    Activation::read(&cfg)
                })?,
            qkv_bias: node.flag_or("qkv_bias", true)?,
            drops: node.number_or("drop_rate", 0.0)? > 0.0,
            drops_attention: node.number_or("attn_drop_rate", 0.0)? > 0.0,
            drops_path: node.number_or("drop_path_rate", 0.1)? > 0.0,
        },
        out_indices,
        with_cp,
        checkpointing: Lever::with_cp(node.key_of("with_cp"), with_cp),
        frozen: FrozenStages {
            path: node.key_of("frozen_stages"),
            stem: 0,
            stages: count as i64,
            current: frozen_stages,
        },
    }))
}

impl Part for Swin {
    fn advise(&self, advice: &mut Advice) {
        advice.levers.push(self.checkpointing.clone());
        advice.frozen = Some(self.frozen.clone());
    }
}

impl Backbone for Swin {
    fn forward(&self, m: Scope, images: &Tensor) -> Vec<Tensor> {
        let (embed, batch) = (
            m.child("patch_embed").frozen_if(self.frozen.current >= 0),
            images.shape()[0],
        );
        let norm = |m: Scope, x: Tensor| {
            if self.patch_norm {
                x.layer_norm(m.child("norm"))
            } else {
                x
            }
        };
        let options = ConvOptions::biased(Window::tiled(self.patch_size));
        let mut x = padded(images.clone(), self.patch_size).conv2d(embed, self.embed_dims, options);
        let mut size = [x.shape()[2], x.shape()[3]];
        x = norm(embed, x.flatten(2).transpose(1, 2)).dropout_if(m, self.block.drops);

        let mut outs = Vec::new();
        for (index, &(blocks, heads)) in self.stages.iter().enumerate() {
            let (m, channels) = (
                m.child("stages")
                    .item(index)
                    .frozen_if(self.frozen.current > index as i64),
                x.shape()[2],
            );
            let out = (0..blocks).fold(x.clone(), |x, number| {
                let block = Block {
                    size,
                    heads,
                    shifts: number % 2 == 1,
                    ..self.block
                };
                let forward = move |m: Scope, x| block.forward(m, x);
                if self.with_cp {
                    m.child("blocks").item(number).checkpoint(x, forward)
                } else {
                    forward(m.child("blocks").item(number), x)
                }
            });
            let as_map = move |tokens: Tensor| {
                tokens
                    .reshape([batch, size[0], size[1], channels])
                    .permute(&[0, 3, 1, 2])
            };
            if index + 1 < self.stages.len() {
                size = size.map(|side| side.div_ceil(2));
                let merged = padded(as_map(out.clone()), 2).copy_as([
                    batch,
                    4 * channels,
                    size[0] * size[1],
                ]);
                x = norm(m.child("downsample"), merged.transpose(1, 2)).linear(
                    m.child("downsample"),
                    2 * channels,
                    false,
                );
            }
            if self.out_indices.contains(&(index as u64)) {
                outs.push(as_map(out.layer_norm(m.child("norm"))).contiguous());
            }
        }
        outs
    }
}

/// `AdaptivePadding`.
fn padded(map: Tensor, multiple: u64) -> Tensor {
    let whole = |axis: usize| map.shape()[axis].next_multiple_of(multiple);
    let shape = map.shape().with(2, whole(2)).with(3, whole(3));
    if shape == map.shape() {
        map
    } else {
        map.copy_as(shape)
    }
}

impl Block {
    fn forward(self, m: Scope, x: Tensor) -> Tensor {
        let drop_path = |x: Tensor| match self.drops_path && m.is_training() {
            true => x.clone().map(Operator::Scale).map(Operator::Scale),
            false => x,
        };
        let mixed =
            drop_path(self.shifted_windows(m, x.clone().layer_norm(m.child("norm1")))) + x.clone();
        let (normed, hidden) = (
            mixed.clone().layer_norm(m.child("norm2")),
            x.shape()[2].saturating_mul(self.mlp_ratio),
        );
        mixed
            + drop_path(ffn(
                m.child("ffn"),
                normed.clone(),
                hidden,
                self.drops,
                |x| self.activation.forward(x),
            ))
    }

    /// `ShiftWindowMSA`.
    fn shifted_windows(self, m: Scope, x: Tensor) -> Tensor {
        let (batch, channels, side) = (x.shape()[0], x.shape()[2], self.window);
        let ([rows, columns], area) = (self.size.map(|length| length.div_ceil(side)), side * side);
        let whole = [batch, rows * side, columns * side, channels];
        let roll = |x: &Tensor| {
            if self.shifts {
                x.clone().copy_as(whole).copy_as(whole)
            } else {
                x.clone()
            }
        };
        let swap = |x: &Tensor, shape: [u64; 6]| {
            x.clone()
                .reshape(shape)
                .permute(&[0, 1, 3, 2, 4, 5])
                .contiguous()
        };

        let query = x.clone().copy_as(whole);
        let shifted_query = roll(&query);
        let _mask = self
            .shifts
            .then(|| x.torch().empty([rows * columns, area, area], DType::F32));
        let windows = swap(&shifted_query, [batch, rows, side, columns, side, channels]);
        let attended = self.attention(
            m,
            windows
                .clone()
                .reshape([batch * rows * columns, area, channels]),
        );
        let shifted = swap(&attended, [batch, rows, columns, side, side, channels]).reshape(whole);
        let out = roll(&shifted);
        match [whole[1], whole[2]] == self.size {
            true => out.reshape(x.shape()),
            false => out
                .narrow(1, self.size[0])
                .narrow(2, self.size[1])
                .contiguous()
                .reshape(x.shape()),
        }
    }

    /// `WindowMSA`.
    fn attention(self, m: Scope, x: Tensor) -> Tensor {
        let (torch, shape, heads) = (x.torch(), x.shape(), self.heads);
        let (windows, area, channels) = (shape[0], shape[1], shape[2]);
        let qkv = x.clone().linear(
            m.child("attn").child("w_msa").child("qkv"),
            3 * channels,
            self.qkv_bias,
        );
        let qkv = qkv
            .reshape([windows, area, 3, heads, channels / heads])
            .permute(&[2, 0, 3, 1, 4]);
        let [q, k, v] = [(); 3].map(|()| qkv.clone().select(0));
        let q = q.map(Operator::Scale);
        let mut attn = q.clone().matmul(k.transpose(2, 3));

        m.buffer("relative_position_index", [area, area], DType::I64);
        let table = m.parameter(
            "relative_position_bias_table",
            [(2 * self.window - 1).pow(2), heads],
        );
        attn = attn + table.copy_as([1, heads, area, area]);
        if self.shifts {
            attn = attn + torch.empty([1], DType::F32);
        }
        attn = attn.softmax().dropout_if(m, self.drops_attention);
        let mixed = attn.clone().matmul(v).transpose(1, 2).reshape(shape);
        mixed
            .linear(m.child("attn").child("w_msa").child("proj"), channels, true)
            .dropout_if(m, self.drops)
    }
}
