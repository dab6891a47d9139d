//! Files that list a split's images, by path or by name.

use std::path::{Path, PathBuf};

use super::kind::{IMAGES, has_extension, text_of};
use super::label_paths::labels_of;
use super::location::{ends, portable, starts};
use super::{MOST_FILES, Progress, no_labels};
use crate::error::{Error, Result};

/// A list of `MOST_FILES` long paths.
const LARGEST_LIST: u64 = 1 << 30;

/// Finds the paths that a list names, also where it was written on another machine.
pub(super) struct Finder {
    starts: Vec<PathBuf>,
    /// The start, and the count of dropped folders, that served last.
    last: (usize, usize),
}

impl Finder {
    pub(super) fn new(list: &Path) -> Self {
        Self {
            starts: starts(list),
            last: (0, 0),
        }
    }

    pub(super) fn find(&mut self, name: &Path) -> Option<PathBuf> {
        let is_there =
            |path: &PathBuf| path.exists() || labels_of(path).any(|label| label.exists());
        let place = |(start, dropped): (usize, usize)| {
            Some(self.starts[start].join(ends(name).nth(dropped)?))
        };
        let ways = (0..ends(name).count())
            .flat_map(|dropped| (0..self.starts.len()).map(move |at| (at, dropped)));
        let (way, path) = [self.last]
            .into_iter()
            .chain(ways)
            .find_map(|way| Some((way, place(way).filter(is_there)?)))?;
        self.last = way;
        Some(path)
    }
}

pub(super) fn listed_images(list: &Path, progress: &Progress) -> Result<Vec<PathBuf>> {
    /// So many images that are nowhere, and none that is, mean that the list is for another machine.
    const PATIENCE: usize = 100;
    let (mut finder, mut images, mut has_found) = (Finder::new(list), Vec::new(), false);
    for name in lines_of(list)?
        .iter()
        .map(|line| portable(line))
        .filter(|name| has_extension(name, IMAGES))
    {
        progress.advance(0)?;
        let found = finder.find(&name);
        has_found |= found.is_some();
        images.push(found.unwrap_or(name));
        if !has_found && images.len() == PATIENCE {
            break;
        }
    }
    let missing = Error::new(
        "The images that it lists are not on this machine",
        "Give the folder of labels",
    );
    has_found.then_some(images).ok_or(missing.in_file(list))
}

pub(super) fn listed_ids(list: &Path, folder: Option<&Path>) -> Result<Vec<PathBuf>> {
    let places = [
        ("Annotations", "xml"),
        ("label_2", "txt"),
        ("training/label_2", "txt"),
    ];
    let starts = folder.map_or_else(|| starts(list), |folder| vec![folder.into()]);
    let mut folders = starts
        .iter()
        .flat_map(|start| places.map(|(name, end)| (start.join(name), end)));
    let (folder, end) = folders
        .find(|(folder, _)| folder.is_dir())
        .ok_or_else(|| no_labels(list))?;
    Ok(lines_of(list)?
        .iter()
        .map(|id| folder.join(format!("{id}.{end}")))
        .collect())
}

fn lines_of(list: &Path) -> Result<Vec<String>> {
    let text = text_of(list, LARGEST_LIST)?;
    let lines: Vec<_> = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .take(MOST_FILES + 1)
        .collect();
    if lines.len() > MOST_FILES
        || list
            .metadata()
            .is_ok_and(|metadata| metadata.len() > LARGEST_LIST)
    {
        return Err(Error::new(
            format!("It lists over {MOST_FILES} files, or 1 GiB"),
            "Give a part",
        )
        .in_file(list));
    }
    Ok(lines.into_iter().map(String::from).collect())
}
