//! MaskAL's file through the command line.

use serde_json::json;
use vramtune::document::Document;

use crate::common::{Scratch, assert_contains, fixture_text, notes_on};

const LARGE: &str = "COCO-InstanceSegmentation/mask_rcnn_X_101_32x8d_FPN_3x.yaml";
const SMALL: &str = "COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_3x.yaml";
const PRESET: &str = include_str!("../../../presets/maskal-laptop.yaml");

fn text() -> String {
    let rest = "classes: [tea, coffee, cocoa]\ntrain_batch_size: 2 # per step\nlearning_rate: 0.01\n\
                train_iterations_base: 1000\ndropout_probability: 0.25\n";
    format!("network_config: {LARGE}\npretrained_weights: {LARGE}\n{rest}")
}

fn project() -> Scratch {
    Scratch::with("maskAL.yaml", text())
}

#[test]
fn the_example_needs_a_lighter_backbone() {
    let scratch = Scratch::with("preset.yaml", PRESET);
    let answer = scratch.json("estimate preset.yaml");
    assert_eq!(
        (&answer["framework"], &answer["batch"], &answer["classes"]),
        (&json!("maskal"), &json!(1), &json!(3))
    );
    assert!(answer["required_bytes"].as_u64() > answer["available_bytes"].as_u64());
    assert_contains(
        &notes_on(&answer, "INPUT.MIN_SIZE_TRAIN"),
        &["No key of MaskAL", "shrinking the files"],
    );
    assert_eq!(
        scratch.json(&format!(
            "estimate preset.yaml --set network_config={SMALL}"
        ))["verdict"],
        "fits"
    );
}

/// The figures are from real training steps with MaskAL's heads on a CPU, under PyTorch 2.10.
#[test]
fn a_step_matches_the_real_trainer() {
    let network = "--set network_config=COCO-InstanceSegmentation/mask_rcnn_R_50_DC5_3x.yaml";
    let words = format!(
        "estimate maskAL.yaml --batch 1 --input 800x600 --objects 7 --phase train {network}"
    );
    let peak = |more| {
        project().json(&format!("{words} {more}"))["tensor_peak_bytes"]
            .as_u64()
            .unwrap()
    };
    assert_eq!(project().json(&words)["parameters"], 171_939_102);
    assert!(peak("").abs_diff(3_189_451_264) < 1 << 20);
    assert!(peak("--set dropout_probability=0") < peak(""));
}

#[test]
fn the_weights_move_with_the_network() {
    let scratch = project();
    scratch.json(&format!(
        "apply maskAL.yaml --set network_config={SMALL} --batch 1 --in-place"
    ));
    assert_eq!(
        scratch.read("maskAL.yaml"),
        text()
            .replace(LARGE, &format!("\"{SMALL}\""))
            .replace("2 #", "1 #")
    );

    let own = format!("estimate maskAL.yaml --set pretrained_weights={LARGE}");
    assert_contains(
        &notes_on(&scratch.json(&own), "pretrained_weights"),
        &["X_101_32x8d", "R_50"],
    );
}

#[test]
fn an_alias_of_the_batch_keeps_its_value() {
    let scratch = Scratch::with(
        "maskAL.yaml",
        text().replace("2 #", "&two 2 #") + "num_workers: *two\n",
    );
    scratch.json("apply maskAL.yaml --batch 1 --in-place");
    assert_contains(
        &scratch.read("maskAL.yaml"),
        &["train_batch_size: &two 1 #", "num_workers: 2\n"],
    );
}

#[test]
fn what_no_key_holds_is_given_as_code() {
    let scratch = project();
    assert_eq!(
        scratch.json("estimate maskAL.yaml --size 640x360")["input_size"],
        json!([640, 384])
    );
    let refusal = scratch.refusal("apply maskAL.yaml --size 640x360 --amp --in-place");
    assert_contains(
        &refusal,
        &[
            "maskAL.py",
            "cfg.INPUT.MAX_SIZE_TRAIN = 640",
            "cfg.SOLVER.AMP.ENABLED = True",
        ],
    );
    assert_eq!(scratch.read("maskAL.yaml"), text());
    assert_contains(
        &scratch.refusal("estimate maskAL.yaml --set SOLVER.IMS_PER_BATCH=1"),
        &["train_batch_size"],
    );
}

#[test]
fn the_checkouts_own_config_comes_first() {
    let scratch = project();
    scratch.write(
        &format!("configs/{LARGE}"),
        fixture_text("detectron2/pyramid.yaml"),
    );
    assert_eq!(
        scratch.json("estimate maskAL.yaml")["input_size"],
        json!([928, 576])
    );
    scratch.json("apply maskAL.yaml --batch 1 --output new.yaml");
    assert_eq!(scratch.json("estimate new.yaml")["batch"], 1);
}

#[test]
fn mistakes_are_named() {
    let scratch = Scratch::with("maskAL.yaml", text().replace(LARGE, "mine.yaml"));
    assert_contains(
        &scratch.refusal("estimate maskAL.yaml"),
        &["maskAL.yaml:1", "mine.yaml was not found"],
    );
    scratch.write("maskAL.yaml", text() + "INPUT:\n  MIN_SIZE_TRAIN: (360,)\n");
    let answer = scratch.json("estimate maskAL.yaml --gpus 2");
    assert_contains(&notes_on(&answer, "INPUT"), &["no effect"]);
    assert_contains(&notes_on(&answer, "cuda_visible_devices"), &["one process"]);
    assert_eq!(answer["batch"], 2);
}

#[test]
fn every_remedy_can_be_saved_and_reads_back() {
    let (scratch, mut random) = (project(), fastrand::Rng::with_seed(1));
    for _ in 0..8 {
        let mut document = Document::open(&[scratch.path("maskAL.yaml")]).unwrap();
        document.settings.keep_recipe = true;
        for knob in document
            .knobs()
            .unwrap()
            .into_iter()
            .filter(|knob| knob.remedy.is_some())
        {
            document
                .settings
                .assign(random.choice(knob.choices).unwrap().setting);
        }
        document
            .draft(&scratch.path("new.yaml"))
            .unwrap()
            .write()
            .unwrap();
        let (wanted, written) = (
            document.answer(None).unwrap(),
            Document::open(&[scratch.path("new.yaml")]).unwrap(),
        );
        assert_eq!(written.answer(None).unwrap().estimate, wanted.estimate);
        let rate = format!("learning_rate: {}\n", f64::from(wanted.batch * 5) / 1000.0);
        assert_contains(&scratch.read("new.yaml"), &[&rate]);
    }
}
