//! The verdict under Windows, whose driver refuses no allocation.

use serde_json::Value;

use crate::common::{Scratch, assert_contains, fixture_text, mib, notes_on};

/// It fits only because the assigner goes image by image once an allocation is refused.
const CROWDED: &str = "yolov8n.pt --objects 1000 --gpu 'RTX 3060' --os windows";

#[test]
fn a_run_that_needs_a_refusal_fits_only_with_a_cure() {
    let scratch = Scratch::new();
    let spilling = scratch.json(&format!("estimate {CROWDED} --batch 32"));
    assert_eq!(spilling["verdict"], "out-of-memory");
    assert!(mib(&spilling["process_peak_bytes"]) > 12288);
    let cures = [
        "Prefer No Sysmem Fallback",
        "set_per_process_memory_fraction",
        "--no-sysmem-fallback",
    ];
    assert_contains(&notes_on(&spilling, "--os"), &cures);
    assert_eq!(
        scratch.json(&format!(
            "estimate {CROWDED} --batch 32 --no-sysmem-fallback"
        ))["verdict"],
        "fits"
    );
}

#[test]
fn a_plan_fits_without_counting_on_a_refusal() {
    let scratch = Scratch::new();
    let fit = scratch.json(&format!(
        "fit {CROWDED} --batch 32 --lock size --lock model"
    ));
    let batch = fit["plans"][0]["batch"].as_u64().unwrap();
    assert!(batch < 32);
    let planned = scratch.json(&format!("estimate {CROWDED} --batch {batch}"));
    assert_eq!(
        (&planned["verdict"], &planned["device"]["spills"]),
        (&Value::from("fits"), &Value::from(true))
    );
}

#[test]
fn every_card_is_judged_under_the_given_system_and_by_what_it_leaves() {
    let listed = Scratch::with("net.cfg", fixture_text("darknet/detector.cfg"))
        .json("cards net.cfg --os windows");
    let cards = listed["cards"].as_array().unwrap();
    assert!(cards.iter().all(|card| card["os"] == "windows"));
    let card = cards
        .iter()
        .find(|card| card["name"] == "NVIDIA GeForce RTX 3070")
        .unwrap();
    assert_eq!(mib(&card["available_bytes"]), 8192 - 1050);
}

#[test]
fn a_preset_keeps_the_system_and_the_size_on_the_box() {
    let scratch = Scratch::new();
    let run = "yolov8n.pt --batch 2 --vram 8GB --os windows --no-sysmem-fallback";
    scratch.json(&format!("preset {run} --output kept.yaml"));
    assert_eq!(
        scratch.json("estimate kept.yaml")["device"],
        scratch.json(&format!("estimate {run}"))["device"]
    );
    assert_eq!(
        mib(&scratch.json("estimate kept.yaml --os linux --vram 8GiB")["available_bytes"]),
        8192
    );
}
