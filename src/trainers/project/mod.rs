//! What a trainer is to the rest of the program: a `Project`, and the types that it takes and gives.

pub(super) mod crowding;
pub(super) mod density;
mod given;
mod key_value;
pub(super) mod knob;
mod loader;
mod rewrite;
mod run;
mod settings;
mod trainer;

use std::path::Path;
use std::sync::Arc;

pub use crowding::{Crowding, greatest};
pub(crate) use density::Density;
pub use given::Given;
pub use key_value::KeyValue;
pub use knob::{Choice, Cost, Group, Knob, Lock, Remedy};
pub use loader::{Loader, loading_warnings};
pub use rewrite::{Change, NewFile, Rewrite};
pub use run::{Note, NoteKind, Run};
pub use settings::{
    LARGEST_BATCH, LARGEST_SIDE, MOST_GPUS, MOST_OBJECTS, Part, Setting, Settings, Size,
};
pub use trainer::{MeasuredMargin, Opened, StockName, Trainer};

use crate::config::Source;
use crate::dataset::{Location, Rules};
use crate::device::{Chip, Device, Numbering};
use crate::environment::Environment;
use crate::error::{Place, Result};

/// A config that has been read. No method reads or parses a file again, so each can run on a slider move.
pub trait Project: Send + Sync {
    fn trainer(&self) -> &'static Trainer;

    /// The files that were read, the config first. Opening them again gives the same project.
    fn files(&self) -> Vec<Arc<Source>>;

    /// How one of those files gets loaded for real.
    fn loader(&self, file: &Source) -> Loader;

    /// Where the config's dataset is, if it is on this machine. This alone looks at the disk.
    fn dataset(&self, _: &Settings) -> Option<Location> {
        None
    }

    /// Whether the config can run with what this environment has of its trainer.
    fn suits(&self, _: &Environment) -> bool {
        true
    }

    /// The numbers of the CUDA devices that the run asks for, if it does.
    fn devices(&self, _: &Settings) -> Vec<usize> {
        Vec::new()
    }

    /// Which cards those numbers count. A prefix on the command replaces `CUDA_VISIBLE_DEVICES`, and so does the
    /// `select_device` of YOLOv5 and YOLOv7.
    fn device_numbering(&self, _: &Settings) -> Numbering {
        Numbering::All
    }

    /// What the trainer counts in a dataset.
    fn label_rules(&self, _: &Settings) -> Rules {
        Rules::default()
    }

    /// Puts in `settings` what the trainer decides once it sees the card, such as AutoBatch's batch, and says so.
    fn on_device(&self, _: &mut Settings, _: &Device) -> Result<Vec<Note>> {
        Ok(Vec::new())
    }

    /// What the trainer does by itself when a run does not fit, if it does not simply die.
    fn on_overflow(&self, _: &Settings) -> Option<Note> {
        None
    }

    /// What can be changed, with the values that are legal under `settings`. Batch and resolution come first.
    fn knobs(&self, settings: &Settings) -> Result<Vec<Knob>>;

    /// Where the files give `knob` its value. `None` where no key does, as for an assumption.
    fn given(&self, _knob: &Knob) -> Option<Given> {
        None
    }

    /// The line that builds the module with this dotted name, such as `model.3.cv1`. A stock model has none.
    fn place_of_layer(&self, _layer: &str) -> Option<Place> {
        None
    }

    /// The whole training run under `settings`.
    fn run(&self, settings: &Settings, chip: Chip) -> Result<Run>;

    /// The files and command that make the trainer use `settings`, with the config at `output`. Writes nothing.
    fn rewrite(&self, settings: &Settings, output: &Path) -> Result<Rewrite>;
}
