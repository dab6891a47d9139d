//! The arguments, the files and the user's settings, resolved into what one run uses.

use std::sync::Arc;

use super::arguments::{AMP_CHECK, Arguments};
use super::{Ultralytics, releases};
use crate::call::PROCESSES;
use crate::config::{Data, Node};
use crate::dataset::{Augmentation, DataFile, Known};
use crate::device::Os;
use crate::error::{Error, Result};
use crate::memory::{Runtime, UpperMargin};
use crate::models::yolo::{Detections, HeadKind, MaskFormat, Task};
use crate::paths::file_name;
use crate::tensor::Algorithm;
use crate::trainers::project::crowding::{Crowding, Length, Loading};
use crate::trainers::yolo::ASSUMED_TORCH;
use crate::trainers::yolo::data::{Shapes, fitted, known_dataset, stock_classes};
use crate::trainers::yolo::model::{Model, Scale};
use crate::trainers::{Density, LARGEST_BATCH, LARGEST_SIDE, MOST_GPUS, Part, Settings, Size};
use crate::version::{TorchVersion, Version};

pub(super) const DEFAULT_BATCH: u32 = 16;
/// The share of the card that `batch=-1` aims at.
const DEFAULT_SHARE: f64 = 0.6;
/// COCO has 7.3 objects an image, and the default mosaic multiplies that by 1.7.
const DEFAULT_MEAN_OBJECTS: f64 = 12.0;
const DEFAULT_MAX_DET: u64 = 300;
/// `optimizer=auto` takes AdamW for runs of up to this many updates.
const SHORT_RUN: u64 = 10_000;

#[derive(Clone)]
pub(super) struct Options {
    pub arguments: Arguments,
    pub model: Arc<Model>,
    pub data: Option<Arc<DataFile>>,
    pub scale: Scale,
    pub knows_classes: bool,
    /// Per GPU.
    pub batch: u32,
    /// The share of the card that AutoBatch aims at, where the batch is left to it.
    pub share: Option<f64>,
    pub gpus: u32,
    /// `imgsz` before and after rounding.
    pub asked_side: u32,
    pub side: u32,
    /// What the loader gives, what the network gets at most, and what it gets in validation.
    pub input: Size,
    pub largest_input: Size,
    pub validation_input: Size,
    /// The share by which sizes vary, either way.
    pub multi_scale: f64,
    pub amp: bool,
    pub amp_check_fails: bool,
    pub channels_last: bool,
    pub deterministic: bool,
    pub plots: bool,
    pub optimizer: &'static str,
    pub freeze: Vec<usize>,
    pub nbs: u64,
    pub masks: MaskFormat,
    pub detections: Detections,
    /// The key that makes validation draw masks at full size.
    pub saves_masks: Option<&'static str>,
    pub crowding: Crowding,
    pub release: Version,
    pub torch: TorchVersion,
    pub part: Option<Part>,
}

