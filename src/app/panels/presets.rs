//! The preset library, and two of its presets side by side.

use eframe::egui::{Align, Button, Checkbox, Label, Layout, RichText, Shape, Ui, vec2};

use crate::app::command::Command as Any;
use crate::app::shelf::{Command, Entry, Question, Shelf};
use crate::app::state::State;
use crate::app::theme::{self, palette};
use crate::app::widgets::{
    bold, callout, dialog_body, dialog_title, field, mark, primary, row, section, weak,
};
use crate::document::Comparison;

const NAME_FIELD: &str = "Preset name";

pub fn show(ui: &mut Ui, state: &State, shelf: &Shelf, commands: &mut Vec<Any>) {
    let mut own = Vec::new();
    if let Some((titles, rows)) = &shelf.comparison {
        let id = ui.make_persistent_id("all rows");
        let mut all = ui.data(|data| data.get_temp(id)).unwrap_or(false);
        let back = |ui: &mut Ui| {
            own.extend(ui.button("Back").clicked().then_some(Command::Back));
            ui.checkbox(&mut all, "Show what is the same");
        };
        row(ui, 28.0, back, |ui| {
            ui.label(bold("Side by side").heading())
        });
        ui.data_mut(|data| data.insert_temp(id, all));
        comparison(
            ui,
            titles,
            rows.iter().filter(|row| all || row.differs()).collect(),
        );
    } else {
        dialog_title(ui, "Presets", "Close", commands);
        library(ui, state, shelf, &mut own);
    }
    commands.extend(own.into_iter().map(Any::Shelf));
}

fn library(ui: &mut Ui, state: &State, shelf: &Shelf, commands: &mut Vec<Command>) {
    ui.label(weak("A preset keeps a config, its settings and its GPU. Its settings apply to other configs too."));
    ui.add_space(4.0);
    if state
        .project
        .as_ref()
        .is_some_and(|project| project.tuned.is_ok())
    {
        keep(ui, shelf, commands);
        ui.add_space(4.0);
    }
    dialog_body(ui, 340.0, |ui| {
        for (at, entry) in shelf.entries.iter().enumerate() {
            let colour = if shelf.ticked.contains(&at) {
                palette(ui).accent
            } else {
                palette(ui).weak
            };
            ui.push_id(&entry.name, |ui| {
                callout(ui, colour, |ui| {
                    line(ui, state, shelf, (at, entry), commands)
                })
            });
        }
    });
    ui.add_space(4.0);
    let compare = |ui: &mut Ui| {
        let button = ui.add_enabled(shelf.ticked.len() == 2, Button::new("Compare"));
        commands.extend(button.clicked().then_some(Command::Compare));
    };
    let status = match shelf.entries.iter().any(|entry| entry.name.is_some()) {
        _ if shelf.awaited.is_some() => "Reading…",
        true => "Tick two to see them side by side.",
        false if state.project.is_some() => "There are no presets yet.",
        false => "There are no presets yet. Open a config, tune it, and keep it here.",
    };
    row(ui, 28.0, compare, |ui| ui.label(weak(status)));
}

fn keep(ui: &mut Ui, shelf: &Shelf, commands: &mut Vec<Command>) {
    ui.horizontal(|ui| {
        let room = vec2(ui.available_width() - 96.0, 28.0);
        let (field, name) = ui
            .allocate_ui(room, |ui| {
                field::scratch(ui, NAME_FIELD, "Name the run as tuned now")
            })
            .inner;
        let name = name.trim().to_owned();
        let may_replace = shelf
            .entries
            .iter()
            .any(|entry| entry.name.as_ref() == Some(&name));
        let button = if may_replace {
            primary(ui, "Replace").fill(palette(ui).bad)
        } else {
            primary(ui, "Keep")
        };
        let clicked = ui
            .add_enabled(
                !name.is_empty(),
                button.min_size(vec2(ui.available_width(), 28.0)),
            )
            .clicked();
        // As when saving, Enter replaces nothing.
        if clicked || field::entered(&field) && !name.is_empty() && !may_replace {
            field::clear(ui.ctx(), NAME_FIELD);
            commands.push(Command::Keep { name, may_replace });
        }
    });
}

