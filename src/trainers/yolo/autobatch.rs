//! AutoBatch: the trainer tries a few small batches, and extends a straight line through what they reserve.

use std::ops::RangeInclusive;

use crate::bytes::Bytes;
use crate::error::Result;
use crate::memory::{self, Runtime};
use crate::tensor::{Operator, Tensor};
use crate::timeline::Timeline;

/// The trainers take a batch outside this range for a faulty measurement.
pub const PLAUSIBLE: RangeInclusive<f64> = 1.0..=1024.0;

/// YOLOv5's choice: the batch at which the line reaches `goal`. `None` where it goes back to its default.
/// `profile` is one trial. Trials over `room` fail, and the answer then stays below the first that does.
pub fn choose(
    trials: &[u32],
    [goal, room]: [Bytes; 2],
    runtime: Runtime,
    profile: impl Fn(u32) -> Result<Timeline>,
) -> Result<Option<u32>> {
    let mut points = Vec::new();
    for &batch in trials {
        let estimate = memory::estimate(&profile(batch)?, runtime, None)?;
        if estimate.required > room {
            break;
        }
        points.push((f64::from(batch), estimate.reserved_peak.0 as f64));
    }
    let batch = below_failure(reach(&points, goal.0 as f64).floor(), trials, points.len());
    Ok(PLAUSIBLE.contains(&batch).then_some(batch as u32))
}

/// A trial's backward pass, which starts from the sum of all the model's outputs.
pub fn backward_from_sum(outputs: &[Tensor]) {
    let sums = outputs
        .iter()
        .map(|output| output.clone().reduce(Operator::Sum, None));
    if let Some(total) = sums.reduce(|total, sum| total + sum) {
        total.backward();
    }
}

/// The x at which the line that `np.polyfit` fits to the (x, y) points reaches `goal`. Without points it is NaN.
pub fn reach(points: &[(f64, f64)], goal: f64) -> f64 {
    if let [(x, y)] = points {
        // NumPy then gives half of y to the slope and half to the intercept.
        return x * (2.0 * goal / y - 1.0);
    }
    let count = points.len() as f64;
    let mean_x = points.iter().map(|(x, _)| x).sum::<f64>() / count;
    let mean_y = points.iter().map(|(_, y)| y).sum::<f64>() / count;
    let covariance: f64 = points
        .iter()
        .map(|(x, y)| (x - mean_x) * (y - mean_y))
        .sum();
    let variance: f64 = points.iter().map(|(x, _)| (x - mean_x).powi(2)).sum();
    mean_x + (goal - mean_y) * variance / covariance
}

/// Only the first `passed` trials had room. A batch that reaches the next one gives way to the last that passed.
pub fn below_failure(batch: f64, trials: &[u32], passed: usize) -> f64 {
    match trials.get(passed) {
        Some(&failed) if batch >= failed.into() => trials[passed.saturating_sub(1)].into(),
        _ => batch,
    }
}
