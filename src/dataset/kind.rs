//! What a file or folder is, by its content.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::label_paths::FOLDER_PAIRS;
use super::lists::listed_ids;
use super::{DataFile, unreadable};
use crate::config::{Source, decode};
use crate::error::Result;

/// What is read of a file to tell its kind.
const HEAD: u64 = 64 << 10;
/// How many of a list's lines are looked at.
const SAMPLED_LINES: usize = 20;
/// How many of a folder's entries are looked at.
const SAMPLED_ENTRIES: usize = 1000;
pub(super) const IMAGES: &[&str] = &[
    "jpg", "jpeg", "png", "bmp", "tif", "tiff", "webp", "dng", "mpo", "pfm", "ppm", "heic", "heif",
    "avif", "jp2",
];
pub(super) const LABELS: &[&str] = &["txt", "xml"];
/// A folder with one of these holds a training run.
const SIGNS_OF_A_RUN: &[&str] = &["args.yaml", "opt.yaml", "weights"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Folder,
    DataFile,
    /// Darknet's `.data`.
    DotData,
    Coco,
    ImageList,
    /// The names of images, as in VOC's `ImageSets`.
    IdList,
}

/// Whether `path` holds labels or points at them, and no training run. A folder is looked into two levels deep.
pub fn is_dataset(path: &Path) -> bool {
    match kind(path) {
        Some(Kind::Folder) => is_dataset_folder(path),
        // A log may be the one word `Killed`, which reads as a list of one image.
        Some(Kind::IdList) => {
            listed_ids(path, None).is_ok_and(|labels| labels.iter().any(|label| label.exists()))
        }
        kind => kind.is_some(),
    }
}

fn is_dataset_folder(folder: &Path) -> bool {
    if SIGNS_OF_A_RUN.iter().any(|name| folder.join(name).exists()) {
        return false;
    }
    let inside = WalkDir::new(folder).max_depth(2).into_iter().flatten();
    folder.parent().is_some_and(is_sign_of_dataset)
        || inside
            .take(SAMPLED_ENTRIES)
            .any(|entry| is_sign_of_dataset(entry.path()))
}

fn is_sign_of_dataset(path: &Path) -> bool {
    if path.is_dir() {
        return FOLDER_PAIRS
            .iter()
            .any(|pair| path.ends_with(pair.images) || path.ends_with(pair.labels));
    }
    is_label_file(path) || (has_extension(path, &["json", "data"]) && kind(path).is_some())
}

/// Whether `path` holds one image's labels.
pub fn is_label_file(path: &Path) -> bool {
    has_extension(path, LABELS) && head(path).is_ok_and(|text| starts_as_labels(&text))
}

/// VOC's XML, or a row of a class and at least four numbers.
fn starts_as_labels(text: &str) -> bool {
    let first_line = text.trim_start().lines().next().unwrap_or_default();
    let words: Vec<_> = first_line.split_whitespace().collect();
    let is_row = words.len() >= 5 && words[1..].iter().all(|word| word.parse::<f32>().is_ok());
    is_row || text.contains("<annotation")
}

pub(super) fn kind(path: &Path) -> Option<Kind> {
    if path.is_dir() {
        return Some(Kind::Folder);
    }
    if !path.is_file() {
        return None;
    }
    let text = head(path).ok()?;
    if text.trim_start().starts_with('{') {
        return starts_as_coco(&text).then_some(Kind::Coco);
    }
    let has_option = |key| option(&text, key).is_some();
    if has_option("train") && has_option("classes") && !has_extension(path, &["py"]) {
        return Some(Kind::DotData);
    }
    if has_extension(path, &["yaml", "yml"]) || reads_as_data_file(Source::new(path, &*text)) {
        let source = Source::read(path).ok()?;
        return DataFile::is(&source).then_some(Kind::DataFile);
    }
    kind_of_list(path, &text)
}

/// A notebook is JSON too, and may have these words anywhere.
fn starts_as_coco(json: &str) -> bool {
    let has_key = |key: &str| json.contains(&format!("\"{key}\""));
    let keys = ["images", "annotations", "categories", "licenses"];
    keys.into_iter().any(has_key) && !has_key("cells")
}

fn reads_as_data_file(source: Source) -> bool {
    DataFile::is(&source) && DataFile::read(&source.into()).is_ok()
}

fn kind_of_list(path: &Path, text: &str) -> Option<Kind> {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let lines: Vec<&str> = lines.take(SAMPLED_LINES).collect();
    let is_in_id = |letter: char| letter.is_alphanumeric() || "_-.".contains(letter);
    if has_extension(Path::new(lines.first()?), IMAGES) {
        Some(Kind::ImageList)
    } else if has_extension(path, &["txt"]) && lines.iter().all(|line| line.chars().all(is_in_id)) {
        Some(Kind::IdList)
    } else {
        None
    }
}

/// The value of a key in a Darknet `.data` file.
pub(super) fn option<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines()
        .filter_map(|line| line.split_once('='))
        .find(|(name, _)| name.trim() == key)
        .map(|(_, value)| value.trim())
}

/// `path`, if it is a file that starts with a byte-order mark.
pub(super) fn if_marked(path: &Path) -> Option<PathBuf> {
    if !path.is_file() {
        return None;
    }
    let start = start_of(path, 3).ok()?;
    decode::has_byte_order_mark(&start).then(|| path.into())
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

/// In either case of letters.
pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let Some(own) = path.extension() else {
        return false;
    };
    extensions
        .iter()
        .any(|known| own.eq_ignore_ascii_case(known))
}
