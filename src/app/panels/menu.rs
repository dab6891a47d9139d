//! The menu of every action, and the list of their shortcuts.

use std::path::PathBuf;

use eframe::egui::containers::menu::{MenuButton, is_in_menu};
use eframe::egui::{Button, Label, Rect, RichText, TextWrapMode, Ui, Vec2, vec2};

use crate::app::actions::{self, Action, GROUPS};
use crate::app::command::Command;
use crate::app::state::State;
use crate::app::theme::palette;
use crate::app::widgets::{bold, dialog_body, dialog_title, row, section, text, weak};
use crate::app::{NAME, icon};

const WIDTH: f32 = 250.0;

pub fn show(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let button = Button::new("")
        .frame_when_inactive(false)
        .min_size(vec2(56.0, 28.0));
    let (response, _) = MenuButton::from_button(button).ui(ui, |ui| {
        compact(ui);
        items(ui, &actions::FILE[..1], state, commands);
        ui.add_enabled_ui(!state.remembered.now.recent.is_empty(), |ui| {
            ui.menu_button("Open recent", |ui| {
                compact(ui);
                ui.set_width(WIDTH * 1.6);
                state
                    .remembered
                    .now
                    .recent
                    .iter()
                    .for_each(|paths| recent(ui, paths, commands));
            });
        });
        for group in [&actions::FILE[1..], actions::TUNING, actions::SHARING] {
            items(ui, group, state, commands);
            ui.separator();
        }
        ui.menu_button("Appearance", |ui| {
            compact(ui);
            items(ui, actions::APPEARANCE, state, commands);
        });
        items(ui, actions::WINDOW, state, commands);
    });
    let rect = response.accessible_name("Menu").on_hover_text("Menu").rect;
    icon::paint(
        ui.painter(),
        Rect::from_center_size(rect.left_center() + vec2(16.0, 0.0), Vec2::splat(24.0)),
    );
    for offset in [-4.0, 0.0, 4.0] {
        let y = rect.center().y + offset;
        ui.painter().hline(
            rect.right() - 21.0..=rect.right() - 8.0,
            y,
            (1.5, palette(ui).text),
        );
    }
}

fn compact(ui: &mut Ui) {
    ui.set_width(WIDTH);
    (
        ui.spacing_mut().item_spacing.y,
        ui.spacing_mut().button_padding,
    ) = (0.0, vec2(8.0, 4.0));
    ui.style_mut().wrap_mode = Some(TextWrapMode::Truncate);
}

fn items(ui: &mut Ui, actions: &[Action], state: &State, commands: &mut Vec<Command>) {
    for action in actions {
        let button =
            Button::new(action.label).shortcut_text(action.keys(ui.ctx()).unwrap_or_default());
        // egui closes a menu for the pointer only, and not for the keyboard or a screen reader.
        if action.show(ui, button, state, commands).clicked() {
            ui.close();
        }
    }
}

/// A button that opens `paths` again.
pub fn recent(ui: &mut Ui, paths: &[PathBuf], commands: &mut Vec<Command>) {
    let names: Vec<_> = paths
        .iter()
        .map(|path| path.file_name().unwrap_or_default().to_string_lossy())
        .collect();
    let whole: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    let folder = paths
        .first()
        .and_then(|path| path.parent()?.file_name())
        .unwrap_or_default()
        .to_string_lossy();
    let text = text(
        ui,
        [
            RichText::new(names.join(" + ")),
            weak(format!("   {folder}")),
        ],
    );
    let button = ui
        .add(Button::new(text).truncate())
        .accessible_name(format!("Open {} again", names.join(" + ")));
    if button.on_hover_text(whole.join("\n")).clicked() {
        commands.push(Command::Open(paths.into()));
        if is_in_menu(ui) {
            ui.close();
        }
    }
}

pub fn shortcuts(ui: &mut Ui, commands: &mut Vec<Command>) {
    dialog_title(ui, "Keyboard shortcuts", "Close", commands);
    let keyed = |(title, actions): (&'static str, &[Action])| {
        (
            title,
            actions
                .iter()
                .filter_map(|action| Some((action.label, action.keys(ui.ctx())?)))
                .collect(),
        )
    };
    let mut groups: Vec<(_, Vec<_>)> = GROUPS.map(keyed).into();
    let others = [
        ("Open a copied command or log", "Ctrl+V"),
        ("Next control", "Tab"),
        ("Step a slider", "← →"),
        ("Flip a switch", "Space"),
        ("Close a dialog", "Esc"),
    ];
    groups.push((
        "Anywhere",
        others.map(|(label, keys)| (label, keys.into())).into(),
    ));
    dialog_body(ui, 190.0, |ui| {
        ui.spacing_mut().item_spacing = vec2(32.0, 2.0);
        ui.columns(2, |columns| {
            for (ui, groups) in columns.iter_mut().zip(groups.chunks(3)) {
                for (title, lines) in groups {
                    ui.add_space(10.0);
                    section(ui, title);
                    for (label, keys) in lines {
                        row(
                            ui,
                            20.0,
                            |ui| _ = ui.label(bold(keys)),
                            |ui| ui.add(Label::new(*label).truncate()),
                        );
                    }
                }
            }
        });
    });
    ui.add_space(8.0);
    ui.label(weak(format!("{NAME} {}", env!("CARGO_PKG_VERSION"))).small());
}
