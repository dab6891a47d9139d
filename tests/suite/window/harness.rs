//! The real app without a screen, read through its accessibility tree.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use eframe::egui::accesskit::Role;
use eframe::egui::{ColorImage, DroppedFile, Event, Key, Modifiers, ViewportCommand, ViewportId};
use egui_kittest::kittest::{NodeT, Queryable};
use egui_kittest::{Harness, Node};
use vramtune::app::App;
use vramtune::device::Machine;

use crate::common::{Scratch, assert_contains};
use crate::window::canvas::Canvas;

pub const DARKNET: &str = "Darknet with random=1";
pub const YOLOV7: &str = "YOLOv7 on crowded images";
pub const VIEWS: &[&str] = &[
    "Summary", "Timeline", "Layers", "Map", "Cards", "Data", "Machine",
];

/// The config inside a shipped preset, as a file in `scratch`.
pub fn unpack(preset: &str, scratch: &Scratch, name: &str) -> PathBuf {
    let text = fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("presets")
            .join(preset),
    )
    .unwrap();
    let preset: serde_yaml::Value = serde_yaml::from_str(&text).unwrap();
    scratch.write(name, preset["files"][0]["text"].as_str().unwrap())
}

pub fn darknet(scratch: &Scratch) -> PathBuf {
    unpack("darknet-random.yaml", scratch, "site.cfg")
}

pub fn yolov7(scratch: &Scratch) -> PathBuf {
    unpack("yolov7-crowded.yaml", scratch, "shelves.yaml")
}

pub fn hyp(scratch: &Scratch, loss_ota: &str) -> PathBuf {
    scratch.write(
        "hyp.yaml",
        format!("lr0: 0.01\nanchor_t: 4.0\nloss_ota: {loss_ota}\n"),
    )
}

#[derive(Debug)]
struct Dropped(PathBuf);

impl DroppedFile for Dropped {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        fs::read(&self.0).map_err(|error| error.to_string())
    }
}

pub struct Window(pub Harness<'static, App>, Canvas);

impl Window {
    /// At its smallest size, on a machine with no GPU.
    pub fn new(paths: &[&Path]) -> Self {
        Self::on(Machine::default, paths)
    }

    pub fn on(survey: fn() -> Machine, paths: &[&Path]) -> Self {
        Self::start(survey, None, paths)
    }

    /// It remembers things in the same folder as `scratch`'s commands do.
    pub fn at_home(scratch: &Scratch, paths: &[&Path]) -> Self {
        Self::start(Machine::default, Some(scratch.path("home")), paths)
    }

    fn start(survey: fn() -> Machine, home: Option<PathBuf>, paths: &[&Path]) -> Self {
        let paths = paths.iter().map(PathBuf::from).collect();
        let canvas = Canvas::default();
        let builder = Harness::builder()
            .renderer(canvas.clone())
            .with_size([1024.0, 640.0])
            .with_max_steps(40);
        let mut theme = None;
        let harness = builder.build_eframe(|creation| {
            let app = App::new(&creation.egui_ctx, paths, survey).with_home(home);
            theme = Some(creation.egui_ctx.theme());
            app
        });
        // The harness sets a theme of its own over the app's.
        harness.ctx.set_theme(theme.unwrap());
        let mut window = Self(harness, canvas);
        window.settle();
        window
    }

    pub fn example(title: &str) -> Self {
        let mut window = Self::new(&[]);
        window.click(title);
        window
    }

    pub fn drop(&mut self, paths: &[&Path]) -> &mut Self {
        self.0
            .input_mut()
            .dropped_files
            .extend(paths.iter().map(|path| Arc::new(Dropped(path.into())) as _));
        self.settle()
    }

    pub fn button<'a>(&'a self, name: &'a str) -> Node<'a> {
        self.0.get_by_role_and_label(Role::Button, name)
    }

    pub fn click(&mut self, button: &str) -> &mut Self {
        self.button(button).click();
        self.settle()
    }

    pub fn toggle(&mut self, switch: &str) -> &mut Self {
        self.0
            .get_by_role_and_label(Role::CheckBox, switch)
            .scroll_to_me();
        self.settle()
            .0
            .get_by_role_and_label(Role::CheckBox, switch)
            .click();
        self.settle()
    }

    /// Presses `key` on a slider.
    pub fn nudge(&mut self, slider: &str, key: Key) -> &mut Self {
        self.0.get_by_role_and_label(Role::Slider, slider).focus();
        self.settle().press(key)
    }

    pub fn reading(&self, slider: &str) -> String {
        self.0
            .get_by_role_and_label(Role::Slider, slider)
            .value()
            .unwrap()
    }

    pub fn focus(&mut self, field: &str) -> &mut Self {
        self.0.get_by_role_and_label(Role::TextInput, field).focus();
        self.settle()
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.0.event(Event::Paste(text.into()));
        self.settle()
    }

    /// Presses `key` with Ctrl.
    pub fn command(&mut self, key: Key) -> &mut Self {
        self.0.key_press_modifiers(Modifiers::COMMAND, key);
        self.settle()
    }

    /// Replaces a field's text.
    pub fn fill(&mut self, field: &str, text: impl AsRef<Path>) -> &mut Self {
        self.focus(field).command(Key::A);
        self.0
            .get_by_role_and_label(Role::TextInput, field)
            .type_text(text.as_ref().to_str().unwrap());
        self.settle()
    }

    pub fn press(&mut self, key: Key) -> &mut Self {
        self.0.key_press(key);
        self.settle()
    }

    /// Waits for work in the background. Fails if the window keeps asking to be painted.
    pub fn settle(&mut self) -> &mut Self {
        self.0.run();
        while [
            "Asking the driver…",
            "Reading…",
            "Searching…",
            "Estimating…",
        ]
        .iter()
        .any(|sign| self.text().contains(sign))
        {
            sleep(Duration::from_millis(20));
            self.0.run();
        }
        self
    }

    /// Waits for news from a thread that shows no sign of its work.
    #[track_caller]
    pub fn awaits(&mut self, part: &str) -> &mut Self {
        for _ in 0..300 {
            if self.settle().text().contains(part) {
                break;
            }
            sleep(Duration::from_millis(100));
        }
        self.shows(&[part])
    }

    /// What the last frame asked of the desktop.
    pub fn asked(&self) -> Vec<ViewportCommand> {
        self.0.output().viewport_output[&ViewportId::ROOT]
            .commands
            .clone()
    }

    pub fn picture(&self) -> ColorImage {
        self.1.paint(&self.0.ctx, self.0.output())
    }

    /// Also waits for what the views and the sliders' tracks work out.
    pub fn finish(&mut self) -> &mut Self {
        while self
            .settle()
            .0
            .root()
            .children_recursive()
            .any(|node| node.accesskit_node().data().is_busy())
        {
            sleep(Duration::from_millis(50));
        }
        self
    }

    /// Every name and value on show, one a line.
    pub fn text(&self) -> String {
        let nodes = self
            .0
            .root()
            .children_recursive()
            .map(|node| node.accesskit_node());
        let nodes = nodes.filter(|node| node.role() != Role::TextRun);
        nodes
            .flat_map(|node| [node.label(), node.value()])
            .flatten()
            .collect::<Vec<_>>()
            .join("\n")
    }

    #[track_caller]
    pub fn shows(&mut self, parts: &[&str]) -> &mut Self {
        assert_contains(&self.text(), parts);
        self
    }

    #[track_caller]
    pub fn lacks(&mut self, part: &str) -> &mut Self {
        assert!(
            !self.text().contains(part),
            "`{part}` is in: {}",
            self.text()
        );
        self
    }
}