impl Options {
    pub fn resolve(project: &Ultralytics, settings: &Settings) -> Result<Self> {
        let arguments = Arguments::gather(project, settings)?;
        let (args, model, data) = (
            arguments.node(),
            arguments.found.model.clone(),
            arguments.data.clone(),
        );
        let saved_by = arguments
            .found
            .version
            .as_deref()
            .filter(|_| project.bare.is_some() || arguments.resumes);
        let release = match &settings.trainer_version {
            Some(version) => releases::parse(version)?,
            None => saved_by
                .and_then(|version| releases::parse(version).ok())
                .unwrap_or(releases::NEWEST),
        };
        let gpus = settings.gpus.map_or_else(|| devices(&args), Ok)?;
        let (batch, share) = settings
            .batch
            .map_or_else(|| batch(&args, gpus), |batch| Ok((batch, None)))?;

        let asked_side = match settings.size.or(settings.input) {
            Some(size) => size.width.max(size.height),
            None => side(&args, model.task)?,
        };
        let (side, stride) = (asked_side.next_multiple_of(model.stride), model.stride);
        let is_fixed = model.task == Task::Classify || settings.input.is_some();
        let multi_scale = if is_fixed || release < releases::MULTI_SCALE {
            0.0
        } else {
            multi_scale(&args, release)?
        };
        // `BaseTrainer.train` turns `rect` off on several GPUs.
        let rect = args.flag_or("rect", false)? && model.head == HeadKind::Free && gpus == 1;
        let labels = settings.labels.as_deref();
        let classes = classes(&arguments, settings, release)?;
        let known = known_dataset(arguments.text("data"), classes);
        let shapes = Shapes::of(settings, known);
        let padded = |size: Size| {
            Size::from(<[u32; 2]>::from(size).map(|side| side.next_multiple_of(stride)))
        };
        let input = padded(
            settings
                .input
                .unwrap_or(fitted(side, if rect { &shapes.train } else { &[] })),
        );
        // A side is drawn below the largest plus one stride, and rounded down.
        let largest_side =
            ((f64::from(side) * (1.0 + multi_scale)) as u32).next_multiple_of(stride);
        let grown =
            |part: u32| (u64::from(part) * u64::from(largest_side)).div_ceil(side.into()) as u32;
        let largest_input = padded(<[u32; 2]>::from(input).map(grown).into());
        // Validation batches are rectangles, padded by half a stride.
        let shown = settings.input.unwrap_or(fitted(side, &shapes.validation));
        let margin = padded(<[u32; 2]>::from(shown).map(|side| side + stride / 2).into());
        let validation_input = if model.head == HeadKind::Free {
            margin
        } else {
            input
        };

        let mut scale = Scale {
            classes: classes.unwrap_or(model.scale.classes),
            ..model.scale
        };
        scale.keypoints = data
            .as_ref()
            .and_then(|data| data.keypoints)
            .map_or(scale.keypoints, |it| it.map(u64::from));

        let is_pasted = |key: &str| ["mosaic", "mixup", "cutmix"].contains(&key);
        let hyp = |key: &str| {
            if rect && is_pasted(key) {
                Some(0.0)
            } else {
                args.number(key).ok()
            }
        };
        let epochs = args.whole("epochs").unwrap_or(100);
        let loading = Loading {
            augmentation: Augmentation::ultralytics(hyp, batch),
            batch,
            length: Length::Epochs(epochs),
        };
        let crowding = Crowding::new(settings, density(&loading.augmentation, known))
            .loaded(settings, loading);
        let saves_masks = saves_masks(&arguments)?.filter(|_| model.task == Task::Segment);
        let files = labels
            .into_iter()
            .flat_map(|it| &it.validation.as_ref().unwrap_or(&it.train).shapes);
        let largest_file = files
            .map(|&([width, height], _)| [height, width].map(u64::from))
            .max_by_key(|it| it[0] * it[1]);
        let most_labels = crowding.most_in_a_file.max(crowding.validation[1]);
        let detections = Detections {
            max_det: match args.whole_or("max_det", DEFAULT_MAX_DET)? {
                DEFAULT_MAX_DET if release >= releases::RAISES_MAX_DET => {
                    most_labels.max(DEFAULT_MAX_DET)
                }
                max_det => max_det,
            },
            saved_at: saves_masks
                .map(|_| largest_file.unwrap_or([shown.height, shown.width].map(u64::from))),
        };
        let nbs = args.positive_or("nbs", 64)?;
        let updates = crowding.images.map(|images| {
            images_used(&args, images).div_ceil(nbs.max(u64::from(batch * gpus))) * epochs
        });

        let (amp, is_bf16) = match settings.amp {
            Some(amp) => (amp, amp && arguments.text("amp") == Some("bf16")),
            None => {
                let precision = arguments.text("amp");
                (
                    args.flag_or("amp", true)? && precision != Some("fp32"),
                    precision == Some("bf16"),
                )
            }
        };
        let amp_check_fails = !args.flag_or(AMP_CHECK, true)? && !is_bf16;
        let torch = settings.torch.unwrap_or(ASSUMED_TORCH);
        let channels_last = channels_last(&arguments, settings, release, torch)?;
        Ok(Self {
            data,
            scale,
            knows_classes: classes.is_some(),
            batch,
            share,
            gpus,
            asked_side,
            side,
            input,
            largest_input,
            validation_input,
            multi_scale,
            amp,
            amp_check_fails,
            channels_last,
            plots: args.flag_or("plots", true)?,
            deterministic: args.flag_or("deterministic", true)?,
            optimizer: optimizer(&args, release, updates)?,
            freeze: freeze(&args, &model)?,
            nbs,
            masks: MaskFormat {
                overlap: args.flag_or("overlap_mask", true)?,
                ratio: args.positive_or("mask_ratio", 4)?,
            },
            detections,
            saves_masks,
            crowding,
            release,
            torch,
            part: settings.phase,
            model,
            arguments: arguments.clone(),
        })
    }

    pub fn runtime(&self) -> Runtime {
        Runtime::PyTorch {
            version: self.torch,
            benchmark: false,
            processes: self.gpus,
            upper_margin: UpperMargin(11),
        }
    }

