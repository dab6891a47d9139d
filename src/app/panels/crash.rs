//! Why a run died, and the field that takes its log.

use eframe::egui::{Button, Label, RichText, Ui};

use super::welcome;
use crate::app::command::Command;
use crate::app::project::Project;
use crate::app::theme::palette;
use crate::app::widgets::{bold, callout, dialog_title, field, plain, prose, row, section, weak};
use crate::diagnose::Diagnosis;

pub fn show(
    ui: &mut Ui,
    diagnosis: &Diagnosis,
    project: Option<&Project>,
    commands: &mut Vec<Command>,
) {
    let close = |ui: &mut Ui| {
        let button = ui
            .add(Button::new("Close").small())
            .accessible_name("Close the log");
        commands.extend(button.clicked().then_some(Command::CloseLog));
    };
    let has_died = diagnosis.survived.is_none();
    let title = if has_died {
        "Why the logged run died"
    } else {
        "How the logged run survived"
    };
    row(ui, 18.0, close, |ui| section(ui, title));
    callout(ui, palette(ui).caution, |ui| {
        ui.add(Label::new(bold(format!("{}.", diagnosis.summary)).size(14.0)).selectable(true));
        ui.add(prose(ui, &diagnosis.advice, plain));
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing = [14.0, 0.0].into();
            for (label, value) in diagnosis.facts() {
                ui.add(Label::new(weak(format!("{label} {value}")).size(12.0)).extend());
            }
        });
        ui.add(Label::new(weak(&diagnosis.error).monospace().size(10.5)).truncate());
        if let Some(placement) = project.and_then(|project| project.placement.as_ref()) {
            ui.separator();
            ui.add(Label::new(RichText::new(&placement.summary).size(12.0)).selectable(true));
        }
        // Once the run is tuned, the two may rightly differ.
        let is_doubtful = project.is_some_and(|project| project.fits() && !project.can_undo());
        if is_doubtful && diagnosis.is_too_large() {
            let fate = if has_died {
                "died"
            } else {
                "ran out of memory"
            };
            let doubt = format!(
                "⚠ These settings fit, yet that run {fate}. Before you trust the verdict, set the batch, resolution \
                 and objects per image to those of that run."
            );
            ui.label(bold(doubt).size(12.0).color(palette(ui).caution));
        }
    });
    ui.add_space(8.0);
}

pub fn dialog(ui: &mut Ui, commands: &mut Vec<Command>) {
    dialog_title(ui, "Explain a crash", "Cancel", commands);
    ui.label(weak("Paste the log of the run that died, whole or its last lines, or drop its file on this window."));
    ui.add_space(6.0);
    field::focus_if_free(&welcome::paste_field(
        ui,
        "Crash log",
        "Paste it here (Ctrl+V)",
        commands,
    ));
}
