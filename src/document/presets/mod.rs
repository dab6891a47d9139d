//! Presets: their file, the library that keeps them by name, and their settings on another config.

mod carry;
mod examples;
mod file;
mod library;

pub use carry::Skipped;
pub use examples::{EXAMPLES, Example};
pub(super) use file::{is_preset, open};
pub use library::Library;
