//! Where an environment keeps its packages, on Linux and on Windows.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Kind, assigned, text};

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
        let settings = text(&prefix.join("pyvenv.cfg"));
        let setting = |key| assigned(settings.as_deref()?, key);
        let python = python
            .or_else(|| setting("version"))
            .or_else(|| setting("version_info"));
        let is_under = |folder: &str| prefix.iter().any(|part| part == folder);
        let kind = match &settings {
            Some(_) if is_under("pypoetry") => Kind::Poetry,
            Some(_) if setting("uv").is_some() => Kind::Uv,
            Some(_) => Kind::Venv,
            None if prefix.join("conda-meta").is_dir() => Kind::Conda,
            None if prefix
                .parent()
                .is_some_and(|parent| parent.ends_with("versions")) =>
            {
                Kind::Pyenv
            }
            None if users.iter().any(|user| prefix.starts_with(user)) => Kind::User,
            None => Kind::System,
        };
        let sees_base = setting("include-system-site-packages")
            .is_some_and(|it| it.eq_ignore_ascii_case("true"));
        if let Some(python) = python
            .as_deref()
            .filter(|_| kind != Kind::User && (settings.is_none() || sees_base))
        {
            let short = python.split('.').take(2).collect::<Vec<_>>();
            let places = [
                format!("lib/python{}", short.join(".")),
                format!("Python{}", short.concat()),
            ];
            let of_user = users
                .iter()
                .flat_map(|user| places.iter().map(|it| user.join(it).join("site-packages")));
            // The user's packages come before an installation's own, and after a venv's.
            let at = if settings.is_some() { sites.len() } else { 0 };
            sites.splice(at..at, of_user.filter(|site| site.is_dir()));
        }
        if let Some(programs) = setting("home").filter(|_| sees_base) {
            sites.extend(own_sites(prefix_of(Path::new(&programs))).1);
        }
        let name = match (file_name(prefix), prefix.parent()) {
            (name, Some(project)) if IN_PROJECT.contains(&name.as_str()) => {
                format!("{}/{name}", file_name(project))
            }
            _ if matches!(kind, Kind::User | Kind::System) => prefix.to_string_lossy().into_owned(),
            (name, _) => name,
        };
        Some(Self {
            name,
            kind,
            prefix: prefix.into(),
            python,
            sites,
        })
    }
}

/// The prefix of the Python in this folder. On Windows the program may lie in the prefix itself.
pub(super) fn prefix_of(programs: &Path) -> &Path {
    programs
        .parent()
        .filter(|_| programs.ends_with("bin") || programs.ends_with("Scripts"))
        .unwrap_or(programs)
}

/// With the version of Python, where the folders' names tell it.
fn own_sites(prefix: &Path) -> (Option<String>, Vec<PathBuf>) {
    let minor = |path: &Path| {
        file_name(path)
            .strip_prefix("python3.")?
            .parse::<u32>()
            .ok()
    };
    // A system can have several Pythons, and `python3` links to the one in use.
    let linked = fs::read_link(prefix.join("bin/python3"))
        .ok()
        .and_then(|program| minor(&program));
    let minor = linked.or_else(|| {
        children(&prefix.join("lib"))
            .iter()
            .filter_map(|folder| minor(folder))
            .max()
    });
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
    let minor = minor.or_else(|| file_name(prefix).strip_prefix("Python3")?.parse().ok());
    let sites = places
        .into_iter()
        .map(|place| prefix.join(place))
        .filter(|site| site.is_dir());
    (minor.map(|minor| format!("3.{minor}")), sites.collect())
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// In order. A folder that cannot be listed has none.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let mut children: Vec<_> = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    children.sort();
    children
}
