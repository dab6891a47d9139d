//! Old spellings, kept until their callers have moved.
#![allow(non_upper_case_globals)]

use std::path::Path;
use std::sync::Arc;

use crate::call::Call;
use crate::config::Source;
use crate::environment::{Environment, Pythons};
use crate::error::Result;
use crate::memory::Runtime;

impl Call {
    pub fn all(source: &Arc<Source>) -> Result<Vec<Self>> {
        super::calls(source)
    }

    pub fn typed(command: &str) -> Result<Self> {
        super::typed_call(command)
    }
}

impl Runtime {
    pub const Darknet: Self = super::darknet::descriptor::RUNTIME;
}

impl Environment {
    pub fn can_train(&self, id: &str) -> bool {
        let trainer = super::TRAINERS.iter().find(|trainer| trainer.id == id);
        trainer.map_or(self.has_cuda(), |trainer| trainer.can_train_in(self))
    }
}

impl Pythons {
    pub fn choose(
        &self,
        name: Option<&Path>,
        config: &Path,
        suits: impl Fn(&Environment) -> bool,
    ) -> Result<Option<(Environment, &'static str)>> {
        super::environments(self).choose(name, config, suits)
    }

    pub fn all(&self, config: &Path) -> Vec<Environment> {
        super::environments(self).all(config)
    }

    pub fn named(&self, name: &Path, config: &Path) -> Result<Environment> {
        super::environments(self).named(name, config)
    }
}
