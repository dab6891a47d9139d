//! Users' text reaches the trainer as it is, through a real shell.
#![cfg(unix)]

use std::process::Command;

use crate::common::{Outcome, Scratch, fixture_text};
use crate::files::forms::{self, Oddity};

const TEXTS: [&str; 4] = [
    "it's a {b}",
    "$(touch ran) `touch ran` \"%x%\"",
    "a\\b;\n*",
    "模型 !~ '$x'",
];

/// The arguments that a stub in place of the trainer gets.
fn arguments(scratch: &Scratch, command: &str) -> Vec<String> {
    let stubs = "python() { printf '%s\\0' \"$@\"; }; yolo() { python \"$@\"; }; darknet() { python \"$@\"; }";
    let outcome = Outcome::of(
        Command::new("sh")
            .arg("-c")
            .arg(format!("{stubs}\n{command}"))
            .current_dir(scratch.path("")),
    );
    assert!(
        outcome.stderr.is_empty() && !scratch.path("ran").exists(),
        "{command}: {}",
        outcome.stderr
    );
    outcome.stdout.split('\0').map(String::from).collect()
}

#[test]
fn a_path_stays_one_word_of_a_new_command() {
    for (config, settings) in [
        ("net.cfg", "--gpus 2"),
        ("crates.yaml", "--classes 2"),
        ("child.yaml", "--gpus 2"),
    ] {
        let scratch = forms::named(config).write(Oddity::Clean);
        for text in TEXTS {
            let name = format!("{text} {config}");
            let saved = scratch.json(&format!(
                "apply {config} {settings} --output {}",
                shell_words::quote(&name)
            ));
            let words = arguments(&scratch, saved["command"].as_str().unwrap());
            assert!(
                words.iter().any(|word| word.ends_with(&name)) && scratch.path(&name).exists(),
                "{words:?}"
            );
        }
    }
}

#[test]
fn a_value_stays_one_word_of_an_edited_script() {
    let scratch = forms::named("d2.sh").write(Oddity::Clean);
    scratch.write("yolo.sh", "yolo train model=yolov8n.pt name=\"old\"\n");
    for text in TEXTS {
        for (script, key, word) in [
            ("d2.sh", "OUTPUT_DIR", text.into()),
            ("yolo.sh", "name", format!("name={text}")),
        ] {
            scratch.json(&format!(
                "apply {script} --set {key}={} --output new.sh",
                shell_words::quote(text)
            ));
            assert!(
                arguments(&scratch, &scratch.read("new.sh")).contains(&word),
                "{}",
                scratch.read("new.sh")
            );
        }
    }
}

#[test]
fn cmd_can_turn_the_search_off_too() {
    let scratch = Scratch::with("small.yaml", fixture_text("yolov7/small.yaml"));
    scratch.write("go.bat", "python train.py --cfg small.yaml\r\n");
    scratch.json("apply go.bat --set cudnn.benchmark=false --in-place");
    assert!(
        scratch
            .read("go.bat")
            .contains("run_path('train.py', run_name='__main__')\" --cfg")
    );
}
