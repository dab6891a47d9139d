//! The families that scale one network by depth and width: YOLOv5, v6, v8, v10, 11, 12 and 26.

use super::draft::Part::*;
use super::draft::{Draft, Part, Parts, Rejoin, coco_anchors, width};
use super::{Name, residual};
use crate::models::yolo::Dialect;

/// An entry of `scales`.
#[derive(Clone, Copy)]
struct Scale {
    depth: f64,
    width: f64,
    max_channels: usize,
}

/// A row at the end of the backbone: its number, its module and its arguments.
type LastRow<'a> = (usize, &'a str, &'a str);

const SPPF: LastRow = (1, "SPPF", "1024, 5");

impl Scale {
    fn new(depth: f64, width: f64, max_channels: usize) -> Self {
        Self {
            depth,
            width,
            max_channels,
        }
    }

    fn of_v8(size: &str) -> Self {
        match size {
            "n" => Self::new(0.33, 0.25, 1024),
            "s" => Self::new(0.33, 0.5, 1024),
            "m" => Self::new(0.67, 0.75, 768),
            "b" => Self::new(0.67, 1.0, 512),
            "l" => Self::new(1.0, 1.0, 512),
            _ => Self::new(1.0, 1.25, 512),
        }
    }

    fn of_v5(size: &str) -> Self {
        match size {
            "x" => Self::new(1.33, 1.25, 1024),
            _ => Self::of_v8(size).uncapped(),
        }
    }

    fn of_11(size: &str) -> Self {
        match size {
            "n" => Self::new(0.5, 0.25, 1024),
            "s" => Self::new(0.5, 0.5, 1024),
            "m" => Self::new(0.5, 1.0, 512),
            "l" => Self::new(1.0, 1.0, 512),
            _ => Self::new(1.0, 1.5, 512),
        }
    }

    /// No layer has more than 1024 channels.
    fn uncapped(self) -> Self {
        Self::new(self.depth, self.width, 1024)
    }

    fn write(self, draft: &mut Draft, name: &Name) {
        let entry = format!(
            "[{:?}, {:?}, {}]",
            self.depth, self.width, self.max_channels
        );
        draft.key("scales", format!("{{{}: {entry}}}", name.size));
    }
}

/// Adds the head that the name asks for, and its class count.
pub(super) fn finish(draft: &mut Draft, name: &Name, levels: &[usize]) {
    draft.key("nc", classes(name));
    if name.has("cls") {
        return draft.add("Classify", "nc");
    }
    let (module, arguments) = match (name.task(), name.family.prefix) {
        (Some("seg"), "yolo26") => ("Segment26", "nc, 32, 256"),
        (Some("seg"), _) => ("Segment", "nc, 32, 256"),
        (Some("pose"), "yolo26") => ("Pose26", "nc, [17, 3]"),
        (Some("pose"), _) => ("Pose", "nc, [17, 3]"),
        (Some("obb"), "yolo26") => ("OBB26", "nc, 1"),
        (Some("obb"), _) => ("OBB", "nc, 1"),
        (Some("rtdetr"), _) | (_, "rtdetr-") => ("RTDETRDecoder", "nc"),
        (_, "yolov10") => ("v10Detect", "nc"),
        _ => ("Detect", "nc"),
    };
    draft.head(levels, module, arguments);
}

