//! Settings given back in the form that they came in.

use crate::common::{Scratch, assert_contains, fixture_text};
use crate::ultralytics::{DATA, bytes, scratch};

#[test]
fn only_the_changed_values_are_edited() {
    let original = format!(
        "\u{feff}{}",
        fixture_text("ultralytics/args.yaml").replace('\n', "\r\n")
    );
    let scratch = Scratch::with("args.yaml", &original);
    scratch.json("apply args.yaml --batch 4 --gpus 2 --size 400 --no-amp --set model=yolo11s.pt --output new.yaml");
    let edits = [
        ("batch: 12", "batch: 8"),
        ("512", "416"),
        ("amp: true", "amp: false"),
        ("yolo11n.pt", "\"yolo11s.pt\""),
    ];
    let wanted = edits
        .iter()
        .fold(original, |text, (old, new)| text.replace(old, new));
    let device = scratch.read("new.yaml").lines().nth(7).unwrap().to_owned();
    assert_eq!(
        scratch.read("new.yaml"),
        wanted.replace("device: null", &device)
    );
    assert_eq!(scratch.json("estimate new.yaml")["batch"], 4);
}

#[test]
fn a_command_comes_back_as_a_command() {
    let saved = Scratch::new().json(
        "apply --command 'yolo train model=yolo11n.pt batch=-1 epochs=3' --batch 16 --set freeze=5",
    );
    assert_eq!(
        saved["command"],
        "yolo train model=yolo11n.pt batch=16 epochs=3 freeze=5"
    );
}

#[test]
fn a_bare_model_gets_a_command_and_stays_as_it_is() {
    let scratch = Scratch::with("yolov8s-own.yaml", fixture_text("ultralytics/own.yaml"));
    scratch.write("birds.yaml", DATA);
    let wanted = bytes(
        &scratch.json("estimate yolov8s-own.yaml birds.yaml --batch 6"),
        "required",
    );
    for output in ["run.yaml", "run.sh"] {
        let saved = scratch.json(&format!(
            "apply yolov8s-own.yaml birds.yaml --batch 6 --output {output}"
        ));
        assert_contains(
            saved["command"].as_str().unwrap(),
            &[
                "yolo train model=",
                "yolov8s-own.yaml",
                "birds.yaml",
                "batch=6",
            ],
        );
        assert_eq!(
            bytes(&scratch.json(&format!("estimate {output}")), "required"),
            wanted
        );
    }
    scratch.json("apply yolov8s-own.yaml --batch 6 --in-place");
    assert_eq!(
        scratch.read("yolov8s-own.yaml"),
        fixture_text("ultralytics/own.yaml")
    );
}

#[test]
fn plans_fit_and_keep_to_their_locks() {
    let scratch = scratch();
    let problem = "args.yaml --set model=yolo11m.pt --gpu 'GeForce GTX 1650'";
    let plans = scratch.json(&format!("fit {problem} --output fitted.yaml"));
    assert!(plans["plans"][0]["batch"].as_u64().unwrap() < 12);
    assert_eq!(
        scratch.json("estimate fitted.yaml --gpu 'GeForce GTX 1650'")["verdict"],
        "fits"
    );
    assert_contains(
        &scratch.read("fitted.yaml"),
        &["amp: true", "imgsz: 512", "yolo11m.pt"],
    );

    let locked = scratch.json(&format!("fit {problem} --lock batch --lock size"));
    let keys = locked["plans"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|plan| plan["changes"].as_array().unwrap());
    let keys: Vec<_> = keys.map(|change| change["key"].as_str().unwrap()).collect();
    assert!(
        keys.contains(&"model") && keys.iter().all(|key| ["model", "freeze"].contains(key)),
        "{keys:?}"
    );
}

#[test]
fn another_dataset_can_be_named() {
    let scratch = scratch();
    scratch.write("birds.yaml", DATA);
    scratch.json("apply args.yaml --set data=VOC.yaml --in-place");
    assert_eq!(scratch.json("estimate args.yaml")["classes"], 20);
}

#[test]
fn a_stock_name_and_a_dataset_make_a_whole_command() {
    let saved = Scratch::with("birds.yaml", DATA).json("apply yolo11n.pt birds.yaml --batch 4");
    assert_contains(
        saved["command"].as_str().unwrap(),
        &["yolo train model=yolo11n.pt batch=4 data=", "birds.yaml"],
    );
}

#[test]
fn a_stock_name_or_a_command_saved_as_yaml_is_a_file_of_arguments() {
    for input in [
        "yolo11n-seg.pt",
        "--command 'yolo segment train model=yolo11n-seg.pt batch=8'",
    ] {
        let scratch = Scratch::new();
        scratch.json(&format!("apply {input} --batch 4 --output run.yaml"));
        assert_contains(
            &scratch.read("run.yaml"),
            &["mode: train\n", "yolo11n-seg.pt", "batch: 4\n"],
        );
        assert_eq!(scratch.json("estimate run.yaml")["batch"], 4);
    }
}

#[test]
fn a_plan_promises_the_same_effective_batch_only_up_to_nbs() {
    let plans = |batch: u32| {
        scratch()
            .run(&format!(
                "fit args.yaml --batch {batch} --vram 3GB --lock size --lock model"
            ))
            .stdout
    };
    assert_contains(&plans(64), &["same effective batch"]);
    assert_contains(&plans(128), &["effective batch shrinks"]);
}
