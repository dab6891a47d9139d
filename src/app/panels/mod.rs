//! The layout. Each panel is a function of the state that may push commands.

mod ask;
mod breakdown;
mod controls;
mod crash;
mod findings;
mod gpu;
mod header;
mod job;
mod machine;
mod menu;
mod message;
mod plans;
mod presets;
mod runs;
mod save;
mod table;
mod tabs;
mod track;
mod unsaved;
mod verdict;
mod views;
mod welcome;

use eframe::egui::{
    Align2, CentralPanel, FontId, Frame, Id, LayerId, Margin, Modal, Order, Panel, Rect,
    ScrollArea, Stroke, StrokeKind, Ui, UiBuilder, vec2,
};

pub use self::ask::ANSWER_FIELD;
pub use self::tabs::Tab;
pub use self::welcome::OPEN_FIELD;
use super::command::Command;
use super::picture;
use super::project::Project;
use super::state::{Dialog, State};
use super::theme::{self, PADDING, palette};

pub fn show(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let bar = Frame::new()
        .fill(palette(ui).panel)
        .inner_margin(Margin::symmetric(PADDING, 8));
    Panel::top("header")
        .frame(bar)
        .show(ui, |ui| header::show(ui, state, commands));
    if let (Some(message), None) = (&state.message, &state.dialog) {
        Panel::bottom("message")
            .frame(bar)
            .show(ui, |ui| message::show(ui, message, commands));
    }
    if let Some(reading) = state
        .project
        .as_ref()
        .and_then(|project| project.data.reading.as_ref())
    {
        Panel::bottom("labels")
            .frame(bar)
            .show(ui, |ui| views::data::progress(ui, reading, commands));
    }
    match &state.project {
        Some(project) => workspace(ui, state, project, commands),
        None => centre(ui, |ui| welcome::show(ui, state, commands)),
    }
    if let Some(dialog) = &state.dialog {
        modal(ui, state, dialog, commands);
    }
    if ui.input(|input| !input.raw.hovered_files.is_empty()) {
        drop_target(ui);
    }
}

fn workspace(ui: &mut Ui, state: &State, project: &Project, commands: &mut Vec<Command>) {
    // Its height is fixed, or a longer sentence would move the slider that is being dragged.
    Panel::top("verdict")
        .frame(Frame::new().fill(palette(ui).canvas))
        .exact_size(88.0)
        .show(ui, |ui| {
            verdict::show(ui, state, project, commands);
        });
    let column = Frame::new().fill(palette(ui).panel);
    let width = (ui.available_width() / 4.0).clamp(272.0, 360.0).round();
    Panel::left("controls")
        .frame(column)
        .resizable(false)
        .exact_size(width)
        .show(ui, |ui| {
            scrolled(ui, |ui| controls::show(ui, project, commands));
        });
    Panel::right("findings")
        .frame(column)
        .resizable(false)
        .exact_size(width + 32.0)
        .show(ui, |ui| {
            Panel::bottom("actions")
                .frame(column.inner_margin(PADDING))
                .show(ui, |ui| {
                    findings::actions(ui, state, commands);
                });
            // Plans open at the top, however far the notes were scrolled.
            ui.push_id(project.plans.is_some(), |ui| {
                scrolled(ui, |ui| {
                    plans::show(ui, state, project, commands);
                    findings::show(ui, project, commands);
                });
            });
        });
    if state.wants_picture {
        picture::take(ui.ctx(), middle(ui), &state.background);
    }
    centre(ui, |ui| {
        if let Some(diagnosis) = &state.crash {
            crash::show(ui, diagnosis, Some(project), commands);
        }
        let hovered = breakdown::show(ui, project);
        tabs::show(
            ui,
            &tabs::Scene {
                state,
                project,
                hovered,
            },
            commands,
        );
    });
}

fn centre(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) {
    CentralPanel::no_frame()
        .frame(Frame::new().fill(palette(ui).canvas))
        .show(ui, |ui| {
            ui.scope_builder(UiBuilder::new().max_rect(middle(ui)), |ui| {
                scrolled(ui, contents)
            });
        });
}

/// What is left of `ui`, but no wider than the eye can follow a table's row.
fn middle(ui: &Ui) -> Rect {
    let room = ui.available_rect_before_wrap();
    room.shrink2(vec2(((room.width() - 1600.0) / 2.0).max(0.0).round(), 0.0))
}

fn scrolled(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) {
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        Frame::new().inner_margin(PADDING).show(ui, contents)
    });
}

fn modal(ui: &mut Ui, state: &State, dialog: &Dialog, commands: &mut Vec<Command>) {
    // Each kind of dialog has a size of its own.
    let modal = Modal::new(Id::unique(("dialog", std::mem::discriminant(dialog))))
        .frame(Frame::window(ui.style()).inner_margin(20));
    let response = modal.show(ui.ctx(), |ui| {
        ui.set_width(if matches!(dialog, Dialog::Unsaved) {
            unsaved::WIDTH
        } else {
            welcome::WIDTH
        });
        match dialog {
            Dialog::Open => welcome::dialog(ui, state, commands),
            Dialog::Paste => crash::dialog(ui, commands),
            Dialog::Runs(choice) => runs::dialog(ui, choice, commands),
            Dialog::Ask(asking) => ask::dialog(ui, state, asking, commands),
            Dialog::Save(saving) => save::show(ui, state, saving, commands),
            Dialog::Presets(shelf) => presets::show(ui, state, shelf, commands),
            Dialog::Shortcuts => menu::shortcuts(ui, commands),
            Dialog::Unsaved => state
                .project
                .iter()
                .for_each(|project| unsaved::show(ui, project, commands)),
        }
        if let Some(message) = &state.message {
            message::show(ui, message, commands);
        }
    });
    commands.extend(response.should_close().then_some(Command::CloseDialog));
}

fn drop_target(ui: &Ui) {
    let (palette, rect) = (palette(ui), ui.ctx().content_rect());
    let painter = ui
        .ctx()
        .layer_painter(LayerId::new(Order::Tooltip, Id::unique("drop target")));
    painter.rect_filled(rect, 0, palette.canvas);
    painter.rect(
        rect.shrink(16.0),
        12,
        theme::tint(palette.accent),
        Stroke::new(2.0, palette.accent),
        StrokeKind::Inside,
    );
    painter.text(
        rect.center(),
        Align2::CENTER_CENTER,
        "Drop to open",
        FontId::proportional(26.0),
        palette.text,
    );
}
