//! Finding Python environments from their files, and taking versions from them.

use serde_json::{Value, json};

use crate::common::{Outcome, Scratch, assert_contains, fixture_text, notes_on};

const SITE: &str = "lib/python3.11/site-packages";

fn torch(scratch: &Scratch, site: &str, version: &str, cuda: &str) {
    scratch.write(
        &format!("{site}/torch/version.py"),
        format!("__version__ = '{version}'\r\ncuda: Optional[str] = {cuda}\r\n"),
    );
}

fn venv(scratch: &Scratch, prefix: &str, version: &str) {
    scratch.write(
        &format!("{prefix}/pyvenv.cfg"),
        "home = /nowhere/bin\nversion = 3.11.9\n",
    );
    torch(scratch, &format!("{prefix}/{SITE}"), version, "'12.1'");
}

fn project() -> Scratch {
    Scratch::with("project/cfg/small.yaml", fixture_text("yolov7/small.yaml"))
}

/// The variables' values are paths in the scratch folder, and `user` there is the home folder.
fn run(scratch: &Scratch, variables: &[(&str, &str)], words: &str) -> Outcome {
    let mut command = scratch.command(words);
    command
        .env_clear()
        .env("VRAMTUNE_HOME", scratch.path("home"))
        .env("TMPDIR", std::env::temp_dir());
    let variables = [("HOME", "user"), ("USERPROFILE", "user")]
        .iter()
        .chain(variables);
    Outcome::of(command.envs(variables.map(|(name, path)| (name, scratch.path(path)))))
}

fn torch_note(scratch: &Scratch, variables: &[(&str, &str)], flags: &str) -> String {
    notes_on(
        &run(
            scratch,
            variables,
            &format!("estimate project/cfg/small.yaml --vram 8GB --json {flags}"),
        )
        .json(),
        "--torch",
    )
}

#[test]
fn every_kind_is_found_in_both_layouts() {
    let scratch = Scratch::new();
    venv(&scratch, ".venv", "2.6.0+cu124");
    scratch.write(".venv/pyvenv.cfg", "uv = 0.5.1\nversion_info = 3.11.9\n");
    for package in [
        "nvidia_cudnn_cu12-9.1.0.70",
        "ultralytics-8.3.140",
        "ultralytics_thop-2.0.1",
    ] {
        scratch.write(&format!(".venv/{SITE}/{package}.dist-info/RECORD"), "");
    }
    venv(
        &scratch,
        "user/.cache/pypoetry/virtualenvs/shop-x1-py3.11",
        "2.2.2",
    );
    torch(
        &scratch,
        &format!("user/.pyenv/versions/3.11.9/{SITE}"),
        "2.3.1",
        "None",
    );
    torch(
        &scratch,
        "conda/envs/mm/Lib/site-packages",
        "1.13.1",
        "'11.7'",
    );
    scratch.write(
        "conda/envs/mm/Lib/site-packages/mmdet-2.28.2-py3.8.egg-info/PKG-INFO",
        "",
    );
    scratch.write(
        "conda/envs/mm/conda-meta/pytorch-1.13.1-py3.8_cuda11.7_cudnn8.5.0_0.json",
        "{}",
    );
    let listed = format!(
        "\u{feff}{}\r\n\r\n{}\r\n",
        scratch.path("conda/envs/mm").display(),
        scratch.path("gone").display()
    );
    scratch.write("user/.conda/environments.txt", listed);
    scratch.write("usr/bin/python3", "");
    torch(
        &scratch,
        "usr/local/lib/python3.10/dist-packages",
        "2.1.0",
        "'11.8'",
    );
    scratch.write("usr/lib/python3.10/os.py", "");
    torch(
        &scratch,
        "user/AppData/Roaming/Python/Python312/site-packages",
        "2.7.0",
        "'12.8'",
    );

    let list = run(&scratch, &[("PATH", "usr/bin")], "environments --json").json();
    let row = |it: &Value| {
        json!([
            it["kind"],
            it["python"],
            it["torch"],
            it["cuda"],
            it["cudnn"],
            it["packages"]
        ])
    };
    let expected = json!([
        ["uv", "3.11", "2.6.0+cu124", "12.1", "9.1.0.70", { "ultralytics": "8.3.140" }],
        ["system", "3.10", "2.1.0", "11.8", null, {}],
        ["conda", null, "1.13.1", "11.7", "8.5.0", { "mmdet": "2.28.2" }],
        ["poetry", "3.11", "2.2.2", "12.1", null, {}],
        ["pyenv", "3.11", "2.3.1", null, null, {}],
        ["user", "3.12", "2.7.0", "12.8", null, {}],
    ]);
    assert_eq!(
        list["environments"]
            .as_array()
            .unwrap()
            .iter()
            .map(row)
            .collect::<Value>(),
        expected
    );
    assert_contains(
        &run(&scratch, &[], "environments").stdout,
        &["default: the environment beside", "without CUDA"],
    );
}

