//! RT-DETR's decoder (Zhao et al., 2023) and its loss, after Ultralytics' `RTDETRDecoder` and `models/utils`.

use super::releases::{LIMITS_DENOISING, MATCHES_BY_IMAGE};
use super::{Activation, FreeHead, Style};
use crate::bytes::Bytes;
use crate::models::transformer::Attention;
use crate::tensor::{ConvOptions, DType, Operator, Reduction, Scope, Tensor, Window};
use crate::version::Version;

/// `num_denoising`: an image's labels are repeated to about this many, each as a positive and a negative query.
const DENOISING: u64 = 100;
/// The matcher's blocks of one value for each query and label that live at once: five costs, and eight terms of GIoU.
const MATCHER_BLOCKS: u64 = 13;
/// The values that the L1 and GIoU losses of one box save for backward.
const SAVED_PER_BOX: u64 = 36;

/// `RTDETRDecoder`'s arguments, under its names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoder {
    /// Hidden channels.
    pub hd: u64,
    /// Queries.
    pub nq: u64,
    /// Sampling points on each level.
    pub ndp: u64,
    /// Attention heads.
    pub nh: u64,
    /// Layers.
    pub ndl: u64,
    pub d_ffn: u64,
}

/// Boxes and scores.
type Pair = [Tensor; 2];

/// What the queries attend to.
struct Memory {
    /// The positions of all levels, as (batch, positions, channels).
    feats: Tensor,
    /// How many positions each level has.
    lengths: Vec<u64>,
}

#[derive(Clone)]
pub struct Queries {
    /// As (layers, batch, queries, values). The denoising queries come first.
    decoded: Pair,
    /// What the encoder proposed, as (batch, queries, values).
    proposed: Pair,
    /// How many times each label is denoised.
    groups: u64,
    most_labels: u64,
    release: Version,
}

fn mlp(m: Scope, x: &Tensor, widths: &[u64], style: Style) -> Tensor {
    widths.iter().enumerate().fold(x.clone(), |x, (i, &width)| {
        let y = x.linear(m.child("layers").item(i), width, true);
        if i + 1 < widths.len() {
            style.activate(Activation::RELU, y)
        } else {
            y
        }
    })
}

/// `sigmoid(offsets + inverse_sigmoid(boxes))`.
fn refine(offsets: &Tensor, boxes: &Tensor) -> Tensor {
    let clamped = boxes.clone().map(Operator::Clamp);
    let odds =
        clamped.clone().map(Operator::Clamp) / clamped.map(Operator::Scale).map(Operator::Clamp);
    (offsets.clone() + odds.map(Operator::Log)).map(Operator::Sigmoid)
}

impl Decoder {
    pub const DEFAULT: Self = Self {
        hd: 256,
        nq: 300,
        ndp: 4,
        nh: 8,
        ndl: 6,
        d_ffn: 1024,
    };

    pub(super) fn forward(
        self,
        m: Scope,
        maps: &[Tensor],
        head: &FreeHead,
        most_labels: u64,
    ) -> Queries {
        let torch = maps[0].torch();
        let batch = maps[0].shape()[0];
        let memory = self.encoder_input(m, maps);

        // Older releases denoised every label, so the attention grew with the square of their number.
        let denoised = if head.style.release >= LIMITS_DENOISING {
            most_labels.min(DENOISING)
        } else {
            most_labels
        };
        let groups = if m.is_training() && denoised > 0 {
            (DENOISING / denoised).max(1)
        } else {
            0
        };
        let class_embed = m
            .child("denoising_class_embed")
            .weight([head.classes, self.hd]);
        let (mut embed, proposed) = self.propose(m, &memory.feats, head);
        let mut _attn_mask = None;
        if groups > 0 {
            let noisy = torch
                .empty([batch, 2 * groups * denoised, self.hd], DType::F32)
                .made_from(&[&class_embed], &[], Bytes::ZERO);
            embed = Tensor::cat(&[noisy, embed], 1);
            let count = embed.shape()[1];
            _attn_mask = Some(torch.empty([count, count], DType::Bool));
        }
        Queries {
            decoded: self.decode(m, &embed, &memory, head),
            proposed,
            groups,
            most_labels,
            release: head.style.release,
        }
    }

