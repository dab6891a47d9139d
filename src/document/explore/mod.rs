//! Questions that take more than one answer: plans, sweeps, the map and the run in detail.

mod fit;
mod inspect;
mod limit;
mod map;
mod sweep;

pub use fit::{Plan, Plans};
pub use inspect::{Excerpt, Inspection};
pub use limit::Limit;
pub use map::{Cell, Map, Need};
pub use sweep::{OnCard, Saving, Track, Trials};
