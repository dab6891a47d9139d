//! Finds a base: where the config says, among the files given with it, or in an installed MMDetection.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Generation;
use super::described::description;
use super::inherit::Name;
use crate::config::Source;
use crate::error::{Error, Result};
use crate::paths::normal;
use crate::trainers::Note;
use crate::trainers::common::packages::{Packages, children};

pub(super) enum Found {
    /// Where MMDetection itself would look.
    There(Arc<Source>),
    /// By its name, in another place.
    Elsewhere(Arc<Source>),
    Described(Arc<Source>),
}

pub(super) struct Locator<'a> {
    companions: &'a [Arc<Source>],
    /// What the files so far suggest. Some bases have one name in both generations.
    pub generation: Option<Generation>,
    packages: Packages,
}

impl Found {
    pub fn source(&self) -> &Arc<Source> {
        let (Self::There(source) | Self::Elsewhere(source) | Self::Described(source)) = self;
        source
    }

    pub fn note(&self, name: &Name) -> Option<Note> {
        let (name, used) = (name.text(), self.source().path().display());
        let text = match self {
            Self::There(_) => return None,
            Self::Elsewhere(_) => {
                format!("The base {name} is not where the config says, so {used} stands in for it.")
            }
            Self::Described(_) => format!(
                "The base {name} was not found, so {used} stands in for it. If yours differs from MMDetection's own, \
                 give it with the config."
            ),
        };
        Some(Note::assumption("_base_", text))
    }
}

impl<'a> Locator<'a> {
    pub fn new(config: &Source, companions: &'a [Arc<Source>]) -> Self {
        Self {
            companions,
            generation: Generation::of_text(config.text()),
            packages: Packages::around(config.path()),
        }
    }

    /// `loading` are files that cannot be meant unless the name leads straight to them.
    pub fn find(&mut self, child: &Source, name: &Name, loading: &[PathBuf]) -> Result<Found> {
        let (package, path) = split(name);
        if let Some(source) = self.exact(child, name, package, &path)? {
            return Ok(Found::There(source));
        }
        self.generation = self
            .generation
            .or_else(|| Generation::of_text(child.text()));
        let is_free = |path: &Path| !loading.contains(&normal(path));
        let shared = |other: &Path| {
            other
                .iter()
                .rev()
                .zip(path.iter().rev())
                .take_while(|(a, b)| a == b)
                .count()
        };
        let given = self
            .companions
            .iter()
            .filter(|file| shared(file.path()) > 0 && is_free(file.path()));
        if let Some(source) = given.max_by_key(|file| shared(file.path())) {
            return Ok(Found::Elsewhere(source.clone()));
        }
        let is_ours = package.is_none_or(|package| package == "mmdet");
        if let Some(file) = self
            .installed(&path)
            .filter(|file| is_ours && is_free(file))
        {
            return Ok(Found::Elsewhere(Arc::new(Source::read(&file)?)));
        }
        let generation = *self.generation.get_or_insert(Generation::Three);
        if let Some(source) = description(&path, generation).filter(|_| is_ours) {
            return Ok(Found::Described(Arc::new(source)));
        }
        let file = path.file_name().unwrap_or_default().display();
        Err(Error::new(
            format!("The base {} was not found", name.text()),
            format!(
                "Give {file} with the config, or give the merged config that training saved under work_dirs"
            ),
        ))
    }

    fn exact(
        &self,
        child: &Source,
        name: &Name,
        package: Option<&str>,
        path: &Path,
    ) -> Result<Option<Arc<Source>>> {
        let places = match (package, name) {
            (None, _) => vec![child.path().with_file_name("").join(path)],
            (Some(package), Name::Module(_)) => self
                .packages
                .folders(package)
                .map(|folder| folder.join(path))
                .collect(),
            (Some(package), Name::Path(_)) => self
                .packages
                .folders(package)
                .map(|folder| zoo(&folder).join(path))
                .collect(),
        };
        for place in places.iter().map(|place| normal(place)) {
            if let Some(given) = self
                .companions
                .iter()
                .find(|file| normal(file.path()) == place)
            {
                return Ok(Some(given.clone()));
            }
            if place.is_file() {
                return Source::read(&place).map(|source| Some(Arc::new(source)));
            }
        }
        Ok(None)
    }

    /// The file of this name among the configs of an installed MMDetection of the right generation.
    fn installed(&self, path: &Path) -> Option<PathBuf> {
        let generation = |package: &Path| match package.join("registry.py").is_file() {
            true => Generation::Three,
            false => Generation::Two,
        };
        let mut packages = self.packages.folders("mmdet");
        let zoo = zoo(&packages.find(|package| {
            self.generation
                .is_none_or(|wanted| wanted == generation(package))
        })?);
        let stated = path
            .parent()
            .and_then(Path::file_name)
            .map(|folder| zoo.join(folder));
        let parts =
            ["_base_/models", "_base_/datasets", "_base_/schedules"].map(|part| zoo.join(part));
        let name = path.file_name()?;
        let folders = stated.into_iter().chain(parts).chain(children(&zoo));
        folders
            .map(|folder| folder.join(name))
            .find(|file| file.is_file())
    }
}

/// The package that a name starts with, if any, and the path within it or from the naming file's folder.
pub(super) fn split(name: &Name) -> (Option<&str>, PathBuf) {
    let text = name.text();
    let file = |module: &str| module.replace('.', "/") + ".py";
    match (name, text.split_once("::"), text.split_once('.')) {
        (Name::Path(_), Some((package, path)), _) => (Some(package), path.into()),
        (Name::Path(_), None, _) => (None, text.replace('\\', "/").into()),
        (Name::Module(_), _, Some(("", below))) => {
            let module = below.trim_start_matches('.');
            (
                None,
                ("../".repeat(below.len() - module.len()) + &file(module)).into(),
            )
        }
        (Name::Module(_), _, Some((package, module))) => (Some(package), file(module).into()),
        (Name::Module(_), _, None) => (None, file(text).into()),
    }
}

/// A wheel carries its configs under `.mim`, and a checkout beside the package.
fn zoo(package: &Path) -> PathBuf {
    Some(package.join(".mim/configs"))
        .filter(|zoo| zoo.is_dir())
        .unwrap_or_else(|| package.with_file_name("configs"))
}
