use serde_json::json;

use crate::common::{assert_contains, bytes, notes_on};
use crate::yolov5::{estimate, models};

/// The figures are from YOLOv5's own model, losses and optimizer on PyTorch 2.11, with its live tensors counted.
#[test]
fn tensors_peak_where_the_trainers_do() {
    let cases = [
        (
            "crates.yaml --batch 8 --input 640 --objects 7",
            778_243,
            828_652_032,
        ),
        (
            "crates.yaml --batch 64 --input 320 --objects 20 --classes 80",
            867_709,
            1_738_220_032,
        ),
        (
            "crates.yaml --batch 1 --input 128 --objects 3 --set optimizer=AdamW",
            778_243,
            21_500_928,
        ),
        (
            "crates.yaml --batch 8 --input 512 --objects 7 --no-amp --set freeze=5",
            778_243,
            322_003_456,
        ),
        (
            "crates-seg.yaml --batch 4 --input 640 --objects 2",
            902_243,
            530_485_248,
        ),
        (
            "crates-seg.yaml --batch 4 --input 320 --objects 40",
            902_243,
            262_731_776,
        ),
        (
            "crates-seg.yaml --batch 2 --input 320 --objects 60 --no-amp",
            902_243,
            224_200_192,
        ),
        (
            "crates-seg.yaml --batch 16 --input 320 --objects 10",
            902_243,
            623_041_024,
        ),
        (
            "crates-seg.yaml --batch 4 --input 320 --objects 40 --set no-overlap=1 --set mask-ratio=1",
            902_243,
            332_348_416,
        ),
    ];
    let scratch = models();
    for (words, parameters, peak) in cases {
        let answer = scratch.json(&format!("estimate {words} --phase train"));
        assert_eq!(
            (&answer["framework"], bytes(&answer, "parameters")),
            (&json!("yolov5"), parameters),
            "{words}"
        );
        // Masks depend on the boxes that were drawn.
        let (found, tolerance) = (
            bytes(&answer, "tensor_peak_bytes"),
            peak / if words.contains("seg") { 25 } else { 500 },
        );
        assert!(
            found.abs_diff(peak) <= tolerance.max(64 << 10),
            "{words}: {found}"
        );
    }
}

#[test]
fn releases_differ_in_the_search_and_the_amp_check() {
    let scratch = models();
    let notes = |version: &str| {
        let answer = scratch.json(&format!(
            "estimate crates.yaml --batch 2 --trainer-version {version}"
        ));
        ["cudnn.benchmark", "--amp"].map(|key| !notes_on(&answer, key).is_empty())
    };
    assert_eq!(
        ["v6.1-174", "6.0", "2022-3-30"].map(notes),
        [[true, false]; 3]
    );
    assert_eq!(["v6.2", "v6.2-122-g1234abc"].map(notes), [[true, true]; 2]);
    assert_eq!(
        ["v6.2-123", "v7.0-397", "2023-1-5"].map(notes),
        [[false, true]; 3]
    );
    assert_contains(
        &scratch.refusal("estimate crates.yaml --trainer-version latest"),
        &["`latest`"],
    );
    let early = estimate(
        &scratch,
        "python train.py --cfg crates.yaml --batch 2 --adam",
        "",
    );
    assert_contains(&notes_on(&early, "--trainer-version"), &["v5.0"]);
}

#[test]
fn a_card_that_fails_the_amp_check_trains_and_validates_in_single_precision() {
    let scratch = models();
    let answer = |words: &str| {
        scratch.json(&format!(
            "estimate crates.yaml --gpu 'GeForce GTX 1660 SUPER' {words}"
        ))
    };
    assert_contains(&notes_on(&answer(""), "--amp"), &["GTX 16"]);
    for phase in ["train", "eval"] {
        let [assumed, single, half] = ["", "--no-amp", "--amp"].map(|amp| {
            bytes(
                &answer(&format!("--phase {phase} {amp}")),
                "tensor_peak_bytes",
            )
        });
        assert!(
            assumed == single && single > half * 3 / 2,
            "{phase}: {assumed} {single} {half}"
        );
    }
}

#[test]
fn autobatch_fills_four_fifths_of_the_card_whatever_else_holds_it() {
    let scratch = models();
    let answer = |words: &str| {
        estimate(
            &scratch,
            "python train.py --cfg crates.yaml --batch-size -1",
            words,
        )
    };
    for gib in [4_u64, 12] {
        let chosen = answer(&format!("--gpu T4 --vram {gib}GB --phase train"));
        let share = bytes(&chosen, "reserved_peak_bytes") as f64 / (gib << 30) as f64;
        assert!(
            (0.65..0.95).contains(&share),
            "{share} at batch {}",
            chosen["batch"]
        );
    }
    assert_eq!(answer("--gpu T4 --used 8GB")["verdict"], "out-of-memory");
    assert_contains(&notes_on(&answer(""), "--batch-size"), &["AutoBatch", "16"]);
    assert_eq!(answer("--gpu T4 --batch 3")["batch"], 3);
}

