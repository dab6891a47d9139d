//! YOLOv5 and YOLOv7.

use serde_json::{Value, json};

use crate::common::checkpoint::{archive, pickle};
use crate::common::{Scratch, assert_contains, fixture_text, notes_on};
use crate::unread::{assert_fits, assert_withheld, estimate};

fn with_flags(flags: &str) -> Value {
    estimate(
        &Scratch::with(
            "run.sh",
            format!("python train.py --weights yolov5n.pt --img 64 {flags}"),
        ),
        "run.sh",
    )
}

#[test]
fn a_flag_that_train_py_lacks_is_unread() {
    assert_withheld(
        &with_flags("--batch_size 64"),
        &["--batch_size at run.sh:1"],
    );
    assert_withheld(
        &with_flags("--fast=2 --rect True"),
        &["--fast at run.sh:1", "True at run.sh:1"],
    );
}

#[test]
fn abbreviations_and_the_flags_of_older_releases_are_read() {
    let answer = with_flags("--bat 4 --epoch 3 --worker 2 --save_period 1 --ndjson-file");
    assert_fits(&answer);
    assert_eq!(answer["batch"], 4);
}

#[test]
fn train_run_ignores_a_keyword_that_it_lacks() {
    let scratch = Scratch::with(
        "go.py",
        "import train\ntrain.run(weights='yolov5n.pt', imgsz=64, batch=4)\n",
    );
    let answer = estimate(&scratch, "go.py");
    assert_fits(&answer);
    assert_eq!(answer["batch"], 16);
    assert_contains(&notes_on(&answer, "batch"), &["ignores"]);
}

#[test]
fn a_hyp_file_that_is_not_found_is_unread_unless_it_is_stock() {
    assert_withheld(&with_flags("--hyp mine.yaml"), &["--hyp at run.sh:1"]);
    assert_fits(&with_flags("--hyp hyp.scratch-high.yaml"));
    assert_fits(&with_flags("--hyp data/hyp.scratch.yaml"));
}

#[test]
fn rect_assumes_square_files_and_says_so() {
    let answer = with_flags("--rect");
    assert_fits(&answer);
    assert_eq!(answer["input_size"], json!([64, 64]));
    let note = answer["notes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|note| note["key"] == "rect")
        .unwrap();
    assert_eq!(note["kind"], "assumption");
    assert_contains(
        note["text"].as_str().unwrap(),
        &["shapes of the image files", "A square"],
    );
}

#[test]
fn a_script_stops_at_the_head_of_another() {
    let scratch = Scratch::with("auxiliary.yaml", fixture_text("yolov7/auxiliary.yaml"));
    for (command, right_script) in [
        ("python train.py --cfg auxiliary.yaml", "with train_aux.py"),
        (
            "python train_aux.py --weights yolov7-tiny.pt",
            "with train.py",
        ),
        (
            "python segment/train.py --weights yolov5n.pt",
            "with train.py",
        ),
    ] {
        scratch.write("run.sh", command);
        assert_contains(
            &scratch.refusal("estimate run.sh"),
            &["run.sh:1", right_script],
        );
    }
}

#[test]
fn a_finished_run_cannot_be_resumed() {
    let model = json!({
        "nc": 2, "depth_multiple": 1.0, "width_multiple": 1.0, "anchors": [[8, 8, 16, 16]],
        "backbone": [[-1, 1, "Conv", [16, 3, 2]], [-1, 1, "Conv", [16, 3, 2]], [-1, 1, "Conv", [16, 3, 2]]],
        "head": [[[2], 1, "Detect", ["nc", "anchors"]]],
    });
    let scratch = Scratch::with("run.sh", "python train.py --resume exp/weights/last.pt");
    let save = |epoch: i32, optimizer: Value| {
        let checkpoint = json!({
            "epoch": epoch,
            "optimizer": optimizer,
            "model": {"new": "models.yolo DetectionModel", "state": {"yaml": model}},
            "opt": {"weights": "", "cfg": "own.yaml", "batch_size": 6, "imgsz": 64},
        });
        scratch.write("exp/weights/last.pt", archive(&pickle(&checkpoint)));
    };
    save(4, json!({"state": {}}));
    assert_eq!(estimate(&scratch, "run.sh")["batch"], 6);
    save(-1, Value::Null);
    assert_contains(
        &scratch.refusal("estimate run.sh"),
        &["run.sh:1", "nothing to resume", "--weights"],
    );
}
