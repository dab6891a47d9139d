//! A slider or a switch for each knob, whatever the trainer.

use eframe::egui::{
    Button, Label, Response, RichText, Sense, Shape, Slider, Ui, UiBuilder, remap_clamp,
};

use super::track;
use crate::app::command::Command;
use crate::app::project::{Project, reading};
use crate::app::theme::palette;
use crate::app::widgets::{KEY, bold, draw, key, row, section, weak};
use crate::document::Track;
use crate::trainers::{Group, Knob};

const LINE: f32 = 18.0;
const FOOTNOTE: f32 = 13.0;
/// In less room, what is left of a key tells nothing.
const SHORTEST_KEY: f32 = 48.0;

/// A knob with what is known about it.
struct Control<'a> {
    knob: &'a Knob,
    is_turned: bool,
    track: Option<&'a Track>,
    origin: Option<[String; 2]>,
}

pub fn show(ui: &mut Ui, project: &Project, commands: &mut Vec<Command>) {
    let reset = |ui: &mut Ui| {
        let button = ui.add_enabled(
            !project.document.is_as_opened(),
            Button::new("Reset").small(),
        );
        commands.extend(
            button
                .on_hover_text("Go back to the settings as loaded")
                .clicked()
                .then_some(Command::Reset),
        );
    };
    row(ui, LINE, reset, |ui| section(ui, "Batch and size"));
    let tracks = project
        .views
        .tracks
        .ask(ui, &project.document, project.question())
        .value;
    for (group, title) in [
        (Group::Main, None),
        (Group::Training, Some("Training")),
        (Group::Assumptions, Some("Assumptions")),
    ] {
        let mut knobs = project
            .knobs
            .iter()
            .enumerate()
            .filter(|(_, knob)| knob.group == group)
            .peekable();
        if let (Some(title), Some(_)) = (title, knobs.peek()) {
            ui.add_space(8.0);
            section(ui, title);
        }
        for (index, knob) in knobs {
            let known = tracks.as_ref().and_then(|tracks| tracks.get(knob.label));
            let control = Control {
                knob,
                is_turned: project.turned_from(knob).is_some(),
                // It may be from before the choices changed.
                track: known
                    .map(|(track, _)| track)
                    .filter(|track| track.verdicts.len() == knob.choices.len()),
                origin: track::origin(project, knob, known.and_then(|(_, given)| given.as_ref())),
            };
            // Knobs come and go, and the one being dragged must keep its identity.
            let scope = UiBuilder::new().scope_id(ui.scope_id().with(knob.label));
            let draw = if knob.is_switch { switch } else { slider };
            let choice = ui.scope_builder(scope, |ui| draw(ui, &control)).inner;
            commands.extend((choice != knob.current).then_some(Command::Turn {
                knob: index,
                choice,
            }));
        }
    }
}

fn switch(
    ui: &mut Ui,
    control @ &Control {
        knob, is_turned, ..
    }: &Control,
) -> usize {
    ui.spacing_mut().item_spacing.y = 0.0;
    let mut on = knob.current == 1;
    ui.horizontal(|ui| {
        let label = marked(ui, RichText::new(knob.label), is_turned);
        explain(ui.checkbox(&mut on, label), control);
        key_if_room(ui, control);
    });
    footnote(
        ui,
        control,
        ui.spacing().icon_width + ui.spacing().icon_spacing,
    );
    on.into()
}

