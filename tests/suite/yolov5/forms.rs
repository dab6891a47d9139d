use serde_json::json;

use crate::common::{assert_contains, bytes, fixture_text, notes_on};
use crate::yolov5::{DATA, OPT_V5, OPT_V7, estimate, models};

#[test]
fn flags_and_names_tell_the_trainer() {
    let scratch = models();
    scratch.write("mine.yaml", fixture_text("yolov7/small.yaml"));
    let cases = [
        ("python train.py --weights yolov5n.pt", "yolov5", "yolov5n"),
        ("python train.py --data coco128.yaml", "yolov5", "yolov5s"),
        (
            "python train.py --cfg models/yolov5n.yaml --weights ''",
            "yolov5",
            "yolov5n",
        ),
        (
            "python segment/train.py --weights yolov5n-seg.pt",
            "yolov5",
            "yolov5n-seg",
        ),
        (
            "python train.py --cfg crates.yaml --weights best.pt",
            "yolov5",
            "crates",
        ),
        (
            "python train.py --cfg cfg/training/yolov7-tiny.yaml --weights yolov7x.pt",
            "yolov7",
            "yolov7-tiny",
        ),
        ("python train.py --cfg mine.yaml", "yolov7", "mine"),
    ];
    for (command, framework, model) in cases {
        let answer = estimate(&scratch, &format!("{command} --batch 2 --img 128"), "");
        assert_eq!(
            [&answer["framework"], &answer["model"]],
            [framework, model],
            "{command}"
        );
        assert_eq!(
            (&answer["batch"], &answer["input_size"]),
            (&json!(2), &json!([128, 128])),
            "{command}"
        );
    }
}

#[test]
fn what_only_looks_like_them_or_names_no_model_is_refused() {
    let scratch = models();
    let cases = [
        (
            "python train.py --weights yolov5s.pt --close-mosaic 10",
            "YOLOv9",
        ),
        ("python train_dual.py --weights start.pt", "YOLOv9"),
        ("python train.py --weights gelan-c.pt", "YOLOv9"),
        ("cd yolov9 && python train.py --cfg crates.yaml", "YOLOv9"),
        ("python classify/train.py --data cifar10", "classification"),
        (
            "python segment/train.py --weights yolov7-seg.pt",
            "branch of YOLOv7",
        ),
        ("python train.py --data faces --lr 0.1", "`--lr`"),
        (
            "python train.py --weights runs/train/exp/weights/best.pt",
            "best.pt",
        ),
        (
            "python train.py --cfg models/custom.yaml --weights yolov5s.pt",
            "custom.yaml",
        ),
        ("python train.py --cfg $MODEL --weights yolov5s.pt", "`cfg`"),
        (
            "cd yolov7; python train.py --data coco.yaml",
            "names a model",
        ),
        ("python train.py --resume", "opt.yaml"),
        (
            "python train.py --weights yolov7-tiny.pt --batch -1",
            "batch_size",
        ),
        (
            "python train.py --weights yolov5n.pt --batch 9 --device 0,1",
            "2 GPUs",
        ),
        (
            "python train.py --weights yolov5n.pt --optimizer Lion",
            "AdamW",
        ),
    ];
    for (command, part) in cases {
        scratch.write("run.sh", command);
        assert_contains(&scratch.refusal("estimate run.sh"), &["run.sh", part]);
    }
    scratch.write("opt.yaml", format!("{OPT_V5}min_items: 0\n"));
    assert_contains(
        &scratch.refusal("estimate opt.yaml"),
        &["YOLOv9", "min_items"],
    );
}

#[test]
fn a_model_that_is_given_answers_for_unknown_weights() {
    let answer = estimate(
        &models(),
        "python train.py --weights best.pt --img 128",
        "crates.yaml",
    );
    assert_eq!(bytes(&answer, "parameters"), 778_243);
}

