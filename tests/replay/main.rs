//! The operators and the allocator, against PyTorch.
#![allow(clippy::unwrap_used)]

mod allocator;
#[path = "../common/mod.rs"]
mod common;
mod operators;
mod resizing;
mod workspace;
