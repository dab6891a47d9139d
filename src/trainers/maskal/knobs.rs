//! What the user can change in a MaskAL run.

use super::ResolvedMaskal;
use super::file::{BATCH, CLASSES};
use crate::error::Result;
use crate::trainers::common::usual_knobs::LIGHTER_BACKBONE;
use crate::trainers::detectron2::{self, NETWORK_CONFIG, Trunk};
use crate::trainers::project::knob::{self, Wording};
use crate::trainers::{Group, Knob, Setting};

const RESOLUTION_HELP: &str =
    "No key of MaskAL sets this. Saving says which lines to add to maskAL.py.";
const BACKBONE: Wording = (
    Group::Training,
    "Backbone",
    NETWORK_CONFIG,
    "pretrained_weights changes with it.",
);
const CLASS_COUNT: Wording = (
    Group::Assumptions,
    "Classes",
    CLASSES,
    "MaskAL counts the names that the file lists.",
);

pub(super) fn list(resolved: &ResolvedMaskal) -> Result<Vec<Knob>> {
    let ResolvedMaskal {
        file,
        options,
        settings,
        ..
    } = resolved;
    let mut knobs = vec![
        options.batch_knob(BATCH),
        options.resolution_knob("", RESOLUTION_HELP),
        detectron2::recipe_knob(settings),
    ];
    knobs.extend(backbone(file.network()?));
    let listed = resolved.listed_classes()?.max(1);
    knobs.push(knob::classes(
        CLASS_COUNT,
        listed,
        settings.classes.unwrap_or(listed),
    ));
    knobs.extend(options.assumption_knobs());
    Ok(knobs)
}

/// Offers the configs of the zoo that differ from `config_name` only in their backbone.
fn backbone(config_name: &str) -> Option<Knob> {
    let current = Trunk::within(config_name)?;
    let choice = |trunk: Trunk| {
        let other_config = config_name.replace(current.name(), trunk.name());
        (
            trunk.name().into(),
            Setting::key(NETWORK_CONFIG, other_config),
        )
    };
    let knob = Knob::slider(BACKBONE, Trunk::offered_for(config_name), current, choice);
    Some(knob.with_remedy(LIGHTER_BACKBONE))
}
