//! What to tell the user of a trainer after a crash, in that trainer's own keys. `diagnose` decides which applies.

use crate::trainers::Size;

/// What a log shows of a run that died.
pub struct Crash<'a> {
    /// The run's output before the error.
    pub output: &'a str,
    /// In lower case, without white space. Empty if the log has none.
    pub traceback: &'a str,
    /// Whether the training loop is among its frames. A script that only evaluates has none.
    pub is_in_training: bool,
    /// As the trainer prints it.
    pub batch: Option<u32>,
}

/// Each text is whole sentences, unless its field says otherwise.
#[derive(Clone, Copy)]
pub struct Advice {
    /// For a trainer that needs the same change in whatever phase it ran out of memory.
    pub in_any_phase: fn(&Crash) -> Option<&'static str>,
    /// For a training step that ran out of memory.
    pub lower_batch: &'static str,
    /// The same, where the batch is known to be 1.
    pub at_batch_one: &'static str,
    /// A setting for a loss that ran out while it matched objects to anchors. It has no full stop.
    pub in_assigner: fn(&Crash) -> Option<&'static str>,
    /// For a run that had resized its network to this size by itself.
    pub after_resizing: fn(Size) -> Option<String>,
    pub validation: Validation,
    /// Follows "keep fewer candidates: ", and has no full stop.
    pub fewer_candidates: &'static str,
    pub ram: Ram,
    /// For a GPU kernel that met a bad index.
    pub bad_index: &'static str,
}

/// Where validation gets its batch from, with the advice for one that ran out of memory.
#[derive(Clone, Copy)]
pub enum Validation {
    OwnBatch(&'static str),
    FromTrainingBatch(fn(&Crash) -> &'static str),
}

impl Validation {
    pub const ONE_IMAGE_BY_DEFAULT: Self = Self::OwnBatch(
        "Lower the image size of validation, or keep fewer detections. Validation takes one image at a time, \
         unless the config says otherwise.",
    );
}

/// What fills the computer's RAM.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ram {
    /// The workers of PyTorch's data loader.
    Workers,
    WorkersAndImageCache,
    /// A loader of the trainer's own. The text tells how to make it use less, and has no full stop.
    OwnLoader(&'static str),
}

impl Advice {
    /// For a log whose trainer is not known.
    pub const GENERAL: Self = Self {
        in_any_phase: |_| None,
        lower_batch: "Lower the batch or, if it is already 1, the image size.",
        at_batch_one: "Lower the image size or use a smaller backbone: the batch is already 1.",
        in_assigner: |_| None,
        after_resizing: |_| None,
        validation: Validation::OwnBatch(
            "Lower the batch or the image size of validation. Training is not what ran out.",
        ),
        fewer_candidates: "raise the score threshold (score_thr, conf) or lower nms_pre",
        ram: Ram::WorkersAndImageCache,
        bad_index: "Check that every class index in the labels is under the class count, then run with \
                    CUDA_LAUNCH_BLOCKING=1 to find the true line. A smaller batch will not help.",
    };
}
