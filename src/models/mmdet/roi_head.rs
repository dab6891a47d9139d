//! `StandardRoIHead`, `CascadeRoIHead` (Cai and Vasconcelos, 2018) and `SingleRoIExtractor`.

use super::assigner::{MaxIouAssigner, Sampler};
use super::bbox_head::BboxHead;
use super::keys::{by_type, layers, levels, only, unmodelled};
use super::losses::total;
use super::mask_head::MaskHead;
use super::{Advice, Batch, Cfgs, Lever, Masks, Release, Remark, Tradeoff, resnet};
use crate::config::Node;
use crate::error::Result;
use crate::models::resnet::Stage as ResLayer;
use crate::models::vision::roi_align;
use crate::tensor::{DType, Scope, Tensor};
use crate::timeline::Category;

const BOXES: &str = "bbox_roi_extractor";
const MASKS: &str = "mask_roi_extractor";

const KEYS: &str = "bbox_roi_extractor bbox_head mask_roi_extractor mask_head shared_head num_stages stage_loss_weights \
                    train_cfg test_cfg";
const SAMPLED: [&str; 4] = [
    "Sampled RoIs",
    "Sampled RoIs, stage 2",
    "Sampled RoIs, stage 3",
    "Sampled RoIs, stage 4",
];

pub(super) struct RoiHead {
    /// At least one.
    stages: Vec<Stage>,
    shared_head: Option<ResLayer>,
    score_thr: f64,
    max_per_img: u64,
    /// The key of the `test_cfg` that has those.
    test_key: String,
}

struct Stage {
    assigner: MaxIouAssigner,
    sampler: Sampler,
    sampler_key: String,
    bbox_extractor: RoiExtractor,
    bbox_head: BboxHead,
    /// `None` where the mask head takes the box head's features.
    mask_extractor: Option<RoiExtractor>,
    mask_head: Option<MaskHead>,
}

#[derive(Clone, Copy)]
struct RoiExtractor {
    side: u64,
    levels: usize,
}

impl RoiExtractor {
    fn read(node: &Node) -> Result<Self> {
        by_type(node, &[("SingleRoIExtractor", ())])?;
        let layer = node.get("roi_layer")?;
        by_type(&layer, &[("RoIAlign", ())])?;
        if layer.text_or("pool_mode", "avg")? != "avg" {
            return Err(unmodelled(&layer.get("pool_mode")?));
        }
        let side = layer
            .find("out_size")?
            .map_or_else(|| layer.get("output_size"), Ok)?
            .as_positive()?;
        Ok(Self {
            side,
            levels: levels(&node.get("featmap_strides")?, |stride| stride.as_positive())?.len(),
        })
    }

    fn forward(self, x: &[Tensor], rois: u64, batch: &Batch) -> Tensor {
        let (torch, x) = (x[0].torch(), &x[..self.levels.min(x.len())]);
        // 2.x crops in single precision, and narrows the result again.
        let dtype = if batch.release == Release::Two {
            DType::F32
        } else {
            x[0].dtype()
        };
        let feats: Vec<Tensor> = x.iter().map(|level| level.clone().to(dtype)).collect();
        let mut roi_feats = torch.empty([rois, x[0].shape()[1], self.side, self.side], dtype);
        if let [level] = &feats[..] {
            return roi_align(level, rois, self.side).to(x[0].dtype());
        }
        // Small objects are the most common, so each level is taken to get half of the RoIs that are left.
        let (mut left, mut _last_crops) = (rois, None);
        for (index, level) in feats.iter().enumerate() {
            let count = if index + 1 == feats.len() {
                left
            } else {
                left.div_ceil(2)
            };
            let crops = roi_align(level, count, self.side);
            (left, _last_crops) = (left - count, Some(crops.clone()));
            roi_feats = roi_feats.index_put(&torch.empty([1, count], DType::I64), crops);
        }
        roi_feats.to(x[0].dtype())
    }
}

