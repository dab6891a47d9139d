//! pieterblok/maskal: `maskAL.py` loads a config of Detectron2's zoo, swaps in heads with dropout, and overrides
//! a few of its keys from `maskAL.yaml`.

pub(super) mod descriptor;
mod file;
mod knobs;
mod notes;
mod resolved;
mod write;

use std::sync::Arc;

use self::file::File;
use self::resolved::ResolvedMaskal;
use super::common::read_once::ReadOnce;
use super::detectron2::{self, Config, NETWORK_CONFIG};
use super::{Given, Knob, Opened, Project, Resolved, Settings, Trainer};
use crate::config::Source;
use crate::dataset::{Location, Rules};
use crate::error::{Error, Place, Result};

struct Maskal {
    source: Arc<Source>,
    file: File,
    companions: Vec<Arc<Source>>,
    /// The config that the file names.
    network: Config,
    /// The configs that a setting has named in its place.
    other_networks: ReadOnce<String, Result<Config>>,
}

pub(super) fn recognise(config: &Arc<Source>, companions: &[Arc<Source>]) -> Opened {
    if !detectron2::starts_line(config, NETWORK_CONFIG) {
        return None;
    }
    Some(open(config, companions))
}

fn open(config: &Arc<Source>, companions: &[Arc<Source>]) -> Result<Box<dyn Project>> {
    let file = File::read(config)?;
    let network = read_network(&file, config, companions)?;
    Ok(Box::new(Maskal {
        source: config.clone(),
        file,
        companions: companions.to_vec(),
        network,
        other_networks: ReadOnce::default(),
    }))
}

fn read_network(file: &File, source: &Source, companions: &[Arc<Source>]) -> Result<Config> {
    let key = file.values.node().get(NETWORK_CONFIG)?;
    let config = Config::of_zoo(key.as_text()?, (source, NETWORK_CONFIG), companions);
    config.map_err(|error| Error {
        place: error.place.clone().or(key.place()),
        ..error
    })
}

impl Maskal {
    /// The Detectron2 config that `tuned` names.
    fn network_of(&self, tuned: &File) -> Result<Config> {
        let name = tuned.network()?;
        if name == self.file.network()? {
            return Ok(self.network.clone());
        }
        self.other_networks.get(name.into(), || {
            read_network(tuned, &self.source, &self.companions)
        })
    }

    fn place_of_key(&self, key: &str) -> Option<Place> {
        self.file.values.at(key)?.origin.place()
    }
}

impl Project for Maskal {
    fn trainer(&self) -> &'static Trainer {
        &descriptor::MASKAL
    }

    fn files(&self) -> Vec<Arc<Source>> {
        [&self.source]
            .into_iter()
            .chain(&self.network.bases)
            .cloned()
            .collect()
    }

    fn resolve(&self, settings: &Settings) -> Result<Box<dyn Resolved + '_>> {
        Ok(Box::new(ResolvedMaskal::new(self, settings)?))
    }

    /// MaskAL gathers the labelled images in these two files.
    fn dataset(&self, _: &Settings) -> Option<Location> {
        let root = self.file.values.node().text("dataroot").ok()?;
        Location::named(
            &[format!("{root}/train.json")],
            &[format!("{root}/val.json")],
            self.source.path(),
        )
    }

    fn label_rules(&self, _: &Settings) -> Rules {
        detectron2::label_rules(&self.network.values.node())
    }

    fn given(&self, knob: &Knob) -> Option<Given> {
        self.place_of_key(knob.key).map(Given::File)
    }

    fn place_of_layer(&self, layer: &str) -> Option<Place> {
        self.network
            .place_of_layer(layer, &self.source)
            .or_else(|| self.place_of_key(NETWORK_CONFIG))
    }
}
