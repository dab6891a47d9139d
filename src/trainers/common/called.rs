//! A config that a command or a script names and overrides. Changes go back into that carrier, never into the config.

use std::path::Path;
use std::sync::Arc;

use crate::call::{Arguments, devices};
use crate::config::{Data, Source, Value};
use crate::dataset::{Location, Rules};
use crate::device::Chip;
use crate::environment::Environment;
use crate::error::{Error, Place, Result};
use crate::paths::normal;
use crate::trainers::{
    Change, Devices, Given, Knob, MOST_GPUS, NewFile, Note, Project, Resolved, Rewrite, Run,
    Settings, Trainer,
};

/// A project that a call can name.
pub trait Callable: Project {
    /// As `Project::resolve`.
    fn resolve_for_call(&self, settings: &Settings) -> Result<Box<dyn Overridable + '_>>;
}

pub trait Overridable: Resolved {
    /// What `call` must say for the trainer to use the settings.
    fn overrides(&self, call: &Call, output: &Path) -> Result<Overrides>;
}

/// What a call says beside its config's own keys.
pub struct Call {
    pub arguments: Arguments,
    /// The settings that its flags stand for.
    pub flags: Settings,
    /// The dataset, where the call and not the config names it.
    pub data: Option<String>,
}

#[derive(Default)]
pub struct Overrides {
    pub changes: Vec<Change>,
    /// For `Arguments::edited`.
    pub values: Vec<(String, Option<Value>)>,
    pub files: Vec<NewFile>,
}

/// `project` is the config with the call's overrides in it.
pub struct Called<P> {
    pub project: P,
    pub call: Call,
    /// Those of the project's files that the user has.
    pub files: Vec<Arc<Source>>,
}

impl Call {
    /// The count that the first of these keys gives, or one.
    pub fn gpus(arguments: &Arguments, keys: &[&str]) -> Result<u32> {
        let Some(key) = keys.iter().find(|key| arguments.values.at(key).is_some()) else {
            return Ok(1);
        };
        let count = arguments
            .values
            .node()
            .get(key)
            .and_then(|count| count.as_whole_in(1..=MOST_GPUS.into()));
        let next_step = "Write the number of GPUs out, here or with --command".into();
        count
            .map(|count| count as u32)
            .map_err(|error| Error { next_step, ..error })
    }

    /// The GPU count that `settings` ask for, if a command says another.
    pub fn other_gpus(&self, settings: &Settings) -> Option<u32> {
        settings
            .gpus
            .filter(|_| self.flags.gpus.is_some() && settings.gpus != self.flags.gpus)
    }
}

impl Overrides {
    /// Sets a flag of the command.
    pub fn flag(&mut self, call: &Call, (flag, key): (&str, &str), data: Data, reason: &str) {
        let shown = |value: &Value| {
            value
                .node()
                .as_text()
                .map_or_else(|_| value.to_string(), String::from)
        };
        let (from, value) = (call.arguments.values.at(key).map(shown), Value::from(data));
        self.changes.push(Change {
            key: flag.into(),
            from,
            to: shown(&value),
            reason: reason.into(),
        });
        self.values.push((key.into(), Some(value)));
    }
}

impl<P> Called<P> {
    fn settings(&self, settings: &Settings) -> Settings {
        let flags = &self.call.flags;
        let set = flags
            .set
            .clone()
            .into_iter()
            .chain(settings.set.clone())
            .collect();
        Settings {
            gpus: settings.gpus.or(flags.gpus),
            phase: settings.phase.or(flags.phase),
            set,
            ..settings.clone()
        }
    }

    fn carrier(&self) -> &Arc<Source> {
        self.call.arguments.call().source()
    }
}

