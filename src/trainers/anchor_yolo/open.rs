//! From a call, a model file or a checkpoint to the model, hyperparameters and data that a run uses.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::hyp::{self, Hyp};
use super::identify::{self, text};
use super::variant::Variant;
use super::{AnchorYolo, Form, flags};
use crate::call;
use crate::call::{Call, Started};
use crate::config::checkpoint::Checkpoint;
use crate::config::{Data, Origin, Source, Value};
use crate::dataset::DataFile;
use crate::error::{Error, Result};
use crate::models::yolo::Dialect;
use crate::paths::{file_name, is_yaml};
use crate::trainers::yolo::model::{Model, dialect_by_name, dialect_of, one_of, siblings};

/// YOLOv5's. YOLOv7's default names a file that was never published.
pub(super) const DEFAULT_WEIGHTS: &str = "yolov5s.pt";

type File = Arc<Source>;

/// The dialect of a model file or checkpoint, if it is one of these two trainers'.
pub(super) fn dialect(source: &Source) -> Option<Dialect> {
    dialect_of(source).filter(|&dialect| dialect != Dialect::Ultralytics)
}

/// A model file or a checkpoint, with no call.
pub(super) fn file(config: &File, dialect: Dialect, companions: &[File]) -> Result<AnchorYolo> {
    let (form, values) = match Checkpoint::of(config) {
        Some(checkpoint) => (Form::Checkpoint, recorded(config, &checkpoint)?),
        None => (
            Form::Model,
            Value::dict(Default::default(), Origin::file(config)),
        ),
    };
    let in_checkout = || {
        let path = std::path::absolute(config.path()).ok()?;
        let models = path
            .ancestors()
            .take(3)
            .find(|folder| folder.ends_with("cfg") || folder.ends_with("models"))?;
        Some(models.with_file_name(hyp::default_path(dialect))).filter(|path| path.is_file())
    };
    let hyp = match (last(companions, hyp::is_hyp), inline(dialect, &values)) {
        (Some(given), _) => Hyp::read(given),
        (None, Some(recorded)) => recorded,
        (None, None) => match in_checkout() {
            Some(path) => Hyp::read(read(&path)?),
            None => Hyp::named(dialect, hyp::default_path(dialect)),
        },
    }?;
    let named = || {
        crate::dataset::Location::find(
            text(&values, "data").filter(|it| is_yaml(it))?,
            config.path(),
        )
    };
    let data = last(companions, DataFile::is)
        .map(Ok)
        .or_else(|| named().map(|path| read(&path)));
    let (model, data) = (
        Model::read(config, dialect)?,
        data.map(|file| with_data(file?)).transpose()?,
    );
    Ok(AnchorYolo {
        config: config.clone(),
        form,
        values,
        resumed: None,
        model,
        siblings: Vec::new(),
        hyp,
        data,
    })
}

/// `glance` is the call's values under YOLOv5's flags.
pub(super) fn call(call: &Call, glance: &Value, companions: &[File]) -> Result<AnchorYolo> {
    identify::check(call, glance)?;
    let is_saved = *call.started() == Started::Saved;
    let resumed = if is_saved {
        None
    } else {
        resumed(call, glance, companions)?
    };
    let (by, seen) = match &resumed {
        Some((_, saved, values)) => (saved.as_ref().unwrap_or(call), values),
        None => (call, glance),
    };
    identify::check(by, seen)?;

    let by_names = identify::by_names(by, seen);
    let named = text(seen, "cfg").or(text(seen, "weights"));
    let given = ["cfg", "weights"].map(|key| seen.node().find(key));
    let is_default =
        given.iter().all(|given| matches!(given, Ok(None))) && by_names != Some(Dialect::Yolov7);
    // An unknown --cfg is not answered by the weights.
    let named = named
        .filter(|_| given[0].is_ok())
        .or(is_default.then_some(DEFAULT_WEIGHTS));
    let (model, siblings) = model(by, named, by_names, seen, companions).map_err(|error| {
        let unknown = given
            .iter()
            .find_map(|given| given.as_ref().err())
            .filter(|_| named.is_none());
        unknown.map_or(error.clone(), |unknown| Error {
            cause: unknown.cause.clone(),
            place: unknown.place.clone(),
            ..error
        })
    })?;

    let dialect = model.dialect;
    let arguments = call.arguments(flags::of(dialect))?;
    if is_default && by_names.is_none() && !arguments.unknown.is_empty() {
        let cause = format!(
            "This train.py takes `{}`, so it is not YOLOv5's or YOLOv7's",
            arguments.unknown[0]
        );
        return Err(Error::new(
            cause,
            "Give a command of a trainer that vramtune knows",
        ));
    }
    let values = if resumed.is_some() {
        seen.clone()
    } else {
        arguments.values.clone()
    };
    let (hyp, data) = (
        hyp(by, dialect, &values, companions)?,
        data(by, &values, companions)?,
    );
    let form = if is_saved {
        Form::Saved(arguments)
    } else {
        Form::Command(arguments, identify::script(call).into())
    };
    let (config, resumed) = (call.source().clone(), resumed.map(|(file, ..)| file));
    Ok(AnchorYolo {
        config,
        form,
        values,
        resumed,
        model,
        siblings,
        hyp,
        data,
    })
}

