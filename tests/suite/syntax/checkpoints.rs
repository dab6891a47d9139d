//! Checkpoints are read as data.

use serde_json::{Value, json};

use crate::common::checkpoint::{MODEL, archive, pickle};
use crate::common::{self, Scratch, assert_contains};

fn trained() -> Value {
    let yaml: Value = serde_yaml::from_str(MODEL).unwrap();
    json!({
        "model": null,
        "ema": {"new": "ultralytics.nn.tasks DetectionModel", "state": {"yaml": yaml}},
        "train_args": {
            "task": "detect", "model": "birds.yaml", "batch": 6, "imgsz": 256, "optimizer": "SGD", "lr0": 1e-7,
            "data": {"call": "pathlib PosixPath", "arguments": ["sets", "no $(x).yaml"]},
        },
        "hook": {"call": "os system", "arguments": ["touch ran"]},
        "version": "8.4.190",
    })
}

#[test]
fn a_checkpoint_gives_the_run_of_its_model_and_arguments_and_runs_nothing() {
    let scratch = Scratch::with("birds.yaml", MODEL);
    let expected = scratch.json("estimate birds.yaml --batch 6 --size 256 --set optimizer=SGD");
    let header = [
        &b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19."[..],
        &pickle(&json!(1001)),
        &pickle(&json!({})),
    ];
    scratch.write("best.pt", archive(&pickle(&trained())));
    scratch.write(
        "old.pt",
        [header.concat(), pickle(&trained()), vec![0xff; 100]].concat(),
    );
    scratch.write("no extension", archive(&pickle(&trained())));
    for name in ["best.pt", "old.pt", "'no extension'"] {
        let answer = scratch.json(&format!("estimate {name}"));
        assert_eq!(
            (&answer["classes"], &answer["batch"]),
            (&json!(5), &json!(6))
        );
        assert_eq!(answer["required_bytes"], expected["required_bytes"]);
    }
    assert!(!scratch.path("ran").exists());
}

#[test]
fn saving_gives_a_command_and_never_touches_the_weights() {
    let bytes = archive(&pickle(&trained()));
    let scratch = Scratch::with("best.pt", &bytes);
    scratch.write("birds.yaml", MODEL);
    let command = scratch.json("apply best.pt --batch 2 --in-place")["command"]
        .as_str()
        .unwrap()
        .to_owned();
    let words = shell_words::split(&command).unwrap();
    assert!(
        ["batch=2", "data=sets/no $(x).yaml"]
            .iter()
            .all(|word| words.contains(&(*word).into())),
        "{command}"
    );
    assert_contains(
        &scratch.refusal("apply birds.yaml --classes 2 --output best.pt"),
        &["best.pt", "checkpoint"],
    );
    assert_eq!(std::fs::read(scratch.path("best.pt")).unwrap(), bytes);
}

#[test]
fn a_preset_gives_the_same_run_once_its_checkpoint_is_gone() {
    let scratch = Scratch::with("best.pt", archive(&pickle(&trained())));
    let expected = scratch.json("estimate best.pt");
    assert_eq!(scratch.run("preset best.pt --output kept.yaml").status, 0);
    std::fs::remove_file(scratch.path("best.pt")).unwrap();
    let answer = scratch.json("estimate kept.yaml");
    assert_eq!(answer["batch"], 6);
    assert_eq!(answer["required_bytes"], expected["required_bytes"]);
}

#[test]
fn weights_alone_ask_for_the_config() {
    let scratch = Scratch::with(
        "model_final.pth",
        archive(&pickle(&json!({"model": {"stem.weight": null}}))),
    );
    assert_contains(
        &scratch.refusal("estimate model_final.pth"),
        &["model_final.pth", "which model", "config"],
    );
}

#[test]
fn broken_checkpoints_are_refused_by_name() {
    let whole = archive(&pickle(&trained()));
    // A model whose `yaml` is a list that holds itself twice.
    let cycle = b"\x80\x02}X\x05\0\0\0modelca\nb\n)\x81}X\x04\0\0\0yaml]q\x01(h\x01h\x01esbs.";
    let endless_text = b"\x80\x04\x8d\xff\xff\xff\xff\xff\xff\xff\x7f.";
    let scratch = Scratch::new();
    for bytes in [
        whole[..whole.len() / 2].to_vec(),
        archive(cycle),
        archive(endless_text),
        archive(b"\x80\x02e."),
    ] {
        scratch.write("last.pt", bytes);
        assert_contains(
            &scratch.refusal("estimate last.pt"),
            &["last.pt", "checkpoint"],
        );
    }
}

#[test]
fn no_damage_to_a_pickle_crashes_the_reader() {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(5));
    for _ in 0..60 {
        let mut bytes = pickle(&trained());
        let at = random.usize(..bytes.len());
        bytes[at] = random.u8(..);
        scratch.write("last.pt", archive(&bytes));
        let outcome = scratch.run("estimate last.pt");
        assert!(
            outcome.status == 0 || outcome.status == 2 && outcome.stderr.contains("last.pt"),
            "{}",
            outcome.stderr
        );
    }
}

#[test]
fn a_checkpoint_finds_its_data_file_where_the_run_was_started() {
    let mut run = trained();
    run["train_args"]["data"] = "birds.yaml".into();
    let scratch = Scratch::with("runs/detect/train/weights/best.pt", archive(&pickle(&run)));
    scratch.write(
        "birds.yaml",
        "train: images\nval: images\nnames: [a, b, c, d, e, f, g, h, i, j, k]\n",
    );
    let mut command = scratch.command("estimate best.pt --json");
    let answer =
        common::Outcome::of(command.current_dir(scratch.path("runs/detect/train/weights"))).json();
    assert_eq!(answer["classes"], 11);
}
