//! visualDet3D's estimates, notes and refusals, through the command line.

use serde_json::{Value, json};

use crate::common::{Scratch, assert_contains, fixture_text, notes_on};

fn scratch(name: &str, edits: &[(&str, &str)]) -> Scratch {
    let text = edits.iter().fold(
        fixture_text(&format!("visualdet3d/{name}.py")),
        |text, (from, to)| {
            assert_contains(&text, &[from]);
            text.replace(from, to)
        },
    );
    Scratch::with("a.py", text)
}

fn estimate(name: &str, flags: &str) -> Value {
    scratch(name, &[]).json(&format!("estimate a.py {flags}"))
}

fn bytes(answer: &Value, field: &str) -> f64 {
    answer[field].as_f64().unwrap()
}

/// Counted from the trainer's own step at ad229f2, under PyTorch 2.10 on a CPU. There the loader's images stay
/// through backward, and Yolo3D's deformable kernel was a stand-in without scratch memory: hence the 2%.
#[test]
fn parameters_and_peaks_match_the_real_training_step() {
    let backbone = "--set detector.backbone";
    let cases = [
        ("mono", String::new(), 33_232_900, 2_299_848_192_u64),
        (
            "mono",
            format!("--batch 1 --size 600x200 {backbone}.depth=18"),
            5_408_516,
            136_103_424,
        ),
        (
            "mono",
            format!("{backbone}.frozen_stages=2 {backbone}.norm_eval=True"),
            33_232_900,
            979_577_344,
        ),
        (
            "mono",
            "--batch 1 --input 512x128 --set optimizer.keywords.amsgrad=True".into(),
            33_232_900,
            800_320_000,
        ),
        (
            "mono",
            "--set detector.name=Yolo3D".into(),
            32_421_917,
            2_226_066_432,
        ),
        ("stereo", String::new(), 93_410_536, 1_509_831_168),
        (
            "stereo",
            format!("--batch 8 {backbone}.frozen_stages=3"),
            93_410_536,
            2_053_126_144,
        ),
        (
            "stereo",
            format!("--batch 3 {backbone}.depth=50"),
            174_938_088,
            3_772_998_144,
        ),
    ];
    for (name, flags, parameters, peak) in cases {
        let answer = estimate(
            name,
            &format!("--phase train --objects 4 --torch 2.10 {flags}"),
        );
        assert_eq!(
            (&answer["framework"], &answer["parameters"]),
            (&json!("visualdet3d"), &json!(parameters))
        );
        let ratio = bytes(&answer, "tensor_peak_bytes") / peak as f64;
        assert!((ratio - 1.0).abs() < 0.02, "{name} {flags}: {ratio}");
    }
}

#[test]
fn the_example_is_too_large_for_its_laptop_until_batch_and_depth_come_down() {
    let scratch = Scratch::with(
        "preset.yaml",
        include_str!("../../../presets/visualdet3d-laptop.yaml"),
    );
    let answer = scratch.json("estimate preset.yaml");
    assert_eq!(
        (&answer["verdict"], &answer["input_size"]),
        (&json!("out-of-memory"), &json!([1280, 288]))
    );
    assert!(
        answer["notes"]
            .as_array()
            .unwrap()
            .iter()
            .all(|note| note["kind"] != "warning"),
        "{answer}"
    );
    let shallower = "estimate preset.yaml --set detector.backbone.depth=50";
    assert_eq!(scratch.json(shallower)["verdict"], "out-of-memory");
    assert_eq!(
        scratch.json(&format!("{shallower} --batch 1"))["verdict"],
        "fits"
    );
}

#[test]
fn a_crowded_image_or_a_low_threshold_can_hold_the_peak() {
    let small = "--batch 1 --set detector.backbone.depth=18 --gpu 'Tesla T4'";
    assert_eq!(
        estimate("mono", &format!("{small} --mean-objects 200"))["peak_phase"],
        "loss"
    );
    let lax = estimate(
        "mono",
        &format!("{small} --size 2048x512 --set detector.head.test_cfg.score_thr=0.05"),
    );
    assert_eq!(lax["peak_phase"], "eval");
    assert_eq!(lax["largest_request_bytes"], (128_u64 * 32 * 30).pow(2) / 8);
    let unvalidated = estimate("mono", &format!("{small} --set trainer.test_iter=0"));
    assert_eq!(
        notes_on(&unvalidated, "detector.head.test_cfg.score_thr"),
        ""
    );
    let [train, eval] =
        ["train", "eval"].map(|part| estimate("stereo", &format!("--batch 16 --phase {part}")));
    assert!(bytes(&eval, "required_bytes") < bytes(&train, "required_bytes") / 2.0);
}

