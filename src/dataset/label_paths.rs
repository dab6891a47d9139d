//! From an image to its label file, and back.

use std::path::{Path, PathBuf};

/// The folder of images, that of their labels, and the labels' extension.
pub(super) const TWINS: [(&str, &str, &str); 5] = [
    ("images", "labels", "txt"),
    ("JPEGImages", "Annotations", "xml"),
    ("JPEGImages", "labels", "txt"),
    ("images", "annotations", "xml"),
    ("image_2", "label_2", "txt"),
];

/// Where an image's labels may be, the usual place first.
pub(super) fn labels_of(image: &Path) -> impl Iterator<Item = PathBuf> {
    let twins = TWINS
        .iter()
        .filter_map(|(images, labels, end)| Some(twin(image, images, labels)?.with_extension(end)));
    twins.chain(
        ["txt", "xml"]
            .into_iter()
            .map(|end| image.with_extension(end)),
    )
}

pub(super) fn images_of(label: &Path) -> impl Iterator<Item = PathBuf> {
    let places = TWINS
        .iter()
        .filter_map(|(images, labels, _)| twin(label, labels, images))
        .chain([label.into()]);
    places.flat_map(|place| ["jpg", "png", "jpeg"].map(|end| place.with_extension(end)))
}

/// `file` with the last of its folders that is called `from` renamed.
pub(super) fn twin(file: &Path, from: &str, to: &str) -> Option<PathBuf> {
    let folder = file
        .ancestors()
        .skip(1)
        .find(|folder| folder.ends_with(from))?;
    Some(
        folder
            .with_file_name(to)
            .join(file.strip_prefix(folder).ok()?),
    )
}

/// The folder of labels that goes with a folder of images.
pub(super) fn labels_beside(images: &Path) -> Option<PathBuf> {
    Some(
        twin(&images.join("*"), "images", "labels")?
            .parent()?
            .into(),
    )
}
