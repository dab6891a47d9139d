//! A config merged with its bases and the defaults, as `CfgNode.merge_from_file` does it.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::defaults::{assign_all, defaults};
use super::yacs::{self, BASE_KEY};
use super::zoo;
use crate::call::Call;
use crate::config::{Source, Value, yaml};
use crate::error::{Error, Place, Result};
use crate::paths::normal;
use crate::python::Step;
use crate::trainers::common::packages::{Packages, children};
use crate::trainers::{Given, Note};

/// The zoo's longest chain has four files.
const MOST_BASES: usize = 64;
/// How modules' names begin, each with the section of `MODEL` that builds them. The narrowest come first.
const PARTS: [(&str, &str); 12] = [
    ("backbone.bottom_up", "RESNETS"),
    ("backbone.res", "RESNETS"),
    ("backbone.stem", "RESNETS"),
    ("backbone.fpn", "FPN"),
    ("backbone", "BACKBONE"),
    ("proposal_generator", "RPN"),
    ("roi_heads.box", "ROI_BOX_HEAD"),
    ("roi_heads.mask_head", "ROI_MASK_HEAD"),
    ("roi_heads.keypoint_head", "ROI_KEYPOINT_HEAD"),
    ("roi_heads", "ROI_HEADS"),
    ("sem_seg_head", "SEM_SEG_HEAD"),
    ("head", "RETINANET"),
];

#[derive(Clone)]
pub(in crate::trainers) struct Config {
    pub values: Value,
    /// The bases that were read from files.
    pub bases: Vec<Arc<Source>>,
    /// Each base that the config itself names: where the name leads, and where it was found.
    pub(super) named: Vec<[PathBuf; 2]>,
    pub notes: Vec<Note>,
}

struct Loader<'a> {
    config: Config,
    /// The key that names the first base.
    key: &'static str,
    companions: &'a [Arc<Source>],
    packages: Packages,
    /// The files that are being merged, outermost first.
    chain: Vec<PathBuf>,
    merged: usize,
}

impl Config {
    pub(super) fn read(source: &Arc<Source>, companions: &[Arc<Source>]) -> Result<Self> {
        let mut loader = Loader::new(source, BASE_KEY, companions)?;
        loader.merge(source)?;
        Ok(loader.config)
    }

    /// `source` is the config itself.
    pub fn place_of_layer(&self, layer: &str, source: &Source) -> Option<Place> {
        let model = self.values.at("MODEL")?;
        let parts = PARTS
            .iter()
            .filter(|(start, _)| layer.starts_with(start))
            .filter_map(|(_, key)| model.at(key));
        parts
            .chain([model])
            .find_map(|part| Given::line_of_part(part, source, &self.bases))
    }

    /// The defaults, after what a command or a script does to them. yacs checks a command's types, and no script's.
    pub(super) fn of_steps(
        call: &Call,
        steps: Vec<Step>,
        companions: &[Arc<Source>],
    ) -> Result<Self> {
        let key = if call.is_command() {
            "--config-file"
        } else {
            "merge_from_file"
        };
        let mut loader = Loader::new(call.source(), key, companions)?;
        for step in steps {
            let values = &loader.config.values;
            loader.config.values = match &step {
                Step::Merge(file) => {
                    let name = file.file_name()?;
                    loader
                        .merge_named(call, name)
                        .map_err(|error| error.at(file.origin.place().unwrap_or(call.place())))?;
                    continue;
                }
                Step::Set(key, given) if call.is_command() => {
                    yacs::checked(values, key, yacs::literal(&given.value))?
                }
                step => step.replayed(values)?,
            };
        }
        Ok(loader.config)
    }

    /// `model_zoo.get_config_file(name)`, where `key` of `asker` holds the name. A checkout keeps the zoo in `configs`.
    pub fn of_zoo(
        name: &str,
        (asker, key): (&Source, &'static str),
        companions: &[Arc<Source>],
    ) -> Result<Self> {
        let mut loader = Loader::new(asker, key, companions)?;
        loader.merge_base(
            name,
            &normal(&asker.path().with_file_name("configs").join(name)),
        )?;
        Ok(loader.config)
    }
}

/// The names under `_BASE_`, each with its offset.
pub(super) fn base_names(source: &Source, root: &yaml::Node) -> Result<Vec<(String, usize)>> {
    let nodes = root
        .get(BASE_KEY)
        .map(|node| node.value.list().unwrap_or(std::slice::from_ref(node)));
    let name = |node: &yaml::Node| match node.value.text() {
        Some(name) => Ok((name.into(), node.span.start)),
        None => Err(Error::new("`_BASE_` is not a path", "Name a YAML file")
            .at(source.place(node.span.start))),
    };
    nodes.unwrap_or_default().iter().map(name).collect()
}

/// Where Detectron2 looks for a base that a file at `child` names.
pub(super) fn stated_path(child: &Path, name: &str) -> PathBuf {
    let at_home = name
        .strip_prefix("~/")
        .and_then(|rest| Some(env::home_dir()?.join(rest)));
    normal(&at_home.unwrap_or_else(|| child.with_file_name("").join(name.replace('\\', "/"))))
}

impl<'a> Loader<'a> {
    fn new(first: &Source, key: &'static str, companions: &'a [Arc<Source>]) -> Result<Self> {
        let config = Config {
            values: defaults()?,
            bases: Vec::new(),
            named: Vec::new(),
            notes: Vec::new(),
        };
        Ok(Self {
            config,
            key,
            companions,
            packages: Packages::around(first.path()),
            chain: Vec::new(),
            merged: 0,
        })
    }

