//! The flags of each `train.py`. All are listed, because argparse takes any abbreviation that only one of them has.

use std::sync::LazyLock;

use super::variant::Variant;
use crate::call::Flag;
use crate::call::Takes::{Many, Nothing, One, Optional};
use crate::models::yolo::Dialect;

/// All the flags of one `train.py`.
pub(super) type Table = LazyLock<Vec<Flag>>;

pub(super) static YOLOV5: Table = LazyLock::new(|| table_with(&OF_YOLOV5));
pub(super) static YOLOV7: Table = LazyLock::new(|| table_with(&OF_YOLOV7));

/// These come first in a command that vramtune writes, in this order.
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
/// These include the flags of `segment/train.py`. YOLOv5 has dropped some of `SHARED`, but older releases take them.
const OF_YOLOV5: [Flag; 15] = [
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
const OF_YOLOV7: [Flag; 3] = [
    ("--img-size", Many),
    ("--save_period", One),
    ("--v5-metric", Nothing),
];

/// A run records these keys about itself. A command that repeats the run leaves them out.
pub(super) const RECORDED_ONLY: [&str; 4] = [
    "resume",
    "local_rank",
    "evolve_population",
    "artifact_alias",
];
/// YOLOv5 had dropped these keys by v6.1.
pub(super) const EARLY: [&str; 5] = ["notest", "cache_images", "adam", "linear_lr", "img_size"];

fn table_with(own: &[Flag]) -> Vec<Flag> {
    [&FIRST, own, &SHARED, &[("--artifact_alias", One)]].concat()
}

pub(super) fn of(dialect: Dialect) -> &'static [Flag] {
    Variant::of(dialect).flags
}

/// The flag that sets `key`, spelled to match it.
pub(super) fn spelling(dialect: Dialect, key: &str) -> Option<&'static str> {
    let mut names = of(dialect).iter().flat_map(|(names, _)| names.split(' '));
    names.find(|name| key_of(name) == key)
}

/// The flag for either key of the image size.
pub(super) fn size_flag(key: &str) -> &'static str {
    if key == "imgsz" {
        "--imgsz"
    } else {
        "--img-size"
    }
}

/// The key under which argparse stores a flag.
pub(super) fn key_of(flag: &str) -> String {
    flag.trim_start_matches('-').replace('-', "_")
}
