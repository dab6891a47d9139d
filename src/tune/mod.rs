//! Searches a project's knobs for settings that fit a device.

mod cards;
mod space;

use std::sync::atomic::AtomicBool;

pub use cards::smallest_card;
use rayon::prelude::*;

use self::space::{Point, Space};
use crate::device::Device;
use crate::error::Result;
use crate::memory::{Estimate, Verdict};
use crate::timeline::Category;
use crate::trainers::{Cost, Lock, Project, Remedy, Settings};

/// One knob's part in a plan.
#[derive(Clone, Debug, PartialEq)]
pub struct Move {
    pub knob: &'static str,
    pub from: String,
    pub to: String,
    /// `None` where it spends spare memory.
    pub remedy: Option<Remedy>,
}

/// Settings that were replayed and fit.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub settings: Settings,
    pub moves: Vec<Move>,
}

pub struct Search<'a> {
    pub project: &'a dyn Project,
    pub settings: &'a Settings,
    pub device: &'a Device,
    pub locks: &'a [Lock],
    /// Once set, the search ends soon, with whatever it has.
    pub cancelled: &'a AtomicBool,
}

impl Search<'_> {
    /// For a run that does not fit, whose estimate is `now`. One for each knob that can be the dearest
    /// one moved, the cheapest first.
    pub fn remedies(&self, now: &Estimate) -> Result<Vec<Candidate>> {
        let space = Space::saving(self)?;
        let alone: Vec<_> = (0..space.len())
            .into_par_iter()
            .map(|axis| space.least_move(&space.start(), axis))
            .collect();
        // Only cheaper knobs that are not enough alone help another. The others make plans of their own.
        let helped = |axis: usize, dearest: Cost, least_saving: f64| {
            let helps = |&helper: &usize| {
                alone[helper].is_none()
                    && space.cost(helper) <= dearest
                    && space.saving_at_end(helper) >= least_saving
            };
            with_help(&space, axis, &(0..axis).filter(helps).collect::<Vec<_>>())
        };
        let plan = |axis: usize| match &alone[axis] {
            Some(point) if space.is_past_halfway(point, axis) => {
                helped(axis, Cost::Batch, now.margin.above.0 as f64).or_else(|| Some(point.clone()))
            }
            Some(point) => Some(point.clone()),
            None if space.saving_at_end(axis) < 0.0 => None,
            // A knob that saves nothing yet may relieve the next highest peak.
            None => helped(axis, Cost::Batch, 0.0).or_else(|| helped(axis, Cost::Model, 0.0)),
        };
        let mut points: Vec<Point> = (0..space.len()).into_par_iter().filter_map(plan).collect();
        points.sort_by_cached_key(|point| misses_the_cause(now, &space, point));
        Ok(points.iter().map(|point| space.candidate(point)).collect())
    }

    /// For a run that fits but for `Estimate::search_can_fail`: the one move that ends that risk.
    pub fn safeguard(&self) -> Result<Option<Candidate>> {
        let space = Space::saving(self)?;
        let free = (0..space.len()).filter(|&axis| space.cost(axis) == Cost::Time);
        let is_safe = |then: Estimate| !then.search_can_fail && then.verdict == Verdict::Fits;
        let mut points = free.map(|axis| space.at_end(&space.start(), axis));
        Ok(points
            .find(|point| space.estimate(point).is_some_and(is_safe))
            .map(|point| space.candidate(&point)))
    }

    /// For a run that fits: the largest batch, and the largest resolution, that still do.
    pub fn enlargements(&self) -> Result<Vec<Candidate>> {
        let space = Space::spending(self)?;
        let points: Vec<_> = (0..space.len())
            .into_par_iter()
            .map(|axis| space.furthest_move(axis))
            .collect();
        Ok(points
            .iter()
            .flatten()
            .map(|point| space.candidate(point))
            .collect())
    }
}

/// Moves `axis` as little as it can with `helpers` at their ends, then takes those back, the dearest first.
fn with_help(space: &Space, axis: usize, helpers: &[usize]) -> Option<Point> {
    let helped = helpers
        .iter()
        .fold(space.start(), |point, &helper| space.at_end(&point, helper));
    let point = space
        .least_move(&helped, axis)
        .filter(|point| point[axis] > 0)?;
    Some(helpers.iter().rev().fold(point, |point, &helper| {
        space.least_move(&point, helper).unwrap_or(point)
    }))
}

/// Where label assignment or post-processing holds most of the peak, making room around it is a last resort:
/// a slightly more crowded image ends that run too.
fn misses_the_cause(now: &Estimate, space: &Space, point: &Point) -> bool {
    let loss = |estimate: &Estimate| {
        estimate
            .breakdown
            .get(&Category::Loss)
            .copied()
            .unwrap_or_default()
    };
    let is_the_cause = now.breakdown.values().all(|&bytes| bytes <= loss(now));
    is_the_cause
        && space
            .estimate(point)
            .is_some_and(|then| loss(&then) * 2 > loss(now))
}
