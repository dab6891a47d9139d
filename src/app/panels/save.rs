//! What a save would write, shown before anything is.

use eframe::egui::{Frame, Label, Response, RichText, Ui};

use crate::app::command::{Command, Copied};
use crate::app::saving::{Preview, Saved, Saving};
use crate::app::shelf;
use crate::app::state::State;
use crate::app::theme::{self, palette};
use crate::app::widgets::{
    self, bold, callout, copy_button, dialog_body, field, mark, primary, row, section, weak,
};
use crate::document::Draft;

/// The height of what lies round the preview, and of a message under it.
const SURROUND: f32 = 290.0;
const MESSAGE: f32 = 90.0;

pub fn show(ui: &mut Ui, state: &State, saving: &Saving, commands: &mut Vec<Command>) {
    let gives_command = saving.what == Saved::Config
        && state
            .project
            .as_ref()
            .is_some_and(|project| project.document.gives_command());
    let (title, meaning) = match saving.what {
        Saved::Config if gives_command => ("The tuned command", None),
        Saved::Config => ("Save the tuned config", None),
        Saved::Preset => (
            "Save a preset",
            Some(
                "A preset keeps the config, these settings and this GPU. Open it like any config.",
            ),
        ),
        Saved::Picture(_) => (
            "Export the chart",
            Some("The picture is the middle of the window, as it was on show."),
        ),
    };
    ui.label(bold(title).heading());
    if let Some(meaning) = meaning {
        ui.label(weak(meaning));
    } else if let Some(Ok(answer)) = state.project.as_ref().map(|project| &project.tuned) {
        let (sign, colour) = mark(ui, answer.estimate.verdict);
        ui.colored_label(colour, format!("{sign} {}", answer.summary));
    }
    ui.add_space(6.0);

    let path = (!gives_command).then(|| output(ui, saving, ("Save as", ""), commands));
    dialog_body(
        ui,
        SURROUND
            + if state.message.is_some() {
                MESSAGE
            } else {
                0.0
            },
        |ui| match &saving.preview {
            Ok(Preview {
                draft: Some(draft),
                diff,
                ..
            }) => details(ui, draft, diff),
            Ok(_) => {}
            Err(error) => callout(ui, palette(ui).bad, |ui| widgets::error(ui, error)),
        },
    );
    let path = path.unwrap_or_else(|| {
        ui.add_space(6.0);
        output(
            ui,
            saving,
            ("Keep it in a file too", "Optional, such as train.sh"),
            commands,
        )
    });
    let preview = saving.preview.as_ref().ok();
    preview.into_iter().for_each(|preview| files(ui, preview));

    ui.add_space(6.0);
    let (writes, replaces) = (
        preview.is_some_and(|it| !it.files.is_empty()),
        preview.is_some_and(Preview::replaces),
    );
    let has_command = preview.and_then(Preview::command).is_some();
    let has_diff = preview.is_some_and(|preview| !preview.diff.is_empty());
    let buttons = |ui: &mut Ui| {
        if has_command && !writes {
            let copies = ui.add(primary(ui, "Copy command")).clicked() || field::entered(&path);
            commands.extend(copies.then_some(Command::Save));
        } else {
            let button = if replaces {
                primary(ui, "Replace").fill(palette(ui).bad)
            } else {
                primary(ui, "Save")
            };
            // Enter never replaces a file: that takes the button which says so.
            let confirmed = ui.add_enabled(writes, button).clicked()
                || writes && !replaces && field::entered(&path);
            commands.extend(confirmed.then_some(Command::Save));
        }
        commands.extend(
            ui.button(if writes { "Cancel" } else { "Close" })
                .clicked()
                .then_some(Command::CloseDialog),
        );
    };
    let copied = row(ui, 28.0, buttons, |ui| {
        let command =
            (has_command && writes && copy_button(ui, "Copy command")).then_some(Copied::Command);
        let diff = (has_diff && copy_button(ui, "Copy diff")).then_some(Copied::Diff);
        if saving.what == Saved::Preset && ui.button("Keep in the library instead…").clicked() {
            return Some(Command::Shelf(shelf::Command::Show));
        }
        command.or(diff).map(Command::Copy)
    });
    commands.extend(copied);
}

fn output(
    ui: &mut Ui,
    saving: &Saving,
    (title, hint): (&str, &str),
    commands: &mut Vec<Command>,
) -> Response {
    section(ui, title);
    let mut output = saving.output.clone();
    let path = field::plain(ui, "Output path", hint, &mut output);
    commands.extend(path.changed().then_some(Command::SetOutput(output)));
    field::focus_if_free(&path);
    path
}

fn details(ui: &mut Ui, draft: &Draft, diff: &str) {
    if !draft.changes.is_empty() {
        ui.add_space(6.0);
        section(ui, "Changes");
    }
    for change in &draft.changes {
        ui.horizontal_wrapped(|ui| {
            ui.monospace(&change.key);
            ui.label(bold(format!(
                "{} → {}",
                change.from.as_deref().unwrap_or("unset"),
                change.to
            )));
            ui.label(weak(&change.reason));
        });
    }
    if !diff.is_empty() {
        let colours = palette(ui);
        code(ui, "Diff", |ui| {
            for line in diff.lines() {
                let colour = match line.as_bytes() {
                    [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] | [b'@', ..] => colours.weak,
                    [b'+', ..] => colours.good,
                    [b'-', ..] => colours.bad,
                    _ => colours.text,
                };
                code_line(ui, RichText::new(line).color(colour));
            }
        });
    }
    if let Some(command) = &draft.command {
        code(ui, "Train with this", |ui| {
            code_line(ui, RichText::new(command))
        });
    }
    for warning in &draft.warnings {
        ui.add_space(6.0);
        ui.label(bold(warning));
    }
}

fn code(ui: &mut Ui, title: &str, lines: impl FnOnce(&mut Ui)) {
    ui.add_space(6.0);
    section(ui, title);
    Frame::new()
        .fill(palette(ui).canvas)
        .corner_radius(theme::RADIUS)
        .inner_margin(10)
        .show(ui, |ui| {
            ui.set_width(ui.available_width());
            ui.spacing_mut().item_spacing.y = 2.0;
            lines(ui);
        });
}

fn code_line(ui: &mut Ui, text: RichText) {
    ui.add(Label::new(text.monospace()).selectable(true));
}

fn files(ui: &mut Ui, preview: &Preview) {
    ui.add_space(4.0);
    for (path, exists) in &preview.files {
        let text = match exists {
            true => bold(format!("⚠ Replaces the existing file {}", path.display()))
                .color(palette(ui).bad),
            false => weak(format!("Creates {}", path.display())),
        };
        ui.add(Label::new(text).truncate());
    }
    if preview.files.is_empty() {
        let rest = if preview.command().is_some() {
            " The command holds the settings."
        } else {
            ""
        };
        ui.label(weak(format!("No file needs to change.{rest}")));
    }
}
