//! The dataset: how crowded its images are, which set the peak, how crowded they may be, and what is broken.

use std::time::Duration;

use eframe::egui::{Align2, Label, ProgressBar, Rect, Sense, Ui, pos2, vec2};

use crate::app::command::Command;
use crate::app::data::{self, Reading};
use crate::app::panels::tabs::Scene;
use crate::app::project::Project;
use crate::app::theme::palette;
use crate::app::widgets::draw::{self, BODY, CODE, SMALL};
use crate::app::widgets::{self, bold, callout, field, plain, prose, row, section, text, weak};
use crate::dataset::{Dataset, Split};
use crate::document::Limit;

const CHART_HEIGHT: f32 = 120.0;
/// The room for a bar's name, such as ≤1024.
const NAME_WIDTH: f32 = 36.0;
const LISTED: usize = 6;

/// Stays on show under every tab, since the verdict may yet change.
pub fn progress(ui: &mut Ui, reading: &Reading, commands: &mut Vec<Command>) {
    let right = |ui: &mut Ui| {
        let cancel = ui
            .button("Cancel")
            .accessible_name("Cancel reading the labels");
        commands.extend(
            cancel
                .clicked()
                .then_some(Command::Data(data::Command::Cancel)),
        );
        let bar = ProgressBar::new(reading.progress.share().unwrap_or(0.0))
            .desired_width(220.0)
            .desired_height(8.0);
        ui.add(bar.fill(palette(ui).accent));
    };
    row(ui, 24.0, right, |ui| {
        ui.label(bold("Reading…"));
        let text = format!(
            "The verdict does not count these labels yet: {}",
            reading.path.display()
        );
        ui.add(Label::new(weak(text)).truncate());
    });
    ui.ctx().request_repaint_after(Duration::from_millis(300));
}

pub fn show(ui: &mut Ui, &Scene { project, .. }: &Scene, commands: &mut Vec<Command>) {
    let limit = project
        .views
        .limit
        .ask(ui, &project.document, project.question());
    let limit = limit.value.as_deref().and_then(Option::as_ref);
    let labels = project.document.settings.labels.as_deref();
    project
        .data
        .failure
        .iter()
        .for_each(|error| widgets::error(ui, error));
    match labels {
        Some(dataset) => facts(ui, dataset),
        None if project.data.reading.is_some() => {}
        None => drop(ui.label(
            "No labels were read. Drop your dataset on this window, and the verdict counts them.",
        )),
    }
    at_the_loss(ui, project, limit, commands);
    if let Some(dataset) = labels {
        let most = limit.and_then(|limit| limit.labels);
        section(ui, "Training images, by how many labels they have");
        histogram(ui, &dataset.train, most);
        crowded(ui, "The most crowded", &dataset.train, most);
        dataset
            .validation
            .iter()
            .for_each(|split| crowded(ui, "The most crowded in validation", split, None));
        broken(ui, dataset);
    }
    ui.add_space(8.0);
    choice(ui, project, commands);
}

fn facts(ui: &mut Ui, dataset: &Dataset) {
    let train = &dataset.train;
    let facts = [
        Some(format!("{} training images", train.images())),
        dataset
            .validation
            .as_ref()
            .map(|split| format!("{} for validation", split.images())),
        Some(format!("{:.1} objects an image", train.mean())),
        Some(format!(
            "{} {}",
            dataset.classes(),
            if dataset.classes() == 1 {
                "class"
            } else {
                "classes"
            }
        )),
        train
            .shapes
            .first()
            .map(|([width, height], _)| format!("most often {width} × {height}")),
        train
            .sides
            .typical()
            .map(|side| format!("boxes span {:.0}% of a side", 100.0 * side)),
        (dataset.broken_count > 0).then(|| format!("⚠ {} broken", dataset.broken_count)),
    ];
    let name = dataset.path.file_name().unwrap_or_default().display();
    let title = Label::new(bold(format!("{name} · {}", dataset.format)))
        .truncate()
        .show_tooltip_when_elided(false);
    ui.add(title).on_hover_text(dataset.path.to_string_lossy());
    ui.label(weak(
        facts
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("  ·  "),
    ));
}

fn at_the_loss(ui: &mut Ui, project: &Project, limit: Option<&Limit>, commands: &mut Vec<Command>) {
    let Ok(answer) = &project.tuned else { return };
    let Some(crowding) = answer.crowding else {
        ui.label("This run's memory does not depend on how crowded its images are.");
        return;
    };
    let is_over = limit
        .and_then(|limit| limit.objects)
        .is_some_and(|objects| crowding.most > objects.into());
    callout(
        ui,
        if is_over {
            palette(ui).bad
        } else {
            palette(ui).accent
        },
        |ui| {
            if let Some(Limit { summary, .. }) = limit {
                let (first, rest) =
                    summary.split_at(summary.find(". ").map_or(summary.len(), |stop| stop + 1));
                ui.add(Label::new(text(ui, [bold(first), plain(rest)])).selectable(true));
            }
            ui.label(crowding.note().text);
            if !crowding.is_counted() {
                ui.label(weak(
                    "That is assumed. The slider Objects per image sets it.",
                ));
                if project.document.settings.labels.is_some()
                    && ui.button("Count the labels instead").clicked()
                {
                    commands.push(Command::Data(data::Command::Count));
                }
            }
        },
    );
    ui.add_space(4.0);
}

