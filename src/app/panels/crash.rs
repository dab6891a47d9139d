//! Why a run died.

use eframe::egui::{Button, Label, RichText, Ui};

use crate::app::command::Command;
use crate::app::open_project::OpenProject;
use crate::app::theme::palette;
use crate::app::widgets::{bold, callout, plain, prose, row, section, weak};
use crate::diagnose::Diagnosis;

pub fn show(
    ui: &mut Ui,
    diagnosis: &Diagnosis,
    project: Option<&OpenProject>,
    commands: &mut Vec<Command>,
) {
    let close = |ui: &mut Ui| {
        let button = ui.add(Button::new("Close").small());
        if button.accessible_name("Close the log").clicked() {
            commands.push(Command::CloseLog);
        }
    };
    let title = match diagnosis.survived {
        None => "Why the logged run died",
        Some(_) => "How the logged run survived",
    };
    row(ui, 18.0, close, |ui| section(ui, title));
    callout(ui, palette(ui).caution, |ui| {
        explanation(ui, diagnosis);
        if let Some(project) = project {
            against_estimate(ui, diagnosis, project);
        }
    });
    ui.add_space(8.0);
}

fn explanation(ui: &mut Ui, diagnosis: &Diagnosis) {
    ui.add(Label::new(bold(format!("{}.", diagnosis.summary)).size(14.0)).selectable(true));
    ui.add(prose(ui, &diagnosis.advice, plain));
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().item_spacing = [14.0, 0.0].into();
        for (label, value) in diagnosis.facts() {
            ui.add(Label::new(weak(format!("{label} {value}")).size(12.0)).extend());
        }
    });
    ui.add(Label::new(weak(&diagnosis.error).monospace().size(10.5)).truncate());
}

fn against_estimate(ui: &mut Ui, diagnosis: &Diagnosis, project: &OpenProject) {
    if let Some(placement) = &project.placement {
        ui.separator();
        ui.add(Label::new(RichText::new(&placement.summary).size(12.0)).selectable(true));
    }
    // Once the run is tuned, the log and the verdict may rightly differ.
    let is_tuned = project.can_undo();
    if !is_tuned && matches!(&project.tuned, Ok(answer) if answer.is_contradicted_by(diagnosis)) {
        let fate = match diagnosis.survived {
            None => "died",
            Some(_) => "ran out of memory",
        };
        let doubt = format!(
            "⚠ These settings fit, yet that run {fate}. Before you trust the verdict, set the batch, \
             resolution and objects per image to those of that run."
        );
        ui.label(bold(doubt).size(12.0).color(palette(ui).caution));
    }
}
