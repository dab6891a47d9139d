//! What the user gave, turned into files: a command, a run's folder or log, a stock model's name, or the files themselves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::log::Record;
use crate::config::Source;
use crate::config::notebook::Notebook;
use crate::environment;
use crate::error::{Error, Result};
use crate::models::yolo::Dialect;
use crate::trainers::yolo::model::{dialect_by_name, stock_file};
use crate::trainers::{self, Note};

/// What Ultralytics, YOLOv5 and YOLOv7, Detectron2 and W&B save in a run's folder.
const SAVED: [&str; 4] = ["args.yaml", "opt.yaml", "config.yaml", "files/config.yaml"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Input {
    /// A command, or some lines of Python. `paths` are then the files that it names.
    pub command: Option<String>,
    pub paths: Vec<PathBuf>,
    /// Which of several training runs, counted from 1.
    pub run: Option<usize>,
    /// What the user says of keys whose values cannot be known.
    pub supplied: BTreeMap<String, String>,
}

/// What an input holds, once it is read.
pub(super) enum Contents {
    Files(Vec<Arc<Source>>),
    /// A log that states its runs, and the files that were given with it.
    Log(Box<Record>, Vec<Arc<Source>>),
}

impl Input {
    /// A line about each training run that there is to choose from.
    pub fn runs(&self) -> Vec<String> {
        match self.read() {
            Ok(Contents::Files(files)) => trainers::runs(&files),
            Ok(Contents::Log(record, _)) => record.runs(),
            Err(_) => Vec::new(),
        }
    }

    /// Whether it is a log, or W&B's record, that states a run.
    pub fn is_log(&self) -> bool {
        matches!(self.read(), Ok(Contents::Log(..)))
    }

    /// Whether it is a stock model's name and no more, which says nothing of a batch or a size.
    pub(super) fn is_model_name(&self) -> bool {
        self.command.is_none() && matches!(&self.paths[..], [only] if stock_command(only).is_some())
    }

    pub(super) fn read(&self) -> Result<Contents> {
        let typed = self
            .command
            .iter()
            .map(|command| (None, Ok(Source::typed(command))));
        let files = self.paths.iter().map(|path| (Some(path), read_path(path)));
        let mut sources = Vec::new();
        let mut record = None;
        let mut stock_name = None;
        for (path, source) in typed.chain(files) {
            let source = source.map(|source| Arc::new(source.with_run(self.run)));
            if record.is_none() {
                record = match &source {
                    Ok(source) => Record::of_source(source),
                    Err(_) => path.and_then(|path| Record::of_long_file(path)),
                };
                if record.is_some() {
                    continue;
                }
            }
            if let Some(path) = path.filter(|path| stock_command(path).is_some()) {
                stock_name = Some((sources.len(), path.to_string_lossy()));
            }
            sources.push(source?);
        }
        // Beside a run, a stock model's name tells which model that run trains.
        if let Some((index, name)) = stock_name
            && let Some(model) = stock_file(&name, dialect_by_name(&name))
            && (record.is_some()
                || !trainers::runs(&[&sources[..index], &sources[index + 1..]].concat()).is_empty())
        {
            sources[index] = model.into();
        }
        Ok(match record {
            Some(record) => Contents::Log(record.into(), sources),
            None => Contents::Files(sources),
        })
    }
}

fn read_path(path: &Path) -> Result<Source> {
    match stock_command(path) {
        Some(command) => Ok(Source::typed(&command)),
        None if path.is_dir() => Source::read(&saved_in(path)?),
        None => Source::read_given(path),
    }
}

/// What a notebook says about itself.
pub(super) fn notes(config: &Arc<Source>) -> Vec<Note> {
    let note = |gpu: String| {
        Note::finding(
            "gpuType",
            format!(
                "On Colab this notebook asks for the {gpu}. `--gpu {gpu}` estimates for that card."
            ),
        )
    };
    let is_name =
        |gpu: &String| gpu.len() <= 16 && gpu.chars().all(|letter| letter.is_ascii_alphanumeric());
    Notebook::of(config)
        .and_then(|notebook| notebook.gpu)
        .filter(is_name)
        .map(note)
        .into_iter()
        .collect()
}

/// The command that trains a stock model, where `path` is the name of one and no file.
fn stock_command(path: &Path) -> Option<String> {
    let name = path.to_str().filter(|name| {
        name.chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "-.".contains(letter))
    })?;
    let (stem, ending) = name.split_once('.').unwrap_or((name, "pt"));
    if path.exists()
        || !matches!(ending, "pt" | "yaml")
        || !(stem.starts_with("yolo") || stem.starts_with("rtdetr"))
    {
        return None;
    }
    if dialect_by_name(stem) == Dialect::Ultralytics {
        return Some(format!("yolo train model={stem}.{ending}"));
    }
    let script = match stem.split_once('-') {
        Some((_, "seg")) => "segment/train.py",
        Some((_, "cls")) => "classify/train.py",
        Some((_, "w6" | "e6" | "d6" | "e6e")) => "train_aux.py",
        _ => "train.py",
    };
    let model = if ending == "pt" {
        "--weights"
    } else {
        "--weights '' --cfg"
    };
    Some(format!("python {script} {model} {stem}.{ending}"))
}

/// The file in which a trainer saved the settings of the run in `folder`.
fn saved_in(folder: &Path) -> Result<PathBuf> {
    if let Some(saved) = SAVED
        .iter()
        .map(|name| folder.join(name))
        .find(|path| path.is_file())
    {
        return Ok(saved);
    }
    // MMDetection saves its merged config under the config's own name, and 3.x once more for each start.
    let children = environment::children(folder);
    let is_python = |path: &&PathBuf| path.extension().is_some_and(|ending| ending == "py");
    let logged = std::iter::once(folder).chain(children.iter().rev().map(|child| &**child));
    let mut logged = logged
        .map(|start| start.join("vis_data/config.py"))
        .filter(|path| path.is_file());
    match &children.iter().filter(is_python).collect::<Vec<_>>()[..] {
        [only] => Ok(only.to_path_buf()),
        _ => logged.next().ok_or_else(|| {
            let run = children.iter().rfind(|child| SAVED.iter().any(|name| child.join(name).is_file()));
            let next_step = match run {
                Some(run) => format!("Give one run's folder, such as {}", run.display()),
                None => {
                    "Give the folder with args.yaml, opt.yaml or config.yaml, a work_dir, or the config itself".into()
                }
            };
            Error::new("This folder holds the settings of no single training run", next_step).in_file(folder)
        }),
    }
}
