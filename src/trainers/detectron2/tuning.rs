//! Settings turned into the keys that take effect, with their dependants.

use super::defaults::{assign_all, defaults};
use super::input::Resize;
use super::yacs;
use super::zoo::Trunk;
use crate::config::{Data, Value};
use crate::error::{Error, Result};
use crate::trainers::common::scaling::{self, SAME_IMAGES, scaled};
use crate::trainers::{Settings, Size};

/// Not a key of Detectron2: it stands for all the keys of one of the zoo's backbones.
pub(super) const BACKBONE: &str = "backbone";
pub(super) const BATCH: &str = "SOLVER.IMS_PER_BATCH";
const WEIGHTS: &str = "MODEL.WEIGHTS";
const DEPTH: &str = "MODEL.RESNETS.DEPTH";

pub(in crate::trainers) struct Tuning {
    pub values: Value,
    /// The keys that were assigned, each with its reason. The last assignment of a key stands.
    pub assigned: Vec<(String, &'static str)>,
}

impl Tuning {
    pub fn new(file: &Value, settings: &Settings) -> Result<Self> {
        let mut tuning = Self {
            values: file.clone(),
            assigned: Vec::new(),
        };
        tuning.change_backbone(settings)?;
        for (key, text) in settings.set.iter().filter(|(key, _)| *key != BACKBONE) {
            tuning.set(key, if text.is_empty() { "''" } else { text }, "as asked")?;
        }
        if let Some(size) = settings.size {
            tuning.resize(size)?;
        }
        if let Some(amp) = settings.amp {
            tuning.set("SOLVER.AMP.ENABLED", &amp.to_string(), "mixed precision")?;
        }
        if let Some(classes) = settings.classes {
            tuning.set(
                classes_key(&tuning.values)?,
                &classes.to_string(),
                "the class count",
            )?;
        }
        if let Some(batch) = settings.batch {
            let total = u64::from(batch) * sharers(&tuning.values, settings)?;
            tuning.set(BATCH, &total.to_string(), "the total over all GPUs")?;
        }
        if settings.keep_recipe {
            let ratio =
                tuning.values.node().positive(BATCH)? as f64 / file.node().positive(BATCH)? as f64;
            tuning.keep_recipe(ratio, settings)?;
        }
        Ok(tuning)
    }

    pub fn set(&mut self, key: &str, text: &str, reason: &'static str) -> Result<()> {
        let old = &yacs::existing(&self.values, key)?.data;
        let mut value = match Value::parse(text) {
            // What is no literal is text to yacs, whatever its quotes and brackets.
            Err(_) if matches!(old, Data::Text(_)) => Data::Text(text.into()).into(),
            parsed => parsed?,
        };
        if let (Data::Float(_), Data::Int(number)) = (old, &value.data) {
            value.data = Data::Float(*number as f64);
        }
        self.assign(key, value, reason)
    }

    fn assign(&mut self, key: &str, value: Value, reason: &'static str) -> Result<()> {
        self.values = yacs::checked(&self.values, key, value)?;
        self.assigned.retain(|(earlier, _)| earlier != key);
        self.assigned.push((key.into(), reason));
        Ok(())
    }

    /// `backbone` brings all of a zoo backbone's keys. A depth alone brings what would otherwise fail or not load.
    fn change_backbone(&mut self, settings: &Settings) -> Result<()> {
        let (before, resnets) = (self.values.clone(), "MODEL.RESNETS");
        let ([old_depth, groups, width], cfg) = (trunk_shape(&before)?, before.node());
        let depth = settings
            .set
            .get(DEPTH)
            .and_then(|text| text.parse().ok())
            .filter(|&depth| depth != old_depth);
        if let Some(depth) = depth.filter(|&depth: &u64| (depth < 50) != (old_depth < 50)) {
            let channels = if depth < 50 { "64" } else { "256" };
            self.set(
                "MODEL.RESNETS.RES2_OUT_CHANNELS",
                channels,
                "the width of this depth's blocks",
            )?;
        }
        let named = settings.set.get(BACKBONE).map(|name| {
            let next_step = format!("Use one of {:?}", Trunk::ALL.map(Trunk::name));
            let trunk = Trunk::ALL.into_iter().find(|trunk| trunk.name() == &**name);
            trunk.ok_or_else(|| {
                Error::new(
                    format!("`{name}` is not a backbone of the model zoo"),
                    next_step,
                )
            })
        });
        let named = named
            .transpose()?
            .filter(|trunk| trunk.shape() != [old_depth, groups, width]);
        let by_depth = || {
            Trunk::ALL
                .into_iter()
                .find(|trunk| Some(trunk.shape()) == depth.map(|d| [d, groups, width]))
        };
        let Some(trunk) = named.or_else(by_depth) else {
            return Ok(());
        };

        let keys = trunk.keys(cfg.text_or(&format!("{resnets}.NORM"), "")? == "GN");
        let wanted = assign_all(Value::dict(Default::default(), defaults()?.origin), &keys)?;
        let is_pretrained = !cfg.text_or(WEIGHTS, "")?.is_empty();
        for (key, value) in yacs::leaves(&wanted) {
            match key.as_str() {
                WEIGHTS if is_pretrained => {
                    self.assign(
                        &key,
                        value.clone(),
                        "the new backbone's ImageNet weights; the heads start untrained",
                    )?;
                }
                WEIGHTS => {}
                _ if named.is_some() => {
                    self.assign(&key, value.clone(), "goes with the new backbone")?
                }
                _ => {}
            }
        }
        if named.is_some() && old_depth < 50 {
            self.set(
                "MODEL.RESNETS.RES2_OUT_CHANNELS",
                "256",
                "goes with the new backbone",
            )?;
        }
        Ok(())
    }

