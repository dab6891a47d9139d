//! Follows the steps of a data pipeline, to find the largest images that it can make.

use super::config::Generation;
use super::image_bounds::{Images, WIDEST, pairwise};
use crate::config::Node;
use crate::error::Result;
use crate::trainers::LARGEST_SIDE;

/// The transforms that leave the size of an image as it is.
const KEEP_SIZE: &[&str] = &[
    "LoadImageFromFile",
    "LoadImageFromNDArray",
    "LoadAnnotations",
    "LoadProposals",
    "FilterAnnotations",
    "RandomFlip",
    "Normalize",
    "DefaultFormatBundle",
    "Collect",
    "ImageToTensor",
    "ToTensor",
    "ToDataContainer",
    "PackDetInputs",
    "SegRescale",
    "PhotoMetricDistortion",
    "YOLOXHSVRandomAug",
    "RandomGrayscale",
    "RandomShift",
    "RandomErasing",
    "CutOut",
    "InstaBoost",
    "CopyPaste",
    "Corrupt",
    "Shear",
    "ShearX",
    "ShearY",
    "Rotate",
    "Translate",
    "TranslateX",
    "TranslateY",
    "Color",
    "ColorTransform",
    "Brightness",
    "BrightnessTransform",
    "Contrast",
    "ContrastTransform",
    "Sharpness",
    "Solarize",
    "SolarizeAdd",
    "Posterize",
    "Equalize",
    "EqualizeTransform",
    "AutoContrast",
    "Invert",
];
/// A transform of Albumentations changes the size if its name contains one of these words.
const ALBU_RESIZES: &[&str] = &[
    "Resize",
    "Crop",
    "RandomScale",
    "MaxSize",
    "Pad",
    "Rotate90",
    "Transpose",
];
/// The keys under which resizing steps have their scales.
pub(super) const SCALES: [&str; 3] = ["scale", "scales", "img_scale"];

pub(super) struct Pipeline {
    pub generation: Generation,
}

impl Pipeline {
    /// `steps` is one step, or a list of them.
    pub fn run(&self, steps: &Node, images: Images) -> Result<Images> {
        self.run_at(steps, images, None)
    }

    /// `outer_scale` is that of a `MultiScaleFlipAug` around the steps.
    fn run_at(
        &self,
        steps: &Node,
        mut images: Images,
        outer_scale: Option<&Node>,
    ) -> Result<Images> {
        if !steps.is_list() {
            return self.step(steps, images, outer_scale);
        }
        for step in steps.items()? {
            images = self.run_at(&step, images, outer_scale)?;
        }
        Ok(images)
    }

    fn step(&self, step: &Node, images: Images, outer_scale: Option<&Node>) -> Result<Images> {
        match step.kind()? {
            "Resize" | "RandomResize" | "RandomChoiceResize" | "FixScaleResize" => {
                self.resize(step, images, outer_scale)
            }
            "MultiScaleFlipAug" => {
                self.run_at(&step.get("transforms")?, images, own_scale(step)?.as_ref())
            }
            "RandomChoice" => self.any_of(&step.get("transforms")?, images),
            "AutoAugment" => self.any_of(&step.get("policies")?, images),
            "RandomApply" => Ok(self.run(&step.get("transforms")?, images)?.union(images)),
            "RandomCrop" => self.crop(step, images),
            // It refuses crops that are over twice as long as they are wide.
            "MinIoURandomCrop" => Ok(images.reshaped(2.0)),
            "Expand" => Ok(scaled(images, step.number_or("ratio_range.1", 4.0)?)),
            "Mosaic" | "CachedMosaic" => self.mosaic(step, images),
            "MixUp" | "CachedMixUp" => {
                let mut mixed = images;
                mixed.files += 1;
                Ok(mixed)
            }
            "RandomAffine" => self.affine(step, images),
            "Pad" => self.pad(step, images),
            "Albu" if !albu_resizes(step) => Ok(images),
            kind if KEEP_SIZE.contains(&kind) => Ok(images),
            kind => Err(step.get("type")?.error(
                format!("is {kind}, and the size of the images that it makes is not known"),
                "Give the largest with --input WxH",
            )),
        }
    }

    /// Puts two sides in the order (width, height). Outside `Resize`, 2.x has the height first.
    fn width_first(&self, [first, second]: [f64; 2]) -> [f64; 2] {
        self.generation.pick([second, first], [first, second])
    }

    fn size(&self, node: &Node) -> Result<[f64; 2]> {
        Ok(self.width_first(pair(node)?))
    }

    /// Each image goes through one of the `choices`.
    fn any_of(&self, choices: &Node, images: Images) -> Result<Images> {
        let outcomes = choices.each(|choice| self.run(choice, images))?;
        Ok(outcomes.into_iter().reduce(Images::union).unwrap_or(images))
    }

