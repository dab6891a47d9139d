//! The run at other values of one knob, and on other cards.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use serde::Serialize;

use crate::bytes::Bytes;
use crate::device::{Card, Device, Os, catalogue};
use crate::document::Document;
use crate::memory::{Estimate, Verdict, screen};
use crate::trainers::{Group, Knob, Setting, Settings};

/// Neighbours in size share a thread, since each one's largest batch is a good guess for the next.
const CARDS_IN_A_ROW: usize = 12;

/// What turning one knob would do, with all others as they are.
#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    /// For each choice. `None` where the trainer refuses it.
    pub verdicts: Vec<Option<Verdict>>,
    pub saving: Option<Saving>,
}

/// The nearest choice that needs less: one step, or else the end of the track.
#[derive(Clone, Debug, PartialEq)]
pub struct Saving {
    /// The choice that it starts from, which indexes the knob's.
    pub from: usize,
    pub choice: String,
    pub bytes: Bytes,
}

#[derive(Clone, Debug, Serialize)]
pub struct OnCard {
    #[serde(flatten)]
    pub card: &'static Card,
    #[serde(rename = "required_bytes")]
    pub required: Bytes,
    /// What the driver and a desktop leave of the card.
    #[serde(rename = "available_bytes")]
    pub available: Bytes,
    pub os: Os,
    pub verdict: Verdict,
}

/// Trials of one document. Once `cancelled` is set they all fail at once, so their results are to be dropped.
#[derive(Clone, Copy)]
pub struct Trials<'a> {
    pub document: &'a Document,
    pub device: Option<&'a Device>,
    pub cancelled: &'a AtomicBool,
}

impl OnCard {
    /// One sentence on what `Trials::cards` gave, without its full stop.
    pub fn summary(cards: &[Self]) -> String {
        match cards
            .iter()
            .filter(|card| card.verdict == Verdict::Fits)
            .count()
        {
            0 if cards.iter().any(|card| card.verdict == Verdict::Unknown) => {
                "No card is known to fit it, because a part of the run was not read".into()
            }
            0 => "It fits no card of the catalogue".into(),
            count => format!(
                "It fits {count} of {} cards, from the {} up",
                cards.len(),
                cards[0].card.short_name()
            ),
        }
    }
}

impl Document {
    /// For searches. Where the tensors alone are too many, it takes half as long as an answer.
    pub(in crate::document) fn fits(&self, settings: &Settings, device: &Device) -> bool {
        let Ok((settings, _)) = self.on_device(settings, Some(device)) else {
            return false;
        };
        let Ok(run) = self.run(&settings, device.chip) else {
            return false;
        };
        if self.has_unread(&run, &settings) {
            return false;
        }
        screen(&run.timeline, run.runtime, device)
            .is_ok_and(|estimate| estimate.verdict == Verdict::Fits)
    }

    /// The present settings with the batch as it was opened. What varies the batch stays true while its slider moves.
    pub fn settings_at_any_batch(&self) -> Settings {
        Settings {
            batch: self.opened_with.batch,
            ..self.settings.clone()
        }
    }

    /// The same for the resolution too.
    pub fn settings_at_any_point(&self) -> Settings {
        Settings {
            size: self.opened_with.size,
            input: self.opened_with.input,
            ..self.settings_at_any_batch()
        }
    }
}

