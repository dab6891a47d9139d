//! The trainer's defaults, the files and the user's settings, resolved into what one run uses.

use std::collections::BTreeMap;

use super::identify::text;
use super::overlay::{DEFAULT_BATCH, Overlay};
use super::release::Release;
use super::variant::Variant;
use super::{AnchorYolo, flags};
use crate::config::{Node, Value};
use crate::error::{Error, Result};
use crate::memory::{Runtime, UpperMargin};
use crate::models::yolo::{Drawing, HeadKind};
use crate::paths::file_name;
use crate::tensor::Algorithm;
use crate::trainers::project::crowding::{Crowding, Length, Loading};
use crate::trainers::yolo::ASSUMED_TORCH;
use crate::trainers::yolo::data::{Shapes, fitted, known_dataset, stock_classes};
use crate::trainers::yolo::model::{Model, Scale};
use crate::trainers::{Density, Part, Settings, Size};
use crate::version::TorchVersion;

/// `nbs`: gradients accumulate until about this many images have been seen.
pub(super) const NOMINAL_BATCH: f64 = 64.0;
/// COCO has 7.3 objects an image, and the default mosaics and mixup multiply that by 1.9.
const MEAN_OBJECTS: [f64; 2] = [7.3, 14.0];
pub(super) const OPTIMIZERS: [(&str, Algorithm); 3] = [
    ("SGD", Algorithm::Sgd),
    ("Adam", Algorithm::Adam),
    ("AdamW", Algorithm::AdamW),
];

pub(super) struct Options<'a> {
    /// What the run's arguments would be.
    pub values: Value,
    pub model: &'a Model,
    pub variant: &'static Variant,
    pub release: Release,
    /// Per GPU.
    pub batch: u32,
    /// Whether AutoBatch will replace `batch`.
    pub is_automatic: bool,
    pub gpus: u32,
    /// The GPUs that this one process drives.
    pub replicas: u32,
    /// Both are multiples of `stride`. They are square, except for `--input`.
    pub size: Size,
    pub test_size: Size,
    /// The largest batch that the loader makes for training, and for validation.
    train_input: Size,
    pub test_input: Size,
    pub stride: u32,
    pub multi_scale: bool,
    pub quad: bool,
    pub plots: bool,
    pub amp: bool,
    pub optimizer: Algorithm,
    pub benchmark: bool,
    /// As `--freeze` takes it: a count, or several layers' numbers.
    pub freeze: Vec<u32>,
    pub scale: Scale,
    /// Whether the class count was read or given.
    pub knows_classes: bool,
    pub ota: bool,
    pub anchor_t: f64,
    pub autoanchor: bool,
    pub focal: bool,
    pub masks: Option<Drawing>,
    /// The hyperparameters that were set.
    pub hyp: BTreeMap<String, f64>,
    pub crowding: Crowding,
    pub torch: TorchVersion,
    pub part: Option<Part>,
}

