//! The trainers of ultralytics/yolov5 at 5081342 (`train.py`, `segment/train.py`) and of its fork WongKinYiu/yolov7
//! at a207844 (`train.py`, `train_aux.py`).

pub(super) mod descriptor;
mod flags;
mod hyp;
mod identify;
mod knobs;
mod notes;
mod open;
mod options;
mod overlay;
mod release;
mod schedule;
mod write;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use self::hyp::Hyp;
use self::options::Options;
use super::yolo::autobatch;
use super::yolo::model::Model;
use super::{Given, Knob, Loader, Note, Project, Rewrite, Run, Settings, Trainer};
use crate::call::{Arguments, Call, devices};
use crate::config::checkpoint::Checkpoint;
use crate::config::{Source, Value};
use crate::dataset::{DataFile, Location, Rows, Rules};
use crate::device::{Chip, Device};
use crate::error::{Error, Place, Result};
use crate::models::yolo::{Dialect, HeadKind};
use crate::paths::file_name;

/// The batches that AutoBatch tries.
const TRIALS: [u32; 5] = [1, 2, 4, 8, 16];

struct AnchorYolo {
    config: Arc<Source>,
    form: Form,
    /// The arguments that the run gets, by key.
    values: Value,
    /// The file that `--resume` takes them from.
    resumed: Option<Arc<Source>>,
    model: Model,
    /// The stock models that can take its place, smallest first. Each is built when it is first chosen.
    siblings: Vec<(String, OnceLock<Result<Model>>)>,
    hyp: Hyp,
    data: Option<(Arc<Source>, DataFile)>,
}

/// What `config` is.
enum Form {
    Model,
    Checkpoint,
    /// A run's opt.yaml.
    Saved(Arguments),
    /// With the script that it starts.
    Command(Arguments, String),
}

pub(super) fn take(call: &Call, companions: &[Arc<Source>]) -> Option<Result<Box<dyn Project>>> {
    let open = |glance| {
        let project = open::call(call, &glance, companions)?;
        project.check_resumable()?;
        Ok(Box::new(project) as _)
    };
    Some(identify::glance(call)?.and_then(open))
}

pub(super) fn recognise(
    config: &Arc<Source>,
    companions: &[Arc<Source>],
) -> Option<Result<Box<dyn Project>>> {
    let Some(dialect) = open::dialect(config) else {
        let lacks_model = hyp::is_hyp(config) && companions.is_empty();
        let next_step = "Open the model's .yaml first, or give both files together";
        return lacks_model.then(|| {
            Err(Error::new(
                "This is a hyp file, which holds no network",
                next_step,
            ))
        });
    };
    Some(open::file(config, dialect, companions).map(|project| Box::new(project) as _))
}

/// Goes by the text, so that a file with a syntax error is still known for what it is.
fn has_keys(source: &Source, keys: &[&str]) -> bool {
    let has = |key: &&str| {
        let follows = |(at, _): (usize, &str)| {
            source.text()[at + key.len()..].trim_start_matches([' ', '"', '\''])
        };
        source
            .text()
            .match_indices(key)
            .map(follows)
            .any(|rest| rest.starts_with(':'))
    };
    keys.iter().all(has)
}

fn stem(path: &str) -> &str {
    file_name(path)
        .rsplit_once('.')
        .map_or(file_name(path), |(stem, _)| stem)
}

impl AnchorYolo {
    fn is_yolov7(&self) -> bool {
        self.model.dialect == Dialect::Yolov7
    }

    /// The script that can train this model.
    fn script(&self) -> &'static str {
        match self.model.head {
            HeadKind::IAuxDetect => "train_aux.py",
            HeadKind::Segment => "segment/train.py",
            _ => "train.py",
        }
    }

    /// Each script's loss stops at the heads that belong to another script.
    fn check_script(&self) -> Result<()> {
        let Form::Command(arguments, script) = &self.form else {
            return Ok(());
        };
        let is_wrong = match self.model.head {
            // `cd segment` hides the folder.
            HeadKind::Segment => false,
            // The published weights of these names have no auxiliary heads left, so train.py takes them.
            HeadKind::IAuxDetect
                if self.model.is_stock && identify::text(&self.values, "cfg").is_none() =>
            {
                false
            }
            HeadKind::IAuxDetect => file_name(script) != self.script(),
            _ => script.ends_with("train_aux.py") || script.ends_with("segment/train.py"),
        };
        if is_wrong {
            let cause = format!(
                "{script} cannot train {}, and would stop at its head",
                self.model.name
            );
            let next_step = format!("Train it with {}, or name another model", self.script());
            return Err(Error::new(cause, next_step).at(arguments.call().place()));
        }
        Ok(())
    }

    /// Both trainers stop at a checkpoint whose run has finished.
    fn check_resumable(&self) -> Result<()> {
        let (Form::Command(arguments, _), Some(_)) = (&self.form, &self.resumed) else {
            return Ok(());
        };
        let Some(last) = identify::text(&arguments.values, "resume") else {
            return Ok(());
        };
        let file = &self.model.source;
        if file.path().ends_with(file_name(last))
            && Checkpoint::of(file).is_some_and(|it| !it.is_resumable)
        {
            let cause = format!("The run of {last} has finished, so there is nothing to resume");
            let next_step = "Give it as --weights instead, to start a new run from it";
            return Err(Error::new(cause, next_step).at(arguments.call().place()));
        }
        Ok(())
    }

    fn size_key(&self) -> &'static str {
        if self.is_yolov7() || self.values.at("img_size").is_some() {
            "img_size"
        } else {
            "imgsz"
        }
    }

    /// Whether the optimizer is chosen by `--adam`, as it was before `--optimizer`.
    fn has_adam_switch(&self) -> bool {
        self.is_yolov7() || self.values.at("adam").is_some()
    }
}

