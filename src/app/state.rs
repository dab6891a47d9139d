//! What the window shows, and the one function that changes it.

pub mod calibration;
mod crash;
mod files;
mod gpu;
mod keeping;
mod labels;
mod preferences;
mod presets;

use std::path::PathBuf;
use std::sync::mpsc::Receiver;

use eframe::egui::Context;

use super::background::{Background, Watch};
use super::command::Command;
use super::opening::{Asking, Runs};
use super::project::Project;
use super::remembered::Remembered;
use super::saving::{Saved, Saving};
use super::shelf::Shelf;
use super::views;
use crate::device::{Device, Machine, Target};
use crate::diagnose::Diagnosis;
use crate::document::Input;
use crate::error::{Error, Result};
use crate::trainers::Lock;

/// rfd gives the same answer for Cancel as for a dialog that it could not show.
const NOTHING_CHOSEN: &str = if cfg!(target_os = "linux") {
    "No file was chosen. If no dialog appeared, type the file's path, or install xdg-desktop-portal or zenity."
} else {
    "No file was chosen."
};

pub struct State {
    pub project: Option<Project>,
    pub machine: Machine,
    /// It outlives a project, so that the next config meets the same GPU.
    pub target: Target,
    /// What `target` means on this machine.
    pub device: Result<Option<Device>>,
    /// It outlives a project too, so that the log and its config can come in either order.
    pub crash: Option<Diagnosis>,
    /// The training runs in the project's file, where it has several.
    pub runs: Option<Runs>,
    pub calibration: calibration::Calibration,
    pub locks: Vec<Lock>,
    /// Whether files or a paste are being read.
    pub reading: bool,
    pub asking_driver: bool,
    pub browsing: bool,
    pub dialog: Option<Dialog>,
    pub message: Option<Message>,
    pub background: Background,
    pub ctx: Context,
    pub remembered: Remembered,
    /// Whether the next frame, which no menu covers, is to be exported.
    pub wants_picture: bool,
    finished: Receiver<Command>,
    home: Option<PathBuf>,
    watch: Option<Watch>,
    /// What waits for an answer about unsaved changes.
    held: Option<Box<Command>>,
    /// Whether the user has given those up.
    is_released: bool,
    /// Counts listings of the preset library.
    listings: u64,
    /// The files that the project was opened from.
    inputs: Vec<PathBuf>,
    survey: fn() -> Machine,
    /// Counts what was given to read. Only the last is taken.
    ticket: u64,
    /// A config that was refused, which its missing base may yet complete.
    waiting: Input,
    /// A dataset that was given before its config.
    dataset: Option<PathBuf>,
}

pub enum Dialog {
    Open,
    Paste,
    Runs(Runs),
    Ask(Box<Asking>),
    Save(Box<Saving>),
    Presets(Box<Shelf>),
    Shortcuts,
    Unsaved,
}

pub enum Message {
    Failed(Error),
    Warned(String),
    Hint(&'static str),
    /// With the command that trains on what was saved.
    Done(String, Option<String>),
}

impl State {
    pub fn new(ctx: &Context, survey: fn() -> Machine) -> Self {
        let (background, finished) = Background::new(ctx);
        Self {
            project: None,
            machine: Machine::default(),
            target: Target::default(),
            device: Ok(None),
            crash: None,
            calibration: Default::default(),
            locks: Vec::new(),
            reading: false,
            asking_driver: false,
            browsing: false,
            dialog: None,
            message: None,
            background,
            finished,
            ctx: ctx.clone(),
            remembered: Remembered::default(),
            wants_picture: false,
            home: None,
            watch: None,
            held: None,
            is_released: false,
            listings: 0,
            inputs: Vec::new(),
            survey,
            ticket: 0,
            waiting: Input::default(),
            runs: None,
            dataset: None,
        }
    }

    /// Applies what the background has finished.
    pub fn catch_up(&mut self) {
        self.finished
            .try_iter()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|command| self.apply(command));
    }

    pub fn apply(&mut self, command: Command) {
        let Some(command) = self.guard(command) else {
            return;
        };
        let is_by_hand = matches!(
            command,
            Command::Turn { .. } | Command::Place { .. } | Command::Reset
        );
        if is_by_hand
            || matches!(
                command,
                Command::ApplyPlan(_) | Command::Undo | Command::Redo
            )
        {
            // It may offer the training command of the settings before.
            self.message = None;
        }
        if let Err(error) = self.attempt(command) {
            self.message = Some(Message::Failed(error));
        }
        self.follow_to_labels();
        if let (true, Some(project), Some(crash)) = (is_by_hand, &mut self.project, &self.crash) {
            project.place(crash);
        }
    }

