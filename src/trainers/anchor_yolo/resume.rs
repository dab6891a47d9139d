//! `--resume`, which replaces a command's arguments with those of the run that was interrupted.

use std::sync::Arc;

use super::identify::{self, text};
use super::variant::Variant;
use super::{AnchorYolo, Form, flags, hyp, lookup};
use crate::call::{Call, PRELUDE, PROCESSES, Started};
use crate::config::{Data, Origin, Source, Value};
use crate::error::{Error, Result};
use crate::models::yolo::Dialect;
use crate::paths::file_name;
use crate::trainers;
use crate::trainers::yolo::checkpoint::Checkpoint;

/// The file in which a run records its arguments.
const RECORD: &str = "opt.yaml";

/// The run that was interrupted.
pub(super) struct Resumed {
    /// Its opt.yaml, or else its checkpoint.
    pub file: Arc<Source>,
    /// That file as a call, if it is an opt.yaml.
    pub call: Option<Call>,
    pub values: Value,
}

/// The run that `call` resumes, if it resumes one. `values` are the call's own.
pub(super) fn find(
    call: &Call,
    values: &Value,
    companions: &[Arc<Source>],
) -> Result<Option<Resumed>> {
    let Some(request) = request(call, values) else {
        return Ok(None);
    };
    let checkpoint = text(values, "resume");
    let mut resumed = interrupted_run(call, request, checkpoint, companions)?;
    // The checkpoint holds the model. If it is not here, the model that the run began with is the same network.
    if let Some(checkpoint) = checkpoint
        && call.find(checkpoint).is_some()
    {
        resumed.values = starting_from(&resumed.values, checkpoint)?;
    }
    // The new command still decides how the script is started.
    let own_values = call.arguments(flags::of(Dialect::Yolov5))?.values;
    for key in [PROCESSES, PRELUDE] {
        if let Some(value) = own_values.at(key) {
            resumed.values = resumed.values.with(key, value.clone())?;
        }
    }
    Ok(Some(resumed))
}

/// The value of `--resume`, if the trainer acts on it.
fn request<'a>(call: &Call, values: &'a Value) -> Option<&'a Value> {
    let resume = values.at("resume")?;
    if *call.started() == Started::Saved || resume.data.truth() == Some(false) {
        return None;
    }
    let evolves = values.at("evolve").and_then(|evolve| evolve.data.truth()) == Some(true);
    if evolves {
        let dialect = identify::by_names(call, values).unwrap_or(Dialect::Yolov5);
        if !Variant::of(dialect).resumes_evolution {
            return None;
        }
    }
    Some(resume)
}

/// From the run's opt.yaml, or else from the arguments in its `checkpoint`.
fn interrupted_run(
    call: &Call,
    request: &Value,
    checkpoint: Option<&str>,
    companions: &[Arc<Source>],
) -> Result<Resumed> {
    // A checkpoint lies at RUN/weights/last.pt.
    let folder = checkpoint.and_then(|path| path.rsplitn(3, ['/', '\\']).nth(2));
    let record_path = match folder {
        Some(folder) => format!("{folder}/{RECORD}"),
        None => RECORD.into(),
    };
    let record = match folder {
        Some(_) => call.file(&record_path, companions)?,
        None => lookup::last(companions, |file| file.path().ends_with(RECORD)),
    };
    if let Some(record) = record {
        return from_record(record);
    }
    if let Some(path) = checkpoint
        && let Some(file) = call.file(path, companions)?
        && let Some(checkpoint) = Checkpoint::of(&file)
        && checkpoint.arguments.is_some()
    {
        let values = recorded(&file, checkpoint)?;
        return Ok(Resumed {
            file,
            call: None,
            values,
        });
    }
    let cause = format!(
        "--resume ignores the other flags and takes the run's own, but {record_path} was not found"
    );
    Err(request
        .origin
        .error(cause, "Open that run's opt.yaml or its folder"))
}

fn from_record(file: Arc<Source>) -> Result<Resumed> {
    let Some(call) = trainers::calls(&file)?.pop() else {
        return Err(Error::new("It holds no arguments", "Restore it").in_file(file.path()));
    };
    Ok(Resumed {
        values: call.arguments(&[])?.values,
        call: Some(call),
        file,
    })
}

/// The arguments in the `checkpoint` that `file` holds, for a run that starts from that file.
pub(super) fn recorded(file: &Arc<Source>, checkpoint: Checkpoint) -> Result<Value> {
    let mut values = checkpoint
        .arguments
        .unwrap_or_else(|| Value::dict(Default::default(), Origin::file(file)));
    let has_hyperparameters = values.at("hyp").and_then(Value::entries).is_some();
    if !has_hyperparameters && let Some(mut hyperparameters) = checkpoint.hyp {
        for key in hyp::RESCALED {
            hyperparameters = hyperparameters.with(key, Data::None.into())?;
        }
        values = values.with("hyp", hyperparameters)?;
    }
    let path = std::path::absolute(file.path()).unwrap_or_default();
    starting_from(&values, &path.to_string_lossy())
}

fn starting_from(values: &Value, weights: &str) -> Result<Value> {
    values
        .with("cfg", Value::text(""))?
        .with("weights", Value::text(weights))
}

/// Both trainers stop at a checkpoint whose run has finished.
pub(super) fn check_unfinished(project: &AnchorYolo) -> Result<()> {
    let (Form::Command(arguments, _), Some(_)) = (&project.form, &project.resumed) else {
        return Ok(());
    };
    let Some(path) = text(&arguments.values, "resume") else {
        return Ok(());
    };
    let file = &project.model.source;
    let is_finished = Checkpoint::of(file).is_some_and(|checkpoint| !checkpoint.is_resumable);
    if is_finished && file.path().ends_with(file_name(path)) {
        let cause = format!("The run of {path} has finished, so there is nothing to resume");
        let next_step = "Give it as --weights instead, to start a new run from it";
        return Err(Error::new(cause, next_step).at(arguments.call().place()));
    }
    Ok(())
}
