//! Two presets, compared row by row.

use eframe::egui::{Align, Label, Layout, RichText, Shape, Ui, vec2};

use crate::app::command::{Command, LibraryCommand};
use crate::app::library::SideBySide;
use crate::app::theme::{self, palette};
use crate::app::widgets::{bold, dialog, plain, row, section, weak};
use crate::document::Comparison;

pub fn show(ui: &mut Ui, compared: &SideBySide, commands: &mut Vec<Command>) {
    let shows_all = title(ui, commands);
    let rows: Vec<_> = compared
        .rows
        .iter()
        .filter(|row| shows_all || row.differs())
        .collect();
    let [first, second] = &compared.titles;
    let corner = if rows.is_empty() {
        "Nothing differs."
    } else {
        ""
    };
    cells(ui, [weak(corner), bold(first), bold(second)]);
    ui.separator();
    // If every row differs, none needs a mark.
    let has_same = rows.iter().any(|row| !row.differs());
    dialog::body(ui, 190.0, |ui| {
        ui.spacing_mut().item_spacing.y = 1.0;
        for rows in rows.chunk_by(|a, b| a.section == b.section) {
            section(ui, rows[0].section);
            for row in rows {
                if has_same && row.differs() {
                    marked_line(ui, row);
                } else {
                    ui.scope(|ui| line(ui, &row.label, row));
                }
            }
            ui.add_space(10.0);
        }
    });
}

/// Returns whether the user wants to see the rows that are the same.
fn title(ui: &mut Ui, commands: &mut Vec<Command>) -> bool {
    let id = ui.make_persistent_id("all rows");
    let mut shows_all = ui.data(|data| data.get_temp(id)).unwrap_or(false);
    let controls = |ui: &mut Ui| {
        if ui.button("Back").clicked() {
            commands.push(LibraryCommand::Back.into());
        }
        ui.checkbox(&mut shows_all, "Show what is the same");
    };
    row(ui, 28.0, controls, |ui| {
        ui.label(bold("Side by side").heading())
    });
    ui.data_mut(|data| data.insert_temp(id, shows_all));
    shows_all
}

fn marked_line(ui: &mut Ui, row: &Comparison) {
    let backdrop = ui.painter().add(Shape::Noop);
    let label = format!("{}  ≠", row.label);
    let rect = ui.scope(|ui| line(ui, &label, row)).response.rect;
    let tint = theme::tint(palette(ui).accent);
    ui.painter()
        .set(backdrop, Shape::rect_filled(rect, 3, tint));
}

fn line(ui: &mut Ui, label: &str, row: &Comparison) {
    let [first, second] = row.shown_values();
    let style = |text: &str| {
        if row.differs() {
            plain(text)
        } else {
            weak(text)
        }
    };
    cells(ui, [label, first, second].map(style));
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
