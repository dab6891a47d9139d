//! `SwinTransformer` (Liu et al., 2021).

use super::Backbone;
use super::conv_module::Activation;
use super::maps::size_of_map;
use crate::models::transformer::ffn;
use crate::tensor::{ConvOptions, DType, Operator, Scope, Tensor, Window};

pub struct Swin {
    pub embed_dims: u64,
    pub patch_size: u64,
    pub patch_norm: bool,
    pub stages: Vec<SwinStage>,
    pub block: BlockOptions,
    pub out_indices: Vec<u64>,
    pub with_cp: bool,
    /// -1 freezes nothing, 0 the patch embedding, and each further step one more stage.
    pub frozen_stages: i64,
}

#[derive(Clone, Copy)]
pub struct SwinStage {
    pub blocks: usize,
    pub heads: u64,
}

/// What the blocks of all stages have in common.
#[derive(Clone, Copy)]
pub struct BlockOptions {
    pub window_size: u64,
    pub mlp_ratio: u64,
    pub activation: Activation,
    pub qkv_bias: bool,
    pub has_dropout: bool,
    pub has_attention_dropout: bool,
    pub has_drop_path: bool,
}

impl Backbone for Swin {
    fn forward(&self, m: Scope, images: &Tensor) -> Vec<Tensor> {
        // `PatchEmbed`
        let embed = m.child("patch_embed").frozen_if(self.frozen_stages >= 0);
        let options = ConvOptions::biased(Window::tiled(self.patch_size));
        let mut x = padded(images.clone(), self.patch_size).conv2d(embed, self.embed_dims, options);
        let mut size = size_of_map(&x);
        x = self
            .patch_norm(embed, x.flatten(2).transpose(1, 2))
            .dropout_if(m, self.block.has_dropout);

        let mut outs = Vec::new();
        for (index, &stage) in self.stages.iter().enumerate() {
            let m = m
                .child("stages")
                .item(index)
                .frozen_if(self.frozen_stages > index as i64);
            let out_size = size;
            let out = self.blocks(m.child("blocks"), stage, x.clone(), out_size);
            if index + 1 < self.stages.len() {
                size = size.map(|side| side.div_ceil(2));
                x = self.merge_patches(m.child("downsample"), as_map(out.clone(), out_size), size);
            }
            if self.out_indices.contains(&(index as u64)) {
                outs.push(as_map(out.layer_norm(m.child("norm")), out_size).contiguous());
            }
        }
        outs
    }
}

impl Swin {
    fn patch_norm(&self, m: Scope, x: Tensor) -> Tensor {
        if self.patch_norm {
            x.layer_norm(m.child("norm"))
        } else {
            x
        }
    }

    /// The blocks of one `SwinBlockSequence`.
    fn blocks(&self, m: Scope, stage: SwinStage, mut x: Tensor, size: [u64; 2]) -> Tensor {
        for index in 0..stage.blocks {
            let block = Block {
                options: self.block,
                size,
                heads: stage.heads,
                shifts: index % 2 == 1,
            };
            x = if self.with_cp {
                m.item(index)
                    .checkpoint(x, move |m: Scope, x| block.forward(m, x))
            } else {
                block.forward(m.item(index), x)
            };
        }
        x
    }

    /// `PatchMerging` makes one token of each 2×2 patch. `height` and `width` count the patches.
    fn merge_patches(&self, m: Scope, map: Tensor, [height, width]: [u64; 2]) -> Tensor {
        let images = map.shape()[0];
        let channels = map.shape()[1];
        let unfolded = padded(map, 2).copy_as([images, 4 * channels, height * width]);
        self.patch_norm(m, unfolded.transpose(1, 2))
            .linear(m, 2 * channels, false)
    }
}

/// Views tokens of the shape (images, height × width, channels) as a feature map.
fn as_map(tokens: Tensor, [height, width]: [u64; 2]) -> Tensor {
    let shape = tokens.shape();
    tokens
        .reshape([shape[0], height, width, shape[2]])
        .permute(&[0, 3, 1, 2])
}

/// `AdaptivePadding`, which copies the map only if a side is not a multiple.
fn padded(map: Tensor, multiple: u64) -> Tensor {
    let [height, width] = size_of_map(&map).map(|side| side.next_multiple_of(multiple));
    let shape = map.shape().with(2, height).with(3, width);
    if shape == map.shape() {
        map
    } else {
        map.copy_as(shape)
    }
}

