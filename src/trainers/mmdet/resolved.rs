//! An MMDetection config with the user's settings laid over it.

use std::path::Path;
use std::sync::Arc;

use super::edits::Edits;
use super::recipe::Recipe;
use super::{MmDetection, knobs, notes, output, schedule, unread};
use crate::device::Chip;
use crate::error::Result;
use crate::memory::Runtime;
use crate::trainers::{Knob, NewFile, Resolved, Rewrite, Run, Settings};

pub(super) struct ResolvedMmDetection<'a> {
    pub project: &'a MmDetection,
    pub settings: Settings,
    pub edits: Edits,
    pub recipe: Recipe,
}

impl<'a> ResolvedMmDetection<'a> {
    pub fn new(project: &'a MmDetection, settings: &Settings) -> Result<Self> {
        let edits = Edits::new(&project.0, settings)?;
        let recipe = Recipe::read(&edits.tree.node(), project.0.generation(), settings)?;
        Ok(Self {
            project,
            settings: settings.clone(),
            edits,
            recipe,
        })
    }
}

impl Resolved for ResolvedMmDetection<'_> {
    fn knobs(&self) -> Result<Vec<Knob>> {
        knobs::list(
            &self.project.0,
            &self.edits.tree.node(),
            &self.recipe,
            &self.settings,
        )
    }

    fn run(&self, chip: Chip) -> Result<Run> {
        let config = &self.project.0;
        let recipe = &self.recipe;
        let tree = self.edits.tree.node();
        let model = tree.get("model")?;
        let (timeline, parameters) = schedule::replay(recipe, chip).map_err(|cause| {
            model.error(
                format!("cannot run: {cause}"),
                "Correct the model's sizes, or the resolution",
            )
        })?;
        let mut notes = config.notes().to_vec();
        notes.extend_from_slice(&self.edits.notes);
        notes.extend(unread::list(&tree, recipe));
        notes.extend(notes::list(recipe, &self.settings));
        Ok(Run {
            model: config.source().stem(),
            parameters,
            classes: recipe.classes,
            batch: recipe.train.batch,
            input_size: recipe.train.input(),
            crowding: Some(recipe.crowding),
            runtime: Runtime::PyTorch {
                version: recipe.torch,
                benchmark: recipe.benchmark,
                processes: recipe.gpus,
                upper_margin: super::descriptor::MMDETECTION.margin.upper,
            },
            timeline,
            notes,
        })
    }

    fn rewrite(&self, output: &Path) -> Result<Rewrite> {
        let mut differences = self.edits.differences(self.project.0.tree());
        differences.extend(output::for_config(&self.project.0, &self.settings, output));
        let (changes, values): (_, Vec<_>) = differences.into_iter().unzip();
        let file = NewFile {
            before: Some(self.project.0.source().clone()),
            after: Arc::new(self.project.0.write(&values, output)?),
        };
        let written = Settings {
            batch: None,
            size: None,
            amp: None,
            classes: None,
            ..self.settings.clone()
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
