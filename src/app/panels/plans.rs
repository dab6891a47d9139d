//! The plans that make a run fit, and the one that was applied.

use std::borrow::Cow;

use eframe::egui::{Button, Label, RichText, Ui};

use crate::app::command::Command;
use crate::app::project::Project;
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

pub fn show(ui: &mut Ui, state: &State, project: &Project, commands: &mut Vec<Command>) {
    let Some(plans) = &project.plans else { return };
    let close = |ui: &mut Ui| {
        let button = ui
            .add(Button::new("Close").small())
            .accessible_name("Close plans");
        commands.extend(button.clicked().then_some(Command::ClosePlans));
    };
    row(ui, 18.0, close, |ui| section(ui, "Plans"));
    locks(ui, &state.locks, commands);
    let latest = plans.ask(ui, &project.document, project.question());
    // Plans for other settings must not be applied.
    match latest.value.as_deref().filter(|_| !latest.is_working) {
        _ if !matches!(state.device, Ok(Some(_))) => {
            _ = ui.label("Choose a GPU at the top, and its plans come here.")
        }
        None => _ = ui.label(weak("Searching…")),
        Some(Ok(plans)) => list(ui, project, plans, commands),
        Some(Err(error)) => callout(ui, palette(ui).bad, |ui| widgets::error(ui, error)),
    }
    ui.add_space(8.0);
}

fn locks(ui: &mut Ui, locks: &[Lock], commands: &mut Vec<Command>) {
    ui.horizontal(|ui| {
        (
            ui.spacing_mut().item_spacing.x,
            ui.spacing_mut().icon_spacing,
        ) = (7.0, 3.0);
        ui.label(weak("Lock").small());
        for (lock, name) in LOCKS {
            let noun = name.to_lowercase();
            let switch = ui.checkbox(&mut locks.contains(&lock), RichText::new(name).small());
            let switch = switch.accessible_name(format!("Lock {noun}"));
            let switch = switch.on_hover_text(format!("No plan may change the {noun}"));
            commands.extend(switch.clicked().then_some(Command::ToggleLock(lock)));
        }
    });
}

fn list(
    ui: &mut Ui,
    project: &Project,
    Plans { summary, plans, .. }: &Plans,
    commands: &mut Vec<Command>,
) {
    // The verdict stands above already.
    let verdict = project
        .tuned
        .as_ref()
        .map(|answer| format!("{}. ", answer.summary))
        .unwrap_or_default();
    let summary = format!("{}.", summary.strip_prefix(&verdict).unwrap_or(summary));
    if plans
        .first()
        .is_none_or(|plan| plan.verdict == Verdict::Unknown)
    {
        callout(ui, palette(ui).caution, |ui| {
            ui.add(Label::new(summary).selectable(true))
        });
    } else {
        ui.label(summary);
    }
    let offered = plans
        .iter()
        .filter(|plan| plan.settings != project.document.settings);
    for (number, plan) in (1..).zip(offered) {
        callout(
            ui,
            if number == 1 {
                palette(ui).accent
            } else {
                palette(ui).weak
            },
            |ui| {
                ui.spacing_mut().item_spacing.y = 4.0;
                ui.label(bold(&plan.title));
                let apply = |ui: &mut Ui| {
                    (
                        ui.spacing_mut().item_spacing.x,
                        ui.spacing_mut().button_padding.x,
                    ) = (4.0, 8.0);
                    let plain = Button::new("Apply").stroke((1.0, palette(ui).weak));
                    let button = ui.add(if number == 1 {
                        primary(ui, "Apply")
                    } else {
                        plain
                    });
                    let clicked = button
                        .accessible_name(format!("Apply plan {number}"))
                        .clicked();
                    let save = ui.add(Button::new("Save…").frame_when_inactive(false));
                    let save = save.accessible_name(format!("Save plan {number}"));
                    let saves = save
                        .on_hover_text("Apply it, see the changes and write them")
                        .clicked();
                    commands.extend(
                        (clicked || saves).then(|| Command::ApplyPlan(plan.clone().into())),
                    );
                    commands.extend(saves.then_some(Command::ShowSave));
                };
                row(ui, 28.0, apply, |ui| {
                    let (sign, colour) = mark(ui, plan.verdict);
                    let headroom = ui.add(
                        Label::new(bold(format!("{sign} {}", plan.room())).color(colour))
                            .truncate(),
                    );
                    headroom.on_hover_text(format!("It needs {}", plan.required));
                });
                details(ui, plan);
            },
        );
    }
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
        let (from, to) = (change.from.as_deref().unwrap_or("unset"), &change.to);
        let text = format!("{}: {} → {}", change.key, brief(from), brief(to));
        let label = ui.add(Label::new(weak(text).monospace().size(10.5)).selectable(true));
        label.on_hover_text(format!("{from} → {to}\n{}", change.reason));
    }
}

/// A path or an address by its file alone.
fn brief(value: &str) -> Cow<'_, str> {
    value.rsplit_once('/').map_or(value.into(), |(_, file)| {
        format!("…/{}", file.trim_end_matches(['"', '\''])).into()
    })
}
