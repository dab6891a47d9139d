//! Where the datasets are that a script registers, or Detectron2 itself in `data/datasets/builtin.py`.

use std::path::Path;

use crate::call::Call;
use crate::config::Node;
use crate::dataset::{Location, Rules};

pub(super) fn location(cfg: &Node, config: &Path, call: Option<&Call>) -> Option<Location> {
    let root = std::env::var("DETECTRON2_DATASETS").unwrap_or("datasets".into());
    let file = |name: &str| match call.and_then(|call| call.registered(name)) {
        Some(path) => Some(path.to_string_lossy().into()),
        None => Some(format!("{root}/{}", annotations(name)?)),
    };
    let files = |key| -> Option<Vec<_>> {
        cfg.get(key)
            .ok()?
            .one_or_many()
            .iter()
            .map(|name| file(name.as_text().ok()?))
            .collect()
    };
    Location::named(
        &files("DATASETS.TRAIN")?,
        &files("DATASETS.TEST").unwrap_or_default(),
        config,
    )
}

pub(in crate::trainers) fn label_rules(cfg: &Node) -> Rules {
    Rules {
        skips_empty: cfg
            .flag("DATALOADER.FILTER_EMPTY_ANNOTATIONS")
            .unwrap_or(true),
        ..Rules::default()
    }
}

fn annotations(name: &str) -> Option<String> {
    Some(match name.split('_').collect::<Vec<_>>()[..] {
        ["coco", year, split] | ["coco", year, split, "panoptic", "separated"] => {
            format!("coco/annotations/instances_{split}{year}.json")
        }
        ["keypoints", "coco", year, split] => {
            format!("coco/annotations/person_keypoints_{split}{year}.json")
        }
        ["lvis", ..] => format!("lvis/{name}.json"),
        ["voc", year, split] => format!("VOC{year}/ImageSets/Main/{split}.txt"),
        _ => return None,
    })
}
