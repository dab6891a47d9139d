//! A command trains on the dataset that the estimate was made for.

use crate::common::{Scratch, assert_contains, fixture_text};

fn with_labels() -> Scratch {
    let scratch = Scratch::with("birds/labels/train/1.txt", "1 0.5 0.5 0.1 0.1\n");
    scratch.write("birds/images/train/1.jpg", "");
    scratch.write("own.yaml", fixture_text("ultralytics/own.yaml"));
    scratch.write("small.yaml", fixture_text("yolov7/small.yaml"));
    scratch
}

const INPUTS: [&str; 7] = [
    "yolo11n.pt birds",
    "yolo11n.pt --dataset birds",
    "own.yaml birds --in-place",
    "yolov5n.pt birds",
    "small.yaml --dataset birds --in-place",
    "--command 'yolo train model=yolo11n.pt data=coco8.yaml' birds",
    "--command 'python train.py --weights yolov7.pt --data data/coco.yaml' --dataset birds",
];

#[test]
fn the_command_names_the_data_file_in_the_folder() {
    let scratch = with_labels();
    let data = scratch.write(
        "birds/data.yaml",
        "train: images/train\nval: images/train\nnames: [tit, wren]\n",
    );
    for input in INPUTS {
        let saved = scratch.json(&format!("apply {input} --batch 2"));
        let words = shell_words::split(saved["command"].as_str().unwrap())
            .unwrap()
            .join("=");
        let named = words
            .split("data=")
            .nth(1)
            .unwrap()
            .split('=')
            .next()
            .unwrap();
        assert_eq!(
            std::fs::canonicalize(named).unwrap(),
            data.canonicalize().unwrap(),
            "{input}"
        );
    }
    let elsewhere = "yolo train model=yolo11n.pt data=/content/birds/data.yaml batch=2";
    assert_eq!(
        scratch.json(&format!("apply --command '{elsewhere}' --dataset birds"))["command"],
        elsewhere
    );
}

#[test]
fn without_a_data_file_there_is_no_command() {
    let scratch = with_labels();
    for input in INPUTS {
        let saved = scratch.json(&format!("apply {input} --batch 2"));
        assert!(saved["command"].is_null(), "{input}");
        assert_contains(
            saved["warnings"][0].as_str().unwrap(),
            &["birds has no data YAML"],
        );
    }
    assert_contains(
        &scratch.refusal("apply yolo11n.pt birds --output run.sh"),
        &["no data YAML"],
    );
}
