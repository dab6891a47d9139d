//! Changes the resolution: every size in every pipeline, in proportion.

use super::config::{Config, Generation};
use super::edits::Edits;
use super::loader::Loader;
use super::pipeline::{SCALES, keeps_ratio, pairs, typed};
use crate::config::{Node, Value};
use crate::error::Result;
use crate::trainers::{Settings, Size};

const REASON: &str = "every size in the pipelines follows the resolution";
/// Where each generation has steps with a size.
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

/// Sizes are (width, height).
struct Scaling {
    from: [f64; 2],
    to: [f64; 2],
}

pub(super) fn edit(edits: &mut Edits, config: &Config, size: Size) -> Result<()> {
    let (tree, generation) = (edits.tree.clone(), config.generation());
    let (root, sides) = (tree.node(), |size: Size| {
        [size.width, size.height].map(f64::from)
    });
    let scaling = Scaling {
        from: sides(Loader::training(&root, generation, &Settings::default())?.resolution),
        to: sides(size),
    };
    let mut owners: Vec<_> = OWNERS
        .iter()
        .filter_map(|key| root.find(key).transpose())
        .collect::<Result<_>>()?;
    owners.retain(|owner| owner.key() != generation.pick("train_dataloader", "data"));

    // A config that training dumped repeats each pipeline under its old name.
    let is_copy = |list: &Value| {
        owners
            .iter()
            .any(|owner| owner.value().search(&|other| other == list).is_some())
    };
    let names = root
        .entries()?
        .into_iter()
        .filter(|(name, _)| name.contains("pipeline"));
    let copies: Vec<_> = names
        .map(|(_, list)| list)
        .filter(|list| list.value().origin.is_in(config.source()) && is_copy(list.value()))
        .collect();

    let written = generation.pick(Order::HeightFirst, Order::WidthFirst);
    for (kind, step) in owners.iter().chain(&copies).flat_map(typed) {
        let resizing = |step: &Node| {
            Ok(if keeps_ratio(step, generation)? {
                Order::Unordered
            } else {
                Order::WidthFirst
            })
        };
        let (keys, order): (&[&str], Result<Order>) = match kind {
            "Resize" | "RandomResize" | "RandomChoiceResize" | "FixScaleResize" => {
                (&SCALES, resizing(&step))
            }
            "MultiScaleFlipAug" => {
                let inner = typed(&step).into_iter().find(|&(kind, _)| kind == "Resize");
                (
                    &SCALES,
                    inner.map_or(Ok(Order::Unordered), |(_, inner)| resizing(&inner)),
                )
            }
            "Mosaic" | "CachedMosaic" | "MixUp" | "CachedMixUp" => (&["img_scale"], Ok(written)),
            "RandomAffine" => (&["border"], Ok(written)),
            "Pad" => (&["size"], Ok(written)),
            "RandomCrop" => match step.text_or("crop_type", "absolute")? {
                "absolute" => (&["crop_size"], Ok(written)),
                "absolute_range" => (&["crop_size"], Ok(Order::Range(1.0))),
                _ => continue,
            },
            "BatchFixedSizePad" => (&["size"], Ok(Order::HeightFirst)),
            "BatchSyncRandomResize" => (
                &["random_size_range"],
                Ok(Order::Range(step.positive_or("size_divisor", 32)? as f64)),
            ),
            _ => continue,
        };
        for sizes in keys.iter().filter_map(|key| step.find(key).transpose()) {
            scaling.edit(edits, &sizes?, order.clone()?)?;
        }
    }

    let model = root.get("model")?;
    if generation == Generation::Two && model.kind()? == "YOLOX" {
        for (key, default, order) in [
            ("input_size", [640.0; 2], Order::HeightFirst),
            ("random_size_range", [15.0, 25.0], Order::Range(1.0)),
        ] {
            let old = model.numbers_or(key, &default)?;
            if let Some(new) = Some(scaling.apply(&old, order)).filter(|new| *new != old) {
                edits.set(&model.key_of(key), tuple(&new), REASON)?;
            }
        }
    }
    Ok(())
}

impl Scaling {
    /// `sizes` is one size or a list of them.
    fn edit(&self, edits: &mut Edits, sizes: &Node, order: Order) -> Result<()> {
        let (mut scaled, mut differs, items) = (Vec::new(), false, pairs(sizes));
        for size in &items {
            let old = size
                .one_or_many()
                .iter()
                .map(Node::as_number)
                .collect::<Result<Vec<_>>>()?;
            let new = self.apply(&old, order);
            differs |= new
                .iter()
                .zip(old.iter().cycle())
                .any(|(new, old)| new != old);
            scaled.push(tuple(&new));
        }
        let is_list = items
            .first()
            .is_some_and(|first| first.key() != sizes.key());
        let text = if is_list {
            format!("[{}]", scaled.join(", "))
        } else {
            scaled.concat()
        };
        if differs {
            edits.set(sizes.key(), text, REASON)
        } else {
            Ok(())
        }
    }

    fn apply(&self, size: &[f64], order: Order) -> Vec<f64> {
        let (Some(&first), Some(&second)) = (size.first(), size.last()) else {
            return Vec::new();
        };
        let factor = |pick: fn([f64; 2]) -> f64| pick(self.to) / pick(self.from);
        let (width, height) = (factor(|size| size[0]), factor(|size| size[1]));
        let (long, short) = (
            factor(|size| size[0].max(size[1])),
            factor(|size| size[0].min(size[1])),
        );
        let (factors, step) = match order {
            Order::WidthFirst => ([width, height], 1.0),
            Order::HeightFirst => ([height, width], 1.0),
            Order::Unordered if first >= second => ([long, short], 1.0),
            Order::Unordered => ([short, long], 1.0),
            Order::Range(step) => ([short; 2], step),
        };
        let scaled = |(side, factor): (f64, f64)| match factor == 1.0 || side == 0.0 {
            true => side,
            false => ((side.abs() * factor / step).round().max(1.0) * step).copysign(side),
        };
        [first, second]
            .into_iter()
            .zip(factors)
            .map(scaled)
            .collect()
    }
}

fn tuple(sides: &[f64]) -> String {
    format!(
        "({})",
        sides
            .iter()
            .map(f64::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    )
}
