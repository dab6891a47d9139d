//! Builds the detector that a config describes, and refuses what Detectron2's own assertions refuse.

use crate::config::Node;
use crate::error::Result;
use crate::models::deformable::Deformable;
use crate::models::detectron2::*;
use crate::models::norm::Norm;
use crate::models::resnet::{Names, ResNet, Stage};

/// The zoo's longest head has 8 layers, its widest layer 2048 channels, and its largest crop a side of 14.
const MOST_LAYERS: u64 = 64;
const MOST_CHANNELS: u64 = 65_536;
const LARGEST_CROP: u64 = 1024;
const STAGES: [&str; 4] = ["res2", "res3", "res4", "res5"];

/// One of a backbone's outputs.
struct Level {
    name: String,
    stride: u64,
}

/// `dropout` swaps in MaskAL's heads.
pub(super) fn build(cfg: &Node, dropout: bool) -> Result<Detector> {
    let model = cfg.get("MODEL")?;
    let known = [
        "GeneralizedRCNN",
        "PanopticFPN",
        "ProposalNetwork",
        "RetinaNet",
        "SemanticSegmentor",
    ];
    let architecture = one_of(&model, "META_ARCHITECTURE", &known)?;
    let (backbone, levels) = backbone(&model)?;
    let has_rois = matches!(architecture, "GeneralizedRCNN" | "PanopticFPN");
    let has_rpn = (has_rois || architecture == "ProposalNetwork")
        && one_of(
            &model,
            "PROPOSAL_GENERATOR.NAME",
            &["RPN", "PrecomputedProposals"][..1 + usize::from(has_rois)],
        )? == "RPN";
    let has_sem_seg = matches!(architecture, "PanopticFPN" | "SemanticSegmentor");
    let parts = Parts {
        cfg,
        model: &model,
        levels,
        backbone: &backbone,
        dropout,
    };
    Ok(Detector {
        sem_seg: has_sem_seg.then(|| parts.sem_seg()).transpose()?,
        retinanet: (architecture == "RetinaNet")
            .then(|| parts.retinanet())
            .transpose()?,
        rpn: has_rpn.then(|| parts.rpn()).transpose()?,
        roi_heads: has_rois.then(|| parts.roi_heads()).transpose()?,
        precomputed: in_both_modes(cfg, "DATASETS.PRECOMPUTED_PROPOSAL_TOPK")?,
        backbone,
    })
}

pub(super) fn one_of<'a>(node: &Node<'a>, key: &str, known: &[&str]) -> Result<&'a str> {
    let name = node.text_or(key, "")?;
    let cause = format!("is `{name}`, which vramtune does not model");
    require(
        node,
        key,
        known.contains(&name),
        &cause,
        &format!("Use one of {known:?}"),
    )
    .map(|()| name)
}

pub(super) fn require(
    node: &Node,
    key: &str,
    holds: bool,
    cause: &str,
    next_step: &str,
) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(node.get(key)?.error(cause, next_step))
    }
}

fn in_both_modes(node: &Node, key: &str) -> Result<[u64; 2]> {
    Ok([
        node.positive(&format!("{key}_TRAIN"))?,
        node.positive(&format!("{key}_TEST"))?,
    ])
}

fn channels(node: &Node, key: &str) -> Result<u64> {
    node.get(key)?.as_whole_in(1..=MOST_CHANNELS)
}

fn layers(node: &Node, key: &str) -> Result<usize> {
    Ok(node.get(key)?.as_whole_in(0..=MOST_LAYERS)? as usize)
}

fn short_list<'a>(node: &Node<'a>, key: &str) -> Result<Vec<Node<'a>>> {
    let items = node.get(key)?.items()?;
    let (cause, next_step) = (
        format!("has {} entries", items.len()),
        format!("Give 1 to {MOST_LAYERS}"),
    );
    require(
        node,
        key,
        (1..=MOST_LAYERS).contains(&(items.len() as u64)),
        &cause,
        &next_step,
    )
    .map(|()| items)
}

fn norm(node: &Node) -> Result<Option<Norm>> {
    let known = [
        "",
        "FrozenBN",
        "GN",
        "BN",
        "SyncBN",
        "nnSyncBN",
        "naiveSyncBN",
        "naiveSyncBN_N",
    ];
    Ok(match one_of(node, "NORM", &known)? {
        "" => None,
        "FrozenBN" => Some(Norm::Frozen),
        "GN" => Some(Norm::Group {
            groups: 32,
            trained: true,
        }),
        _ => Some(Norm::BATCH),
    })
}

fn iou_loss(node: &Node) -> Result<bool> {
    Ok(one_of(
        node,
        "BBOX_REG_LOSS_TYPE",
        &["smooth_l1", "giou", "diou", "ciou"],
    )? != "smooth_l1")
}

/// The places among `names` of those that `key` lists.
fn pick(node: &Node, key: &str, names: &[&str]) -> Result<Vec<usize>> {
    let place = |item: &Node| {
        let name = item.as_text()?;
        let refusal = || {
            item.error(
                format!("is {name}, which the backbone does not give"),
                format!("Use {names:?}"),
            )
        };
        names
            .iter()
            .position(|known| *known == name)
            .ok_or_else(refusal)
    };
    short_list(node, key)?.iter().map(place).collect()
}

