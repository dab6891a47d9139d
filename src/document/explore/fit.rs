//! "Make it fit": plans that were replayed, written out and read back before they are offered.

use std::sync::atomic::AtomicBool;

use rayon::prelude::*;
use serde::Serialize;

use crate::bytes::Bytes;
use crate::device::Device;
use crate::document::{Answer, Caveats, Document};
use crate::error::{Error, Result};
use crate::memory::Verdict;
use crate::trainers::{Change, Lock, Settings, Size};
use crate::tune::{self, Candidate, Move, Search};

const MOST_PLANS: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Plans {
    /// The outcome in one sentence.
    pub summary: String,
    /// Best first. For a run that fits already, the first changes nothing, or only ends a risk.
    pub plans: Vec<Plan>,
    /// Where there is no plan, the smallest card that takes the run as it is.
    pub smallest_card: Option<String>,
    /// Those of the run as it is.
    #[serde(flatten)]
    pub caveats: Caveats,
}

impl Plans {
    /// The plan to save. There is none while a part of the run is unread.
    pub fn best(&self) -> Option<&Plan> {
        self.plans
            .first()
            .filter(|plan| plan.verdict == Verdict::Fits)
    }

    /// For a run of which the part that was read is not too large.
    fn withheld(now: Answer) -> Self {
        Self {
            summary: now.summary,
            plans: Vec::new(),
            smallest_card: None,
            caveats: now.caveats,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Plan {
    /// Such as "Batch 16 → 8".
    pub title: String,
    /// Against the present settings, in the trainer's own keys.
    pub changes: Vec<Change>,
    pub helps: String,
    pub costs: String,
    pub batch: u32,
    pub input_size: Size,
    #[serde(rename = "required_bytes")]
    pub required: Bytes,
    #[serde(rename = "headroom_bytes")]
    pub headroom: Bytes,
    pub verdict: Verdict,
    /// To apply the plan, make these the document's.
    #[serde(skip)]
    pub settings: Settings,
}

impl Plan {
    /// How it stands against the card, such as "1.2 GiB to spare".
    pub fn room(&self) -> String {
        let at_most = if self.verdict == Verdict::Unknown {
            "at most "
        } else {
            ""
        };
        format!("{at_most}{} to spare", self.headroom)
    }
}

impl Document {
    /// Takes up to a few tenths of a second. Setting `cancelled` ends it early.
    pub fn fit(
        &self,
        device: Option<&Device>,
        locks: &[Lock],
        cancelled: &AtomicBool,
    ) -> Result<Plans> {
        let no_gpu = || {
            Error::new(
                "No GPU is known, so there is nothing to fit",
                "Choose a card, or give its size",
            )
        };
        let device = device.ok_or_else(no_gpu)?;
        let now = self.answer(Some(device))?;
        if now.estimate.verdict == Verdict::Unknown {
            return Ok(Plans::withheld(now));
        }
        // Of a run's several cards, the tightest is the one to fit.
        let device = now.device.as_ref().unwrap_or(device);
        let present = self.draft(self.path())?.changes;
        let (decided, _) = self.on_device(&self.settings, Some(device))?;
        let search = Search {
            project: &*self.project,
            settings: &decided,
            device,
            locks,
            cancelled,
        };

        let fits = now.estimate.verdict == Verdict::Fits;
        let safeguard = if fits && now.estimate.search_can_fail {
            search.safeguard()?
        } else {
            None
        };
        let is_at_risk = safeguard.is_some();
        let candidates = if fits {
            let first = safeguard.unwrap_or_else(|| Candidate {
                settings: decided.clone(),
                moves: Vec::new(),
            });
            // Growing builds on the safeguard.
            let larger = Search {
                settings: &first.settings,
                ..search
            }
            .enlargements()?;
            let with_first = |larger: Candidate| Candidate {
                moves: [&first.moves[..], &larger.moves].concat(),
                ..larger
            };
            std::iter::once(first.clone())
                .chain(larger.into_iter().map(with_first))
                .collect()
        } else {
            search.remedies(&now.estimate)?
        };
        let mut plans: Vec<_> = candidates
            .into_par_iter()
            .filter_map(|candidate| self.plan(candidate, &present, device).ok())
            .collect();
        plans.sort_by_key(|plan| plan.verdict != Verdict::Fits);
        // Under half the side it is hardly the same detector, so that is offered only when nothing else fits.
        let (mut plans, drastic): (Vec<Plan>, _) = plans
            .into_iter()
            .partition(|plan| 4 * plan.input_size.pixels() >= now.input_size.pixels());
        if plans.is_empty() {
            plans = drastic;
        }
        plans.truncate(MOST_PLANS);

        let is_whole = now.caveats.unread.is_empty();
        let card = (plans.is_empty() && is_whole)
            .then(|| tune::smallest_card(&*self.project, &self.settings, device, &now.estimate))
            .flatten();
        let within_locks = if locks.is_empty() {
            ""
        } else {
            " with these locks"
        };
        let summary = match (plans.len(), card) {
            _ if is_at_risk => {
                "It fits, but a cuDNN search can still end it. The first plan prevents that".into()
            }
            (1, _) if fits => {
                "It fits already, with no room for a larger batch or resolution".into()
            }
            _ if fits => "It fits already, and has room to grow".into(),
            (0, _) if !is_whole => format!("Nothing fits{within_locks}"),
            _ if plans
                .first()
                .is_some_and(|plan| plan.verdict == Verdict::Unknown) =>
            {
                format!(
                    "{}. These plans make room only for the part that was read",
                    now.summary
                )
            }
            (0, Some(card)) => {
                format!(
                    "Nothing fits{within_locks}. The smallest card that takes the run as it is: {}, {}",
                    card.name, card.capacity
                )
            }
            (0, None) => format!(
                "Nothing fits{within_locks}, and no card in the catalogue takes the run as it is"
            ),
            (1, _) => format!("{}. One plan fits", now.summary),
            (count, _) => format!("{}. {count} plans fit, the cheapest first", now.summary),
        };
        Ok(Plans {
            summary,
            plans,
            smallest_card: card.map(|card| card.name.clone()),
            caveats: now.caveats,
        })
    }

    /// Fails for settings that the trainer's files cannot hold. `present` is what saving now would change.
    fn plan(
        &self,
        Candidate { settings, moves }: Candidate,
        present: &[Change],
        device: &Device,
    ) -> Result<Plan> {
        let tuned = Self {
            settings,
            ..self.clone()
        };
        let (answer, mut changes) = (
            tuned.answer(Some(device))?,
            tuned.draft(self.path())?.changes,
        );
        // A plan that takes a key back to the file's value undoes a present change.
        let undone = present
            .iter()
            .filter(|old| changes.iter().all(|new| new.key != old.key))
            .map(|old| {
                let to = old.from.clone().unwrap_or_else(|| "unset".into());
                Change {
                    key: old.key.clone(),
                    from: Some(old.to.clone()),
                    to,
                    reason: "as in the file".into(),
                }
            });
        changes.extend(undone.collect::<Vec<_>>());
        changes.retain_mut(|new| {
            let old = present.iter().find(|old| old.key == new.key);
            new.from = old.map(|old| old.to.clone()).or(new.from.take());
            new.from.as_ref() != Some(&new.to)
        });

        let titles: Vec<_> = moves
            .iter()
            .map(|Move { knob, from, to, .. }| format!("{knob} {from} → {to}"))
            .collect();
        let remedies = || moves.iter().filter_map(|step| step.remedy);
        Ok(Plan {
            title: if moves.is_empty() {
                "As it is".into()
            } else {
                titles.join(", ")
            },
            changes,
            helps: remedies()
                .map(|remedy| remedy.helps)
                .collect::<Vec<_>>()
                .join(" "),
            costs: remedies()
                .map(|remedy| remedy.costs)
                .collect::<Vec<_>>()
                .join(" "),
            batch: answer.batch,
            input_size: answer.input_size,
            required: answer.estimate.required,
            headroom: answer.estimate.available.unwrap_or_default() - answer.estimate.required,
            verdict: answer.estimate.verdict,
            settings: tuned.settings,
        })
    }
}