#[test]
fn the_size_comes_from_the_steps() {
    let size = |steps: &str| {
        let flags = shell_words::join(["--set", &format!("data.train_augmentation=[{steps}]")]);
        estimate("mono", &flags)["input_size"].clone()
    };
    let step = |name: &str, keywords: &str| {
        format!("dict(type_name='{name}', keywords=dict({keywords})), ")
    };
    assert_eq!(size(""), json!([1242, 376]));
    assert_eq!(
        size(&(step("CropTop", "crop_top_index=88") + &step("Resize", "size=[144]"))),
        json!([621, 144])
    );
    assert_eq!(
        size(&(step("Mine", "") + &step("RandomWarpAffine", "output_w=960"))),
        json!([960, 384])
    );
    assert_eq!(
        size(&(step("Resize", "size=(320, 1024)") + &step("CropRight", "output_width=800"))),
        json!([800, 320])
    );
}

#[test]
fn keys_without_effect_are_named() {
    let edits = [
        ("size=data.augmentation.cropSize", "size=(320, 1280)"),
        ("max_epochs=40,", "max_epochs=40, fp16=True,"),
        (
            "anchors=anchors, loss=loss",
            "anchors=anchors, loss=edict(focal_loss_gamma=0)",
        ),
        ("score_thr=0.6", "score_thr=0.6, cls_agnostic=False"),
        (
            "cfg.data = data",
            "cfg.data = data\ndata = edict(batch_size=1)",
        ),
    ];
    let answer = scratch("mono", &edits).json("estimate a.py");
    assert_eq!(
        (&answer["batch"], &answer["input_size"]),
        (&json!(4), &json!([1280, 320]))
    );
    assert_contains(
        &notes_on(&answer, "data.rgb_shape"),
        &["line 22", "no effect", "1280 × 320"],
    );
    for key in [
        "trainer.fp16",
        "detector.loss",
        "detector.head.test_cfg.cls_agnostic",
        "data",
    ] {
        assert_contains(&notes_on(&answer, key), &["no effect"]);
    }
    for name in ["mono", "stereo"] {
        assert!(!estimate(name, "").to_string().contains("no effect"));
    }
}

#[test]
fn what_is_not_modelled_or_would_not_train_is_refused_with_its_line() {
    let cases = [
        (
            "mono",
            "GroundAwareYolo3D",
            "MonoFlex",
            ["a.py:38", "MonoFlex"],
        ),
        ("mono", "depth=50", "depth=34", ["a.py:48", "Set it to 256"]),
        (
            "mono",
            "depth=50",
            "depth=50, with_cp=True",
            ["a.py:39", "with_cp"],
        ),
        (
            "mono",
            "reg_feature_size=1024",
            "reg_feature_size=512",
            ["a.py:47", "LookGround"],
        ),
        ("mono", "RandomHue", "Mosaic", ["a.py:25", "Mosaic"]),
        (
            "mono",
            "pyramid_levels=[4]",
            "pyramid_levels=[3]",
            ["a.py:29", "pyramid_levels"],
        ),
        (
            "mono",
            "batch_size=4",
            "batch_size=int(os.environ['B'])",
            ["a.py:22", "data.batch_size"],
        ),
        (
            "stereo",
            "[192, 768]",
            "[200, 768]",
            ["a.py:30", "multiples of 16"],
        ),
        (
            "stereo",
            "train_stereo_detection",
            "train_mine",
            ["a.py:12", "train_mine"],
        ),
    ];
    for (name, from, to, parts) in cases {
        assert_contains(
            &scratch(name, &[(from, to)]).refusal("estimate a.py"),
            &parts,
        );
    }
}

#[test]
fn reading_a_config_makes_none_of_its_folders() {
    let scratch = scratch("mono", &[]);
    scratch.json("estimate a.py");
    assert!(!scratch.path("priors").exists());
}
