//! Tells which trainer a model file is for. It goes by the text, so that a file with a syntax error is still known.

use crate::config::Source;
use crate::models::yolo::{Block, Dialect};

/// `None` if it is neither a model file nor a checkpoint that holds one. A file that uses only blocks which both
/// YOLOv5 and YOLOv7 have is taken for YOLOv7's.
pub fn dialect_of(source: &Source) -> Option<Dialect> {
    if !source.has_key("backbone") || !source.has_key("head") {
        return None;
    }
    let uses = |wanted: &str| names(source).any(|name| name.text == wanted && !name.is_key);
    let has_block_only_of = |own, other| {
        names(source).any(|name| {
            Block::named(name.text, own).is_some() && Block::named(name.text, other).is_none()
        })
    };

    if uses("IDetect") || uses("IAuxDetect") {
        return Some(Dialect::Yolov7);
    }
    // A file that was converted for Ultralytics may still have the key `anchors`, but its head does not use it.
    if !uses("anchors") {
        return Some(Dialect::Ultralytics);
    }
    if has_block_only_of(Dialect::Yolov7, Dialect::Yolov5) {
        return Some(Dialect::Yolov7);
    }
    if uses("Segment")
        || source.has_key("activation")
        || has_block_only_of(Dialect::Yolov5, Dialect::Yolov7)
    {
        return Some(Dialect::Yolov5);
    }
    Some(Dialect::Yolov7)
}

struct Name<'a> {
    text: &'a str,
    is_key: bool,
}

/// The names outside comments.
fn names(source: &Source) -> impl Iterator<Item = Name<'_>> {
    source
        .text()
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split_once(" #").map_or(line, |(code, _)| code))
        .flat_map(names_in)
}

fn names_in(mut rest: &str) -> impl Iterator<Item = Name<'_>> {
    let is_separator = |letter: char| !letter.is_alphanumeric() && !"_.".contains(letter);
    std::iter::from_fn(move || {
        let start = rest.trim_start_matches(is_separator);
        let (text, after) = start.split_at(start.find(is_separator).unwrap_or(start.len()));
        rest = after;
        if text.is_empty() {
            return None;
        }
        let is_key = after.trim_start_matches([' ', '"', '\'']).starts_with(':');
        Some(Name { text, is_key })
    })
}
