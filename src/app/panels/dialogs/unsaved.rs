//! The question before unsaved changes are lost.

use eframe::egui::{Label, Ui};

use crate::app::command::Command;
use crate::app::panels::findings;
use crate::app::state::State;
use crate::app::widgets::{bold, dialog, primary, row, weak};

pub const WIDTH: f32 = 440.0;

pub fn show(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let Some(project) = &state.project else {
        return;
    };
    ui.label(bold("Save your changes first?").heading());
    let warning = format!("They are not yet in {} or in a preset.", project.name());
    ui.add(Label::new(weak(warning)).truncate());
    ui.add_space(6.0);
    dialog::body(ui, 300.0, |ui| findings::changes(ui, project));
    let save_or_cancel = |ui: &mut Ui| {
        let save = ui
            .add_enabled(project.tuned.is_ok(), primary(ui, "Save…"))
            .accessible_name("Save first");
        if ui.memory(|memory| memory.focused().is_none()) {
            save.request_focus();
        }
        if save.clicked() {
            commands.push(Command::ShowSave);
        }
        if ui.button("Cancel").clicked() {
            commands.push(Command::CloseDialog);
        }
    };
    if row(ui, 28.0, save_or_cancel, |ui| ui.button("Discard changes")).clicked() {
        commands.push(Command::Discard);
    }
}
