//! A YOLO model file, by the rules of `parse_model` in YOLOv5, YOLOv7 or Ultralytics.

mod arguments;
mod dialect;
mod file;
mod heads;
mod names;
mod stock;

use std::sync::Arc;

pub use self::dialect::dialect_of;
use self::file::File;
use self::heads::Described;
pub use self::names::unified;
pub use self::stock::{dialect_by_name, one_of, siblings, stock_file};
use crate::config::checkpoint::Checkpoint;
use crate::config::yaml::Node;
use crate::config::{Source, budget, yaml};
use crate::error::{Error, Place, Result};
use crate::models::yolo::{
    Dialect, Fault, FreeHead, Head, HeadKind, Labels, Layer, Masks, Network, Output, Parameter,
    Style, Task, log_prob,
};
use crate::tensor::{DType, Module, Scope, Tensor, Torch};
use crate::version::Version;

/// With repeats counted. YOLOv7-E6E has 266.
const MOST_LAYERS: u64 = 20_000;
/// Within one block, which is built whole. YOLOv5x repeats 12 times.
const MOST_INNER_REPEATS: u64 = 1000;
const STEPS_OF_A_TENSOR: usize = 4;
/// `Model` finds its strides by passing an image of this side through itself.
const TRIAL_SIDE: u64 = 256;
/// The trainers round sizes to the largest stride, and to no less than this.
const LEAST_STRIDE: u32 = 32;

/// The model's own numbers, which settings can replace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    pub classes: u32,
    pub depth_multiple: f64,
    pub width_multiple: f64,
    /// A count for each level, in place of the file's anchors.
    pub anchors: Option<usize>,
    /// `kpt_shape`.
    pub keypoints: [u64; 2],
}

#[derive(Clone)]
pub struct Model {
    /// For a stock model, the description written out.
    pub source: Arc<Source>,
    pub is_stock: bool,
    pub root: Node,
    /// Such as `yolo11s-seg`.
    pub name: String,
    pub dialect: Dialect,
    pub scale: Scale,
    pub head: HeadKind,
    pub task: Task,
    pub backbone_length: usize,
    pub stride: u32,
    /// Of the images.
    pub channels: u64,
    /// Before `Scale` applies.
    layers: Vec<Layer>,
    head_from: Vec<Option<usize>>,
    described: Described,
    style: Style,
    /// Widths are cut to the first before they are scaled, and then rounded up to a multiple of the second.
    max_channels: u64,
    channel_multiple: u64,
    /// For messages: where each layer starts, the head too, and its module's name.
    origins: Vec<(usize, String)>,
}

impl Model {
    /// From a model file or a checkpoint.
    pub fn read(source: &Arc<Source>, dialect: Dialect) -> Result<Self> {
        Self::read_as(source, dialect, &source.stem())
    }

