//! What can be tuned.

use super::identify::text;
use super::options::{NOMINAL_BATCH, OPTIMIZERS, Options};
use super::{AnchorYolo, stem};
use crate::models::yolo::HeadKind;
use crate::trainers::common::usual_knobs::{self, NO_SEARCH};
use crate::trainers::project::knob::{self, Knob};
use crate::trainers::{Cost, Group, Lock, Remedy, Setting, Settings, yolo};

const WITHOUT_OTA: Remedy = Remedy {
    cost: Cost::Loss,
    lock: None,
    rising: false,
    helps: "The plain loss does not compare every label with every candidate, so crowded images cost little.",
    costs: "Labels are assigned by anchor shape alone, which can lower AP a little.",
};
const SMALLER_VALIDATION: Remedy = Remedy {
    cost: Cost::Loss,
    lock: Some(Lock::Size),
    rising: false,
    helps: "Validation takes twice the batch, at a size of its own.",
    costs: "The AP that picks the best epoch is measured on smaller images.",
};
const OVERLAP: Remedy = Remedy {
    helps: "An image's objects share one map, so no copy of the whole batch's masks is made.",
    costs: "Where objects overlap, the smaller hides the larger, which can lower mask AP a little.",
    ..WITHOUT_OTA
};
const COARSER_MASKS: Remedy = Remedy {
    rising: true,
    helps: "The loss scales true masks down to a quarter of the image's side anyway.",
    costs: "Validation compares coarser masks.",
    ..WITHOUT_OTA
};
const SMALLER_MODEL: Remedy = Remedy {
    helps: "A smaller model of the family keeps fewer feature maps, weights and gradients.",
    costs: "Accuracy drops. It starts from its own pretrained weights.",
    ..usual_knobs::LIGHTER_BACKBONE
};

