//! Deterministic bilinear resizing, against what `tests/pytorch/record_resizing.py` recorded from PyTorch.

use crate::common::on_assumed_gpu;
use serde::Deserialize;
use vramtune::tensor::{DType, Operator, Tensor, Torch};
use vramtune::version::TorchVersion;

use crate::common;
use crate::replay::operators::{RECORDED_WITH, live};

const SHAPE: [u64; 4] = [4, 32, 48, 64];
/// The indices and weights of the rows and columns.
const TOLERANCE: u64 = 16 << 10;

#[derive(Debug, Deserialize)]
struct Recorded {
    size: [u64; 2],
    half: bool,
    kept: u64,
    forward_peak: u64,
    backward_peak: u64,
}

fn recorded() -> Vec<Recorded> {
    common::fixture_text("resizing.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn deterministic(version: TorchVersion) -> Torch {
    let torch = on_assumed_gpu(version);
    torch.use_deterministic_algorithms();
    torch
}

/// The input and the result.
fn resize(torch: &Torch, size: [u64; 2], half: bool) -> (Tensor, Tensor) {
    let x = torch
        .empty(SHAPE, if half { DType::F16 } else { DType::F32 })
        .requiring_grad();
    (x.clone(), x.interpolate(Operator::UpsampleBilinear, size))
}

fn map_bytes([height, width]: [u64; 2]) -> u64 {
    SHAPE[0] * SHAPE[1] * height * width * 4
}

fn events_of_forward(case: &Recorded) -> usize {
    let torch = deterministic(RECORDED_WITH);
    let _alive = resize(&torch, case.size, case.half);
    torch.take_timeline().events.len()
}

#[test]
fn forward_holds_and_keeps_what_pytorch_does() {
    for case in recorded() {
        let torch = deterministic(RECORDED_WITH);
        let _alive = resize(&torch, case.size, case.half);
        let (kept, peak) = live(&torch.take_timeline());
        assert!(
            kept.abs_diff(case.kept) <= TOLERANCE,
            "{kept} are kept in {case:?}"
        );
        assert!(
            peak.abs_diff(case.forward_peak) <= TOLERANCE,
            "the peak is {peak} in {case:?}"
        );
    }
}

#[test]
fn backward_peaks_where_pytorch_does() {
    for case in recorded() {
        let torch = deterministic(RECORDED_WITH);
        let (_x, y) = resize(&torch, case.size, case.half);
        y.clone().reduce(Operator::Mean, None).backward();
        let mut timeline = torch.take_timeline();
        // Nothing is counted of the forward pass but what it left.
        timeline.events.drain(..events_of_forward(&case));
        let peak = case.kept + live(&timeline).1;
        // Being watched makes autograd add two gradients into a third, where it otherwise works in place.
        let watched = map_bytes(case.size).max(map_bytes([SHAPE[2], SHAPE[3]]));
        let bounds = case.backward_peak - watched - TOLERANCE..=case.backward_peak + TOLERANCE;
        assert!(bounds.contains(&peak), "the peak is {peak} in {case:?}");
    }
}

#[test]
fn the_maps_held_depend_on_the_release_and_the_mode() {
    let size = [96, 128];
    let maps = |torch: Torch| {
        resize(&torch, size, false);
        live(&torch.take_timeline()).1 / map_bytes(size)
    };
    let by_release = [0, 1, 2, 3, 15, 16].map(|minor| maps(deterministic(TorchVersion(2, minor))));
    assert_eq!(by_release, [1, 9, 9, 7, 7, 1]);
    assert_eq!(maps(on_assumed_gpu(RECORDED_WITH)), 1);
}

#[test]
#[ignore = "needs Python with PyTorch 2.11"]
fn the_fixture_is_what_pytorch_gives() {
    super::assert_records("record_resizing.py", "resizing.jsonl");
}
