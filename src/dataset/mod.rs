//! A dataset's labels as statistics. Its files are only ever read.

mod augmentation;
mod coco;
mod data_file;
mod data_search;
mod field;
mod json;
mod kind;
mod known;
mod label;
mod label_paths;
mod layout;
mod lists;
mod location;
mod progress;
mod reading;
mod shape;
mod split;
mod spread;

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub use augmentation::{Augmentation, Partner};
pub use data_file::DataFile;
pub use kind::{is_dataset, is_label_file};
pub use known::Known;
pub use location::Location;
pub use progress::Progress;
pub use split::{Image, Sides, Split};
pub use spread::Spread;

use crate::error::Error;

pub const MOST_CLASSES: u32 = 1_000_000;
/// Open Images has under two million images, each with a label file.
const MOST_FILES: usize = 10_000_000;

#[derive(Debug)]
pub struct Dataset {
    /// The file or folder that it was opened by.
    pub path: PathBuf,
    /// Such as "COCO JSON".
    pub format: &'static str,
    /// As a data file or a list of categories states it.
    pub declared_classes: Option<u32>,
    /// The least that the labels need.
    pub used_classes: u32,
    pub train: Split,
    pub validation: Option<Split>,
    /// Why files were skipped: the first of `broken_count`.
    pub broken: Vec<Error>,
    pub broken_count: u64,
    /// The parts that its data file or config lists and that are not here. Their labels are not counted.
    pub missing: Vec<Error>,
    /// The first of its files with a byte-order mark that trainers stumble over.
    pub marked: Option<PathBuf>,
}

impl Dataset {
    pub fn classes(&self) -> u32 {
        self.declared_classes.unwrap_or(self.used_classes)
    }
}

/// Settings are compared on every frame, so two readings count as different datasets.
impl PartialEq for Dataset {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// What a trainer counts as an image's objects.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    pub rows: Rows,
    /// Whether images without objects are left out of training.
    pub skips_empty: bool,
    /// Whether VOC's `difficult` objects are left out.
    pub skips_difficult: bool,
    /// The names of the classes that count. Empty for all.
    pub classes: Vec<String>,
}

impl Rules {
    fn counts(&self, class: &str) -> bool {
        self.classes.is_empty() || self.classes.iter().any(|name| name == class)
    }
}

/// Whose checks the rows of a YOLO label file pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rows {
    /// Every row counts.
    Darknet,
    /// A repeated row, or a coordinate outside the image, loses the whole image.
    Yolov7,
    /// Repeated rows count once. YOLOv5 does the same.
    #[default]
    Ultralytics,
}

fn unreadable(path: &Path, error: impl Display) -> Error {
    Error::new(
        format!("Cannot read it: {error}"),
        "Check that it is there, and that you may read it",
    )
    .in_file(path)
}

fn no_labels(path: &Path) -> Error {
    let next_step = "Give a data YAML, a Darknet .data file, a list of images, a COCO JSON file, or a folder with YOLO, \
                     VOC or KITTI labels";
    Error::new("No labelled object was found there", next_step).in_file(path)
}