impl Project for AnchorYolo {
    fn trainer(&self) -> &'static Trainer {
        if self.is_yolov7() {
            &descriptor::YOLOV7
        } else {
            &descriptor::YOLOV5
        }
    }

    fn files(&self) -> Vec<Arc<Source>> {
        let model = Some(&self.model.source).filter(|_| !self.model.is_stock);
        let others = [
            self.resumed.as_ref(),
            model,
            self.hyp.source(),
            self.data.as_ref().map(|(file, _)| file),
        ];
        let mut files: Vec<_> = [&self.config]
            .into_iter()
            .chain(others.into_iter().flatten())
            .cloned()
            .collect();
        files.dedup();
        files
    }

    /// YOLOv5 drops the bytes that it cannot decode, and decodes a model as ASCII.
    fn loader(&self, file: &Source) -> Loader {
        let forgiving = Loader {
            legacy: None,
            extensions: &["yaml", "yml"],
            ..Loader::YAML
        };
        match self.form {
            Form::Command(..) if *file == *self.config => Loader::of_script(file),
            _ if self.is_yolov7() => Loader::YAML,
            _ if *file == *self.model.source => Loader {
                utf8_mark: None,
                ..forgiving
            },
            _ => forgiving,
        }
    }

    fn dataset(&self, _: &Settings) -> Option<Location> {
        let (_, data) = self.data.as_ref()?;
        data.location().map(|_| Location::at(&data.path))
    }

    fn devices(&self, _: &Settings) -> Vec<usize> {
        devices(&self.values)
    }

    fn label_rules(&self, _: &Settings) -> Rules {
        if self.is_yolov7() {
            Rules {
                rows: Rows::Yolov7,
                ..Rules::default()
            }
        } else {
            Rules::default()
        }
    }

    fn on_device(&self, settings: &mut Settings, device: &Device) -> Result<Vec<Note>> {
        if self.is_yolov7() {
            return Ok(Vec::new());
        }
        let (mut notes, mut options) = (Vec::new(), Options::resolve(self, settings)?);
        // ultralytics/yolov5 issue 7908.
        if options.release.checks_amp && settings.amp.is_none() && device.name.contains("GTX 16") {
            (settings.amp, options.amp) = (Some(false), false);
            let text = "On GTX 16-series cards the AMP check often fails, and YOLOv5 then trains in single precision. \
                        That is assumed. If your log says that the checks passed, give --amp.";
            notes.push(Note::warning("--amp", text));
        }
        if let Some(share) = options.release.autobatch.filter(|_| options.is_automatic) {
            let (sizes, profile) = (
                [device.capacity.scaled(share), device.available()],
                |batch| schedule::profile(&options, batch, device.chip),
            );
            let batch = autobatch::choose(&TRIALS, sizes, options.runtime(), profile)?
                .unwrap_or(options.batch);
            let text = format!(
                "AutoBatch would choose about {batch} here. It aims at {:.0}% of the whole card, and counts neither \
                 other programs nor the optimizer, the loss, validation or --multi-scale.",
                100.0 * share
            );
            settings.batch = Some(batch);
            notes.push(Note::finding("--batch-size", text));
        }
        Ok(notes)
    }

    fn knobs(&self, settings: &Settings) -> Result<Vec<Knob>> {
        Ok(knobs::list(
            self,
            &Options::resolve(self, settings)?,
            settings,
        ))
    }

    fn given(&self, knob: &Knob) -> Option<Given> {
        let key = flags::key_of(knob.key);
        let in_file = |source: &Source, root: &crate::config::yaml::Node| {
            Some(source.place(root.get(&key)?.span.start))
        };
        let place = match &*key {
            "" | "nc" | "cudnn.benchmark" => return None,
            "loss_ota" => self
                .hyp
                .source()
                .and_then(|source| in_file(source, &self.hyp.root)),
            _ => self.values.at(&key).and_then(|value| value.origin.place()),
        };
        let is_flag =
            matches!(self.form, Form::Command(..)) && self.resumed.is_none() && key != "loss_ota";
        Some(place.map_or(
            Given::Default,
            if is_flag { Given::Command } else { Given::File },
        ))
    }

    fn place_of_layer(&self, layer: &str) -> Option<Place> {
        self.model.place_of(layer)
    }

    fn run(&self, settings: &Settings, chip: Chip) -> Result<Run> {
        self.check_script()?;
        let options = Options::resolve(self, settings)?;
        let (timeline, parameters) = schedule::replay(&options, chip)?;
        Ok(Run {
            model: options.model.name.clone(),
            parameters,
            classes: Some(options.scale.classes),
            batch: options.batch,
            input_size: options.largest_input(),
            runtime: options.runtime(),
            timeline,
            notes: notes::list(self, settings, &options),
            crowding: Some(options.crowding),
        })
    }

    fn rewrite(&self, settings: &Settings, output: &Path) -> Result<Rewrite> {
        write::rewrite(self, settings, output)
    }
}
