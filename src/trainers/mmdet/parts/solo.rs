//! Reads SOLO's heads.

use super::cfgs::Cfgs;
use super::keys::{check_keys, optional, per_level, unmodelled};
use super::losses::{check_dice, loss};
use super::{Advice, layers, score_thr};
use crate::bytes::Bytes;
use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::DenseHead;
use crate::models::mmdet::blocks::Tower;
use crate::models::mmdet::conv_module::ConvModule;
use crate::models::mmdet::losses::Loss;
use crate::models::mmdet::solo::Solo;
use crate::models::mmdet::solo::candidates::{BYTES_PER_PIXEL, Candidates};
use crate::models::mmdet::solo::grids::{Grid, Grids};
use crate::models::mmdet::solo::v1::{MASK_STRIDE, SoloHead, SoloKind};
use crate::models::mmdet::solo::v2::{MaskFeatures, SoloV2Head};
use crate::tensor::{DType, Shape};
use crate::trainers::Note;

const KEYS: &[&str] = &[
    "num_classes",
    "in_channels",
    "feat_channels",
    "stacked_convs",
    "strides",
    "scale_ranges",
    "pos_scale",
    "num_grids",
    "cls_down_index",
    "loss_mask",
    "loss_cls",
    "norm_cfg",
    "train_cfg",
    "test_cfg",
];
/// The published grids have at most 40 cells along a side.
const LARGEST_GRID: u64 = 1024;
const DEFAULT_GRIDS: [u64; 5] = [40, 36, 24, 16, 12];

pub fn v1(node: &Node, cfgs: &Cfgs, advice: &mut Advice) -> Result<Box<dyn DenseHead>> {
    let (kind, own_keys): (_, &[&str]) = match node.kind()? {
        "DecoupledSOLOHead" => (SoloKind::Decoupled, &[]),
        "DecoupledSOLOLightHead" => (SoloKind::DecoupledLight, &["dcn_cfg"]),
        _ => (SoloKind::Plain, &[]),
    };
    let solo = solo(node, cfgs, own_keys, advice)?;
    let cls_down_index = node.whole_or("cls_down_index", 0)? as usize;
    if cls_down_index >= solo.tower.count {
        return Err(node.error(
            "never shrinks its scores to the grid",
            "Set `cls_down_index` below `stacked_convs`",
        ));
    }
    add_notes(&solo, MASK_STRIDE, cfgs, advice);
    Ok(Box::new(SoloHead {
        solo,
        kind,
        cls_down_index,
    }))
}

pub fn v2(node: &Node, cfgs: &Cfgs, advice: &mut Advice) -> Result<Box<dyn DenseHead>> {
    const OWN_KEYS: &[&str] = &[
        "mask_feature_head",
        "dynamic_conv_size",
        "dcn_cfg",
        "dcn_apply_to_all_conv",
    ];
    let mut solo = solo(node, cfgs, OWN_KEYS, advice)?;
    if node.flag_or("dcn_apply_to_all_conv", true)? {
        solo.tower.conv.module.deformable = solo.tower.last_deformable;
    }
    if node.whole_or("dynamic_conv_size", 1)? != 1 {
        return Err(unmodelled(&node.get("dynamic_conv_size")?));
    }
    let features = mask_features(&node.get("mask_feature_head")?, solo.grids.levels.len())?;
    add_notes(&solo, features.stride, cfgs, advice);
    Ok(Box::new(SoloV2Head { solo, features }))
}

fn solo(node: &Node, cfgs: &Cfgs, own_keys: &[&str], advice: &mut Advice) -> Result<Solo> {
    check_keys(node, &[KEYS, own_keys].concat())?;
    check_dice(node)?;
    let last_deformable = optional(node, "dcn_cfg", layers::deformable)?.flatten();
    Ok(Solo {
        classes: node.positive("num_classes")?,
        in_channels: node.positive("in_channels")?,
        tower: Tower {
            last_deformable,
            ..layers::tower(node, ConvModule::GN_RELU, 4)?
        },
        grids: grids(node)?,
        loss_cls: loss(node, "loss_cls", Loss::Focal)?,
        candidates: Candidates {
            nms_pre: cfgs.test_limit("nms_pre")?,
            max_per_img: cfgs.test_limit("max_per_img")?,
            score_thr: score_thr::read(cfgs, advice)?,
        },
    })
}

fn grids(head: &Node) -> Result<Grids> {
    let sides = match head.find("num_grids")? {
        Some(sides) => per_level(&sides, |side| side.as_whole_in(1..=LARGEST_GRID))?,
        None => DEFAULT_GRIDS.into(),
    };
    let scale_ranges = head.find("scale_ranges")?;
    let mut levels = Vec::new();
    for (index, side) in sides.into_iter().enumerate() {
        let scale_range = match &scale_ranges {
            Some(ranges) => [
                ranges.number(&format!("{index}.0"))?,
                ranges.number(&format!("{index}.1"))?,
            ],
            None => [8.0, 32.0].map(|bound| bound * (index as f64).exp2()),
        };
        levels.push(Grid { side, scale_range });
    }
    Ok(Grids {
        levels,
        pos_scale: head.number_or("pos_scale", 0.2)?,
    })
}

fn mask_features(node: &Node, levels: usize) -> Result<MaskFeatures> {
    const KEYS: &[&str] = &[
        "in_channels",
        "feat_channels",
        "start_level",
        "end_level",
        "out_channels",
        "mask_stride",
        "conv_cfg",
        "norm_cfg",
    ];
    check_keys(node, KEYS)?;
    let end_level = node.get("end_level")?.as_whole_in(0..=levels as u64 - 1)?;
    Ok(MaskFeatures {
        conv: layers::conv_module(node, ConvModule::RELU)?,
        feat_channels: node.positive("feat_channels")?,
        out_channels: node.positive("out_channels")?,
        start_level: node.get("start_level")?.as_whole_in(0..=end_level)? as usize,
        end_level: end_level as usize,
        stride: node.positive_or("mask_stride", 4)?,
    })
}

/// Explains the memory of validation. The masks' sides are `stride` times smaller than the input's.
fn add_notes(solo: &Solo, stride: u64, cfgs: &Cfgs, advice: &mut Advice) {
    let candidates = solo.candidates;
    let classes = solo.classes;
    let grids = solo.grids.clone();
    let key = score_thr::path(cfgs);
    advice.add_note(move |batches| {
        let samples = batches.validation.as_ref()?;
        let count = candidates.count(&grids, classes, samples);
        let size = samples.batch.size.map(|side| side.div_ceil(stride));
        Some(Note::finding(&key, candidates_finding(count, size)))
    });

    let key = score_thr::path(cfgs);
    advice.add_note(move |batches| {
        batches.validation.as_ref()?;
        let text = format!(
            "{} Only a change to the head's code that caps the candidates guarantees a fit.",
            score_thr::assumption(candidates.score_thr)
        );
        Some(Note::assumption(&key, text))
    });
}

fn candidates_finding(count: u64, [height, width]: [u64; 2]) -> String {
    let each = Bytes(BYTES_PER_PIXEL) * Shape::from([height, width]).count();
    let gathered = DType::F32.size() * Shape::from([count, height, width]).count();
    let in_one_gib = Bytes::gib(1).0 / each.0.max(1);
    format!(
        "Evaluation makes a {width} × {height} mask for every cell and class above score_thr, before nms_pre and \
         max_per_img act: one request of {gathered} for {count} candidates. Each takes {each} at the peak, \
         so {in_one_gib} fit in each free GiB."
    )
}
