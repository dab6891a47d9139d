//! How many anchors a label matches. That depends on the sizes of the boxes, so it is an average over assumed sizes.

use super::Anchors;
use crate::models::Batch;

/// Without a dataset, a box's side is log-uniform between these shares of the image's side.
const ASSUMED_SIDES: [f64; 2] = [0.02, 0.4];
/// Averages over sides are taken at this many points.
const SIDES: u32 = 32;
/// A box's aspect ratio is between 1:2 and 2:1. Averages over it are taken at this many points.
const ASPECT_RATIOS: u32 = 8;
/// The mildest stock `scale`, 0.5, zooms by 0.5 to 1.5. So even boxes of one size differ by this factor.
const LEAST_SPREAD: f64 = 3.0;
/// `check_anchors` keeps anchors that match this share of the boxes.
const LEAST_RECALL: f64 = 0.98;
/// The task-aligned assigner widens a smaller box to this many pixels.
const LEAST_BOX: f64 = 16.0;

/// The sizes of the boxes in a batch.
pub(super) struct BoxSizes {
    /// Sides are log-uniform between these two shares of the image's side.
    smallest: f64,
    largest: f64,
    image_height: f64,
    image_width: f64,
    is_from_dataset: bool,
}

impl BoxSizes {
    pub fn of(batch: Batch) -> Self {
        let [smallest, largest] = batch.box_sides.unwrap_or(ASSUMED_SIDES);
        let widening = (LEAST_SPREAD * smallest / largest).max(1.0).sqrt();
        Self {
            smallest: smallest / widening,
            largest: largest * widening,
            image_height: batch.size[0] as f64,
            image_width: batch.size[1] as f64,
            is_from_dataset: batch.box_sides.is_some(),
        }
    }

    /// How many of an image's `anchors` lie inside a box, on average. No box counts more than `most`.
    pub fn anchors_inside(&self, anchors: u64, most: u64) -> f64 {
        let least_area = LEAST_BOX * LEAST_BOX / (self.image_height * self.image_width);
        let inside = |point: u32| {
            let side = self.smallest * (self.largest / self.smallest).powf(middle_of(point, SIDES));
            let area = (side * side).max(least_area).min(1.0);
            (anchors as f64 * area).min(most as f64)
        };
        (0..SIDES).map(inside).sum::<f64>() / f64::from(SIDES)
    }

    /// How many of `anchors` a box matches on average. It matches if both its sides are within `ratio` of the anchor's.
    pub fn matches(&self, anchors: &[[f64; 2]], ratio: f64) -> f64 {
        let mut sum = 0.0;
        for &anchor in anchors {
            for point in 0..ASPECT_RATIOS {
                let stretch = (middle_of(point, ASPECT_RATIOS) - 0.5).exp2();
                sum += self.share_matching(anchor, stretch, ratio);
            }
        }
        sum / f64::from(ASPECT_RATIOS)
    }

    /// The share that match an anchor, of boxes whose width is `stretch` times their side.
    fn share_matching(&self, [width, height]: [f64; 2], stretch: f64, ratio: f64) -> f64 {
        // These are logarithms of a box's side.
        let equally_wide = (width / self.image_width / stretch).ln();
        let equally_high = (height / self.image_height * stretch).ln();
        let least = (equally_wide.max(equally_high) - ratio.ln()).max(self.smallest.ln());
        let most = (equally_wide.min(equally_high) + ratio.ln()).min(self.largest.ln());
        (most - least).max(0.0) / (self.largest / self.smallest).ln()
    }

    /// What autoanchor puts in place of `anchors`, if they are too large or too small for the dataset's boxes.
    pub fn refit(&self, anchors: &Anchors, ratio: f64) -> Option<Anchors> {
        if !self.is_from_dataset {
            return None;
        }
        // The range of sides, in pixels, that some anchor matches.
        let mut least = f64::MAX;
        let mut most = 0.0_f64;
        for &[width, height] in anchors.iter().flatten() {
            least = least.min(width.max(height) / ratio);
            most = most.max(width.min(height) * ratio);
        }
        let image_side = self.image_height.max(self.image_width);
        let too_small = (least / image_side / self.smallest).ln().max(0.0);
        let too_large = (self.largest * image_side / most).ln().max(0.0);
        let missed = (too_small + too_large) / (self.largest / self.smallest).ln();
        if missed > 1.0 - LEAST_RECALL {
            let sides = [self.smallest, self.largest];
            Some(spread(anchors.len(), anchors[0].len(), image_side, sides))
        } else {
            None
        }
    }
}

/// What autoanchor fits to the assumed boxes, for a model file that gives only a count of anchors.
pub fn fitted_anchors(levels: usize, per_level: usize, image_side: u32) -> Anchors {
    spread(levels, per_level, image_side.into(), ASSUMED_SIDES)
}

/// Square anchors, spread evenly over the boxes between two shares of `image_side`.
fn spread(
    levels: usize,
    per_level: usize,
    image_side: f64,
    [smallest, largest]: [f64; 2],
) -> Anchors {
    let anchor = |index: usize| {
        let position = (index as f64 + 0.5) / (levels * per_level) as f64;
        [image_side * smallest * (largest / smallest).powf(position); 2]
    };
    let level = |level: usize| {
        (0..per_level)
            .map(|index| anchor(level * per_level + index))
            .collect()
    };
    (0..levels).map(level).collect()
}

/// The middle of one of `count` equal parts of the range from 0 to 1.
fn middle_of(part: u32, count: u32) -> f64 {
    (f64::from(part) + 0.5) / f64::from(count)
}
