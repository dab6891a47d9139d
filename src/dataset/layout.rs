//! Which files a dataset is made of, told from their content and from the folders that they lie in.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::kind::{
    IMAGES, Kind, has_byte_order_mark, has_extension, head, is_label_file, kind, option,
};
use super::label_paths::{labels_beside, labels_of, twin};
use super::lists::{Finder, listed_ids, listed_images};
use super::location::portable;
use super::{DataFile, Location, MOST_FILES, Progress, no_labels, unreadable};
use crate::config::{Source, cfg};
use crate::error::{Error, Result};

const DEEPEST_FOLDER: usize = 16;
/// By links to one folder. A few folders that link to each other make a tree without end.
const MOST_VISITS: usize = 100;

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

impl Layout {
    pub fn of(location: &Location, progress: &Progress) -> Result<Self> {
        Self::gather(location, false, progress)
    }

    /// A folder that `is_named` by a data file is one split, whatever the folders inside are called.
    fn gather(location: &Location, is_named: bool, progress: &Progress) -> Result<Self> {
        let mut layout = Self {
            missing: location.missing.clone(),
            ..Self::default()
        };
        for path in &location.train {
            let Self {
                train,
                validation,
                classes,
                keypoints,
                marked,
                missing,
            } = Self::at(path, location, is_named, progress)?;
            layout.missing.extend(missing);
            layout.marked = layout.marked.or(marked);
            layout.train.extend(train);
            layout.validation.extend(validation);
            (layout.classes, layout.keypoints) =
                (layout.classes.or(classes), layout.keypoints.or(keypoints));
        }
        for path in &location.validation {
            let Self { train, marked, .. } = Self::at(path, location, is_named, progress)?;
            layout.marked = layout.marked.or(marked);
            layout.validation.extend(train);
        }
        Ok(layout)
    }

    fn at(path: &Path, location: &Location, is_named: bool, progress: &Progress) -> Result<Self> {
        let marked = || (path.is_file() && has_byte_order_mark(path)).then(|| path.to_owned());
        let only = |part| Self {
            train: vec![part],
            marked: marked(),
            ..Self::default()
        };
        let named = |found: Option<Location>, classes, keypoints| {
            let cause = "The training images that it names are not on this machine";
            let missing = || {
                Error::new(cause, "Correct its paths, or give the folder of labels").in_file(path)
            };
            let found = found.ok_or_else(missing)?;
            match found
                .train
                .iter()
                .chain(&found.validation)
                .any(|path| is_pointer(path))
            {
                true => Err(
                    Error::new("It names another data file", "Name the images, or a list")
                        .in_file(path),
                ),
                false => Ok(Self {
                    classes,
                    keypoints,
                    ..Self::gather(&found, true, progress)?
                }),
            }
        };
        match kind(path) {
            Some(Kind::Folder) if is_named => {
                Ok(only(files_of(path, walk(path, progress)?, progress)?))
            }
            Some(Kind::Folder) => Self::of_folder(path, progress),
            Some(Kind::DataFile) => {
                let data = DataFile::read(&Source::read(path)?.into())?;
                named(data.location(), Some(data.classes), data.keypoints)
            }
            Some(Kind::Options) => {
                let text = head(path)?;
                let list = |key| {
                    option(&text, key).and_then(|name| Finder::new(path).find(&portable(name)))
                };
                let validation = list("valid").into_iter().collect();
                let found = list("train").map(|train| Location {
                    validation,
                    ..Location::at(train)
                });
                let count = option(&text, "classes")
                    .and_then(|count| cfg::Value::new(count).int.try_into().ok());
                named(found, count, None).map(|layout| Self {
                    marked: marked().or(layout.marked),
                    ..layout
                })
            }
            Some(Kind::Coco) => Ok(Self {
                train: vec![Part::Coco(path.into())],
                ..Self::default()
            }),
            Some(Kind::ImageList) => Ok(only(Part::Images(listed_images(path, progress)?))),
            Some(Kind::IdList) => Ok(only(Part::Labels(listed_ids(
                path,
                location.labels.as_deref(),
            )?))),
            None => Err(fs::metadata(path)
                .map_or_else(|error| unreadable(path, error), |_| no_labels(path))),
        }
    }

