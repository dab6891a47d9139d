//! The probe of an environment's cuDNN, and what is saved.

use std::fs;

use serde_json::{Value, json};

use crate::common::{assert_contains, fixture_text, mib, notes_on};
use crate::gpus::driver::calibration;
use crate::gpus::rig::{CUDNN, Rig, SHORT_WAIT, SITE, sizes};
use crate::gpus::stand_in::HANDLE_MIB;

const PROBE: &str = "probe --config small.yaml --batch 8";
const ESTIMATE: &str = "estimate small.yaml --batch 8";

fn context(answer: &Value) -> u64 {
    mib(&answer["breakdown"]["context"])
}

#[test]
fn the_estimate_uses_the_handle_and_workspaces_of_the_environments_own_cudnn() {
    let rig = Rig::with_project();
    // A copy has no context, so it would abort.
    fs::copy(rig.0.path("lib/driver.so"), rig.0.path("lib/libcudnn.so")).unwrap();
    let before = rig.json(ESTIMATE);
    assert_eq!((context(&before), rig.calls("cudnnCreate")), (104 + 60, 0));
    assert_eq!(before["basis"]["context"], "assumed");

    let outcome = rig.run(&format!("{PROBE} --json"));
    let libraries = &outcome.json()["libraries"];
    assert_eq!(
        (outcome.stderr.as_str(), mib(&libraries["handle_bytes"])),
        ("", HANDLE_MIB)
    );
    let workspaces = libraries["workspaces"].as_object().unwrap();
    assert!(workspaces.len() > 20);
    for (shape, bytes) in workspaces {
        let numbers: Vec<u64> = shape
            .split(' ')
            .map(|number| number.parse().unwrap())
            .collect();
        assert_eq!(
            *bytes,
            3 * (4 >> numbers[1]) * numbers[3] * numbers[4] * numbers[7] * numbers[8],
            "{shape}"
        );
    }

    let after = rig.json(ESTIMATE);
    assert_eq!(
        (context(&after), &after["basis"]["context"]),
        (104 + HANDLE_MIB, &json!("measured"))
    );
    assert_ne!(after["basis"]["workspace"], "measured");
    assert_ne!(
        after["allocated_peak_bytes"],
        before["allocated_peak_bytes"]
    );
    assert_contains(
        &notes_on(&after, "calibration"),
        &["210 MiB", "largest workspaces"],
    );
    assert_contains(
        &notes_on(&rig.json("estimate small.yaml --batch 6"), "calibration"),
        &["Probe with these"],
    );
}

#[test]
fn a_deterministic_run_gets_the_workspace_of_a_deterministic_algorithm() {
    let rig = Rig::with_project();
    rig.0.write(
        &format!("{SITE}/ultralytics-8.3.140.dist-info/METADATA"),
        "",
    );
    let run = "yolov8n.pt --batch 2 --size 1280 --phase train --env .venv";
    let peaks = || {
        let peak = |choice| {
            mib(
                &rig.json(&format!("estimate {run} --set deterministic={choice}"))["allocated_peak_bytes"],
            )
        };
        ["True", "False"].map(peak)
    };
    let [deterministic_before, other_before] = peaks();
    rig.json(&format!("probe --config {run}"));
    let [deterministic, other] = peaks();
    // The stand-in's deterministic algorithm needs no workspace, and the one before it a large one.
    assert!(
        deterministic + other_before < other + deterministic_before,
        "{deterministic} {other}"
    );
}

#[test]
fn the_cudnn_that_pytorch_brings_on_windows_comes_before_another_packages() {
    let rig = Rig::with_project();
    fs::remove_file(rig.0.path(CUDNN)).unwrap();
    rig.0
        .write(&format!("{SITE}/nvidia/cudnn/bin/cudnn64_9.dll"), "");
    rig.0.write(&format!("{SITE}/torch/lib/cudnn64_9.dll"), "");
    assert_contains(&rig.run("probe").stderr, &["torch/lib/cudnn64_9.dll"]);
}

