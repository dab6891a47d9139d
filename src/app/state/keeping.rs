//! Keeping the user's work: saving, the question before it is lost, and following the files on the disk.

use std::path::{self, PathBuf};

use eframe::egui::ViewportCommand;

use super::{Dialog, Message, State};
use crate::app::background::Watch;
use crate::app::command::{Command, Copied};
use crate::app::opening::Config;
use crate::app::project::Project;
use crate::app::saving::{Saved, Saving};
use crate::document::Document;
use crate::error::{Error, Result};

impl State {
    /// Holds back a command that would lose unsaved changes, and asks.
    pub(super) fn guard(&mut self, command: Command) -> Option<Command> {
        let replaces = match &command {
            Command::Read { ticket, opened } => {
                // One that gives no answer is refused, and what is open stays.
                let is_new = || matches!(&opened.config, Some(Config::New(new, ..)) if new.answer(None).is_ok());
                *ticket == self.ticket && self.reading && self.has_unsaved() && is_new()
            }
            command => matches!(
                command,
                Command::OpenExample(_) | Command::OpenPreset(_) | Command::Quit
            ),
        };
        if !replaces || !self.has_unsaved() {
            return Some(command);
        }
        self.show(Some(Dialog::Unsaved));
        (self.reading, self.held) = (false, Some(command.into()));
        None
    }

    pub fn has_unsaved(&self) -> bool {
        !self.is_released && self.project.as_ref().is_some_and(Project::is_unsaved)
    }

    /// Goes on with what `guard` held back.
    pub(super) fn release(&mut self) {
        if let Some(command) = self.held.take() {
            (self.dialog, self.reading) = (None, matches!(*command, Command::Read { .. }));
            let is_quitting = matches!(*command, Command::Quit);
            self.is_released = true;
            self.apply(*command);
            // The window is yet to ask whether it may close.
            self.is_released = is_quitting;
        }
    }

    pub(super) fn quit(&mut self) {
        self.ctx.send_viewport_cmd(ViewportCommand::Close);
    }

    pub(super) fn show_save(&mut self, what: Saved) -> Result<()> {
        let Some(project) = &self.project else {
            return Ok(());
        };
        project.tuned.as_ref().map_err(Error::clone)?;
        let saving = Saving::start(&project.document, what)?;
        // A save that answers the question keeps what waits for it.
        let held = self.held.take();
        self.show(Some(Dialog::Save(saving.into())));
        self.held = held;
        Ok(())
    }

    pub(super) fn save(&mut self) -> Result<()> {
        let (Some(project), Some(Dialog::Save(saving))) = (&mut self.project, &mut self.dialog)
        else {
            return Ok(());
        };
        if saving
            .preview
            .as_ref()
            .is_ok_and(|preview| preview.files.is_empty())
        {
            // The command is all that there is to save.
            self.copy(Copied::Command)?;
            (self.dialog, self.message) =
                (None, Some(Message::Done("Copied the command".into(), None)));
            self.release();
            return Ok(());
        }
        let written = saving.write(&project.document)?;
        let what = saving.what.clone();
        let paths: Vec<_> = written
            .files
            .iter()
            .map(|(path, _)| path.to_string_lossy())
            .collect();
        let done = Message::Done(
            format!("Saved {}", paths.join(" and ")),
            written.command().cloned(),
        );
        (self.dialog, self.message) = (None, Some(done));
        if matches!(what, Saved::Picture(_)) {
            return Ok(());
        }
        project.mark_saved();
        // The project's own files may be the ones that were replaced, which is no news to the user.
        if written.replaces()
            && let Ok(Some(document)) = project.document.reread(&project.document.paths())
        {
            project.reload(document)?;
            project.forget_history();
            self.watch();
        }
        if what == Saved::Preset {
            self.add_recent(written.files.into_iter().map(|(path, _)| path).collect());
        }
        self.release();
        Ok(())
    }

    pub(super) fn watch(&mut self) {
        self.watch = self
            .project
            .as_ref()
            .map(|project| Watch::start(&project.document, &self.background));
    }

    pub(super) fn reload(&mut self, document: Result<Box<Document>>) -> Result<()> {
        let (Some(project), Some(watch)) = (&mut self.project, &mut self.watch) else {
            return Ok(());
        };
        let (before, had_failed) = (
            project.as_loaded.clone(),
            std::mem::replace(&mut watch.has_failed, true),
        );
        document
            .and_then(|document| project.reload(*document))
            .map_err(|error| Error {
                cause: format!(
                    "A file changed on the disk, and the figures are those from before. {}",
                    error.cause
                ),
                ..error
            })?;
        watch.has_failed = false;
        if let Some(Dialog::Save(saving)) = &mut self.dialog {
            saving.refresh(&project.document);
        } else if !had_failed && project.as_loaded == before {
            // A notebook saves itself every few minutes, and a running job keeps writing its log.
            return Ok(());
        }
        let kept = if project.document.is_as_opened() {
            ""
        } else {
            ". Your tuning stays on top of it"
        };
        self.message = Some(Message::Done(
            format!("Reloaded {} from the disk{kept}", project.name()),
            None,
        ));
        Ok(())
    }

    pub(super) fn add_recent(&mut self, paths: Vec<PathBuf>) {
        // A stock model's name is no file, and stays as typed. YAML holds only Unicode.
        let whole = |path: &PathBuf| {
            if path.exists() {
                path::absolute(path).ok()
            } else {
                Some(path.clone())
            }
            .filter(|it| it.to_str().is_some())
        };
        if let Some(paths) = paths
            .iter()
            .map(whole)
            .collect::<Option<Vec<_>>>()
            .filter(|paths| !paths.is_empty())
        {
            self.remembered
                .edit(move |preferences| preferences.add_recent(&paths));
        }
    }
}
