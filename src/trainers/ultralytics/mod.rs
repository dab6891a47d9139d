//! The Ultralytics package, 8.0 to 8.4: `yolo train`, `model.train(...)` and the `args.yaml` that they leave.

mod arguments;
mod card;
pub(super) mod descriptor;
mod devices;
mod files;
mod keys;
mod knobs;
mod notes;
mod options;
mod output;
mod padding;
mod refusals;
mod releases;
mod resume;
mod schedule;
mod unread;
mod write;

use std::path::Path;
use std::sync::Arc;

use self::files::Files;
use self::options::Options;
use super::common::allocator::allocator_notes;
use super::yolo::model;
use super::{Given, Knob, Loader, Note, Project, Rewrite, Run, Settings, Trainer};
use crate::call;
use crate::call::{Call, Started};
use crate::config::checkpoint::Checkpoint;
use crate::config::{OriginKind, Source, Value};
use crate::dataset::{DataFile, Location};
use crate::device::{Chip, Device, Numbering};
use crate::error::{Error, Place, Result};
use crate::models::yolo::{Dialect, Task};
use crate::paths::absolute;

struct Ultralytics {
    call: Call,
    /// What the call says.
    values: Value,
    /// The words of a command that are no `key=value`, task or mode.
    loose_words: Vec<Value>,
    /// What the script says about PyTorch's allocator.
    allocator: Vec<Note>,
    /// A model file or a checkpoint that was opened without a call. `call` is then a fresh command.
    bare: Option<Arc<Source>>,
    files: Files,
    /// The files that the call itself leads to.
    opened: Vec<Arc<Source>>,
}

pub(super) fn take(call: &Call, companions: &[Arc<Source>]) -> Option<Result<Box<dyn Project>>> {
    let count = |keys: &[&str]| keys.iter().filter(|key| call.has(key)).count();
    let is_ours = match call.started() {
        Started::Tool(tool) => tool == "yolo" || tool == "ultralytics",
        Started::Model(_) => true,
        Started::Script(_) => false,
        Started::Saved => {
            count(&["task", "mode", "model", "batch", "imgsz", "epochs"]) >= 2
                && count(&["batch_size", "img_size", "weights", "backbone"]) == 0
        }
    };
    let given = match is_ours.then(|| call.arguments(&[]))? {
        Ok(given) => given,
        Err(error) => return Some(Err(error)),
    };
    let mode = given
        .values
        .node()
        .text("mode")
        .ok()
        .filter(|&mode| mode != "train");
    match (mode, call.started()) {
        (Some(mode), Started::Saved) => Some(Err(Error::new(
            format!("This is a run of `{mode}`"),
            "Give the args.yaml of a training run",
        ))),
        (Some(mode), Started::Tool(_)) if call::MODES.contains(&mode) => None,
        _ => Some(Ultralytics::open(given, None, companions)),
    }
}

/// A model file or a checkpoint, without a call.
pub(super) fn recognise(
    config: &Arc<Source>,
    companions: &[Arc<Source>],
) -> Option<Result<Box<dyn Project>>> {
    if DataFile::is(config) && companions.is_empty() {
        return Some(DataFile::read(config).and_then(|data| {
            let cause = format!("This is a dataset of {} classes, and names no model", data.classes);
            let next_step =
                "Give it with the model's .yaml or .pt, or with the command: yolo train model=yolo11s.pt data=…";
            let models = model::one_of(["yolo26n", "yolo11n", "yolov8n", "yolov7", "yolov5n", "rtdetr-l"]);
            Err(Error::new(cause, next_step).for_want_of(models))
        }));
    }
    let open = || {
        let mut given = Call::typed("yolo train")?.arguments(&[])?;
        let path = absolute(config.path());
        given.values = given
            .values
            .with("model", Value::text(&path.to_string_lossy()))?;
        Ultralytics::open(given, Some(config.clone()), companions)
    };
    is_model(config).then(open)
}

fn is_model(source: &Source) -> bool {
    match Checkpoint::of(source) {
        Some(checkpoint) => checkpoint.class.starts_with("ultralytics."),
        None => model::dialect_of(source) == Some(Dialect::Ultralytics),
    }
}

