//! Finds the user's installed Python packages, without running Python.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use crate::config::Source;
use crate::environment::Pythons;
pub use crate::environment::children;
use crate::paths::normal;

pub struct Packages {
    config: PathBuf,
    /// The Python environments' `site-packages` folders.
    sites: OnceCell<Vec<PathBuf>>,
}

impl Packages {
    pub fn around(config: &Path) -> Self {
        Self {
            config: config.into(),
            sites: OnceCell::new(),
        }
    }

    /// The folders that `import package` may load: a checkout around the config, then installs.
    pub fn folders(&self, package: &str) -> impl Iterator<Item = PathBuf> {
        let around = normal(&self.config)
            .ancestors()
            .skip(1)
            .map(Path::to_owned)
            .collect::<Vec<_>>();
        let sites = self
            .sites
            .get_or_init(|| Pythons::here().sites(&normal(&self.config)));
        // `pip install -e .` leaves the checkout's path in a link file.
        let linked = sites
            .iter()
            .filter_map(|site| Source::read(&site.join(format!("{package}.egg-link"))).ok());
        let linked: Vec<_> = linked
            .filter_map(|link| link.text().lines().next().map(PathBuf::from))
            .collect();
        let folders = around
            .into_iter()
            .chain(sites.iter().cloned())
            .chain(linked);
        folders
            .map(move |folder| folder.join(package))
            .filter(|folder| folder.join("__init__.py").is_file())
    }
}
