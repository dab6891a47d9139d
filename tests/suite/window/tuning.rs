use eframe::egui::accesskit::Role;
use eframe::egui::{Event, Key, Modifiers, PointerButton, vec2};
use egui_kittest::kittest::Queryable;

use crate::common::Scratch;
use crate::window::harness::{DARKNET, Window, YOLOV7, yolov7};

#[test]
fn arrow_keys_step_through_legal_values_until_it_fits() {
    let mut window = Window::example(DARKNET);
    window
        .nudge("Batch", Key::ArrowLeft)
        .shows(&["Fits with", "batch 4", "8 → 4"]);
    // The table still has the run as loaded beside it.
    window.shows(&["✗ ", "✓ "]);
    assert_eq!(
        window
            .nudge("Resolution", Key::ArrowRight)
            .reading("Resolution"),
        "640 × 640"
    );
    window
        .click("Reset")
        .shows(&["Out of memory by", "batch 8"])
        .lacks("→");
}

#[test]
fn a_dragged_slider_answers_before_it_is_let_go() {
    let mut window = Window::example(DARKNET);
    let track = window.0.get_by_role_and_label(Role::Slider, "Batch").rect();
    window.0.hover_at(track.center());
    window.0.drag_at(track.center());
    window.0.hover_at(track.left_center());
    window.finish().shows(&["Fits with", "batch 1 "]);
    window.0.hover_at(track.right_center());
    window.finish().shows(&["Out of memory by", "batch 64"]);
}

#[test]
fn a_tap_within_one_frame_moves_a_slider() {
    let mut window = Window::example(DARKNET);
    let pos = window
        .0
        .get_by_role_and_label(Role::Slider, "Batch")
        .rect()
        .left_center()
        + vec2(4.0, 0.0);
    window.0.hover_at(pos);
    let button = |pressed| Event::PointerButton {
        pos,
        button: PointerButton::Primary,
        pressed,
        modifiers: Modifiers::NONE,
    };
    window
        .settle()
        .0
        .input_mut()
        .events
        .extend([button(true), button(false)]);
    assert_eq!(window.settle().reading("Batch"), "1");
}

#[test]
fn a_switch_fixes_the_crowded_example() {
    Window::example(YOLOV7)
        .toggle("OTA loss")
        .shows(&["Fits with", "on → off"]);
}

#[test]
fn a_setting_that_fails_is_explained_and_can_be_taken_back() {
    let scratch = Scratch::new();
    yolov7(&scratch);
    scratch.json("preset shelves.yaml --set quad=true --batch 4 --output quad.yaml");
    let mut window = Window::new(&[&scratch.path("quad.yaml")]);
    window
        .nudge("Batch", Key::ArrowLeft)
        .shows(&["--quad joins four images"])
        .lacks("Needs ");
    assert_eq!(window.reading("Batch"), "3");
    window
        .press(Key::ArrowRight)
        .shows(&["Needs "])
        .lacks("joins four images");
}

#[test]
fn hovering_over_a_bar_explains_its_category() {
    let mut window = Window::example(DARKNET);
    let chart = window
        .0
        .get_by_label("Memory breakdown, as loaded and tuned")
        .rect();
    window.0.hover_at(chart.center() - vec2(40.0, 10.0));
    window.0.run_steps(8);
    window.shows(&["Activations · ", "Feature maps and their gradients"]);
}

#[test]
fn every_control_is_inside_the_smallest_window_or_scrolls_into_it() {
    for title in [DARKNET, YOLOV7] {
        let mut window = Window::example(title);
        let screen = window.0.ctx.content_rect();
        for role in [Role::Button, Role::CheckBox, Role::Slider] {
            for index in 0..window.0.get_all_by_role(role).count() {
                if role != Role::Button {
                    window
                        .0
                        .get_all_by_role(role)
                        .nth(index)
                        .unwrap()
                        .scroll_to_me();
                }
                let control = window.settle().0.get_all_by_role(role).nth(index).unwrap();
                assert!(screen.contains_rect(control.rect()), "{control:?}");
            }
        }
    }
}
