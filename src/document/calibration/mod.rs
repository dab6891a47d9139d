//! What this machine and real runs add to an estimate.

mod installed;
mod learn;
mod plausible;
mod study;

pub use installed::probe;
pub(super) use installed::{Installed, largest_convolutions};
pub use learn::Learned;
