//! Lays the user's settings over the run's arguments, in the trainer's own keys.

use std::collections::BTreeMap;

use super::identify::text;
use super::{AnchorYolo, Form, flags, hyp, stem};
use crate::call::{PRELUDE, PROCESSES, devices};
use crate::config::{Data, Shape, Value, yaml};
use crate::error::{Error, Result};
use crate::trainers::common::gpu_list;
use crate::trainers::yolo::model::Model;
use crate::trainers::{LARGEST_BATCH, LARGEST_SIDE, MOST_GPUS, Settings};

pub(super) const BENCHMARK: &str = "cudnn.benchmark";
pub(super) const DEFAULT_BATCH: u32 = 16;
pub(super) const DEFAULT_SIDE: u32 = 640;

/// The flags that `--set` takes, beside the size and the optimizer.
const SWITCHES: [&str; 6] = [
    "multi_scale",
    "rect",
    "quad",
    "single_cls",
    "sync_bn",
    "noautoanchor",
];
const OTHERS: [&str; 7] = [
    "batch_size",
    "freeze",
    "epochs",
    "nc",
    "depth_multiple",
    "width_multiple",
    BENCHMARK,
];

pub(super) struct Overlay<'a> {
    /// What the run's arguments would be.
    pub values: Value,
    /// The hyperparameters that were set.
    pub hyp: BTreeMap<String, f64>,
    pub model: &'a Model,
    /// Per GPU. `None` leaves it to AutoBatch.
    pub batch: Option<u32>,
    pub gpus: u32,
    /// Whether one process drives all the GPUs, through `DataParallel`.
    pub is_one_process: bool,
    /// Training, then validation, before rounding.
    pub sides: [u32; 2],
}

impl<'a> Overlay<'a> {
    pub fn new(project: &'a AnchorYolo, settings: &Settings) -> Result<Self> {
        let (values, model, sides) = (project.values.clone(), &project.model, [DEFAULT_SIDE; 2]);
        let mut overlay = Self {
            values,
            hyp: BTreeMap::new(),
            model,
            batch: None,
            gpus: 1,
            is_one_process: false,
            sides,
        };
        settings
            .set
            .iter()
            .try_for_each(|(key, text)| overlay.take(project, key, text))?;
        overlay.share_batch(project, settings)?;
        overlay.resize(project, settings)?;
        Ok(overlay)
    }

    fn put(&mut self, key: &str, value: impl Into<Value>) -> Result<()> {
        self.values = self.values.with(key, value.into())?;
        Ok(())
    }

    /// One `--set`.
    fn take(&mut self, project: &'a AnchorYolo, given: &str, text: &str) -> Result<()> {
        let key = flags::key_of(given);
        let dialect = project.model.dialect;
        let has_masks = project.script().starts_with("segment");
        let optimizer = if project.has_adam_switch() {
            "adam"
        } else {
            "optimizer"
        };
        let value = typed(&key, text)?;
        let node = value.node().get(&key)?;
        match &*key {
            "img_size" | "imgsz" | "img" => self.put(project.size_key(), node.value().clone()),
            "model" => self.choose(project, text),
            "optimizer" if key == optimizer => self.put(&key, node.value().clone()),
            "test_size" if project.variant().has_test_size => self.put(&key, node.value().clone()),
            "mask_ratio" if has_masks => self.put(&key, node.value().clone()),
            BENCHMARK => self.put("benchmark", Data::Bool(node.as_number()? != 0.0)),
            key if SWITCHES.contains(&key)
                || key == optimizer
                || (key == "no_overlap" && has_masks) =>
            {
                self.put(key, Data::Bool(node.as_number()? != 0.0))
            }
            "freeze" if !node.is_list() => self.put_numbers(&key, &[node.as_whole()? as u32]),
            "batch_size" if self.values.at("total_batch_size").is_some() => {
                self.put("total_batch_size", node.value().clone())
            }
            key if OTHERS.contains(&key) => self.put(key, node.value().clone()),
            key if hyp::is_key(dialect, key) => {
                let number =
                    Some(node.as_number()?).filter(|number| (0.0..=100.0).contains(number));
                self.hyp.insert(
                    key.into(),
                    number.ok_or_else(|| node.error("is out of range", "Give 0 to 100"))?,
                );
                Ok(())
            }
            _ => {
                let cause = format!("`{given}` is not a key of this run that vramtune knows");
                let keys = [
                    &[project.size_key(), optimizer, "model"],
                    &SWITCHES[..],
                    &OTHERS,
                ]
                .concat()
                .join(", ");
                Err(Error::new(
                    cause,
                    format!("Use {keys} or a key of the hyp file"),
                ))
            }
        }
    }

