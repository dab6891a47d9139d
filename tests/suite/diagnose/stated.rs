//! A log that states its arguments opens as a run.

use serde_json::{Value, json};

use super::{in_convolution, mib, progress, refusal};
use crate::common::{Scratch, assert_contains, fixture_text, notes_on};

const ULTRALYTICS: &str = "Ultralytics 8.3.20 🚀 Python-3.11.4 torch-2.4.1+cu121 CUDA:0 (NVIDIA GeForce RTX 3070, 7940MiB)\n\
    \x1b[34m\x1b[1mengine/trainer: \x1b[0mtask=detect, mode=train, model=yolov8n.pt, data=/data/my bees/data.yaml, \
    epochs=40, time=None, batch=6, imgsz=320, device=None, name=train3, optimizer=auto, amp=True, lr0=0.01, nbs=64\n\
    Overriding model.yaml nc=80 with nc=5\n";
const YOLOV5: &str = "train: weights=yolov5n.pt, cfg=, data=bees.yaml, hyp=own.yaml, epochs=9, batch_size=8, imgsz=320, \
    resume=False, device=, optimizer=Adam, freeze=[0], seed=0\n\
    YOLOv5 🚀 v6.2-30-gabcdef1 Python-3.8.5 torch-1.12.1+cu113 CUDA:0 (Tesla T4, 15110MiB)\n\n\
    hyperparameters: lr0=0.02, weight_decay=5e-05, anchor_t=4.0, mosaic=0.0\n\
    Overriding model.yaml nc=80 with nc=2\n";
const YOLOV7: &str = "YOLOR 🚀 v0.1-90-gabcdef1 torch 1.11.0+cu113 CUDA:0 (Tesla T4, 15109.75MB)\n\n\
    Namespace(adam=False, batch_size=4, cfg='cfg\\\\training\\\\yolov7-tiny.yaml', data='D:\\\\bees.yaml', device='0', \
    epochs=9, hyp='own.yaml', img_size=[320, 320], total_batch_size=4, v5_metric=False, weights='', world_size=1)\n\
    hyperparameters: lr0=0.01, anchor_t=4.0, loss_ota=0\n";
const DETECTRON2: &str = "[05/06 07:08:09 detectron2]: Rank of current process: 0. World size: 2\n\
    sys.platform            linux\nPyTorch                 1.10.1+cu111 @/env/torch\n\
    GPU 0,1                 Tesla V100-SXM2-16GB (arch=7.0)\n\
    [05/06 07:08:10 detectron2]: Running with full config:\n\
    INPUT:\n  MAX_SIZE_TRAIN: 320\n  MIN_SIZE_TRAIN:\n  - 256\nMODEL:\n  FPN:\n    NORM:\n  ROI_HEADS:\n    NUM_CLASSES: 7\n\
    SOLVER:\n  IMS_PER_BATCH: 6\n\n[05/06 07:08:11 detectron2]: Full config saved to out/config.yaml\n";

fn estimate(log: impl AsRef<[u8]>, flags: &str) -> Value {
    Scratch::with("run.log", log).json(&format!("estimate run.log {flags}"))
}

fn essence(answer: &Value) -> Value {
    json!([
        answer["framework"],
        answer["batch"],
        answer["input_size"],
        answer["classes"],
        answer["device"]["name"]
    ])
}

#[test]
fn each_trainer_s_log_gives_its_run_and_card() {
    let cases = [
        (
            ULTRALYTICS,
            json!(["ultralytics", 6, [320, 320], 5, "NVIDIA GeForce RTX 3070"]),
        ),
        (YOLOV5, json!(["yolov5", 8, [320, 320], 2, "Tesla T4"])),
        (YOLOV7, json!(["yolov7", 4, [320, 320], 80, "Tesla T4"])),
    ];
    for (log, wanted) in cases {
        let answer = estimate(log, "");
        assert_eq!(essence(&answer), wanted);
        assert_eq!(answer["verdict"], "fits");
    }
    assert_eq!(estimate(YOLOV7, "")["device"]["os"], "windows");
    let answer = estimate(DETECTRON2, "");
    assert_eq!(
        json!([answer["batch"], answer["classes"], answer["device"]["name"]]),
        json!([3, 7, "Tesla V100-SXM2-16GB"])
    );
}

