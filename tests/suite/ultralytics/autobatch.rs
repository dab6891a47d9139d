//! The batch that `batch=-1` chooses.

use crate::common::{assert_contains, notes_on};
use crate::ultralytics::{DATA, estimate, scratch};

fn chosen(settings: &str) -> f64 {
    estimate(&format!("--set batch=-1 {settings}"))["batch"]
        .as_f64()
        .unwrap()
}

/// The batches that public training logs print. The first is from ultralytics/ultralytics issue 4679.
#[test]
fn it_is_near_what_real_runs_chose() {
    let runs = [
        (
            "yolov8s.pt --size 640 --gpu T4 --torch 2.0 --trainer-version 8.0.168 --classes 10",
            39.0,
        ),
        (
            "yolo26s.pt --size 960 --gpu T4 --torch 2.11 --trainer-version 8.4.116 --classes 4",
            5.0,
        ),
        (
            "yolo26n.pt --size 640 --gpu 'GTX 1060 6GB' --torch 2.7 --trainer-version 8.4.102 --classes 2",
            9.0,
        ),
        (
            "yolo11m.pt --size 640 --vram 8188MiB --torch 2.2 --trainer-version 8.4.41 --classes 55",
            2.0,
        ),
    ];
    for (run, logged) in runs {
        let batch = chosen(&format!("--set model={run}"));
        assert!(
            (batch - logged).abs() <= f64::max(1.0, 0.1 * logged),
            "{run}: {batch}"
        );
    }
}

#[test]
fn a_backward_pass_that_fails_about_halves_it() {
    let on_t4 = |model: &str, release: &str| {
        chosen(&format!(
            "--gpu T4 --set model={model} --trainer-version {release}"
        ))
    };
    let [before, first, last, after] =
        ["8.3.253", "8.4.0", "8.4.173", "8.4.174"].map(|it| on_t4("yolo11s.pt", it));
    assert!(first < 0.6 * before, "{first} and {before}");
    assert!(last < 0.6 * after, "{last} and {after}");
    // A head that gives a tuple had that fault before.
    let pose = on_t4("yolo11s-pose.pt", "8.3.253");
    assert!(pose < 0.6 * before, "{pose} and {before}");
}

#[test]
fn early_releases_aim_higher() {
    for (release, share) in [("8.0.53", "70%"), ("8.0.167", "67%"), ("8.0.168", "60%")] {
        let answer = estimate(&format!(
            "--set batch=-1 --set model=yolov8n.pt --gpu T4 --trainer-version {release}"
        ));
        assert_contains(&notes_on(&answer, "batch"), &[share]);
    }
}

#[test]
fn it_allows_for_the_most_crowded_file() {
    let with = |most: usize, release: &str| {
        let scratch = scratch();
        scratch.write("birds.yaml", DATA);
        for index in 0..200 {
            let labels = if index == 0 { most } else { 1 };
            scratch.write(&format!("images/train/{index}.jpg"), "");
            let row = |row| format!("0 {} 0.5 0.01 0.01\n", 0.1 + row as f64 / 1000.0);
            scratch.write(
                &format!("labels/train/{index}.txt"),
                (0..labels).map(row).collect::<String>(),
            );
        }
        let words =
            format!("estimate args.yaml --set batch=-1 --gpu T4 --trainer-version {release}");
        scratch.json(&words)["batch"].as_f64().unwrap()
    };
    assert_eq!(with(500, "8.3.30"), with(1, "8.3.30"));
    // Six blocks of 4 × 500 labels and 5376 anchors take 246 MiB an image, over twice what the network takes.
    assert!(with(500, "8.4.190") < with(1, "8.4.190") / 3.0);
}
