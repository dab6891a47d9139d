//! Changes the resolution: every size in every pipeline, in proportion.

use super::config::{Config, Generation};
use super::loader::Loader;
use super::pipeline::{SCALES, keeps_ratio, pairs, typed};
use crate::config::{Data, Node, Shape};
use crate::error::Result;
use crate::trainers::common::edits::{Edits, number, sequence};
use crate::trainers::{Settings, Size};

const REASON: &str = "every size in the pipelines follows the resolution";
/// The keys under which either generation has steps with a size.
const OWNERS: [&str; 6] = [
    "data",
    "train_dataloader",
    "val_dataloader",
    "test_dataloader",
    "custom_hooks",
    "model.data_preprocessor",
];

/// What the two numbers of a size are.
#[derive(Clone, Copy)]
enum Order {
    WidthFirst,
    HeightFirst,
    /// A long and a short side, either way round.
    Unordered,
    /// The ends of a range of heights, in multiples of this.
    Range(f64),
}

/// The old and the new resolution.
struct Scaling {
    from: Size,
    to: Size,
}

pub(super) fn edit(edits: &mut Edits, config: &Config, size: Size) -> Result<()> {
    let generation = config.generation();
    let tree = edits.after.clone();
    let root = tree.node();
    let scaling = Scaling {
        from: Loader::training(&root, generation, &Settings::default())?.resolution,
        to: size,
    };
    for (kind, step) in owners(&root, config)?.iter().flat_map(typed) {
        for key in size_keys(kind, &step)? {
            if let Some(sizes) = step.find(key)? {
                scaling.edit(edits, &sizes, order_of(kind, &step, generation)?)?;
            }
        }
    }
    let model = root.get("model")?;
    if generation == Generation::Two && model.kind()? == "YOLOX" {
        scaling.edit_yolox(edits, &model)?;
    }
    Ok(())
}

/// The parts of the config that hold steps with a size.
fn owners<'a>(root: &Node<'a>, config: &Config) -> Result<Vec<Node<'a>>> {
    let of_other_generation = config.generation().pick("train_dataloader", "data");
    let mut owners = Vec::new();
    for key in OWNERS {
        if let Some(owner) = root.find(key)?
            && key != of_other_generation
        {
            owners.push(owner);
        }
    }
    // A config that training has dumped repeats each pipeline under its old name.
    let mut copies = Vec::new();
    for (name, node) in root.entries()? {
        let steps = node.value();
        let holds_steps = |owner: &Node| owner.value().search(&|inner| inner == steps).is_some();
        if name.contains("pipeline")
            && steps.origin.is_in(config.source())
            && owners.iter().any(holds_steps)
        {
            copies.push(node);
        }
    }
    owners.extend(copies);
    Ok(owners)
}

/// The keys of a step that may hold sizes in pixels.
fn size_keys(kind: &str, step: &Node) -> Result<&'static [&'static str]> {
    Ok(match kind {
        "Resize" | "RandomResize" | "RandomChoiceResize" | "FixScaleResize"
        | "MultiScaleFlipAug" => &SCALES,
        "Mosaic" | "CachedMosaic" | "MixUp" | "CachedMixUp" => &["img_scale"],
        "RandomAffine" => &["border"],
        "Pad" | "BatchFixedSizePad" => &["size"],
        "RandomCrop" if matches!(crop_type(step)?, "absolute" | "absolute_range") => &["crop_size"],
        "BatchSyncRandomResize" => &["random_size_range"],
        _ => &[],
    })
}

fn order_of(kind: &str, step: &Node, generation: Generation) -> Result<Order> {
    Ok(match kind {
        "Resize" | "RandomResize" | "RandomChoiceResize" | "FixScaleResize" => {
            if keeps_ratio(step, generation)? {
                Order::Unordered
            } else {
                Order::WidthFirst
            }
        }
        "MultiScaleFlipAug" => match typed(step).iter().find(|(kind, _)| *kind == "Resize") {
            Some((kind, resize)) => order_of(kind, resize, generation)?,
            None => Order::Unordered,
        },
        "RandomCrop" if crop_type(step)? == "absolute_range" => Order::Range(1.0),
        "BatchFixedSizePad" => Order::HeightFirst,
        "BatchSyncRandomResize" => Order::Range(step.positive_or("size_divisor", 32)? as f64),
        _ => generation.pick(Order::HeightFirst, Order::WidthFirst),
    })
}

fn crop_type<'a>(step: &Node<'a>) -> Result<&'a str> {
    step.text_or("crop_type", "absolute")
}

impl Scaling {
    /// `sizes` is one size or a list of them.
    fn edit(&self, edits: &mut Edits, sizes: &Node, order: Order) -> Result<()> {
        let items = pairs(sizes);
        let mut scaled = Vec::new();
        let mut differs = false;
        for size in &items {
            let sides = size.one_or_many();
            let old: Vec<_> = sides.iter().map(Node::as_number).collect::<Result<_>>()?;
            let new = self.apply(&old, order);
            // One number stands for both sides.
            differs |= !new.iter().eq(old.iter().cycle().take(new.len()));
            scaled.push(tuple(&new));
        }
        if !differs {
            return Ok(());
        }
        let is_one_size = items[0].key() == sizes.key();
        let value = if is_one_size {
            scaled.remove(0)
        } else {
            sequence(Shape::List, scaled)
        };
        edits.set(sizes.key(), value, REASON)
    }

    /// In 2.x, YOLOX resizes its batches itself, by keys that have defaults.
    fn edit_yolox(&self, edits: &mut Edits, model: &Node) -> Result<()> {
        let keys = [
            ("input_size", [640.0; 2], Order::HeightFirst),
            ("random_size_range", [15.0, 25.0], Order::Range(1.0)),
        ];
        for (key, default, order) in keys {
            let old = model.numbers_or(key, &default)?;
            let new = self.apply(&old, order);
            if new != old {
                edits.set(&model.key_of(key), tuple(&new), REASON)?;
            }
        }
        Ok(())
    }

    fn apply(&self, size: &[f64], order: Order) -> Vec<f64> {
        let (Some(&first), Some(&second)) = (size.first(), size.last()) else {
            return Vec::new();
        };
        let width = self.factor(|size| size.width);
        let height = self.factor(|size| size.height);
        let long = self.factor(|size| size.width.max(size.height));
        let short = self.factor(|size| size.width.min(size.height));
        let (factors, step) = match order {
            Order::WidthFirst => ([width, height], 1.0),
            Order::HeightFirst => ([height, width], 1.0),
            Order::Unordered if first >= second => ([long, short], 1.0),
            Order::Unordered => ([short, long], 1.0),
            Order::Range(step) => ([short; 2], step),
        };
        vec![
            scaled_side(first, factors[0], step),
            scaled_side(second, factors[1], step),
        ]
    }

    /// How much one side of the resolution grows.
    fn factor(&self, side: fn(Size) -> u32) -> f64 {
        f64::from(side(self.to)) / f64::from(side(self.from))
    }
}

/// A multiple of `step`. The sign stays, because the border of a mosaic is negative.
fn scaled_side(side: f64, factor: f64, step: f64) -> f64 {
    if factor == 1.0 || side == 0.0 {
        return side;
    }
    let steps = (side.abs() * factor / step).round().max(1.0);
    (steps * step).copysign(side)
}

fn tuple(sides: &[f64]) -> Data {
    sequence(Shape::Tuple, sides.iter().copied().map(number))
}