    /// `_get_encoder_input`.
    fn encoder_input(self, m: Scope, maps: &[Tensor]) -> Memory {
        let project = |(i, x): (usize, &Tensor)| {
            let m = m.child("input_proj").item(i);
            x.clone()
                .conv2d(m.item(0), self.hd, ConvOptions::plain(Window::tiled(1)))
                .batch_norm(m.item(1), m.is_training())
                .flatten(2)
                .transpose(1, 2)
        };
        let levels: Vec<Tensor> = maps.iter().enumerate().map(project).collect();
        Memory {
            feats: Tensor::cat(&levels, 1),
            lengths: levels.iter().map(|level| level.shape()[1]).collect(),
        }
    }

    /// `DeformableTransformerDecoder`: the predictions of every layer while training, and else of the last.
    fn decode(self, m: Scope, embed: &Tensor, memory: &Memory, head: &FreeHead) -> Pair {
        let style = head.style;
        let layers = self.ndl as usize;
        let mut boxes = embed.torch().empty(embed.shape().with(2, 4), DType::F32);
        let mut output = embed.clone();
        let mut all_boxes = Vec::new();
        let mut all_scores = Vec::new();
        for i in 0..layers {
            let reference = boxes.clone().detach();
            let position = mlp(
                m.child("query_pos_head"),
                &reference,
                &[2 * self.hd, self.hd],
                style,
            );
            let layer = m.child("decoder").child("layers").item(i);
            output = self.layer(layer, output, position, memory, style);
            let offsets = mlp(
                m.child("dec_bbox_head").item(i),
                &output,
                &[self.hd, self.hd, 4],
                style,
            );
            let refined = refine(&offsets, &reference);
            if m.is_training() || i + 1 == layers {
                let score_head = m.child("dec_score_head").item(i);
                all_scores.push(output.clone().linear(score_head, head.classes, true));
                // After the first layer, the boxes for the loss are refined again, with a gradient to the last ones.
                all_boxes.push(if i == 0 {
                    refined.clone()
                } else {
                    refine(&offsets, &boxes)
                });
            }
            boxes = refined;
        }
        [Tensor::stack(&all_boxes, 0), Tensor::stack(&all_scores, 0)]
    }

    /// The features of the positions with the highest scores, and their boxes and scores.
    fn propose(self, m: Scope, feats: &Tensor, head: &FreeHead) -> (Tensor, Pair) {
        let batch = feats.shape()[0];
        let positions = feats.shape()[1];
        let output = m.child("enc_output");
        let valid = feats.torch().empty([1, positions, 1], DType::Bool) * feats.clone();
        let features = valid
            .linear(output.item(0), self.hd, true)
            .layer_norm(output.item(1));
        let scores = features
            .clone()
            .linear(m.child("enc_score_head"), head.classes, true);
        drop(scores.clone().max(2));
        let best = feats
            .torch()
            .empty([2, batch, self.nq.min(positions)], DType::I64);
        let chosen = features.clone().index(&best);
        let offsets = mlp(
            m.child("enc_bbox_head"),
            &chosen,
            &[self.hd, self.hd, 4],
            head.style,
        );
        let boxes = offsets.to(DType::F32).map(Operator::Sigmoid);
        (chosen.detach(), [boxes, scores.index(&best)])
    }

    fn layer(
        self,
        m: Scope,
        mut x: Tensor,
        position: Tensor,
        memory: &Memory,
        style: Style,
    ) -> Tensor {
        let q = x.clone() + position.clone();
        let attention = Attention {
            heads: self.nh,
            drops: false,
        };
        let attended = attention.forward(m.child("self_attn"), q.clone(), q.clone(), x.clone());
        x = (x + attended).layer_norm(m.child("norm1"));
        let sampled = self.deformable(m.child("cross_attn"), &(x.clone() + position), memory);
        x = (x + sampled).layer_norm(m.child("norm2"));
        let hidden = style.activate(
            Activation::RELU,
            x.clone().linear(m.child("linear1"), self.d_ffn, true),
        );
        (x + hidden.linear(m.child("linear2"), self.hd, true)).layer_norm(m.child("norm3"))
    }

