//! Top-level names that look like settings and that training never sees.

use super::Generation;
use super::inherit::Loaded;
use crate::config::Value;
use crate::trainers::Note;

/// Names, and where what they seem to set is really taken from in 2.x and in 3.x. Empty where the name itself is read.
const LOOKALIKES: &[(&[&str], &str, &str)] = &[
    (
        &["train_pipeline", "train_pipeline_stage1"],
        "data.train",
        "train_dataloader.dataset",
    ),
    (
        &["test_pipeline", "val_pipeline"],
        "data.val",
        "val_dataloader.dataset",
    ),
    (
        &[
            "img_scale",
            "image_scale",
            "img_size",
            "image_size",
            "crop_size",
        ],
        "data.train",
        "train_dataloader.dataset",
    ),
    (
        &[
            "batch_size",
            "train_batch_size",
            "train_batch_size_per_gpu",
            "samples_per_gpu",
            "imgs_per_gpu",
        ],
        "data.samples_per_gpu",
        "train_dataloader.batch_size",
    ),
    (
        &["num_classes", "norm_cfg", "with_cp", "backbone"],
        "model",
        "model",
    ),
    (&["data"], "", "train_dataloader"),
    (&["fp16"], "", "optim_wrapper.type"),
    (&["optimizer"], "", "optim_wrapper.optimizer"),
    (&["optimizer_config"], "", "optim_wrapper"),
    (&["cudnn_benchmark"], "", "env_cfg.cudnn_benchmark"),
    (&["train_dataloader"], "data", ""),
    (&["optim_wrapper"], "optimizer", ""),
    (&["amp"], "fp16", "optim_wrapper.type"),
];

/// Says nothing of a name that agrees with what is in effect, as those of a config dumped by training do.
pub(super) fn notes(loaded: &Loaded, generation: Generation) -> Vec<Note> {
    let used = loaded.program.used_names(|name| generation.reads(name));
    let mut notes = Vec::new();
    for &(names, in_two, in_three) in LOOKALIKES {
        let effective = match generation {
            Generation::Two => in_two,
            Generation::Three => in_three,
        };
        let unused = names.iter().filter(|&&name| !used.contains(name));
        notes.extend(unused.filter_map(|name| note(loaded, name, effective)));
    }
    notes
}

/// For a `name` that nothing reads, if the file itself sets it. Training reads the key `effective` instead.
fn note(loaded: &Loaded, name: &str, effective: &str) -> Option<Note> {
    let value = loaded.own.at(name)?;
    if !value.origin.is_in(loaded.program.source()) {
        return None;
    }
    let in_effect = loaded.tree.at(effective)?;
    if in_effect.search(&|other: &Value| other == value).is_some() {
        return None;
    }
    let place = value.origin.place()?;
    let text = format!(
        "`{name}` at {place} has no effect, because nothing that MMDetection reads is built from it. \
         Training takes this from `{effective}`."
    );
    Some(Note::warning(name, text))
}
