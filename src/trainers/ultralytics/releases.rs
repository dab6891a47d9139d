//! Naming a release of Ultralytics. What changed in which release is in `models::yolo::releases`.

use crate::error::{Error, Result};
pub(super) use crate::models::yolo::releases::*;
use crate::version::{self, Version};

/// What the knob offers: the last release of each series, and one for each assigner.
pub(super) const OFFERED: [Version; 7] = [
    Version(8, 0, 239),
    Version(8, 1, 47),
    Version(8, 2, 103),
    Version(8, 3, 253),
    Version(8, 4, 98),
    Version(8, 4, 133),
    NEWEST,
];

/// Whether `multi_scale` makes images smaller in this release, but never larger.
pub(super) fn multi_scale_only_shrinks(release: Version) -> bool {
    (SCALE_ONLY_SHRINKS..SCALE_IS_SHARE).contains(&release)
}

/// Takes `8.3.140`, `v8.3` or `YOLOv8.0.20`. A series without a number stands for its last release, or
/// for its first if it is not known.
pub(super) fn parse(text: &str) -> Result<Version> {
    let mut numbers = version::numbers(text);
    match (numbers.next(), numbers.next(), numbers.next()) {
        (Some(major @ 8..), Some(minor), Some(patch)) => Ok(Version(major, minor, patch)),
        (Some(major @ 8..), Some(minor), None) => {
            let last = OFFERED
                .into_iter()
                .rfind(|known| (known.0, known.1) == (major, minor));
            Ok(last.unwrap_or(Version(major, minor, 0)))
        }
        _ => Err(Error::new(
            format!("`{text}` is not a release of Ultralytics"),
            "Write it as 8.3.140",
        )),
    }
}
