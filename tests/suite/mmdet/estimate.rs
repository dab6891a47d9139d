//! What `estimate` says of two-stage detectors, pipelines and schedules.

use serde_json::{Value, json};

use crate::common::{assert_contains, bytes, notes_on};
use crate::mmdet::scratch;

/// The answer for a child of `base` that adds `lines`.
fn child(base: &str, lines: &str, flags: &str) -> Value {
    let scratch = scratch();
    scratch.write("child.py", format!("_base_ = '{base}.py'\n{lines}\n"));
    scratch.json(&format!("estimate child.py {flags}"))
}

/// Counted in MMDetection 3.3.0's own training step, on PyTorch 2.10.
#[test]
fn parameters_and_tensors_match_the_real_trainer() {
    let traced: [(&str, u64, u64); 7] = [
        ("mask.py --objects 7", 24_988_322, 926_829_568),
        ("mask.py --objects 200", 24_988_322, 1_393_180_160),
        (
            "mask.py --objects 7 --set model.backbone.with_cp=True",
            24_988_322,
            624_354_304,
        ),
        ("cascade.py --objects 7", 15_377_637, 863_750_144),
        ("c4.py --objects 7", 24_920_448, 2_134_373_888),
        ("swin.py --objects 7", 6_400_428, 814_075_904),
        ("detr.py --objects 7", 12_375_497, 753_563_136),
    ];
    for (words, parameters, peak) in traced {
        let answer = scratch().json(&format!(
            "estimate {words} --batch 2 --input 630x470 --phase train --torch 2.10"
        ));
        assert_eq!(answer["parameters"], parameters, "{words}");
        assert!(
            bytes(&answer, "tensor_peak_bytes").abs_diff(peak) < peak / 500,
            "{words}: {answer}"
        );
    }
}

#[test]
fn the_input_is_the_worst_padded_batch() {
    let input = |words: &str| scratch().json(&format!("estimate {words}"))["input_size"].clone();
    assert_eq!(input("mask.py"), json!([800, 480]));
    assert_eq!(input("dump.py"), json!([704, 448]));
    assert_eq!(
        input("mask.py --set train_dataloader.batch_sampler=None"),
        json!([800, 800])
    );
    // An upright crop of 300 × 450 is scaled to 500 × 750, and meets a wide image of 900 × 500.
    assert_eq!(input("detr.py"), json!([900, 750]));
    assert_eq!(input("detr.py --batch 1"), json!([900, 500]));

    let pipelines = [
        ("dict(type='Resize', scale=(300, 200))", [320, 224]),
        (
            "dict(type='Resize', scale=(640, 320), keep_ratio=True), dict(type='Pad', pad_to_square=True)",
            [640, 640],
        ),
        (
            "dict(type='Mosaic', img_scale=(320, 256)), dict(type='RandomAffine', border=(-160, -128))",
            [320, 256],
        ),
        (
            "dict(type='RandomResize', scale=(256, 128), ratio_range=(0.5, 2), keep_ratio=True)",
            [512, 256],
        ),
        ("dict(type='RandomCrop', crop_size=(384, 128))", [384, 128]),
    ];
    for (steps, size) in pipelines {
        let answer = child(
            "mask",
            &format!("train_dataloader = dict(dataset=dict(pipeline=[{steps}]))"),
            "",
        );
        assert_eq!(answer["input_size"], json!(size), "{steps}");
        assert_eq!(
            notes_on(&answer, "train_dataloader.dataset").contains("cannot help"),
            steps.contains("Resize")
        );
    }
    let hook =
        "dict(type='PipelineSwitchHook', switch_pipeline=[dict(type='Resize', scale=(960, 960))])";
    assert_eq!(
        child("mask", &format!("custom_hooks = [{hook}]"), "")["input_size"],
        json!([960, 960])
    );
    let random = "dict(type='BatchSyncRandomResize', random_size_range=(320, 960))";
    let answer = child(
        "mask",
        &format!("model = dict(data_preprocessor=dict(batch_augments=[{random}]))"),
        "",
    );
    assert_eq!(answer["input_size"], json!([1600, 960]));
}

#[test]
fn the_last_batch_of_an_epoch_mixes_orientations_unless_it_is_dropped() {
    let scratch = scratch();
    let required = |flags: &str| {
        bytes(
            &scratch.json(&format!("estimate mask.py {flags}")),
            "required_bytes",
        )
    };
    let drop_last = "--set train_dataloader.batch_sampler.drop_last=True";
    assert!(required("--batch 2") > required(&format!("--batch 2 {drop_last}")) * 6 / 5);
    assert_eq!(
        required("--batch 4"),
        required(&format!("--batch 4 {drop_last}"))
    );
    assert_contains(
        &scratch.run("estimate mask.py --vram 1GiB").stdout,
        &["leftover", "800 × 800"],
    );
}

