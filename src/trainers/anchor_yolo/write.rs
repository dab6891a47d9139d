//! Settings in the form that the run came in, with a copy of the hyp file where that changes.

use std::path::Path;
use std::sync::Arc;

use super::hyp::{self, Origin};
use super::options::Options;
use super::overlay::BENCHMARK;
use super::{AnchorYolo, Form, flags};
use crate::call::{Arguments, PRELUDE, PROCESSES, Takes};
use crate::config::yaml::Editor;
use crate::config::{Data, Source, Value};
use crate::error::{Error, Result};
use crate::paths::absolute;
use crate::shell::command_line;
use crate::storage;
use crate::trainers::common::named_data::{self, trains_on_other_data};
use crate::trainers::{Change, NewFile, Rewrite, Settings};

/// The keys that settings can change: the default as a command would spell it, and what the key means.
const KEYS: [(&str, &str, &str); 21] = [
    ("cfg", "", "the model"),
    ("weights", "", "its pretrained weights"),
    ("batch_size", "16", "the total over all GPUs"),
    ("total_batch_size", "", "the total over all GPUs"),
    ("img_size", "640 640", "training, then validation"),
    ("imgsz", "640", "the side of an image"),
    (
        "multi_scale",
        "false",
        "trains at 0.5 to 1.5 times the size",
    ),
    ("adam", "false", "Adam in place of SGD"),
    (
        "optimizer",
        "SGD",
        "Adam and AdamW keep two values for each parameter",
    ),
    ("freeze", "0", "these layers are not trained"),
    ("rect", "false", "batches of like shapes, without mosaics"),
    ("quad", "false", "four images in one of twice the side"),
    ("single_cls", "false", "all objects as one class"),
    ("sync_bn", "false", "batch norm over all GPUs"),
    ("noautoanchor", "false", "keeps the model's anchors"),
    (
        "mask_ratio",
        "4",
        "true masks are this much smaller than the image",
    ),
    ("no_overlap", "false", "a true mask for each object"),
    ("epochs", "", "the length of the run"),
    ("device", "", "the GPUs to use"),
    ("world_size", "1", "one process for each GPU"),
    (PROCESSES, "1", "one process for each GPU"),
];

const EXIST_OK: &str = "exist_ok";

type Edit = (String, Option<Value>);