/// Weights have the classes of the dataset that they were trained on. Most model files have COCO's.
fn classes(name: &Name) -> u32 {
    match name.task() {
        Some("cls") => 1000,
        Some("pose") if name.is_weights || name.family.prefix == "yolov8" => 1,
        Some("obb") if name.is_weights => 15,
        Some("oiv7") => 601,
        _ => 80,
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

/// Adds the backbone with its `last_rows`, and the neck. Gives the head's inputs.
/// A classifier has neither the pooling row nor the neck.
fn body(
    draft: &mut Draft,
    name: &Name,
    rejoin: Rejoin,
    last_rows: &[LastRow],
    parts: Parts,
) -> Vec<usize> {
    let is_classifier = name.has("cls");
    let maps = draft.backbone(name.top(), parts);
    for &(number, module, arguments) in last_rows {
        if !(is_classifier && module == "SPPF") {
            draft.repeat(number, module, arguments);
        }
    }
    draft.end_backbone();
    if is_classifier {
        return Vec::new();
    }
    draft
        .neck(maps, name.bottom()..=name.top(), rejoin, parts)
        .outputs
}

/// How many blocks a stage of YOLOv5 or YOLOv6 has, in units of its first stage's.
fn stage_depth(level: usize) -> usize {
    if level < 5 { level - 1 } else { 1 }
}

pub(super) fn yolov5(draft: &mut Draft, name: &Name) {
    let top = name.top();
    let parts = |draft: &mut Draft, part, level| {
        let channels = width(level, top);
        match part {
            Stem => draft.add("Conv", format!("{channels}, 6, 2, 2")),
            Stage => draft.repeat(3 * stage_depth(level), "C3", channels),
            Narrow => draft.conv(channels, 1, 1),
            TopDown | BottomUp => draft.repeat(3, "C3", format!("{channels}, False")),
            _ => usual(draft, part, level, top),
        }
    };
    let levels = body(draft, name, Rejoin::Narrowed, &[SPPF], &parts);
    let scale = Scale::of_v5(name.size);
    if name.family.dialect == Dialect::Ultralytics {
        scale.write(draft, name);
        return finish(draft, name, &levels);
    }
    draft.anchored_keys(scale.depth, scale.width, coco_anchors(top));
    if name.has("seg") {
        draft.head(&levels, "Segment", "nc, anchors, 32, 256");
    } else {
        draft.head(&levels, "Detect", "nc, anchors");
    }
}

/// Plain convolutions throughout, with a neck of half the backbone's width.
pub(super) fn yolov6(draft: &mut Draft, name: &Name) {
    let parts = |draft: &mut Draft, part, level| {
        let channels = width(level, 5);
        let half = channels / 2;
        match part {
            Stage => draft.repeat(6 * stage_depth(level), "Conv", format!("{channels}, 3")),
            Narrow => draft.conv(half, 1, 1),
            Up => draft.add("nn.ConvTranspose2d", format!("{half}, 2, 2")),
            Descend => draft.conv(half / 2, 3, 2),
            TopDown | BottomUp => {
                draft.add("Conv", format!("{half}, 3"));
                draft.repeat(9, "Conv", format!("{half}, 3"));
            }
            _ => usual(draft, part, level, 5),
        }
    };
    let levels = body(draft, name, Rejoin::Narrowed, &[SPPF], &parts);
    draft.key("activation", "nn.ReLU()");
    Scale::of_v8(name.size).write(draft, name);
    finish(draft, name, &levels);
}

fn v8_depth(part: Part, level: usize) -> usize {
    match (part, level) {
        (Stage, 3 | 4) => 6,
        _ => 3,
    }
}

pub(super) fn yolov8(draft: &mut Draft, name: &Name) {
    let mut scale = Scale::of_v8(name.size);
    if name.has("cls") {
        scale = scale.uncapped();
    }
    scale.write(draft, name);
    if name.has("resnet") {
        residual::resnet(draft, name.suffix);
        return finish(draft, name, &[]);
    }
    let top = name.top();
    let is_ghost = name.has("ghost");
    let neck_block = if top == 6 { "C2" } else { "C2f" };
    let parts = |draft: &mut Draft, part, level| {
        let channels = width(level, top);
        let number = v8_depth(part, level);
        match part {
            Down if is_ghost => draft.add_conv("GhostConv", channels, 3, 2),
            Descend if is_ghost => draft.add_conv("GhostConv", width(level - 1, top), 3, 2),
            Stage | TopDown | BottomUp if is_ghost => draft.repeat(number, "C3Ghost", channels),
            Stage => draft.repeat(number, "C2f", format!("{channels}, True")),
            TopDown | BottomUp => draft.repeat(number, neck_block, format!("{channels}, False")),
            _ => usual(draft, part, level, top),
        }
    };
    let levels = body(draft, name, Rejoin::Whole, &[SPPF], &parts);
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
    let compact = match name.size {
        "n" => &COMPACT[..1],
        "s" => &COMPACT[..2],
        "m" => &COMPACT[..3],
        "b" | "l" => &COMPACT[..4],
        _ => &COMPACT[..],
    };
    let has_large_kernels = matches!(name.size, "n" | "s");
    let parts = |draft: &mut Draft, part, level| {
        let channels = width(level, 5);
        let number = v8_depth(part, level);
        match (part, level) {
            (Down, 4..) => draft.add_conv("SCDown", channels, 3, 2),
            (Descend, 5) => draft.add_conv("SCDown", channels / 2, 3, 2),
            here if compact.contains(&here) => {
                draft.repeat(
                    number,
                    "C2fCIB",
                    format!("{channels}, True, {has_large_kernels}"),
                );
            }
            (Stage | TopDown | BottomUp, _) => {
                let shortcut = part == Stage;
                draft.repeat(number, "C2f", format!("{channels}, {shortcut}"));
            }
            _ => usual(draft, part, level, 5),
        }
    };
    let levels = body(
        draft,
        name,
        Rejoin::Whole,
        &[SPPF, (1, "PSA", "1024")],
        &parts,
    );
    Scale::of_v8(name.size).write(draft, name);
    finish(draft, name, &levels);
}

/// Also YOLO12, which has area attention in its deep stages, and YOLO26, which has two heads and no bins.
pub(super) fn yolo11(draft: &mut Draft, name: &Name) {
    const ATTENTION: LastRow = (2, "C2PSA", "1024");
    if name.has("resnet18") {
        draft.add("TorchVision", "512, resnet18");
        draft.end_backbone();
        return finish(draft, name, &[]);
    }
    let last_rows: &[LastRow] = match (name.family.prefix, name.top()) {
        ("yolo12", _) => &[],
        ("yolo26", 5) => &[(1, "SPPF", "1024, 5, 3, true"), ATTENTION],
        ("yolo26", _) => &[(1, "SPPF", "1024, 5, 3, false"), ATTENTION],
        _ => &[SPPF, ATTENTION],
    };
    let parts = |draft: &mut Draft, part, level| yolo11_part(draft, name, part, level);
    let levels = body(draft, name, Rejoin::Whole, last_rows, &parts);
    if name.family.prefix == "yolo26" {
        draft.key("end2end", true);
        draft.key("reg_max", 1);
    }
    Scale::of_11(name.size).write(draft, name);
    finish(draft, name, &levels);
}

fn yolo11_part(draft: &mut Draft, name: &Name, part: Part, level: usize) {
    let channels = width(level, name.top());
    let is_top = level == name.top();
    let is_12 = name.family.prefix == "yolo12";
    let is_26 = name.family.prefix == "yolo26";
    match part {
        Stage if level < 4 => draft.repeat(2, "C3k2", format!("{}, False, 0.25", 2 * channels)),
        Stage if is_12 => {
            let areas = if is_top { 1 } else { 4 };
            draft.repeat(4, "A2C2f", format!("{channels}, True, {areas}"));
        }
        BottomUp if is_top && is_26 => draft.add("C3k2", format!("{channels}, True, 0.5, True")),
        TopDown | BottomUp if is_12 && !is_top => {
            draft.repeat(2, "A2C2f", format!("{channels}, False, 1"))
        }
        Stage | TopDown | BottomUp => {
            let c3k = part == Stage || is_top || is_26;
            draft.repeat(2, "C3k2", format!("{channels}, {c3k}"));
        }
        _ => usual(draft, part, level, name.top()),
    }
}
