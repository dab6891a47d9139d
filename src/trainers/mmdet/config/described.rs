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

/// Calls of the functions in `described.py`.
fn parts(name: &str, engine: &str) -> Option<Vec<String>> {
    let dataset =
        |options: [bool; 4]| format!("dataset({engine}, {})", options.map(flag).join(", "));
    let schedule = |name: &str, rate: f64, amp: bool| {
        let (_, epochs) = SCHEDULES.iter().find(|(known, _)| *known == name)?;
        Some(format!(
            "schedule({engine}, {epochs}, {rate}, {})",
            flag(amp)
        ))
    };
    let runtime = format!("runtime({engine})");
    match name {
        "default_runtime" => return Some(vec![runtime]),
        "coco_detection" | "coco_instance" => {
            return Some(vec![dataset([
                name == "coco_instance",
                false,
                false,
                false,
            ])]);
        }
        _ if let Some(length) = name.strip_prefix("schedule_") => {
            return Some(vec![schedule(length, 0.02, false)?]);
        }
        _ => {}
    }
    let mut rest = name;
    let mut take = |word: &str| {
        let after = rest
            .strip_prefix(word)
            .and_then(|after| after.strip_prefix('_').or(after.is_empty().then_some("")));
        after.map(|after| rest = after).is_some()
    };
    let family = *FAMILIES.iter().find(|family| take(family))?;
    let &(_, depth, groups) = BACKBONES.iter().find(|(backbone, ..)| take(backbone))?;
    let (caffe, fpn) = (take("caffe"), take("fpn"));
    let (varied, polygons, amp) = (
        take("ms") || take("mstrain"),
        take("poly"),
        take("amp") || take("fp16"),
    );
    // The other multi-scale configs repeat their dataset and draw sizes from a range.
    let repeats =
        family.starts_with("cascade") || (family == "faster_rcnn" && rest.starts_with("3x"));
    let is_six_sizes = caffe && depth == 50 && !repeats;
    if !fpn || (varied && !is_six_sizes) {
        return None;
    }
    let model = format!(
        "model({engine}, '{family}', {depth}, {groups}, {})",
        flag(caffe)
    );
    if rest.is_empty() {
        return Some(vec![model]);
    }
    let schedule = schedule(
        rest.strip_suffix("_coco")?,
        if family == "retinanet" { 0.01 } else { 0.02 },
        amp,
    )?;
    Some(vec![
        model,
        dataset([family.contains("mask"), caffe, varied, polygons]),
        schedule,
        runtime,
    ])
}
