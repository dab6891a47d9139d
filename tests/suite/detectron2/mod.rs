//! Detectron2's configs through the command line: reading, estimating and saving.

mod apply;
mod estimate;
mod maskal;
mod properties;
mod reading;

use crate::common::{Scratch, fixture_text};

const CHILD: &str = "\
# Bolts and washers.
_BASE_: ../base/pyramid.yaml
MODEL:
  ROI_HEADS:
    NUM_CLASSES: 2  # no background
OUTPUT_DIR: runs/bolts
";

/// `mine/child.yaml` on `base/pyramid.yaml`, and `dumped.yaml`.
fn project() -> Scratch {
    let scratch = Scratch::with("mine/child.yaml", CHILD);
    scratch.write("base/pyramid.yaml", fixture_text("detectron2/pyramid.yaml"));
    scratch.write("dumped.yaml", fixture_text("detectron2/dumped.yaml"));
    scratch
}

/// `config.yaml` on a model of the zoo, whose files are not there.
fn on_zoo(name: &str) -> Scratch {
    Scratch::with("config.yaml", format!("_BASE_: {name}.yaml\n"))
}

const MASK_RCNN: &str = "COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_1x";
