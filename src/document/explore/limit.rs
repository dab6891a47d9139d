//! How crowded an image may be before the verdict changes.

use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;

use crate::device::Device;
use crate::document::{Answer, Document};
use crate::error::Result;
use crate::memory::Verdict;
use crate::trainers::{Crowding, MOST_OBJECTS, Note, Settings, greatest};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Limit {
    /// At the loss. 0 where the run does not fit however sparse the images are. `None` where it fits with the most
    /// that were tried.
    pub objects: Option<u32>,
    /// In one file of the dataset, before any mosaic.
    pub labels: Option<u32>,
    /// The training images that have more.
    pub images_over: u64,
    pub summary: String,
}

/// How far and how finely to look.
#[derive(Clone, Copy)]
struct Reach {
    objects: u32,
    percent: u32,
}

const THOROUGH: Reach = Reach {
    objects: MOST_OBJECTS,
    percent: 2,
};
/// For an answer without labels, which should not wait for a dozen estimates. Only aerial photos and crowds have more.
const QUICK: Reach = Reach {
    objects: 2000,
    percent: 10,
};

struct Search<'a> {
    document: &'a Document,
    /// With the batch that AutoBatch chose for the real labels.
    settings: Settings,
    device: &'a Device,
    cancelled: &'a AtomicBool,
}

impl Document {
    /// A dozen estimates. `None` without a verdict, where labels do not bear on memory, and once `cancelled` is set.
    pub fn limit(&self, device: Option<&Device>, cancelled: &AtomicBool) -> Option<Limit> {
        let search = Search::new(self, device?, cancelled).ok()?;
        let answer = self.answer(device).ok()?;
        search.limit(&answer, THOROUGH, search.fits(THOROUGH.objects))
    }

    /// The answer with its limit, unless the user has fixed every image's count.
    pub fn answer_with_limit(&self, device: Option<&Device>) -> Result<Answer> {
        let has_labels = self.settings.labels.is_some();
        let Some(card) = device.filter(|_| has_labels || self.settings.objects.is_none()) else {
            return self.answer(device);
        };
        let reach = if has_labels { THOROUGH } else { QUICK };
        let never = AtomicBool::new(false);
        let search = Search::new(self, card, &never)?;
        // Most runs that fit still do with the most objects, and then this one trial is the whole search.
        let (answer, fits_with_most) = std::thread::scope(|scope| {
            let trial = scope.spawn(|| search.fits(reach.objects));
            (self.answer(device), trial.join().unwrap_or(false))
        });
        let mut answer = answer?;
        if let Some(limit) = search.limit(&answer, reach, fits_with_most) {
            answer
                .caveats
                .add(Note::finding("--dataset", &limit.summary));
            answer.crowding_limit = Some(limit);
        }
        Ok(answer)
    }
}

impl<'a> Search<'a> {
    fn new(document: &'a Document, device: &'a Device, cancelled: &'a AtomicBool) -> Result<Self> {
        let (settings, _) = document.on_device(&document.settings, Some(device))?;
        Ok(Self {
            document,
            settings,
            device,
            cancelled,
        })
    }

    fn fits(&self, most_objects: u32) -> bool {
        let settings = Settings {
            most_objects: Some(most_objects),
            ..self.settings.clone()
        };
        !self.cancelled.load(Ordering::Relaxed) && self.document.fits(&settings, self.device)
    }

    /// `fits_with_most` is whether the run fits with `reach.objects`.
    fn limit(&self, answer: &Answer, reach: Reach, fits_with_most: bool) -> Option<Limit> {
        let crowding = answer.crowding?;
        if !answer.caveats.unread.is_empty() {
            return None;
        }
        let now = crowding
            .most
            .max(crowding.validation[1])
            .min(MOST_OBJECTS.into()) as u32;
        let fits = |objects| self.fits(objects);
        let objects = match answer.estimate.verdict {
            Verdict::Fits if now >= reach.objects && reach.objects < MOST_OBJECTS => {
                return self.limit(answer, THOROUGH, fits(THOROUGH.objects));
            }
            Verdict::Fits if fits_with_most => None,
            Verdict::Fits => Some(greatest(now..reach.objects, reach.percent, fits)),
            _ if fits(1) => Some(greatest(1..now, reach.percent, fits)),
            _ => Some(0),
        };
        if self.cancelled.load(Ordering::Relaxed) {
            return None;
        }
        Some(self.describe(crowding, objects, reach))
    }

    fn describe(&self, crowding: Crowding, objects: Option<u32>, reach: Reach) -> Limit {
        let plain = |summary| Limit {
            objects,
            labels: None,
            images_over: 0,
            summary,
        };
        let objects = match objects {
            None => {
                return plain(format!(
                    "It fits even with {} objects in one image.",
                    reach.objects
                ));
            }
            Some(0) => {
                return plain(
                    "It does not fit with room to spare, however few objects the images have."
                        .into(),
                );
            }
            Some(objects) => objects,
        };
        let mut limit = plain(format!(
            "It fits while no image brings over {objects} objects to the loss."
        ));
        let Some(train) = self.settings.labels.as_ref().map(|labels| &labels.train) else {
            return limit;
        };
        let Some(labels) = crowding.labels_for(train, objects) else {
            return limit;
        };
        limit.labels = Some(labels);
        limit.images_over = train.images_over(labels);
        if labels != objects {
            limit.summary += &format!(
                " Before images are pasted together, that is {labels} labels in one file."
            );
        }
        if limit.images_over > 0 {
            let have = if limit.images_over == 1 {
                "image has"
            } else {
                "images have"
            };
            limit.summary += &format!(
                " {} {have} more, and could be tiled or left out.",
                limit.images_over
            );
        }
        if crowding.validation[1] > objects.into() {
            limit.summary += &format!(
                " Validation meets an image with {}.",
                crowding.validation[1]
            );
        }
        limit
    }
}
