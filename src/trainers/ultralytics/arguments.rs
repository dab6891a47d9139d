//! The keys of `default.yaml`, laid over one another as `Model.train` and `check_resume` do.

use std::sync::Arc;

use super::files::Found;
use super::keys::{self, is_literal};
use super::refusals::{Check, lists_every_key};
use super::resume::{self, Request, Resume};
use super::{Ultralytics, releases, unread};
use crate::call::Started;
use crate::config::{Data, Entries, Key, Node, Shape, Value};
use crate::dataset::DataFile;
use crate::error::{Error, Missing, Result};
use crate::models::yolo::Task;
use crate::paths::is_yaml;
use crate::trainers::yolo::model::one_of;
use crate::trainers::{Note, Settings};
use crate::version::Version;

/// The keys that bear on memory.
pub(super) const READ: &str = "task model data epochs batch imgsz device optimizer single_cls rect amp fraction freeze \
    multi_scale channels_last overlap_mask mask_ratio val max_det nbs deterministic plots mosaic mixup cutmix copy_paste \
    scale translate save_json save_txt";
/// What a new run takes from the checkpoint that it starts with.
const INHERITED: [&str; 4] = ["imgsz", "data", "task", "single_cls"];
/// No key of the trainer: whether its AMP check passes on this card.
pub(super) const AMP_CHECK: &str = "amp_check";

#[derive(Clone)]
pub(super) struct Arguments {
    values: Value,
    pub found: Found,
    /// The model as the trainer names it, and as the user did.
    pub name: String,
    pub asked: String,
    pub data: Option<Arc<DataFile>>,
    /// Whether a checkpoint's arguments stand above the call's.
    pub resumes: bool,
    /// The release that is named, or else that of the checkpoint whose run this is, or else the newest.
    pub release: Version,
    /// What came up while they were gathered.
    pub notes: Vec<Note>,
}

impl Arguments {
    pub fn gather(project: &Ultralytics, settings: &Settings) -> Result<Self> {
        let named_release = settings
            .trainer_version
            .as_deref()
            .map(releases::parse)
            .transpose()?;
        let mut entries = given(project, settings)?;
        let cfg = cfg_file(project, &entries)?;
        if let Some(cfg) = &cfg {
            underlay(&mut entries, cfg, |_| true);
        }
        let mut notes = Check {
            project,
            settings,
            release: named_release,
            cfg: cfg.as_ref(),
        }
        .arguments(&entries)?;

        let remembers = named_release.is_some_and(|release| release < releases::FORGETS_ARGUMENTS)
            && cfg.is_none();
        if remembers && let Some(earlier) = project.call.earlier() {
            underlay(&mut entries, &earlier, |key| {
                key != "resume" && key != "trainer"
            });
        }

        // An unknown model must not keep a data file from being used.
        let data_name = text_at(&entries, "data")
            .filter(|name| is_yaml(name))
            .unwrap_or_default();
        project
            .files
            .data(&data_name, settings.set.contains_key("data"))?;

        let request = Request {
            project,
            entries: &entries,
            release: named_release.unwrap_or(releases::NEWEST),
        };
        let (asked, mut found) = match request.named_checkpoint()? {
            Some(checkpoint) => checkpoint,
            None => named_model(project, settings, &entries)?,
        };
        let is_the_asked_one = !found.stands_in && !settings.supplied.contains_key("model");
        let resume = match request.outcome(&found, is_the_asked_one)? {
            // The args.yaml of a resumed run repeats what its checkpoint says.
            Resume::Absent if cfg.as_ref().is_some_and(lists_every_key) => Resume::No,
            resume => resume,
        };
        let resumes = resume == Resume::Continues;
        let is_its_run = resumes || project.bare.is_some();
        let saved_by = found
            .version
            .as_deref()
            .and_then(|version| releases::parse(version).ok());
        let release = named_release
            .or(if is_its_run { saved_by } else { None })
            .unwrap_or(releases::NEWEST);
        notes.extend(resume_note(resume, &entries, release));

        match &found.arguments {
            Some(saved) if is_its_run => {
                if resumes {
                    keep_for_resumed_run(project, &mut entries, saved, release)?;
                }
                notes.extend(unknown_keys(saved, &entries));
                underlay(&mut entries, saved, |key| key != "resume");
            }
            // In Python, a `cfg` file takes the place of all that the weights pass on.
            _ if cfg.is_some() && matches!(project.call.started(), Started::Model(_)) => {}
            Some(saved) => underlay(&mut entries, saved, |key| INHERITED.contains(&key)),
            None if found.is_trained => {
                entries
                    .entry("imgsz".into())
                    .or_insert(Data::Int(published_side(&found)).into());
            }
            None => {}
        }
        notes.extend(keep_frozen_layers(&mut entries));

        let data = data_file(project, settings, &entries, found.model.task)?;
        if let Some(data) = &data
            && release >= releases::CHANNELS_FROM_DATA
            && u64::from(data.channels) != found.model.channels
        {
            found.model = Arc::new(found.model.with_channels(data.channels.into()));
        }
        let values = Value::dict(entries, project.values.origin.clone());
        Ok(Self {
            values,
            found,
            name: anchor_free(&asked),
            asked,
            data,
            resumes,
            release,
            notes,
        })
    }

