//! The label file of one image: YOLO text, KITTI text or VOC XML.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashSet, FxHasher};

use super::{Image, Rows, Rules, unreadable};
use crate::bytes::Bytes;
use crate::config::decode;
use crate::error::{Error, Place, Result};

/// Ten thousand polygons of 300 points each.
const LARGEST_FILE: Bytes = Bytes::mib(64);
const KITTI_COLUMNS: usize = 15;
/// VOC nests five deep, and its parser recurses.
const DEEPEST_XML: i64 = 64;
/// An object has about 30, with the white space between them.
const MOST_XML_NODES: u32 = 1_000_000;

/// What one file holds.
#[derive(Default)]
pub(super) struct Labelled {
    pub image: Image,
    /// `None` for an empty file.
    pub format: Option<&'static str>,
    /// One more than the highest class number.
    pub numbered: u32,
    pub named: BTreeSet<String>,
    /// Itself, if it is text that starts with a byte-order mark. XML may.
    pub marked: Option<PathBuf>,
}

pub(super) struct Reader<'a> {
    pub rules: &'a Rules,
    /// `kpt_shape`, where a data file gives it.
    pub keypoints: Option<[u32; 2]>,
}

/// A cause, and its line.
type Fault = (String, usize);

impl Reader<'_> {
    /// `shape` is the image's, if it was looked at.
    pub fn read(&self, path: &Path, length: u64, shape: Option<[u32; 2]>) -> Result<Labelled> {
        if length > LARGEST_FILE.0 {
            let cause = format!("It is over {LARGEST_FILE}, too large for one image's labels");
            return Err(Error::new(cause, "Move it out of the dataset").in_file(path));
        }
        let bytes = fs::read(path).map_err(|error| unreadable(path, error))?;
        let text = decode::text(&bytes);
        let image = Image {
            name: path.to_string_lossy().into(),
            shape,
            ..Image::default()
        };
        let mut labelled = Labelled {
            image,
            ..Labelled::default()
        };
        let first = text.trim_start();
        labelled.marked =
            (decode::has_byte_order_mark(&bytes) && !first.starts_with('<')).then(|| path.into());
        let is_kitti = || {
            rows(first)
                .next()
                .is_some_and(|(_, row)| row.split_whitespace().count() >= KITTI_COLUMNS)
        };
        let outcome = match first.chars().next() {
            None => Ok(()),
            Some('<') => self.voc(first, &mut labelled),
            Some(letter) if letter.is_alphabetic() && is_kitti() => {
                self.kitti(&text, &mut labelled)
            }
            Some(_) => self.yolo(&text, &mut labelled),
        };
        outcome.map(|()| labelled).map_err(|(cause, line)| {
            Error::new(cause, "Correct it, or label the image again").at(Place {
                file: path.into(),
                line: Some(line),
            })
        })
    }

    fn yolo(&self, text: &str, labelled: &mut Labelled) -> Result<(), Fault> {
        let (mut row, mut seen) = (Vec::new(), FxHashSet::default());
        labelled.format = Some("YOLO text");
        for (line, words) in rows(text) {
            row.clear();
            for word in words.split_ascii_whitespace() {
                row.push(number(word).ok_or_else(|| not_a_number(word, line))?);
            }
            let (area, is_polygon) = self.outline(&row).map_err(|cause| (cause, line))?;
            let mut hasher = FxHasher::default();
            row.iter()
                .for_each(|value| value.to_bits().hash(&mut hasher));
            match (seen.insert(hasher.finish()), self.rules.rows) {
                (false, Rows::Yolov7) => {
                    return Err((
                        "This row is repeated, so YOLOv7 skips the image".into(),
                        line,
                    ));
                }
                (false, Rows::Ultralytics) => continue,
                _ => {}
            }
            labelled.numbered = labelled.numbered.max(row[0] as u32 + 1);
            labelled.image.has_polygons |= is_polygon;
            labelled.image.add(area.into());
        }
        Ok(())
    }

    /// The share of the image that a row's box takes, and whether the row is a polygon. An oriented box is one.
    fn outline(&self, row: &[f32]) -> Result<(f32, bool), String> {
        let [class, values @ ..] = row else {
            return Err("This row is blank".into());
        };
        if class.fract() != 0.0 || !(0.0..super::MOST_CLASSES as f32).contains(class) {
            return Err(format!("{class} is not the number of a class"));
        }
        let has_keypoints = |extra: &[f32]| match self.keypoints {
            Some([points, each]) => extra.len() as u64 == u64::from(points) * u64::from(each),
            // Each third value is a visibility. Without one they read as a polygon, and count the same.
            None => {
                matches!(extra.as_chunks(), (points, []) if points.iter().all(|[_, _, seen]| seen.fract() == 0.0))
            }
        };
        let (coordinates, area, is_polygon) = match values {
            [_, _, width, height, extra @ ..] if extra.is_empty() || has_keypoints(extra) => {
                (&values[..4], width * height, false)
            }
            _ if values.len() >= 6 && values.len().is_multiple_of(2) => {
                let extent = |axis: usize| {
                    let along = || values[axis..].iter().step_by(2).copied();
                    along().fold(f32::MIN, f32::max) - along().fold(f32::MAX, f32::min)
                };
                (values, extent(0) * extent(1), true)
            }
            _ => {
                return Err(format!(
                    "This row has {} columns, and is no box, polygon or set of keypoints",
                    row.len()
                ));
            }
        };
        let slack = match self.rules.rows {
            Rows::Darknet => f32::INFINITY,
            Rows::Yolov7 if !is_polygon => 0.0,
            _ => 0.01,
        };
        match coordinates
            .iter()
            .find(|value| !(-slack..=1.0 + slack).contains(value))
        {
            Some(value) => Err(format!(
                "{value} is outside the image, whose coordinates run from 0 to 1"
            )),
            None => Ok((area, is_polygon)),
        }
    }

    fn kitti(&self, text: &str, labelled: &mut Labelled) -> Result<(), Fault> {
        labelled.format = Some("KITTI");
        for (line, row) in rows(text) {
            let words: Vec<_> = row.split_ascii_whitespace().collect();
            if words.len() < KITTI_COLUMNS {
                return Err((
                    format!(
                        "This row has {} columns, not KITTI's {KITTI_COLUMNS}",
                        words.len()
                    ),
                    line,
                ));
            }
            let edge = |column: usize| {
                number(words[column]).ok_or_else(|| not_a_number(words[column], line))
            };
            if words[0] != "DontCare" {
                self.add_named(labelled, words[0], [edge(4)?, edge(5)?, edge(6)?, edge(7)?]);
            }
        }
        Ok(())
    }

    fn voc(&self, text: &str, labelled: &mut Labelled) -> Result<(), Fault> {
        if depth(text) > DEEPEST_XML {
            return Err((format!("Its elements nest over {DEEPEST_XML} deep"), 1));
        }
        let options = roxmltree::ParsingOptions {
            nodes_limit: MOST_XML_NODES,
            ..Default::default()
        };
        let document = roxmltree::Document::parse_with_options(text, options).map_err(|error| {
            (
                format!("This is not valid XML: {error}"),
                error.pos().row as usize,
            )
        })?;
        let root = document.root_element();
        if !root.has_tag_name("annotation") {
            return Err(("This XML is no VOC annotation".into(), 1));
        }
        labelled.format = Some("VOC XML");
        let size = ["width", "height"].map(|side| inner(root, &["size", side]).and_then(number));
        if let [Some(width @ 1.0..), Some(height @ 1.0..)] = size {
            labelled.image.shape = Some([width as u32, height as u32]);
        }
        for object in root.children().filter(|node| node.has_tag_name("object")) {
            let edges = ["xmin", "ymin", "xmax", "ymax"]
                .map(|edge| inner(object, &["bndbox", edge]).and_then(number));
            let (Some(name), [Some(left), Some(top), Some(right), Some(bottom)]) =
                (inner(object, &["name"]), edges)
            else {
                let line = document.text_pos_at(object.range().start).row as usize;
                return Err((
                    "This object lacks its name or an edge of its box".into(),
                    line,
                ));
            };
            if !(self.rules.skips_difficult && inner(object, &["difficult"]) == Some("1")) {
                self.add_named(labelled, name, [left, top, right, bottom]);
            }
        }
        Ok(())
    }

    fn add_named(&self, labelled: &mut Labelled, name: &str, [left, top, right, bottom]: [f32; 4]) {
        if self.rules.counts(name) {
            labelled
                .image
                .add_in_pixels((right - left) * (bottom - top));
            labelled.named.insert(name.into());
        }
    }
}

