//! The strip of views under the two bars. A new view is a variant of `Tab`, its row in `TABS` and a file.

use eframe::egui::{Button, Context, Id, Rect, RichText, Ui, vec2};

use super::views::{cards, data, layers, map, timeline};
use super::{machine, table};
use crate::app::command::Command;
use crate::app::project::Project;
use crate::app::state::State;
use crate::app::theme::palette;
use crate::timeline::Category;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Summary,
    Timeline,
    Layers,
    Map,
    Cards,
    Data,
    Machine,
}

/// What a view may read. It fills `ui.available_height()` or more, and the centre scrolls.
pub struct Scene<'a> {
    pub state: &'a State,
    pub project: &'a Project,
    /// The category under the pointer in the two bars.
    pub hovered: Option<Category>,
}

type View = fn(&mut Ui, &Scene, &mut Vec<Command>);

/// Each with its name, and a sentence on what it shows.
const TABS: &[(Tab, &str, &str, View)] = &[
    (
        Tab::Summary,
        "Summary",
        "Memory at the peak, by category.",
        summary,
    ),
    (
        Tab::Timeline,
        "Timeline",
        "Memory through forward, loss, backward, step and validation.",
        timeline::show,
    ),
    (
        Tab::Layers,
        "Layers",
        "Which modules hold the peak.",
        layers::show,
    ),
    (
        Tab::Map,
        "Map",
        "Which batches fit at which resolutions.",
        map::show,
    ),
    (Tab::Cards, "Cards", "Which GPUs the run fits.", cards::show),
    (
        Tab::Data,
        "Data",
        "How crowded the images are, and how crowded they may be.",
        data::show,
    ),
    (
        Tab::Machine,
        "Machine",
        "Real runs, the Python environment and what was measured.",
        machine::show,
    ),
];

impl Tab {
    pub fn chosen(ctx: &Context) -> Self {
        ctx.data(|data| data.get_temp(Id::unique("tab")))
            .unwrap_or_default()
    }

    pub fn choose(self, ctx: &Context) {
        ctx.data_mut(|data| data.insert_temp(Id::unique("tab"), self));
    }
}

pub fn show(ui: &mut Ui, scene: &Scene, commands: &mut Vec<Command>) {
    strip(ui);
    ui.add_space(4.0);
    let chosen = Tab::chosen(ui.ctx());
    for (_, name, _, view) in TABS.iter().filter(|(tab, ..)| *tab == chosen) {
        ui.push_id(name, |ui| view(ui, scene, commands));
    }
}

fn strip(ui: &mut Ui) {
    let (colours, chosen) = (palette(ui), Tab::chosen(ui.ctx()));
    let mut underline = Rect::NOTHING;
    let buttons = |ui: &mut Ui| {
        (
            ui.spacing_mut().item_spacing.x,
            ui.spacing_mut().button_padding,
        ) = (0.0, vec2(8.0, 6.0));
        for &(tab, name, meaning, _) in TABS {
            let text = RichText::new(name).color(if tab == chosen {
                colours.text
            } else {
                colours.weak
            });
            let response = ui
                .add(Button::new(text).frame_when_inactive(false))
                .on_hover_text(meaning);
            ui.ctx()
                .accesskit_node_builder(response.id, |node| node.set_selected(tab == chosen));
            if tab == chosen {
                underline = response
                    .rect
                    .shrink2(vec2(4.0, 0.0))
                    .with_min_y(response.rect.bottom() - 2.0);
            }
            if response.clicked() {
                tab.choose(ui.ctx());
            }
        }
    };
    let bottom = ui.horizontal_wrapped(buttons).response.rect.bottom();
    ui.painter()
        .hline(ui.max_rect().x_range(), bottom - 0.5, (1.0, colours.border));
    ui.painter().rect_filled(underline, 1, colours.accent);
}

fn summary(
    ui: &mut Ui,
    &Scene {
        project, hovered, ..
    }: &Scene,
    _: &mut Vec<Command>,
) {
    table::show(
        ui,
        [project.as_loaded.as_ref().ok(), project.tuned.as_ref().ok()],
        hovered,
    );
}