    fn merge(&mut self, source: &Arc<Source>) -> Result<()> {
        let root = yaml::parse(source)?;
        if !matches!(root.value, yaml::Value::Map(_)) {
            return Err(
                Error::new("It holds no keys", "Give a Detectron2 config").in_file(source.path())
            );
        }
        self.chain.push(normal(source.path()));
        for (name, offset) in base_names(source, &root)? {
            let stated = stated_path(source.path(), &name);
            let found = self
                .merge_base(&name, &stated)
                .map_err(|error| error.at(source.place(offset)))?;
            if self.chain.len() == 1 {
                self.config.named.push([stated, found]);
            }
        }
        self.chain.pop();
        yacs::merge(&mut self.config.values, source, ("", &root))
    }

    fn merge_named(&mut self, call: &Call, name: &str) -> Result<()> {
        if name.ends_with(".py") {
            return Err(Error::new(
                format!("{name} is a LazyConfig, which vramtune does not read"),
                "Give a YAML config",
            ));
        }
        let Some(source) = call.file(name, self.companions)? else {
            return self
                .merge_base(name, &stated_path(call.source().path(), name))
                .map(drop);
        };
        self.config.bases.push(source.clone());
        self.merge(&source)
    }

    /// Gives the path of the file that served.
    fn merge_base(&mut self, name: &str, stated: &Path) -> Result<PathBuf> {
        self.merged += 1;
        if self.chain.iter().any(|path| path == stated) || self.merged > MOST_BASES {
            let cause =
                format!("The base {name} leads back to itself, or through over {MOST_BASES} files");
            return Err(Error::new(cause, "Shorten the chain of `_BASE_` keys"));
        }
        let Some(source) = self.find(stated)? else {
            let file = stated.file_name().unwrap_or_default().display();
            let next_step =
                format!("Give {file} with the config, or give the config.yaml that training saved");
            let words = zoo::describe(stated)
                .ok_or_else(|| Error::new(format!("{name} was not found"), next_step))?;
            self.config.values = assign_all(self.config.values.clone(), &words)?;
            let text = format!(
                "{name} was not found, so it is read from its name as the model zoo's. If yours differs, give it with \
                 the config."
            );
            self.config.notes.push(Note::assumption(self.key, text));
            return Ok(stated.into());
        };
        let path = normal(source.path());
        if path != stated {
            let text = format!("{name} is read from {}.", path.display());
            self.config.notes.push(Note::assumption(self.key, text));
        }
        if !self.config.bases.contains(&source) {
            self.config.bases.push(source.clone());
        }
        self.merge(&source).map(|()| path)
    }

    /// Where the name leads; else by file name, among the files given and then in an installed Detectron2.
    fn find(&self, stated: &Path) -> Result<Option<Arc<Source>>> {
        let is_free = |path: &Path| !self.chain.contains(&normal(path));
        let shared = |path: &Path| {
            normal(path)
                .iter()
                .rev()
                .zip(stated.iter().rev())
                .take_while(|(a, b)| a == b)
                .count()
        };
        let given = self
            .companions
            .iter()
            .filter(|file| shared(file.path()) > 0 && is_free(file.path()));
        let given = given.max_by_key(|file| shared(file.path()));
        let path = match given {
            Some(file) if normal(file.path()) == stated || !stated.is_file() => {
                return Ok(Some(file.clone()));
            }
            _ if stated.is_file() => Some(stated.to_owned()),
            _ => self.installed(stated).filter(|path| is_free(path)),
        };
        path.map(|path| Source::read(&path).map(Arc::new))
            .transpose()
    }

    /// Several of the zoo's folders hold the same names. Without a folder to go by, COCO's are meant.
    fn installed(&self, stated: &Path) -> Option<PathBuf> {
        let zoos = |package: PathBuf| {
            [
                package.join("model_zoo/configs"),
                package.with_file_name("configs"),
            ]
        };
        let zoo = self
            .packages
            .folders("detectron2")
            .flat_map(zoos)
            .find(|zoo| zoo.is_dir())?;
        let (name, own) = (
            stated.file_name()?,
            stated
                .parent()
                .and_then(Path::file_name)
                .map(|name| zoo.join(name)),
        );
        let folders = own.into_iter().chain([zoo.clone()]).chain(children(&zoo));
        folders
            .map(|folder| folder.join(name))
            .find(|file| file.is_file())
    }
}
