//! `gpus` and `probe` against the stand-in driver.

use serde_json::{Value, json};

use crate::common::assert_contains;
use crate::gpus::rig::{CUDA, NVML, Rig, SHORT_WAIT, sizes};
use crate::gpus::stand_in::CARDS;

pub fn calibration() -> String {
    format!("home/calibration/{}_550.54.14.yaml", CARDS[0].uuid)
}

#[test]
fn with_no_driver_the_list_is_quiet_and_the_probe_explains() {
    let rig = Rig::new().without(NVML);
    let outcome = rig.run("gpus --json");
    assert_eq!(
        (&outcome.json()["local"], outcome.stderr.as_str()),
        (&json!([]), "")
    );
    assert_contains(&rig.run("gpus").stdout, &["None found", "Tesla T4"]);
    assert_contains(&rig.refusal("probe"), &["no local NVIDIA GPU", "--vram"]);
}

#[test]
fn cards_are_listed_without_the_drivers_share_and_without_a_probe() {
    let rig = Rig::new();
    let local = &rig.json("STAND_IN_OTHERS=700 gpus")["local"];
    assert_eq!(
        [sizes(&local[0]), sizes(&local[1])],
        [(12038, 700, None), (24084, 700, None)]
    );
    assert_eq!(
        local[0]["chip"],
        json!({ "capability": [8, 6], "multiprocessors": 28 })
    );
    assert_eq!(local[1]["chip"]["capability"], json!([8, 9]));
    assert_eq!(local[0]["evidence"], "nvml");
    assert_contains(
        &rig.run("gpus").stdout,
        &["0: NVIDIA GeForce RTX 3060 (default)", "not probed"],
    );
    assert_eq!(rig.calls("cuInit"), 0);
}

#[test]
fn a_driver_without_the_second_memory_call_is_read_and_probed() {
    let rig = Rig::lacking("nvmlDeviceGetMemoryInfo_v2");
    let old = "STAND_IN_DRIVER=470.82 STAND_IN_OTHERS=700";
    assert_eq!(
        sizes(&rig.json(&format!("{old} gpus"))["local"][0]),
        (12038, 700, None)
    );
    assert_eq!(
        sizes(&rig.json(&format!("{old} probe"))),
        (12036, 698, Some(104))
    );
}

#[test]
fn when_the_second_memory_call_fails_the_drivers_share_counts_as_used() {
    let list =
        Rig::new().json("STAND_IN_FAULT=nvmlDeviceGetMemoryInfo_v2=13 STAND_IN_OTHERS=700 gpus");
    assert_eq!(sizes(&list["local"][0]), (12288, 950, None));
}

#[test]
fn a_broken_nvml_gives_a_reason_and_the_catalogue() {
    let check = |rig: &Rig, fault: &str, reason: &str| {
        let outcome = rig.run(&format!("STAND_IN_FAULT={fault} gpus --json"));
        assert_eq!(outcome.json()["local"], json!([]), "{fault}");
        assert_contains(&outcome.stderr, &[reason, "--vram"]);
        assert_contains(&outcome.stdout, &["Tesla T4"]);
    };
    let rig = Rig::new();
    check(&rig, "nvmlInit_v2=18", "version mismatch");
    check(
        &rig,
        &format!("nvmlInit_v2=hang {SHORT_WAIT}"),
        "did not wake the GPU within 2 s",
    );
    check(&rig, "nvmlDeviceGetName=crash", "crashed");
    check(
        &rig,
        "nvmlDeviceGetHandleByIndex_v2=15",
        "Cannot read GPU 1",
    );
    check(
        &Rig::lacking("nvmlDeviceGetCount_v2"),
        "",
        "nvmlDeviceGetCount_v2",
    );
}

#[test]
fn the_default_card_follows_cuda_visible_devices() {
    let rig = Rig::new();
    assert_eq!(rig.json("gpus")["default"], CARDS[0].uuid);
    let default = |visible: &str| {
        rig.json(&format!("CUDA_VISIBLE_DEVICES={visible} gpus"))["default"].clone()
    };
    for second in ["1", "1,0", "1,-1", "GPU-a1ff", CARDS[1].uuid] {
        assert_eq!(default(second), CARDS[1].uuid, "{second}");
    }
    for none in ["", "-1", "2,0", "GPU-a1", "MIG-a1b2"] {
        assert_eq!(default(none), Value::Null, "{none}");
    }
    assert_contains(
        &rig.refusal("CUDA_VISIBLE_DEVICES=-1 probe"),
        &["CUDA_VISIBLE_DEVICES is `-1`"],
    );
}

#[test]
fn a_calibration_lasts_for_its_card_and_driver_while_the_load_is_read_afresh() {
    let rig = Rig::new();
    let probed = rig.json("STAND_IN_OTHERS=700 probe");
    assert_eq!(
        (sizes(&probed), &probed["evidence"]),
        ((12036, 698, Some(104)), &json!("probed"))
    );
    assert!(
        rig.0
            .read(&calibration())
            .starts_with("vramtune_calibration: 1\n")
    );

    let local = &rig.json("STAND_IN_OTHERS=3000 gpus")["local"];
    assert_eq!(
        [sizes(&local[0]), sizes(&local[1])],
        [(12036, 2998, Some(104)), (24084, 3000, None)]
    );
    assert_eq!(
        rig.json("STAND_IN_DRIVER=580.65 gpus")["local"][0]["evidence"],
        "nvml"
    );
    assert_eq!(
        (rig.calls("cuCtxCreate_v2"), rig.calls("cuCtxDestroy_v2")),
        (1, 1)
    );
}

