//! The strip of views under the two bars. A new view needs a variant of `Tab`, a row in `VIEWS`
//! and a file in `views`.

use eframe::egui::{Button, Rect, RichText, Ui, vec2};

use super::views::{Scene, cards, data, layers, machine, map, summary, timeline};
use crate::app::command::{Command, Tab};
use crate::app::theme::palette;

struct View {
    tab: Tab,
    name: &'static str,
    tooltip: &'static str,
    /// It may take more than `ui.available_height()`. The centre of the window then scrolls.
    show: fn(&mut Ui, Scene, &mut Vec<Command>),
}

const VIEWS: &[View] = &[
    View {
        tab: Tab::Summary,
        name: "Summary",
        tooltip: "Memory at the peak, by category.",
        show: summary::show,
    },
    View {
        tab: Tab::Timeline,
        name: "Timeline",
        tooltip: "Memory through forward, loss, backward, step and validation.",
        show: timeline::show,
    },
    View {
        tab: Tab::Layers,
        name: "Layers",
        tooltip: "Which modules hold the peak.",
        show: layers::show,
    },
    View {
        tab: Tab::Map,
        name: "Map",
        tooltip: "Which batches fit at which resolutions.",
        show: map::show,
    },
    View {
        tab: Tab::Cards,
        name: "Cards",
        tooltip: "Which GPUs the run fits.",
        show: cards::show,
    },
    View {
        tab: Tab::Data,
        name: "Data",
        tooltip: "How crowded the images are, and how crowded they may be.",
        show: data::show,
    },
    View {
        tab: Tab::Machine,
        name: "Machine",
        tooltip: "Real runs, the Python environment and what was measured.",
        show: machine::show,
    },
];

pub fn show(ui: &mut Ui, scene: Scene, commands: &mut Vec<Command>) {
    let chosen = scene.state.screen.tab;
    strip(ui, chosen, commands);
    ui.add_space(4.0);
    if let Some(view) = VIEWS.iter().find(|view| view.tab == chosen) {
        ui.push_id(view.name, |ui| (view.show)(ui, scene, commands));
    }
}

fn strip(ui: &mut Ui, chosen: Tab, commands: &mut Vec<Command>) {
    let colours = palette(ui);
    let mut underline = Rect::NOTHING;
    let buttons = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing.x = 0.0;
        ui.spacing_mut().button_padding = vec2(8.0, 6.0);
        for view in VIEWS {
            let is_chosen = view.tab == chosen;
            let colour = if is_chosen {
                colours.text
            } else {
                colours.weak
            };
            let button = Button::new(RichText::new(view.name).color(colour));
            let response = ui
                .add(button.frame_when_inactive(false))
                .on_hover_text(view.tooltip);
            ui.ctx()
                .accesskit_node_builder(response.id, |node| node.set_selected(is_chosen));
            if is_chosen {
                let rect = response.rect.shrink2(vec2(4.0, 0.0));
                underline = rect.with_min_y(rect.bottom() - 2.0);
            }
            if response.clicked() {
                commands.push(Command::ShowTab(view.tab));
            }
        }
    };
    let bottom = ui.horizontal_wrapped(buttons).response.rect.bottom();
    ui.painter()
        .hline(ui.max_rect().x_range(), bottom - 0.5, (1.0, colours.border));
    ui.painter().rect_filled(underline, 1, colours.accent);
}
