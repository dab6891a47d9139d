//! Memory by category through the whole run.

use std::ops::Range;

use eframe::egui::accesskit::Role;
use eframe::egui::{
    Align2, Button, CursorIcon, Grid, Mesh, Rangef, Rect, Response, RichText, Sense, TextWrapMode,
    Ui, Vec2, pos2, remap, vec2,
};

use super::{hint, inspected, select};
use crate::app::command::Command;
use crate::app::panels::tabs::Scene;
use crate::app::project::Project;
use crate::app::theme::{self, palette};
use crate::app::widgets::chart::{key, ticks};
use crate::app::widgets::draw::{self, SMALL};
use crate::app::widgets::{bold, row, weak};
use crate::bytes::Bytes;
use crate::document::Inspection;
use crate::memory::Profile;
use crate::timeline::{Category, Layer, Phase, Section};

const WHOLE: Range<f64> = 0.0..1.0;
/// At this share of the run, single tensors are wide bars.
const NARROWEST: f64 = 5e-4;
/// The height of the strip of phases, and of that of steps.
const STRIP: f32 = 18.0;
const AXIS: f32 = 48.0;
const LEGEND: f32 = 40.0;
const LEAST_HEIGHT: f32 = 170.0;
/// A card this many times larger than the run is left off the chart, or the run would be a sliver.
const ROOMIEST: f64 = 3.0;
const TENSORS_ON_HOVER: usize = 5;

struct Chart<'a> {
    profile: &'a Profile,
    area: Rect,
    shown: Range<f64>,
    /// In GiB.
    top: f64,
}

pub fn show(ui: &mut Ui, scene: &Scene, _: &mut Vec<Command>) {
    inspected(ui, scene.project, |ui, inspection| {
        view(ui, scene, inspection)
    });
}

fn view(
    ui: &mut Ui,
    &Scene {
        project, hovered, ..
    }: &Scene,
    Inspection {
        estimate, profile, ..
    }: &Inspection,
) {
    tools(ui, project, profile);
    let size = vec2(
        ui.available_width(),
        (ui.available_height() - LEGEND - 24.0).max(LEAST_HEIGHT),
    );
    let rect = ui.allocate_space(size).1;
    let area = Rect::from_min_max(rect.min + Vec2::X * AXIS, rect.max - Vec2::Y * 2.0 * STRIP);
    let response = ui.interact(
        area,
        ui.make_persistent_id("chart"),
        Sense::click_and_drag(),
    );
    let zoom = project.views.focus.borrow().zoom.clone();
    let shown = navigate(ui, &response, zoom.unwrap_or(WHOLE));

    let peak = estimate.required.in_gib();
    let available = estimate
        .available
        .filter(|available| available.in_gib() <= ROOMIEST * peak);
    let chart = Chart {
        profile,
        area,
        shown,
        top: available.map_or(peak, |it| it.in_gib().max(peak)) * 1.14,
    };
    let phases = profile.stretches(|one, next| (one.stage, one.phase) != (next.stage, next.phase));
    let layer = project
        .views
        .focus
        .borrow()
        .layer
        .as_ref()
        .map(|(layer, _)| layer.clone());
    chart.axis(ui);
    chart.stack(ui, hovered);
    let turns = layer.iter().flat_map(|layer| profile.turns_of(layer));
    chart.mark(ui, turns);
    let picked = [
        chart.strip(ui, 0, &phases, |section| section.phase.label()),
        chart.strip(ui, 1, &steps(profile), |section| section.stage.label()),
    ];
    let peak_tag = chart.peak(ui);
    if let Some(available) = available {
        chart.capacity(ui, available, peak_tag);
    }

    let shown = picked
        .into_iter()
        .flatten()
        .next()
        .unwrap_or(chart.shown.clone());
    project.views.focus.borrow_mut().zoom = Some(shown).filter(|shown| *shown != WHOLE);
    ui.ctx().accesskit_node_builder(response.id, |node| {
        node.set_role(Role::Image);
        node.set_label("Memory through the run");
        let marked = layer
            .map(|layer| format!(", with {layer} marked"))
            .unwrap_or_default();
        node.set_value(format!(
            "Peak of {} in {}{marked}",
            estimate.required,
            profile.section(profile.peak)
        ));
    });
    chart.point(ui, response, project);
    draw::legend(ui, |ui| {
        profile.categories().for_each(|category| key(ui, category))
    });
}

