//! A command in place of a config, for each trainer.

use serde_json::json;

use crate::common::{Scratch, assert_contains, fixture_text};
use crate::forms::{given, run_of};

const ZOO: &str =
    "python tools/train_net.py --config-file configs/COCO-Detection/faster_rcnn_R_50_FPN_1x.yaml";
const RETINA: &str = "configs/retinanet/retinanet_r50_fpn_1x_coco.py";

fn applied(scratch: &Scratch, command: &str, settings: &str) -> String {
    scratch.json(&format!("apply {} {settings}", given(command)))["command"]
        .as_str()
        .unwrap()
        .into()
}

#[test]
fn the_best_plan_comes_back_as_a_command_that_fits() {
    let commands = [
        "yolo detect train model=yolov8m.pt batch=32".into(),
        "cd yolov5 && python train.py --img 640 --batch 48 --weights yolov5m.pt | tee log".into(),
        format!("{ZOO} --num-gpus 2 OUTPUT_DIR 'my runs'"),
        format!("bash tools/dist_train.sh {RETINA} 2 --cfg-options train_dataloader.batch_size=16"),
        format!("mim train mmdet {RETINA} --cfg-options data.samples_per_gpu=16 --work-dir w"),
    ];
    for command in commands {
        let scratch = Scratch::new();
        assert_eq!(
            scratch.json(&format!("estimate {} --vram 6GB", given(&command)))["verdict"],
            "out-of-memory",
            "{command}"
        );
        let fit = scratch.json(&format!("fit {} --vram 6GB", given(&command)));
        let tuned = fit["command"].as_str().unwrap();
        assert!(
            tuned.starts_with(&command[..20]) && fit["files"] == json!([]),
            "{tuned}"
        );
        let answer = scratch.json(&format!("estimate {} --vram 6GB", given(tuned)));
        assert_eq!(
            (run_of(&answer), &answer["verdict"]),
            (run_of(&fit["plans"][0]), &json!("fits")),
            "{tuned}"
        );
    }
}

#[test]
fn detectron2_overrides_are_read_edited_and_added() {
    let scratch = Scratch::new();
    let command = format!(
        "{ZOO} --num-g 2 \\\n  SOLVER.IMS_PER_BATCH 8 INPUT.MIN_SIZE_TRAIN '(400, 480)' > log"
    );
    let answer = scratch.json(&format!("estimate {}", given(&command)));
    assert_eq!(
        (&answer["batch"], &answer["input_size"][1]),
        (&json!(4), &json!(480))
    );
    let wanted = format!(
        "{ZOO} --num-g 4 \\\n  SOLVER.IMS_PER_BATCH 4 INPUT.MIN_SIZE_TRAIN '(400, 480)' SOLVER.AMP.ENABLED True > log"
    );
    assert_eq!(
        applied(&scratch, &command, "--batch 1 --gpus 4 --amp"),
        wanted
    );
    assert_eq!(
        applied(&scratch, &format!("{ZOO} SEED 1"), "--gpus 2"),
        format!("{ZOO} --num-gpus 2 SEED 1")
    );
    for (rest, part) in [
        ("SOLVER.BATCH 2", "not a key"),
        ("SEED", "followed by its value"),
        ("--eval-only", "Nothing here"),
    ] {
        assert_contains(
            &scratch.refusal(&format!("estimate {}", given(&format!("{ZOO} {rest}")))),
            &[part],
        );
    }
}

#[test]
fn mmdetection_options_equal_the_same_settings() {
    let scratch = Scratch::with(
        "own.py",
        format!("_base_ = 'mmdet::{}'\n", &RETINA["configs/".len()..]),
    );
    let options = "train_dataloader.batch_size=3 model.backbone.with_cp=true train_dataloader.dataset.pipeline.2.scale=\"(800, 480)\"";
    let command = format!("python tools/train.py own.py --amp --cfg-options {options}");
    let settings = "--batch 3 --amp --set model.backbone.with_cp=True --set train_dataloader.dataset.pipeline.2.scale=(800,480)";
    let [by_command, by_settings] = [given(&command), format!("own.py {settings}")]
        .map(|input| scratch.json(&format!("estimate {input}")));
    assert_eq!(run_of(&by_command), run_of(&by_settings));

    assert!(!applied(&scratch, &command, "--no-amp").contains("--amp"));
    let wanted = "python -m torch.distributed.run --nproc_per_node 2 train.py own.py --launcher pytorch --cfg-options model.bbox_head.num_classes=3";
    assert_eq!(
        applied(&scratch, "python train.py own.py", "--gpus 2 --classes 3"),
        wanted
    );
    let forked = scratch.json(&format!(
        "estimate {}",
        given("python tools/train.py own.py --fast 2")
    ));
    assert_eq!(forked["unread"][0]["key"], "--fast");
    assert_contains(
        &scratch.refusal(&format!(
            "apply {} --batch 1 --output own.py",
            given(&command)
        )),
        &["The run reads this file"],
    );
}

#[test]
fn darknet_names_an_edited_copy_of_its_cfg() {
    let original = fixture_text("darknet/detector.cfg");
    let scratch = Scratch::with("cfg/net.cfg", &original);
    let command = given(
        r"darknet.exe detector train data\obj.data cfg\net.cfg start.weights -dont_show -map",
    );
    let (by_command, by_file) = (
        scratch.json(&format!("estimate {command}")),
        scratch.json("estimate cfg/net.cfg --set map=true"),
    );
    assert_eq!(run_of(&by_command), run_of(&by_file));

    assert!(
        scratch.json(&format!("apply {command} --set map=false"))["command"]
            .as_str()
            .unwrap()
            .ends_with("-dont_show")
    );
    assert_contains(
        &scratch.refusal(&format!("apply {command} --batch 1")),
        &["--output"],
    );
    let saved = scratch.json(&format!("apply {command} --batch 1 --output cfg/small.cfg"));
    assert_eq!(
        saved["command"],
        r"darknet.exe detector train data\obj.data cfg\small.cfg start.weights -dont_show -map"
    );
    assert_eq!(scratch.json("estimate cfg/small.cfg")["batch"], 1);

    scratch.write(
        "go.sh",
        "./darknet detector train o.data \"$ROOT/cfg/net.cfg\"\n",
    );
    scratch.json("apply go.sh --batch 1 --in-place");
    assert_eq!(
        scratch.read("go.sh"),
        "./darknet detector train o.data \"$ROOT/cfg/net-tuned.cfg\"\n"
    );
    assert_eq!(
        (
            scratch.read("cfg/net.cfg"),
            &scratch.json("estimate go.sh")["batch"]
        ),
        (original, &json!(1))
    );
}

#[test]
fn a_command_is_saved_to_a_file_only_on_request() {
    let (scratch, command) = (Scratch::new(), given("yolo train model=yolo11n.pt"));
    scratch.json(&format!("apply {command} --batch 2 --in-place"));
    assert!(!scratch.path("command").exists());
    scratch.json(&format!("apply {command} --batch 2 --output go.sh"));
    assert_eq!(
        scratch.read("go.sh"),
        "yolo train model=yolo11n.pt batch=2\n"
    );
    scratch.json(&format!("preset {command} --batch 3 --output p.yaml"));
    assert_eq!(
        scratch.json("apply p.yaml")["command"],
        "yolo train model=yolo11n.pt batch=3"
    );
}
