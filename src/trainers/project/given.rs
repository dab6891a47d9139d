//! Where a config gives a knob its value.

use std::sync::Arc;

use crate::config::{Source, Value};
use crate::error::Place;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Given {
    /// In the config, or in a file that goes with it.
    File(Place),
    /// In a base of the config.
    Inherited(Place),
    /// By a flag or a keyword of the training command.
    Command(Place),
    /// No file gives it, so the trainer's default holds.
    Default,
}

impl Given {
    /// For a value in a tree that was merged from `config`, its `bases` and the trainer's defaults.
    pub(crate) fn merged(value: Option<&Value>, config: &Source, bases: &[Arc<Source>]) -> Self {
        match value.and_then(|value| value.origin.place()) {
            Some(place) if place.file == config.path() => Self::File(place),
            Some(place) if bases.iter().any(|base| base.path() == place.file) => {
                Self::Inherited(place)
            }
            _ => Self::Default,
        }
    }

    /// The line of the first key in the dict `part` that the config sets. If it sets none, the first that a base sets.
    pub(crate) fn line_of_part(
        part: &Value,
        config: &Source,
        bases: &[Arc<Source>],
    ) -> Option<Place> {
        let given = part
            .entries()?
            .values()
            .map(|value| Self::merged(Some(value), config, bases));
        let places = given
            .filter_map(Self::place)
            .filter(|place| place.line.is_some());
        places.min_by_key(|place| place.file != config.path())
    }

    pub fn place(self) -> Option<Place> {
        match self {
            Self::File(place) | Self::Inherited(place) | Self::Command(place) => Some(place),
            Self::Default => None,
        }
    }
}
