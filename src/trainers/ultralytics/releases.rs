//! Naming a release of Ultralytics. What changed in which release is in `models::yolo::releases`.

use crate::error::{Error, Result};
pub(super) use crate::models::yolo::releases::*;

/// What the knob offers: the last release of each series, and one for each assigner.
pub(super) const OFFERED: [Release; 7] = [
    Release(8, 0, 239),
    Release(8, 1, 47),
    Release(8, 2, 103),
    Release(8, 3, 253),
    Release(8, 4, 98),
    Release(8, 4, 133),
    Release::NEWEST,
];

/// Takes `8.3.140`, `v8.3` or `YOLOv8.0.20`. A series without a number stands for its last release, or
/// for its first if it is not known.
pub(super) fn parse(text: &str) -> Result<Release> {
    let digits = text
        .trim()
        .trim_start_matches(|letter: char| !letter.is_ascii_digit());
    let mut numbers = digits
        .split(|letter: char| !letter.is_ascii_digit())
        .map_while(|part| part.parse().ok());
    match (numbers.next(), numbers.next(), numbers.next()) {
        (Some(major @ 8..), Some(minor), Some(patch)) => Ok(Release(major, minor, patch)),
        (Some(major @ 8..), Some(minor), None) => {
            let last = OFFERED
                .into_iter()
                .rfind(|known| (known.0, known.1) == (major, minor));
            Ok(last.unwrap_or(Release(major, minor, 0)))
        }
        _ => Err(Error::new(
            format!("`{text}` is not a release of Ultralytics"),
            "Write it as 8.3.140",
        )),
    }
}

pub(super) fn name(Release(major, minor, patch): Release) -> String {
    format!("{major}.{minor}.{patch}")
}