impl<'a> Options<'a> {
    pub fn resolve(project: &'a AnchorYolo, settings: &Settings) -> Result<Self> {
        let overlay = Overlay::new(project, settings)?;
        let (model, root, gpus, stride) = (
            overlay.model,
            overlay.values.node(),
            overlay.gpus,
            overlay.model.stride,
        );
        let (on, release) = (|key| root.flag_or(key, false), release(project, settings)?);
        let hyp = |key: &str| {
            overlay
                .hyp
                .get(key)
                .copied()
                .or_else(|| project.hyp.number(key))
        };
        let (batch, is_auxiliary) = (
            overlay.batch.unwrap_or(DEFAULT_BATCH),
            model.head == HeadKind::IAuxDetect,
        );

        let least = project.variant().fewest_strides * stride;
        let [size, test_size] = overlay.sides.map(|side| {
            let Size { width, height } = settings.input.unwrap_or(Size::square(side.max(least)));
            Size {
                width: width.next_multiple_of(stride),
                height: height.next_multiple_of(stride),
            }
        });
        let classes = classes(project, settings, &root)?;
        let known = known_dataset(text(root.value(), "data"), classes);
        let shapes = if settings.input.is_some() {
            Shapes::default()
        } else {
            Shapes::of(settings, known)
        };
        let (rect, quad) = (on("rect")?, on("quad")? && settings.input.is_none());
        let train_input = rectangle(if rect { &shapes.train } else { &[] }, size, stride, 0);
        if quad && batch < 4 {
            return Err(Error::new(
                "--quad joins four images, and the batch has fewer",
                "Raise the batch to 4",
            ));
        }

        let freeze = root.find("freeze")?.map(|node| {
            node.one_or_many()
                .iter()
                .map(Node::as_whole)
                .collect::<Result<Vec<_>>>()
        });
        let freeze: Vec<u32> = freeze
            .transpose()?
            .unwrap_or(vec![0])
            .into_iter()
            .map(|layer| layer as u32)
            .collect();
        if is_auxiliary && freeze != [0] {
            let cause =
                "A model with auxiliary heads trains with train_aux.py, which cannot freeze layers";
            return Err(Error::new(cause, "Leave `freeze` out"));
        }

        let stock = text(root.value(), "data")
            .map(file_name)
            .and_then(stock_classes);
        let multiple = |key, least: f64, own: f64| match root.find(key)? {
            Some(node) => Some(node.as_number()?)
                .filter(|value| (least..=100.0).contains(value))
                .ok_or_else(|| node.error("is out of range", format!("Give {least} to 100"))),
            None => Ok(own),
        };
        let anchors = hyp("anchors").filter(|&count| count > 0.0);
        let scale = Scale {
            classes: classes.or(stock).unwrap_or(project.model.scale.classes),
            depth_multiple: multiple("depth_multiple", 0.0, model.scale.depth_multiple)?,
            width_multiple: multiple("width_multiple", 0.001, model.scale.width_multiple)?,
            anchors: anchors
                .map(|count| count.round_ties_even().clamp(1.0, 100.0) as usize)
                .or(model.scale.anchors),
            ..model.scale
        };

        // Rectangular batches have no mosaics, and mixup joins only those.
        let augmenting = |key: &str| {
            if rect && key == "mosaic" {
                Some(0.0)
            } else {
                hyp(key)
            }
        };
        let augmentation = (project.variant().augmentation)(&augmenting);
        let epochs = root
            .positive("epochs")
            .unwrap_or(project.variant().default_epochs);
        let mean = MEAN_OBJECTS[usize::from(augmentation.mosaic > 0.0)];
        let density = Density::exponential(mean, augmentation.most_files()).on(known);
        let crowding = Crowding::new(settings, density).loaded(
            settings,
            Loading {
                augmentation,
                batch,
                length: Length::Epochs(epochs),
            },
        );
        let drawing = || {
            Ok::<_, Error>(Drawing {
                ratio: root.positive_or("mask_ratio", 4)?,
                overlap: !on("no_overlap")?,
            })
        };

        let options = Self {
            values: overlay.values.clone(),
            model,
            variant: project.variant(),
            release,
            batch,
            is_automatic: overlay.batch.is_none(),
            gpus,
            replicas: if overlay.is_one_process { gpus } else { 1 },
            size,
            test_size,
            train_input,
            test_input: rectangle(&shapes.validation, test_size, stride, stride / 2),
            stride,
            multi_scale: on("multi_scale")? && settings.input.is_none(),
            quad,
            plots: !on("noplots")? && !on("evolve")?,
            amp: settings.amp.unwrap_or(true),
            optimizer: optimizer(&root)?,
            benchmark: overlay.benchmark().unwrap_or(release.searches),
            freeze,
            scale,
            knows_classes: classes.is_some(),
            ota: project.variant().has_ota
                && (is_auxiliary || hyp("loss_ota").is_none_or(|value| value == 1.0)),
            anchor_t: hyp("anchor_t").unwrap_or(4.0),
            autoanchor: !on("noautoanchor")?,
            focal: hyp("fl_gamma").is_some_and(|gamma| gamma > 0.0),
            masks: (model.head == HeadKind::Segment)
                .then(drawing)
                .transpose()?,
            hyp: overlay.hyp.clone(),
            crowding,
            torch: settings.torch.unwrap_or(ASSUMED_TORCH),
            part: settings.phase,
        };
        if (0..model.layer_count()).all(|layer| options.is_frozen(layer)) {
            let next_step = format!("Freeze fewer than all {} layers", model.layer_count());
            return Err(Error::new("`freeze` leaves nothing to train", next_step));
        }
        Ok(options)
    }

