//! The chart's legend, with both figures for every category.

use eframe::egui::{Align, Label, Layout, RichText, Sense, Shape, Ui, Vec2};

use super::breakdown::NAMES;
use crate::app::theme::{self, palette};
use crate::app::widgets::chart::swatch;
use crate::app::widgets::{bold, mark, row, weak};
use crate::document::{Answer, Basis};
use crate::memory::Estimate;
use crate::timeline::Category;

const ROW: f32 = 21.0;
const COLUMN: f32 = 84.0;
const NAME_COLUMN: f32 = 112.0;
const BASIS_COLUMN: f32 = 56.0;
/// From this width, each row has room to say what it means.
const WIDE: f32 = 760.0;

pub fn show(ui: &mut Ui, answers: [Option<&Answer>; 2], hovered: Option<Category>) {
    ui.spacing_mut().item_spacing.y = 0.0;
    let estimates = answers.map(|answer| answer.map(|answer| &answer.estimate));
    let cells = |text: &dyn Fn(&Estimate) -> Option<RichText>| {
        estimates.map(|estimate| estimate.and_then(text).unwrap_or_else(|| weak("–")))
    };
    let category = |ui: &mut Ui, category: Category| {
        if let Some(&basis) = answers
            .iter()
            .rev()
            .flatten()
            .find_map(|answer| answer.basis.get(&category))
        {
            let figures =
                cells(&|estimate| Some(estimate.breakdown.get(&category)?.to_string().into()));
            line(
                ui,
                Some((category, basis)),
                category.label().into(),
                category.meaning(),
                figures,
                hovered == Some(category),
            );
        }
    };

    line(
        ui,
        None,
        "".into(),
        "",
        NAMES.map(|name| bold(name).weak().size(12.0)),
        false,
    );
    Category::ALL
        .into_iter()
        .filter(|&it| it != Category::Cache)
        .for_each(|it| category(ui, it));
    ui.separator();
    let required = cells(&|estimate| {
        let (sign, colour) = mark(ui, estimate.verdict);
        let plain = bold(estimate.required.to_string());
        Some(estimate.available.map_or(plain, |_| {
            bold(format!("{sign} {}", estimate.required)).color(colour)
        }))
    });
    line(
        ui,
        None,
        bold("Required"),
        "The least free memory with which the run survives.",
        required,
        false,
    );
    ui.separator();
    category(ui, Category::Cache);
    let process = cells(&|estimate| Some(estimate.process_peak.to_string().into()));
    line(
        ui,
        None,
        "In nvidia-smi".into(),
        "What the process will show: the need and the cache.",
        process,
        false,
    );
}

fn line(
    ui: &mut Ui,
    term: Option<(Category, Basis)>,
    name: RichText,
    meaning: &str,
    figures: [RichText; 2],
    lit: bool,
) {
    let (is_wide, backdrop) = (ui.available_width() >= WIDE, ui.painter().add(Shape::Noop));
    let right = |ui: &mut Ui| {
        for figure in figures.into_iter().rev() {
            cell(ui, COLUMN, Layout::right_to_left(Align::Center), figure);
        }
    };
    let left = |ui: &mut Ui| {
        let (rect, _) = ui.allocate_exact_size(Vec2::splat(12.0), Sense::hover());
        if let Some((category, _)) = term {
            swatch(ui.painter(), rect, category);
        }
        cell(ui, NAME_COLUMN, Layout::left_to_right(Align::Center), name);
        cell(
            ui,
            BASIS_COLUMN,
            Layout::left_to_right(Align::Center),
            weak(term.map_or("", |(_, it)| it.label())).small(),
        );
        if is_wide {
            ui.add(
                Label::new(weak(meaning).small())
                    .truncate()
                    .show_tooltip_when_elided(false),
            );
        }
    };
    let response = ui.scope(|ui| row(ui, ROW, right, left)).response;
    if meaning.is_empty() {
        return;
    }
    if lit || response.contains_pointer() {
        let rect = response.rect.expand2(Vec2::X * 6.0);
        ui.painter().set(
            backdrop,
            Shape::rect_filled(rect, 4, theme::tint(palette(ui).weak)),
        );
    }
    let basis =
        term.map(|(_, basis)| format!("\nThis figure is {}: {}", basis.label(), basis.meaning()));
    response.on_hover_text_at_pointer(meaning.to_owned() + &basis.unwrap_or_default());
}

fn cell(ui: &mut Ui, width: f32, layout: Layout, text: RichText) {
    ui.allocate_ui_with_layout(Vec2::new(width, ROW), layout, |ui| {
        ui.set_min_width(width);
        ui.label(text);
    });
}