fn in_features(node: &Node, levels: &[Level]) -> Result<Vec<usize>> {
    pick(
        node,
        "IN_FEATURES",
        &levels
            .iter()
            .map(|level| level.name.as_str())
            .collect::<Vec<_>>(),
    )
}

/// All four stages, none frozen.
fn resnet(model: &Node) -> Result<ResNet> {
    let node = model.get("RESNETS")?;
    let depth = node.get("DEPTH")?;
    let refusal = || {
        depth.error(
            "names no ResNet",
            format!("Use one of {:?}", ResNet::DEPTHS),
        )
    };
    let mut resnet = ResNet::of_depth(depth.as_whole()?).ok_or_else(refusal)?;
    let (groups, out_channels) = (
        channels(&node, "NUM_GROUPS")?,
        channels(&node, "RES2_OUT_CHANNELS")?,
    );
    let dilation = node.get("RES5_DILATION")?.as_whole_in(1..=2)?;
    let deformed = node.get("DEFORM_ON_PER_STAGE")?.each(Node::as_flag)?;
    require(
        &node,
        "DEFORM_ON_PER_STAGE",
        deformed.len() >= 4,
        "needs four entries",
        "Give one for each stage",
    )?;
    if resnet.stages[0].bottleneck.is_none() {
        let cause = "does not suit ResNet-18 and ResNet-34";
        require(
            &node,
            "RES2_OUT_CHANNELS",
            out_channels == 64,
            cause,
            "Set it to 64",
        )?;
        require(&node, "NUM_GROUPS", groups == 1, cause, "Set it to 1")?;
        require(&node, "RES5_DILATION", dilation == 1, cause, "Set it to 1")?;
        require(
            &node,
            "DEFORM_ON_PER_STAGE",
            !deformed.contains(&true),
            cause,
            "Set every entry to False",
        )?;
    }
    let norm = norm(&node)?
        .ok_or_else(|| node.error("has no NORM, which vramtune does not model", "Name a norm"))?;
    let deformable = Deformable {
        modulated: node.flag("DEFORM_MODULATED")?,
        groups: channels(&node, "DEFORM_NUM_GROUPS")?,
    };
    let (width, stride_in_1x1) = (
        groups * channels(&node, "WIDTH_PER_GROUP")?,
        node.flag("STRIDE_IN_1X1")?,
    );
    (resnet.stem_channels, resnet.stem_norm) = (channels(&node, "STEM_OUT_CHANNELS")?, norm);
    for (index, stage) in resnet.stages.iter_mut().enumerate() {
        let (bottleneck, deformable) = (
            stage.bottleneck.map(|_| width << index),
            deformed[index].then_some(deformable),
        );
        *stage = Stage {
            names: Names::Detectron2,
            bottleneck,
            out_channels: out_channels << index,
            groups,
            stride_in_1x1,
            deformable,
            norm,
            ..*stage
        };
        if index == 3 && dilation == 2 {
            (stage.stride, stage.dilation) = (1, 2);
        }
    }
    Ok(resnet)
}

fn backbone(model: &Node) -> Result<(Backbone, Vec<Level>)> {
    let known = [
        "build_resnet_backbone",
        "build_resnet_fpn_backbone",
        "build_retinanet_resnet_fpn_backbone",
    ];
    let (builder, mut resnet) = (one_of(model, "BACKBONE.NAME", &known)?, resnet(model)?);
    let (outputs, freeze_at) = (
        pick(model, "RESNETS.OUT_FEATURES", &STAGES)?,
        model.integer("BACKBONE.FREEZE_AT")?,
    );
    resnet
        .stages
        .truncate(outputs.iter().max().map_or(0, |last| last + 1));
    // Freezing turns batch norm into its frozen kind.
    let frozen = |norm| {
        if norm == Norm::BATCH {
            Norm::Frozen
        } else {
            norm
        }
    };
    if freeze_at >= 1 {
        (resnet.stem_frozen, resnet.stem_norm) = (true, frozen(resnet.stem_norm));
    }
    let (mut levels, mut stride) = (Vec::new(), 4);
    for (index, stage) in resnet.stages.iter_mut().enumerate() {
        if freeze_at >= index as i64 + 2 {
            (stage.frozen, stage.norm) = (true, frozen(stage.norm));
        }
        stride *= stage.stride;
        stage.is_output = outputs.contains(&index);
        levels.extend(stage.is_output.then(|| Level {
            name: STAGES[index].into(),
            stride,
        }));
    }
    if builder == known[0] {
        return Ok((Backbone { resnet, fpn: None }, levels));
    }

    let node = model.get("FPN")?;
    let in_features = in_features(&node, &levels)?;
    let mut strides: Vec<u64> = in_features
        .iter()
        .map(|&index| levels[index].stride)
        .collect();
    let halves = strides.windows(2).all(|pair| pair[1] == 2 * pair[0]);
    require(
        &node,
        "IN_FEATURES",
        halves,
        "must halve in size from each to the next",
        "List neighbouring stages",
    )?;
    let stride = strides[strides.len() - 1];
    let top_block = if builder == known[1] {
        TopBlock::MaxPool
    } else {
        TopBlock::P6P7
    };
    strides.push(2 * stride);
    if top_block == TopBlock::P6P7 {
        require(
            model,
            "RESNETS.OUT_FEATURES",
            outputs.contains(&3),
            "lacks res5, which P6 is made from",
            "Add it",
        )?;
        strides.push(4 * stride);
    }
    let fpn = Fpn {
        in_features,
        channels: channels(&node, "OUT_CHANNELS")?,
        norm: norm(&node)?,
        top_block,
        stride,
    };
    let levels = strides
        .into_iter()
        .map(|stride| Level {
            name: format!("p{}", stride.ilog2()),
            stride,
        })
        .collect();
    Ok((
        Backbone {
            resnet,
            fpn: Some(fpn),
        },
        levels,
    ))
}

