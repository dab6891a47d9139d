//! YOLOv5 always asks for deterministic algorithms, under which PyTorch 2.1 to 2.15 resize with seven maps.

use crate::common::bytes;
use crate::yolov5::{estimate, models};

#[test]
fn multi_scale_can_peak_while_it_resizes() {
    let scratch = models();
    let peak = |torch: &str| {
        let command =
            "python train.py --cfg crates.yaml --batch 16 --img 640 --multi-scale --freeze 9";
        bytes(
            &estimate(&scratch, command, &format!("--phase train --torch {torch}")),
            "tensor_peak_bytes",
        )
    };
    let images = 16 * 3 * 960 * 960 * 4;
    assert!(peak("2.11") > 7 * images);
    assert!(
        peak("2.16") < peak("2.11"),
        "{} and {}",
        peak("2.16"),
        peak("2.11")
    );
}