    /// One side is the largest short side, and two are that and the long side. The other sizes keep their proportions.
    fn resize(&mut self, size: Size) -> Result<()> {
        let [train, test] = Resize::both(&self.values.node())?;
        let (short, long) = (
            f64::from(size.width.min(size.height)),
            f64::from(size.width.max(size.height)),
        );
        if train.short == 0 {
            self.set(
                "INPUT.MIN_SIZE_TRAIN",
                &format!("[{short}, {short}]"),
                "the short side",
            )?;
        }
        let shrink = if train.short == 0 {
            1.0
        } else {
            short / train.short as f64
        };
        let (stretch, evaluation) = (
            if long == short {
                shrink
            } else {
                long / train.long as f64
            },
            "evaluates at the scale of training",
        );
        self.scale(
            "INPUT.MIN_SIZE_TRAIN",
            shrink,
            "the short sides that training draws",
        )?;
        self.scale("INPUT.MAX_SIZE_TRAIN", stretch, "the longest side")?;
        if test.short > 0 {
            self.scale("INPUT.MIN_SIZE_TEST", shrink, evaluation)?;
            self.scale("INPUT.MAX_SIZE_TEST", stretch, evaluation)?;
        }
        Ok(())
    }

    /// The linear scaling rule, as `DefaultTrainer.auto_scale_workers` applies it. Keys that the user set stay.
    fn keep_recipe(&mut self, ratio: f64, settings: &Settings) -> Result<()> {
        let schedule = [
            "SOLVER.MAX_ITER",
            "SOLVER.STEPS",
            "SOLVER.WARMUP_ITERS",
            "SOLVER.CHECKPOINT_PERIOD",
            "TEST.EVAL_PERIOD",
        ];
        let (factor, rule) = scaling::learning_rate(ratio, true);
        let schedule = schedule.map(|key| (key, 1.0 / ratio, SAME_IMAGES));
        for (key, factor, reason) in [("SOLVER.BASE_LR", factor, rule)]
            .into_iter()
            .chain(schedule)
        {
            if !settings.set.contains_key(key) {
                self.scale(key, factor, reason)?;
            }
        }
        Ok(())
    }

    fn scale(&mut self, key: &str, factor: f64, reason: &'static str) -> Result<()> {
        if factor == 1.0 {
            return Ok(());
        }
        self.assign(
            key,
            scaled(yacs::existing(&self.values, key)?, factor),
            reason,
        )
    }
}

pub(super) fn trunk_shape(values: &Value) -> Result<[u64; 3]> {
    let resnets = values.node().get("MODEL.RESNETS")?;
    Ok([
        resnets.whole("DEPTH")?,
        resnets.whole("NUM_GROUPS")?,
        resnets.whole("WIDTH_PER_GROUP")?,
    ])
}

pub(super) fn classes_key(values: &Value) -> Result<&'static str> {
    Ok(match values.node().text("MODEL.META_ARCHITECTURE")? {
        "RetinaNet" => "MODEL.RETINANET.NUM_CLASSES",
        "SemanticSegmentor" => "MODEL.SEM_SEG_HEAD.NUM_CLASSES",
        _ => "MODEL.ROI_HEADS.NUM_CLASSES",
    })
}

/// How many GPUs `IMS_PER_BATCH` is meant for. With a `REFERENCE_WORLD_SIZE`, each keeps its share on any number.
pub(super) fn sharers(values: &Value, settings: &Settings) -> Result<u64> {
    let reference = values.node().whole("SOLVER.REFERENCE_WORLD_SIZE")?;
    Ok(if reference > 0 {
        reference
    } else {
        settings.gpus.unwrap_or(1).into()
    })
}
