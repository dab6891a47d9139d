//! Finds the greatest count of objects that fits, in few replays.
//!
//! Each round guesses where memory runs out, and tries one count just below that and one just above, on two threads.
//! A good guess ends the search in one round.

/// After so many guesses, the bracket is simply cut in three.
const MOST_GUESSES: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Trial {
    pub count: u32,
    /// How many bytes too many for the verdict `fits`. Infinite where there is no figure.
    pub excess: f64,
}

impl Trial {
    pub fn fits(self) -> bool {
        self.excess <= 0.0
    }
}

pub(super) struct Bracket {
    pub fitting: Trial,
    /// Has the greater count.
    pub failing: Trial,
    /// How far below the true limit the result may lie.
    pub percent: u32,
}

impl Bracket {
    /// A count that was tried and fits, where one that is at most `percent` greater does not.
    pub fn narrow(mut self, try_count: impl Fn(u32) -> Trial + Sync) -> u32 {
        // The losses that grow fastest compare each object with the candidates of all the others.
        let mut guess = zero_of_parabola(self.fitting, self.failing);
        let mut round = 0;
        while self.step_up(self.fitting.count) < self.failing.count {
            let (low, high) = if round < MOST_GUESSES && self.contains(guess) {
                self.around(guess)
            } else {
                self.thirds()
            };
            round += 1;
            guess = if low < high && high < self.failing.count {
                let (low, high) = rayon::join(|| try_count(low), || try_count(high));
                self.take(low);
                self.take(high);
                zero_of_line(low, high)
            } else {
                self.take(try_count(low));
                f64::NAN
            };
            if !self.contains(guess) {
                guess = zero_of_line(self.fitting, self.failing);
            }
        }
        self.fitting.count
    }

    fn take(&mut self, trial: Trial) {
        // Fragmentation can let a count fit although a smaller one failed. That is no safe limit.
        if trial.count >= self.failing.count {
            return;
        }
        if trial.fits() {
            self.fitting = trial;
        } else {
            self.failing = trial;
        }
    }

    fn contains(&self, count: f64) -> bool {
        f64::from(self.fitting.count) < count && count < f64::from(self.failing.count)
    }

    /// The greatest count whose failure settles `count` as the limit.
    fn step_up(&self, count: u32) -> u32 {
        count + 1 + count * self.percent / 100
    }

    /// Two counts, one step apart, with `guess` in their middle.
    fn around(&self, guess: f64) -> (u32, u32) {
        let low = guess / (1.0 + f64::from(self.percent) / 200.0);
        let low = self.inside(low);
        (low, self.step_up(low))
    }

    /// The counts that cut the bracket into three equal ratios.
    fn thirds(&self) -> (u32, u32) {
        let start = f64::from(self.fitting.count.max(1));
        let ratio = (f64::from(self.failing.count) / start).cbrt();
        (
            self.inside(start * ratio),
            self.inside(start * ratio * ratio),
        )
    }

    /// The nearest count that is worth a trial.
    fn inside(&self, count: f64) -> u32 {
        (count as u32).clamp(self.step_up(self.fitting.count), self.failing.count - 1)
    }
}

/// The count at which the excess is zero, if it grows in proportion to the count.
fn zero_of_line(one: Trial, other: Trial) -> f64 {
    zero_between(one, other, f64::from)
}

/// The same, if it grows with the count's square.
fn zero_of_parabola(one: Trial, other: Trial) -> f64 {
    zero_between(one, other, |count| f64::from(count).powi(2)).sqrt()
}

fn zero_between(one: Trial, other: Trial, scale: fn(u32) -> f64) -> f64 {
    let share = one.excess / (one.excess - other.excess);
    scale(one.count) + share * (scale(other.count) - scale(one.count))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::{Bracket, Trial};

    /// Returns how many trials it took to find a count within 10% under `limit`.
    fn trials(limit: u32, excess: impl Fn(f64, f64) -> f64 + Sync) -> u32 {
        let trial = |count| Trial {
            count,
            excess: excess(f64::from(count), f64::from(limit)),
        };
        let bracket = Bracket {
            fitting: trial(1),
            failing: trial(2000),
            percent: 10,
        };
        let tried = AtomicU32::new(0);
        let found = bracket.narrow(|count| {
            tried.fetch_add(1, Ordering::Relaxed);
            trial(count)
        });
        assert!(
            found <= limit && limit <= found + found / 10,
            "{found} for {limit}"
        );
        tried.into_inner()
    }

    #[test]
    fn the_limit_is_found_however_memory_grows() {
        for limit in 1..2000 {
            assert!(trials(limit, |count, limit| count.powi(2) - (limit + 0.5).powi(2)) <= 3);
            assert!(trials(limit, |count, limit| count - (limit + 0.5)) <= 5);
            for jump in [1.0, 1e6, f64::INFINITY] {
                assert!(
                    trials(limit, |count, limit| if count > limit {
                        jump
                    } else {
                        -1.0
                    }) <= 14
                );
            }
        }
    }
}
