//! Settings as edits and overrides in the user's own file. Its bases are never edited.

use std::path::{self, Path};
use std::sync::Arc;

use super::config::{Config, base_names, stated_path};
use super::tuning::Tuning;
use super::yacs::{self, BASE_KEY};
use super::{Detectron2, Flavour, Options, starts_line};
use crate::call::Call;
use crate::config::{Source, Value, yaml};
use crate::error::{Error, Result};
use crate::paths::normal;
use crate::shell::command_line;
use crate::trainers::common::output::{Save, Stated};
use crate::trainers::{Change, NewFile, Rewrite, Settings};

const OUTPUT: &str = "OUTPUT_DIR";

pub(super) fn rewrite(project: &Detectron2, settings: &Settings, output: &Path) -> Result<Rewrite> {
    let Detectron2 { source, config, .. } = project;
    if settings.input.is_some() {
        let cause = "No key of Detectron2 gives every input one shape: the loader keeps each image's proportions";
        return Err(Error::new(
            cause,
            "Use --size WxH, which sets the longest and the shortest side",
        ));
    }
    spare_bases(config, output)?;
    let (values, mut changes) = saved(project, settings, output)?;
    let assign = |after: Source, change: &Change| assigned_in(&after, &change.key, &change.to);
    let mut after = changes
        .iter()
        .try_fold(source.edited(output, Vec::new()), assign)?;
    if let Some(change) = rebase(project, output)? {
        after = assigned_in(&after, BASE_KEY, &change.to)?;
        changes.push(change);
    }
    let written = Config::read(&Arc::new(after.clone()), &config.bases)?.values;
    let after = pin_aliases(after, &written, &values)?;

    let unwritten = Settings {
        batch: None,
        size: None,
        amp: None,
        classes: None,
        set: Default::default(),
        ..settings.clone()
    };
    let files = vec![NewFile {
        before: Some(source.clone()),
        after: Arc::new(after),
    }];
    let command = settings.gpus.filter(|&gpus| gpus > 1).map(|gpus| {
        let (config, gpus) = (
            normal(output).to_string_lossy().into_owned(),
            gpus.to_string(),
        );
        command_line([
            "python",
            "tools/train_net.py",
            "--config-file",
            &config,
            "--num-gpus",
            &gpus,
        ])
    });
    Ok(Rewrite {
        changes,
        files,
        command: command.transpose()?,
        unwritten,
    })
}

/// As `tuned`, with a fresh `OUTPUT_DIR` where the run would write over an earlier one.
pub(super) fn saved(
    project: &Detectron2,
    settings: &Settings,
    output: &Path,
) -> Result<(Value, Vec<Change>)> {
    let (mut values, mut changes) = tuned(&project.config, settings)?;
    if let Some(change) = fresh_output(project, settings, output) {
        let folder = Value::text(&change.to);
        changes.push(Change {
            to: yacs::spell(&folder),
            ..change
        });
        values = values.with(OUTPUT, folder)?;
    }
    Ok((values, changes))
}

fn fresh_output(project: &Detectron2, settings: &Settings, output: &Path) -> Option<Change> {
    if settings.set.contains_key(OUTPUT) || project.call.as_ref().is_some_and(resumes) {
        return None;
    }
    let folder = project.config.values.at(OUTPUT)?;
    // `default_setup` dumps every key, and people write few.
    let is_dump = [OUTPUT, "VIS_PERIOD", "CUDNN_BENCHMARK"]
        .iter()
        .all(|key| starts_line(&folder.origin.source, key));
    let stated = if is_dump {
        Stated::ByTrainer
    } else {
        Stated::ByUser
    };
    let save = match &project.call {
        Some(call) => Save::of_call(call, output),
        None => Save::of_config(project.source.path(), output),
    };
    save.redirect(OUTPUT, folder.node().as_text().ok()?, stated)
}

