//! How many objects an image has once the loader has pasted it together from several files, and cropped it.

use super::Spread;

/// Layouts that are drawn, and how many of them stand for the rest.
const LAYOUTS: usize = 2048;
const STRATA: usize = 48;
/// `box_candidates` keeps a box while a tenth of it shows, so its centre may lie this share of its side outside.
const OVERHANG: f64 = 0.4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Augmentation {
    /// The chance that an image is a mosaic, and that a mosaic has nine files, not four.
    pub mosaic: f64,
    pub nine: f64,
    /// The chance that a second image is laid over it.
    pub mixup: f64,
    pub partner: Partner,
    /// The share of polygons that are pasted in once more.
    pub copy_paste: f64,
    /// A mosaic is scaled by a factor in this range, shifted by up to this share of the input, and cropped.
    pub zoom: [f64; 2],
    pub translate: f64,
    /// Where a mosaic's files come from only the last so many that were loaded.
    pub pool: Option<u32>,
}

/// What mixup joins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partner {
    /// A mosaic with another mosaic.
    Mosaics,
    /// Any image with another that is made in the same way.
    Alike,
    /// Any image with one file.
    File,
}

/// The labels that are augmented.
pub(super) struct Files<'a> {
    /// (objects, files that have so many), rising.
    pub counts: &'a [(u32, u64)],
    /// Of a typical file, in shares of the input's side.
    pub shape: [f64; 2],
    /// Of a typical box, in shares of its image.
    pub side: f64,
    pub has_polygons: bool,
}

impl Augmentation {
    pub const NONE: Self = Self {
        mosaic: 0.0,
        nine: 0.0,
        mixup: 0.0,
        partner: Partner::Mosaics,
        copy_paste: 0.0,
        zoom: [1.0; 2],
        translate: 0.0,
        pool: None,
    };

    /// `hyp` gives the value of a hyperparameter. The defaults are those of `hyp.scratch-low.yaml`.
    pub fn yolov5(hyp: impl Fn(&str) -> Option<f64>) -> Self {
        let share = |key: &str, default: f64| {
            hyp(key)
                .filter(|value| !value.is_nan())
                .unwrap_or(default)
                .clamp(0., 1.)
        };
        let scale = share("scale", 0.5);
        Self {
            mosaic: share("mosaic", 1.0),
            mixup: share("mixup", 0.0),
            copy_paste: share("copy_paste", 0.0),
            zoom: [1.0 - scale, 1.0 + scale],
            translate: share("translate", 0.1),
            ..Self::NONE
        }
    }

    pub fn yolov7(hyp: impl Fn(&str) -> Option<f64>) -> Self {
        let base = Self::yolov5(hyp);
        Self {
            nine: 0.2,
            zoom: [base.zoom[0], base.zoom[1] + 0.1],
            ..base
        }
    }

    /// `batch` is per GPU: the loader keeps eight batches of files at hand. CutMix brings at most what mixup does.
    pub fn ultralytics(hyp: impl Fn(&str) -> Option<f64>, batch: u32) -> Self {
        let base = Self::yolov5(&hyp);
        let mixup = (base.mixup + hyp("cutmix").unwrap_or(0.0).max(0.0)).min(1.0);
        Self {
            mixup,
            partner: Partner::Alike,
            pool: Some(batch.saturating_mul(8).min(1000)),
            ..base
        }
    }

    /// How many files one image can be made of.
    pub fn most_files(&self) -> u64 {
        let mosaic = match (self.mosaic > 0.0, self.nine > 0.0) {
            (false, _) => 1,
            (true, false) => 4,
            (true, true) => 9,
        };
        if self.mixup > 0.0 { 2 * mosaic } else { mosaic }
    }

    /// The objects in an image that reaches the loss.
    pub(super) fn apply(&self, files: &Files) -> Spread {
        let counts: Vec<_> = files
            .counts
            .iter()
            .map(|&(objects, files)| (f64::from(objects), files as f64))
            .collect();
        let plain = Spread::new(counts.iter().copied());
        let pasted = if files.has_polygons {
            1.0 + self.copy_paste
        } else {
            1.0
        };
        let mosaic = if self.mosaic > 0.0 {
            self.mosaics(files, &counts)
        } else {
            plain.clone()
        }
        .scaled(pasted);
        let either = |chance: f64, this: &Spread, other: &Spread| {
            Spread::either([(chance, this), (1.0 - chance, other)].into_iter())
        };
        let mixed =
            |image: &Spread, partner: &Spread| either(self.mixup, &image.plus(partner), image);
        match self.partner {
            Partner::Mosaics => either(self.mosaic, &mixed(&mosaic, &mosaic), &plain),
            Partner::Alike => {
                let image = either(self.mosaic, &mosaic, &plain.scaled(pasted));
                mixed(&image, &image)
            }
            Partner::File => mixed(&either(self.mosaic, &mosaic, &plain), &plain),
        }
    }

