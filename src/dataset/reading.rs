//! From a dataset's files to its statistics.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::label::{Labelled, Reader};
use super::layout::{Layout, Part};
use super::shape::shape_of;
use super::{
    Dataset, Image, Location, Progress, Rules, Split, coco, label_paths, no_labels, unreadable,
};
use crate::error::{Error, Result};

/// How many images are opened for their shapes, where the labels do not tell.
const SAMPLE: usize = 500;
const NAMED_BROKEN: usize = 100;
/// Opening a label file takes about as long as reading this many bytes of JSON.
const WORK_OF_A_FILE: u64 = 4096;

/// What some files hold.
#[derive(Default)]
pub(super) struct Found {
    pub images: Vec<Image>,
    pub broken: Vec<Error>,
    pub format: Option<&'static str>,
    pub declared: Option<u32>,
    /// The classes that the labels need, where they go by number, and where by name.
    pub numbered: u32,
    pub named: BTreeSet<String>,
    pub marked: Option<PathBuf>,
}

impl Found {
    fn with(mut self, other: Self) -> Self {
        self.images.extend(other.images);
        self.broken.extend(other.broken);
        self.named.extend(other.named);
        let (declared, numbered) = (
            self.declared.max(other.declared),
            self.numbered.max(other.numbered),
        );
        Self {
            format: self.format.or(other.format),
            marked: self.marked.or(other.marked),
            declared,
            numbered,
            ..self
        }
    }

    fn with_file(mut self, file: Result<Labelled>) -> Self {
        match file {
            Ok(Labelled {
                image,
                format,
                numbered,
                named,
                marked,
            }) => {
                self.images.push(image);
                self.with(Self {
                    format,
                    numbered,
                    named,
                    marked,
                    ..Self::default()
                })
            }
            Err(error) => self.with(Self {
                broken: vec![error],
                ..Self::default()
            }),
        }
    }
}

impl Dataset {
    /// Takes about a second for 100,000 images.
    pub fn read(location: &Location, rules: &Rules, progress: &Progress) -> Result<Self> {
        let path = location.train.first().cloned().unwrap_or_default();
        let layout = Layout::of(location, progress)?;
        progress.expect(
            layout
                .train
                .iter()
                .chain(&layout.validation)
                .map(Part::work)
                .sum(),
        );
        let reader = Reader {
            rules,
            keypoints: layout.keypoints,
        };
        let read = |parts: &[Part]| {
            parts.iter().try_fold(Found::default(), |all, part| {
                part.read(&reader, progress).map(|part| all.with(part))
            })
        };
        let (mut train, mut validation) = (read(&layout.train)?, read(&layout.validation)?);
        let [mut images, validated] =
            [&mut train, &mut validation].map(|found| std::mem::take(&mut found.images));
        if images.iter().all(|image| image.objects == 0) {
            return Err(train
                .broken
                .into_iter()
                .next()
                .unwrap_or_else(|| no_labels(&path)));
        }
        images.retain(|image| image.objects > 0 || !rules.skips_empty);
        let Found {
            mut broken,
            format,
            declared,
            numbered,
            named,
            marked,
            ..
        } = train.with(validation);
        // Both splits may be one folder.
        let mut seen = BTreeSet::new();
        broken.retain(|error| seen.insert(error.to_string()));
        let broken_count = broken.len() as u64;
        broken.truncate(NAMED_BROKEN);
        Ok(Self {
            path,
            format: format.unwrap_or_default(),
            declared_classes: layout
                .classes
                .or(declared)
                .filter(|count| (1..=super::MOST_CLASSES).contains(count)),
            used_classes: numbered.max(named.len() as u32).min(super::MOST_CLASSES),
            train: Split::new(images),
            validation: (!validated.is_empty()).then(|| Split::new(validated)),
            broken,
            broken_count,
            missing: layout.missing,
            marked: layout.marked.or(marked),
        })
    }
}

impl Part {
    fn work(&self) -> u64 {
        match self {
            Self::Coco(path) => path.metadata().map_or(0, |metadata| metadata.len()),
            Self::Images(files) | Self::Labels(files) => files.len() as u64 * WORK_OF_A_FILE,
        }
    }

    fn read(&self, reader: &Reader, progress: &Progress) -> Result<Found> {
        let (files, read): (_, fn(&Reader, &Path, bool) -> _) = match self {
            Self::Coco(path) => return coco::read(path, reader.rules, progress),
            Self::Images(images) => (images, by_image),
            Self::Labels(labels) => (labels, by_label),
        };
        let gap = files.len().div_ceil(SAMPLE);
        let add = |found: Found, (index, file): (usize, &PathBuf)| {
            progress.advance(WORK_OF_A_FILE)?;
            Ok(found.with_file(read(reader, file, index.is_multiple_of(gap))))
        };
        let parts = files.par_iter().enumerate().try_fold(Found::default, add);
        parts.try_reduce(Found::default, |all, part| Ok(all.with(part)))
    }
}

fn by_image(reader: &Reader, image: &Path, is_sampled: bool) -> Result<Labelled> {
    let shape = is_sampled.then(|| shape_of(image)).flatten();
    match label_paths::labels_of(image).find_map(|label| Some((length_of(&label).ok()?, label))) {
        Some((length, label)) => reader.read(&label, length, shape),
        None => length_of(image).map(|_| Labelled {
            image: Image {
                name: image.to_string_lossy().into(),
                shape,
                ..Image::default()
            },
            ..Labelled::default()
        }),
    }
}

fn by_label(reader: &Reader, label: &Path, is_sampled: bool) -> Result<Labelled> {
    let shape = is_sampled
        .then(|| label_paths::images_of(label).find_map(|image| shape_of(&image)))
        .flatten();
    reader.read(label, length_of(label)?, shape)
}

fn length_of(file: &Path) -> Result<u64> {
    let metadata = file.metadata().map_err(|error| unreadable(file, error))?;
    metadata
        .is_file()
        .then_some(metadata.len())
        .ok_or_else(|| unreadable(file, "it is not a file"))
}
