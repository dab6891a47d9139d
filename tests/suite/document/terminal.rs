//! The command line as a person at a terminal meets it.

use crate::common::{Outcome, Scratch, assert_contains};

const ESTIMATE: &str = concat!(
    "estimate '",
    env!("CARGO_MANIFEST_DIR"),
    "/presets/darknet-random.yaml'"
);

#[test]
fn colour_reaches_only_a_terminal_and_changes_no_word() {
    let scratch = Scratch::new();
    let piped = Outcome::of(scratch.command(ESTIMATE).env_remove("CLICOLOR_FORCE")).stdout;
    let forced = Outcome::of(
        scratch
            .command(ESTIMATE)
            .env_remove("NO_COLOR")
            .env("CLICOLOR_FORCE", "1"),
    )
    .stdout;
    assert!(forced.contains('\x1b') && !piped.contains('\x1b'));
    assert_eq!(anstream::adapter::strip_str(&forced).to_string(), piped);
    assert_contains(&piped, &["Out of memory by", "Activations", "███"]);
}

#[test]
fn completions_know_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert_contains(
            &Scratch::new().run(&format!("completions {shell}")).stdout,
            &["estimate", "in-place"],
        );
    }
}
