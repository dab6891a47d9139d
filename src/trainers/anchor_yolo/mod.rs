//! The trainers of ultralytics/yolov5 at 5081342 (`train.py`, `segment/train.py`) and of its fork WongKinYiu/yolov7
//! at a207844 (`train.py`, `train_aux.py`).

pub(super) mod descriptor;
mod flags;
mod hyp;
mod identify;
mod knobs;
mod logs;
mod notes;
mod open;
mod options;
mod overlay;
mod release;
mod resolved;
mod schedule;
mod variant;
mod write;

use std::sync::{Arc, OnceLock};

use self::hyp::Hyp;
use self::options::Options;
use self::resolved::ResolvedAnchorYolo;
use self::variant::Variant;
use super::yolo::autobatch;
use super::yolo::model::Model;
use super::{Devices, Given, Knob, Note, Opened, Project, Resolved, Settings, Trainer};
use crate::call::{Arguments, Call, devices};
use crate::config::checkpoint::Checkpoint;
use crate::config::{Source, Value};
use crate::dataset::{DataFile, Location, Rules};
use crate::device::Device;
use crate::error::{Error, Place, Result};
use crate::models::yolo::HeadKind;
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

pub(super) fn take(call: &Call, companions: &[Arc<Source>]) -> Opened {
    let open = |glance| {
        let project = open::call(call, &glance, companions)?;
        project.check_resumable()?;
        Ok(Box::new(project) as _)
    };
    Some(identify::glance(call)?.and_then(open))
}

pub(super) fn recognise(config: &Arc<Source>, companions: &[Arc<Source>]) -> Opened {
    if let Some(dialect) = open::dialect(config) {
        return Some(open::file(config, dialect, companions).map(|project| Box::new(project) as _));
    }
    if hyp::is_hyp(config) && companions.is_empty() {
        return Some(Err(Error::new(
            "This is a hyp file, which holds no network",
            "Open the model's .yaml first, or give both files together",
        )));
    }
    None
}

fn stem(path: &str) -> &str {
    file_name(path)
        .rsplit_once('.')
        .map_or(file_name(path), |(stem, _)| stem)
}

impl AnchorYolo {
    fn variant(&self) -> &'static Variant {
        Variant::of(self.model.dialect)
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
            && Checkpoint::of(file).is_some_and(|checkpoint| !checkpoint.is_resumable)
        {
            let cause = format!("The run of {last} has finished, so there is nothing to resume");
            let next_step = "Give it as --weights instead, to start a new run from it";
            return Err(Error::new(cause, next_step).at(arguments.call().place()));
        }
        Ok(())
    }

    fn place_in_hyp(&self, key: &str) -> Option<Place> {
        let offset = self.hyp.root.get(key)?.origin.span().start;
        Some(self.hyp.source()?.place(offset))
    }

    /// Early releases of YOLOv5 saved it as `img_size`.
    fn size_key(&self) -> &'static str {
        if self.values.at("img_size").is_some() {
            "img_size"
        } else {
            self.variant().size_key
        }
    }

    /// Whether the optimizer is chosen by `--adam`, as it was before `--optimizer`.
    fn has_adam_switch(&self) -> bool {
        self.variant().has_adam_switch || self.values.at("adam").is_some()
    }
}

impl Project for AnchorYolo {
    fn trainer(&self) -> &'static Trainer {
        self.variant().descriptor
    }

    fn files(&self) -> Vec<Arc<Source>> {
        let mut files = vec![self.config.clone()];
        files.extend(self.resumed.clone());
        if !self.model.is_stock {
            files.push(self.model.source.clone());
        }
        files.extend(self.hyp.source().cloned());
        if let Some((file, _)) = &self.data {
            files.push(file.clone());
        }
        files.dedup();
        files
    }

    fn resolve(&self, settings: &Settings) -> Result<Box<dyn Resolved + '_>> {
        Ok(Box::new(ResolvedAnchorYolo::new(self, settings)?))
    }

    fn dataset(&self, _: &Settings) -> Option<Location> {
        let (_, data) = self.data.as_ref()?;
        data.location()?;
        Some(Location::at(&data.path))
    }

    /// `select_device` writes `--device` over `CUDA_VISIBLE_DEVICES`.
    fn devices(&self, _: &Settings) -> Devices {
        Devices::among_all(devices(&self.values))
    }

    fn label_rules(&self, _: &Settings) -> Rules {
        Rules {
            rows: self.variant().label_rows,
            ..Rules::default()
        }
    }

    fn on_device(&self, settings: &mut Settings, device: &Device) -> Result<Vec<Note>> {
        if !self.variant().looks_at_card() {
            return Ok(Vec::new());
        }
        let mut notes = Vec::new();
        let mut options = Options::resolve(self, settings)?;
        // ultralytics/yolov5 issue 7908.
        if options.release.checks_amp && settings.amp.is_none() && device.name.contains("GTX 16") {
            settings.amp = Some(false);
            options.amp = false;
            let text = "On GTX 16-series cards the AMP check often fails, and YOLOv5 then trains in single precision. \
                        That is assumed. If your log says that the checks passed, give --amp.";
            notes.push(Note::warning("--amp", text));
        }
        if options.is_automatic
            && let Some(share) = options.release.autobatch
        {
            let sizes = [device.capacity.scaled(share), device.available()];
            let profile = |batch| schedule::profile(&options, batch, device.chip);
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

    fn given(&self, knob: &Knob) -> Option<Given> {
        let key = flags::key_of(knob.key);
        let given = match &*key {
            "" | "nc" | "cudnn.benchmark" => return None,
            "loss_ota" => self.place_in_hyp(&key).map(Given::File),
            _ => {
                let place = self.values.at(&key).and_then(|value| value.origin.place());
                if matches!(self.form, Form::Command(..)) && self.resumed.is_none() {
                    place.map(Given::Command)
                } else {
                    place.map(Given::File)
                }
            }
        };
        Some(given.unwrap_or(Given::Default))
    }

    fn place_of_layer(&self, layer: &str) -> Option<Place> {
        self.model.place_of(layer)
    }
}
