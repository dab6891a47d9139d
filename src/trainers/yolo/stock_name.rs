//! A stock YOLO model that the user gave by its name alone.

use std::fmt;

use super::model::{dialect_by_name, stock_file};
use crate::config::Source;
use crate::models::yolo::Dialect;
use crate::trainers::StockName;

const FAMILIES: [&str; 2] = ["yolo", "rtdetr"];
const WEIGHTS: &str = "pt";
const MODEL_FILE: &str = "yaml";

/// It is shown as its file's name.
pub struct StockModel<'a> {
    pub stem: &'a str,
    extension: &'a str,
}

impl<'a> StockModel<'a> {
    /// A stem without an extension means the trained weights.
    pub fn named(name: StockName<'a>) -> Option<Self> {
        let extension = name.extension.unwrap_or(WEIGHTS);
        let is_known = FAMILIES.iter().any(|family| name.stem.starts_with(family));
        if !is_known || ![WEIGHTS, MODEL_FILE].contains(&extension) {
            return None;
        }
        Some(Self {
            stem: name.stem,
            extension,
        })
    }

    pub fn dialect(&self) -> Dialect {
        dialect_by_name(self.stem)
    }

    pub fn has_weights(&self) -> bool {
        self.extension == WEIGHTS
    }
}

impl fmt::Display for StockModel<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.stem, self.extension)
    }
}

/// The model file of the stock model with this name, whichever YOLO trainer it belongs to.
pub fn model_file(name: &str) -> Option<Source> {
    stock_file(name, dialect_by_name(name))
}