#[test]
fn a_log_is_the_same_run_as_its_command() {
    let command = "--command 'yolo train model=yolov8n.pt batch=6 imgsz=320 epochs=40' --classes 5 --torch 2.4 \
                   --trainer-version 8.3.20 --gpu 'RTX 3070' --vram 7940MiB --os linux";
    let typed = Scratch::new().json(&format!("estimate {command}"));
    let logged = estimate(ULTRALYTICS, "");
    for key in ["required_bytes", "available_bytes"] {
        assert_eq!(logged[key], typed[key]);
    }
}

#[test]
fn mmdetection_s_log_gives_its_config_and_machine() {
    let scratch = Scratch::with("own.py", fixture_text("mmdet/mask.py"));
    let log = format!(
        "System environment:\n    sys.platform: win32\n    GPU 0: Tesla T4\n    PyTorch: 2.0.1\n    GPU number: 2\n\n\
         05/06 07:08:09 - mmengine - INFO - Config:\n{}\n05/06 07:08:10 - mmengine - INFO - Hooks\n",
        scratch.read("own.py")
    );
    scratch.write("run.log", log);
    let logged = scratch.json("estimate run.log --size 320x256");
    let given =
        scratch.json("estimate own.py --size 320x256 --gpu T4 --torch 2.0 --gpus 2 --os windows");
    assert_eq!(
        json!([logged["required_bytes"], logged["device"]]),
        json!([given["required_bytes"], given["device"]])
    );
}

#[test]
fn a_log_reads_the_same_however_it_was_kept() {
    let wanted = essence(&estimate(ULTRALYTICS, ""));
    let prefixed = |prefix: &str| {
        ULTRALYTICS
            .lines()
            .map(|line| format!("{prefix}{line}\r\n"))
            .collect::<String>()
    };

    let logs: [Vec<u8>; 5] = [
        prefixed("12.5s 31 ").into(),
        prefixed("2025-01-02 03:04:05 ").into(),
        format!("\u{feff}{}", prefixed(""))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        ULTRALYTICS.replace("batch=6, im", "batch=6, im\n").into(),
        format!(
            "{ULTRALYTICS}{}",
            "a line that tells nothing\n".repeat(400_000)
        )
        .into(),
    ];
    for log in logs {
        assert_eq!(essence(&estimate(log, "")), wanted);
    }
}

#[test]
fn what_the_user_types_wins() {
    let answer = estimate(ULTRALYTICS, "--batch 2 --classes 9 --gpu T4");
    assert_eq!(
        essence(&answer),
        json!(["ultralytics", 2, [320, 320], 9, "Tesla T4"])
    );
}

#[test]
fn the_last_of_several_runs_is_taken_unless_another_is_chosen() {
    let log = format!("{ULTRALYTICS}{}{YOLOV7}", progress());
    assert_eq!(essence(&estimate(&log, "")), essence(&estimate(YOLOV7, "")));
    assert_eq!(
        essence(&estimate(&log, "--run 1")),
        essence(&estimate(ULTRALYTICS, ""))
    );
    assert_contains(
        &Scratch::with("run.log", log).refusal("estimate run.log --run 3"),
        &["1. model=yolov8n.pt"],
    );
}

#[test]
fn a_later_run_is_found_among_endless_warnings() {
    let warnings = format!(
        "WARNING: ValueError in a callback\n{}",
        progress().repeat(60)
    )
    .repeat(70);
    let log = format!("{YOLOV7}{warnings}{ULTRALYTICS}{warnings}");
    assert_eq!(estimate(log, "")["framework"], "ultralytics");
}

