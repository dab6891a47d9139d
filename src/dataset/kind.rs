//! What a file or folder is, by its content.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use walkdir::WalkDir;

use super::label_paths::TWINS;
use super::lists::listed_ids;
use super::{DataFile, unreadable};
use crate::config::{Source, decode};
use crate::error::Result;

/// What is read of a file to tell its kind.
const HEAD: u64 = 64 << 10;
pub(super) const IMAGES: &str = "jpg jpeg png bmp tif tiff webp dng mpo pfm ppm heic heif avif jp2";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Folder,
    DataFile,
    /// Darknet's `.data`.
    Options,
    Coco,
    ImageList,
    /// The names of images, as in VOC's `ImageSets`.
    IdList,
}

/// Whether `path` holds labels or points at them, and no training run. A folder is looked into two levels deep.
pub fn is_dataset(path: &Path) -> bool {
    let is_sign = |path: &Path| {
        let is_twin = TWINS
            .iter()
            .any(|(images, labels, _)| path.ends_with(images) || path.ends_with(labels));
        if path.is_dir() {
            is_twin
        } else {
            is_label_file(path) || has_extension(path, "json data") && kind(path).is_some()
        }
    };
    let is_run = |folder: &Path| {
        ["args.yaml", "opt.yaml", "weights"]
            .iter()
            .any(|name| folder.join(name).exists())
    };
    match kind(path) {
        Some(Kind::Folder) if is_run(path) => false,
        Some(Kind::Folder) => {
            let mut inside = WalkDir::new(path)
                .max_depth(2)
                .into_iter()
                .flatten()
                .take(1000);
            path.parent().is_some_and(is_sign) || inside.any(|entry| is_sign(entry.path()))
        }
        // A log may be the one word `Killed`.
        Some(Kind::IdList) => {
            listed_ids(path, None).is_ok_and(|labels| labels.iter().any(|label| label.exists()))
        }
        kind => kind.is_some(),
    }
}

/// Whether `path` holds one image's labels.
pub fn is_label_file(path: &Path) -> bool {
    has_extension(path, "txt xml") && head(path).is_ok_and(|text| starts_as_labels(&text))
}

fn starts_as_labels(text: &str) -> bool {
    let words: Vec<_> = text
        .trim_start()
        .lines()
        .next()
        .unwrap_or_default()
        .split_whitespace()
        .collect();
    text.contains("<annotation")
        || words.len() >= 5 && words[1..].iter().all(|word| word.parse::<f32>().is_ok())
}

pub(super) fn kind(path: &Path) -> Option<Kind> {
    if !path.is_file() {
        return path.is_dir().then_some(Kind::Folder);
    }
    let text = head(path).ok()?;
    let lines = || {
        text.lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .take(20)
    };
    let has_key = |key: &&str| text.contains(&format!("\"{key}\""));
    let is_id = |line: &str| {
        line.chars()
            .all(|letter| letter.is_alphanumeric() || "_-.".contains(letter))
    };
    let is_data_file =
        |source: Source| DataFile::is(&source) && DataFile::read(&source.into()).is_ok();
    if text.trim_start().starts_with('{') {
        let is_coco = ["images", "annotations", "categories", "licenses"]
            .iter()
            .any(has_key)
            && !has_key(&"cells");
        is_coco.then_some(Kind::Coco)
    } else if option(&text, "train").is_some()
        && option(&text, "classes").is_some()
        && !has_extension(path, "py")
    {
        Some(Kind::Options)
    } else if has_extension(path, "yaml yml") || is_data_file(Source::new(path, &*text)) {
        Source::read(path)
            .is_ok_and(|source| DataFile::is(&source))
            .then_some(Kind::DataFile)
    } else if lines()
        .next()
        .is_some_and(|line| has_extension(Path::new(line), IMAGES))
    {
        Some(Kind::ImageList)
    } else {
        (lines().next().is_some() && lines().all(is_id) && has_extension(path, "txt"))
            .then_some(Kind::IdList)
    }
}

/// The value of a key in a Darknet `.data` file.
pub(super) fn option<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines()
        .filter_map(|line| line.split_once('='))
        .find(|(name, _)| name.trim() == key)
        .map(|(_, value)| value.trim())
}

pub(super) fn has_byte_order_mark(path: &Path) -> bool {
    start_of(path, 3).is_ok_and(|start| decode::has_byte_order_mark(&start))
}

pub(super) fn head(path: &Path) -> Result<String> {
    text_of(path, HEAD)
}

/// Carriage returns end lines too.
pub(super) fn text_of(path: &Path, most: u64) -> Result<String> {
    Ok(decode::text(&start_of(path, most)?).replace('\r', "\n"))
}

fn start_of(path: &Path, most: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(most).read_to_end(&mut bytes))
        .map_err(|error| unreadable(path, error))?;
    Ok(bytes)
}

/// `extensions` are apart by spaces.
pub(super) fn has_extension(path: &Path, extensions: &str) -> bool {
    path.extension().is_some_and(|own| {
        extensions
            .split(' ')
            .any(|known| own.eq_ignore_ascii_case(known))
    })
}
