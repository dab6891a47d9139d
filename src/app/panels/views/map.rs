//! Batch against resolution, coloured by headroom. Clicking or dragging sets both.

use eframe::egui::accesskit::Role;
use eframe::egui::epaint::TextShape;
use eframe::egui::{
    Align2, Color32, CursorIcon, FontId, Pos2, Rect, Sense, StrokeKind, Ui, Vec2, pos2, vec2,
};

use super::{hint, waiting};
use crate::app::command::Command;
use crate::app::panels::tabs::Scene;
use crate::app::project::Project;
use crate::app::theme::{self, palette};
use crate::app::widgets::draw::{self, SMALL};
use crate::app::widgets::{bold, mark, weak};
use crate::document::{Cell, Map, Need};
use crate::memory::Verdict;
use crate::trainers::{Setting, Size};

/// The room for the batches at the left, and for the resolutions below.
const AXES: Vec2 = vec2(46.0, 34.0);
const LEGEND: f32 = 36.0;
const LEAST_HEIGHT: f32 = 220.0;
/// From this size a cell has room for its need.
const LEGIBLE: Vec2 = vec2(24.0, 13.0);

struct Chart<'a> {
    map: &'a Map,
    area: Rect,
    cell: Vec2,
}

pub fn show(ui: &mut Ui, &Scene { project, .. }: &Scene, commands: &mut Vec<Command>) {
    let question = (
        project.document.settings_at_any_point(),
        project.question().1,
    );
    let has_gpu = question.1.is_some();
    let latest = project.views.map.ask(ui, &project.document, question);
    let map = match latest.value.as_deref() {
        Some(Some(map)) => map,
        Some(None) => return hint(ui, "This run has no batch and resolution to set."),
        None => return waiting(ui),
    };
    let advice = if has_gpu {
        "Deeper is further from the edge."
    } else {
        "Choose a GPU to see what fits."
    };
    hint(
        ui,
        &format!("Click or drag to set batch and resolution. {advice}"),
    );
    let rect = ui
        .allocate_space(vec2(
            ui.available_width(),
            (ui.available_height() - LEGEND).max(LEAST_HEIGHT),
        ))
        .1;
    let area = Rect::from_min_max(rect.min + Vec2::X * AXES.x, rect.max - Vec2::Y * AXES.y);
    let chart = Chart {
        map,
        area,
        cell: area.size() / vec2(map.sizes.len() as f32, map.batches.len() as f32),
    };
    chart.cells(ui);
    chart.edge(ui);
    if !chart.is_legible() {
        chart.sides(ui);
    }
    chart.axes(ui);
    chart.points(ui, project);
    draw::legend(ui, |ui| legend(ui, has_gpu));

    let response = ui.interact(area, ui.make_persistent_id("map"), Sense::click_and_drag());
    ui.ctx().accesskit_node_builder(response.id, |node| {
        node.set_role(Role::Image);
        node.set_label("Batch against resolution");
        node.set_value(edge_in_words(map));
    });
    let Some(pointer) = response.interact_pointer_pos().or(response.hover_pos()) else {
        return;
    };
    let at = chart.at(pointer);
    let (batch, size) = (map.batches[at[0]], map.sizes[at[1]]);
    let is_there = (
        project.document.settings.batch,
        project.document.settings.size,
    ) == (Some(batch), Some(size));
    if (response.is_pointer_button_down_on() || response.clicked())
        && !is_there
        && map.cell(at) != Cell::Refused
    {
        commands.push(Command::Place { batch, size });
    }
    ui.painter().rect_stroke(
        chart.rect(at),
        0,
        (1.5, palette(ui).text),
        StrokeKind::Middle,
    );
    let exact = replay(ui, project, batch, size);
    response
        .on_hover_cursor(CursorIcon::Crosshair)
        .on_hover_ui_at_pointer(|ui| {
            ui.label(bold(format!("Batch {batch} at {size}")));
            match (exact, map.cell(at).need()) {
                (Some((text, colour)), _) => ui.colored_label(colour, text),
                (None, Some(need)) => ui.label(weak(format!("Needs about {}", need.required))),
                (None, None) => ui.label(weak("Replaying…")),
            };
        });
}

