//! Estimates against public logs of runs on real GPUs. These logs shaped the model, so the tests
//! guard it against getting worse, and do not measure it.

use crate::common::{Scratch, fixture_text, mib};

struct Run {
    reserved_mib: Option<f64>,
    ending: String,
    arguments: String,
    source: String,
}

fn runs_of(trainer: &str) -> Vec<Run> {
    let table = fixture_text("real-runs.tsv");
    let mut runs = Vec::new();
    for line in table.lines() {
        let cells: Vec<&str> = line.split('\t').collect();
        if cells[0] == trainer {
            runs.push(Run {
                reserved_mib: cells[1].parse().ok(),
                ending: cells[2].into(),
                arguments: cells[3].into(),
                source: cells[4].into(),
            });
        }
    }
    assert!(!runs.is_empty(), "no runs of {trainer}");
    runs
}

/// Checks every verdict, and gives the sizes of the errors in reserved memory, smallest first.
fn errors_of(trainer: &str) -> Vec<f64> {
    let scratch = Scratch::new();
    let mut errors = Vec::new();
    for run in runs_of(trainer) {
        let answer = scratch.json(&format!("estimate {} --os linux", run.arguments));
        let allowed: &[&str] = match run.ending.as_str() {
            "trained" => &["fits", "tight"],
            "crashed" => &["out-of-memory", "tight"],
            _ => &["fits", "tight", "out-of-memory", "unknown"],
        };
        let verdict = answer["verdict"].as_str().unwrap();
        assert!(allowed.contains(&verdict), "{verdict} for {}", run.source);
        if let Some(logged) = run.reserved_mib {
            let estimated = mib(&answer["reserved_peak_bytes"]) as f64;
            errors.push((estimated / logged - 1.0).abs());
        }
    }
    errors.sort_by(f64::total_cmp);
    errors
}

#[track_caller]
fn assert_within(errors: &[f64], median: f64, worst: f64) {
    assert!(errors[(errors.len() - 1) / 2] <= median, "{errors:?}");
    assert!(errors[errors.len() - 1] <= worst, "{errors:?}");
}

#[test]
fn ultralytics_agrees_with_its_logs() {
    assert_within(&errors_of("ultralytics"), 0.06, 0.25);
}

#[test]
fn yolov5_agrees_with_its_logs() {
    assert_within(&errors_of("yolov5"), 0.06, 0.25);
}

#[test]
fn yolov7_agrees_with_its_logs() {
    assert_within(&errors_of("yolov7"), 0.11, 0.17);
}

#[test]
fn detectron2_and_mmdetection_get_the_verdicts_of_their_crashes_and_near_misses() {
    errors_of("detectron2");
    errors_of("mmdet");
}