impl Ultralytics {
    fn open(
        given: call::Arguments,
        bare: Option<Arc<Source>>,
        companions: &[Arc<Source>],
    ) -> Result<Box<dyn Project>> {
        let call = given.call().clone();
        let files = Files::new(call.clone(), [companions, bare.as_slice()].concat());
        let config = bare.clone().unwrap_or_else(|| call.source().clone());
        let allocator = allocator_notes(&call);
        let call::Arguments {
            values,
            loose_words,
            ..
        } = given;
        let mut project = Self {
            call,
            values,
            loose_words,
            allocator,
            bare,
            files,
            opened: vec![config],
        };
        // What is missing may still come from the settings, so `run` reports it.
        drop(Options::resolve(&project, &Settings::default()));
        for source in project.files.used() {
            if !project.opened.contains(&source) {
                project.opened.push(source);
            }
        }
        Ok(Box::new(project))
    }
}

impl Project for Ultralytics {
    fn trainer(&self) -> &'static Trainer {
        &descriptor::ULTRALYTICS
    }

    fn files(&self) -> Vec<Arc<Source>> {
        self.opened.clone()
    }

    /// It drops the bytes that are no printable UTF-8, which leaves the ASCII of UTF-16 too.
    fn loader(&self, file: &Source) -> Loader {
        if *file == **self.call.source() && *self.call.started() != Started::Saved {
            return Loader::of_script(file);
        }
        let tab = Some(" in older releases");
        Loader {
            utf8_mark: None,
            utf16: None,
            legacy: None,
            tab,
            extensions: &["yaml", "yml"],
            ..Loader::YAML
        }
    }

    fn dataset(&self, settings: &Settings) -> Option<Location> {
        let options = Options::resolve(self, settings)
            .ok()
            .filter(|options| options.model.task != Task::Classify)?;
        options
            .data
            .filter(|data| data.location().is_some())
            .map(|data| Location::at(&data.path))
    }

    fn devices(&self, settings: &Settings) -> Vec<usize> {
        devices::asked(self, settings).0
    }

    fn device_numbering(&self, settings: &Settings) -> Numbering {
        devices::asked(self, settings).1
    }

    fn on_device(&self, settings: &mut Settings, device: &Device) -> Result<Vec<Note>> {
        card::decide(self, settings, device)
    }

    fn on_overflow(&self, settings: &Settings) -> Option<Note> {
        notes::halving(&Options::resolve(self, settings).ok()?)
    }

    fn knobs(&self, settings: &Settings) -> Result<Vec<Knob>> {
        Ok(knobs::list(&Options::resolve(self, settings)?, settings))
    }

    fn given(&self, knob: &Knob) -> Option<Given> {
        let arguments = Options::resolve(self, &Settings::default()).ok()?.arguments;
        let origin = arguments
            .value(keys::is_known(knob.key).then_some(knob.key)?)
            .map(|value| &value.origin);
        let place = origin
            .filter(|origin| origin.kind != OriginKind::CommandLine)
            .and_then(|origin| origin.place());
        Some(match place {
            None => Given::Default,
            Some(place) if place.file != self.call.source().path() => Given::Inherited(place),
            Some(place) if matches!(self.call.started(), Started::Saved) => Given::File(place),
            Some(place) => Given::Command(place),
        })
    }

    fn place_of_layer(&self, layer: &str) -> Option<Place> {
        Options::resolve(self, &Settings::default())
            .ok()?
            .model
            .place_of(layer)
    }

    fn run(&self, settings: &Settings, chip: Chip) -> Result<Run> {
        let options = Options::resolve(self, settings)?;
        refusals::auto_batch(self, &options)?;
        let (timeline, parameters) = schedule::replay(&options, chip)?;
        Ok(Run {
            model: options.model.name.clone(),
            parameters,
            classes: Some(options.scale.classes),
            batch: options.batch,
            input_size: options.largest_input,
            crowding: options.has_labels().then_some(options.crowding),
            runtime: options.runtime(),
            timeline,
            notes: [
                unread::list(self, settings, &options),
                self.allocator.clone(),
                notes::list(settings, &options),
            ]
            .concat(),
        })
    }

    fn rewrite(&self, settings: &Settings, output: &Path) -> Result<Rewrite> {
        write::rewrite(self, settings, output)
    }
}
