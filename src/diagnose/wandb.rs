//! The config.yaml of Weights & Biases, which wraps each of a run's settings as `key: {desc, value}`.

use std::sync::Arc;

use super::stated::run_formats;
use super::{Log, StatedRun, TrainingLog};
use crate::config::{Source, Value, yaml};
use crate::device::Os;
use crate::trainers::logs::WandbSettings;

/// What W&B itself adds, and the copies that some trainers make of their data file and of all their settings.
const NOT_SETTINGS: [&str; 4] = ["wandb_version", "_wandb", "data_dict", "opt"];

impl StatedRun {
    /// `None` for any other file.
    pub fn of_wandb(source: &Arc<Source>) -> Option<Self> {
        if !source.text().contains(" value:") {
            return None;
        }
        let record = yaml::read(source).ok()?;
        let settings = unwrap_settings(&record)?;
        let (file_name, config) = run_formats()
            .find_map(|(_, format)| Some((format.file_name, (format.from_wandb)(&settings)?)))?;
        let classes = record.node().whole("data_dict.value.nc").ok();
        Some(Self {
            config: Ok(config),
            file_name,
            line: None,
            facts: machine(&record),
            gpus: None,
            classes: classes.and_then(|count| count.try_into().ok()),
            notes: Vec::new(),
        })
    }

    /// Adds what the same run printed: its card, releases and classes, where the record does not tell them.
    pub fn take_output(&mut self, output: &Log) {
        let printed = TrainingLog::of_text(&output.text);
        let recorded = std::mem::replace(&mut self.facts, printed).setup;
        let setup = &mut self.facts.setup;
        setup.gpu = setup.gpu.take().or(recorded.gpu);
        setup.os = recorded.os.or(setup.os);
        self.classes = self.classes.or(setup.classes);
    }
}

/// `None` if any setting is not wrapped as W&B does it.
fn unwrap_settings(record: &Value) -> Option<WandbSettings<'_>> {
    let mut settings = Vec::new();
    for (key, wrapped) in record.entries()? {
        let key = key.name()?;
        if !NOT_SETTINGS.contains(&key) {
            settings.push((key, wrapped.get("value")?));
        }
    }
    Some(WandbSettings(settings))
}

/// Newer releases of W&B describe the machine under `_wandb`.
fn machine(record: &Value) -> TrainingLog {
    let mut facts = TrainingLog::default();
    let described = record
        .at("_wandb.value.e")
        .and_then(|all| all.entries()?.values().next());
    let Some(described) = described.map(Value::node) else {
        return facts;
    };
    facts.setup.gpu = described.text("gpu").ok().map(String::from);
    facts.setup.os = match described.text("os") {
        Ok(name) if name.starts_with("Windows") || name.contains("microsoft") => Some(Os::Windows),
        Ok(name) if name.starts_with("Linux") => Some(Os::Linux),
        _ => None,
    };
    facts
}