    pub fn total_batch(&self) -> u32 {
        self.batch * self.gpus
    }

    /// Whether gradients are kept from one batch to the next.
    pub fn accumulates(&self) -> bool {
        (self.nbs as f64 / f64::from(self.total_batch())).round_ties_even() > 1.0
    }

    pub fn autocasts(&self) -> bool {
        self.amp && !self.amp_check_fails
    }

    pub fn has_labels(&self) -> bool {
        self.model.task != Task::Classify
    }

    pub fn validation_batch(&self) -> u64 {
        u64::from(self.batch) * if self.model.task == Task::Obb { 1 } else { 2 }
    }

    pub fn algorithm(&self) -> Algorithm {
        match self.optimizer {
            "SGD" => Algorithm::Sgd,
            "MuSGD" => Algorithm::MuSgd,
            "RMSprop" => Algorithm::RmsProp,
            "Adam" | "AdamW" if self.release >= releases::FUSED_ADAM && self.torch.0 >= 2 => {
                Algorithm::FusedAdam
            }
            "AdamW" => Algorithm::AdamW,
            _ => Algorithm::Adam,
        }
    }
}

fn density(augmentation: &Augmentation, known: Option<&'static Known>) -> Density {
    if augmentation.mosaic == 0.0 && known.is_some() {
        return Density::uncropped(known, 1);
    }
    let density =
        Density::exponential(DEFAULT_MEAN_OBJECTS, augmentation.most_files().max(4)).on(known);
    if augmentation.mosaic >= 1.0 {
        density.of_mosaics()
    } else {
        density
    }
}

/// `fraction` is a share of the training images or a count of them. In a list, training comes first.
fn images_used(args: &Node, images: u64) -> u64 {
    let given = args.find("fraction").ok().flatten();
    match given.and_then(|node| node.one_or_many().first()?.as_number().ok()) {
        Some(count) if count > 1.0 => images.min(count as u64),
        Some(share) => (images as f64 * share) as u64,
        None => images,
    }
}

fn channels_last(
    arguments: &Arguments,
    settings: &Settings,
    release: Version,
    torch: TorchVersion,
) -> Result<bool> {
    if release < releases::CHANNELS_LAST_OPTION {
        return Ok(false);
    }
    // `Os::Windows` alone does not tell, because it includes WSL2, where Python sees Linux.
    let mut paths = ["model", "data", "save_dir"]
        .into_iter()
        .filter_map(|key| arguments.text(key));
    let is_windows =
        (cfg!(windows) && settings.os != Some(Os::Linux)) || paths.any(|path| path.contains('\\'));
    let is_excepted = is_windows && release >= releases::WINDOWS_STAYS_PLAIN;
    let is_default =
        release >= releases::CHANNELS_LAST && torch >= TorchVersion(1, 11) && !is_excepted;
    arguments.node().flag_or("channels_last", is_default)
}

/// On COCO and LVIS, the last validation turns `save_json` on by itself.
fn saves_masks(arguments: &Arguments) -> Result<Option<&'static str>> {
    let (args, data) = (arguments.node(), arguments.text("data").map(file_name));
    let is_benchmark =
        matches!(data, Some("coco.yaml" | "lvis.yaml")) && args.flag_or("val", true)?;
    if is_benchmark || args.flag_or("save_json", false)? {
        return Ok(Some("save_json"));
    }
    Ok(args.flag_or("save_txt", false)?.then_some("save_txt"))
}

/// The GPUs that `device` lists, or that a launcher starts.
fn devices(args: &Node) -> Result<u32> {
    let count = match args.find("device").ok().flatten() {
        Some(device) if device.is_list() => device.items()?.len(),
        Some(device) => device.as_text().map_or(1, |text| {
            text.split(',').filter(|id| !id.trim().is_empty()).count()
        }),
        None => args.whole(PROCESSES).unwrap_or(1) as usize,
    };
    Ok(count.clamp(1, MOST_GPUS as usize) as u32)
}

/// The batch per GPU, and AutoBatch's share of the card. Several GPUs do without AutoBatch.
fn batch(args: &Node, gpus: u32) -> Result<(u32, Option<f64>)> {
    let Some(node) = args.find("batch")? else {
        return Ok(((DEFAULT_BATCH / gpus).max(1), None));
    };
    let number = node.as_number()?;
    if number < 1.0 {
        return Ok((
            (DEFAULT_BATCH / gpus).max(1),
            Some(if number > 0.0 { number } else { DEFAULT_SHARE }),
        ));
    }
    match node.as_whole_in(1..=LARGEST_BATCH.into())? as u32 / gpus {
        0 => Err(node.error(
            format!("is {number}, too few for {gpus} GPUs"),
            "Give a multiple of the GPU count",
        )),
        batch => Ok((batch, None)),
    }
}