fn line(
    ui: &mut Ui,
    state: &State,
    shelf: &Shelf,
    (at, entry): (usize, &Entry),
    commands: &mut Vec<Command>,
) {
    let title = entry.title();
    let mut buttons = |ui: &mut Ui, buttons: Vec<(&str, &str, Command)>| {
        ui.spacing_mut().button_padding.x = 8.0;
        for (label, help, command) in buttons.into_iter().rev() {
            let button = ui
                .button(label)
                .accessible_name(format!("{label} {title}"))
                .on_hover_text(help);
            commands.extend(button.clicked().then_some(command));
        }
    };
    let cancel = ("Cancel", "Leave it as it is", Command::Ask(None));
    match &shelf.question {
        Some(Question::Delete(name)) if entry.name.as_ref() == Some(name) => {
            let answers = vec![
                (
                    "Delete for good",
                    "Its config stays",
                    Command::Delete(name.clone()),
                ),
                cancel,
            ];
            let question =
                Label::new(bold(format!("Delete {name}?")).color(palette(ui).bad)).truncate();
            row(ui, 36.0, |ui| buttons(ui, answers), |ui| ui.add(question));
        }
        Some(Question::NewName { name, typed }) if entry.name.as_ref() == Some(name) => {
            let rename = || Command::Rename {
                name: name.clone(),
                new_name: typed.trim().into(),
            };
            let (answers, mut typed) = (
                vec![("Rename", "Give it this name", rename()), cancel],
                typed.clone(),
            );
            let field = row(
                ui,
                36.0,
                |ui| buttons(ui, answers),
                |ui| field::plain(ui, "New name", "", &mut typed),
            );
            if ui.memory(|memory| memory.focused().is_none()) && !field.lost_focus() {
                field.request_focus();
            }
            commands.extend(field.changed().then(|| {
                Command::Ask(Some(Question::NewName {
                    name: name.clone(),
                    typed,
                }))
            }));
            commands.extend(field::entered(&field).then(rename));
        }
        _ => {
            let mut offers = Vec::new();
            if let Some(name) = entry.name.clone() {
                if entry.preset.is_ok() {
                    let apply = (
                        "Apply",
                        "Put its settings and GPU on the open config",
                        Command::Apply(at),
                    );
                    offers.extend(state.project.is_some().then_some(apply));
                    offers.push(("Open", "Open it with its own config", Command::Open(at)));
                }
                let rename = Question::NewName {
                    name: name.clone(),
                    typed: name.clone(),
                };
                offers.push((
                    "Rename…",
                    "Give it another name",
                    Command::Ask(Some(rename)),
                ));
                offers.push((
                    "Delete…",
                    "Take it out of the library",
                    Command::Ask(Some(Question::Delete(name))),
                ));
            }
            let ticked = row(
                ui,
                36.0,
                |ui| buttons(ui, offers),
                |ui| summary(ui, entry, shelf.ticked.contains(&at)),
            );
            commands.extend(ticked.then_some(Command::Tick(at)));
        }
    }
}

/// Returns whether its box was clicked.
fn summary(ui: &mut Ui, entry: &Entry, mut ticked: bool) -> bool {
    // The usual outline is lost on a tinted row.
    ui.visuals_mut().widgets.inactive.bg_stroke.color = palette(ui).weak;
    let tick = ui.add_enabled(entry.preset.is_ok(), Checkbox::without_text(&mut ticked));
    ui.vertical(|ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        ui.add(Label::new(bold(entry.title())).truncate());
        ui.horizontal(|ui| match &entry.preset {
            Ok((_, sheet)) => {
                let (answer, (sign, colour)) =
                    (&sheet.answer, mark(ui, sheet.answer.estimate.verdict));
                let need = RichText::new(format!("{sign} {}", answer.estimate.required))
                    .small()
                    .color(colour);
                ui.label(need).on_hover_text(&answer.summary);
                let gpu = answer
                    .device
                    .as_ref()
                    .map(|device| format!(" · {}", device.name))
                    .unwrap_or_default();
                ui.add(
                    Label::new(
                        weak(format!("{} · batch {}{gpu}", sheet.config, answer.batch)).small(),
                    )
                    .truncate(),
                );
            }
            Err(error) => {
                let fault = RichText::new(format!("⚠ {}.", error.cause))
                    .small()
                    .color(palette(ui).bad);
                ui.add(Label::new(fault).truncate().show_tooltip_when_elided(false))
                    .on_hover_text(error.to_string());
            }
        });
    });
    tick.accessible_name(format!("Compare {}", entry.title()))
        .clicked()
}

fn comparison(ui: &mut Ui, [first, second]: &[String; 2], rows: Vec<&Comparison>) {
    // Among nothing but differences, none needs a mark.
    let has_same = rows.iter().any(|row| !row.differs());
    cells(
        ui,
        [
            weak(if rows.is_empty() {
                "Nothing differs."
            } else {
                ""
            }),
            bold(first),
            bold(second),
        ],
    );
    ui.separator();
    dialog_body(ui, 190.0, |ui| {
        ui.spacing_mut().item_spacing.y = 1.0;
        for rows in rows.chunk_by(|a, b| a.section == b.section) {
            section(ui, rows[0].section);
            for row in rows {
                let text = |text: String| {
                    if row.differs() {
                        RichText::new(text)
                    } else {
                        weak(text)
                    }
                };
                let [ours, theirs] = row
                    .values
                    .clone()
                    .map(|value| text(value.unwrap_or("–".into())));
                let is_marked = has_same && row.differs();
                let label = text(format!(
                    "{}{}",
                    row.label,
                    if is_marked { "  ≠" } else { "" }
                ));
                let backdrop = ui.painter().add(Shape::Noop);
                let rect = ui
                    .scope(|ui| cells(ui, [label, ours, theirs]))
                    .response
                    .rect;
                if is_marked {
                    ui.painter().set(
                        backdrop,
                        Shape::rect_filled(rect, 3, theme::tint(palette(ui).accent)),
                    );
                }
            }
            ui.add_space(10.0);
        }
    });
}

fn cells(ui: &mut Ui, texts: [RichText; 3]) {
    ui.horizontal(|ui| {
        ui.add_space(6.0);
        for text in texts {
            let size = vec2(220.0, 20.0);
            ui.allocate_ui_with_layout(size, Layout::left_to_right(Align::Center), |ui| {
                ui.set_min_size(size);
                ui.add(Label::new(text).truncate());
            });
        }
    });
}