    /// `MSDeformAttn`. `grid_sample` works in single precision, and keeps a copy of every level for each layer.
    fn deformable(self, m: Scope, query: &Tensor, memory: &Memory) -> Tensor {
        let Memory { feats, lengths } = memory;
        let torch = query.torch();
        let batch = query.shape()[0];
        let count = query.shape()[1];
        let positions = feats.shape()[1];
        let stack = batch * self.nh;
        let width = self.hd / self.nh;
        let points = self.ndp * lengths.len() as u64;
        let value = feats.clone().linear(m.child("value_proj"), self.hd, true);
        let offsets = query
            .clone()
            .linear(m.child("sampling_offsets"), self.nh * points * 2, true);
        let weights = query
            .clone()
            .linear(m.child("attention_weights"), self.nh * points, true)
            .softmax();
        let locations =
            offsets.clone().map(Operator::Scale) * torch.empty([batch, count, 1], DType::F32);

        let by_head =
            |x: &Tensor, length, values| x.clone().reshape([batch, length, self.nh, values]);
        let values = by_head(&value, positions, width)
            .permute(&[0, 2, 3, 1])
            .reshape([stack, width, positions])
            .splitting();
        let grids = by_head(&locations, count, 2 * points)
            .transpose(1, 2)
            .reshape([stack, count, 2 * points])
            .splitting();
        let sample = |&length: &u64| {
            let level = values.part(2, length).to(DType::F32);
            let grid = grids.part(2, 2 * self.ndp);
            let sampled = torch.empty([stack, width, count, self.ndp], DType::F32);
            sampled.made_from(&[&level, &grid], &[&level, &grid], Bytes::ZERO)
        };
        let samples: Vec<Tensor> = lengths.iter().map(sample).collect();
        let by_point = by_head(&weights, count, points)
            .transpose(1, 2)
            .reshape([stack, 1, count, points]);
        let mixed = (Tensor::cat(&samples, 3) * by_point).reduce(Operator::Sum, Some(3));
        let output = mixed
            .reshape([batch, self.hd, count])
            .transpose(1, 2)
            .contiguous();
        drop((samples, values, grids));
        output.linear(m.child("output_proj"), self.hd, true)
    }
}

impl Queries {
    /// The best of all queries' classes, as (batch, queries, 6).
    pub(super) fn decode(&self) -> Tensor {
        let scores = self.decoded[1].clone().select(0).map(Operator::Sigmoid);
        scores.torch().empty(scores.shape().with(2, 6), DType::F32)
    }

    /// `RTDETRDetectionLoss`, for a batch with this many labels in all.
    pub fn loss(&self, labels: u64) -> Tensor {
        let torch = self.proposed[0].torch();
        let batch = self.proposed[0].shape()[0];
        let matching = self.proposed[0].shape()[1];
        let denoising = self.decoded[0].shape()[2] - matching;
        let wholes = self.decoded.clone().map(Tensor::splitting);
        let noisy =
            (self.groups > 0).then(|| wholes.each_ref().map(|whole| whole.part(2, denoising)));
        // The encoder's proposals count as one more layer.
        let all = [0, 1].map(|i| {
            let proposed = self.proposed[i].clone().unsqueeze(0);
            Tensor::cat(&[proposed, wholes[i].part(2, matching)], 0)
        });

        // In older releases each query is matched against the labels of the whole batch.
        let candidates = if self.release >= MATCHES_BY_IMAGE {
            self.most_labels
        } else {
            labels
        };
        let mut loss = torch.empty([1], DType::F32);
        for _ in 0..all[0].shape()[0] {
            // `HungarianMatcher`.
            drop(torch.empty([MATCHER_BLOCKS, batch, matching, candidates], DType::F32));
            loss = loss + layer_loss(&all, labels.min(batch * matching));
        }
        if let Some(noisy) = &noisy {
            let positives = (labels * self.groups).min(batch * noisy[0].shape()[2] / 2);
            for _ in 0..noisy[0].shape()[0] {
                loss = loss + layer_loss(noisy, positives);
            }
        }
        loss
    }
}

/// The varifocal and box losses of one layer of `predictions`.
fn layer_loss(predictions: &Pair, matches: u64) -> Tensor {
    let [boxes, scores] = predictions.clone().map(|x| x.select(0));
    let one_hot = scores.empty_as(DType::I64);
    let truth = scores.empty_as(DType::F32);
    let focus = scores
        .clone()
        .map(Operator::Sigmoid)
        .map(Operator::Pow)
        .map(Operator::Scale);
    let weight = focus * one_hot.empty_like() + truth.empty_like();
    let class_loss = scores
        .to(DType::F32)
        .binary_cross_entropy(truth.clone(), Reduction::None)
        * weight;
    class_loss.reduce(Operator::Mean, None)
        + boxes.fused([1], matches.saturating_mul(SAVED_PER_BOX))
}
