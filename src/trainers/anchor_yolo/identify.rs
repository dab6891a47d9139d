//! Whose `train.py` a call starts. YOLOv5, YOLOv7 and YOLOv9's repository all have one.

use super::{flags, hyp};
use crate::call::{Call, Started};
use crate::config::Value;
use crate::error::{Error, Result};
use crate::models::yolo::Dialect;
use crate::paths::file_name;
use crate::trainers::yolo::model::siblings;

const SCRIPTS: [&str; 4] = [
    "train.py",
    "train_aux.py",
    "train_dual.py",
    "train_triple.py",
];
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
        Started::Saved => ["weights", "cfg", "batch_size"]
            .into_iter()
            .all(|key| call.has(key)),
        Started::Script(path) => {
            let keys = [
                "weights", "weight", "cfg", "data", "hyp", "img", "img_size", "imgsz", "resume",
            ];
            let is_elsewhere = path
                .rsplit('/')
                .nth(1)
                .is_some_and(|folder| ["tools", "scripts"].contains(&folder));
            SCRIPTS.contains(&file_name(path))
                && !is_elsewhere
                && keys.into_iter().any(|key| call.has(key))
        }
        _ => false,
    };
    is_ours.then(|| Ok(call.arguments(flags::of(Dialect::Yolov5))?.values))
}

/// Refuses the trainers that only look like these two.
pub(super) fn check(call: &Call, values: &Value) -> Result<()> {
    let (script, names) = (
        script(call),
        ["cfg", "weights"].map(|key| file_name(text(values, key).unwrap_or(""))),
    );
    let name = |starts: &[&str]| {
        names
            .into_iter()
            .find(|name| starts.iter().any(|start| name.starts_with(start)))
    };
    let key = ONLY_YOLOV9.into_iter().find(|key| call.has(key));
    let own_script = Some(file_name(script)).filter(|script| SCRIPTS[2..].contains(script));
    let folder = Some("yolov9").filter(|name| is_inside(call, name));
    if let Some(sign) = key.or(own_script).or(name(&["yolov9", "gelan"])).or(folder) {
        let cause = format!(
            "`{sign}` belongs to the trainer of the YOLOv9 repository, which vramtune does not model"
        );
        return Err(Error::new(
            cause,
            "Ultralytics trains YOLOv9 too: try `yolo train model=yolov9c.pt`",
        ));
    }
    let branch = if script.ends_with("classify/train.py") {
        "YOLOv5's classification trainer"
    } else if script.ends_with("segment/train.py")
        && (name(&["yolov7"]).is_some() || is_inside(call, "yolov7"))
    {
        "the segmentation branch of YOLOv7"
    } else {
        return Ok(());
    };
    Err(Error::new(
        format!("This is {branch}, which vramtune does not model"),
        "Try a model of Ultralytics' instead",
    ))
}

/// By what only one of the two has. The model file's own layers come after this.
pub(super) fn by_names(call: &Call, values: &Value) -> Option<Dialect> {
    let both = [Dialect::Yolov5, Dialect::Yolov7];
    let stock = |key| {
        both.into_iter()
            .find(|&it| text(values, key).is_some_and(|name| !siblings(name, it).is_empty()))
    };
    let script = script(call);
    if script.ends_with("train_aux.py") || call.has("v5_metric") {
        return Some(Dialect::Yolov7);
    }
    if script.ends_with("segment/train.py") || ONLY_YOLOV5.into_iter().any(|key| call.has(key)) {
        return Some(Dialect::Yolov5);
    }
    let folder = || {
        both.into_iter()
            .zip(["yolov5", "yolov7"])
            .find(|(_, name)| is_inside(call, name))
    };
    stock("cfg")
        .or_else(|| stock("weights"))
        .or_else(|| hyp::dialect_of(text(values, "hyp")?))
        .or_else(|| Some(folder()?.0))
}

/// Whether the script's nearest folder that is named for a YOLO is `checkout`, or a download of it.
fn is_inside(call: &Call, checkout: &str) -> bool {
    let path = format!("{}/{}", call.folder(), script(call)).to_lowercase();
    path.rsplit(['/', '\\'])
        .find(|folder| folder.starts_with("yolo"))
        .is_some_and(|folder| folder.starts_with(checkout))
}
