//! The files that the arguments name: the model, the dataset and a `cfg`. Each is read once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::is_model;
use crate::call;
use crate::call::Call;
use crate::config::checkpoint::Checkpoint;
use crate::config::{Source, Value, yaml};
use crate::dataset::{DataFile, Location};
use crate::error::{Error, Result};
use crate::models::yolo::Dialect;
use crate::paths::is_yaml;
use crate::trainers::yolo::model::{self, Model};

/// By the name in the arguments, and whether that is a setting.
/// A name that leads nowhere is kept too, so that the disk is not asked again.
type Read<T> = Mutex<BTreeMap<(String, bool), Result<Option<T>>>>;

pub(super) struct Files {
    call: Call,
    companions: Vec<Arc<Source>>,
    used: Mutex<Vec<Arc<Source>>>,
    models: Read<Found>,
    data: Read<Arc<DataFile>>,
    configs: Read<Value>,
}

#[derive(Clone)]
pub(super) struct Found {
    pub model: Arc<Model>,
    /// A checkpoint's training arguments and release.
    pub arguments: Option<Value>,
    pub version: Option<String>,
    /// Whether it comes with weights.
    pub is_trained: bool,
    /// Whether it is the checkpoint of a run that has not finished.
    pub is_resumable: bool,
    /// Whether it was given in place of a name that leads nowhere.
    pub stands_in: bool,
}

impl Found {
    /// A model without weights.
    fn new(model: Model) -> Self {
        let model = Arc::new(model);
        Self {
            model,
            arguments: None,
            version: None,
            is_trained: false,
            is_resumable: false,
            stands_in: false,
        }
    }
}

impl Files {
    pub fn new(call: Call, companions: Vec<Arc<Source>>) -> Self {
        let (models, data, configs) = Default::default();
        Self {
            call,
            companions,
            used: Mutex::default(),
            models,
            data,
            configs,
        }
    }

    pub fn used(&self) -> Vec<Arc<Source>> {
        self.used
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    /// The file of that name, or of the name without its scale; else the stock model; else the one that was given,
    /// unless the name `is_set` by the user just now.
    pub fn model(&self, name: &str, is_set: bool) -> Result<Option<Found>> {
        once(&self.models, name, is_set, || {
            let unified = model::unified(Path::new(name));
            let file = match self.named(name)? {
                None if !name.ends_with(".pt") => self.named(&unified.to_string_lossy())?,
                file => file,
            };
            if let (None, Some(model)) = (&file, Model::stock(name, Dialect::Ultralytics)) {
                return Ok(Some(Found {
                    is_trained: !name.contains(".y"),
                    ..Found::new(model?)
                }));
            }
            match file {
                Some(file) => self.read_model(&file, name).map(Some),
                None => {
                    let read = |file: Arc<Source>| {
                        Ok(Found {
                            stands_in: true,
                            ..self.read_model(&file, &file.stem())?
                        })
                    };
                    self.given(is_model)
                        .filter(|_| !is_set)
                        .map(read)
                        .transpose()
                }
            }
        })
    }

    /// The one that was given, unless the name `is_set` by the user just now; else the file of that name.
    pub fn data(&self, name: &str, is_set: bool) -> Result<Option<Arc<DataFile>>> {
        once(&self.data, name, is_set, || {
            let given = if is_set {
                None
            } else {
                self.given(DataFile::is)
            };
            let file = match given {
                Some(file) => Some(file),
                None => self.named_data(name)?,
            };
            file.map(|file| DataFile::read(self.using(&file)).map(Arc::new))
                .transpose()
        })
    }

    /// As `check_det_dataset` does, this takes a folder for the YAML in it, and adds the ending to any other name.
    fn named_data(&self, name: &str) -> Result<Option<Arc<Source>>> {
        if name.is_empty() || is_yaml(name) {
            return self.data_yaml(name);
        }
        if let Some(folder) = self
            .call
            .find(name)
            .or_else(|| self.above_model(name))
            .filter(|path| path.is_dir())
        {
            return Source::read(&DataFile::in_folder(&folder)?).map(|file| Some(Arc::new(file)));
        }
        match self.data_yaml(&format!("{name}.yaml"))? {
            None => self.data_yaml(&format!("{name}.yml")),
            file => Ok(file),
        }
    }

    fn data_yaml(&self, name: &str) -> Result<Option<Arc<Source>>> {
        if let Some(file) = self.named(name)? {
            return Ok(Some(file));
        }
        let path = self.above_model(name).filter(|path| path.is_file());
        path.map(|path| Source::read(&path).map(Arc::new))
            .transpose()
    }

    /// A checkpoint names its dataset from where its run was started, some folders up.
    fn above_model(&self, name: &str) -> Option<PathBuf> {
        Location::find(name, self.given(is_model)?.path())
    }

    pub fn config(&self, name: &str) -> Result<Option<Value>> {
        once(&self.configs, name, false, || {
            let read = |file: Arc<Source>| {
                yaml::parse(self.using(&file)).map(|root| call::saved_value(&file, &root, &root))
            };
            self.named(name)?.map(read).transpose()
        })
    }

    fn read_model(&self, file: &Arc<Source>, name: &str) -> Result<Found> {
        if !is_model(self.using(file)) {
            let next_step =
                "Name one of Ultralytics' models. YOLOv5's and YOLOv7's own need their train.py";
            return Err(
                Error::new("Ultralytics cannot train this file", next_step).in_file(file.path())
            );
        }
        let Some(Checkpoint {
            arguments,
            version,
            is_resumable,
            ..
        }) = Checkpoint::of(file)
        else {
            return Model::read_as(file, Dialect::Ultralytics, name).map(Found::new);
        };
        let arguments = arguments.map(|node| call::saved_value(file, &node, &node));
        let model = Model::read(file, Dialect::Ultralytics)?;
        Ok(Found {
            arguments,
            version,
            is_trained: true,
            is_resumable,
            ..Found::new(model)
        })
    }

    fn named(&self, name: &str) -> Result<Option<Arc<Source>>> {
        if name.is_empty() {
            Ok(None)
        } else {
            self.call.file(name, &self.companions)
        }
    }

    /// The last companion of a kind.
    fn given(&self, is_kind: fn(&Source) -> bool) -> Option<Arc<Source>> {
        self.companions.iter().rfind(|file| is_kind(file)).cloned()
    }

    fn using<'a>(&self, file: &'a Arc<Source>) -> &'a Arc<Source> {
        self.used
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(file.clone());
        file
    }
}

fn once<T: Clone>(
    read: &Read<T>,
    name: &str,
    is_set: bool,
    work: impl FnOnce() -> Result<Option<T>>,
) -> Result<Option<T>> {
    read.lock()
        .unwrap_or_else(PoisonError::into_inner)
        .entry((name.into(), is_set))
        .or_insert_with(work)
        .clone()
}
