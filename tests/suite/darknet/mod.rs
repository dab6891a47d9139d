//! Darknet's files: estimating and saving.

mod apply;
mod estimate;
mod properties;
