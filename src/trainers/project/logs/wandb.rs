//! A run's settings as Weights & Biases recorded them, written out as the file that its trainer would have saved.

use crate::config::{Data, Value, is_identifier, yaml};

/// The top-level keys with their values, in the record's order.
pub struct WandbSettings<'a>(pub Vec<(&'a str, &'a Value)>);

impl WandbSettings<'_> {
    pub fn get(&self, key: &str) -> Option<&Value> {
        let mut entries = self.0.iter();
        entries
            .find(|(known, _)| *known == key)
            .map(|&(_, value)| value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// W&B stores 1.0 as 1. `takes_float` tells the dotted keys under which the decimal point must come back.
    pub fn yaml(&self, takes_float: fn(&str) -> bool) -> String {
        let entries = self.0.iter();
        entries
            .map(|(key, value)| yaml_lines(&[], key, value, takes_float))
            .collect()
    }
}

/// `parents` are the keys above this one.
fn yaml_lines(parents: &[&str], key: &str, value: &Value, takes_float: fn(&str) -> bool) -> String {
    let path = [parents, &[key]].concat();
    let margin = "  ".repeat(parents.len());
    let key = if is_identifier(key) {
        key.into()
    } else {
        yaml::quote(key)
    };
    match &value.data {
        Data::Dict(entries) if !entries.is_empty() => {
            let inner: String = entries
                .iter()
                .filter_map(|(key, value)| Some(yaml_lines(&path, key.name()?, value, takes_float)))
                .collect();
            format!("{margin}{key}:\n{inner}")
        }
        Data::Int(whole) if takes_float(&path.join(".")) => format!("{margin}{key}: {whole}.0\n"),
        _ => format!("{margin}{key}: {}\n", yaml::spell(value)),
    }
}