#[test]
fn quad_tiles_four_images_and_rect_drops_the_mosaics() {
    let scratch = models();
    let answer = |flags: &str| {
        estimate(
            &scratch,
            &format!("python train.py --cfg crates.yaml --img 320 {flags}"),
            "",
        )
    };
    let (plain, quad) = (answer(""), answer("--quad"));
    assert_eq!(quad["input_size"], json!([640, 640]));
    assert!(
        bytes(&quad, "tensor_peak_bytes").abs_diff(bytes(&plain, "tensor_peak_bytes")) < 1 << 20
    );
    assert_eq!(
        answer("--quad --multi-scale")["input_size"],
        json!([480, 480])
    );
    assert_contains(&notes_on(&answer("--rect"), "--mean-objects"), &["7.3"]);
    assert_contains(
        &notes_on(&answer("--noval"), "--imgsz"),
        &["after the last epoch"],
    );
}

#[test]
fn three_batches_that_are_being_plotted_stay_through_the_next() {
    let scratch = models();
    let [with, without] = ["", "--noplots"].map(|flag| {
        let answer = estimate(
            &scratch,
            &format!("python train.py --cfg crates.yaml --batch 64 --img 320 {flag}"),
            "",
        );
        bytes(&answer["breakdown"], "inputs")
    });
    assert_eq!(with - without, 3 * 64 * 3 * 320 * 320 * 4);
}

#[test]
fn tensorboards_trace_is_reserved_but_not_required() {
    let scratch = models();
    let [with, without] = ["", "--noplots"].map(|flag| {
        estimate(
            &scratch,
            &format!("python train.py --cfg crates.yaml --batch 1 --img 1280 {flag}"),
            "--phase train",
        )
    });
    let growth = |field| bytes(&with, field) as f64 / bytes(&without, field) as f64;
    assert!(
        growth("reserved_peak_bytes") > 1.5 && growth("required_bytes") < 1.15,
        "{with:#}"
    );
}

#[test]
fn without_a_launcher_the_first_gpu_holds_the_whole_batchs_loss() {
    let scratch = models();
    let flags = "train.py --cfg crates.yaml --img 320 --batch 32 --device 0,1";
    let [one, each] = ["python", "torchrun --nproc_per_node 2"]
        .map(|launcher| estimate(&scratch, &format!("{launcher} {flags}"), "--classes 300"));
    assert_eq!((&one["batch"], &each["batch"]), (&json!(16), &json!(16)));
    assert!(bytes(&one, "tensor_peak_bytes") > bytes(&each, "tensor_peak_bytes") * 5 / 4);
    assert_contains(&notes_on(&one, "--imgsz"), &["64 images"]);
    assert_contains(&notes_on(&each, "--imgsz"), &["32 images"]);
}

#[test]
fn the_mask_loss_follows_the_objects_and_the_plain_one_does_not() {
    let scratch = models();
    let growth = |model: &str| {
        let [few, many] = [2, 200]
            .map(|count| scratch.json(&format!("estimate {model} --batch 4 --objects {count}")));
        bytes(&many, "required_bytes") as f64 / bytes(&few, "required_bytes") as f64
    };
    assert!(growth("crates.yaml") < 1.05 && growth("crates-seg.yaml") > 3.0);
}

/// A folder of 8 images of 320 × 160, each with `count` boxes of this share of its side.
fn with_labels(count: usize, side: f64) -> crate::yolov5::Scratch {
    let scratch = models();
    let rows: String = (0..count)
        .map(|row| format!("0 0.5 {} {side} {side}\n", 0.3 + row as f64 / 1e3))
        .collect();
    let mut picture = Vec::new();
    png::Encoder::new(&mut picture, 320, 160)
        .write_header()
        .unwrap()
        .write_image_data(&[0; 320 * 160])
        .unwrap();
    for index in 0..8 {
        scratch.write(&format!("images/train/{index}.png"), &picture);
        scratch.write(&format!("labels/train/{index}.txt"), &rows);
    }
    scratch.write(
        "data.yaml",
        crate::yolov5::DATA.replace("images/val", "images/train"),
    );
    scratch
}

#[test]
fn rectangular_batches_take_the_shape_of_the_datasets_images() {
    let answer = estimate(
        &with_labels(3, 0.1),
        "python train.py --cfg crates.yaml --data data.yaml --rect",
        "",
    );
    assert_eq!(answer["input_size"], json!([640, 320]));
    assert_contains(&notes_on(&answer, "--imgsz"), &["672 × 352"]);
}

#[test]
fn autoanchor_makes_tiny_boxes_match() {
    let scratch = with_labels(60, 0.002);
    let [refitted, kept] = ["", "--noautoanchor"].map(|flag| {
        let command = format!(
            "python segment/train.py --cfg crates-seg.yaml --data data.yaml --batch 4 {flag}"
        );
        bytes(&estimate(&scratch, &command, ""), "tensor_peak_bytes")
    });
    assert!(refitted > 2 * kept, "{refitted} {kept}");
}
