//! The families that scale one network by depth and width: YOLOv5, v6, v8, v10, 11, 12 and 26.

use super::draft::Part::*;
use super::draft::{Draft, Part, Parts, Rejoin, coco_anchors, width};
use super::{Name, residual};
use crate::models::yolo::Dialect;

/// Depth, width and most channels.
type Scale = (f64, f64, usize);

fn v8_scale(size: &str) -> Scale {
    match size {
        "n" => (0.33, 0.25, 1024),
        "s" => (0.33, 0.5, 1024),
        "m" => (0.67, 0.75, 768),
        "b" => (0.67, 1.0, 512),
        "l" => (1.0, 1.0, 512),
        _ => (1.0, 1.25, 512),
    }
}

fn scale(draft: &mut Draft, name: &Name, (depth, width, most): Scale) {
    draft.key(
        "scales",
        format_args!("{{{}: [{depth:?}, {width:?}, {most}]}}", name.size),
    );
}

/// The head that the suffix asks for, with the classes of the dataset that the model comes with.
pub(super) fn finish(draft: &mut Draft, name: &Name, levels: &[usize]) {
    let (prefix, task) = (name.family.prefix, |word| name.has(word));
    let (module, arguments, classes) = match () {
        () if task("cls") => ("Classify", "nc", 1000),
        () if task("seg") => ("Segment", "nc, 32, 256", 80),
        () if task("pose") => (
            "Pose",
            "nc, [17, 3]",
            if name.is_weights || prefix == "yolov8" {
                1
            } else {
                80
            },
        ),
        () if task("obb") => ("OBB", "nc, 1", if name.is_weights { 15 } else { 80 }),
        () if task("rtdetr") || prefix == "rtdetr-" => ("RTDETRDecoder", "nc", 80),
        () if prefix == "yolov10" => ("v10Detect", "nc", 80),
        () => ("Detect", "nc", if task("oiv7") { 601 } else { 80 }),
    };
    draft.key("nc", classes);
    match module {
        "Classify" => draft.add(module, arguments),
        "Segment" | "Pose" | "OBB" if prefix == "yolo26" => {
            draft.head(levels, &format!("{module}26"), arguments)
        }
        _ => draft.head(levels, module, arguments),
    }
}

/// What most families have: strided convolutions, and plain upsampling.
fn usual(draft: &mut Draft, part: Part, level: usize, top: usize) {
    match part {
        Stem | Down => draft.conv(width(level, top), 3, 2),
        Descend => draft.conv(width(level - 1, top), 3, 2),
        Up => draft.upsample(),
        _ => {}
    }
}

/// The backbone, which ends in `crown`, and the neck, which a classifier lacks. Gives the head's inputs.
fn body(
    draft: &mut Draft,
    name: &Name,
    rejoin: Rejoin,
    crown: &[(usize, &str, &str)],
    parts: Parts,
) -> Vec<usize> {
    let maps = draft.backbone(name.levels().1, parts);
    let crown = crown
        .iter()
        .filter(|(_, module, _)| *module != "SPPF" || !name.has("cls"));
    crown.for_each(|&(number, module, arguments)| draft.repeat(number, module, arguments));
    draft.end_backbone();
    let [outputs, _] = if name.has("cls") {
        Default::default()
    } else {
        draft.neck(maps, name.levels(), rejoin, parts)
    };
    outputs
}

const SPPF: (usize, &str, &str) = (1, "SPPF", "1024, 5");

pub(super) fn yolov5(draft: &mut Draft, name: &Name) {
    let top = name.levels().1;
    let levels = body(
        draft,
        name,
        Rejoin::Narrowed,
        &[SPPF],
        &|draft, part, level| match (part, width(level, top)) {
            (Stem, w) => draft.add("Conv", format_args!("{w}, 6, 2, 2")),
            (Stage, w) => draft.repeat(if level < 5 { 3 * (level - 1) } else { 3 }, "C3", w),
            (Narrow, w) => draft.conv(w, 1, 1),
            (TopDown | BottomUp, w) => draft.repeat(3, "C3", format_args!("{w}, False")),
            _ => usual(draft, part, level, top),
        },
    );
    let (depth, width, _) = if name.size == "x" {
        (1.33, 1.25, 0)
    } else {
        v8_scale(name.size)
    };
    if name.family.dialect == Dialect::Ultralytics {
        scale(draft, name, (depth, width, 1024));
        return finish(draft, name, &levels);
    }
    anchored(draft, (depth, width), coco_anchors(top));
    match name.has("seg") {
        true => draft.head(&levels, "Segment", "nc, anchors, 32, 256"),
        false => draft.head(&levels, "Detect", "nc, anchors"),
    }
}

/// The keys of a YOLOv5 or YOLOv7 file.
pub(super) fn anchored(draft: &mut Draft, (depth, width): (f64, f64), anchors: &str) {
    draft.key("nc", 80);
    draft.key("depth_multiple", format_args!("{depth:?}"));
    draft.key("width_multiple", format_args!("{width:?}"));
    draft.key("anchors", anchors);
}

/// Plain convolutions throughout, with a neck of half the backbone's width.
pub(super) fn yolov6(draft: &mut Draft, name: &Name) {
    let levels = body(
        draft,
        name,
        Rejoin::Narrowed,
        &[SPPF],
        &|draft, part, level| match (part, width(level, 5)) {
            (Stage, w) => draft.repeat(
                if level < 5 { 6 * (level - 1) } else { 6 },
                "Conv",
                format_args!("{w}, 3"),
            ),
            (Narrow, w) => draft.conv(w / 2, 1, 1),
            (Up, w) => draft.add("nn.ConvTranspose2d", format_args!("{}, 2, 2", w / 2)),
            (Descend, w) => draft.conv(w / 4, 3, 2),
            (TopDown | BottomUp, w) => [1, 9]
                .into_iter()
                .for_each(|n| draft.repeat(n, "Conv", format_args!("{}, 3", w / 2))),
            _ => usual(draft, part, level, 5),
        },
    );
    draft.key("activation", "nn.ReLU()");
    scale(draft, name, v8_scale(name.size));
    finish(draft, name, &levels);
}

