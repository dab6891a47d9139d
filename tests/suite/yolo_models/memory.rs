//! Against the trainers' own modules, whose tensors were counted in PyTorch 2.11 under CUDA's autocast rules:
//! one pass of 8 images at 320 px, with every prediction doubled and summed as the loss. RT-DETR has its own loss.

use crate::common::on_assumed_gpu;
use vramtune::bytes::Bytes;
use vramtune::models::yolo::{Dialect, Output};
use vramtune::tensor::{DType, Operator, Tensor};
use vramtune::timeline::{Category, Event, Phase, Stage};
use vramtune::trainers::yolo::model::Model;
use vramtune::version::{TorchVersion, Version};

use crate::yolo_models::{fixture, parameters, read};

const BATCH: u64 = 8;

fn predictions(output: Output, labels: u64) -> Vec<Tensor> {
    match output {
        Output::Logits(logits) => vec![logits],
        Output::Queries(queries) => vec![queries.loss(BATCH * labels)],
        Output::Dense(dense) => {
            let branches = [dense.one2many].into_iter().chain(dense.one2one);
            let parts =
                branches.flat_map(|it| [Some(it.boxes), Some(it.scores), it.extra, it.sigma]);
            parts
                .chain([dense.proto, dense.semantic])
                .flatten()
                .collect()
        }
    }
}

/// The bytes that are alive when backward starts, and its peak.
fn backward_bytes(model: &Model, release: Version, labels: u64) -> [u64; 2] {
    let torch = on_assumed_gpu(TorchVersion(2, 11));
    torch.configure_cublas(Bytes::ZERO);
    let images = torch.empty([BATCH, 3, 320, 320], DType::F32);
    let (_weights, loss) = torch.autocast(true, || {
        let (weights, predictions);
        if model.dialect == Dialect::Ultralytics {
            let (network, on_cpu) = model.free_network(model.scale, release).unwrap();
            weights = on_cpu.copy_to(&torch, Category::Weights);
            weights.set_channels_last();
            predictions = self::predictions(
                network.run(weights.root(), &images, labels).unwrap().0,
                labels,
            );
        } else {
            let (network, on_cpu) = model.network(model.scale, 320).unwrap();
            weights = on_cpu.copy_to(&torch, Category::Weights);
            predictions = network.forward(weights.root(), &images).unwrap();
        }
        let terms = predictions
            .into_iter()
            .map(|it| it.map(Operator::Scale).reduce(Operator::Sum, None));
        (weights, terms.reduce(|sum, term| sum + term).unwrap())
    });
    torch.enter(Stage::Steady, Phase::Backward, "");
    loss.backward();

    let (timeline, mut live, mut figures) = (torch.take_timeline(), 0, [0; 2]);
    for event in &timeline.events {
        let bytes = |index: usize| timeline.allocations[index].bytes.0.next_multiple_of(512);
        match event {
            Event::Allocate(handle) => live += bytes(handle.0),
            Event::Release(handle) => live -= bytes(handle.0),
            Event::Enter(_) => figures = [live; 2],
            _ => {}
        }
        figures[1] = figures[1].max(live);
    }
    figures
}

#[track_caller]
fn assert_close(ours: [u64; 2], counted: [u64; 2]) {
    let is_close = (0..2).all(|i| ours[i].abs_diff(counted[i]) < counted[i] / 1000);
    assert!(is_close, "{ours:?} is not within 0.1% of {counted:?}");
}

#[test]
fn yolov5s_blocks_keep_what_pytorch_keeps() {
    let model = read("m.yaml", &fixture("anchored")).unwrap();
    assert_eq!(parameters(&model), 402_524);
    assert_close(
        backward_bytes(&model, vramtune::models::yolo::releases::NEWEST, 7),
        [266_527_744, 271_464_960],
    );
}

#[test]
fn ultralytics_blocks_and_heads_keep_what_pytorch_keeps() {
    let cases = [
        (
            "m",
            "Pose, [nc, kpt_shape]",
            1_471_332,
            [451_328_512, 455_969_280],
        ),
        (
            "yolo11l-mine",
            "Pose, [nc, kpt_shape]",
            1_209_076,
            [542_146_048, 546_786_816],
        ),
        ("m", "OBB, [nc, 1]", 1_471_026, [451_359_744, 455_712_768]),
        (
            "m",
            "Segment, [nc, 32, 128]",
            1_607_248,
            [492_905_984, 502_757_376],
        ),
        (
            "m",
            "Pose26, [nc, kpt_shape]",
            1_475_206,
            [475_593_216, 478_542_336],
        ),
        (
            "m",
            "Segment26, [nc, 32, 128]",
            1_700_389,
            [538_182_144, 546_291_712],
        ),
    ];
    for (name, head, count, bytes) in cases {
        let keys = if head.contains("26") {
            "end2end: True\nreg_max: 1\n"
        } else {
            ""
        };
        let model = read(
            name,
            &(fixture("assorted").replace("Pose, [nc, kpt_shape]", head) + keys),
        )
        .unwrap();
        assert_eq!(parameters(&model), count, "{name} with {head}");
        assert_close(
            backward_bytes(&model, vramtune::models::yolo::releases::NEWEST, 7),
            bytes,
        );
    }
}

#[test]
fn rt_detr_grows_with_labels_only_in_older_releases() {
    let model = read("m.yaml", &fixture("queries")).unwrap();
    assert_eq!(parameters(&model), 315_700);
    assert_close(
        backward_bytes(&model, vramtune::models::yolo::releases::NEWEST, 7),
        [192_425_472, 197_105_664],
    );
    assert_close(
        backward_bytes(&model, vramtune::models::yolo::releases::NEWEST, 300),
        [194_829_312, 199_217_152],
    );
    assert_close(
        backward_bytes(&model, Version(8, 3, 100), 300),
        [487_255_552, 516_297_216],
    );
}
