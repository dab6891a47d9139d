//! Which cells of SOLO's grids are positive, and the targets that `_get_targets_single` makes for them.

use crate::config::Node;
use crate::error::Result;
use crate::models::mmdet::keys::levels;
use crate::models::mmdet::{Batch, Release, objects};
use crate::tensor::{DType, Operator, Tensor, Torch};
use crate::timeline::Phase;

/// The published grids have at most 40 cells a side.
const LARGEST_GRID: u64 = 1024;
const GRIDS: [u64; 5] = [40, 36, 24, 16, 12];

pub struct Grids {
    pub levels: Vec<Grid>,
    /// The share of an object's sides, around its centre, whose cells are positive.
    pos_scale: f64,
}

pub struct Grid {
    pub side: u64,
    /// The sizes of the objects that it takes.
    scale_range: [f64; 2],
}

impl Grid {
    pub fn cells(&self) -> u64 {
        self.side * self.side
    }

    /// The cells that so many positives take, if they fall at random.
    pub fn distinct(&self, positives: u64) -> u64 {
        let cells = self.cells() as f64;
        (cells * -(-(positives as f64) / cells).exp_m1()).round() as u64
    }

    /// How many of an image's `count` objects it takes.
    pub fn objects(&self, count: u64, batch: &Batch) -> u64 {
        self.sides(count, batch)
            .map(|(_, count)| count)
            .sum::<f64>()
            .round() as u64
    }

    fn sides(&self, count: u64, batch: &Batch) -> impl Iterator<Item = (f64, f64)> {
        let [least, most] = self.scale_range;
        objects::sides(count, batch.img_shape)
            .filter(move |(side, _)| (least..=most).contains(side))
    }
}

impl Grids {
    pub fn read(head: &Node) -> Result<Self> {
        let sides = head
            .find("num_grids")?
            .map(|grids| levels(&grids, |side| side.as_whole_in(1..=LARGEST_GRID)));
        let level = |(index, side): (usize, u64)| {
            let bound = |end: usize| match head.find("scale_ranges")? {
                Some(ranges) => ranges.number(&format!("{index}.{end}")),
                None => Ok(8.0 * ((index + 2 * end) as f64).exp2()),
            };
            Ok(Grid {
                side,
                scale_range: [bound(0)?, bound(1)?],
            })
        };
        let levels = sides
            .unwrap_or(Ok(GRIDS.into()))?
            .into_iter()
            .enumerate()
            .map(level)
            .collect::<Result<_>>()?;
        Ok(Self {
            levels,
            pos_scale: head.number_or("pos_scale", 0.2)?,
        })
    }

    /// The expected positives of an image with `count` objects: each centre's cell, and the neighbours that it reaches.
    pub fn positives(&self, grid: &Grid, count: u64, batch: &Batch) -> u64 {
        let cells = |side: f64, length: u64| {
            1.0 + 2.0
                * (0.5 * side * self.pos_scale * grid.side as f64 / length as f64).clamp(0.0, 1.0)
        };
        let [height, width] = batch.pad_shape;
        let each = grid
            .sides(count, batch)
            .map(|(side, count)| count * cells(side, height) * cells(side, width));
        each.sum::<f64>().round() as u64
    }

    /// Makes the targets of a batch, where `sizes` gives each level's masks. SOLO first fills a mask for
    /// `every_cell`. Gives what the loss holds until it returns.
    pub fn targets(
        &self,
        torch: &Torch,
        sizes: &[[u64; 2]],
        every_cell: bool,
        batch: &Batch,
    ) -> Vec<Tensor> {
        let masks =
            |count: u64, [height, width]: [u64; 2]| torch.empty([count, height, width], DType::U8);
        // 2.x moves the whole batch's masks to the GPU, and 3.x one image's at a time.
        let is_whole = batch.release == Release::Two;
        let whole = masks(if is_whole { batch.objects() } else { 0 }, batch.pad_shape);
        let mut held = batch.each_image(|count| {
            batch.enter_loss(
                torch,
                &format!("the loss makes mask targets for {count} objects"),
            );
            let _gt_masks = masks(if is_whole { 0 } else { count }, batch.pad_shape);
            let mut mask_target = None;
            let level = |(grid, &size): (&Grid, &[u64; 2])| {
                mask_target.replace(masks(if every_cell { grid.cells() } else { 0 }, size));
                masks(grid.objects(count, batch), batch.pad_shape).reduce(Operator::Sum, Some(2));
                masks(self.positives(grid, count, batch), size)
            };
            self.levels.iter().zip(sizes).map(level).collect()
        });
        batch.enter_plain(torch, Phase::Loss);
        held.push(whole);
        held
    }
}

/// The batch as (images, objects in each). Backward does the same for every image from the third on, so those are one.
pub fn groups(batch: &Batch) -> impl Iterator<Item = (u64, u64)> {
    let (others, second) = (batch.images.saturating_sub(2), u64::from(batch.images > 1));
    [
        (others, batch.usual),
        (second, batch.usual),
        (1, batch.most),
    ]
    .into_iter()
    .filter(|&(images, _)| images > 0)
}
