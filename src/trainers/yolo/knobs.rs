//! The knobs that every YOLO trainer has. `key` is the trainer's own name for the setting.

use super::model::Model;
use crate::trainers::common::usual_knobs;
use crate::trainers::project::knob;
use crate::trainers::{Group, Knob, Remedy, Setting, Settings, Size};

/// The upper ends of the sliders.
const LARGEST_BATCH: u32 = 256;
const LARGEST_SIDE: u32 = 2048;

/// Where the weights of a run come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Weights {
    Trained,
    Random,
}

/// The slider's steps get wider as the batch grows.
pub fn batch(key: &'static str, help: &'static str, current: u32) -> Knob {
    let step = |batch: u32| (batch / 16).max(1).next_power_of_two();
    let batches = (1..=LARGEST_BATCH).filter(|&batch| batch.is_multiple_of(step(batch)));
    usual_knobs::batch(key, help, batches, current)
}

/// The multiples of `stride`, from `fewest` strides up.
pub fn sides(stride: u32, fewest: u32) -> impl Iterator<Item = u32> {
    (fewest * stride..=LARGEST_SIDE).step_by(stride as usize)
}

pub fn resolution(key: &'static str, sides: impl Iterator<Item = u32>, current: u32) -> Knob {
    let help = "The long side of a training image. Memory grows with its square.";
    let wording = (Group::Main, "Resolution", key, help);
    let choice = |side| {
        let size = Size::square(side);
        (size.to_string(), Setting::Size(size))
    };
    Knob::slider(wording, sides, current, choice).with_remedy(Remedy::RESOLUTION)
}

/// `names` are the values that the key `model` may take, smallest model first. `label` shortens one for display.
pub fn model(
    key: &'static str,
    names: &[&str],
    current: usize,
    label: fn(&str) -> &str,
    remedy: Remedy,
) -> Knob {
    let wording = (Group::Training, "Model", key, remedy.helps);
    let choice = |index: usize| {
        let name = names[index];
        (label(name).into(), Setting::key("model", name))
    };
    Knob::slider(wording, 0..names.len(), current, choice).with_remedy(remedy)
}

pub fn optimizer(key: &'static str, names: &[&str], current: usize) -> Knob {
    let help = "SGD keeps one value for each parameter, and the others keep two.";
    let wording = (Group::Training, "Optimizer", key, help);
    let choice = |index: usize| {
        let name = names[index];
        (name.into(), Setting::key("optimizer", name))
    };
    Knob::slider(wording, 0..names.len(), current, choice)
}

/// Plans freeze only trained weights, because frozen random weights would never learn.
pub fn frozen_layers(key: &'static str, model: &Model, current: usize, weights: Weights) -> Knob {
    let help = "Frozen layers at the front keep no activations.";
    let wording = (Group::Training, "Frozen layers", key, help);
    let knob = usual_knobs::key_slider(wording, "freeze", 0..=model.backbone_length, current);
    match weights {
        Weights::Trained => knob.with_remedy(Remedy::FROZEN),
        Weights::Random => knob,
    }
}

/// The trainers take one batch for all GPUs. Unless the user has set the batch, the GPUs must share that total.
pub fn gpus(current: u32, total_batch: u32, settings: &Settings) -> Knob {
    match settings.batch {
        Some(_) => knob::gpus(current, None),
        None => knob::gpus(current, Some(total_batch)),
    }
}