    /// Whether the trainer would take a new value of `key` from the call. A resumed run takes only a few.
    pub fn may_change(&self, key: &str) -> bool {
        if !self.resumes {
            return true;
        }
        match key {
            "model" => false,
            // Where the checkpoint's data file has won, a new one would lose too.
            "data" if self.release < releases::RESUMES_WITH_DATA => self
                .value("data")
                .is_none_or(|data| !data.origin.is_in(&self.found.model.source)),
            _ => !keys::lists(READ, key) || resume::keeps(key, self.release),
        }
    }

    pub fn node(&self) -> Node<'_> {
        self.values.node()
    }

    pub fn value(&self, key: &str) -> Option<&Value> {
        self.values
            .at(key)
            .filter(|value| !matches!(value.data, Data::None))
    }

    /// For a key that can be done without.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.node().text(key).ok()
    }
}

/// A value as the `yolo` command reads it.
pub(super) fn parse(value: &str) -> Value {
    let data = match value.to_lowercase().as_str() {
        "true" => Data::Bool(true),
        "false" => Data::Bool(false),
        "none" | "null" => Data::None,
        _ => {
            return Value::parse(value)
                .ok()
                .filter(is_literal)
                .unwrap_or_else(|| Value::text(value));
        }
    };
    data.into()
}

/// The call's arguments, with the user's settings over them.
fn given(project: &Ultralytics, settings: &Settings) -> Result<Entries> {
    let mut entries = project.values.entries().cloned().unwrap_or_default();
    for (key, value) in &settings.set {
        if !(keys::is_known(key) || key == AMP_CHECK || project.call.has(key)) {
            let next_step = match keys::nearest_key(key) {
                Some(near) => format!("Write `{near}` instead"),
                None => "Use a training key of default.yaml, such as model, batch, imgsz, optimizer or freeze".into(),
            };
            return Err(Error::new(
                format!("`{key}` is not an Ultralytics key that vramtune knows"),
                next_step,
            ));
        }
        entries.insert(key.as_str().into(), parse(value));
    }
    Ok(entries)
}

fn cfg_file(project: &Ultralytics, entries: &Entries) -> Result<Option<Value>> {
    // A run's args.yaml has every key, whatever `cfg` it began with.
    if *project.call.started() == Started::Saved && project.call.has("nbs") {
        return Ok(None);
    }
    let Some(name) = text_at(entries, "cfg").filter(|name| !name.is_empty()) else {
        return Ok(None);
    };
    match project.files.config(&name)? {
        Some(file) => Ok(Some(file)),
        None => Err(Error::new(
            format!("The `cfg` file {name} is not here"),
            "Give it with this one",
        )),
    }
}

/// The value of `model`, and what it leads to.
fn named_model(
    project: &Ultralytics,
    settings: &Settings,
    entries: &Entries,
) -> Result<(String, Found)> {
    let asked = text_at(entries, "model").unwrap_or_default();
    match project
        .files
        .model(&anchor_free(&asked), settings.set.contains_key("model"))?
    {
        Some(found) => Ok((asked, found)),
        None => Err(unknown_model(entry(entries, "model")).for_want_of(models_for(entries))),
    }
}

fn data_file(
    project: &Ultralytics,
    settings: &Settings,
    entries: &Entries,
    task: Task,
) -> Result<Option<Arc<DataFile>>> {
    let mut name = text_at(entries, "data").unwrap_or_default();
    // A classifier's dataset is a folder with one folder for each class, and has no YAML.
    if task == Task::Classify && !is_yaml(&name) {
        name.clear();
    }
    project.files.data(&name, settings.set.contains_key("data"))
}

/// Drops the call's arguments that the checkpoint's replace.
fn keep_for_resumed_run(
    project: &Ultralytics,
    entries: &mut Entries,
    saved: &Value,
    release: Version,
) -> Result<()> {
    entries.retain(|key, _| key.name().is_some_and(|key| resume::keeps(key, release)));
    if release < releases::RESUMES_WITH_DATA
        && let Ok(name) = saved.node().text("data")
        && is_yaml(name)
        && project.files.data(name, true)?.is_some()
    {
        entries.shift_remove(&Key::from("data"));
    }
    Ok(())
}

fn resume_note(resume: Resume, entries: &Entries, release: Version) -> Option<Note> {
    match resume {
        Resume::No => None,
        Resume::Continues => {
            let changeable: Vec<_> = resume::changeable(release).collect();
            let mut text = String::from("A resumed run keeps its checkpoint's arguments.");
            if !changeable.is_empty() {
                text += &format!(
                    " Of those that bear on memory, the call may change {}.",
                    changeable.join(", ")
                );
            }
            Some(Note::finding("resume", text))
        }
        Resume::StartsAnew => {
            let text = "The model is not the checkpoint of an unfinished run, so there is nothing to resume. \
                        Ultralytics starts a new run, with its defaults for what the call does not give.";
            Some(Note::warning("resume", text))
        }
        Resume::Absent => {
            let text = "A resumed run takes its model and its arguments from its checkpoint, which is not here. Give \
                        that last.pt too, or open the run's args.yaml.";
            Some(Note::unread(
                "resume",
                text,
                entry(entries, "resume")?.origin.place(),
            ))
        }
    }
}

