//! What is alive at the peak, module by module, and the line of the config that builds the selected one.

use eframe::egui::accesskit::Role;
use eframe::egui::{
    Align2, Button, FontId, Label, Rect, RichText, ScrollArea, Sense, Ui, Vec2, vec2,
};

use super::{hint, inspected, select};
use crate::app::command::Command;
use crate::app::panels::tabs::{Scene, Tab};
use crate::app::project::Project;
use crate::app::theme::{self, palette};
use crate::app::views::Focus;
use crate::app::widgets::draw::{self, BODY, CODE, ROW, SMALL};
use crate::app::widgets::{bold, callout, row, weak};
use crate::bytes::Bytes;
use crate::document::{Excerpt, Inspection};
use crate::memory::{Holder, Order};

/// The name, the largest tensor, the size and its bar.
const COLUMNS: [f32; 4] = [33.0, 37.0, 18.0, 12.0];
const INDENT: f32 = 12.0;
/// What the selected layer's lines take under the list.
const EXCERPT: f32 = 108.0;

struct Line<'a> {
    holder: &'a Holder,
    /// What follows the name of the row that it is part of.
    name: &'a str,
    depth: u8,
}

pub fn show(ui: &mut Ui, scene: &Scene, _: &mut Vec<Command>) {
    inspected(ui, scene.project, |ui, inspection| {
        view(ui, scene.project, inspection)
    });
}

fn view(
    ui: &mut Ui,
    project: &Project,
    Inspection {
        estimate,
        profile,
        holders,
    }: &Inspection,
) {
    hint(
        ui,
        &format!(
            "{} of tensors are alive at the peak, in {}",
            estimate.live_peak,
            profile.section(profile.peak)
        ),
    );
    let mut focus = project.views.focus.borrow_mut();
    ui.spacing_mut().item_spacing.y = 0.0;
    headings(ui, &mut focus.order);
    let mut lines = Vec::new();
    unfold(holders, ("", 0), &focus, &mut lines);
    let selected = focus
        .layer
        .as_ref()
        .and_then(|(layer, _)| lines.iter().position(|line| line.holder.name == *layer));

    let height = (ui.available_height()
        - 16.0
        - if focus.layer.is_some() {
            EXCERPT + 6.0
        } else {
            0.0
        })
    .max(4.0 * ROW);
    let (longest, is_new) = (
        holders.iter().map(|it| it.bytes).max().unwrap_or_default(),
        std::mem::take(&mut focus.is_new),
    );
    let mut clicked = None;
    let list = ScrollArea::vertical()
        .max_height(height)
        .min_scrolled_height(height)
        .auto_shrink(false);
    list.show_rows(ui, ROW, lines.len(), |ui, visible| {
        if let Some(index) = selected.filter(|_| is_new) {
            let top = ui.cursor().min + Vec2::Y * ROW * (index as f32 - visible.start as f32);
            ui.scroll_to_rect(Rect::from_min_size(top, Vec2::splat(ROW)), None);
        }
        for index in visible {
            let is_open = focus.unfolded.contains(&lines[index].holder.name);
            if line(ui, &lines[index], is_open, selected == Some(index), longest) {
                clicked = Some(lines[index].holder);
            }
        }
    });
    if let Some((layer, excerpt)) = &focus.layer {
        ui.add_space(6.0);
        config_lines(ui, layer, excerpt.as_ref());
    }

    let Some(holder) = clicked.filter(|holder| !holder.parts.is_empty()) else {
        return;
    };
    if !focus.unfolded.remove(&holder.name) {
        focus.unfolded.insert(holder.name.clone());
    }
    drop(focus);
    if holder.is_module {
        select(project, holder.name.clone());
    }
}

fn unfold<'a>(
    holders: &'a [Holder],
    (outer, depth): (&str, u8),
    focus: &Focus,
    lines: &mut Vec<Line<'a>>,
) {
    for holder in focus.order.sort(holders) {
        let inner = holder
            .name
            .strip_prefix(outer)
            .and_then(|rest| rest.strip_prefix('.'));
        lines.push(Line {
            holder,
            name: inner.unwrap_or(&holder.name),
            depth,
        });
        if focus.unfolded.contains(&holder.name) {
            unfold(
                &holder.parts,
                (&holder.name, depth.saturating_add(1)),
                focus,
                lines,
            );
        }
    }
}

