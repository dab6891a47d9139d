//! `MODEL.BACKBONE`, `MODEL.RESNETS` and `MODEL.FPN`.

use super::keys::{channels, indices_of, norm, one_of, require};
use crate::config::Node;
use crate::error::Result;
use crate::models::deformable::Deformable;
use crate::models::detectron2::{Backbone, Fpn, TopBlock};
use crate::models::norm::Norm;
use crate::models::resnet::{Names, ResNet, Stage};

const STAGES: &[&str] = &["res2", "res3", "res4", "res5"];
const RES5: usize = 3;
const STEM_STRIDE: u64 = 4;

const PLAIN: &str = "build_resnet_backbone";
const WITH_FPN: &str = "build_resnet_fpn_backbone";
const WITH_RETINANET_FPN: &str = "build_retinanet_resnet_fpn_backbone";

/// One of a backbone's outputs.
pub struct Level {
    name: String,
    pub stride: u64,
}

pub fn read(model: &Node) -> Result<(Backbone, Vec<Level>)> {
    let builder = one_of(
        model,
        "BACKBONE.NAME",
        &[PLAIN, WITH_FPN, WITH_RETINANET_FPN],
    )?;
    let mut resnet = whole_resnet(model)?;
    let outputs = indices_of(model, "RESNETS.OUT_FEATURES", STAGES)?;
    freeze(&mut resnet, model.integer("BACKBONE.FREEZE_AT")?);
    let levels = keep_outputs(&mut resnet, &outputs);
    if builder == PLAIN {
        return Ok((Backbone { resnet, fpn: None }, levels));
    }
    let top_block = if builder == WITH_FPN {
        TopBlock::MaxPool
    } else {
        TopBlock::P6P7
    };
    let (fpn, levels) = fpn(model, &levels, top_block)?;
    Ok((
        Backbone {
            resnet,
            fpn: Some(fpn),
        },
        levels,
    ))
}

/// The indices of the `levels` that a part's `IN_FEATURES` names.
pub fn in_features(node: &Node, levels: &[Level]) -> Result<Vec<usize>> {
    let names: Vec<_> = levels.iter().map(|level| level.name.as_str()).collect();
    indices_of(node, "IN_FEATURES", &names)
}

/// The ResNet's last stage, as it is before any freezing.
pub fn res5(model: &Node) -> Result<Stage> {
    Ok(whole_resnet(model)?.stages[RES5])
}

/// All four stages, none frozen.
fn whole_resnet(model: &Node) -> Result<ResNet> {
    let node = model.get("RESNETS")?;
    let depth = node.get("DEPTH")?;
    let Some(mut resnet) = ResNet::of_depth(depth.as_whole()?) else {
        return Err(depth.error(
            "names no ResNet",
            format!("Use one of {:?}", ResNet::DEPTHS),
        ));
    };
    let groups = channels(&node, "NUM_GROUPS")?;
    let out_channels = channels(&node, "RES2_OUT_CHANNELS")?;
    let dilation = node.get("RES5_DILATION")?.as_whole_in(1..=2)?;
    let deformed = node.get("DEFORM_ON_PER_STAGE")?.each(Node::as_flag)?;
    let has_four = deformed.len() >= STAGES.len();
    require(
        &node,
        "DEFORM_ON_PER_STAGE",
        has_four,
        "needs four entries",
        "Give one for each stage",
    )?;
    if resnet.stages[0].bottleneck.is_none() {
        let cause = "does not suit ResNet-18 and ResNet-34";
        let check = |key, holds, next_step| require(&node, key, holds, cause, next_step);
        check("RES2_OUT_CHANNELS", out_channels == 64, "Set it to 64")?;
        check("NUM_GROUPS", groups == 1, "Set it to 1")?;
        check("RES5_DILATION", dilation == 1, "Set it to 1")?;
        check(
            "DEFORM_ON_PER_STAGE",
            !deformed.contains(&true),
            "Set every entry to False",
        )?;
    }
    let Some(norm) = norm(&node)? else {
        return Err(node.error("has no NORM, which vramtune does not model", "Name a norm"));
    };
    let deformable = Deformable {
        modulated: node.flag("DEFORM_MODULATED")?,
        groups: channels(&node, "DEFORM_NUM_GROUPS")?,
    };
    let width = groups * channels(&node, "WIDTH_PER_GROUP")?;
    let stride_in_1x1 = node.flag("STRIDE_IN_1X1")?;

    resnet.stem_channels = channels(&node, "STEM_OUT_CHANNELS")?;
    resnet.stem_norm = norm;
    for (index, stage) in resnet.stages.iter_mut().enumerate() {
        *stage = Stage {
            names: Names::Detectron2,
            bottleneck: stage.bottleneck.map(|_| width << index),
            out_channels: out_channels << index,
            groups,
            stride_in_1x1,
            deformable: deformed[index].then_some(deformable),
            norm,
            ..*stage
        };
    }
    if dilation == 2 {
        resnet.stages[RES5].stride = 1;
        resnet.stages[RES5].dilation = 2;
    }
    Ok(resnet)
}

/// The stem is number 1, and `res2` number 2. Freezing also turns batch norm into its frozen kind.
fn freeze(resnet: &mut ResNet, freeze_at: i64) {
    let frozen = |norm| {
        if norm == Norm::BATCH {
            Norm::Frozen
        } else {
            norm
        }
    };
    if freeze_at >= 1 {
        resnet.stem_frozen = true;
        resnet.stem_norm = frozen(resnet.stem_norm);
    }
    for (number, stage) in (2..).zip(&mut resnet.stages) {
        if number <= freeze_at {
            stage.frozen = true;
            stage.norm = frozen(stage.norm);
        }
    }
}

/// Marks the stages that are `outputs`, and removes those after the last.
fn keep_outputs(resnet: &mut ResNet, outputs: &[usize]) -> Vec<Level> {
    resnet
        .stages
        .truncate(outputs.iter().max().map_or(0, |last| last + 1));
    let mut levels = Vec::new();
    let mut stride = STEM_STRIDE;
    for (index, stage) in resnet.stages.iter_mut().enumerate() {
        stride *= stage.stride;
        stage.is_output = outputs.contains(&index);
        if stage.is_output {
            levels.push(Level {
                name: STAGES[index].into(),
                stride,
            });
        }
    }
    levels
}

fn fpn(model: &Node, inputs: &[Level], top_block: TopBlock) -> Result<(Fpn, Vec<Level>)> {
    let node = model.get("FPN")?;
    let in_features = in_features(&node, inputs)?;
    let mut strides: Vec<u64> = in_features
        .iter()
        .map(|&index| inputs[index].stride)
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
    strides.push(2 * stride);
    if top_block == TopBlock::P6P7 {
        let has_res5 = inputs.iter().any(|level| level.name == STAGES[RES5]);
        require(
            model,
            "RESNETS.OUT_FEATURES",
            has_res5,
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
    let level = |stride: u64| Level {
        name: format!("p{}", stride.ilog2()),
        stride,
    };
    Ok((fpn, strides.into_iter().map(level).collect()))
}
