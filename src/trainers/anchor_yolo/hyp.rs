//! The hyperparameters: a file, those that a run recorded, or a stock file's.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::config::{Source, Value, yaml};
use crate::error::Result;
use crate::models::yolo::Dialect;
use crate::paths::file_name;

type Values = &'static [(&'static str, f64)];

/// What the stock files of both trainers have, unless `STOCK` says otherwise.
const COMMON: Values = &[
    ("anchor_t", 4.0),
    ("box", 0.05),
    ("cls", 0.3),
    ("cls_pw", 1.0),
    ("copy_paste", 0.0),
    ("degrees", 0.0),
    ("fl_gamma", 0.0),
    ("fliplr", 0.5),
    ("flipud", 0.0),
    ("hsv_h", 0.015),
    ("hsv_s", 0.7),
    ("hsv_v", 0.4),
    ("iou_t", 0.2),
    ("lr0", 0.01),
    ("lrf", 0.1),
    ("mixup", 0.0),
    ("momentum", 0.937),
    ("mosaic", 1.0),
    ("obj", 0.7),
    ("obj_pw", 1.0),
    ("perspective", 0.0),
    ("scale", 0.9),
    ("shear", 0.0),
    ("translate", 0.1),
    ("warmup_bias_lr", 0.1),
    ("warmup_epochs", 3.0),
    ("warmup_momentum", 0.8),
    ("weight_decay", 0.0005),
];
const GENTLE: Values = &[("lrf", 0.01), ("cls", 0.5), ("obj", 1.0), ("scale", 0.5)];
const YOLOV7: Values = &[
    ("loss_ota", 1.0),
    ("translate", 0.2),
    ("mixup", 0.15),
    ("paste_in", 0.15),
];
const PLAIN: Values = &[
    ("hsv_h", 0.),
    ("hsv_s", 0.),
    ("hsv_v", 0.),
    ("translate", 0.),
    ("scale", 0.),
    ("fliplr", 0.),
    ("mosaic", 0.),
];

/// A file that a trainer ships.
struct Stock {
    dialect: Dialect,
    /// From the repository's root.
    path: &'static str,
    /// How it differs from `COMMON`. Later values win.
    changes: &'static [Values],
}

/// YOLOv5's default comes first, and YOLOv7's second.
static STOCK: [Stock; 9] = [
    Stock {
        dialect: Dialect::Yolov5,
        path: "data/hyps/hyp.scratch-low.yaml",
        changes: &[GENTLE],
    },
    Stock {
        dialect: Dialect::Yolov7,
        path: "data/hyp.scratch.p5.yaml",
        changes: &[YOLOV7],
    },
    Stock {
        dialect: Dialect::Yolov5,
        path: "data/hyps/hyp.scratch-med.yaml",
        changes: &[&[("mixup", 0.1)]],
    },
    Stock {
        dialect: Dialect::Yolov5,
        path: "data/hyps/hyp.scratch-high.yaml",
        changes: &[&[("mixup", 0.1), ("copy_paste", 0.1)]],
    },
    Stock {
        dialect: Dialect::Yolov5,
        path: "data/hyps/hyp.no-augmentation.yaml",
        changes: &[PLAIN],
    },
    // The default up to v6.0.
    Stock {
        dialect: Dialect::Yolov5,
        path: "data/hyps/hyp.scratch.yaml",
        changes: &[GENTLE, &[("lrf", 0.1)]],
    },
    Stock {
        dialect: Dialect::Yolov7,
        path: "data/hyp.scratch.p6.yaml",
        changes: &[YOLOV7, &[("lrf", 0.2)]],
    },
    Stock {
        dialect: Dialect::Yolov7,
        path: "data/hyp.scratch.custom.yaml",
        changes: &[YOLOV7, &[("scale", 0.5), ("mixup", 0.), ("paste_in", 0.)]],
    },
    Stock {
        dialect: Dialect::Yolov7,
        path: "data/hyp.scratch.tiny.yaml",
        changes: &[
            YOLOV7,
            GENTLE,
            &[("translate", 0.1), ("mixup", 0.05), ("paste_in", 0.05)],
        ],
    },
];