fn legend(ui: &mut Ui, has_gpu: bool) {
    let verdicts = [
        (Verdict::Fits, "Fits"),
        (Verdict::Tight, "≈ Too close to call"),
        (Verdict::OutOfMemory, "Out of memory"),
    ];
    for (verdict, label) in verdicts.into_iter().filter(|_| has_gpu) {
        let colour = theme::heat(palette(ui), mark(ui, verdict).1, 0.7);
        draw::key(ui, label, |ui, rect| {
            _ = ui.painter().rect_filled(rect, 2, colour)
        });
    }
    draw::key(ui, "Now", |ui, rect| {
        _ = ui
            .painter()
            .circle_filled(rect.center(), 4.5, palette(ui).accent)
    });
    draw::key(ui, "As loaded", |ui, rect| {
        _ = ui
            .painter()
            .circle_stroke(rect.center(), 4.0, (1.5, palette(ui).text))
    });
}

/// The exact verdict of one cell, once it is there.
fn replay(ui: &Ui, project: &Project, batch: u32, size: Size) -> Option<(String, Color32)> {
    let (point, mut question) = (
        [Setting::Batch(batch), Setting::Size(size)],
        project.question(),
    );
    point
        .iter()
        .for_each(|setting| question.0.assign(setting.clone()));
    let latest = project.views.cell.ask(ui, &project.document, question);
    Some(
        match latest.value.as_deref().filter(|_| !latest.is_working)? {
            Ok(estimate) => {
                let (sign, colour) = mark(ui, estimate.verdict);
                let room = estimate.available.map(|room| {
                    format!(
                        ": {sign} {}",
                        estimate.verdict.against(estimate.required, room)
                    )
                });
                (
                    format!("Needs {}{}", estimate.required, room.unwrap_or_default()),
                    colour,
                )
            }
            Err(error) => (format!("{}.", error.cause), palette(ui).bad),
        },
    )
}

fn fits(map: &Map, at: [usize; 2]) -> bool {
    map.cell(at)
        .need()
        .is_some_and(|need| need.verdict == Verdict::Fits)
}

fn edge_in_words(map: &Map) -> String {
    let largest = |(column, size)| {
        let row = (0..map.batches.len()).rfind(|&row| fits(map, [row, column]))?;
        Some(format!("{size} fits up to batch {}.", map.batches[row]))
    };
    map.sizes
        .iter()
        .enumerate()
        .filter_map(largest)
        .collect::<Vec<_>>()
        .join(" ")
}

