//! The question before unsaved changes are lost.

use eframe::egui::{Label, Ui};

use super::findings;
use crate::app::command::Command;
use crate::app::project::Project;
use crate::app::widgets::{bold, dialog_body, primary, row, weak};

pub const WIDTH: f32 = 440.0;

pub fn show(ui: &mut Ui, project: &Project, commands: &mut Vec<Command>) {
    ui.label(bold("Save your changes first?").heading());
    ui.add(
        Label::new(weak(format!(
            "They are not yet in {} or in a preset.",
            project.name()
        )))
        .truncate(),
    );
    ui.add_space(6.0);
    dialog_body(ui, 300.0, |ui| findings::changes(ui, project));
    let (mut save, mut cancel) = (false, false);
    let right = |ui: &mut Ui| {
        let button = ui
            .add_enabled(project.tuned.is_ok(), primary(ui, "Save…"))
            .accessible_name("Save first");
        if ui.memory(|memory| memory.focused().is_none()) {
            button.request_focus();
        }
        (save, cancel) = (button.clicked(), ui.button("Cancel").clicked());
    };
    let discard = row(ui, 28.0, right, |ui| ui.button("Discard changes").clicked());
    let answers = [
        (save, Command::ShowSave),
        (cancel, Command::CloseDialog),
        (discard, Command::Discard),
    ];
    commands.extend(
        answers
            .into_iter()
            .filter_map(|(chosen, command)| chosen.then_some(command)),
    );
}
