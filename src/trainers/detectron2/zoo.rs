//! What the model zoo's names mean, for configs whose files are not at hand. A name reads
//! `task_backbone_neck_schedule_variants`, and its folder names the dataset.

use std::path::Path;

const COMMON: &str = "SOLVER: IMS_PER_BATCH=16 BASE_LR=0.02 STEPS=(60000,80000) MAX_ITER=90000
    INPUT: MIN_SIZE_TRAIN=(640,672,704,736,768,800)";
const TWO_FC: &str = "MODEL: ROI_HEADS.NAME='StandardROIHeads' ROI_MASK_HEAD.NUM_CONV=4
    MODEL.ROI_BOX_HEAD: NAME='FastRCNNConvFCHead' NUM_FC=2 POOLER_RESOLUTION=7";
const DILATED: &str =
    "MODEL: RESNETS.OUT_FEATURES=['res5'] RESNETS.RES5_DILATION=2 RPN.IN_FEATURES=['res5']
    ROI_HEADS.IN_FEATURES=['res5']";
const PYRAMID: &str =
    "MODEL: BACKBONE.NAME='build_resnet_fpn_backbone' ROI_HEADS.IN_FEATURES=['p2','p3','p4','p5']
    RESNETS.OUT_FEATURES=['res2','res3','res4','res5'] FPN.IN_FEATURES=['res2','res3','res4','res5']
    ANCHOR_GENERATOR.SIZES=[[32],[64],[128],[256],[512]]
    MODEL.RPN: IN_FEATURES=['p2','p3','p4','p5','p6'] PRE_NMS_TOPK_TRAIN=2000 PRE_NMS_TOPK_TEST=1000
    POST_NMS_TOPK_TRAIN=1000";
const RETINANET: &str = "MODEL: META_ARCHITECTURE='RetinaNet' BACKBONE.NAME='build_retinanet_resnet_fpn_backbone'
    RESNETS.OUT_FEATURES=['res3','res4','res5'] FPN.IN_FEATURES=['res3','res4','res5']
    ANCHOR_GENERATOR.SIZES=[[32,40,51],[64,81,102],[128,161,203],[256,323,406],[512,645,813]] SOLVER: BASE_LR=0.01";
const KEYPOINTS: &str =
    "MODEL: KEYPOINT_ON=True ROI_HEADS.NUM_CLASSES=1 RPN.POST_NMS_TOPK_TRAIN=1500";
const PANOPTIC: &str = "MODEL: META_ARCHITECTURE='PanopticFPN' MASK_ON=True";
const CASCADE: &str =
    "MODEL: ROI_HEADS.NAME='CascadeROIHeads' ROI_BOX_HEAD.CLS_AGNOSTIC_BBOX_REG=True
    RPN.POST_NMS_TOPK_TRAIN=2000";
const FOUR_CONV: &str = "MODEL.ROI_BOX_HEAD: NUM_CONV=4 NUM_FC=1";
const LVIS: &str = "MODEL: ROI_HEADS.SCORE_THRESH_TEST=0.0001 TEST: DETECTIONS_PER_IMAGE=300";

/// The backbones that the zoo has weights for, lightest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::trainers) enum Trunk {
    R50,
    R101,
    X101,
    X152,
}

impl Trunk {
    pub const ALL: [Self; 4] = [Self::R50, Self::R101, Self::X101, Self::X152];

