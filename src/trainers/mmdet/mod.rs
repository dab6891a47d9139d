//! MMDetection 2.x and 3.x: `tools/train.py`.
//!
//! Settings become edits of the config's tree. The estimate reads the edited tree and a save writes the same edits,
//! so the two cannot disagree.

mod batch_size;
mod call;
pub mod config;
mod datasets;
pub(super) mod descriptor;
mod edits;
mod knobs;
mod loader;
mod notes;
mod output;
mod overrides;
mod pipeline;
mod recipe;
mod resolution;
mod schedule;
mod unread;
mod weights;

use std::path::Path;
use std::sync::Arc;

pub(super) use self::call::take;
use self::config::{Config, Generation};
use self::edits::Edits;
use self::recipe::Recipe;
use super::{Given, Knob, Loader, NewFile, Project, Rewrite, Run, Settings, Trainer};
use crate::config::Source;
use crate::dataset::{Location, Rules};
use crate::device::Chip;
use crate::environment::Environment;
use crate::error::{Place, Result};
use crate::memory::{Runtime, UpperMargin};

/// How statements begin that only such a config has, without their spaces.
const SIGNS: [&str; 6] = [
    "_base_=",
    "withread_base",
    "model=dict(",
    "model={",
    "train_dataloader=",
    "data=dict(",
];

struct MmDetection(Config);

/// Goes by the text, so that a file with a syntax error is still known as this trainer's.
pub(super) fn recognise(
    config: &Arc<Source>,
    companions: &[Arc<Source>],
) -> Option<Result<Box<dyn Project>>> {
    let is_sign = |line: &str| {
        let start: String = line
            .chars()
            .filter(|letter| !letter.is_whitespace())
            .take(20)
            .collect();
        SIGNS.iter().any(|sign| start.starts_with(sign))
    };
    config
        .text()
        .split(['\n', '\r'])
        .any(is_sign)
        .then(|| Ok(Box::new(MmDetection(Config::load(config, companions)?)) as _))
}

impl MmDetection {
    fn resolve(&self, settings: &Settings) -> Result<(Edits, Recipe)> {
        let edits = Edits::new(&self.0, settings)?;
        let recipe = Recipe::read(&edits.tree.node(), self.0.generation(), settings)?;
        Ok((edits, recipe))
    }
}

impl Project for MmDetection {
    fn trainer(&self) -> &'static Trainer {
        &descriptor::MMDETECTION
    }

    fn files(&self) -> Vec<Arc<Source>> {
        self.0.files()
    }

    fn loader(&self, _: &Source) -> Loader {
        Loader::PARSED
    }

    fn dataset(&self, settings: &Settings) -> Option<Location> {
        datasets::location(
            &Edits::new(&self.0, settings).ok()?.tree.node(),
            self.0.generation(),
            self.0.source().path(),
        )
    }

    /// MMDetection 3 needs MMCV 2, and MMDetection 2 refuses it.
    fn suits(&self, environment: &Environment) -> bool {
        let is_from = |package, first| {
            environment
                .packages
                .get(package)
                .map(|it: &String| it.as_str() >= first)
        };
        let is_three = is_from("mmdet", "3")
            .or(is_from("mmcv", "2"))
            .unwrap_or(false);
        is_three == (self.0.generation() == Generation::Three)
    }

    fn label_rules(&self, settings: &Settings) -> Rules {
        let rules = |edits: Edits| datasets::rules(&edits.tree.node(), self.0.generation());
        Edits::new(&self.0, settings).map(rules).unwrap_or_default()
    }

    fn knobs(&self, settings: &Settings) -> Result<Vec<Knob>> {
        let (edits, recipe) = self.resolve(settings)?;
        knobs::list(&self.0, &edits.tree.node(), &recipe, settings)
    }

    fn given(&self, knob: &Knob) -> Option<Given> {
        let key = knobs::key_in_file(&self.0, knob)?;
        Some(Given::merged(
            self.0.tree().at(&key),
            self.0.source(),
            &self.0.files(),
        ))
    }

    /// The network's modules have the names of the config's keys, as far as those go.
    fn place_of_layer(&self, layer: &str) -> Option<Place> {
        let model = self.0.tree().at("model")?;
        let parts: Vec<_> = layer
            .split('.')
            .scan(model, |part, name| {
                part.at(name).inspect(|inner| *part = inner)
            })
            .collect();
        let mut inside_out = parts.into_iter().rev().chain([model]);
        inside_out.find_map(|part| Given::line_of_part(part, self.0.source(), &self.0.files()))
    }

    fn run(&self, settings: &Settings, chip: Chip) -> Result<Run> {
        let (edits, recipe) = self.resolve(settings)?;
        let model = edits.tree.node().get("model")?;
        let (timeline, parameters) = schedule::replay(&recipe, chip).map_err(|cause| {
            model.error(
                format!("cannot run: {cause}"),
                "Correct the model's sizes, or the resolution",
            )
        })?;
        let unread = unread::list(&edits.tree.node(), &recipe);
        Ok(Run {
            model: self.0.source().stem(),
            parameters,
            classes: recipe.classes,
            batch: recipe.train.batch,
            input_size: recipe.train.input(),
            crowding: Some(recipe.crowding),
            runtime: Runtime::PyTorch {
                version: recipe.torch,
                benchmark: recipe.benchmark,
                processes: recipe.gpus,
                upper_margin: UpperMargin(7),
            },
            timeline,
            notes: [
                self.0.notes(),
                &edits.notes,
                &unread,
                &notes::list(&recipe, settings),
            ]
            .concat(),
        })
    }

    fn rewrite(&self, settings: &Settings, output: &Path) -> Result<Rewrite> {
        let (edits, _) = self.resolve(settings)?;
        let mut differences = edits.differences(self.0.tree());
        differences.extend(output::for_config(&self.0, settings, output));
        let (changes, values): (_, Vec<_>) = differences.into_iter().unzip();
        let file = NewFile {
            before: Some(self.0.source().clone()),
            after: Arc::new(self.0.write(&values, output)?),
        };
        let written = Settings {
            batch: None,
            size: None,
            amp: None,
            classes: None,
            ..settings.clone()
        };
        let unwritten = Settings {
            keep_recipe: false,
            set: Default::default(),
            ..written
        };
        Ok(Rewrite {
            changes,
            files: vec![file],
            command: None,
            unwritten,
        })
    }
}
