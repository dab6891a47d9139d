//! The command must train on the dataset that the estimate was made for.

use std::path::{Path, PathBuf};

use super::Draft;
use crate::call::Call;
use crate::config::Source;
use crate::dataset::DataFile;
use crate::document::Document;
use crate::environment;
use crate::error::Error;
use crate::paths::{file_name, is_yaml};

impl Document {
    /// This document with the data file of the user's dataset among its files, where the trainer takes one.
    pub(super) fn with_data_file(&self) -> Option<Self> {
        self.data_argument()?;
        self.with_companion(&self.data_file()?).ok()
    }

    /// How the trainer's command names a data YAML.
    fn data_argument(&self) -> Option<&'static str> {
        match self.trainer().id {
            "ultralytics" => Some("data=FILE"),
            "yolov5" | "yolov7" => Some("--data FILE"),
            _ => None,
        }
    }

    /// The user's dataset if it is a data YAML, or else the one in its folder.
    fn data_file(&self) -> Option<PathBuf> {
        let dataset = self.settings.dataset.as_ref()?;
        let is_data_file =
            |path: &Path| is_yaml(path) && Source::read(path).is_ok_and(|file| DataFile::is(&file));
        let read = self.settings.labels.as_ref().map(|labels| &labels.path);
        if let Some(file) = read
            .into_iter()
            .chain([dataset])
            .find(|path| is_data_file(path))
        {
            return Some(file.clone());
        }
        // Only the folder itself is listed, because this runs for every plan and a dataset has many files.
        let inside: Vec<_> = environment::children(dataset)
            .into_iter()
            .filter(|path| is_data_file(path))
            .collect();
        inside
            .iter()
            .find(|path| inside.len() == 1 || path.ends_with("data.yaml"))
            .cloned()
    }

    /// Warns of a command that names no data, and withholds it if the user has said which data is meant.
    pub(super) fn check_data_of(&self, draft: &mut Draft) {
        let Some(command) = &draft.command else {
            return;
        };
        if self.is_darknet_cfg() && command.contains(" obj.data ") {
            draft.warnings.push(
                "Put your own data file in place of obj.data, and add any weights after the cfg."
                    .into(),
            );
        }
        let Some(argument) = self.data_argument() else {
            return;
        };
        if self.names_own_data(command) {
            return;
        }
        let Some(dataset) = &self.settings.dataset else {
            let warning = format!(
                "The command names no dataset, so it trains on a stock one. Add {argument}."
            );
            draft.warnings.push(warning);
            return;
        };
        let cause = format!(
            "{} has no data YAML that {} can take, or several, so there is no command that trains on it",
            dataset.display(),
            self.trainer().name
        );
        let next_step =
            "Write a data.yaml with `train`, `val` and `names`, and give that as the dataset";
        let error = Error::new(cause, next_step);
        draft.command = None;
        draft.warnings.push(error.one_line());
        // A file that is no edit of another holds the command, or its arguments.
        if draft
            .files
            .first()
            .is_some_and(|file| file.before.is_none())
        {
            draft.refusal = Some(error);
        }
    }

    fn names_own_data(&self, command: &str) -> bool {
        // A command that cannot be read by itself, as one with a notebook's variables, is left alone.
        let Ok(call) = Call::typed(command) else {
            return true;
        };
        if call.has("resume") || (call.has("cfg") && self.trainer().id == "ultralytics") {
            return true;
        }
        if self.settings.dataset.is_none() || self.data_file().is_some() {
            return call.has("data");
        }
        // A checkpoint remembers what it was trained on, which is not the dataset that the user has now.
        let mut names = command.split([' ', '=', '"', '\'']).map(file_name);
        call.has("data")
            && !self.config.is_checkpoint()
            && !names.any(crate::trainers::is_stock_sample)
    }
}
