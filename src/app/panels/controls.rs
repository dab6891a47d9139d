//! A slider or a switch for each knob, whatever the trainer.

use eframe::egui::{
    Button, Label, Response, RichText, Sense, Shape, Slider, Ui, UiBuilder, remap_clamp,
};

use super::track::{self, Origin};
use crate::app::command::{Command, TuneCommand};
use crate::app::open_project::views::Tracks;
use crate::app::open_project::{OpenProject, value_of};
use crate::app::state::State;
use crate::app::theme::palette;
use crate::app::widgets::{KEY, bold, draw, key, row, section, weak};
use crate::document::Track;
use crate::trainers::{Group, Knob};

const LINE: f32 = 18.0;
const FOOTNOTE: f32 = 13.0;
/// With less room than this, too little of a key would be left to read.
const SHORTEST_KEY: f32 = 48.0;
/// The first group's title is drawn apart, beside the Reset button.
const GROUPS: [(Group, Option<&str>); 3] = [
    (Group::Main, None),
    (Group::Training, Some("Training")),
    (Group::Assumptions, Some("Assumptions")),
];

/// A knob with what is known about it.
struct Control<'a> {
    knob: &'a Knob,
    is_turned: bool,
    track: Option<&'a Track>,
    origin: Option<Origin>,
}

pub fn show(ui: &mut Ui, state: &State, project: &OpenProject, commands: &mut Vec<Command>) {
    let reset = |ui: &mut Ui| {
        let button = ui
            .add_enabled(
                !project.document.is_as_opened(),
                Button::new("Reset").small(),
            )
            .on_hover_text("Go back to the settings as loaded");
        if button.clicked() {
            commands.push(TuneCommand::Reset.into());
        }
    };
    row(ui, LINE, reset, |ui| section(ui, "Batch and size"));
    let tracks = if state.screen.hides_tracks {
        None
    } else {
        let worker = &project.views.tracks;
        worker.ask(ui, &project.document, project.question()).value
    };
    for (group, title) in GROUPS {
        if let Some(title) = title
            && project.knobs.iter().any(|knob| knob.group == group)
        {
            ui.add_space(8.0);
            section(ui, title);
        }
        for (index, knob) in project.knobs.iter().enumerate() {
            if knob.group != group {
                continue;
            }
            let choice = Control::new(project, knob, tracks.as_deref()).show(ui);
            if choice != knob.current {
                commands.push(
                    TuneCommand::Turn {
                        knob: index,
                        choice,
                    }
                    .into(),
                );
            }
        }
    }
}

impl<'a> Control<'a> {
    fn new(project: &OpenProject, knob: &'a Knob, tracks: Option<&'a Tracks>) -> Self {
        let known = tracks.and_then(|tracks| tracks.get(knob.label));
        let track = known.map(|(track, _)| track);
        let given = known.and_then(|(_, given)| given.as_ref());
        Self {
            knob,
            is_turned: project.turned_from(knob).is_some(),
            // The track may be from before the knob's choices changed.
            track: track.filter(|track| track.verdicts.len() == knob.choices.len()),
            origin: track::origin(project, knob, given),
        }
    }