    fn mosaics(&self, files: &Files, counts: &[(f64, f64)]) -> Spread {
        let (total, most) = (
            counts.iter().map(|(_, files)| files).sum::<f64>(),
            counts.last().map_or(0.0, |c| c.0),
        );
        // While the most crowded file is in the pool, it is drawn far more often, and so also twice for one mosaic.
        let pool = self
            .pool
            .map(f64::from)
            .filter(|&pool| 1.0 < pool && pool < total);
        let in_pool = pool.map_or(0.0, |pool| pool / total);
        let mut others = counts.to_vec();
        others
            .last_mut()
            .into_iter()
            .filter(|_| pool.is_some())
            .for_each(|(_, files)| *files -= 1.0);
        let pooled =
            pool.map(|pool| [&others[..], &[(most, (total - 1.0) / (pool - 1.0))]].concat());

        let kinds = [(1.0 - self.nine, four as Layout), (self.nine, nine)]
            .into_iter()
            .filter(|&(kind, _)| kind > 0.0);
        let strata: Vec<_> = kinds
            .flat_map(|(chance, layout)| self.strata(chance, layout, files))
            .collect();
        let step = Spread::step_for(
            most * strata
                .iter()
                .map(|(_, shown)| shown.iter().sum())
                .fold(0.0, f64::max),
        );
        let sum = |shown: &[f64], counts: &[(f64, f64)]| {
            let tile = |share: &f64| {
                Spread::on_grid(
                    step,
                    counts.iter().map(|&(count, files)| (count * share, files)),
                )
            };
            shown.iter().map(tile).reduce(|sum, tile| sum.plus(&tile))
        };
        let draws = [
            Some((1.0 - in_pool, others)),
            pooled.map(|counts| (in_pool, counts)),
        ];
        let parts = draws.iter().flatten().flat_map(|(chance, counts)| {
            strata
                .iter()
                .filter_map(move |(weight, shown)| Some((chance * weight, sum(shown, counts)?)))
        });
        Spread::either(
            parts
                .collect::<Vec<_>>()
                .iter()
                .map(|(weight, part)| (*weight, part)),
        )
    }

    /// Layouts with their chances, as the share of each file's objects that shows. The fuller, the finer they are cut.
    fn strata(&self, chance: f64, layout: Layout, files: &Files) -> Vec<(f64, Vec<f64>)> {
        let mut drawn: Vec<_> = (0..LAYOUTS)
            .map(|index| self.shown(layout, files, draw(index)))
            .collect();
        drawn.sort_by_cached_key(|shown| std::cmp::Reverse(shown.iter().sum::<f64>().to_bits()));
        let edge = |stratum: usize| stratum + (LAYOUTS - STRATA) * stratum.pow(3) / STRATA.pow(3);
        let stratum = |(from, to): (usize, usize)| {
            (
                chance * (to - from) as f64 / LAYOUTS as f64,
                std::mem::take(&mut drawn[(from + to) / 2]),
            )
        };
        (0..STRATA)
            .map(|index| (edge(index), edge(index + 1)))
            .map(stratum)
            .collect()
    }

    fn shown(
        &self,
        layout: Layout,
        files: &Files,
        [x, y, zoom, right, down]: [f64; 5],
    ) -> Vec<f64> {
        let zoom = (self.zoom[0] + zoom * (self.zoom[1] - self.zoom[0])).max(f64::EPSILON);
        // The canvas spans two input sides around 0.
        let window = [right, down].map(|shift| {
            let centre = (2.0 * shift - 1.0) * self.translate;
            [(centre - 0.5) / zoom, (centre + 0.5) / zoom].map(|edge| edge.clamp(-1.0, 1.0))
        });
        let side = files.side.min(0.9);
        let share = |axis: usize, centre: f64, place: f64| {
            let [from, to] =
                window[axis].map(|edge| (edge - centre + 0.5) / files.shape[axis] - place);
            let (from, to) = (
                (from - OVERHANG * side).max(side / 2.0),
                (to + OVERHANG * side).min(1.0 - side / 2.0),
            );
            (to - from).max(0.0) / (1.0 - side)
        };
        let [across, below] = [0, 1].map(|axis| layout(files.shape[axis]));
        let tiles = across.iter().flat_map(|&column| {
            below
                .iter()
                .map(move |&row| share(0, x, column) * share(1, y, row))
        });
        tiles.filter(|&share| share > 0.0).collect()
    }
}

/// Where files of this extent start along one axis, in extents from a point within half a side of the canvas's centre.
type Layout = fn(f64) -> Vec<f64>;

fn four(_: f64) -> Vec<f64> {
    vec![-1.0, 0.0]
}

/// The middle file starts half a side before the point.
fn nine(extent: f64) -> Vec<f64> {
    [-1.0, 0.0, 1.0].map(|place| place - 0.5 / extent).into()
}

/// Five numbers below 1 that cover their space evenly: multiples of the roots of primes.
fn draw(index: usize) -> [f64; 5] {
    [2.0, 3.0, 5.0, 7.0, 11.0].map(|prime: f64| (0.5 + index as f64 * prime.sqrt()).fract())
}