    /// Ultralytics reads `yolov8.yaml` for `yolov8n.yaml`, and takes the scale from the `name` that was asked for.
    pub fn read_as(source: &Arc<Source>, dialect: Dialect, name: &str) -> Result<Self> {
        let name = names::stem(name);
        let (root, letter) = match Checkpoint::of(source) {
            Some(Checkpoint { model, .. }) => {
                let letter = model
                    .get("scale")
                    .and_then(|scale| scale.value.text())
                    .map(String::from);
                (model, letter.filter(|letter| !letter.is_empty()))
            }
            None => (
                yaml::parse(source)?,
                names::scale_letter(name).map(String::from),
            ),
        };
        let file = File {
            source,
            root: &root,
            dialect,
        };
        let size = file.size(letter)?;
        let (rows, backbone_length) = file.rows()?;
        let origins = rows
            .iter()
            .map(|row| (row.node.span.start, row.module.to_owned()))
            .collect();
        let no_head = || {
            file.error(
                &root,
                "It has no layers".into(),
                "List them under `backbone` and `head`",
            )
        };
        let (last, rows) = rows.split_last().ok_or_else(no_head)?;
        let layers = rows
            .iter()
            .map(|row| file.layer(row, &size.letter))
            .collect::<Result<_>>()?;
        let described = heads::read(&file, last, rows)?;
        let scale = Scale {
            classes: file.whole("nc", None)? as u32,
            depth_multiple: size.depth,
            width_multiple: size.width,
            anchors: described.anchor_count,
            keypoints: described.free.keypoints,
        };
        let mut model = Self {
            source: source.clone(),
            is_stock: false,
            name: name.into(),
            dialect,
            scale,
            head: described.kind,
            task: described.free.task,
            backbone_length,
            stride: LEAST_STRIDE,
            channels: file.whole(
                if dialect == Dialect::Ultralytics {
                    "channels"
                } else {
                    "ch"
                },
                Some(3),
            )?,
            layers,
            head_from: last.from.clone(),
            described,
            style: Style {
                act: file.activation()?,
                ..Style::DEFAULT
            },
            max_channels: size.max_channels,
            channel_multiple: if dialect == Dialect::Yolov5 {
                file.whole("channel_multiple", Some(8))?
            } else {
                8
            },
            origins,
            root,
        };
        let rows = match dialect {
            Dialect::Ultralytics => {
                model
                    .build_free(scale, crate::models::yolo::releases::NEWEST)?
                    .2
            }
            Dialect::Yolov5 | Dialect::Yolov7 => model.build(scale, LEAST_STRIDE)?.2,
        };
        model.stride = LEAST_STRIDE.max((TRIAL_SIDE / rows.max(1)) as u32);
        Ok(model)
    }

    /// A model that the trainer ships, by the name of its weights or its file. `None` if there is no such model.
    pub fn stock(name: &str, dialect: Dialect) -> Option<Result<Self>> {
        let source = Arc::new(stock_file(name, dialect)?);
        Some(Self::read(&source, dialect).map(|model| Self {
            is_stock: true,
            ..model
        }))
    }

    /// The same model for images with so many channels.
    pub fn with_channels(&self, channels: u64) -> Self {
        Self {
            channels,
            ..self.clone()
        }
    }

    pub fn layer_count(&self) -> usize {
        self.origins.len()
    }

    /// The line of the row that makes a module such as `model.3.cv1`. A stock model has no file to point into.
    pub fn place_of(&self, module: &str) -> Option<Place> {
        let layer: usize = module
            .strip_prefix("model.")?
            .split('.')
            .next()?
            .parse()
            .ok()?;
        self.origins
            .get(layer)
            .filter(|_| !self.is_stock)
            .map(|&(offset, _)| self.source.place(offset))
    }

    /// YOLOv5's or YOLOv7's network at `scale`, and its parameters on the CPU.
    pub fn network(&self, scale: Scale, image_side: u32) -> Result<(Network, Module)> {
        self.build(scale, image_side)
            .map(|(network, module, _)| (network, module))
    }

    /// The same for Ultralytics.
    pub fn free_network(
        &self,
        scale: Scale,
        release: Version,
    ) -> Result<(Network<FreeHead>, Module)> {
        self.build_free(scale, release)
            .map(|(network, module, _)| (network, module))
    }

    pub fn explain(&self, Fault { layer, cause }: Fault) -> Error {
        let (offset, module) = &self.origins[layer];
        let next_step =
            "Check its `from` and arguments, and the strides of the layers that it takes";
        Error::new(
            format!("Layer {layer} ({module}) cannot run: {cause}"),
            next_step,
        )
        .at(self.source.place(*offset))
    }

    /// Also gives the rows of the smallest level.
    fn build(&self, scale: Scale, image_side: u32) -> Result<(Network, Module, u64)> {
        let levels = self.head_from.len()
            / if self.head == HeadKind::IAuxDetect {
                2
            } else {
                1
            };
        let fitted = scale
            .anchors
            .map(|count| Labels::fitted_anchors(levels, count, image_side));
        let anchors = fitted.unwrap_or_else(|| self.described.anchors.clone());
        let unscaled = anchors[0].len() as u64 * (u64::from(scale.classes) + 5);
        let masks = (self.head == HeadKind::Segment).then(|| self.masks(scale));
        let head = Head {
            kind: self.head,
            classes: scale.classes.into(),
            anchors,
            masks,
            style: self.style,
        };
        let network = Network::new(
            self.layers(scale, self.style, Some(unscaled))?,
            self.head_from.clone(),
            head,
        );
        let (module, rows) = self.trial(|model, image| {
            Ok(network
                .forward(model, image)?
                .iter()
                .map(|level| level.shape()[2])
                .min())
        })?;
        Ok((network, module, rows))
    }

