//! Finding environments, and the one that a config would be trained in.

use std::env;
use std::path::{self, Path, PathBuf};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::layout::{IN_PROJECT, Layout, children, prefix_of};
use super::{Environment, text};
use crate::error::{Error, Result};
use crate::storage::{self, Stored};

/// The choice that takes no versions from this machine.
pub const NO_ENVIRONMENT: &str = "none";
/// Stands in for the config's path where there is none, so that the search starts in the current folder.
pub const HERE: &str = "config";
const CHOICE_FILE: &str = "environment.yaml";

/// Folders of environments under the home folder: virtualenvwrapper's, Pipenv's, Poetry's, uv's, pyenv's, conda's
/// and those of Windows' installer.
const COLLECTIONS: [&str; 12] = [
    ".virtualenvs",
    "Envs",
    ".local/share/virtualenvs",
    ".cache/pypoetry/virtualenvs",
    "AppData/Local/pypoetry/Cache/virtualenvs",
    ".local/share/uv/tools",
    "AppData/Roaming/uv/tools",
    ".pyenv/versions",
    ".pyenv/pyenv-win/versions",
    ".conda/envs",
    "micromamba/envs",
    "AppData/Local/Programs/Python",
];
/// The variables that move those folders, with the rest of the path.
const MOVED_COLLECTIONS: [(&str, &str); 5] = [
    ("WORKON_HOME", ""),
    ("POETRY_VIRTUALENVS_PATH", ""),
    ("UV_TOOL_DIR", ""),
    ("PYENV_ROOT", "versions"),
    ("MAMBA_ROOT_PREFIX", "envs"),
];

#[derive(Serialize, Deserialize)]
struct Choice {
    prefix: PathBuf,
}

impl Stored for Choice {
    const KEY: &'static str = "vramtune_environment";
    const VERSION: u32 = 1;
}

/// Where to look. The default knows nothing of this machine, and finds only what lies beside a config.
#[derive(Clone, Debug, Default)]
pub struct Pythons {
    /// The user's choice, or why it cannot be read.
    pub remembered: Option<Result<PathBuf>>,
    /// Where that choice is saved.
    file: Option<Result<PathBuf>>,
    /// The environments that the shell has activated.
    active: Vec<PathBuf>,
    /// The folders on the PATH.
    path: Vec<PathBuf>,
    home: Option<PathBuf>,
    /// Folders that hold several environments.
    collections: Vec<PathBuf>,
    /// The folders that `pip install --user` fills.
    users: Vec<PathBuf>,
}

impl Pythons {
    /// Reads only the process's variables and the remembered choice.
    pub fn here() -> Self {
        let home = env::home_dir();
        let file = storage::required_home().map(|folder| folder.join(CHOICE_FILE));
        let choice = file
            .as_ref()
            .ok()
            .and_then(|file| Choice::read(file).transpose());
        Self {
            remembered: choice.map(|choice| Ok(choice?.prefix)),
            file: Some(file),
            active: active_prefixes(),
            path: env::var_os("PATH")
                .iter()
                .flat_map(env::split_paths)
                .collect(),
            collections: collections(home.as_deref()),
            users: user_bases(home.as_deref()),
            home,
        }
    }

    /// Saves the user's choice, or forgets it. A file that cannot be read is left as it is.
    pub fn remember(&mut self, environment: Option<&Environment>) -> Result<()> {
        let prefix = environment.map(|environment| environment.prefix.clone());
        if let Some(file) = self.file.clone().transpose()? {
            match (prefix.clone(), Choice::read(&file)?) {
                (Some(prefix), _) => Choice { prefix }.keep(&file)?,
                (None, Some(_)) => storage::remove(&file)?,
                (None, None) => {}
            }
        }
        self.remembered = prefix.map(Ok);
        Ok(())
    }

