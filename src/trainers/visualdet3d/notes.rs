//! What a user should know about a run, and what the estimate had to assume.

use super::edits::{self, BATCH, SIZE_COPIES, TWINS};
use super::options::{Options, SCORE_THRESHOLD, UNTRAINED_SCORE, Validation};
use super::recipe::LEARNING_RATE;
use super::{VisualDet3d, pipeline};
use crate::config::Value;
use crate::models::visualdet3d::Kind;
use crate::trainers::{Note, Settings, Size};

/// Dicts that take any key in silence, with the keys that the trainer reads or that its examples build others from.
const KEYS_READ: [(&str, &str); 6] = [
    (
        "trainer",
        "gpu max_epochs disp_iter save_iter test_iter training_func test_func evaluate_func cudnn",
    ),
    ("optimizer", "type_name keywords clipped_gradient_norm"),
    (
        "data",
        "batch_size num_workers rgb_shape train_dataset val_dataset test_dataset train_split_file val_split_file \
         augmentation train_augmentation test_augmentation sampler is_reproject use_right_image max_occlusion min_z",
    ),
    ("detector", "name obj_types backbone head anchors loss"),
    (
        "detector.head.layer_cfg",
        "num_features_in num_anchors num_cls_output num_reg_output cls_feature_size reg_feature_size",
    ),
    (
        "",
        "obj_types trainer path optimizer scheduler data detector anchor_prior",
    ),
];

const VALIDATION_FUNCTIONS: [(&str, &[&str]); 2] = [
    ("trainer.evaluate_func", &["evaluate_kitti_obj"]),
    (
        "trainer.test_func",
        &["test_mono_detection", "test_stereo_detection"],
    ),
];

pub(super) fn list(project: &VisualDet3d, settings: &Settings, options: &Options) -> Vec<Note> {
    let (edits, mut notes) = (&options.edits, dead_keys(project, settings, options));
    if settings.amp == Some(true) {
        notes.push(Note::warning(
            "--amp",
            "visualDet3D has no mixed precision, so this is single precision.",
        ));
    }
    if edits.has_changed(BATCH) && !edits.has_changed(LEARNING_RATE) {
        let text =
            "The batch has changed and the learning rate has not. Keeping the recipe scales it.";
        notes.push(Note::finding(LEARNING_RATE, text));
    }
    if settings.input.is_none() {
        notes.extend(input(options));
    }
    if options.network.detector.kind == Kind::Stereo3D {
        let text = format!(
            "Both cameras go through the backbone, so it sees {} images.",
            2 * options.batch
        );
        notes.push(Note::finding(BATCH, text));
    }
    notes.extend(options.validation.map(|Validation { size, score_thr, candidates }| {
        let why = match score_thr < UNTRAINED_SCORE {
            true => "That is every anchor, as an untrained head scores them all 0.5",
            false => "The real count depends on the weights",
        };
        let text = format!("Validation takes one image at {size}, with {candidates} boxes above {score_thr}. {why}.");
        Note::assumption(SCORE_THRESHOLD, text)
    }));
    if options.validation.is_some() {
        notes.extend(own_validation(&options.edits.after));
    }
    notes.push(options.crowding.note());
    if settings.torch.is_none() {
        let text = format!(
            "PyTorch {}. Releases before 2.0 also keep the gradients between steps.",
            options.torch
        );
        notes.push(Note::assumption("--torch", text));
    }
    notes
}

/// The config names the functions that validate, so a user can register others.
fn own_validation(cfg: &Value) -> Vec<Note> {
    let mut notes = Vec::new();
    for (key, modelled) in VALIDATION_FUNCTIONS {
        let Some(value) = cfg.at(key) else { continue };
        if !value
            .node()
            .as_text()
            .is_ok_and(|name| modelled.contains(&name))
        {
            let text = format!(
                "`{key}` is {}, and what that keeps on the GPU is not modelled.",
                value.summary()
            );
            notes.push(Note::unread(key, text, value.origin.place()));
        }
    }
    notes
}

