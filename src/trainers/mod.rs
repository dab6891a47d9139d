//! One folder a trainer: recognise its files, list its knobs, schedule its run and write changes back.

mod anchor_yolo;
mod darknet;
mod detectron2;
mod maskal;
pub mod mmdet;
mod ultralytics;
mod visualdet3d;

mod common;
mod opening;
mod project;
pub mod yolo;

use std::sync::Arc;

pub use common::named_data::is_stock_sample;
pub use darknet::backup::{check_cfg_name, unused_cfg};
pub use detectron2::types::takes_float as detectron2_takes_float;
pub use opening::{open, runs};
pub use project::*;

use crate::error::Result;
use crate::syntax::Source;
use crate::syntax::call::Call;

/// Looks at a config and the files given with it. `None` means that the config is not this trainer's.
type Recognise = fn(&Arc<Source>, &[Arc<Source>]) -> Option<Result<Box<dyn Project>>>;

/// Looks at a call and the files given with it. `None` means that the call trains nothing with this trainer.
type Take = fn(&Call, &[Arc<Source>]) -> Option<Result<Box<dyn Project>>>;

/// In the order in which they are asked. The YOLO trainers come last, because the others' scripts may be called
/// `train.py` too, and a Python dict can have a model file's keys.
const TRAINERS: &[(Recognise, Option<Take>)] = &[
    (darknet::recognise, Some(darknet::take)),
    (maskal::recognise, None),
    (detectron2::recognise, Some(detectron2::take)),
    (visualdet3d::recognise, None),
    (mmdet::recognise, Some(mmdet::take)),
    (ultralytics::recognise, Some(ultralytics::take)),
    (anchor_yolo::recognise, Some(anchor_yolo::take)),
];
