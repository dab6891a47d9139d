//! Settings as edits of the call. A bare model or checkpoint gets a `yolo` command.

use std::path::Path;
use std::sync::Arc;

use super::arguments::{self, AMP_CHECK, READ};
use super::options::Options;
use super::{Ultralytics, output};
use crate::config::{Data, Source, Value, yaml};
use crate::error::{Error, Result};
use crate::paths::is_yaml;
use crate::storage;
use crate::trainers::common::gpu_list;
use crate::trainers::common::named_data::{self, trains_on_other_data};
use crate::trainers::{Change, NewFile, Rewrite, Settings};

/// A fresh command need not repeat these.
const DEFAULTS: &str = "epochs=100 optimizer=auto single_cls=False rect=False amp=True fraction=1.0 multi_scale=0.0 \
    multi_scale=False overlap_mask=True mask_ratio=4 val=True max_det=300 nbs=64 save_json=False \
    save_txt=False deterministic=True plots=True mosaic=1.0 \
    mixup=0.0 cutmix=0.0 copy_paste=0.0 scale=0.5 translate=0.1";

type Edit<'a> = (&'a str, Option<Value>);

pub(super) fn rewrite(
    project: &Ultralytics,
    settings: &Settings,
    output: &Path,
) -> Result<Rewrite> {
    if settings.input.is_some() {
        return Err(Error::new(
            "No key of Ultralytics fixes the input's shape",
            "Leave out --input; --size sets imgsz",
        ));
    }
    let after = Options::resolve(project, settings)?;
    // The file alone may name no model.
    let as_it_is = Settings {
        trainer_version: settings.trainer_version.clone(),
        ..Settings::default()
    };
    let before = Options::resolve(project, &as_it_is).ok();
    let old = |key: &str| {
        before
            .as_ref()
            .map_or(project.values.at(key), |before| before.arguments.value(key))
    };

    let (mut edits, mut changes) = (Vec::new(), Vec::new());
    for (key, value, reason) in wanted(settings, before.as_ref(), &after) {
        if !after.arguments.may_change(key) {
            return Err(Error::new(
                format!("A resumed run keeps its `{key}`"),
                "Start a new run to change it",
            ));
        }
        if old(key) != Some(&value) && !settings.was_supplied(key, &plain(&value)) {
            changes.push(Change {
                key: key.into(),
                from: old(key).map(plain),
                to: plain(&value),
                reason: reason.into(),
            });
            edits.push((key, Some(value)));
        }
    }
    let mut own = output::fresh_folder(project, settings, &after, output);
    own.extend(named_data(project, settings, &after));
    for (key, value, reason) in own {
        let from = output::stated(project, &after, key).map(plain);
        changes.push(Change {
            key: key.into(),
            from,
            to: plain(&value),
            reason,
        });
        edits.push((key, Some(value)));
    }
    let mut unwritten = Settings {
        batch: None,
        size: None,
        amp: None,
        gpus: None,
        ..settings.clone()
    };
    // The old data file is still among the project's, and must not stand in for the new one.
    unwritten
        .set
        .retain(|key, _| key == AMP_CHECK || key == "data");

    let arguments = project.call.arguments(&[])?;
    let Some(model) = &project.bare else {
        let edited = arguments.edited(&edits, output)?;
        if project.call.source().is_typed() && project.call.is_command() && is_yaml(output) {
            let given = project.values.entries().into_iter().flatten();
            let given = given.filter_map(|(key, value)| Some((key.name()?, Some(value.clone()))));
            let kept = given.filter(|(key, _)| edits.iter().all(|(edited, _)| edited != key));
            let file = arguments_file(
                output,
                &kept.chain(edits.iter().cloned()).collect::<Vec<_>>(),
            );
            let files = vec![NewFile {
                before: None,
                after: Arc::new(file),
            }];
            return Ok(Rewrite {
                changes,
                files,
                command: edited.command,
                unwritten,
            });
        }
        let files = vec![NewFile {
            before: Some(project.call.source().clone()),
            after: Arc::new(edited.file),
        }];
        return Ok(Rewrite {
            changes,
            files,
            command: edited.command,
            unwritten,
        });
    };
    let edits = whole_command(&after, edits);
    let command = arguments.edited(&edits, output)?.command;
    if storage::is_same(output, model.path()) {
        let files = vec![NewFile {
            before: Some(model.clone()),
            after: model.clone(),
        }];
        return Ok(Rewrite {
            changes,
            files,
            command,
            unwritten: settings.clone(),
        });
    }
    // The model's name selects its scale, so it is not copied. The output gets the arguments.
    let file = match is_yaml(output) {
        true => arguments_file(output, &edits),
        false => Source::new(
            output,
            format!("{}\n", command.as_deref().unwrap_or_default()),
        ),
    };
    unwritten.trainer_version = Some(after.release.to_string());
    Ok(Rewrite {
        changes,
        files: vec![NewFile {
            before: None,
            after: Arc::new(file),
        }],
        command,
        unwritten,
    })
}

