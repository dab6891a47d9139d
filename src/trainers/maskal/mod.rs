//! pieterblok/maskal: `maskAL.py` loads a config of Detectron2's zoo, swaps in heads with dropout, and overrides
//! a few of its keys from `maskAL.yaml`.

pub(super) mod descriptor;
mod file;
mod write;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use self::file::{BATCH, CLASSES, File, WEIGHTS};
use super::common::usual_knobs::LIGHTER_BACKBONE;
use super::detectron2::{self, Config, Flavour, NETWORK_CONFIG, Options, Trunk, Tuning};
use super::project::knob;
use super::{Given, Group, Knob, Loader, Note, Project, Rewrite, Run, Setting, Settings, Trainer};
use crate::config::Source;
use crate::dataset::{Location, Rules};
use crate::device::Chip;
use crate::error::{Error, Place, Result};

struct Maskal {
    source: Arc<Source>,
    file: File,
    companions: Vec<Arc<Source>>,
    /// The config that the file names.
    network: Config,
    /// By name. Each is read once, when a setting first names it.
    others: Mutex<HashMap<String, Config>>,
}

pub(super) fn recognise(
    config: &Arc<Source>,
    companions: &[Arc<Source>],
) -> Option<Result<Box<dyn Project>>> {
    let open = || {
        let (file, source, companions) = (File::read(config)?, config.clone(), companions.to_vec());
        let network = read_network(&file, config, &companions)?;
        Ok(Box::new(Maskal {
            source,
            file,
            companions,
            network,
            others: Mutex::default(),
        }) as _)
    };
    detectron2::starts_line(config, NETWORK_CONFIG).then(open)
}

fn read_network(file: &File, source: &Source, companions: &[Arc<Source>]) -> Result<Config> {
    let key = file.values.node().get(NETWORK_CONFIG)?;
    let config = Config::of_zoo(key.as_text()?, (source, NETWORK_CONFIG), companions);
    config.map_err(|error| Error {
        place: error.place.clone().or(key.place()),
        ..error
    })
}

/// One run's files and options.
struct Resolved {
    file: File,
    network: Config,
    /// The settings that no key of MaskAL holds, as Detectron2's keys.
    beyond: Tuning,
    options: Options,
}

