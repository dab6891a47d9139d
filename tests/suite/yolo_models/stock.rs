//! Models that are known by name. The counts are those of the trainers' own files, built by their own code.

use vramtune::models::yolo::Dialect::{self, Ultralytics, Yolov5, Yolov7};
use vramtune::trainers::yolo::model::{Model, siblings};

use crate::yolo_models::parameters;

fn stock(name: &str, dialect: Dialect) -> Model {
    Model::stock(name, dialect).expect(name).unwrap()
}

#[track_caller]
fn assert_counts(dialect: Dialect, counts: &[(&str, u64)]) {
    for &(name, count) in counts {
        assert_eq!(
            parameters(&stock(&format!("{name}.yaml"), dialect)),
            count,
            "{name}"
        );
    }
}

#[test]
fn anchor_based_models_have_their_parameters() {
    assert_counts(
        Yolov5,
        &[
            ("yolov5n", 1_872_157),
            ("yolov5x", 86_749_405),
            ("yolov5m6", 35_731_932),
            ("yolov5s-seg", 7_621_277),
        ],
    );
    assert_counts(
        Yolov7,
        &[
            ("yolov7-tiny", 6_228_762),
            ("yolov7", 37_622_682),
            ("yolov7x", 71_347_394),
            ("yolov7-w6", 82_312_436),
            ("yolov7-e6", 111_898_292),
            ("yolov7-d6", 154_709_364),
            ("yolov7-e6e", 166_408_884),
        ],
    );
}

#[test]
fn ultralytics_models_have_their_parameters() {
    assert_counts(
        Ultralytics,
        &[
            ("yolov3-tiny", 12_173_248),
            ("yolov3-spp", 104_803_744),
            ("yolov5x", 97_276_448),
            ("yolov5s-p6", 15_309_328),
            ("yolov6m", 52_020_496),
            ("yolov8n", 3_157_200),
            ("yolov8m-seg", 27_285_968),
            ("yolov8s-p2", 10_884_336),
            ("yolov8x-pose-p6", 99_182_640),
            ("yolov8l-cls", 37_480_744),
            ("yolov8n-ghost", 1_865_316),
            ("yolov8s-rtdetr", 16_518_572),
            ("yolov8n-cls-resnet50", 27_413_032),
            ("yolov9t", 2_128_720),
            ("yolov9m", 20_216_160),
            ("yolov9c-seg", 27_897_120),
            ("yolov9e", 58_206_592),
            ("yolov10n", 2_775_520),
            ("yolov10s", 8_128_272),
            ("yolov10m", 16_576_768),
            ("yolov10b", 20_574_384),
            ("yolov10x", 31_808_960),
            ("yolo11n", 2_624_080),
            ("yolo11m-obb", 20_963_523),
            ("yolo11x-cls", 29_637_064),
            ("yolo12s", 9_284_096),
            ("yolo12x", 59_210_784),
            ("yolo26n", 2_572_280),
            ("yolo26m-seg", 27_112_072),
            ("yolo26s-pose", 11_870_498),
            ("yolo26l-p6", 39_365_600),
            ("rtdetr-l", 32_970_476),
            ("rtdetr-x", 67_467_852),
            ("rtdetr-resnet101", 61_917_260),
        ],
    );
}

#[test]
fn names_resolve_as_the_trainers_resolve_them() {
    assert_eq!(stock("yolov5m.pt", Ultralytics).name, "yolov5mu");
    assert_eq!(stock("yolov5m.pt", Yolov5).name, "yolov5m");
    assert_eq!(stock("yolov5n6u.pt", Ultralytics).stride, 64);
    assert_eq!(stock("yolo11n-obb.pt", Ultralytics).scale.classes, 15);
    for (name, same, dialect) in [
        ("yolov8.yaml", "yolov8n.pt", Ultralytics),
        ("yolov8s6.yaml", "yolov8s-p6.yaml", Ultralytics),
        (
            r"C:\weights\yolov7x_training.pt",
            "cfg/training/yolov7x.yaml",
            Yolov7,
        ),
    ] {
        assert_eq!(
            parameters(&stock(name, dialect)),
            parameters(&stock(same, dialect)),
            "{name}"
        );
    }
    for name in [
        "best.pt",
        "yolov8.pt",
        "yolov8n-custom.yaml",
        "yolo11n-p2.yaml",
        "yolov9s-seg.pt",
        "yolov7.pt",
    ] {
        assert!(Model::stock(name, Ultralytics).is_none(), "{name}");
    }
}

#[test]
fn siblings_keep_the_form_of_the_name_and_grow() {
    let all = siblings("w/yolov7x_training.pt", Yolov7);
    assert_eq!(
        all,
        [
            "w/yolov7-tiny.pt",
            "w/yolov7_training.pt",
            "w/yolov7x_training.pt"
        ]
    );
    assert!(siblings("best.pt", Ultralytics).is_empty());
    for name in [
        "yolov9c.pt",
        "yolov10b.yaml",
        "yolo26m-seg.pt",
        "yolov5l6u.pt",
        "rtdetr-x.pt",
    ] {
        let all = siblings(name, Ultralytics);
        assert!(all.len() > 1 && all.contains(&name.into()), "{all:?}");
        assert!(
            all.iter()
                .map(|name| parameters(&stock(name, Ultralytics)))
                .is_sorted(),
            "{all:?}"
        );
    }
}