struct Parts<'a> {
    cfg: &'a Node<'a>,
    model: &'a Node<'a>,
    backbone: &'a Backbone,
    levels: Vec<Level>,
    dropout: bool,
}

impl Parts<'_> {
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

    /// At each cell.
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

    fn rpn(&self) -> Result<Rpn> {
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
            pre_nms_topk: in_both_modes(&node, "PRE_NMS_TOPK")?,
            post_nms_topk: in_both_modes(&node, "POST_NMS_TOPK")?,
            in_features,
        })
    }

    fn retinanet(&self) -> Result<RetinaNet> {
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

    fn sem_seg(&self) -> Result<SemSegHead> {
        let node = self.model.get("SEM_SEG_HEAD")?;
        one_of(&node, "NAME", &["SemSegFPNHead"])?;
        let (common_stride, mut levels) = (
            node.positive("COMMON_STRIDE")?,
            in_features(&node, &self.levels)?,
        );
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

    fn roi_heads(&self) -> Result<RoiHeads> {
        let (node, boxes) = (
            self.model.get("ROI_HEADS")?,
            self.model.get("ROI_BOX_HEAD")?,
        );
        let predictor = Predictor {
            classes: node.positive("NUM_CLASSES")?,
            class_agnostic: boxes.flag("CLS_AGNOSTIC_BBOX_REG")?,
            sigmoid: boxes.flag("USE_SIGMOID_CE")?,
            dropout: self.dropout,
            score_thresh: node.number("SCORE_THRESH_TEST")?,
        };
        let (fraction, detections) = (
            node.number("POSITIVE_FRACTION")?,
            self.cfg.integer("TEST.DETECTIONS_PER_IMAGE")?,
        );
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
            mask: self
                .model
                .flag("MASK_ON")?
                .then(|| self.mask_head(predictor.classes))
                .transpose()?,
            keypoint: self
                .model
                .flag("KEYPOINT_ON")?
                .then(|| self.keypoint_head())
                .transpose()?,
            // A negative count keeps them all.
            detections_per_image: detections.try_into().unwrap_or(u64::MAX),
            predictor,
        })
    }

    fn box_branch(&self, node: &Node) -> Result<BoxBranch> {
        let model = self.model;
        let stages = match one_of(
            model,
            "ROI_HEADS.NAME",
            &["StandardROIHeads", "CascadeROIHeads", "Res5ROIHeads"],
        )? {
            "StandardROIHeads" => 1,
            "CascadeROIHeads" => {
                let (key, cause) = ("CLS_AGNOSTIC_BBOX_REG", "must be True in a cascade");
                require(node, key, node.flag(key)?, cause, "Set it to True")?;
                short_list(model, "ROI_BOX_CASCADE_HEAD.IOUS")?.len()
            }
            _ => {
                let cause = "does not go with Res5ROIHeads";
                require(
                    model,
                    "KEYPOINT_ON",
                    !model.flag("KEYPOINT_ON")?,
                    cause,
                    "Use StandardROIHeads",
                )?;
                let last = resnet(model)?.stages[3];
                require(
                    model,
                    "RESNETS.DEFORM_ON_PER_STAGE",
                    last.deformable.is_none(),
                    cause,
                    "End it with False",
                )?;
                let width = 8 * last.groups * channels(model, "RESNETS.WIDTH_PER_GROUP")?;
                return Ok(BoxBranch::Res5(Stage {
                    blocks: 3,
                    bottleneck: Some(width),
                    stride: 2,
                    dilation: 1,
                    ..last
                }));
            }
        };
        one_of(node, "NAME", &["FastRCNNConvFCHead"])?;
        let (convs, fcs) = (
            tower(node)?,
            vec![channels(node, "FC_DIM")?; layers(node, "NUM_FC")?],
        );
        require(
            node,
            "NUM_FC",
            convs.channels.len() + fcs.len() > 0,
            "leaves the box head empty",
            "Set it to 2",
        )?;
        Ok(BoxBranch::Heads(
            BoxHead {
                convs,
                fcs,
                dropout: self.dropout,
            },
            stages,
        ))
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
