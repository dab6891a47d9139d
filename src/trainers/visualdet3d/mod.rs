//! Owen-Liuyuxuan/visualDet3D at ad229f2: `scripts/train.py`, with its mono YOLO3D and stereo detectors.

pub(super) mod descriptor;
mod edits;
mod knobs;
mod network;
mod notes;
mod options;
mod pipeline;
mod recipe;
mod schedule;
mod write;

use std::path::Path;
use std::sync::Arc;

use self::options::Options;
use super::{Given, Knob, Loader, Project, Rewrite, Run, Settings, Trainer};
use crate::config::{Source, Value};
use crate::dataset::{Location, Rules};
use crate::device::Chip;
use crate::error::{Place, Result};
use crate::memory::{Runtime, UpperMargin};
use crate::python::Program;

struct VisualDet3d {
    source: Arc<Source>,
    /// The file's top-level names. The trainer takes `cfg`.
    names: Value,
}

/// Goes by the text, so that a file with a syntax error is still known as this trainer's.
pub(super) fn recognise(
    config: &Arc<Source>,
    _: &[Arc<Source>],
) -> Option<Result<Box<dyn Project>>> {
    let has = |word| config.text().contains(word);
    let open = || {
        let names = Program::parse(config)?.run()?;
        names.node().get("cfg")?;
        Ok(Box::new(VisualDet3d {
            source: config.clone(),
            names,
        }) as _)
    };
    ((has("EasyDict") || has("edict(")) && has("cfg") && has("detector")).then(open)
}

impl Project for VisualDet3d {
    fn trainer(&self) -> &'static Trainer {
        &descriptor::VISUALDET3D
    }

    fn files(&self) -> Vec<Arc<Source>> {
        vec![self.source.clone()]
    }

    fn loader(&self, _: &Source) -> Loader {
        Loader::MODULE
    }

    fn dataset(&self, _: &Settings) -> Option<Location> {
        let (names, config) = (self.names.node(), self.source.path());
        let path = |key| names.text(key).ok().map(String::from);
        let (train, validation) = (
            path("cfg.data.train_split_file"),
            path("cfg.data.val_split_file"),
        );
        let labels = Location::find(&path("cfg.path.data_path")?, config)?;
        Some(Location {
            labels: Some(labels),
            ..Location::named(train.as_slice(), validation.as_slice(), config)?
        })
    }

    fn label_rules(&self, _: &Settings) -> Rules {
        let classes = self
            .names
            .node()
            .get("cfg.obj_types")
            .and_then(|types| types.each(|name| Ok(name.as_text()?.into())));
        Rules {
            classes: classes.unwrap_or_default(),
            ..Rules::default()
        }
    }

    fn knobs(&self, settings: &Settings) -> Result<Vec<Knob>> {
        Ok(knobs::list(settings, &Options::resolve(self, settings)?))
    }

    fn given(&self, knob: &Knob) -> Option<Given> {
        let value = self.names.at("cfg")?.at(knob.key);
        (!knob.key.is_empty()).then(|| Given::merged(value, &self.source, &[]))
    }

    fn place_of_layer(&self, layer: &str) -> Option<Place> {
        let parts = [
            ("core.backbone", "cfg.detector.backbone"),
            ("bbox_head", "cfg.detector.head"),
            ("", "cfg.detector"),
        ];
        let mut parts = parts.iter().filter(|(start, _)| layer.starts_with(start));
        parts.find_map(|(_, key)| Given::line_of_part(self.names.at(key)?, &self.source, &[]))
    }

    fn run(&self, settings: &Settings, chip: Chip) -> Result<Run> {
        let options = Options::resolve(self, settings)?;
        let (timeline, parameters) = schedule::replay(&options, chip)?;
        Ok(Run {
            model: format!(
                "{:?} ResNet-{}",
                options.network.detector.kind, options.network.depth
            ),
            parameters,
            classes: Some(options.network.classes as u32),
            batch: options.batch,
            input_size: options.size,
            crowding: Some(options.crowding),
            // No real run of it is known, so it takes the figure of all trainers together.
            runtime: Runtime::PyTorch {
                version: options.torch,
                benchmark: options.benchmark,
                processes: options.gpus,
                upper_margin: UpperMargin(9),
            },
            timeline,
            notes: notes::list(self, settings, &options),
        })
    }

    fn rewrite(&self, settings: &Settings, output: &Path) -> Result<Rewrite> {
        write::rewrite(self, settings, output)
    }
}
