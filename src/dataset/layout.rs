//! Which files make up each split of a dataset.

use std::fs;
use std::path::{Path, PathBuf};

use super::folder::{part_of, walk};
use super::kind::{Kind, has_extension, head, if_marked, kind, option};
use super::lists::{Finder, listed_ids, listed_images};
use super::location::portable;
use super::{DataFile, Location, Progress, no_labels, unreadable};
use crate::config::{Source, cfg};
use crate::error::{Error, Result};

/// Words in a path that tell its split.
const TRAIN_WORDS: &[&str] = &["train", "training", "trainval"];
const VALIDATION_WORDS: &[&str] = &["val", "valid", "validation"];

pub(super) enum Part {
    Coco(PathBuf),
    /// An image that has no label file is a background.
    Images(Vec<PathBuf>),
    Labels(Vec<PathBuf>),
}

#[derive(Default)]
pub(super) struct Layout {
    pub train: Vec<Part>,
    pub validation: Vec<Part>,
    pub classes: Option<u32>,
    pub keypoints: Option<[u32; 2]>,
    /// The first list or `.data` file with a byte-order mark.
    pub marked: Option<PathBuf>,
    /// The parts that are listed and not here.
    pub missing: Vec<Error>,
}

/// What a folder is taken to hold.
#[derive(Clone, Copy, PartialEq)]
enum Folders {
    /// A data file names it as a split, so the names of the folders inside do not matter.
    OneSplit,
    WholeDataset,
}

impl Layout {
    pub fn of(location: &Location, progress: &Progress) -> Result<Self> {
        Self::gather(location, Folders::WholeDataset, progress)
    }

    fn gather(location: &Location, folders: Folders, progress: &Progress) -> Result<Self> {
        let mut layout = Self {
            missing: location.missing.clone(),
            ..Self::default()
        };
        for path in &location.train {
            let found = Self::at(path, location, folders, progress)?;
            layout.train.extend(found.train);
            layout.validation.extend(found.validation);
            layout.classes = layout.classes.or(found.classes);
            layout.keypoints = layout.keypoints.or(found.keypoints);
            layout.marked = layout.marked.or(found.marked);
            layout.missing.extend(found.missing);
        }
        for path in &location.validation {
            let found = Self::at(path, location, folders, progress)?;
            layout.validation.extend(found.train);
            layout.marked = layout.marked.or(found.marked);
        }
        Ok(layout)
    }

    fn at(path: &Path, location: &Location, folders: Folders, progress: &Progress) -> Result<Self> {
        let Some(kind) = kind(path) else {
            fs::metadata(path).map_err(|error| unreadable(path, error))?;
            return Err(no_labels(path));
        };
        let part = match kind {
            Kind::DataFile => return Self::of_data_file(path, progress),
            Kind::DotData => return Self::of_dot_data(path, progress),
            Kind::Coco => return Ok(Self::of_part(Part::Coco(path.into()))),
            Kind::Folder if folders == Folders::WholeDataset => {
                return Self::of_folder(path, progress);
            }
            Kind::Folder => part_of(path, walk(path, progress)?, progress)?,
            Kind::ImageList => Part::Images(listed_images(path, progress)?),
            Kind::IdList => Part::Labels(listed_ids(path, location.labels.as_deref())?),
        };
        Ok(Self {
            marked: if_marked(path),
            ..Self::of_part(part)
        })
    }

    fn of_part(part: Part) -> Self {
        Self {
            train: vec![part],
            ..Self::default()
        }
    }

    fn of_data_file(path: &Path, progress: &Progress) -> Result<Self> {
        let data = DataFile::read(&Source::read(path)?.into())?;
        Ok(Self {
            classes: Some(data.classes),
            keypoints: data.keypoints,
            ..Self::named_by(path, data.location(), progress)?
        })
    }

    fn of_dot_data(path: &Path, progress: &Progress) -> Result<Self> {
        let text = head(path)?;
        let list = |key| Finder::new(path).find(&portable(option(&text, key)?));
        let location = list("train").map(|train| Location {
            validation: Vec::from_iter(list("valid")),
            ..Location::at(train)
        });
        let classes = option(&text, "classes").map(|count| cfg::Value::new(count).int);
        let mut layout = Self::named_by(path, location, progress)?;
        layout.classes = classes.and_then(|count| count.try_into().ok());
        layout.marked = if_marked(path).or(layout.marked);
        Ok(layout)
    }

    /// The splits that `data_file` names. `location` is `None` if they were not found.
    fn named_by(data_file: &Path, location: Option<Location>, progress: &Progress) -> Result<Self> {
        let refuse = |cause, next_step| Err(Error::new(cause, next_step).in_file(data_file));
        let Some(location) = location else {
            return refuse(
                "The training images that it names are not on this machine",
                "Correct its paths, or give the folder of labels",
            );
        };
        let mut paths = location.train.iter().chain(&location.validation);
        if paths.any(|path| is_data_file(path)) {
            return refuse("It names another data file", "Name the images, or a list");
        }
        Self::gather(&location, Folders::OneSplit, progress)
    }

    /// A folder that may hold several splits.
    fn of_folder(folder: &Path, progress: &Progress) -> Result<Self> {
        if let [data_file] = &data_files_in(folder)?[..]
            && let Ok(layout) = Self::of(&Location::at(data_file), progress)
        {
            return Ok(layout);
        }
        if let Some(location) = voc_image_sets(folder) {
            return Self::of(&location, progress);
        }

        let (train, mut others): (Vec<_>, Vec<_>) = walk(folder, progress)?
            .into_iter()
            .partition(|path| has_word(path, folder, TRAIN_WORDS));
        if train.is_empty() {
            return Ok(Self::of_part(part_of(folder, others, progress)?));
        }
        let mut layout = Self::of_part(part_of(folder, train, progress)?);
        others.retain(|path| has_word(path, folder, VALIDATION_WORDS));
        if !others.is_empty() {
            layout.validation.push(part_of(folder, others, progress)?);
        }
        Ok(layout)
    }
}

fn is_data_file(path: &Path) -> bool {
    matches!(kind(path), Some(Kind::DataFile | Kind::DotData))
}

fn data_files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).map_err(|error| unreadable(folder, error))?;
    Ok(entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| has_extension(path, &["yaml", "yml", "data"]) && is_data_file(path))
        .collect())
}

fn voc_image_sets(folder: &Path) -> Option<Location> {
    let first_of = |names: [&str; 2]| {
        names
            .iter()
            .map(|name| folder.join(format!("ImageSets/Main/{name}.txt")))
            .find(|list| kind(list) == Some(Kind::IdList))
    };
    let mut location = Location::at(first_of(["trainval", "train"])?);
    location.validation.extend(first_of(["test", "val"]));
    Some(location)
}

/// Whether one of `words` is in the names that lead from `folder` to `file`.
fn has_word(file: &Path, folder: &Path, words: &[&str]) -> bool {
    let mut names = file.strip_prefix(folder).unwrap_or(file);
    // Only an annotation file is itself named after its split.
    if !has_extension(file, &["json"]) {
        names = names.parent().unwrap_or(names);
    }
    names
        .to_string_lossy()
        .to_lowercase()
        .split(|letter: char| !letter.is_alphabetic())
        .any(|word| words.contains(&word))
}
