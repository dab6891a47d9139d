//! Where the user is looking, in the timeline and in the list of layers.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::app::command::FocusCommand;
use crate::document::{Document, Excerpt};
use crate::memory::Order;

#[derive(Default)]
pub struct Focus {
    pub layer: Option<SelectedLayer>,
    /// Whether the list of layers has yet to scroll to the selected one.
    pub wants_scroll: bool,
    /// The names of the rows that show their parts.
    pub unfolded: BTreeSet<String>,
    pub order: Order,
    /// The part of the timeline on show. `None` is all of it.
    pub zoom: Option<Range<f64>>,
}

pub struct SelectedLayer {
    /// The module's dotted name.
    pub name: String,
    /// The lines of the config that build it.
    pub excerpt: Option<Excerpt>,
}

impl Focus {
    pub fn apply(&mut self, command: FocusCommand, document: &Document) {
        match command {
            FocusCommand::SelectLayer(name) => self.select(name, document),
            FocusCommand::ClearLayer => self.layer = None,
            FocusCommand::ScrolledToLayer => self.wants_scroll = false,
            FocusCommand::ToggleRow(name) => {
                if !self.unfolded.remove(&name) {
                    self.unfolded.insert(name);
                }
            }
            FocusCommand::SortLayers(order) => self.order = order,
            FocusCommand::ZoomTimeline(zoom) => self.zoom = zoom,
        }
    }

    /// Also unfolds the modules that contain it.
    fn select(&mut self, name: String, document: &Document) {
        for (end, _) in name.match_indices('.') {
            self.unfolded.insert(name[..end].to_owned());
        }
        let excerpt = document.excerpt(&name);
        self.layer = Some(SelectedLayer { name, excerpt });
        self.wants_scroll = true;
    }
}
