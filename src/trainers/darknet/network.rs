//! The whole network as Darknet loads it: `[net]`, the layers, and what follows from both.

use super::config::Options;
use super::layer::{HeadKind, Layer};
use super::shape::Shape;
use crate::error::{Error, Result};
use crate::trainers::{LARGEST_BATCH, LARGEST_SIDE, Size};

pub struct Network<'a> {
    pub net: Options<'a>,
    /// One for each of `layers`.
    pub sections: Vec<Options<'a>>,
    pub layers: Vec<Layer>,
    pub size: Size,
    pub channels: u64,
    pub batching: Batching,
    /// How many layers come before the last `stopbackward=1`. They get no gradients.
    pub frozen: usize,
}

#[derive(Clone, Copy)]
pub struct Batching {
    /// The `batch` key.
    pub batch: u64,
    pub subdivisions: u64,
    pub time_steps: u64,
}

impl Batching {
    pub fn read(net: &Options) -> Result<Self> {
        Ok(Self {
            batch: net.count("batch", 1)?,
            subdivisions: net.count("subdivisions", 1)?,
            time_steps: net.count("time_steps", 1)?,
        })
    }

    /// Images, or with `time_steps` whole sequences, in one forward pass.
    pub fn mini_batch(self) -> u64 {
        (self.batch / self.subdivisions).max(1)
    }

    /// Images in one forward pass.
    pub fn images(self) -> u64 {
        self.mini_batch() * self.time_steps
    }

    /// Whether this is the one-image setup that many files ship with, for running a trained network.
    pub fn is_for_testing(self) -> bool {
        self.images() == 1 && self.subdivisions == 1
    }
}

impl<'a> Network<'a> {
    pub fn read(net: Options<'a>, sections: Vec<Options<'a>>) -> Result<Self> {
        let layers = sections
            .iter()
            .enumerate()
            .map(|(index, options)| Layer::read(options, index));
        let layers = layers.collect::<Result<_>>()?;
        if net.value("inputs").is_some() && net.value("width").is_none() {
            let next_step =
                "Give a detector or a classifier, with `width`, `height` and `channels`";
            return Err(net.error(
                "inputs",
                "takes a vector, and vramtune models only networks on images",
                next_step,
            ));
        }
        let side = |key| {
            net.within(key, 0, 1..=LARGEST_SIDE.into())
                .map(|side| side as u32)
        };
        let network = Self {
            layers,
            size: Size {
                width: side("width")?,
                height: side("height")?,
            },
            channels: net.count("channels", 0)?,
            batching: Batching::read(&net)?,
            frozen: sections
                .iter()
                .rposition(|options| options.int("stopbackward", 0) == 1)
                .unwrap_or(0),
            net,
            sections,
        };
        network.check_batch()?;
        network.check_policy()?;
        network.check_counters()?;
        Ok(network)
    }

    /// The detection layer whose `classes` and `random` Darknet goes by: the last one.
    pub fn last_head(&self) -> Option<usize> {
        self.layers.iter().rposition(|layer| layer.head().is_some())
    }

    pub fn is_detector(&self) -> bool {
        self.last_head().is_some()
    }

    /// `train_detector` refuses a batch of one image. `train_classifier` takes it.
    pub fn is_only_for_testing(&self) -> bool {
        self.batching.is_for_testing() && self.is_detector()
    }

    pub fn classes(&self, shapes: &[Shape]) -> Option<u64> {
        let softmax = || {
            self.layers
                .iter()
                .rposition(|layer| matches!(layer, Layer::Softmax { .. }))
        };
        let head = self.layers.iter().rev().find_map(Layer::head);
        head.map(|head| head.classes)
            .or_else(|| softmax().map(|index| shapes[index].output.values))
    }

    /// Label values for one image (`forward_backward_network_gpu`).
    pub fn truths(&self, shapes: &[Shape]) -> u64 {
        let last = match self.layers.last() {
            Some(Layer::Contrastive { yolo }) => self.layers.get(*yolo),
            other => other,
        };
        let outputs = || shapes.last().map_or(0, |shape| shape.output.values);
        last.and_then(Layer::head)
            .map_or_else(outputs, |head| head.truths())
    }