impl RoiHead {
    pub fn read(node: &Node, cfgs: &Cfgs) -> Result<Self> {
        by_type(node, &[("StandardRoIHead", ()), ("CascadeRoIHead", ())])?;
        only(node, KEYS)?;
        let stage = |index: usize| {
            // A cascade has a list with an item a stage, or one dict for all.
            let own = |node: Node<'_>| node.is_list().then(|| index.to_string());
            let part = |key: &str| {
                Ok(node
                    .find(key)?
                    .and_then(own)
                    .map_or(key.to_owned(), |index| format!("{key}.{index}")))
            };
            let parts: [Result<String>; 4] = [
                "bbox_roi_extractor",
                "bbox_head",
                "mask_roi_extractor",
                "mask_head",
            ]
            .map(part);
            let [bbox_extractor, bbox_head, mask_extractor, mask_head] = parts;
            let cfg = cfgs.training(node)?;
            let cfg = own(cfg.clone()).map_or(Ok(cfg.clone()), |index| cfg.get(&index))?;
            let sampler = cfg.get("sampler")?;
            Ok(Stage {
                assigner: MaxIouAssigner::read(&cfg.get("assigner")?)?,
                sampler: Sampler::read(&cfg)?.ok_or_else(|| unmodelled(&sampler))?,
                sampler_key: sampler.key_of("num"),
                bbox_extractor: RoiExtractor::read(&node.get(&bbox_extractor?)?)?,
                bbox_head: BboxHead::read(&node.get(&bbox_head?)?)?,
                mask_extractor: node
                    .find(&mask_extractor?)?
                    .as_ref()
                    .map(RoiExtractor::read)
                    .transpose()?,
                mask_head: node
                    .find(&mask_head?)?
                    .as_ref()
                    .map(MaskHead::read)
                    .transpose()?,
            })
        };
        let test_cfg = cfgs
            .test
            .as_ref()
            .ok_or_else(|| node.error("has no `test_cfg`", "Set `model.test_cfg.rcnn`"))?;
        Ok(Self {
            stages: (0..layers(node, "num_stages", 1)?.max(1))
                .map(stage)
                .collect::<Result<_>>()?,
            shared_head: node
                .find("shared_head")?
                .as_ref()
                .map(resnet::shared_head)
                .transpose()?,
            score_thr: test_cfg.number("score_thr")?,
            max_per_img: u64::try_from(test_cfg.integer("max_per_img")?)
                .ok()
                .filter(|&most| most > 0)
                .unwrap_or(u64::MAX),
            test_key: test_cfg.key().into(),
        })
    }

    fn head<'a>(&self, m: Scope<'a>, name: &'static str, stage: usize) -> Scope<'a> {
        m.child(name).among(stage, self.stages.len())
    }

