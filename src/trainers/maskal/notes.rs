//! What an answer says about MaskAL's own keys.

use super::file::{CLASSES, File, WEIGHTS};
use super::{ResolvedMaskal, write};
use crate::error::Result;
use crate::trainers::Note;
use crate::trainers::detectron2::Trunk;

const VISIBLE_DEVICES: &str = "cuda_visible_devices";
const LEARNING_RATE: &str = "learning_rate";

pub(super) fn list(resolved: &ResolvedMaskal) -> Result<Vec<Note>> {
    let ResolvedMaskal {
        project,
        settings,
        file,
        ..
    } = resolved;
    let mut notes = vec![input_size(resolved)];

    let listed = resolved.listed_classes()?;
    if let Some(classes) = settings.classes
        && classes != listed
    {
        let text = format!("The file lists {listed} names. Write your {classes} in their place.");
        notes.push(Note::assumption(CLASSES, text));
    }
    let devices = file.values.node().text(VISIBLE_DEVICES).unwrap_or_default();
    if settings.gpus.is_some_and(|gpus| gpus > 1) || devices.contains(',') {
        let text = "MaskAL trains in one process, so the first GPU takes the whole batch.";
        notes.push(Note::warning(VISIBLE_DEVICES, text));
    }
    notes.extend(other_weights(file)?);
    let changes_rate = settings.keep_recipe || settings.set.contains_key(LEARNING_RATE);
    if file.batch()? != project.file.batch()? && !changes_rate {
        let text = "The batch differs from the file's, and the learning rate is unchanged.";
        notes.push(Note::warning(LEARNING_RATE, text));
    }
    for key in project.file.foreign_keys() {
        let text = format!("{key} has no effect: MaskAL reads no Detectron2 key from this file.");
        notes.push(Note::warning(key, text));
    }
    let text = "Sampling between trainings is not estimated. It keeps a mask of the original image's size for every \
                detection of every pass: lower mcd_iterations if it fails. That key does not affect training.";
    notes.push(Note::assumption("mcd_iterations", text));
    Ok(notes)
}

fn input_size(resolved: &ResolvedMaskal) -> Note {
    match write::code_lines(resolved) {
        Some(lines) => Note::warning(
            "maskAL.py",
            format!("No key of MaskAL holds these settings. {lines}."),
        ),
        None => Note::finding(
            "INPUT.MIN_SIZE_TRAIN",
            "No key of MaskAL sets the input size. Set cfg.INPUT.MIN_SIZE_TRAIN and cfg.INPUT.MAX_SIZE_TRAIN in \
             maskAL.py, after cfg.merge_from_file.",
        ),
    }
}

/// Warns if the weights are for another backbone than the network has.
fn other_weights(file: &File) -> Result<Option<Note>> {
    let network = Trunk::within(file.network()?);
    let weights = Trunk::within(file.values.node().text_or(WEIGHTS, "")?);
    if let Some(network) = network
        && let Some(weights) = weights
        && network != weights
    {
        let text = format!(
            "The weights are for {}, and the network is {}. Name the same config in both.",
            weights.name(),
            network.name()
        );
        return Ok(Some(Note::warning(WEIGHTS, text)));
    }
    Ok(None)
}
