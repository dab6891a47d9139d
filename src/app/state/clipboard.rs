//! Copying the report, the diff or the training command.

use super::{Dialog, Message, State};
use crate::app::command::Copied;
use crate::document::{Document, Draft};
use crate::error::Result;
use crate::secrets;

impl State {
    pub(super) fn copy(&mut self, what: Copied) -> Result<()> {
        let Some(document) = self.document() else {
            return Ok(());
        };
        let outcome = match what {
            Copied::Report => self.copy_report(document)?,
            Copied::Diff => self.copy_diff(&self.draft_on_show(document)?),
            Copied::Command => self.copy_command(self.draft_on_show(document)?),
        };
        // In a dialog, the button itself says that it has copied.
        self.screen.message = None;
        if self.screen.dialog.is_none() {
            self.tell(outcome);
        }
        Ok(())
    }

    /// The save dialog's draft comes first, since its command names the file that it would write.
    fn draft_on_show(&self, document: &Document) -> Result<Draft> {
        if let Some(Dialog::Save(dialog)) = &self.screen.dialog
            && let Some(draft) = dialog.draft()
        {
            return Ok(draft.clone());
        }
        document.draft(document.path())
    }

    fn copy_report(&self, document: &Document) -> Result<Message> {
        let device = self.gpu.device.clone()?;
        let report = document.markdown(device.as_ref(), self.crash.as_ref())?;
        self.ctx.copy_text(report);
        Ok(Message::Done("Copied the report as Markdown".into()))
    }

    fn copy_diff(&self, draft: &Draft) -> Message {
        let diff = draft.diff();
        if diff.is_empty() {
            return Message::Hint("No file needs to change, so there is no diff.");
        }
        self.ctx.copy_text(secrets::redact(&diff));
        Message::Done("Copied the diff".into())
    }

    fn copy_command(&mut self, draft: Draft) -> Message {
        let warning = draft.warnings.first();
        let Some(command) = &draft.command else {
            return match warning {
                Some(warning) => Message::Warned(warning.clone()),
                None => {
                    Message::Hint("The config holds these settings, so your usual command stays.")
                }
            };
        };
        self.ctx.copy_text(command.clone());
        if !draft.paths().is_empty() {
            return Message::Warned(
                "Copied the command. Some settings are in files: save those too.".into(),
            );
        }
        // No file changes, so the command is all that there is to save.
        if let Some(project) = &mut self.project {
            project.mark_saved();
        }
        match warning {
            Some(warning) => Message::Warned(format!("Copied the command. {warning}")),
            None => Message::Done("Copied the command".into()),
        }
    }
}
