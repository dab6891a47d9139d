//! The largest batch that the loader can make, after `ResizeShortestEdge`, `RandomCrop` and aspect ratio grouping.

use super::network::{one_of, require};
use crate::config::Node;
use crate::dataset::Split;
use crate::error::Result;
use crate::trainers::LARGEST_SIDE;

/// (height, width) taken for images that are not resized: full HD video.
pub(super) const UNRESIZED: [u64; 2] = [1080, 1920];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Resize {
    /// The largest that is drawn. 0 turns resizing off.
    pub short: u64,
    pub long: u64,
    /// The least that is drawn.
    pub least: u64,
}

impl Resize {
    /// For training, then for evaluation.
    pub fn both(cfg: &Node) -> Result<[Self; 2]> {
        let (input, key) = (cfg.get("INPUT")?, "MIN_SIZE_TRAIN");
        let is_range = one_of(&input, "MIN_SIZE_TRAIN_SAMPLING", &["choice", "range"])? == "range";
        let count = input.get(key)?.items()?.len();
        require(
            &input,
            key,
            !is_range || count == 2,
            "must have two ends to be a range",
            "Give the least and the most",
        )?;
        Ok([
            Self::read(&input, key, "MAX_SIZE_TRAIN")?,
            Self::read(&input, "MIN_SIZE_TEST", "MAX_SIZE_TEST")?,
        ])
    }

    pub fn read(node: &Node, short: &str, long: &str) -> Result<Self> {
        let side = |node: &Node| node.as_whole_in(0..=LARGEST_SIDE.into());
        let sides: Vec<u64> = node
            .get(short)?
            .one_or_many()
            .iter()
            .map(side)
            .collect::<Result<_>>()?;
        require(
            node,
            short,
            !sides.is_empty(),
            "is empty",
            "Give a size, such as [800]",
        )?;
        let (least, most) = (
            sides.iter().min().unwrap_or(&0),
            sides.iter().max().unwrap_or(&0),
        );
        Ok(Self {
            short: *most,
            least: *least,
            long: node.get(long)?.as_whole_in(1..=LARGEST_SIDE.into())?,
        })
    }

    /// (height, width) of the largest image.
    pub fn largest(self) -> [u64; 2] {
        if self.short == 0 {
            UNRESIZED
        } else {
            [self.short.min(self.long), self.long]
        }
    }

    /// (height, width) of the largest batch of `split`'s images, if all their shapes are known.
    pub fn largest_of(self, split: &Split, images: u32, is_grouped: bool) -> Option<[u64; 2]> {
        let resized = |[width, height]: [u32; 2]| {
            let [short, long] = [width.min(height), width.max(height)].map(f64::from);
            let scale = if self.short == 0 {
                1.0
            } else {
                (self.short as f64 / short).min(self.long as f64 / long)
            };
            [height, width].map(|side| {
                ((f64::from(side) * scale).round() as u64).clamp(1, LARGEST_SIDE.into())
            })
        };
        let (shapes, pixels) = (split.all_shapes()?, |size: &[u64; 2]| size[0] * size[1]);
        if images == 1 {
            return shapes.map(resized).max_by_key(pixels);
        }
        let padded = |is_wide: bool| {
            let group = shapes
                .clone()
                .filter(|[width, height]| !is_grouped || (width > height) == is_wide);
            group
                .map(resized)
                .reduce(|all, size| [all[0].max(size[0]), all[1].max(size[1])])
        };
        [false, true]
            .into_iter()
            .filter_map(padded)
            .max_by_key(pixels)
    }
}

/// (height, width) of the largest batch, and the key that lets it mix wide and tall images, if one does.
pub(super) fn worst_batch(
    cfg: &Node,
    resize: Resize,
    images: u32,
    split: Option<&Split>,
) -> Result<([u64; 2], Option<&'static str>)> {
    let ([short, long], grouping) = (resize.largest(), "DATALOADER.ASPECT_RATIO_GROUPING");
    // A crop has a shape of its own.
    if let (Some(split), false) = (split, cfg.flag("INPUT.CROP.ENABLED")?)
        && let Some(size) = resize.largest_of(split, images, cfg.flag(grouping)?)
    {
        return Ok((
            size,
            (Some(size) != resize.largest_of(split, images, true)).then_some(grouping),
        ));
    }
    if images > 1 && !cfg.flag(grouping)? {
        return Ok(([long, long], Some(grouping)));
    }
    let crop = cfg.get("INPUT.CROP")?;
    if images == 1 || !crop.flag("ENABLED")? {
        return Ok(([short, long], None));
    }
    // Grouping goes by the whole image, so a crop of a wide one that is nearly square can be tall.
    let sides = crop.numbers("SIZE")?;
    let is_pair = sides.len() == 2 && sides.iter().all(|&side| side > 0.0);
    require(
        &crop,
        "SIZE",
        is_pair,
        "is not a pair of sizes",
        "Give two numbers above 0",
    )?;
    let (least, most) = (sides[0].min(sides[1]), sides[0].max(sides[1]));
    let aspect = match one_of(
        &crop,
        "TYPE",
        &["relative_range", "relative", "absolute", "absolute_range"],
    )? {
        "relative_range" => 1.0 / least,
        _ => most / least,
    };
    let height = ((short as f64 * aspect).round() as u64).clamp(short, long);
    Ok((
        [height, long],
        (height > short).then_some("INPUT.CROP.ENABLED"),
    ))
}
