//! The document's dataset: reading it, and what an answer says of it.

use std::sync::Arc;

use serde::Serialize;

use super::{Answer, Document, Input};
use crate::dataset::{Dataset, Image, Location, Progress, is_dataset};
use crate::error::{Error, Result};
use crate::timeline::Stage;
use crate::trainers::{Crowding, Note};

const KEY: &str = "--dataset";
/// The key of the notes on parts of the dataset that are not here.
const MISSING: &str = "labels";
/// A note names this many of the most crowded images.
const NAMED: usize = 3;

/// What the JSON output tells of a dataset.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Labels {
    path: String,
    format: &'static str,
    classes: u32,
    images: u64,
    objects: u64,
    validation_images: Option<u64>,
    most_crowded: Vec<Image>,
    broken_files: u64,
    broken: Vec<String>,
}

impl Document {
    /// `input` without a dataset among its files that the trainer did not take, which is then the user's dataset.
    pub(super) fn open_beside_dataset(input: &Input, refusal: Error) -> Result<Self> {
        let mut rest = input.clone();
        let Some(index) = rest.paths.iter().rposition(|path| is_dataset(path)) else {
            return Err(refusal);
        };
        let dataset = rest.paths.remove(index);
        // A refusal with a line has found a mistake.
        if rest.paths.is_empty() && rest.command.is_none()
            || refusal.place.as_ref().is_some_and(|it| it.line.is_some())
        {
            return Err(refusal);
        }
        let mut document = Self::open_files(&rest)?;
        document.settings.dataset = Some(dataset);
        Ok(document)
    }

    /// The user's dataset, or else the config's if it is on this machine.
    pub fn dataset(&self) -> Option<Location> {
        self.settings
            .dataset
            .as_ref()
            .map(Location::at)
            .or_else(|| self.project.dataset(&self.settings))
    }

    /// Takes seconds for a large dataset.
    pub fn read_labels(&self, location: &Location, progress: &Progress) -> Result<Arc<Dataset>> {
        self.ask(|project| Dataset::read(location, &project.label_rules(&self.settings), progress))
            .map(Arc::new)
    }

    /// Reads `dataset`, for a caller that can wait.
    pub fn follow_to_labels(&mut self) {
        self.take_labels(
            self.dataset()
                .map(|location| self.read_labels(&location, &Progress::default())),
        );
    }

    /// Where they could not be read, answers say so.
    pub fn take_labels(&mut self, labels: Option<Result<Arc<Dataset>>>) {
        self.notes
            .retain(|note| note.key != KEY && note.key != MISSING);
        if let Some(Err(error)) = &labels {
            let text = format!(
                "The labels were not read, so their density is assumed. {}",
                error.one_line()
            );
            self.notes.push(Note::warning(KEY, text));
        }
        self.settings.labels = labels.and_then(Result::ok);
        for part in self
            .settings
            .labels
            .iter()
            .flat_map(|labels| &labels.missing)
        {
            let text = format!("{}. {}.", part.cause, part.next_step);
            self.notes
                .push(Note::unread(MISSING, text, part.place.clone()));
        }
    }
}

impl Answer {
    pub(super) fn with_labels(mut self, dataset: &Dataset) -> Self {
        let (train, name) = (&dataset.train, |name: &str, objects| {
            format!("{name} with {objects}")
        });
        let mut crowded = train.crowded.iter().take(NAMED);
        let first = crowded.next().map(|image| name(&image.name, image.objects));
        let crowded: Vec<_> = first
            .into_iter()
            .chain(crowded.map(|image| name(image.file_name(), image.objects)))
            .collect();
        let (format, path, images, mean) = (
            dataset.format,
            dataset.path.display(),
            train.images(),
            train.mean(),
        );
        let mut text = format!(
            "{format} from {path}: {images} training images with {mean:.1} objects on average. The most crowded: {}.",
            crowded.join(", ")
        );
        if let Some(image) = dataset
            .validation
            .as_ref()
            .and_then(|split| split.crowded.first())
        {
            text += &format!(
                " In validation: {}.",
                name(image.file_name(), image.objects)
            );
        }
        self.caveats.notes.insert(0, Note::finding(KEY, text));
        if let Some(first) = dataset.broken.first() {
            let files = if dataset.broken_count == 1 {
                "file was"
            } else {
                "files were"
            };
            let text = format!(
                "{} broken {files} skipped. The first is {}",
                dataset.broken_count,
                first.one_line()
            );
            self.caveats.notes.push(Note::warning(KEY, text));
        }
        if let Some(file) = &dataset.marked {
            let text = format!(
                "{} starts with a byte-order mark, so most trainers lose its first line or all of it, or stop there. Save \
                 the dataset's files as UTF-8 without one.",
                file.display()
            );
            self.caveats.notes.push(Note::warning("encoding", text));
        }
        if self.crowding.is_some_and(|crowding| !crowding.is_counted()) {
            self.caveats.notes.push(Note::warning(
                KEY,
                "An object count was given, so it is used in place of these labels.",
            ));
        }
        let is_wrong = |&classes: &u32| {
            dataset.used_classes > classes || dataset.declared_classes > Some(classes)
        };
        if let Some(classes) = self.classes.filter(is_wrong) {
            let needed = dataset.used_classes.max(dataset.classes());
            self.caveats.notes.push(Note::warning(
                KEY,
                format!("The dataset has {needed} classes, and the model {classes}."),
            ));
        }
        self.caveats.notes.sort_by_key(|note| note.kind);

        if let Some(image) = train.crowded.first().filter(|_| self.is_set_by_labels()) {
            self.summary += &format!(" ({} has {} labels)", image.file_name(), image.objects);
        }
        let labels = Labels {
            path: path.to_string(),
            format,
            classes: dataset.classes(),
            images,
            objects: train.objects(),
            validation_images: dataset.validation.as_ref().map(|split| split.images()),
            most_crowded: train.crowded.clone(),
            broken_files: dataset.broken_count,
            broken: dataset.broken.iter().map(Error::one_line).collect(),
        };
        Self {
            dataset: Some(labels),
            ..self
        }
    }

    /// Whether the most crowded batch is the peak, and clearly over a usual one.
    fn is_set_by_labels(&self) -> bool {
        let estimate = &self.estimate;
        self.crowding.is_some_and(Crowding::is_counted)
            && estimate.peak_stage == Stage::Crowded
            && estimate.live_peak > estimate.tensor_peak.scaled(1.02)
    }
}
