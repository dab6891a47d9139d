//! Presets kept by name in the folder for saved state.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::file;
use crate::config::Source;
use crate::document::Document;
use crate::error::{Error, Result};
use crate::storage;

/// In bytes. File systems allow 255, which must also hold the extension and a temporary file's suffix.
const LONGEST_NAME: usize = 200;
/// The characters that Windows forbids in a name. They are refused everywhere, so that a library can be copied there.
const FORBIDDEN: &str = r#"/\:*?"<>|"#;

#[derive(Clone)]
pub struct Library {
    folder: PathBuf,
}

impl Library {
    pub fn in_home(home: Option<&Path>) -> Result<Self> {
        let home = home.ok_or_else(|| {
            Error::new("There is no home folder for presets", "Set VRAMTUNE_HOME")
        })?;
        Ok(Self {
            folder: home.join("presets"),
        })
    }

    /// In alphabetical order.
    pub fn names(&self) -> Result<Vec<String>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|error| failed("list the presets", &self.folder, error))?,
        };
        let name = |entry: fs::DirEntry| {
            let file_name = entry.file_name();
            file_name.to_str()?.strip_suffix(".yaml").map(String::from)
        };
        let mut names: Vec<_> = entries
            .flatten()
            .filter_map(name)
            .filter(|name| self.path(name).is_ok())
            .collect();
        names.sort_by_cached_key(|name| (name.to_lowercase(), name.clone()));
        Ok(names)
    }

    pub fn open(&self, name: &str) -> Result<Document> {
        // A config that only the preset holds must not be saved into the library.
        file::open_with_embedded_in(&Source::read(&self.existing(name)?)?, Path::new(""))
    }

    /// Returns the preset's file.
    pub fn save(&self, name: &str, document: &Document, may_replace: bool) -> Result<PathBuf> {
        let path = self.path(name)?;
        let _lock = storage::lock(&self.folder)?;
        if path.exists() && !may_replace {
            return Err(Error::new(
                format!("There is a preset `{name}` already"),
                "Choose another name, or replace it",
            ));
        }
        document.save_preset(&path).map(|()| path)
    }

    pub fn rename(&self, name: &str, new_name: &str) -> Result<()> {
        let _lock = storage::lock(&self.folder)?;
        let from = self.existing(name)?;
        let to = self.path(new_name)?;
        if from != to && to.exists() {
            return Err(Error::new(
                format!("There is a preset `{new_name}` already"),
                "Choose another name",
            ));
        }
        fs::rename(&from, to).map_err(|error| failed("rename it", &from, error))
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        let path = self.existing(name)?;
        fs::remove_file(&path).map_err(|error| failed("delete it", &path, error))
    }

    fn existing(&self, name: &str) -> Result<PathBuf> {
        let path = self.path(name)?;
        if !path.exists() {
            return Err(Error::new(
                format!("There is no preset `{name}`"),
                "Use a name from `vramtune presets list`",
            ));
        }
        Ok(path)
    }

    fn path(&self, name: &str) -> Result<PathBuf> {
        let is_odd =
            name.contains(|letter: char| letter.is_control() || FORBIDDEN.contains(letter));
        if is_odd
            || name.is_empty()
            || name.len() > LONGEST_NAME
            || name.starts_with('.')
            || name.trim() != name
        {
            let rule = format!(
                "Give 1 to {LONGEST_NAME} bytes, with no leading dot and none of {FORBIDDEN}"
            );
            return Err(Error::new(
                format!("`{}` cannot name a preset", name.escape_debug()),
                rule,
            ));
        }
        Ok(self.folder.join(format!("{name}.yaml")))
    }
}

fn failed(job: &str, path: &Path, error: io::Error) -> Error {
    Error::new(
        format!("Cannot {job}: {error}"),
        "Check that folder's permissions, or set VRAMTUNE_HOME",
    )
    .in_file(path)
}
