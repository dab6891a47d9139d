//! The forms that settings come in.

use serde_json::json;

use crate::common::{Scratch, assert_contains, fixture_text, notes_on};
use crate::ultralytics::{DATA, bytes, estimate, scratch};

#[test]
fn every_form_gives_the_same_run() {
    let scratch = scratch();
    scratch.write(
        "train.py",
        "from ultralytics import YOLO\nYOLO('yolo11n.pt').train(batch=12, imgsz=512, optimizer='SGD')\n",
    );
    let wanted = bytes(&estimate(""), "required");
    for input in [
        "--command 'yolo detect train model=yolo11n.pt batch=12 imgsz=500 optimizer=sgd'",
        "--command 'yolo cfg=args.yaml'",
        "train.py",
        "yolo11n.pt --batch 12 --size 512 --set optimizer=SGD",
    ] {
        let answer = scratch.json(&format!("estimate {input}"));
        assert_eq!(
            (&answer["framework"], bytes(&answer, "required")),
            (&json!("ultralytics"), wanted),
            "{input}"
        );
    }
}

#[test]
fn the_batch_is_shared_between_devices() {
    for device in ["0,1", "[0,1]", "cuda:0,cuda:1"] {
        assert_eq!(
            estimate(&format!("--set device={device}"))["batch"],
            6,
            "{device}"
        );
    }
    assert_contains(
        &scratch().refusal("estimate args.yaml --gpus 16"),
        &["args.yaml:6", "too few"],
    );
}

#[test]
fn the_data_file_gives_the_classes() {
    assert_contains(&notes_on(&estimate(""), "data"), &["own 80 classes"]);
    assert_eq!(estimate("--set data=VisDrone.yaml")["classes"], 10);
    assert_eq!(
        estimate("--set data=coco-birds.yaml --set model=yolo11n-obb.pt --classes 4")["classes"],
        4
    );
    let scratch = scratch();
    scratch.write("elsewhere/other.yaml", DATA);
    assert_eq!(
        scratch.json("estimate args.yaml elsewhere/other.yaml")["classes"],
        3
    );
    scratch.write("birds.yaml", DATA);
    assert_eq!(scratch.json("estimate args.yaml")["classes"], 3);
    assert_eq!(
        scratch.json("estimate args.yaml --set single_cls=True")["classes"],
        1
    );
    assert_contains(
        &scratch.refusal("estimate birds.yaml"),
        &["3 classes", "model"],
    );
}

#[test]
fn a_model_file_is_followed_and_its_name_selects_the_scale() {
    let scratch = scratch();
    scratch.write("yolov8-own.yaml", fixture_text("ultralytics/own.yaml"));
    let parameters = |input: &str| {
        scratch.json(&format!("estimate {input}"))["parameters"]
            .as_u64()
            .unwrap()
    };
    assert_eq!(
        parameters("args.yaml --set model=yolov8n-own.yaml"),
        parameters("yolov8-own.yaml")
    );
    assert!(parameters("args.yaml --set model=yolov8s-own.yaml") > parameters("yolov8-own.yaml"));
}

#[test]
fn a_model_that_is_not_known_is_asked_for() {
    let scratch = Scratch::with(
        "args.yaml",
        fixture_text("ultralytics/args.yaml").replace("yolo11n.pt", "weights/best.pt"),
    );
    assert_contains(
        &scratch.refusal("estimate args.yaml"),
        &["args.yaml:3", "weights/best.pt", "--set model="],
    );
    assert_eq!(
        scratch.json("estimate args.yaml --set model=yolo11n.pt")["batch"],
        12
    );
    scratch.write("own.yaml", fixture_text("ultralytics/own.yaml"));
    let answer = scratch.json("estimate own.yaml args.yaml");
    assert_eq!(answer["classes"], 5);
    assert_contains(
        &notes_on(&answer, "model"),
        &["weights/best.pt", "own.yaml"],
    );
    assert_contains(
        &scratch.refusal("estimate own.yaml --set model=yolo11q.pt"),
        &["yolo11q.pt"],
    );
}

#[test]
fn published_weights_pass_their_size_on() {
    let side = |model: &str| {
        Scratch::new().json(&format!(
            "estimate --command 'yolo train model={model} batch=2'"
        ))["input_size"][0]
            .clone()
    };
    assert_eq!(
        [
            side("yolo11n-obb.pt"),
            side("yolo11n-obb.yaml"),
            side("yolo11n-cls.yaml")
        ],
        [1024, 640, 224]
    );
    assert_contains(
        &notes_on(&estimate("--set model=yolov5n.pt"), "model"),
        &["yolov5nu.pt"],
    );
}

#[test]
fn bad_values_are_refused_with_their_line() {
    for (old, new, parts) in [
        ("batch: 12", "batch: many", ["args.yaml:6", "batch"]),
        ("imgsz: 512", "imgsz: [0, 2]", ["args.yaml:7", "imgsz"]),
        (
            "optimizer: SGD",
            "optimizer: Lion",
            ["args.yaml:9", "MuSGD"],
        ),
        (
            "multi_scale: 0.0",
            "multi_scale: 1.5",
            ["args.yaml:12", "0 to 1"],
        ),
        ("freeze: null", "freeze: 99", ["freeze", "nothing to train"]),
        ("mode: train", "mode: val", ["`val`", "training run"]),
    ] {
        let scratch = Scratch::with(
            "args.yaml",
            fixture_text("ultralytics/args.yaml").replace(old, new),
        );
        assert_contains(&scratch.refusal("estimate args.yaml"), &parts);
    }
    assert_contains(
        &scratch().refusal("estimate args.yaml --set bacth=4"),
        &["bacth"],
    );
    assert_contains(
        &scratch().refusal("estimate args.yaml --trainer-version v7.0"),
        &["8.3.140"],
    );
}
