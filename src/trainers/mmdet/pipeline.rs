//! The largest images that a data pipeline can make, whatever the files are.

use super::config::Generation;
use crate::config::Node;
use crate::dataset::Split;
use crate::error::Result;
use crate::trainers::LARGEST_SIDE;

/// The longest side of a file is taken to be at most this many times its shortest.
const WIDEST: f64 = 8.0;

/// Transforms that leave the size of an image as it is.
const KEEP_SIZE: &str = "LoadImageFromFile LoadImageFromNDArray LoadAnnotations LoadProposals FilterAnnotations \
    RandomFlip Normalize DefaultFormatBundle Collect ImageToTensor ToTensor ToDataContainer PackDetInputs SegRescale \
    PhotoMetricDistortion YOLOXHSVRandomAug RandomGrayscale RandomShift RandomErasing CutOut InstaBoost CopyPaste \
    Corrupt Shear ShearX ShearY Rotate Translate TranslateX TranslateY Color ColorTransform Brightness \
    BrightnessTransform Contrast ContrastTransform Sharpness Solarize SolarizeAdd Posterize Equalize \
    EqualizeTransform AutoContrast Invert";
/// Words in the names of those of Albumentations' transforms that do not.
const ALBU_RESIZES: [&str; 7] = [
    "Resize",
    "Crop",
    "RandomScale",
    "MaxSize",
    "Pad",
    "Rotate90",
    "Transpose",
];

/// Bounds on every image that reaches a point of the pipeline. Sizes are (width, height), infinite until a step sets them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Images {
    /// The greatest width and the greatest height, to which a batch is padded.
    pub bounds: [f64; 2],
    /// The image with the most pixels.
    pub largest: [f64; 2],
    /// The least and the greatest width over height.
    aspects: [f64; 2],
    /// How many files are pasted into one image.
    pub files: u64,
}

impl Images {
    pub const LANDSCAPE: Self = Self {
        bounds: [f64::INFINITY; 2],
        largest: [f64::INFINITY; 2],
        aspects: [1.0, WIDEST],
        files: 1,
    };
    pub const PORTRAIT: Self = Self {
        aspects: [1.0 / WIDEST, 1.0],
        ..Self::LANDSCAPE
    };

    /// Its landscape files and its portrait ones, if all their shapes are known. Squares go with both.
    pub fn of_split(split: &Split) -> Option<[Self; 2]> {
        let shapes = split.all_shapes()?;
        let group = |long: usize| {
            let shapes = shapes
                .clone()
                .filter(|shape| shape[long] >= shape[1 - long]);
            shapes
                .map(|shape| Self::LANDSCAPE.exactly(shape.map(f64::from)))
                .reduce(Self::union)
        };
        let (wide, tall) = (group(0), group(1));
        Some([wide.or(tall)?, tall.or(wide)?])
    }

    pub fn exactly(self, size: [f64; 2]) -> Self {
        Self {
            bounds: size,
            largest: size,
            aspects: [size[0] / size[1]; 2],
            ..self
        }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            bounds: pairwise(self.bounds, other.bounds, f64::max),
            largest: larger(self.largest, other.largest),
            aspects: [
                self.aspects[0].min(other.aspects[0]),
                self.aspects[1].max(other.aspects[1]),
            ],
            files: self.files.max(other.files),
        }
    }

    pub fn map(self, change: impl Fn([f64; 2]) -> [f64; 2]) -> Self {
        Self {
            bounds: change(self.bounds),
            largest: change(self.largest),
            ..self
        }
    }

    /// `imrescale`: as large as fits `scale`, whichever way round that is written.
    fn rescaled(self, scale: [f64; 2]) -> Self {
        let (long, short) = (scale[0].max(scale[1]), scale[0].min(scale[1]));
        let size = |aspect: f64| {
            let aspect = aspect.max(self.aspects[0]).min(self.aspects[1]);
            let [width, height] = if aspect >= 1.0 {
                [long, short]
            } else {
                [short, long]
            };
            [width.min(height * aspect), height.min(width / aspect)]
                .map(|side| side.round().max(1.0))
        };
        let bounds = [size(f64::INFINITY)[0], size(0.0)[1]];
        Self {
            bounds,
            largest: larger(size(long / short), size(short / long)),
            ..self
        }
    }

    /// With aspects as far from square as `aspect`, either way.
    fn reshaped(self, aspect: f64) -> Self {
        Self {
            aspects: [
                self.aspects[0].min(1.0 / aspect),
                self.aspects[1].max(aspect),
            ],
            ..self
        }
    }
}