    /// A search that notes the version of each of these packages.
    pub fn looking_for(&self, packages: Vec<&'static str>) -> Search<'_> {
        Search {
            pythons: self,
            packages,
        }
    }

    /// The folders of packages in the likely environments, and in those further up from the config.
    pub fn sites(&self, config: &Path) -> Vec<PathBuf> {
        let above = config
            .ancestors()
            .skip(1 + self.project_folders(config).count());
        let above = above
            .flat_map(|folder| IN_PROJECT.map(|name| folder.join(name)))
            .filter(|prefix| prefix.is_dir());
        let above = above.filter_map(|prefix| Layout::of(&prefix, &self.users));
        self.likely(config)
            .map(|(layout, _)| layout)
            .chain(above)
            .flat_map(|layout| layout.sites)
            .collect()
    }

    /// The environments that a config is likely to be trained in, the likeliest first, each with the reason. The disk is
    /// read only as far as the iterator is.
    fn likely(&self, config: &Path) -> impl Iterator<Item = (Layout, &'static str)> {
        let active = self
            .active
            .iter()
            .map(|prefix| (prefix.clone(), "the active environment"));
        let beside = self
            .project_folders(config)
            .flat_map(|folder| IN_PROJECT.map(|name| folder.join(name)));
        let beside = beside
            .filter(|prefix| prefix.is_dir())
            .map(|prefix| (prefix, "the environment beside the config"));
        let remembered = self
            .remembered
            .iter()
            .flatten()
            .map(|prefix| (prefix.clone(), "your remembered choice"));
        let on_path = self
            .on_path(config)
            .take(1)
            .map(|prefix| (prefix, "the Python on the PATH"));
        let prefixes = active.chain(beside).chain(remembered).chain(on_path);
        prefixes.filter_map(|(prefix, why)| Some((Layout::of(&prefix, &self.users)?, why)))
    }

    /// The folders around the config, short of those that many projects or people share.
    fn project_folders(&self, config: &Path) -> impl Iterator<Item = PathBuf> {
        let config = path::absolute(config).unwrap_or_default();
        let temporary = env::temp_dir();
        let mut folders = Vec::new();
        for folder in config.ancestors().skip(1) {
            // The home folder counts only for a config that lies directly in it.
            let is_home_above = Some(folder) == self.home.as_deref() && !folders.is_empty();
            if folder == temporary || is_home_above {
                break;
            }
            folders.push(folder.to_owned());
        }
        folders.into_iter()
    }

    /// The prefixes that are tried only when the user asks for a list, or names an environment.
    fn unlikely(&self, config: &Path) -> Vec<PathBuf> {
        let mut prefixes = Vec::new();
        let conda_list = self
            .home
            .as_ref()
            .and_then(|home| text(&home.join(".conda/environments.txt")));
        for line in conda_list.unwrap_or_default().lines().map(str::trim) {
            if !line.is_empty() {
                prefixes.push(line.into());
            }
        }
        prefixes.extend(self.collections.iter().flat_map(|folder| children(folder)));
        if let Some(home) = &self.home {
            prefixes.extend(IN_PROJECT.map(|name| home.join(name)));
        }
        prefixes.extend(self.on_path(config));
        for user in &self.users {
            // Windows has a folder for each version of Python.
            prefixes.extend(children(user));
            prefixes.push(user.clone());
        }
        prefixes
    }

    fn on_path(&self, config: &Path) -> impl Iterator<Item = PathBuf> {
        let has_python = |folder: &&PathBuf| {
            ["python3", "python.exe"]
                .iter()
                .any(|name| folder.join(name).is_file())
        };
        self.path
            .iter()
            .filter(has_python)
            .filter_map(move |folder| match folder.parent() {
                Some(root) if folder.ends_with("shims") => pyenv_version(root, config),
                _ => Some(prefix_of(folder).into()),
            })
    }
}

fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

fn active_prefixes() -> Vec<PathBuf> {
    let mut prefixes = Vec::from_iter(path_variable("VIRTUAL_ENV"));
    // conda activates `base` in every shell, so that is no choice. It is found on the PATH.
    if env::var("CONDA_DEFAULT_ENV").as_deref() != Ok("base") {
        prefixes.extend(path_variable("CONDA_PREFIX"));
    }
    prefixes
}

fn collections(home: Option<&Path>) -> Vec<PathBuf> {
    let moved = MOVED_COLLECTIONS
        .iter()
        .filter_map(|&(name, rest)| Some(path_variable(name)?.join(rest)));
    let usual = home
        .into_iter()
        .flat_map(|home| COLLECTIONS.map(|folder| home.join(folder)));
    moved.chain(usual).collect()
}

fn user_bases(home: Option<&Path>) -> Vec<PathBuf> {
    match (path_variable("PYTHONUSERBASE"), home) {
        (Some(base), _) => vec![base],
        (None, Some(home)) => vec![home.join(".local"), home.join("AppData/Roaming/Python")],
        (None, None) => Vec::new(),
    }
}

/// Finds environments and reads them, with the versions of some packages.
pub struct Search<'a> {
    pythons: &'a Pythons,
    packages: Vec<&'static str>,
}

