//! Opening files and pastes, and taking in what they held.

use std::path::PathBuf;

use super::{Dialog, Message, State};
use crate::app::command::{Command, LabelsCommand};
use crate::app::open_project::OpenProject;
use crate::app::opening::{CONFIG_EXTENSIONS, Config, LOG_EXTENSIONS, Opened, Opening, Runs};
use crate::app::widgets::field;
use crate::dataset::is_dataset;
use crate::device::Target;
use crate::document::{Document, Example, Input};
use crate::error::{Error, Result};

/// rfd gives the same answer for Cancel as for a dialog that it could not show.
const NOTHING_CHOSEN: &str = if cfg!(target_os = "linux") {
    "No file was chosen. If no dialog appeared, type the file's path, or install xdg-desktop-portal or zenity."
} else {
    "No file was chosen."
};

impl State {
    pub(super) fn browse(&mut self) {
        if self.files.is_browsing {
            return;
        }
        self.files.is_browsing = true;
        self.background.start(|| {
            let extensions = [CONFIG_EXTENSIONS, LOG_EXTENSIONS].concat();
            let dialog = rfd::FileDialog::new()
                .set_title("Open a config, a notebook, a checkpoint, a preset or a crash log")
                .add_filter("Configs, presets and logs", &extensions)
                .add_filter("All files", &["*"]);
            Command::Browsed(dialog.pick_files())
        });
    }

    pub(super) fn open_browsed(&mut self, paths: Option<Vec<PathBuf>>) {
        self.files.is_browsing = false;
        match paths {
            Some(paths) if !paths.is_empty() => self.open(paths),
            _ => self.tell(Message::Hint(NOTHING_CHOSEN)),
        }
    }

    pub(super) fn open(&mut self, paths: Vec<PathBuf>) {
        if paths.is_empty() {
            return;
        }
        let opening = self.opening(Input {
            paths,
            ..Input::default()
        });
        self.start_reading(|| opening.read());
    }

    pub(super) fn paste(&mut self, text: String) {
        if !matches!(
            self.screen.dialog,
            None | Some(Dialog::Open | Dialog::Paste)
        ) {
            return;
        }
        let opening = self.opening(Input {
            command: Some(text),
            ..Input::default()
        });
        self.start_reading(|| opening.paste());
    }

    pub(super) fn open_input(&mut self, input: Input) {
        self.start_reading(|| Config::open(input, &Input::default()).into());
    }

    pub(super) fn open_example(&mut self, example: &Example) -> Result<()> {
        self.start_project(example.open()?)?;
        self.files.is_reading = false;
        self.crash = None;
        Ok(())
    }

    pub(super) fn open_preset(&mut self, document: Document) -> Result<()> {
        self.start_project(document)?;
        self.files.is_reading = false;
        self.take_crash();
        Ok(())
    }

    pub(super) fn show_runs(&mut self) {
        if let Some(runs) = self.files.runs.clone() {
            self.show_dialog(Dialog::Runs(runs));
        }
    }

    fn opening(&self, input: Input) -> Opening {
        let waiting = match &self.screen.dialog {
            Some(Dialog::Ask(incomplete)) => &incomplete.input,
            _ => &self.files.waiting_config,
        };
        Opening {
            input,
            open: self.document().cloned(),
            waiting: waiting.clone(),
        }
    }

    fn start_reading(&mut self, read: impl FnOnce() -> Opened + Send + 'static) {
        if self.unsaved.held.is_some() {
            // The question about unsaved changes was asked for something else.
            self.close_dialog();
        }
        self.screen.message = None;
        self.files.is_reading = true;
        self.files.ticket += 1;
        let ticket = self.files.ticket;
        self.background.start(move || {
            let opened = Error::contain(|| Ok(read())).unwrap_or_else(Opened::refused);
            Command::Read {
                ticket,
                opened: opened.into(),
            }
        });
    }

    /// Whether the reading with this ticket is still wanted.
    pub(super) fn awaits_reading(&self, ticket: u64) -> bool {
        self.files.is_reading && ticket == self.files.ticket
    }

