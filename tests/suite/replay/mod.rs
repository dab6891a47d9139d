//! The operators and the allocator, against PyTorch.

mod allocator;
mod operators;
mod resizing;
mod workspace;