    /// Returns the knob's choice after this frame.
    fn show(&self, ui: &mut Ui) -> usize {
        // Knobs come and go, and the one being dragged must keep its id.
        let scope = UiBuilder::new().scope_id(ui.scope_id().with(self.knob.label));
        let contents = |ui: &mut Ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            if self.knob.is_switch {
                return self.switch(ui);
            }
            self.heading(ui);
            let choice = self.slider(ui);
            self.footnote(ui, 0.0);
            choice
        };
        ui.scope_builder(scope, contents).inner
    }

    fn switch(&self, ui: &mut Ui) -> usize {
        let mut is_on = self.knob.current == 1;
        ui.horizontal(|ui| {
            let label = self.marked(ui, RichText::new(self.knob.label));
            self.explain(ui.checkbox(&mut is_on, label));
            self.key_if_room(ui);
        });
        self.footnote(ui, ui.spacing().icon_width + ui.spacing().icon_spacing);
        is_on.into()
    }

    /// A slider's label, key and value.
    fn heading(&self, ui: &mut Ui) {
        let value = |ui: &mut Ui| {
            ui.label(self.marked(ui, bold(value_of(self.knob))));
        };
        row(ui, LINE, value, |ui| {
            self.explained_label(ui, RichText::new(self.knob.label));
            self.key_if_room(ui);
        });
    }

    /// It has one stop for each legal value.
    fn slider(&self, ui: &mut Ui) -> usize {
        let knob = self.knob;
        let last = knob.choices.len() - 1;
        let mut choice = knob.current;
        ui.spacing_mut().interact_size.y = 16.0;
        ui.spacing_mut().slider_width = ui.available_width();
        ui.visuals_mut().widgets.active.fg_stroke = (3.0, palette(ui).accent).into();
        // Our own rail replaces egui's, under egui's handle.
        let rail = ui.painter().add(Shape::Noop);
        ui.spacing_mut().slider_rail_height = 0.0;
        ui.visuals_mut().slider_trailing_fill = false;
        let slider = Slider::new(&mut choice, 0..=last)
            .show_value(false)
            .smart_aim(false);
        let response = ui.add_enabled(last > 0, slider).accessible_name(knob.label);
        let stops = response.rect.x_range().shrink(response.rect.height() / 2.5);
        ui.painter()
            .set(rail, track::rail(ui, response.rect, stops, self.track));
        // A screen reader should say the value, not its place on the track.
        ui.ctx().accesskit_node_builder(response.id, |node| {
            node.set_value(value_of(knob));
            node.set_description(match self.fitting() {
                Some(fitting) => format!("{fitting}. {}", knob.help),
                None => knob.help.into(),
            });
        });
        // egui's slider senses only drags. It misses a touchpad's tap, which ends within one frame.
        let is_tapped = response.interact(Sense::click()).clicked()
            && ui.input(|input| input.pointer.primary_pressed());
        if is_tapped && let Some(pointer) = ui.ctx().pointer_interact_pos() {
            choice = remap_clamp(pointer.x, stops, 0.0..=last as f32).round() as usize;
        }
        if is_tapped || response.is_pointer_button_down_on() {
            response.request_focus();
        }
        choice
    }

    /// Where the value came from, and what another value would save. It keeps its height while it
    /// is empty, so that no slider moves under the pointer.
    fn footnote(&self, ui: &mut Ui, indent: f32) {
        let note = |ui: &mut Ui, text: &str| self.explained_label(ui, weak(text).size(10.5));
        let saving = |ui: &mut Ui| {
            if let Some(saving) = self.track.and_then(|track| track::saving(self.knob, track)) {
                note(ui, &saving);
            }
        };
        ui.spacing_mut().interact_size.y = FOOTNOTE;
        row(ui, FOOTNOTE, saving, |ui| {
            ui.add_space(indent);
            if let Some(origin) = &self.origin {
                note(ui, &origin.short);
            }
        });
    }

    fn key_if_room(&self, ui: &mut Ui) {
        let room = ui.available_width();
        if room < SHORTEST_KEY {
            return;
        }
        // A dotted key loses its first parts, since its end says the most.
        let whole = self.knob.key;
        let mut shown = whole.to_owned();
        for (dot, _) in whole.match_indices('.') {
            if draw::width_of(ui, &shown, KEY) <= room {
                break;
            }
            shown = format!("…{}", &whole[dot + 1..]);
        }
        self.explain(ui.add(key(&shown).show_tooltip_when_elided(false)));
    }

    fn explained_label(&self, ui: &mut Ui, text: RichText) {
        self.explain(ui.add(Label::new(text).truncate().show_tooltip_when_elided(false)));
    }

    fn explain(&self, response: Response) {
        response.on_hover_ui(|ui| {
            ui.label(bold(self.knob.label));
            if !self.knob.key.is_empty() {
                ui.add(key(self.knob.key).wrap());
            }
            ui.label(self.knob.help);
            if let Some(origin) = &self.origin {
                ui.label(weak(format!("{}.", origin.full)));
            }
            if let Some(fitting) = self.fitting() {
                ui.label(weak(format!("{fitting}.")));
            }
        });
    }

    fn fitting(&self) -> Option<String> {
        track::fitting(self.knob, self.track?)
    }

    /// Colours `text` if the user has turned the knob.
    fn marked(&self, ui: &Ui, text: RichText) -> RichText {
        if self.is_turned {
            text.color(palette(ui).accent)
        } else {
            text
        }
    }
}
