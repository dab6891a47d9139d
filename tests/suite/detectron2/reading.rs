use serde_json::json;

use crate::common::{Outcome, Scratch, assert_contains, fixture_text, notes_on};
use crate::detectron2::{CHILD, MASK_RCNN, on_zoo, project};

#[test]
fn a_child_overrides_its_base_and_the_defaults() {
    let answer = project().json("estimate mine/child.yaml");
    assert_eq!(
        (&answer["framework"], &answer["model"]),
        (&json!("detectron2"), &json!("Mask R-CNN R101-FPN"))
    );
    assert_eq!(
        (&answer["batch"], &answer["classes"]),
        (&json!(8), &json!(2))
    );
    assert_eq!(answer["input_size"], json!([928, 576]));
    assert_contains(
        &notes_on(&answer, "INPUT.MIN_SIZE_TRAIN"),
        &["upwards too", "400 to 560"],
    );
}

#[test]
fn a_dump_gives_the_classes_of_its_own_architecture() {
    let answer = project().json("estimate dumped.yaml");
    assert_eq!(
        (&answer["classes"], &answer["input_size"]),
        (&json!(9), &json!([1024, 608]))
    );
    assert_eq!(notes_on(&answer, "MODEL.ROI_HEADS.NUM_CLASSES"), "");
}

#[test]
fn the_eval_tag_counts_as_the_list_that_it_gives() {
    let scratch = project();
    let parameters =
        |words| scratch.json(&format!("estimate base/pyramid.yaml {words}"))["parameters"].clone();
    assert_eq!(
        parameters(""),
        parameters("--set MODEL.ANCHOR_GENERATOR.SIZES=[[1,2]]")
    );
    assert_ne!(
        parameters(""),
        parameters("--set MODEL.ANCHOR_GENERATOR.SIZES=[[1]]")
    );
}

#[test]
fn later_bases_win() {
    let scratch = project();
    scratch.write("small.yaml", "SOLVER:\n  IMS_PER_BATCH: 3\n");
    scratch.write("both.yaml", "_BASE_: [base/pyramid.yaml, small.yaml]\n");
    assert_eq!(scratch.json("estimate both.yaml")["batch"], 3);
}

#[test]
fn a_missing_base_is_named_and_can_be_given() {
    let scratch = Scratch::with("child.yaml", CHILD);
    assert_contains(
        &scratch.refusal("estimate child.yaml"),
        &["child.yaml:2", "Give pyramid.yaml"],
    );
    scratch.write(
        "elsewhere/pyramid.yaml",
        fixture_text("detectron2/pyramid.yaml"),
    );
    for files in [
        "child.yaml elsewhere/pyramid.yaml",
        "elsewhere/pyramid.yaml child.yaml",
    ] {
        assert_eq!(scratch.json(&format!("estimate {files}"))["classes"], 2);
    }
}

#[test]
fn an_installed_zoo_comes_before_the_description() {
    let scratch = on_zoo(MASK_RCNN);
    let described = scratch.json("estimate config.yaml");
    assert_contains(
        &notes_on(&described, "_BASE_"),
        &["was not found", "model zoo"],
    );
    assert_eq!(described["classes"], 80);

    let package = "env/lib/python3.12/site-packages/detectron2";
    scratch.write(&format!("{package}/__init__.py"), "");
    scratch.write(
        &format!("{package}/model_zoo/configs/{MASK_RCNN}.yaml"),
        fixture_text("detectron2/pyramid.yaml"),
    );
    let installed = Outcome::of(
        scratch
            .command("estimate config.yaml --json")
            .env("VIRTUAL_ENV", scratch.path("env")),
    );
    assert_eq!(installed.json()["classes"], 4);
    assert_contains(&notes_on(&installed.json(), "_BASE_"), &["site-packages"]);
}

#[test]
fn what_the_trainer_would_refuse_is_refused_with_its_line() {
    for (text, parts) in [
        (
            "SOLVER:\n  IMS_PER_BACH: 2\n",
            &[":2", "write SOLVER.IMS_PER_BATCH"][..],
        ),
        (
            "MODEL:\n  FREEZE_AT: 2\n",
            &[":2", "write MODEL.BACKBONE.FREEZE_AT"],
        ),
        (
            "MODEL: {}\nINPUT:\n  MIN_SIZE_TRAIN: (800)\n",
            &[":3", "(800,)"],
        ),
        ("SOLVER:\n  BASE_LR: 1\n", &[":2", "decimal point"]),
        ("SOLVER:\n  MAX_ITER: 90 * 1000\n", &[":2", "whole number"]),
        ("SOLVER:\n  AMP: true\n", &[":2", "SOLVER.AMP"]),
        ("MODEL:\n  RESNETS.DEPTH: 50\n", &[":2", "dot"]),
        (
            "MODEL:\n  RESNETS:\n    DEPTH: 18\n",
            &["RES2_OUT_CHANNELS", "64"],
        ),
        (
            "MODEL:\n  BACKBONE:\n    NAME: build_swin_backbone\n",
            &[":3", "build_swin_backbone"],
        ),
        ("MODEL:\n  RPN:\n    IN_FEATURES: [p2]\n", &[":3", "p2"]),
        (
            "MODEL:\n  WEIGHTS: !!python/object/apply:os.getcwd []\n",
            &[":2", "would run Python"],
        ),
        (
            "MODEL:\n  PIXEL_STD: !!python/object/apply:eval ['open(\"x\")']\n",
            &[":2", "without running"],
        ),
        ("_BASE_: bad.yaml\n", &[":1", "back to itself"]),
        ("MODEL:\n\tMASK_ON: true\n", &[":2", "not valid YAML"]),
    ] {
        assert_contains(
            &Scratch::with("bad.yaml", text).refusal("estimate bad.yaml"),
            parts,
        );
    }
}

#[test]
fn keys_without_effect_are_pointed_out() {
    let scratch = on_zoo("COCO-Detection/retinanet_R_50_FPN_1x");
    let more = "SOLVER:\n  IMS_PER_BATCH: 2\nMODEL:\n  ROI_HEADS:\n    NUM_CLASSES: 3\nSOLVER:\n  BASE_LR: 0.1\n";
    scratch.write("config.yaml", scratch.read("config.yaml") + more);
    let answer = scratch.json("estimate config.yaml");
    assert_eq!(
        (&answer["batch"], &answer["classes"]),
        (&json!(16), &json!(80))
    );
    assert_contains(&notes_on(&answer, "SOLVER"), &["config.yaml:2", "line 7"]);
    assert_contains(
        &notes_on(&answer, "MODEL.ROI_HEADS.NUM_CLASSES"),
        &["no effect", "MODEL.RETINANET.NUM_CLASSES"],
    );
}
