//! A model file's last row.

use super::file::{File, Row};
use crate::config::yaml::{Node, Value};
use crate::error::{Error, Result};
use crate::models::yolo::{Anchors, Decoder, Dialect, FreeHead, HeadKind, Masks, Style, Task};
use crate::trainers::LARGEST_SIDE;

const MOST_ANCHORS: usize = 100;
/// Maps that a head takes. The largest shipped head takes eight.
const MOST_LEVELS: usize = 32;
/// For a head's channels, queries, bins or keypoints.
const LARGEST_ARGUMENT: f64 = 16_384.0;
const MOST_DECODER_LAYERS: u64 = 100;

/// A head before the model's scale and the dataset's classes apply.
#[derive(Clone)]
pub(super) struct Described {
    pub kind: HeadKind,
    /// Empty where the file gives a count.
    pub anchors: Anchors,
    pub anchor_count: Option<usize>,
    /// A number written in place of `nc`, which no dataset changes.
    pub classes: Option<u64>,
    /// Of an anchor-based head, only the task and the masks.
    pub free: FreeHead,
}

/// `layers` are the rows before it.
pub(super) fn read(file: &File, row: &Row, layers: &[Row]) -> Result<Described> {
    if row.from.len() > MOST_LEVELS {
        let cause = format!("`{}` takes over {MOST_LEVELS} layers", row.module);
        return Err(file.error(row.node, cause, "List one layer for each level"));
    }
    let free = FreeHead {
        task: Task::Detect,
        classes: 0,
        reg_max: 16,
        end2end: false,
        legacy: !layers
            .iter()
            .any(|layer| matches!(layer.module, "C3k2" | "A2C2f" | "C2fCIB")),
        is_26: row.module.ends_with("26"),
        masks: Masks { nm: 32, npr: 256 },
        keypoints: [17, 3],
        decoder: None,
        style: Style::DEFAULT,
    };
    let head = Described {
        kind: HeadKind::Free,
        anchors: Vec::new(),
        anchor_count: None,
        classes: None,
        free,
    };
    if file.dialect == Dialect::Ultralytics {
        anchor_free(file, row, head)
    } else {
        anchor_based(file, row, head)
    }
}

fn unknown(file: &File, row: &Row, known: &str) -> Error {
    let cause = format!(
        "The last layer is `{}`, which is not a head that vramtune knows",
        row.module
    );
    file.error(row.node, cause, &format!("End the model with {known}"))
}

/// Reads `given` into `fields`, in order. Those that are not given keep their values.
fn fill(file: &File, row: &Row, given: &[Node], fields: &mut [(&str, &mut u64)]) -> Result<()> {
    if let Some(extra) = given.get(fields.len()) {
        let cause = format!("`{}` has more arguments than vramtune reads", row.module);
        return Err(file.error(extra, cause, "Leave out this one and those after it"));
    }
    for (node, (name, field)) in given.iter().zip(fields) {
        **field = file.count(name, node, LARGEST_ARGUMENT)?;
    }
    Ok(())
}

fn anchor_free(file: &File, row: &Row, mut head: Described) -> Result<Described> {
    let free = &mut head.free;
    free.task = match row.module {
        "Detect" | "v10Detect" | "RTDETRDecoder" => Task::Detect,
        "Segment" | "Segment26" => Task::Segment,
        "Pose" | "Pose26" => Task::Pose,
        "OBB" | "OBB26" => Task::Obb,
        "Classify" => Task::Classify,
        _ => {
            return Err(unknown(
                file,
                row,
                "Detect, Segment, Pose, OBB, Classify, v10Detect or RTDETRDecoder",
            ));
        }
    };
    head.kind = match row.module {
        "Classify" => HeadKind::Classify,
        "RTDETRDecoder" => HeadKind::RtDetr,
        _ => HeadKind::Free,
    };
    if row.from_is_list == (free.task == Task::Classify) {
        let wanted = if row.from_is_list {
            "one layer, not a list"
        } else {
            "a list of layers"
        };
        return Err(file.error(
            row.node,
            format!("`{}` takes {wanted}", row.module),
            "Correct its `from`",
        ));
    }
    let Some((classes, rest)) = row.arguments.split_first() else {
        return Err(file.error(
            row.node,
            format!("`{}` has no class count", row.module),
            "Start its arguments with nc",
        ));
    };
    // The classification trainer replaces the last linear layer, whatever its size.
    if classes.value.text() != Some("nc") && free.task != Task::Classify {
        head.classes = Some(file.count("nc", classes, LARGEST_ARGUMENT)?);
    }
    free.end2end = file
        .optional("end2end")
        .is_some_and(|node| node.value.number() != Some(0.0));
    fill(
        file,
        row,
        file.optional("reg_max").map_or(&[], std::slice::from_ref),
        &mut [("reg_max", &mut free.reg_max)],
    )?;

    match (free.task, row.module, rest) {
        (Task::Segment, ..) => fill(
            file,
            row,
            rest,
            &mut [("nm", &mut free.masks.nm), ("npr", &mut free.masks.npr)],
        )?,
        (Task::Pose, _, [shape]) => {
            let shape = if shape.value.text() == Some("kpt_shape") {
                file.key("kpt_shape")?
            } else {
                shape
            };
            let Some(given @ [_, _]) = shape.value.list() else {
                return Err(file.error(
                    shape,
                    "`kpt_shape` is malformed".into(),
                    "Write it as [keypoints, 2 or 3]",
                ));
            };
            let [points, values] = &mut free.keypoints;
            fill(
                file,
                row,
                given,
                &mut [("kpt_shape", points), ("kpt_shape", values)],
            )?;
        }
        (Task::Obb, _, [angles]) => drop(file.count("ne", angles, 1.0)?),
        (_, "RTDETRDecoder", _) => {
            let Decoder {
                hd,
                nq,
                ndp,
                nh,
                ndl,
                d_ffn,
            } = free.decoder.insert(Decoder::DEFAULT);
            fill(
                file,
                row,
                rest,
                &mut [
                    ("hd", hd),
                    ("nq", nq),
                    ("ndp", ndp),
                    ("nh", nh),
                    ("ndl", ndl),
                    ("d_ffn", d_ffn),
                ],
            )?;
            if *ndl > MOST_DECODER_LAYERS {
                return Err(file.error(
                    row.node,
                    format!("It has over {MOST_DECODER_LAYERS} layers"),
                    "Lower `ndl`",
                ));
            }
        }
        _ => fill(file, row, rest, &mut [])?,
    }
    if row.module == "v10Detect" {
        (free.end2end, free.legacy, free.reg_max) = (true, false, 16);
    }
    Ok(head)
}

