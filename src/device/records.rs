//! What was measured with one Python environment on one card and driver, in a file of its own.

use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::measured::{Correction, Libraries};
use crate::bytes::Bytes;
use crate::error::{Error, Result};
use crate::storage::{self, Stored};

/// No run is learnt from that is further than this from its estimate, so a file that says more is damaged.
pub const LARGEST_RATIO: f64 = 2.0;
/// The oldest lessons go first. Every estimate reads the file, so it stays small.
const MOST_LESSONS: usize = 32;
const MOST_WORKSPACES: usize = 256;
/// Far past any card, and small enough for the allocator's sums.
const LARGEST_SIZE: Bytes = Bytes::gib(16 << 10);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub card: String,
    /// These two are known only of a local card.
    pub driver: Option<String>,
    pub environment: Option<String>,
    pub libraries: Option<Libraries>,
    pub lessons: Vec<Lesson>,
}

/// What real runs taught about one config.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lesson {
    pub config: String,
    pub model: String,
    pub torch: Option<String>,
    pub trainer_version: Option<String>,
    pub mean_objects: Option<f64>,
    #[serde(flatten)]
    pub correction: Correction,
}

impl Stored for Record {
    const KEY: &'static str = "vramtune_measurements";
    const VERSION: u32 = 1;
}

impl Record {
    pub(super) fn checked(path: &Path) -> Result<Option<Self>> {
        let record = Self::read(path)?;
        let is_sound = |Lesson {
                            correction,
                            mean_objects,
                            ..
                        }: &Lesson| {
            let mut gauges = correction.allocated.iter().chain(&correction.reserved);
            gauges.all(|it| it.ratio() <= LARGEST_RATIO)
                && mean_objects.is_none_or(|mean| (0.0..=1e5).contains(&mean))
        };
        let libraries = record.iter().flat_map(|record| &record.libraries);
        let sizes = libraries.flat_map(|it| {
            let workspaces = it
                .workspaces
                .values()
                .chain(it.deterministic_workspaces.values());
            workspaces.chain(&it.handle).chain(&it.overhead)
        });
        if sizes.max() <= Some(&LARGEST_SIZE)
            && record
                .iter()
                .flat_map(|record| &record.lessons)
                .all(is_sound)
        {
            return Ok(record);
        }
        Err(Error::new(
            "It is damaged: a run's figures are impossible",
            "Move it away",
        )
        .in_file(path))
    }

    /// Adds to what is known of the same config. A need that an earlier run showed is never taken back.
    pub fn learn(&mut self, mut lesson: Lesson) {
        let same = self
            .lessons
            .iter()
            .position(|it| (&it.config, &it.model) == (&lesson.config, &lesson.model));
        if let Some(earlier) = same.map(|at| self.lessons.remove(at)) {
            let (new, old) = (&mut lesson.correction, earlier.correction);
            new.allocated = new
                .allocated
                .into_iter()
                .chain(old.allocated)
                .max_by(|a, b| a.ratio().total_cmp(&b.ratio()));
            new.reserved = new.reserved.or(old.reserved);
            lesson.torch = lesson.torch.or(earlier.torch);
            lesson.trainer_version = lesson.trainer_version.or(earlier.trainer_version);
            lesson.mean_objects = lesson.mean_objects.or(earlier.mean_objects);
        }
        self.lessons.insert(0, lesson);
        self.lessons.truncate(MOST_LESSONS);
    }

    /// Adds a probe's findings to those for other configs.
    pub(super) fn add(&mut self, mut found: Libraries) {
        let earlier = self.libraries.take().unwrap_or_default();
        let room = MOST_WORKSPACES.saturating_sub(found.workspaces.len());
        for (shape, bytes) in earlier.workspaces.into_iter().take(room) {
            if let Entry::Vacant(place) = found.workspaces.entry(shape) {
                place.insert(bytes);
                let deterministic = earlier.deterministic_workspaces.get(&shape);
                found
                    .deterministic_workspaces
                    .extend(deterministic.map(|&bytes| (shape, bytes)));
            }
        }
        self.libraries = Some(Libraries {
            overhead: earlier.overhead,
            ..found
        });
    }

    /// Models load different kernels, so the most that any run held is kept.
    pub fn add_overhead(&mut self, torch: Option<(u32, u32)>, held: Bytes) {
        let libraries = self.libraries.get_or_insert_with(|| Libraries {
            torch,
            ..Libraries::default()
        });
        libraries.overhead = libraries.overhead.max(Some(held));
    }
}

/// The place of a record, which may not have been written yet.
pub struct Shelf {
    pub(super) path: PathBuf,
    pub(super) blank: Record,
}

impl Shelf {
    pub fn read(&self) -> Result<Record> {
        Ok(Record::checked(&self.path)?.unwrap_or_else(|| self.blank.clone()))
    }

    /// A file that cannot be read is not replaced either.
    pub fn update(&self, change: impl FnOnce(&mut Record)) -> Result<()> {
        let _alone = storage::lock(&self.path.with_file_name(""))?;
        let mut record = self.read()?;
        change(&mut record);
        record.keep(&self.path)
    }
}
