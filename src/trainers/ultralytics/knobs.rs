//! What can be tuned.

use super::options::Options;
use super::releases;
use crate::models::yolo::{Dialect, Task};
use crate::paths::file_name;
use crate::trainers::common::usual_knobs::{self, LIGHTER_BACKBONE};
use crate::trainers::project::knob::{self, Knob};
use crate::trainers::{Cost, Group, Remedy, Setting, Settings, yolo};

const SMALLER_MODEL: Remedy = Remedy {
    helps: "A smaller scale has fewer and narrower layers.",
    costs: "Accuracy drops.",
    ..LIGHTER_BACKBONE
};
const COARSER_MASKS: Remedy = Remedy {
    cost: Cost::Loss,
    lock: None,
    rising: true,
    helps: "The mask loss keeps a whole mask for every matched anchor, at the size over this ratio.",
    costs: "Outlines are learnt less exactly.",
};

const UNSAVED_MASKS: Remedy = Remedy {
    cost: Cost::Loss,
    lock: None,
    rising: false,
    helps: "Masks that are not saved are drawn at a quarter of the side.",
    costs: "Predictions are not saved, and mask scores are coarser. `yolo val` at a small batch gives both afterwards.",
};

const PLAIN_RESIZING: Remedy = Remedy {
    cost: Cost::Time,
    lock: None,
    rising: false,
    helps: "With deterministic algorithms, resizing masks or images takes about seven times the memory of the result.",
    costs: "The training recipe stays the same, but two runs with one seed no longer give identical weights.",
};

pub(super) fn list(options: &Options, settings: &Settings) -> Vec<Knob> {
    let (model, stride) = (&options.model, options.model.stride);
    let key = |key: &str, value: String| Setting::key(key, value);
    let help = "Images per GPU. The trainer accumulates gradients to nbs.";
    let mut knobs = vec![
        yolo::knobs::batch("batch", help, options.batch).with_remedy(Remedy::accumulating(
            options.total_batch(),
            options.nbs as f64,
        )),
        yolo::knobs::resolution(
            "imgsz",
            "The long side of an image. Memory grows with its square.",
            yolo::knobs::sides(stride, if options.has_labels() { 4 } else { 2 }),
            options.side,
        ),
    ];

    let scales = yolo::model::siblings(&options.arguments.name, Dialect::Ultralytics);
    if let Some(current) = scales
        .iter()
        .position(|name| *name == options.arguments.name)
    {
        let choice = |index: usize| {
            (
                file_name(&scales[index]).into(),
                key("model", scales[index].clone()),
            )
        };
        let wording = (Group::Training, "Model", "model", SMALLER_MODEL.helps);
        knobs.push(
            Knob::slider(wording, 0..scales.len(), current, choice).with_remedy(SMALLER_MODEL),
        );
    }
    if !options.amp_check_fails {
        knobs.push(usual_knobs::mixed_precision("amp", options.amp));
    }
    let only_shrinks =
        (releases::SCALE_ONLY_SHRINKS..releases::SCALE_IS_SHARE).contains(&options.release);
    if options.has_labels() && options.release >= releases::MULTI_SCALE && !only_shrinks {
        let wording = (
            Group::Training,
            "Multi-scale",
            "multi_scale",
            "Varies the size by this share, either way.",
        );
        let knob = match options.release >= releases::SCALE_IS_SHARE {
            true => Knob::slider(
                wording,
                [0.0, 0.1, 0.25, 0.5],
                options.multi_scale,
                |share| (share.to_string(), key("multi_scale", format!("{share:?}"))),
            ),
            false => usual_knobs::key_switch(wording, "multi_scale", options.multi_scale > 0.0),
        };
        knobs.push(knob.with_remedy(Remedy::MULTI_SCALE));
    }
    if options
        .freeze
        .iter()
        .enumerate()
        .all(|(place, &layer)| place == layer)
    {
        let is_trained =
            options.arguments.found.is_trained || options.arguments.text("pretrained").is_some();
        knobs.push(yolo::knobs::frozen_layers(
            "freeze",
            model.backbone_length,
            options.freeze.len(),
            is_trained,
        ));
    }
    if model.task == Task::Segment {
        let wording = (
            Group::Training,
            "Mask ratio",
            "mask_ratio",
            COARSER_MASKS.helps,
        );
        let knob =
            usual_knobs::key_slider(wording, "mask_ratio", [1, 2, 4, 8], options.masks.ratio);
        // Older releases take the loss at the prototypes' size, whatever the ratio.
        let is_remedy = options.release >= releases::RESIZES_PROTOTYPES;
        knobs.push(if is_remedy {
            knob.with_remedy(COARSER_MASKS)
        } else {
            knob
        });
    }
    for (label, key) in [("Save JSON", "save_json"), ("Save text", "save_txt")] {
        if let Some(value) = options
            .arguments
            .value(key)
            .filter(|_| model.task == Task::Segment)
        {
            let wording = (
                Group::Training,
                label,
                key,
                "Validation draws the masks that it saves at full size.",
            );
            knobs.push(
                usual_knobs::key_switch(wording, key, value.data.truth() == Some(true))
                    .with_remedy(UNSAVED_MASKS),
            );
        }
    }
    knobs.push(deterministic(options));
    // No plan turns it off, because the run's curves would go with it.
    let wording = (
        Group::Training,
        "Plots",
        "plots",
        "The first three batches stay on the card while they are drawn.",
    );
    knobs.push(usual_knobs::key_switch(wording, "plots", options.plots));
    let mut names = vec!["SGD", "AdamW"];
    names.extend((options.release >= releases::MUON).then_some("MuSGD"));
    names.extend(Some(options.optimizer).filter(|name| !names.contains(name)));
    knobs.push(Knob::slider(
        (
            Group::Training,
            "Optimizer",
            "optimizer",
            "SGD keeps one value for each parameter, and the others two.",
        ),
        0..names.len(),
        names
            .iter()
            .position(|&name| name == options.optimizer)
            .unwrap_or(0),
        |index| (names[index].into(), key("optimizer", names[index].into())),
    ));
    knobs.retain(|knob| options.arguments.may_change(knob.key));

    let wording = (
        Group::Assumptions,
        "Classes",
        "nc",
        "The data file decides it.",
    );
    knobs.push(knob::classes(
        wording,
        model.scale.classes,
        options.scale.classes,
    ));
    knobs.extend(options.crowding.knob().filter(|_| options.has_labels()));
    knobs.extend([
        knob::gpus(
            options.gpus,
            settings.batch.is_none().then(|| options.total_batch()),
        ),
        Knob::slider(
            (
                Group::Assumptions,
                "Ultralytics",
                "",
                "Releases before 8.4.99 need twice as much to assign labels.",
            ),
            releases::OFFERED,
            options.release,
            |release| {
                (
                    release.to_string(),
                    Setting::TrainerVersion(release.to_string()),
                )
            },
        ),
        knob::torch(options.torch),
    ]);
    knobs
}

/// Plans turn it off only for runs that resize something.
fn deterministic(options: &Options) -> Knob {
    let help = "Makes a run repeatable. On PyTorch 2.1 to 2.15, resizing masks or images then takes far more memory.";
    let wording = (Group::Training, "Deterministic", "deterministic", help);
    let knob = usual_knobs::key_switch(wording, "deterministic", options.deterministic);
    let resizes = options.model.task == Task::Segment || options.multi_scale > 0.0;
    if resizes && options.torch.decomposes_bilinear() {
        knob.with_remedy(PLAIN_RESIZING)
    } else {
        knob
    }
}
