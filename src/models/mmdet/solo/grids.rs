//! Which cells of SOLO's grids are positive, and the targets that `_get_targets_single` makes for them.

use crate::models::mmdet::objects::{self, Squares};
use crate::models::mmdet::{Generation, Samples};
use crate::tensor::{DType, Operator, Tensor, Torch};
use crate::timeline::Phase;

#[derive(Clone)]
pub struct Grids {
    pub levels: Vec<Grid>,
    /// The share of an object's sides, around its centre, whose cells are positive.
    pub pos_scale: f64,
}

#[derive(Clone, Copy)]
pub struct Grid {
    /// In cells.
    pub side: u64,
    /// The smallest and the largest objects that it takes, in pixels.
    pub scale_range: [f64; 2],
}

/// Which cells get a mask while the targets are made.
#[derive(Clone, Copy)]
pub(super) enum MaskTargets {
    /// SOLO fills a mask for every cell, and then keeps those of the positives.
    EveryCell,
    Positives,
}

impl Grid {
    pub(super) fn cells(&self) -> u64 {
        self.side * self.side
    }

    /// How many different cells so many `positives` take, if they fall at random.
    pub(super) fn distinct(&self, positives: u64) -> u64 {
        let cells = self.cells() as f64;
        let share_taken = -(-(positives as f64) / cells).exp_m1();
        (cells * share_taken).round() as u64
    }

    /// How many of an image's `count` objects it takes.
    pub(super) fn objects(&self, count: u64, samples: &Samples) -> u64 {
        let taken = self
            .objects_by_size(count, samples)
            .map(|squares| squares.count);
        taken.sum::<f64>().round() as u64
    }

    fn objects_by_size(&self, count: u64, samples: &Samples) -> impl Iterator<Item = Squares> {
        let [least, most] = self.scale_range;
        objects::by_size(count, samples.img_shape)
            .filter(move |squares| (least..=most).contains(&squares.side))
    }
}

impl Grids {
    /// The expected positives of an image with `count` objects: the cell of each centre, and the neighbouring cells
    /// that the centre region reaches.
    pub(super) fn positives(&self, grid: &Grid, count: u64, samples: &Samples) -> u64 {
        let cells_along = |side: f64, length: u64| {
            let reach = 0.5 * side * self.pos_scale * grid.side as f64 / length as f64;
            1.0 + 2.0 * reach.clamp(0.0, 1.0)
        };
        let [height, width] = samples.batch.size;
        let cells =
            |Squares { side, count }| count * cells_along(side, height) * cells_along(side, width);
        grid.objects_by_size(count, samples)
            .map(cells)
            .sum::<f64>()
            .round() as u64
    }

    /// Makes the targets of a batch. `sizes` has the size of each level's masks. Returns what the loss holds until
    /// it ends.
    pub(super) fn targets(
        &self,
        torch: &Torch,
        sizes: &[[u64; 2]],
        filled: MaskTargets,
        samples: &Samples,
    ) -> Vec<Tensor> {
        let masks =
            |count: u64, [height, width]: [u64; 2]| torch.empty([count, height, width], DType::U8);
        // 2.x moves the masks of the whole batch to the GPU, and 3.x those of one image at a time.
        let moves_all = samples.generation == Generation::Two;
        let all_gt_masks = masks(
            if moves_all {
                samples.batch.objects()
            } else {
                0
            },
            samples.batch.size,
        );
        let mut held = samples.each_image(|count| {
            samples.enter_loss(
                torch,
                &format!("the loss makes mask targets for {count} objects"),
            );
            let _gt_masks = masks(if moves_all { 0 } else { count }, samples.batch.size);
            // This lives until the next level's replaces it.
            let mut _mask_target;
            let mut pos_mask_targets = Vec::new();
            for (grid, &size) in self.levels.iter().zip(sizes) {
                let cells = match filled {
                    MaskTargets::EveryCell => grid.cells(),
                    MaskTargets::Positives => 0,
                };
                _mask_target = masks(cells, size);
                // `valid_mask_flags` sums the masks of the level's objects.
                drop(
                    masks(grid.objects(count, samples), samples.batch.size)
                        .reduce(Operator::Sum, Some(2)),
                );
                pos_mask_targets.push(masks(self.positives(grid, count, samples), size));
            }
            pos_mask_targets
        });
        samples.enter_plain(torch, Phase::Loss);
        held.push(all_gt_masks);
        held
    }
}

/// Images that are replayed as one.
#[derive(Clone, Copy)]
pub(super) struct ImageGroup {
    pub images: u64,
    pub objects_in_each: u64,
}

/// Backward starts at the last image, and does the same for every image from its third on. So those form one group.
pub(super) fn image_groups(samples: &Samples) -> impl Iterator<Item = ImageGroup> {
    let group = |images, objects_in_each| ImageGroup {
        images,
        objects_in_each,
    };
    let groups = [
        group(samples.batch.images.saturating_sub(2), samples.batch.usual),
        group(u64::from(samples.batch.images > 1), samples.batch.usual),
        group(1, samples.batch.most),
    ];
    groups.into_iter().filter(|group| group.images > 0)
}
