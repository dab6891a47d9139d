//! The distribution of a count, on a grid. Sums are convolutions, so that chances of one in a billion come out
//! without drawing a billion batches, and the same every time.

/// Keeps a count to within half a percent of the largest.
const POINTS: usize = 256;
/// No run draws this many images.
const NEVER: f64 = 1e-15;

#[derive(Clone, Debug, PartialEq)]
pub struct Spread {
    /// The count between two points.
    step: f64,
    chances: Vec<f64>,
}

impl Spread {
    /// From (count, weight) pairs. A count between two points is shared between them, which keeps the mean.
    pub(super) fn new(weighted: impl Iterator<Item = (f64, f64)> + Clone) -> Self {
        let largest = weighted.clone().map(|(count, _)| count).fold(0.0, f64::max);
        Self::on_grid(Self::step_for(largest), weighted)
    }

    pub(super) fn step_for(largest: f64) -> f64 {
        largest.max(1.0) / POINTS as f64
    }

    pub(super) fn on_grid(step: f64, weighted: impl Iterator<Item = (f64, f64)>) -> Self {
        let mut chances = vec![0.0];
        let mut total = 0.0;
        for (count, weight) in weighted.filter(|&(_, weight)| weight > 0.0) {
            let position = count / step;
            let below = position as usize;
            let past = position.fract();
            chances.resize(chances.len().max(below + 2), 0.0);
            chances[below] += weight * (1.0 - past);
            chances[below + 1] += weight * past;
            total += weight;
        }
        for chance in &mut chances {
            *chance /= f64::max(total, f64::MIN_POSITIVE);
        }
        Self { step, chances }
    }

    fn points(&self) -> impl Iterator<Item = (f64, f64)> + Clone {
        let points = self
            .chances
            .iter()
            .enumerate()
            .filter(|&(_, &chance)| chance > NEVER);
        points.map(|(point, &chance)| (point as f64 * self.step, chance))
    }

    /// One of `parts`, chosen by their weights.
    pub(super) fn either<'a>(parts: impl Iterator<Item = (f64, &'a Self)> + Clone) -> Self {
        let parts = parts.filter(|&(weight, _)| weight > 0.0);
        Self::new(parts.flat_map(|(weight, part)| {
            part.points()
                .map(move |(count, chance)| (count, weight * chance))
        }))
    }

    pub(super) fn scaled(self, factor: f64) -> Self {
        Self {
            step: self.step * factor,
            ..self
        }
    }

    /// The sum of two independent counts, on the coarser of their grids.
    pub(super) fn plus(&self, other: &Self) -> Self {
        if self.step != other.step {
            let step = self.step.max(other.step);
            return Self::on_grid(step, self.points()).plus(&Self::on_grid(step, other.points()));
        }
        let mut chances = vec![0.0; self.chances.len() + other.chances.len() - 1];
        for (shift, &weight) in other.chances.iter().enumerate() {
            if weight > 0.0 {
                for (sum, chance) in chances[shift..].iter_mut().zip(&self.chances) {
                    *sum += weight * chance;
                }
            }
        }
        Self {
            step: self.step,
            chances,
        }
    }

    /// The sum of `count` independent draws.
    pub fn times(&self, count: u64) -> Self {
        if count <= 1 {
            return self.clone();
        }
        let half = self.times(count / 2);
        let mut sum = half.plus(&half);
        if !count.is_multiple_of(2) {
            sum = sum.plus(self);
        }
        // A new grid keeps the number of points from doubling.
        Self::new(sum.points())
    }

    pub fn mean(&self) -> f64 {
        self.points().map(|(count, chance)| count * chance).sum()
    }

    /// The least count that a draw exceeds with at most this chance.
    pub fn exceeded(&self, chance: f64) -> f64 {
        let mut above = 0.0;
        let reaches = |here: &f64| {
            above += here;
            above > chance
        };
        self.chances.iter().rposition(reaches).unwrap_or(0) as f64 * self.step
    }
}
