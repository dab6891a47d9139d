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
/// Stand in for the config and its trainer, where there is none.
pub const HERE: &str = "config";
pub const NO_TRAINER: &str = "";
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
    file: Option<Result<PathBuf>>,
    active: Vec<PathBuf>,
    path: Vec<PathBuf>,
    home: Option<PathBuf>,
    collections: Vec<PathBuf>,
    users: Vec<PathBuf>,
}

impl Pythons {
    /// Reads only the process's variables and the remembered choice.
    pub fn here() -> Self {
        let variable = |name| {
            env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        // conda activates `base` in every shell, so that is no choice. It is found on the PATH.
        let conda = variable("CONDA_PREFIX")
            .filter(|_| env::var("CONDA_DEFAULT_ENV").as_deref() != Ok("base"));
        let (home, file) = (
            env::home_dir(),
            storage::required_home().map(|folder| folder.join(CHOICE_FILE)),
        );
        let moved = MOVED_COLLECTIONS
            .iter()
            .filter_map(|&(name, rest)| Some(variable(name)?.join(rest)));
        let usual = home
            .iter()
            .flat_map(|home| COLLECTIONS.map(|folder| home.join(folder)));
        let users = home
            .iter()
            .flat_map(|home| [home.join(".local"), home.join("AppData/Roaming/Python")]);
        Self {
            remembered: file
                .iter()
                .find_map(|file| Choice::read(file).transpose())
                .map(|it| it.map(|choice| choice.prefix)),
            file: Some(file),
            active: variable("VIRTUAL_ENV").into_iter().chain(conda).collect(),
            path: env::var_os("PATH")
                .iter()
                .flat_map(env::split_paths)
                .collect(),
            collections: moved.chain(usual).collect(),
            users: variable("PYTHONUSERBASE").map_or_else(|| users.collect(), |base| vec![base]),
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

    /// Each is looked for only when the one before has been passed over.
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
        let (config, temporary) = (path::absolute(config).unwrap_or_default(), env::temp_dir());
        let is_shared = |folder: &Path| folder == temporary || Some(folder) == self.home.as_deref();
        let folders = config.ancestors().skip(1).enumerate();
        let folders = folders
            .take_while(|&(up, folder)| folder != temporary && (up == 0 || !is_shared(folder)));
        folders
            .map(|(_, folder)| folder.to_owned())
            .collect::<Vec<_>>()
            .into_iter()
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

pub struct Search<'a> {
    pythons: &'a Pythons,
    packages: Vec<&'static str>,
}

impl Search<'_> {
    /// The one that the user names, or else the first likely one that `suits`. The words say why.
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
                let mut read = self
                    .pythons
                    .likely(config)
                    .map(|(layout, why)| (Environment::read(layout, &self.packages), why));
                Ok(read.find(|(environment, _)| suits(environment)))
            }
        }
    }

    /// Every environment that can be found, the likely ones first.
    pub fn all(&self, config: &Path) -> Vec<Environment> {
        let listed = self
            .pythons
            .home
            .as_ref()
            .and_then(|home| text(&home.join(".conda/environments.txt")));
        let listed = listed
            .iter()
            .flat_map(|list| list.lines())
            .map(str::trim)
            .filter(|line| !line.is_empty());
        let collected = self
            .pythons
            .collections
            .iter()
            .flat_map(|folder| children(folder));
        let in_home = self
            .pythons
            .home
            .iter()
            .flat_map(|home| IN_PROJECT.map(|name| home.join(name)));
        // Windows has a folder for each version of Python.
        let users = self
            .pythons
            .users
            .iter()
            .flat_map(|user| children(user).into_iter().chain([user.clone()]));
        let others = listed
            .map(PathBuf::from)
            .chain(collected)
            .chain(in_home)
            .chain(self.pythons.on_path(config))
            .chain(users);
        let others = others.filter_map(|prefix| Layout::of(&prefix, &self.pythons.users));
        let mut seen = FxHashSet::default();
        let layouts = self
            .pythons
            .likely(config)
            .map(|(layout, _)| layout)
            .chain(others);
        // Where `/lib` is a link into `/usr`, both prefixes are one environment.
        let identity = |prefix: &Path| {
            prefix
                .join("lib")
                .canonicalize()
                .unwrap_or_else(|_| prefix.into())
        };
        layouts
            .filter(|layout| seen.insert(identity(&layout.prefix)))
            .map(|layout| Environment::read(layout, &self.packages))
            .collect()
    }

    /// By its folder, its Python program or its name.
    pub fn named(&self, name: &Path, config: &Path) -> Result<Environment> {
        let path = path::absolute(name).unwrap_or_default();
        let prefix = path
            .parent()
            .filter(|_| path.is_file())
            .map_or(path.as_path(), prefix_of);
        if let Some(layout) = Layout::of(prefix, &self.pythons.users) {
            return with_torch(Environment::read(layout, &self.packages));
        }
        let mut found = self.all(config);
        found.retain(|environment| name == Path::new(&environment.name));
        let name = name.display();
        let cause = match (found.pop(), found.is_empty()) {
            (Some(environment), true) => return with_torch(environment),
            (Some(_), false) => format!("Several Python environments are called `{name}`"),
            (None, _) => format!("No Python environment is known as `{name}`"),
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
    Some(
        root.join("versions")
            .join(versions.split([':', '\r', '\n']).next()?.trim()),
    )
    .filter(|prefix| prefix.is_dir())
}
