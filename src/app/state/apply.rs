//! The one place where commands are applied.

use eframe::egui::ViewportCommand;

use super::{Dialog, Message, State};
use crate::app::command::{Command, TuneCommand};
use crate::app::open_project::OpenProject;
use crate::app::saving::SaveKind;
use crate::error::Result;
use crate::trainers::Lock;

impl State {
    /// Applies what the background has sent so far.
    pub fn catch_up(&mut self) {
        let commands: Vec<_> = self.inbox.try_iter().collect();
        for command in commands {
            self.apply(command);
        }
    }

    pub fn apply(&mut self, command: Command) {
        if self.would_lose_changes(&command) {
            return self.ask_before(command);
        }
        if let Err(error) = self.dispatch(command) {
            self.tell(Message::Failed(error));
        }
        self.look_for_labels();
    }

    fn dispatch(&mut self, command: Command) -> Result<()> {
        match command {
            Command::ShowOpen if self.project.is_some() => self.show_dialog(Dialog::Open),
            Command::ShowOpen | Command::Browse => self.browse(),
            Command::Browsed(paths) => self.open_browsed(paths),
            Command::Open(paths) => self.open(paths),
            Command::OpenExample(example) => self.open_example(example)?,
            Command::OpenPreset(document) => self.open_preset(*document)?,
            Command::ShowPaste => self.show_dialog(Dialog::Paste),
            Command::Paste(text) => self.paste(text),
            Command::ShowRuns => self.show_runs(),
            Command::OpenInput(input) => self.open_input(input),
            Command::Read { ticket, opened } => self.receive(ticket, *opened)?,
            Command::CloseLog => self.crash = None,

            Command::Tune(command) => self.tune(command),
            Command::Undo => self.undo(),
            Command::Redo => self.retrace(OpenProject::redo),

            Command::ShowTab(tab) => self.screen.tab = tab,
            Command::Focus(command) => {
                if let Some(project) = &mut self.project {
                    project.focus.apply(command, &project.document);
                }
            }
            Command::Labels(command) => self.apply_to_labels(command)?,

            Command::ShowPlans => self.show_plans(),
            Command::ClosePlans => self.close_plans(),
            Command::ToggleLock(lock) => self.toggle_lock(lock),

            Command::ChooseGpu(target) => self.choose_gpu(target),
            Command::Calibration(command) => self.apply_to_calibration(command)?,
            Command::Survey => self.survey(),
            Command::Probe => self.probe(),
            Command::Surveyed(survey) => self.take_survey(*survey)?,

            Command::ShowSave => self.show_save(SaveKind::Config)?,
            Command::ShowSavePreset => self.show_save(SaveKind::Preset)?,
            Command::SetOutput(output) => self.set_output(output),
            Command::Save => self.save()?,
            Command::Discard => self.release_held(),
            Command::Reloaded { watch, document } => self.reload(watch, document)?,
            Command::Library(command) => self.apply_to_library(command)?,

            Command::Copy(what) => self.copy(what)?,
            Command::ExportChart => {
                self.screen.wants_picture = true;
                self.screen.message = None;
            }
            Command::Pictured(png) => self.show_save(SaveKind::Picture(png.into()))?,

            Command::UseHome(folder) => self.use_home(folder)?,
            Command::SetTheme(theme) => self.set_theme(theme),
            Command::SetZoom(zoom) => self.set_zoom(zoom),
            Command::ShowShortcuts => self.show_dialog(Dialog::Shortcuts),
            Command::Quit => self.ctx.send_viewport_cmd(ViewportCommand::Close),

            Command::Failed(error) => return Err(error),
            Command::CloseDialog => self.close_dialog(),
            Command::Dismiss => self.screen.message = None,
        }
        Ok(())
    }

    fn tune(&mut self, command: TuneCommand) {
        let is_by_hand = matches!(
            command,
            TuneCommand::Turn { .. } | TuneCommand::MoveTo { .. } | TuneCommand::Reset
        );
        if is_by_hand || matches!(command, TuneCommand::ApplyPlan(_)) {
            // The message may offer a training command for the settings before this change.
            self.screen.message = None;
        }
        let Some(project) = &mut self.project else {
            return;
        };
        project.tune(command);
        if is_by_hand && let Some(crash) = &self.crash {
            project.place_crash(crash);
        }
    }

    /// Undoing a plan offers the plans again.
    fn undo(&mut self) {
        let was_plan = matches!(&self.project, Some(project) if project.applied_plan().is_some());
        self.retrace(OpenProject::undo);
        if was_plan && self.screen.dialog.is_none() {
            self.show_plans();
        }
    }

    /// Goes back or forward one step. That step may be a preset that brought its own GPU.
    fn retrace(&mut self, step: fn(&mut OpenProject)) {
        self.screen.message = None;
        if self.screen.dialog.is_none()
            && let Some(project) = &mut self.project
        {
            step(project);
            let target = project.document.target.clone();
            if target != self.gpu.target {
                self.set_target(target);
            }
        }
    }

    pub(super) fn show_plans(&mut self) {
        if let Some(project) = &mut self.project {
            project.show_plans(self.locks.clone());
        }
    }

    fn close_plans(&mut self) {
        if let Some(project) = &mut self.project {
            project.plans = None;
        }
    }

    fn toggle_lock(&mut self, lock: Lock) {
        if self.locks.contains(&lock) {
            self.locks.retain(|&other| other != lock);
        } else {
            self.locks.push(lock);
        }
        self.close_plans();
        self.show_plans();
    }
}
