//! The families made of efficient layer aggregation: YOLOv7 (Wang et al., 2022) and YOLOv9 (Wang et al., 2024).

use super::Name;
use super::draft::Part::*;
use super::draft::{Draft, Levels, Part, Parts, Rejoin, coco_anchors, width};
use super::ultralytics::finish;

/// Two 1×1 branches, one of which goes on through a chain of 3×3 convolutions. Their maps are joined.
#[derive(Clone, Copy)]
struct Elan {
    /// The channels of each branch.
    branch: usize,
    /// The links of the chain.
    depth: usize,
    /// The chain's channels.
    chain: usize,
    /// After how many links of the chain a map is joined.
    every: usize,
    out: usize,
}

impl Elan {
    fn even(branch: usize, depth: usize, out: usize) -> Self {
        Self {
            branch,
            depth,
            chain: branch,
            every: 2,
            out,
        }
    }

    /// The neck's form, with a narrow chain of which every link is joined.
    fn dense(branch: usize, depth: usize, out: usize) -> Self {
        Self {
            branch,
            depth,
            chain: branch / 2,
            every: 1,
            out,
        }
    }

    fn add(self, draft: &mut Draft) {
        self.add_on(draft, draft.last());
    }

    fn add_on(self, draft: &mut Draft, input: usize) {
        draft.on(input).conv(self.branch, 1, 1);
        let mut joined = vec![draft.last()];
        draft.on(input).conv(self.branch, 1, 1);
        for link in 0..self.depth {
            if link % self.every == 0 {
                joined.push(draft.last());
            }
            draft.conv(self.chain, 3, 1);
        }
        draft.concat(&joined);
        draft.conv(self.out, 1, 1);
    }
}

/// Halves the map by pooling and by a strided convolution, side by side. The next concatenation joins the two.
fn halve_twice(draft: &mut Draft, each: usize) {
    let input = draft.last();
    draft.add("MP", "");
    draft.conv(each, 1, 1);
    draft.loose = Some(draft.last());
    draft.on(input).conv(each, 1, 1);
    draft.conv(each, 3, 2);
}

/// One 3×3 convolution on each of `maps`, which start at level 3.
fn widen(
    draft: &mut Draft,
    maps: &[usize],
    module: &str,
    width: impl Fn(usize) -> usize,
) -> Vec<usize> {
    let widened = |(&map, level)| {
        draft.on(map).add_conv(module, width(level), 3, 1);
        draft.last()
    };
    maps.iter().zip(3..).map(widened).collect()
}

pub(super) fn yolov7(draft: &mut Draft, name: &Name) {
    if name.size == "-tiny" {
        return yolov7_tiny(draft);
    }
    let is_x = name.size == "x";
    // YOLOv7x is a quarter wider.
    let gained = |width: usize| if is_x { width * 5 / 4 } else { width };
    let depth = if is_x { 6 } else { 4 };
    let parts = |draft: &mut Draft, part: Part, level: usize| {
        let base = 16 << level;
        let neck = gained(base);
        match part {
            Stem => {
                draft.conv(neck, 3, 1);
                draft.conv(2 * neck, 3, 2);
                draft.conv(2 * neck, 3, 1);
            }
            Down if level == 2 => draft.conv(2 * neck, 3, 2),
            Down => {
                halve_twice(draft, neck);
                draft.concat(&[]);
            }
            Stage => Elan::even(base.min(256), depth, gained((4 * base).min(1024))).add(draft),
            Narrow | Skip => draft.conv(neck, 1, 1),
            Up => draft.upsample(),
            Descend => halve_twice(draft, neck / 2),
            TopDown | BottomUp if is_x => Elan::even(base, depth, neck).add(draft),
            TopDown | BottomUp => Elan::dense(base, depth, neck).add(draft),
        }
    };
    let maps = draft.backbone(5, &parts);
    draft.end_backbone();
    draft.add("SPPCSPC", gained(512));
    let levels = draft.neck(maps, 3..=5, Rejoin::Whole, &parts).outputs;
    let levels = widen(
        draft,
        &levels,
        if is_x { "Conv" } else { "RepConv" },
        |level| gained(32 << level),
    );
    draft.head(&levels, "IDetect", "nc, anchors");
    // YOLOv4's anchors.
    draft.anchored_keys(
        1.0,
        1.0,
        "[[12, 16, 19, 36, 40, 28], [36, 75, 76, 55, 72, 146], [142, 110, 192, 243, 459, 401]]",
    );
}

