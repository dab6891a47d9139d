//! How the trainers of YOLOv5 and YOLOv7 differ. Each has one row here, and another fork would get its own.
//!
//! What differs between the releases of YOLOv5 is in `release.rs`.

use super::descriptor;
use super::flags::{self, Table};
use super::release::Release;
use crate::dataset::{Augmentation, Bounds, Repeats, Rows};
use crate::models::yolo::Dialect;
use crate::trainers::Trainer;

/// Gives the value of a hyperparameter, if the run has one.
type Hyperparameters<'a> = &'a dyn Fn(&str) -> Option<f64>;

pub(super) struct Variant {
    /// How it reads a model file.
    pub dialect: Dialect,
    pub descriptor: &'static Trainer,
    /// The flags of its `train.py`.
    pub flags: &'static Table,
    /// The release of YOLOv5 that a fork behaves like, including its AMP check, AutoBatch and `cudnn.benchmark`.
    /// It is `None` for YOLOv5 itself, whose release depends on the run.
    pub forked_from: Option<Release>,
    pub default_epochs: u64,
    /// It raises a smaller image side to this many strides.
    pub fewest_strides: u32,
    /// The key of the image size.
    pub size_key: &'static str,
    /// Whether the size flag takes a second side, for validation.
    pub has_test_size: bool,
    /// Whether the optimizer is chosen by `--adam`, rather than by `--optimizer`.
    pub has_adam_switch: bool,
    /// Whether it has the OTA loss, which the hyperparameter `loss_ota` turns on.
    pub has_ota: bool,
    pub augmentation: fn(Hyperparameters) -> Augmentation,
    /// The checks that the rows of a label file must pass.
    pub label_rows: Rows,
    /// Whether vramtune can write a command that turns `cudnn.benchmark` off.
    pub can_turn_off_benchmark: bool,
    /// How to stop the searches of `cudnn.benchmark`, as the start of a sentence.
    pub benchmark_cure: &'static str,
    /// Whether `--resume` also works together with `--evolve`.
    pub resumes_evolution: bool,
    /// Whether it traces the model once for TensorBoard.
    pub logs_graph: bool,
    /// Whether validation converts its predictions to single precision for the loss.
    pub validates_loss_in_f32: bool,
}

static YOLOV5: Variant = Variant {
    dialect: Dialect::Yolov5,
    descriptor: &descriptor::YOLOV5,
    flags: &flags::YOLOV5,
    forked_from: None,
    default_epochs: 100,
    fewest_strides: 2,
    size_key: "imgsz",
    has_test_size: false,
    has_adam_switch: false,
    has_ota: false,
    augmentation: |hyp| Augmentation::yolov5(hyp),
    label_rows: Rows::USUAL,
    can_turn_off_benchmark: false,
    benchmark_cure: "Move to v7.0",
    resumes_evolution: false,
    logs_graph: true,
    validates_loss_in_f32: false,
};

static YOLOV7: Variant = Variant {
    dialect: Dialect::Yolov7,
    descriptor: &descriptor::YOLOV7,
    flags: &flags::YOLOV7,
    forked_from: Some(Release::V5_0),
    default_epochs: 300,
    fewest_strides: 1,
    size_key: "img_size",
    has_test_size: true,
    has_adam_switch: true,
    has_ota: true,
    augmentation: |hyp| Augmentation::yolov7(hyp),
    label_rows: Rows {
        repeats: Repeats::SkipImage,
        bounds: Bounds::ExactForBoxes,
    },
    can_turn_off_benchmark: true,
    benchmark_cure: "Turn it off",
    resumes_evolution: true,
    logs_graph: false,
    validates_loss_in_f32: true,
};

static VARIANTS: [&Variant; 2] = [&YOLOV5, &YOLOV7];

impl Variant {
    /// A dialect without a row of its own gets YOLOv5's, which the others were forked from.
    pub fn of(dialect: Dialect) -> &'static Self {
        VARIANTS
            .into_iter()
            .find(|variant| variant.dialect == dialect)
            .unwrap_or(&YOLOV5)
    }

    /// Whether some release takes `--batch-size -1`.
    pub fn has_autobatch(&self) -> bool {
        self.newest_release().autobatch.is_some()
    }

    /// Whether some release changes its settings by the card that it finds.
    pub fn looks_at_card(&self) -> bool {
        self.has_autobatch() || self.newest_release().checks_amp
    }

    fn newest_release(&self) -> Release {
        self.forked_from.unwrap_or(Release::NEWEST)
    }
}
