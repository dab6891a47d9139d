//! The answer in one sentence, with the facts of the run under it.

use eframe::egui::text::LayoutJob;
use eframe::egui::{Button, Frame, Label, Margin, RichText, Ui};

use super::gpu;
use crate::app::actions::{REDO, UNDO};
use crate::app::command::Command;
use crate::app::open_project::OpenProject;
use crate::app::state::State;
use crate::app::theme::{self, PADDING, palette};
use crate::app::widgets::{badge, bold, mark, primary, row, text, weak};
use crate::document::Answer;
use crate::error::Error;
use crate::memory::Verdict;

pub fn show(ui: &mut Ui, state: &State, project: &OpenProject, commands: &mut Vec<Command>) {
    let outcome = state.gpu.device.as_ref().and(project.tuned.as_ref());
    let (sign, colour) = match outcome {
        Ok(answer) => mark(ui, answer.estimate.verdict),
        Err(_) => ("!", palette(ui).bad),
    };
    ui.painter()
        .rect_filled(ui.max_rect(), 0, theme::tint(colour));
    let frame = Frame::new().inner_margin(Margin::symmetric(PADDING, 0));
    frame.show(ui, |ui| {
        let buttons = |ui: &mut Ui| actions(ui, state, project, commands);
        row(ui, ui.available_height(), buttons, |ui| {
            badge(ui, (sign, colour), 40.0);
            ui.add_space(6.0);
            ui.vertical(|ui| match outcome {
                Ok(answer) => two_lines(ui, &answer.summary, facts(ui, answer)),
                Err(error) => two_lines(ui, &error.cause, next_step(ui, error)),
            });
        });
    });
}

fn two_lines(ui: &mut Ui, sentence: &str, detail: LayoutJob) {
    ui.spacing_mut().item_spacing.y = 4.0;
    let galley = ui.painter().layout_job(headline(ui, sentence));
    ui.add_space((ui.available_height() - galley.size().y - 20.0) / 2.0);
    ui.label(galley);
    ui.add(Label::new(detail).truncate());
}

fn next_step(ui: &Ui, error: &Error) -> LayoutJob {
    let mut line = format!("{}.", error.next_step);
    if let Some(place) = &error.place
        && place.line.is_some()
    {
        line += &format!(" ({place})");
    }
    text(ui, [weak(line)])
}

/// The outcome stands out from its reason.
fn headline(ui: &Ui, sentence: &str) -> LayoutJob {
    let (outcome, reason) = sentence.split_at(
        sentence
            .find(": ")
            .map_or(sentence.len(), |colon| colon + 1),
    );
    let mut job = text(
        ui,
        [bold(outcome).size(18.0), RichText::new(reason).size(15.0)],
    );
    job.wrap.max_width = ui.available_width();
    job.wrap.max_rows = 2;
    job
}

fn actions(ui: &mut Ui, state: &State, project: &OpenProject, commands: &mut Vec<Command>) {
    let (button, help) = if !project.fits() {
        (
            primary(ui, "Make it fit"),
            "Find the changes that fit this GPU and cost least",
        )
    } else if project.is_at_risk() {
        (
            primary(ui, "Make it safe"),
            "It fits, but a cuDNN search can still end it",
        )
    } else {
        (
            Button::new(bold("Room to grow")),
            "Find the largest batch and resolution that still fit",
        )
    };
    let fit = ui
        .add_enabled(project.tuned.is_ok(), button.min_size([132.0, 40.0].into()))
        .on_hover_text(help);
    if fit.clicked() {
        commands.push(Command::ShowPlans);
    }
    if fit.clicked() && matches!(state.gpu.device, Ok(None)) {
        gpu::open_picker(ui.ctx());
    }
    // Both appear together, so that one does not slide under a pointer that is clicking the other.
    if project.can_undo() || project.can_redo() {
        for action in [REDO, UNDO] {
            action.show(
                ui,
                Button::new(action.label).min_size([0.0, 40.0].into()),
                state,
                commands,
            );
        }
    }
}

fn facts(ui: &Ui, answer: &Answer) -> LayoutJob {
    let Answer {
        model,
        batch,
        input_size,
        estimate,
        ..
    } = answer;
    let need = match estimate.verdict {
        _ if estimate.is_lower_bound => format!("It needs at least {}", estimate.required),
        Verdict::Unknown => format!("Likely {}. Choose a GPU for a verdict", estimate.range()),
        _ => format!(
            "It needs {}, likely {}",
            estimate.required,
            estimate.range()
        ),
    };
    let millions = answer.millions_of_parameters();
    let run = format!(
        "  ·  {model}, {millions:.1} M parameters  ·  batch {batch}  ·  largest input {input_size}"
    );
    text(ui, [need.into(), weak(run)])
}