/// The keys that bear on memory, whatever the labels.
const MEMORY_KEYS: [&str; 4] = ["loss_ota", "anchor_t", "fl_gamma", "anchors"];
/// The trainer multiplies these before a checkpoint's model takes them.
pub(super) const RESCALED: [&str; 4] = ["box", "cls", "obj", "weight_decay"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    File,
    /// In an opt.yaml or a checkpoint.
    Recorded,
    Stock,
    /// The defaults stand in for this file, which was not found.
    Missing(String),
}

pub(super) struct Hyp {
    /// The user's file, or else the values written out.
    pub text: Arc<Source>,
    pub root: Value,
    pub origin: Origin,
}

/// An opt.yaml and a checkpoint hold these keys too.
pub(super) fn is_hyp(source: &Source) -> bool {
    let has = |key| source.has_key(key);
    has("lr0") && has("anchor_t") && !has("batch_size") && !has("backbone")
}

pub(super) fn is_key(dialect: Dialect, key: &str) -> bool {
    key == "anchors" || default(dialect).values().any(|(known, _)| known == key)
}

/// The trainer whose stock file has this name.
pub(super) fn dialect_of(name: &str) -> Option<Dialect> {
    stock(name).map(|file| file.dialect)
}

/// Where `--hyp` points by default, from the repository's root.
pub(super) fn default_path(dialect: Dialect) -> &'static str {
    default(dialect).path
}

fn default(dialect: Dialect) -> &'static Stock {
    match dialect {
        Dialect::Yolov7 => &STOCK[1],
        _ => &STOCK[0],
    }
}

fn stock(name: &str) -> Option<&'static Stock> {
    STOCK
        .iter()
        .find(|file| file_name(file.path) == file_name(name))
}

impl Stock {
    /// A key may come more than once. Its last value counts.
    fn values(&self) -> impl Iterator<Item = (&'static str, f64)> {
        COMMON
            .iter()
            .chain(self.changes.iter().copied().flatten())
            .copied()
    }
}

impl Hyp {
    pub fn read(file: Arc<Source>) -> Result<Self> {
        let root = yaml::read(&file)?;
        for key in MEMORY_KEYS {
            if let Some(value) = root.get(key)
                && value.number().is_none()
            {
                let cause = format!("`{key}` is not a number to the trainer's YAML reader");
                return Err(value.origin.error(cause, "Write it plainly, as 1 or 4.0"));
            }
        }
        Ok(Self {
            text: file,
            root,
            origin: Origin::File,
        })
    }

    /// For a file that is not on this machine.
    pub fn named(dialect: Dialect, name: &str) -> Result<Self> {
        let (file, origin) = match stock(name) {
            Some(file) if file.dialect == dialect => (file, Origin::Stock),
            _ => (default(dialect), Origin::Missing(name.into())),
        };
        Self::written(file.path, file.values().collect(), origin)
    }

    /// The defaults fill any gaps.
    pub fn recorded<'a>(
        dialect: Dialect,
        recorded: impl Iterator<Item = (&'a str, f64)>,
    ) -> Result<Self> {
        let mut all: BTreeMap<&str, f64> = default(dialect).values().collect();
        all.extend(recorded.filter(|(key, _)| is_key(dialect, key)));
        let is_same = |file: &&Stock| file.dialect == dialect && all == file.values().collect();
        match STOCK.iter().find(is_same) {
            Some(file) => Self::written(file.path, all, Origin::Stock),
            None => Self::written(default(dialect).path, all, Origin::Recorded),
        }
    }

    /// Values that no file on this machine holds. They are written out as text, which a save may copy.
    fn written(path: &str, values: BTreeMap<&str, f64>, origin: Origin) -> Result<Self> {
        let lines: String = values
            .iter()
            .map(|(key, value)| format!("{key}: {value}\n"))
            .collect();
        Ok(Self {
            origin,
            ..Self::read(Arc::new(Source::new(path, lines)))?
        })
    }

    pub fn source(&self) -> Option<&Arc<Source>> {
        (self.origin == Origin::File).then_some(&self.text)
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        self.root.get(key)?.number()
    }
}