fn anchor_based(file: &File, row: &Row, mut head: Described) -> Result<Described> {
    head.kind = match (row.module, file.dialect) {
        ("Detect", _) => HeadKind::Detect,
        ("Segment", Dialect::Yolov5) => HeadKind::Segment,
        ("IDetect", Dialect::Yolov7) => HeadKind::IDetect,
        ("IAuxDetect", Dialect::Yolov7) => HeadKind::IAuxDetect,
        (_, Dialect::Yolov5) => return Err(unknown(file, row, "Detect or Segment")),
        _ => return Err(unknown(file, row, "Detect, IDetect or IAuxDetect")),
    };
    let (keys, rest) = row.arguments.split_at(row.arguments.len().min(2));
    if !keys
        .iter()
        .map(|argument| argument.value.text())
        .eq([Some("nc"), Some("anchors")])
    {
        let cause = format!(
            "`{}` does not take its classes and anchors from the keys above",
            row.module
        );
        return Err(file.error(row.node, cause, "Start its arguments with nc, anchors"));
    }
    let (FreeHead { task, masks, .. }, has_masks) =
        (&mut head.free, head.kind == HeadKind::Segment);
    fill(
        file,
        row,
        rest,
        &mut [("nm", &mut masks.nm), ("npr", &mut masks.npr)][..if has_masks { 2 } else { 0 }],
    )?;
    *task = if has_masks {
        Task::Segment
    } else {
        Task::Detect
    };

    (head.anchors, head.anchor_count) = anchors(file)?;
    let (maps, levels) = (row.from.len(), head.anchors.len());
    let per_level = if head.kind == HeadKind::IAuxDetect {
        2
    } else {
        1
    };
    if !row.from_is_list
        || !maps.is_multiple_of(per_level)
        || (levels > 0 && maps != levels * per_level)
    {
        let cause = format!(
            "`{}` takes {maps} layer(s), but `anchors` has {levels} level(s)",
            row.module
        );
        return Err(file.error(
            row.node,
            cause,
            &format!("List {per_level} layer(s) for each row of anchors"),
        ));
    }
    Ok(head)
}

/// Sizes, or else a count for each level.
fn anchors(file: &File) -> Result<(Anchors, Option<usize>)> {
    let node = file.key("anchors")?;
    let side = |side: &Node| {
        side.value
            .number()
            .filter(|side| (0.0..=LARGEST_SIDE.into()).contains(side))
    };
    let level = |level: &Node| -> Option<Vec<[f64; 2]>> {
        let sides: Vec<f64> = level
            .value
            .list()?
            .iter()
            .map(side)
            .collect::<Option<_>>()?;
        let (pairs, rest) = sides.as_chunks();
        (rest.is_empty() && (1..=MOST_ANCHORS).contains(&pairs.len())).then(|| pairs.to_vec())
    };
    let read = match &node.value {
        Value::Int(count) if (1..=MOST_ANCHORS as i64).contains(count) => {
            Some((Vec::new(), Some(*count as usize)))
        }
        Value::List(levels) if !levels.is_empty() => {
            (levels.iter().map(level).collect::<Option<Anchors>>())
                .filter(|levels| levels.iter().all(|level| level.len() == levels[0].len()))
                .map(|levels| (levels, None))
        }
        _ => None,
    };
    let next_step = "Give each level equally many pairs of width and height, or give one count";
    read.ok_or_else(|| file.error(node, "`anchors` is malformed".into(), next_step))
}
