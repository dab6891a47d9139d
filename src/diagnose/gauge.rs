//! What the log of a run that trained says about its memory, and about the run that it was.

use std::io::Read;
use std::path::Path;

use super::pattern::{Pattern, value};
use super::text::Text;
use super::{Setup, excerpt, open, setup, unreadable};
use crate::bytes::Bytes;
use crate::error::{Error, Result};

/// Ultralytics divided by 10⁹ before this release, as YOLOv5 and YOLOv7 still do.
const FIRST_IN_GIB: [u32; 3] = [8, 3, 76];
/// A mean over fewer images says little.
const FEWEST_IMAGES: u64 = 32;
/// Class counts move the parameters of a small model by a few per cent. Its siblings differ by far more.
const SAME_MODEL: f64 = 0.15;

/// Epoch and GPU_mem, and on a progress bar the labels of the batch and the share of the epoch that is done.
static YOLO_ROW: Pattern = Pattern::new(
    r"\b(\d+)/\d+ +([0-9.]+)G (?:[ 0-9.e+nanif-]* ([0-9.e+]+) +\d+: +(\d+)%)?|Closing dataloader mosaic",
);
/// Detectron2's, and MMDetection's as text and as JSON.
static ALLOCATED: Pattern =
    Pattern::new(r#"max_mem: (\d+)M|time: [0-9.]+,? +memory: (\d+)|"memory": (\d+)[,}]"#);
static VALIDATION: Pattern =
    Pattern::new(r#"(Epoch|Iter)\(val\)|Start inference on|"mode": "val""#);
static START: Pattern =
    Pattern::new(r"Starting training f|Start running, host|Checkpoints will be saved to");

static PARAMETERS: Pattern = Pattern::new(r"[Ss]ummary: \d+ layers, ([0-9,]+) parameters, [1-9]");
static AMP: Pattern = Pattern::new(r"\bamp=(True|False),");
static IMAGES: Pattern = Pattern::new(r"train: Scanning.*\d+/(\d+)|Using (\d+) train, ");

/// What the log does not tell is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TrainingLog {
    pub setup: Setup,
    pub capacity: Option<Bytes>,
    pub amp: Option<bool>,
    pub parameters: Option<u64>,
    images: Option<u64>,
    rows: Rows,
}

/// Gathered from the whole log, however long.
#[derive(Clone, Debug, Default, PartialEq)]
struct Rows {
    /// GPU_mem as it is printed: the highest and the last.
    reserved: Option<[f64; 2]>,
    allocated: Option<Bytes>,
    first_epoch: Option<u32>,
    has_validated: bool,
    starts: usize,
    is_mosaic_closed: bool,
    /// Labels and batches: of full batches, and of those that end an epoch and may be short.
    labels: [(f64, u64); 2],
}

impl Rows {
    fn scan(&mut self, chunk: &[u8]) {
        self.starts += START.find_iter(chunk).count();
        self.has_validated |= VALIDATION.is_match(chunk);
        let allocated = ALLOCATED
            .captures_iter(chunk)
            .filter_map(|found| value(&found, 0).map(Bytes::mib));
        self.allocated = self.allocated.max(allocated.max());
        for row in YOLO_ROW.captures_iter(chunk) {
            let (Some(epoch), Some(printed)) = (value::<u32>(&row, 0), value::<f64>(&row, 1))
            else {
                self.is_mosaic_closed |= row.get(1).is_none() && self.reserved.is_some();
                continue;
            };
            self.has_validated |= epoch != *self.first_epoch.get_or_insert(epoch);
            self.reserved = Some([
                self.reserved
                    .map_or(printed, |[highest, _]| highest.max(printed)),
                printed,
            ]);
            // The last epochs, without mosaic, are not those that decide the peak.
            if let Some((count, done)) = value::<f64>(&row, 2)
                .zip(value::<u32>(&row, 3))
                .filter(|_| !self.is_mosaic_closed)
            {
                let (labels, batches) = &mut self.labels[usize::from(done >= 100)];
                (*labels, *batches) = (*labels + count, *batches + 1);
            }
        }
    }
}

impl TrainingLog {
    pub fn read_file(path: &Path) -> Result<Self> {
        open(path)
            .and_then(Self::read)
            .map_err(|error| error.in_file(path))
    }

    pub fn read(log: impl Read) -> Result<Self> {
        let mut rows = Rows::default();
        let text = Text::new(
            &excerpt::read(log, |chunk| rows.scan(chunk))
                .map_err(unreadable)?
                .text,
        );
        if rows.allocated.is_none_or(|peak| peak == Bytes::ZERO)
            && rows.reserved.is_none_or(|[peak, _]| peak == 0.0)
        {
            let next_step = "Give the log of a run on a GPU, with its progress lines (2>&1). Darknet prints none: use `vramtune watch`";
            return Err(Error::new(
                "There is no GPU_mem, max_mem or memory figure in this log",
                next_step,
            ));
        }
        Ok(Self::with_rows(&text, rows))
    }

    /// One run's part of a log, which need have no memory figures.
    pub(super) fn of_text(text: &Text) -> Self {
        let mut rows = Rows::default();
        rows.scan(text.lines.as_bytes());
        Self::with_rows(text, rows)
    }

    fn with_rows(text: &Text, rows: Rows) -> Self {
        let lines = &text.lines;
        Self {
            setup: Setup::read(text, lines.len()),
            capacity: setup::capacity(lines),
            amp: AMP.last_value(lines).map(|amp: String| amp == "True"),
            parameters: PARAMETERS
                .last_value(lines)
                .and_then(|count: String| count.replace(',', "").parse().ok()),
            images: IMAGES.last_value(lines),
            rows,
        }
    }

    /// How many times training starts in it.
    pub fn runs(&self) -> usize {
        self.rows.starts
    }

    /// The peak of allocated memory, which Detectron2 and MMDetection print.
    pub fn allocated(&self) -> Option<Bytes> {
        self.rows.allocated
    }

    /// The highest and the last reserved memory, which the YOLO trainers print in a unit that depends on the release.
    /// `version` stands in for the log's own.
    pub fn reserved(&self, trainer: &str, version: Option<&str>) -> Option<[Bytes; 2]> {
        let is_early = |version: &str| {
            version
                .split('.')
                .map_while(|part| part.parse::<u32>().ok())
                .lt(FIRST_IN_GIB)
        };
        let is_in_gib = trainer == "ultralytics"
            && !self
                .setup
                .trainer_version
                .as_deref()
                .or(version)
                .is_some_and(is_early);
        let unit = if is_in_gib {
            Bytes::gib(1)
        } else {
            Bytes(1_000_000_000)
        };
        self.rows
            .reserved
            .map(|printed| printed.map(|printed| unit.scaled(printed)))
    }

    /// Whether a model of this many parameters cannot be the log's.
    pub fn has_another_model(&self, parameters: u64) -> bool {
        self.parameters
            .is_some_and(|count| count.abs_diff(parameters) as f64 > SAME_MODEL * parameters as f64)
    }

    /// Whether the log goes on past the first epoch's training.
    pub fn has_validated(&self) -> bool {
        self.rows.has_validated
    }

    /// The objects that an image brought to the loss, in a run of this batch.
    pub fn mean_objects(&self, batch: u32) -> Option<f64> {
        let (batch, [(labels, full), (last_labels, last)]) =
            (u64::from(batch.max(1)), self.rows.labels);
        // A notebook keeps only each epoch's last line, whose batch holds what is left over.
        let per_gpu = self
            .images
            .map(|images| images.div_ceil(self.setup.gpus.unwrap_or(1).into()).max(1));
        let (labels, images) = match per_gpu {
            _ if full * batch >= FEWEST_IMAGES => (labels, full * batch),
            Some(images) => (
                labels + last_labels,
                full * batch + last * ((images - 1) % batch + 1),
            ),
            None => return None,
        };
        (images >= FEWEST_IMAGES).then(|| (10.0 * labels / images as f64).round() / 10.0)
    }
}
