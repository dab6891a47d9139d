use eframe::egui::{Key, Theme};

use crate::common::{Scratch, assert_contains};
use crate::window::harness::{DARKNET, Window, darknet, hyp, yolov7};

#[test]
fn the_theme_the_chosen_gpu_and_recent_files_come_back() {
    let scratch = Scratch::new();
    let mut window = Window::at_home(&scratch, &[&yolov7(&scratch)]);
    window.drop(&[&hyp(&scratch, "0")]).click("Switch theme");
    window
        .click("Choose a GPU")
        .fill("Search the catalogue", "4090")
        .press(Key::Enter);
    // A preset's GPU is not the user's choice.
    window.click("Open…").click(DARKNET).shows(&["RTX 2080 Ti"]);
    drop(window);

    let mut window = Window::at_home(&scratch, &[]);
    assert_eq!(window.0.ctx.theme(), Theme::Light);
    window.shows(&["RTX 4090"]).lacks("Open shelves.yaml again");
    window
        .click("Open shelves.yaml + hyp.yaml again")
        .toggle("OTA loss")
        .shows(&["off → on"]);
}

#[test]
fn two_windows_lose_nothing_of_each_other() {
    let scratch = Scratch::new();
    let mut first = Window::at_home(&scratch, &[]);
    let mut second = Window::at_home(&scratch, &[]);
    first.drop(&[&darknet(&scratch)]).click("Switch theme");
    second.drop(&[&yolov7(&scratch)]);
    drop((first, second));
    assert_contains(
        &scratch.read("home/window.yaml"),
        &["vramtune_window: 1", "light", "site.cfg", "shelves.yaml"],
    );
}

#[test]
fn a_damaged_or_newer_file_is_reported_and_left_intact() {
    for (text, fault) in [
        ("vramtune_window: 2\n", "version 2"),
        ("vramtune_window: 1\ntheme: mauve\n", "mauve"),
    ] {
        let scratch = Scratch::with("home/window.yaml", text);
        let mut window = Window::at_home(&scratch, &[]);
        window
            .shows(&["window.yaml", fault])
            .drop(&[&darknet(&scratch)])
            .click("Switch theme")
            .shows(&["site.cfg"]);
        drop(window);
        assert_eq!(scratch.read("home/window.yaml"), text);
    }
}

#[test]
fn a_home_that_cannot_be_written_to_stops_nothing() {
    let scratch = Scratch::with("home", "a file in the folder's place");
    Window::at_home(&scratch, &[&darknet(&scratch)])
        .awaits("VRAMTUNE_HOME")
        .shows(&["batch 8"]);
}
