//! The earlier layers that a section names.

use super::config::Options;
use crate::error::{Error, Result};

/// The networks that Darknet ships list fewer than ten.
const MOST_SOURCES: usize = 1000;

pub fn source(options: &Options, key: &str, index: usize) -> Result<usize> {
    earlier_layer(
        options,
        key,
        options
            .value(key)
            .ok_or_else(|| no_source(options, key))?
            .int,
        index,
    )
}

pub fn sources(options: &Options, key: &str, index: usize) -> Result<Vec<usize>> {
    let list = options.value(key).ok_or_else(|| no_source(options, key))?;
    if list.comment().contains(',') {
        let cause = format!(
            "has a comma in the comment after `{key}`, which Darknet reads as one more layer"
        );
        return Err(options.error(key, cause, "Move the comment to a line of its own"));
    }
    if list.ints().nth(MOST_SOURCES).is_some() {
        return Err(options.error(
            key,
            format!("reads over {MOST_SOURCES} layers"),
            "Shorten the list",
        ));
    }
    list.ints()
        .map(|number| earlier_layer(options, key, number, index))
        .collect()
}

fn no_source(options: &Options, key: &str) -> Error {
    options.error(
        key,
        format!("has no `{key}`"),
        format!("Name the layer that it reads, as in `{key}=-2`"),
    )
}

fn earlier_layer(options: &Options, key: &str, number: i64, index: usize) -> Result<usize> {
    let absolute = if number < 0 {
        index as i64 + number
    } else {
        number
    };
    usize::try_from(absolute)
        .ok()
        .filter(|&layer| layer < index)
        .ok_or_else(|| {
            let cause =
                format!("is layer {index}, and {number} in `{key}` is not a layer before it");
            options.error(
                key,
                cause,
                "Give an earlier layer's number, or a negative number to count back from this one",
            )
        })
}