#[test]
fn the_training_state_follows_the_config() {
    let part = |lines: &str, flags: &str, category: &str| {
        let answer = child(
            "mask",
            lines,
            &format!("--phase train --objects 300 {flags}"),
        );
        answer["breakdown"][category].as_u64().unwrap_or_default()
    };
    let weights = part("", "", "weights");
    let is_a_copy = |bytes: u64| bytes.abs_diff(weights) < weights / 50;
    assert_eq!(
        part("", "", "gradients") + part("", "", "ema") + part("", "", "distributed"),
        0
    );
    assert!(is_a_copy(part("", "", "optimizer")));
    assert!(is_a_copy(
        part(
            "optim_wrapper = dict(optimizer=dict(type='Adam'))",
            "",
            "optimizer"
        ) / 2
    ));
    assert!(is_a_copy(part(
        "optim_wrapper = dict(accumulative_counts=2)",
        "",
        "gradients"
    )));
    assert!(is_a_copy(part(
        "custom_hooks = [dict(type='EMAHook')]",
        "",
        "ema"
    )));
    assert!(part("", "--gpus 2", "distributed") > weights);
    assert!(part("", "--amp", "activations") < part("", "", "activations") * 6 / 10);
}

#[test]
fn version_2_keeps_its_gradients_through_the_forward_pass_and_reads_its_gpus() {
    let answer = scratch().json("estimate dump.py --torch 2.0 --objects 2000 --phase train");
    assert_eq!(
        (&answer["batch"], &answer["peak_phase"]),
        (&json!(6), &json!("loss"))
    );
    assert!(
        answer["breakdown"]["gradients"].as_u64() > Some(80 << 20),
        "{answer}"
    );
    assert!(
        answer["breakdown"]["distributed"].as_u64() > Some(80 << 20),
        "{answer}"
    );
}

#[test]
fn crowded_images_peak_in_the_assigner_unless_it_moves_to_the_cpu() {
    let (scratch, crowded) = (
        scratch(),
        "estimate mask.py --mean-objects 100 --vram 4GiB --phase train",
    );
    let outcome = scratch.run(crowded);
    assert_eq!(outcome.status, 1);
    assert_contains(
        &outcome.stdout,
        &["the assigner compares 1274 objects with 95937 anchors"],
    );
    assert_eq!(
        scratch
            .run(&format!(
                "{crowded} --set model.train_cfg.rpn.assigner.gpu_assign_thr=50"
            ))
            .status,
        0
    );
}

#[test]
fn validation_can_set_the_peak() {
    let lines = "model = dict(test_cfg=dict(rcnn=dict(max_per_img=600)))";
    let answer = child("mask", lines, "--batch 1");
    assert_eq!(answer["peak_phase"], "eval");
    assert_eq!(answer["largest_request_bytes"], 600 * 800 * 480 * 2 * 4);
    assert_eq!(
        child("mask", lines, "--batch 1 --phase eval")["peak_phase"],
        "eval"
    );
    assert_ne!(
        child("mask", lines, "--batch 1 --phase train")["peak_phase"],
        "eval"
    );
}

#[test]
fn what_is_not_modelled_is_refused_by_name_and_line() {
    let refusals = [
        (
            "model = dict(neck=dict(type='NASFPN'))",
            "`model.neck.type` is NASFPN",
        ),
        (
            "model = dict(backbone=dict(plugins=[dict(position='after_conv2')]))",
            "`model.backbone.plugins`",
        ),
        (
            "model = dict(roi_head=dict(mask_head=dict(upsample_cfg=dict(type='carafe'))))",
            "carafe",
        ),
        ("optim_wrapper = dict(optimizer=dict(type='Lion'))", "Lion"),
        (
            "train_dataloader = dict(dataset=dict(pipeline=[dict(type='MyTiles')]))",
            "--input",
        ),
        ("train_dataloader = dict(batch_size=0)", "from 1 to"),
        ("compile = True", "`compile`"),
    ];
    let scratch = scratch();
    for (line, cause) in refusals {
        scratch.write("child.py", format!("_base_ = 'mask.py'\n{line}\n"));
        assert_contains(
            &scratch.refusal("estimate child.py"),
            &["child.py:2", cause],
        );
    }
    assert_contains(
        &scratch.refusal("estimate mask.py --set batch_size=2"),
        &["never reads `batch_size`"],
    );
    assert_contains(
        &scratch.refusal("estimate mask.py --set model.neck.out_channels=32"),
        &["rpn_head.in_channels"],
    );
    assert_contains(
        &scratch.refusal("estimate mask.py --set train_dataloader.dataset.pipeline=[]"),
        &["never resizes"],
    );
}
