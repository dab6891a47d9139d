//! Where an environment keeps its packages, on Linux and on Windows.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Kind, assigned, text};
use crate::version::Version;

/// The usual names of an environment inside a project. They do not tell one from another.
pub(super) const IN_PROJECT: [&str; 4] = [".venv", "venv", "env", ".conda"];

pub(super) struct Layout {
    pub name: String,
    pub kind: Kind,
    pub prefix: PathBuf,
    pub python: Option<String>,
    pub sites: Vec<PathBuf>,
}

impl Layout {
    /// `users` are the folders that `pip install --user` fills. `None` if there is no folder for packages.
    pub fn of(prefix: &Path, users: &[PathBuf]) -> Option<Self> {
        let (python, mut sites) = own_sites(prefix);
        if sites.is_empty() {
            return None;
        }
        let venv = text(&prefix.join("pyvenv.cfg"));
        let setting = |key| assigned(venv.as_deref()?, key);
        let python = python
            .or_else(|| setting("version"))
            .or_else(|| setting("version_info"));
        let kind = match &venv {
            Some(settings) => kind_of_venv(prefix, settings),
            None => kind_of_installation(prefix, users),
        };

        let of_user = || {
            python
                .as_deref()
                .map(|python| user_sites(users, python))
                .unwrap_or_default()
        };
        let sees_base = setting("include-system-site-packages")
            .is_some_and(|value| value.eq_ignore_ascii_case("true"));
        // The user's packages come after a venv's own, and before an installation's.
        if sees_base {
            sites.extend(of_user());
            if let Some(programs) = setting("home") {
                let (_, of_base) = own_sites(prefix_of(Path::new(&programs)));
                sites.extend(of_base);
            }
        } else if venv.is_none() && kind != Kind::User {
            sites = [of_user(), sites].concat();
        }
        Some(Self {
            name: name_of(prefix, kind),
            kind,
            prefix: prefix.into(),
            python,
            sites,
        })
    }
}

/// `settings` is the text of its `pyvenv.cfg`.
fn kind_of_venv(prefix: &Path, settings: &str) -> Kind {
    if prefix.iter().any(|folder| folder == "pypoetry") {
        Kind::Poetry
    } else if assigned(settings, "uv").is_some() {
        Kind::Uv
    } else {
        Kind::Venv
    }
}

fn kind_of_installation(prefix: &Path, users: &[PathBuf]) -> Kind {
    if prefix.join("conda-meta").is_dir() {
        Kind::Conda
    } else if prefix
        .parent()
        .is_some_and(|parent| parent.ends_with("versions"))
    {
        Kind::Pyenv
    } else if users.iter().any(|user| prefix.starts_with(user)) {
        Kind::User
    } else {
        Kind::System
    }
}

fn name_of(prefix: &Path, kind: Kind) -> String {
    let name = file_name(prefix);
    if let Some(project) = prefix.parent()
        && IN_PROJECT.contains(&name.as_str())
    {
        format!("{}/{name}", file_name(project))
    } else if matches!(kind, Kind::User | Kind::System) {
        prefix.to_string_lossy().into_owned()
    } else {
        name
    }
}

/// Where `pip install --user` has put packages for this version of Python.
fn user_sites(users: &[PathBuf], python: &str) -> Vec<PathBuf> {
    let Some(Version(major, minor, _)) = Version::find(python) else {
        return Vec::new();
    };
    let on_linux = format!("lib/python{major}.{minor}");
    let on_windows = format!("Python{major}{minor}");
    users
        .iter()
        .flat_map(|user| [user.join(&on_linux), user.join(&on_windows)])
        .map(|folder| folder.join("site-packages"))
        .filter(|site| site.is_dir())
        .collect()
}

/// The prefix of the Python in this folder. On Windows the program may lie in the prefix itself.
pub(super) fn prefix_of(programs: &Path) -> &Path {
    if programs.ends_with("bin") || programs.ends_with("Scripts") {
        programs.parent().unwrap_or(programs)
    } else {
        programs
    }
}

/// The version of Python, where the folders' names tell it, and the folders of packages under `prefix`.
fn own_sites(prefix: &Path) -> (Option<String>, Vec<PathBuf>) {
    let minor = minor_on_linux(prefix);
    let places = match minor {
        Some(minor) => vec![
            format!("local/lib/python3.{minor}/dist-packages"),
            format!("local/lib/python3.{minor}/site-packages"),
            format!("lib/python3.{minor}/site-packages"),
            "lib/python3/dist-packages".into(),
        ],
        None => vec!["Lib/site-packages".into(), "site-packages".into()],
    };
    // Windows' installer names the folder after the version, as in `Python311`.
    let minor = minor.or_else(|| number_after("Python3", prefix));
    let sites = places
        .into_iter()
        .map(|place| prefix.join(place))
        .filter(|site| site.is_dir());
    (minor.map(|minor| format!("3.{minor}")), sites.collect())
}

/// A system can have several Pythons. `python3` links to the one in use, and without that link the newest counts.
fn minor_on_linux(prefix: &Path) -> Option<u32> {
    let minor = |path: &PathBuf| number_after("python3.", path);
    let linked = fs::read_link(prefix.join("bin/python3")).ok();
    linked
        .as_ref()
        .and_then(minor)
        .or_else(|| children(&prefix.join("lib")).iter().filter_map(minor).max())
}

/// The number in a file name that is `start` and a number, and no more.
fn number_after(start: &str, path: &Path) -> Option<u32> {
    file_name(path).strip_prefix(start)?.parse().ok()
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// The entries of a folder, sorted. A folder that cannot be listed has none.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else {
        return Vec::new();
    };
    let mut children: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    children.sort();
    children
}
