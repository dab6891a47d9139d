//! What this machine adds to a document: the versions that are installed, and what was measured before.

use std::sync::Arc;

use crate::device::{Chip, Device, Inquiry, Lesson, Machine, Record, Target};
use crate::document::Document;
use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::memory::workspace;
use crate::timeline::{Convolution, Timeline};
use crate::trainers::{self, Knob, Note, Setting, Settings};
use crate::version::TorchVersion;

/// How many convolutions cuDNN is asked about. Smaller ones borrow blocks that larger ones left in the cache.
const MOST_CONVOLUTIONS: usize = 48;

const LOGGED: &str = "in the log that was learnt from";

/// The values that stand where the user has given none, and where they came from.
#[derive(Clone, Default)]
pub(in crate::document) struct Installed {
    environment: Option<Arc<Environment>>,
    /// Each with the words that follow "as".
    torch: Option<(TorchVersion, String)>,
    trainer_version: Option<(String, String)>,
    mean_objects: Option<f64>,
    /// Why saved measurements could not be used.
    problem: Option<Error>,
}

impl Installed {
    /// Takes the place of `earlier` in `settings`, and leaves what the user has set.
    fn replace(&self, earlier: &Self, settings: &mut Settings) {
        fn swap<T: PartialEq>(value: &mut Option<T>, earlier: Option<T>, new: Option<T>) {
            if value.is_none() || *value == earlier {
                *value = new;
            }
        }
        let torch = |it: &Self| it.torch.as_ref().map(|(version, _)| *version);
        let trainer = |it: &Self| {
            it.trainer_version
                .as_ref()
                .map(|(version, _)| version.clone())
        };
        swap(&mut settings.torch, torch(earlier), torch(self));
        swap(
            &mut settings.trainer_version,
            trainer(earlier),
            trainer(self),
        );
        swap(
            &mut settings.mean_objects,
            earlier.mean_objects,
            self.mean_objects.filter(|_| settings.objects.is_none()),
        );
    }

    pub fn notes(&self, settings: &Settings) -> impl Iterator<Item = Note> {
        let torch = self
            .torch
            .as_ref()
            .filter(|(version, _)| Some(*version) == settings.torch);
        let trainer = self
            .trainer_version
            .as_ref()
            .filter(|(it, _)| Some(it) == settings.trainer_version.as_ref());
        let mean = self
            .mean_objects
            .filter(|&mean| Some(mean) == settings.mean_objects);
        [
            torch.map(|(version, origin)| {
                Note::finding("--torch", format!("PyTorch {version}, as {origin}."))
            }),
            trainer.map(|(it, origin)| {
                Note::finding("--trainer-version", format!("Release {it}, as {origin}."))
            }),
            mean.map(|mean| {
                Note::finding(
                    "--mean-objects",
                    format!("A log of this config showed {mean} objects an image."),
                )
            }),
            self.problem
                .as_ref()
                .map(|problem| Note::warning("calibration", problem.one_line())),
        ]
        .into_iter()
        .flatten()
    }
}

impl Document {
    /// The Python environment that the run is taken to use.
    pub fn environment(&self) -> Option<&Environment> {
        self.installed.environment.as_deref()
    }

    /// Where the knob's value comes from, if this machine gave it. The words follow "as".
    pub fn supplied(&self, knob: &Knob) -> Option<&str> {
        let Installed {
            torch,
            trainer_version,
            mean_objects,
            ..
        } = &self.installed;
        match &knob.choices.get(knob.current)?.setting {
            Setting::Torch(value) => torch
                .as_ref()
                .filter(|(it, _)| it == value)
                .map(|(_, origin)| origin.as_str()),
            Setting::TrainerVersion(value) => trainer_version
                .as_ref()
                .filter(|(it, _)| it == value)
                .map(|(_, origin)| origin.as_str()),
            Setting::MeanObjects(value) => (*mean_objects == Some(*value)).then_some(LOGGED),
            _ => None,
        }
    }

    /// The target, with the devices that the run itself asks for.
    pub fn card(&self) -> Target {
        let devices = self.project.devices(&self.settings);
        Target {
            devices: devices.numbers,
            numbering: devices.numbering,
            ..self.target.clone()
        }
    }

    /// The target's device with what was measured on it. Versions that the user has not given become those that are
    /// installed, or those of a run that was learnt from.
    pub fn calibrate(&mut self, machine: &Machine) -> Result<Option<Device>> {
        let mut installed = self.find_installed(machine)?;
        // The trainer's release decides which card its device number means.
        self.install(installed.clone());
        let target = self.card();
        let mut device = machine.device(&target)?;
        let shelf = machine.shelf(&target, installed.environment.as_deref())?;
        let Record {
            libraries, lessons, ..
        } = shelf
            .map_or(Ok(Record::default()), |it| it.read())
            .unwrap_or_else(|problem| {
                installed.problem = Some(problem);
                Record::default()
            });
        let lesson = self.lesson_among(lessons).unwrap_or_default();
        // What is installed here says less of another machine than that machine's own log does.
        if installed.environment.is_none() || self.env.is_none() && machine.local(&target).is_none()
        {
            let origin = || String::from(LOGGED);
            installed.torch = lesson
                .torch
                .and_then(|it| Some((it.parse().ok()?, origin())))
                .or(installed.torch);
            installed.trainer_version = lesson
                .trainer_version
                .map(|it| (it, origin()))
                .or(installed.trainer_version);
        }
        self.install(installed);
        if let Some(device) = &mut device {
            (device.libraries, device.correction) = (libraries.map(Arc::new), lesson.correction);
            for peer in &mut device.peers {
                peer.correction = device.correction;
                peer.libraries = device
                    .libraries
                    .clone()
                    .filter(|_| peer.name == device.name);
            }
        }
        if let Some(mean) = lesson
            .mean_objects
            .filter(|&mean| self.is_short_of(mean, device.as_ref()))
        {
            self.install(Installed {
                mean_objects: Some(mean),
                ..self.installed.clone()
            });
        }
        Ok(device)
    }