    /// A folder that may hold several splits.
    fn of_folder(folder: &Path, progress: &Progress) -> Result<Self> {
        let top = fs::read_dir(folder)
            .map_err(|error| unreadable(folder, error))?
            .flatten()
            .map(|entry| entry.path());
        let mut pointers: Vec<_> = top
            .filter(|path| has_extension(path, "yaml yml data"))
            .collect();
        pointers.retain(|path| is_pointer(path));
        if let [pointer] = &pointers[..]
            && let Ok(layout) = Self::of(&Location::at(pointer), progress)
        {
            return Ok(layout);
        }
        let set = |names: [&str; 2]| {
            let mut lists = names
                .iter()
                .map(|name| folder.join(format!("ImageSets/Main/{name}.txt")));
            lists.find(|list| kind(list) == Some(Kind::IdList))
        };
        if let Some(train) = set(["trainval", "train"]) {
            let validation = set(["test", "val"]).into_iter().collect();
            return Self::of(
                &Location {
                    validation,
                    ..Location::at(train)
                },
                progress,
            );
        }

        let files = walk(folder, progress)?;
        let is_in = |path: &Path, split: &str| {
            let within = path.strip_prefix(folder).unwrap_or(path);
            // Only an annotation file is named after its split.
            let names = if has_extension(path, "json") {
                within
            } else {
                within.parent().unwrap_or(within)
            };
            let names = names.to_string_lossy().to_lowercase();
            names
                .split(|letter: char| !letter.is_alphabetic())
                .any(|word| split.split(' ').any(|name| name == word))
        };
        let (train, rest): (Vec<_>, Vec<_>) = files
            .into_iter()
            .partition(|path| is_in(path, "train training trainval"));
        if train.is_empty() {
            return Ok(Self {
                train: vec![files_of(folder, rest, progress)?],
                ..Self::default()
            });
        }
        let validation: Vec<_> = rest
            .into_iter()
            .filter(|path| is_in(path, "val valid validation"))
            .collect();
        let validation = (!validation.is_empty())
            .then(|| files_of(folder, validation, progress))
            .transpose()?;
        let train = vec![files_of(folder, train, progress)?];
        Ok(Self {
            train,
            validation: validation.into_iter().collect(),
            ..Self::default()
        })
    }
}

fn is_pointer(path: &Path) -> bool {
    matches!(kind(path), Some(Kind::DataFile | Kind::Options))
}

/// The images, labels and annotation files below `folder`, in order.
fn walk(folder: &Path, progress: &Progress) -> Result<Vec<PathBuf>> {
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || entry.file_name().as_encoded_bytes()[0] != b'.'
    };
    let entries = WalkDir::new(folder)
        .follow_links(true)
        .max_depth(DEEPEST_FOLDER)
        .into_iter()
        .filter_entry(is_shown);
    let (mut files, mut visits) = (Vec::new(), HashMap::new());
    for (count, entry) in entries.flatten().enumerate() {
        progress.advance(0)?;
        if count > MOST_FILES {
            let cause = format!("It has over {MOST_FILES} files");
            return Err(Error::new(cause, "Give the folder of one dataset").in_file(folder));
        }
        let path = entry.path();
        if entry.path_is_symlink() && entry.file_type().is_dir() {
            let target = fs::canonicalize(path).map_err(|error| unreadable(path, error))?;
            if *visits
                .entry(target)
                .and_modify(|visits| *visits += 1)
                .or_insert(1)
                > MOST_VISITS
            {
                let cause = format!("Links lead to this folder over {MOST_VISITS} times");
                return Err(Error::new(cause, "Remove the links that repeat it").in_file(path));
            }
        }
        if entry.file_type().is_file()
            && (has_extension(path, "txt xml json") || has_extension(path, IMAGES))
        {
            files.push(entry.into_path());
        }
    }
    files.sort_unstable_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
    Ok(files)
}

/// One split's `files`: an annotation file, or else the images, or else the labels by themselves.
fn files_of(folder: &Path, files: Vec<PathBuf>, progress: &Progress) -> Result<Part> {
    // COCO keeps captions and keypoints beside its instances.
    let rank = |path: &&PathBuf| {
        let has_instances = path
            .file_name()
            .is_some_and(|name| name.to_string_lossy().contains("instances"));
        (
            has_instances,
            path.metadata().map_or(0, |metadata| metadata.len()),
        )
    };
    let json = files
        .iter()
        .filter(|path| has_extension(path, "json"))
        .max_by_key(rank);
    let (mut images, mut labels): (Vec<_>, Vec<_>) = files
        .iter()
        .cloned()
        .partition(|path| has_extension(path, IMAGES));
    let is_labelled = |image: &PathBuf| labels_of(image).any(|label| label.is_file());
    if images.iter().any(is_labelled) {
        // A folder without any label holds masks, plots or a second camera.
        let is_used = |images: &&[PathBuf]| {
            twin(&images[0], "images", "").is_some() || images.iter().any(is_labelled)
        };
        images = images
            .chunk_by(|left, right| left.parent() == right.parent())
            .filter(is_used)
            .flatten()
            .cloned()
            .collect();
        return Ok(Part::Images(images));
    }
    if let Some(json) = json.filter(|json| kind(json) == Some(Kind::Coco)) {
        return Ok(Part::Coco(json.clone()));
    }
    if labels.is_empty()
        && let Some(beside) = labels_beside(folder)
    {
        labels = walk(&beside, progress)?;
    }
    labels.retain(|path| has_extension(path, "txt xml") && !path.ends_with("classes.txt"));
    let folders = labels.chunk_by(|left, right| left.parent() == right.parent());
    Ok(Part::Labels(
        folders
            .filter(|files| files.iter().any(|file| is_label_file(file)))
            .flatten()
            .cloned()
            .collect(),
    ))
}