/// Those that are not blank, with their line numbers.
fn rows(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..)
        .zip(text.lines())
        .flat_map(|(line, text)| text.split('\r').map(move |row| (line, row.trim())));
    lines.filter(|(_, row)| !row.is_empty())
}

fn number(word: &str) -> Option<f32> {
    word.parse().ok().filter(|number: &f32| number.is_finite())
}

fn not_a_number(word: &str, line: usize) -> Fault {
    (
        format!(
            "`{}` is not a number",
            word.escape_debug().take(24).collect::<String>()
        ),
        line,
    )
}

/// The text of the element that `tags` lead to.
fn inner<'a>(node: roxmltree::Node<'a, '_>, tags: &[&str]) -> Option<&'a str> {
    tags.iter()
        .try_fold(node, |node, tag| {
            node.children().find(|child| child.has_tag_name(*tag))
        })?
        .text()
        .map(str::trim)
}

fn depth(xml: &str) -> i64 {
    let step = |tag: &str| match tag.split('>').next().unwrap_or(tag) {
        tag if tag.starts_with('/') => -1,
        tag => i64::from(!tag.starts_with(['?', '!']) && !tag.ends_with('/')),
    };
    let deeper = |(now, most): (i64, i64), step: i64| ((now + step).max(0), most.max(now + step));
    xml.split('<').skip(1).map(step).fold((0, 0), deeper).1
}
