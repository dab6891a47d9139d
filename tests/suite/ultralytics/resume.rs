//! `resume` takes the run from a checkpoint, as each release does.

use serde_json::{Value, json};

use crate::common::checkpoint::{MODEL, archive, pickle};
use crate::common::{Scratch, assert_contains, notes_on};
use crate::ultralytics::unread_keys;

/// A run of 6 images of 256 pixels, as a checkpoint that was `stopped` and as one that has `finished`.
fn checkpoints() -> Scratch {
    let yaml: Value = serde_yaml::from_str(MODEL).unwrap();
    let scratch = Scratch::new();
    for (folder, epoch, optimizer) in [
        ("stopped", 4, json!({"state": {}})),
        ("finished", -1, Value::Null),
    ] {
        let checkpoint = json!({
            "epoch": epoch,
            "optimizer": optimizer,
            "ema": {"new": "ultralytics.nn.tasks DetectionModel", "state": {"yaml": yaml}},
            "train_args": {"task": "detect", "model": "birds.yaml", "batch": 6, "imgsz": 256, "sparse": false},
            "version": "8.4.190",
        });
        scratch.write(&format!("{folder}/last.pt"), archive(&pickle(&checkpoint)));
    }
    scratch
}

fn command(words: &str, release: &str) -> String {
    format!("estimate --command 'yolo train {words}' --trainer-version {release}")
}

#[test]
fn an_unfinished_checkpoint_gives_the_arguments() {
    let scratch = checkpoints();
    for words in [
        "resume model=stopped/last.pt",
        "model=yolo11n.yaml resume=stopped/last.pt multi_scale=0.5",
    ] {
        let answer = scratch.json(&command(words, "8.4.190"));
        assert_eq!(
            [
                &answer["batch"],
                &answer["input_size"][0],
                &answer["classes"]
            ],
            [6, 256, 5],
            "{words}"
        );
        assert!(unread_keys(&answer).is_empty());
    }
}

#[test]
fn the_release_decides_what_the_call_may_change() {
    let scratch = checkpoints();
    let words = "resume model=stopped/last.pt batch=12 device=0,1";
    let batches = ["8.0.150", "8.1.40", "8.1.41"]
        .map(|release| scratch.json(&command(words, release))["batch"].clone());
    assert_eq!(batches, [6, 12, 6]);
    // The path was replaced by the model's own, and a YAML has none.
    let old = scratch.json(&command(
        "model=yolo11n.yaml imgsz=64 resume=stopped/last.pt",
        "8.4.28",
    ));
    assert_eq!([&old["batch"], &old["classes"]], [16, 80]);
}

#[test]
fn a_finished_checkpoint_starts_a_new_run_or_stops_the_trainer() {
    let scratch = checkpoints();
    let answer = scratch.json(&command("resume model=finished/last.pt", "8.4.29"));
    assert_eq!([&answer["batch"], &answer["input_size"][0]], [16, 256]);
    assert_contains(&notes_on(&answer, "resume"), &["new run"]);
    assert_contains(
        &scratch.refusal(&command("resume model=finished/last.pt", "8.4.28")),
        &["finished"],
    );
    assert_contains(
        &scratch.refusal(&command("resume=finished/last.pt", "8.4.190")),
        &["finished"],
    );

    scratch.write(
        "args.yaml",
        "model: finished/last.pt\nresume: finished/last.pt\nbatch: 3\nimgsz: 64\nnbs: 64\n",
    );
    assert_eq!(scratch.json("estimate args.yaml")["batch"], 3);
}

#[test]
fn a_checkpoint_that_is_not_here_is_unread() {
    let answer = Scratch::new().json(&command(
        "model=yolo11n.pt imgsz=64 resume=runs/last.pt",
        "8.4.190",
    ));
    assert_eq!(unread_keys(&answer), ["resume"]);
}
