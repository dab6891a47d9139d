//! Each change counts from the release that made it.

use crate::common::notes_on;
use crate::ultralytics::{bytes, estimate};

fn figure(name: &str, settings: &str, release: &str) -> f64 {
    bytes(
        &estimate(&format!("{settings} --trainer-version {release}")),
        name,
    )
}

#[test]
fn multi_scale_has_had_three_meanings() {
    let side = |release: &str| {
        let settings =
            format!("--set model=yolov8n.pt --set multi_scale=True --trainer-version {release}");
        estimate(&settings)["input_size"][0].clone()
    };
    assert_eq!(
        ["8.0.235", "8.3.253", "8.4.0", "8.4.6", "8.4.7"].map(side),
        [768, 768, 512, 512, 1024]
    );
}

#[test]
fn the_whole_batchs_masks_are_drawn_as_floats_and_later_as_bytes() {
    let run =
        "--set model=yolo11n-seg.pt --set save_json=True --set deterministic=False --phase eval";
    let peak = |release| figure("tensor_peak", run, release);
    let pixels = 24.0 * 300.0 * 544.0 * 544.0;
    assert!(peak("8.3.153") < pixels);
    assert!(peak("8.3.154") > 4.0 * pixels);
    assert!(peak("8.3.216") > 4.0 * pixels);
    assert!((pixels..2.0 * pixels).contains(&peak("8.3.217")));
}

#[test]
fn the_assigner_became_leaner_twice() {
    let peak = |release| {
        figure(
            "tensor_peak",
            "--objects 600 --batch 1 --phase train --set channels_last=False",
            release,
        )
    };
    assert!(peak("8.4.99") < peak("8.4.98"));
    assert!(peak("8.4.134") < peak("8.4.133"));
    assert_eq!(peak("8.4.99"), peak("8.4.133"));
}

#[test]
fn the_first_retries_on_the_cpu_need_a_recent_pytorch() {
    let required = |torch: &str, release| {
        figure(
            "required",
            &format!("--mean-objects 1000 --torch {torch}"),
            release,
        )
    };
    assert!(required("2.4", "8.3.29") > 1.2 * required("2.4", "8.3.30"));
    assert!(required("2.3", "8.3.98") > 1.2 * required("2.3", "8.3.99"));
}

#[test]
fn the_mask_ratio_saves_little_before_the_prototypes_follow_it() {
    let share = |release| {
        let run = "--set model=yolo11n-seg.pt --objects 40 --phase train";
        figure("tensor_peak", &format!("{run} --set mask_ratio=8"), release)
            / figure("tensor_peak", run, release)
    };
    assert!(share("8.3.253") > 0.99);
    assert!(share("8.4.0") < 0.85);
}

#[test]
fn windows_is_excepted_from_channels_last_later_than_it_became_the_default() {
    let is_default = |release| {
        let run = r"--phase train --set 'data=C:\birds.yaml'";
        figure("allocated_peak", run, release)
            == figure(
                "allocated_peak",
                &format!("{run} --set channels_last=True"),
                release,
            )
    };
    assert_eq!(
        ["8.4.136", "8.4.137", "8.4.145", "8.4.146"].map(is_default),
        [false, true, true, false]
    );
}

#[test]
fn the_guess_about_windows_is_stated_where_it_decides_the_layout() {
    let note = |words: &str| {
        let answer = estimate(&format!("--batch 1 --size 64 --phase train {words}"));
        notes_on(&answer, "channels_last")
    };
    let backslash = r"--set 'data=C:\birds.yaml'";
    assert!(note(backslash).contains("channels_last=True"));
    assert_ne!(note("--gpu T4 --os windows"), "");
    assert_eq!(note("--gpu T4 --os linux"), "");
    assert_eq!(note(&format!("{backslash} --set channels_last=False")), "");
    assert_eq!(note(&format!("{backslash} --trainer-version 8.4.145")), "");
}

#[test]
fn the_batch_is_halved_from_8_4_13() {
    let halves = |release: &str| {
        let answer = estimate(&format!(
            "--batch 64 --vram 4GB --os linux --trainer-version {release}"
        ));
        notes_on(&answer, "batch").contains("half the batch")
    };
    assert_eq!(["8.4.12", "8.4.13"].map(halves), [false, true]);
}
