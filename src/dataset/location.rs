//! Where a dataset is. Trainers take paths from the folder that they start in, which no config names.

use std::path::{Path, PathBuf};

use crate::error::{Error, Place};
use crate::paths::absolute;

/// A config lies at most this far below the folder that its trainer starts in, as in `runs/train/exp/weights/`.
const DEEPEST_CONFIG: usize = 5;
/// In folders. Each end of a path is looked for, so one that is deeper counts as missing.
const DEEPEST_PATH: usize = 64;

/// Each path is a folder, an image list, an annotation file or a data file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    pub train: Vec<PathBuf>,
    pub validation: Vec<PathBuf>,
    /// Where the labels are of images that a list gives by name alone, if not near the list.
    pub labels: Option<PathBuf>,
    /// The parts of a split that are not here, although others are.
    pub missing: Vec<Error>,
}

/// One part of a split, as a file lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Listed {
    pub path: PathBuf,
    pub place: Place,
}

impl Location {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self {
            train: vec![path.into()],
            ..Self::default()
        }
    }

    /// The splits that `config` names, if any part for training is there.
    pub fn named(train: &[String], validation: &[String], config: &Path) -> Option<Self> {
        let listed = |names: &[String]| -> Vec<_> {
            let part = |name: &String| Listed {
                path: portable(name),
                place: Place::new(config, None),
            };
            names.iter().map(part).collect()
        };
        Self::of_listed(&listed(train), &listed(validation), |path| {
            Self::find(&path.to_string_lossy(), config)
        })
    }

    /// `None` unless `find` finds a part for training.
    pub(super) fn of_listed(
        train: &[Listed],
        validation: &[Listed],
        find: impl Fn(&Path) -> Option<PathBuf>,
    ) -> Option<Self> {
        let (train, mut missing) = found_and_missing(train, &find);
        if train.is_empty() {
            return None;
        }
        // Without any validation images, the training images stand for them.
        let (validation, missing_validation) = found_and_missing(validation, &find);
        if !validation.is_empty() {
            missing.extend(missing_validation);
        }
        Some(Self {
            train,
            validation,
            labels: None,
            missing,
        })
    }

    /// The file or folder that the file `config` calls `name`, if it is there: from the config's folder, those above
    /// it, or the current one.
    pub fn find(name: &str, config: &Path) -> Option<PathBuf> {
        starts(config)
            .into_iter()
            .map(|folder| folder.join(portable(name)))
            .find(|path| path.exists())
    }
}

fn found_and_missing(
    parts: &[Listed],
    find: impl Fn(&Path) -> Option<PathBuf>,
) -> (Vec<PathBuf>, Vec<Error>) {
    let mut found = Vec::new();
    let mut missing = Vec::new();
    for Listed { path, place } in parts {
        match find(path) {
            Some(path) => found.push(path),
            None => {
                let cause = format!(
                    "{} is not here, so its labels are not counted",
                    path.display()
                );
                let next_step = "The trainer stops without it, so correct the path or copy it here";
                missing.push(Error::new(cause, next_step).at(place.clone()));
            }
        }
    }
    (found, missing)
}

/// Where a trainer that was given `config` may have been started, nearest first.
pub(super) fn starts(config: &Path) -> Vec<PathBuf> {
    let config = absolute(config);
    config
        .ancestors()
        .skip(1)
        .take(DEEPEST_CONFIG)
        .chain([Path::new("")])
        .map(PathBuf::from)
        .collect()
}

/// A path as it was written on any system.
pub(super) fn portable(text: &str) -> PathBuf {
    let text = text.trim().replace('\\', "/");
    Path::new(text.strip_prefix("./").unwrap_or(&text))
        .components()
        .collect()
}

/// `path`, then `path` without its first folder, and so on. A dataset that was copied from another machine is found
/// by such an end.
pub(super) fn ends(path: &Path) -> impl Iterator<Item = PathBuf> {
    let mut parts: Vec<_> = path.components().take(DEEPEST_PATH + 1).collect();
    if parts.len() > DEEPEST_PATH {
        parts.clear();
    }
    (0..parts.len()).map(move |dropped| parts[dropped..].iter().collect())
}
