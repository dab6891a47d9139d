//! The size that a list of augmentations gives, after `data/pipeline/stereo_augmentator.py`.

use crate::config::Node;
use crate::error::Result;
use crate::trainers::{LARGEST_SIDE, Size};

pub(super) const TRAIN: &str = "data.train_augmentation";
pub(super) const TEST: &str = "data.test_augmentation";

/// KITTI's recording days differ by a few pixels. These are its largest sides and its shortest focal length.
pub(super) const KITTI: Size = Size {
    width: 1242,
    height: 376,
};
const KITTI_FOCAL_LENGTH: f64 = 707.05;
const DEFAULT_FOCAL_LENGTH: f64 = 721.5337;

const SIZE_KEEPING: [&str; 11] = [
    "ConvertToFloat",
    "Normalize",
    "PhotometricDistort",
    "RandomMirror",
    "FilterObject",
    "ConvertColor",
    "RandomSaturation",
    "RandomHue",
    "RandomContrast",
    "RandomBrightness",
    "RandomEigenvalueNoise",
];

/// A step that gives one size whatever it is given, with the key of its keywords.
pub(super) enum Resizer {
    Resize(String),
    WarpAffine(String),
}

pub(super) struct Pipeline {
    pub size: Size,
    /// The last step that sets the size. Without one, the size follows from the files.
    pub resizer: Option<Resizer>,
}

/// `key` names the list, below `cfg`.
pub(super) fn read(cfg: &Node, key: &str) -> Result<Pipeline> {
    let mut steps = Vec::new();
    flatten(&cfg.get(key)?, &mut steps)?;
    let mut last = None;
    for (index, step) in steps.iter().enumerate() {
        let keywords = step.key_of("keywords");
        match step.text("type_name")? {
            "Resize" if step.get("keywords.size")?.items()?.len() > 1 => {
                last = Some((index, Resizer::Resize(keywords)))
            }
            "RandomWarpAffine" => last = Some((index, Resizer::WarpAffine(keywords))),
            _ => {}
        }
    }
    // The steps before that one do not affect the size, so they need not be known.
    let first = last.as_ref().map_or(0, |&(index, _)| index);
    let size = steps[first..]
        .iter()
        .try_fold(KITTI, |size, step| apply(step, size))?;
    Ok(Pipeline {
        size,
        resizer: last.map(|(_, resizer)| resizer),
    })
}

/// Appends the steps of `list`, with those of nested lists in their place.
fn flatten<'a>(list: &Node<'a>, steps: &mut Vec<Node<'a>>) -> Result<()> {
    for step in list.items()? {
        match step.text("type_name")? {
            "Compose" | "Shuffle" => flatten(&step.get("keywords.aug_list")?, steps)?,
            _ => steps.push(step),
        }
    }
    Ok(())
}

/// The size that one step gives to an image of `size`.
fn apply(step: &Node, size: Size) -> Result<Size> {
    let width = f64::from(size.width);
    let height = f64::from(size.height);
    let number = |key: &str| {
        step.find(&format!("keywords.{key}"))?
            .map(|node| node.as_number())
            .transpose()
    };
    // A crop gives the pixels to cut off, or the pixels to keep.
    let cropped = |side: f64, by, to| match number(by)? {
        Some(pixels) => Ok(side - pixels),
        None => number(to).map(|kept| kept.map_or(side, |kept| kept.min(side))),
    };
    let [width, height] = match step.text("type_name")? {
        "Resize" => {
            let new_height = step.number("keywords.size.0")?;
            [
                number("size.1")?.unwrap_or((width * new_height / height).round()),
                new_height,
            ]
        }
        "RandomWarpAffine" => [
            number("output_w")?.unwrap_or(1280.0),
            number("output_h")?.unwrap_or(384.0),
        ],
        "ResizeToFx" => {
            let fx = number("Fx")?.unwrap_or(DEFAULT_FOCAL_LENGTH);
            [width * fx, height * number("Fy")?.unwrap_or(fx)].map(|side| side / KITTI_FOCAL_LENGTH)
        }
        "CropTop" => [width, cropped(height, "crop_top_index", "output_height")?],
        "CropRight" => [cropped(width, "crop_right_index", "output_width")?, height],
        "RandomCropToWidth" => [step.number("keywords.width")?.min(width), height],
        name if SIZE_KEEPING.contains(&name) => [width, height],
        name => {
            let next_step =
                "Give the size that it makes with --input WxH, or put a Resize after it";
            return Err(step.error(
                format!("is {name}, an augmentation that vramtune does not know"),
                next_step,
            ));
        }
    };
    if ![width, height]
        .iter()
        .all(|side| (1.0..=f64::from(LARGEST_SIDE)).contains(side))
    {
        let cause = format!("makes images of {width} × {height}");
        return Err(step.error(cause, format!("Keep each side from 1 to {LARGEST_SIDE}")));
    }
    Ok(Size {
        width: width as u32,
        height: height as u32,
    })
}