/// Training takes the larger of a pair.
fn side(args: &Node, task: Task) -> Result<u32> {
    let default = if task == Task::Classify { 224 } else { 640 };
    let Some(mut node) = args.find("imgsz")? else {
        return Ok(default);
    };
    let parsed = node
        .as_text()
        .ok()
        .map(super::arguments::parse)
        .filter(|value| !matches!(value.data, Data::Text(_)));
    let keyed = parsed
        .map(|value| args.value().with("imgsz", value))
        .transpose()?;
    if let Some(keyed) = &keyed {
        node = keyed.node().get("imgsz")?;
    }
    let sides = node
        .one_or_many()
        .into_iter()
        .map(|side| side.as_whole_in(1..=LARGEST_SIDE.into()));
    Ok(sides
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .max()
        .map_or(default, |side| side as u32))
}

/// It was a switch for half the size either way, and became the share itself, so that `True` now counts as 1.
/// In between it only made batches smaller.
fn multi_scale(args: &Node, release: Version) -> Result<f64> {
    let Some(node) = args.find("multi_scale")? else {
        return Ok(0.0);
    };
    match node.as_number()? {
        _ if (releases::SCALE_ONLY_SHRINKS..releases::SCALE_IS_SHARE).contains(&release) => Ok(0.0),
        share if share > 0.0 && release < releases::SCALE_IS_SHARE => Ok(0.5),
        share @ 0.0..=1.0 => Ok(share),
        share => Err(node.error(
            format!("is {share}, not a share of the size"),
            "Give a number from 0 to 1",
        )),
    }
}

/// `None` where only the model tells.
fn classes(arguments: &Arguments, settings: &Settings, release: Version) -> Result<Option<u32>> {
    let packaged = arguments.text("data").and_then(stock_classes);
    let is_single =
        arguments.node().flag_or("single_cls", false)? && release >= releases::SINGLE_CLASS_HEAD;
    let in_data = arguments.data.as_ref().map(|data| data.classes);
    let in_labels = settings.classes_in_data(in_data, arguments.found.model.scale.classes);
    Ok(settings
        .classes
        .or(is_single.then_some(1))
        .or(in_labels)
        .or(packaged))
}

/// For a run of unknown length, `auto` is taken to be whichever of its two choices needs more.
fn optimizer(args: &Node, release: Version, updates: Option<u64>) -> Result<&'static str> {
    const NAMES: [&str; 8] = [
        "SGD", "MuSGD", "Adam", "AdamW", "Adamax", "NAdam", "RAdam", "RMSprop",
    ];
    let default = if release >= releases::AUTO_OPTIMIZER {
        "auto"
    } else {
        "SGD"
    };
    let name = args.text_or("optimizer", default)?;
    if name.eq_ignore_ascii_case("auto") {
        return Ok(
            match (
                updates.map(|updates| updates > SHORT_RUN),
                release >= releases::MUON,
            ) {
                (Some(true) | None, true) => "MuSGD",
                (Some(true), false) => "SGD",
                _ => "AdamW",
            },
        );
    }
    let next_step = || format!("Give auto or one of {}", NAMES.join(", "));
    let known = NAMES
        .into_iter()
        .find(|known| known.eq_ignore_ascii_case(name));
    known.map_or_else(
        || {
            Err(args
                .get("optimizer")?
                .error(format!("cannot be {name}"), next_step()))
        },
        Ok,
    )
}

/// A count of layers, or their numbers.
fn freeze(args: &Node, model: &Model) -> Result<Vec<usize>> {
    let Some(node) = args.find("freeze")? else {
        return Ok(Vec::new());
    };
    let listed = if node.is_list() {
        Some(node.each(Node::as_integer)?)
    } else {
        None
    };
    let count = if listed.is_none() {
        node.as_integer()?
    } else {
        0
    };
    let is_frozen = |&layer: &usize| {
        listed
            .as_ref()
            .map_or((layer as i64) < count, |it| it.contains(&(layer as i64)))
    };
    let frozen: Vec<_> = (0..model.layer_count()).filter(is_frozen).collect();
    if frozen.len() == model.layer_count() {
        let next_step = format!("Freeze fewer than all {} layers", frozen.len());
        return Err(Error::new("`freeze` leaves nothing to train", next_step));
    }
    Ok(frozen)
}
