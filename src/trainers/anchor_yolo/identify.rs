//! Whose `train.py` a call starts. YOLOv5, YOLOv7 and YOLOv9's repository all have one.

use super::{flags, hyp};
use crate::call::{Call, Started};
use crate::config::Value;
use crate::error::{Error, Result};
use crate::models::yolo::Dialect;
use crate::paths::file_name;
use crate::trainers::yolo::model::siblings;

const SCRIPTS: [&str; 2] = ["train.py", "train_aux.py"];
const SCRIPTS_OF_YOLOV9: [&str; 2] = ["train_dual.py", "train_triple.py"];
/// Other trainers keep their `train.py` in one of these folders.
const FOREIGN_FOLDERS: [&str; 2] = ["tools", "scripts"];
/// A command has one of these flags, if it starts one of these scripts.
const TYPICAL_FLAGS: &[&str] = &[
    "weights", "weight", "cfg", "data", "hyp", "img", "img_size", "imgsz", "resume",
];
/// An opt.yaml has all of these keys.
const SAVED_KEYS: [&str; 3] = ["weights", "cfg", "batch_size"];
const ONLY_YOLOV5: [&str; 8] = [
    "imgsz",
    "optimizer",
    "noval",
    "noplots",
    "cos_lr",
    "patience",
    "seed",
    "mask_ratio",
];
const ONLY_YOLOV9: [&str; 4] = ["min_items", "close_mosaic", "flat_cos_lr", "fixed_lr"];

/// The text of a key, where it has any that can be known.
pub(super) fn text<'a>(values: &'a Value, key: &str) -> Option<&'a str> {
    values.node().text(key).ok().filter(|text| !text.is_empty())
}

pub(super) fn script(call: &Call) -> &str {
    if let Started::Script(path) = call.started() {
        path
    } else {
        ""
    }
}

/// Its values under YOLOv5's flags, which include nearly all of YOLOv7's. `None` if it is another kind of call.
pub(super) fn glance(call: &Call) -> Option<Result<Value>> {
    let is_ours = match call.started() {
        Started::Saved => SAVED_KEYS.iter().all(|key| call.has(key)),
        Started::Script(path) => {
            is_training_script(path) && TYPICAL_FLAGS.iter().any(|key| call.has(key))
        }
        _ => false,
    };
    if !is_ours {
        return None;
    }
    let arguments = call.arguments(flags::of(Dialect::Yolov5));
    Some(arguments.map(|arguments| arguments.values))
}

fn is_training_script(path: &str) -> bool {
    let name = file_name(path);
    let folder = path.rsplit('/').nth(1).unwrap_or_default();
    (SCRIPTS.contains(&name) || SCRIPTS_OF_YOLOV9.contains(&name))
        && !FOREIGN_FOLDERS.contains(&folder)
}

/// Refuses the trainers that only look like these two.
pub(super) fn check(call: &Call, values: &Value) -> Result<()> {
    if let Some(sign) = sign_of_yolov9(call, values) {
        let cause = format!(
            "`{sign}` belongs to the trainer of the YOLOv9 repository, which vramtune does not model"
        );
        let next_step = "Ultralytics trains YOLOv9 too: try `yolo train model=yolov9c.pt`";
        return Err(Error::new(cause, next_step));
    }
    let script = script(call);
    let is_yolov7 =
        || model_starting_with(values, &["yolov7"]).is_some() || is_inside(call, "yolov7");
    let branch = if script.ends_with("classify/train.py") {
        "YOLOv5's classification trainer"
    } else if script.ends_with("segment/train.py") && is_yolov7() {
        "the segmentation branch of YOLOv7"
    } else {
        return Ok(());
    };
    let cause = format!("This is {branch}, which vramtune does not model");
    Err(Error::new(cause, "Try a model of Ultralytics' instead"))
}

/// The flag, script, model or folder that shows the call to be YOLOv9's.
fn sign_of_yolov9<'a>(call: &'a Call, values: &'a Value) -> Option<&'a str> {
    if let Some(key) = ONLY_YOLOV9.into_iter().find(|key| call.has(key)) {
        return Some(key);
    }
    let script = file_name(script(call));
    if SCRIPTS_OF_YOLOV9.contains(&script) {
        return Some(script);
    }
    if let Some(model) = model_starting_with(values, &["yolov9", "gelan"]) {
        return Some(model);
    }
    is_inside(call, "yolov9").then_some("yolov9")
}

/// The name of the model file or of the weights, if it starts with one of `starts`.
fn model_starting_with<'a>(values: &'a Value, starts: &[&str]) -> Option<&'a str> {
    ["cfg", "weights"]
        .into_iter()
        .filter_map(|key| text(values, key).map(file_name))
        .find(|name| starts.iter().any(|start| name.starts_with(start)))
}

/// Tells the two apart by a script, flag, file name or folder that only one of them has. Where there is none, the
/// caller looks at the model file's layers.
pub(super) fn by_names(call: &Call, values: &Value) -> Option<Dialect> {
    let script = script(call);
    if script.ends_with("train_aux.py") || call.has("v5_metric") {
        return Some(Dialect::Yolov7);
    }
    if script.ends_with("segment/train.py") || ONLY_YOLOV5.into_iter().any(|key| call.has(key)) {
        return Some(Dialect::Yolov5);
    }
    by_stock_model(values, "cfg")
        .or_else(|| by_stock_model(values, "weights"))
        .or_else(|| hyp::dialect_of(text(values, "hyp")?))
        .or_else(|| by_folder(call))
}

fn by_stock_model(values: &Value, key: &str) -> Option<Dialect> {
    let name = text(values, key)?;
    [Dialect::Yolov5, Dialect::Yolov7]
        .into_iter()
        .find(|&dialect| !siblings(name, dialect).is_empty())
}

fn by_folder(call: &Call) -> Option<Dialect> {
    if is_inside(call, "yolov5") {
        Some(Dialect::Yolov5)
    } else if is_inside(call, "yolov7") {
        Some(Dialect::Yolov7)
    } else {
        None
    }
}

/// Whether the script's nearest folder that is named for a YOLO is `checkout`, or a download of it.
fn is_inside(call: &Call, checkout: &str) -> bool {
    let path = format!("{}/{}", call.folder(), script(call)).to_lowercase();
    path.rsplit(['/', '\\'])
        .find(|folder| folder.starts_with("yolo"))
        .is_some_and(|folder| folder.starts_with(checkout))
}
