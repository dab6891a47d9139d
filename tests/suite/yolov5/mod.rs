//! YOLOv5, and the forms that it shares with YOLOv7, through the command line.

mod deterministic;
mod estimate;
mod forms;
mod save;

use crate::common::{Scratch, fixture_text};
use serde_json::Value;

const OPT_V5: &str = "weights: yolov5n.pt\ncfg: ''\ndata: crates\\data.yaml\nhyp:\n  lr0: 0.02\n  anchor_t: 4.0\n  \
    fl_gamma: 0.0\nepochs: 30\nbatch_size: 24  # total\nimgsz: 320\nrect: false\nresume: false\nnoval: false\n\
    cache: ram\ndevice: ''\noptimizer: AdamW\nworkers: 0\nfreeze:\n- 0\nseed: 0\nlocal_rank: -1\nsave_dir: runs/train/exp\n";
const OPT_V7: &str = "weights: yolov7-tiny.pt\ncfg: ''\nhyp: data/gone.yaml\nbatch_size: 5\nimg_size:\n- 320\n- 256\n\
    device: 0,1\nadam: false\nv5_metric: false\nworld_size: 2\nsave_dir: !!python/object/apply:os.mkdir\n- ran\n\
    total_batch_size: 10\n";
const DATA: &str = "train: images/train\nval: images/val\nnames: [crate, pallet, no]\n";

/// A folder with `crates.yaml` and `crates-seg.yaml`.
fn models() -> Scratch {
    let text = fixture_text("yolov5/crates.yaml");
    let scratch = Scratch::with("crates.yaml", &text);
    scratch.write(
        "crates-seg.yaml",
        text.replace("Detect, [nc, anchors]", "Segment, [nc, anchors, 32, 128]"),
    );
    scratch
}

/// The answer for a shell script that holds `command`.
fn estimate(scratch: &Scratch, command: &str, words: &str) -> Value {
    scratch.write("run.sh", command);
    scratch.json(&format!("estimate run.sh {words}"))
}
