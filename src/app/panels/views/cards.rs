//! Which of the catalogue's cards the run fits, and the largest batch on each.

use eframe::egui::{Align2, Label, Rect, ScrollArea, Ui, vec2};

use super::{hint, waiting};
use crate::app::command::Command;
use crate::app::panels::tabs::Scene;
use crate::app::theme::palette;
use crate::app::widgets::draw::{self, BODY, ROW};
use crate::app::widgets::{self, mark};
use crate::document::OnCard;

/// From this width there is room for a bar of the need beside the verdict.
const WIDE: f32 = 640.0;

pub fn show(ui: &mut Ui, &Scene { state, project, .. }: &Scene, commands: &mut Vec<Command>) {
    if let Err(error) = &project.tuned {
        return widgets::error(ui, error);
    }
    let (views, document) = (&project.views, &project.document);
    let cards = views
        .cards
        .ask(ui, document, (document.settings.clone(), None));
    let batches = views
        .largest_batches
        .ask(ui, document, (document.settings_at_any_batch(), None));
    let Some(list) = cards.value.as_deref() else {
        return waiting(ui);
    };
    ui.add(Label::new(format!("{}.", OnCard::summary(list))).truncate());
    hint(
        ui,
        "With a desktop on those that have one. Click one to choose it.",
    );

    ui.spacing_mut().item_spacing.y = 0.0;
    let aligns = [
        Align2::LEFT_CENTER,
        Align2::RIGHT_CENTER,
        Align2::LEFT_CENTER,
        Align2::RIGHT_CENTER,
    ];
    let places = columns(draw::heading(ui)).into_iter().zip(aligns);
    for ((rect, align), title) in places.zip(["Card", "Available", "This run", "Max batch"]) {
        draw::text(ui, rect, align, title, BODY, palette(ui).weak);
    }
    let height = (ui.available_height() - 16.0).max(6.0 * ROW);
    let chosen = state
        .device
        .as_ref()
        .ok()
        .and_then(Option::as_ref)
        .map(|device| &device.name);
    let scroll = ScrollArea::vertical()
        .max_height(height)
        .min_scrolled_height(height)
        .auto_shrink(false);
    scroll.show_rows(ui, ROW, list.len(), |ui, visible| {
        for &OnCard {
            card,
            required,
            available,
            os,
            verdict,
        } in &list[visible]
        {
            let largest = batches
                .value
                .as_ref()
                .map(|batches| batches.get(card.name.as_str()));
            let largest = largest.map_or("…".into(), |batch| {
                batch.map_or("none".into(), u32::to_string)
            });
            let ((sign, colour), outcome) =
                (mark(ui, verdict), verdict.against(required, available));
            let name = format!("{}, {outcome}, largest batch {largest}", card.name);
            let response = draw::row(ui, name, chosen == Some(&card.name));

            let (colours, rects) = (palette(ui), columns(response.rect));
            let cells = [
                (card.short_name().into(), colours.text),
                (available.to_string(), colours.weak),
                (
                    format!("{sign} {outcome}"),
                    if cards.is_working {
                        colours.weak
                    } else {
                        colour
                    },
                ),
                (
                    largest,
                    if batches.is_working {
                        colours.weak
                    } else {
                        colours.text
                    },
                ),
            ];
            for ((rect, align), (text, colour)) in rects.into_iter().zip(aligns).zip(cells) {
                draw::text(ui, rect, align, text, BODY, colour);
            }
            if response.rect.width() >= WIDE {
                let across = rects[2].left() + 140.0..=rects[3].right() - 48.0;
                let bar = Rect::from_x_y_ranges(across, response.rect.y_range().shrink(8.0));
                let share = (required.in_gib() / available.in_gib()).min(1.0) as f32;
                ui.painter().rect_filled(bar, 3, colours.control);
                ui.painter().rect_filled(
                    Rect::from_min_size(bar.min, bar.size() * vec2(share, 1.0)),
                    3,
                    colour,
                );
            }
            if response
                .on_hover_text_at_pointer(format!(
                    "Needs {required} on the {}, under {os}",
                    card.name
                ))
                .clicked()
            {
                commands.push(Command::ChooseGpu(state.target.with_card(&card.name)));
            }
        }
    });
}

/// The name, its memory, the verdict and the largest batch. Only the name may be cut short.
fn columns(row: Rect) -> [Rect; 4] {
    let (memory, verdict, batch) = (70.0, 132.0, 72.0);
    let name = (row.width() - memory - verdict - batch).clamp(1.0, 200.0);
    draw::columns(
        row,
        [
            name,
            memory,
            (row.width() - name - memory - batch).max(verdict),
            batch,
        ],
    )
}
