//! facebookresearch/detectron2 0.6: YAML configs, trained by `DefaultTrainer`. MaskAL builds on what this exports.

mod call;
mod config;
mod datasets;
mod defaults;
pub(super) mod descriptor;
mod input;
mod knobs;
mod network;
mod notes;
mod options;
mod schedule;
mod tuning;
pub(super) mod types;
mod write;
mod yacs;
mod zoo;

use std::path::Path;
use std::sync::Arc;

pub(super) use self::call::take;
pub(super) use self::config::Config;
pub(super) use self::datasets::label_rules;
pub(super) use self::knobs::recipe_knob;
pub(super) use self::options::{Flavour, Options};
pub(super) use self::tuning::Tuning;
pub(super) use self::write::{assigned_in, pin_aliases, spare_bases};
pub(super) use self::yacs::{decode, same, spell};
pub(super) use self::zoo::Trunk;
use super::{Given, Knob, Loader, Project, Rewrite, Run, Settings, Trainer};
use crate::call::Call;
use crate::config::{Source, yaml};
use crate::dataset::{Location, Rules};
use crate::device::Chip;
use crate::error::{Place, Result};

/// The key by which MaskAL's file names a Detectron2 config.
pub(super) const NETWORK_CONFIG: &str = "network_config";

struct Detectron2 {
    source: Arc<Source>,
    config: Config,
    /// The command or script that gave it, which may register datasets.
    call: Option<Call>,
}

pub(super) fn recognise(
    config: &Arc<Source>,
    companions: &[Arc<Source>],
) -> Option<Result<Box<dyn Project>>> {
    let is_ours = [yacs::BASE_KEY, "MODEL", "SOLVER"]
        .iter()
        .any(|key| starts_line(config, key));
    let inherits = |other: &Arc<Source>| {
        let names = yaml::parse(other)
            .and_then(|root| config::base_names(other, &root))
            .unwrap_or_default();
        let is_named =
            |(name, _): &(String, usize)| Path::new(name).file_name() == config.path().file_name();
        starts_line(other, NETWORK_CONFIG) || names.iter().any(is_named)
    };
    let open = || {
        Ok(Box::new(Detectron2 {
            source: config.clone(),
            config: Config::read(config, companions)?,
            call: None,
        }) as _)
    };
    (is_ours && !companions.iter().any(inherits)).then(open)
}

/// Goes by the text, so that a file with a syntax error is still known as its trainer's.
pub(super) fn starts_line(source: &Source, key: &str) -> bool {
    let follows = |line| str::trim_start_matches(line, [' ', '{', '"', '\'']).strip_prefix(key);
    let is_key = |rest: &str| rest.trim_start_matches([' ', '"', '\'']).starts_with(':');
    // A Python dict may have these keys too.
    let is_yaml = || {
        source.extension() != "py" || yaml::parse(source).is_ok_and(|root| root.get(key).is_some())
    };
    source.text().lines().filter_map(follows).any(is_key) && is_yaml()
}

impl Detectron2 {
    fn options(&self, settings: &Settings) -> Result<Options> {
        Options::resolve(
            Tuning::new(&self.config.values, settings)?.values,
            settings,
            Flavour::Detectron2,
        )
    }
}

impl Project for Detectron2 {
    fn trainer(&self) -> &'static Trainer {
        &descriptor::DETECTRON2
    }

    fn files(&self) -> Vec<Arc<Source>> {
        [&self.source]
            .into_iter()
            .chain(&self.config.bases)
            .cloned()
            .collect()
    }

    fn loader(&self, _: &Source) -> Loader {
        Loader::YAML
    }

    fn dataset(&self, settings: &Settings) -> Option<Location> {
        datasets::location(
            &self.options(settings).ok()?.values.node(),
            self.source.path(),
            self.call.as_ref(),
        )
    }

    fn label_rules(&self, settings: &Settings) -> Rules {
        self.options(settings)
            .map(|options| label_rules(&options.values.node()))
            .unwrap_or_default()
    }

    fn knobs(&self, settings: &Settings) -> Result<Vec<Knob>> {
        self.options(settings)?.knobs(&self.config.values, settings)
    }

    fn given(&self, knob: &Knob) -> Option<Given> {
        let given = Given::merged(
            Some(self.config.values.at(knob.key)?),
            &self.source,
            &self.config.bases,
        );
        // What a missing base sets cannot be told from a default.
        let lacks_base = self.config.bases.is_empty() && !self.config.named.is_empty();
        (given != Given::Default || !lacks_base).then_some(given)
    }

    fn place_of_layer(&self, layer: &str) -> Option<Place> {
        self.config.place_of_layer(layer, &self.source)
    }

    fn run(&self, settings: &Settings, chip: Chip) -> Result<Run> {
        let options = self.options(settings)?;
        let mut notes = self.config.notes.clone();
        notes.extend(options.dead_keys(|key, value| {
            value.origin.is_in(&self.source) || settings.set.contains_key(key)
        })?);
        notes.extend(options.recipe_notes(&self.config.values, settings)?);
        notes.extend(options.notes(settings));
        options.run(options.model_name()?, notes, chip)
    }

    fn rewrite(&self, settings: &Settings, output: &Path) -> Result<Rewrite> {
        write::rewrite(self, settings, output)
    }
}
