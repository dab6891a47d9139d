//! Bounds on the sizes of all images that reach some point of a data pipeline. Sizes are (width, height).

use crate::dataset::Split;

/// The longest side of a file is taken to be at most this many times its shortest.
pub(super) const WIDEST: f64 = 8.0;

/// Its sizes are infinite until the files or a step of the pipeline set them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Images {
    /// The greatest width and the greatest height, to which a batch is padded.
    pub bounds: [f64; 2],
    /// The size of the image with the most pixels.
    pub largest: [f64; 2],
    /// The least and the greatest ratio of width to height.
    aspects: [f64; 2],
    /// How many files are pasted into one image.
    pub files: u64,
}

impl Images {
    /// Landscape files of unknown size.
    pub const LANDSCAPE: Self = Self {
        bounds: [f64::INFINITY; 2],
        largest: [f64::INFINITY; 2],
        aspects: [1.0, WIDEST],
        files: 1,
    };
    /// Portrait files of unknown size.
    pub const PORTRAIT: Self = Self {
        aspects: [1.0 / WIDEST, 1.0],
        ..Self::LANDSCAPE
    };

    /// The landscape files and the portrait files of a split, if all their sizes are known. Squares count as both.
    /// If the split has only one kind, that is returned twice.
    pub fn of_split(split: &Split) -> Option<[Self; 2]> {
        let shapes = split.all_shapes()?;
        let longer_along = |axis: usize| {
            let shapes = shapes
                .clone()
                .filter(|shape| shape[axis] >= shape[1 - axis]);
            shapes
                .map(|shape| Self::LANDSCAPE.exactly(shape.map(f64::from)))
                .reduce(Self::union)
        };
        let wide = longer_along(0);
        let tall = longer_along(1);
        Some([wide.or(tall)?, tall.or(wide)?])
    }

    /// The images after a step that gives them all one size.
    pub fn exactly(self, size: [f64; 2]) -> Self {
        Self {
            bounds: size,
            largest: size,
            aspects: [size[0] / size[1]; 2],
            ..self
        }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            bounds: pairwise(self.bounds, other.bounds, f64::max),
            largest: larger(self.largest, other.largest),
            aspects: [
                self.aspects[0].min(other.aspects[0]),
                self.aspects[1].max(other.aspects[1]),
            ],
            files: self.files.max(other.files),
        }
    }

    /// The images after a step that changes each one's size in this way.
    pub fn map(self, change: impl Fn([f64; 2]) -> [f64; 2]) -> Self {
        Self {
            bounds: change(self.bounds),
            largest: change(self.largest),
            ..self
        }
    }

    /// MMCV's `imrescale` makes each image as large as fits `scale`, whichever way round that is written.
    pub fn rescaled(self, scale: [f64; 2]) -> Self {
        let long = scale[0].max(scale[1]);
        let short = scale[0].min(scale[1]);
        // The size of the image whose aspect is nearest to the one asked for.
        let size = |aspect: f64| {
            let aspect = aspect.max(self.aspects[0]).min(self.aspects[1]);
            let [width, height] = if aspect >= 1.0 {
                [long, short]
            } else {
                [short, long]
            };
            let fitted = [width.min(height * aspect), height.min(width / aspect)];
            fitted.map(|side| side.round().max(1.0))
        };
        let [greatest_width, _] = size(f64::INFINITY);
        let [_, greatest_height] = size(0.0);
        Self {
            bounds: [greatest_width, greatest_height],
            largest: larger(size(long / short), size(short / long)),
            ..self
        }
    }

    /// The images after a step that can make either side `aspect` times as long as the other.
    pub fn reshaped(self, aspect: f64) -> Self {
        let [least, greatest] = self.aspects;
        Self {
            aspects: [least.min(1.0 / aspect), greatest.max(aspect)],
            ..self
        }
    }
}

/// Combines the two widths, and the two heights.
pub(super) fn pairwise(left: [f64; 2], right: [f64; 2], combine: fn(f64, f64) -> f64) -> [f64; 2] {
    [combine(left[0], right[0]), combine(left[1], right[1])]
}

/// The size with more pixels.
pub(super) fn larger(left: [f64; 2], right: [f64; 2]) -> [f64; 2] {
    if right[0] * right[1] > left[0] * left[1] {
        right
    } else {
        left
    }
}