/// `resume_or_load` resumes unless it is told not to.
fn resumes(call: &Call) -> bool {
    if call.is_command() {
        return call.has("resume");
    }
    let code = call
        .code()
        .text()
        .lines()
        .filter_map(|line| line.split('#').next());
    let mut given = code
        .filter_map(|line| Some(line.split_once("resume_or_load(")?.1.replace(' ', "")))
        .peekable();
    given.peek().is_some()
        && given.all(|rest| {
            [")", "True", "resume=True"]
                .iter()
                .any(|it| rest.starts_with(it))
        })
}

/// The config under `settings`, and the keys in which it differs.
fn tuned(config: &Config, settings: &Settings) -> Result<(Value, Vec<Change>)> {
    let Tuning { values, assigned } = Tuning::new(&config.values, settings)?;
    Options::resolve(values.clone(), settings, Flavour::Detectron2)?;
    let mut changes = Vec::new();
    for (key, reason) in assigned {
        let (old, new) = (
            yacs::existing(&config.values, &key)?,
            yacs::existing(&values, &key)?,
        );
        if !yacs::same(old, new) {
            changes.push(Change {
                key,
                from: Some(yacs::spell(old)),
                to: yacs::spell(new),
                reason: reason.into(),
            });
        }
    }
    Ok((values, changes))
}

pub(in crate::trainers) fn assigned_in(source: &Source, key: &str, value: &str) -> Result<Source> {
    Ok(source.edited(
        source.path(),
        vec![yaml::parse(source)?.assign(source, key, value)],
    ))
}

/// An alias follows its anchor to a new value. Each key that `source` now reads wrongly gets its own written out.
pub(in crate::trainers) fn pin_aliases(
    source: Source,
    written: &Value,
    wanted: &Value,
) -> Result<Source> {
    let moved = |(key, value): &(String, &Value)| {
        written.at(key).is_some_and(|read| !yacs::same(read, value))
    };
    let mut pins = yacs::leaves(wanted).into_iter().filter(moved);
    pins.try_fold(source, |source, (key, value)| {
        assigned_in(&source, &key, &yacs::spell(value))
    })
}

pub(in crate::trainers) fn spare_bases(config: &Config, output: &Path) -> Result<()> {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| normal(path));
    let mut bases = config
        .bases
        .iter()
        .map(|base| base.path())
        .chain(config.named.iter().map(|[stated, _]| &**stated));
    if bases.any(|base| real(base) == real(output)) {
        let cause = format!(
            "{} is a base of this config, and other configs may share it",
            output.display()
        );
        return Err(Error::new(cause, "Save to another file"));
    }
    Ok(())
}

/// A `_BASE_` that leads from `output` to the files that were read, if the present one does not.
fn rebase(Detectron2 { source, config, .. }: &Detectron2, output: &Path) -> Result<Option<Change>> {
    let old: Vec<String> = base_names(&yaml::read(source)?)?
        .into_iter()
        .map(|(name, _)| name)
        .collect();
    let mut new = old.clone();
    for (name, [stated, found]) in new.iter_mut().zip(&config.named) {
        // A base that came out of a preset is not on the disk.
        let target = if found.is_file() { found } else { stated };
        if stated_path(output, name) != *target && !name.contains("://") {
            let relative = pathdiff::diff_paths(target, normal(output).with_file_name(""));
            *name = relative
                .as_ref()
                .unwrap_or(target)
                .to_string_lossy()
                .replace(path::MAIN_SEPARATOR, "/");
        }
    }
    let spell = |names: &[String]| match names {
        [name] => yacs::quote(name),
        _ => format!(
            "[{}]",
            names
                .iter()
                .map(|name| yacs::quote(name))
                .collect::<Vec<_>>()
                .join(", ")
        ),
    };
    let reason = "so that the base is found from the new file".into();
    Ok((new != old).then(|| Change {
        key: BASE_KEY.into(),
        from: Some(spell(&old)),
        to: spell(&new),
        reason,
    }))
}
