//! Writing files safely, and the product's own versioned YAML files.

mod access;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use etcetera::BaseStrategy;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::access::Access;
use crate::config::{Source, yaml};
use crate::error::{Error, Place, Result};

/// The folder for saved state.
pub fn home() -> Option<PathBuf> {
    let usual = || {
        Some(
            etcetera::choose_base_strategy()
                .ok()?
                .data_dir()
                .join("vramtune"),
        )
    };
    env::var_os("VRAMTUNE_HOME")
        .filter(|home| !home.is_empty())
        .map(PathBuf::from)
        .or_else(usual)
}

/// Makes `folder`, and keeps other instances from changing it until the result is dropped.
pub fn lock(folder: &Path) -> Result<fs::File> {
    let locked = fs::create_dir_all(folder).and_then(|()| fs::File::create(folder.join(".lock")));
    locked
        .and_then(|file| file.lock().map(|()| file))
        .map_err(|error| {
            Error::new(
                format!("Cannot write there: {error}"),
                "Set VRAMTUNE_HOME to a folder that may be written to",
            )
            .in_file(folder)
        })
}

/// Keeps other instances from saving beside `file` until the result is dropped, where the system can lock a folder.
pub fn lock_beside(file: &Path) -> Option<fs::File> {
    let folder = fs::File::open(real(file).parent()?).ok()?;
    folder.lock().ok().map(|()| folder)
}

/// Where `path` leads through any links. The file need not exist.
pub fn real(path: &Path) -> PathBuf {
    let in_folder = || {
        Some(
            fs::canonicalize(std::path::absolute(path).ok()?.parent()?)
                .ok()?
                .join(path.file_name()?),
        )
    };
    fs::canonicalize(path)
        .ok()
        .or_else(in_folder)
        .unwrap_or_else(|| path.into())
}

/// Whether both lead to one place. The file need not exist.
pub fn is_same(one: &Path, other: &Path) -> bool {
    real(one) == real(other)
}

pub fn required_home() -> Result<PathBuf> {
    home().ok_or_else(|| {
        Error::new(
            "There is no home folder for saved state",
            "Set VRAMTUNE_HOME",
        )
    })
}

pub fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).map_err(|error| {
        Error::new(format!("Cannot remove it: {error}"), "Remove it by hand").in_file(path)
    })
}

/// Whether the file is there with exactly these bytes.
pub fn holds(path: &Path, bytes: &[u8]) -> bool {
    let is_as_long = fs::metadata(path).is_ok_and(|stored| stored.len() == bytes.len() as u64);
    is_as_long && fs::read(path).is_ok_and(|stored| stored == bytes)
}

/// `path` with `suffix` after its stem, numbered until no file is there, or one that holds `content` already.
pub fn free_path(path: &Path, suffix: &str, content: Option<&[u8]>) -> PathBuf {
    let named = |number: u32| {
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(if number == 1 {
            suffix.into()
        } else {
            format!("{suffix}-{number}")
        });
        path.with_file_name(name)
            .with_added_extension(path.extension().unwrap_or_default())
    };
    (1..)
        .map(named)
        .find(|path| is_free(path, content))
        .unwrap_or_default()
}

/// Whether nothing is there, or a file that holds `content` already.
pub fn is_free(path: &Path, content: Option<&[u8]>) -> bool {
    path.symlink_metadata().is_err() || content.is_some_and(|new| holds(path, new))
}

/// Writes all of the files, each whole or not at all. None is replaced until every one is on the disk, and the
/// first, which may name the others, comes last.
pub fn write_atomically(files: &[(&Path, &[u8], Access)]) -> Result<()> {
    let failed = |path: &Path, error: io::Error| {
        Error::new(
            format!("Cannot write it: {error}"),
            "Choose a file that you may write, in a folder that exists and has room",
        )
        .in_file(path)
    };
    let stage = |path: &Path, bytes: &[u8], access: &Access| {
        // A symbolic link stays a link, and its target changes.
        let path = real(path);
        if fs::symlink_metadata(&path)
            .is_ok_and(|old| !old.is_file() || old.permissions().readonly())
        {
            return Err(io::Error::other(
                "it is read-only, not a file, or a link to nothing",
            ));
        }
        if path.exists() {
            // Renaming over a file asks only for the folder's permission, so the file's own is asked for here.
            fs::OpenOptions::new().write(true).open(&path)?;
        }
        let mut file = access.create(&path)?;
        file.write_all(bytes)?;
        // A network drive or a quota may refuse only now.
        file.sync_all()?;
        Ok(file)
    };
    let mut staged = Vec::new();
    for (path, bytes, access) in files {
        staged.push((
            *path,
            stage(path, bytes, access).map_err(|error| failed(path, error))?,
        ));
    }
    staged
        .into_iter()
        .rev()
        .try_for_each(|(path, file)| file.commit().map_err(|error| failed(path, error)))
}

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
        let (text, path) = (source.text(), source.path());
        // This reader has limits of size and depth, and refuses quickly past them.
        yaml::check(source).map_err(|error| Error {
            cause: format!("It is damaged. {}", error.cause),
            ..error
        })?;
        let damaged = |error: serde_yaml::Error| {
            let place = Place {
                file: path.into(),
                line: error.location().map(|location| location.line()),
            };
            Error::new(
                format!("It is damaged: {error}"),
                "Correct it, or move it away and make it again",
            )
            .at(place)
        };
        let mut fields: serde_yaml::Mapping = serde_yaml::from_str(text).map_err(damaged)?;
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
        path.exists()
            .then(|| Self::from_source(&Source::read(path)?))
            .transpose()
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
        write_atomically(&[(
            path,
            format!("{}: {}\n{body}", Self::KEY, Self::VERSION).as_bytes(),
            access,
        )])
    }
}
