//! The readers of commands, scripts, notebooks and checkpoints.
#![allow(clippy::unwrap_used)]

mod calls;
#[path = "../common/checkpoint.rs"]
mod checkpoint;
mod checkpoints;
#[path = "../common/mod.rs"]
mod common;
mod scripts;