/// Heights are logarithmic, so that a single image shows beside a hundred thousand.
fn histogram(ui: &mut Ui, split: &Split, limit: Option<u32>) {
    let (bins, colours) = (split.histogram(), palette(ui));
    let (rect, whole) =
        ui.allocate_exact_size(vec2(ui.available_width(), CHART_HEIGHT), Sense::hover());
    let tallest = bins
        .iter()
        .map(|&(_, images)| (images as f32).ln_1p())
        .fold(1.0, f32::max);
    let (width, floor) = (rect.width() / bins.len() as f32, rect.bottom() - 18.0);
    let name = |[from, to]: [u32; 2]| {
        if from == to {
            from.to_string()
        } else {
            format!("{from}–{to}")
        }
    };
    let has_room = bins
        .iter()
        .all(|&(ends, _)| draw::width_of(ui, &name(ends), SMALL) < width - 2.0);
    let every = if has_room {
        1
    } else {
        (NAME_WIDTH / width).ceil() as usize
    };
    for (index, &([from, to], images)) in bins.iter().enumerate() {
        let left = rect.left() + width * index as f32;
        let across =
            |top: f32, bottom: f32| Rect::from_min_max(pos2(left, top), pos2(left + width, bottom));
        let name = name([from, to]);
        let is_over = limit.is_some_and(|limit| split.images_over(limit) > split.images_over(to));
        let (sign, colour) = if is_over {
            ("⚠ ", colours.bad)
        } else {
            ("", colours.accent)
        };
        if images > 0 {
            let top = floor - (floor - rect.top() - 18.0) * (images as f32).ln_1p() / tallest;
            ui.painter().rect_filled(
                across(top, floor).shrink2(vec2(width / 8.0, 0.0)),
                2,
                colour,
            );
            draw::text(
                ui,
                across(top - 16.0, top),
                Align2::CENTER_CENTER,
                format!("{sign}{images}"),
                SMALL,
                colours.text,
            );
        }
        let told = format!("Images with {name} labels: {images}");
        let column = ui.interact(
            across(rect.top(), rect.bottom()),
            whole.id.with(index),
            Sense::hover(),
        );
        column.accessible_name(&told).on_hover_text(told);
        let name = if has_room || from == to {
            name
        } else {
            format!("≤{to}")
        };
        if index % every == 0 {
            ui.painter().text(
                across(floor, rect.bottom()).center(),
                Align2::CENTER_CENTER,
                name,
                SMALL,
                colours.weak,
            );
        }
    }
    ui.painter()
        .hline(rect.x_range(), floor, (1.0, colours.border));
}

fn crowded(ui: &mut Ui, title: &str, split: &Split, limit: Option<u32>) {
    ui.add_space(6.0);
    section(ui, title);
    let is_over = |objects: u32| limit.is_some_and(|limit| objects > limit);
    let listed = split
        .crowded
        .iter()
        .enumerate()
        .filter(|(index, image)| *index < LISTED || is_over(image.objects));
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        for (_, image) in listed {
            let (colours, file) = (palette(ui), image.file_name());
            let (sign, colour) = if is_over(image.objects) {
                ("⚠ ", colours.bad)
            } else {
                ("", colours.text)
            };
            let response = draw::row(
                ui,
                format!("{sign}{file} has {} labels", image.objects),
                false,
            );
            let [name, boxes, count] = draw::columns(response.rect, [5.0, 2.0, 2.0]);
            draw::text(ui, name, Align2::LEFT_CENTER, file, CODE, colours.text);
            if let Some(side) = image.sides.typical() {
                draw::text(
                    ui,
                    boxes,
                    Align2::RIGHT_CENTER,
                    format!("boxes of {:.0}%", 100.0 * side),
                    SMALL,
                    colours.weak,
                );
            }
            draw::text(
                ui,
                count,
                Align2::RIGHT_CENTER,
                format!("{sign}{} labels", image.objects),
                BODY,
                colour,
            );
            if response
                .on_hover_text(format!("{}\nClick to copy its path", image.name))
                .clicked()
            {
                ui.ctx().copy_text(image.name.clone());
            }
        }
    });
}

fn broken(ui: &mut Ui, dataset: &Dataset) {
    if dataset.broken.is_empty() {
        return;
    }
    ui.add_space(6.0);
    section(
        ui,
        &format!(
            "Broken files: {} skipped, none changed",
            dataset.broken_count
        ),
    );
    for error in &dataset.broken {
        let place = error
            .place
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default();
        ui.add(Label::new(weak(place).monospace().size(10.5)).selectable(true));
        ui.add(prose(ui, &format!("{}.", error.cause), plain));
    }
}

fn choice(ui: &mut Ui, project: &Project, commands: &mut Vec<Command>) {
    let settings = &project.document.settings;
    let mut choose = |path| commands.push(Command::Data(data::Command::Choose(path)));
    let buttons = |ui: &mut Ui| {
        if settings.dataset.is_some()
            && ui
                .button("Forget")
                .on_hover_text("Go back to the config's dataset")
                .clicked()
        {
            choose(None);
        }
        if (settings.labels.is_some() || project.data.failure.is_some())
            && ui.button("Read again").clicked()
        {
            choose(settings.dataset.clone());
        }
    };
    let hint = "Or type the path of a dataset";
    if let Some(path) = row(ui, 28.0, buttons, |ui| field::path(ui, "Dataset", hint)) {
        choose(Some(path));
    }
}
