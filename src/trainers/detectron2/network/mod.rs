//! Builds the detector that a config describes, and refuses what Detectron2's own assertions refuse.

mod backbone;
mod heads;
mod keys;

use self::heads::Heads;
pub(super) use self::keys::{one_of, require};
use crate::config::Node;
use crate::error::Result;
use crate::models::detectron2::Detector;

const ARCHITECTURES: &[&str] = &[
    "GeneralizedRCNN",
    "PanopticFPN",
    "ProposalNetwork",
    "RetinaNet",
    "SemanticSegmentor",
];

/// `dropout` swaps in MaskAL's heads.
pub(super) fn build(cfg: &Node, dropout: bool) -> Result<Detector> {
    let model = cfg.get("MODEL")?;
    let architecture = one_of(&model, "META_ARCHITECTURE", ARCHITECTURES)?;
    let (backbone, levels) = backbone::read(&model)?;
    let has_rois = matches!(architecture, "GeneralizedRCNN" | "PanopticFPN");
    let generators: &[&str] = if has_rois {
        &["RPN", "PrecomputedProposals"]
    } else {
        &["RPN"]
    };
    let has_proposals = has_rois || architecture == "ProposalNetwork";
    let has_rpn = has_proposals && one_of(&model, "PROPOSAL_GENERATOR.NAME", generators)? == "RPN";
    let has_sem_seg = matches!(architecture, "PanopticFPN" | "SemanticSegmentor");
    let has_retinanet = architecture == "RetinaNet";
    let heads = Heads {
        cfg,
        model: &model,
        levels,
        backbone: &backbone,
        dropout,
    };
    Ok(Detector {
        sem_seg: read_if(has_sem_seg, || heads.sem_seg())?,
        retinanet: read_if(has_retinanet, || heads.retinanet())?,
        rpn: read_if(has_rpn, || heads.rpn())?,
        roi_heads: read_if(has_rois, || heads.roi_heads())?,
        precomputed: keys::by_mode(cfg, "DATASETS.PRECOMPUTED_PROPOSAL_TOPK")?,
        backbone,
    })
}

/// Reads a part that only some models have.
fn read_if<T>(is_present: bool, read: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
    if is_present {
        read().map(Some)
    } else {
        Ok(None)
    }
}