/// `--resume` puts the interrupted run's arguments in place of the command's: their file, its call, and the values.
fn resumed(
    call: &Call,
    values: &Value,
    companions: &[File],
) -> Result<Option<(File, Option<Call>, Value)>> {
    let Some(resume) = values
        .at("resume")
        .filter(|resume| resume.data.truth() != Some(false))
    else {
        return Ok(None);
    };
    // YOLOv5 does not resume a search for hyperparameters.
    let evolves = values
        .at("evolve")
        .is_some_and(|evolve| evolve.data.truth() == Some(true));
    if evolves
        && !Variant::of(identify::by_names(call, values).unwrap_or(Dialect::Yolov5))
            .resumes_evolution
    {
        return Ok(None);
    }
    let last = text(values, "resume");
    let run = last.and_then(|last| last.rsplitn(3, ['/', '\\']).nth(2));
    let path = run.map_or("opt.yaml".into(), |run| format!("{run}/opt.yaml"));
    let opt = if run.is_some() {
        call.file(&path, companions)?
    } else {
        named_so(companions, "opt.yaml")
    };
    let (file, saved, mut values) = if let Some(opt) = opt {
        let saved = Call::all(&opt)?
            .pop()
            .ok_or_else(|| Error::new("It holds no arguments", "Restore it").in_file(opt.path()))?;
        let values = saved.arguments(&[])?.values;
        (opt, Some(saved), values)
    } else {
        let file = last
            .map(|last| call.file(last, companions))
            .transpose()?
            .flatten();
        let found = file.and_then(|file| {
            Some((
                Checkpoint::of(&file).filter(|it| it.arguments.is_some())?,
                file,
            ))
        });
        let Some((checkpoint, file)) = found else {
            let cause = format!(
                "--resume ignores the other flags and takes the run's own, but {path} was not found"
            );
            return Err(resume
                .origin
                .error(cause, "Open that run's opt.yaml or its folder"));
        };
        let values = recorded(&file, &checkpoint)?;
        (file, None, values)
    };
    // The checkpoint holds the model. Without it, the model that the run began with is the same one.
    if let Some(last) = last.filter(|last| call.find(last).is_some()) {
        values = starting_from(&values, last)?;
    }
    for key in [call::PROCESSES, call::PRELUDE] {
        if let Some(value) = call.arguments(flags::of(Dialect::Yolov5))?.values.at(key) {
            values = values.with(key, value.clone())?;
        }
    }
    Ok(Some((file, saved, values)))
}

/// A checkpoint's arguments, for a run that starts from it.
fn recorded(source: &File, checkpoint: &Checkpoint) -> Result<Value> {
    let value = |node| call::saved_value(source, node, node);
    let mut values = checkpoint
        .arguments
        .as_ref()
        .map_or(Value::dict(Default::default(), Origin::file(source)), value);
    if let (Some(hyp), None) = (&checkpoint.hyp, values.at("hyp").and_then(Value::entries)) {
        let without = |hyp: Value, key: &&str| hyp.with(key, Data::None.into());
        values = values.with("hyp", hyp::RESCALED.iter().try_fold(value(hyp), without)?)?;
    }
    starting_from(
        &values,
        &std::path::absolute(source.path())
            .unwrap_or_default()
            .to_string_lossy(),
    )
}

fn starting_from(values: &Value, weights: &str) -> Result<Value> {
    values
        .with("cfg", Value::text(""))?
        .with("weights", Value::text(weights))
}

type Siblings = Vec<(String, OnceLock<Result<Model>>)>;

