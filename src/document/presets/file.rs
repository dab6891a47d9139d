//! A config, its settings and its target GPU in one file. `docs/presets.md` gives the format.

use std::fs;
use std::num::NonZero;
use std::path::{self, Component, Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::config::notebook::Notebook;
use crate::config::{Source, Splice, budget};
use crate::device::Target;
use crate::document::Document;
use crate::error::{Error, Result};
use crate::paths::absolute;
use crate::secrets;
use crate::storage::{self, Access, Stored};
use crate::trainers::{Note, Settings};

/// A config has up to 64 bases, and a few other files.
const MOST_FILES: usize = 256;

/// A preset that ships inside the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Example {
    pub title: &'static str,
    pub description: &'static str,
    text: &'static str,
}

pub const EXAMPLES: &[Example] = &[
    Example {
        title: "Darknet with random=1",
        description: "A 608 × 608 detector that trains at far more than 608, on an RTX 2080 Ti",
        text: include_str!("../../../presets/darknet-random.yaml"),
    },
    Example {
        title: "YOLOv7 on crowded images",
        description: "Packed shop shelves make the OTA loss outgrow a Tesla T4",
        text: include_str!("../../../presets/yolov7-crowded.yaml"),
    },
    Example {
        title: "MaskAL at batch 1",
        description: "The batch cannot go lower, and smaller files are scaled back up, on a 6 GB laptop",
        text: include_str!("../../../presets/maskal-laptop.yaml"),
    },
    Example {
        title: "visualDet3D on a laptop",
        description: "A ResNet-101 monocular 3D detector at batch 8, on a 4 GB card",
        text: include_str!("../../../presets/visualdet3d-laptop.yaml"),
    },
    Example {
        title: "SOLO with 1,230 classes",
        description: "Training fits, and then evaluation asks for hundreds of GiB",
        text: include_str!("../../../presets/solo-lvis.yaml"),
    },
];

