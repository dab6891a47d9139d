//! A Darknet cfg with the user's settings laid over it.

use std::path::Path;

use super::network::Network;
use super::{Darknet, knobs, rewrite, schedule};
use crate::device::Chip;
use crate::error::Result;
use crate::trainers::{Knob, Resolved, Rewrite, Run, Settings};

pub(super) struct ResolvedDarknet<'a> {
    pub project: &'a Darknet,
    pub settings: Settings,
    pub network: Network<'a>,
}

impl<'a> ResolvedDarknet<'a> {
    pub fn new(project: &'a Darknet, settings: &Settings) -> Result<Self> {
        let network = project
            .network(settings)
            .map_err(|error| project.blame(error))?;
        Ok(Self {
            project,
            settings: settings.clone(),
            network,
        })
    }

    pub fn replay(&self, chip: Chip) -> Result<Run> {
        schedule::run(&self.network, &self.settings, chip)
            .map_err(|error| self.project.blame(error))
    }
}

impl Resolved for ResolvedDarknet<'_> {
    fn knobs(&self) -> Result<Vec<Knob>> {
        let Self {
            project,
            settings,
            network,
        } = self;
        let without_sliders = Settings {
            set: settings.set.clone(),
            ..Settings::default()
        };
        let base = project.network(&without_sliders);
        // A file that loads only with a slider's value has no other base.
        knobs::list(base.as_ref().unwrap_or(network), network, settings)
            .map_err(|error| project.blame(error))
    }

    fn run(&self, chip: Chip) -> Result<Run> {
        if self.project.is_called && self.network.is_only_for_testing() {
            return Err(self.network.net.error(
                "batch",
                "has batch=1 and subdivisions=1, with which Darknet refuses to train a detector",
                "Set batch=64 and subdivisions=16, or give --batch",
            ));
        }
        let mut run = self.replay(chip)?;
        run.notes.extend_from_slice(&self.project.notes);
        Ok(run)
    }

    fn rewrite(&self, output: &Path) -> Result<Rewrite> {
        rewrite::rewrite(self, output).map_err(|error| self.project.blame(error))
    }
}
