//! The answer in one sentence, with the facts of the run under it.

use eframe::egui::text::LayoutJob;
use eframe::egui::{Button, Frame, Label, Margin, RichText, Ui};

use super::gpu;
use crate::app::actions::{REDO, UNDO};
use crate::app::command::Command;
use crate::app::project::Project;
use crate::app::state::State;
use crate::app::theme::{self, PADDING, palette};
use crate::app::widgets::{badge, bold, mark, primary, row, text, weak};
use crate::document::Answer;
use crate::memory::Verdict;

pub fn show(ui: &mut Ui, state: &State, project: &Project, commands: &mut Vec<Command>) {
    let (mark, sentence, detail) = match state.device.as_ref().and(project.tuned.as_ref()) {
        Ok(answer) => (
            mark(ui, answer.estimate.verdict),
            answer.summary.clone(),
            facts(ui, answer),
        ),
        Err(error) => {
            let place = error.place.as_ref().filter(|place| place.line.is_some());
            let place = place.map(|place| format!(" ({place})")).unwrap_or_default();
            (
                ("!", palette(ui).bad),
                error.cause.clone(),
                text(ui, [weak(format!("{}.{place}", error.next_step))]),
            )
        }
    };
    ui.painter()
        .rect_filled(ui.max_rect(), 0, theme::tint(mark.1));
    Frame::new()
        .inner_margin(Margin::symmetric(PADDING, 0))
        .show(ui, |ui| {
            row(
                ui,
                ui.available_height(),
                |ui| actions(ui, state, project, commands),
                |ui| {
                    badge(ui, mark, 40.0);
                    ui.add_space(6.0);
                    ui.vertical(|ui| {
                        ui.spacing_mut().item_spacing.y = 4.0;
                        let galley = ui.painter().layout_job(headline(ui, &sentence));
                        ui.add_space((ui.available_height() - galley.size().y - 20.0) / 2.0);
                        ui.label(galley);
                        ui.add(Label::new(detail).truncate());
                    });
                },
            );
        });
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
    (job.wrap.max_width, job.wrap.max_rows) = (ui.available_width(), 2);
    job
}

fn actions(ui: &mut Ui, state: &State, project: &Project, commands: &mut Vec<Command>) {
    let (button, help) = match project.fits() {
        true if project.is_at_risk() => (
            primary(ui, "Make it safe"),
            "It fits, but a cuDNN search can still end it",
        ),
        true => (
            Button::new(bold("Room to grow")),
            "Find the largest batch and resolution that still fit",
        ),
        false => (
            primary(ui, "Make it fit"),
            "Find the changes that fit this GPU and cost least",
        ),
    };
    let fit = ui
        .add_enabled(project.tuned.is_ok(), button.min_size([132.0, 40.0].into()))
        .on_hover_text(help);
    commands.extend(fit.clicked().then_some(Command::ShowPlans));
    if fit.clicked() && matches!(state.device, Ok(None)) {
        gpu::open_picker(ui.ctx());
    }
    // Both or neither, so that one does not slide under a pointer that is clicking the other.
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