    /// `keep_delta_gpu`: the layers that need a gradient buffer of their own even when frozen or told to share one.
    pub fn kept_deltas(&self) -> Vec<bool> {
        let mut kept = vec![false; self.layers.len()];
        for (index, layer) in self.layers.iter().enumerate() {
            match layer {
                Layer::Route { sources, .. } if index >= self.frozen => {
                    for &from in sources {
                        kept[from] = true;
                    }
                }
                Layer::Shortcut { sources, .. } if index >= self.frozen => kept[sources[0]] = true,
                Layer::ScaleChannels { from, .. } | Layer::Sam { from } => kept[*from] = true,
                Layer::Head(head) => kept[index] = !matches!(head.kind, HeadKind::Detection { .. }),
                Layer::Cost
                | Layer::Softmax { .. }
                | Layer::Contrastive { .. }
                | Layer::Dropout { .. }
                | Layer::Empty => {
                    kept[index] = true;
                }
                _ => {}
            }
        }
        kept
    }

    /// 0 is off, 1 shares gradient buffers, 2 also moves maps to the host's memory, and 3 gradients too.
    pub fn optimized_memory(&self) -> Result<u64> {
        self.net.amount("optimized_memory", 0)
    }

    /// Contrastive loss compares the images of one mini-batch with each other.
    pub fn smallest_mini_batch(&self) -> u64 {
        if self.net.flag("contrastive") { 2 } else { 1 }
    }

    /// Whether Darknet can train this network with `-map`.
    pub fn check_map(&self) -> Result<()> {
        let next_step = "Leave out `--set map=true` and `--phase eval`";
        if !self.is_detector() {
            return Err(Error::new(
                "This network has no detection layer, so Darknet has no -map for it",
                next_step,
            ));
        }
        let empty = self
            .layers
            .iter()
            .position(|layer| matches!(layer, Layer::Empty));
        match empty {
            Some(index) => {
                Err(self.sections[index].error("", "makes -map free a buffer twice", next_step))
            }
            None => Ok(()),
        }
    }

    fn check_batch(&self) -> Result<()> {
        let images = self.batching.images();
        if images > LARGEST_BATCH.into() {
            let cause = format!(
                "puts {images} images into one forward pass, and vramtune stops at {LARGEST_BATCH}"
            );
            return Err(self
                .net
                .error("batch", cause, "Lower `batch`, or raise `subdivisions`"));
        }
        if self.batching.mini_batch() < self.smallest_mini_batch() {
            let next_step = "Make `batch` at least twice `subdivisions`";
            return Err(self.net.error(
                "contrastive",
                "has contrastive loss and a mini-batch of 1",
                next_step,
            ));
        }
        Ok(())
    }

    fn check_policy(&self) -> Result<()> {
        let steps = self.net.value("steps").map(|steps| steps.ints().count());
        let scales = self
            .net
            .value("scales")
            .map(|scales| scales.text.split(',').count());
        let cause = match (self.net.text("policy", ""), steps, scales) {
            ("steps", None, _) | ("steps", _, None) => {
                "has `policy=steps` without both `steps` and `scales`"
            }
            ("steps" | "sgdr", Some(steps), Some(scales)) if scales < steps => {
                "has fewer `scales` than `steps`"
            }
            _ => return Ok(()),
        };
        Err(self
            .net
            .error("policy", cause, "Give one of `scales` for each of `steps`"))
    }

    fn check_counters(&self) -> Result<()> {
        for (options, layer) in self.sections.iter().zip(&self.layers) {
            if let Some(head) = layer.head()
                && matches!(head.kind, HeadKind::Yolo | HeadKind::GaussianYolo)
                && let Some(counters) = options
                    .value("counters_per_class")
                    .map(|list| list.ints().count() as u64)
                && counters != head.classes
            {
                let cause = format!(
                    "has {counters} `counters_per_class` for {} classes",
                    head.classes
                );
                return Err(options.error(
                    "counters_per_class",
                    cause,
                    "Give one for each class, or remove the line",
                ));
            }
        }
        Ok(())
    }
}