    /// As the zoo's file names have it.
    pub fn name(self) -> &'static str {
        ["R_50", "R_101", "X_101_32x8d", "X_152_32x8d"][self as usize]
    }

    pub fn within(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|trunk| name.contains(&format!("_{}_", trunk.name())))
    }

    /// Those that the zoo has trained in the model of this name.
    pub fn offered_for(name: &str) -> Vec<Self> {
        let is_trained = name.starts_with("COCO-") && name.ends_with("_3x.yaml")
            || name.starts_with("LVISv0.5-");
        let count = if name.contains("rcnn") && name.contains("_FPN_") {
            3
        } else {
            2
        };
        Self::ALL[..if is_trained { count } else { 0 }].into()
    }

    /// (depth, groups, width per group).
    pub fn shape(self) -> [u64; 3] {
        [[50, 1, 64], [101, 1, 64], [101, 32, 8], [152, 32, 8]][self as usize]
    }

    /// Its ImageNet weights, and the keys that must agree with them.
    pub(super) fn keys(self, group_norm: bool) -> String {
        let [depth, groups, width] = self.shape();
        let weights = match self {
            Self::X101 => "detectron2://ImageNetPretrained/FAIR/X-101-32x8d.pkl".into(),
            Self::X152 => "catalog://ImageNetPretrained/FAIR/X-152-32x8d-IN5k".into(),
            _ if group_norm => format!("catalog://ImageNetPretrained/FAIR/R-{depth}-GN"),
            _ => format!("detectron2://ImageNetPretrained/MSRA/R-{depth}.pkl"),
        };
        let spread = if self == Self::X101 {
            "[57.375,57.12,58.395]"
        } else {
            "[1.0]*3"
        };
        let caffe = if groups == 1 && !group_norm {
            "True"
        } else {
            "False"
        };
        format!(
            "MODEL: WEIGHTS='{weights}' PIXEL_STD={spread} \
             MODEL.RESNETS: DEPTH={depth} NUM_GROUPS={groups} WIDTH_PER_GROUP={width} STRIDE_IN_1X1={caffe}"
        )
    }
}

/// What the zoo's file of this name sets that bears on memory or the schedule, as `defaults::assign_all` reads it.
pub(super) fn describe(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_str()?.strip_suffix(".yaml")?;
    let mut parts: Vec<String> = vec![COMMON.into()];
    let mut add = |more: &[&str]| parts.extend(more.iter().map(|&part| part.into()));
    match name {
        "Base-RCNN-C4" => {}
        "Base-RCNN-DilatedC5" => add(&[TWO_FC, DILATED]),
        "Base-RCNN-FPN" => add(&[TWO_FC, PYRAMID]),
        "Base-RetinaNet" => add(&[RETINANET]),
        "Base-Keypoint-RCNN-FPN" => add(&[TWO_FC, PYRAMID, KEYPOINTS]),
        "Base-Panoptic-FPN" => add(&[TWO_FC, PYRAMID, PANOPTIC]),
        _ => {
            model(name, &mut add)?;
            dataset(
                &path
                    .parent()?
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy(),
                &mut add,
            );
        }
    }
    Some(parts.join(" "))
}

