use serde_json::{Value, json};

use super::{in_convolution, mib, refusal};
use crate::common::{Scratch, assert_contains, fixture};

const MODEL: &str = "nc: 2\ndepth_multiple: 1.0\nwidth_multiple: 1.0\nanchors:\n  - [10,13, 16,30, 33,23]\nbackbone:\n  \
    - [-1, 1, Conv, [32, 3, 1]]\n  - [-1, 1, Conv, [48, 3, 2]]\n  - [-1, 1, Conv, [64, 3, 2]]\n  - [-1, 1, Conv, [64, 3, 2]]\n\
    head:\n  - [[3], 1, IDetect, [nc, anchors]]\n";
const BANNER: &str = "YOLOR v0.1 torch 1.12.1+cu113 CUDA:0 (Tesla T4, 15109.75MB)\n";

fn with_model(message: &str, flags: &str) -> Value {
    let scratch = Scratch::with("model.yaml", MODEL);
    scratch.write("run.log", format!("{BANNER}{}", in_convolution(message)));
    scratch.json(&format!(
        "diagnose run.log --config model.yaml --batch 16 --size 640 {flags}"
    ))
}

/// The second layer's map is 16 × 48 × 320 × 320 halves, or 150 MiB. The input and the first layer's maps come before.
fn second_layer(allocated: u64) -> String {
    refusal(150, 4000, allocated, 100, 1700)
}

#[test]
fn the_request_is_placed_on_the_timeline() {
    let placement = &with_model(&second_layer(1320), "")["placement"];
    let request = &placement["request"];
    let place = json!(["stage", "phase", "category", "tensor_bytes"].map(|key| &request[key]));
    assert_eq!(
        place,
        json!(["startup", "forward", "activations", mib(150)]),
        "{placement}"
    );
}

#[test]
fn a_request_that_matches_nothing_is_not_placed() {
    let cases = [
        (second_layer(400), "not the log's 400 MiB"),
        (refusal(778, 4000, 2500, 100, 2600), "No tensor"),
        (refusal(3100, 12_000, 7000, 3102, 7700), "cuDNN's search"),
        (
            "RuntimeError: CUDA error: out of memory".into(),
            "does not give",
        ),
    ];
    for (message, words) in cases {
        let placement = &with_model(&message, "")["placement"];
        assert!(placement["request"].is_null());
        assert_contains(placement["summary"].as_str().unwrap(), &[words]);
    }
}

#[test]
fn the_log_gives_the_gpu_and_release_unless_the_user_does() {
    let taken = &with_model(&second_layer(1320), "")["estimate"];
    assert_eq!(
        json!([taken["device"]["name"], taken["device"]["capacity_bytes"]]),
        json!(["Tesla T4", mib(4000)])
    );
    let context = |estimate: &Value| estimate["breakdown"]["context"].as_u64().unwrap();
    // The allocator is left with what the log shows it had: reserved and free.
    assert_eq!(
        taken["available_bytes"].as_u64().unwrap() - context(taken),
        mib(1800)
    );

    let chosen = &with_model(&second_layer(1320), "--vram 24GiB --torch 2.6")["estimate"];
    assert_eq!(chosen["available_bytes"], mib(24 << 10));
    assert!(context(chosen) < context(taken));
}

#[test]
fn a_log_of_another_trainer_is_pointed_out() {
    let scratch = Scratch::with("run.log", format!("{BANNER}{}", second_layer(1320)));
    let found = scratch.json(&format!(
        "diagnose run.log --config '{}'",
        fixture("darknet/detector.cfg").display()
    ));
    assert_contains(
        found["placement"]["summary"].as_str().unwrap(),
        &["yolov7", "Darknet"],
    );
}
