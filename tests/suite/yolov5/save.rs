use serde_json::json;

use crate::common::{assert_contains, notes_on};
use crate::yolov5::{OPT_V5, OPT_V7, models};

#[test]
fn a_command_keeps_every_word_that_did_not_change() {
    let scratch = models();
    let command = "python train.py --img 640 \\\n  --batch 32 --cfg models/yolov5m.yaml --weights yolov5m.pt --multi-scale # x\n";
    scratch.write("run.sh", command);
    assert_eq!(
        scratch.json("apply run.sh --in-place")["changes"],
        json!([])
    );
    scratch.json(
        "apply run.sh --batch 4 --size 300 --set model=yolov5n --set multi-scale=false --in-place",
    );
    let wanted = "python train.py --img 320 \\\n  --batch 4 --cfg models/yolov5n.yaml --weights yolov5n.pt # x\n";
    assert_eq!(scratch.read("run.sh"), wanted);
}

#[test]
fn a_command_gains_a_hyp_file_and_loses_the_search() {
    let scratch = models();
    scratch.write(
        "run.sh",
        "python train.py --weights yolov7-tiny.pt --img 256 --hyp data/hyp.scratch.tiny.yaml\n",
    );
    scratch.json("apply run.sh --set loss_ota=0 --set cudnn.benchmark=false --in-place");
    assert_contains(
        &scratch.read("run-hyp.yaml"),
        &["loss_ota: 0\n", "paste_in: 0.05\n"],
    );
    let answer = scratch.json("estimate run.sh");
    assert_eq!(
        [
            notes_on(&answer, "loss_ota"),
            notes_on(&answer, "cudnn.benchmark")
        ],
        ["", ""]
    );
}

#[test]
fn yolov5s_opt_is_edited_and_comes_with_its_command() {
    let scratch = models();
    scratch.write("opt.yaml", OPT_V5);
    let saved =
        scratch.json("apply opt.yaml --batch 6 --size 256 --set fl_gamma=1.5 --output new.yaml");
    let wanted = OPT_V5
        .replace(": 24", ": 6")
        .replace("320", "256")
        .replace("fl_gamma: 0.0", "fl_gamma: 1.5");
    assert_eq!(scratch.read("new.yaml"), wanted);
    assert_contains(
        &scratch.read("new-hyp.yaml"),
        &["lr0: 0.02\n", "fl_gamma: 1.5\n"],
    );
    let hyp = scratch.path("new-hyp.yaml").canonicalize().unwrap();
    let wanted = format!(
        "python train.py --weights yolov5n.pt --data crates\\data.yaml --hyp {} --epochs 30 --batch-size 6 --imgsz 256 \
         --optimizer AdamW --cache ram --workers 0",
        hyp.display()
    );
    assert_eq!(
        shell_words::split(saved["command"].as_str().unwrap())
            .unwrap()
            .join(" "),
        wanted
    );
}

#[test]
fn yolov7s_opt_changes_both_batches_and_its_command_has_the_total() {
    let scratch = models();
    scratch.write("opt.yaml", OPT_V7);
    let saved = scratch.json("apply opt.yaml --batch 3 --in-place");
    assert_eq!(
        scratch.read("opt.yaml"),
        OPT_V7
            .replace("size: 5", "size: 3")
            .replace("size: 10", "size: 6")
    );
    assert_contains(
        saved["command"].as_str().unwrap(),
        &["--nproc_per_node 2", "--batch-size 6 --img-size 320 256"],
    );
    scratch.json("apply opt.yaml --gpus 1 --in-place");
    assert_eq!(scratch.json("estimate opt.yaml")["batch"], 6);
}

#[test]
fn a_resumed_run_cannot_be_tuned_by_flags_so_it_starts_anew() {
    let scratch = models();
    scratch.write("exp/opt.yaml", OPT_V5);
    scratch.write("run.sh", "python train.py --resume exp/weights/last.pt\n");
    scratch.json("apply run.sh --batch 6 --in-place");
    assert!(!scratch.read("run.sh").contains("--resume") && scratch.read("exp/opt.yaml") == OPT_V5);
    assert_eq!(scratch.json("estimate run.sh")["batch"], 6);
}

#[test]
fn a_model_file_gives_the_script_that_trains_it() {
    let saved =
        models().json("apply crates-seg.yaml --batch 4 --gpus 2 --set mask-ratio=2 --in-place");
    let parts = [
        "-m torch.distributed.run --nproc_per_node 2 segment/train.py",
        "--batch-size 8 --imgsz 640 --mask-ratio 2",
    ];
    assert_contains(saved["command"].as_str().unwrap(), &parts);
}

#[test]
fn with_batch_and_size_locked_a_smaller_stock_model_fits() {
    let scratch = models();
    scratch.write(
        "run.sh",
        "python train.py --weights yolov5m.pt --batch 16 --img 320 --freeze 0 1\n",
    );
    let plans =
        scratch.json("fit run.sh --gpu T4 --vram 1300MiB --lock batch --lock size --in-place");
    assert_eq!(plans["plans"][0]["changes"][0]["key"], "--weights");
    assert_eq!(
        scratch.json("estimate run.sh --gpu T4 --vram 1300MiB")["verdict"],
        "fits"
    );
}

#[test]
fn no_plan_freezes_a_model_that_starts_from_scratch() {
    let scratch = models();
    let freezes = |weights: &str| {
        scratch.write(
            "run.sh",
            format!("python train.py --cfg crates.yaml --weights '{weights}' --batch 16"),
        );
        scratch.json("fit run.sh --gpu T4 --vram 1800MiB --lock batch")["plans"]
            .to_string()
            .contains("--freeze")
    };
    assert!(freezes("yolov5s.pt") && !freezes(""));
}
