//! YOLOv7, through the command line.

mod estimate;
mod input;
mod save;

use crate::common::{Scratch, fixture_text};

const HYP: &str = "# mine\r\nlr0: 0.02\r\nanchor_t: 4.0  # ratio\r\nfl_gamma: 0.0\r\nloss_ota: 1  # slower\r\nmosaic: 1.0\r\n";

/// A folder with `small.yaml`, `auxiliary.yaml` and `blocks.yaml`.
fn models() -> Scratch {
    let scratch = Scratch::new();
    for name in ["small.yaml", "auxiliary.yaml", "blocks.yaml"] {
        scratch.write(name, fixture_text(&format!("yolov7/{name}")));
    }
    scratch
}
