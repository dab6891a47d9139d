//! The menu of every action.

use std::path::PathBuf;

use eframe::egui::containers::menu::{MenuButton, is_in_menu};
use eframe::egui::{Button, Rect, RichText, TextWrapMode, Ui, Vec2, vec2};

use crate::app::actions::{self, Action};
use crate::app::command::Command;
use crate::app::icon;
use crate::app::state::State;
use crate::app::theme::palette;
use crate::app::widgets::{text, weak};

const WIDTH: f32 = 250.0;

pub fn show(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let button = Button::new("")
        .frame_when_inactive(false)
        .min_size(vec2(56.0, 28.0));
    let (response, _) = MenuButton::from_button(button).ui(ui, |ui| contents(ui, state, commands));
    let rect = response.accessible_name("Menu").on_hover_text("Menu").rect;
    let icon = Rect::from_center_size(rect.left_center() + vec2(16.0, 0.0), Vec2::splat(24.0));
    icon::paint(ui.painter(), icon);
    for offset in [-4.0, 0.0, 4.0] {
        let across = rect.right() - 21.0..=rect.right() - 8.0;
        ui.painter()
            .hline(across, rect.center().y + offset, (1.5, palette(ui).text));
    }
}

fn contents(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    compact(ui);
    let (open, other_file_actions) = actions::FILE.split_at(1);
    items(ui, open, state, commands);
    let recently_opened = &state.home.preferences.current.recent;
    ui.add_enabled_ui(!recently_opened.is_empty(), |ui| {
        ui.menu_button("Open recent", |ui| {
            compact(ui);
            ui.set_width(WIDTH * 1.6);
            for paths in recently_opened {
                recent(ui, paths, commands);
            }
        });
    });
    for group in [other_file_actions, actions::TUNING, actions::SHARING] {
        items(ui, group, state, commands);
        ui.separator();
    }
    ui.menu_button("Appearance", |ui| {
        compact(ui);
        items(ui, actions::APPEARANCE, state, commands);
    });
    items(ui, actions::WINDOW, state, commands);
}

fn compact(ui: &mut Ui) {
    ui.set_width(WIDTH);
    ui.spacing_mut().item_spacing.y = 0.0;
    ui.spacing_mut().button_padding = vec2(8.0, 4.0);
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
