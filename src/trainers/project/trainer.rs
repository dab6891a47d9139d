//! All that the rest of the program knows about one trainer.

use std::sync::Arc;

use super::Project;
use crate::call::Call;
use crate::config::Source;
use crate::error::Result;

/// `None` means that the input is not this trainer's.
pub type Opened = Option<Result<Box<dyn Project>>>;

/// Each trainer's folder has one of these in `descriptor.rs`.
pub struct Trainer {
    /// As the JSON output names it.
    pub id: &'static str,
    pub name: &'static str,
    /// Looks at a config and the files given with it.
    pub recognise: fn(&Arc<Source>, &[Arc<Source>]) -> Opened,
    /// Looks at a call and the files given with it.
    pub take: fn(&Call, &[Arc<Source>]) -> Opened,
}

impl Trainer {
    /// What a descriptor leaves out.
    pub(crate) const BLANK: Self = Self {
        id: "",
        name: "",
        recognise: |_, _| None,
        take: |_, _| None,
    };
}

impl PartialEq for Trainer {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}
