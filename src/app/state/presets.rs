//! What the preset library's controls do.

use super::{Dialog, Message, State};
use crate::app::command::Command as Any;
use crate::app::shelf::{Command, Entry, Shelf};
use crate::device::Target;
use crate::document::{Document, Library};
use crate::error::Result;

impl State {
    pub(super) fn shelve(&mut self, command: Command) -> Result<()> {
        let library = Library::in_home(self.home.as_deref())?;
        if matches!(command, Command::Show) {
            self.show(Some(Dialog::Presets(Shelf::default().into())));
        }
        let Some(Dialog::Presets(shelf)) = &mut self.dialog else {
            return Ok(());
        };
        let chosen = |at: usize| {
            shelf
                .entries
                .get(at)
                .and_then(|entry| Some((entry, &entry.preset.as_ref().ok()?.0)))
        };
        match command {
            Command::Show => self.list(library, None),
            Command::Listed { ticket, entries } => {
                if shelf.awaited == Some(ticket) {
                    **shelf = Shelf::default();
                    shelf.entries = entries?;
                }
            }
            Command::Keep { name, may_replace } => {
                if let Some(project) = &mut self.project {
                    library.save(&name, &project.document, may_replace)?;
                    project.mark_saved();
                    self.list(library, Some(format!("Kept {name}")));
                }
            }
            Command::Ask(question) => (shelf.question, self.message) = (question, None),
            Command::Rename { name, new_name } => {
                library.rename(&name, &new_name)?;
                self.list(library, None);
            }
            Command::Delete(name) => {
                library.delete(&name)?;
                self.list(library, Some(format!("Deleted {name}")));
            }
            Command::Tick(at) => shelf.tick(at),
            Command::Apply(at) => {
                if let Some((title, preset)) =
                    chosen(at).map(|(entry, it)| (entry.title().to_owned(), it.clone()))
                {
                    self.apply_preset(&title, &preset);
                }
            }
            Command::Open(at) => {
                if let Some(preset) = chosen(at).map(|(_, preset)| preset.clone()) {
                    self.apply(Any::OpenPreset(preset.into()));
                }
            }
            Command::Compare => (shelf.comparison, self.message) = (shelf.compare(), None),
            Command::Back => shelf.comparison = None,
        }
        Ok(())
    }

    fn list(&mut self, library: Library, done: Option<String>) {
        let Some(Dialog::Presets(shelf)) = &mut self.dialog else {
            return;
        };
        self.listings += 1;
        let (ticket, machine, target) = (self.listings, self.machine.clone(), self.target.clone());
        (shelf.awaited, shelf.question) = (Some(ticket), None);
        self.message = done.map(|done| Message::Done(done, None));
        let open = self
            .project
            .as_ref()
            .map(|project| project.document.clone());
        self.background.start(move || {
            let entry = |name, document: Result<Document>| {
                let preset = document.and_then(|mut document| {
                    if document.settings.labels.is_none() {
                        document.follow_to_labels();
                    }
                    let target = if document.target == Target::default() {
                        &target
                    } else {
                        &document.target
                    };
                    let mut here = document.clone();
                    here.target = target.clone();
                    let device = here.calibrate(&machine)?;
                    let sheet = here.sheet(device.as_ref())?;
                    Ok((document, sheet))
                });
                Entry { name, preset }
            };
            let entries = library.names().map(|names| {
                let kept = names
                    .into_iter()
                    .map(|name| entry(Some(name.clone()), library.open(&name)));
                open.map(|document| entry(None, Ok(document)))
                    .into_iter()
                    .chain(kept)
                    .collect()
            });
            Any::Shelf(Command::Listed { ticket, entries })
        });
    }

    fn apply_preset(&mut self, name: &str, preset: &Document) {
        let Some(project) = &mut self.project else {
            return;
        };
        let before = project.document.settings.clone();
        let skipped = project.take_preset(preset);
        let (is_changed, target) = (
            project.document.settings != before,
            project.document.target.clone(),
        );
        self.show(None);
        self.choose(target);
        let skipped: String = skipped
            .iter()
            .map(|skipped| format!("\n{skipped}"))
            .collect();
        self.message = Some(match (skipped.is_empty(), is_changed) {
            (true, true) => Message::Done(format!("Applied {name}"), None),
            (true, false) => Message::Warned(format!("{name} changes no setting here.")),
            (false, _) => Message::Warned(format!("Not all of {name} applies here.{skipped}")),
        });
    }
}
