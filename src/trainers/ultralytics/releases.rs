//! Naming a release of Ultralytics. What changed in which release is in `models::yolo::releases`.

use crate::error::{Error, Result};
pub(super) use crate::models::yolo::releases::*;

/// What the knob offers: the last release of each series, and one for each assigner.
pub(super) const OFFERED: [Release; 7] = [
    Release(8, 0, 238),
    Release(8, 1, 47),
    Release(8, 2, 103),
    Release(8, 3, 226),
    Release(8, 4, 80),
    Release(8, 4, 110),
    Release::NEWEST,
];

/// Takes `8.3.140`, `v8.3` or `YOLOv8.0.20`. A series without a number stands for its last release.
pub(super) fn parse(text: &str) -> Result<Release> {
    let digits = text.trim().trim_start_matches(|letter: char| !letter.is_ascii_digit());
    let mut numbers = digits.split(|letter: char| !letter.is_ascii_digit()).map_while(|part| part.parse().ok());
    match (numbers.next(), numbers.next(), numbers.next()) {
        (Some(major @ 8..), Some(minor), Some(patch)) => Ok(Release(major, minor, patch)),
        (Some(major @ 8..), Some(minor), None) => {
            Ok(OFFERED.into_iter().rfind(|known| (known.0, known.1) == (major, minor)).unwrap_or(Release::NEWEST))
        }
        _ => Err(Error::new(format!("`{text}` is not a release of Ultralytics"), "Write it as 8.3.140")),
    }
}

pub(super) fn name(Release(major, minor, patch): Release) -> String {
    format!("{major}.{minor}.{patch}")
}
