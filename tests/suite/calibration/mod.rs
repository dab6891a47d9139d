//! What this machine and real runs add to an estimate.

mod environments;
mod learning;
