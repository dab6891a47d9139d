//! An error in the terminal shows the line that it is about.

use crate::common::Scratch;

const HEAD: &str = "backbone:\n  - [-1, 1, Conv, [8, 3, 2]]\nhead:\n  - [[0], 1, Detect, [nc]]\n";

fn refusal(first_line: &str) -> String {
    let scratch = Scratch::with("net.yaml", format!("{first_line}\n{HEAD}"));
    scratch.refusal("estimate net.yaml")
}

#[test]
fn the_marker_stands_under_the_value_after_the_message() {
    let refusal = refusal("nc: many  # birds");
    let lines: Vec<&str> = refusal.lines().collect();
    assert!(lines[0].starts_with("error: net.yaml:1: `nc`"), "{refusal}");
    assert!(lines[1].starts_with("Give a number"), "{refusal}");
    assert_eq!(lines[2..], ["  |", "1 | nc: many  # birds", "  |     ^^^^"]);
}

#[test]
fn an_excerpt_is_short_and_has_no_control_characters() {
    let refusal = refusal(&format!("nc: many  # \u{9b}2J {}", "é".repeat(50_000)));
    assert!(refusal.contains("1 | ") && refusal.len() < 500, "{refusal}");
    assert!(!refusal.contains(|letter: char| letter.is_control() && letter != '\n'));
}

#[test]
fn an_excerpt_shows_no_part_of_a_secret() {
    // The line is cut inside the second one.
    for secret in ["zq7".into(), "zq7".repeat(40)] {
        let refusal = refusal(&format!("nc: many  # password={secret}"));
        assert!(refusal.contains("password=SECRET_REMOVED"), "{refusal}");
        assert!(!refusal.contains("zq7"), "{refusal}");
    }
}
