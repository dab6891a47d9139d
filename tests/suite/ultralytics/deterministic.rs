//! Deterministic algorithms make bilinear resizing take several times its result.

use serde_json::json;

use crate::ultralytics::{bytes, estimate, scratch};

const PLAIN: &str = "--set deterministic=False";
const MIB: f64 = (1 << 20) as f64;

fn required(settings: &str) -> f64 {
    bytes(&estimate(settings), "required")
}

#[test]
fn saved_masks_take_seven_times_their_size_and_a_plan_turns_that_off() {
    let run = "--set model=yolo11n-seg.pt --set save_json=True --harmless save_json --batch 1 --size 1280 --objects 2 --gpu T4 --vram 10GB";
    let masks = 300.0 * 1280.0 * 1280.0 * 4.0;
    let peak = |settings: &str| {
        bytes(
            &estimate(&format!("{run} --phase eval {settings}")),
            "tensor_peak",
        )
    };
    let added = (peak("--torch 2.11") - peak(&format!("--torch 2.11 {PLAIN}"))) / masks;
    assert!((5.5..=6.0).contains(&added), "{added}");

    let verdict = |settings: &str| estimate(&format!("{run} {settings}"))["verdict"].clone();
    assert_eq!(
        ["--torch 2.1", "--torch 2.15", ""].map(verdict),
        ["out-of-memory"; 3]
    );
    assert_eq!(
        ["--torch 2.0", "--torch 2.16", PLAIN].map(verdict),
        ["fits"; 3]
    );

    let plans = scratch().json(&format!("fit args.yaml {run}"));
    let changes = plans["plans"][0]["changes"].as_array().unwrap();
    let moves: Vec<_> = changes
        .iter()
        .map(|change| json!([change["key"], change["to"]]))
        .collect();
    assert_eq!(moves, [json!(["deterministic", "False"])]);
}

/// A whole step on PyTorch 2.11's `meta` device takes 202 MiB more for each image.
#[test]
fn the_mask_loss_resizes_its_prototypes() {
    let run = "--set model=yolo11n-seg.pt --set mask_ratio=1 --batch 4 --size 640 --objects 2 --no-amp --phase train";
    let peak = |settings: &str| {
        bytes(
            &estimate(&format!("{run} --torch 2.11 {settings}")),
            "tensor_peak",
        )
    };
    let added = (peak("") - peak(PLAIN)) / 4.0 / MIB;
    assert!((170.0..230.0).contains(&added), "{added}");
}

#[test]
fn multi_scale_resizes_the_images() {
    // With most layers frozen, the resize is the peak.
    let run = "--set multi_scale=0.5 --set freeze=23 --batch 16 --size 640 --objects 1 --classes 1 --phase train";
    let images = 16.0 * 3.0 * 960.0 * 960.0 * 4.0;
    assert!(bytes(&estimate(run), "tensor_peak") > 7.0 * images);
    assert!(required(&format!("{run} {PLAIN}")) < required(run));
}

#[test]
fn plans_leave_it_on_where_nothing_is_resized() {
    let plans = scratch().json("fit args.yaml --batch 64 --gpu T4 --vram 5GB --torch 2.11");
    let plans = plans["plans"].as_array().unwrap();
    let mut changes = plans
        .iter()
        .flat_map(|plan| plan["changes"].as_array().unwrap())
        .peekable();
    assert!(changes.peek().is_some());
    assert!(changes.all(|change| change["key"] != "deterministic"));
}