    pub fn runtime(&self) -> Runtime {
        Runtime::PyTorch {
            version: self.torch,
            benchmark: self.benchmark,
            processes: self.gpus,
            upper_margin: UpperMargin(17),
        }
    }

    pub fn total_batch(&self) -> u32 {
        self.batch * self.gpus
    }

    pub fn validation_batch(&self) -> u32 {
        2 * self.batch * self.replicas
    }

    /// Whether gradients are kept from one batch to the next.
    pub fn accumulates(&self) -> bool {
        (NOMINAL_BATCH / f64::from(self.total_batch())).round() > 1.0
    }

    pub fn is_frozen(&self, layer: usize) -> bool {
        match self.freeze[..] {
            [count] => layer < count as usize,
            _ => self.freeze.contains(&(layer as u32)),
        }
    }

    /// As it reaches the GPU.
    pub fn loaded_size(&self) -> Size {
        let tiles = if self.quad { 2 } else { 1 };
        Size {
            width: tiles * self.train_input.width,
            height: tiles * self.train_input.height,
        }
    }

    /// `--multi-scale` draws a long side below 1.5 times the size plus one stride, and rounds it down.
    pub fn largest_input(&self) -> Size {
        let (loaded, long) = (
            self.loaded_size(),
            (self.size.width * 3 / 2).next_multiple_of(self.stride),
        );
        if !self.multi_scale {
            return loaded;
        }
        let scaled = |side: u32| {
            (u64::from(side) * u64::from(long)).div_ceil(loaded.width.max(loaded.height).into())
                as u32
        };
        [loaded.width, loaded.height]
            .map(|side| scaled(side).next_multiple_of(self.stride))
            .into()
    }
}

/// The largest batch of images that are sorted by shape, with `pad` pixels more. Square ones are the worst case.
fn rectangle(shapes: &[[u32; 2]], size: Size, stride: u32, pad: u32) -> Size {
    let Size { width, height } = if shapes.is_empty() {
        size
    } else {
        fitted(size.width, shapes)
    };
    [width, height]
        .map(|side| (side + pad).next_multiple_of(stride))
        .into()
}

/// The one that is named; else the newest that has the run's keys.
fn release(project: &AnchorYolo, settings: &Settings) -> Result<Release> {
    let has = |key: &str| project.values.at(key).is_some();
    let is_recorded = has("save_dir") && has("optimizer");
    if let Some(release) = project.variant().forked_from {
        return Ok(release);
    }
    match &settings.trainer_version {
        Some(version) => Release::named(version),
        None if flags::EARLY.into_iter().any(has) => Ok(Release::V5_0),
        None if is_recorded && !has("seed") => Ok(Release::V6_1),
        None => Ok(Release::NEWEST),
    }
}

/// `None` where only the model or the data file's name says.
fn classes(project: &AnchorYolo, settings: &Settings, root: &Node) -> Result<Option<u32>> {
    if root.flag_or("single_cls", false)? {
        return Ok(Some(1));
    }
    let set = root
        .find("nc")?
        .map(|node| node.as_whole_in(1..=1_000_000))
        .transpose()?
        .map(|count| count as u32);
    let in_file = project.data.as_ref().map(|(_, data)| data.classes);
    Ok(settings
        .classes
        .or(set)
        .or(settings.classes_in_data(in_file, project.model.scale.classes)))
}

fn optimizer(root: &Node) -> Result<Algorithm> {
    let Some(node) = root.find("optimizer")? else {
        return Ok(if root.flag_or("adam", false)? {
            Algorithm::Adam
        } else {
            Algorithm::Sgd
        });
    };
    let known = OPTIMIZERS
        .into_iter()
        .find(|(name, _)| node.as_text() == Ok(name));
    let refusal = || {
        node.error(
            format!("cannot be {}", node.value().summary()),
            "Give SGD, Adam or AdamW",
        )
    };
    known.map(|(_, algorithm)| algorithm).ok_or_else(refusal)
}
