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
        let config = normal(&self.config);
        let sites = self.sites.get_or_init(|| Pythons::here().sites(&config));
        let mut parents: Vec<PathBuf> = config.ancestors().skip(1).map(Path::to_owned).collect();
        parents.extend_from_slice(sites);
        parents.extend(
            sites
                .iter()
                .filter_map(|site| linked_checkout(site, package)),
        );
        parents
            .into_iter()
            .map(move |parent| parent.join(package))
            .filter(|folder| folder.join("__init__.py").is_file())
    }
}

/// `pip install -e .` leaves the checkout's path in a link file.
fn linked_checkout(site: &Path, package: &str) -> Option<PathBuf> {
    let link = Source::read(&site.join(format!("{package}.egg-link"))).ok()?;
    link.text().lines().next().map(PathBuf::from)
}
