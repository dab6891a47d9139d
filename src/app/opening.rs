//! Sorts what the user gave into a config or a command, what goes with it, and a crash log.

use std::env;
use std::path::{Path, PathBuf};

use crate::config::refuse_special;
use crate::dataset::is_dataset;
use crate::diagnose::{self, Diagnosis, TrainingLog};
use crate::document::{Document, Input};
use crate::error::{Error, Missing, Result};

pub const CONFIG_EXTENSIONS: [&str; 11] = [
    "cfg", "yaml", "yml", "py", "ipynb", "sh", "bat", "cmd", "ps1", "pt", "pth",
];
pub const LOG_EXTENSIONS: [&str; 4] = ["log", "txt", "out", "err"];
/// Linux's `PATH_MAX`.
const LONGEST_PATH: usize = 4096;

/// What to open, with what it may belong to.
pub struct Opening {
    pub input: Input,
    pub open: Option<Document>,
    /// What was last refused, perhaps for want of one of these files.
    pub waiting: Input,
}

#[derive(Default)]
pub struct Opened {
    pub config: Option<Config>,
    pub log: Option<Result<Diagnosis>>,
    /// In place of `log`, for a run that did not die.
    pub training: Option<TrainingLog>,
}

impl Opened {
    /// A log without a crash may still have memory figures to learn from.
    fn log(crash: Result<Diagnosis>, training: impl FnOnce() -> Result<TrainingLog>) -> Self {
        let training = crash.is_err().then(training).and_then(Result::ok);
        Self {
            config: None,
            log: training.is_none().then_some(crash),
            training,
        }
    }

    pub fn refused(error: Error) -> Self {
        Self {
            config: Some(Config::Refused(error, Input::default())),
            ..Self::default()
        }
    }

    /// This log with the run that it states. A crash is explained even if that run is refused.
    fn with_own_run(self, run: Config) -> Self {
        let crash = self.log.filter(Result::is_ok);
        let is_refused = matches!(run, Config::Refused(..));
        let config = if is_refused && crash.is_some() {
            None
        } else {
            Some(run)
        };
        Self {
            config,
            log: crash,
            training: None,
        }
    }

    fn has_log(&self) -> bool {
        self.training.is_some() || matches!(self.log, Some(Ok(_)))
    }
}

pub enum Config {
    /// With the files that open it again, and its file's runs if it is one of several.
    New(Document, Vec<PathBuf>, Option<Runs>),
    /// The open document with this file added.
    Joined(Document, PathBuf),
    Dataset(PathBuf),
    Unchosen(Runs),
    Incomplete(Asking),
    /// With what a later file may complete.
    Refused(Error, Input),
}

/// A run that lacks something which the user can tell.
pub struct Asking {
    pub input: Input,
    /// Why, and where.
    pub error: Error,
    pub missing: Missing,
}

#[derive(Clone)]
pub struct Runs {
    pub input: Input,
    /// One about each.
    pub lines: Vec<String>,
}

impl Opening {
    /// `input` holds the text of a paste: a path, a model's name, a command, a log, or a log that starts with its command.
    pub fn paste(self) -> Opened {
        let text = self.input.command.as_deref().unwrap_or_default().trim();
        let is_word =
            (1..=LONGEST_PATH).contains(&text.len()) && !text.contains(char::is_whitespace);
        if is_word && !text.contains('(') || text.len() <= LONGEST_PATH && typed_path(text).exists()
        {
            return Self {
                input: Input {
                    paths: vec![typed_path(text)],
                    ..Input::default()
                },
                ..self
            }
            .read();
        }
        let text = text.as_bytes();
        let read = Opened::log(diagnose::read(text), || TrainingLog::read(text));
        if self.opens_as_run(&read) {
            return read.with_own_run(Config::open(self.input, &self.waiting));
        }
        if read.has_log() {
            return Opened {
                config: self.of_log(),
                ..read
            };
        }
        match Config::open(self.input, &self.waiting) {
            Config::Refused(error, _) if !has_line(&error) => {
                let next_step = |error: Error| Error {
                    next_step: format!("{}. Or paste the command that trains", error.next_step),
                    ..error
                };
                Opened {
                    log: read.log.map(|log| log.map_err(next_step)),
                    ..Opened::default()
                }
            }
            config => Opened {
                config: Some(config),
                ..Opened::default()
            },
        }
    }

    /// Whether the input is a log that states its run, and is not meant to explain or correct the open project.
    fn opens_as_run(&self, log: &Opened) -> bool {
        let is_about_open = log.has_log()
            && self
                .open
                .as_ref()
                .is_some_and(|open| open.log_path().is_none());
        !is_about_open && self.input.is_log()
    }

    /// The run whose command a log holds, unless a project is open already.
    fn of_log(&self) -> Option<Config> {
        let document = self
            .open
            .is_none()
            .then(|| Document::open_input(&self.input).ok())??;
        document
            .answer(None)
            .is_ok()
            .then_some(Config::New(document, paths_of(&self.input), None))
    }