fn yolov7_tiny(draft: &mut Draft) {
    draft.conv_options = ", None, 1, nn.LeakyReLU(0.1)";
    let elan = |draft: &mut Draft, out: usize| {
        Elan {
            every: 1,
            ..Elan::even(out / 2, 2, out)
        }
        .add(draft)
    };
    let parts = |draft: &mut Draft, part: Part, level: usize| match (part, level) {
        (Stem, _) | (Down, 2) => draft.conv(16 << level, 3, 2),
        (Down, _) => draft.add("MP", ""),
        (Stage, _) => elan(draft, 16 << level),
        (Narrow | Skip, _) => draft.conv(8 << level, 1, 1),
        (Up, _) => draft.upsample(),
        (Descend, _) => draft.conv(8 << level, 3, 2),
        (TopDown | BottomUp, _) => elan(draft, 8 << level),
    };
    let maps = draft.backbone(5, &parts);
    draft.end_backbone();

    // Spatial pyramid pooling on one of two branches.
    draft.on(maps[5]).conv(256, 1, 1);
    let side = draft.last();
    draft.on(maps[5]).conv(256, 1, 1);
    let pooled = draft.last();
    for kernel in [5, 9, 13] {
        draft.on(pooled).add("SP", kernel);
    }
    for others in [&[pooled + 2, pooled + 1, pooled][..], &[side]] {
        draft.concat(others);
        draft.conv(256, 1, 1);
    }
    let levels = draft.neck(maps, 3..=5, Rejoin::Whole, &parts).outputs;
    let levels = widen(draft, &levels, "Conv", |level| 16 << level);
    draft.head(&levels, "IDetect", "nc, anchors");
    draft.anchored_keys(1.0, 1.0, coco_anchors(5));
}

/// Six levels and an auxiliary head. E6E has each stage twice, side by side.
pub(super) fn yolov7_p6(draft: &mut Draft, name: &Name) {
    // Its width is in quarters of W6's.
    let (quarters, depth) = match name.size {
        "w6" => (4, 4),
        "d6" => (6, 8),
        _ => (5, 6),
    };
    let gained = |level| width(level, 6) * quarters / 4;
    let is_doubled = name.size == "e6e";
    let stage = |draft: &mut Draft, elan: Elan| {
        let input = draft.last();
        elan.add(draft);
        if is_doubled {
            let first = draft.last();
            elan.add_on(draft, input);
            draft.merge(&[draft.last(), first], "Shortcut", 1);
        }
    };
    let parts = |draft: &mut Draft, part: Part, level: usize| {
        let branch = width(level, 6) / 2;
        let out = match part {
            Stem | Down | Stage => gained(level),
            _ => gained(level) / 2,
        };
        match part {
            Stem => {
                draft.add("ReOrg", "");
                draft.conv(out, 3, 1);
            }
            Down | Descend if name.size == "w6" => draft.conv(out, 3, 2),
            Down | Descend => draft.add("DownC", out),
            Narrow | Skip => draft.conv(out, 1, 1),
            Up => draft.upsample(),
            Stage => stage(draft, Elan::even(branch, depth, out)),
            TopDown | BottomUp => stage(draft, Elan::dense(branch, depth, out)),
        }
    };
    let maps = draft.backbone(6, &parts);
    draft.end_backbone();
    draft.add("SPPCSPC", gained(6) / 2);
    let neck = draft.neck(maps, 3..=6, Rejoin::Whole, &parts);
    let mut auxiliary = neck.top_down;
    if is_doubled {
        // Its auxiliary head takes the second of the two stages, before their sum.
        for row in &mut auxiliary[..3] {
            *row -= 1;
        }
    }
    let mut levels = widen(draft, &neck.outputs, "Conv", gained);
    levels.extend(widen(draft, &auxiliary, "Conv", |level| {
        64 * quarters.max(5) * (level - 2)
    }));
    draft.head(&levels, "IAuxDetect", "nc, anchors");
    draft.anchored_keys(1.0, 1.0, coco_anchors(6));
}