#[test]
fn what_the_trainer_chose_is_saved_in_a_new_file() {
    let chosen = "AutoBatch: Using batch-size 11 for CUDA:0\noptimizer: AdamW(lr=0.00111, momentum=0.9) with groups\n";
    let log = ULTRALYTICS.replace("batch=6", "batch=-1") + chosen;
    let scratch = Scratch::with("run.log", &log);
    assert_eq!(scratch.json("estimate run.log")["batch"], 11);
    scratch.json("apply run.log --size 256 --in-place");
    assert_contains(
        &scratch.read("run-args.yaml"),
        &["batch: 11", "imgsz: 256", "AdamW", "lr0: 0.00111"],
    );
    scratch.refusal("apply run.log --size 256 --output run.log");
    assert_eq!(scratch.read("run.log"), log);
}

#[test]
fn progress_lines_give_the_label_density() {
    let row = |step| format!("  1/40  1.1G  1.5  2.5  1.2  300  320:  {step}%|#  | {step}/99\n");
    let log = format!("{ULTRALYTICS}{}", (1..9).map(row).collect::<String>());
    assert_eq!(
        estimate(log, "")["objects"],
        estimate(ULTRALYTICS, "--mean-objects 50")["objects"]
    );
}

#[test]
fn a_log_that_cannot_give_its_run_does_not_fit() {
    let changed = format!(
        "{ULTRALYTICS}Model summary: 300 layers, 9,000,000 parameters, 9,000,000 gradients\n"
    );
    assert_eq!(estimate(changed, "")["verdict"], "unknown");
    for log in [
        YOLOV5.replace("resume=False", "resume=True"),
        YOLOV5.replace("imgsz=320, ", ""),
    ] {
        assert_contains(
            &Scratch::with("run.log", log).refusal("estimate run.log"),
            &["run.log:1:"],
        );
    }
}

#[test]
fn a_banner_alone_is_no_run() {
    let scratch = Scratch::with("run.log", ULTRALYTICS.lines().next().unwrap());
    assert_contains(
        &scratch.refusal("estimate run.log"),
        &["a log that states its arguments"],
    );
}

#[test]
fn the_config_of_weights_and_biases_opens() {
    let wrapped = |pairs: &[(&str, &str)]| {
        let entry =
            |(key, value): &(&str, &str)| format!("{key}:\n  desc: null\n  value: {value}\n");
        format!(
            "wandb_version: 1\n{}",
            pairs.iter().map(entry).collect::<String>()
        )
    };
    let cases = [
        (
            wrapped(&[("model", "yolo11n.pt"), ("batch", "3"), ("imgsz", "320")]),
            json!(["ultralytics", 3, 80]),
        ),
        (
            wrapped(&[
                ("weights", "yolov5n.pt"),
                ("cfg", "''"),
                ("batch_size", "5"),
                ("data_dict", "{nc: 4}"),
            ]),
            json!(["yolov5", 5, 4]),
        ),
        (
            wrapped(&[
                ("MODEL", "{ROI_HEADS: {NUM_CLASSES: 7}}"),
                ("SOLVER", "{IMS_PER_BATCH: 1, BIAS_LR_FACTOR: 1}"),
            ]),
            json!(["detectron2", 1, 7]),
        ),
        (
            wrapped(&[
                ("_base_", "own.py"),
                ("model", "{backbone: {frozen_stages: 1}}"),
            ]),
            json!(["mmdet", 4, 3]),
        ),
    ];
    for (config, wanted) in cases {
        let scratch = Scratch::with("config.yaml", config);
        scratch.write("own.py", fixture_text("mmdet/mask.py"));
        let answer = scratch.json("estimate config.yaml --gpu T4");
        assert_eq!(
            json!([answer["framework"], answer["batch"], answer["classes"]]),
            wanted
        );
    }
}

