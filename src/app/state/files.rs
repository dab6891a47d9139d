//! Opening files, and taking in what they held.

use std::path::PathBuf;

use super::{Dialog, Message, State};
use crate::app::command::Command;
use crate::app::data;
use crate::app::opening::{CONFIG_EXTENSIONS, Config, LOG_EXTENSIONS, Opened, Opening};
use crate::app::panels::{ANSWER_FIELD, OPEN_FIELD};
use crate::app::project::Project;
use crate::app::widgets::field;
use crate::dataset::is_dataset;
use crate::device::Target;
use crate::document::{Document, Input};
use crate::error::{Error, Result};

impl State {
    pub(super) fn browse(&mut self) {
        if !std::mem::replace(&mut self.browsing, true) {
            self.background.start(|| {
                let dialog = rfd::FileDialog::new()
                    .set_title("Open a config, a notebook, a checkpoint, a preset or a crash log")
                    .add_filter(
                        "Configs, presets and logs",
                        &[&CONFIG_EXTENSIONS[..], &LOG_EXTENSIONS].concat(),
                    )
                    .add_filter("All files", &["*"]);
                Command::Browsed(dialog.pick_files())
            });
        }
    }

    pub(super) fn open(&mut self, paths: Vec<PathBuf>) {
        if !paths.is_empty() {
            let opening = self.opening(Input {
                paths,
                ..Input::default()
            });
            self.read(|| opening.read());
        }
    }

    pub(super) fn paste(&mut self, text: String) {
        let opening = self.opening(Input {
            command: Some(text),
            ..Input::default()
        });
        self.read(|| opening.paste());
    }

    pub(super) fn open_input(&mut self, input: Input) {
        self.read(|| Opened {
            config: Some(Config::open(input, &Input::default())),
            ..Opened::default()
        });
    }

    fn opening(&self, input: Input) -> Opening {
        let open = self
            .project
            .as_ref()
            .map(|project| project.document.clone());
        let waiting = if let Some(Dialog::Ask(asking)) = &self.dialog {
            &asking.input
        } else {
            &self.waiting
        };
        Opening {
            input,
            open,
            waiting: waiting.clone(),
        }
    }

    pub(super) fn read(&mut self, job: impl FnOnce() -> Opened + Send + 'static) {
        let ticket = self.ticket + 1;
        if self.held.is_some() {
            // The question was about something else.
            self.show(None);
        }
        (self.ticket, self.reading, self.message) = (ticket, true, None);
        self.background.start(move || {
            let opened = Error::contain(|| Ok(job())).unwrap_or_else(Opened::refused);
            Command::Read {
                ticket,
                opened: opened.into(),
            }
        });
    }

    pub(super) fn receive(
        &mut self,
        Opened {
            config,
            log,
            training,
        }: Opened,
    ) -> Result<()> {
        let is_new_log = matches!(log, Some(Ok(_)));
        if let (true, Some(project)) = (is_new_log, &mut self.project) {
            project.placement = None;
        }
        let log = log
            .transpose()
            .map(|log| self.crash = log.or(self.crash.take()));
        match config {
            Some(Config::New(document, inputs, runs)) => {
                // An earlier crash is not about the run of this log, unless the user has just completed that run.
                if document.log_path().is_some()
                    && !is_new_log
                    && !matches!(self.dialog, Some(Dialog::Ask(_)))
                {
                    self.crash = None;
                }
                self.adopt(document)?;
                self.runs = runs;
                self.opened_from(inputs);
                self.take_crash();
            }
            Some(Config::Joined(mut document, path)) => {
                if let Some(open) = &self.project {
                    (document.settings, document.target) =
                        (open.document.settings.clone(), self.target.clone());
                }
                document.settings.dataset.take_if(|_| is_dataset(&path));
                let (inputs, runs) = (std::mem::take(&mut self.inputs), self.runs.clone());
                self.adopt(document)?;
                self.runs = runs;
                if !inputs.is_empty() {
                    self.opened_from(
                        inputs
                            .into_iter()
                            .filter(|it| *it != path)
                            .chain([path.clone()])
                            .collect(),
                    );
                }
                self.message = Some(Message::Done(format!("Added {}", path.display()), None));
                if is_new_log {
                    self.take_crash()
                } else {
                    self.follow_crash()
                }
            }
            Some(Config::Unchosen(runs)) => self.show(Some(Dialog::Runs(runs))),
            Some(Config::Incomplete(asking)) => {
                field::clear(&self.ctx, ANSWER_FIELD);
                self.show(Some(Dialog::Ask(asking.into())));
            }
            Some(Config::Dataset(path)) => self.on_data(data::Command::Choose(Some(path)))?,
            Some(Config::Refused(error, waiting)) => {
                if !matches!(self.dialog, Some(Dialog::Ask(_))) {
                    self.waiting = waiting;
                }
                return Err(error);
            }
            None if is_new_log => {
                self.show(None);
                self.take_crash();
            }
            None => {}
        }
        log.and_then(|()| self.learn(training))
    }

    fn opened_from(&mut self, inputs: Vec<PathBuf>) {
        self.add_recent(inputs.clone());
        self.inputs = inputs;
    }

    pub(super) fn adopt(&mut self, mut document: Document) -> Result<()> {
        let mut target = document.target.clone();
        // A log may tell its system and not its card.
        if target
            == (Target {
                os: target.os,
                ..Target::default()
            })
        {
            target = Target {
                os: target.os.or(self.target.os),
                ..self.target.clone()
            };
        }
        (document.target, document.env) = (target.clone(), self.calibration.env.clone());
        let device = document.calibrate(&self.machine).unwrap_or_default();
        self.project = Some(Project::new(document, device)?);
        (self.calibration.learned, self.calibration.job) = (None, None);
        (self.waiting, self.runs) = (Input::default(), None);
        self.inputs.clear();
        field::clear(&self.ctx, OPEN_FIELD);
        self.watch();
        self.show(None);
        self.choose(target);
        Ok(())
    }
}
