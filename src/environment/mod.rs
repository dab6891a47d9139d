//! The user's Python environments, known from their files alone. Python is never run.

mod layout;
mod search;

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Serialize;

pub use self::layout::children;
use self::layout::{Layout, file_name};
pub use self::search::{HERE, NO_ENVIRONMENT, NO_TRAINER, Pythons, Search};

/// No file that is read here comes near it.
const LARGEST_FILE: u64 = 1 << 20;

/// What made the environment, or where it was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Venv,
    Uv,
    Poetry,
    Conda,
    Pyenv,
    User,
    System,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Environment {
    pub name: String,
    pub kind: Kind,
    #[serde(serialize_with = "lossy")]
    pub prefix: PathBuf,
    pub python: Option<String>,
    /// As `torch.__version__` gives it.
    pub torch: Option<String>,
    /// What PyTorch was built for. A build for the CPU has none.
    pub cuda: Option<String>,
    /// Unknown where PyTorch's wheel has it built in.
    pub cudnn: Option<String>,
    /// The trainers' packages, with their versions.
    pub packages: BTreeMap<String, String>,
    /// In the order that Python imports from them.
    #[serde(skip)]
    sites: Vec<PathBuf>,
}

impl Environment {
    fn read(
        Layout {
            name,
            kind,
            prefix,
            python,
            sites,
        }: Layout,
        wanted: &[&str],
    ) -> Self {
        let (mut packages, mut torch, mut cudnn) = (BTreeMap::new(), None, None);
        for entry in sites
            .iter()
            .flat_map(|site| site.read_dir().into_iter().flatten().flatten())
        {
            let entry = entry.file_name();
            let Some((package, version)) = entry.to_str().and_then(distribution) else {
                continue;
            };
            let package = package.to_ascii_lowercase();
            if package == "torch" {
                torch.get_or_insert_with(|| version.to_owned());
            } else if package.starts_with("nvidia_cudnn_cu") {
                cudnn.get_or_insert_with(|| version.to_owned());
            } else if wanted.contains(&package.as_str()) {
                packages
                    .entry(package)
                    .or_insert_with(|| version.to_owned());
            }
        }
        let build = sites
            .iter()
            .find_map(|site| text(&site.join("torch/version.py")))
            .unwrap_or_default();
        let (torch, cuda) = (
            assigned(&build, "__version__").or(torch),
            assigned(&build, "cuda"),
        );
        if kind == Kind::Conda && cudnn.is_none() && cuda.is_some() {
            cudnn = children(&prefix.join("conda-meta"))
                .iter()
                .find_map(|record| conda_cudnn(&file_name(record)));
        }
        Self {
            name,
            kind,
            prefix,
            python,
            torch,
            cuda,
            cudnn,
            packages,
            sites,
        }
    }

    /// Whether its PyTorch was built for CUDA.
    pub fn has_cuda(&self) -> bool {
        self.cuda.is_some()
    }

    /// The cuDNN that PyTorch loads here: from NVIDIA's wheel, from PyTorch's own, or from conda's package.
    pub fn cudnn_library(&self) -> Option<PathBuf> {
        // On Windows, PyTorch brings its own, and the wheel's `bin` is there for other packages.
        let in_sites = ["nvidia/cudnn/lib", "torch/lib", "nvidia/cudnn/bin"];
        let in_sites = in_sites
            .iter()
            .flat_map(|folder| self.sites.iter().map(move |site| site.join(folder)));
        let in_conda = ["lib", "Library/bin"].map(|folder| self.prefix.join(folder));
        let names = [
            "libcudnn.so.9",
            "libcudnn.so.8",
            "cudnn64_9.dll",
            "cudnn64_8.dll",
        ];
        let folders = in_sites.chain(in_conda.into_iter().filter(|_| self.kind == Kind::Conda));
        folders
            .flat_map(|folder| names.map(|name| folder.join(name)))
            .find(|library| library.is_file())
    }

    /// Changes when PyTorch or cuDNN does, and with it what was measured.
    pub fn identity(&self) -> String {
        let [torch, cudnn] =
            [&self.torch, &self.cudnn].map(|version| version.as_deref().unwrap_or("unknown"));
        format!("{} (PyTorch {torch}, cuDNN {cudnn})", self.prefix.display())
    }

    /// Such as "PyTorch 2.6.0+cu124 · CUDA 12.4 · cuDNN 9.1.0.70 · ultralytics 8.3.140".
    pub fn contents(&self) -> String {
        let Some(torch) = &self.torch else {
            return "no PyTorch".into();
        };
        let cuda = self
            .cuda
            .as_ref()
            .map_or("without CUDA".into(), |cuda| format!("CUDA {cuda}"));
        let cudnn = self.cudnn.iter().map(|cudnn| format!("cuDNN {cudnn}"));
        let packages = self
            .packages
            .iter()
            .map(|(package, version)| format!("{package} {version}"));
        [format!("PyTorch {torch}"), cuda]
            .into_iter()
            .chain(cudnn)
            .chain(packages)
            .collect::<Vec<_>>()
            .join(" · ")
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&format!("{self:?}").to_lowercase())
    }
}

fn lossy<S: serde::Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&path.to_string_lossy())
}

/// The name and version in `torch-2.6.0.dist-info` or `mmdet-2.28.2-py3.8.egg-info`.
fn distribution(entry: &str) -> Option<(&str, &str)> {
    let mut parts = [".dist-info", ".egg-info", ".egg"]
        .iter()
        .find_map(|end| entry.strip_suffix(end))?
        .split('-');
    parts.next().zip(parts.next())
}

/// From the record of conda's own package, or of PyTorch's: `pytorch-2.1.0-py3.10_cuda11.8_cudnn8.7.0_0.json`.
fn conda_cudnn(record: &str) -> Option<String> {
    let own = record
        .strip_prefix("cudnn-")
        .or_else(|| record.strip_prefix("libcudnn-"));
    let version = own.or_else(|| Some(record.strip_prefix("pytorch-")?.split_once("_cudnn")?.1))?;
    version
        .split(['-', '_'])
        .next()
        .filter(|it| it.starts_with(|c: char| c.is_ascii_digit()))
        .map(String::from)
}

/// The value of `name` in `pyvenv.cfg` or `torch/version.py`, where it may have a type and quotes.
fn assigned(text: &str, name: &str) -> Option<String> {
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    let (_, value) = pairs
        .into_iter()
        .find(|(key, _)| key.split(':').next().is_some_and(|key| key.trim() == name))?;
    Some(value.trim().trim_matches(['\'', '"']))
        .filter(|value| !["", "None"].contains(value))
        .map(String::from)
}

/// A file that cannot be read tells nothing, like one that is not there.
fn text(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    // Opening a pipe would wait for ever.
    path.is_file()
        .then(|| File::open(path))?
        .ok()?
        .take(LARGEST_FILE)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
