//! Choosing the GPU: a local card, one from the catalogue, or a typed size.

use std::fmt::Display;
use std::str::FromStr;

use eframe::egui::{
    Button, Context, Id, Popup, PopupCloseBehavior, RectAlign, RichText, ScrollArea, Ui,
};

use crate::app::command::Command;
use crate::app::state::State;
use crate::app::theme::palette;
use crate::app::widgets::{self, dialog_body, field, primary, row, section, weak};
use crate::bytes::Bytes;
use crate::device::{Evidence, LocalCard, Os, Target, catalogue};

pub fn show(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let device = state.device.as_ref().ok().and_then(Option::as_ref);
    let button = match device {
        Some(device) => Button::new(device.name.as_str()).right_text(weak("▼").size(8.0)),
        None => primary(ui, "Choose a GPU"),
    };
    let button = ui.add(button);
    let is_its_capacity = |size: Option<Bytes>| size.is_some() && size == state.target.vram;
    let status = device.map(|device| {
        let evidence = match device.evidence {
            Evidence::Typed
                if state
                    .crash
                    .as_ref()
                    .is_some_and(|log| is_its_capacity(log.figures.capacity)) =>
            {
                "from the log"
            }
            Evidence::Typed => "typed",
            Evidence::Catalogue => "catalogue",
            Evidence::Nvml => "not probed",
            Evidence::Probed => "✓ probed",
        };
        format!("{} free · {evidence}", device.available())
    });
    if let Some(status) = state
        .asking_driver
        .then(|| "Asking the driver…".into())
        .or(status)
    {
        ui.label(weak(status));
    }
    if let Some(problem) = state.machine.problems.first() {
        ui.colored_label(palette(ui).caution, "⚠ GPU problem")
            .on_hover_text(problem.to_string());
    }

    if button.clicked() {
        ui.memory_mut(|memory| memory.stop_text_input());
    }
    let popup = Popup::from_toggle_button_response(&button)
        .id(picker())
        .align(RectAlign::BOTTOM_END)
        .gap(6.0);
    popup
        .close_behavior(PopupCloseBehavior::CloseOnClickOutside)
        .accessible_name("GPU")
        .show(|ui| {
            ui.set_width(400.0);
            dialog_body(ui, 90.0, |ui| {
                local_cards(ui, state, commands);
                ui.separator();
                known_cards(ui, state, commands);
                ui.separator();
                sizes(ui, state, commands);
                system(ui, state, commands);
            });
        });
}

fn picker() -> Id {
    Id::unique("GPU picker")
}

pub fn open_picker(ctx: &Context) {
    Popup::open_id(ctx, picker());
}

pub fn probe_button(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    if !state.machine.cards.is_empty() {
        let can_probe = state.machine.local(&state.target).is_some() && !state.asking_driver;
        let help = "Measure the chosen card, and load the Python environment's cuDNN to ask it about this run";
        commands.extend(
            ui.add_enabled(can_probe, Button::new("Probe"))
                .on_hover_text(help)
                .clicked()
                .then_some(Command::Probe),
        );
    }
}

fn local_cards(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let chosen = state.machine.local(&state.target);
    row(
        ui,
        18.0,
        |ui| probe_button(ui, state, commands),
        |ui| section(ui, "In this machine"),
    );
    for card in &state.machine.cards {
        let probed = match card.device.evidence {
            _ if card.device.is_busy() => " · busy",
            Evidence::Probed => " · ✓ probed",
            _ => "",
        };
        let (name, detail) = (
            format!("{}: {}", card.index, card.device.name),
            card.device.available(),
        );
        if option(
            ui,
            chosen.is_some_and(|it| it.uuid == card.uuid),
            &name,
            format!("{detail} free{probed}"),
        ) {
            commands.push(Command::ChooseGpu(target_of(state, card)));
        }
    }
    if state.machine.cards.is_empty() && !state.asking_driver {
        ui.label(weak("No NVIDIA GPU was found."));
    }
    state
        .machine
        .problems
        .iter()
        .for_each(|problem| widgets::error(ui, problem));
}

/// By name where that is enough, since a name means something in a preset on another machine too.
fn target_of(state: &State, card: &LocalCard) -> Target {
    // Its own driver tells the system.
    let named = |name| Target {
        os: None,
        ..state.target.with_card(name)
    };
    let by_name = named(&card.device.name);
    if state
        .machine
        .local(&by_name)
        .is_some_and(|it| it.uuid == card.uuid)
    {
        by_name
    } else {
        named(&card.uuid)
    }
}

