//! A dataset's images, by how many labels they have.

use eframe::egui::{Align2, Rangef, Rect, Sense, Ui, vec2};

use crate::app::theme::palette;
use crate::app::widgets::draw::{self, SMALL};
use crate::dataset::Split;

const HEIGHT: f32 = 120.0;
/// The room for the names under the bars, and for the count over the tallest.
const MARGIN: f32 = 18.0;
/// The room for a bar's short name, such as ≤1024.
const NAME_WIDTH: f32 = 36.0;

/// Heights are logarithmic, so that a single image shows beside a hundred thousand. `limit` is the
/// most labels with which the run fits.
pub fn show(ui: &mut Ui, split: &Split, limit: Option<u32>) {
    let bins = split.histogram();
    let colours = palette(ui);
    let (rect, chart) = ui.allocate_exact_size(vec2(ui.available_width(), HEIGHT), Sense::hover());
    let tallest = bins
        .iter()
        .map(|&(_, images)| (images as f32).ln_1p())
        .fold(1.0, f32::max);
    let width = rect.width() / bins.len() as f32;
    let floor = rect.bottom() - MARGIN;
    let has_room = bins
        .iter()
        .all(|&(ends, _)| draw::width_of(ui, &name(ends), SMALL) < width - 2.0);
    let named_every = if has_room {
        1
    } else {
        (NAME_WIDTH / width).ceil() as usize
    };
    for (index, &(ends, images)) in bins.iter().enumerate() {
        let left = rect.left() + width * index as f32;
        let across = Rangef::new(left, left + width);
        let band = |top: f32, bottom: f32| Rect::from_x_y_ranges(across, top..=bottom);
        if images > 0 {
            let is_over =
                limit.is_some_and(|limit| split.images_over(limit) > split.images_over(ends[1]));
            let sign = if is_over { "⚠ " } else { "" };
            let colour = if is_over { colours.bad } else { colours.accent };
            let top = floor - (floor - rect.top() - MARGIN) * (images as f32).ln_1p() / tallest;
            let bar = band(top, floor).shrink2(vec2(width / 8.0, 0.0));
            ui.painter().rect_filled(bar, 2, colour);
            let count = format!("{sign}{images}");
            draw::text(
                ui,
                band(top - 16.0, top),
                Align2::CENTER_CENTER,
                count,
                SMALL,
                colours.text,
            );
        }
        let meaning = format!("Images with {} labels: {images}", name(ends));
        let column = ui.interact(
            band(rect.top(), rect.bottom()),
            chart.id.with(index),
            Sense::hover(),
        );
        column.accessible_name(&meaning).on_hover_text(meaning);
        if index % named_every == 0 {
            let name = if has_room {
                name(ends)
            } else {
                short_name(ends)
            };
            let centre = band(floor, rect.bottom()).center();
            ui.painter()
                .text(centre, Align2::CENTER_CENTER, name, SMALL, colours.weak);
        }
    }
    ui.painter()
        .hline(rect.x_range(), floor, (1.0, colours.border));
}

fn name([from, to]: [u32; 2]) -> String {
    if from == to {
        from.to_string()
    } else {
        format!("{from}–{to}")
    }
}

fn short_name([from, to]: [u32; 2]) -> String {
    if from == to {
        from.to_string()
    } else {
        format!("≤{to}")
    }
}
