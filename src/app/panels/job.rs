//! A running job's memory, drawn live against the prediction.

use eframe::egui::{Align2, Button, RichText, Ui};
use egui_plot::{HLine, Line, LineStyle, PlotBounds, PlotPoint, Text};

use crate::app::command::Command as Outer;
use crate::app::state::State;
use crate::app::state::calibration::{Command, Job};
use crate::app::theme::palette;
use crate::app::widgets::chart::still;
use crate::app::widgets::{row, section, weak};
use crate::memory::Estimate;

/// The chart starts out this many seconds wide, so that it does not stretch at every sample.
const LEAST_SPAN: f64 = 30.0;

pub fn show(ui: &mut Ui, state: &State, commands: &mut Vec<Outer>) {
    let job = state.calibration.job.as_ref();
    let buttons = |ui: &mut Ui| {
        let (label, command) = match job.is_some_and(Job::is_watched) {
            true => ("Stop watching", Command::StopWatching),
            false => ("Watch the GPU", Command::Watch),
        };
        let can_watch =
            job.is_some_and(Job::is_watched) || state.machine.local(&state.target).is_some();
        let button = ui.add_enabled(can_watch, Button::new(label));
        commands.extend(
            button
                .on_disabled_hover_text("Choose a card in this machine")
                .clicked()
                .then(|| command.into()),
        );
        if job.is_some_and(|job| job.trace.sustained.is_some()) {
            let button = ui
                .button("Learn from it")
                .on_hover_text("The job must be this config's run, with these settings");
            commands.extend(button.clicked().then(|| Command::LearnFromJob.into()));
        }
    };
    row(ui, 24.0, buttons, |ui| section(ui, "A real run"));
    let Some(job) = job else {
        if state.calibration.learned.is_none() {
            ui.label(weak(
                "Drop or paste the log of a run that trained, or watch one as it runs, to correct the estimate.",
            ));
        }
        return;
    };
    let trace = &job.trace;
    ui.label(match (trace.now(), trace.sustained) {
        (Some(now), _) if job.is_watched() => format!("{}: {now}", trace.name()),
        (_, Some(held)) => format!("{}: up to {held}", trace.name()),
        _ if job.is_watched() => "Waiting for a job. Start training now.".into(),
        _ => "No job was seen for long enough.".into(),
    });
    if let (_, Ok(expected)) = &job.expected {
        chart(ui, job, &expected.estimate);
    }
}

fn chart(ui: &mut Ui, Job { trace, .. }: &Job, expected: &Estimate) {
    let colours = palette(ui);
    let points: Vec<_> = trace
        .points
        .iter()
        .map(|&(seconds, held)| [seconds, held.in_gib()])
        .collect();
    let top = points
        .iter()
        .map(|point| point[1])
        .fold(expected.process_peak.in_gib(), f64::max)
        * 1.2;
    let end = trace.seconds().max(LEAST_SPAN);
    let plot = still("job")
        .height(170.0)
        .y_axis_min_width(48.0)
        .x_axis_formatter(|mark, _| format!("{} s", mark.value))
        .y_axis_formatter(|mark, _| {
            if mark.value > 0.0 {
                format!("{:.1} GiB", mark.value)
            } else {
                String::new()
            }
        });
    let shown = plot.show(ui, |plot| {
        plot.set_plot_bounds(PlotBounds::from_min_max([0.0, 0.0], [end, top]));
        // One label lies above its line and one below, since the two lines can meet.
        for (name, level, colour, anchor) in [
            (
                "Predicted",
                expected.process_peak,
                colours.text,
                Align2::RIGHT_BOTTOM,
            ),
            (
                "Required",
                expected.required,
                colours.weak,
                Align2::RIGHT_TOP,
            ),
        ] {
            plot.hline(
                HLine::new("", level.in_gib())
                    .color(colour)
                    .style(LineStyle::dashed_loose())
                    .allow_hover(false),
            );
            let label = RichText::new(format!("{name} {level} ")).size(12.0);
            plot.text(
                Text::new("", PlotPoint::new(end, level.in_gib()), label)
                    .color(colour)
                    .anchor(anchor),
            );
        }
        plot.line(
            Line::new("", points)
                .color(colours.accent)
                .width(2.0)
                .fill(0.0)
                .allow_hover(false),
        );
    });
    shown
        .response
        .accessible_name("The job's memory over time, against the prediction");
}
