//! Files as people really keep them, and what protects them in a save, whatever the trainer.

mod datasets;
mod earlier_runs;
mod forms;
mod guard;
mod oddities;
mod presets;
mod quoting;
mod round_trip;
mod saving;
mod secrets;
mod training;

use crate::common::{Scratch, fixture_text};

fn with_model() -> Scratch {
    Scratch::with("work/small.yaml", fixture_text("yolov7/small.yaml"))
}