#[test]
fn a_named_card_is_probed_even_if_it_is_hidden_from_cuda() {
    let rig = Rig::new();
    for name in ["'unlisted 24'", CARDS[1].uuid] {
        let probed = rig.json(&format!("CUDA_VISIBLE_DEVICES=0 probe --gpu {name}"));
        assert_eq!(
            (sizes(&probed), &probed["chip"]["multiprocessors"]),
            ((24080, 0, Some(390)), &json!(111))
        );
    }
    assert_contains(
        &rig.refusal("probe --gpu T4"),
        &["No local GPU is known as `T4`"],
    );
}

#[test]
fn a_failed_probe_gives_its_reason_and_leaves_no_trace() {
    let check = |rig: Rig, variable: &str, reason: &str| {
        assert_contains(
            &rig.refusal(&format!("{variable} probe")),
            &[reason, "RTX 3060"],
        );
        let later = rig.run("gpus --json");
        assert_eq!(
            (sizes(&later.json()["local"][0]), later.stderr.as_str()),
            ((12038, 0, None), "")
        );
        assert!(!rig.0.path(&calibration()).exists());
    };
    check(
        Rig::new(),
        "STAND_IN_FAULT=cuCtxCreate_v2=2",
        "out of memory",
    );
    check(Rig::new(), "STAND_IN_FAULT=cuInit=crash", "crashed");
    check(
        Rig::new(),
        &format!("{SHORT_WAIT} STAND_IN_FAULT=cuMemGetInfo_v2=hang"),
        "did not make a CUDA context",
    );
    check(Rig::new(), "STAND_IN_GROWTH=40", "another program");
    check(
        Rig::new().without(CUDA),
        "STAND_IN_FAULT=",
        "CUDA library is not installed",
    );
    check(
        Rig::lacking("cuDeviceGetUuid"),
        "STAND_IN_FAULT=",
        "cuDeviceGetUuid",
    );
}

#[test]
fn a_card_that_takes_seconds_to_wake_is_waited_for() {
    let outcome = Rig::new().run("STAND_IN_FAULT=nvmlInit_v2=3000ms gpus --json");
    assert_eq!(outcome.json()["default"], CARDS[0].uuid);
    assert_contains(
        &outcome.stderr,
        &["Waiting up to 30 s for the driver to wake the GPU"],
    );
}

#[test]
fn each_step_of_the_probe_has_the_whole_time_limit() {
    let slow = "VRAMTUNE_DRIVER_TIMEOUT=3 STAND_IN_FAULT=cuInit=1600ms,cuCtxCreate_v2=1600ms";
    assert_eq!(
        sizes(&Rig::new().json(&format!("{slow} probe"))),
        (12036, 0, Some(104))
    );
}

#[test]
fn a_measurement_is_repeated_until_other_programs_settle() {
    let rig = Rig::new();
    assert_eq!(
        sizes(&rig.json("STAND_IN_GROWTH=40 STAND_IN_SETTLES=2 probe")).2,
        Some(104)
    );
    assert_eq!(rig.calls("cuCtxCreate_v2"), 3);
}

#[test]
fn the_toolkits_stub_is_not_taken_for_the_driver() {
    let rig = Rig::new();
    // NVML would not see a context that this copy made.
    rig.0.write(
        "stubs/libcuda.so",
        std::fs::read(rig.0.path("lib/driver.so")).unwrap(),
    );
    assert_eq!(
        sizes(&rig.json("LD_LIBRARY_PATH=stubs:lib probe")).2,
        Some(104)
    );
}

#[test]
fn a_failure_does_not_replace_a_measurement() {
    let rig = Rig::new();
    rig.refusal("STAND_IN_FAULT=cuInit=999 probe");
    assert_contains(&rig.run("probe").stdout, &["Saved", "104 MiB"]);
    rig.refusal("STAND_IN_FAULT=cuInit=999 probe");
    let later = rig.run("gpus --json");
    assert_eq!(
        (sizes(&later.json()["local"][0]).2, later.stderr.as_str()),
        (Some(104), "")
    );
}

#[test]
fn a_damaged_or_newer_calibration_is_reported_and_left_intact() {
    let rig = Rig::new();
    rig.json("probe");
    let good = rig.0.read(&calibration());
    for (text, reason) in [
        (good[..good.len() / 2].into(), "damaged"),
        (String::new(), "damaged"),
        (
            good.replace("context_bytes: ", "context_bytes: 999"),
            "damaged",
        ),
        (
            good.replace("calibration: 1", "calibration: 2"),
            "format version 2",
        ),
    ] {
        rig.0.write(&calibration(), &text);
        let list = rig.run("gpus --json");
        assert_eq!(list.json()["local"][0]["evidence"], "nvml");
        assert_contains(&list.stderr, &[reason, &calibration()]);
        assert_contains(&rig.refusal("probe"), &[reason, &calibration()]);
        assert_eq!(rig.0.read(&calibration()), text);
    }
}