    /// Another stock model, with its own pretrained weights.
    fn choose(&mut self, project: &'a AnchorYolo, wanted: &str) -> Result<()> {
        let Some((name, model)) = project
            .siblings
            .iter()
            .find(|(name, _)| stem(name) == stem(wanted))
        else {
            let names: Vec<_> = project
                .siblings
                .iter()
                .map(|(name, _)| stem(name))
                .collect();
            let next_step = match names.is_empty() {
                true => {
                    "Only a run that names a stock model and stock weights can change it".into()
                }
                false => format!("Give one of {}", names.join(", ")),
            };
            return Err(Error::new(
                format!("`model` cannot be `{wanted}`"),
                next_step,
            ));
        };
        let (cfg, weights) = (
            text(&project.values, "cfg"),
            text(&project.values, "weights"),
        );
        if name == cfg.or(weights).unwrap_or(super::open::DEFAULT_WEIGHTS) {
            return Ok(());
        }
        let unknown = || {
            Err(Error::new(
                format!("`{name}` is not a stock model"),
                "Choose another",
            ))
        };
        self.model = model
            .get_or_init(|| Model::stock(name, project.model.dialect).unwrap_or_else(unknown))
            .as_ref()
            .map_err(Error::clone)?;
        match cfg {
            None => self.put("weights", Value::text(name)),
            Some(_) if weights.is_none() && project.values.at("weights").is_some() => {
                self.put("cfg", Value::text(name))
            }
            Some(_) => {
                self.put("cfg", Value::text(name))?;
                self.put("weights", Value::text(&format!("{}.pt", stem(name))))
            }
        }
    }

    /// The batch is the total over all GPUs. Only YOLOv7's opt.yaml divides it, and keeps the total beside it.
    fn share_batch(&mut self, project: &AnchorYolo, settings: &Settings) -> Result<()> {
        let values = self.values.clone();
        let root = values.node();
        let count = |key| {
            root.find(key)?
                .map(|node| Ok(node.as_whole_in(1..=MOST_GPUS.into())? as u32))
                .transpose()
        };
        let is_divided = values.at("total_batch_size").is_some();
        let listed =
            Some(devices(&values).len().min(MOST_GPUS as usize) as u32).filter(|&count| count > 0);
        let processes: Option<u32> = match settings.gpus {
            Some(gpus) => Some(gpus),
            None => count(PROCESSES)?.or(count("world_size")?.filter(|&size| size > 1)),
        };
        // YOLOv5 does not record how it was launched, and its guide says to use torchrun.
        let is_known = is_divided || matches!(project.form, Form::Command(..));
        (self.gpus, self.is_one_process) = (
            processes.or(listed).unwrap_or(1),
            processes.is_none() && is_known,
        );

        let key = if is_divided {
            "total_batch_size"
        } else {
            "batch_size"
        };
        self.batch = match settings.batch {
            Some(batch) => Some(batch),
            None => match root.find(key)? {
                None => Some((DEFAULT_BATCH / self.gpus).max(1)),
                Some(node)
                    if project.variant().has_autobatch()
                        && self.gpus == 1
                        && node.as_integer() == Ok(-1) =>
                {
                    None
                }
                Some(node) => {
                    let total = node.as_whole_in(1..=LARGEST_BATCH.into())? as u32;
                    if !total.is_multiple_of(self.gpus) {
                        let cause =
                            format!("of {total} cannot be shared between {} GPUs", self.gpus);
                        return Err(node.error(cause, "Give a multiple of the GPU count"));
                    }
                    Some(total / self.gpus)
                }
            },
        };
        let whole = |number: u32| Data::Int(number.into());
        if let Some(batch) = self.batch {
            self.put(key, whole(batch * self.gpus))?;
            if is_divided {
                self.put(
                    "batch_size",
                    whole(if self.is_one_process {
                        batch * self.gpus
                    } else {
                        batch
                    }),
                )?;
            }
        }
        let Some(gpus) = settings.gpus else {
            return Ok(());
        };
        if matches!(project.form, Form::Command(..)) {
            if gpus > 1 || values.at(PROCESSES).is_some() {
                self.put(PROCESSES, whole(gpus))?;
            }
        } else if is_divided {
            self.put("world_size", whole(gpus))?;
        }
        if gpus != listed.unwrap_or(1)
            && (listed.is_some() || matches!(project.form, Form::Saved(_)))
        {
            self.put("device", Data::Text(gpu_list(gpus).into()))?;
        }
        Ok(())
    }