pub(super) fn rewrite(project: &AnchorYolo, settings: &Settings, output: &Path) -> Result<Rewrite> {
    let options = Options::resolve(project, settings)?;
    refuse_what_no_key_holds(project, settings, &options)?;
    let mut rewrite = Rewrite {
        changes: Vec::new(),
        files: vec![NewFile {
            before: Some(project.config.clone()),
            after: project.config.clone(),
        }],
        command: None,
        unwritten: Settings {
            batch: None,
            size: None,
            set: Default::default(),
            ..settings.clone()
        },
    };
    let mut edits = changed_keys(project, settings, &options, &mut rewrite.changes);
    let hyp_path = write_hyp(project, &options, output, &mut rewrite);
    let is_hyp_copied = rewrite.files.len() > 1;
    if options.benchmark != project_benchmark(project, &options) {
        let (from, reason) = (
            Some((!options.benchmark).to_string()),
            "the command starts the trainer so".into(),
        );
        rewrite.changes.push(Change {
            key: BENCHMARK.into(),
            from,
            to: options.benchmark.to_string(),
            reason,
        });
    }
    // The data file gives the class count, and is left alone.
    let is_model_changed = !std::ptr::eq(options.model, &project.model);
    if is_model_changed || options.values.at("nc").is_some() {
        rewrite.unwritten.classes = Some(options.scale.classes);
    }

    let mut values = options
        .values
        .with("hyp", Value::text(hyp_path.as_deref().unwrap_or("")))?;
    let config = match &project.form {
        Form::Command(arguments, script) => {
            if project.resumed.is_some() && !rewrite.changes.is_empty() {
                edits = repeatable(project, &values)
                    .map(|(key, _, value)| (key, Some(value.clone())))
                    .collect();
                edits.extend([
                    ("resume".into(), None),
                    (PROCESSES.into(), values.at(PROCESSES).cloned()),
                ]);
                // Only the earlier run's keys told which release it is.
                rewrite
                    .unwritten
                    .trainer_version
                    .get_or_insert_with(|| options.release.name.into());
                let reason = "a resumed run ignores flags, so this is a new one; to resume, tune its opt.yaml".into();
                rewrite.changes.push(Change {
                    key: "--resume".into(),
                    from: None,
                    to: "unset".into(),
                    reason,
                });
            } else if is_hyp_copied {
                edits.push(("hyp".into(), values.at("hyp").cloned()));
            }
            if project.resumed.is_none() || !rewrite.changes.is_empty() {
                edits.extend(without_exist_ok(arguments, settings, &mut rewrite.changes));
            }
            if project.resumed.is_none() {
                edits.extend(named_data(project, arguments, &mut rewrite.changes));
            }
            if options.benchmark != project_benchmark(project, &options) {
                edits.push((
                    PRELUDE.into(),
                    (!options.benchmark).then(|| Value::text(&without_benchmark(script))),
                ));
            }
            let edited = arguments.edited(&borrowed(&edits), output)?;
            (rewrite.command, rewrite.unwritten.gpus) = (edited.command, None);
            edited.file
        }
        Form::Saved(arguments) => {
            if project
                .values
                .at("hyp")
                .is_some_and(|hyp| hyp.entries().is_some())
            {
                edits.extend(
                    options.hyp.iter().map(|(key, &value)| {
                        (format!("hyp.{key}"), Some(Data::Float(value).into()))
                    }),
                );
            } else if is_hyp_copied {
                edits.push(("hyp".into(), values.at("hyp").cloned()));
            }
            edits.extend(own_save_dir(project, output, &mut rewrite.changes));
            rewrite.unwritten.gpus = None;
            arguments.edited(&borrowed(&edits), output)?.file
        }
        Form::Model | Form::Checkpoint => {
            let spelled = edits.iter().filter_map(|(key, value)| {
                Some((key.clone(), words(value.as_ref()?).join(" ").into()))
            });
            rewrite
                .unwritten
                .set
                .extend(spelled.filter(|(key, _)| key != "device"));
            if matches!(project.form, Form::Checkpoint) {
                (*project.config).clone()
            } else {
                values = values.with("cfg", Value::text(&full_path(output)))?;
                write_model(project, settings, &options, output, &mut rewrite)
            }
        }
    };
    rewrite.files[0].after = Arc::new(config);
    if !matches!(project.form, Form::Command(..)) {
        if let Some((file, _)) = &project.data {
            values = values.with("data", Value::text(&full_path(file.path())))?;
        }
        if values
            .at(EXIST_OK)
            .is_some_and(|flag| flag.data.truth() == Some(true))
        {
            rewrite.changes.push(exist_ok_change());
        }
        rewrite
            .unwritten
            .set
            .insert(BENCHMARK.into(), options.benchmark.into());
        rewrite.command = Some(command(project, &options, &values)?);
    }
    Ok(rewrite)
}

fn exist_ok_change() -> Change {
    let reason =
        "so that an earlier run of this name stays whole; the trainer numbers a new folder".into();
    Change {
        key: "--exist-ok".into(),
        from: Some("true".into()),
        to: "unset".into(),
        reason,
    }
}

fn without_exist_ok(
    arguments: &Arguments,
    settings: &Settings,
    changes: &mut Vec<Change>,
) -> Option<Edit> {
    let is_asked = settings
        .set
        .keys()
        .any(|key| flags::key_of(key) == EXIST_OK);
    if is_asked || arguments.values.at(EXIST_OK)?.data.truth() != Some(true) {
        return None;
    }
    changes.push(exist_ok_change());
    Some((EXIST_OK.into(), Some(Data::Bool(false).into())))
}

/// `--resume` reads the opt.yaml beside its checkpoint and writes to the `save_dir` in it, which for a copy in another
/// folder must not be the original's.
fn own_save_dir(project: &AnchorYolo, output: &Path, changes: &mut Vec<Change>) -> Option<Edit> {
    if !output.ends_with("opt.yaml") || storage::is_same(output, project.config.path()) {
        return None;
    }
    let from = Some(words(project.values.at("save_dir")?).join(" "));
    let to = full_path(absolute(output).parent()?);
    let edit = ("save_dir".into(), Some(Value::text(&to)));
    let reason = "a run that is resumed from this copy leaves the earlier one whole".into();
    changes.push(Change {
        key: "save_dir".into(),
        from,
        to,
        reason,
    });
    Some(edit)
}

/// The data file that was given with the command, where the command would train on another.
fn named_data(
    project: &AnchorYolo,
    arguments: &Arguments,
    changes: &mut Vec<Change>,
) -> Option<Edit> {
    let (file, _) = project.data.as_ref()?;
    let named = arguments.values.at("data");
    if !trains_on_other_data(arguments.call(), named, file.path()) {
        return None;
    }
    let from = named.map(|named| words(named).join(" "));
    let to = full_path(file.path());
    let edit = ("data".into(), Some(Value::text(&to)));
    changes.push(Change {
        key: "--data".into(),
        from,
        to,
        reason: named_data::REASON.into(),
    });
    Some(edit)
}