/// A step begins with its forward pass. Two-stage detectors go back to that after their first loss.
fn steps(profile: &Profile) -> Vec<(Range<f64>, &Section)> {
    profile.stretches(|one, next| {
        one.stage != next.stage
            || next.phase == Phase::Forward && matches!(one.phase, Phase::Backward | Phase::Step)
    })
}

fn tools(ui: &mut Ui, project: &Project, profile: &Profile) {
    let focus = &mut *project.views.focus.borrow_mut();
    let buttons = |ui: &mut Ui| {
        if ui
            .add_enabled(focus.zoom.is_some(), Button::new("Whole run").small())
            .clicked()
        {
            focus.zoom = None;
        }
        if ui.small_button("Zoom to the peak").clicked() {
            let peak = profile.moments[profile.peak].span.start;
            focus.zoom = steps(profile)
                .into_iter()
                .map(|(span, _)| span)
                .find(|span| span.contains(&peak));
        }
    };
    row(ui, 18.0, buttons, |ui| match &focus.layer {
        Some((layer, _)) => {
            let button = Button::new(RichText::new(layer).color(palette(ui).accent))
                .right_text("×")
                .small()
                .truncate();
            if ui
                .add(button)
                .on_hover_text("It runs where the chart is marked. Click to clear that")
                .clicked()
            {
                focus.layer = None;
            }
        }
        None => hint(ui, "Scroll to zoom, click for a layer"),
    });
}

/// The part to show after this frame's scrolling and dragging.
fn navigate(ui: &Ui, response: &Response, shown: Range<f64>) -> Range<f64> {
    let (width, points) = (shown.end - shown.start, f64::from(response.rect.width()));
    let Some(pointer) = response.hover_pos().or(response.interact_pointer_pos()) else {
        return shown;
    };
    let (scroll, pinch) = ui.input_mut(|input| {
        (
            std::mem::take(&mut input.smooth_scroll_delta),
            input.zoom_delta(),
        )
    });
    let (factor, moved) = (
        f64::from(pinch * (scroll.y / 200.0).exp()),
        response.drag_delta().x + scroll.x,
    );
    if response.double_clicked() {
        return WHOLE;
    } else if factor == 1.0 && moved == 0.0 {
        return shown;
    }
    let (new, anchor) = (
        (width / factor).clamp(NARROWEST, 1.0),
        f64::from(pointer.x - response.rect.left()) / points,
    );
    let start = (shown.start + anchor * (width - new) - f64::from(moved) / points * new)
        .clamp(0.0, 1.0 - new);
    start..start + new
}

