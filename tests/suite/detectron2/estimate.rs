use serde_json::{Value, json};

use crate::common::{Scratch, assert_contains, bytes};
use crate::detectron2::{MASK_RCNN, on_zoo, project};

fn peak(scratch: &Scratch, words: &str) -> u64 {
    bytes(
        &scratch.json(&format!("estimate config.yaml {words}")),
        "tensor_peak_bytes",
    )
}

/// Each line has a zoo model and flags, with the parameters and the peak of live tensors that Detectron2 0.6 showed
/// in real training steps on a CPU, under PyTorch 2.10 and with the RoI sampler full.
#[test]
fn steps_match_the_real_trainer() {
    for line in crate::common::fixture_text("detectron2/traced.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let words = format!(
            "estimate config.yaml --phase train --torch 2.10 {}",
            case["flags"].as_str().unwrap()
        );
        let answer = on_zoo(case["model"].as_str().unwrap()).json(&words);
        assert_eq!(answer["parameters"], case["parameters"], "{line}");
        let (given, traced) = (
            bytes(&answer, "tensor_peak_bytes"),
            bytes(&case, "tensor_peak_bytes"),
        );
        assert!(given.abs_diff(traced) < traced / 100, "{given} for {line}");
    }
}

#[test]
fn the_batch_is_shared_between_gpus() {
    let scratch = on_zoo(MASK_RCNN);
    let (alone, shared) = (
        scratch.json("estimate config.yaml --batch 2"),
        scratch.json("estimate config.yaml --gpus 8"),
    );
    assert_eq!(shared["batch"], 2);
    // The buckets hold every trained parameter once more.
    assert_eq!(
        (bytes(&shared, "tensor_peak_bytes") - bytes(&alone, "tensor_peak_bytes")) >> 20,
        168
    );
    assert_contains(
        &scratch.refusal("estimate config.yaml --gpus 3"),
        &["IMS_PER_BATCH", "3 GPUs"],
    );
    assert_eq!(
        scratch.json("estimate config.yaml --gpus 3 --set SOLVER.REFERENCE_WORLD_SIZE=4")["batch"],
        4
    );
}

#[test]
fn the_input_is_the_worst_padded_batch() {
    let scratch = on_zoo(MASK_RCNN);
    for (words, size) in [
        ("", [1344, 800]),
        ("--size 400", [672, 416]),
        ("--size 640x360", [640, 384]),
        ("--set DATALOADER.ASPECT_RATIO_GROUPING=False", [1344, 1344]),
        (
            "--set DATALOADER.ASPECT_RATIO_GROUPING=False --batch 1",
            [1344, 800],
        ),
        ("--set INPUT.CROP.ENABLED=True", [1344, 896]),
    ] {
        assert_eq!(
            scratch.json(&format!("estimate config.yaml {words}"))["input_size"],
            json!(size),
            "{words}"
        );
    }
    assert_eq!(
        on_zoo("faster_rcnn_R_50_C4_1x").json("estimate config.yaml")["input_size"],
        json!([1333, 800])
    );
}

#[test]
fn mixed_precision_saves_and_old_pytorch_costs() {
    let scratch = on_zoo(MASK_RCNN);
    let full = peak(&scratch, "--batch 4");
    assert!((full / 2..full * 3 / 4).contains(&peak(&scratch, "--batch 4 --amp")));
    // Before 1.10 the mask head's five ReLUs keep their inputs too: 784 MiB for 512 foreground RoIs.
    assert!(
        peak(&scratch, "--batch 4 --torch 1.9")
            > peak(&scratch, "--batch 4 --torch 1.10") + (700 << 20)
    );
}

#[test]
fn evaluation_can_hold_the_peak() {
    let scratch = on_zoo(MASK_RCNN);
    let words = "estimate config.yaml --batch 1 --vram 4GiB --set INPUT.MIN_SIZE_TEST=3000 --set INPUT.MAX_SIZE_TEST=5000";
    let answer = scratch.json(words);
    assert_eq!(
        (&answer["verdict"], &answer["peak_phase"]),
        (&json!("out-of-memory"), &json!("eval"))
    );
    assert_eq!(
        scratch.json(&format!("{words} --phase train"))["verdict"],
        "fits"
    );
    let unresized = scratch.json("estimate config.yaml --set INPUT.MIN_SIZE_TEST=0");
    assert_contains(
        unresized["unread"][0]["text"].as_str().unwrap(),
        &["INPUT.MIN_SIZE_TEST", "original size"],
    );
}

#[test]
fn a_crowded_image_ends_retinanet_but_not_an_rpn() {
    let words = "--batch 1 --mean-objects 100 --vram 4GiB";
    let dense = project().json(&format!("estimate dumped.yaml {words}"));
    assert_eq!(dense["verdict"], "out-of-memory");
    assert_contains(
        dense["summary"].as_str().unwrap(),
        &["anchor matching", "1274 objects"],
    );
    assert_eq!(
        on_zoo(MASK_RCNN).json(&format!("estimate config.yaml {words}"))["verdict"],
        "fits"
    );
}

#[test]
fn every_kind_of_zoo_model_is_answered() {
    for (name, model) in [
        ("fast_rcnn_R_50_FPN_1x", "Fast R-CNN R50-FPN"),
        ("semantic_R_50_FPN_1x", "Semantic R50-FPN"),
        ("mask_rcnn_R_101_DC5_3x", "Mask R-CNN R101-DC5"),
        ("mask_rcnn_R_50_C4_3x", "Mask R-CNN R50-C4"),
        (
            "keypoint_rcnn_X_101_32x8d_FPN_3x",
            "Keypoint R-CNN X101-32x8d-FPN",
        ),
        (
            "panoptic_fpn_R_101_dconv_cascade_gn_3x",
            "Cascade Panoptic R101-FPN",
        ),
        (
            "cascade_mask_rcnn_X_152_32x8d_FPN_IN5k_gn_dconv",
            "Cascade Mask R-CNN X152-32x8d-FPN",
        ),
    ] {
        assert_eq!(
            on_zoo(name).json("estimate config.yaml --amp")["model"],
            model
        );
    }
}
