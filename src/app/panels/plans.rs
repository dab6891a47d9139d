//! The plans that make a run fit, and the one that was applied.

use std::borrow::Cow;

use eframe::egui::{Button, Label, RichText, Ui};

use crate::app::command::{Command, TuneCommand};
use crate::app::open_project::OpenProject;
use crate::app::state::State;
use crate::app::theme::palette;
use crate::app::widgets::{self, bold, callout, mark, primary, row, section, weak};
use crate::document::{Plan, Plans};
use crate::memory::Verdict;
use crate::trainers::Lock;

const LOCKS: [(Lock, &str); 3] = [
    (Lock::Batch, "Batch"),
    (Lock::Size, "Resolution"),
    (Lock::Model, "Model"),
];

pub fn show(ui: &mut Ui, state: &State, project: &OpenProject, commands: &mut Vec<Command>) {
    let Some(plans) = &project.plans else { return };
    let close = |ui: &mut Ui| {
        let button = ui
            .add(Button::new("Close").small())
            .accessible_name("Close plans");
        if button.clicked() {
            commands.push(Command::ClosePlans);
        }
    };
    row(ui, 18.0, close, |ui| section(ui, "Plans"));
    locks(ui, &state.locks, commands);
    let latest = plans.ask(ui, &project.document, project.question());
    if state.gpu.chosen().is_none() {
        ui.label("Choose a GPU at the top, and its plans come here.");
    } else {
        // Unfinished plans are for other settings, and must not be applied.
        match latest.finished() {
            Some(Ok(plans)) => list(ui, project, plans, commands),
            Some(Err(error)) => callout(ui, palette(ui).bad, |ui| widgets::error(ui, error)),
            None => {
                ui.label(weak("Searching…"));
            }
        }
    }
    ui.add_space(8.0);
}

fn locks(ui: &mut Ui, locks: &[Lock], commands: &mut Vec<Command>) {
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 7.0;
        ui.spacing_mut().icon_spacing = 3.0;
        ui.label(weak("Lock").small());
        for (lock, name) in LOCKS {
            let noun = name.to_lowercase();
            let switch = ui.checkbox(&mut locks.contains(&lock), RichText::new(name).small());
            let switch = switch.accessible_name(format!("Lock {noun}"));
            let switch = switch.on_hover_text(format!("No plan may change the {noun}"));
            if switch.clicked() {
                commands.push(Command::ToggleLock(lock));
            }
        }
    });
}

fn list(ui: &mut Ui, project: &OpenProject, plans: &Plans, commands: &mut Vec<Command>) {
    summary(ui, project, plans);
    let offered = plans
        .plans
        .iter()
        .filter(|plan| plan.settings != project.document.settings);
    for (number, plan) in (1..).zip(offered) {
        let colours = palette(ui);
        let colour = if number == 1 {
            colours.accent
        } else {
            colours.weak
        };
        callout(ui, colour, |ui| {
            ui.spacing_mut().item_spacing.y = 4.0;
            ui.label(bold(&plan.title));
            let buttons = |ui: &mut Ui| buttons(ui, number, plan, commands);
            row(ui, 28.0, buttons, |ui| headroom(ui, plan));
            details(ui, plan);
        });
    }
}

fn summary(ui: &mut Ui, project: &OpenProject, plans: &Plans) {
    let mut summary = format!("{}.", plans.summary);
    // The verdict is shown at the top of the window already.
    if let Ok(answer) = &project.tuned
        && let Some(rest) = summary.strip_prefix(&format!("{}. ", answer.summary))
    {
        summary = rest.to_owned();
    }
    if plans
        .plans
        .first()
        .is_none_or(|plan| plan.verdict == Verdict::Unknown)
    {
        callout(ui, palette(ui).caution, |ui| {
            ui.add(Label::new(summary).selectable(true))
        });
    } else {
        ui.label(summary);
    }
}

fn buttons(ui: &mut Ui, number: usize, plan: &Plan, commands: &mut Vec<Command>) {
    ui.spacing_mut().item_spacing.x = 4.0;
    ui.spacing_mut().button_padding.x = 8.0;
    let apply = if number == 1 {
        primary(ui, "Apply")
    } else {
        Button::new("Apply").stroke((1.0, palette(ui).weak))
    };
    let apply = ui
        .add(apply)
        .accessible_name(format!("Apply plan {number}"));
    let save = ui
        .add(Button::new("Save…").frame_when_inactive(false))
        .accessible_name(format!("Save plan {number}"))
        .on_hover_text("Apply it, see the changes and write them");
    if apply.clicked() || save.clicked() {
        commands.push(TuneCommand::ApplyPlan(plan.clone().into()).into());
    }
    if save.clicked() {
        commands.push(Command::ShowSave);
    }
}

fn headroom(ui: &mut Ui, plan: &Plan) {
    let (sign, colour) = mark(ui, plan.verdict);
    let text = bold(format!("{sign} {}", plan.room())).color(colour);
    ui.add(Label::new(text).truncate())
        .on_hover_text(format!("It needs {}", plan.required));
}

pub fn applied(ui: &mut Ui, plan: &Plan) {
    section(ui, "Applied");
    callout(ui, palette(ui).good, |ui| {
        ui.spacing_mut().item_spacing.y = 4.0;
        ui.label(bold(&plan.title));
        details(ui, plan);
    });
    ui.add_space(8.0);
}

fn details(ui: &mut Ui, plan: &Plan) {
    if !plan.helps.is_empty() {
        ui.label(RichText::new(&plan.helps).size(12.0));
    }
    if !plan.costs.is_empty() {
        ui.label(
            RichText::new(format!("Cost: {}", plan.costs))
                .size(12.0)
                .color(palette(ui).caution),
        );
    }
    for change in &plan.changes {
        let [from, to] = change.shown_values();
        let text = format!("{}: {} → {}", change.key, brief(from), brief(to));
        let label = ui.add(Label::new(weak(text).monospace().size(10.5)).selectable(true));
        label.on_hover_text(format!("{from} → {to}\n{}", change.reason));
    }
}

/// Shortens a path or an address to its file's name.
fn brief(value: &str) -> Cow<'_, str> {
    match value.rsplit_once('/') {
        Some((_, file)) => format!("…/{}", file.trim_end_matches(['"', '\''])).into(),
        None => value.into(),
    }
}