#[test]
fn the_output_beside_that_config_gives_the_card_and_the_classes() {
    let scratch = Scratch::with(
        "run/files/config.yaml",
        "model:\n  value: yolo11n.pt\nbatch:\n  value: 3\n",
    );
    let banner = ULTRALYTICS.lines().next().unwrap();
    scratch.write(
        "run/files/output.log",
        format!("Overriding model.yaml nc=80 with nc=5\n{banner}\n"),
    );
    let answer = scratch.json("estimate run --size 320");
    assert_eq!(
        essence(&answer),
        json!(["ultralytics", 3, [320, 320], 5, "NVIDIA GeForce RTX 3070"])
    );
}

#[test]
fn a_restart_of_detectron2_has_its_own_machine() {
    let restart = DETECTRON2
        .replace(
            "Rank of current process: 0. World size: 2",
            "Environment info:",
        )
        .replace(
            "(arch=7.0)",
            "(arch=7.0)\nCommand line arguments: Namespace(eval_only=False, num_gpus=4)",
        )
        .replace("IMS_PER_BATCH: 6", "IMS_PER_BATCH: 8");
    let answer = estimate(format!("{DETECTRON2}{restart}"), "");
    assert_eq!(
        json!([answer["batch"], answer["device"]["name"]]),
        json!([2, "Tesla V100-SXM2-16GB"])
    );
}

#[test]
fn a_preset_holds_the_run_without_its_log() {
    let scratch = Scratch::with("run.log", YOLOV5);
    let logged = scratch.json("estimate run.log");
    scratch.json("preset run.log --output kept.yaml");
    scratch.write("run.log", "");
    let kept = scratch.json("estimate kept.yaml");
    assert_eq!(
        json!([essence(&kept), kept["required_bytes"]]),
        json!([essence(&logged), logged["required_bytes"]])
    );
}

#[test]
fn a_crash_is_planned_for_with_its_own_run_and_release() {
    let crash = in_convolution(&refusal(40, 2000, 1500, 10, 1600));
    let log = format!(
        "{}{crash}{YOLOV7}",
        ULTRALYTICS.replace("batch=6", "batch=64")
    );
    let scratch = Scratch::with("run.log", &log);
    for config in ["", "--config yolov8n.pt"] {
        let found = scratch.json(&format!("diagnose run.log {config}"));
        assert_eq!(
            json!([found["trainer_version"], found["os"]]),
            json!(["8.3.20", "linux"])
        );
        assert_eq!(
            essence(&found["estimate"]),
            json!(["ultralytics", 64, [320, 320], 5, "NVIDIA GeForce RTX 3070"])
        );
        assert_eq!(found["estimate"]["device"]["capacity_bytes"], mib(2000));
        assert!(found["plans"][0].is_object());
    }
    assert_eq!(
        scratch.json("diagnose run.log --batch 2")["estimate"]["batch"],
        2
    );

    scratch.write("run.log", log.replace("yolov8n.pt", "absent.pt"));
    let found = scratch.json("diagnose run.log");
    assert_eq!(
        json!([found["cause"], found["estimate"]]),
        json!(["too-large", null])
    );
    assert_contains(
        found["no_estimate"].as_str().unwrap(),
        &["run.log:2", "absent.pt"],
    );
}

#[test]
fn a_release_is_taken_as_any_banner_prints_it() {
    let answer = |release: &str| {
        Scratch::new().json(&format!(
            "estimate yolov5n.pt --size 320 --gpu T4 --trainer-version '{release}'"
        ))
    };
    let newest = answer("v7.0");
    for commit in ["4ce6737", "1234567"] {
        let answer = answer(commit);
        assert_eq!(answer["required_bytes"], newest["required_bytes"]);
        assert_contains(&notes_on(&answer, "--trainer-version"), &[commit, "newest"]);
    }
    assert_eq!(
        answer("YOLOv5 🚀 2021-4-12")["required_bytes"],
        answer("v5.0")["required_bytes"]
    );
}

#[test]
fn yolov5_does_not_resume_a_search_for_hyperparameters() {
    let command = "python train.py --weights yolov5n.pt --img 320 --batch 4 --resume --evolve";
    assert_eq!(
        Scratch::new().json(&format!("estimate --command '{command}' --gpu T4"))["batch"],
        4
    );
}
