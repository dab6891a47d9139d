//! Asks for what a run's files do not tell: its model, or a value that its script works out.

use eframe::egui::{Button, Grid, Label, RichText, Ui};

use crate::app::command::Command;
use crate::app::opening::{Asking, typed_path};
use crate::app::state::State;
use crate::app::widgets::{
    dialog_body, dialog_title, field, plain, primary, prose, row, section, weak,
};
use crate::document::Input;
use crate::error::Missing;

pub const ANSWER_FIELD: &str = "Answer";

pub fn dialog(
    ui: &mut Ui,
    state: &State,
    Asking {
        input,
        error,
        missing,
    }: &Asking,
    commands: &mut Vec<Command>,
) {
    let title = if matches!(missing, Missing::Model(_)) {
        "Which model is it?"
    } else {
        "What is this value?"
    };
    dialog_title(ui, title, "Cancel", commands);
    ui.add(prose(ui, &format!("{}.", error.cause), plain));
    error
        .place
        .iter()
        .for_each(|place| _ = ui.add(Label::new(weak(place.to_string()).monospace()).truncate()));
    ui.add_space(6.0);
    let answered = match missing {
        Missing::Model(families) => model(ui, state, families, commands).map(|name| Input {
            paths: [&input.paths[..], &[typed_path(&name)]].concat(),
            ..input.clone()
        }),
        Missing::Value(key) => value(ui, key).map(|value| {
            let mut input = input.clone();
            input.supplied.insert(key.clone(), value);
            input
        }),
    };
    commands.extend(answered.map(Command::OpenInput));
    ui.add_space(2.0);
    ui.label(weak(
        "The answer serves the estimate. Saving does not write it into your files.",
    ));
}

fn model(
    ui: &mut Ui,
    state: &State,
    families: &[Vec<String>],
    commands: &mut Vec<Command>,
) -> Option<String> {
    let mut chosen = None;
    section(ui, "A stock model, or one that it was fine-tuned from");
    dialog_body(ui, 360.0, |ui| {
        ui.spacing_mut().button_padding = [8.0, 4.0].into();
        Grid::new("models").spacing([6.0, 4.0]).show(ui, |ui| {
            for family in families {
                for name in family {
                    let label = RichText::new(name.trim_end_matches(".pt")).monospace();
                    if ui
                        .add(Button::new(label).min_size([108.0, 0.0].into()))
                        .clicked()
                    {
                        chosen = Some(name.clone());
                    }
                }
                ui.end_row();
            }
        });
    });
    ui.add_space(6.0);
    section(ui, "Or its own .pt or .yaml");
    let browse = |ui: &mut Ui| {
        commands.extend(
            ui.add_enabled(!state.browsing, Button::new("Browse…"))
                .clicked()
                .then_some(Command::Browse),
        );
    };
    let hint = "Drop the file on this window, or type its path or another stock name";
    let typed = row(ui, 28.0, browse, |ui| {
        field::scratch(ui, ANSWER_FIELD, hint)
    });
    field::focus_if_free(&typed.0);
    chosen.or(field::submitted(&typed).map(String::from))
}

fn value(ui: &mut Ui, key: &str) -> Option<String> {
    let mut is_clicked = false;
    let confirm = |ui: &mut Ui| is_clicked = ui.add(primary(ui, "Estimate")).clicked();
    let typed = row(ui, 28.0, confirm, |ui| {
        field::scratch(ui, ANSWER_FIELD, &format!("What {key} comes to"))
    });
    field::focus_if_free(&typed.0);
    Some(typed.1.trim().to_owned())
        .filter(|text| !text.is_empty() && (is_clicked || field::entered(&typed.0)))
}
