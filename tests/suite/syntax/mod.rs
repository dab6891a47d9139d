//! The readers of commands, scripts, notebooks and checkpoints.

mod calls;
mod checkpoints;
mod excerpts;
mod scripts;
