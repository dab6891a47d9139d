//! The workers that fill the views of one project.

use std::collections::BTreeMap;

use crate::app::worker::{Outlet, Worker};
use crate::document::{Inspection, Limit, Map, OnCard, Track, Trials};
use crate::error::Result;
use crate::memory::Estimate;
use crate::trainers::{Given, Group};

/// For each knob's label, its track and where its value came from.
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
}

impl Default for Views {
    fn default() -> Self {
        Self {
            inspection: Worker::new(|trials, out| {
                out.show_even_if_cancelled(trials.document.inspect(trials.device))
            }),
            tracks: Worker::new(tracks),
            map: Worker::new(map),
            cell: Worker::new(|trials, out| {
                let answer = trials.document.answer(trials.device);
                out.show(answer.map(|answer| answer.estimate))
            }),
            cards: Worker::new(|trials, out| out.show(trials.cards())),
            largest_batches: Worker::new(|trials, out| out.show(trials.largest_batches())),
            limit: Worker::new(|trials, out| {
                out.show(trials.document.limit(trials.device, trials.cancelled))
            }),
        }
    }
}

fn map(trials: Trials, out: &Outlet<Option<Map>>) {
    let mut map = trials.map(|partial| out.show(Some(partial.clone())));
    if let Some(map) = &mut map {
        trials.complete(map);
    }
    out.show(map);
}

/// Batch and resolution are shown first, so that they keep up with a drag.
fn tracks(trials: Trials, out: &Outlet<Tracks>) {
    let (Ok(knobs), Some(now)) = (trials.document.knobs(), trials.estimate(&[])) else {
        return out.show(Tracks::new());
    };
    let (main, others): (Vec<_>, Vec<_>) = knobs.iter().partition(|knob| knob.group == Group::Main);
    let mut tracks = out.latest().as_deref().cloned().unwrap_or_default();
    for knobs in [main, others] {
        for knob in knobs {
            let track = trials.track(knob, &now);
            tracks.insert(knob.label, (track, trials.document.given(knob)));
        }
        out.show(tracks.clone());
    }
}