    fn features(
        &self,
        m: Scope,
        (name, extractor): (&'static str, RoiExtractor),
        x: &[Tensor],
        rois: u64,
        batch: &Batch,
    ) -> Tensor {
        let feats = m.child(name).running(|| extractor.forward(x, rois, batch));
        self.shared_head.map_or_else(
            || feats.clone(),
            |layer| layer.forward(m.child("shared_head"), &feats),
        )
    }

    /// `proposals` is for one image.
    pub fn loss(&self, m: Scope, x: &[Tensor], proposals: u64, batch: &Batch) -> Tensor {
        let (torch, mut losses, mut candidates) = (
            x[0].torch(),
            Vec::new(),
            proposals.saturating_add(batch.usual),
        );
        // Python's names for a stage's results live until the next stage has made its own.
        let (mut _bbox_results, mut _mask_results);
        for (index, stage) in self.stages.iter().enumerate() {
            let sampled = stage.sampler.num.min(candidates);
            torch.counting_as(Category::Loss, || {
                stage.assigner.assign(torch, batch.most, candidates)
            });
            let bbox_forward = |rois| {
                let feats = self.features(m, (BOXES, stage.bbox_extractor), x, rois, batch);
                (
                    stage
                        .bbox_head
                        .forward(self.head(m, "bbox_head", index), feats.clone()),
                    feats,
                )
            };
            if stage.sampler.mines {
                torch.no_grad(|| bbox_forward(candidates));
            }
            let positives = if batch.most == 0 {
                0
            } else {
                stage.sampler.positives.min(sampled)
            };
            let (rois, foreground) = (sampled * batch.images, positives * batch.images);
            let (outs, bbox_feats) = bbox_forward(rois);
            losses.push(batch.force_fp32(&outs, |outs| stage.bbox_head.loss(outs, foreground)));
            _bbox_results = (outs, bbox_feats.clone());

            if let Some(mask_head) = &stage.mask_head {
                let feats = match stage.mask_extractor {
                    Some(extractor) => self.features(m, (MASKS, extractor), x, foreground, batch),
                    None => bbox_feats.index(&torch.empty([1, foreground], DType::I64)),
                };
                let preds = mask_head.forward(self.head(m, "mask_head", index), feats.clone());
                losses.push(mask_head.loss(&preds, positives, batch));
                _mask_results = (feats, preds);
            }
            candidates = sampled;
        }
        total(&losses)
    }

    pub fn predict(&self, m: Scope, x: &[Tensor], proposals: u64, batch: &Batch) {
        let (mut detections, mut _bbox_results) = (0, None);
        for (index, stage) in self.stages.iter().enumerate() {
            let feats = self.features(
                m,
                (BOXES, stage.bbox_extractor),
                x,
                proposals.saturating_mul(batch.images),
                batch,
            );
            let outs = stage
                .bbox_head
                .forward(self.head(m, "bbox_head", index), feats.clone());
            _bbox_results = Some((feats, outs));
            if index + 1 == self.stages.len() {
                let torch = x[0].torch();
                let candidates = torch.counting_as(Category::Loss, || {
                    stage.bbox_head.predict(torch, proposals, self.score_thr)
                });
                detections = candidates.min(self.max_per_img);
            }
        }
        _bbox_results = None;

        let mut preds = Vec::new();
        for (index, stage) in self.stages.iter().enumerate() {
            let Some(mask_head) = &stage.mask_head else {
                return;
            };
            let extractor = stage.mask_extractor.unwrap_or(stage.bbox_extractor);
            let feats = self.features(
                m,
                (MASKS, extractor),
                x,
                detections.saturating_mul(batch.images),
                batch,
            );
            preds.push(mask_head.forward(self.head(m, "mask_head", index), feats));
        }
        if let Some(last) = preds.last() {
            last.torch()
                .counting_as(Category::Loss, || MaskHead::paste(last, detections, batch));
        }
    }

    pub fn advise(&self, advice: &mut Advice) {
        for (stage, label) in self.stages.iter().zip(SAMPLED) {
            advice.levers.push(Lever {
                label,
                key: "sampler.num",
                path: stage.sampler_key.clone(),
                values: &[64., 128., 192., 256., 384., 512., 768., 1024.],
                current: stage.sampler.num as f64,
                tradeoff: Tradeoff::Loss,
                rising: false,
                helps: "The box and mask heads keep features for every sampled RoI, whatever the resolution.",
                costs: "Each step learns from fewer examples, which can lower AP a little.",
            });
        }
        let Stage {
            sampler,
            sampler_key,
            mask_head,
            ..
        } = &self.stages[0];
        let text = format!(
            "Every image fills its {} foreground RoIs, as it does once proposals are good. Early steps take less.",
            sampler.positives
        );
        advice.assumptions.push(Remark {
            key: sampler_key.clone(),
            text,
        });
        if mask_head.is_none() {
            return;
        }
        if advice.train.masks == Masks::Bitmaps {
            let text = "Mask targets are cut from bitmaps, which briefly takes five bytes a pixel of the image for \
                        each foreground RoI. poly2mask=False in LoadAnnotations avoids that.";
            advice.findings.push(Remark {
                key: "poly2mask".into(),
                text: text.into(),
            });
        }
        if let Some(&Batch {
            ori_shape: [height, width],
            ..
        }) = advice.validation
        {
            let key = format!("{}.max_per_img", self.test_key);
            let text = format!(
                "Validation pastes each detection's mask at the size of the image file, taken to be {width} × {height}. \
                 Larger files need more: up to 3.3 GiB, and a byte a pixel for each mask."
            );
            advice.assumptions.push(Remark {
                key: key.clone(),
                text,
            });
            advice.levers.push(Lever {
                label: "Detections kept",
                key: "max_per_img",
                path: key,
                values: &[25., 50., 100., 200., 300., 500., 1000.],
                current: self.max_per_img.min(100_000) as f64,
                tradeoff: Tradeoff::Loss,
                rising: false,
                helps: "Validation makes a mask as large as the image for every detection that it keeps.",
                costs: "Crowded images lose their least certain detections, which lowers the measured AP.",
            });
        }
    }
}
