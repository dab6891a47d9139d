//! The settings that a search may try: one axis for each knob, which leads away from its present value.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::{Candidate, Move, Search};
use crate::error::Result;
use crate::memory::{self, Estimate, Verdict};
use crate::trainers::{Choice, Cost, Group, Knob, Remedy, Setting, Settings};

/// For each axis, how many choices it has moved.
pub(super) type Point = Vec<usize>;

struct Axis {
    knob: &'static str,
    remedy: Option<Remedy>,
    /// The present value first.
    choices: Vec<Choice>,
}

pub(super) struct Space<'a> {
    search: &'a Search<'a>,
    /// The cheapest first.
    axes: Vec<Axis>,
    /// `None` for settings that the trainer refuses.
    tried: Mutex<HashMap<Point, Arc<OnceLock<Option<Estimate>>>>>,
}

impl<'a> Space<'a> {
    /// Towards less memory.
    pub fn saving(search: &'a Search) -> Result<Self> {
        Self::new(search, |_, remedy| Some((remedy.rising, Some(remedy))))
    }

    /// Towards a larger batch or resolution.
    pub fn spending(search: &'a Search) -> Result<Self> {
        Self::new(search, |knob, remedy| {
            (knob.group == Group::Main).then_some((!remedy.rising, None))
        })
    }

    /// `lead` says whether a knob's axis rises, and with what remedy.
    fn new(
        search: &'a Search,
        lead: impl Fn(&Knob, Remedy) -> Option<(bool, Option<Remedy>)>,
    ) -> Result<Self> {
        let axis = |knob: Knob| {
            let remedy = knob
                .remedy
                .filter(|remedy| remedy.lock.is_none_or(|lock| !search.locks.contains(&lock)))?;
            let (rises, remedy) = lead(&knob, remedy)?;
            let mut choices: Vec<Choice> = match rises {
                true => knob.choices[knob.current..].to_vec(),
                false => knob.choices[..=knob.current]
                    .iter()
                    .rev()
                    .cloned()
                    .collect(),
            };
            choices.retain(|choice| choice.suits_plans);
            (choices.len() > 1).then_some(Axis {
                knob: knob.label,
                remedy,
                choices,
            })
        };
        let mut axes: Vec<Axis> = search
            .project
            .resolve(search.settings)?
            .knobs()?
            .into_iter()
            .filter_map(axis)
            .collect();
        axes.sort_by_key(|axis| axis.remedy.map(|remedy| remedy.cost));
        Ok(Self {
            search,
            axes,
            tried: Mutex::default(),
        })
    }

    pub fn len(&self) -> usize {
        self.axes.len()
    }

    pub fn start(&self) -> Point {
        vec![0; self.len()]
    }

    pub fn moved(&self, point: &Point) -> impl Iterator<Item = usize> {
        point
            .iter()
            .enumerate()
            .filter(|&(_, &distance)| distance > 0)
            .map(|(axis, _)| axis)
    }

    pub fn at_end(&self, point: &Point, axis: usize) -> Point {
        along(point, axis, self.axes[axis].choices.len() - 1)
    }

    pub fn cost(&self, axis: usize) -> Cost {
        self.axes[axis]
            .remedy
            .map_or(Cost::Time, |remedy| remedy.cost)
    }

    pub fn is_past_halfway(&self, point: &Point, axis: usize) -> bool {
        2 * point[axis] >= self.axes[axis].choices.len()
    }

    /// The bytes of tensors that the knob alone saves at its end.
    pub fn saving_at_end(&self, axis: usize) -> f64 {
        let tensors = |point: &Point| {
            self.estimate(point)
                .map_or(f64::INFINITY, |e| e.live_peak.0 as f64)
        };
        tensors(&self.start()) - tensors(&self.at_end(&self.start(), axis))
    }