fn refuse_what_no_key_holds(
    project: &AnchorYolo,
    settings: &Settings,
    options: &Options,
) -> Result<()> {
    let is_rescaled = ["depth_multiple", "width_multiple"]
        .iter()
        .any(|key| options.values.at(key).is_some());
    let (cause, next_step) = if settings.input.is_some()
        || (!options.amp && !options.release.checks_amp)
    {
        (
            "No flag or key of this trainer fixes the input's shape or turns mixed precision off",
            "Leave out --input and --no-amp; --size sets the resolution",
        )
    } else if is_rescaled && !matches!(project.form, Form::Model) {
        (
            "The multiples of depth and width are keys of the model file",
            "Open that file and change them there",
        )
    } else if options.benchmark == options.release.searches {
        return Ok(());
    } else if !project.variant().can_turn_off_benchmark {
        (
            "No flag of YOLOv5 sets cudnn.benchmark",
            "Leave it as it is. It is off from v7.0",
        )
    } else if options.gpus > 1 {
        (
            "No command turns cudnn.benchmark off on several GPUs",
            "Leave it on here, and set it to False in `init_torch_seeds` of utils/torch_utils.py",
        )
    } else {
        return Ok(());
    };
    Err(Error::new(cause, next_step))
}

/// Whether the run searches as it stands.
fn project_benchmark(project: &AnchorYolo, options: &Options) -> bool {
    options.release.searches && !super::overlay::has_prelude(&project.values)
}

fn changed_keys(
    project: &AnchorYolo,
    settings: &Settings,
    options: &Options,
    changes: &mut Vec<Change>,
) -> Vec<(String, Option<Value>)> {
    let (mut edits, is_saved) = (Vec::new(), matches!(project.form, Form::Saved(_)));
    for (key, default, reason) in KEYS {
        let Some(new) = options
            .values
            .at(key)
            .filter(|&new| Some(new) != project.values.at(key))
        else {
            continue;
        };
        let from = project
            .values
            .at(key)
            .map_or(default.into(), |old| words(old).join(" "));
        let to = words(new).join(" ");
        if from == to || settings.was_supplied(key, &to) {
            continue;
        }
        let flag = flags::spelling(project.model.dialect, key)
            .filter(|_| !is_saved)
            .unwrap_or(key);
        let is_share = key == "batch_size"
            && project.values.at("total_batch_size").is_some()
            && options.gpus > options.replicas;
        let (from, reason) = (
            Some(from).filter(|from| !from.is_empty()),
            if is_share { "per GPU" } else { reason },
        );
        changes.push(Change {
            key: flag.into(),
            from,
            to,
            reason: reason.into(),
        });
        edits.push((key.into(), Some(new.clone())));
    }
    edits
}

/// The path for `--hyp`, unless the default serves.
fn write_hyp(
    project: &AnchorYolo,
    options: &Options,
    output: &Path,
    rewrite: &mut Rewrite,
) -> Option<String> {
    let hyp = &project.hyp;
    let reason = match &hyp.origin {
        Origin::Missing(_) => "in a new hyp file of the defaults, since yours was not found",
        _ => "in a copy of the hyp file",
    };
    let values: Vec<_> = options
        .hyp
        .iter()
        .map(|(key, &value)| (key.as_str(), value))
        .collect();
    let (copy, edits) = edit(&hyp.text, &hyp.root, &values, output, reason);
    // A command that is kept names its own file. A new one needs a file for recorded values, or for a preset's.
    let is_kept = matches!(project.form, Form::Command(..))
        && (project.resumed.is_none() || rewrite.changes.is_empty());
    let path = hyp.text.path();
    match &hyp.origin {
        _ if !edits.is_empty() => {}
        _ if is_kept => return None,
        Origin::File if path.exists() => return Some(full_path(path)),
        Origin::Stock if path == hyp::default_path(project.model.dialect) => return None,
        Origin::Stock => return Some(path.to_string_lossy().into()),
        Origin::Missing(name) => return Some(name.clone()),
        Origin::File | Origin::Recorded => {}
    }
    let path = storage::free_path(&output.with_extension("yaml"), "-hyp", Some(copy.bytes()));
    rewrite.files.push(NewFile {
        before: hyp.source().cloned(),
        after: Arc::new(Source::new(&path, copy.bytes())),
    });
    rewrite.changes.extend(edits);
    Some(full_path(&path))
}

