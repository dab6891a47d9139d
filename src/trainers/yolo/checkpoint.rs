//! What YOLOv5, YOLOv7 and Ultralytics save beside the weights.

use crate::config::checkpoint::digest;
use crate::config::{Source, Value};

#[derive(Clone, Debug)]
pub struct Checkpoint {
    /// Such as `ultralytics.nn.tasks.SegmentationModel` or `models.yolo.Model`.
    pub class: String,
    /// Ultralytics' release.
    pub version: Option<String>,
    /// The model's YAML, with the class count that it was trained for.
    pub model: Value,
    /// Ultralytics' `train_args` or YOLOv5's `opt`. YOLOv7 keeps none.
    pub arguments: Option<Value>,
    /// YOLOv5's and YOLOv7's hyperparameters.
    pub hyp: Option<Value>,
    /// Whether it has the epoch and the optimizer's state. The trainers strip both when a run finishes.
    pub is_resumable: bool,
}

impl Checkpoint {
    /// `None` unless `source` was read from such a checkpoint.
    pub fn of(source: &Source) -> Option<Self> {
        let root = source.digest()?;
        let text = |key| root.get(key)?.as_str().map(String::from);
        Some(Self {
            class: text(digest::CLASS)?,
            version: text(digest::VERSION),
            model: root.get(digest::MODEL)?.clone(),
            arguments: root.get(digest::ARGUMENTS).cloned(),
            hyp: root.get(digest::HYPERPARAMETERS).cloned(),
            is_resumable: root.get(digest::RESUMABLE).is_some(),
        })
    }
}