    fn build_free(
        &self,
        scale: Scale,
        release: Version,
    ) -> Result<(Network<FreeHead>, Module, u64)> {
        let style = Style {
            release,
            ..self.style
        };
        let (classes, keypoints) = (
            self.described.classes.unwrap_or(scale.classes.into()),
            scale.keypoints,
        );
        let head = FreeHead {
            classes,
            keypoints,
            masks: self.masks(scale),
            style,
            ..self.described.free
        };
        let network = Network::new(
            self.layers(scale, style, None)?,
            self.head_from.clone(),
            head,
        );
        let (module, rows) = self.trial(|model, image| {
            let (output, _) = network.run(model, image, 1)?;
            if head.task == Task::Pose && head.is_26 {
                log_prob(
                    model.item(self.layers.len()),
                    image.torch().empty([1, 2], DType::F32),
                );
            }
            let Output::Dense(dense) = output else {
                return Ok(None);
            };
            Ok(dense.feats.iter().map(|level| level.shape()[2]).min())
        })?;
        Ok((network, module, rows))
    }

    /// The first pass, which makes the parameters.
    fn trial(
        &self,
        pass: impl FnOnce(Scope, &Tensor) -> Result<Option<u64>, Fault>,
    ) -> Result<(Module, u64)> {
        let cpu = Torch::cpu();
        let (module, image) = (
            Module::new(&cpu),
            cpu.empty([1, self.channels, TRIAL_SIDE, TRIAL_SIDE], DType::F32),
        );
        let rows = cpu.no_grad(|| pass(module.root(), &image));
        budget::spend(STEPS_OF_A_TENSOR * cpu.allocations())?;
        Ok((
            module,
            rows.map_err(|fault| self.explain(fault))?
                .unwrap_or(TRIAL_SIDE),
        ))
    }

    fn width(&self, channels: u64, scale: Scale) -> u64 {
        let scaled = channels.min(self.max_channels) as f64 * scale.width_multiple;
        (scaled / self.channel_multiple as f64).ceil() as u64 * self.channel_multiple
    }

    fn masks(&self, scale: Scale) -> Masks {
        let masks = self.described.free.masks;
        Masks {
            npr: self.width(masks.npr, scale),
            ..masks
        }
    }

    /// Applies the depth and the width. A layer of `unscaled` channels, as many as the head gives, keeps them.
    fn layers(&self, scale: Scale, style: Style, unscaled: Option<u64>) -> Result<Vec<Layer>> {
        let mut layers = self.layers.clone();
        for Layer {
            block,
            arguments,
            repeats,
            ..
        } in &mut layers
        {
            arguments.style = style;
            if *repeats > 1 {
                *repeats =
                    ((*repeats as f64 * scale.depth_multiple).round_ties_even() as u64).max(1);
            }
            if block.repeats_inside {
                arguments.n = std::mem::replace(repeats, 1);
            }
            if block.parameters.contains(&Parameter::C2) && Some(arguments.c2) != unscaled {
                arguments.c2 = self.width(arguments.c2, scale);
            }
        }
        let count = layers
            .iter()
            .map(|layer| layer.repeats * layer.arguments.n)
            .fold(0, u64::saturating_add);
        if count > MOST_LAYERS {
            let cause = format!("It has over {MOST_LAYERS} layers, with repeats counted");
            return Err(Error::new(cause, "Lower its depth or the layers' `number`")
                .in_file(self.source.path()));
        }
        if let Some(layer) = layers
            .iter()
            .position(|layer| layer.arguments.n > MOST_INNER_REPEATS)
        {
            let cause =
                format!("Layer {layer} repeats its inner block over {MOST_INNER_REPEATS} times");
            return Err(Error::new(cause, "Lower its `number`, or the depth")
                .at(self.source.place(self.origins[layer].0)));
        }
        Ok(layers)
    }
}
