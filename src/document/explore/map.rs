//! Batch against resolution. Replaying every cell would take seconds, so at first only a coarse lattice and the cells
//! on either side of an edge are replayed, and the rest lie between those.

use rayon::prelude::*;

use super::Trials;
use crate::bytes::Bytes;
use crate::memory::{Estimate, Margin, Verdict};
use crate::trainers::{Knob, Setting, Size};

const CELLS: usize = 400;
const MOST_BATCHES: usize = 20;
const MOST_SIZES: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub struct Map {
    /// Both rise, and neither is empty.
    pub batches: Vec<u32>,
    pub sizes: Vec<Size>,
    available: Option<Bytes>,
    /// Batch by batch.
    cells: Vec<Cell>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Pending,
    /// The trainer does not take these settings.
    Refused,
    Interpolated(Need),
    Replayed(Need),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Need {
    pub required: Bytes,
    pub verdict: Verdict,
    margin: Margin,
    is_lower_bound: bool,
}

/// Indexes `Map::batches`, then `Map::sizes`.
type At = [usize; 2];

impl Cell {
    pub fn need(self) -> Option<Need> {
        match self {
            Self::Interpolated(need) | Self::Replayed(need) => Some(need),
            Self::Pending | Self::Refused => None,
        }
    }
}

impl Trials<'_> {
    /// `show` sees the map each time that it has become more exact. `None` if there are no two such knobs.
    pub fn map(&self, mut show: impl FnMut(&Map)) -> Option<Map> {
        let (batch, size) = Map::point(&self.document.knobs().ok()?)?;
        let (batches, sizes): (Vec<_>, Vec<_>) = self
            .choices()
            .map(|it| (it.clone().batch(), it.size()))
            .unzip();
        let batches = roundest(batches, batch, MOST_BATCHES, odd_part);
        let most = (CELLS / batches.len()).min(MOST_SIZES);
        let sizes = roundest(sizes, size, most, |size| {
            odd_part(size.width).min(odd_part(size.height))
        });

        let cells = vec![Cell::Pending; batches.len() * sizes.len()];
        let mut map = Map {
            batches,
            sizes,
            available: None,
            cells,
        };
        let [rows, columns] = map.lattice();
        let mut wanted: Vec<At> = rows
            .iter()
            .flat_map(|&row| columns.map(|column| [row, column]))
            .collect();
        while !wanted.is_empty() {
            self.replay(&mut map, &wanted);
            show(&map);
            wanted = map.places().filter(|&at| map.is_in_doubt(at)).collect();
        }
        Some(map)
    }

    /// Replays the cells that are still interpolated. Memory does not rise everywhere, so one may hide an island.
    pub fn complete(&self, map: &mut Map) {
        let wanted: Vec<_> = map
            .places()
            .filter(|&at| matches!(map.cell(at), Cell::Interpolated(_)))
            .collect();
        self.replay(map, &wanted);
    }

    fn replay(&self, map: &mut Map, wanted: &[At]) {
        let replay = |&[row, column]: &At| {
            let estimate = self.estimate(&[
                &Setting::Batch(map.batches[row]),
                &Setting::Size(map.sizes[column]),
            ]);
            ([row, column], estimate)
        };
        for (at, estimate) in wanted.par_iter().map(replay).collect::<Vec<_>>() {
            map.available = map
                .available
                .or(estimate.as_ref().and_then(|it| it.available));
            let need = estimate.map(|estimate| {
                let Estimate {
                    required,
                    verdict,
                    margin,
                    is_lower_bound,
                    ..
                } = estimate;
                Need {
                    required,
                    verdict,
                    margin,
                    is_lower_bound,
                }
            });
            map.set(at, need.map_or(Cell::Refused, Cell::Replayed));
        }
        map.interpolate();
    }
}

/// At most `count` of the `choices`, in their order: `own`, and the roundest. Those are spaced by a steady ratio.
fn roundest<T: Copy + PartialEq>(
    choices: Vec<Option<T>>,
    own: T,
    count: usize,
    rank: impl Fn(T) -> u32,
) -> Vec<T> {
    let mut numbered: Vec<_> = choices.into_iter().flatten().enumerate().collect();
    numbered.sort_by_key(|&(_, choice)| (choice != own, rank(choice)));
    numbered.truncate(count);
    numbered.sort_by_key(|&(index, _)| index);
    numbered.into_iter().map(|(_, choice)| choice).collect()
}

fn odd_part(number: u32) -> u32 {
    number.checked_shr(number.trailing_zeros()).unwrap_or(0)
}

/// Where `value` lies among rising `stops`, as an index with a fraction.
fn place_among(stops: &[f64], value: f64) -> f64 {
    match stops.partition_point(|&stop| stop <= value) {
        0 => 0.0,
        after if after == stops.len() => (after - 1) as f64,
        after => {
            (after - 1) as f64 + (value - stops[after - 1]) / (stops[after] - stops[after - 1])
        }
    }
}

impl Map {
    /// The batch and the resolution that `knobs` are at.
    pub fn point(knobs: &[Knob]) -> Option<(u32, Size)> {
        let settings = || {
            knobs
                .iter()
                .map(|knob| knob.choices[knob.current].setting.clone())
        };
        settings()
            .find_map(Setting::batch)
            .zip(settings().find_map(Setting::size))
    }

