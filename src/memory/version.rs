//! A PyTorch release.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version(pub u32, pub u32);

impl Version {
    /// The newest release whose behaviour was read. Later ones are treated alike.
    pub const NEWEST: Self = Self(2, 16);

    /// Whether deterministic algorithms replace the bilinear kernel with several maps of its result's size. On
    /// NVIDIA's cards 2.16 uses the kernel again. See `interpolate` in `torch/nn/functional.py`.
    pub fn decomposes_bilinear(self) -> bool {
        (Self(2, 1)..Self(2, 16)).contains(&self)
    }

    /// Whether cuBLAS's workspace goes back to the cache after each call, as it does unless
    /// `TORCH_CUBLAS_WORKSPACE_CACHE=1`. See `getCurrentCUDABlasHandleWithWorkspace` in `CublasHandlePool.cpp`.
    pub fn borrows_cublas_workspace(self) -> bool {
        self >= Self(2, 15)
    }
}

/// Takes a version as logs print it, such as `1.12.1+cu113`.
impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut numbers = text
            .trim()
            .trim_start_matches('v')
            .split(['.', '+'])
            .map(str::parse);
        match (numbers.next(), numbers.next().unwrap_or(Ok(0))) {
            (Some(Ok(major @ 1..)), Ok(minor)) => Ok(Self(major, minor)),
            _ => Err(format!(
                "`{text}` is not a PyTorch version. Write it as 1.13 or 2.6.0"
            )),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.0, self.1)
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}
