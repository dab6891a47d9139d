//! `maskAL.yaml`, and the settings that it can hold.

use std::mem::discriminant;
use std::sync::Arc;

use crate::config::{Data, Origin, Source, Value, yaml};
use crate::error::{Error, Result};
use crate::trainers::common::scaling::{self, SAME_IMAGES, scaled};
use crate::trainers::detectron2::{NETWORK_CONFIG, decode};
use crate::trainers::{LARGEST_BATCH, Settings};

pub(super) const BATCH: &str = "train_batch_size";
pub(super) const CLASSES: &str = "classes";
pub(super) const WEIGHTS: &str = "pretrained_weights";
const SCHEDULE: [&str; 4] = [
    "train_iterations_base",
    "train_iterations_step_size",
    "warmup_iterations",
    "eval_period",
];
/// Keys of Detectron2 that MaskAL overwrites, each with the key that it takes the value from.
const OVERWRITTEN: [(&str, &str); 3] = [
    ("SOLVER.IMS_PER_BATCH", BATCH),
    ("MODEL.ROI_HEADS.NUM_CLASSES", CLASSES),
    ("MODEL.WEIGHTS", WEIGHTS),
];

#[derive(Clone)]
pub(super) struct File {
    pub values: Value,
    /// The keys that tuning assigned, each with its reason.
    pub assigned: Vec<(String, &'static str)>,
}

impl File {
    pub fn read(source: &Arc<Source>) -> Result<Self> {
        let yaml::Value::Map(entries) = yaml::parse(source)?.value else {
            return Err(Error::new("It holds no keys", "Give MaskAL's maskAL.yaml"));
        };
        let named = entries
            .iter()
            .filter_map(|(name, node)| Some((name.value.text()?, name, node)));
        let entry = |(key, name, node): (&str, &yaml::Node, _)| {
            Ok((
                key.into(),
                decode(node, &Origin::literal(source, name.span.clone()), false)?,
            ))
        };
        let values = Value::dict(
            named.map(entry).collect::<Result<_>>()?,
            Origin::file(source),
        );
        Ok(Self {
            values,
            assigned: Vec::new(),
        })
    }

    pub fn network(&self) -> Result<&str> {
        self.values.node().text(NETWORK_CONFIG)
    }

    pub fn batch(&self) -> Result<u32> {
        Ok(self
            .values
            .node()
            .get(BATCH)?
            .as_whole_in(1..=LARGEST_BATCH.into())? as u32)
    }

    /// Whether `key` is one of MaskAL's own in this file.
    pub fn has(&self, key: &str) -> bool {
        !is_foreign(key) && !key.contains('.') && self.values.at(key).is_some()
    }

    /// Detectron2's keys, which people add in the hope that they are passed on.
    pub fn foreign_keys(&self) -> impl Iterator<Item = &str> {
        self.values
            .entries()
            .into_iter()
            .flatten()
            .filter_map(|(key, _)| key.name())
            .filter(|key| is_foreign(key))
    }

    pub fn tuned(&self, settings: &Settings) -> Result<Self> {
        if let Some((key, own)) = OVERWRITTEN
            .iter()
            .find(|(key, _)| settings.set.contains_key(*key))
        {
            return Err(Error::new(
                format!("MaskAL overwrites `{key}`"),
                format!("Set `{own}` instead"),
            ));
        }
        let mut file = self.clone();
        for (key, text) in settings.set.iter().filter(|(key, _)| !is_foreign(key)) {
            if !self.has(key) {
                let next_step = "Use one of the file's keys, or one of Detectron2's, such as INPUT.MIN_SIZE_TRAIN";
                return Err(Error::new(
                    format!("`{key}` is not a key of this file"),
                    next_step,
                ));
            }
            file.set(
                key,
                text,
                if key == NETWORK_CONFIG {
                    "another network of the zoo"
                } else {
                    "as asked"
                },
            )?;
        }
        if file.network()? != self.network()? && !settings.set.contains_key(WEIGHTS) {
            let network = file.values.node().get(NETWORK_CONFIG)?.value().clone();
            file.assign(WEIGHTS, network, "the zoo's weights for that network")?;
        }
        if let Some(batch) = settings.batch {
            file.set(BATCH, &batch.to_string(), "images in one step")?;
        }
        if settings.keep_recipe && file.batch()? != self.batch()? {
            let ratio = f64::from(file.batch()?) / f64::from(self.batch()?);
            let (factor, rule) = scaling::learning_rate(ratio, true);
            let schedule = SCHEDULE.map(|key| (key, 1.0 / ratio, SAME_IMAGES));
            for (key, factor, reason) in [("learning_rate", factor, rule)]
                .into_iter()
                .chain(schedule)
            {
                if let Some(value) = self
                    .values
                    .at(key)
                    .filter(|_| !settings.set.contains_key(key))
                {
                    file.assign(key, scaled(value, factor), reason)?;
                }
            }
        }
        Ok(file)
    }

    /// MaskAL checks each key's type, so the value takes that of the file's.
    fn set(&mut self, key: &str, text: &str, reason: &'static str) -> Result<()> {
        let old = self.values.node().get(key)?.value();
        let yaml = Arc::new(Source::new("", text));
        let mut value = decode(&yaml::parse(&yaml)?, &Value::parse("None")?.origin, false)?;
        value.data = match (&old.data, value.data) {
            (Data::Text(_), Data::Text(unquoted)) => Data::Text(unquoted),
            (Data::Text(_), data) if !matches!(data, Data::Sequence(..)) => Data::Text(text.into()),
            (Data::Float(_), _) if let Ok(number) = text.parse() => Data::Float(number),
            (old, new) if discriminant(old) == discriminant(&new) => new,
            // Some keys take one value, or a list with one for each experiment.
            (_, list @ Data::Sequence(..)) => list,
            _ => {
                return Err(Error::new(
                    format!("`{key}` cannot be `{text}`"),
                    format!("Give a value like {}", old.summary()),
                ));
            }
        };
        self.assign(key, value, reason)
    }

    fn assign(&mut self, key: &str, value: Value, reason: &'static str) -> Result<()> {
        self.values = self.values.with(key, value)?;
        self.assigned.retain(|(earlier, _)| earlier != key);
        self.assigned.push((key.into(), reason));
        Ok(())
    }
}

fn is_foreign(key: &str) -> bool {
    key.starts_with(|first: char| first.is_ascii_uppercase())
}