impl Search<'_> {
    fn read(&self, layout: Layout) -> Environment {
        Environment::read(layout, &self.packages)
    }

    /// The one that the user names, or else the first likely one that `suits`. It comes with the reason for the choice.
    pub fn choose(
        &self,
        name: Option<&Path>,
        config: &Path,
        suits: impl Fn(&Environment) -> bool,
    ) -> Result<Option<(Environment, &'static str)>> {
        match name {
            Some(name) if name == Path::new(NO_ENVIRONMENT) => Ok(None),
            Some(name) => Ok(Some((self.named(name, config)?, "your choice"))),
            None => {
                let likely = self.pythons.likely(config);
                let mut read = likely.map(|(layout, why)| (self.read(layout), why));
                Ok(read.find(|(environment, _)| suits(environment)))
            }
        }
    }

    /// Every environment that can be found, the likely ones first.
    pub fn all(&self, config: &Path) -> Vec<Environment> {
        let pythons = self.pythons;
        let likely = pythons.likely(config).map(|(layout, _)| layout);
        let others = pythons
            .unlikely(config)
            .into_iter()
            .filter_map(|prefix| Layout::of(&prefix, &pythons.users));
        // Where `/lib` is a link into `/usr`, both prefixes are one environment.
        let identity = |prefix: &Path| {
            prefix
                .join("lib")
                .canonicalize()
                .unwrap_or_else(|_| prefix.into())
        };
        let mut seen = FxHashSet::default();
        likely
            .chain(others)
            .filter(|layout| seen.insert(identity(&layout.prefix)))
            .map(|layout| self.read(layout))
            .collect()
    }

    /// By its folder, its Python program or its name.
    pub fn named(&self, name: &Path, config: &Path) -> Result<Environment> {
        let path = path::absolute(name).unwrap_or_default();
        let prefix = match path.parent() {
            Some(programs) if path.is_file() => prefix_of(programs),
            _ => &path,
        };
        if let Some(layout) = Layout::of(prefix, &self.pythons.users) {
            return with_torch(self.read(layout));
        }
        let mut found = self.all(config);
        found.retain(|environment| name == Path::new(&environment.name));
        let name = name.display();
        let cause = match found.len() {
            0 => format!("No Python environment is known as `{name}`"),
            1 => return with_torch(found.remove(0)),
            _ => format!("Several Python environments are called `{name}`"),
        };
        Err(Error::new(
            cause,
            "Give its folder. `vramtune environments` lists those that were found",
        ))
    }
}

fn with_torch(environment: Environment) -> Result<Environment> {
    if environment.torch.is_some() {
        return Ok(environment);
    }
    let next_step = "Choose the environment that you train in. `vramtune environments` lists them";
    Err(Error::new("This environment has no PyTorch", next_step).in_file(environment.prefix))
}

/// What pyenv's shims would run beside the config.
fn pyenv_version(root: &Path, config: &Path) -> Option<PathBuf> {
    let config = path::absolute(config).ok()?;
    let mut files = config
        .ancestors()
        .map(|folder| folder.join(".python-version"))
        .chain([root.join("version")]);
    let versions = env::var("PYENV_VERSION")
        .ok()
        .or_else(|| files.find_map(|file| text(&file)))?;
    let first = versions.split([':', '\r', '\n']).next()?.trim();
    let prefix = root.join("versions").join(first);
    prefix.is_dir().then_some(prefix)
}
