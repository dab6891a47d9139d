//! `DETR` (Carion et al., 2020). 3.x has the transformer in the detector, and 2.x in the head.

use super::conv_module::ConvModule;
use super::extractor::Extractor;
use super::keys::{by_type, has_channels, layers, only};
use super::losses::Loss;
use super::{Advice, Batch, Cfgs, Detector, Part};
use crate::config::Node;
use crate::error::Result;
use crate::models::transformer::{Attention, ffn};
use crate::tensor::{DType, Operator, Scope, Tensor, Window};
use crate::timeline::Phase;

const HEAD_KEYS: &str = "num_classes embed_dims num_reg_fcs sync_cls_avg_factor loss_cls loss_bbox loss_iou \
                         in_channels num_query transformer positional_encoding";

struct Detr {
    extractor: Extractor,
    /// The channels that 2.x's head projects from.
    input_proj: Option<u64>,
    embed_dims: u64,
    encoder: Layers,
    decoder: Layers,
    queries: u64,
    cls_out_channels: u64,
    losses: [Loss; 3],
}

#[derive(Clone, Copy)]
struct Layers {
    count: usize,
    attention: Attention,
    hidden: u64,
    ffn_drops: bool,
}

impl Layers {
    /// Also gives their width.
    fn read(node: &Node) -> Result<(Self, u64)> {
        only(
            node,
            "num_layers layer_cfg transformerlayers return_intermediate post_norm_cfg",
        )?;
        let (attention, hidden, ffn_drop) = match node.find("transformerlayers")? {
            Some(layer) => {
                let attention = layer.get("attn_cfgs")?;
                let hidden = layer.positive_or(
                    "feedforward_channels",
                    layer.positive_or("ffn_cfgs.feedforward_channels", 1024)?,
                )?;
                let ffn_drop =
                    layer.number_or("ffn_dropout", layer.number_or("ffn_cfgs.ffn_drop", 0.0)?)?;
                (
                    if attention.is_list() {
                        attention.get("0")?
                    } else {
                        attention
                    },
                    hidden,
                    ffn_drop,
                )
            }
            None => {
                let (layer, ffn) = (node.get("layer_cfg")?, node.get("layer_cfg.ffn_cfg")?);
                only(
                    &ffn,
                    "embed_dims feedforward_channels num_fcs ffn_drop act_cfg",
                )?;
                (
                    layer.get("self_attn_cfg")?,
                    ffn.positive_or("feedforward_channels", 1024)?,
                    ffn.number_or("ffn_drop", 0.0)?,
                )
            }
        };
        only(&attention, "embed_dims num_heads dropout batch_first")?;
        let layers = Self {
            count: layers(node, "num_layers", 6)?.max(1),
            attention: Attention {
                heads: attention.positive("num_heads")?,
                drops: attention.number_or("dropout", 0.0)? > 0.0,
            },
            hidden,
            ffn_drops: ffn_drop > 0.0,
        };
        Ok((layers, attention.positive("embed_dims")?))
    }

    /// Attends from `x` to itself, and in the decoder then to `memory`. Each comes with its positions.
    fn forward(
        self,
        m: Scope,
        x: Tensor,
        positions: &Tensor,
        memory: Option<(&Tensor, &Tensor)>,
    ) -> Tensor {
        let placed = |x: &Tensor, positions: &Tensor| x.clone() + positions.clone();
        let attend = |m: Scope, x: Tensor, (value, key_positions): (&Tensor, &Tensor)| {
            let out = self.attention.forward(
                m,
                placed(&x, positions),
                placed(value, key_positions),
                value.clone(),
            );
            (x + out).layer_norm(m.child("norm"))
        };
        let mut out = attend(m.child("self_attn"), x.clone(), (&x, positions));
        if let Some(memory) = memory {
            out = attend(m.child("cross_attn"), out, memory);
        }
        let fed = ffn(
            m.child("ffn"),
            out.clone(),
            self.hidden,
            self.ffn_drops,
            |x| x.map_in_place(Operator::Relu),
        );
        (out + fed).layer_norm(m.child("norm"))
    }
}