/// `SwinBlock`.
#[derive(Clone, Copy)]
struct Block {
    options: BlockOptions,
    /// The height and the width of the map that the tokens come from.
    size: [u64; 2],
    heads: u64,
    /// Whether its windows are shifted by half their size.
    shifts: bool,
}

impl Block {
    fn forward(self, m: Scope, x: Tensor) -> Tensor {
        let options = self.options;
        let attended = self.shifted_windows(m, x.clone().layer_norm(m.child("norm1")));
        let mixed = self.drop_path(m, attended) + x.clone();
        let normed = mixed.clone().layer_norm(m.child("norm2"));
        let hidden = x.shape()[2].saturating_mul(options.mlp_ratio);
        let fed = ffn(
            m.child("ffn"),
            normed.clone(),
            hidden,
            options.has_dropout,
            |x| options.activation.forward(x),
        );
        mixed + self.drop_path(m, fed)
    }

    /// MMCV's `drop_path` divides by the chance of keeping a sample, and multiplies by a mask.
    fn drop_path(self, m: Scope, x: Tensor) -> Tensor {
        if self.options.has_drop_path && m.is_training() {
            x.clone().map(Operator::Scale).map(Operator::Scale)
        } else {
            x
        }
    }

    /// `torch.roll` along both axes, which makes a copy for each.
    fn roll(self, x: &Tensor) -> Tensor {
        if self.shifts {
            x.clone().copy_as(x.shape()).copy_as(x.shape())
        } else {
            x.clone()
        }
    }

    /// `ShiftWindowMSA`.
    fn shifted_windows(self, m: Scope, x: Tensor) -> Tensor {
        let images = x.shape()[0];
        let channels = x.shape()[2];
        let side = self.options.window_size;
        let area = side * side;
        let [rows, columns] = self.size.map(|length| length.div_ceil(side));
        let padded_shape = [images, rows * side, columns * side, channels];

        // `F.pad` copies even where it adds nothing.
        let query = x.clone().copy_as(padded_shape);
        let shifted_query = self.roll(&query);
        let _attn_mask;
        if self.shifts {
            _attn_mask = x.torch().empty([rows * columns, area, area], DType::F32);
        }
        // `window_partition`
        let windows = swap_middle_axes(
            &shifted_query,
            [images, rows, side, columns, side, channels],
        );
        let attended = self.attention(
            m,
            windows
                .clone()
                .reshape([images * rows * columns, area, channels]),
        );
        // `window_reverse`
        let shifted = swap_middle_axes(&attended, [images, rows, columns, side, side, channels])
            .reshape(padded_shape);

        let mut out = self.roll(&shifted);
        let [height, width] = self.size;
        if [rows * side, columns * side] != self.size {
            out = out.narrow(1, height).narrow(2, width).contiguous();
        }
        out.reshape(x.shape())
    }

    /// `WindowMSA`.
    fn attention(self, m: Scope, x: Tensor) -> Tensor {
        let options = self.options;
        let heads = self.heads;
        let shape = x.shape();
        let windows = shape[0];
        let area = shape[1];
        let channels = shape[2];

        let qkv = x.clone().linear(
            m.child("attn").child("w_msa").child("qkv"),
            3 * channels,
            options.qkv_bias,
        );
        let qkv = qkv
            .reshape([windows, area, 3, heads, channels / heads])
            .permute(&[2, 0, 3, 1, 4]);
        let [q, k, v] = [(); 3].map(|()| qkv.clone().select(0));
        let q = q.map(Operator::Scale);
        let mut attn = q.clone().matmul(k.transpose(2, 3));

        m.buffer("relative_position_index", [area, area], DType::I64);
        let offsets = (2 * options.window_size - 1).pow(2);
        let bias_table = m.parameter("relative_position_bias_table", [offsets, heads]);
        attn = attn + bias_table.copy_as([1, heads, area, area]);
        if self.shifts {
            // Adding the mask makes a new tensor. The caller holds the mask itself.
            attn = attn + x.torch().empty([1], DType::F32);
        }
        attn = attn.softmax().dropout_if(m, options.has_attention_dropout);
        let mixed = attn.clone().matmul(v).transpose(1, 2).reshape(shape);
        mixed
            .linear(m.child("attn").child("w_msa").child("proj"), channels, true)
            .dropout_if(m, options.has_dropout)
    }
}

/// `x.view(shape).permute(0, 1, 3, 2, 4, 5).contiguous()`.
fn swap_middle_axes(x: &Tensor, shape: [u64; 6]) -> Tensor {
    x.clone()
        .reshape(shape)
        .permute(&[0, 1, 3, 2, 4, 5])
        .contiguous()
}