/// The track has one stop for each legal value.
fn slider(
    ui: &mut Ui,
    control @ &Control {
        knob, is_turned, ..
    }: &Control,
) -> usize {
    ui.spacing_mut().item_spacing.y = 0.0;
    let value = |ui: &mut Ui| _ = ui.label(marked(ui, bold(reading(knob)), is_turned));
    row(ui, LINE, value, |ui| {
        explain(
            ui.add(
                Label::new(knob.label)
                    .truncate()
                    .show_tooltip_when_elided(false),
            ),
            control,
        );
        key_if_room(ui, control);
    });

    let mut choice = knob.current;
    let colours = palette(ui);
    ui.spacing_mut().interact_size.y = 16.0;
    ui.spacing_mut().slider_width = ui.available_width();
    // The track is drawn here, under egui's handle.
    let rail = ui.painter().add(Shape::Noop);
    (
        ui.spacing_mut().slider_rail_height,
        ui.visuals_mut().slider_trailing_fill,
    ) = (0.0, false);
    ui.visuals_mut().widgets.active.fg_stroke = (3.0, colours.accent).into();
    let slider = Slider::new(&mut choice, 0..=knob.choices.len() - 1)
        .show_value(false)
        .smart_aim(false);
    let response = ui
        .add_enabled(knob.choices.len() > 1, slider)
        .accessible_name(knob.label);
    let stops = response.rect.x_range().shrink(response.rect.height() / 2.5);
    ui.painter()
        .set(rail, track::rail(ui, response.rect, stops, control.track));
    // A screen reader should say the value, not its place on the track.
    ui.ctx().accesskit_node_builder(response.id, |node| {
        node.set_value(reading(knob));
        node.set_description(control.fitting().map_or(knob.help.into(), |fitting| {
            format!("{fitting}. {}", knob.help)
        }));
    });
    // egui's slider senses only drags, and misses a touchpad's tap, which is over within one frame.
    let tapped = response.interact(Sense::click()).clicked()
        && ui.input(|input| input.pointer.primary_pressed());
    if let Some(pointer) = ui.ctx().pointer_interact_pos().filter(|_| tapped) {
        choice =
            remap_clamp(pointer.x, stops, 0.0..=(knob.choices.len() - 1) as f32).round() as usize;
    }
    if tapped || response.is_pointer_button_down_on() {
        response.request_focus();
    }
    footnote(ui, control, 0.0);
    choice
}

impl Control<'_> {
    fn fitting(&self) -> Option<String> {
        track::fitting(self.knob, self.track?)
    }
}

/// Where the value came from, and what could be saved. It keeps its room while it is empty, or a slider would move under the pointer.
fn footnote(ui: &mut Ui, control: &Control, indent: f32) {
    let saving = control
        .track
        .and_then(|track| track::saving(control.knob, track));
    let note = |ui: &mut Ui, text: &str| {
        explain(
            ui.add(
                Label::new(weak(text).size(10.5))
                    .truncate()
                    .show_tooltip_when_elided(false),
            ),
            control,
        )
    };
    ui.spacing_mut().interact_size.y = FOOTNOTE;
    row(
        ui,
        FOOTNOTE,
        |ui| saving.iter().for_each(|saving| note(ui, saving)),
        |ui| {
            ui.add_space(indent);
            control.origin.iter().for_each(|[short, _]| note(ui, short));
        },
    );
}

fn key_if_room(ui: &mut Ui, control: &Control) {
    let (whole, room) = (control.knob.key, ui.available_width());
    if room >= SHORTEST_KEY {
        // The end of a dotted key tells the most.
        let ends = whole
            .match_indices('.')
            .map(|(dot, _)| format!("…{}", &whole[dot + 1..]));
        let mut forms: Vec<_> = [whole.to_owned()].into_iter().chain(ends).collect();
        let fitting = forms
            .iter()
            .position(|form| draw::width_of(ui, form, KEY) <= room);
        let form = forms.swap_remove(fitting.unwrap_or(forms.len() - 1));
        explain(ui.add(key(&form).show_tooltip_when_elided(false)), control);
    }
}

fn explain(response: Response, control @ Control { knob, .. }: &Control) {
    response.on_hover_ui(|ui| {
        ui.label(bold(knob.label));
        if !knob.key.is_empty() {
            ui.add(key(knob.key).wrap());
        }
        ui.label(knob.help);
        for fact in control
            .origin
            .iter()
            .map(|[_, full]| full.clone())
            .chain(control.fitting())
        {
            ui.label(weak(format!("{fact}.")));
        }
    });
}

fn marked(ui: &Ui, text: RichText, turned: bool) -> RichText {
    if turned {
        text.color(palette(ui).accent)
    } else {
        text
    }
}