fn pairwise(left: [f64; 2], right: [f64; 2], pick: fn(f64, f64) -> f64) -> [f64; 2] {
    [pick(left[0], right[0]), pick(left[1], right[1])]
}

pub(super) fn larger(left: [f64; 2], right: [f64; 2]) -> [f64; 2] {
    if right[0] * right[1] > left[0] * left[1] {
        right
    } else {
        left
    }
}

/// Two sides, or one for both.
pub(super) fn pair(node: &Node) -> Result<[f64; 2]> {
    let side = |side: &Node| {
        side.as_whole_in(1..=LARGEST_SIDE.into())
            .map(|side| side as f64)
    };
    match &node.one_or_many()[..] {
        [both] => Ok([side(both)?; 2]),
        [first, second] => Ok([side(first)?, side(second)?]),
        _ => Err(node.error("is not a size", "Give two sides, as in (1333, 800)")),
    }
}

/// The sizes under a key that holds one, or a list of them.
pub(super) fn pairs<'a>(node: &Node<'a>) -> Vec<Node<'a>> {
    let items = node.one_or_many();
    if items.iter().any(Node::is_list) {
        items
    } else {
        vec![node.clone()]
    }
}

/// The keys under which resizing steps have their scales.
pub(super) const SCALES: [&str; 3] = ["scale", "scales", "img_scale"];

/// Whether a resizing step keeps the aspect ratio. 2.x does unless told, and 3.x only if told.
pub(super) fn keeps_ratio(step: &Node, generation: Generation) -> Result<bool> {
    step.flag_or(
        "keep_ratio",
        step.flag_or("resize_cfg.keep_ratio", generation == Generation::Two)?,
    )
}

pub(super) struct Pipeline {
    pub generation: Generation,
}

impl Pipeline {
    pub fn run(&self, steps: &Node, images: Images) -> Result<Images> {
        self.run_at(steps, images, None)
    }

    /// `scale` is that of a `MultiScaleFlipAug` around the steps.
    fn run_at(&self, steps: &Node, images: Images, scale: Option<&Node>) -> Result<Images> {
        match steps.is_list() {
            true => steps
                .items()?
                .iter()
                .try_fold(images, |images, step| self.run_at(step, images, scale)),
            false => self.step(steps, images, scale),
        }
    }

    /// A size as (width, height). Outside `Resize`, 2.x has the height first.
    fn size(&self, node: &Node) -> Result<[f64; 2]> {
        pair(node).map(|[first, second]| {
            if self.generation == Generation::Two {
                [second, first]
            } else {
                [first, second]
            }
        })
    }

