//! The labels of a batch, and how many anchors they match.

use super::Anchors;

/// Without a dataset, a box's side is log-uniform between these shares of the image…
const SMALLEST_BOX: f64 = 0.02;
const LARGEST_BOX: f64 = 0.4;
/// …and its aspect ratio between 1:2 and 2:1, taken at this many points.
const ASPECT_RATIOS: u32 = 8;
/// The mildest stock `scale`, 0.5, zooms by 0.5 to 1.5.
const LEAST_SPREAD: f64 = 3.0;
/// `check_anchors` keeps anchors that match this share of the boxes.
const LEAST_RECALL: f64 = 0.98;

/// Sides are taken at this many points.
const SIDES: u32 = 32;
/// The task-aligned assigner widens a smaller box to this many pixels.
const LEAST_BOX: f64 = 16.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Labels {
    pub images: u64,
    /// In each image.
    pub usual: u64,
    /// In the one image that has most.
    pub most: u64,
    /// The images' (height, width).
    pub size: [u64; 2],
    /// The shares of the image between which boxes' sides lie, where a dataset tells.
    pub sides: Option<[f64; 2]>,
}

impl Labels {
    pub fn total(&self) -> u64 {
        self.usual * (self.images - 1) + self.most
    }

    /// Boxes of one size still differ by the loader's zoom.
    fn box_sides(&self) -> [f64; 2] {
        let [smallest, largest] = self.sides.unwrap_or([SMALLEST_BOX, LARGEST_BOX]);
        let widening = (LEAST_SPREAD * smallest / largest).max(1.0).sqrt();
        [smallest / widening, largest * widening]
    }

    /// How many of an image's `points` lie inside a box, on average, counting up to `most`.
    pub(super) fn anchors_inside(&self, points: u64, most: u64) -> f64 {
        let ([smallest, largest], pixels) =
            (self.box_sides(), self.size[0] as f64 * self.size[1] as f64);
        let inside = |step: u32| {
            let side =
                smallest * (largest / smallest).powf((f64::from(step) + 0.5) / f64::from(SIDES));
            (points as f64 * (side * side).max(LEAST_BOX * LEAST_BOX / pixels).min(1.0))
                .min(most as f64)
        };
        (0..SIDES).map(inside).sum::<f64>() / f64::from(SIDES)
    }

    /// How many of `anchors` a label matches on average: both its sides are within `ratio` of the anchor's.
    pub(super) fn matches(&self, anchors: &[[f64; 2]], ratio: f64) -> f64 {
        let ([height, width], tolerance) = (self.size.map(|side| side as f64), ratio.ln());
        let [smallest, largest] = self.box_sides();
        let share = |&[anchor_width, anchor_height]: &[f64; 2], point: u32| {
            let stretch = ((f64::from(point) + 0.5) / f64::from(ASPECT_RATIOS) - 0.5).exp2();
            // The log of the side at which the box is as wide, and as high, as the anchor.
            let (across, down) = (
                (anchor_width / width / stretch).ln(),
                (anchor_height / height * stretch).ln(),
            );
            let least = (across.max(down) - tolerance).max(smallest.ln());
            let most = (across.min(down) + tolerance).min(largest.ln());
            (most - least).max(0.0) / (largest / smallest).ln()
        };
        let shares = anchors
            .iter()
            .flat_map(|anchor| (0..ASPECT_RATIOS).map(move |point| share(anchor, point)));
        shares.sum::<f64>() / f64::from(ASPECT_RATIOS)
    }

    /// What autoanchor puts in place of `anchors`, where they are too large or too small for the dataset's boxes.
    pub(super) fn refitted(&self, anchors: &Anchors, ratio: f64) -> Option<Anchors> {
        let (sides, side) = (
            self.sides.and(Some(self.box_sides()))?,
            self.size[0].max(self.size[1]) as f64,
        );
        let least = anchors
            .iter()
            .flatten()
            .map(|[width, height]| width.max(*height) / ratio)
            .fold(f64::MAX, f64::min);
        let most = anchors
            .iter()
            .flatten()
            .map(|[width, height]| width.min(*height) * ratio)
            .fold(0.0, f64::max);
        let beyond =
            [least / side / sides[0], sides[1] * side / most].map(|factor| factor.ln().max(0.0));
        let missed = (beyond[0] + beyond[1]) / (sides[1] / sides[0]).ln();
        (missed > 1.0 - LEAST_RECALL).then(|| spread(anchors.len(), anchors[0].len(), side, sides))
    }

    /// What autoanchor fits to the assumed boxes where a model gives only a count.
    pub fn fitted_anchors(levels: usize, per_level: usize, side: u32) -> Anchors {
        spread(levels, per_level, side.into(), [SMALLEST_BOX, LARGEST_BOX])
    }
}

/// Anchors spread evenly over boxes between two shares of `side`.
fn spread(levels: usize, per_level: usize, side: f64, [smallest, largest]: [f64; 2]) -> Anchors {
    let anchor = |index: usize| {
        let position = (index as f64 + 0.5) / (levels * per_level) as f64;
        [side * smallest * (largest / smallest).powf(position); 2]
    };
    (0..levels)
        .map(|level| {
            (0..per_level)
                .map(|index| anchor(level * per_level + index))
                .collect()
        })
        .collect()
}
