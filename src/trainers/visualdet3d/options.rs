//! The config and the settings together, resolved once.

use super::edits::{self, BATCH};
use super::network::Network;
use super::{VisualDet3d, pipeline};
use crate::config::Node;
use crate::dataset::Augmentation;
use crate::error::Result;
use crate::models::visualdet3d::Kind;
use crate::tensor::Algorithm;
use crate::trainers::common::edits::Edits;
use crate::trainers::project::crowding::{Crowding, Length, Loading};
use crate::trainers::{Density, LARGEST_BATCH, PhaseFilter, Settings, Size};
use crate::version::TorchVersion;

pub(super) const SCORE_THRESHOLD: &str = "detector.head.test_cfg.score_thr";
pub(super) const BENCHMARK: &str = "trainer.cudnn";
/// The head's last layer starts at zero, so every anchor starts with this score.
pub(super) const UNTRAINED_SCORE: f64 = 0.5;
/// KITTI labels about 40,000 objects in 7,481 training images.
const MEAN_OBJECTS: f64 = 5.0;
/// Anchors that overlap an object by half, as training teaches the head to score high. For a large one, 200 pixels
/// wide, they lie in about 40 cells of 16 pixels, and about 5 of a cell's shapes match it.
const ANCHORS_PER_OBJECT: u64 = 200;

pub(super) struct Options {
    pub edits: Edits,
    pub network: Network,
    pub batch: u32,
    pub size: Size,
    /// Whether a step of the pipeline sets the size, whatever the files'.
    pub is_resized: bool,
    /// `None` where the run has no validation.
    pub validation: Option<Validation>,
    pub optimizer: OptimizerOptions,
    pub benchmark: bool,
    pub crowding: Crowding,
    pub gpus: u32,
    pub torch: TorchVersion,
    pub part: Option<PhaseFilter>,
}

#[derive(Clone, Copy)]
pub(super) struct Validation {
    pub size: Size,
    pub score_thr: f64,
    /// The anchors that are taken to score above it.
    pub candidates: u64,
}

#[derive(Clone, Copy)]
pub(super) struct OptimizerOptions {
    /// `None` for SGD without momentum, which keeps nothing.
    pub algorithm: Option<Algorithm>,
    pub decays: bool,
    pub amsgrad: bool,
}

impl Options {
    pub fn resolve(project: &VisualDet3d, settings: &Settings) -> Result<Self> {
        let edits = edits::of(project, settings)?;
        let cfg = edits.after.node();
        let network = Network::read(&cfg, settings.classes)?;
        check_training_func(&cfg, network.detector.kind)?;
        let (size, is_resized) = match settings.input {
            Some(size) => (size, false),
            None => {
                let pipeline = pipeline::read(&cfg, pipeline::TRAIN)?;
                (pipeline.size, pipeline.resizer.is_some())
            }
        };
        let batch = cfg.get(BATCH)?.as_whole_in(1..=LARGEST_BATCH.into())? as u32;
        let length = Length::Epochs(cfg.whole("trainer.max_epochs").unwrap_or(1));
        let loading = Loading {
            augmentation: Augmentation::NONE,
            batch,
            length,
        };
        let crowding = Crowding::new(settings, Density::exponential(MEAN_OBJECTS, 1))
            .loaded(settings, loading);
        let validation = Validation::read(&cfg, settings, &network, crowding.most)?;
        Ok(Self {
            batch,
            size,
            is_resized,
            validation,
            optimizer: OptimizerOptions::read(&cfg.get("optimizer")?)?,
            benchmark: cfg.flag_or(BENCHMARK, false)?,
            crowding,
            gpus: settings.gpus.unwrap_or(1),
            torch: settings.torch.unwrap_or(TorchVersion::NEWEST),
            part: settings.phase,
            network,
            edits,
        })
    }
}

impl Validation {
    /// `None` for a run without validation. The most crowded image has `objects` objects.
    fn read(
        cfg: &Node,
        settings: &Settings,
        network: &Network,
        objects: u64,
    ) -> Result<Option<Self>> {
        let validates = match settings.phase {
            Some(part) => part == PhaseFilter::Eval,
            None => {
                cfg.find("trainer.evaluate_func")?.is_some()
                    && cfg.integer_or("trainer.test_iter", 1)? > 0
            }
        };
        if !validates {
            return Ok(None);
        }
        let size = match settings.input {
            Some(size) => size,
            None => pipeline::read(cfg, pipeline::TEST)?.size,
        };
        let score_thr = cfg.number_or(SCORE_THRESHOLD, UNTRAINED_SCORE)?;
        let anchors = network.anchor_count(size);
        let candidates = if score_thr < UNTRAINED_SCORE {
            anchors
        } else {
            anchors.min(objects * ANCHORS_PER_OBJECT)
        };
        Ok(Some(Self {
            size,
            score_thr,
            candidates,
        }))
    }
}

impl OptimizerOptions {
    fn read(optimizer: &Node) -> Result<Self> {
        let name = optimizer.get("type_name")?;
        let algorithm = match name.as_text()?.to_lowercase().as_str() {
            "sgd" if optimizer.flag_or("keywords.momentum", false)? => Some(Algorithm::Sgd),
            "sgd" => None,
            "adam" => Some(Algorithm::Adam),
            "adamw" => Some(Algorithm::AdamW),
            other => {
                return Err(name.error(
                    format!("is {other}, which visualDet3D lacks"),
                    "Give sgd, adam or adamw",
                ));
            }
        };
        Ok(Self {
            algorithm,
            decays: optimizer.flag_or("keywords.weight_decay", false)?,
            amsgrad: optimizer.flag_or("keywords.amsgrad", false)?,
        })
    }
}

fn check_training_func(cfg: &Node, kind: Kind) -> Result<()> {
    let node = cfg.get("trainer.training_func")?;
    let own = if kind == Kind::Stereo3D {
        "train_stereo_detection"
    } else {
        "train_mono_detection"
    };
    match node.as_text()? {
        name if name == own => Ok(()),
        name => Err(node.error(
            format!("is {name}, not the step that trains {kind:?}"),
            format!("Set it to {own}"),
        )),
    }
}