    fn step(&self, step: &Node, images: Images, outer_scale: Option<&Node>) -> Result<Images> {
        let canvas = || {
            step.find("img_scale")?
                .map_or(Ok([640.0; 2]), |size| self.size(&size))
        };
        let sometimes = |changed: Images| {
            Ok(if step.number_or("prob", 1.0)? < 1.0 {
                changed.union(images)
            } else {
                changed
            })
        };
        match step.kind()? {
            "Resize" | "RandomResize" | "RandomChoiceResize" | "FixScaleResize" => {
                self.resize(step, images, outer_scale)
            }
            "MultiScaleFlipAug" => {
                self.run_at(&step.get("transforms")?, images, own_scale(step)?.as_ref())
            }
            "RandomChoice" | "AutoAugment" => {
                let choices = step.get(if step.kind()? == "AutoAugment" {
                    "policies"
                } else {
                    "transforms"
                })?;
                let outcomes = choices.each(|choice| self.run(choice, images))?;
                Ok(outcomes.into_iter().reduce(Images::union).unwrap_or(images))
            }
            "RandomApply" => Ok(self.run(&step.get("transforms")?, images)?.union(images)),
            "RandomCrop" => self.crop(step, images),
            // It refuses crops that are over twice as long as they are wide.
            "MinIoURandomCrop" => Ok(images.reshaped(2.0)),
            "Expand" => {
                let most = step.number_or("ratio_range.1", 4.0)?;
                Ok(images.map(|size| size.map(|side| side * most)))
            }
            "Mosaic" | "CachedMosaic" => sometimes(Images {
                files: 4,
                ..images.exactly(canvas()?.map(|side| 2.0 * side))
            }),
            "MixUp" | "CachedMixUp" => Ok(Images {
                files: images.files + 1,
                ..images
            }),
            "RandomAffine" => {
                let mut border = [
                    step.integer_or("border.0", 0)?,
                    step.integer_or("border.1", 0)?,
                ];
                if self.generation == Generation::Two {
                    border.reverse();
                }
                Ok(images.map(|size| {
                    pairwise(size, border.map(|side| side as f64), |side, border| {
                        side + 2.0 * border
                    })
                }))
            }
            "Pad" if step.flag_or("pad_to_square", false)? => {
                Ok(images.exactly([images.bounds[0].max(images.bounds[1]); 2]))
            }
            "Pad" => match step
                .find("size")?
                .map(|size| self.size(&size))
                .transpose()?
            {
                Some(size) => Ok(images.map(|image| pairwise(image, size, f64::max))),
                None => Ok(images),
            },
            "Albu" if !albu_resizes(step) => Ok(images),
            kind if KEEP_SIZE.split_whitespace().any(|name| name == kind) => Ok(images),
            kind => Err(step.get("type")?.error(
                format!("is {kind}, and the size of the images that it makes is not known"),
                "Give the largest with --input WxH",
            )),
        }
    }

    fn resize(&self, step: &Node, images: Images, outer_scale: Option<&Node>) -> Result<Images> {
        let Some(scales) = outer_scale.cloned().or(own_scale(step)?) else {
            let factor = step.number_or("scale_factor", step.number_or("ratio_range.1", 1.0)?)?;
            return Ok(images.map(|size| size.map(|side| side * factor)));
        };
        let (most, keeps) = (
            step.number_or("ratio_range.1", 1.0)?,
            keeps_ratio(step, self.generation)?,
        );
        let resized = |scale: &Node| {
            let scale = pair(scale)?.map(|side| (side * most).floor().max(1.0));
            Ok(if keeps {
                images.rescaled(scale)
            } else {
                images.exactly(scale)
            })
        };
        let outcomes = pairs(&scales)
            .iter()
            .map(resized)
            .collect::<Result<Vec<_>>>()?;
        Ok(outcomes.into_iter().reduce(Images::union).unwrap_or(images))
    }

    fn crop(&self, step: &Node, images: Images) -> Result<Images> {
        let (crop_size, within) = (step.get("crop_size")?, |most| {
            images.map(|size| pairwise(size, most, f64::min))
        });
        Ok(match step.text_or("crop_type", "absolute")? {
            "absolute" => {
                let size = self.size(&crop_size)?;
                within(size).union(images.exactly(within(size).largest))
            }
            "absolute_range" => {
                let [least, most] = pair(&crop_size)?;
                within([most; 2]).reshaped(most / least)
            }
            // The relative kinds keep at most the whole image, in any shape.
            _ => images.reshaped(WIDEST),
        })
    }
}

fn own_scale<'a>(step: &Node<'a>) -> Result<Option<Node<'a>>> {
    SCALES
        .iter()
        .find_map(|key| step.find(key).transpose())
        .transpose()
}

fn albu_resizes(step: &Node) -> bool {
    let resizes = |kind: &str| ALBU_RESIZES.iter().any(|word| kind.contains(word));
    step.value()
        .search(&|value| value.node().kind().is_ok_and(resizes))
        .is_some()
}

/// Every dict at or below `node` that has a `type`, with that.
pub(super) fn typed<'a>(node: &Node<'a>) -> Vec<(&'a str, Node<'a>)> {
    let children = match (node.is_dict(), node.is_list()) {
        (true, _) => node
            .entries()
            .into_iter()
            .flatten()
            .map(|(_, child)| child)
            .collect(),
        (_, true) => node.one_or_many(),
        _ => return Vec::new(),
    };
    let own = node
        .value()
        .at("type")
        .and_then(|_| node.kind().ok())
        .map(|kind| (kind, node.clone()));
    own.into_iter()
        .chain(children.iter().flat_map(typed))
        .collect()
}
