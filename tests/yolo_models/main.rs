//! The reader of YOLOv5's, YOLOv7's and Ultralytics' model files, and the networks that it gives.
#![allow(clippy::unwrap_used)]

#[path = "../common/mod.rs"]
mod common;
mod memory;
mod reading;
mod stock;

use std::sync::Arc;

use vramtune::error::Result;
use vramtune::models::yolo::{Dialect, Release};
use vramtune::syntax::Source;
use vramtune::trainers::yolo::model::{Model, dialect_of};

fn fixture(name: &str) -> String {
    common::fixture_text(&format!("yolo_models/{name}.yaml"))
}

fn read(path: &str, text: &str) -> Result<Model> {
    let source = Arc::new(Source::new(path, text));
    Model::read(&source, dialect_of(&source).unwrap_or(Dialect::Ultralytics))
}

fn parameters(model: &Model) -> u64 {
    match model.dialect {
        Dialect::Ultralytics => model
            .free_network(model.scale, Release::NEWEST)
            .unwrap()
            .1
            .parameter_count(),
        _ => model.network(model.scale, 640).unwrap().1.parameter_count(),
    }
}
