//! The flags of each `train.py`. All are listed, because argparse takes any abbreviation that only one of them has.

use std::sync::LazyLock;

use crate::call::Flag;
use crate::call::Takes::{Many, Nothing, One, Optional};
use crate::models::yolo::Dialect;

/// In the order of a command that vramtune writes.
const FIRST: [Flag; 6] = [
    ("--weights", One),
    ("--cfg", One),
    ("--data", One),
    ("--hyp", One),
    ("--epochs", One),
    ("--batch-size", One),
];
const SHARED: [Flag; 26] = [
    ("--multi-scale", Nothing),
    ("--adam", Nothing),
    ("--freeze", Many),
    ("--rect", Nothing),
    ("--quad", Nothing),
    ("--single-cls", Nothing),
    ("--sync-bn", Nothing),
    ("--device", One),
    ("--resume", Optional),
    ("--nosave", Nothing),
    ("--notest", Nothing),
    ("--noautoanchor", Nothing),
    ("--evolve", Optional),
    ("--bucket", One),
    ("--cache-images", Nothing),
    ("--image-weights", Nothing),
    ("--linear-lr", Nothing),
    ("--label-smoothing", One),
    ("--workers", One),
    ("--project", One),
    ("--name", One),
    ("--exist-ok", Nothing),
    ("--local_rank", One),
    ("--entity", One),
    ("--upload_dataset", Optional),
    ("--bbox_interval", One),
];
/// With `segment/train.py`'s. Those of `SHARED` that it has dropped stay, for its older releases.
const YOLOV5: [Flag; 15] = [
    ("--imgsz --img --img-size", Many),
    ("--optimizer", One),
    ("--mask-ratio", One),
    ("--no-overlap", Nothing),
    ("--noval", Nothing),
    ("--noplots", Nothing),
    ("--cache", Optional),
    ("--cos-lr", Nothing),
    ("--patience", One),
    ("--save-period --save_period", One),
    ("--seed", One),
    ("--evolve_population", One),
    ("--resume_evolve", One),
    ("--ndjson-console", Nothing),
    ("--ndjson-file", Nothing),
];
const YOLOV7: [Flag; 3] = [
    ("--img-size", Many),
    ("--save_period", One),
    ("--v5-metric", Nothing),
];

/// What a run records about itself, which a command that repeats it leaves out.
pub(super) const RECORDED_ONLY: [&str; 4] = [
    "resume",
    "local_rank",
    "evolve_population",
    "artifact_alias",
];
/// YOLOv5 had dropped these keys by v6.1.
pub(super) const EARLY: [&str; 5] = ["notest", "cache_images", "adam", "linear_lr", "img_size"];

pub(super) fn of(dialect: Dialect) -> &'static [Flag] {
    fn with(own: &[Flag]) -> Vec<Flag> {
        [&FIRST, own, &SHARED, &[("--artifact_alias", One)]].concat()
    }
    static TABLES: LazyLock<[Vec<Flag>; 2]> = LazyLock::new(|| [with(&YOLOV5), with(&YOLOV7)]);
    &TABLES[usize::from(dialect == Dialect::Yolov7)]
}

/// The flag that sets `key`, spelled to match it.
pub(super) fn spelling(dialect: Dialect, key: &str) -> Option<&'static str> {
    let mut names = of(dialect).iter().flat_map(|(names, _)| names.split(' '));
    names.find(|name| key_of(name) == key)
}

pub(super) fn key_of(flag: &str) -> String {
    flag.trim_start_matches('-').replace('-', "_")
}
