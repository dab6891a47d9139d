//! What `apply` writes.

use std::path::Path;

use vramtune::trainers::Settings;

use crate::common::projects::Ask;
use crate::common::{assert_contains, fixture_text, notes_on};
use crate::mmdet::properties::open;
use crate::mmdet::scratch;

/// The file that `apply` writes.
fn applied(words: &str) -> String {
    let scratch = scratch();
    scratch.json(&format!("apply {words} --output new.py"));
    scratch.read("new.py")
}

/// The changes, as `key=value`, that bring a fixture to another batch and keep its recipe.
fn compensated(name: &str, batch: u32, keys: &[(&str, &str)]) -> Vec<String> {
    let set = keys
        .iter()
        .map(|&(key, value)| (key.into(), value.into()))
        .collect();
    let settings = Settings {
        batch: Some(batch),
        keep_recipe: true,
        set,
        ..Settings::default()
    };
    let rewrite = open(name).rewrite(&settings, Path::new("new.py")).unwrap();
    rewrite
        .changes
        .iter()
        .skip(keys.len())
        .map(|change| format!("{}={}", change.key, change.to))
        .collect()
}

#[test]
fn a_batch_alone_changes_one_number_and_says_so() {
    assert_eq!(
        applied("mask.py --batch 1"),
        fixture_text("mmdet/mask.py").replace("batch_size=4", "batch_size=1")
    );
    let answer = scratch().json("estimate mask.py --batch 1");
    assert_contains(
        &notes_on(&answer, "train_dataloader.batch_size"),
        &["learning rate is unchanged"],
    );
}

#[test]
fn keeping_the_recipe_accumulates_and_stretches_what_counts_batches() {
    let expected = [
        "train_dataloader.batch_size=1",
        "param_scheduler.0.end=1200",
        "optim_wrapper.accumulative_counts=4",
    ];
    assert_eq!(compensated("mask", 1, &[]), expected);
    assert_contains(
        &compensated("mask", 8, &[]).join(" "),
        &["optimizer.lr=0.02", "end=150"],
    );
    assert_contains(
        &compensated("detr", 8, &[]).join(" "),
        &["optimizer.lr=0.0002", "max_iters=1250"],
    );
    assert_eq!(
        compensated("mask", 1, &[("auto_scale_lr.enable", "True")]),
        expected[..2]
    );
    let cosine = [(
        "param_scheduler",
        "[dict(type='CosineAnnealingLR', eta_min=0.001)]",
    )];
    assert_contains(
        &compensated("mask", 8, &cosine).join(" "),
        &["eta_min=0.002"],
    );

    let changes = compensated("dump", 2, &[]).join(" ");
    assert_contains(
        &changes,
        &[
            "cumulative_iters=3",
            "'GradientCumulativeOptimizerHook'",
            "warmup_iters=600",
        ],
    );
    // Version 2 cannot have `fp16` beside a hook with a type.
    let changes = compensated("dump", 2, &[("fp16", "dict(loss_scale=256.0)")]).join(" ");
    assert_contains(
        &changes,
        &[
            "'GradientCumulativeFp16OptimizerHook'",
            "optimizer_config.loss_scale=256.0",
        ],
    );
}

#[test]
fn a_resolution_changes_every_copy_of_the_scale() {
    let expected = fixture_text("mmdet/dump.py")
        .replace("(700, 300)", "(350, 150)")
        .replace("(700, 420)", "(350, 210)");
    assert_eq!(applied("dump.py --size 350x210"), expected);
    let expected = fixture_text("mmdet/detr.py")
        .replace("(900, 500)", "(540, 300)")
        .replace("(300, 450)", "(180, 270)");
    assert_eq!(applied("detr.py --size 540x300"), expected);
}

#[test]
fn a_shallower_backbone_brings_its_weights_and_widths() {
    let written = applied("mask.py --set model.backbone.depth=18");
    assert_contains(
        &written,
        &[
            "depth=18",
            "torchvision://resnet18",
            "in_channels=[64, 128, 256, 512]",
        ],
    );
    let scratch = scratch();
    scratch.write("tuned.py", "_base_ = 'mask.py'\nload_from = 'mine.pth'\n");
    scratch.json("apply tuned.py --set model.backbone.depth=18 --output new.py");
    assert_contains(&scratch.read("new.py"), &["load_from = None", "resnet18"]);
    // Without the checkpoint, this one would start from nothing.
    let answer = scratch
        .json("estimate tuned.py --set model.backbone.depth=18 --set model.backbone.init_cfg=None");
    assert_contains(&notes_on(&answer, "load_from"), &["depth of 50"]);
}

#[test]
fn mixed_precision_uses_each_version_s_own_key() {
    assert_contains(&applied("mask.py --amp"), &["type='AmpOptimWrapper'"]);
    assert_contains(
        &applied("dump.py --amp"),
        &["fp16 = dict(loss_scale='dynamic')"],
    );
    let scratch = scratch();
    scratch.write(
        "amp.py",
        "_base_ = 'mask.py'\noptim_wrapper = dict(type='AmpOptimWrapper', loss_scale=64.0)\n",
    );
    scratch.json("apply amp.py --no-amp --in-place");
    assert!(
        !scratch.read("amp.py").contains("loss_scale") && !scratch.read("amp.py").contains("Amp")
    );
}

#[test]
fn inherited_values_are_overridden_and_the_base_stays() {
    let (scratch, flags) = (scratch(), "--batch 1 --size 400x240 --classes 9 --amp");
    scratch.write("elsewhere/keep", "");
    scratch.json(&format!(
        "apply cascade.py {flags} --output elsewhere/new.py"
    ));
    assert_eq!(scratch.read("mask.py"), fixture_text("mmdet/mask.py"));
    let (asked, saved) = (
        scratch.json(&format!("estimate cascade.py {flags}")),
        scratch.json("estimate elsewhere/new.py"),
    );
    for field in [
        "batch",
        "input_size",
        "classes",
        "parameters",
        "required_bytes",
    ] {
        assert_eq!(saved[field], asked[field], "{field}");
    }
    assert_eq!(saved["classes"], 9);
}
