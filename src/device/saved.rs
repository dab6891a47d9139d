//! Listing and clearing what was saved about cards.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::calibration::{Calibration, File};
use super::order::{self, Order};
use super::records::{Lesson, Record};
use super::{Machine, Target};
use crate::config::Source;
use crate::environment::children;
use crate::error::{Error, Result};
use crate::storage::{self, Stored};

/// One file of calibration.
#[derive(Clone, Debug, Serialize)]
pub struct Saved {
    /// The card, its driver and the environment.
    pub title: String,
    /// What it holds, a sentence each.
    pub facts: Vec<String>,
    pub file: String,
    content: Content,
    #[serde(skip)]
    path: PathBuf,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
enum Content {
    Probe(Calibration),
    Record(Record),
}

impl Machine {
    /// The files of the target's card, or of all cards. One that cannot be read gives its reason.
    pub fn saved(&self, only: Option<&Target>) -> Result<Vec<Result<Saved>>> {
        let card = only
            .map(|target| self.card_key(target))
            .transpose()?
            .flatten()
            .map(|key| format!("{key}_"));
        let is_wanted = |name: &str| {
            name.ends_with(".yaml") && card.as_ref().is_none_or(|card| name.starts_with(card))
        };
        let files = self
            .folder
            .iter()
            .flat_map(|folder| children(folder))
            .filter_map(|path| {
                let name = path.file_name()?.to_str().filter(|name| is_wanted(name))?;
                match name {
                    order::FILE => Order::read(&path).err().map(Err),
                    _ => self.describe(&path, name).transpose(),
                }
            });
        Ok(files.collect())
    }

    /// Removes those files, and gives them. Those that cannot be read stay, since they may be a newer release's.
    pub fn reset(&mut self, only: Option<&Target>) -> Result<Vec<Result<Saved>>> {
        let order = self.folder.iter().map(|folder| folder.join(order::FILE));
        order
            .filter(|file| matches!(Order::read(file), Ok(Some(_))))
            .try_for_each(|file| storage::remove(&file))?;
        let remove = |saved: Result<Saved>| {
            saved.and_then(|saved| storage::remove(&saved.path).map(|()| saved))
        };
        let removed = self.saved(only)?.into_iter().map(remove).collect();
        self.reread_calibration();
        Ok(removed)
    }

    fn describe(&self, path: &Path, name: &str) -> Result<Option<Saved>, Error> {
        let is_record = Source::read(path).is_ok_and(|file| file.text().contains(Record::KEY));
        let content = match is_record {
            true => Record::checked(path)?.map(Content::Record),
            false => File(path.into()).read()?.map(Content::Probe),
        };
        Ok(content.map(|content| {
            let (title, facts) = match &content {
                Content::Record(record) => (title(record), facts(record)),
                Content::Probe(calibration) => {
                    let (uuid, driver) = name
                        .trim_end_matches(".yaml")
                        .split_once('_')
                        .unwrap_or((name, "unknown"));
                    let card = self
                        .cards
                        .iter()
                        .find(|card| card.uuid == uuid)
                        .map_or(uuid, |card| &card.device.name);
                    (
                        format!("{card} · driver {driver}"),
                        vec![probed(calibration)],
                    )
                }
            };
            Saved {
                title,
                facts,
                file: path.to_string_lossy().into(),
                content,
                path: path.into(),
            }
        }))
    }
}

fn probed(calibration: &Calibration) -> String {
    match calibration {
        Calibration::Measured(it) => {
            let context = it
                .context_bytes
                .map(|context| format!(", and a bare context takes {context}"));
            let budget = it
                .budget_bytes
                .map(|budget| format!(" Windows lets one program have {budget}."));
            format!(
                "CUDA can use {}{}.{}",
                it.capacity_bytes,
                context.unwrap_or_default(),
                budget.unwrap_or_default()
            )
        }
        Calibration::Failed { reason } => {
            format!("The probe failed: {reason}. It is tried again at the next use.")
        }
    }
}

fn title(
    Record {
        card,
        driver,
        environment,
        ..
    }: &Record,
) -> String {
    let parts = [
        Some(card.clone()),
        driver.as_ref().map(|driver| format!("driver {driver}")),
        environment.clone(),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn facts(
    Record {
        libraries, lessons, ..
    }: &Record,
) -> Vec<String> {
    let libraries = libraries.iter().flat_map(|it| {
        let count = it.workspaces.len();
        let handle = it
            .handle
            .map(|handle| format!("cuDNN's handle takes {handle}. {count} workspaces are known."));
        handle.into_iter().chain(
            it.overhead
                .map(|held| format!("A run held {held} outside its allocator.")),
        )
    });
    let lesson = |Lesson {
                      config,
                      model,
                      mean_objects,
                      correction,
                      ..
                  }: &Lesson| {
        let gauges = [
            ("used", correction.allocated),
            ("reserved", correction.reserved),
        ]
        .into_iter();
        let gauges = gauges.filter_map(|(verb, it)| {
            it.map(|it| {
                format!(
                    "{verb} {} where {} was predicted",
                    it.measured, it.predicted
                )
            })
        });
        let parts: Vec<_> = gauges
            .chain(mean_objects.map(|mean| format!("met {mean} objects an image")))
            .collect();
        format!("{model} ({config}) {}.", parts.join(", and "))
    };
    libraries.chain(lessons.iter().map(lesson)).collect()
}
