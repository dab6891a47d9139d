//! Where the memory goes: one stacked bar as loaded and one as tuned, against what the GPU has.

use std::ops::Range;

use eframe::egui::{Align2, Rangef, Rect, Sense, Stroke, StrokeKind, Ui, Vec2, vec2};
use egui_plot::{
    Bar, BarChart, GridMark, PlotBounds, PlotPoint, PlotTransform, PlotUi, Text, VLine,
};

use crate::app::project::Project;
use crate::app::theme::{self, Palette, palette};
use crate::app::widgets::{bold, chart, draw, row, section, weak};
use crate::bytes::Bytes;
use crate::memory::Estimate;
use crate::timeline::Category;

pub const NAMES: [&str; 2] = ["As loaded", "Tuned"];
const LIKELY: &str = "Where the real need should lie. Nine real runs in ten stayed under its upper end, and as many \
    over its lower one. A GPU whose free memory lies inside it is too close to call.";
/// Where the two bars lie on the plot, and how thick they are.
const LEVELS: [f64; 2] = [1.0, 0.0];
const THICKNESS: f64 = 0.68;
const TOP: f64 = 2.2;
/// A bar of more than this many cards runs off the chart, or the card itself would be a sliver.
const LONGEST: f64 = 3.0;

/// One category of one bar.
struct Segment {
    level: f64,
    category: Category,
    bytes: Bytes,
    /// In GiB.
    span: Range<f64>,
}

/// Returns the category under the pointer.
pub fn show(ui: &mut Ui, project: &Project) -> Option<Category> {
    let answers = LEVELS.into_iter().zip([&project.as_loaded, &project.tuned]);
    let bars: Vec<_> = answers
        .filter_map(|(level, answer)| Some((level, &answer.as_ref().ok()?.estimate)))
        .collect();
    let has_cache = bars
        .iter()
        .any(|(_, estimate)| estimate.breakdown.contains_key(&Category::Cache));
    row(
        ui,
        15.0,
        |ui| legend(ui, has_cache),
        |ui| section(ui, "GPU memory at the peak"),
    );
    plot(ui, &bars)
}

/// For the two marks that are no plain colour. Summary lists the colours.
fn legend(ui: &mut Ui, has_cache: bool) {
    let explain = |ui: &Ui, rect, name: &str, meaning: &str| {
        ui.interact(rect, ui.make_persistent_id(name), Sense::hover())
            .accessible_name(name)
            .on_hover_text(meaning);
    };
    if has_cache {
        let name = "Cache, given back";
        let rect = draw::key(ui, name, |ui, rect| {
            chart::swatch(ui.painter(), rect, Category::Cache)
        });
        explain(ui, rect, name, Category::Cache.meaning());
    }
    let rect = draw::key(ui, "Likely range", |ui, rect| {
        whisker(ui, rect.x_range(), rect.center().y)
    });
    explain(ui, rect, "Likely range", LIKELY);
}

