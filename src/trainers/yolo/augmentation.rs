//! How the YOLO trainers' hyperparameters shape their mosaics.

use crate::dataset::{Augmentation, Partner};

/// Ultralytics' loader keeps this many batches of files at hand for its mosaics, up to `LARGEST_POOL` files.
const BATCHES_IN_POOL: u32 = 8;
const LARGEST_POOL: u32 = 1000;

impl Augmentation {
    /// `hyp` gives the value of a hyperparameter. The defaults are those of `hyp.scratch-low.yaml`.
    pub fn yolov5(hyp: impl Fn(&str) -> Option<f64>) -> Self {
        let share = |key: &str, default: f64| {
            let value = hyp(key).filter(|value| !value.is_nan());
            value.unwrap_or(default).clamp(0.0, 1.0)
        };
        let scale = share("scale", 0.5);
        Self {
            mosaic: share("mosaic", 1.0),
            mixup: share("mixup", 0.0),
            copy_paste: share("copy_paste", 0.0),
            zoom: [1.0 - scale, 1.0 + scale],
            translate: share("translate", 0.1),
            ..Self::NONE
        }
    }

    pub fn yolov7(hyp: impl Fn(&str) -> Option<f64>) -> Self {
        let base = Self::yolov5(hyp);
        Self {
            nine: 0.2,
            zoom: [base.zoom[0], base.zoom[1] + 0.1],
            ..base
        }
    }

    /// `batch` is per GPU. CutMix is counted as mixup, since it adds no more objects than that.
    pub fn ultralytics(hyp: impl Fn(&str) -> Option<f64>, batch: u32) -> Self {
        let base = Self::yolov5(&hyp);
        let cutmix = hyp("cutmix").unwrap_or(0.0).max(0.0);
        Self {
            mixup: (base.mixup + cutmix).min(1.0),
            partner: Partner::Alike,
            pool: Some(batch.saturating_mul(BATCHES_IN_POOL).min(LARGEST_POOL)),
            ..base
        }
    }
}