fn model(name: &str, add: &mut impl FnMut(&[&str])) -> Option<()> {
    let trunk = Trunk::within(name)?;
    let (task, rest) = name.split_once(&format!("_{}_", trunk.name()))?;
    let words: Vec<_> = rest.split('_').collect();
    let is_panoptic = task == "panoptic_fpn";
    let is_resnext = trunk >= Trunk::X101;
    add(&[&trunk.keys(words.contains(&"gn") && !is_resnext)]);
    match (task, words[0]) {
        ("retinanet", "FPN") => add(&[RETINANET]),
        (_, "C4") => {}
        (_, "DC5") => add(&[TWO_FC, DILATED]),
        (_, neck) if neck == "FPN" || is_panoptic => add(&[TWO_FC, PYRAMID]),
        _ => return None,
    }
    match task.strip_prefix("scratch_").unwrap_or(task) {
        "faster_rcnn" | "retinanet" => {}
        "mask_rcnn" => add(&["MODEL: MASK_ON=True"]),
        "cascade_mask_rcnn" => add(&["MODEL: MASK_ON=True", CASCADE]),
        "keypoint_rcnn" => add(&[KEYPOINTS]),
        "panoptic_fpn" => add(&[PANOPTIC]),
        "semantic" => add(&["MODEL: META_ARCHITECTURE='SemanticSegmentor'"]),
        "fast_rcnn" => {
            add(&["MODEL: LOAD_PROPOSALS=True PROPOSAL_GENERATOR.NAME='PrecomputedProposals'"])
        }
        "rpn" => {
            add(&["MODEL: META_ARCHITECTURE='ProposalNetwork' RPN.POST_NMS_TOPK_TEST=2000"]);
            if words[0] == "C4" {
                add(&["RPN.PRE_NMS_TOPK_TEST=12000"]);
            }
        }
        _ => return None,
    }
    for word in words {
        match word {
            "FPN" | "C4" | "DC5" | "1x" | "c3-c5" | "cls" => {}
            "3x" if is_panoptic && name.contains("cascade") => {
                add(&["SOLVER: IMS_PER_BATCH=32 BASE_LR=0.04 STEPS=(105000,125000) MAX_ITER=135000"]);
            }
            "3x" => add(&["SOLVER: STEPS=(210000,250000) MAX_ITER=270000"]),
            "9x" => add(&["SOLVER: IMS_PER_BATCH=64 BASE_LR=0.08 STEPS=(187500,197500) MAX_ITER=202500
                MODEL: RESNETS.STRIDE_IN_1X1=False TEST: EVAL_PERIOD=2500"]),
            "IN5k" => add(&["SOLVER: IMS_PER_BATCH=128 BASE_LR=0.16 STEPS=(35000,45000) MAX_ITER=50000
                INPUT: MIN_SIZE_TRAIN=(640,864) MIN_SIZE_TRAIN_SAMPLING='range' MAX_SIZE_TRAIN=1440 CROP.ENABLED=True
                MODEL: ROI_MASK_HEAD.NUM_CONV=8 TEST: EVAL_PERIOD=2500"]),
            "cascade" => add(&[CASCADE]),
            "dconv" => add(&["MODEL: RESNETS.DEFORM_ON_PER_STAGE=[False,True,True,True]"]),
            "giou" => add(&["MODEL: RPN.BBOX_REG_LOSS_TYPE='giou' ROI_BOX_HEAD.BBOX_REG_LOSS_TYPE='giou'"]),
            "agnostic" => add(&["MODEL: ROI_BOX_HEAD.CLS_AGNOSTIC_BBOX_REG=True ROI_MASK_HEAD.CLS_AGNOSTIC_MASK=True"]),
            "noaug" => add(&["INPUT: MIN_SIZE_TRAIN=(800,)"]),
            "gn" | "syncbn" => {
                let norm = if word == "gn" { "GN" } else { "SyncBN" };
                add(&[&format!("MODEL: ROI_MASK_HEAD.NORM='{norm}'")]);
                if !is_resnext {
                    add(&[&format!("RESNETS.NORM='{norm}' FPN.NORM='{norm}'")]);
                }
                if !is_panoptic {
                    add(&[FOUR_CONV, &format!("NORM='{norm}'")]);
                }
            }
            _ => return None,
        }
    }
    if task.starts_with("scratch_") {
        add(&["MODEL: WEIGHTS='' BACKBONE.FREEZE_AT=0"]);
    }
    Some(())
}

fn dataset(folder: &str, add: &mut impl FnMut(&[&str])) {
    match folder {
        "LVISv0.5-InstanceSegmentation" => add(&[LVIS, "MODEL: ROI_HEADS.NUM_CLASSES=1230"]),
        "LVISv1-InstanceSegmentation" => {
            add(&[LVIS, "MODEL: ROI_HEADS.NUM_CLASSES=1203 SOLVER: STEPS=(120000,160000) MAX_ITER=180000"]);
        }
        "Cityscapes" => add(&["MODEL: ROI_HEADS.NUM_CLASSES=8 TEST: EVAL_PERIOD=8000
            INPUT: MIN_SIZE_TRAIN=tuple(range(800,1025,32)) MAX_SIZE_TRAIN=2048 MIN_SIZE_TEST=1024 MAX_SIZE_TEST=2048
            SOLVER: IMS_PER_BATCH=8 BASE_LR=0.01 STEPS=(18000,) MAX_ITER=24000"]),
        "PascalVOC-Detection" => {
            add(&["MODEL: ROI_HEADS.NUM_CLASSES=20 INPUT: MIN_SIZE_TRAIN=tuple(range(480,801,32))
            SOLVER: STEPS=(12000,16000) MAX_ITER=18000 WARMUP_ITERS=100"])
        }
        _ => {}
    }
}