#[test]
fn the_data_files_classes_replace_the_models() {
    let scratch = models();
    scratch.write("sets/data.yaml", DATA);
    let classes = |flags: &str, words: &str| {
        estimate(
            &scratch,
            &format!("python train.py --cfg crates.yaml --img 128 {flags}"),
            words,
        )["classes"]
            .clone()
    };
    assert_eq!(classes("--data gone.yaml", ""), 6);
    assert_eq!(classes("--data sets/data.yaml", ""), 3);
    assert_eq!(classes("--data $WHERE/data.yaml", "sets/data.yaml"), 3);
    assert_eq!(classes("--data VOC.yaml", ""), 20);
    assert_eq!(classes("--data sets/data.yaml", "--classes 9"), 9);
    assert_eq!(classes("--data sets/data.yaml --single-cls", ""), 1);
    assert_eq!(
        scratch.json("estimate sets/data.yaml crates.yaml --size 128")["classes"],
        3
    );
}

#[test]
fn yolov5s_opt_holds_the_total_batch_and_its_hyp() {
    let scratch = models();
    scratch.write("crates/data.yaml", DATA);
    scratch.write("runs/train/exp/opt.yaml", OPT_V5);
    let answer = scratch.json("estimate runs/train/exp/opt.yaml");
    assert_eq!([&answer["batch"], &answer["classes"]], [24, 3]);
    let same = "python train.py --weights yolov5n.pt --data crates/data.yaml --batch 24 --img 320 --optimizer AdamW";
    assert_eq!(
        answer["required_bytes"],
        estimate(&scratch, same, "")["required_bytes"]
    );
    let resumed = estimate(
        &scratch,
        "python train.py --resume runs/train/exp/weights/last.pt --batch 2",
        "",
    );
    assert_eq!(answer["required_bytes"], resumed["required_bytes"]);

    scratch.write(
        "opt.yaml",
        OPT_V5
            .replace("fl_gamma: 0.0", "anchors: 5")
            .replace("device: ''", "device: 0,1"),
    );
    let changed = scratch.json("estimate opt.yaml");
    assert!(changed["batch"] == 12 && bytes(&changed, "parameters") > bytes(&answer, "parameters"));
}

#[test]
fn yolov7s_opt_holds_the_batch_per_gpu_and_has_its_hyp_beside_it() {
    let scratch = models();
    scratch.write("opt.yaml", OPT_V7);
    let answer = scratch.json("estimate opt.yaml");
    assert_eq!(
        (&answer["framework"], &answer["batch"]),
        (&json!("yolov7"), &json!(5))
    );
    assert_contains(
        &notes_on(&answer, "--img-size"),
        &["10 images at up to 288 × 288"],
    );
    assert_contains(
        answer["unread"][0]["text"].as_str().unwrap(),
        &["gone.yaml was not found"],
    );
    assert!(!scratch.path("ran").exists() && !notes_on(&answer, "loss_ota").is_empty());
    scratch.write("hyp.yaml", "lr0: 0.01\nanchor_t: 4.0\nloss_ota: 0\n");
    assert_eq!(notes_on(&scratch.json("estimate opt.yaml"), "loss_ota"), "");
}

#[test]
fn mangled_arguments_are_answered_or_refused() {
    let pieces = [
        "0",
        "-1",
        "99999999999",
        "[]",
        "null",
        "1e400",
        "[1, 2, 3]",
        "{a: 1}",
        "x",
        "0.5",
        "true",
        "4",
    ];
    let (scratch, mut random, mut answered) = (models(), fastrand::Rng::with_seed(5), 0);
    let keys = [
        "batch_size",
        "total_batch_size",
        "imgsz",
        "img_size",
        "freeze",
        "device",
        "world_size",
        "hyp",
        "quad",
        "epochs",
    ];
    for _ in 0..40 {
        let mut line = || {
            format!(
                "{}: {}\n",
                random.choice(keys).unwrap(),
                random.choice(pieces).unwrap()
            )
        };
        let lines = line() + &line();
        scratch.write(
            "opt.yaml",
            format!("{}{lines}", random.choice([OPT_V5, OPT_V7]).unwrap()),
        );
        let outcome = scratch.run("estimate opt.yaml");
        assert!(
            outcome.status <= 2 && !outcome.stderr.contains("panicked"),
            "{lines}{}",
            outcome.stderr
        );
        answered += usize::from(outcome.status < 2);
    }
    assert!(
        (5..35).contains(&answered),
        "{answered} of 40 were answered"
    );
}
