//! The tabs that explore a run, and what they share: the inspection and the selected layer.

pub mod cards;
pub mod data;
pub mod layers;
pub mod map;
pub mod timeline;

use eframe::egui::{Label, Ui};

use crate::app::project::Project;
use crate::app::widgets::{self, weak};
use crate::document::Inspection;

/// Draws `view` once the run has been inspected.
fn inspected(ui: &mut Ui, project: &Project, view: impl FnOnce(&mut Ui, &Inspection)) {
    match project
        .views
        .inspection
        .ask(ui, &project.document, project.question())
        .value
        .as_deref()
    {
        Some(Ok(inspection)) => view(ui, inspection),
        Some(Err(error)) => widgets::error(ui, error),
        None => waiting(ui),
    }
}

fn waiting(ui: &mut Ui) {
    ui.label(weak("Replaying the run…"));
}

/// A line on how a view is used.
fn hint(ui: &mut Ui, text: &str) {
    ui.add(Label::new(weak(text).small()).truncate());
}

/// Selects the module with this dotted name, and unfolds those round it.
fn select(project: &Project, layer: String) {
    let focus = &mut *project.views.focus.borrow_mut();
    focus.unfolded.extend(
        layer
            .match_indices('.')
            .map(|(end, _)| layer[..end].to_owned()),
    );
    let excerpt = project.document.excerpt(&layer);
    (focus.layer, focus.is_new) = (Some((layer, excerpt)), true);
}
