//! The weights that a run starts from.

use crate::config::Node;

/// Of the whole detector. It is loaded last.
pub(super) const CHECKPOINT: &str = "load_from";
/// C4 detectors keep the backbone's last stage in their `shared_head`.
pub(super) const OF_BACKBONE: [&str; 5] = [
    "model.backbone.init_cfg.checkpoint",
    "model.backbone.pretrained",
    "model.pretrained",
    "model.roi_head.shared_head.init_cfg.checkpoint",
    "model.roi_head.shared_head.pretrained",
];

pub(super) fn is_pretrained(config: &Node) -> bool {
    let others = [
        CHECKPOINT,
        "model.init_cfg.checkpoint",
        "model.backbone.init_cfg.0.checkpoint",
    ];
    OF_BACKBONE.iter().chain(&others).any(|key| {
        config
            .value()
            .at(key)
            .is_some_and(|name| !name.node().is_none())
    })
}

/// The name of the same ResNet's weights at another depth, for those of a model zoo.
pub(super) fn at_depth(name: &str, old: u64, new: u64) -> Option<String> {
    let is_in_zoo = ["torchvision://", "open-mmlab://"]
        .iter()
        .any(|scheme| name.starts_with(scheme));
    let old = format!("resnet{old}");
    if !is_in_zoo || !name.contains(&old) {
        return None;
    }
    Some(name.replacen(&old, &format!("resnet{new}"), 1))
}

/// Whether a ResNet of another depth would start as well off as this one.
pub(super) fn exist_at(config: &Node, old: u64, new: u64) -> bool {
    let follows = |key: &&str| {
        config
            .text(key)
            .is_ok_and(|name| at_depth(name, old, new).is_some())
    };
    !is_pretrained(config) || OF_BACKBONE.iter().any(follows)
}
