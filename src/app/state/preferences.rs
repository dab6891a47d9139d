//! What is remembered between starts, and what goes to the clipboard.

use std::path::PathBuf;

use eframe::egui::ThemePreference;

use super::{Dialog, Message, State};
use crate::app::command::Copied;
use crate::app::remembered::{Remembered, Shade};
use crate::app::viewport::ZOOM_PERCENT;
use crate::device::Target;
use crate::error::Result;
use crate::secrets;

impl State {
    /// Takes up the theme and the GPU that were last chosen.
    pub(super) fn settle_in(&mut self, home: PathBuf) -> Result<()> {
        self.remembered = Remembered::load(self.home.insert(home), &self.background)?;
        match self.remembered.now.theme {
            Some(Shade::Light) => self.ctx.set_theme(ThemePreference::Light),
            Some(Shade::Dark) => self.ctx.set_theme(ThemePreference::Dark),
            None => {}
        }
        self.choose(self.remembered.now.gpu.clone());
        Ok(())
    }

    /// Only the user's own choice is remembered, not a preset's or a log's.
    pub(super) fn remember_gpu(&mut self, target: Target) {
        self.remembered
            .edit(move |preferences| preferences.gpu = target.clone());
    }

    pub(super) fn set_theme(&mut self, theme: ThemePreference) {
        self.ctx.set_theme(theme);
        let shade = match theme {
            ThemePreference::Light => Some(Shade::Light),
            ThemePreference::Dark => Some(Shade::Dark),
            ThemePreference::System => None,
        };
        self.remembered
            .edit(move |preferences| preferences.theme = shade);
    }

    pub(super) fn set_zoom(&mut self, zoom: f32) {
        let percent =
            ((zoom * 100.0).round() as u16).clamp(*ZOOM_PERCENT.start(), *ZOOM_PERCENT.end());
        self.remembered
            .edit(move |preferences| preferences.zoom_percent = Some(percent));
    }

    pub(super) fn copy(&mut self, what: Copied) -> Result<()> {
        let Some(project) = &mut self.project else {
            return Ok(());
        };
        let document = &project.document;
        // The dialog's command names the file that the dialog would write.
        let draft = || match &self.dialog {
            Some(Dialog::Save(saving)) if let Some(draft) = saving.draft() => Ok(draft.clone()),
            _ => document.draft(document.path()),
        };
        let (text, outcome) = match what {
            Copied::Report => {
                let device = self.device.clone()?;
                let report = document.markdown(device.as_ref(), self.crash.as_ref())?;
                (
                    Some(report),
                    Message::Done("Copied the report as Markdown".into(), None),
                )
            }
            Copied::Diff => match draft()?.diff() {
                diff if diff.is_empty() => (
                    None,
                    Message::Hint("No file needs to change, so there is no diff."),
                ),
                diff => (
                    Some(secrets::redact(&diff)),
                    Message::Done("Copied the diff".into(), None),
                ),
            },
            Copied::Command => {
                let draft = draft()?;
                let outcome = match (&draft.command, draft.paths().is_empty()) {
                    (None, _) if let Some(warning) = draft.warnings.first() => {
                        Message::Warned(warning.clone())
                    }
                    (None, _) => Message::Hint(
                        "The config holds these settings, so your usual command stays.",
                    ),
                    (_, true) => {
                        // The command is all that there is to save.
                        project.mark_saved();
                        match draft.warnings.first() {
                            Some(warning) => {
                                Message::Warned(format!("Copied the command. {warning}"))
                            }
                            None => Message::Done("Copied the command".into(), None),
                        }
                    }
                    (_, false) => Message::Warned(
                        "Copied the command. Some settings are in files: save those too.".into(),
                    ),
                };
                (draft.command, outcome)
            }
        };
        text.into_iter().for_each(|text| self.ctx.copy_text(text));
        // A dialog's button says so itself.
        self.message = self.dialog.is_none().then_some(outcome);
        Ok(())
    }
}
