//! Training with what was saved or printed leaves earlier runs whole.

use serde_json::Value;

use crate::common::{Scratch, assert_contains, fixture_text};
use crate::files::forms::{self, Oddity};

/// A form's files, and one that an earlier run left.
fn after_run(form: &str, left: &str) -> Scratch {
    let scratch = forms::named(form).write(Oddity::Clean);
    scratch.write(left, "\0weights");
    scratch
}

fn append(scratch: &Scratch, name: &str, lines: &str) {
    scratch.write(name, scratch.read(name) + lines);
}

/// The new value of `key` among a save's changes.
fn changed<'a>(saved: &'a Value, key: &str) -> Option<&'a str> {
    saved["changes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|change| change["key"] == key)?["to"]
        .as_str()
}

fn command(scratch: &Scratch, typed: &str) -> String {
    scratch.json(&format!("apply --command '{typed}' --batch 2"))["command"]
        .as_str()
        .unwrap()
        .into()
}

fn ultralytics_run() -> Scratch {
    let own = "name: train\nexist_ok: true\nresume: runs/train/weights/last.pt\nsave_dir: /content/runs/train\n";
    Scratch::with(
        "runs/train/args.yaml",
        fixture_text("ultralytics/args.yaml") + own,
    )
}

#[test]
fn the_arguments_of_an_ultralytics_run_start_a_new_one() {
    let scratch = ultralytics_run();
    let saved = scratch.json("apply runs/train --batch 2 --output tuned.yaml");
    assert!(
        scratch
            .read("tuned.yaml")
            .ends_with("name: train\nexist_ok: false\nresume: false\nsave_dir: null\n")
    );
    assert_eq!(changed(&saved, "save_dir"), Some("None"));
    assert_eq!(
        scratch.json("apply tuned.yaml --in-place")["changes"],
        serde_json::json!([])
    );

    let by_cfg = command(&scratch, "yolo train cfg=runs/train/args.yaml");
    assert_contains(
        &by_cfg,
        &[" resume=False", " exist_ok=False", " save_dir=None"],
    );
}

#[test]
fn an_ultralytics_run_still_resumes_in_its_folder_when_that_is_asked() {
    let scratch = ultralytics_run();
    scratch.json(
        "apply runs/train --batch 2 --set resume=runs/train/weights/last.pt --output tuned.yaml",
    );
    assert!(
        scratch
            .read("tuned.yaml")
            .ends_with("weights/last.pt\nsave_dir: /content/runs/train\n")
    );
}

#[test]
fn no_yolo_command_or_script_may_reuse_a_folder() {
    let scratch = Scratch::with("out/weights/best.pt", "\0");
    let cases = [
        (
            "yolo train model=yolo11n.pt exist_ok=True",
            "yolo train model=yolo11n.pt exist_ok=False batch=2",
        ),
        (
            "yolo train model=yolo11n.pt save_dir=out",
            "yolo train model=yolo11n.pt save_dir=out-tuned batch=2",
        ),
        (
            "yolo train model=yolo11n.pt save_dir=new",
            "yolo train model=yolo11n.pt save_dir=new batch=2",
        ),
        (
            "python train.py --weights yolov5n.pt --exist-ok",
            "python train.py --weights yolov5n.pt --batch-size 2",
        ),
        (
            "python train.py --exist --weights yolov7.pt",
            "python train.py --weights yolov7.pt --batch-size 2",
        ),
    ];
    for (typed, wanted) in cases {
        assert_eq!(command(&scratch, typed), wanted);
    }
    scratch.write(
        "go.py",
        "from ultralytics import YOLO\nYOLO('yolo11n.pt').train(batch=8, exist_ok=True)\n",
    );
    scratch.json("apply go.py --batch 2 --in-place");
    assert_contains(&scratch.read("go.py"), &["train(batch=2, exist_ok=False)"]);
}

