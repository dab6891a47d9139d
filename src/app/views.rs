//! What the views have worked out about one project, and where the user is looking.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::background::{Outlet, Worker};
use crate::document::{Answer, Excerpt, Inspection, Limit, Map, OnCard, Plans, Track, Trials};
use crate::error::Result;
use crate::memory::{Estimate, Order};
use crate::trainers::{Given, Group, Lock};

/// By the knob's label.
pub type Tracks = BTreeMap<&'static str, (Track, Option<Given>)>;

pub struct Views {
    pub inspection: Worker<Result<Inspection>>,
    pub tracks: Worker<Tracks>,
    pub map: Worker<Option<Map>>,
    /// The map's cell under the pointer.
    pub cell: Worker<Result<Estimate>>,
    pub cards: Worker<Vec<OnCard>>,
    pub largest_batches: Worker<BTreeMap<&'static str, u32>>,
    pub limit: Worker<Option<Limit>>,
    /// It changes no setting, so it is no matter for commands and undo.
    pub focus: RefCell<Focus>,
}

#[derive(Default)]
pub struct Focus {
    /// A module's dotted name, with its line.
    pub layer: Option<(String, Option<Excerpt>)>,
    /// Whether the list of layers has yet to scroll to it.
    pub is_new: bool,
    /// The names of the rows that show their parts.
    pub unfolded: BTreeSet<String>,
    pub order: Order,
    /// The part of the timeline on show, unless that is all of it.
    pub zoom: Option<Range<f64>>,
}

/// It lasts while the pointer or an arrow key holds something, and until its answers are in.
pub struct Drag {
    /// Whether that has changed the settings.
    pub has_moved: bool,
    /// As tuned, and as loaded.
    pub answers: [Worker<Result<Answer>>; 2],
}

impl Default for Drag {
    fn default() -> Self {
        let worker = |()| {
            Worker::new(|trials, out| out.show_even_late(trials.document.answer(trials.device)))
        };
        Self {
            has_moved: false,
            answers: [(); 2].map(worker),
        }
    }
}

impl Default for Views {
    fn default() -> Self {
        Self {
            inspection: Worker::new(|trials, out| {
                out.show_even_late(trials.document.inspect(trials.device))
            }),
            tracks: Worker::new(tracks),
            map: Worker::new(map),
            cell: Worker::new(|trials, out| {
                out.show(trials.document.answer(trials.device).map(|it| it.estimate))
            }),
            cards: Worker::new(|trials, out| out.show(trials.cards())),
            largest_batches: Worker::new(|trials, out| out.show(trials.largest_batches())),
            limit: Worker::new(|trials, out| {
                out.show(trials.document.limit(trials.device, trials.cancelled))
            }),
            focus: RefCell::default(),
        }
    }
}

pub fn plans(locks: Vec<Lock>) -> Worker<Result<Plans>> {
    Worker::new(move |trials, out| {
        out.show(trials.document.fit(trials.device, &locks, trials.cancelled))
    })
}

fn map(trials: Trials, out: &Outlet<Option<Map>>) {
    let mut map = trials.map(|map| out.show(Some(map.clone())));
    map.iter_mut().for_each(|map| trials.complete(map));
    out.show(map);
}

/// Batch and resolution are shown first, so that they keep up with a drag.
fn tracks(trials: Trials, out: &Outlet<Tracks>) {
    let (Ok(knobs), Some(now)) = (trials.document.knobs(), trials.estimate(&[])) else {
        return out.show(Tracks::new());
    };
    let mut tracks = out.latest().as_deref().cloned().unwrap_or_default();
    for is_main in [true, false] {
        let knobs = knobs
            .iter()
            .filter(|knob| (knob.group == Group::Main) == is_main);
        tracks.extend(knobs.map(|knob| {
            (
                knob.label,
                (trials.track(knob, &now), trials.document.given(knob)),
            )
        }));
        out.show(tracks.clone());
    }
}
