//! What YOLOv5, YOLOv7 and Ultralytics take from a dataset in the same way.

use crate::dataset::{Known, Split};
use crate::paths::file_name;
use crate::trainers::{Settings, Size};

/// The class counts of the data files that come with the trainers, by the start of their names.
const DATASETS: [(&str, u32); 15] = [
    ("coco-pose", 1),
    ("coco8-pose", 1),
    ("coco", 80),
    ("VOC", 20),
    ("VisDrone", 10),
    ("DOTAv1.5", 16),
    ("DOTAv1", 15),
    ("dota8", 15),
    ("SKU-110K", 1),
    ("Objects365", 365),
    ("open-images-v7", 601),
    ("lvis", 1203),
    ("xView", 60),
    ("Argoverse", 8),
    ("GlobalWheat2020", 1),
];

/// The classes of the stock data file with this name.
pub fn stock_classes(name: &str) -> Option<u32> {
    let stem = name.strip_suffix(".yaml").unwrap_or(name);
    if stem.contains(['_', '/', '\\']) {
        return None;
    }
    let is_named = |name: &str| {
        stem.strip_prefix(name)
            .is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
    };
    DATASETS
        .iter()
        .find(|(name, _)| is_named(name))
        .map(|&(_, count)| count)
}

/// The public dataset that the data file with this path is named after.
pub fn known_dataset(path: Option<&str>, classes: Option<u32>) -> Option<&'static Known> {
    Known::named(path.map(file_name), classes)
}

/// The widths and heights of a dataset's images. They are empty where they are not known.
#[derive(Default)]
pub struct Shapes {
    pub train: Vec<[u32; 2]>,
    pub validation: Vec<[u32; 2]>,
}

impl Shapes {
    pub fn of(settings: &Settings, known: Option<&Known>) -> Self {
        let Some(labels) = &settings.labels else {
            let published = Vec::from_iter(known.and_then(|known| known.shape));
            return Self {
                train: published.clone(),
                validation: published,
            };
        };
        let seen = |split: &Split| split.shapes.iter().map(|&(shape, _)| shape).collect();
        Self {
            train: seen(&labels.train),
            validation: seen(labels.validation.as_ref().unwrap_or(&labels.train)),
        }
    }
}

/// The largest rectangle that images of these shapes fill at this long side. A batch of wide and tall ones is square.
pub fn fitted(side: u32, shapes: &[[u32; 2]]) -> Size {
    let scaled = |&[width, height]: &[u32; 2]| {
        [width, height].map(|part| {
            (u64::from(part) * u64::from(side)).div_ceil(width.max(height).max(1).into()) as u32
        })
    };
    let envelope = shapes
        .iter()
        .map(scaled)
        .reduce(|[a, b], [c, d]| [a.max(c), b.max(d)]);
    envelope.map_or(Size::square(side), |sides| {
        sides.map(|side| side.max(1)).into()
    })
}