impl Chart<'_> {
    fn x(&self, place: f64) -> f32 {
        let range = f64::from(self.area.left())..=f64::from(self.area.right());
        remap(place, self.shown.start..=self.shown.end, range) as f32
    }

    fn place(&self, x: f32) -> f64 {
        let range = f64::from(self.area.left())..=f64::from(self.area.right());
        remap(f64::from(x), range, self.shown.start..=self.shown.end)
    }

    fn y(&self, gib: f64) -> f32 {
        self.area.bottom() - (gib / self.top) as f32 * self.area.height()
    }

    /// `None` if it is out of sight.
    fn across(&self, span: &Range<f64>) -> Option<Rangef> {
        let range =
            Rangef::new(self.x(span.start), self.x(span.end)).intersection(self.area.x_range());
        (range.span() > 0.0).then_some(range)
    }

    fn axis(&self, ui: &Ui) {
        let colours = palette(ui);
        for gib in ticks(self.top)
            .into_iter()
            .map(|mark| mark.value)
            .filter(|&gib| gib > 0.0)
        {
            ui.painter()
                .hline(self.area.x_range(), self.y(gib), (1.0, colours.control));
            let at = pos2(self.area.left() - 6.0, self.y(gib));
            ui.painter().text(
                at,
                Align2::RIGHT_CENTER,
                format!("{gib} GiB"),
                SMALL,
                colours.weak,
            );
        }
    }

    /// Each point of width shows its highest moment, so that no spike is lost.
    fn stack(&self, ui: &Ui, lit: Option<Category>) {
        let edge = |column: usize| self.area.left() + column as f32;
        let moment = |column| {
            (
                column,
                self.profile
                    .highest(self.place(edge(column))..self.place(edge(column + 1))),
            )
        };
        let columns: Vec<_> = (0..self.area.width() as usize).map(moment).collect();
        let colours = Category::ALL.map(|category| match lit.is_none_or(|lit| lit == category) {
            true => theme::category(category),
            false => theme::tint(theme::category(category)),
        });
        let mut mesh = Mesh::default();
        for same in columns.chunk_by(|one, next| one.1 == next.1) {
            let ((first, moment), mut bottom) = (same[0], self.area.bottom());
            let parts = self.profile.moments[moment]
                .held
                .iter()
                .zip(colours)
                .filter(|(bytes, _)| bytes.0 > 0);
            for (bytes, colour) in parts {
                let top = bottom - (self.area.bottom() - self.y(bytes.in_gib()));
                mesh.add_colored_rect(
                    Rect::from_x_y_ranges(edge(first)..=edge(first + same.len()), top..=bottom),
                    colour,
                );
                bottom = top;
            }
        }
        ui.painter().add(mesh);
    }

    /// Where the selected layer runs.
    fn mark(&self, ui: &Ui, turns: impl Iterator<Item = Range<f64>>) {
        let (colours, mut bands) = (palette(ui), Vec::<Rangef>::new());
        for range in turns.filter_map(|turn| self.across(&turn)) {
            match bands.last_mut().filter(|last| range.min - last.max < 3.0) {
                Some(last) => last.max = range.max,
                None => bands.push(range),
            }
        }
        for band in bands {
            let rect = Rect::from_x_y_ranges(band.expand(0.5), self.area.y_range());
            ui.painter()
                .rect_filled(rect, 0, theme::shade(colours.text));
            ui.painter().rect_filled(
                rect.with_max_y(rect.top() + 4.0).expand2(Vec2::X),
                1,
                colours.accent,
            );
        }
    }

    /// Names `stretches` in a row under the chart, and returns the one that is clicked.
    fn strip(
        &self,
        ui: &Ui,
        level: u8,
        stretches: &[(Range<f64>, &Section)],
        name: fn(&Section) -> &'static str,
    ) -> Option<Range<f64>> {
        let (colours, top) = (
            palette(ui),
            self.area.bottom() + f32::from(level) * STRIP + 2.0,
        );
        let mut picked = None;
        for (index, (span, section)) in stretches.iter().enumerate() {
            let Some(across) = self.across(span).filter(|across| across.span() >= 2.0) else {
                continue;
            };
            let (rect, name) = (
                Rect::from_x_y_ranges(across.shrink(0.5), top..=top + STRIP - 2.0),
                name(section),
            );
            let response = ui.interact(rect, ui.make_persistent_id((level, index)), Sense::CLICK);
            ui.painter().rect_filled(
                rect,
                3,
                if response.hovered() {
                    colours.border
                } else {
                    colours.control
                },
            );
            let forms = [name, name.split(' ').next().unwrap_or(name), &name[..1]];
            if let Some(form) = forms
                .into_iter()
                .find(|form| draw::width_of(ui, form, SMALL) + 2.0 <= rect.width())
            {
                ui.painter().text(
                    rect.center(),
                    Align2::CENTER_CENTER,
                    form,
                    SMALL,
                    colours.text,
                );
            }
            let response = response
                .accessible_name(name)
                .on_hover_cursor(CursorIcon::ZoomIn);
            if response.on_hover_text(name).clicked() {
                picked = Some(span.clone());
            }
        }
        picked
    }

    /// Returns the place of its label.
    fn peak(&self, ui: &Ui) -> Rect {
        let (colours, peak) = (palette(ui), &self.profile.moments[self.profile.peak]);
        let Some(across) = self.across(&peak.span) else {
            return Rect::NOTHING;
        };
        let at = pos2(across.center(), self.y(peak.total.in_gib()));
        ui.painter()
            .circle(at, 3.5, colours.text, (1.5, colours.canvas));
        draw::tag(
            ui,
            self.area,
            (at - Vec2::Y * 5.0, Align2::CENTER_BOTTOM),
            format!("Peak {}", peak.total),
            colours.text,
        )
    }

    /// Its label goes where the run is lowest, clear of the peak's.
    fn capacity(&self, ui: &Ui, available: Bytes, peak: Rect) {
        let (colours, y) = (palette(ui), self.y(available.in_gib()));
        ui.painter()
            .hline(self.area.x_range(), y, (1.5, colours.text));
        let text = format!("{available} available");
        let width = draw::width_of(ui, &text, SMALL) + 16.0;
        let lefts = (0..(self.area.width() - width) as usize)
            .step_by(width as usize / 4)
            .map(|left| self.area.left() + left as f32);
        let cover = |&left: &f32| {
            let highest = self
                .profile
                .highest(self.place(left)..self.place(left + width));
            (
                peak.x_range().intersects(Rangef::new(left, left + width)),
                self.profile.moments[highest].total.max(available),
            )
        };
        let left = lefts.rev().min_by_key(cover).unwrap_or(self.area.left());
        draw::tag(
            ui,
            self.area,
            (pos2(left, y - 2.0), Align2::LEFT_BOTTOM),
            text,
            colours.text,
        );
    }

    fn point(&self, ui: &Ui, response: Response, project: &Project) {
        let Some(pointer) = response.hover_pos().filter(|_| !response.dragged()) else {
            return;
        };
        // A spike is too thin to hit.
        let moment = self
            .profile
            .highest(self.place(pointer.x - 1.5)..self.place(pointer.x + 1.5));
        let layer = self.profile.moments[moment].layer;
        ui.painter()
            .vline(pointer.x, self.area.y_range(), (1.0, palette(ui).text));
        if response.clicked() && !response.double_clicked() && layer != Layer::NONE {
            select(project, self.profile.layers.path(layer));
        }
        response.on_hover_ui_at_pointer(|ui| describe(ui, self.profile, moment));
    }
}

fn describe(ui: &mut Ui, profile: &Profile, index: usize) {
    let moment = &profile.moments[index];
    ui.set_max_width(520.0);
    ui.style_mut().wrap_mode = Some(TextWrapMode::Extend);
    ui.label(bold(format!(
        "{} in {}",
        moment.total,
        profile.section(index)
    )));
    if moment.layer != Layer::NONE {
        ui.label(RichText::new(profile.layers.path(moment.layer)).monospace());
    }
    ui.separator();
    ui.label(weak("Largest live tensors").small());
    Grid::new("tensors")
        .spacing([10.0, 2.0])
        .min_col_width(0.0)
        .show(ui, |ui| {
            for block in profile.alive(index).take(TENSORS_ON_HOVER) {
                ui.horizontal(|ui| key(ui, block.category));
                ui.label(RichText::new(block.bytes.to_string()).small());
                ui.label(RichText::new(profile.layers.path(block.label.layer)).font(draw::CODE));
                ui.label(weak(block.label.to_string()).font(draw::CODE));
                ui.end_row();
            }
        });
}
