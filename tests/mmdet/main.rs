//! MMDetection, through the real program.
#![allow(clippy::unwrap_used, reason = "tests")]

mod apply;
#[path = "../common/mod.rs"]
mod common;
mod dense;
mod estimate;
mod plans;
mod properties;

const FIXTURES: [&str; 6] = ["mask", "cascade", "c4", "swin", "detr", "dump"];

/// A folder with every fixture in it.
fn scratch() -> common::Scratch {
    let scratch = common::Scratch::new();
    for name in FIXTURES {
        scratch.write(
            &format!("{name}.py"),
            common::fixture_text(&format!("mmdet/{name}.py")),
        );
    }
    scratch
}