impl Trials<'_> {
    /// `None` for what the trainer refuses.
    pub fn estimate(&self, changes: &[&Setting]) -> Option<Estimate> {
        if self.cancelled.load(Ordering::Relaxed) {
            return None;
        }
        let mut settings = self.document.settings.clone();
        changes
            .iter()
            .for_each(|&change| settings.assign(change.clone()));
        Some(
            self.document
                .answer_with(&settings, self.device)
                .ok()?
                .estimate,
        )
    }

    /// `now` is the estimate of the present settings. Where two choices have one verdict, so have those between them.
    pub fn track(&self, knob: &Knob, now: &Estimate) -> Track {
        let mut tried = BTreeMap::from([(knob.current, Some(now.clone()))]);
        let mut estimate = |choice: usize| {
            tried
                .entry(choice)
                .or_insert_with(|| self.estimate(&[&knob.choices[choice].setting]))
                .clone()
        };
        let (current, last) = (knob.current, knob.choices.len() - 1);
        let mut verdicts = vec![Some(now.verdict); last + 1];
        let mut gaps = if self.device.is_some() {
            vec![(0, current), (current, last)]
        } else {
            Vec::new()
        };
        while let Some((low, high)) = gaps.pop() {
            [verdicts[low], verdicts[high]] =
                [low, high].map(|choice| estimate(choice).map(|it| it.verdict));
            if verdicts[low] == verdicts[high] {
                let verdict = verdicts[low];
                verdicts[low..high].fill(verdict);
            } else if high - low > 1 {
                gaps.extend([(low, low.midpoint(high)), (low.midpoint(high), high)]);
            }
        }

        let leads = match knob.remedy {
            Some(remedy) if remedy.rising => vec![last.min(current + 1), last],
            Some(_) => vec![current.saturating_sub(1), 0],
            None if knob.is_switch => vec![last - current],
            None if knob.group == Group::Main => vec![current.saturating_sub(1), 0],
            None => Vec::new(),
        };
        let saving = leads.into_iter().find_map(|choice| {
            let bytes = now.required - estimate(choice)?.required;
            // Less is within the play of fragmentation.
            (bytes * 200 > now.required).then(|| Saving {
                from: current,
                choice: knob.choices[choice].label.clone(),
                bytes,
            })
        });
        Track { verdicts, saving }
    }

    /// Each card of the catalogue with no other job on it: those that fit from the smallest up, then the others from
    /// the largest down.
    pub fn cards(&self) -> Vec<OnCard> {
        let on = |card: &'static Card| {
            let device = self.device_of(card);
            let Estimate {
                required, verdict, ..
            } = Trials {
                device: Some(&device),
                ..*self
            }
            .estimate(&[])?;
            Some(OnCard {
                card,
                required,
                available: device.available(),
                os: device.os,
                verdict,
            })
        };
        let cards = self.cards_by_room().into_par_iter().filter_map(on);
        let (fitting, others): (Vec<_>, Vec<_>) =
            cards.partition(|card| card.verdict == Verdict::Fits);
        fitting
            .into_iter()
            .chain(others.into_iter().rev())
            .collect()
    }

    /// By the card's name, the largest of the batch knob's choices that fits. A card that takes none is left out.
    pub fn largest_batches(&self) -> BTreeMap<&'static str, u32> {
        let batches: Vec<u32> = self.choices().filter_map(Setting::batch).collect();
        let in_a_row = |cards: &[&'static Card]| {
            let mut fitting = 0;
            let largest = |card: &&'static Card| {
                let device = self.device_of(card);
                let fits = |at: usize| {
                    let mut settings = self.document.settings.clone();
                    settings.assign(Setting::Batch(batches[at]));
                    !self.cancelled.load(Ordering::Relaxed)
                        && self.document.fits(&settings, &device)
                };
                fitting = count_that_fit(batches.len(), fitting, fits);
                Some((card.name.as_str(), batches[fitting.checked_sub(1)?]))
            };
            cards.iter().filter_map(largest).collect::<Vec<_>>()
        };
        self.cards_by_room()
            .par_chunks(CARDS_IN_A_ROW)
            .flat_map_iter(in_a_row)
            .collect()
    }

    fn cards_by_room(&self) -> Vec<&'static Card> {
        let mut cards: Vec<_> = catalogue().iter().collect();
        cards.sort_by_cached_key(|card| self.device_of(card).available());
        cards
    }

    fn device_of(&self, card: &Card) -> Device {
        match self.device {
            Some(chosen) => Device::instead_of(Some(chosen), card),
            None => Device::of_card(card, self.document.target.platform()),
        }
    }

    /// Those of all knobs, each knob's in rising order.
    pub(in crate::document) fn choices(&self) -> impl Iterator<Item = Setting> {
        let knobs = self.document.knobs().unwrap_or_default();
        knobs
            .into_iter()
            .flat_map(|knob| knob.choices)
            .map(|choice| choice.setting)
    }
}

/// How many of `count` rising choices fit. It strides away from `guess`, and halves once it has passed the edge.
fn count_that_fit(count: usize, guess: usize, fits: impl Fn(usize) -> bool) -> usize {
    let (mut least, mut most, mut next, mut stride) = (0, count, guess, 1);
    while least < most {
        let at = if least > 0 && most < count {
            least.midpoint(most)
        } else {
            next.clamp(least, most - 1)
        };
        if fits(at) {
            (least, next) = (at + 1, at + stride);
        } else {
            (most, next) = (at, at.saturating_sub(stride));
        }
        stride = stride.saturating_mul(2).min(count);
    }
    least
}
