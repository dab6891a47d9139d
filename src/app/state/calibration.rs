//! The Python environment, learning from a real run, and what is saved about cards.

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use super::{Message, State};
use crate::app::command::Command as Outer;
use crate::app::panels::Tab;
use crate::device::{Machine, Sample, Saved, Trace, Watcher};
use crate::diagnose::TrainingLog;
use crate::document::{Answer, Document, Learned};
use crate::environment::Environment;
use crate::error::Result;
use crate::trainers::Settings;

pub enum Command {
    /// `None` is the likeliest.
    ChooseEnvironment(Option<PathBuf>),
    Listed(Vec<Environment>),
    Watch,
    /// For the watch that this belongs to.
    Sampled(Weak<()>, Result<Sample>),
    StopWatching,
    LearnFromJob,
    Reset,
}

impl From<Command> for Outer {
    fn from(command: Command) -> Self {
        Self::Calibration(command)
    }
}

#[derive(Default)]
pub struct Calibration {
    /// The user's choice. It outlives a project, as the GPU does.
    pub env: Option<PathBuf>,
    pub environments: Vec<Environment>,
    pub saved: Vec<Result<Saved>>,
    pub learned: Option<Learned>,
    pub job: Option<Job>,
    /// A log that came before its config.
    log: Option<TrainingLog>,
}

/// A job that is or was being watched.
pub struct Job {
    pub trace: Trace,
    /// The open run with the card to itself, and the settings that this was worked out for.
    pub expected: (Settings, Result<Answer>),
    /// Its thread ends once this is dropped.
    running: Option<Arc<()>>,
}

impl Job {
    /// With what its samples must bring along.
    pub(super) fn new(document: &Document, machine: &Machine, trace: Trace) -> (Self, Weak<()>) {
        let (expected, running) = (
            (document.settings.clone(), document.answer_alone(machine)),
            Arc::new(()),
        );
        let own = Arc::downgrade(&running);
        (
            Self {
                trace,
                expected,
                running: Some(running),
            },
            own,
        )
    }

    pub fn is_watched(&self) -> bool {
        self.running.is_some()
    }
}

impl State {
    pub(super) fn calibrate(&mut self, command: Command) -> Result<()> {
        match (command, &self.project, &mut self.calibration.job) {
            (Command::ChooseEnvironment(name), Some(project), _) => {
                let (path, trainer) = (project.document.path(), project.document.trainer().id);
                let chosen = self
                    .machine
                    .pythons
                    .choose(name.as_deref(), path, |it| it.can_train(trainer))?
                    .filter(|_| name.is_some());
                let chosen = chosen.map(|(environment, _)| environment);
                let remembered = self.machine.pythons.remember(chosen.as_ref());
                self.calibration.env = chosen.map(|environment| environment.prefix).or(name);
                self.resolve_device();
                remembered?;
            }
            (Command::Listed(environments), ..) => self.calibration.environments = environments,
            (Command::Watch, Some(project), job) => {
                let mut watcher = Watcher::start(
                    self.machine
                        .require_local(&project.document.card(), "watch")?,
                )?;
                let (watched, own) = Job::new(
                    &project.document,
                    &self.machine,
                    Trace::of(None, self.target.used),
                );
                self.background.stream(move |tell| {
                    while own.strong_count() > 0 {
                        let sample = watcher.sample();
                        let has_failed = sample.is_err();
                        tell(Command::Sampled(own.clone(), sample).into());
                        if has_failed {
                            break;
                        }
                    }
                });
                *job = Some(watched);
                self.calibration.learned = None;
            }
            (Command::Sampled(own, sample), Some(project), Some(job)) if own.strong_count() > 0 => {
                job.trace.push(&sample.inspect_err(|_| job.running = None)?);
                job.running.take_if(|_| job.trace.has_ended);
                if job.expected.0 != project.document.settings {
                    job.expected = (
                        project.document.settings.clone(),
                        project.document.answer_alone(&self.machine),
                    );
                }
            }
            (Command::StopWatching, _, Some(job)) => job.running = None,
            (Command::LearnFromJob, Some(project), Some(job)) => {
                let learned = project
                    .document
                    .learn_from_trace(&self.machine, &job.trace, None)?;
                self.show_learned(learned);
            }
            (Command::Reset, ..) => {
                let removed = self.machine.reset(None)?.iter().flatten().count();
                self.calibration.learned = None;
                self.message = Some(Message::Done(
                    format!("Removed {removed} file(s) of calibration"),
                    None,
                ));
                self.resolve_device();
            }
            // What these act on is gone.
            (Command::ChooseEnvironment(_) | Command::Watch | Command::Sampled(..), ..)
            | (Command::StopWatching | Command::LearnFromJob, ..) => {}
        }
        Ok(())
    }

    /// Learns from `log`, or from one that waited for its config or for the driver.
    pub(super) fn learn(&mut self, log: Option<TrainingLog>) -> Result<()> {
        let Some(log) = log.or(self.calibration.log.take()) else {
            return Ok(());
        };
        self.show(None);
        match &self.project {
            // Its card may be a local one.
            Some(_) if self.asking_driver => self.calibration.log = Some(log),
            Some(project) => {
                self.show_learned(project.document.learn_from_log(&self.machine, &log)?)
            }
            None => {
                self.message = Some(Message::Hint(
                    "That is the log of a run that trained. Open its config to learn from it.",
                ));
                self.calibration.log = Some(log);
            }
        }
        Ok(())
    }

    fn show_learned(&mut self, learned: Learned) {
        (self.calibration.learned, self.message) = (Some(learned), None);
        Tab::Machine.choose(&self.ctx);
        self.resolve_device();
    }

    /// Reads again what the Machine tab lists.
    pub(super) fn list_calibration(&mut self) {
        self.calibration.saved = self.machine.saved(None).unwrap_or_default();
        if let Some(project) = &self.project {
            let (pythons, config) = (
                self.machine.pythons.clone(),
                project.document.path().to_owned(),
            );
            self.background
                .start(move || Command::Listed(pythons.all(&config)).into());
        }
    }
}
