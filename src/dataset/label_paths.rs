//! From an image to its label file, and back.

use std::path::{Path, PathBuf};

use super::kind::LABELS;

/// A folder of images, and the folder beside it that holds their labels.
pub(super) struct FolderPair {
    pub images: &'static str,
    pub labels: &'static str,
    /// Of the label files.
    extension: &'static str,
}

const fn pair(images: &'static str, labels: &'static str, extension: &'static str) -> FolderPair {
    FolderPair {
        images,
        labels,
        extension,
    }
}

pub(super) const FOLDER_PAIRS: &[FolderPair] = &[
    pair("images", "labels", "txt"),
    pair("JPEGImages", "Annotations", "xml"),
    pair("JPEGImages", "labels", "txt"),
    pair("images", "annotations", "xml"),
    pair("image_2", "label_2", "txt"),
];

/// Where an image's labels may be, the usual place first.
pub(super) fn labels_of(image: &Path) -> impl Iterator<Item = PathBuf> {
    let in_other_folder = FOLDER_PAIRS.iter().filter_map(|pair| {
        let label = with_folder_renamed(image, pair.images, pair.labels)?;
        Some(label.with_extension(pair.extension))
    });
    let beside_it = LABELS
        .iter()
        .map(|extension| image.with_extension(extension));
    in_other_folder.chain(beside_it)
}

/// Where a label file's image may be.
pub(super) fn images_of(label: &Path) -> impl Iterator<Item = PathBuf> {
    FOLDER_PAIRS
        .iter()
        .filter_map(|pair| with_folder_renamed(label, pair.labels, pair.images))
        .chain([label.into()])
        .flat_map(|path| ["jpg", "png", "jpeg"].map(|extension| path.with_extension(extension)))
}

/// The folder of labels that goes with a folder of images.
pub(super) fn labels_beside(images: &Path) -> Option<PathBuf> {
    let any_label = with_folder_renamed(&images.join("*"), "images", "labels")?;
    any_label.parent().map(PathBuf::from)
}

/// The innermost folder above `file` that is called `name`.
pub(super) fn folder_called<'a>(file: &'a Path, name: &str) -> Option<&'a Path> {
    file.ancestors()
        .skip(1)
        .find(|folder| folder.ends_with(name))
}

fn with_folder_renamed(file: &Path, from: &str, to: &str) -> Option<PathBuf> {
    let folder = folder_called(file, from)?;
    let below = file.strip_prefix(folder).ok()?;
    Some(folder.with_file_name(to).join(below))
}
