//! Pipes, devices and circles of links.

use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use crate::common::{Outcome, Scratch, assert_contains, fixture};
use crate::hostile::configs::refused;

fn pipe(scratch: &Scratch, name: &str) {
    std::fs::create_dir_all(scratch.path(name).parent().unwrap()).unwrap();
    assert!(
        Command::new("mkfifo")
            .arg(scratch.path(name))
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn nothing_waits_for_a_pipe_that_it_was_not_given() {
    let scratch = Scratch::with(
        "x.yaml",
        "vramtune_preset: 1\nfiles: [{path: run/pipe.py, text: a}]\n",
    );
    [
        "run/pipe.py",
        "home/presets/pipe.yaml",
        "home/calibration/pipe.yaml",
    ]
    .iter()
    .for_each(|it| pipe(&scratch, it));
    assert_contains(
        &scratch.refusal("estimate x.yaml"),
        &["pipe.py", "a pipe or a device"],
    );
    refused(&scratch, "run", "a pipe or a device");
    scratch.write("x.py", "_base_ = 'run/pipe.py'\n");
    refused(&scratch, "x.py", "was not found");
    for listing in ["presets", "calibration"] {
        let Outcome { stdout, stderr, .. } = scratch.run(listing);
        assert_contains(&(stdout + &stderr), &["a pipe or a device"]);
    }
}

#[test]
fn a_pipe_that_is_given_is_read_and_a_device_is_not() {
    let scratch = Scratch::new();
    for (command, file) in [
        ("estimate", "darknet/detector.cfg"),
        ("diagnose", "logs/crash.txt"),
    ] {
        let mut cat = Command::new("cat")
            .arg(fixture(file))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut reader = scratch.command(&format!("{command} /dev/stdin --json"));
        assert!(
            Outcome::of(reader.stdin(cat.stdout.take().unwrap())).json()["summary"].is_string()
        );
        cat.wait().unwrap();
        assert_contains(
            &scratch.refusal(&format!("{command} /dev/zero")),
            &["/dev/zero", "a pipe or a device"],
        );
    }
}

#[test]
fn circles_of_links_end() {
    let scratch = Scratch::with("x.yaml", "_BASE_: again/x.yaml\n");
    symlink(".", scratch.path("again")).unwrap();
    symlink("self.cfg", scratch.path("self.cfg")).unwrap();
    refused(&scratch, "x.yaml", "again/x.yaml");
    refused(&scratch, "self.cfg", "Cannot read it");
}

#[test]
fn links_that_multiply_a_folder_are_refused() {
    let scratch = Scratch::new();
    for level in 0..12 {
        scratch.write(&format!("{level}/a.txt"), "0 0.5 0.5 0.1 0.1\n");
        for link in 0..8 {
            symlink(
                format!("../{}", level + 1),
                scratch.path(&format!("{level}/{link}")),
            )
            .unwrap();
        }
    }
    assert_contains(
        &scratch.refusal("estimate yolov8n.pt --dataset 0"),
        &["Links lead", "100 times"],
    );
}