#[test]
fn what_was_measured_holds_only_for_its_card_driver_and_environment() {
    let rig = Rig::with_project();
    assert_contains(
        &rig.run("probe").stdout,
        &["its handle takes 210 MiB", "--config"],
    );
    assert_eq!(context(&rig.json(ESTIMATE)), 104 + HANDLE_MIB);
    for other in [
        "STAND_IN_DRIVER=580.65 estimate small.yaml",
        "estimate small.yaml --env none",
        "estimate small.yaml --torch 2.4",
    ] {
        assert_eq!(context(&rig.json(other)), 104 + 60, "{other}");
    }
    assert_eq!(
        context(&rig.json("CUDA_VISIBLE_DEVICES=1 estimate small.yaml")),
        390 + 60
    );
    rig.0.write(
        &format!("{SITE}/torch/version.py"),
        "__version__ = '2.6.1+cu124'\ncuda = '12.4'\n",
    );
    assert_eq!(context(&rig.json(ESTIMATE)), 104 + 60);
}

#[test]
fn whatever_becomes_of_cudnn_what_came_before_is_kept() {
    let check = |rig: Rig, fault: &str, reason: &str, libraries: u64| {
        let outcome = rig.run(&format!("STAND_IN_FAULT={fault} {PROBE} --json"));
        assert_eq!(sizes(&outcome.json()), (12036, 0, Some(104)), "{fault}");
        assert_contains(&outcome.stderr, &[reason, "libcudnn.so.9"]);
        assert_eq!(context(&rig.json(ESTIMATE)), 104 + libraries, "{fault}");
        assert_eq!(fs::read_dir(rig.0.path("home")).unwrap().count(), 1);
    };
    check(
        Rig::with_project(),
        "cudnnCreate=crash",
        "cuDNN crashed",
        60,
    );
    // The status for a missing driver in cuDNN 8, which cuDNN 9 does not have.
    check(Rig::with_project(), "cudnnCreate=1", "error 1", 60);
    check(Rig::with_project(), "cudnnCreate=1001", "error 1001", 60);
    check(
        Rig::with_project(),
        &format!("cudnnGetConvolutionForwardAlgorithm_v7=hang {SHORT_WAIT}"),
        "did not answer",
        HANDLE_MIB,
    );

    let rig = Rig::with_project();
    let refusing = rig.json(&format!(
        "STAND_IN_FAULT=cudnnSetTensor4dDescriptor=2000 {PROBE}"
    ));
    assert_eq!(refusing["libraries"]["workspaces"], json!({}));
    let rig = Rig::with_project();
    fs::remove_file(rig.0.path(CUDNN)).unwrap();
    assert_contains(
        &rig.run(PROBE).stdout,
        &["Saved", "104 MiB", "No cuDNN could be measured"],
    );
}

#[test]
fn files_of_format_1_open_whole() {
    let rig = Rig::with_project();
    rig.0
        .write(&calibration(), fixture_text("calibration-1.yaml"));
    rig.0.write(
        "home/calibration/stored.yaml",
        fixture_text("measurements-1.yaml"),
    );
    let device = &rig.json(ESTIMATE)["device"];
    assert_eq!(
        (sizes(device), &device["chip"]["multiprocessors"]),
        ((12032, 0, Some(150)), &json!(30))
    );
    assert_eq!(rig.calls("cuInit"), 0);
    let shown = rig.run("calibration").stdout;
    assert_contains(
        &shown,
        &[
            "RTX 3060 · driver 550.54.14",
            "150 MiB",
            "handle takes 10 MiB. 1 workspaces",
            "190 MiB",
        ],
    );
    assert_contains(
        &shown,
        &[
            "yolo11s",
            "reserved 4.5 GiB where 4.0 GiB was predicted",
            "41.5 objects",
        ],
    );
}

#[test]
fn a_reset_clears_one_card_or_all_and_leaves_what_it_cannot_read() {
    let rig = Rig::with_project();
    rig.json(PROBE);
    rig.json("CUDA_VISIBLE_DEVICES=1 probe");
    let newer = "vramtune_measurements: 2\n";
    rig.0.write("home/calibration/newer.yaml", newer);
    let count = |line: &str, key: &str| rig.json(line)[key].as_array().unwrap().len();
    assert_eq!(
        (
            count("calibration", "saved"),
            count("calibration", "unreadable")
        ),
        (4, 1)
    );
    assert_eq!(count("calibration --reset --gpu rtx3060", "removed"), 2);
    assert_contains(
        &rig.refusal("calibration --reset --gpu rtx3061"),
        &["No GPU is known"],
    );
    assert_eq!(rig.json("gpus")["local"][1]["evidence"], "probed");
    assert_contains(
        &rig.run("calibration --reset").stderr,
        &["newer.yaml", "format version 2"],
    );
    assert_eq!(
        (
            count("calibration", "saved"),
            rig.0.read("home/calibration/newer.yaml").as_str()
        ),
        (0, newer)
    );
}