pub(super) fn read(model: &Node, _: &Cfgs) -> Result<Box<dyn Detector>> {
    only(
        model,
        "backbone neck encoder decoder bbox_head positional_encoding num_queries train_cfg test_cfg data_preprocessor",
    )?;
    let head = model.get("bbox_head")?;
    by_type(&head, &[("DETRHead", ())])?;
    only(&head, HEAD_KEYS)?;
    let transformer = head.find("transformer")?;
    let owner = transformer.as_ref().unwrap_or(model);
    let ((encoder, embed_dims), (decoder, _)) = (
        Layers::read(&owner.get("encoder")?)?,
        Layers::read(&owner.get("decoder")?)?,
    );
    let loss_cls = Loss::read(&head, "loss_cls", Loss::CrossEntropy)?;
    Ok(Box::new(Detr {
        extractor: Extractor::read(model)?,
        input_proj: transformer
            .map(|_| head.positive("in_channels"))
            .transpose()?,
        embed_dims,
        encoder,
        decoder,
        queries: model.positive_or("num_queries", head.positive_or("num_query", 100)?)?,
        cls_out_channels: head.positive("num_classes")? + u64::from(!loss_cls.uses_sigmoid()),
        losses: [
            loss_cls,
            Loss::read(&head, "loss_bbox", Loss::L1)?,
            Loss::read(&head, "loss_iou", Loss::GIOU)?,
        ],
    }))
}

impl Detr {
    /// The class scores and boxes of every decoder layer, a row a query.
    fn forward(&self, m: Scope, images: &Tensor) -> Option<[Tensor; 2]> {
        let (torch, channels) = (images.torch(), self.embed_dims);
        let maps = self.extractor.forward(m, images);
        let mut feat = maps.last()?.clone();
        if !has_channels(
            std::slice::from_ref(&feat),
            "model.bbox_head",
            &[self.input_proj.unwrap_or(channels)],
        ) {
            return None;
        }
        if self.input_proj.is_some() {
            feat = ConvModule::LINEAR.forward(
                m.child("input_proj"),
                feat,
                channels,
                Window::same(1, 1),
            );
        }
        let tokens = feat.flatten(2).permute(&[0, 2, 1]);
        let positions = torch.empty(tokens.shape(), DType::F32);
        let encode = |x, index| {
            self.encoder
                .forward(m.child("encoder").item(index), x, &positions, None)
        };
        let memory = (0..self.encoder.count).fold(tokens.clone(), encode);

        let embedding = m.child("query_embedding").weight([self.queries, channels]);
        let query_positions = embedding.unsqueeze(0).repeat(0, images.shape()[0]);
        let (mut query, mut intermediate) = (query_positions.empty_like(), Vec::new());
        for index in 0..self.decoder.count {
            query = self.decoder.forward(
                m.child("decoder").item(index),
                query,
                &query_positions,
                Some((&memory, &positions)),
            );
            intermediate.push(query.clone().layer_norm(m.child("post_norm")));
        }
        let hidden = Tensor::stack(&intermediate, 0);
        let rows = hidden.shape().count() / channels;
        let hidden = hidden.reshape([rows, channels]);
        let boxes = hidden.clone()
            + ffn(m.child("reg_ffn"), hidden.clone(), channels, false, |x| {
                x.map_in_place(Operator::Relu)
            });
        let boxes = boxes
            .map(Operator::Relu)
            .linear(m.child("fc_reg"), 4, true)
            .map(Operator::Sigmoid);
        Some([
            hidden.linear(m.child("fc_cls"), self.cls_out_channels, true),
            boxes,
        ])
    }
}

impl Part for Detr {
    fn advise(&self, advice: &mut Advice) {
        self.extractor.advise(advice);
    }
}

impl Detector for Detr {
    /// The Hungarian matching compares only the queries with one image's objects, and is too small to count.
    fn loss(&self, m: Scope, images: &Tensor, batch: &Batch) -> Tensor {
        let Some([scores, boxes]) = self.forward(m, images) else {
            return images.clone();
        };
        batch.enter_plain(images.torch(), Phase::Loss);
        batch.force_fp32(&[vec![scores, boxes]], |outs| {
            let ([loss_cls, loss_bbox, loss_iou], scores, boxes) =
                (self.losses, &outs[0][0], &outs[0][1]);
            let labels = images.torch().empty([scores.shape()[0]], DType::I64);
            let regress = |loss: Loss| loss.forward(boxes.clone(), boxes.empty_like(), None);
            loss_cls.forward(scores.clone(), labels, None) + regress(loss_bbox) + regress(loss_iou)
        })
    }

    fn predict(&self, m: Scope, images: &Tensor, _: &Batch) {
        self.forward(m, images);
    }
}
