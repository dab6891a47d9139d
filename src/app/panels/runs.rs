//! The choice among the training runs of a notebook or a script.

use eframe::egui::{Button, RichText, Ui, vec2};

use crate::app::command::Command;
use crate::app::opening::Runs;
use crate::app::state::State;
use crate::app::widgets::{dialog_body, dialog_title, weak};
use crate::document::Input;

pub fn dialog(ui: &mut Ui, Runs { input, lines }: &Runs, commands: &mut Vec<Command>) {
    dialog_title(ui, "Choose a run", "Cancel", commands);
    ui.label(weak(format!(
        "{} training runs start here. Saving edits the one that you choose.",
        lines.len()
    )));
    ui.add_space(6.0);
    dialog_body(ui, 220.0, |ui| {
        for (number, line) in (1..).zip(lines) {
            let button = Button::new(RichText::new(format!("{number}. {line}")).monospace())
                .right_text("")
                .wrap();
            let button = button
                .selected(input.run == Some(number))
                .min_size(vec2(ui.available_width(), 32.0));
            if ui
                .add(button)
                .accessible_name(format!("Run {number}"))
                .clicked()
            {
                commands.push(Command::OpenInput(Input {
                    run: Some(number),
                    ..input.clone()
                }));
            }
        }
    });
}

/// Leads back to the choice.
pub fn button(ui: &mut Ui, state: &State) -> Option<Command> {
    let Runs { input, lines } = state.runs.as_ref()?;
    let button =
        Button::new(format!("Run {} of {}…", input.run?, lines.len())).frame_when_inactive(false);
    ui.add(button)
        .on_hover_text("Choose another training run of this file")
        .clicked()
        .then_some(Command::ShowRuns)
}
