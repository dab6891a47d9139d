//! A model file in the making, and the backbone and neck that nearly all the families share.

use std::fmt::Display;
use std::ops::RangeInclusive;

/// A place in a network. A family says what stands there, on each level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    /// The backbone's first level.
    Stem,
    /// Halves the map at the start of each later level of the backbone.
    Down,
    /// The backbone's blocks on a level.
    Stage,
    /// On the neck's way to the finer levels: takes channels off the coarser map.
    Narrow,
    /// Doubles that map's size.
    Up,
    /// Works on the backbone's map of the level, before the two are joined.
    Skip,
    /// The blocks after that join.
    TopDown,
    /// On the neck's way back: halves the finer map, which is then joined with the level's map of the first way.
    Descend,
    /// The blocks after that join.
    BottomUp,
}

/// Adds the rows of a part on a level.
pub(super) type Parts<'a> = &'a dyn Fn(&mut Draft, Part, usize);

/// A row's number for each level.
pub(super) type Levels = [usize; 7];

/// Which of a level's maps the neck's way back takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rejoin {
    Narrowed,
    Whole,
}

/// The last row of each of a neck's levels, finest first.
pub(super) struct Neck {
    /// On the way back.
    pub outputs: Vec<usize>,
    /// On the first way.
    pub top_down: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Draft {
    keys: String,
    rows: Vec<String>,
    backbone_length: usize,
    /// The next row's input, where that is not the last row.
    input: Option<usize>,
    /// A branch that the next concatenation takes too.
    pub loose: Option<usize>,
    /// What follows the stride in every convolution's arguments.
    pub conv_options: &'static str,
}

impl Draft {
    pub fn key(&mut self, key: &str, value: impl Display) {
        self.keys += &format!("{key}: {value}\n");
    }

    /// The keys of a YOLOv5 or YOLOv7 file.
    pub fn anchored_keys(&mut self, depth: f64, width: f64, anchors: &str) {
        self.key("nc", 80);
        self.key("depth_multiple", format_args!("{depth:?}"));
        self.key("width_multiple", format_args!("{width:?}"));
        self.key("anchors", anchors);
    }

    /// The number of the last row.
    pub fn last(&self) -> usize {
        self.rows.len() - 1
    }

    /// Makes the row `input` the input of the next row.
    pub fn on(&mut self, input: usize) -> &mut Self {
        self.input = Some(input);
        self
    }

    pub fn add(&mut self, module: &str, arguments: impl Display) {
        self.repeat(1, module, arguments);
    }

    pub fn repeat(&mut self, number: usize, module: &str, arguments: impl Display) {
        let from = self.input.take().map_or(-1, |input| self.reference(input));
        self.row(from, number, module, arguments);
    }

    pub fn conv(&mut self, width: usize, kernel: usize, stride: usize) {
        self.add_conv("Conv", width, kernel, stride);
    }

    pub fn add_conv(&mut self, module: &str, width: usize, kernel: usize, stride: usize) {
        self.add(
            module,
            format!("{width}, {kernel}, {stride}{}", self.conv_options),
        );
    }

    pub fn upsample(&mut self) {
        self.add("nn.Upsample", "None, 2, nearest");
    }

    pub fn merge(&mut self, inputs: &[usize], module: &str, arguments: impl Display) {
        let from: Vec<isize> = inputs.iter().map(|&input| self.reference(input)).collect();
        self.row(format_args!("{from:?}"), 1, module, arguments);
    }

    /// The last row with any loose branch, and `others`.
    pub fn concat(&mut self, others: &[usize]) {
        let mut inputs = vec![self.last()];
        inputs.extend(self.loose.take());
        inputs.extend(others);
        self.merge(&inputs, "Concat", 1);
    }

    pub fn head(&mut self, inputs: &[usize], module: &str, arguments: &str) {
        self.row(format_args!("{inputs:?}"), 1, module, arguments);
    }

    pub fn end_backbone(&mut self) {
        self.backbone_length = self.rows.len();
    }

    /// Gives each level's output.
    pub fn backbone(&mut self, top: usize, parts: Parts) -> Levels {
        let mut outputs = Levels::default();
        for (level, output) in outputs.iter_mut().enumerate().take(top + 1).skip(1) {
            if level == 1 {
                parts(self, Part::Stem, level);
            } else {
                parts(self, Part::Down, level);
                parts(self, Part::Stage, level);
            }
            *output = self.last();
        }
        outputs
    }

    /// A path aggregation network (Liu et al., 2018), from the last row and the backbone's `maps`.
    pub fn neck(
        &mut self,
        maps: Levels,
        levels: RangeInclusive<usize>,
        rejoin: Rejoin,
        parts: Parts,
    ) -> Neck {
        let (bottom, top) = levels.into_inner();
        let mut across = [self.last(); 7];
        for level in (bottom..top).rev() {
            parts(self, Part::Narrow, level);
            if rejoin == Rejoin::Narrowed {
                across[level + 1] = self.last();
            }
            parts(self, Part::Up, level);
            let doubled = self.last();
            parts(self.on(maps[level]), Part::Skip, level);
            // Where `Skip` added no row, the backbone's map is still waiting as the next input.
            let other = self.input.take().unwrap_or(doubled);
            self.concat(&[other]);
            parts(self, Part::TopDown, level);
            across[level] = self.last();
        }
        let mut outputs = vec![self.last()];
        for (level, &row) in across.iter().enumerate().take(top + 1).skip(bottom + 1) {
            parts(self, Part::Descend, level);
            self.concat(&[row]);
            parts(self, Part::BottomUp, level);
            outputs.push(self.last());
        }
        let top_down = across[bottom..=top].to_vec();
        Neck { outputs, top_down }
    }

    pub fn text(self) -> String {
        let (backbone, head) = self.rows.split_at(self.backbone_length);
        format!(
            "{}\nbackbone:\n{}\nhead:\n{}",
            self.keys,
            backbone.concat(),
            head.concat()
        )
    }

    /// The trainers keep a map that is named by number until the pass ends, so the last row is named by -1.
    fn reference(&self, row: usize) -> isize {
        if row == self.last() { -1 } else { row as isize }
    }

    fn row(&mut self, from: impl Display, number: usize, module: &str, arguments: impl Display) {
        self.rows
            .push(format!("  - [{from}, {number}, {module}, [{arguments}]]\n"));
    }
}

/// A level's channels at full width. A pyramid of six levels reaches the same 1024 by a smaller step.
pub(super) fn width(level: usize, top: usize) -> usize {
    if (level, top) == (5, 6) {
        768
    } else {
        (32 << level).min(1024)
    }
}

/// The anchors that autoanchor fits to COCO: at 640 pixels on three levels, and at 1280 on four.
pub(super) fn coco_anchors(top: usize) -> &'static str {
    match top {
        5 => "[[10, 13, 16, 30, 33, 23], [30, 61, 62, 45, 59, 119], [116, 90, 156, 198, 373, 326]]",
        _ => {
            "[[19, 27, 44, 40, 38, 94], [96, 68, 86, 152, 180, 137], [140, 301, 303, 264, 238, 542], \
             [436, 615, 739, 380, 925, 792]]"
        }
    }
}