    pub(super) fn receive(&mut self, ticket: u64, opened: Opened) -> Result<()> {
        if !self.awaits_reading(ticket) {
            return Ok(());
        }
        self.files.is_reading = false;
        let has_new_crash = matches!(opened.crash, Some(Ok(_)));
        if let Some(Ok(crash)) = &opened.crash {
            self.crash = Some(crash.clone());
            if let Some(project) = &mut self.project {
                project.placement = None;
            }
        }
        match opened.config {
            Some(Config::New {
                document,
                paths,
                runs,
            }) => {
                // An earlier crash is not about the run of a new log, unless the user has just
                // completed that very run.
                if document.log_path().is_some() && !has_new_crash && !self.is_asking() {
                    self.crash = None;
                }
                self.start_project_from(document, paths, runs)?;
                self.take_crash();
            }
            Some(Config::Joined(document, path)) => {
                self.add_file(document, path)?;
                if has_new_crash {
                    self.take_crash();
                } else {
                    self.follow_crash();
                }
            }
            Some(Config::Unchosen(runs)) => self.show_dialog(Dialog::Runs(runs)),
            Some(Config::Incomplete(incomplete)) => {
                field::clear(&self.ctx, field::ANSWER);
                self.show_dialog(Dialog::Ask(incomplete.into()));
            }
            Some(Config::Dataset(path)) => {
                self.apply_to_labels(LabelsCommand::Choose(Some(path)))?
            }
            Some(Config::Refused(error, waiting)) => {
                if !self.is_asking() {
                    self.files.waiting_config = waiting;
                }
                return Err(error);
            }
            None if has_new_crash => {
                self.close_dialog();
                self.take_crash();
            }
            None => {}
        }
        opened.crash.transpose()?;
        self.learn(opened.training)
    }

    fn is_asking(&self) -> bool {
        matches!(self.screen.dialog, Some(Dialog::Ask(_)))
    }

    /// `document` is the open one with the file at `path` added. The tuning stays.
    fn add_file(&mut self, mut document: Document, path: PathBuf) -> Result<()> {
        if let Some(open) = self.document() {
            document.settings = open.settings.clone();
            document.target = self.gpu.target.clone();
        }
        if document.settings.dataset.is_some() && is_dataset(&path) {
            document.settings.dataset = None;
        }
        let mut paths = std::mem::take(&mut self.files.opened_from);
        if !paths.is_empty() {
            paths.retain(|other| *other != path);
            paths.push(path.clone());
        }
        self.start_project_from(document, paths, self.files.runs.clone())?;
        self.tell(Message::Done(format!("Added {}", path.display())));
        Ok(())
    }

    fn start_project_from(
        &mut self,
        document: Document,
        paths: Vec<PathBuf>,
        runs: Option<Runs>,
    ) -> Result<()> {
        self.start_project(document)?;
        self.add_recent(&paths);
        self.files.opened_from = paths;
        self.files.runs = runs;
        Ok(())
    }

    /// Replaces the open project, unless `document` gives no answer.
    fn start_project(&mut self, mut document: Document) -> Result<()> {
        let target = self.target_for(&document);
        document.target = target.clone();
        document.env = self.calibration.env.clone();
        let device = document.calibrate(&self.gpu.machine).unwrap_or_default();
        self.project = Some(OpenProject::new(document, device)?);
        self.calibration.learned = None;
        self.calibration.job = None;
        self.files.waiting_config = Input::default();
        self.files.runs = None;
        self.files.opened_from.clear();
        field::clear(&self.ctx, field::WHAT_TO_OPEN);
        self.watch_files();
        self.close_dialog();
        self.set_target(target);
        Ok(())
    }

    /// The document's own GPU, or else the chosen one. A log may state its system and not its card.
    fn target_for(&self, document: &Document) -> Target {
        let os = document.target.os;
        let only_system = Target {
            os,
            ..Target::default()
        };
        if document.target != only_system {
            return document.target.clone();
        }
        Target {
            os: os.or(self.gpu.target.os),
            ..self.gpu.target.clone()
        }
    }
}
