//! The former reader of a digest, until its callers have moved.

use super::digest::{CLASS as KEY, RESUMABLE};
use crate::config::yaml::Node;
use crate::config::{Source, yaml};

/// What YOLOv5, YOLOv7 and Ultralytics save beside the weights.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    /// Such as `ultralytics.nn.tasks.SegmentationModel` or `models.yolo.Model`.
    pub class: String,
    /// Ultralytics' release.
    pub version: Option<String>,
    /// The model's YAML, with the class count that it was trained for.
    pub model: Node,
    /// Ultralytics' `train_args` or YOLOv5's `opt`. YOLOv7 keeps none.
    pub arguments: Option<Node>,
    /// YOLOv5's and YOLOv7's.
    pub hyp: Option<Node>,
    /// Whether it has the epoch and the optimizer's state. The trainers strip both when a run finishes.
    pub is_resumable: bool,
}

impl Checkpoint {
    /// `None` unless `source` was read from such a checkpoint.
    pub fn of(source: &Source) -> Option<Self> {
        let root = source
            .text()
            .starts_with(KEY)
            .then(|| yaml::parse(source).ok())??;
        let (node, text) = (
            |key| root.get(key).cloned(),
            |key| root.get(key)?.value.text().map(String::from),
        );
        let (class, version, model) = (text(KEY)?, text("version"), node("model")?);
        let is_resumable = root.get(RESUMABLE).is_some();
        Some(Self {
            class,
            version,
            model,
            arguments: node("arguments"),
            hyp: node("hyp"),
            is_resumable,
        })
    }
}