fn write_model(
    project: &AnchorYolo,
    settings: &Settings,
    options: &Options,
    output: &Path,
    rewrite: &mut Rewrite,
) -> Source {
    let (model, scale) = (&project.model, options.scale);
    let mut keys = vec![
        ("depth_multiple", scale.depth_multiple),
        ("width_multiple", scale.width_multiple),
    ];
    if settings.classes.is_some() || options.values.at("nc").is_some() {
        keys.insert(0, ("nc", scale.classes.into()));
        rewrite
            .unwritten
            .classes
            .take_if(|_| project.data.is_none() && settings.labels.is_none());
    }
    let (config, edits) = edit(
        &model.source,
        &model.root,
        &keys,
        output,
        "in the model file",
    );
    rewrite.changes.extend(edits);
    config
}

/// Each key that a new command passes on, with its flag and its value.
fn repeatable<'a>(
    project: &AnchorYolo,
    values: &'a Value,
) -> impl Iterator<Item = (String, &'static str, &'a Value)> {
    let size_key = project.size_key();
    flags::of(project.model.dialect)
        .iter()
        .filter_map(move |&(names, takes)| {
            let flag = names.split(' ').next()?;
            let key = flags::key_of(flag);
            let (flag, value) = match &*key {
                "batch_size" => (flag, values.at("total_batch_size").or(values.at(&key))?),
                "imgsz" if size_key == "img_size" => ("--img-size", values.at(size_key)?),
                _ => (flag, values.at(&key)?),
            };
            let spelled = words(value).join(" ");
            let is_off = match &*key {
                // Without it YOLOv5 would load its default weights.
                "weights" | "batch_size" => false,
                EXIST_OK => true,
                "freeze" | "label_smoothing" | "seed" => spelled == "0",
                _ if takes == Takes::Nothing => value.data.truth() != Some(true),
                _ => ["", "false", "None", "-1"].contains(&&*spelled),
            };
            (!is_off && !flags::RECORDED_ONLY.contains(&&*key)).then_some((key, flag, value))
        })
}

/// It runs in the trainer's folder, wherever that is.
fn command(project: &AnchorYolo, options: &Options, values: &Value) -> Result<String> {
    let mut command = vec!["python".to_owned()];
    if options.gpus > options.replicas {
        let launcher = if project.has_adam_switch() {
            "torch.distributed.launch"
        } else {
            "torch.distributed.run"
        };
        command.extend(
            [
                "-m",
                launcher,
                "--nproc_per_node",
                &options.gpus.to_string(),
            ]
            .map(String::from),
        );
    }
    match options.benchmark == options.release.searches {
        true => command.push(project.script().into()),
        false => command.extend(["-c".into(), without_benchmark(project.script())]),
    }
    for (_, flag, value) in repeatable(project, values) {
        command.push(flag.into());
        command.extend(
            words(value)
                .into_iter()
                .filter(|_| !matches!(value.data, Data::Bool(_))),
        );
    }
    command_line(command)
}

/// `init_torch_seeds` is what turns the search on. This runs the script with only its seeding left.
fn without_benchmark(script: &str) -> String {
    format!(
        "import runpy, torch, utils.general as g; g.init_torch_seeds = torch.manual_seed; \
         runpy.run_path({}, run_name='__main__')",
        Value::text(script)
    )
}

/// As a command spells it.
fn words(value: &Value) -> Vec<String> {
    match &value.data {
        Data::Text(text) => vec![text.to_string()],
        Data::Bool(flag) => vec![flag.to_string()],
        Data::Float(number) => vec![number.to_string()],
        Data::Unknown(_) => vec!["unknown".into()],
        Data::Sequence(_, items) => items.iter().flat_map(words).collect(),
        _ => vec![value.to_string()],
    }
}

fn full_path(path: &Path) -> String {
    absolute(path).to_string_lossy().into()
}

fn borrowed(edits: &[(String, Option<Value>)]) -> Vec<(&str, Option<Value>)> {
    edits
        .iter()
        .map(|(key, value)| (key.as_str(), value.clone()))
        .collect()
}

/// `source` at `path`, with those of `values` that differ from its own.
fn edit(
    source: &Source,
    root: &Value,
    values: &[(&str, f64)],
    path: &Path,
    reason: &str,
) -> (Source, Vec<Change>) {
    let (mut splices, mut changes) = (Vec::new(), Vec::new());
    let editor = Editor::of(source).expect("`root` was read from it");
    for &(key, value) in values {
        let old = root.get(key);
        if old.and_then(|old| old.number()) != Some(value) {
            let from = editor.text_of(key).map(String::from);
            splices.push(editor.assign(key, &value.to_string()));
            changes.push(Change {
                key: key.into(),
                from,
                to: value.to_string(),
                reason: reason.into(),
            });
        }
    }
    (source.edited(path, splices), changes)
}
