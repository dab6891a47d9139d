//! How crowded an image may be before the verdict changes.

use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;

use super::bracket::{Bracket, Trial};
use crate::dataset::Split;
use crate::device::Device;
use crate::document::{Answer, Document};
use crate::error::Result;
use crate::memory::Estimate;
use crate::trainers::{Crowding, MOST_OBJECTS, Note, Settings};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Limit {
    /// The most objects that one image may bring to the loss. 0 if the run does not fit however sparse the images
    /// are. `None` if it fits with the most that were tried.
    pub objects: Option<u32>,
    /// The same as labels in one file of the dataset, before any mosaic.
    pub labels: Option<u32>,
    /// How many training images have more labels than that.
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

impl Document {
    /// Takes up to a dozen estimates. `None` if there is no verdict, if labels do not bear on memory, or once
    /// `cancelled` is set.
    pub fn limit(&self, device: Option<&Device>, cancelled: &AtomicBool) -> Option<Limit> {
        let device = device?;
        let answer = self.answer(Some(device)).ok()?;
        self.limit_of(&answer, device, THOROUGH, cancelled)
    }

    /// The answer with its limit, unless the user has fixed every image's count.
    pub fn answer_with_limit(&self, device: Option<&Device>) -> Result<Answer> {
        let mut answer = self.answer(device)?;
        let reach = match (&self.settings.labels, self.settings.objects) {
            (Some(_), _) => THOROUGH,
            (None, None) => QUICK,
            (None, Some(_)) => return Ok(answer),
        };
        if let Some(device) = device
            && let Some(limit) = self.limit_of(&answer, device, reach, &AtomicBool::new(false))
        {
            answer
                .caveats
                .add(Note::finding("--dataset", &limit.summary));
            answer.crowding_limit = Some(limit);
        }
        Ok(answer)
    }

    fn limit_of(
        &self,
        answer: &Answer,
        device: &Device,
        mut reach: Reach,
        cancelled: &AtomicBool,
    ) -> Option<Limit> {
        let crowding = answer.crowding?;
        if !answer.caveats.unread.is_empty() {
            return None;
        }
        let most_now = crowding.most.max(crowding.validation[1]);
        let now = Trial {
            count: most_now.min(MOST_OBJECTS.into()) as u32,
            excess: excess(&answer.estimate),
        };
        if now.fits() && now.count >= reach.objects {
            reach = THOROUGH;
        }
        let (settings, _) = self.on_device(&self.settings, Some(device)).ok()?;
        let search = Search {
            document: self,
            settings,
            device,
            cancelled,
        };
        let objects = search.most_objects(now, reach);
        if cancelled.load(Ordering::Relaxed) {
            return None;
        }

        let mut limit = Limit::new(objects, reach);
        if let Some(objects @ 1..) = objects
            && let Some(labels) = &self.settings.labels
        {
            limit.compare_with_labels(objects, crowding, &labels.train);
        }
        Some(limit)
    }
}

fn excess(estimate: &Estimate) -> f64 {
    estimate.most().0 as f64 - estimate.available.unwrap_or_default().0 as f64
}

struct Search<'a> {
    document: &'a Document,
    /// With the batch that AutoBatch chose for the real labels.
    settings: Settings,
    device: &'a Device,
    cancelled: &'a AtomicBool,
}

impl Search<'_> {
    /// `Limit::objects`. `now` is the run as it is.
    fn most_objects(&self, now: Trial, reach: Reach) -> Option<u32> {
        // For most runs, the far end has the same verdict, and so one trial is the whole search.
        let (fitting, failing) = if now.fits() {
            (now, self.try_count(reach.objects))
        } else {
            (self.try_count(1), now)
        };
        if failing.fits() {
            return None;
        }
        if !fitting.fits() {
            return Some(0);
        }
        let bracket = Bracket {
            fitting,
            failing,
            percent: reach.percent,
        };
        Some(bracket.narrow(|count| self.try_count(count)))
    }

    fn try_count(&self, count: u32) -> Trial {
        let settings = Settings {
            most_objects: Some(count),
            ..self.settings.clone()
        };
        let estimate = if self.cancelled.load(Ordering::Relaxed) {
            None
        } else {
            self.document.screen(&settings, self.device)
        };
        Trial {
            count,
            excess: estimate.as_ref().map_or(f64::INFINITY, excess),
        }
    }
}

impl Limit {
    fn new(objects: Option<u32>, reach: Reach) -> Self {
        let summary = match objects {
            None => format!("It fits even with {} objects in one image.", reach.objects),
            Some(0) => {
                "It does not fit with room to spare, however few objects the images have.".into()
            }
            Some(objects) => {
                format!("It fits while no image brings over {objects} objects to the loss.")
            }
        };
        Self {
            objects,
            labels: None,
            images_over: 0,
            summary,
        }
    }

    /// Says what a limit of `objects` means for the files of the dataset.
    fn compare_with_labels(&mut self, objects: u32, crowding: Crowding, train: &Split) {
        let Some(labels) = crowding.labels_for(train, objects) else {
            return;
        };
        self.labels = Some(labels);
        self.images_over = train.images_over(labels);
        if labels != objects {
            self.summary += &format!(
                " Before images are pasted together, that is {labels} labels in one file."
            );
        }
        match self.images_over {
            0 => {}
            1 => self.summary += " 1 image has more, and could be tiled or left out.",
            count => {
                self.summary +=
                    &format!(" {count} images have more, and could be tiled or left out.")
            }
        }
        let in_validation = crowding.validation[1];
        if in_validation > objects.into() {
            self.summary += &format!(" Validation meets an image with {in_validation}.");
        }
    }
}
