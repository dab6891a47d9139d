//! The data YAML of YOLOv5, YOLOv7 and Ultralytics.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::MOST_CLASSES;
use super::label_paths::labels_beside;
use super::location::{Listed, Location, ends, portable, starts};
use crate::config::yaml::{Node, Value};
use crate::config::{Source, yaml};
use crate::error::{Error, Result};

/// In one split. Each may be a whole dataset.
const MOST_PATHS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataFile {
    pub path: PathBuf,
    /// The length of `names`, or else `nc`.
    pub classes: u32,
    /// `kpt_shape`: the keypoints of an object, and the values of each.
    pub keypoints: Option<[u32; 2]>,
    /// Of an image.
    pub channels: u32,
    root: PathBuf,
    train: Vec<Listed>,
    validation: Vec<Listed>,
}

impl DataFile {
    /// Goes by the text, so that a file with a syntax error is still known for what it is.
    pub fn is(source: &Source) -> bool {
        let has = |key| source.has_key(key);
        (has("names") || has("nc")) && (has("train") || has("val")) && !has("backbone")
    }

    pub fn read(source: &Source) -> Result<Self> {
        let root = yaml::parse(source)?;
        let get = |key: &str| root.get(key).filter(|node| node.value != Value::Null);
        let whole = |key: &str, node: &Node| {
            let number = node
                .value
                .number()
                .or_else(|| node.value.text()?.trim().parse().ok());
            let usable = number.filter(|number| {
                number.fract() == 0.0 && (1.0..=MOST_CLASSES.into()).contains(number)
            });
            usable.map(|number| number as u32).ok_or_else(|| {
                Error::new(
                    format!("`{key}` is not a count"),
                    format!("Give a whole number from 1 to {MOST_CLASSES}"),
                )
                .at(source.place(node.span.start))
            })
        };
        let names = get("names").map_or(0, |names| match &names.value {
            Value::List(names) => names.len(),
            // Of repeated numbers one counts.
            Value::Map(names) => HashSet::<_>::from_iter(
                names
                    .iter()
                    .map(|(key, _)| &source.text()[key.span.clone()]),
            )
            .len(),
            _ => 0,
        });
        let classes = match (names, get("nc")) {
            (0, Some(count)) => whole("nc", count)?,
            (0, None) => {
                return Err(Error::new("It names no classes", "List them under `names`")
                    .in_file(source.path()));
            }
            (names, _) => names as u32,
        };
        let keypoints = get("kpt_shape").map(|shape| match shape.value.list() {
            Some([points, values]) => {
                Ok([whole("kpt_shape", points)?, whole("kpt_shape", values)?])
            }
            _ => Err(
                Error::new("`kpt_shape` is not a pair", "Write it as [17, 3]")
                    .at(source.place(shape.span.start)),
            ),
        });
        // A folder may be called 2024.
        let path = |node: &Node| {
            portable(
                node.value
                    .text()
                    .unwrap_or(&source.text()[node.span.clone()]),
            )
        };
        let listed = |node: &Node| Listed {
            path: path(node),
            place: source.place(node.span.start),
        };
        let paths = |node: Option<&Node>| {
            let items = node.map_or(&[][..], |node| {
                node.value.list().unwrap_or(std::slice::from_ref(node))
            });
            let cause = format!("A split has over {MOST_PATHS} paths");
            match items.get(MOST_PATHS) {
                Some(item) => Err(Error::new(cause, "List its images in a text file")
                    .at(source.place(item.span.start))),
                None => Ok(items.iter().map(listed).collect()),
            }
        };
        Ok(Self {
            path: source.path().into(),
            classes,
            keypoints: keypoints.transpose()?,
            channels: get("channels").map_or(Ok(3), |node| whole("channels", node))?,
            root: get("path").map(path).unwrap_or_default(),
            train: paths(get("train"))?,
            validation: paths(get("val").or(get("validation")))?,
        })
    }

    /// Its images, if any of those for training are on this machine.
    pub fn location(&self) -> Option<Location> {
        // YOLOv7 goes from where it starts, YOLOv5 from its checkout, Ultralytics from `datasets` or the file's folder.
        let starts = starts(&self.path);
        let stores: Vec<_> = starts.iter().map(|start| start.join("datasets")).collect();
        let own = &starts[0];
        let is_bare = self.root.as_os_str().is_empty();
        let bases = starts.iter().chain(stores.iter().filter(|_| !is_bare));
        let roots: Vec<_> = bases.map(|base| base.join(&self.root)).collect();
        let find = |entry: &Path| {
            // Roboflow writes `../train/images` for a folder beside the file.
            let forms = || {
                [Some(entry), entry.strip_prefix("..").ok()]
                    .into_iter()
                    .flatten()
            };
            let stated = roots
                .iter()
                .flat_map(|root| forms().map(|form| root.join(form)));
            // A bare `images` could be any split's.
            let whole = self.root.join(entry);
            let moved =
                ends(&whole).filter(|end| end.parent() != Some(Path::new("")) || end == entry);
            let lists = entry.extension().and(entry.file_name()).map(PathBuf::from);
            stated
                .chain(moved.chain(lists).map(|end| own.join(end)))
                .find_map(|path| {
                    // The labels tell enough where the images were left on another disk.
                    if path.exists() {
                        Some(path)
                    } else {
                        labels_beside(&path).filter(|labels| labels.is_dir())
                    }
                })
        };
        Location::of_listed(&self.train, &self.validation, find)
    }
}