/// The data file that was given with the call, where the call would train on another.
fn named_data(
    project: &Ultralytics,
    settings: &Settings,
    after: &Options,
) -> Option<(&'static str, Value, String)> {
    if project.bare.is_some() || after.arguments.resumes || settings.set.contains_key("data") {
        return None;
    }
    let is_stated = project.call.has("data") || project.call.has("cfg");
    let named = if is_stated {
        after.arguments.value("data")
    } else {
        None
    };
    if !trains_on_other_data(&project.call, named, &after.data.as_ref()?.path) {
        return None;
    }
    Some(("data", data_path(after)?, named_data::REASON.into()))
}

/// Each key that the settings speak of, with its value and what it means.
fn wanted<'a>(
    settings: &'a Settings,
    before: Option<&Options>,
    after: &Options,
) -> Vec<(&'a str, Value, &'static str)> {
    let set = settings.set.iter().filter(|(key, _)| *key != AMP_CHECK);
    let mut wanted: Vec<_> = set
        .map(|(key, value)| (key.as_str(), arguments::parse(value), reason(key)))
        .collect();
    let mut want = |key: &'a str, differs: &dyn Fn(&Options) -> bool, value: Value| {
        let was_set = wanted
            .iter()
            .position(|(other, ..)| *other == key)
            .map(|index| wanted.remove(index));
        if was_set.is_some() || before.is_none_or(differs) {
            wanted.push((key, value, reason(key)));
        }
    };
    if settings.batch.is_some() {
        let differs = |before: &Options| {
            before.total_batch() != after.total_batch() || before.share.is_some()
        };
        want(
            "batch",
            &differs,
            Data::Int(after.total_batch().into()).into(),
        );
    }
    if settings.size.is_some() {
        want(
            "imgsz",
            &|before| before.side != after.side,
            Data::Int(after.side.into()).into(),
        );
    }
    if settings.amp.is_some() {
        want(
            "amp",
            &|before| before.amp != after.amp,
            Data::Bool(after.amp).into(),
        );
    }
    if settings.gpus.is_some() {
        want(
            "device",
            &|before| before.gpus != after.gpus,
            Value::text(&gpu_list(after.gpus)),
        );
    }
    wanted
}

fn reason(key: &str) -> &'static str {
    match key {
        "batch" => "the total over all GPUs; gradients still accumulate to nbs",
        "imgsz" => "for training and validation",
        "amp" => "mixed precision",
        "device" => "one process for each GPU",
        "model" => "the name selects the scale",
        "freeze" => "these layers are not trained",
        "multi_scale" => "how far the size varies",
        _ => "as it was set",
    }
}

/// `edits`, after the model, the data, and whatever else of a checkpoint's arguments bears on memory.
fn whole_command<'a>(options: &Options, edits: Vec<Edit<'a>>) -> Vec<Edit<'a>> {
    let is_default = |key, value: &Value| {
        DEFAULTS
            .split(' ')
            .any(|pair| pair == format!("{key}={}", plain(value)))
    };
    let value = |key| match key {
        "data" if options.data.is_some() => data_path(options),
        _ => options
            .arguments
            .value(key)
            .filter(|value| !is_default(key, value))
            .cloned(),
    };
    let kept = READ
        .split(' ')
        .filter(|key| edits.iter().all(|(edited, _)| edited != key));
    kept.filter_map(|key| Some((key, Some(value(key)?))))
        .collect::<Vec<_>>()
        .into_iter()
        .chain(edits)
        .collect()
}

/// The command may run in any folder.
fn data_path(options: &Options) -> Option<Value> {
    Some(Value::text(
        &std::path::absolute(&options.data.as_ref()?.path)
            .ok()?
            .to_string_lossy(),
    ))
}

/// What `yolo cfg=FILE` takes.
fn arguments_file(output: &Path, edits: &[Edit]) -> Source {
    let line = |(key, value): &Edit| {
        format!(
            "{key}: {}\n",
            value.as_ref().map_or("null".into(), yaml::spell)
        )
    };
    let lines: String = edits
        .iter()
        .filter(|(key, _)| *key != "mode")
        .map(line)
        .collect();
    Source::new(output, format!("mode: train\n{lines}"))
}

fn plain(value: &Value) -> String {
    value
        .node()
        .as_text()
        .map_or_else(|_| value.summary(), String::from)
}