fn v8_depth(part: Part, level: usize) -> usize {
    if part == Stage && matches!(level, 3 | 4) {
        6
    } else {
        3
    }
}

pub(super) fn yolov8(draft: &mut Draft, name: &Name) {
    let (top, is_ghost, (depth, multiple, most)) =
        (name.levels().1, name.has("ghost"), v8_scale(name.size));
    scale(
        draft,
        name,
        (depth, multiple, if name.has("cls") { 1024 } else { most }),
    );
    if name.has("resnet") {
        residual::resnet(draft, name.suffix);
        return finish(draft, name, &[]);
    }
    let levels = body(
        draft,
        name,
        Rejoin::Whole,
        &[SPPF],
        &|draft, part, level| {
            let (w, number) = (
                width(level - usize::from(part == Descend), top),
                v8_depth(part, level),
            );
            match part {
                Down | Descend if is_ghost => draft.add("GhostConv", format_args!("{w}, 3, 2")),
                Stage | TopDown | BottomUp if is_ghost => draft.repeat(number, "C3Ghost", w),
                Stage => draft.repeat(number, "C2f", format_args!("{w}, True")),
                TopDown | BottomUp => draft.repeat(
                    number,
                    if top == 6 { "C2" } else { "C2f" },
                    format_args!("{w}, False"),
                ),
                _ => usual(draft, part, level, top),
            }
        },
    );
    finish(draft, name, &levels);
}

/// YOLOv8 with cheap downsampling. The larger the size, the more of its deep stages are compact inverted blocks.
pub(super) fn yolov10(draft: &mut Draft, name: &Name) {
    const COMPACT: [(Part, usize); 5] = [
        (BottomUp, 5),
        (Stage, 5),
        (BottomUp, 4),
        (TopDown, 4),
        (Stage, 4),
    ];
    let count = match name.size {
        "n" => 1,
        "s" => 2,
        "m" => 3,
        "b" | "l" => 4,
        _ => 5,
    };
    let levels = body(
        draft,
        name,
        Rejoin::Whole,
        &[SPPF, (1, "PSA", "1024")],
        &|draft, part, level| {
            let (w, number) = (width(level, 5), v8_depth(part, level));
            match (part, level) {
                (Down, 4..) => draft.add("SCDown", format_args!("{w}, 3, 2")),
                (Descend, 5) => draft.add("SCDown", format_args!("{}, 3, 2", w / 2)),
                here if COMPACT[..count].contains(&here) => {
                    draft.repeat(number, "C2fCIB", format_args!("{w}, True, {}", count <= 2));
                }
                (Stage | TopDown | BottomUp, _) => {
                    draft.repeat(number, "C2f", format_args!("{w}, {}", part == Stage))
                }
                _ => usual(draft, part, level, 5),
            }
        },
    );
    scale(draft, name, v8_scale(name.size));
    finish(draft, name, &levels);
}

/// Also YOLO12, which has area attention in its deep stages, and YOLO26, which has two heads and no bins.
pub(super) fn yolo11(draft: &mut Draft, name: &Name) {
    if name.has("resnet18") {
        draft.add("TorchVision", "512, resnet18");
        draft.end_backbone();
        return finish(draft, name, &[]);
    }
    let (top, is_12, is_26) = (
        name.levels().1,
        name.family.prefix == "yolo12",
        name.family.prefix == "yolo26",
    );
    let pooling = format!("1024, 5, 3, {}", top == 5);
    let crown = [
        if is_26 { (1, "SPPF", &*pooling) } else { SPPF },
        (2, "C2PSA", "1024"),
    ];
    let levels = body(
        draft,
        name,
        Rejoin::Whole,
        if is_12 { &[] } else { &crown },
        &|draft, part, level| {
            let (w, is_top) = (width(level, top), level == top);
            match part {
                Stage if level < 4 => {
                    draft.repeat(2, "C3k2", format_args!("{}, False, 0.25", 2 * w))
                }
                Stage if is_12 => draft.repeat(
                    4,
                    "A2C2f",
                    format_args!("{w}, True, {}", if is_top { 1 } else { 4 }),
                ),
                BottomUp if is_top && is_26 => {
                    draft.add("C3k2", format_args!("{w}, True, 0.5, True"))
                }
                TopDown | BottomUp if is_12 && !is_top => {
                    draft.repeat(2, "A2C2f", format_args!("{w}, False, 1"))
                }
                Stage | TopDown | BottomUp => draft.repeat(
                    2,
                    "C3k2",
                    format_args!("{w}, {}", part == Stage || is_top || is_26),
                ),
                _ => usual(draft, part, level, top),
            }
        },
    );
    if is_26 {
        draft.key("end2end", true);
        draft.key("reg_max", 1);
    }
    let size = match name.size {
        "n" => (0.5, 0.25, 1024),
        "s" => (0.5, 0.5, 1024),
        "m" => (0.5, 1.0, 512),
        "l" => (1.0, 1.0, 512),
        _ => (1.0, 1.5, 512),
    };
    scale(draft, name, size);
    finish(draft, name, &levels);
}
