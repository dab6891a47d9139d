//! What differs in memory between YOLOv7 and the releases of YOLOv5.

use crate::error::{Error, Result};
use crate::version::{is_commit, tag_numbers};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Release {
    /// As YOLOv5's banner has it: a tag, and the commits since.
    pub name: &'static str,
    /// The day of that commit, which the banner prints outside a git checkout.
    day: &'static str,
    /// Whether it turns `cudnn.benchmark` on.
    pub searches: bool,
    /// Whether it tries mixed precision at the start, and does without if that goes wrong.
    pub checks_amp: bool,
    /// Whether it asks for deterministic algorithms, and so for cuBLAS's large workspace.
    pub is_deterministic: bool,
    /// The share of free memory that AutoBatch aims at.
    pub autobatch: Option<f64>,
}

impl Release {
    /// YOLOv7 was forked from it, and has changed none of this.
    pub const V5_0: Self = Self {
        name: "v5.0",
        day: "2021-4-11",
        searches: true,
        checks_amp: false,
        is_deterministic: false,
        autobatch: None,
    };
    pub const V6_1: Self = Self {
        name: "v6.1",
        day: "2022-2-22",
        autobatch: Some(0.9),
        ..Self::V5_0
    };
    const CHECKS_AMP: Self = Self {
        name: "v6.1-210",
        day: "2022-5-22",
        checks_amp: true,
        ..Self::V6_1
    };
    const DETERMINISTIC: Self = Self {
        name: "v6.1-280",
        day: "2022-7-7",
        is_deterministic: true,
        ..Self::CHECKS_AMP
    };
    const SMALLER_AUTOBATCH: Self = Self {
        name: "v6.2-73",
        day: "2022-8-29",
        autobatch: Some(0.8),
        ..Self::DETERMINISTIC
    };
    pub const NEWEST: Self = Self {
        name: "v6.2-123",
        day: "2022-9-16",
        searches: false,
        ..Self::SMALLER_AUTOBATCH
    };

    /// The last change at or before `version`, such as `v7.0-397-g1234abc`, `2022-6-27` or a whole banner.
    /// A bare commit does not tell its age, and is taken for the newest release.
    pub fn named(version: &str) -> Result<Self> {
        let is_release = |word: &&str| is_commit(word) || !tag_numbers(word).is_empty();
        let Some(word) = version.split_whitespace().find(is_release) else {
            let cause = format!("`{version}` is not a release of YOLOv5");
            let next_step =
                "Write it as its banner does, such as v6.2, v7.0-397, 2022-6-27 or 4ce6737";
            return Err(Error::new(cause, next_step));
        };
        if is_commit(word) {
            return Ok(Self::NEWEST);
        }
        let asked = tag_numbers(word);
        let is_date = asked[0] > 2000;
        let is_reached = |release: &Self| {
            let start = if is_date { release.day } else { release.name };
            tag_numbers(start) <= asked
        };
        let newest_first = [
            Self::NEWEST,
            Self::SMALLER_AUTOBATCH,
            Self::DETERMINISTIC,
            Self::CHECKS_AMP,
            Self::V6_1,
        ];
        Ok(newest_first
            .into_iter()
            .find(is_reached)
            .unwrap_or(Self::V5_0))
    }
}
