//! Which layers of a YOLO model do not learn.

use super::model::Model;
use crate::error::{Error, Result};

/// The value of `freeze`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Freeze {
    /// This many layers at the front.
    First(usize),
    /// The layers with these numbers.
    Listed(Vec<usize>),
}

impl Freeze {
    pub const NOTHING: Self = Self::First(0);

    pub fn includes(&self, layer: usize) -> bool {
        match self {
            Self::First(count) => layer < *count,
            Self::Listed(layers) => layers.contains(&layer),
        }
    }

    /// The frozen layers of `model`, in order.
    pub fn layers_of(&self, model: &Model) -> impl Iterator<Item = usize> {
        (0..model.layer_count()).filter(|&layer| self.includes(layer))
    }

    /// Refuses a run in which no layer would learn.
    pub fn check(&self, model: &Model) -> Result<()> {
        let count = model.layer_count();
        if self.layers_of(model).count() < count {
            return Ok(());
        }
        let next_step = format!("Freeze fewer than all {count} layers");
        Err(Error::new("`freeze` leaves nothing to train", next_step))
    }
}