fn known_cards(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    section(ui, "Catalogue");
    let (search, query) =
        field::scratch(ui, "Search the catalogue", "Search, such as 3090 or A100");
    field::focus_if_free(&search);
    let query = query.to_lowercase();
    let matches = |name: &str| {
        query
            .split_whitespace()
            .all(|word| name.to_lowercase().replace(' ', "").contains(word))
    };
    let found: Vec<_> = catalogue()
        .iter()
        .filter(|card| matches(&card.name))
        .collect();
    if let Some(card) = found
        .first()
        .filter(|_| field::entered(&search) && !query.is_empty())
    {
        commands.push(Command::ChooseGpu(state.target.with_card(&card.name)));
        ui.close();
    }
    ScrollArea::vertical()
        .max_height(170.0)
        .min_scrolled_height(170.0)
        .auto_shrink(false)
        .show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            for card in &found {
                if option(
                    ui,
                    state.target.gpu.as_ref() == Some(&card.name),
                    &card.name,
                    card.capacity.to_string(),
                ) {
                    commands.push(Command::ChooseGpu(state.target.with_card(&card.name)));
                }
            }
            if found.is_empty() {
                ui.label(weak("No card has that name. Type its size below."));
            }
        });
}

/// Closes the picker when it is clicked.
fn option(ui: &mut Ui, chosen: bool, name: &str, detail: String) -> bool {
    let button = Button::selectable(chosen, name)
        .right_text(weak(detail))
        .truncate();
    let clicked = ui
        .add(button.min_size([ui.available_width(), 0.0].into()))
        .clicked();
    if clicked {
        ui.close();
    }
    clicked
}

fn sizes(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let device = state.device.as_ref().ok().and_then(Option::as_ref);
    ui.columns_const(|[left, right]| {
        let capacity = device.map(|it| it.capacity);
        if let Some(vram) = size(left, "Memory size", state.target.size(), capacity, "8 GB") {
            let mut target = state.target.clone();
            target.set_size(vram);
            // A size of its own describes another card than the one that was named.
            if vram.is_some() {
                target.gpu = None;
            }
            commands.push(Command::ChooseGpu(target));
        }
        if let Some(used) = size(
            right,
            "Held by other programs",
            state.target.used,
            device.map(|it| it.used),
            "500 MB",
        ) {
            commands.push(Command::ChooseGpu(Target {
                used,
                ..state.target.clone()
            }));
        }
    });
    ui.label(
        weak("Whole GB are the size on the box. Any other size is what CUDA reports.").small(),
    );
    if let Err(error) = &state.device {
        widgets::error(ui, error);
    }
}

fn system(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    section(ui, "Where it trains");
    let mut target = state.target.clone();
    ui.horizontal(|ui| {
        let help = "What the local driver tells. Else Linux for a data-centre card, and this machine's for another";
        ui.selectable_value(&mut target.os, None, "Automatic").on_hover_text(help);
        for os in [Os::Linux, Os::Windows] {
            ui.selectable_value(&mut target.os, Some(os), os.to_string());
        }
    });
    let device = state.device.as_ref().ok().and_then(Option::as_ref);
    if device.map(|device| device.os).or(target.os) == Some(Os::Windows) {
        let help = "Tick it if you have chosen \"Prefer No Sysmem Fallback\" in the NVIDIA Control Panel, or limit \
                    PyTorch with set_per_process_memory_fraction";
        ui.checkbox(
            &mut target.no_sysmem_fallback,
            "No fallback to system memory",
        )
        .on_hover_text(help);
    }
    if target != state.target {
        commands.push(Command::ChooseGpu(target));
    }
}

/// The new value, whenever what is typed reads as one. An empty field means none.
fn size<T>(
    ui: &mut Ui,
    name: &str,
    set: Option<T>,
    now: Option<Bytes>,
    example: &str,
) -> Option<Option<T>>
where
    T: Copy + PartialEq + Display + FromStr + Send + Sync + 'static,
{
    section(ui, name);
    // The text belongs to the value that it gave. It goes when something else sets another.
    let id = ui.make_persistent_id(name);
    let kept = ui
        .data(|data| data.get_temp::<(Option<T>, String)>(id))
        .filter(|(value, _)| *value == set);
    let mut text = kept.map_or_else(
        || set.map(|size| size.to_string()).unwrap_or_default(),
        |(_, text)| text,
    );
    let response = field::plain(
        ui,
        name,
        &now.map_or(format!("Such as {example}"), |it| it.to_string()),
        &mut text,
    );
    let typed = Some(text.trim())
        .filter(|text| !text.is_empty())
        .map(str::parse::<T>)
        .transpose();
    if typed.is_err() {
        ui.label(
            RichText::new(format!("Give a number and a unit: {example}"))
                .small()
                .color(palette(ui).caution),
        );
    } else if field::entered(&response) {
        ui.close();
    }
    let changed = if response.changed() { typed.ok() } else { None };
    ui.data_mut(|data| data.insert_temp(id, (changed.unwrap_or(set), text)));
    changed
}
