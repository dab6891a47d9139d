use std::fs;

use serde_json::{Value, json};

use crate::common::{Scratch, assert_contains, fixture_text, python};
use crate::detectron2::{CHILD, MASK_RCNN, on_zoo, project};

#[test]
fn an_inherited_value_becomes_an_override() {
    let scratch = project();
    scratch.json(
        "apply mine/child.yaml --batch 2 --classes 5 --set MODEL.BACKBONE.FREEZE_AT=3 --in-place",
    );
    let edited = CHILD.replace(
        "2  # no background\n",
        "5  # no background\n  BACKBONE:\n    FREEZE_AT: 3\n",
    );
    assert_eq!(
        scratch.read("mine/child.yaml"),
        edited + "SOLVER:\n  IMS_PER_BATCH: 2\n"
    );
    assert_eq!(
        scratch.read("base/pyramid.yaml"),
        fixture_text("detectron2/pyramid.yaml")
    );
}

#[test]
fn the_base_still_resolves_from_another_folder() {
    let scratch = project();
    scratch.write("far/away/keep", "");
    scratch.json("apply mine/child.yaml --amp --output far/away/new.yaml");
    assert_contains(
        &scratch.read("far/away/new.yaml"),
        &["_BASE_: \"../../base/pyramid.yaml\"\n"],
    );
    assert_eq!(
        scratch.json("estimate far/away/new.yaml"),
        scratch.json("estimate mine/child.yaml --amp")
    );
}

#[test]
fn a_base_is_never_overwritten() {
    assert_contains(
        &project().refusal("apply mine/child.yaml --batch 2 --output base/pyramid.yaml"),
        &["The run reads this file"],
    );
}

#[test]
fn an_alias_keeps_the_old_value() {
    let scratch = project();
    scratch.json("apply dumped.yaml --size 300 --in-place");
    let parts = [
        "MIN_SIZE_TRAIN: &id001 [250, 300]\n",
        "MAX_SIZE_TRAIN: 500\n",
        "MIN_SIZES: [500, 600]\n",
    ];
    assert_contains(&scratch.read("dumped.yaml"), &parts);
}

#[test]
fn a_backbone_brings_its_weights() {
    let scratch = on_zoo("mask_rcnn_X_101_32x8d_FPN_3x");
    scratch.json("apply config.yaml --set backbone=R_50 --in-place");
    assert_contains(
        &scratch.read("config.yaml"),
        &["MSRA/R-50.pkl", "STRIDE_IN_1X1: True", "[1.0, 1.0, 1.0]"],
    );
    let wanted = on_zoo(MASK_RCNN).json("estimate config.yaml");
    assert_eq!(
        scratch.json("estimate config.yaml")["required_bytes"],
        wanted["required_bytes"]
    );

    let scratch = project();
    scratch.json("apply mine/child.yaml --set MODEL.RESNETS.DEPTH=50 --in-place");
    assert_contains(&scratch.read("mine/child.yaml"), &["MSRA/R-50.pkl"]);
}

#[test]
fn several_gpus_share_one_total() {
    let scratch = project();
    let saved = scratch.json("apply mine/child.yaml --batch 3 --gpus 4 --in-place");
    assert_contains(&scratch.read("mine/child.yaml"), &["IMS_PER_BATCH: 12"]);
    assert_contains(saved["command"].as_str().unwrap(), &["--num-gpus 4"]);
}

#[test]
fn a_fixed_input_cannot_be_saved() {
    assert_contains(
        &project().refusal("apply dumped.yaml --input 640x360 --in-place"),
        &["--size WxH"],
    );
}

#[test]
fn a_windows_file_keeps_its_mark_and_line_ends() {
    let (scratch, windows) = (project(), |text: &str| {
        format!("\u{feff}{}", text.replace('\n', "\r\n"))
    });
    scratch.write("mine/child.yaml", windows(CHILD.trim_end()));
    scratch.json("apply mine/child.yaml --batch 2 --in-place");
    assert_eq!(
        scratch.read("mine/child.yaml"),
        windows(&format!("{CHILD}SOLVER:\n  IMS_PER_BATCH: 2"))
    );
}

/// A preset that asks for half the batch with the recipe kept.
fn halving(scratch: &Scratch, config: &str, batch: u32) {
    let files = format!("files: [{{path: {config}, text: ''}}]");
    scratch.write(
        "half.yaml",
        format!("vramtune_preset: 1\nsettings: {{batch: {batch}, keep_recipe: true}}\n{files}\n"),
    );
}

#[test]
fn keeping_the_recipe_scales_the_schedule() {
    let scratch = project();
    halving(&scratch, "base/pyramid.yaml", 4);
    scratch.json("apply half.yaml --output new.yaml");
    let solver = "{CHECKPOINT_PERIOD: 10000, IMS_PER_BATCH: 4, BASE_LR: 0.005, MAX_ITER: 12000, \
                  STEPS: [8000, 10000], WARMUP_ITERS: 400}";
    assert_contains(&scratch.read("new.yaml"), &[solver]);
}

#[test]
#[ignore = "needs Python with fvcore and yacs"]
fn the_real_loader_reads_what_is_written() {
    let scratch = project();
    fs::create_dir(scratch.path("out")).unwrap();
    let folder = "runs/caf\u{e9} #1: \"x\"";
    for (config, batch, rate, sizes) in [
        ("mine/child.yaml", 1, 0.00125, json!([200, 240, 280])),
        ("base/pyramid.yaml", 4, 0.005, json!([200, 240, 280])),
        ("dumped.yaml", 2, 0.0005, json!([233, 280])),
    ] {
        halving(&scratch, config, batch);
        let text = shell_words::quote(&format!("OUTPUT_DIR='{folder}'")).into_owned();
        scratch
            .json(&format!("apply half.yaml --size 280 --amp --set SOLVER.GAMMA=1 --set {text} --output out/new.yaml"));
        let script = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/suite/detectron2/load.py"
        );
        let output = python()
            .arg(script)
            .arg(scratch.path("out/new.yaml"))
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let cfg: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(
            (&cfg["SOLVER"]["IMS_PER_BATCH"], &cfg["SOLVER"]["BASE_LR"]),
            (&json!(batch), &json!(rate))
        );
        assert_eq!(
            (&cfg["SOLVER"]["AMP"]["ENABLED"], &cfg["OUTPUT_DIR"]),
            (&json!(true), &json!(folder))
        );
        assert_eq!(cfg["INPUT"]["MIN_SIZE_TRAIN"], sizes);
        assert_eq!(
            cfg["MODEL"]["FPN"]["IN_FEATURES"],
            json!(["res3", "res4", "res5"])
        );
    }
}
