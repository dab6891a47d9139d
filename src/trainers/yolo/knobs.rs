//! The knobs that mean the same to each of them.

use crate::trainers::common::usual_knobs;
use crate::trainers::{Group, Knob, Remedy, Setting, Size};

/// Where the sliders end.
const LARGEST_BATCH: u32 = 256;
const LARGEST_SIDE: u32 = 2048;

/// The steps widen as the batch grows.
pub fn batch(key: &'static str, help: &'static str, current: u32) -> Knob {
    let batches =
        (1..=LARGEST_BATCH).filter(|batch| batch % (batch / 16).max(1).next_power_of_two() == 0);
    usual_knobs::batch(key, help, batches, current)
}

/// The multiples of `stride`, from `fewest` of them up.
pub fn sides(stride: u32, fewest: u32) -> impl Iterator<Item = u32> {
    (fewest * stride..=LARGEST_SIDE).step_by(stride as usize)
}

pub fn resolution(
    key: &'static str,
    help: &'static str,
    sides: impl Iterator<Item = u32>,
    current: u32,
) -> Knob {
    let choice = |side| {
        (
            Size::square(side).to_string(),
            Setting::Size(Size::square(side)),
        )
    };
    Knob::slider(
        (Group::Main, "Resolution", key, help),
        sides,
        current,
        choice,
    )
    .with_remedy(Remedy::RESOLUTION)
}

/// Plans freeze only what `is_trained`, since frozen random weights would never learn.
pub fn frozen_layers(
    key: &'static str,
    backbone_length: usize,
    current: usize,
    is_trained: bool,
) -> Knob {
    let wording = (
        Group::Training,
        "Frozen layers",
        key,
        "Frozen layers at the front keep no activations.",
    );
    let knob = usual_knobs::key_slider(wording, "freeze", 0..=backbone_length, current);
    if is_trained {
        knob.with_remedy(Remedy::FROZEN)
    } else {
        knob
    }
}
