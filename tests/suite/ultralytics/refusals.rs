//! A run at which the trainer would stop gets that error, and no other run does.

use crate::common::{Scratch, assert_contains, fixture_text};
use crate::ultralytics::{script, small_run, unread_keys};

#[test]
fn a_mistaken_word_is_named_with_its_line_and_its_cure() {
    for (words, parts) in [
        ("--batch 64", ["`batch`", "batch=VALUE"]),
        ("--imgsz 1280", ["`imgsz`", "imgsz=VALUE"]),
        ("--batch-size 64", ["`batch-size`", "batch=VALUE"]),
        ("-epochs=3", ["`-epochs=3`", "epochs=VALUE"]),
        ("--rect True", ["`True`", "key=value"]),
        ("device=0, 1", ["`1`", "key=value"]),
        ("epochs= batch=4", ["`epochs=`", "without its value"]),
        ("freeze=[0,1", ["`freeze=[0,1`", "Close the list"]),
        ("segmnet", ["`segmnet`", "`segment`"]),
        ("batchsize=64", ["`batchsize`", "`batch`"]),
        ("epoch=3", ["`epoch`", "`epochs`"]),
        ("trainer=Mine", ["`trainer`", "stops"]),
        ("task=detection", ["`detection`", "obb"]),
        ("mode=training", ["`training`", "benchmark"]),
        ("mosaic=2", ["`mosaic`", "0 to 1"]),
        ("epochs=2.5", ["`epochs`", "whole number"]),
        ("epochs=0", ["from 1", "--trainer-version"]),
        ("batch=None", ["`batch`", "a number"]),
        ("plots=0", ["`plots`", "True or False"]),
        ("amp=no", ["`amp`", "bf16"]),
        ("imgsz=640.0", ["`imgsz`", "decimal point"]),
        ("batch=-1 device=0,1", ["AutoBatch", "2 GPUs"]),
    ] {
        let scratch = Scratch::with(
            "run.sh",
            format!("cd .\nyolo train model=yolo11n.pt {words}\n"),
        );
        let message = scratch.refusal("estimate run.sh");
        assert_contains(&message, &parts);
        assert_contains(&message, &["run.sh:2"]);
    }
}

#[test]
fn python_and_a_written_cfg_file_are_checked_too() {
    let scratch = script("model.train(\n    epochs=3,\n    image_size=1280,\n)");
    for command in [
        "estimate",
        "cards",
        "fit --gpu T4",
        "apply --batch 2 --output new.py",
    ] {
        assert_contains(
            &scratch.refusal(&format!("{command} train.py")),
            &["train.py:5", "image_size", "`imgsz`"],
        );
    }
    assert_contains(
        &script("model.train(batch='8')").refusal("estimate train.py"),
        &["train.py:3", "without quotes"],
    );
    let scratch = Scratch::with("own.yaml", "epochs: 3\nbatch_size: 4\n");
    assert_contains(
        &scratch.refusal(&small_run("cfg=own.yaml")),
        &["own.yaml:2", "batch_size"],
    );
}

#[test]
fn all_that_some_release_accepts_opens() {
    let words = "--batch=6, --cos_lr cache half hide_labels=True label_smoothing=0.1 fl_gamma=1.5 v5loader=False \
                 end2end=False save_dir=out epochs = 1_000 patience=5.0 scale=0.5,2 fraction=200 amp=BF16 time=None \
                 quantize=16 classes=[0, 2] name=7 lr0=1e-3";
    let answer = Scratch::new().json(&small_run(words));
    assert_eq!(
        (&answer["batch"], &answer["verdict"]),
        (&6.into(), &"fits".into())
    );

    let call = "model.train(trainer=None, cfg=None, mode='x', batch=2, imgsz=64, lr0=float(input()), augmentations=[])";
    assert_eq!(
        script(call).json("estimate train.py --gpu T4")["verdict"],
        "fits"
    );
    let sweep = Scratch::with(
        "run.sh",
        "yolo train model=yolo11n.pt batch=2 imgsz=64 lr0=$1 \"$@\"\n",
    );
    assert_eq!(sweep.json("estimate run.sh --gpu T4")["verdict"], "fits");
    let old = Scratch::new().json(&format!(
        "{} --trainer-version 8.3.100",
        small_run("patience=-1 amp=1")
    ));
    assert_eq!(old["verdict"], "fits");
}

#[test]
fn a_fork_or_a_newer_release_may_have_other_keys() {
    let scratch = Scratch::with(
        "args.yaml",
        fixture_text("ultralytics/args.yaml") + "prune: false\nteacher: big.pt\n",
    );
    for input in ["args.yaml", "--command 'yolo cfg=args.yaml'"] {
        assert_eq!(
            unread_keys(&scratch.json(&format!("estimate {input} --size 64"))),
            ["teacher"]
        );
    }
    let newer = scratch.json(&format!(
        "{} --trainer-version 9.0.0",
        small_run("sparse tiles=4 mosaic=2")
    ));
    assert_eq!(unread_keys(&newer), ["sparse", "tiles"]);
    assert_eq!(
        scratch.json(&format!("{} --harmless tiles", small_run("tiles=4")))["verdict"],
        "fits"
    );
}
