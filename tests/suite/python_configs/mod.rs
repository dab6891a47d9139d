//! Python configs and MMDetection's inheritance: reading, overriding and writing.

mod editing;
mod inheriting;
mod loaders;
mod reading;
mod zoo;

use std::sync::Arc;

use vramtune::config::{Source, Value};

fn source(text: &str) -> Arc<Source> {
    Arc::new(Source::new("config.py", text))
}

/// From `key=value`, as `--set` takes them.
fn changes(settings: &[&str]) -> Vec<(String, Value)> {
    let pairs = settings
        .iter()
        .map(|setting| setting.split_once('=').unwrap());
    pairs
        .map(|(key, value)| (key.into(), Value::parse(value).unwrap()))
        .collect()
}

fn shown(tree: &Value, path: &str) -> String {
    tree.at(path).map_or("missing".into(), Value::to_string)
}
