//! Files that are broken, or made to do harm. `docs/inputs.md` states what is tested here.

#![allow(
    clippy::unwrap_used,
    reason = "a helper that fails should fail its test"
)]

mod configs;
mod datasets;
mod fuzzing;
mod mutation;
#[cfg(unix)]
mod special;
