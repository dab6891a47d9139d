//! Version numbers, and the one parser for them.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A package's major, minor and patch numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    /// The first version in `text`, such as `v6.2-240` or `1.12.1+cu113`. Missing numbers are 0.
    pub fn find(text: &str) -> Option<Self> {
        let mut numbers = numbers(text);
        let major = numbers.next()?;
        let minor = numbers.next().unwrap_or(0);
        Some(Self(major, minor, numbers.next().unwrap_or(0)))
    }
}

/// The first run of numbers in `text` that dots join.
pub fn numbers(text: &str) -> impl Iterator<Item = u32> {
    let start = text.trim_start_matches(|letter: char| !letter.is_ascii_digit());
    let is_past_it = |letter: char| !letter.is_ascii_digit() && letter != '.';
    let dotted = start.split(is_past_it).next().unwrap_or_default();
    dotted.split('.').map_while(|number| number.parse().ok())
}

/// The numbers at the start of a git tag or a date, such as `v6.2-123-g4ce6737` or `2022-6-27`.
pub fn tag_numbers(text: &str) -> Vec<u32> {
    parts(text, '-').map_while(Result::ok).collect()
}

/// Whether this is a bare commit, as `git describe` prints it in a checkout without tags. It does not tell its age.
pub fn is_commit(release: &str) -> bool {
    let release = release.trim();
    (7..=40).contains(&release.len()) && release.chars().all(|letter| letter.is_ascii_hexdigit())
}

/// The parts of a text that starts with a version, each read as a number. Dots and `separator` divide them.
fn parts(text: &str, separator: char) -> impl Iterator<Item = Result<u32, ParseIntError>> {
    let version = text.trim().trim_start_matches('v');
    version.split(['.', separator]).map(str::parse)
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}.{}", self.0, self.1, self.2)
    }
}

/// PyTorch's major and minor numbers. Its patch releases all use memory alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TorchVersion(pub u32, pub u32);

impl TorchVersion {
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
impl FromStr for TorchVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut numbers = parts(text, '+');
        match (numbers.next(), numbers.next().unwrap_or(Ok(0))) {
            (Some(Ok(major @ 1..)), Ok(minor)) => Ok(Self(major, minor)),
            _ => Err(format!(
                "`{text}` is not a PyTorch version. Write it as 1.13 or 2.6.0"
            )),
        }
    }
}

impl fmt::Display for TorchVersion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.0, self.1)
    }
}

impl TryFrom<String> for TorchVersion {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<TorchVersion> for String {
    fn from(version: TorchVersion) -> Self {
        version.to_string()
    }
}