fn gelan(draft: &mut Draft, out: usize, inner: usize, depth: usize) {
    draft.add(
        "RepNCSPELAN4",
        format_args!("{out}, {inner}, {}, {depth}", inner / 2),
    );
}

/// YOLOv9 t, s and m, whose stages are as wide inside as outside.
fn slim_part(size: &str, draft: &mut Draft, part: Part, level: usize) {
    let (stem, step, depth) = match size {
        "t" => (16, 32, 3),
        "s" => (32, 64, 3),
        _ => (32, 120, 1),
    };
    let channels = step * (level - 1);
    match (part, level) {
        (Stem, _) | (Down, 2) => draft.conv(stem * level, 3, 2),
        (Down, _) => draft.add("AConv", channels),
        (Descend, _) => draft.add("AConv", channels / 2),
        (Stage, 2) if size == "m" => gelan(draft, 4 * stem, 4 * stem, depth),
        (Stage, 2) => draft.add(
            "ELAN1",
            format_args!("{channels}, {channels}, {}", channels / 2),
        ),
        (Stage | TopDown | BottomUp, _) => gelan(draft, channels, channels, depth),
        (Up, _) => draft.upsample(),
        (Narrow | Skip, _) => {}
    }
}

/// YOLOv9 c and e.
fn wide_part(size: &str, draft: &mut Draft, part: Part, level: usize) {
    let most = if size == "e" { 1024 } else { 512 };
    let depth = if size == "e" { 2 } else { 1 };
    let channels = 32_usize << level;
    match (part, level) {
        (Stem, _) | (Down, 2) => draft.conv(channels, 3, 2),
        (Down, _) => draft.add("ADown", channels.min(most)),
        (Descend, _) => draft.add("ADown", channels / 2),
        (Stage, _) => gelan(draft, (2 * channels).min(most), channels.min(512), depth),
        (TopDown | BottomUp, _) => gelan(draft, channels.min(512), channels.min(most), depth),
        (Up, _) => draft.upsample(),
        (Narrow | Skip, _) => {}
    }
}

pub(super) fn yolov9(draft: &mut Draft, name: &Name) {
    let parts = |draft: &mut Draft, part, level| match name.size {
        "c" | "e" => wide_part(name.size, draft, part, level),
        _ => slim_part(name.size, draft, part, level),
    };
    let maps = if name.size == "e" {
        double_backbone(draft, &parts)
    } else {
        draft.backbone(5, &parts)
    };
    let pooled = match name.size {
        "t" => 128,
        "s" => 256,
        "m" => 480,
        _ => 512,
    };
    draft.add("SPPELAN", format_args!("{pooled}, {}", pooled / 2));
    draft.end_backbone();
    let levels = draft.neck(maps, 3..=5, Rejoin::Whole, &parts).outputs;
    finish(draft, name, &levels);
}

/// YOLOv9e's two backbones. Each level of the second adds a map from that level and every deeper one of the first.
fn double_backbone(draft: &mut Draft, parts: Parts) -> Levels {
    draft.add("nn.Identity", "");
    let image = draft.last();
    let maps = draft.backbone(5, parts);
    // The row of each level's `CBLinear`, from level 1 on.
    let mut splits = Vec::new();
    for (level, &map) in maps.iter().enumerate().take(6).skip(1) {
        let widths: Vec<usize> = (1..=level).map(|level| width(level, 5)).collect();
        draft.on(map).add("CBLinear", format_args!("{widths:?}"));
        splits.push(draft.last());
    }
    draft.on(image).backbone(5, &|draft, part, level| {
        parts(draft, part, level);
        if part != Stage {
            let mut inputs = splits[level - 1..].to_vec();
            let picks = vec![level - 1; inputs.len()];
            inputs.push(draft.last());
            draft.merge(&inputs, "CBFuse", format_args!("{picks:?}"));
        }
    })
}
