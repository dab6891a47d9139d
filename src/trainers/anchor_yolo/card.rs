//! What YOLOv5 decides once it sees the card: `check_amp` and AutoBatch.

use super::options::Options;
use super::{AnchorYolo, schedule};
use crate::device::Device;
use crate::error::Result;
use crate::trainers::yolo::autobatch;
use crate::trainers::{Note, Settings};

/// The batches that AutoBatch tries.
const TRIALS: [u32; 5] = [1, 2, 4, 8, 16];
/// The AMP check often fails on cards with this in their name: ultralytics/yolov5 issue 7908.
const WITHOUT_AMP: &str = "GTX 16";

/// Puts the trainer's decisions in `settings`, and gives a note on each.
pub(super) fn decide(
    project: &AnchorYolo,
    settings: &mut Settings,
    device: &Device,
) -> Result<Vec<Note>> {
    let mut notes = Vec::new();
    if !project.variant().looks_at_card() {
        return Ok(notes);
    }
    let mut options = Options::resolve(project, settings)?;
    if options.release.checks_amp && settings.amp.is_none() && device.name.contains(WITHOUT_AMP) {
        settings.amp = Some(false);
        options.amp = false;
        let text = "On GTX 16-series cards the AMP check often fails, and YOLOv5 then trains in single precision. \
                    That is assumed. If your log says that the checks passed, give --amp.";
        notes.push(Note::warning("--amp", text));
    }
    if options.is_automatic
        && let Some(share) = options.release.autobatch
    {
        let batch = automatic_batch(&options, device, share)?;
        settings.batch = Some(batch);
        let text = format!(
            "AutoBatch would choose about {batch} here. It aims at {:.0}% of the whole card, and counts neither \
             other programs nor the optimizer, the loss, validation or --multi-scale.",
            100.0 * share
        );
        notes.push(Note::finding("--batch-size", text));
    }
    Ok(notes)
}

fn automatic_batch(options: &Options, device: &Device, share: f64) -> Result<u32> {
    let goal = device.capacity.scaled(share);
    let profile = |batch| schedule::profile(options, batch, device.chip);
    let chosen = autobatch::choose(
        &TRIALS,
        [goal, device.available()],
        options.runtime(),
        profile,
    )?;
    Ok(chosen.unwrap_or(options.batch))
}