    pub fn cell(&self, [row, column]: At) -> Cell {
        self.cells[row * self.sizes.len() + column]
    }

    pub fn places(&self) -> impl Iterator<Item = At> + use<> {
        let columns = self.sizes.len();
        (0..self.cells.len()).map(move |index| [index / columns, index % columns])
    }

    /// Where a run lies, between cells if it is on none.
    pub fn locate(&self, (batch, size): (u32, Size)) -> [f64; 2] {
        let [batches, sizes] = self.axes();
        [
            place_among(&batches, batch.into()),
            place_among(&sizes, size.pixels() as f64),
        ]
    }

    /// From 1 for a need of nothing, through 0 at the edge, to -1 for one without end. Without a GPU, the edge is the
    /// need of the middle cell.
    pub fn headroom(&self, need: Need) -> f64 {
        let middle = || {
            self.cell(self.lattice().map(|stops| stops[1]))
                .need()
                .map(|middle| middle.required)
        };
        let (room, required) = (
            self.available
                .or_else(middle)
                .unwrap_or(need.required)
                .in_gib(),
            need.required.in_gib(),
        );
        (room - required) / room.max(required)
    }

    fn set(&mut self, [row, column]: At, cell: Cell) {
        self.cells[row * self.sizes.len() + column] = cell;
    }

    fn axes(&self) -> [Vec<f64>; 2] {
        [
            self.batches.iter().map(|&batch| batch.into()).collect(),
            self.sizes.iter().map(|size| size.pixels() as f64).collect(),
        ]
    }

    fn lattice(&self) -> [[usize; 3]; 2] {
        [self.batches.len(), self.sizes.len()].map(|count| [0, count / 2, count - 1])
    }

    /// Whether it has no figure, or only an interpolated one beside a cell with another verdict.
    fn is_in_doubt(&self, at @ [row, column]: At) -> bool {
        let Cell::Interpolated(need) = self.cell(at) else {
            return self.cell(at) == Cell::Pending;
        };
        let around = [
            [row.wrapping_sub(1), column],
            [row + 1, column],
            [row, column.wrapping_sub(1)],
            [row, column + 1],
        ];
        let mut inside = around
            .into_iter()
            .filter(|&[row, column]| row < self.batches.len() && column < self.sizes.len());
        inside.any(|other| {
            self.cell(other)
                .need()
                .is_none_or(|other| other.verdict != need.verdict)
        })
    }

    fn interpolate(&mut self) {
        let axes = self.axes();
        let replayed = |at| {
            if let Cell::Replayed(need) = self.cell(at) {
                Some((at, need))
            } else {
                None
            }
        };
        let known: Vec<_> = self.places().filter_map(replayed).collect();
        let open: Vec<_> = self
            .places()
            .filter(|&at| matches!(self.cell(at), Cell::Pending | Cell::Interpolated(_)))
            .collect();
        for at in open {
            let cell = self
                .guess(at, &known, &axes)
                .map_or(Cell::Pending, Cell::Interpolated);
            self.set(at, cell);
        }
    }

    /// The nearest replayed cell, scaled as the lattice says. No cell needs less than one that is smaller both ways.
    fn guess(&self, at: At, known: &[(At, Need)], axes: &[Vec<f64>; 2]) -> Option<Need> {
        let distance =
            |other: At| other[0].abs_diff(at[0]).pow(2) + other[1].abs_diff(at[1]).pow(2);
        let &(nearest, need) = known.iter().min_by_key(|(other, _)| distance(*other))?;
        let factor = self.bilinear(at, axes)? / self.bilinear(nearest, axes)?;
        let is_within = |small: At, large: At| small[0] <= large[0] && small[1] <= large[1];
        let least = known
            .iter()
            .filter(|(other, _)| is_within(*other, at))
            .map(|(_, it)| it.required)
            .max();
        let most = known
            .iter()
            .filter(|(other, _)| is_within(at, *other))
            .map(|(_, it)| it.required)
            .min();
        let required = need
            .required
            .scaled(factor)
            .min(most.unwrap_or(Bytes::MAX))
            .max(least.unwrap_or_default());
        let verdict = Verdict::of(required, need.margin, self.available);
        let verdict = if need.is_lower_bound {
            verdict.for_lower_bound()
        } else {
            verdict
        };
        Some(Need {
            required,
            verdict,
            ..need
        })
    }

    /// Memory is close to linear in the batch, and in the pixels.
    fn bilinear(&self, at: At, axes: &[Vec<f64>; 2]) -> Option<f64> {
        let [rows, columns] = [0, 1].map(|axis| {
            let (stops, values) = (self.lattice()[axis], &axes[axis]);
            let [low, high] = if at[axis] <= stops[1] {
                [stops[0], stops[1]]
            } else {
                [stops[1], stops[2]]
            };
            let share = place_among(&[values[low], values[high]], values[at[axis]]);
            [(low, 1.0 - share), (high, share)]
        });
        let corners = rows
            .into_iter()
            .flat_map(|(row, one)| columns.map(|(column, other)| ([row, column], one * other)));
        corners
            .map(|(corner, weight)| Some(weight * self.cell(corner).need()?.required.in_gib()))
            .sum()
    }
}