impl Chart<'_> {
    fn centre(&self, [row, column]: [f64; 2]) -> Pos2 {
        self.area.left_bottom() + vec2(column as f32 + 0.5, -(row as f32 + 0.5)) * self.cell
    }

    fn rect(&self, at: [usize; 2]) -> Rect {
        Rect::from_center_size(self.centre(at.map(|index| index as f64)), self.cell)
    }

    /// The nearest cell.
    fn at(&self, pointer: Pos2) -> [usize; 2] {
        let from_corner = (pointer - self.area.left_bottom()) / self.cell;
        [
            (-from_corner.y as usize).min(self.map.batches.len() - 1),
            (from_corner.x as usize).min(self.map.sizes.len() - 1),
        ]
    }

    fn cells(&self, ui: &Ui) {
        let (colours, is_legible) = (palette(ui), self.is_legible());
        for at in self.map.places() {
            let (rect, need) = (self.rect(at).shrink(0.5), self.map.cell(at).need());
            ui.painter().rect_filled(
                rect,
                1,
                need.map_or(colours.panel, |need| self.colour(ui, need)),
            );
            let text = match need {
                Some(
                    need @ Need {
                        verdict: Verdict::Tight,
                        ..
                    },
                ) if is_legible => Some(format!("≈{}", gibibytes(need))),
                Some(need) if is_legible => Some(gibibytes(need)),
                Some(Need {
                    verdict: Verdict::Tight,
                    ..
                }) => Some("≈".into()),
                _ => (self.map.cell(at) == Cell::Refused).then(|| "–".into()),
            };
            if let Some(text) = text {
                ui.painter().text(
                    rect.center(),
                    Align2::CENTER_CENTER,
                    text,
                    FontId::proportional(9.5),
                    colours.text,
                );
            }
        }
    }

    fn is_legible(&self) -> bool {
        self.cell.x >= LEGIBLE.x && self.cell.y >= LEGIBLE.y
    }

    /// Names the two sides in their corners, where that does not hide the edge.
    fn sides(&self, ui: &Ui) {
        let inside = self.area.shrink(4.0);
        for (verdict, words, align) in [
            (Verdict::Fits, "Fits", Align2::LEFT_BOTTOM),
            (Verdict::OutOfMemory, "Out of memory", Align2::RIGHT_TOP),
        ] {
            let ((sign, colour), corner) = (mark(ui, verdict), align.pos_in_rect(&inside));
            let covered =
                align.anchor_size(corner, vec2(draw::width_of(ui, words, SMALL) + 30.0, 18.0));
            let is_side = |corner| {
                self.map
                    .cell(self.at(corner))
                    .need()
                    .is_some_and(|need| need.verdict == verdict)
            };
            if is_side(covered.left_bottom()) && is_side(covered.right_top()) {
                draw::tag(
                    ui,
                    inside,
                    (corner, align),
                    format!("{sign} {words}"),
                    colour,
                );
            }
        }
    }

    fn colour(&self, ui: &Ui, need: Need) -> Color32 {
        let headroom = self.map.headroom(need) as f32;
        let depth = match need.verdict {
            Verdict::Unknown => (1.0 - headroom) / 2.0,
            Verdict::Tight => 0.7,
            Verdict::Fits | Verdict::OutOfMemory => headroom.abs(),
        };
        theme::heat(palette(ui), mark(ui, need.verdict).1, depth)
    }

    /// A line between each cell that fits and each neighbour that does not.
    fn edge(&self, ui: &Ui) {
        let (map, stroke) = (self.map, (2.0, palette(ui).text));
        for at @ [row, column] in map.places() {
            let rect = self.rect(at);
            if row > 0 && fits(map, at) != fits(map, [row - 1, column]) {
                ui.painter()
                    .hline(rect.x_range().expand(1.0), rect.bottom(), stroke);
            }
            if column > 0 && fits(map, at) != fits(map, [row, column - 1]) {
                ui.painter().vline(rect.left(), rect.y_range(), stroke);
            }
        }
    }

    fn axes(&self, ui: &Ui) {
        let (painter, colour) = (ui.painter(), palette(ui).weak);
        let every = |room: f32, cell: f32| (room / cell).ceil().max(1.0) as usize;
        for (row, batch) in self
            .map
            .batches
            .iter()
            .enumerate()
            .step_by(every(11.0, self.cell.y))
        {
            let at = pos2(self.area.left() - 5.0, self.rect([row, 0]).center().y);
            painter.text(
                at,
                Align2::RIGHT_CENTER,
                batch,
                FontId::proportional(10.0),
                colour,
            );
        }
        for (column, size) in self
            .map
            .sizes
            .iter()
            .enumerate()
            .step_by(every(30.0, self.cell.x))
        {
            let at = pos2(self.rect([0, column]).center().x, self.area.bottom() + 4.0);
            painter.text(
                at,
                Align2::CENTER_TOP,
                size.height,
                FontId::proportional(10.0),
                colour,
            );
        }
        let is_square = self.map.sizes.iter().all(|size| size.width == size.height);
        let figures = if self.is_legible() {
            " · cells give the need in GiB"
        } else {
            ""
        };
        let title = format!(
            "{}{figures}",
            if is_square {
                "Resolution"
            } else {
                "Resolution (height)"
            }
        );
        painter.text(
            self.area.center_bottom() + Vec2::Y * AXES.y,
            Align2::CENTER_BOTTOM,
            title,
            SMALL,
            colour,
        );
        let title = painter.layout_no_wrap("Batch".into(), SMALL, colour);
        let at = self.area.left_center() + vec2(-AXES.x, title.size().x / 2.0);
        painter.add(TextShape::new(at, title, colour).with_angle(-std::f32::consts::FRAC_PI_2));
    }

    /// A dot for the present settings, and a ring for those that were loaded.
    fn points(&self, ui: &Ui, project: &Project) {
        let colours = palette(ui);
        let [loaded, now] = project
            .points()
            .map(|point| Some(self.centre(self.map.locate(point?))));
        if let Some(loaded) = loaded.filter(|_| loaded != now) {
            ui.painter()
                .circle(loaded, 5.0, colours.canvas, (1.5, colours.text));
        }
        if let Some(now) = now {
            ui.painter()
                .circle(now, 7.0, colours.canvas, (1.0, colours.text));
            ui.painter().circle_filled(now, 4.5, colours.accent);
        }
    }
}

/// In at most four characters.
fn gibibytes(need: Need) -> String {
    match need.required.in_gib() {
        gib @ ..9.95 => format!("{gib:.1}"),
        gib @ ..999.5 => format!("{gib:.0}"),
        gib => format!("{:.0}k", gib / 1000.0),
    }
}
