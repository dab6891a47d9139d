//! Resolves a project and asks it one question.

use std::path::Path;

use vramtune::device::Chip;
use vramtune::error::Result;
use vramtune::trainers::{Knob, Project, Rewrite, Run, Settings};

pub trait Ask {
    fn knobs(&self, settings: &Settings) -> Result<Vec<Knob>>;
    fn run(&self, settings: &Settings, chip: Chip) -> Result<Run>;
    fn rewrite(&self, settings: &Settings, output: &Path) -> Result<Rewrite>;
}

impl Ask for dyn Project {
    fn knobs(&self, settings: &Settings) -> Result<Vec<Knob>> {
        self.resolve(settings)?.knobs()
    }

    fn run(&self, settings: &Settings, chip: Chip) -> Result<Run> {
        self.resolve(settings)?.run(chip)
    }

    fn rewrite(&self, settings: &Settings, output: &Path) -> Result<Rewrite> {
        self.resolve(settings)?.rewrite(output)
    }
}
