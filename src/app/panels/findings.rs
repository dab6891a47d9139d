//! The right-hand column: what the estimate found, what the user changed, and saving.

use eframe::egui::{Button, Direction, Layout, Ui, vec2};

use super::plans;
use crate::app::actions::{COPY_COMMAND, SAVE, SAVE_PRESET};
use crate::app::command::{Command, TuneCommand};
use crate::app::open_project::{OpenProject, value_of};
use crate::app::state::State;
use crate::app::theme::palette;
use crate::app::widgets::{bold, callout, key, plain, primary, prose, section, weak};
use crate::document::{Document, Unread};
use crate::trainers::{Note, NoteKind};

/// A note may name one of vramtune's flags. The window names the control for that flag instead.
const CONTROLS: &[(&str, &str)] = &[
    ("--dataset", "Dataset"),
    ("--gpu", "GPU"),
    ("--gpus", "GPUs"),
    ("--mean-objects", "Objects per image"),
    ("--os", "Operating system"),
    ("--objects", "Objects per image"),
    ("--torch", "PyTorch"),
    ("--trainer-version", "The trainer's release"),
    ("--used", "Held by other programs"),
];

pub fn show(ui: &mut Ui, project: &OpenProject, commands: &mut Vec<Command>) {
    match project.applied_plan() {
        Some(plan) => plans::applied(ui, plan),
        None => changes(ui, project),
    }
    let Ok(answer) = &project.tuned else { return };
    if !answer.caveats.unread.is_empty() {
        section(ui, NoteKind::Unread.label());
        for part in &answer.caveats.unread {
            unread(ui, part, commands);
        }
        ui.add_space(8.0);
    }
    for notes in answer.caveats.notes.chunk_by(|a, b| a.kind == b.kind) {
        let title = match notes[0].kind {
            NoteKind::Unread | NoteKind::Warning => "Warnings",
            NoteKind::Finding => "Findings",
            NoteKind::Assumption => "Assumed",
        };
        section(ui, title);
        for each in notes.iter() {
            note(ui, each);
        }
        ui.add_space(8.0);
    }
}

pub fn changes(ui: &mut Ui, project: &OpenProject) {
    let turned: Vec<_> = project
        .knobs
        .iter()
        .filter_map(|knob| Some((knob, project.turned_from(knob)?)))
        .collect();
    if turned.is_empty() {
        return;
    }
    section(ui, "Changes");
    for (knob, before) in turned {
        ui.horizontal_wrapped(|ui| {
            ui.label(knob.label);
            ui.label(bold(format!("{before} → {}", value_of(knob))));
        });
    }
    ui.add_space(8.0);
}

fn unread(ui: &mut Ui, unread: &Unread, commands: &mut Vec<Command>) {
    let caution = palette(ui).caution;
    callout(ui, caution, |ui| {
        ui.spacing_mut().item_spacing.y = 3.0;
        ui.label(weak(format!("? {}", unread.key)).monospace().color(caution))
            .on_hover_text(unread.place());
        ui.add(prose(ui, &unread.text, plain));
        let button = ui
            .button("It does not change memory")
            .on_hover_text("Give a verdict without it");
        if button.clicked() {
            commands.push(TuneCommand::DeclareHarmless(unread.key.clone()).into());
        }
    });
}

fn note(ui: &mut Ui, note: &Note) {
    let colours = palette(ui);
    let is_warning = note.kind == NoteKind::Warning;
    let about = match CONTROLS.iter().find(|(flag, _)| *flag == note.key) {
        Some((_, control)) => control,
        None => &*note.key,
    };
    let colour = if is_warning {
        colours.caution
    } else {
        colours.weak
    };
    callout(ui, colour, |ui| {
        ui.spacing_mut().item_spacing.y = 3.0;
        if is_warning {
            ui.label(weak(format!("⚠ {about}")).monospace().color(colour));
        } else {
            ui.add(key(about));
        }
        ui.add(prose(ui, &note.text, plain));
    });
}

pub fn actions(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let size = vec2(
        (ui.available_width() - ui.spacing().item_spacing.x) / 2.0,
        30.0,
    );
    let buttons = if state.document().is_some_and(Document::gives_command) {
        [
            (COPY_COMMAND, primary(ui, "Copy command")),
            (SAVE, Button::new(SAVE.label)),
        ]
    } else {
        [
            (SAVE, primary(ui, SAVE.label)),
            (SAVE_PRESET, Button::new(SAVE_PRESET.label)),
        ]
    };
    ui.horizontal(|ui| {
        for (action, button) in buttons {
            let centred = Layout::centered_and_justified(Direction::TopDown);
            ui.allocate_ui_with_layout(size, centred, |ui| {
                action.show(ui, button, state, commands)
            });
        }
    });
}