    fn attempt(&mut self, command: Command) -> Result<()> {
        match (command, &mut self.project, &mut self.dialog) {
            (Command::ShowOpen, Some(_), _) => self.show(Some(Dialog::Open)),
            (Command::ShowOpen | Command::Browse, ..) => self.browse(),
            (Command::Browsed(paths), ..) => {
                self.browsing = false;
                self.message = Some(Message::Hint(NOTHING_CHOSEN));
                self.open(paths.unwrap_or_default());
            }
            (Command::Open(paths), ..) => self.open(paths),
            (Command::OpenExample(example), ..) => {
                self.adopt(example.open()?)?;
                (self.crash, self.reading) = (None, false);
            }
            (Command::OpenPreset(document), ..) => {
                self.adopt(*document)?;
                self.reading = false;
                self.take_crash();
            }
            (Command::ShowPaste, ..) => self.show(Some(Dialog::Paste)),
            (Command::Paste(text), _, None | Some(Dialog::Open | Dialog::Paste)) => {
                self.paste(text)
            }
            (Command::ShowRuns, ..) => self.show(self.runs.clone().map(Dialog::Runs)),
            (Command::OpenInput(input), ..) => self.open_input(input),
            (Command::Read { ticket, opened }, ..) => {
                if ticket == self.ticket && std::mem::take(&mut self.reading) {
                    self.receive(*opened)?;
                }
            }
            (Command::CloseLog, ..) => self.crash = None,

            (Command::Turn { knob, choice }, Some(project), _) => project.turn(knob, choice),
            (Command::Place { batch, size }, project, _) => {
                project.iter_mut().for_each(|it| it.move_to(batch, size))
            }
            (Command::DeclareHarmless(key), Some(project), _) => project.declare_harmless(key),
            (Command::Reset, Some(project), _) => project.reset(),
            (Command::Undo, Some(project), None) => {
                let was_plan = project.applied().is_some();
                self.step(Project::undo);
                if was_plan {
                    self.show_plans();
                }
            }
            (Command::Redo, Some(_), None) => self.step(Project::redo),

            (Command::Data(command), ..) => self.on_data(command)?,

            (Command::ShowPlans, ..) => self.show_plans(),
            (Command::ClosePlans, Some(project), _) => project.plans = None,
            (Command::ToggleLock(lock), ..) => {
                match self.locks.contains(&lock) {
                    true => self.locks.retain(|&other| other != lock),
                    false => self.locks.push(lock),
                }
                self.project
                    .iter_mut()
                    .for_each(|project| project.plans = None);
                self.show_plans();
            }
            (Command::ApplyPlan(plan), Some(project), _) => project.apply(plan),

            (Command::ChooseGpu(target), ..) => {
                self.remember_gpu(target.clone());
                self.choose(target);
            }
            (Command::Calibration(command), ..) => self.calibrate(command)?,
            (Command::Survey, ..) => self.ask_driver(false),
            (Command::Probe, ..) => self.ask_driver(true),
            (
                Command::Surveyed {
                    machine,
                    target,
                    probe,
                },
                ..,
            ) => {
                self.machine = *machine;
                self.asking_driver = false;
                // The user may have moved on to another card meanwhile.
                if target == self.target {
                    self.resolve_device()
                } else {
                    self.choose(self.target.clone())
                }
                probe?;
                self.learn(None)?;
            }

            (Command::ShowSave, ..) => self.show_save(Saved::Config)?,
            (Command::ShowSavePreset, ..) => self.show_save(Saved::Preset)?,
            (Command::SetOutput(output), Some(project), Some(Dialog::Save(saving))) => {
                **saving = Saving::to(&project.document, saving.what.clone(), output);
                self.message = None;
            }
            (Command::Save, ..) => self.save()?,
            (Command::Discard, ..) => self.release(),
            (Command::Reloaded { watch, document }, ..) => {
                if self.watch.as_ref().is_some_and(|own| own.id == watch) {
                    self.reload(document)?;
                }
            }
            (Command::Shelf(command), ..) => self.shelve(command)?,

            (Command::Copy(what), ..) => self.copy(what)?,
            (Command::ExportChart, ..) => (self.wants_picture, self.message) = (true, None),
            (Command::Pictured(png), ..) => self.show_save(Saved::Picture(png.into()))?,

            (Command::SettleIn(home), ..) => self.settle_in(home)?,
            (Command::SetTheme(theme), ..) => self.set_theme(theme),
            (Command::SetZoom(zoom), ..) => self.set_zoom(zoom),
            (Command::ShowShortcuts, ..) => self.show(Some(Dialog::Shortcuts)),
            (Command::Quit, ..) => self.quit(),

            (Command::Failed(error), ..) => return Err(error),
            (Command::CloseDialog, ..) => self.show(None),
            (Command::Dismiss, ..) => self.message = None,
            // What these act on is not open.
            (Command::Turn { .. } | Command::Reset | Command::Redo, ..)
            | (Command::SetOutput(_) | Command::Paste(_) | Command::Undo, ..)
            | (Command::ClosePlans | Command::ApplyPlan(_) | Command::DeclareHarmless(_), ..) => {}
        }
        Ok(())
    }

    fn show(&mut self, dialog: Option<Dialog>) {
        (self.dialog, self.message, self.held) = (dialog, None, None);
    }

    fn show_plans(&mut self) {
        if let Some(project) = &mut self.project {
            project
                .plans
                .get_or_insert_with(|| views::plans(self.locks.clone()));
        }
    }

    /// Goes back or forward a step, which may be a preset that brought its GPU.
    fn step(&mut self, step: fn(&mut Project)) {
        let Some(project) = &mut self.project else {
            return;
        };
        step(project);
        let target = project.document.target.clone();
        if target != self.target {
            self.choose(target);
        }
    }
}

#[cfg(test)]
mod tests;
