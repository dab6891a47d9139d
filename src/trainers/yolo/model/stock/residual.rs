//! The families on a residual backbone: YOLOv3 (Redmon and Farhadi, 2018) and RT-DETR (Zhao et al., 2023).

use super::Name;
use super::draft::Part::*;
use super::draft::{Draft, Levels, Rejoin};
use super::ultralytics::finish;

/// Darknet-53 or its tiny form, and a pyramid that goes one way only.
pub(super) fn yolov3(draft: &mut Draft, name: &Name) {
    let levels = if name.size == "-tiny" {
        yolov3_tiny(draft)
    } else {
        yolov3_full(draft, name)
    };
    finish(draft, name, &levels);
}

/// Gives the head's inputs.
fn yolov3_full(draft: &mut Draft, name: &Name) -> Vec<usize> {
    let maps = draft.backbone(5, &|draft, part, level| match part {
        Down => draft.conv(32 << level, 3, 2),
        Stage => draft.repeat([2, 8, 8, 4][level - 2], "Bottleneck", 32 << level),
        _ => {
            draft.conv(32, 3, 1);
            draft.conv(64, 3, 2);
            draft.add("Bottleneck", 64);
        }
    });
    draft.end_backbone();

    draft.add("Bottleneck", "1024, False");
    draft.add(if name.size == "-spp" { "SPP" } else { "Conv" }, 512);
    draft.conv(1024, 3, 1);
    let coarse = narrow_and_widen(draft, 1024);

    join_finer(draft, 256, maps[4]);
    draft.add("Bottleneck", "512, False");
    draft.add("Bottleneck", "512, False");
    let middle = narrow_and_widen(draft, 512);

    join_finer(draft, 128, maps[3]);
    draft.add("Bottleneck", "256, False");
    draft.repeat(2, "Bottleneck", "256, False");
    vec![draft.last(), middle, coarse]
}

/// Gives the head's inputs.
fn yolov3_tiny(draft: &mut Draft) -> Vec<usize> {
    let maps = draft.backbone(5, &|draft, part, level| match part {
        Stem => {
            tiny_step(draft, 0);
            tiny_step(draft, 1);
        }
        Down => tiny_step(draft, level),
        _ => {}
    });
    draft.add("nn.ZeroPad2d", "[0, 1, 0, 1]");
    draft.add("nn.MaxPool2d", "2, 1");
    draft.end_backbone();

    draft.conv(1024, 3, 1);
    let coarse = narrow_and_widen(draft, 512);
    join_finer(draft, 128, maps[4]);
    draft.conv(256, 3, 1);
    vec![draft.last(), coarse]
}

/// Ends a level of YOLOv3's pyramid, and gives its output.
fn narrow_and_widen(draft: &mut Draft, channels: usize) -> usize {
    draft.conv(channels / 2, 1, 1);
    draft.conv(channels, 3, 1);
    draft.last()
}

/// Takes the narrow map of the level that has just ended to the next finer one, and joins the backbone's `map`.
fn join_finer(draft: &mut Draft, channels: usize, map: usize) {
    draft.on(draft.last() - 1).conv(channels, 1, 1);
    draft.upsample();
    draft.concat(&[map]);
}

fn tiny_step(draft: &mut Draft, level: usize) {
    if level > 0 {
        draft.add("nn.MaxPool2d", 2);
    }
    draft.conv(16 << level, 3, 1);
}

/// ResNet-50, or ResNet-101 if `name` says so.
pub(super) fn resnet(draft: &mut Draft, name: &str) -> Levels {
    let blocks = [3, 4, if name.ends_with("101") { 23 } else { 6 }, 3];
    let maps = draft.backbone(5, &|draft, part, level| match (part, 16 << level) {
        (Stem, _) => draft.add("ResNetLayer", "3, 64, 1, True"),
        (Stage, channels) => {
            let (input, stride) = if level == 2 {
                (channels, 1)
            } else {
                (2 * channels, 2)
            };
            draft.add(
                "ResNetLayer",
                format_args!(
                    "{input}, {channels}, {stride}, False, {}",
                    blocks[level - 2]
                ),
            );
        }
        _ => {}
    });
    draft.end_backbone();
    maps
}

/// HGNetV2-L or -X. The deep stages have light convolutions, and a stage's later blocks have shortcuts.
fn hgnet(draft: &mut Draft, is_x: bool) -> Levels {
    let (unit, blocks) = if is_x {
        (64, [1, 2, 5, 2])
    } else {
        (48, [1, 1, 3, 1])
    };
    let out = |level| if level == 2 { 128 } else { 64 << level };
    let maps = draft.backbone(5, &|draft, part, level| match (part, level) {
        (Stem, _) => draft.add("HGStem", format_args!("32, {unit}")),
        (Down, 3..) => draft.add("DWConv", format_args!("{}, 3, 2, 1, False", out(level - 1))),
        (Stage, _) => {
            let inner = unit << (level - 2);
            let is_light = level > 3;
            let kernel = if is_light { 5 } else { 3 };
            for block in 0..blocks[level - 2] {
                let shortcut = block > 0;
                let arguments =
                    format!("{inner}, {}, {kernel}, {is_light}, {shortcut}", out(level));
                draft.repeat(6, "HGBlock", arguments);
            }
        }
        _ => {}
    });
    draft.end_backbone();
    maps
}

/// The hybrid encoder: attention on the coarsest level, then a neck of one width.
pub(super) fn rtdetr(draft: &mut Draft, name: &Name) {
    let is_x = name.size == "x";
    let maps = if name.size.starts_with("resnet") {
        resnet(draft, name.size)
    } else {
        hgnet(draft, is_x)
    };
    let (channels, hidden) = if is_x { (384, 2048) } else { (256, 1024) };
    let project =
        |draft: &mut Draft| draft.add("Conv", format_args!("{channels}, 1, 1, None, 1, 1, False"));
    project(draft);
    draft.add("AIFI", hidden);
    let parts = |draft: &mut Draft, part, _| match part {
        Narrow => draft.conv(channels, 1, 1),
        Up => draft.upsample(),
        Skip => project(draft),
        Descend => draft.conv(channels, 3, 2),
        _ => draft.repeat(3, "RepC3", channels),
    };
    let levels = draft.neck(maps, 3..=5, Rejoin::Narrowed, &parts).outputs;
    finish(draft, name, &levels);
}
