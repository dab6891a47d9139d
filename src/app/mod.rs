//! The window. Panels read the `State` and emit `Command`s, and `State::apply` alone acts on them.

mod actions;
mod background;
mod command;
mod data;
mod icon;
mod opening;
mod panels;
mod picture;
mod project;
mod remembered;
mod saving;
mod shelf;
mod state;
mod theme;
mod viewport;
mod views;
mod widgets;

use std::path::PathBuf;

use eframe::egui::{Context, Ui, ViewportCommand};

use self::command::Command;
use self::remembered::Preferences;
use self::state::State;
use self::viewport::Viewport;
use crate::device::Machine;
use crate::error::{Error, Result};
use crate::storage;

const NAME: &str = "vramtune";

/// Opens the window on `paths`, and returns when it closes.
pub fn open(paths: Vec<PathBuf>) -> Result<()> {
    let home = storage::home();
    // The window reports a damaged file once it is there.
    let preferences = home
        .as_deref()
        .and_then(|home| Preferences::read(home).ok())
        .unwrap_or_default();
    let options = eframe::NativeOptions {
        viewport: viewport::builder(&preferences),
        renderer: eframe::Renderer::Glow,
        #[cfg(target_os = "linux")]
        event_loop_builder: Some(Box::new(|builder| {
            if is_set("DISPLAY") {
                winit::platform::x11::EventLoopBuilderExtX11::with_x11(builder);
            }
        })),
        ..Default::default()
    };
    let create = |creation: &eframe::CreationContext<'_>| {
        Ok(Box::new(App::new(&creation.egui_ctx, paths, Machine::survey).with_home(home)) as _)
    };
    eframe::run_native(NAME, options, Box::new(create)).map_err(|error| {
        let cause = match error {
            eframe::Error::WinitEventLoop(_) => "There is no display to open the window on".into(),
            error => format!("Cannot open the window: {error}"),
        };
        Error::new(
            cause,
            "Use the command line: `vramtune estimate CONFIG`. `vramtune --help` lists the rest",
        )
    })
}

/// winit gets no drops from Wayland itself. It does through XWayland, so that is used wherever it runs.
fn takes_drops() -> bool {
    is_set("DISPLAY") || !is_set("WAYLAND_DISPLAY")
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}

pub struct App {
    state: State,
    title: String,
    viewport: Viewport,
}

impl App {
    /// `survey` finds the local GPUs. It runs on another thread.
    pub fn new(ctx: &Context, paths: Vec<PathBuf>, survey: fn() -> Machine) -> Self {
        theme::install(ctx);
        // Zoom is one of the actions.
        ctx.options_mut(|options| options.zoom_with_keyboard = false);
        let mut state = State::new(ctx, survey);
        state.apply(Command::Open(paths));
        state.apply(Command::Survey);
        Self {
            state,
            title: NAME.into(),
            viewport: Viewport::default(),
        }
    }

    /// Without this folder for saved state, it remembers nothing and has no preset library.
    pub fn with_home(mut self, home: Option<PathBuf>) -> Self {
        home.into_iter()
            .for_each(|home| self.state.apply(Command::SettleIn(home)));
        self
    }

    fn retitle(&mut self, ctx: &Context) {
        let dot = if self.state.has_unsaved() { "• " } else { "" };
        let name = self
            .state
            .project
            .as_ref()
            .map(|project| format!("{dot}{} · ", project.name()));
        let title = name.unwrap_or_default() + NAME;
        if title != self.title {
            ctx.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
    }
}

impl eframe::App for App {
    /// Runs for a minimised window too, which can be closed from the task bar.
    fn logic(&mut self, ctx: &Context, _: &mut eframe::Frame) {
        if ctx.input(|input| input.viewport().close_requested()) && self.state.has_unsaved() {
            for command in [
                ViewportCommand::CancelClose,
                ViewportCommand::Minimized(false),
                ViewportCommand::Focus,
            ] {
                ctx.send_viewport_cmd(command);
            }
            self.state.apply(Command::Quit);
        }
    }

    fn on_exit(&mut self, _: Option<&eframe::glow::Context>) {
        self.viewport.remember(&mut self.state.remembered);
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        // Before drawing, so that a click acts on what it was aimed at.
        self.state.catch_up();
        self.viewport.follow(ui.ctx(), &self.state.remembered.now);
        let mut commands = Vec::new();
        // A text field keeps its own paste and undo.
        let is_typing = ui.ctx().text_edit_focused();
        let pressed = ui.input_mut(|input| {
            commands.extend(widgets::field::take_paste(input, |_| !is_typing).map(Command::Paste));
            let dropped: Vec<_> = input
                .raw
                .dropped_files
                .drain(..)
                .map(|file| file.path().to_owned())
                .collect();
            commands.extend((!dropped.is_empty()).then_some(Command::Open(dropped)));
            actions::pressed(input, is_typing)
        });
        commands.extend(
            pressed
                .into_iter()
                .filter_map(|action| (action.command)(&self.state)),
        );
        self.state
            .project
            .iter_mut()
            .for_each(|project| project.follow_drag(ui));
        panels::show(ui, &self.state, &mut commands);
        self.state.wants_picture = false;
        for command in commands {
            self.state.apply(command);
            ui.ctx().request_repaint();
        }
        self.retitle(ui.ctx());
    }
}
