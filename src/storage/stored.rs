//! The product's own versioned YAML files.

use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Access, write_atomically};
use crate::config::{Source, yaml};
use crate::error::{Error, Place, Result};

/// Whether `source` is one of the product's own files, of any kind or version.
pub fn is_stored(source: &Source) -> bool {
    source
        .text()
        .lines()
        .any(|line| line.starts_with("vramtune_"))
}

/// One of the product's own files. Its first key names the kind and holds the format version.
pub trait Stored: Serialize + DeserializeOwned {
    /// Such as `vramtune_preset`.
    const KEY: &'static str;
    const VERSION: u32;

    fn from_source(source: &Source) -> Result<Self> {
        let path = source.path();
        // serde_yaml is slow to refuse a file that is too large or too deep, so the other parser looks first.
        yaml::check(source).map_err(|error| Error {
            cause: format!("It is damaged. {}", error.cause),
            ..error
        })?;
        let damaged = |error: serde_yaml::Error| {
            let place = Place::new(path, error.location().map(|location| location.line()));
            Error::new(
                format!("It is damaged: {error}"),
                "Correct it, or move it away and make it again",
            )
            .at(place)
        };
        let mut fields: serde_yaml::Mapping =
            serde_yaml::from_str(source.text()).map_err(damaged)?;
        let version = fields
            .remove(Self::KEY)
            .ok_or_else(|| serde::de::Error::missing_field(Self::KEY));
        let version = version.and_then(u32::deserialize).map_err(damaged)?;
        if version > Self::VERSION {
            let cause = format!(
                "It has format version {version}, and this release reads up to {}",
                Self::VERSION
            );
            return Err(Error::new(cause, "Open it with a newer vramtune").in_file(path));
        }
        serde_yaml::from_value(fields.into()).map_err(damaged)
    }

    /// Saved state. `None` if there is none yet.
    fn read(path: &Path) -> Result<Option<Self>> {
        if !path.exists() {
            return Ok(None);
        }
        Self::from_source(&Source::read(path)?).map(Some)
    }

    /// Saves it under the folder for saved state, which may not exist yet.
    fn keep(&self, path: &Path) -> Result<()> {
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .map_err(|error| {
                let cause = format!("Cannot make a folder for it: {error}");
                Error::new(
                    cause,
                    "Set VRAMTUNE_HOME to a folder that may be written to",
                )
                .in_file(path)
            })?;
        self.save(path)
    }

    fn save(&self, path: &Path) -> Result<()> {
        self.save_with(path, Access::Usual)
    }

    fn save_with(&self, path: &Path, access: Access) -> Result<()> {
        let body = serde_yaml::to_string(self).map_err(|error| {
            Error::new(
                format!("Cannot store it: {error}"),
                "Use paths that are valid Unicode",
            )
            .in_file(path)
        })?;
        let text = format!("{}: {}\n{body}", Self::KEY, Self::VERSION);
        write_atomically(&[(path, text.as_bytes(), access)])
    }
}