fn plot(ui: &mut Ui, bars: &[(f64, &Estimate)]) -> Option<Category> {
    let colours = palette(ui);
    let segments: Vec<_> = bars
        .iter()
        .flat_map(|&(level, estimate)| stack(level, estimate))
        .collect();
    let available = bars.last().and_then(|(_, estimate)| estimate.available);
    let limit = available.map_or(f64::INFINITY, |available| available.in_gib() * LONGEST);
    let reaches = bars
        .iter()
        .map(|(_, estimate)| estimate.most().max(estimate.process_peak))
        .chain(available);
    let end = reaches
        .map(|reach| reach.in_gib().min(limit))
        .fold(1.0, f64::max)
        * 1.05;

    let plot = chart::still("breakdown")
        .height((ui.ctx().content_rect().height() * 0.16).clamp(104.0, 200.0))
        .x_grid_spacer(move |_| chart::ticks(end))
        .x_axis_formatter(|mark, _| {
            if mark.value > 0.0 {
                format!("{} GiB", mark.value)
            } else {
                String::new()
            }
        })
        .y_grid_spacer(|_| {
            LEVELS
                .map(|value| GridMark {
                    value,
                    step_size: 10.0,
                })
                .into()
        })
        .y_axis_formatter(|mark, _| NAMES[usize::from(mark.value != LEVELS[0])].into())
        .y_axis_min_width(68.0);
    let shown = plot.show(ui, |plot| {
        plot.set_plot_bounds(PlotBounds::from_min_max([0.0, -0.55], [end, TOP]));
        let solid = segments
            .iter()
            .filter(|segment| segment.category != Category::Cache)
            .map(|segment| {
                let bar = Bar::new(segment.level, segment.bytes.in_gib())
                    .base_offset(segment.span.start)
                    .width(THICKNESS);
                bar.fill(theme::category(segment.category))
                    .stroke(Stroke::NONE)
            });
        plot.bar_chart(
            BarChart::new("", solid.collect())
                .horizontal()
                .allow_hover(false),
        );
        available
            .into_iter()
            .for_each(|available| capacity(plot, available, end, colours));
    });

    let area = |Segment { level, span, .. }: &Segment| {
        let corner = |x: f64, side: f64| PlotPoint::new(x.min(end), level + side * THICKNESS / 2.0);
        let corners = [corner(span.start, -1.0), corner(span.end, 1.0)];
        shown.transform.rect_from_values(&corners[0], &corners[1])
    };
    for segment in segments
        .iter()
        .filter(|segment| segment.category == Category::Cache && segment.span.start < end)
    {
        chart::swatch(ui.painter(), area(segment), Category::Cache);
    }
    bars.iter()
        .for_each(|&(level, estimate)| mark_need(ui, &shown.transform, level, estimate));
    let response = shown
        .response
        .accessible_name("Memory breakdown, as loaded and tuned");
    let pointer = response.hover_pos()?;
    let segment = segments
        .iter()
        .find(|segment| area(segment).contains(pointer))?;
    ui.painter().rect_stroke(
        area(segment),
        0,
        Stroke::new(1.5, colours.text),
        StrokeKind::Outside,
    );
    response.on_hover_ui_at_pointer(|ui| {
        ui.label(bold(format!(
            "{} · {}",
            segment.category.label(),
            segment.bytes
        )));
        ui.label(weak(segment.category.meaning()));
    });
    Some(segment.category)
}

/// The likely range at a bar's end, or its need in words if that is off the chart.
fn mark_need(ui: &Ui, transform: &PlotTransform, level: f64, estimate: &Estimate) {
    let (frame, at) = (*transform.frame(), |it: Bytes| {
        transform.position_from_point(&PlotPoint::new(it.in_gib(), level))
    });
    let (least, most) = (at(estimate.least()), at(estimate.most()));
    if most.x <= frame.right() {
        return whisker(ui, Rangef::new(least.x, most.x), most.y);
    }
    let (edge, text) = (
        most.min(frame.max - Vec2::X * 6.0),
        format!("needs {} →", estimate.required),
    );
    draw::tag(
        ui,
        frame,
        (edge, Align2::RIGHT_CENTER),
        text,
        palette(ui).text,
    );
}

/// On a halo, so that it shows over any colour.
fn whisker(ui: &Ui, across: Rangef, y: f32) {
    let cap = |x: f32| Rect::from_center_size([x, y].into(), vec2(1.5, 10.0));
    let parts = [
        Rect::from_x_y_ranges(across, y - 0.75..=y + 0.75),
        cap(across.min),
        cap(across.max),
    ];
    for (halo, colour) in [(1.5, palette(ui).canvas), (0.0, palette(ui).text)] {
        parts
            .iter()
            .for_each(|part| _ = ui.painter().rect_filled(part.expand(halo), halo, colour));
    }
}

fn stack(level: f64, estimate: &Estimate) -> impl Iterator<Item = Segment> {
    estimate
        .breakdown
        .iter()
        .scan(0.0, move |end, (&category, &bytes)| {
            let start = std::mem::replace(end, *end + bytes.in_gib());
            Some(Segment {
                level,
                category,
                bytes,
                span: start..*end,
            })
        })
}

fn capacity(plot: &mut PlotUi<'_>, available: Bytes, end: f64, colours: &Palette) {
    let x = available.in_gib();
    plot.vline(
        VLine::new("", x)
            .color(colours.text)
            .width(2.0)
            .allow_hover(false),
    );
    let anchor = if x > end / 2.0 {
        Align2::RIGHT_TOP
    } else {
        Align2::LEFT_TOP
    };
    let label = bold(format!("  {available} available  "))
        .size(12.5)
        .color(colours.text);
    plot.text(
        Text::new("", PlotPoint::new(x, TOP - 0.1), label)
            .anchor(anchor)
            .allow_hover(false),
    );
}
