//! The families on a residual backbone: YOLOv3 (Redmon and Farhadi, 2018) and RT-DETR (Zhao et al., 2023).

use super::Name;
use super::draft::Part::*;
use super::draft::{Draft, Levels, Rejoin};
use super::ultralytics::finish;

/// Darknet-53 or its tiny form, and a pyramid that goes one way only.
pub(super) fn yolov3(draft: &mut Draft, name: &Name) {
    let is_tiny = name.size == "-tiny";
    let maps = draft.backbone(5, &|draft, part, level| match (part, is_tiny) {
        (Stem, true) => (0..2).for_each(|step| tiny_step(draft, step)),
        (Down, true) => tiny_step(draft, level),
        (Stage, true) => {}
        (Stage, false) => draft.repeat([2, 8, 8, 4][level - 2], "Bottleneck", 32 << level),
        (Down, false) => draft.conv(32 << level, 3, 2),
        _ => {
            draft.conv(32, 3, 1);
            draft.conv(64, 3, 2);
            draft.add("Bottleneck", 64);
        }
    });
    if is_tiny {
        draft.add("nn.ZeroPad2d", "[0, 1, 0, 1]");
        draft.add("nn.MaxPool2d", "2, 1");
    }
    draft.end_backbone();

    let mut levels = Vec::new();
    for level in (if is_tiny { 4 } else { 3 }..=5).rev() {
        let w = if is_tiny { 16 << level } else { 32 << level };
        let blocks = |draft: &mut Draft, number| {
            draft.repeat(number, "Bottleneck", format_args!("{w}, False"))
        };
        if level < 5 {
            draft.on(draft.last() - 1).conv(w / 2, 1, 1);
            draft.upsample();
            draft.concat(&[maps[level]]);
        }
        match (is_tiny, level) {
            (true, 5) => draft.conv(2 * w, 3, 1),
            (true, _) => {}
            (false, 5) => {
                blocks(draft, 1);
                draft.add(if name.size == "-spp" { "SPP" } else { "Conv" }, w / 2);
                draft.conv(w, 3, 1);
            }
            (false, _) => [1, 5 - level]
                .into_iter()
                .for_each(|number| blocks(draft, number)),
        }
        if level > if is_tiny { 4 } else { 3 } {
            draft.conv(w / 2, 1, 1);
        }
        if level > 3 {
            draft.conv(w, 3, 1);
        }
        levels.insert(0, draft.last());
    }
    finish(draft, name, &levels);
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
        (Stage, w) => {
            let (input, stride) = if level == 2 { (w, 1) } else { (2 * w, 2) };
            draft.add(
                "ResNetLayer",
                format_args!("{input}, {w}, {stride}, False, {}", blocks[level - 2]),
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
        (Stage, _) => (0..blocks[level - 2]).for_each(|block| {
            let (inner, is_light) = (unit << (level - 2), level > 3);
            let kernel = if is_light { 5 } else { 3 };
            draft.repeat(
                6,
                "HGBlock",
                format_args!(
                    "{inner}, {}, {kernel}, {is_light}, {}",
                    out(level),
                    block > 0
                ),
            );
        }),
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
    let (w, hidden) = if is_x { (384, 2048) } else { (256, 1024) };
    let project =
        |draft: &mut Draft| draft.add("Conv", format_args!("{w}, 1, 1, None, 1, 1, False"));
    project(draft);
    draft.add("AIFI", hidden);
    let [levels, _] = draft.neck(
        maps,
        (3, 5),
        Rejoin::Narrowed,
        &|draft, part, _| match part {
            Narrow => draft.conv(w, 1, 1),
            Up => draft.upsample(),
            Skip => project(draft),
            Descend => draft.conv(w, 3, 2),
            _ => draft.repeat(3, "RepC3", w),
        },
    );
    finish(draft, name, &levels);
}
