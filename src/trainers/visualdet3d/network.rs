//! `cfg.detector`, checked for what would stop the trainer.

use crate::config::{LARGEST_WHOLE, Node};
use crate::error::Result;
use crate::models::norm::Norm;
use crate::models::resnet::ResNet;
use crate::models::visualdet3d::{DEPTH_CHANNELS, Detector, Head, Kind};
use crate::trainers::Size;

pub(super) const DEPTH: &str = "detector.backbone.depth";
pub(super) const FROZEN_STAGES: &str = "detector.backbone.frozen_stages";

const BACKBONE_KEYS: [&str; 8] = [
    "depth",
    "pretrained",
    "num_stages",
    "strides",
    "dilations",
    "out_indices",
    "frozen_stages",
    "norm_eval",
];
/// The 2D box, the projected centre, the distance, the angle's sine and cosine, and the three sides.
const REGRESSED: u64 = 12;

pub(super) struct Network {
    pub detector: Detector,
    pub depth: u64,
    pub frozen_stages: i64,
    pub classes: u64,
    /// Each level has a stride of two to this power.
    pyramid_levels: Vec<u64>,
    anchors_per_level: u64,
}

impl Network {
    /// `classes` replaces the config's count, with the head's outputs.
    pub fn read(cfg: &Node, classes: Option<u32>) -> Result<Self> {
        let (kind, backbone) = (kind(cfg)?, backbone(cfg)?);
        let (head, layers) = (
            cfg.get("detector.head")?,
            cfg.get("detector.head.layer_cfg")?,
        );
        let channels = head_channels(kind, &backbone);
        let require = |key: &str, is_right: &dyn Fn(u64) -> bool, right: u64, why: String| {
            let node = layers.get(key)?;
            match node.as_positive()? {
                value if is_right(value) => Ok(value),
                value => Err(node.error(
                    format!("is {value}, but {why}"),
                    format!("Set it to {right}"),
                )),
            }
        };
        let why = format!("this backbone gives the head {channels} channels");
        require("num_features_in", &|width| width == channels, channels, why)?;
        let reg_feature_size = layers.positive_or("reg_feature_size", 1024)?;
        if kind == Kind::GroundAwareYolo3D && reg_feature_size != channels {
            let cause = format!(
                "has a `reg_feature_size` of {reg_feature_size}, but LookGround gets {channels} channels"
            );
            return Err(layers.error(cause, format!("Set `reg_feature_size` to {channels}")));
        }

        let (classes, num_cls_output) = match classes.map(u64::from) {
            Some(classes) => (classes, classes + 1),
            None => {
                let classes = head.positive_or("num_classes", 3)?;
                let why = format!("{classes} class(es) and the direction need {}", classes + 1);
                (
                    classes,
                    require(
                        "num_cls_output",
                        &|outputs| outputs > classes,
                        classes + 1,
                        why,
                    )?,
                )
            }
        };
        let why = format!("the loss compares {REGRESSED} values");
        let num_reg_output = require(
            "num_reg_output",
            &|outputs| outputs == REGRESSED,
            REGRESSED,
            why,
        )?;

        let anchors = head.get("anchors_cfg")?;
        let pyramid_levels = anchors
            .get("pyramid_levels")?
            .each(|level| level.as_whole_in(0..=16))?;
        let length = |key| anchors.get(key)?.items().map(|items| items.len() as u64);
        let anchors_per_level = length("ratios")?.saturating_mul(length("scales")?);
        let per_cell = anchors_per_level.saturating_mul(pyramid_levels.len() as u64);
        if !(1..=LARGEST_WHOLE).contains(&per_cell) {
            let next_step = format!(
                "Give `pyramid_levels`, `ratios` and `scales` that make 1 to {LARGEST_WHOLE}"
            );
            return Err(anchors.error(format!("makes {per_cell} anchors a cell"), next_step));
        }
        let head = Head {
            num_anchors: layers.positive_or("num_anchors", per_cell)?,
            num_cls_output,
            num_reg_output,
            cls_feature_size: layers.positive_or("cls_feature_size", 1024)?,
            reg_feature_size,
        };
        Ok(Self {
            detector: Detector {
                kind,
                backbone,
                head,
            },
            depth: cfg.whole(DEPTH)?,
            frozen_stages: cfg.integer_or(FROZEN_STAGES, -1)?,
            classes,
            pyramid_levels,
            anchors_per_level,
        })
    }