#[test]
fn the_nearest_choice_gives_the_version_and_the_note_says_which() {
    let scratch = project();
    let mut variables = vec![];
    assert_contains(&torch_note(&scratch, &variables, ""), &["PyTorch 2.15."]);
    scratch.write("pyenv/shims/python3", "");
    scratch.write("pyenv/version", "3.11.9\n");
    torch(
        &scratch,
        &format!("pyenv/versions/3.11.9/{SITE}"),
        "2.1.0",
        "'12.1'",
    );
    variables.push(("PATH", "pyenv/shims"));
    assert_contains(
        &torch_note(&scratch, &variables, ""),
        &["PyTorch 2.1,", "on the PATH"],
    );
    venv(&scratch, "user/.virtualenvs/kept", "2.2.0");
    assert_contains(
        &run(&scratch, &[], "environments --use kept").stdout,
        &["kept (default: your remembered"],
    );
    assert_contains(
        &torch_note(&scratch, &variables, ""),
        &["PyTorch 2.2,", "remembered"],
    );
    venv(&scratch, "project/.venv", "2.3.0");
    assert_contains(
        &torch_note(&scratch, &variables, ""),
        &["PyTorch 2.3,", "beside the config"],
    );
    venv(&scratch, "active", "2.4.0");
    variables.push(("VIRTUAL_ENV", "active"));
    assert_contains(
        &torch_note(&scratch, &variables, ""),
        &["PyTorch 2.4,", "the active environment"],
    );
    assert_contains(
        &torch_note(&scratch, &variables, "--env kept"),
        &["PyTorch 2.2,", "your choice"],
    );
    scratch.write("project/.venv/bin/python", "");
    assert_contains(
        &torch_note(&scratch, &variables, "--env project/.venv/bin/python"),
        &["PyTorch 2.3,"],
    );
    assert_contains(
        &torch_note(&scratch, &variables, "--env none"),
        &["PyTorch 2.15."],
    );
    assert_eq!(torch_note(&scratch, &variables, "--torch 2.5"), "");
    assert_eq!(
        run(&scratch, &[], "environments --forget --json").json()["remembered"],
        Value::Null
    );
}

#[test]
fn an_installed_version_counts_as_a_typed_one_does() {
    let scratch = project();
    let required = |flags: &str| {
        scratch.json(&format!("estimate project/cfg/small.yaml {flags}"))["required_bytes"].clone()
    };
    let (newest, typed) = (required(""), required("--torch 1.12"));
    venv(&scratch, "project/venv", "1.12.1+cu113");
    assert_eq!(required(""), typed);
    assert_ne!(newest, typed);
}

#[test]
fn one_that_could_not_train_the_config_is_passed_over() {
    let scratch = project();
    torch(
        &scratch,
        &format!("project/.venv/{SITE}"),
        "2.3.0+cpu",
        "None",
    );
    assert_contains(&torch_note(&scratch, &[], ""), &["PyTorch 2.15."]);

    scratch.write("rcnn.yaml", fixture_text("detectron2/pyramid.yaml"));
    venv(&scratch, ".venv", "2.4.0");
    let answer = || scratch.json("estimate rcnn.yaml");
    assert!(!notes_on(&answer(), "--torch").contains("installed"));
    scratch.write(&format!(".venv/{SITE}/detectron2-0.6.dist-info/RECORD"), "");
    assert_contains(&notes_on(&answer(), "--torch"), &["PyTorch 2.4,"]);
    assert_contains(&notes_on(&answer(), "--trainer-version"), &["0.6"]);
}

#[test]
fn a_wrong_choice_is_refused_and_a_damaged_one_left_intact() {
    let scratch = project();
    let refusal = |words: &str| run(&scratch, &[], words).stderr;
    scratch.write(&format!("bare/{SITE}/pip-24.0.dist-info/RECORD"), "");
    venv(&scratch, "user/.virtualenvs/twin", "2.2.0");
    venv(&scratch, "user/.conda/envs/twin", "2.3.0");
    assert_contains(
        &refusal("estimate project/cfg/small.yaml --env absent"),
        &["`absent`", "vramtune environments"],
    );
    assert_contains(
        &refusal("estimate project/cfg/small.yaml --env bare"),
        &["no PyTorch"],
    );
    assert_contains(&refusal("environments --use twin"), &["Several"]);

    scratch.write("home/environment.yaml", "[");
    assert_contains(
        &refusal("environments --use user/.virtualenvs/twin"),
        &["damaged"],
    );
    let outcome = run(&scratch, &[], "estimate project/cfg/small.yaml --vram 80GB");
    assert_contains(&outcome.stderr, &["warning", "damaged"]);
    assert_eq!(
        (
            outcome.status,
            scratch.read("home/environment.yaml").as_str()
        ),
        (0, "[")
    );
}

#[test]
fn the_installed_release_of_ultralytics_is_the_one_that_is_replayed() {
    let scratch = Scratch::new();
    let required = |flags: &str| {
        scratch.json(&format!("estimate yolov8n.pt --batch 16 {flags}"))["required_bytes"].clone()
    };
    let (newest, typed) = (
        required("--torch 2.1"),
        required("--torch 2.1 --trainer-version 8.0.196"),
    );
    venv(&scratch, ".venv", "2.1.0");
    scratch.write(
        &format!(".venv/{SITE}/ultralytics-8.0.196.dist-info/RECORD"),
        "",
    );
    assert_eq!(required(""), typed);
    assert_ne!(newest, typed);
}

#[test]
fn an_environment_of_the_other_mmdetection_is_passed_over() {
    let scratch = Scratch::new();
    for (prefix, torch, package) in [
        ("active", "2.1.0", "mmcv-2.1.0"),
        (".venv", "1.12.1", "mmcv_full-1.7.1"),
    ] {
        venv(&scratch, prefix, torch);
        scratch.write(&format!("{prefix}/{SITE}/{package}.dist-info/RECORD"), "");
    }
    for (loader, torch) in [
        ("data = dict(samples_per_gpu=2)", "PyTorch 1.12,"),
        ("train_dataloader = dict(batch_size=2)", "PyTorch 2.1,"),
    ] {
        scratch.write(
            "mine.py",
            format!("_base_ = '../retinanet/retinanet_r50_fpn_1x_coco.py'\n{loader}\n"),
        );
        let answer = run(
            &scratch,
            &[("VIRTUAL_ENV", "active")],
            "estimate mine.py --vram 8GB --json",
        )
        .json();
        assert_contains(&notes_on(&answer, "--torch"), &[torch]);
    }
}