/// One that was given, the one that is named, a stock model of that name, or the one that the run has saved.
fn model(
    call: &Call,
    named: Option<&str>,
    by_names: Option<Dialect>,
    values: &Value,
    companions: &[File],
) -> Result<(Model, Siblings)> {
    let name = named.unwrap_or_default();
    let family = |name: &str| {
        by_names
            .map(|dialect| siblings(name, dialect))
            .unwrap_or_default()
    };
    // After a change of stock model, the old one's file is still among the companions.
    let is_replaced = |file: &Source| {
        let own = file.path().to_string_lossy();
        file_name(&own) != file_name(name) && !family(&own).is_empty() && !family(name).is_empty()
    };
    let given = last(companions, |file| {
        dialect(file).is_some() && !is_replaced(file)
    });
    let is_another = given
        .as_ref()
        .is_some_and(|given| !given.path().ends_with(file_name(name)));
    let file = given
        .map(Ok)
        .or_else(|| find(call, name, &["models/", "cfg/training/"]).map(|path| read(&path)));
    let from_file = |file: File| {
        let cause = "It is not a model of YOLOv5 or YOLOv7";
        let own = dialect(&file).ok_or_else(|| {
            Error::new(cause, "Name one of theirs, or use `yolo train`").in_file(file.path())
        })?;
        Model::read(&file, by_names.unwrap_or(own))
    };
    let saved = || {
        let path = call
            .source()
            .path()
            .with_file_name("weights")
            .join("last.pt");
        (*call.started() == Started::Saved && path.is_file())
            .then(|| read(&path).and_then(from_file))
    };
    let stock = || Model::stock(name, by_names.unwrap_or(Dialect::Yolov5));
    let model = file
        .map(|file| file.and_then(from_file))
        .or_else(stock)
        .or_else(saved)
        .ok_or_else(|| {
            let cause = match named {
                Some(name) => {
                    format!("`{name}` was not found, and its name does not say which model it is")
                }
                None => "Neither --cfg nor --weights names a model".into(),
            };
            let stems = ["yolov5n", "yolov5n6", "yolov5n-seg", "yolov7", "yolov7-w6"];
            let models = one_of(
                stems
                    .into_iter()
                    .filter(|stem| by_names.is_none_or(|it| it == dialect_by_name(stem))),
            );
            Error::new(
                cause,
                "Give that file, the model's .yaml or a stock model's name too",
            )
            .for_want_of(models)
        })??;

    // A fine-tuned checkpoint would be lost with a change of model.
    let starts_from_stock =
        text(values, "weights").is_none_or(|it| !siblings(it, model.dialect).is_empty());
    let names = siblings(name, model.dialect)
        .into_iter()
        .filter(|_| starts_from_stock && !is_another);
    let siblings = names.map(|name| (name, OnceLock::new())).collect();
    Ok((model, siblings))
}

/// One that was given, the recorded values, the one that is named, the run's own copy, or a stock file's values.
fn hyp(call: &Call, dialect: Dialect, values: &Value, companions: &[File]) -> Result<Hyp> {
    if let Some(given) = last(companions, hyp::is_hyp) {
        return Hyp::read(given);
    }
    if let Some(recorded) = inline(dialect, values) {
        return recorded;
    }
    let name = match values.node().find("hyp") {
        Ok(_) => text(values, "hyp").unwrap_or(hyp::default_path(dialect)),
        Err(_) => "The file of --hyp",
    };
    let beside = call.source().path().with_file_name("hyp.yaml");
    let beside = (*call.started() == Started::Saved && beside.is_file()).then_some(beside);
    match find(call, name, &["data/", "data/hyps/"]).or(beside) {
        Some(path) => Hyp::read(read(&path)?),
        None => Hyp::named(dialect, name),
    }
}

fn inline(dialect: Dialect, values: &Value) -> Option<Result<Hyp>> {
    let entries = values.node().get("hyp").ok()?.entries().ok()?;
    Some(Hyp::recorded(
        dialect,
        entries
            .iter()
            .filter_map(|(key, node)| Some((*key, node.as_number().ok()?))),
    ))
}

fn data(call: &Call, values: &Value, companions: &[File]) -> Result<Option<(File, DataFile)>> {
    let named = || {
        find(
            call,
            text(values, "data").filter(|name| is_yaml(name))?,
            &["data/"],
        )
    };
    let file = last(companions, DataFile::is)
        .map(Ok)
        .or_else(|| named().map(|path| read(&path)));
    file.map(|file| with_data(file?)).transpose()
}

fn with_data(file: File) -> Result<(File, DataFile)> {
    DataFile::read(&file).map(|data| (file, data))
}

/// `check_file` also looks for a bare name in the checkout's `folders`.
fn find(call: &Call, name: &str, folders: &[&str]) -> Option<std::path::PathBuf> {
    [""].iter()
        .chain(folders)
        .find_map(|folder| call.find(&format!("{folder}{name}")))
        .filter(|path| path.is_file())
}

fn last(companions: &[File], is_wanted: impl Fn(&Source) -> bool) -> Option<File> {
    companions.iter().rfind(|file| is_wanted(file)).cloned()
}

fn named_so(companions: &[File], name: &str) -> Option<File> {
    last(companions, |file| file.path().ends_with(name))
}

fn read(path: &Path) -> Result<File> {
    Source::read(path).map(Arc::new)
}