    /// Takes up to a second for a log of 100 MB.
    pub fn read(mut self) -> Opened {
        // The window reads a file more than once, and cannot wait for a pipe's writer.
        if let Err(error) = self
            .input
            .paths
            .iter()
            .try_for_each(|path| refuse_special(path))
        {
            return Opened::refused(error);
        }
        let config = self.config();
        let refusal = if let Config::Refused(refusal, _) = &config {
            Some(refusal)
        } else {
            None
        };
        let own_log = if let Config::New(document, ..) = &config {
            document.log_path()
        } else {
            None
        };
        let as_log = |(index, path): (usize, &PathBuf)| {
            let log = (refusal.is_some() || is_named_as_log(path) || own_log == Some(path))
                .then(|| Opened::log(diagnose::read_file(path), || TrainingLog::read_file(path)))?;
            (log.has_log() || is_named_as_log(path) && refusal.is_some_and(|it| !has_line(it)))
                .then_some((index, log))
        };
        let Some((index, log)) = self.input.paths.iter().enumerate().find_map(as_log) else {
            return Opened {
                config: Some(config),
                ..Opened::default()
            };
        };
        if (self.input.paths.len() == 1 || refusal.is_none()) && self.opens_as_run(&log) {
            return log.with_own_run(config);
        }
        if self.input.paths.len() == 1 {
            return Opened {
                config: refusal.is_none().then(|| self.of_log()).flatten(),
                ..log
            };
        }
        self.input.paths.remove(index);
        Opened {
            config: Some(self.config()),
            ..log
        }
    }

    fn config(&self) -> Config {
        if let Some(completed) = self.completed() {
            return completed;
        }
        let refusal = match (&self.input.paths[..], &self.open) {
            ([path], Some(open)) if path != open.path() => match open.with_companion(path) {
                Ok(document) => return Config::Joined(document, path.clone()),
                // A refusal with a line took the file for a companion, and knows best what is wrong with it.
                Err(refusal) => Some(refusal).filter(has_line),
            },
            _ => None,
        };
        match (Config::open(self.input.clone(), &self.waiting), refusal) {
            (Config::Refused(_, waiting), Some(refusal)) => Config::Refused(refusal, waiting),
            (config @ (Config::Refused(..) | Config::Incomplete(_)), None)
                if let [path] = &self.input.paths[..]
                    && (self.open.is_some() || matches!(config, Config::Refused(..)))
                    && is_dataset(path) =>
            {
                Config::Dataset(path.clone())
            }
            (config, _) => config,
        }
    }

    /// What is waiting with the new files, if they take it any further.
    fn completed(&self) -> Option<Config> {
        let (waiting, new) = (&self.waiting, &self.input.paths);
        if waiting.command.is_none()
            && waiting
                .paths
                .first()
                .is_none_or(|config| new.contains(config))
        {
            return None;
        }
        let paths = waiting
            .paths
            .iter()
            .filter(|path| !new.contains(path))
            .chain(new)
            .cloned()
            .collect();
        match Config::open(
            Input {
                paths,
                ..waiting.clone()
            },
            waiting,
        ) {
            Config::Refused(error, together) => {
                let is_further = has_line(&error)
                    && Document::open_input(waiting).is_err_and(|before| before != error);
                is_further.then_some(Config::Refused(error, together))
            }
            config => Some(config),
        }
    }
}

impl Config {
    /// `waiting` goes on waiting unless `input` is refused for a reason that another file may mend.
    pub fn open(input: Input, waiting: &Input) -> Self {
        let runs = || {
            Some(Runs {
                lines: input.runs(),
                input: input.clone(),
            })
            .filter(|runs| runs.lines.len() > 1)
        };
        let opened =
            Document::open_input(&input).and_then(|document| match document.answer(None) {
                Err(error) if error.missing.is_some() => Err(error),
                _ => Ok(document),
            });
        let is_answered = |missing: &Missing| matches!(missing, Missing::Value(key) if input.supplied.contains_key(key));
        match opened {
            Ok(document) => {
                let may_be_one_of_several = input.run.is_some() || document.log_path().is_some();
                Self::New(
                    document,
                    paths_of(&input),
                    may_be_one_of_several.then(runs).flatten(),
                )
            }
            Err(_)
                if input.run.is_none()
                    && let Some(runs) = runs() =>
            {
                Self::Unchosen(runs)
            }
            Err(error)
                if let Some(missing) = error
                    .missing
                    .as_deref()
                    .filter(|it| !is_answered(it))
                    .cloned() =>
            {
                Self::Incomplete(Asking {
                    input,
                    error,
                    missing,
                })
            }
            Err(error) if has_line(&error) => Self::Refused(error, input),
            Err(error) => Self::Refused(error, waiting.clone()),
        }
    }
}

/// The files that a pasted command names do not open it again.
fn paths_of(input: &Input) -> Vec<PathBuf> {
    if input.command.is_some() {
        Vec::new()
    } else {
        input.paths.clone()
    }
}

fn has_line(error: &Error) -> bool {
    error
        .place
        .as_ref()
        .is_some_and(|place| place.line.is_some())
}

fn is_named_as_log(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        LOG_EXTENSIONS
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    })
}

/// A path as people type or paste it: perhaps in quotes, perhaps from `~`.
pub fn typed_path(text: &str) -> PathBuf {
    let path = Path::new(text.trim().trim_matches(['"', '\'']));
    match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
