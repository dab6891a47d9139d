//! An amount of memory.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub, SubAssign};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Arithmetic saturates, so a size never wraps round into one that fits.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Bytes(pub u64);

impl Bytes {
    pub const ZERO: Self = Self(0);
    pub const MAX: Self = Self(u64::MAX);

    pub const fn kib(count: u64) -> Self {
        Self(count.saturating_mul(1 << 10))
    }

    pub const fn mib(count: u64) -> Self {
        Self(count.saturating_mul(1 << 20))
    }

    pub const fn gib(count: u64) -> Self {
        Self(count.saturating_mul(1 << 30))
    }

    pub fn in_gib(self) -> f64 {
        self.0 as f64 / f64::from(1 << 30)
    }

    pub fn round_up(self, step: Self) -> Self {
        Self(self.0.div_ceil(step.0).saturating_mul(step.0))
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor).round() as u64)
    }
}

impl Add for Bytes {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Bytes {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Mul<u64> for Bytes {
    type Output = Self;
    fn mul(self, count: u64) -> Self {
        Self(self.0.saturating_mul(count))
    }
}

impl AddAssign for Bytes {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Bytes {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Sum for Bytes {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::ZERO, Add::add)
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self.0 {
            count if count >= 1000 << 20 => format!("{:.1} GiB", self.in_gib()),
            count if count >= 1 << 20 || count == 0 => format!("{:.0} MiB", self.in_gib() * 1024.0),
            count => format!("{} KiB", count.div_ceil(1024)),
        };
        out.pad(&text)
    }
}

/// Cards are sold in binary units whatever the box says, so `6GB` is 6 GiB.
impl FromStr for Bytes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().trim_end_matches(char::is_alphabetic);
        let unit = match text.trim()[number.len()..].to_ascii_lowercase().as_str() {
            "g" | "gb" | "gib" => Some(Self::gib(1)),
            "m" | "mb" | "mib" => Some(Self::mib(1)),
            "b" => Some(Self(1)),
            "" if number == "0" => Some(Self::ZERO),
            _ => None,
        };
        match (number.trim().parse::<f64>(), unit) {
            (Ok(count), Some(unit)) if (0.0..=1e15).contains(&(count * unit.0 as f64)) => {
                Ok(unit.scaled(count))
            }
            _ => Err(format!(
                "`{text}` is not a size. Write a number and a unit, such as 8GB, 10.5GiB or 11019MiB"
            )),
        }
    }
}
