//! The parts of a model that work on the backbone's outputs.

use super::backbone::{self, Level, in_features};
use super::keys::{MOST_CHANNELS, by_mode, channels, layers, norm, one_of, require, short_list};
use super::read_if;
use crate::config::Node;
use crate::error::Result;
use crate::models::detectron2::{
    Backbone, BoxBranch, BoxHead, KeypointHead, MaskHead, Predictor, RetinaNet, RoiHeads, Rpn,
    SemSegHead, Tower,
};
use crate::models::resnet::Stage;

/// A limit far above the zoo's largest crop, which has a side of 14.
const LARGEST_CROP: u64 = 1024;

pub struct Heads<'a> {
    pub cfg: &'a Node<'a>,
    pub model: &'a Node<'a>,
    pub backbone: &'a Backbone,
    pub levels: Vec<Level>,
    pub dropout: bool,
}

impl Heads<'_> {
    /// The levels of a head that has one set of weights for all, and their channels.
    fn shared_levels(&self, node: &Node) -> Result<(Vec<usize>, u64)> {
        let levels = in_features(node, &self.levels)?;
        if let Some(fpn) = &self.backbone.fpn {
            return Ok((levels, fpn.channels));
        }
        require(
            node,
            "IN_FEATURES",
            levels.len() == 1,
            "differ in channels",
            "List one stage, or use an FPN",
        )?;
        let mut outputs = self
            .backbone
            .resnet
            .stages
            .iter()
            .filter(|stage| stage.is_output);
        let channels = outputs.nth(levels[0]).map_or(0, |stage| stage.out_channels);
        Ok((levels, channels))
    }

    /// The number of anchors at each cell.
    fn anchors(&self, levels: usize) -> Result<u64> {
        let node = self.model.get("ANCHOR_GENERATOR")?;
        one_of(&node, "NAME", &["DefaultAnchorGenerator"])?;
        let count = |key| -> Result<u64> {
            let items = short_list(&node, key)?;
            let Some(first) = items[0].value().items() else {
                return Ok(items.len() as u64);
            };
            let is_even = items.iter().all(|item| {
                item.value()
                    .items()
                    .is_some_and(|list| list.len() == first.len())
            });
            let fits = is_even && [1, levels].contains(&items.len());
            let next_step = format!("Give one list, or {levels} of equal length");
            require(
                &node,
                key,
                fits,
                "does not match the head's levels",
                &next_step,
            )?;
            Ok(short_list(&node, &format!("{key}.0"))?.len() as u64)
        };
        Ok(count("SIZES")? * count("ASPECT_RATIOS")?)
    }

    pub fn rpn(&self) -> Result<Rpn> {
        let node = self.model.get("RPN")?;
        one_of(&node, "HEAD_NAME", &["StandardRPNHead"])?;
        let (in_features, same) = self.shared_levels(&node)?;
        let width = |item: &Node| {
            if item.as_integer()? == -1 {
                Ok(same)
            } else {
                item.as_whole_in(1..=MOST_CHANNELS)
            }
        };
        Ok(Rpn {
            conv: Tower {
                channels: short_list(&node, "CONV_DIMS")?
                    .iter()
                    .map(width)
                    .collect::<Result<_>>()?,
                norm: None,
            },
            anchors: self.anchors(in_features.len())?,
            iou_loss: iou_loss(&node)?,
            pre_nms_topk: by_mode(&node, "PRE_NMS_TOPK")?,
            post_nms_topk: by_mode(&node, "POST_NMS_TOPK")?,
            in_features,
        })
    }

    pub fn retinanet(&self) -> Result<RetinaNet> {
        let node = self.model.get("RETINANET")?;
        let in_features = self.shared_levels(&node)?.0;
        Ok(RetinaNet {
            convs: layers(&node, "NUM_CONVS")?,
            norm: norm(&node)?,
            anchors: self.anchors(in_features.len())?,
            classes: node.positive("NUM_CLASSES")?,
            balanced: node.number("FOCAL_LOSS_ALPHA")? >= 0.0,
            iou_loss: iou_loss(&node)?,
            topk_candidates: node.positive("TOPK_CANDIDATES_TEST")?,
            in_features,
        })
    }

    pub fn sem_seg(&self) -> Result<SemSegHead> {
        let node = self.model.get("SEM_SEG_HEAD")?;
        one_of(&node, "NAME", &["SemSegFPNHead"])?;
        let common_stride = node.positive("COMMON_STRIDE")?;
        let mut levels = in_features(&node, &self.levels)?;
        levels.sort_unstable();
        let is_reached =
            common_stride.is_power_of_two() && common_stride <= self.levels[levels[0]].stride;
        require(
            &node,
            "COMMON_STRIDE",
            is_reached,
            "cannot be reached by doubling the levels",
            "Use 4",
        )?;
        let doublings = |index: usize| (index, (self.levels[index].stride / common_stride).ilog2());
        Ok(SemSegHead {
            in_features: levels.into_iter().map(doublings).collect(),
            channels: channels(&node, "CONVS_DIM")?,
            norm: norm(&node)?,
            classes: node.positive("NUM_CLASSES")?,
            common_stride,
        })
    }

    pub fn roi_heads(&self) -> Result<RoiHeads> {
        let node = self.model.get("ROI_HEADS")?;
        let boxes = self.model.get("ROI_BOX_HEAD")?;
        let predictor = Predictor {
            classes: node.positive("NUM_CLASSES")?,
            class_agnostic: boxes.flag("CLS_AGNOSTIC_BBOX_REG")?,
            sigmoid: boxes.flag("USE_SIGMOID_CE")?,
            dropout: self.dropout,
            score_thresh: node.number("SCORE_THRESH_TEST")?,
        };
        let fraction = node.number("POSITIVE_FRACTION")?;
        let detections = self.cfg.integer("TEST.DETECTIONS_PER_IMAGE")?;
        require(
            &node,
            "POSITIVE_FRACTION",
            (0.0..=1.0).contains(&fraction),
            "is not a fraction",
            "Give 0.0 to 1.0",
        )?;
        Ok(RoiHeads {
            in_features: self.shared_levels(&node)?.0,
            batch_size_per_image: node.positive("BATCH_SIZE_PER_IMAGE")?,
            positive_fraction: fraction,
            resolution: pooler(&boxes)?,
            branch: self.box_branch(&boxes)?,
            mask: read_if(self.model.flag("MASK_ON")?, || {
                self.mask_head(predictor.classes)
            })?,
            keypoint: read_if(self.model.flag("KEYPOINT_ON")?, || self.keypoint_head())?,
            // A negative count keeps them all.
            detections_per_image: detections.try_into().unwrap_or(u64::MAX),
            predictor,
        })
    }

    fn box_branch(&self, node: &Node) -> Result<BoxBranch> {
        let known = ["StandardROIHeads", "CascadeROIHeads", "Res5ROIHeads"];
        let stages = match one_of(self.model, "ROI_HEADS.NAME", &known)? {
            "StandardROIHeads" => 1,
            "CascadeROIHeads" => {
                let key = "CLS_AGNOSTIC_BBOX_REG";
                require(
                    node,
                    key,
                    node.flag(key)?,
                    "must be True in a cascade",
                    "Set it to True",
                )?;
                short_list(self.model, "ROI_BOX_CASCADE_HEAD.IOUS")?.len()
            }
            _ => return self.res5_head().map(BoxBranch::Res5),
        };
        one_of(node, "NAME", &["FastRCNNConvFCHead"])?;
        let head = BoxHead {
            convs: tower(node)?,
            fcs: vec![channels(node, "FC_DIM")?; layers(node, "NUM_FC")?],
            dropout: self.dropout,
        };
        let has_layers = !head.convs.channels.is_empty() || !head.fcs.is_empty();
        require(
            node,
            "NUM_FC",
            has_layers,
            "leaves the box head empty",
            "Set it to 2",
        )?;
        Ok(BoxBranch::Heads(head, stages))
    }

    /// `_build_res5_block`.
    fn res5_head(&self) -> Result<Stage> {
        let model = self.model;
        let cause = "does not go with Res5ROIHeads";
        let has_keypoints = model.flag("KEYPOINT_ON")?;
        require(
            model,
            "KEYPOINT_ON",
            !has_keypoints,
            cause,
            "Use StandardROIHeads",
        )?;
        let res5 = backbone::res5(model)?;
        let is_plain = res5.deformable.is_none();
        require(
            model,
            "RESNETS.DEFORM_ON_PER_STAGE",
            is_plain,
            cause,
            "End it with False",
        )?;
        let width = 8 * res5.groups * channels(model, "RESNETS.WIDTH_PER_GROUP")?;
        Ok(Stage {
            blocks: 3,
            bottleneck: Some(width),
            stride: 2,
            dilation: 1,
            ..res5
        })
    }

    fn mask_head(&self, classes: u64) -> Result<MaskHead> {
        let node = self.model.get("ROI_MASK_HEAD")?;
        one_of(&node, "NAME", &["MaskRCNNConvUpsampleHead"])?;
        Ok(MaskHead {
            resolution: pooler(&node)?,
            convs: tower(&node)?,
            channels: channels(&node, "CONV_DIM")?,
            classes: if node.flag("CLS_AGNOSTIC_MASK")? {
                1
            } else {
                classes
            },
            dropout: self.dropout,
            bitmasks: one_of(self.cfg, "INPUT.MASK_FORMAT", &["polygon", "bitmask"])? == "bitmask",
        })
    }

    fn keypoint_head(&self) -> Result<KeypointHead> {
        let node = self.model.get("ROI_KEYPOINT_HEAD")?;
        one_of(&node, "NAME", &["KRCNNConvDeconvUpsampleHead"])?;
        let widths = short_list(&node, "CONV_DIMS")?
            .into_iter()
            .map(|item| item.as_whole_in(1..=MOST_CHANNELS));
        let convs = Tower {
            channels: widths.collect::<Result<_>>()?,
            norm: None,
        };
        Ok(KeypointHead {
            resolution: pooler(&node)?,
            convs,
            keypoints: channels(&node, "NUM_KEYPOINTS")?,
        })
    }
}

fn tower(node: &Node) -> Result<Tower> {
    Ok(Tower {
        channels: vec![channels(node, "CONV_DIM")?; layers(node, "NUM_CONV")?],
        norm: norm(node)?,
    })
}

/// The side of a crop.
fn pooler(node: &Node) -> Result<u64> {
    one_of(node, "POOLER_TYPE", &["ROIAlignV2", "ROIAlign"])?;
    node.get("POOLER_RESOLUTION")?.as_whole_in(1..=LARGEST_CROP)
}

fn iou_loss(node: &Node) -> Result<bool> {
    let known = ["smooth_l1", "giou", "diou", "ciou"];
    Ok(one_of(node, "BBOX_REG_LOSS_TYPE", &known)? != "smooth_l1")
}