    pub fn anchor_count(&self, Size { width, height }: Size) -> u64 {
        let cells = |level: &u64| {
            u64::from(width).div_ceil(1 << level) * u64::from(height).div_ceil(1 << level)
        };
        self.pyramid_levels
            .iter()
            .map(cells)
            .fold(0, u64::saturating_add)
            .saturating_mul(self.anchors_per_level)
    }
}

pub(super) fn kind(cfg: &Node) -> Result<Kind> {
    let name = cfg.get("detector.name")?;
    match name.as_text()? {
        "Yolo3D" => Ok(Kind::Yolo3D),
        "GroundAwareYolo3D" => Ok(Kind::GroundAwareYolo3D),
        "Stereo3D" => Ok(Kind::Stereo3D),
        other => Err(name.error(
            format!("is {other}, a detector that vramtune does not model"),
            "Give a config of Yolo3D, GroundAwareYolo3D or Stereo3D",
        )),
    }
}

/// After `networks/backbones/resnet.py`. Its dilations keep every shape.
pub(super) fn backbone(cfg: &Node) -> Result<ResNet> {
    let (node, depth) = (cfg.get("detector.backbone")?, cfg.get(DEPTH)?);
    if let Some((_, odd)) = node
        .entries()?
        .iter()
        .find(|(key, _)| !BACKBONE_KEYS.contains(key))
    {
        return Err(odd.error(
            "is not an argument of visualDet3D's ResNet, which would stop at it",
            "Remove it",
        ));
    }
    let mut resnet = ResNet::of_depth(depth.as_whole()?).ok_or_else(|| {
        depth.error(
            "is not the depth of a ResNet",
            "Give 18, 34, 50, 101 or 152",
        )
    })?;
    let count = node
        .find("num_stages")?
        .map_or(Ok(4), |count| count.as_whole_in(1..=4))? as usize;
    resnet.stages.truncate(count);
    let strides = node
        .find("strides")?
        .map_or(Ok(vec![1, 2, 2, 2]), |list| list.each(Node::as_positive))?;
    if strides.len() < count {
        return Err(node.get("strides")?.error(
            format!("is too short for {count} stages"),
            "Give one for each stage",
        ));
    }

    let frozen = node.integer_or("frozen_stages", -1)?;
    if frozen > count as i64 {
        return Err(cfg
            .get(FROZEN_STAGES)?
            .error("is past the last stage", format!("Give -1 to {count}")));
    }
    let norm_eval = node.flag_or("norm_eval", true)?;
    let norm = |is_frozen| Norm::Batch {
        trained: true,
        eval: norm_eval || is_frozen,
    };
    (resnet.stem_frozen, resnet.stem_norm) = (frozen >= 0, norm(frozen >= 0));
    let indices = node.get("out_indices")?;
    let outputs = indices.each(|index| index.as_whole_in(0..=count as u64 - 1))?;
    for ((index, stage), stride) in (0..).zip(&mut resnet.stages).zip(strides) {
        stage.frozen = (index as i64) < frozen;
        (stage.stride, stage.norm, stage.is_output) =
            (stride, norm(stage.frozen), outputs.contains(&index));
    }
    match kind(cfg)? {
        Kind::Stereo3D if !(0..3).all(|index| outputs.contains(&index)) => Err(indices.error(
            "lacks a stage that Stereo3D matches disparities on",
            "Set it to (0, 1, 2)",
        )),
        _ if outputs.is_empty() => {
            Err(indices.error("is empty", "Name the stage that feeds the head, as in (2,)"))
        }
        _ => Ok(resnet),
    }
}

/// What `num_features_in` must be.
pub(super) fn head_channels(kind: Kind, backbone: &ResNet) -> u64 {
    let mut outputs = backbone
        .stages
        .iter()
        .filter(|stage| stage.is_output)
        .map(|stage| stage.out_channels);
    match kind {
        Kind::Stereo3D => outputs.nth(2).unwrap_or_default() + DEPTH_CHANNELS,
        _ => outputs.next().unwrap_or_default(),
    }
}
