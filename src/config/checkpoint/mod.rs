//! A PyTorch checkpoint's model and training arguments. It is never unpickled, and its weights are not read.

mod digest;
mod pickle;

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};

use zip::ZipArchive;

use self::pickle::Pickle;
use crate::bytes::Bytes;
use crate::config::yaml::Node;
use crate::config::{Source, yaml};
use crate::error::{Error, Result};

/// Starts the digest of a YOLO trainer's checkpoint.
const KEY: &str = "vramtune_checkpoint";
/// The digest has this key if the run can be resumed.
const RESUMABLE: &str = "resumable";
/// The pickle names its tensors and does not hold them. YOLOv9e's has 0.6 MiB.
const LARGEST_PICKLE: Bytes = Bytes::mib(64);
const ZIP: &[u8] = b"PK\x03\x04";
/// Before PyTorch 1.6 a file starts with a pickle of the number 0x1950a86a20f9469cfc6c.
const LEGACY: &[u8] = b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46";

/// What YOLOv5, YOLOv7 and Ultralytics save beside the weights.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    /// Such as `ultralytics.nn.tasks.SegmentationModel` or `models.yolo.Model`.
    pub class: String,
    /// Ultralytics' release.
    pub version: Option<String>,
    /// The model's YAML, with the class count that it was trained for.
    pub model: Node,
    /// Ultralytics' `train_args` or YOLOv5's `opt`. YOLOv7 keeps none.
    pub arguments: Option<Node>,
    /// YOLOv5's and YOLOv7's.
    pub hyp: Option<Node>,
    /// Whether it has the epoch and the optimizer's state. The trainers strip both when a run finishes.
    pub is_resumable: bool,
}

impl Checkpoint {
    /// `None` unless `source` was read from such a checkpoint.
    pub fn of(source: &Source) -> Option<Self> {
        let root = source
            .text()
            .starts_with(KEY)
            .then(|| yaml::parse(source).ok())??;
        let (node, text) = (
            |key| root.get(key).cloned(),
            |key| root.get(key)?.value.text().map(String::from),
        );
        let (class, version, model) = (text(KEY)?, text("version"), node("model")?);
        let is_resumable = root.get(RESUMABLE).is_some();
        Some(Self {
            class,
            version,
            model,
            arguments: node("arguments"),
            hyp: node("hyp"),
            is_resumable,
        })
    }
}

/// Whether a file that starts so was written by `torch.save`.
pub(super) fn starts(head: &[u8]) -> bool {
    head.starts_with(ZIP) || head.starts_with(LEGACY)
}

/// The text that stands for the checkpoint.
pub(super) fn read(file: File, head: &[u8]) -> Result<String> {
    let pickle = main_pickle(BufReader::new(file), head).map_err(|error| {
        let next_step = "Copy or download it again, or give the run's config instead";
        Error::new(
            format!("It is not a whole PyTorch checkpoint: {error}"),
            next_step,
        )
    })?;
    digest::digest(&pickle).ok_or_else(|| {
        let next_step = "Give the config or the command that it was trained with";
        Error::new(
            "This checkpoint does not say which model its weights belong to",
            next_step,
        )
    })
}

fn main_pickle(mut file: BufReader<File>, head: &[u8]) -> io::Result<Pickle> {
    file.rewind()?;
    if head.starts_with(LEGACY) {
        let mut file = file.take(LARGEST_PICKLE.0);
        // The magic number, the format's version and the machine's word sizes come first.
        (0..3).try_for_each(|_| pickle::read(&mut file).map(drop))?;
        return pickle::read(file);
    }
    let mut archive = ZipArchive::new(file)?;
    let name = archive
        .file_names()
        .flatten()
        .find(|name| name.ends_with("/data.pkl"))
        .map(|name| name.into_owned());
    let entry =
        archive.by_name(&name.ok_or_else(|| io::Error::other("the archive has no data.pkl"))?)?;
    pickle::read(BufReader::new(entry.take(LARGEST_PICKLE.0)))
}