/// Notes on the keys of a checkpoint that no known release has, unless the call replaces them.
fn unknown_keys(saved: &Value, entries: &Entries) -> Vec<Note> {
    let taken = saved
        .entries()
        .into_iter()
        .flatten()
        .filter(|(key, _)| !entries.contains_key(*key));
    let named = taken.filter_map(|(key, value)| Some((key.name()?, value)));
    named
        .filter(|(key, _)| !keys::is_known(key))
        .filter_map(|(key, value)| unread::saved_key(key, value))
        .collect()
}

/// Leaves in `freeze` only the whole layers that `_setup_train` freezes. It takes a count or a list, and nothing else.
fn keep_frozen_layers(entries: &mut Entries) -> Option<Note> {
    let freeze = entries
        .get_mut(&Key::from("freeze"))
        .filter(|value| is_literal(value))?;
    match &freeze.data {
        Data::None | Data::Bool(_) | Data::Int(_) => None,
        Data::Sequence(Shape::List, items) => {
            let layer = |item: &Value| match &item.data {
                Data::Text(name) => Some(Value {
                    data: Data::Int(name.parse().ok()?),
                    origin: item.origin.clone(),
                }),
                _ => Some(item.clone()),
            };
            let layers: Arc<[Value]> = items.iter().filter_map(layer).collect();
            let names_parts = layers.len() < items.len();
            freeze.data = Data::Sequence(Shape::List, layers);
            let text = "Parts of layers are counted as if they were trained, so the run may need a little less.";
            names_parts.then(|| Note::assumption("freeze", text))
        }
        _ => {
            let text = format!(
                "Ultralytics freezes nothing for {}. It takes a count of layers, or a list in square brackets.",
                freeze.summary()
            );
            freeze.data = Data::None;
            Some(Note::warning("freeze", text))
        }
    }
}

pub(super) fn entry<'a>(entries: &'a Entries, key: &str) -> Option<&'a Value> {
    entries.get(&Key::from(key))
}

pub(super) fn text_at(entries: &Entries, key: &str) -> Option<String> {
    entry(entries, key)?.node().as_text().ok().map(String::from)
}

/// Fills in the keys that `entries` leaves open.
fn underlay(entries: &mut Entries, base: &Value, wanted: impl Fn(&str) -> bool) {
    for (key, value) in base
        .entries()
        .into_iter()
        .flatten()
        .filter(|(key, _)| key.name().is_some_and(&wanted))
    {
        entries.entry(key.clone()).or_insert_with(|| value.clone());
    }
}

/// `check_yolov5u_filename`: the package trains the anchor-free YOLOv5 and YOLOv3 in place of the originals.
fn anchor_free(name: &str) -> String {
    let sizes = ["n", "s", "m", "l", "x"]
        .into_iter()
        .flat_map(|size| [format!("yolov5{size}"), format!("yolov5{size}6")]);
    let mut originals = sizes.chain(["yolov3", "yolov3-tiny", "yolov3-spp"].map(String::from));
    match name.strip_suffix(".pt") {
        Some(stem) if originals.any(|original| stem.ends_with(&original)) => format!("{stem}u.pt"),
        _ => name.into(),
    }
}

/// The `imgsz` that the published weights were trained at, which they pass on.
fn published_side(found: &Found) -> i64 {
    match (found.model.task, found.model.stride) {
        (Task::Classify, _) => 224,
        (Task::Obb, _) => 1024,
        (_, 64..) => 1280,
        _ => 640,
    }
}

/// The stock models that do the run's task.
fn models_for(entries: &Entries) -> Missing {
    let suffix = match text_at(entries, "task").as_deref() {
        Some("segment") => "-seg",
        Some("pose") => "-pose",
        Some("obb") => "-obb",
        Some("classify") => "-cls",
        _ => "",
    };
    let stems = [
        "yolo26n", "yolo12n", "yolo11n", "yolov10n", "yolov9c", "yolov8n", "yolov5nu", "rtdetr-l",
    ];
    one_of(stems.map(|stem| format!("{stem}{suffix}")))
}

fn unknown_model(value: Option<&Value>) -> Error {
    let next_step = "Give its .pt, its .yaml or a stock model's name too, or change it, as in --set model=yolo11s.pt";
    match value.map(|value| (&value.origin, &value.data)) {
        Some((origin, Data::Text(name))) => origin.error(
            format!("The model {name} is not here, and its name does not tell which it is"),
            next_step,
        ),
        Some((origin, Data::Unknown(why))) => origin.error(
            format!("The model cannot be known without running the file: {why}"),
            next_step,
        ),
        _ => Error::new("It names no `model`", next_step),
    }
}
