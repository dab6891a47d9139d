use eframe::egui::Key;
use vramtune::document::EXAMPLES;

use crate::common::Scratch;
use crate::window::harness::{DARKNET, Window, YOLOV7, darknet};

fn plans(example: &str) -> Window {
    let mut window = Window::example(example);
    window.click("Make it fit");
    window
}

#[test]
fn one_click_solves_each_example_and_it_saves() {
    for example in EXAMPLES {
        let mut window = plans(example.title);
        window.lacks("Fits with").shows(&["Cost: "]);
        let headroom = window
            .text()
            .lines()
            .find_map(|line| line.strip_suffix(" to spare").map(String::from))
            .unwrap();
        let verdict = format!("Fits with{} to spare", headroom.trim_start_matches('✓'));
        window
            .click("Apply plan 1")
            .shows(&[&verdict, "Applied"])
            .lacks("Apply plan");

        let scratch = Scratch::new();
        let output = scratch
            .path("tuned")
            .with_extension(example.open().unwrap().path().extension().unwrap());
        window
            .click("Save…")
            .fill("Output path", &output)
            .click("Save")
            .shows(&["Saved"]);
        assert!(output.exists(), "{}", example.title);
    }
}

#[test]
fn undo_takes_a_plan_back_and_offers_the_plans_again() {
    let mut window = plans(DARKNET);
    let before = window.shows(&["subdivisions: 8 → 16"]).lacks("Undo").text();
    let rest = |window: &mut Window| window.text().replace("Redo\nUndo\n", "");
    assert_eq!(rest(window.click("Apply plan 1").click("Undo")), before);
    assert_eq!(rest(window.click("Apply plan 2").command(Key::Z)), before);
}

#[test]
fn undo_goes_back_one_control_at_a_time() {
    let mut window = plans(DARKNET);
    window
        .click("Apply plan 1")
        .nudge("Resolution", Key::ArrowLeft)
        .press(Key::ArrowLeft)
        .click("Reset");
    assert_eq!(window.command(Key::Z).reading("Resolution"), "544 × 544");
    assert_eq!(
        window
            .command(Key::Z)
            .shows(&["Applied", "batch 4"])
            .reading("Resolution"),
        "608 × 608"
    );
    window.command(Key::Z).shows(&["batch 8"]).lacks("Applied");
}

#[test]
fn locks_leave_the_other_plans_and_then_the_smallest_card() {
    let mut window = plans(DARKNET);
    window
        .toggle("Lock batch")
        .shows(&["width: 608 → "])
        .lacks("subdivisions: ");
    window
        .toggle("Lock resolution")
        .toggle("Lock model")
        .shows(&["Nothing fits with these locks", "smallest card"]);
    window
        .lacks("Apply plan")
        .toggle("Lock batch")
        .shows(&["subdivisions: 8 → 16"])
        .lacks("width: ");
}

#[test]
fn plans_follow_the_settings_the_gpu_and_the_config() {
    let scratch = Scratch::new();
    let mut window = Window::new(&[&darknet(&scratch)]);
    window.click("Make it fit").shows(&["its plans come here"]);
    window
        .fill("Memory size", "11GB")
        .press(Key::Enter)
        .shows(&["subdivisions: 8 → 16"]);
    window
        .nudge("Batch", Key::ArrowRight)
        .shows(&["subdivisions: 4 → 16"])
        .lacks("subdivisions: 8");
    window
        .click("Open…")
        .click(YOLOV7)
        .click("Discard changes")
        .lacks("Apply plan");
}

#[test]
fn a_run_that_fits_is_offered_room_to_grow() {
    let mut window = Window::example(DARKNET);
    window
        .nudge("Batch", Key::ArrowLeft)
        .press(Key::ArrowLeft)
        .click("Room to grow")
        .shows(&["It fits already"]);
    window
        .lacks("As it is")
        .click("Apply plan 1")
        .shows(&["Fits with", "batch 4"]);
}