    fn resize(&mut self, project: &AnchorYolo, settings: &Settings) -> Result<()> {
        let (key, values) = (project.size_key(), self.values.clone());
        let root = values.node();
        let name = project.variant().descriptor.name;
        let side =
            |node: &crate::config::Node| Ok(node.as_whole_in(1..=LARGEST_SIDE.into())? as u32);
        let read = || -> Result<Vec<u32>> {
            let Some(node) = root.find(key)? else {
                return Ok(Vec::new());
            };
            let sides: Vec<u32> = node.one_or_many().iter().map(side).collect::<Result<_>>()?;
            let is_legal = (1..=2).contains(&sides.len());
            is_legal.then_some(sides).ok_or_else(|| {
                node.error(
                    "is not one or two sides",
                    "Give training's, then validation's",
                )
            })
        };
        // A side that cannot be known does not matter once the user gives one.
        let given = read().or_else(|error| {
            settings
                .size
                .or(settings.input)
                .map(|_| Vec::new())
                .ok_or(error)
        })?;
        let before =
            [given.first(), given.last()].map(|side| side.copied().unwrap_or(DEFAULT_SIDE));
        self.sides = before;
        if let Some(size) = settings.size {
            if size.width != size.height {
                let next_step = "Give one side, or try a fixed shape with --input";
                return Err(Error::new(
                    format!("{name} trains on squares, not on {size}"),
                    next_step,
                ));
            }
            let side = size.width.next_multiple_of(self.model.stride);
            self.sides = [
                side,
                if before[0] == before[1] {
                    side
                } else {
                    before[1]
                },
            ];
        }
        if let Some(node) = root.find("test_size")? {
            self.sides[1] = side(&node)?;
        }
        if self.sides == before && !given.is_empty() {
            return Ok(());
        }
        let sides = self.sides;
        let is_single =
            sides[0] == sides[1] && (given.len() == 1 || (given.is_empty() && key == "imgsz"));
        self.put_numbers(key, &sides[..if is_single { 1 } else { 2 }])
    }

    /// As a list, unless the trainer keeps one number there.
    fn put_numbers(&mut self, key: &str, numbers: &[u32]) -> Result<()> {
        let is_plain = self
            .values
            .at(key)
            .map_or(key == "imgsz", |old| old.items().is_none());
        let items = numbers
            .iter()
            .map(|&number| Value::from(Data::Int(number.into())));
        match numbers {
            &[number] if is_plain => self.put(key, Data::Int(number.into())),
            _ => self.put(key, Data::Sequence(Shape::List, items.collect())),
        }
    }

    /// Whether `cudnn.benchmark` was set, here or by a command that vramtune wrote.
    pub fn benchmark(&self) -> Option<bool> {
        let set = self
            .values
            .at("benchmark")
            .and_then(|value| value.data.truth());
        set.or(has_prelude(&self.values).then_some(false))
    }
}

/// Whether the command starts the script with `cudnn.benchmark` off.
pub(super) fn has_prelude(values: &Value) -> bool {
    text(values, PRELUDE).is_some_and(|code| code.contains("init_torch_seeds"))
}

/// A dict of `key` alone, so that errors name it. Several words, apart by spaces or commas, are a list.
fn typed(key: &str, text: &str) -> Result<Value> {
    let word = |word: &str| match (word.parse(), yaml::Value::plain(word)) {
        (Ok(whole), _) => Data::Int(whole),
        (_, yaml::Value::Bool(flag)) => Data::Bool(flag),
        _ => word
            .parse()
            .map_or_else(|_| Data::Text(word.into()), Data::Float),
    };
    let words = text
        .split([' ', ',', '[', ']'])
        .filter(|word| !word.is_empty());
    let mut items: Vec<Value> = words.map(|text| word(text).into()).collect();
    let value = if items.len() == 1 {
        items.remove(0)
    } else {
        Data::Sequence(Shape::List, items.into()).into()
    };
    Value::from(Data::None).with(key, value)
}