    /// Takes the installed versions alone, for work that needs no GPU.
    pub fn take_environment(&mut self, machine: &Machine) -> Result<()> {
        self.find_installed(machine)
            .map(|installed| self.install(installed))
    }

    fn find_installed(&self, machine: &Machine) -> Result<Installed> {
        let trainer = self.trainer();
        if !trainer.uses_python {
            return Ok(Installed::default());
        }
        let suits = |environment: &Environment| {
            trainer.can_train_in(environment) && self.project.suits(environment)
        };
        let found = trainers::environments(&machine.pythons).choose(
            self.env.as_deref(),
            self.path(),
            suits,
        )?;
        let Some((environment, why)) = found else {
            return Ok(Installed::default());
        };
        let origin = format!("installed in {} ({why})", environment.prefix.display());
        Ok(Installed {
            torch: torch_of(&environment).map(|version| (version, origin.clone())),
            trainer_version: trainer
                .release_package
                .and_then(|package| environment.packages.get(package))
                .map(|version| (version.clone(), origin)),
            environment: Some(environment.into()),
            ..Installed::default()
        })
    }

    fn install(&mut self, installed: Installed) {
        installed.replace(&self.installed, &mut self.settings);
        installed.replace(&self.installed, &mut self.opened_with);
        self.installed = installed;
    }

    /// What names this config in a lesson.
    pub(super) fn lesson_key(&self) -> String {
        let path = self
            .path()
            .canonicalize()
            .or_else(|_| std::path::absolute(self.path()))
            .unwrap_or_default();
        path.to_string_lossy().into()
    }

    /// One file can start several models, and a lesson is about one of them.
    fn lesson_among(&self, mut lessons: Vec<Lesson>) -> Option<Lesson> {
        let config = lessons.first().map(|_| self.lesson_key())?;
        lessons.retain(|lesson| lesson.config == config);
        let model = lessons
            .first()
            .and_then(|_| self.run(&self.settings, Chip::ASSUMED).ok())?
            .model;
        lessons.into_iter().find(|lesson| lesson.model == model)
    }

    /// Whether a logged mean is more than is assumed. A lower one may be of other data, so it is not taken unasked,
    /// and the labels themselves say more than any mean.
    pub(super) fn is_short_of(&self, mean: f64, device: Option<&Device>) -> bool {
        let Settings {
            objects,
            mean_objects,
            dataset,
            ..
        } = &self.settings;
        let logged = Settings {
            mean_objects: Some(mean),
            ..self.settings.clone()
        };
        let counts = |settings| {
            self.run(settings, Chip::of(device))
                .ok()?
                .crowding
                .map(|it| (it.most, it.usual))
        };
        (objects, mean_objects, dataset) == (&None, &None, &None)
            && self.project.dataset(&self.settings).is_none()
            && counts(&logged) > counts(&self.settings)
    }

    /// Probes the target's card, and asks the environment's cuDNN about this run's largest convolutions.
    pub fn probe(&self, machine: &mut Machine) -> Result<()> {
        let target = self.card();
        let chip = machine.require_local(&target, "probe")?.device.chip;
        let (settings, _) = self.on_device(&self.settings, machine.device(&target)?.as_ref())?;
        let convolutions = largest_convolutions(&self.run(&settings, chip)?.timeline, chip);
        probe(machine, &target, self.environment(), convolutions)
    }
}

/// Probes the target's card, and then the environment's cuDNN if it has one that can be loaded.
pub fn probe(
    machine: &mut Machine,
    target: &Target,
    environment: Option<&Environment>,
    convolutions: Vec<Convolution>,
) -> Result<()> {
    let inquiry = environment.and_then(|environment| {
        let TorchVersion(major, minor) = torch_of(environment)?;
        Some(Inquiry {
            library: environment.cudnn_library()?,
            torch: (major, minor),
            convolutions,
        })
    });
    machine.probe(target, inquiry.as_ref().zip(environment))
}

pub(super) fn torch_of(environment: &Environment) -> Option<TorchVersion> {
    environment.torch.as_ref()?.parse().ok()
}

/// By their derived workspace, the largest first.
pub(in crate::document) fn largest_convolutions(
    timeline: &Timeline,
    chip: Chip,
) -> Vec<Convolution> {
    let mut seen = rustc_hash::FxHashSet::default();
    let mut distinct: Vec<_> = timeline
        .convolutions
        .iter()
        .copied()
        .filter(|&it| seen.insert(it))
        .collect();
    distinct.sort_by_cached_key(|convolution| {
        std::cmp::Reverse(workspace::preferred(convolution, chip))
    });
    distinct.truncate(MOST_CONVOLUTIONS);
    distinct
}
