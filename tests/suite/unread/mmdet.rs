//! MMDetection.

use serde_json::Value;

use crate::common::{Scratch, bytes, fixture_text};
use crate::unread::{assert_fits, assert_withheld, estimate};

/// `own.py`, whose second line starts `statements`.
fn child(statements: &str) -> Scratch {
    let scratch = Scratch::with("mask.py", fixture_text("mmdet/mask.py"));
    scratch.write("own.py", format!("_base_ = 'mask.py'\n{statements}\n"));
    scratch
}

fn answer(statements: &str) -> Value {
    estimate(&child(statements), "own.py --phase train")
}

#[test]
fn code_that_a_config_names_is_unread() {
    for (statement, key) in [
        (
            "custom_imports = dict(imports=['my.blocks'])",
            "custom_imports",
        ),
        (
            "custom_hooks = [dict(type='MeanTeacherHook')]",
            "custom_hooks.0",
        ),
        (
            "default_hooks = dict(extra=dict(type='DistilHook'))",
            "default_hooks.extra",
        ),
        ("default_scope = 'mmyolo'", "default_scope"),
        ("runner_type = 'MyRunner'", "runner_type"),
        ("train_cfg = dict(type='TwoPassLoop')", "train_cfg.type"),
        (
            "optim_wrapper = dict(constructor='MyConstructor')",
            "optim_wrapper.constructor",
        ),
        (
            "model = dict(data_preprocessor=dict(type='MyPreprocessor'))",
            "model.data_preprocessor.type",
        ),
        (
            "del _base_.model['data_preprocessor']; data_preprocessor = dict(pad_size_divisor=512)",
            "data_preprocessor",
        ),
        (
            "train_dataloader = dict(batch_sampler=dict(type='BatchSampler'))",
            "train_dataloader.batch_sampler.type",
        ),
        (
            "model = dict(neck=dict(type='mmseg.FPN'))",
            "model.neck.type",
        ),
        (
            "model = dict(neck=dict(_scope_='mmseg'))",
            "model.neck._scope_",
        ),
        (
            "from my.necks import FPN; model = dict(neck=dict(type=FPN))",
            "model.neck.type",
        ),
        (
            "MODELS.register_module(name='FPN', module=Wide, force=True)",
            "register_module",
        ),
    ] {
        assert_withheld(&answer(statement), &[&format!("{key} at own.py:2")]);
    }
}

#[test]
fn stock_hooks_imports_and_scopes_keep_the_verdict() {
    assert_fits(&answer(
        "from mmdet.models.necks import FPN\n\
         custom_imports = dict(imports=['mmpretrain.models'])\n\
         default_scope = 'mmdet'\n\
         custom_hooks = [dict(type='mmdet.NumClassCheckHook'), dict(type='MyLoggerHook')]\n\
         default_hooks = dict(checkpoint=dict(type='CheckpointHook'), logger=dict(interval=5), timer=None)\n\
         model = dict(neck=dict(type=FPN))",
    ));
}

#[test]
fn an_average_counts_among_the_default_hooks_too() {
    let peak = |statement| bytes(&answer(statement), "tensor_peak_bytes");
    assert_eq!(
        peak("default_hooks = dict(ema=dict(type='EMAHook'))"),
        peak("custom_hooks = [dict(type='EMAHook')]")
    );
}

#[test]
fn amsgrad_keeps_a_third_value() {
    let with = |amsgrad| {
        answer(&format!(
            "optim_wrapper = dict(optimizer=dict(type='Adam', amsgrad={amsgrad}))"
        ))
    };
    let plain = with("False");
    let more = bytes(&with("True"), "tensor_peak_bytes") - bytes(&plain, "tensor_peak_bytes");
    let values = more as f64 / 4.0 / bytes(&plain, "parameters") as f64;
    assert!((1.0..1.02).contains(&values), "{values}");
}

#[test]
fn autocast_to_float32_saves_nothing() {
    let peak =
        |scratch: &Scratch, words: &str| bytes(&estimate(scratch, words), "tensor_peak_bytes");
    let plain = child("");
    let single = child("optim_wrapper = dict(type='AmpOptimWrapper', dtype='float32')");
    assert_eq!(peak(&single, "own.py"), peak(&plain, "own.py"));
    single.json("apply own.py --amp --output half.py");
    assert_eq!(peak(&single, "half.py"), peak(&plain, "own.py --amp"));
}

#[test]
fn a_flag_of_the_other_generation_is_unread() {
    let scratch = child("");
    scratch.write("run.sh", "python tools/train.py own.py --no-validate");
    assert_withheld(
        &estimate(&scratch, "run.sh"),
        &["--no-validate at run.sh:1"],
    );
    scratch.write(
        "run.sh",
        "python tools/train.py own.py --amp --cfg-options seed=1",
    );
    assert_fits(&estimate(&scratch, "run.sh"));
    scratch.write("dump.py", fixture_text("mmdet/dump.py"));
    scratch.write(
        "run.sh",
        "python tools/train.py dump.py --amp --no-validate --seed 1",
    );
    assert_withheld(&estimate(&scratch, "run.sh"), &["--amp at run.sh:1"]);
}

#[test]
fn validation_with_several_views_is_unread() {
    let scratch = Scratch::with("dump.py", fixture_text("mmdet/dump.py"));
    let flipped = "dump.py --set data.val.pipeline.0.flip=True";
    assert_eq!(
        estimate(&scratch, flipped)["unread"][0]["key"],
        "data.val.pipeline.0"
    );
    assert_fits(&estimate(&scratch, &format!("{flipped} --phase train")));
}
