//! The outcome of the last thing that the user did.

use eframe::egui::Ui;

use crate::app::command::Command;
use crate::app::state::Message;
use crate::app::theme::palette;
use crate::app::widgets::{self, callout, copy_button};

pub fn show(ui: &mut Ui, message: &Message, commands: &mut Vec<Command>) {
    let colour = match message {
        Message::Failed(_) => palette(ui).bad,
        Message::Warned(_) => palette(ui).caution,
        Message::Hint(_) => palette(ui).accent,
        Message::Done(..) => palette(ui).good,
    };
    callout(ui, colour, |ui| {
        ui.horizontal_top(|ui| {
            ui.vertical(|ui| {
                let buttons = if matches!(message, Message::Done(_, Some(_))) {
                    220.0
                } else {
                    90.0
                };
                ui.set_width(ui.available_width() - buttons);
                ui.add_space(5.0);
                match message {
                    Message::Failed(error) => widgets::error(ui, error),
                    Message::Warned(text) => _ = ui.label(format!("⚠ {text}")),
                    Message::Hint(text) => _ = ui.label(*text),
                    Message::Done(text, _) => _ = ui.label(format!("✓ {text}")),
                }
            });
            let buttons = |ui: &mut Ui| {
                commands.extend(ui.button("Dismiss").clicked().then_some(Command::Dismiss));
                if let Message::Done(_, Some(command)) = message
                    && copy_button(ui, "Copy command")
                {
                    ui.ctx().copy_text(command.clone());
                }
            };
            widgets::row(ui, 28.0, buttons, |_| ());
        });
    });
}