impl Example {
    pub fn open(&self) -> Result<Document> {
        open(&Source::new("example.yaml", self.text))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Preset {
    #[serde(default)]
    target: Target,
    #[serde(default)]
    settings: Settings,
    /// The config, then its companions.
    files: Vec<File>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    /// From the preset's folder, with forward slashes, so that both can move together.
    path: String,
    /// Whether `text` is all there is, and `path` only names it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    embedded: bool,
    /// Whether `text` is a command that was typed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    command: bool,
    /// Which of its training runs, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    run: Option<NonZero<usize>>,
    /// Serves when the file is gone. It holds no secrets.
    text: String,
}

impl Stored for Preset {
    const KEY: &'static str = "vramtune_preset";
    const VERSION: u32 = 1;
}

pub(in crate::document) fn is_preset(source: &Source) -> bool {
    source
        .text()
        .lines()
        .any(|line| line.starts_with(Preset::KEY))
}

fn folder(source: &Source) -> &Path {
    source.path().parent().unwrap_or(Path::new(""))
}

pub(in crate::document) fn open(source: &Source) -> Result<Document> {
    open_with_embedded_in(source, folder(source))
}

/// Files that only the preset holds are named as if they were in `embedded_in`.
pub(in crate::document) fn open_with_embedded_in(
    source: &Source,
    embedded_in: &Path,
) -> Result<Document> {
    let Preset {
        target,
        mut settings,
        files,
    } = Preset::from_source(source)?;
    if files.len() > MOST_FILES {
        let cause = format!("It holds over {MOST_FILES} files");
        return Err(Error::new(cause, "Save the preset again").in_file(source.path()));
    }
    settings.dataset = settings.dataset.map(|path| tidy(folder(source).join(path)));
    let mut notes = Vec::new();
    let mut read = |File {
                        path,
                        embedded,
                        command,
                        run,
                        text,
                    }| {
        let chosen = |source: Source| Arc::new(source.with_run(run.map(NonZero::get)));
        if command {
            return Ok(chosen(Source::typed(&text)));
        }
        let path = if embedded {
            embedded_in.join(path)
        } else {
            tidy(folder(source).join(path))
        };
        if !embedded && path.exists() {
            return Source::read(&path).map(chosen);
        }
        if !embedded {
            notes.push(Note::warning(
                "files",
                format!("{} is gone, so the preset's copy is used.", path.display()),
            ));
        }
        Ok(chosen(Source::from_preset(path, text)))
    };
    let document = budget::limited(|| {
        let files = files
            .into_iter()
            .map(&mut read)
            .collect::<Result<Vec<_>>>()?;
        settings
            .check()
            .and_then(|()| Document::from_sources(&files))
    });
    let document = document.map_err(|error| error.in_file(source.path()))?;
    Ok(Document {
        opened_with: settings.clone(),
        notes,
        settings,
        target,
        ..document
    })
}

/// `path` without its detours through `..`, unless a symbolic link makes that another file.
fn tidy(path: PathBuf) -> PathBuf {
    let mut short = PathBuf::new();
    for part in path.components() {
        if part != Component::ParentDir || short.file_name().is_none() || !short.pop() {
            short.push(part);
        }
    }
    if fs::canonicalize(&short).ok() == fs::canonicalize(&path).ok() {
        short
    } else {
        path
    }
}

/// The way from `folder` to the file at `path`.
fn way(folder: &Path, path: &Path) -> PathBuf {
    let path = absolute(path);
    // `..` leaves a symbolic link's target, not the link.
    let arrives =
        |way: &PathBuf| fs::canonicalize(folder.join(way)).ok() == fs::canonicalize(&path).ok();
    let from_target = || pathdiff::diff_paths(&path, fs::canonicalize(folder).ok()?);
    pathdiff::diff_paths(&path, folder)
        .filter(arrives)
        .or_else(from_target)
        .unwrap_or(path.clone())
}

impl Document {
    /// A new file beside the config.
    pub fn default_preset_path(&self) -> PathBuf {
        storage::free_path(&self.path().with_extension("yaml"), "-preset", None)
    }

    /// Replaces an older preset at `path`, but no other kind of file, and no preset that it cannot read.
    pub fn save_preset(&self, path: &Path) -> Result<()> {
        if path.exists() {
            let old = Source::read(path)?;
            if !is_preset(&old) {
                return Err(
                    Error::new("It exists and is not a preset", "Choose another name")
                        .in_file(path),
                );
            }
            Preset::from_source(&old).map_err(|error| Error {
                next_step: "Choose another name, or delete it first".into(),
                ..error
            })?;
        }
        let folder = absolute(path).with_file_name("");
        let slashed = |path: PathBuf| path.to_string_lossy().replace(path::MAIN_SEPARATOR, "/");
        let stored = |source: Arc<Source>| {
            let embedded = source.is_typed() || !source.path().exists();
            let place = match source.path().file_name() {
                Some(name) if embedded => name.into(),
                _ => way(&folder, source.path()),
            };
            let text = shareable(&source);
            let run = source.run().and_then(NonZero::new);
            File {
                path: slashed(place),
                embedded,
                command: source.is_typed(),
                run,
                text,
            }
        };
        let files = self.project.files().into_iter().map(stored).collect();
        let mut settings = self.settings.clone();
        settings.dataset = settings
            .dataset
            .map(|path| slashed(way(&folder, &path)).into());
        for (key, value) in settings.set.iter_mut().chain(&mut settings.supplied) {
            *value = secrets::redact_value(key, value).into();
        }
        let sources = self.sources();
        let access = Access::MadeFrom(sources.iter().map(PathBuf::as_path).collect());
        Preset {
            target: self.target.clone(),
            settings,
            files,
        }
        .save_with(path, access)
    }
}

/// The text without its secrets, and for a notebook without its outputs.
fn shareable(source: &Arc<Source>) -> String {
    let Some(notebook) = Notebook::of(source) else {
        return secrets::redact(source.text());
    };
    let hide = |span| Splice {
        span,
        text: secrets::PLACEHOLDER.into(),
    };
    let splices = secrets::find(notebook.code.text())
        .into_iter()
        .map(hide)
        .collect();
    let redacted = Arc::new(notebook.edited(source.path(), splices));
    Notebook::of(&redacted)
        .map(|notebook| notebook.stripped())
        .unwrap_or_default()
}
