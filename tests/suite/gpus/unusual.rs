//! Cards and drivers that answer in other ways than most do.

use serde_json::{Value, json};

use crate::common::{assert_contains, mib, notes_on};
use crate::gpus::rig::{Rig, sizes};
use crate::gpus::stand_in::{CARDS, INSTANCES};

#[test]
fn a_divided_card_counts_as_the_instance_that_is_named_or_else_its_smallest() {
    let rig = Rig::with_project();
    let [(large_uuid, large), (_, small)] = INSTANCES;
    let device = |variable: &str| {
        rig.json(&format!("STAND_IN_MIG=0 {variable} estimate small.yaml"))["device"].clone()
    };
    assert_eq!(sizes(&device("CUDA_VISIBLE_DEVICES=0")), (small, 0, None));
    assert_eq!(
        sizes(&device(&format!("CUDA_VISIBLE_DEVICES={large_uuid}"))),
        (large, 0, None)
    );
    assert_contains(&rig.refusal("STAND_IN_MIG=0 probe"), &["MIG instance"]);
    assert_eq!(rig.calls("cuInit"), 0);
}

#[test]
fn a_divided_card_without_instances_is_left_out_and_the_next_keeps_its_number() {
    let rig = Rig::new();
    let closed = "STAND_IN_MIG=0 STAND_IN_FAULT=nvmlDeviceGetMigDeviceHandleByIndex=4";
    let outcome = rig.run(&format!("{closed} gpus --json"));
    assert_contains(&outcome.stderr, &["GPU 0", "MIG"]);
    assert_eq!(
        (
            &outcome.json()["local"][0]["index"],
            &outcome.json()["default"]
        ),
        (&json!(1), &Value::Null)
    );
    assert_eq!(
        rig.json(&format!("{closed} CUDA_VISIBLE_DEVICES=1 gpus"))["default"],
        CARDS[1].uuid
    );
}

#[test]
fn only_a_chip_without_memory_of_its_own_gets_the_systems() {
    let rig = Rig::with_project();
    let outcome = rig.run("STAND_IN_UNIFIED=1 estimate small.yaml --json");
    let answer = outcome.json();
    let table = std::fs::read_to_string("/proc/meminfo").unwrap();
    let total_kib: u64 = table.split_whitespace().nth(1).unwrap().parse().unwrap();
    assert_eq!(
        (&answer["device"]["capacity_bytes"], outcome.stderr.as_str()),
        (&json!(total_kib << 10), "")
    );
    assert_contains(&notes_on(&answer, "--gpu"), &["shares the system's"]);

    let without_figures = "STAND_IN_FAULT=nvmlDeviceGetMemoryInfo=3,nvmlDeviceGetMemoryInfo_v2=3";
    assert_eq!(
        rig.json(&format!("{without_figures} gpus"))["local"],
        json!([])
    );
}

#[test]
fn a_card_whose_name_is_unreadable_is_kept() {
    let answer = Rig::with_project().json("STAND_IN_BAD_NAME=1 estimate small.yaml --batch 4");
    assert_eq!(
        (sizes(&answer["device"]), &answer["verdict"]),
        ((12036, 0, Some(104)), &json!("fits"))
    );
}

#[test]
fn every_process_is_listed_by_old_drivers_and_by_those_with_a_larger_structure() {
    let old = Rig::lacking("nvmlDeviceGetComputeRunningProcesses_v3");
    for (rig, driver) in [
        (old, "470.82.01"),
        (Rig::new(), "535.54.03"),
        (Rig::new(), "535.104.05"),
    ] {
        let list = rig.json(&format!(
            "STAND_IN_DRIVER={driver} STAND_IN_SMALL_JOB=200 STAND_IN_JOB=6000 gpus"
        ));
        let processes = list["local"][0]["processes"].as_array().unwrap();
        let found: Vec<_> = processes
            .iter()
            .map(|it| (it["pid"].as_u64().unwrap(), mib(&it["used_bytes"])))
            .collect();
        assert_eq!(found, [(4242, 6000), (17, 200)], "{driver}");
    }
}
