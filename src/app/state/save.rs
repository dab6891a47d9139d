//! Writing the project's files, and reading them again when they change on the disk.

use std::thread::ThreadId;

use super::{Dialog, Message, State};
use crate::app::command::Copied;
use crate::app::file_watch::FileWatch;
use crate::app::saving::{Preview, SaveDialog, SaveKind};
use crate::document::Document;
use crate::error::{Error, Result};

impl State {
    pub(super) fn show_save(&mut self, kind: SaveKind) -> Result<()> {
        let Some(project) = &self.project else {
            return Ok(());
        };
        project.tuned.as_ref().map_err(Error::clone)?;
        let dialog = SaveDialog::start(&project.document, kind)?;
        // This save may answer the question about unsaved changes, so the held command stays.
        self.screen.dialog = Some(Dialog::Save(dialog.into()));
        self.screen.message = None;
        Ok(())
    }

    pub(super) fn set_output(&mut self, output: String) {
        if let (Some(project), Some(Dialog::Save(dialog))) =
            (&self.project, &mut self.screen.dialog)
        {
            dialog.output = output;
            dialog.refresh(&project.document);
            self.screen.message = None;
        }
    }

    pub(super) fn save(&mut self) -> Result<()> {
        let (Some(project), Some(Dialog::Save(dialog))) =
            (&mut self.project, &mut self.screen.dialog)
        else {
            return Ok(());
        };
        if matches!(&dialog.preview, Ok(preview) if preview.files.is_empty()) {
            return self.save_by_copying();
        }
        let written = dialog.write(&project.document)?;
        let kind = dialog.kind.clone();
        self.screen.dialog = None;
        self.screen.message = Some(saved_message(&written));
        if matches!(kind, SaveKind::Picture(_)) {
            return Ok(());
        }
        project.mark_saved();
        // If the project's own files were replaced, take them now, without a message about it.
        if written.replaces()
            && let Ok(Some(document)) = project.document.reread(&project.document.paths())
        {
            project.reload(document)?;
            project.forget_history();
            self.watch_files();
        }
        if kind == SaveKind::Preset {
            let paths: Vec<_> = written.files.into_iter().map(|file| file.path).collect();
            self.add_recent(&paths);
        }
        self.release_held();
        Ok(())
    }

    /// No file changes, so the command is all that there is to save.
    fn save_by_copying(&mut self) -> Result<()> {
        self.copy(Copied::Command)?;
        self.screen.dialog = None;
        self.tell(Message::Done("Copied the command".into()));
        self.release_held();
        Ok(())
    }

    pub(super) fn watch_files(&mut self) {
        self.files.watch = self
            .document()
            .map(|document| FileWatch::start(document, &self.background));
    }

    pub(super) fn reload(
        &mut self,
        sender: ThreadId,
        document: Result<Box<Document>>,
    ) -> Result<()> {
        let (Some(project), Some(watch)) = (&mut self.project, &mut self.files.watch) else {
            return Ok(());
        };
        if watch.id != sender {
            return Ok(());
        }
        let before = project.as_loaded.clone();
        let outcome = document.and_then(|document| project.reload(*document));
        let had_failed = std::mem::replace(&mut watch.has_failed, outcome.is_err());
        if let Err(mut error) = outcome {
            let stale = "A file changed on the disk, and the figures are those from before. ";
            error.cause.insert_str(0, stale);
            return Err(error);
        }
        if let Some(Dialog::Save(dialog)) = &mut self.screen.dialog {
            dialog.refresh(&project.document);
        } else if !had_failed && project.as_loaded == before {
            // Say nothing: a notebook saves itself often, and a running job keeps writing its log.
            return Ok(());
        }
        let mut text = format!("Reloaded {} from the disk", project.name());
        if !project.document.is_as_opened() {
            text += ". Your tuning stays on top of it";
        }
        self.tell(Message::Done(text));
        Ok(())
    }
}

fn saved_message(written: &Preview) -> Message {
    let paths: Vec<_> = written
        .files
        .iter()
        .map(|file| file.path.to_string_lossy())
        .collect();
    let text = format!("Saved {}", paths.join(" and "));
    match written.command().cloned() {
        Some(command) => Message::Saved { text, command },
        None => Message::Done(text),
    }
}
