//! What can be tuned.

use super::edits::{BATCH, CHECKPOINT};
use super::network::{DEPTH, FROZEN_STAGES};
use super::options::{BENCHMARK, Options, SCORE_THRESHOLD, UNTRAINED_SCORE};
use super::pipeline;
use crate::models::resnet::ResNet;
use crate::trainers::common::usual_knobs::{
    self, Freezing, LIGHTER_BACKBONE, SMALLER_BATCH, key_slider,
};
use crate::trainers::project::knob::{self, Knob};
use crate::trainers::{Cost, Group, LARGEST_SIDE, Remedy, Setting, Settings, Size};

const LARGEST_BATCH: u32 = 64;
/// The head's stride. `Stereo3D` takes no size in between.
const SIDE_STEP: u32 = 16;
const HEIGHTS: std::ops::RangeInclusive<u32> = 96..=768;

const SHALLOWER: Remedy = Remedy {
    helps: "A shallower ResNet keeps fewer feature maps, and below 50 layers the head narrows with it.",
    ..LIGHTER_BACKBONE
};
const STRICTER: Remedy = Remedy {
    cost: Cost::Loss,
    lock: None,
    rising: true,
    helps: "NMS compares every pair of boxes above the threshold.",
    costs: "Validation reports fewer faint detections. Training is unchanged.",
};

pub(super) fn list(settings: &Settings, options: &Options) -> Vec<Knob> {
    let (network, cfg) = (&options.network, options.edits.after.node());
    let help = "Images per GPU. A stereo pair counts as one.";
    let mut knobs = vec![
        usual_knobs::batch(BATCH, help, 1..=LARGEST_BATCH, options.batch)
            .with_remedy(SMALLER_BATCH),
    ];
    knobs.extend(resolution(options));
    let has_checkpoint = cfg
        .value()
        .at(CHECKPOINT)
        .is_some_and(|path| path.data.truth() != Some(false));
    let is_pretrained = has_checkpoint
        || cfg
            .flag_or("detector.backbone.pretrained", true)
            .unwrap_or(false);
    let freezing = Freezing {
        stem: 0,
        stages: network.detector.backbone.stages.len() as i64,
        is_pretrained,
    };
    let depth = (
        Group::Training,
        "Backbone depth",
        DEPTH,
        "The ResNet's layers. The head's widths follow.",
    );
    knobs.extend([
        usual_knobs::keep_recipe("Scales the learning rate with the batch.", settings),
        key_slider(depth, DEPTH, ResNet::DEPTHS, network.depth).with_remedy(SHALLOWER),
        usual_knobs::frozen_stages(
            FROZEN_STAGES,
            FROZEN_STAGES,
            freezing,
            network.frozen_stages,
        ),
        usual_knobs::benchmark(BENCHMARK, options.benchmark),
    ]);
    knobs.extend(options.validation.map(|validation| {
        let help = "Below 0.5, every anchor is taken to reach NMS.";
        let wording = (Group::Training, "Score threshold", SCORE_THRESHOLD, help);
        key_slider(
            wording,
            SCORE_THRESHOLD,
            [0.05, 0.1, 0.25, UNTRAINED_SCORE, 0.75],
            validation.score_thr,
        )
        .with_remedy(STRICTER)
    }));
    knobs.extend(options.crowding.knob());
    knobs.extend([knob::gpus(options.gpus, None), knob::torch(options.torch)]);
    knobs
}

/// `Resize` crops what is too wide, so the choices keep the file's proportions.
fn resolution(options: &Options) -> Option<Knob> {
    let resized = |key| {
        pipeline::read(&options.edits.before.node(), key)
            .ok()
            .filter(|list| list.resizer.is_some())
    };
    let in_file = resized(pipeline::TEST).and(resized(pipeline::TRAIN))?.size;
    let width = |height: u32| (height * in_file.width / in_file.height).next_multiple_of(SIDE_STEP);
    let mut sizes: Vec<_> = HEIGHTS
        .step_by(SIDE_STEP as usize)
        .map(|height| (height, width(height)))
        .collect();
    sizes
        .retain(|&(height, width)| height != in_file.height && (1..=LARGEST_SIDE).contains(&width));
    sizes.push((in_file.height, in_file.width));
    sizes.sort_unstable();
    let help = "The size of training and validation images. Run det_precompute.sh again after changing it.";
    let knob = Knob::slider(
        (Group::Main, "Resolution", "data.rgb_shape", help),
        sizes,
        (options.size.height, options.size.width),
        |(height, width)| {
            (
                Size { width, height }.to_string(),
                Setting::Size(Size { width, height }),
            )
        },
    );
    let costs = "Distant objects are found less well, and the precomputed data must be made again.";
    Some(knob.with_remedy(Remedy {
        costs,
        ..Remedy::RESOLUTION
    }))
}