#[test]
fn a_yolov5_run_is_repeated_in_a_new_folder_and_resumed_in_its_own() {
    let scratch = forms::named("opt.yaml").write(Oddity::Clean);
    scratch.write(
        "exp/opt.yaml",
        scratch.read("opt.yaml") + "name: exp\nexist_ok: true\nsave_dir: exp\n",
    );
    scratch.write("copy/weights/last.pt", "");
    let repeated = scratch.json("apply exp --batch 2 --in-place");
    assert!(
        !repeated["command"].as_str().unwrap().contains("--exist-ok"),
        "{repeated}"
    );
    assert_contains(
        &scratch.read("exp/opt.yaml"),
        &["batch_size: 2\n", "save_dir: exp\n"],
    );

    let copied = scratch.json("apply exp --output copy/opt.yaml");
    assert!(changed(&copied, "save_dir").unwrap().ends_with("copy"));

    scratch.write(
        "run.sh",
        "python train.py --resume exp/weights/last.pt --exist-ok\n",
    );
    assert_eq!(
        scratch.json("apply run.sh --in-place")["files"],
        serde_json::json!([])
    );
    scratch.json("apply run.sh --batch 4 --in-place");
    let anew = scratch.read("run.sh");
    assert!(
        !anew.contains("--resume") && !anew.contains("--exist-ok"),
        "{anew}"
    );
}

#[test]
fn detectron2_gets_another_output_dir_in_every_form() {
    for form in ["child.yaml", "d2.sh", "built.py"] {
        let scratch = after_run(form, "output/model_final.pth");
        scratch.write("output-tuned/log.txt", "");
        let saved = scratch.json(&format!("apply {form} --batch 1 --in-place"));
        assert_contains(
            changed(&saved, "OUTPUT_DIR").unwrap(),
            &["./output-tuned-2"],
        );
        assert_contains(&scratch.read(form), &["OUTPUT_DIR", "./output-tuned-2"]);
        assert_eq!(
            changed(
                &scratch.json(&format!("apply {form} --in-place")),
                "OUTPUT_DIR"
            ),
            None,
            "{form}"
        );
    }
}

#[test]
fn detectron2_keeps_the_folder_that_it_resumes_in_or_is_told() {
    let scratch = after_run("built.py", "output/model_final.pth");
    assert!(
        !command(
            &scratch,
            "python train_net.py --config-file base.yaml --resume"
        )
        .contains("OUTPUT_DIR")
    );
    let told = scratch.json("apply base.yaml --batch 1 --set OUTPUT_DIR=./output --output a.yaml");
    assert_eq!(changed(&told, "OUTPUT_DIR"), None);
    let script = scratch.read("built.py");
    for (resume, is_moved) in [("True", false), ("False", true)] {
        let lines = format!(
            "trainer = DefaultTrainer(cfg)\ntrainer.resume_or_load(resume={resume})\ntrainer"
        );
        scratch.write("built.py", script.replace("DefaultTrainer(cfg)", &lines));
        assert_eq!(
            changed(
                &scratch.json("apply built.py --batch 1 --in-place"),
                "OUTPUT_DIR"
            )
            .is_some(),
            is_moved
        );
    }
}

#[test]
fn a_config_that_a_trainer_dumped_on_another_machine_gets_a_folder_for_each_save() {
    let cases = [
        (
            "dumped.yaml",
            "OUTPUT_DIR",
            "CUDNN_BENCHMARK: false\nOUTPUT_DIR: /drive/run\nVIS_PERIOD: 0\n",
            "yaml",
        ),
        (
            "dump.py",
            "work_dir",
            "work_dir = '/drive/run'\nauto_resume = True\n",
            "py",
        ),
    ];
    for (form, key, lines, ending) in cases {
        let scratch = forms::named(form).write(Oddity::Clean);
        append(&scratch, form, lines);
        for name in ["small", "large"] {
            let saved = scratch.json(&format!("apply {form} --batch 1 --output {name}.{ending}"));
            assert!(changed(&saved, key).is_some());
            assert_contains(
                &scratch.read(&format!("{name}.{ending}")),
                &[&format!("/drive/run-tuned-{name}")],
            );
        }
    }
}

