//! What the user asks for on top of a config.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::KeyValue;
use crate::dataset::{Dataset, MOST_CLASSES};
use crate::device::Os;
use crate::error::{Error, Result};
use crate::version::TorchVersion;

pub const LARGEST_BATCH: u32 = 65_536;
pub const LARGEST_SIDE: u32 = 65_536;
pub const MOST_OBJECTS: u32 = 100_000;
pub const MOST_GPUS: u32 = 1024;

/// Whatever is unset stays as the config has it. Presets store this, so a field's name is part of their format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Images per GPU in one forward pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<u32>,
    /// Makes up for a changed batch: by accumulating gradients where the trainer can, or else by scaling the
    /// learning rate and the schedule.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keep_recipe: bool,
    /// The trainer's own resolution setting. Multi-scale stays as configured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,
    /// What if every input had this size before padding: no multi-scale, no resizing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Size>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amp: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classes: Option<u32>,
    /// Every image reaches the loss with this many objects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objects: Option<u32>,
    /// The mean of that, as a log shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_objects: Option<f64>,
    /// Where to read the labels, in place of the config's dataset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dataset: Option<PathBuf>,
    /// What was read there, or from the config's dataset.
    #[serde(skip)]
    pub labels: Option<Arc<Dataset>>,
    /// What if the run's most crowded image brought this many objects to the loss.
    #[serde(skip)]
    pub most_objects: Option<u32>,
    /// The system of the GPU's machine, for a trainer whose defaults depend on it.
    #[serde(skip)]
    pub os: Option<Os>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpus: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub torch: Option<TorchVersion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trainer_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<Part>,
    /// The trainer's own keys, with values in its own syntax.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub set: BTreeMap<String, KeyValue>,
    /// Those of `set` that only tell what a script works out as it runs. Saving leaves that code as it is.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub supplied: BTreeMap<String, KeyValue>,
    /// The keys of what was not read, where the user says that it does not change memory.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub harmless: BTreeSet<String>,
}

/// Only this part of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Train,
    Eval,
}

/// One move of one knob.
#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    Batch(u32),
    KeepRecipe(bool),
    Size(Size),
    Amp(bool),
    Classes(u32),
    Objects(u32),
    MeanObjects(f64),
    Gpus(u32),
    Torch(TorchVersion),
    TrainerVersion(String),
    Key(String, KeyValue),
    Harmless(String),
}

impl Setting {
    /// Sets one of the trainer's own keys.
    pub fn key(key: impl Into<String>, value: impl Into<KeyValue>) -> Self {
        Self::Key(key.into(), value.into())
    }

    pub fn batch(self) -> Option<u32> {
        if let Self::Batch(batch) = self {
            Some(batch)
        } else {
            None
        }
    }

    pub fn size(self) -> Option<Size> {
        if let Self::Size(size) = self {
            Some(size)
        } else {
            None
        }
    }
}

impl Settings {
    pub fn assign(&mut self, setting: Setting) {
        match setting {
            Setting::Batch(batch) => self.batch = Some(batch),
            Setting::KeepRecipe(keep) => self.keep_recipe = keep,
            Setting::Size(size) => {
                self.size = Some(size);
                self.input = None;
            }
            Setting::Amp(amp) => self.amp = Some(amp),
            Setting::Classes(classes) => self.classes = Some(classes),
            Setting::Objects(objects) => {
                self.objects = Some(objects);
                self.mean_objects = None;
            }
            Setting::MeanObjects(mean) => {
                self.objects = None;
                self.mean_objects = Some(mean);
            }
            Setting::Gpus(gpus) => self.gpus = Some(gpus),
            Setting::Torch(version) => self.torch = Some(version),
            Setting::TrainerVersion(version) => self.trainer_version = Some(version),
            Setting::Key(key, value) => {
                self.set.insert(key, value);
            }
            Setting::Harmless(key) => {
                self.harmless.insert(key);
            }
        }
    }

    /// Takes the user's word for the values that a script only works out as it runs.
    pub fn supply(&mut self, values: &BTreeMap<String, String>) {
        for (key, text) in values {
            let value = KeyValue::from(text.as_str());
            self.set.insert(key.clone(), value.clone());
            self.supplied.insert(key.clone(), value);
        }
    }

    pub fn was_supplied(&self, key: &str, value: &str) -> bool {
        self.supplied
            .get(key)
            .is_some_and(|supplied| supplied.eq_ignore_ascii_case(value))
    }

    /// Takes `other`'s dataset, and what was read of it.
    pub fn share_data_of(&mut self, other: &Self) {
        self.dataset = other.dataset.clone();
        self.labels = other.labels.clone();
    }

    /// The class count of a trainer that takes it from the data. Labels alone prove only that there are no fewer.
    pub(crate) fn classes_in_data(&self, in_data_file: Option<u32>, in_model: u32) -> Option<u32> {
        let Some(labels) = &self.labels else {
            return in_data_file;
        };
        let stated = labels.declared_classes.or(in_data_file);
        if stated.is_none() && labels.used_classes > in_model {
            return Some(labels.used_classes);
        }
        stated
    }

    /// Refuses values that mean nothing to any trainer. Trainers may rely on these bounds.
    pub fn check(&self) -> Result<()> {
        check_range("The batch", self.batch, 1, LARGEST_BATCH)?;
        check_range("The class count", self.classes, 1, MOST_CLASSES)?;
        check_range("The object count", self.objects, 0, MOST_OBJECTS)?;
        check_range("The mean object count", self.mean_objects, 0, MOST_OBJECTS)?;
        check_range("The GPU count", self.gpus, 1, MOST_GPUS)?;
        for size in self.size.iter().chain(&self.input) {
            check_range("An image side", Some(size.width), 1, LARGEST_SIDE)?;
            check_range("An image side", Some(size.height), 1, LARGEST_SIDE)?;
        }
        Ok(())
    }
}

fn check_range(what: &str, value: Option<impl Into<f64>>, least: u32, most: u32) -> Result<()> {
    let legal = f64::from(least)..=f64::from(most);
    if let Some(value) = value.map(Into::into)
        && !legal.contains(&value)
    {
        return Err(Error::new(
            format!("{what} cannot be {value}"),
            format!("Give {least} to {most}"),
        ));
    }
    Ok(())
}

/// An image's size in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u32; 2]", into = "[u32; 2]")]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

impl Size {
    pub const fn square(side: u32) -> Self {
        Self {
            width: side,
            height: side,
        }
    }

    pub fn pixels(self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }
}

impl From<[u32; 2]> for Size {
    fn from([width, height]: [u32; 2]) -> Self {
        Self { width, height }
    }
}

impl From<Size> for [u32; 2] {
    fn from(size: Size) -> Self {
        [size.width, size.height]
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (width, height) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
        match (width.trim().parse(), height.trim().parse()) {
            (Ok(width), Ok(height)) => Ok(Self { width, height }),
            _ => Err(format!(
                "`{text}` is not an image size. Write one side, as 640, or both, as 640x384"
            )),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} × {}", self.width, self.height)
    }
}
