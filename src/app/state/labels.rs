//! Reading a project's labels in the background.

use std::sync::Arc;

use super::{Message, State};
use crate::app::command::Command;
use crate::app::data::{self, Data, Reading};
use crate::app::panels::Tab;
use crate::dataset::Progress;
use crate::error::Result;

impl State {
    pub(super) fn on_data(&mut self, command: data::Command) -> Result<()> {
        let Some(project) = &mut self.project else {
            if let data::Command::Choose(path) = command {
                self.dataset = path;
                self.message = Some(Message::Hint(
                    "That is a dataset. Now open the config or command that trains on it.",
                ));
            }
            return Ok(());
        };
        match command {
            data::Command::Choose(path) => {
                (project.document.settings.dataset, project.data) = (path, Data::default());
                project.take_labels(None);
                if project.document.settings.dataset.is_some() {
                    project.count_labels();
                }
                Tab::Data.choose(&self.ctx);
                self.show(None);
            }
            data::Command::Read { progress, labels } => {
                if project
                    .data
                    .reading
                    .take_if(|reading| Arc::ptr_eq(&reading.progress, &progress))
                    .is_some()
                {
                    project.take_labels(Some(labels));
                    // A dataset that was only followed to is no mistake of the user's, and gets a note.
                    let is_chosen = project.document.settings.dataset.is_some();
                    return project
                        .data
                        .failure
                        .clone()
                        .filter(|_| is_chosen)
                        .map_or(Ok(()), Err);
                }
            }
            data::Command::Cancel => {
                if let Some(reading) = project.data.reading.take() {
                    project.take_labels(Some(Err(Progress::cancelled().in_file(&reading.path))));
                }
            }
            data::Command::Count => project.count_labels(),
        }
        Ok(())
    }

    /// Starts on the dataset of a project that is new, or has a new one.
    pub(super) fn follow_to_labels(&mut self) {
        let Some(project) = self
            .project
            .as_mut()
            .filter(|project| !project.data.is_followed)
        else {
            return;
        };
        project.data.is_followed = true;
        if let Some(path) = self.dataset.take() {
            project.document.settings.dataset = Some(path);
            project.take_labels(None);
        }
        let Some(location) = project.document.dataset() else {
            if project.document.settings.labels.is_some() {
                project.take_labels(None);
            }
            return;
        };
        let (document, progress) = (project.document.clone(), Arc::new(Progress::default()));
        project.data.reading = Some(Reading {
            path: location.train[0].clone(),
            progress: progress.clone(),
        });
        self.background.start(move || {
            let labels = document.read_labels(&location, &progress);
            Command::Data(data::Command::Read { progress, labels })
        });
    }
}
