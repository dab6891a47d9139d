//! Stands in for MMDetection's common bases where the files are missing, going by what their names say.

use std::path::Path;
use std::sync::Arc;

use super::Generation;
use crate::config::{Source, Value};
use crate::error::Result;
use crate::python::Program;

const PARTS: &str = include_str!("described.py");
const RESULT: &str = "described";

const FAMILIES: &[&str] = &[
    "faster_rcnn",
    "mask_rcnn",
    "cascade_rcnn",
    "cascade_mask_rcnn",
    "retinanet",
];
/// With their depths and groups.
const BACKBONES: &[(&str, u32, u32)] = &[
    ("r18", 18, 1),
    ("r50", 50, 1),
    ("r101", 101, 1),
    ("x101_32x4d", 101, 32),
    ("x101_64x4d", 101, 64),
];
/// With their epochs.
const SCHEDULES: &[(&str, u32)] = &[("1x", 12), ("20e", 20), ("2x", 24), ("3x", 36)];

/// A program that builds the base of this name, in either generation's spelling.
pub(super) fn description(path: &Path, generation: Generation) -> Option<Source> {
    let name = path.file_name()?.to_str()?;
    // Other folders of the zoo have a `coco_instance.py` of their own.
    let folder = path.parent().and_then(Path::file_name);
    if name.starts_with("coco_")
        && folder.is_some_and(|folder| folder != "datasets" && folder != "_base_")
    {
        return None;
    }
    let engine = flag(generation == Generation::Three);
    let parts = parts(&name.strip_suffix(".py")?.replace('-', "_"), engine)?;
    let version = if generation == Generation::Three {
        3
    } else {
        2
    };
    let text = format!("{PARTS}\n{RESULT} = {}\n", parts.join(" | "));
    Some(Source::new(
        format!("vramtune's description of {version}.x's {name}"),
        text,
    ))
}

/// The names that a description's base sets.
pub(super) fn tree(description: &Arc<Source>) -> Result<Value> {
    Ok(Program::parse(description)?
        .run()?
        .node()
        .get(RESULT)?
        .value()
        .clone())
}

fn flag(flag: bool) -> &'static str {
    if flag { "True" } else { "False" }
}

/// The calls of the functions in `described.py` that build the base called `name`.
/// `engine` is Python's word for whether the config is for MMEngine.
fn parts(name: &str, engine: &str) -> Option<Vec<String>> {
    // The shared bases are those of the plain Faster R-CNN and Mask R-CNN.
    let part = match name {
        "default_runtime" => format!("runtime({engine})"),
        "coco_detection" => dataset(engine, "faster_rcnn", &Variant::default()),
        "coco_instance" => dataset(engine, "mask_rcnn", &Variant::default()),
        _ => match name.strip_prefix("schedule_") {
            Some(length) => schedule(engine, length, "faster_rcnn", &Variant::default())?,
            None => return detector(name, engine),
        },
    };
    Some(vec![part])
}

/// The optional words of a detector's name.
#[derive(Default)]
struct Variant {
    caffe: bool,
    multi_scale: bool,
    polygons: bool,
    amp: bool,
}

/// The part of a name that is still to be read.
struct Words<'a>(&'a str);

impl Words<'_> {
    /// Moves past `word` and the underscore after it, if it comes next.
    fn take(&mut self, word: &str) -> bool {
        self.0 = match self.0.strip_prefix(word) {
            Some("") => "",
            Some(after) if after.starts_with('_') => &after[1..],
            _ => return false,
        };
        true
    }
}

/// A name such as `mask_rcnn_r50_fpn` is a model alone, and `mask_rcnn_r50_fpn_1x_coco` is a whole config.
fn detector(name: &str, engine: &str) -> Option<Vec<String>> {
    let mut words = Words(name);
    let family = *FAMILIES.iter().find(|family| words.take(family))?;
    let &(_, depth, groups) = BACKBONES
        .iter()
        .find(|(backbone, ..)| words.take(backbone))?;
    let caffe = words.take("caffe");
    if !words.take("fpn") {
        return None;
    }
    let variant = Variant {
        caffe,
        multi_scale: words.take("ms") || words.take("mstrain"),
        polygons: words.take("poly"),
        amp: words.take("amp") || words.take("fp16"),
    };
    let Words(rest) = words;
    // Only the multi-scale configs with six sizes are described. The others repeat their dataset and draw sizes
    // from a range.
    let repeats =
        family.starts_with("cascade") || (family == "faster_rcnn" && rest.starts_with("3x"));
    let has_six_sizes = caffe && depth == 50 && !repeats;
    if variant.multi_scale && !has_six_sizes {
        return None;
    }
    let model = format!(
        "model({engine}, '{family}', {depth}, {groups}, {})",
        flag(caffe)
    );
    if rest.is_empty() {
        return Some(vec![model]);
    }
    Some(vec![
        model,
        dataset(engine, family, &variant),
        schedule(engine, rest.strip_suffix("_coco")?, family, &variant)?,
        format!("runtime({engine})"),
    ])
}

fn dataset(engine: &str, family: &str, variant: &Variant) -> String {
    let has_masks = family.contains("mask");
    let options = [
        has_masks,
        variant.caffe,
        variant.multi_scale,
        variant.polygons,
    ];
    format!("dataset({engine}, {})", options.map(flag).join(", "))
}

fn schedule(engine: &str, length: &str, family: &str, variant: &Variant) -> Option<String> {
    let (_, epochs) = SCHEDULES.iter().find(|(known, _)| *known == length)?;
    let rate = if family == "retinanet" { 0.01 } else { 0.02 };
    Some(format!(
        "schedule({engine}, {epochs}, {rate}, {})",
        flag(variant.amp)
    ))
}
