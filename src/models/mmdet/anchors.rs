//! `AnchorGenerator`. Only the number of anchors matters, and how many of them lie inside the image.

use super::keys::{by_type, levels};
use crate::config::Node;
use crate::error::Result;

/// RetinaNet has 9 and the C4 detectors 15.
const MOST_PER_CELL: usize = 1024;

#[derive(Clone, Debug)]
pub(super) struct AnchorGenerator {
    pub levels: Vec<AnchorLevel>,
}

#[derive(Clone, Debug)]
pub(super) struct AnchorLevel {
    pub stride: u64,
    /// The (height, width) of each anchor of a cell.
    pub anchors: Vec<[f64; 2]>,
}

impl AnchorGenerator {
    pub fn read(node: &Node) -> Result<Self> {
        by_type(
            node,
            &[("AnchorGenerator", ()), ("LegacyAnchorGenerator", ())],
        )?;
        let ratios = node.numbers("ratios")?;
        let scales = match node.find("scales")? {
            Some(scales) => scales.each(Node::as_number)?,
            None => {
                let (base, count) = (
                    node.number("octave_base_scale")?,
                    node.positive("scales_per_octave")?,
                );
                (0..count)
                    .map(|step| base * (step as f64 / count as f64).exp2())
                    .collect()
            }
        };
        if !(1..=MOST_PER_CELL).contains(&ratios.len().saturating_mul(scales.len())) {
            let cause = format!("has {} ratios and {} scales", ratios.len(), scales.len());
            return Err(node.error(cause, format!("Give 1 to {MOST_PER_CELL} anchors a cell")));
        }
        let strides = levels(&node.get("strides")?, |stride| {
            stride
                .find("0")
                .ok()
                .flatten()
                .unwrap_or(stride.clone())
                .as_positive()
        })?;
        let level = |(index, &stride): (usize, &u64)| {
            let base = node.number_or(&format!("base_sizes.{index}"), stride as f64)?;
            let shapes = |ratio: &f64| {
                let root = ratio.sqrt();
                scales
                    .iter()
                    .map(move |scale| [base * scale * root, base * scale / root])
            };
            Ok(AnchorLevel {
                stride,
                anchors: ratios.iter().flat_map(shapes).collect(),
            })
        };
        Ok(Self {
            levels: strides
                .iter()
                .enumerate()
                .map(level)
                .collect::<Result<_>>()?,
        })
    }

    /// `num_base_priors`.
    pub fn per_cell(&self, level: usize) -> u64 {
        self.levels[level].anchors.len() as u64
    }
}

impl AnchorLevel {
    /// The anchors on a map of this (height, width) that reach at most `border` pixels out of the image.
    /// `anchor_inside_flags` takes a negative border for none.
    pub fn inside(&self, map: [u64; 2], image: [u64; 2], border: f64) -> u64 {
        let cells = |anchor: &[f64; 2], axis: usize| {
            let (reach, stride) = (anchor[axis] / 2.0 - border, self.stride as f64);
            let end = (((image[axis] as f64 - reach) / stride).ceil() as u64).min(map[axis]);
            if border < 0.0 {
                map[axis]
            } else {
                end.saturating_sub((reach / stride).ceil() as u64)
            }
        };
        self.anchors
            .iter()
            .map(|anchor| cells(anchor, 0).saturating_mul(cells(anchor, 1)))
            .fold(0, u64::saturating_add)
    }
}
