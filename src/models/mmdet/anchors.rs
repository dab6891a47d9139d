//! `AnchorGenerator`. Only the number of anchors matters, and how many of them lie inside the image.

use super::maps::saturating_sum;

#[derive(Clone, Debug)]
pub struct AnchorGenerator {
    pub levels: Vec<AnchorLevel>,
}

#[derive(Clone, Debug)]
pub struct AnchorLevel {
    pub stride: u64,
    /// The height and the width of each anchor of a cell.
    pub anchors: Vec<[f64; 2]>,
}

impl AnchorGenerator {
    /// `num_base_priors`: how many anchors each cell of a level has.
    pub fn per_cell(&self, level: usize) -> u64 {
        self.levels[level].anchors.len() as u64
    }
}

impl AnchorLevel {
    /// `anchor_inside_flags`: how many anchors of a `map` reach at most `border` pixels out of the `image`.
    /// A negative border accepts all anchors.
    pub(super) fn inside(&self, map: [u64; 2], image: [u64; 2], border: f64) -> u64 {
        let stride = self.stride as f64;
        let cells_along = |anchor: &[f64; 2], axis: usize| {
            if border < 0.0 {
                return map[axis];
            }
            let reach = anchor[axis] / 2.0 - border;
            let first = (reach / stride).ceil() as u64;
            let end = ((image[axis] as f64 - reach) / stride).ceil() as u64;
            end.min(map[axis]).saturating_sub(first)
        };
        let cells = |anchor| cells_along(anchor, 0).saturating_mul(cells_along(anchor, 1));
        saturating_sum(self.anchors.iter().map(cells))
    }
}
