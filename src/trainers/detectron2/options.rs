//! A tuned config resolved into what one run uses.

use super::input::{Resize, worst_batch};
use super::network::{self, require};
use super::tuning::{BATCH, classes_key, sharers, trunk_shape};
use crate::config::{Data, Node, Value};
use crate::dataset::Augmentation;
use crate::error::Result;
use crate::models::detectron2::{BoxBranch, Detector, RoiHeads};
use crate::tensor::Groups;
use crate::trainers::project::crowding::{Crowding, Length, Loading};
use crate::trainers::{LARGEST_BATCH, Part, Settings, Size};
use crate::version::TorchVersion;

/// `GeneralizedRCNNWithTTA` runs this many views of an image at once.
const AUGMENTED_BATCH: u64 = 3;
/// The zoo's 1x schedule.
pub(super) const USUAL_ITERATIONS: f64 = 90_000.0;

/// A script often works `MAX_ITER` out from its dataset.
pub(super) fn has_length(values: &Value) -> bool {
    !matches!(
        values.at("SOLVER.MAX_ITER").map(|count| &count.data),
        Some(Data::Unknown(_))
    )
}

/// Whose code runs the config.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::trainers) enum Flavour {
    Detectron2,
    /// Its own copy of Detectron2 0.4.
    Maskal {
        dropout: bool,
    },
}

pub(in crate::trainers) struct Options {
    pub(super) values: Value,
    pub(super) detector: Detector,
    pub(super) groups: Groups,
    /// Per GPU.
    pub batch: u32,
    pub(super) gpus: u32,
    pub(super) classes: Option<u32>,
    /// For training, then for evaluation.
    pub(super) resize: [Resize; 2],
    /// (height, width) before rounding.
    pub(super) train_size: [u64; 2],
    pub(super) mixes_orientations: Option<&'static str>,
    /// Each evaluation's images at once, and their size.
    pub(super) tests: Vec<(u64, [u64; 2])>,
    pub(super) amp: bool,
    pub(super) benchmark: bool,
    pub(super) crowding: Crowding,
    pub(super) torch: TorchVersion,
    pub(super) part: Option<Part>,
}

impl Options {
    pub fn resolve(values: Value, settings: &Settings, flavour: Flavour) -> Result<Self> {
        let cfg = values.node();
        require(
            &cfg,
            "VERSION",
            cfg.integer("VERSION")? == 2,
            "is not 2",
            "Upgrade the config, or set it to 2",
        )?;
        let detector = network::build(&cfg, flavour == Flavour::Maskal { dropout: true })?;

        let (sharers, total) = (sharers(&values, settings)?, cfg.get(BATCH)?);
        let total = total.as_whole_in(1..=sharers * u64::from(LARGEST_BATCH))?;
        let cause = format!("is {total}, which {sharers} GPUs cannot share");
        require(
            &cfg,
            BATCH,
            total % sharers == 0,
            &cause,
            "Give a multiple of the GPU count",
        )?;
        let batch = (total / sharers) as u32;

        let (resize, labels) = (Resize::both(&cfg)?, settings.labels.as_ref());
        let fixed = settings
            .input
            .map(|size| [size.height, size.width].map(u64::from));
        let (train_size, mixes_orientations) = match fixed {
            Some(size) => (size, None),
            None => worst_batch(&cfg, resize[0], batch, labels.map(|labels| &labels.train))?,
        };
        let tested =
            labels.and_then(|labels| resize[1].largest_of(labels.validation.as_ref()?, 1, true));
        let mut tests = vec![(1, fixed.or(tested).unwrap_or(resize[1].largest()))];
        if cfg.flag("TEST.AUG.ENABLED")? && fixed.is_none() {
            // Its MAX_SIZE is seldom reached, so images are taken to be as wide as in plain evaluation.
            let views = Resize::read(&cfg, "TEST.AUG.MIN_SIZES", "TEST.AUG.MAX_SIZE")?;
            let ([height, width], [short, long]) = (resize[1].largest(), views.largest());
            tests.push((AUGMENTED_BATCH, [short, long.min(short * width / height)]));
        }
        let datasets: Vec<_> = cfg
            .get("DATASETS.TRAIN")?
            .one_or_many()
            .iter()
            .flat_map(Node::as_text)
            .collect();
        let iterations = if has_length(&values) {
            cfg.number("SOLVER.MAX_ITER")?
        } else {
            USUAL_ITERATIONS
        };
        let length = Length::Images((iterations * total as f64) as u64);
        let loading = Loading {
            augmentation: Augmentation::NONE,
            batch,
            length,
        };
        let has_classes = detector.rpn.is_none() || detector.roi_heads.is_some();
        let classes = has_classes.then_some(cfg.whole(classes_key(&values)?)? as u32);
        Ok(Self {
            groups: if flavour == Flavour::Detectron2 {
                Groups::One { decays: true }
            } else {
                Groups::Each
            },
            gpus: settings.gpus.unwrap_or(1),
            classes,
            amp: cfg.flag("SOLVER.AMP.ENABLED")?,
            benchmark: cfg.flag("CUDNN_BENCHMARK")?,
            crowding: Crowding::of_dataset(settings, &datasets, classes, 1)
                .loaded(settings, loading),
            torch: settings.torch.unwrap_or(TorchVersion::NEWEST),
            part: settings.phase,
            detector,
            batch,
            resize,
            train_size,
            mixes_orientations,
            tests,
            values,
        })
    }

    /// From what is built, since a dumped config is always called `config.yaml`.
    pub fn model_name(&self) -> Result<String> {
        let (detector, [depth, groups, width]) = (&self.detector, trunk_shape(&self.values)?);
        let mut cascade = "";
        if let Some(RoiHeads {
            branch: BoxBranch::Heads(_, 2..),
            ..
        }) = detector.roi_heads
        {
            cascade = "Cascade ";
        }
        let task = match (&detector.roi_heads, &detector.sem_seg, &detector.rpn) {
            _ if detector.retinanet.is_some() => "RetinaNet",
            (Some(_), Some(_), _) => "Panoptic",
            (None, Some(_), _) => "Semantic",
            (None, None, _) => "RPN",
            (Some(heads), ..) if heads.keypoint.is_some() => "Keypoint R-CNN",
            (Some(heads), ..) if heads.mask.is_some() => "Mask R-CNN",
            (Some(_), _, Some(_)) => "Faster R-CNN",
            (Some(_), _, None) => "Fast R-CNN",
        };
        let trunk = if groups == 1 {
            format!("R{depth}")
        } else {
            format!("X{depth}-{groups}x{width}d")
        };
        let stages = &detector.backbone.resnet.stages;
        let neck = match stages.last() {
            _ if detector.backbone.fpn.is_some() => "FPN".into(),
            Some(last) if last.dilation > 1 => "DC5".into(),
            _ => format!("C{}", stages.len() + 1),
        };
        Ok(format!("{cascade}{task} {trunk}-{neck}"))
    }

    pub(super) fn padded(&self, size: [u64; 2]) -> Size {
        let [height, width] = self.detector.padded(size).map(|side| side as u32);
        Size { width, height }
    }
}