pub(super) fn list(project: &AnchorYolo, options: &Options, settings: &Settings) -> Vec<Knob> {
    let (model, stride) = (options.model, options.stride);
    let size_flag = if project.size_key() == "imgsz" {
        "--imgsz"
    } else {
        "--img-size"
    };
    let sides = || yolo::knobs::sides(stride, 4);
    let key = |key: &'static str| move |value: u8| Setting::key(key, value);
    let switch = |name: &'static str| move |on: bool| Setting::key(name, on);
    let mut knobs = vec![
        yolo::knobs::batch(
            "--batch-size",
            "Images per GPU. The trainer accumulates gradients to about 64.",
            options.batch,
        )
        .with_remedy(Remedy::accumulating(options.total_batch(), NOMINAL_BATCH)),
        yolo::knobs::resolution(
            size_flag,
            "The side of a training image. Memory grows with its square.",
            sides(),
            options.size.width,
        ),
        Knob::switch(
            (
                Group::Training,
                "Multi-scale",
                "--multi-scale",
                "Trains at 0.5 to 1.5 times the resolution.",
            ),
            options.multi_scale,
            switch("multi_scale"),
        )
        .with_remedy(Remedy::MULTI_SCALE),
        optimizer(project, options),
    ];
    knobs.extend(stock_model(project, options));
    if options.variant.has_test_size
        && (options.test_size != options.size || options.values.at("test_size").is_some())
    {
        let wording = (
            Group::Training,
            "Validation resolution",
            size_flag,
            "The second side that the flag takes.",
        );
        knobs.push(
            usual_knobs::key_slider(wording, "test_size", sides(), options.test_size.width)
                .with_remedy(SMALLER_VALIDATION),
        );
    }
    if let Some(masks) = options.masks {
        let wording = (
            Group::Training,
            "Separate masks",
            "--no-overlap",
            "Draws a true mask for each object.",
        );
        knobs
            .push(Knob::switch(wording, !masks.overlap, switch("no_overlap")).with_remedy(OVERLAP));
        let wording = (
            Group::Training,
            "Mask ratio",
            "--mask-ratio",
            "True masks are this much smaller than the image.",
        );
        knobs.push(
            usual_knobs::key_slider(wording, "mask_ratio", [1, 2, 4], masks.ratio)
                .with_remedy(COARSER_MASKS),
        );
    }
    if options.variant.has_ota && model.head != HeadKind::IAuxDetect {
        knobs.push(
            Knob::switch(
                (
                    Group::Training,
                    "OTA loss",
                    "loss_ota",
                    "Assigns labels better, at a steep cost on crowded images.",
                ),
                options.ota,
                |on| key("loss_ota")(u8::from(on)),
            )
            .with_remedy(WITHOUT_OTA),
        );
    }
    if let ([count], false) = (&options.freeze[..], model.head == HeadKind::IAuxDetect) {
        let is_from_scratch = options.values.node().text("weights") == Ok("");
        knobs.push(yolo::knobs::frozen_layers(
            "--freeze",
            model.backbone_length,
            *count as usize,
            !is_from_scratch,
        ));
    }
    if options.release.checks_amp {
        let help = "No flag sets it. Where the check at the start fails, YOLOv5 trains in single precision.";
        knobs.push(Knob::switch(
            (Group::Assumptions, "AMP check passes", "", help),
            options.amp,
            Setting::Amp,
        ));
    }
    if options.variant.can_turn_off_benchmark && (options.gpus == 1 || !options.benchmark) {
        let help = "Times cuDNN's algorithms at each new shape. No flag turns it off, so the saved command does.";
        let wording = (Group::Training, "cuDNN benchmark", "cudnn.benchmark", help);
        knobs.push(
            Knob::switch(wording, options.benchmark, switch("cudnn.benchmark"))
                .with_remedy(NO_SEARCH),
        );
    }
    knobs.extend([knob::classes(
        (
            Group::Training,
            "Classes",
            "nc",
            "It must agree with the data file.",
        ),
        model.scale.classes,
        options.scale.classes,
    )]);
    knobs.extend(options.crowding.knob());
    knobs.extend([
        knob::gpus(
            options.gpus,
            settings.batch.is_none().then(|| options.total_batch()),
        ),
        knob::torch(options.torch),
    ]);
    knobs
}

fn optimizer(project: &AnchorYolo, options: &Options) -> Knob {
    let help = "Adam keeps two values for each parameter, where SGD keeps one.";
    let current = OPTIMIZERS
        .iter()
        .position(|&(_, algorithm)| algorithm == options.optimizer)
        .unwrap_or(0);
    if project.has_adam_switch() {
        return Knob::switch(
            (Group::Training, "Adam", "--adam", help),
            current > 0,
            |on| Setting::key("adam", on),
        );
    }
    Knob::slider(
        (Group::Training, "Optimizer", "--optimizer", help),
        0..OPTIMIZERS.len(),
        current,
        |index| {
            (
                OPTIMIZERS[index].0.into(),
                Setting::Key("optimizer".into(), OPTIMIZERS[index].0.into()),
            )
        },
    )
}

fn stock_model(project: &AnchorYolo, options: &Options) -> Option<Knob> {
    let (cfg, names) = (text(&options.values, "cfg"), &project.siblings);
    let named = cfg
        .or(text(&options.values, "weights"))
        .unwrap_or(super::open::DEFAULT_WEIGHTS);
    let current = names
        .iter()
        .position(|(name, _)| name == named)
        .filter(|_| names.len() > 1)?;
    let wording = (
        Group::Training,
        "Model",
        if cfg.is_some() { "--cfg" } else { "--weights" },
        SMALLER_MODEL.helps,
    );
    let choice = |index: usize| {
        let name = stem(&names[index].0);
        (name.into(), Setting::Key("model".into(), name.into()))
    };
    Some(Knob::slider(wording, 0..names.len(), current, choice).with_remedy(SMALLER_MODEL))
}
