//! Runs that survived, requests on the host, and advice that agrees with the log.

use serde_json::{Value, json};

use super::{diagnose, in_convolution, mib, progress, refusal, traceback};
use crate::common::assert_contains;

fn halving(from: u32) -> String {
    format!(
        "WARNING CUDA out of memory with batch={from}. Reducing to batch={} and retrying (1/3).\n",
        from / 2
    )
}

fn advice(log: &str) -> String {
    diagnose(log)["advice"].as_str().unwrap().to_owned()
}

fn full_card() -> String {
    refusal(40, 8000, 7000, 10, 7100)
}

#[test]
fn a_run_that_survived_is_explained() {
    let assigner = "WARNING: CUDA OutOfMemoryError in TaskAlignedAssigner, using CPU\n";
    let cases = [
        (halving(32) + &halving(16) + &progress(), json!({"by": "halving-batch", "from": 32, "to": 8})),
        (format!("{assigner}{}", progress()), json!({"by": "assigning-on-cpu"})),
        (format!("{assigner}{}", in_convolution("KeyboardInterrupt")), json!({"by": "assigning-on-cpu"})),
        (
            "WARNING CUDA out of memory in TaskAlignedAssigner with batch_size=8 and max_num_obj=900; retrying".into(),
            json!({"by": "assigning-by-image"}),
        ),
        (
            "[d2.utils.memory]: Attempting to copy inputs of <function pairwise_iou> to CPU due to CUDA OOM".into(),
            json!({"by": "retrying-on-cpu"}),
        ),
    ];
    for (log, recovery) in cases {
        let found = diagnose(&log);
        assert_eq!(
            json!([found["cause"], found["survived"]]),
            json!(["too-large", recovery]),
            "{log}"
        );
    }
}

#[test]
fn a_vague_error_is_a_lack_of_memory_only_straight_after_one() {
    let vague = in_convolution("RuntimeError: CUDA error: unknown error");
    let found = diagnose(halving(8) + &vague);
    assert_eq!(
        json!([found["cause"], found["survived"]]),
        json!(["too-large", null])
    );
    assert_eq!(
        diagnose(halving(8) + &progress() + &vague)["cause"],
        Value::Null
    );
}

#[test]
fn a_request_on_the_host_has_its_size() {
    let cases = [
        (
            "RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried to allocate 21474836480 bytes. Error \
             code 12 (Cannot allocate memory)",
            mib(20 << 10),
            "will not",
        ),
        (
            "numpy._core._exceptions._ArrayMemoryError: Unable to allocate 150. MiB for an array",
            mib(150),
            "workers",
        ),
        (
            "cv2.error: (-4:Insufficient memory) Failed to allocate 1228800 bytes in function",
            1_228_800,
            "workers",
        ),
    ];
    for (message, bytes, words) in cases {
        let found = diagnose(in_convolution(message));
        assert_eq!(
            json!([found["cause"], found["requested_bytes"]]),
            json!(["host-memory", bytes])
        );
        assert_contains(found["advice"].as_str().unwrap(), &[words]);
    }
}

#[test]
fn a_card_that_is_mostly_free_is_not_too_small() {
    let message = refusal(200, 12_000, 900, 9000, 1000);
    for (platform, cause) in [
        ("win32", json!("host-memory")),
        ("linux", Value::Null),
        ("", Value::Null),
    ] {
        let found = diagnose(format!("sys.platform: {platform}\n{message}"));
        assert_eq!(found["cause"], cause);
        assert_eq!(
            found["advice"].as_str().unwrap().contains("paging"),
            platform != "linux"
        );
    }
}

#[test]
fn advice_names_only_what_the_log_leaves_open() {
    let in_file = |file: &str| {
        traceback(
            &[["train.py", "train", "step()"], [file, "forward", "go()"]],
            &full_card(),
        )
    };
    let in_step = traceback(
        &[
            ["train.py", "train", "optimizer.step()"],
            ["torch/optim/sgd.py", "step", "go()"],
        ],
        &full_card(),
    );
    let searching = in_convolution(&refusal(3100, 12_000, 7000, 3102, 7700));
    let cases = [
        (
            in_file("mmdet/core/bbox/assigners/max_iou_assigner.py"),
            "gpu_assign_thr",
            "Lower the batch",
        ),
        (
            in_file("mmdet/core/bbox/assigners/sim_ota_assigner.py"),
            "crowded",
            "gpu_assign_thr",
        ),
        (
            in_file("mmdet/models/losses/focal_loss.py"),
            "Lower the batch",
            "assigner",
        ),
        (
            format!("loss_ota=0\n{}", in_file("yolov7/utils/loss.py")),
            "Lower the batch",
            "loss_ota",
        ),
        (
            in_file("yolov7/test.py"),
            "--batch-size",
            "image size of validation",
        ),
        (
            in_file("detectron2/evaluation/evaluator.py"),
            "MIN_SIZE_TEST",
            "batch",
        ),
        (
            format!(
                "IMS_PER_BATCH: 2\nWorld size: 2\n{}",
                in_file("detectron2/layers/a.py")
            ),
            "already 1",
            "IMS_PER",
        ),
        (
            format!("sys.platform: linux\n{}", refusal(10, 8000, 7000, 40, 7100)),
            "Lower the batch",
            "Windows",
        ),
        (
            format!("cudnn_benchmark: False\n{searching}"),
            "Lower the batch",
            "benchmark",
        ),
        (in_step, "smaller model", "Adam"),
        (
            "cache=False, workers=0, rect=False\nKilled\n".into(),
            "more RAM",
            "workers",
        ),
        (
            "cache=False, workers=8, rect=False\nKilled\n".into(),
            "workers",
            "cache",
        ),
    ];
    for (log, said, unsaid) in cases {
        let advice = advice(&log);
        assert!(
            advice.contains(said) && !advice.contains(unsaid),
            "{log}\n{advice}"
        );
    }
}
