//! The size of one image's values at some point in the network.

use std::fmt;

use super::layer::product;

/// The sides and the channels are 0 where Darknet knows only the number of values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Map {
    pub width: u64,
    pub height: u64,
    pub channels: u64,
    pub values: u64,
}

impl Map {
    pub fn new(width: u64, height: u64, channels: u64) -> Self {
        Self {
            width,
            height,
            channels,
            values: product([width, height, channels]),
        }
    }

    pub fn flat(values: u64) -> Self {
        Self {
            width: 0,
            height: 0,
            channels: 0,
            values,
        }
    }

    pub fn with_channels(self, channels: u64) -> Self {
        Self::new(self.width, self.height, channels)
    }
}

impl fmt::Display for Map {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.width {
            0 => write!(out, "a vector of {}", self.values),
            _ => write!(out, "{} × {} × {}", self.width, self.height, self.channels),
        }
    }
}
