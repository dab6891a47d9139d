//! The top bar: the menu, what is open, and on which GPU.

use eframe::egui::{Button, Label, Ui};

use super::{gpu, menu, runs};
use crate::app::NAME;
use crate::app::actions::{EXPLAIN, OPEN, OTHER_THEME, PRESETS};
use crate::app::command::Command;
use crate::app::state::State;
use crate::app::widgets::{bold, row, weak};

pub fn show(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let right = |ui: &mut Ui| {
        OTHER_THEME.show(ui, Button::new("☼"), state, commands);
        gpu::show(ui, state, commands);
        if state.reading {
            ui.label(weak("Reading…"));
        }
    };
    let asked = row(ui, 28.0, right, |ui| {
        let mut commands = Vec::new();
        (
            ui.spacing_mut().item_spacing.x,
            ui.spacing_mut().button_padding.x,
        ) = (0.0, 8.0);
        menu::show(ui, state, &mut commands);
        // The empty window offers the first two itself.
        for action in &[OPEN, EXPLAIN, PRESETS][if state.project.is_some() { 0 } else { 2 }..] {
            action.show(
                ui,
                Button::new(action.label).frame_when_inactive(false),
                state,
                &mut commands,
            );
        }
        ui.spacing_mut().item_spacing.x = 8.0;
        ui.separator();
        commands.extend(runs::button(ui, state));
        title(ui, state);
        commands
    });
    commands.extend(asked);
}

fn title(ui: &mut Ui, state: &State) {
    let Some(project) = &state.project else {
        ui.label(bold(NAME).size(14.0));
        return;
    };
    let (dot, unsaved) = if project.is_unsaved() {
        ("• ", "\nIt has unsaved changes")
    } else {
        ("", "")
    };
    let name = Label::new(bold(format!("{dot}{}", project.name())).size(14.0)).truncate();
    let (path, trainer) = (
        project
            .document
            .command()
            .map_or(project.document.path().to_string_lossy(), Into::into),
        project.document.trainer().name,
    );
    ui.add(name.show_tooltip_when_elided(false))
        .on_hover_text(format!("{path}\n{trainer}{unsaved}"));
    // In less room, what is left of it tells nothing.
    if ui.available_width() >= 48.0 {
        ui.add(Label::new(weak(trainer)).truncate());
    }
}