fn input(options: &Options) -> Vec<Note> {
    let (size, mut notes) = (options.size, Vec::new());
    notes.push(match options.is_resized {
        true => Note::finding(pipeline::TRAIN, format!("Every image becomes {size}, so smaller files save nothing.")),
        false => {
            let text = format!(
                "No step sets the size, so the files are taken to be KITTI's, {}. Give the largest with --input.",
                pipeline::KITTI
            );
            let steps = options.edits.after.at(pipeline::TRAIN);
            Note::unread(pipeline::TRAIN, text, steps.and_then(|steps| steps.origin.place()))
        }
    });
    let before =
        pipeline::read(&options.edits.before.node(), pipeline::TRAIN).map(|pipeline| pipeline.size);
    if let Some(before) = before.ok().filter(|&before| before != size) {
        let scripts = match options.network.detector.kind {
            Kind::Stereo3D => "det_precompute.sh and disparity_precompute.sh",
            _ => "det_precompute.sh",
        };
        let text =
            format!("The precomputed data is for {before}. Run {scripts} again before training.");
        notes.push(Note::warning(SIZE_COPIES[0], text));
        let aspect = |size: Size| f64::from(size.width) / f64::from(size.height);
        let lost = (100.0 * (1.0 - aspect(size) / aspect(before))).round();
        if lost > 0.0 {
            let text = format!(
                "Resize scales by the height and crops the right, so {size} sees {lost}% less width."
            );
            notes.push(Note::warning(SIZE_COPIES[0], text));
        }
    }
    notes
}

/// Keys that look effective and are not.
fn dead_keys(project: &VisualDet3d, settings: &Settings, options: &Options) -> Vec<Note> {
    let (cfg, mut notes) = (&options.edits.after, Vec::new());
    let mut warn = |key: &str, value: &Value, why: &str| {
        let line = value
            .origin
            .place()
            .and_then(|place| place.line)
            .map(|line| format!(" on line {line}"));
        notes.push(Note::warning(
            key,
            format!("`{key}`{} has no effect: {why}.", line.unwrap_or_default()),
        ));
    };
    for (owner, read) in KEYS_READ {
        let node = if owner.is_empty() {
            Ok(cfg.node())
        } else {
            cfg.node().get(owner)
        };
        for (name, node) in node.and_then(|node| node.entries()).unwrap_or_default() {
            if !read.split(' ').any(|known| known == name) {
                warn(node.key(), node.value(), "visualDet3D never reads it");
            }
        }
    }
    for key in SIZE_COPIES.into_iter().filter(|_| settings.input.is_none()) {
        if let Some(value) = cfg
            .at(key)
            .filter(|_| edits::size_at(cfg, key).is_ok_and(|size| size != options.size))
        {
            warn(
                key,
                value,
                &format!(
                    "the steps of {} make images of {}",
                    pipeline::TRAIN,
                    options.size
                ),
            );
        }
    }
    for [dead, read] in TWINS {
        if let Some(value) = cfg.at(dead).filter(|&value| Some(value) != cfg.at(read)) {
            warn(
                dead,
                value,
                &format!("the head reads {read}, which differs"),
            );
        }
    }
    let key = "detector.head.num_features_in";
    cfg.at(key)
        .inspect(|value| warn(key, value, "the head reads the one in layer_cfg"));
    let key = "detector.head.test_cfg.cls_agnostic";
    if let Some(value) = cfg
        .at(key)
        .filter(|value| value.data.truth() == Some(false) && options.network.classes > 1)
    {
        warn(
            key,
            value,
            "the head looks for `cls_agnositc`, so NMS ignores classes",
        );
    }
    for name in ["trainer", "optimizer", "data", "detector"] {
        let is_apart = |value: &&Value| {
            value.entries().is_some() && Some(*value) != options.edits.before.at(name)
        };
        if let Some(value) = project.names.at(name).filter(is_apart) {
            warn(
                name,
                value,
                &format!("it differs from cfg.{name}, which the trainer reads"),
            );
        }
    }
    notes
}
