//! The window, driven as a user drives it.
#![allow(
    clippy::unwrap_used,
    reason = "a helper that fails should fail its test"
)]

#[path = "../common/mod.rs"]
mod common;

mod asking;
mod canvas;
mod crashes;
#[cfg(target_os = "linux")]
mod desktop;
mod fitting;
mod forms;
mod gpu;
mod hostile;
mod keeping;
mod labels;
mod layout;
mod library;
mod logs;
mod machine;
mod opening;
#[cfg(target_os = "linux")]
mod real;
mod remembering;
mod saving;
mod sharing;
mod snapshots;
mod tuning;
mod views;
mod window;