fn headings(ui: &mut Ui, order: &mut Order) {
    let [name, largest, size, _] = draw::columns(draw::heading(ui), COLUMNS);
    for (rect, align, title, own) in [
        (name, Align2::LEFT_CENTER, "Layer", Order::Network),
        (
            largest,
            Align2::LEFT_CENTER,
            "Largest tensor",
            Order::LargestTensor,
        ),
        (size, Align2::RIGHT_CENTER, "Size", Order::Size),
    ] {
        let response = ui.interact(rect, ui.make_persistent_id(title), Sense::click());
        let name = format!("Sort by {}", title.to_lowercase());
        ui.ctx()
            .accesskit_node_builder(response.id, |node| node.set_role(Role::Button));
        let is_lit = *order == own || response.hovered() || response.has_focus();
        let text = if *order == own {
            format!("{title} ↓")
        } else {
            title.into()
        };
        draw::text(
            ui,
            rect,
            align,
            text,
            BODY,
            if is_lit {
                palette(ui).text
            } else {
                palette(ui).weak
            },
        );
        if response
            .accessible_name(&name)
            .on_hover_text(name)
            .clicked()
        {
            *order = own;
        }
    }
}

/// Returns whether it was clicked.
fn line(
    ui: &mut Ui,
    &Line {
        holder,
        name,
        depth,
    }: &Line,
    is_open: bool,
    is_selected: bool,
    longest: Bytes,
) -> bool {
    let response = draw::row(
        ui,
        format!("{}, {}, {}", holder.name, holder.bytes, holder.largest),
        is_selected,
    );
    let (colours, [mut first, largest, size, bar]) =
        (palette(ui), draw::columns(response.rect, COLUMNS));
    first.min.x += INDENT * f32::from(depth);
    if !holder.parts.is_empty() {
        let font = FontId::proportional(7.5);
        draw::text(
            ui,
            first,
            Align2::LEFT_CENTER,
            if is_open { "▼" } else { "▶" },
            font,
            colours.weak,
        );
    }
    let (font, colour) = if holder.parts.is_empty() {
        (SMALL, colours.weak)
    } else {
        (BODY, colours.text)
    };
    draw::text(
        ui,
        first.with_min_x(first.left() + INDENT + 2.0),
        Align2::LEFT_CENTER,
        name,
        font,
        colour,
    );
    draw::text(
        ui,
        largest,
        Align2::LEFT_CENTER,
        &holder.largest,
        CODE,
        colours.weak,
    );
    draw::text(
        ui,
        size,
        Align2::RIGHT_CENTER,
        holder.bytes.to_string(),
        BODY,
        colours.text,
    );
    let mut corner = bar.left_center() - Vec2::Y * 5.0;
    for (&category, bytes) in &holder.breakdown {
        let size = vec2(
            (bytes.in_gib() / longest.in_gib()) as f32 * bar.width(),
            10.0,
        );
        ui.painter().rect_filled(
            Rect::from_min_size(corner, size),
            0,
            theme::category(category),
        );
        corner.x += size.x;
    }
    let details = |ui: &mut Ui| {
        ui.label(bold(&holder.name));
        holder
            .breakdown
            .iter()
            .for_each(|(category, bytes)| _ = ui.label(format!("{} · {bytes}", category.label())));
        ui.label(weak(format!(
            "Largest: {} {}",
            holder.largest_bytes, holder.largest
        )));
    };
    response.on_hover_ui_at_pointer(details).clicked()
}

fn config_lines(ui: &mut Ui, layer: &str, excerpt: Option<&Excerpt>) {
    callout(ui, palette(ui).weak, |ui| {
        ui.set_min_height(EXCERPT - 20.0);
        ui.spacing_mut().item_spacing.y = 2.0;
        let timeline = |ui: &mut Ui| {
            if ui
                .add(Button::new("Show on the timeline").small())
                .clicked()
            {
                Tab::Timeline.choose(ui.ctx());
            }
        };
        let Some(Excerpt { file, line, lines }) = excerpt else {
            row(ui, 18.0, timeline, |ui| {
                ui.add(Label::new(bold(layer)).truncate())
            });
            ui.label(weak(
                "No line of your files builds it. It comes with the trainer.",
            ));
            return;
        };
        let title = bold(format!(
            "{}, line {line}",
            file.file_name().unwrap_or_default().display()
        ))
        .size(12.0);
        row(ui, 18.0, timeline, |ui| {
            ui.add(Label::new(title).truncate())
        });
        for (number, text) in lines {
            let colour = if number == line {
                palette(ui).text
            } else {
                palette(ui).weak
            };
            let text = format!(
                "{} {number:>4}  {text}",
                if number == line { ">" } else { " " }
            );
            ui.add(Label::new(RichText::new(text).font(CODE).color(colour)).truncate());
        }
    });
}
