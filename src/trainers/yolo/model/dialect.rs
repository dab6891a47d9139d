//! Whose model file this is. It goes by the text, so that a file with a syntax error is still known.

use crate::config::Source;
use crate::models::yolo::{Block, Dialect};

/// `None` if it is neither a model file nor a checkpoint that holds one. A file of blocks that YOLOv5 and YOLOv7
/// both have is YOLOv7's.
pub fn dialect_of(source: &Source) -> Option<Dialect> {
    let has = |wanted: &str, as_key| words(source).any(|word| word == (wanted, as_key));
    if !source.has_key("backbone") || !source.has_key("head") {
        return None;
    }
    let has_block_of = |own, other| {
        words(source).any(|(word, _)| {
            Block::named(word, own).is_some() && Block::named(word, other).is_none()
        })
    };
    let is_v7 = has("IDetect", false) || has("IAuxDetect", false);
    // A head of Ultralytics has no use for the anchors that a converted file may still list.
    Some(if !is_v7 && !has("anchors", false) {
        Dialect::Ultralytics
    } else if is_v7 || has_block_of(Dialect::Yolov7, Dialect::Yolov5) {
        Dialect::Yolov7
    } else if has("Segment", false)
        || source.has_key("activation")
        || has_block_of(Dialect::Yolov5, Dialect::Yolov7)
    {
        Dialect::Yolov5
    } else {
        Dialect::Yolov7
    })
}

/// The names outside comments, each with whether it is a key.
fn words(source: &Source) -> impl Iterator<Item = (&str, bool)> {
    let is_separator = |letter: char| !letter.is_alphanumeric() && !"_.".contains(letter);
    let lines = source
        .text()
        .lines()
        .map(|line| line.split_once(" #").map_or(line, |(code, _)| code));
    lines
        .filter(|line| !line.starts_with('#'))
        .flat_map(move |line| {
            let mut rest = line;
            std::iter::from_fn(move || {
                let start = rest.trim_start_matches(is_separator);
                let word;
                (word, rest) = start.split_at(start.find(is_separator).unwrap_or(start.len()));
                (!word.is_empty()).then(|| {
                    (
                        word,
                        rest.trim_start_matches([' ', '"', '\'']).starts_with(':'),
                    )
                })
            })
        })
}
