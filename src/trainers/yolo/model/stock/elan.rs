//! The families made of efficient layer aggregation: YOLOv7 (Wang et al., 2022) and YOLOv9 (Wang et al., 2024).

use super::Name;
use super::draft::Part::*;
use super::draft::{Draft, Part, Rejoin, coco_anchors, width};
use super::ultralytics::{anchored, finish};

/// Two 1×1 branches, one of which goes on through a chain of 3×3 convolutions. Their maps are joined.
#[derive(Clone, Copy)]
struct Elan {
    branch: usize,
    depth: usize,
    /// The chain's channels, and after how many of its links a map is joined.
    chain: usize,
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

    fn add(self, draft: &mut Draft, input: usize) {
        draft.on(input).conv(self.branch, 1, 1);
        let mut joined = vec![draft.last()];
        draft.on(input).conv(self.branch, 1, 1);
        for link in 0..self.depth {
            joined.extend((link % self.every == 0).then_some(draft.last()));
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
    let (gained, depth) = (
        |width: usize| if is_x { width * 5 / 4 } else { width },
        if is_x { 6 } else { 4 },
    );
    let parts = |draft: &mut Draft, part: Part, level: usize| {
        let (base, neck) = (16 << level, gained(16 << level));
        let elan = match (part, level) {
            (Stem, _) => {
                return [(1, 1), (2, 2), (2, 1)]
                    .into_iter()
                    .for_each(|(n, s)| draft.conv(n * neck, 3, s));
            }
            (Down, 2) => return draft.conv(2 * neck, 3, 2),
            (Down, _) => {
                halve_twice(draft, neck);
                return draft.concat(&[]);
            }
            (Narrow | Skip, _) => return draft.conv(neck, 1, 1),
            (Up, _) => return draft.upsample(),
            (Descend, _) => return halve_twice(draft, neck / 2),
            (Stage, _) => Elan::even(base.min(256), depth, gained((4 * base).min(1024))),
            (TopDown | BottomUp, _) => {
                if is_x {
                    Elan::even(base, depth, neck)
                } else {
                    Elan::dense(base, depth, neck)
                }
            }
        };
        elan.add(draft, draft.last());
    };
    let maps = draft.backbone(5, &parts);
    draft.end_backbone();
    draft.add("SPPCSPC", gained(512));
    let [levels, _] = draft.neck(maps, (3, 5), Rejoin::Whole, &parts);
    let levels = widen(
        draft,
        &levels,
        if is_x { "Conv" } else { "RepConv" },
        |level| gained(32 << level),
    );
    draft.head(&levels, "IDetect", "nc, anchors");
    // YOLOv4's anchors.
    anchored(
        draft,
        (1.0, 1.0),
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
        .add(draft, draft.last())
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
    let [side, pooled] = [(); 2].map(|()| {
        draft.on(maps[5]).conv(256, 1, 1);
        draft.last()
    });
    [5, 9, 13]
        .into_iter()
        .for_each(|kernel| draft.on(pooled).add("SP", kernel));
    for others in [&[pooled + 2, pooled + 1, pooled][..], &[side]] {
        draft.concat(others);
        draft.conv(256, 1, 1);
    }
    let [levels, _] = draft.neck(maps, (3, 5), Rejoin::Whole, &parts);
    let levels = widen(draft, &levels, "Conv", |level| 16 << level);
    draft.head(&levels, "IDetect", "nc, anchors");
    anchored(draft, (1.0, 1.0), coco_anchors(5));
}

/// Six levels and an auxiliary head. E6E has each stage twice, side by side.
pub(super) fn yolov7_p6(draft: &mut Draft, name: &Name) {
    let (quarters, depth) = match name.size {
        "w6" => (4, 4),
        "d6" => (6, 8),
        _ => (5, 6),
    };
    let (is_doubled, gained) = (name.size == "e6e", |level| width(level, 6) * quarters / 4);
    let parts = |draft: &mut Draft, part: Part, level: usize| {
        let (branch, out) = (
            width(level, 6) / 2,
            gained(level)
                / if matches!(part, Stem | Down | Stage) {
                    1
                } else {
                    2
                },
        );
        let elan = match part {
            Stem => {
                draft.add("ReOrg", "");
                return draft.conv(out, 3, 1);
            }
            Down | Descend if name.size == "w6" => return draft.conv(out, 3, 2),
            Down | Descend => return draft.add("DownC", out),
            Narrow | Skip => return draft.conv(out, 1, 1),
            Up => return draft.upsample(),
            Stage => Elan::even(branch, depth, out),
            TopDown | BottomUp => Elan::dense(branch, depth, out),
        };
        let input = draft.last();
        elan.add(draft, input);
        if is_doubled {
            let first = draft.last();
            elan.add(draft, input);
            draft.merge(&[draft.last(), first], "Shortcut", 1);
        }
    };
    let maps = draft.backbone(6, &parts);
    draft.end_backbone();
    draft.add("SPPCSPC", gained(6) / 2);
    let [lead, mut auxiliary] = draft.neck(maps, (3, 6), Rejoin::Whole, &parts);
    if is_doubled {
        // Its auxiliary head takes the second of the two stages, before their sum.
        auxiliary[..3].iter_mut().for_each(|row| *row -= 1);
    }
    let mut levels = widen(draft, &lead, "Conv", gained);
    levels.extend(widen(draft, &auxiliary, "Conv", |level| {
        64 * quarters.max(5) * (level - 2)
    }));
    draft.head(&levels, "IAuxDetect", "nc, anchors");
    anchored(draft, (1.0, 1.0), coco_anchors(6));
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
    let w = step * (level - 1);
    match (part, level) {
        (Stem, _) | (Down, 2) => draft.conv(stem * level, 3, 2),
        (Down, _) => draft.add("AConv", w),
        (Descend, _) => draft.add("AConv", w / 2),
        (Stage, 2) if size == "m" => gelan(draft, 4 * stem, 4 * stem, depth),
        (Stage, 2) => draft.add("ELAN1", format_args!("{w}, {w}, {}", w / 2)),
        (Stage | TopDown | BottomUp, _) => gelan(draft, w, w, depth),
        (Up, _) => draft.upsample(),
        (Narrow | Skip, _) => {}
    }
}

/// YOLOv9 c and e.
fn wide_part(size: &str, draft: &mut Draft, part: Part, level: usize) {
    let ((most, depth), w) = (
        if size == "e" { (1024, 2) } else { (512, 1) },
        32_usize << level,
    );
    match (part, level) {
        (Stem, _) | (Down, 2) => draft.conv(w, 3, 2),
        (Down, _) => draft.add("ADown", w.min(most)),
        (Descend, _) => draft.add("ADown", w / 2),
        (Stage, _) => gelan(draft, (2 * w).min(most), w.min(512), depth),
        (TopDown | BottomUp, _) => gelan(draft, w.min(512), w.min(most), depth),
        (Up, _) => draft.upsample(),
        (Narrow | Skip, _) => {}
    }
}

pub(super) fn yolov9(draft: &mut Draft, name: &Name) {
    let (family, crown): (fn(&str, &mut Draft, Part, usize), _) = match name.size {
        "t" => (slim_part, 128),
        "s" => (slim_part, 256),
        "m" => (slim_part, 480),
        _ => (wide_part, 512),
    };
    let parts = |draft: &mut Draft, part, level| family(name.size, draft, part, level);
    if name.size == "e" {
        draft.add("nn.Identity", "");
    }
    let mut maps = draft.backbone(5, &parts);
    if name.size == "e" {
        // A second backbone, each level of which adds a map from that and every deeper level of the first.
        let first = draft.last() + 1;
        for (level, &map) in maps.iter().enumerate().take(6).skip(1) {
            let widths: Vec<usize> = (1..=level).map(|level| width(level, 5)).collect();
            draft.on(map).add("CBLinear", format_args!("{widths:?}"));
        }
        maps = draft.on(0).backbone(5, &|draft, part, level| {
            parts(draft, part, level);
            if part != Stage {
                let inputs: Vec<usize> = (first + level - 1..first + 5)
                    .chain([draft.last()])
                    .collect();
                draft.merge(
                    &inputs,
                    "CBFuse",
                    format_args!("{:?}", vec![level - 1; inputs.len() - 1]),
                );
            }
        });
    }
    draft.add("SPPELAN", format_args!("{crown}, {}", crown / 2));
    draft.end_backbone();
    let [levels, _] = draft.neck(maps, (3, 5), Rejoin::Whole, &parts);
    finish(draft, name, &levels);
}
