//! The config.yaml of Weights & Biases, which wraps each of a run's settings as `key: {desc, value}`.

use std::sync::Arc;

use super::{Log, StatedRun, TrainingLog};
use crate::call::saved_value;
use crate::config::{Data, Key, Shape, Source, Value, is_identifier, yaml};
use crate::device::Os;
use crate::trainers::detectron2_takes_float;

/// What W&B itself adds, and the YOLO trainers' copies of their data file and of all the rest.
const NOT_SETTINGS: [&str; 4] = ["wandb_version", "_wandb", "data_dict", "opt"];
/// MMDetection wants a tuple for a pair of numbers under a key with one of these words. W&B stores it as a list.
const PAIRS: [&str; 4] = ["scale", "size", "range", "border"];

impl StatedRun {
    /// Adds what the same run printed: its card, releases and classes, where the record does not tell them.
    pub fn take_output(&mut self, output: &Log) {
        let recorded = std::mem::replace(&mut self.facts, TrainingLog::of_text(&output.text)).setup;
        let setup = &mut self.facts.setup;
        setup.gpu = setup.gpu.take().or(recorded.gpu);
        setup.os = recorded.os.or(setup.os);
        self.classes = self.classes.or(setup.classes);
    }

    /// `None` for any other file.
    pub fn of_wandb(source: &Arc<Source>) -> Option<Self> {
        if !source.text().contains(" value:") {
            return None;
        }
        let root = yaml::parse(source).ok()?;
        let record = saved_value(source, &root, &root);
        let mut settings = Vec::new();
        for (key, wrapped) in record.entries()? {
            let key = key.name()?;
            if !NOT_SETTINGS.contains(&key) {
                settings.push((key, wrapped.entries()?.get(&Key::from("value"))?));
            }
        }
        let has = |key: &str| settings.iter().any(|(known, _)| *known == key);
        let has_network = settings
            .iter()
            .any(|(key, value)| *key == "model" && value.entries().is_some());
        let (file_name, config) = if has_network {
            (
                "config.py",
                settings
                    .iter()
                    .filter(|(key, _)| is_identifier(key))
                    .map(python_line)
                    .collect(),
            )
        } else {
            let name = if has("MODEL") {
                "config.yaml"
            } else if has("weights") {
                "opt.yaml"
            } else {
                "args.yaml"
            };
            (
                name,
                settings
                    .iter()
                    .map(|(key, value)| yaml_lines(&[], key, value))
                    .collect(),
            )
        };
        let classes = record
            .node()
            .whole("data_dict.value.nc")
            .ok()
            .and_then(|count| count.try_into().ok());
        Some(Self {
            config: Ok(config),
            file_name,
            line: None,
            facts: machine(&record),
            gpus: None,
            classes,
            notes: Vec::new(),
        })
    }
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

/// `parents` are the keys above this one.
fn yaml_lines(parents: &[&str], key: &str, value: &Value) -> String {
    let path = [parents, &[key]].concat();
    let margin = "  ".repeat(parents.len());
    let key = if is_identifier(key) {
        key.into()
    } else {
        yaml::quote(key)
    };
    match &value.data {
        Data::Dict(entries) if !entries.is_empty() => {
            let inner = entries
                .iter()
                .filter_map(|(key, value)| Some(yaml_lines(&path, key.name()?, value)));
            format!("{margin}{key}:\n{}", inner.collect::<String>())
        }
        // W&B stores 1.0 as 1, and yacs refuses a change of type. Only Detectron2 has keys in capitals.
        Data::Int(whole)
            if key.starts_with(char::is_uppercase) && detectron2_takes_float(&path.join(".")) =>
        {
            format!("{margin}{key}: {whole}.0\n")
        }
        _ => format!("{margin}{key}: {}\n", yaml::spell(value)),
    }
}

fn python_line((key, value): &(&str, &Value)) -> String {
    format!("{key} = {}\n", with_tuples(key, value).pretty(""))
}

fn with_tuples(key: &str, value: &Value) -> Value {
    if let Some(entries) = value.entries() {
        let inner = entries
            .iter()
            .map(|(key, value)| (key.clone(), with_tuples(key.name().unwrap_or(""), value)));
        return Value::dict(inner.collect(), value.origin.clone());
    }
    let Some(items) = value.items() else {
        return value.clone();
    };
    let is_pair = items.len() == 2
        && items
            .iter()
            .all(|item| matches!(item.data, Data::Int(_) | Data::Float(_)));
    let shape = if is_pair && PAIRS.iter().any(|word| key.contains(word)) {
        Shape::Tuple
    } else {
        Shape::List
    };
    Data::Sequence(
        shape,
        items.iter().map(|item| with_tuples(key, item)).collect(),
    )
    .into()
}
