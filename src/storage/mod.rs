//! Writing files safely, and the product's own versioned YAML files.

mod access;
mod stored;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use atomic_write_file::AtomicWriteFile;
use etcetera::BaseStrategy;

pub use self::access::Access;
pub use self::stored::{Stored, is_stored};
use crate::error::{Error, Result};

/// The folder for saved state.
pub fn home() -> Option<PathBuf> {
    if let Some(home) = env::var_os("VRAMTUNE_HOME")
        && !home.is_empty()
    {
        return Some(home.into());
    }
    let folders = etcetera::choose_base_strategy().ok()?;
    Some(folders.data_dir().join("vramtune"))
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
        let absolute = std::path::absolute(path).ok()?;
        let folder = fs::canonicalize(absolute.parent()?).ok()?;
        Some(folder.join(path.file_name()?))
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
    let mut staged = Vec::new();
    for (path, bytes, access) in files {
        let file = stage(path, bytes, access).map_err(|error| failed(path, error))?;
        staged.push((*path, file));
    }
    for (path, file) in staged.into_iter().rev() {
        file.commit().map_err(|error| failed(path, error))?;
    }
    Ok(())
}

/// Writes `bytes` to a temporary file, which takes the place of `path` when it is committed.
fn stage(path: &Path, bytes: &[u8], access: &Access) -> io::Result<AtomicWriteFile> {
    // A symbolic link stays a link, and its target changes.
    let path = real(path);
    if let Ok(old) = fs::symlink_metadata(&path)
        && (!old.is_file() || old.permissions().readonly())
    {
        return Err(io::Error::other(
            "it is read-only, not a file, or a link to nothing",
        ));
    }
    if path.exists() {
        // Renaming over a file needs only the folder's permission, so the file's own is checked here.
        fs::OpenOptions::new().write(true).open(&path)?;
    }
    let mut file = access.create(&path)?;
    file.write_all(bytes)?;
    // A network drive or a quota may refuse only now.
    file.sync_all()?;
    Ok(file)
}
