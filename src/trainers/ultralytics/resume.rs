//! What `resume` does to a run, as in `Model.train`, `check_resume` and `resume_training`.

use super::arguments::{AMP_CHECK, entry, text_at};
use super::files::Found;
use super::{Ultralytics, releases};
use crate::call::{PROCESSES, Started, VISIBLE_DEVICES};
use crate::config::{Data, Entries};
use crate::error::Result;
use crate::version::Version;

/// The keys that bear on memory and that a resumed run takes from its call, each from this release on.
const TAKEN_FROM_CALL: [(&str, Version); 8] = [
    ("imgsz", releases::RESUMES_WITH_BATCH),
    ("batch", releases::RESUMES_WITH_BATCH),
    ("device", releases::RESUMES_WITH_DEVICE),
    ("freeze", releases::RESUMES_WITH_FREEZE),
    ("val", releases::RESUMES_WITH_FREEZE),
    ("plots", releases::RESUMES_WITH_FREEZE),
    ("distill_model", releases::RESUMES_WITH_TEACHER),
    ("channels_last", releases::RESUMES_WITH_LAYOUT),
];
/// These say what is started and how, so no checkpoint replaces them.
const OF_THE_LAUNCH: [&str; 7] = [
    "model",
    "data",
    "resume",
    "trainer",
    AMP_CHECK,
    PROCESSES,
    VISIBLE_DEVICES,
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Resume {
    /// The run is not resumed, so the call's arguments hold.
    No,
    /// The checkpoint's arguments replace the call's.
    Continues,
    /// There is nothing to resume, so the trainer warns and starts a new run.
    StartsAnew,
    /// The checkpoint decides, and it is not here.
    Absent,
}

/// One run's request to resume, if it makes one.
pub(super) struct Request<'a> {
    pub project: &'a Ultralytics,
    pub entries: &'a Entries,
    pub release: Version,
}

impl Request<'_> {
    /// The value of `resume`, where the trainer takes it for a path.
    fn path(&self) -> Option<String> {
        if self.release < releases::CHOOSES_CHECKPOINT {
            return None;
        }
        text_at(self.entries, "resume").filter(|path| !path.is_empty())
    }

    /// The checkpoint that `resume` names, with that name, if it is here. It replaces the model.
    pub fn named_checkpoint(&self) -> Result<Option<(String, Found)>> {
        let Some(path) = self.path() else {
            return Ok(None);
        };
        let Some(found) = self.project.files.model(&path, false)? else {
            return Ok(None);
        };
        // A file that only stands in for the named one must be an unfinished run.
        if found.arguments.is_none() || (found.stands_in && !found.is_resumable) {
            return Ok(None);
        }
        Ok(Some((path, found)))
    }

    /// `found` is the run's model. `is_the_asked_one` is false where it only serves in place of an absent file.
    pub fn outcome(&self, found: &Found, is_the_asked_one: bool) -> Result<Resume> {
        let request =
            entry(self.entries, "resume").filter(|value| value.data.truth() == Some(true));
        let Some(request) = request else {
            return Ok(Resume::No);
        };
        let is_by_path = self.path().is_some();
        let is_path_absent = is_by_path && self.named_checkpoint()?.is_none();
        if found.is_resumable && found.arguments.is_some() && !is_path_absent {
            return Ok(Resume::Continues);
        }
        // A resumed run saves the arguments that it took from its checkpoint, and may have finished since.
        if *self.project.call.started() == Started::Saved {
            return Ok(Resume::No);
        }
        let is_model_absent = !is_by_path && !is_the_asked_one;
        if is_path_absent || is_model_absent {
            return Ok(Resume::Absent);
        }
        // For `resume=True`, newer releases look at the checkpoint first, and only warn.
        let is_checked_first =
            self.release >= releases::CHOOSES_CHECKPOINT && matches!(request.data, Data::Bool(_));
        if is_checked_first || !found.is_trained {
            return Ok(Resume::StartsAnew);
        }
        let cause = format!(
            "The training of {} has finished, so Ultralytics cannot resume it",
            found.model.name
        );
        let next_step = "Leave out `resume`, and give these weights as the model of a new run";
        Err(request.origin.error(cause, next_step))
    }
}

/// The keys that bear on memory and that a run of this release may change when it resumes.
pub(super) fn changeable(release: Version) -> impl Iterator<Item = &'static str> {
    TAKEN_FROM_CALL
        .into_iter()
        .filter(move |&(_, since)| release >= since)
        .map(|(key, _)| key)
}

/// Whether a resumed run keeps what its call says about `key`.
pub(super) fn keeps(key: &str, release: Version) -> bool {
    OF_THE_LAUNCH.contains(&key) || changeable(release).any(|changeable| changeable == key)
}
