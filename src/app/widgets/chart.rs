//! What the charts share.

use eframe::egui::{Painter, Rect, Stroke, StrokeKind, Ui, Vec2, vec2};
use egui_plot::{GridMark, Plot};

use super::draw;
use crate::app::theme;
use crate::timeline::Category;

/// A chart that is only to be looked at.
pub fn still(name: &str) -> Plot<'static> {
    Plot::new(name)
        .allow_drag(false)
        .allow_zoom(false)
        .allow_scroll(false)
        .allow_boxed_zoom(false)
        .allow_axis_zoom_drag(false)
        .show_x(false)
        .show_y(false)
        .show_crosshair(false)
        .show_background(false)
        .show_grid(false)
}

/// At most six, a power of two apart, as memory sizes are.
pub fn ticks(end: f64) -> Vec<GridMark> {
    let step = (end / 6.0).log2().ceil().exp2();
    // A label at the very edge would be cut in two.
    let values = (0..=6)
        .map(|count| f64::from(count) * step)
        .filter(|&value| value < end * 0.94);
    values
        .map(|value| GridMark {
            value,
            step_size: end,
        })
        .collect()
}

/// Cache is hatched and hollow, because it gives way and does not count against the card.
pub fn swatch(painter: &Painter, rect: Rect, category: Category) {
    let colour = theme::category(category);
    if category != Category::Cache {
        painter.rect_filled(rect, 2, colour);
        return;
    }
    let stroke = Stroke::new(1.0, colour);
    let inside = painter.with_clip_rect(rect);
    for offset in (0..(rect.width() + rect.height()) as usize).step_by(7) {
        let top = rect.left_top() + Vec2::X * offset as f32;
        inside.line_segment([top, top + vec2(-1.0, 1.0) * rect.height()], stroke);
    }
    painter.rect_stroke(rect, 0, stroke, StrokeKind::Inside);
}

/// A category's entry in a legend.
pub fn key(ui: &mut Ui, category: Category) {
    draw::key(ui, category.label(), |ui, rect| {
        swatch(ui.painter(), rect, category)
    });
}
