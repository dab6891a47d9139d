//! One-line text fields.

use std::path::PathBuf;

use eframe::egui::{Context, Event, Id, InputState, Key, Margin, Response, TextEdit, Ui};

use crate::app::opening::typed_path;

/// It fills its row.
pub fn plain(ui: &mut Ui, name: &str, hint: &str, text: &mut String) -> Response {
    let edit = TextEdit::singleline(text)
        .id(Id::unique(name))
        .hint_text(hint.to_owned());
    ui.add(
        edit.margin(Margin::symmetric(8, 6))
            .desired_width(ui.available_width()),
    )
    .accessible_name(name)
}

fn text_id(name: &str) -> Id {
    Id::unique(name).with("text")
}

fn text_of(ui: &Ui, name: &str) -> String {
    ui.data(|data| data.get_temp(text_id(name)))
        .unwrap_or_default()
}

/// A field whose text matters to no other panel, and so stays in egui's memory.
pub fn scratch(ui: &mut Ui, name: &str, hint: &str) -> (Response, String) {
    let mut text = text_of(ui, name);
    let response = plain(ui, name, hint, &mut text);
    ui.data_mut(|data| data.insert_temp(text_id(name), text.clone()));
    (response, text)
}

pub fn clear(ctx: &Context, name: &str) {
    ctx.data_mut(|data| data.remove::<String>(text_id(name)));
}

pub fn entered(response: &Response) -> bool {
    response.lost_focus() && response.ctx.input(|input| input.key_pressed(Key::Enter))
}

/// What a scratch field holds, once Enter is pressed in it.
pub fn submitted((response, text): &(Response, String)) -> Option<&str> {
    Some(text.trim()).filter(|text| entered(response) && !text.is_empty())
}

pub fn path(ui: &mut Ui, name: &str, hint: &str) -> Option<PathBuf> {
    submitted(&scratch(ui, name, hint)).map(typed_path)
}

/// So that the user can type without a click.
pub fn focus_if_free(response: &Response) {
    if response.ctx.memory(|memory| memory.focused().is_none()) && !response.lost_focus() {
        response.request_focus();
    }
}

pub fn take_paste(input: &mut InputState, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
    let pastes = input.events.extract_if(
        ..,
        |event| matches!(event, Event::Paste(text) if is_wanted(text)),
    );
    pastes
        .filter_map(|event| {
            if let Event::Paste(text) = event {
                Some(text)
            } else {
                None
            }
        })
        .last()
}

/// Gives what is pasted at once, and never lays it out, because a log may be megabytes long. Only a short line joins
/// what is being typed.
pub fn for_pastes(ui: &mut Ui, name: &str, hint: &str) -> (Response, Option<String>) {
    const LONGEST_INSERT: usize = 1024;
    let (has_focus, is_empty) = (
        ui.memory(|memory| memory.has_focus(Id::unique(name))),
        text_of(ui, name).is_empty(),
    );
    let is_whole =
        |text: &str| is_empty || text.len() > LONGEST_INSERT || text.trim().contains('\n');
    let pasted = ui.input_mut(|input| take_paste(input, |text| has_focus && is_whole(text)));
    let field = scratch(ui, name, hint);
    let given = pasted.or_else(|| submitted(&field).map(String::from));
    (field.0, given)
}