    /// `point`, with `axis` as near its start as fits.
    pub fn least_move(&self, point: &Point, axis: usize) -> Option<Point> {
        let last = self.axes[axis].choices.len() - 1;
        // Memory need not fall all the way along an axis, so the middle gets a try where the end only just fails.
        let is_near = |distance| {
            self.estimate(&along(point, axis, distance))
                .is_none_or(|e| e.verdict == Verdict::Tight)
        };
        let fits = |&distance: &usize| self.excess(point, axis, distance) <= 0.0;
        let known = Some(point[axis]).filter(|&distance| distance > 0);
        let fitting = known
            .into_iter()
            .chain([last])
            .find(fits)
            .or_else(|| is_near(last).then_some(last / 2).filter(fits))?;
        Some(along(
            point,
            axis,
            if fits(&0) {
                0
            } else {
                self.edge(point, axis, fitting, 0)
            },
        ))
    }

    /// The start, which fits, with `axis` as far along as fits.
    pub fn furthest_move(&self, axis: usize) -> Option<Point> {
        let (start, last) = (self.start(), self.axes[axis].choices.len() - 1);
        let distance = if self.excess(&start, axis, last) <= 0.0 {
            last
        } else {
            self.edge(&start, axis, 0, last)
        };
        (distance > 0).then(|| along(&start, axis, distance))
    }

    /// Narrows the gap between a distance that fits and one that does not, and gives the one that fits.
    fn edge(&self, point: &Point, axis: usize, mut fitting: usize, mut failing: usize) -> usize {
        let excess = |distance| self.excess(point, axis, distance);
        let mut tries = 0;
        while fitting.abs_diff(failing) > 1 {
            // Memory is near linear in most knobs. Every third try halves the gap, for those where it is not.
            tries += 1;
            let share = if tries % 3 == 0 {
                0.5
            } else {
                excess(fitting) / (excess(fitting) - excess(failing))
            };
            let guess =
                (fitting as f64 + share * (failing as f64 - fitting as f64)).round() as usize;
            let guess = guess.clamp(fitting.min(failing) + 1, fitting.max(failing) - 1);
            *if excess(guess) <= 0.0 {
                &mut fitting
            } else {
                &mut failing
            } = guess;
        }
        // Fragmentation makes the edge ragged: the next choice past a narrow miss may fit.
        let beyond = (2 * failing)
            .checked_sub(fitting)
            .filter(|&beyond| beyond < self.axes[axis].choices.len());
        let is_narrow = || -excess(fitting) > 4.0 * excess(failing);
        beyond
            .filter(|&beyond| is_narrow() && excess(beyond) <= 0.0)
            .unwrap_or(fitting)
    }

    /// How many bytes too many for the verdict `fits`.
    fn excess(&self, point: &Point, axis: usize, distance: usize) -> f64 {
        let needed = |estimate: Estimate| estimate.most().0 as f64;
        self.estimate(&along(point, axis, distance))
            .map_or(f64::MAX, needed)
            - self.search.device.available().0 as f64
    }

    pub fn estimate(&self, point: &Point) -> Option<Estimate> {
        let Search {
            project,
            device,
            cancelled,
            ..
        } = *self.search;
        let cell = self
            .tried
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(point.clone())
            .or_default()
            .clone();
        let replay = || {
            let run = (!cancelled.load(Ordering::Relaxed))
                .then(|| project.resolve(&self.settings(point))?.run(device.chip))?
                .ok()?;
            memory::screen(&run.timeline, run.runtime, device).ok()
        };
        cell.get_or_init(replay).clone()
    }

    pub fn candidate(&self, point: &Point) -> Candidate {
        let describe = |axis: usize| {
            let Axis {
                knob,
                remedy,
                ref choices,
            } = self.axes[axis];
            Move {
                knob,
                from: choices[0].label.clone(),
                to: choices[point[axis]].label.clone(),
                remedy,
            }
        };
        Candidate {
            settings: self.settings(point),
            moves: self.moved(point).map(describe).collect(),
        }
    }

    fn settings(&self, point: &Point) -> Settings {
        let mut settings = self.search.settings.clone();
        for setting in self
            .moved(point)
            .map(|axis| &self.axes[axis].choices[point[axis]].setting)
        {
            settings.keep_recipe |= matches!(setting, Setting::Batch(_));
            settings.assign(setting.clone());
        }
        settings
    }
}

fn along(point: &Point, axis: usize, distance: usize) -> Point {
    let mut point = point.clone();
    point[axis] = distance;
    point
}
