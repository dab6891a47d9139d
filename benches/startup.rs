//! The real window's time to first paint, and what it uses when idle. It needs xvfb, openbox, xdotool and Mesa.
#![allow(
    dead_code,
    clippy::unwrap_used,
    reason = "it shares the tests' helpers"
)]

#[path = "../tests/suite/common/mod.rs"]
mod common;
#[path = "../tests/suite/window/desktop.rs"]
mod desktop;
mod table;

use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use common::Scratch;
use desktop::{Desktop, cpu_time, rest, usage};
use table::{Table, median};

const STARTS: usize = 9;
const IDLE: Duration = Duration::from_secs(10);

fn main() {
    let scratch = Scratch::with(
        "example.yaml",
        include_str!("../presets/darknet-random.yaml"),
    );
    scratch.json("fit example.yaml --output site.cfg");

    let paint = median(
        (0..STARTS)
            .map(|_| first_paint(&scratch).as_secs_f64() * 1e3)
            .collect(),
    );

    let mut desktop = Desktop::new();
    let process = desktop.start(&mut scratch.command("site.cfg"));
    desktop.window("site.cfg");
    sleep(Duration::from_secs(2));
    rest(process);
    // Every frame runs on the main thread.
    let main = PathBuf::from(format!("/proc/{process}/task/{process}"));
    let cpu = cpu_time(process);
    let wakes = usage(&main).1;
    sleep(IDLE);
    let cpu = cpu_time(process).saturating_sub(cpu);
    let wakes = usage(&main).1 - wakes;
    let columns = [
        ("First paint, ms", Some(300.0)),
        ("Frames in 10 s idle", Some(0.0)),
        ("CPU meanwhile, ms", None),
    ];
    Table::new("On a screen", columns)
        .row("Measured", [paint, wakes as f64, cpu.as_secs_f64() * 1e3]);
}

/// The window stays hidden until its first frame is painted. Looking for it adds a few milliseconds.
fn first_paint(scratch: &Scratch) -> Duration {
    let mut desktop = Desktop::new();
    let start = Instant::now();
    desktop.start(&mut scratch.command("site.cfg"));
    while desktop
        .xdotool("search --onlyvisible --name vramtune")
        .is_none()
    {
        assert!(
            start.elapsed() < Duration::from_secs(30),
            "no window appeared"
        );
        sleep(Duration::from_millis(5));
    }
    start.elapsed()
}
