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
        Message::Done(_) | Message::Saved { .. } => palette(ui).good,
    };
    callout(ui, colour, |ui| {
        ui.horizontal_top(|ui| {
            ui.vertical(|ui| text(ui, message));
            widgets::row(ui, 28.0, |ui| buttons(ui, message, commands), |_| ());
        });
    });
}

fn text(ui: &mut Ui, message: &Message) {
    let room_for_buttons = match message {
        Message::Saved { .. } => 220.0,
        _ => 90.0,
    };
    ui.set_width(ui.available_width() - room_for_buttons);
    ui.add_space(5.0);
    let text = match message {
        Message::Failed(error) => return widgets::error(ui, error),
        Message::Warned(text) => format!("⚠ {text}"),
        Message::Hint(text) => text.to_string(),
        Message::Done(text) | Message::Saved { text, .. } => format!("✓ {text}"),
    };
    ui.label(text);
}

fn buttons(ui: &mut Ui, message: &Message, commands: &mut Vec<Command>) {
    if ui.button("Dismiss").clicked() {
        commands.push(Command::Dismiss);
    }
    if let Message::Saved { command, .. } = message
        && copy_button(ui, "Copy command")
    {
        ui.ctx().copy_text(command.clone());
    }
}
