//! The layout. Each panel is a function of the state that may push commands.

mod breakdown;
mod controls;
mod crash;
mod dialogs;
mod findings;
mod gpu;
mod header;
mod menu;
mod message;
mod plans;
mod tabs;
mod track;
mod verdict;
mod views;
mod welcome;

use eframe::egui::{
    Align2, CentralPanel, FontId, Frame, Id, LayerId, Margin, Order, Panel, Rect, ScrollArea,
    Stroke, StrokeKind, Ui, UiBuilder, vec2,
};

use self::views::Scene;
use super::command::Command;
use super::open_project::OpenProject;
use super::picture;
use super::state::State;
use super::theme::{self, PADDING, palette};

/// In a wider view, the eye could not follow a table's row.
const WIDEST_VIEW: f32 = 1600.0;

pub fn show(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let bar = Frame::new()
        .fill(palette(ui).panel)
        .inner_margin(Margin::symmetric(PADDING, 8));
    Panel::top("header")
        .frame(bar)
        .show(ui, |ui| header::show(ui, state, commands));
    // A dialog shows the message itself.
    if let Some(message) = &state.screen.message
        && state.screen.dialog.is_none()
    {
        Panel::bottom("message")
            .frame(bar)
            .show(ui, |ui| message::show(ui, message, commands));
    }
    if let Some(project) = &state.project
        && let Some(reading) = &project.labels.reading
    {
        Panel::bottom("labels")
            .frame(bar)
            .show(ui, |ui| views::data::progress(ui, reading, commands));
    }
    match &state.project {
        Some(project) => workspace(ui, state, project, commands),
        None => centre(ui, |ui| welcome::show(ui, state, commands)),
    }
    if let Some(dialog) = &state.screen.dialog {
        dialogs::show(ui, state, dialog, commands);
    }
    if ui.input(|input| !input.raw.hovered_files.is_empty()) {
        drop_target(ui);
    }
}

fn workspace(ui: &mut Ui, state: &State, project: &OpenProject, commands: &mut Vec<Command>) {
    // Its height is fixed, or a longer sentence would move the slider that is being dragged.
    Panel::top("verdict")
        .frame(Frame::new().fill(palette(ui).canvas))
        .exact_size(88.0)
        .show(ui, |ui| verdict::show(ui, state, project, commands));
    let column = Frame::new().fill(palette(ui).panel);
    let width = (ui.available_width() / 4.0).clamp(272.0, 360.0).round();
    Panel::left("controls")
        .frame(column)
        .resizable(false)
        .exact_size(width)
        .show(ui, |ui| {
            scrolled(ui, |ui| controls::show(ui, state, project, commands));
        });
    Panel::right("findings")
        .frame(column)
        .resizable(false)
        .exact_size(width + 32.0)
        .show(ui, |ui| right_column(ui, state, project, commands));
    if state.screen.wants_picture {
        picture::take(ui.ctx(), middle(ui), &state.background);
    }
    centre(ui, |ui| {
        if let Some(diagnosis) = &state.crash {
            crash::show(ui, diagnosis, Some(project), commands);
        }
        let hovered = breakdown::show(ui, project);
        let scene = Scene {
            state,
            project,
            hovered,
        };
        tabs::show(ui, scene, commands);
    });
}

fn right_column(ui: &mut Ui, state: &State, project: &OpenProject, commands: &mut Vec<Command>) {
    Panel::bottom("actions")
        .frame(Frame::new().fill(palette(ui).panel).inner_margin(PADDING))
        .show(ui, |ui| findings::actions(ui, state, commands));
    // With another id, plans open at the top, however far the notes were scrolled.
    ui.push_id(project.plans.is_some(), |ui| {
        scrolled(ui, |ui| {
            plans::show(ui, state, project, commands);
            findings::show(ui, project, commands);
        });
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

/// What is left of `ui`, up to the widest view.
fn middle(ui: &Ui) -> Rect {
    let room = ui.available_rect_before_wrap();
    room.shrink2(vec2(
        ((room.width() - WIDEST_VIEW) / 2.0).max(0.0).round(),
        0.0,
    ))
}

fn scrolled(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) {
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        Frame::new().inner_margin(PADDING).show(ui, contents)
    });
}

fn drop_target(ui: &Ui) {
    let palette = palette(ui);
    let rect = ui.ctx().content_rect();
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