#[test]
fn mmdetections_default_work_dir_follows_the_name_of_the_config() {
    let scratch = after_run("mm.sh", "work_dirs/mask/epoch_1.pth");
    scratch.write("w/epoch_1.pth", "\0");
    scratch.write("other/notes.txt", "");
    assert_eq!(
        changed(
            &scratch.json("apply mask.py --batch 1 --output new.py"),
            "work_dir"
        ),
        None
    );
    scratch.json("apply mask.py --batch 1 --output other/mask.py");
    assert_contains(
        &scratch.read("other/mask.py"),
        &["work_dir = './work_dirs/mask-tuned'"],
    );

    let train = |flags: &str| command(&scratch, &format!("python tools/train.py mask.py {flags}"));
    assert_contains(&train(""), &["--work-dir ./work_dirs/mask-tuned"]);
    assert_contains(
        &train("--work-dir w --local_rank 0"),
        &["--work-dir w-tuned --local_rank 0"],
    );
    assert_contains(&train("--work-dir w --resume"), &["--work-dir w --resume"]);

    append(&scratch, "mask.py", "resume = True\n");
    let resumed = scratch.json("apply mask.py --batch 1 --output resumed.py");
    assert_eq!(changed(&resumed, "work_dir"), Some("./work_dirs/mask"));
}

#[test]
fn maskal_gets_another_experiment() {
    let scratch = after_run("maskAL.yaml", "weights/exp1/random/model_final.pth");
    append(
        &scratch,
        "maskAL.yaml",
        "weightsroot: ./weights\nresultsroot: ./results\nexperiment_name: exp1\n",
    );
    let saved = scratch.json("apply maskAL.yaml --batch 1 --in-place");
    assert_eq!(changed(&saved, "experiment_name"), Some("exp1-tuned"));
    assert_contains(&scratch.read("maskAL.yaml"), &["exp1-tuned"]);
}

#[test]
fn visualdet3d_gets_another_checkpoint_folder_and_makes_it() {
    let scratch = after_run("mono.py", "work/checkpoint/Yolo3D_latest.pth");
    append(
        &scratch,
        "mono.py",
        "cfg.path.checkpoint_path = os.path.join('work', 'checkpoint')\n",
    );
    scratch.json("apply mono.py --batch 1 --in-place");
    let end = "checkpoint_path = 'work/checkpoint-tuned'\nos.makedirs(cfg.path.checkpoint_path, exist_ok=True)\n";
    assert!(scratch.read("mono.py").ends_with(end));
}

#[test]
fn no_darknet_cfg_is_saved_under_a_name_that_has_weights() {
    let scratch = after_run("dark.sh", "kept/net_last.weights");
    scratch.write("kept/net-tuned_1000.weights", "\0");
    scratch.write("obj.data", "classes = 3\nbackup = kept/\n");
    scratch.write("other/notes.txt", "");
    for place in [
        "--in-place",
        "--output other/net.cfg",
        "--output net.v2.cfg",
    ] {
        let refusal = scratch.refusal(&format!("apply net.cfg --batch 1 {place}"));
        assert_contains(&refusal, &["net_last.weights", "net-tuned-2.cfg"]);
    }
    assert_eq!(
        scratch.read("net.cfg"),
        fixture_text("darknet/detector.cfg")
    );
    assert!(scratch.json("apply net.cfg --gpus 2 --in-place")["command"].is_null());
    assert!(scratch.json("fit net.cfg --gpu T4")["plans"].is_array());

    scratch.write(
        "resume.sh",
        "./darknet detector train obj.data net.cfg kept/net_last.weights\n",
    );
    assert_eq!(
        changed(&scratch.json("apply resume.sh --in-place"), "cfg"),
        None
    );
    assert_eq!(
        changed(&scratch.json("apply dark.sh --in-place"), "cfg"),
        Some("net-tuned-2.cfg")
    );
}
