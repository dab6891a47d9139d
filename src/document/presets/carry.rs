//! One preset's settings, carried over to another config.

use std::{fmt, slice};

use crate::device::Target;
use crate::document::Document;
use crate::error::Result;
use crate::trainers::{Setting, Settings};

/// A preset's setting that another config cannot take.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skipped {
    /// As the command line spells it.
    pub setting: String,
    pub reason: String,
}

impl fmt::Display for Skipped {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} did not carry over. {}.", self.setting, self.reason)
    }
}

/// One of a preset's settings.
struct Carried<'a> {
    flag: String,
    /// Where it means something to the preset's trainer alone.
    key: Option<&'a str>,
    put: Box<dyn Fn(&mut Settings) + 'a>,
}

impl Document {
    /// Puts `preset`'s settings on top of these, and takes its GPU. Returns those that this config cannot take.
    pub fn take_preset(&mut self, preset: &Document) -> Vec<Skipped> {
        if preset.target != Target::default() {
            self.target = preset.target.clone();
        }
        let (mut left, mut refused) = (carried(&preset.settings), Vec::new());
        // A trainer may take any key without a word, so another trainer's must be one of this one's knobs.
        if preset.trainer() != self.trainer() {
            let knobs = self.knobs().unwrap_or_default();
            let is_knob = |key: &str| knobs.iter().any(|knob| knob.sets(key));
            let (theirs, ours) = (preset.trainer().name, self.trainer().name);
            let foreign =
                left.extract_if(.., |carried| carried.key.is_some_and(|key| !is_knob(key)));
            let reason = format!("It belongs to {theirs}, and this is {ours}");
            refused.extend(foreign.map(|carried| Skipped {
                setting: carried.flag,
                reason: reason.clone(),
            }));
        }
        // Some hold only together, such as a batch and the GPUs that share it.
        if self.try_settings(&left).is_ok() {
            return refused;
        }
        // The second round takes those that waited for a later one.
        left.retain(|carried| self.try_settings(slice::from_ref(carried)).is_err());
        refused.extend(left.iter().filter_map(|carried| {
            let error = self.try_settings(slice::from_ref(carried)).err()?;
            Some(Skipped {
                setting: carried.flag.clone(),
                reason: error.cause,
            })
        }));
        refused
    }

    /// Keeps them if they give an answer.
    fn try_settings(&mut self, carried: &[Carried]) -> Result<()> {
        let mut settings = self.settings.clone();
        carried
            .iter()
            .for_each(|carried| (carried.put)(&mut settings));
        self.answer_with(&settings, None)?;
        self.settings = settings;
        Ok(())
    }
}

/// The dataset and what was declared harmless are left out: they belong to the config.
fn carried(from: &Settings) -> Vec<Carried<'_>> {
    let moved = |flag: String, setting: Setting| Carried {
        flag,
        key: None,
        put: Box::new(move |settings| settings.assign(setting.clone())),
    };
    let plain = [
        from.batch
            .map(|batch| moved(format!("--batch {batch}"), Setting::Batch(batch))),
        from.keep_recipe
            .then(|| moved("--keep-recipe".into(), Setting::KeepRecipe(true))),
        from.size.map(|size| {
            moved(
                format!("--size {}x{}", size.width, size.height),
                Setting::Size(size),
            )
        }),
        from.amp.map(|amp| {
            moved(
                if amp { "--amp" } else { "--no-amp" }.into(),
                Setting::Amp(amp),
            )
        }),
        from.classes
            .map(|count| moved(format!("--classes {count}"), Setting::Classes(count))),
        from.objects
            .map(|count| moved(format!("--objects {count}"), Setting::Objects(count))),
        from.mean_objects
            .map(|mean| moved(format!("--mean-objects {mean}"), Setting::MeanObjects(mean))),
        from.gpus
            .map(|count| moved(format!("--gpus {count}"), Setting::Gpus(count))),
        from.torch
            .map(|version| moved(format!("--torch {version}"), Setting::Torch(version))),
        from.input.map(|size| Carried {
            flag: format!("--input {}x{}", size.width, size.height),
            key: None,
            put: Box::new(move |settings| settings.input = Some(size)),
        }),
        from.phase.map(|part| Carried {
            flag: "--phase".into(),
            key: None,
            put: Box::new(move |settings| settings.phase = Some(part)),
        }),
        from.trainer_version.as_ref().map(|version| Carried {
            key: Some("--trainer-version"),
            ..moved(
                format!("--trainer-version {version}"),
                Setting::TrainerVersion(version.clone()),
            )
        }),
    ];
    let keys = from.set.iter().map(|(key, value)| Carried {
        key: Some(key),
        ..moved(
            format!("--set {key}={value}"),
            Setting::Key(key.clone(), value.clone()),
        )
    });
    plain.into_iter().flatten().chain(keys).collect()
}