impl Maskal {
    fn resolve(&self, settings: &Settings) -> Result<Resolved> {
        let file = self.file.tuned(settings)?;
        let (own, name) = (file.values.node(), file.network()?);
        let network = if name == self.file.network()? {
            self.network.clone()
        } else {
            let mut others = self.others.lock().unwrap_or_else(PoisonError::into_inner);
            if !others.contains_key(name) {
                others.insert(
                    name.into(),
                    read_network(&file, &self.source, &self.companions)?,
                );
            }
            others[name].clone()
        };

        let mut set = settings.set.clone();
        set.retain(|key, _| !self.file.has(key));
        let beyond = Settings {
            size: settings.size,
            amp: settings.amp,
            set,
            ..Settings::default()
        };
        let beyond = Tuning::new(&network.values, &beyond)?;
        let listed = own.get(CLASSES)?.items()?.len() as u32;
        if listed == 0 && settings.classes.is_none() {
            return Err(own
                .get(CLASSES)?
                .error("is empty", "List the names of your classes"));
        }
        let mut overrides = Settings {
            batch: Some(file.batch()?),
            classes: Some(settings.classes.unwrap_or(listed)),
            ..Settings::default()
        };
        // MaskAL picks its RoI heads by the config's name, and so undoes a cascade.
        if name.contains("FPN") || name.contains("DC5") {
            overrides
                .set
                .insert("MODEL.ROI_HEADS.NAME".into(), "StandardROIHeads".into());
        }
        let values = Tuning::new(&beyond.values, &overrides)?.values;
        let flavour = Flavour::Maskal {
            dropout: own.number("dropout_probability")? > 0.0,
        };
        let options = Options::resolve(
            values,
            &Settings {
                gpus: None,
                ..settings.clone()
            },
            flavour,
        )?;
        Ok(Resolved {
            file,
            network,
            beyond,
            options,
        })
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

    /// It hands PyYAML the bytes of its own file, and leaves the others to Detectron2.
    fn loader(&self, file: &Source) -> Loader {
        let own = Loader {
            utf8_mark: None,
            utf16: None,
            legacy: Some(""),
            ..Loader::YAML
        };
        if *file == *self.source {
            own
        } else {
            Loader::YAML
        }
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

    fn knobs(&self, settings: &Settings) -> Result<Vec<Knob>> {
        let Resolved { file, options, .. } = self.resolve(settings)?;
        let sizes = "No key of MaskAL sets this. Saving says which lines to add to maskAL.py.";
        let mut knobs = vec![
            options.batch_knob(BATCH),
            options.resolution_knob("", sizes),
            detectron2::recipe_knob(settings),
        ];
        let name = file.network()?;
        if let Some(current) = Trunk::within(name) {
            let wording = (
                Group::Training,
                "Backbone",
                NETWORK_CONFIG,
                "pretrained_weights changes with it.",
            );
            let choice = |trunk: Trunk| {
                (
                    trunk.name().into(),
                    Setting::key(NETWORK_CONFIG, name.replace(current.name(), trunk.name())),
                )
            };
            knobs.push(
                Knob::slider(wording, Trunk::offered_for(name), current, choice)
                    .with_remedy(LIGHTER_BACKBONE),
            );
        }
        let listed = file.values.node().get(CLASSES)?.items()?.len().max(1) as u32;
        let wording = (
            Group::Assumptions,
            "Classes",
            CLASSES,
            "MaskAL counts the names that the file lists.",
        );
        knobs.push(knob::classes(
            wording,
            listed,
            settings.classes.unwrap_or(listed),
        ));
        knobs.extend(options.assumption_knobs());
        Ok(knobs)
    }

    fn given(&self, knob: &Knob) -> Option<Given> {
        self.file
            .values
            .at(knob.key)?
            .origin
            .place()
            .map(Given::File)
    }

    fn place_of_layer(&self, layer: &str) -> Option<Place> {
        let named = || self.file.values.at(NETWORK_CONFIG)?.origin.place();
        self.network
            .place_of_layer(layer, &self.source)
            .or_else(named)
    }

    fn run(&self, settings: &Settings, chip: Chip) -> Result<Run> {
        let resolved = self.resolve(settings)?;
        let mut notes = self.notes(&resolved, settings)?;
        notes.extend(
            resolved
                .network
                .notes
                .iter()
                .cloned()
                .chain(resolved.options.notes(settings)),
        );
        resolved
            .options
            .run(resolved.options.model_name()?, notes, chip)
    }

    fn rewrite(&self, settings: &Settings, output: &Path) -> Result<Rewrite> {
        write::rewrite(self, settings, output)
    }
}

impl Maskal {
    fn notes(&self, resolved: &Resolved, settings: &Settings) -> Result<Vec<Note>> {
        let (file, own) = (&resolved.file, resolved.file.values.node());
        let mut notes = vec![match write::code_lines(resolved) {
            Some(lines) => Note::warning(
                "maskAL.py",
                format!("No key of MaskAL holds these settings. {lines}."),
            ),
            None => Note::finding(
                "INPUT.MIN_SIZE_TRAIN",
                "No key of MaskAL sets the input size. Set cfg.INPUT.MIN_SIZE_TRAIN and cfg.INPUT.MAX_SIZE_TRAIN in \
                 maskAL.py, after cfg.merge_from_file.",
            ),
        }];
        let listed = own.get(CLASSES)?.items()?.len();
        if let Some(classes) = settings
            .classes
            .filter(|&classes| classes as usize != listed)
        {
            let text =
                format!("The file lists {listed} names. Write your {classes} in their place.");
            notes.push(Note::assumption(CLASSES, text));
        }
        if settings.gpus.is_some_and(|gpus| gpus > 1)
            || own
                .text_or("cuda_visible_devices", "")
                .is_ok_and(|ids| ids.contains(','))
        {
            let text = "MaskAL trains in one process, so the first GPU takes the whole batch.";
            notes.push(Note::warning("cuda_visible_devices", text));
        }
        let trunks = [file.network()?, own.text_or(WEIGHTS, "")?].map(Trunk::within);
        if let [Some(network), Some(weights)] = trunks
            && network != weights
        {
            let (network, weights) = (network.name(), weights.name());
            let text = format!(
                "The weights are for {weights}, and the network is {network}. Name the same config in both."
            );
            notes.push(Note::warning(WEIGHTS, text));
        }
        if file.batch()? != self.file.batch()?
            && !settings.keep_recipe
            && !settings.set.contains_key("learning_rate")
        {
            let text = "The batch differs from the file's, and the learning rate is unchanged.";
            notes.push(Note::warning("learning_rate", text));
        }
        for key in self.file.foreign_keys() {
            notes.push(Note::warning(
                key,
                format!("{key} has no effect: MaskAL reads no Detectron2 key from this file."),
            ));
        }
        let text = "Sampling between trainings is not estimated. It keeps a mask of the original image's size for every \
                    detection of every pass: lower mcd_iterations if it fails. That key does not affect training.";
        notes.push(Note::assumption("mcd_iterations", text));
        Ok(notes)
    }
}
