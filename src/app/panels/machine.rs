//! The Machine tab: the Python environment, a real run against its estimate, and the saved calibration.

use std::path::Path;

use eframe::egui::{Button, ComboBox, Grid, RichText, Ui};

use super::job;
use super::tabs::Scene;
use crate::app::command::Command as Outer;
use crate::app::state::State;
use crate::app::state::calibration::Command;
use crate::app::theme::palette;
use crate::app::widgets::{self, bold, callout, field, mark, row, section, weak};
use crate::document::{Document, Learned};
use crate::environment::NO_ENVIRONMENT;

pub fn show(ui: &mut Ui, &Scene { state, project, .. }: &Scene, commands: &mut Vec<Outer>) {
    job::show(ui, state, commands);
    if let Some(learned) = &state.calibration.learned {
        callout(ui, palette(ui).accent, |ui| {
            lesson(ui, state, learned, commands)
        });
    }
    // Darknet has no Python.
    if project.document.trainer().id != "darknet" {
        ui.separator();
        environment(ui, state, &project.document, commands);
    }
    ui.separator();
    saved(ui, state, commands);
}

fn lesson(ui: &mut Ui, state: &State, learned: &Learned, commands: &mut Vec<Outer>) {
    ui.label(bold(format!("{}.", learned.summary)));
    ui.label(weak(learned.remarks.join(" ")));
    Grid::new("before and after")
        .min_col_width(84.0)
        .min_row_height(16.0)
        .show(ui, |ui| {
            let mut line = |label: &str, cells: [RichText; 2]| {
                ui.label(label);
                cells.into_iter().for_each(|cell| _ = ui.label(cell));
                ui.end_row();
            };
            line("", ["Before", "After"].map(|title| bold(title).weak()));
            learned
                .rows()
                .into_iter()
                .for_each(|(label, figures)| line(label, figures.map(|it| it.to_string().into())));
        });
    let (sign, colour) = mark(ui, learned.after.estimate.verdict);
    ui.colored_label(colour, format!("{sign} {}.", learned.after.summary));
    if let Some(device) = learned
        .after
        .device
        .as_ref()
        .filter(|_| learned.target.gpu != state.target.gpu)
        && ui
            .button(format!("Switch to the {}", device.name))
            .clicked()
    {
        commands.push(Outer::ChooseGpu(learned.target.clone()));
    }
}

fn environment(ui: &mut Ui, state: &State, document: &Document, commands: &mut Vec<Outer>) {
    section(ui, "Python environment");
    let (chosen, used) = (state.calibration.env.as_deref(), document.environment());
    let name = used.map_or(
        if chosen.is_some() {
            "None"
        } else {
            "none was found"
        },
        |environment| &environment.name,
    );
    let title = if chosen.is_some() {
        name.into()
    } else {
        format!("Automatic: {name}")
    };
    let options = |ui: &mut Ui| {
        let mut option = |choice: Option<&Path>, name: &str, detail: &str| {
            if ui
                .add(
                    Button::selectable(choice == chosen, name)
                        .right_text(weak(detail))
                        .truncate(),
                )
                .clicked()
            {
                commands.push(Command::ChooseEnvironment(choice.map(Into::into)).into());
            }
        };
        option(None, "Automatic", "the active or nearest one");
        for it in state
            .calibration
            .environments
            .iter()
            .filter(|it| it.torch.is_some())
        {
            option(
                Some(&it.prefix),
                &it.name,
                &format!(
                    "{} · PyTorch {}",
                    it.kind,
                    it.torch.as_deref().unwrap_or_default()
                ),
            );
        }
        option(
            Some(Path::new(NO_ENVIRONMENT)),
            "None",
            "take no versions from this machine",
        );
    };
    let menu = ComboBox::from_id_salt("environment")
        .selected_text(title)
        .width(ui.available_width().min(420.0));
    menu.truncate()
        .show_ui(ui, options)
        .response
        .accessible_name("Choose an environment");
    match used {
        Some(used) => ui
            .label(weak(used.contents()))
            .on_hover_text(used.prefix.to_string_lossy()),
        None => ui.label(weak("No versions are taken from this machine.")),
    };
    let folder = field::path(
        ui,
        "Environment folder",
        "Or type the folder of one that is not listed",
    );
    commands.extend(folder.map(|folder| Command::ChooseEnvironment(Some(folder)).into()));
}

fn saved(ui: &mut Ui, state: &State, commands: &mut Vec<Outer>) {
    let files = &state.calibration.saved;
    let buttons = |ui: &mut Ui| {
        ui.add_enabled_ui(files.iter().any(Result::is_ok), |ui| {
            ui.menu_button("Reset…", |ui| {
                commands.extend(
                    ui.button("Remove all calibration")
                        .clicked()
                        .then(|| Command::Reset.into()),
                );
            });
        });
        super::gpu::probe_button(ui, state, commands);
    };
    row(ui, 24.0, buttons, |ui| section(ui, "Saved calibration"));
    if files.is_empty() {
        ui.label(weak("Nothing has been measured or learnt yet."));
    }
    for file in files {
        match file {
            Ok(file) => {
                ui.label(&file.title).on_hover_text(&file.file);
                ui.indent(&file.file, |ui| {
                    file.facts.iter().for_each(|fact| _ = ui.label(weak(fact)))
                });
            }
            Err(problem) => widgets::error(ui, problem),
        }
    }
}