impl<P: Callable> Project for Called<P> {
    fn trainer(&self) -> &'static Trainer {
        self.project.trainer()
    }

    fn files(&self) -> Vec<Arc<Source>> {
        [self.carrier()]
            .into_iter()
            .chain(&self.files)
            .cloned()
            .collect()
    }

    fn resolve(&self, settings: &Settings) -> Result<Box<dyn Resolved + '_>> {
        let settings = self.settings(settings);
        Ok(Box::new(ResolvedCall {
            called: self,
            config: self.project.resolve_for_call(&settings)?,
            settings,
        }))
    }

    fn dataset(&self, settings: &Settings) -> Option<Location> {
        match &self.call.data {
            Some(data) => self.call.arguments.call().find(data).map(Location::at),
            None => self.project.dataset(&self.settings(settings)),
        }
    }

    fn suits(&self, environment: &Environment) -> bool {
        self.project.suits(environment)
    }

    fn devices(&self, _: &Settings) -> Devices {
        Devices::among_all(devices(&self.call.arguments.values))
    }

    fn label_rules(&self, settings: &Settings) -> Rules {
        self.project.label_rules(&self.settings(settings))
    }

    fn given(&self, knob: &Knob) -> Option<Given> {
        let is_command = self.call.arguments.call().is_command();
        Some(match self.project.given(knob)? {
            Given::File(place) if is_command && place.file == self.carrier().path() => {
                Given::Command(place)
            }
            given => given,
        })
    }

    fn place_of_layer(&self, layer: &str) -> Option<Place> {
        self.project.place_of_layer(layer)
    }
}

struct ResolvedCall<'a, P> {
    called: &'a Called<P>,
    /// The user's settings over those of the call's flags.
    settings: Settings,
    config: Box<dyn Overridable + 'a>,
}

impl<P: Callable> Resolved for ResolvedCall<'_, P> {
    fn knobs(&self) -> Result<Vec<Knob>> {
        self.config.knobs()
    }

    fn run(&self, chip: Chip) -> Result<Run> {
        let mut run = self.config.run(chip)?;
        let trainer = self.called.trainer().name;
        for word in &self.called.call.arguments.unknown {
            let text = format!(
                "`{word}` is not an argument of {trainer}'s own, so it is taken to change nothing."
            );
            run.notes.push(Note::warning(word, text));
        }
        Ok(run)
    }

    fn on_overflow(&self) -> Option<Note> {
        self.config.on_overflow()
    }

    fn rewrite(&self, output: &Path) -> Result<Rewrite> {
        let called = self.called;
        let settings = self.settings.clone();
        if settings.input.is_some() {
            return Err(Error::new(
                "--input is a what-if, which no override can hold",
                "Use --size",
            ));
        }
        let Overrides {
            mut changes,
            mut values,
            mut files,
        } = self.config.overrides(&called.call, output)?;
        for supplied in
            changes.extract_if(.., |change| settings.was_supplied(&change.key, &change.to))
        {
            values.retain(|(key, _)| *key != supplied.key);
        }
        if called
            .files
            .iter()
            .any(|file| normal(file.path()) == normal(output))
        {
            let cause = "This file is a config that the run reads, and others may share it";
            return Err(Error::new(cause, "Save under another name").in_file(output));
        }
        let values: Vec<_> = values
            .iter()
            .map(|(key, value)| (key.as_str(), value.clone()))
            .collect();
        let edited = called.call.arguments.edited(&values, output)?;
        files.insert(
            0,
            NewFile {
                before: Some(called.carrier().clone()),
                after: Arc::new(edited.file),
            },
        );
        let unwritten = Settings {
            batch: None,
            keep_recipe: false,
            size: None,
            // Darknet's is a choice of build.
            amp: settings.amp.filter(|_| called.trainer().id == "darknet"),
            classes: None,
            gpus: settings.gpus.filter(|_| called.call.flags.gpus.is_none()),
            set: Default::default(),
            ..settings
        };
        Ok(Rewrite {
            changes,
            files,
            command: edited.command,
            unwritten,
        })
    }
}
