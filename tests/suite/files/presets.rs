//! Preset files.

use std::fs;

use serde_json::json;
use vramtune::document::Document;

use crate::common::{assert_contains, fixture, fixture_text, notes_on};
use crate::files::with_model;

#[test]
fn a_preset_gives_the_same_answer_and_moves_with_its_config() {
    let scratch = with_model();
    let settings = "--batch 5 --size 512 --torch 2.10 --mean-objects 2.5 --set adam=true --gpu 'RTX 3060' --used 1GB";
    let wanted = scratch.json(&format!("estimate work/small.yaml {settings}"));
    scratch.json(&format!(
        "preset work/small.yaml {settings} --output work/p.yaml"
    ));
    fs::rename(scratch.path("work"), scratch.path("moved")).unwrap();
    assert_eq!(scratch.json("estimate moved/p.yaml"), wanted);
    assert_eq!(scratch.json("estimate moved/p.yaml --batch 7")["batch"], 7);

    scratch.write(
        "moved/small.yaml",
        fixture_text("yolov7/small.yaml").replace("nc: 12", "nc: 2"),
    );
    assert_eq!(scratch.json("estimate moved/p.yaml")["classes"], 2);
    fs::remove_file(scratch.path("moved/small.yaml")).unwrap();
    let orphan = scratch.json("estimate moved/p.yaml");
    assert_eq!(orphan["required_bytes"], wanted["required_bytes"]);
    assert_contains(&notes_on(&orphan, "files"), &["small.yaml is gone"]);
}

/// This file stays as it is: every release must read it.
#[test]
fn a_preset_of_format_1_opens_whole() {
    let document = Document::open(&[fixture("preset-1.yaml")]).unwrap();
    let settings = json!({
        "batch": 2, "keep_recipe": true, "size": [96, 64], "amp": true, "classes": 2, "mean_objects": 3.5, "gpus": 2,
        "torch": "2.10", "trainer_version": "59596d7", "phase": "train", "set": {"net.adam": "1"},
    });
    assert_eq!(serde_json::to_value(&document.settings).unwrap(), settings);
    let target = json!({"gpu": "Tesla T4", "vram": 8_589_934_592_u64, "used": 1_048_576});
    assert_eq!(serde_json::to_value(&document.target).unwrap(), target);
    assert_eq!(document.answer(None).unwrap().parameters, 3 * 7 + 7);
}

#[test]
fn a_newer_or_damaged_preset_is_reported_and_no_other_file_is_replaced_by_one() {
    let scratch = with_model();
    let preset = fixture_text("preset-1.yaml");
    scratch.write(
        "newer.yaml",
        preset.replace("vramtune_preset: 1", "vramtune_preset: 2"),
    );
    scratch.write("damaged.yaml", preset.replace("batch: 2", "bacth: 2"));
    scratch.write(
        "deep.yaml",
        format!("vramtune_preset: 1\nfiles: {}", "[".repeat(100_000)),
    );
    assert_contains(&scratch.refusal("estimate deep.yaml"), &["deep.yaml:2"]);
    assert_contains(
        &scratch.refusal("estimate newer.yaml"),
        &["newer.yaml", "version 2"],
    );
    assert_contains(
        &scratch.refusal("estimate damaged.yaml"),
        &["damaged.yaml", "bacth"],
    );
    assert_contains(
        &scratch.refusal("preset work/small.yaml --output work/small.yaml"),
        &["not a preset"],
    );
}