    fn resize(&self, step: &Node, images: Images, outer_scale: Option<&Node>) -> Result<Images> {
        let own_scale = own_scale(step)?;
        let greatest_ratio = step.number_or("ratio_range.1", 1.0)?;
        let Some(scales) = outer_scale.or(own_scale.as_ref()) else {
            return Ok(scaled(
                images,
                step.number_or("scale_factor", greatest_ratio)?,
            ));
        };
        let keeps_ratio = keeps_ratio(step, self.generation)?;
        let mut outcomes = Vec::new();
        for scale in pairs(scales) {
            let scale = pair(&scale)?.map(|side| (side * greatest_ratio).floor().max(1.0));
            outcomes.push(if keeps_ratio {
                images.rescaled(scale)
            } else {
                images.exactly(scale)
            });
        }
        Ok(outcomes.into_iter().reduce(Images::union).unwrap_or(images))
    }

    fn crop(&self, step: &Node, images: Images) -> Result<Images> {
        let crop_size = step.get("crop_size")?;
        let cut_to = |most| images.map(|size| pairwise(size, most, f64::min));
        match step.text_or("crop_type", "absolute")? {
            "absolute" => {
                let cropped = cut_to(self.size(&crop_size)?);
                Ok(cropped.union(images.exactly(cropped.largest)))
            }
            "absolute_range" => {
                let [least, most] = pair(&crop_size)?;
                Ok(cut_to([most; 2]).reshaped(most / least))
            }
            // The relative kinds keep at most the whole image, in any shape.
            _ => Ok(images.reshaped(WIDEST)),
        }
    }

    /// Four files go onto a canvas whose sides are twice `img_scale`.
    fn mosaic(&self, step: &Node, images: Images) -> Result<Images> {
        let scale = match step.find("img_scale")? {
            Some(scale) => self.size(&scale)?,
            None => [640.0; 2],
        };
        let mut mosaics = images.exactly(scale.map(|side| 2.0 * side));
        mosaics.files = 4;
        if step.number_or("prob", 1.0)? < 1.0 {
            Ok(mosaics.union(images))
        } else {
            Ok(mosaics)
        }
    }

    /// The `border` is added on all sides. A negative one crops a mosaic.
    fn affine(&self, step: &Node, images: Images) -> Result<Images> {
        let border = [
            step.integer_or("border.0", 0)?,
            step.integer_or("border.1", 0)?,
        ];
        let border = self.width_first(border.map(|pixels| pixels as f64));
        Ok(images.map(|size| pairwise(size, border, |side, border| side + 2.0 * border)))
    }

    fn pad(&self, step: &Node, images: Images) -> Result<Images> {
        if step.flag_or("pad_to_square", false)? {
            let [width, height] = images.bounds;
            return Ok(images.exactly([width.max(height); 2]));
        }
        let Some(size) = step.find("size")? else {
            return Ok(images);
        };
        let least = self.size(&size)?;
        Ok(images.map(|size| pairwise(size, least, f64::max)))
    }
}

fn scaled(images: Images, factor: f64) -> Images {
    images.map(|size| size.map(|side| side * factor))
}

fn own_scale<'a>(step: &Node<'a>) -> Result<Option<Node<'a>>> {
    for key in SCALES {
        if let Some(scale) = step.find(key)? {
            return Ok(Some(scale));
        }
    }
    Ok(None)
}

fn albu_resizes(step: &Node) -> bool {
    let resizes = |kind: &str| ALBU_RESIZES.iter().any(|word| kind.contains(word));
    step.value()
        .search(&|value| value.node().kind().is_ok_and(resizes))
        .is_some()
}

/// Reads a size: two sides, or one number for both.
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

/// The sizes under a key that holds one size or a list of them.
pub(super) fn pairs<'a>(node: &Node<'a>) -> Vec<Node<'a>> {
    let items = node.one_or_many();
    if items.iter().any(Node::is_list) {
        items
    } else {
        vec![node.clone()]
    }
}

/// Whether a resizing step keeps the aspect ratio. By default 2.x does, and 3.x does not.
pub(super) fn keeps_ratio(step: &Node, generation: Generation) -> Result<bool> {
    let default = step.flag_or("resize_cfg.keep_ratio", generation == Generation::Two)?;
    step.flag_or("keep_ratio", default)
}

/// Every dict at or below `node` that has a `type`, each with the name of its class.
pub(super) fn typed<'a>(node: &Node<'a>) -> Vec<(&'a str, Node<'a>)> {
    let children = if node.is_dict() {
        let entries = node.entries().unwrap_or_default();
        entries.into_iter().map(|(_, child)| child).collect()
    } else if node.is_list() {
        node.one_or_many()
    } else {
        return Vec::new();
    };
    let mut found = Vec::new();
    if node.value().at("type").is_some()
        && let Ok(kind) = node.kind()
    {
        found.push((kind, node.clone()));
    }
    found.extend(children.iter().flat_map(typed));
    found
}
