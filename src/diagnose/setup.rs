//! What a log says about the run: its trainer, card, system, releases, input size and batch.

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::pattern::{Pattern, value};
use super::text::Text;
use crate::bytes::Bytes;
use crate::device::Os;
use crate::trainers::{LARGEST_SIDE, Size};
use crate::version::TorchVersion;

/// The first that matches names the trainer: MaskAL runs Detectron2, and YOLOv5 imports Ultralytics.
static TRAINERS: [(&str, Pattern); 8] = [
    ("maskal", Pattern::new(r"maskal[/\\.]")),
    ("visualdet3d", Pattern::new(r"visualdet3d[/\\]")),
    (
        "detectron2",
        Pattern::new(r"detectron2[/\\.]|d2\.(engine|data|utils)|runningwithfullconfig"),
    ),
    ("mmdet", Pattern::new(r"mmdet(ection)?[/\\=:-]|-mmengine-")),
    (
        "ultralytics",
        Pattern::new(
            r"ultralytics[/\\](engine|nn|yolo)|ultralytics(yolov)?8\.|dfl_loss|engine[/\\]trainer:|intaskalignedassigner|reducingtobatch=",
        ),
    ),
    (
        "yolov7",
        Pattern::new(
            r"yolov7[/\\]|compute_loss_ota|loss_ota=|yolor.{0,40}torch|clstotallabels|v5_metric=",
        ),
    ),
    (
        "yolov5",
        Pattern::new(
            r"yolov5([/\\]|v\d|20\d\d-|[0-9a-f]{7,12}(python|torch))|train:weights=|obj_losscls_loss|objclslabels",
        ),
    ),
    (
        "darknet",
        Pattern::new(
            r"dark_cuda|darknet(\.exe|detector|:|v\d|[/\\]src)|subdivisions=|mini_batch=|cudnnisn.?t",
        ),
    ),
];
static TORCH: Pattern = Pattern::new(r"(?i)\b(?:py)?torch(?: version)?[-=: ]+v?(\d\.\d+)\.\d");
/// YOLO's banner, Darknet's, hank-ai's, and the environment that Detectron2 and MMDetection print.
static CARD: Pattern = Pattern::new(
    r"(?x) CUDA:\d+\x20\(([^,()\n]+), | \d,\x20GPU:\x20([^\n]+) | =>\x20(?:\d+:\x20)?(NVIDIA[^\[\n]+)\[
    | ^\x20*GPU\x20[0-9,]+:?\x20+((?:NVIDIA|GeForce|Tesla|Quadro|TITAN|GRID|RTX|[AHLTV]\d+)(?:[^(\n]|\(Pascal\))*)",
);
static BANNER_CAPACITY: Pattern = Pattern::new(r"CUDA:\d+ \([^,()\n]+, ([0-9.]+Mi?B)\)");
static RESIZED: Pattern = Pattern::new(r"Resizing(?:, random_coef = [0-9.]+)?\s+(\d+) x (\d+)");
static SIZE: Pattern = Pattern::new(
    r"(?x) \b0\x20conv\x20.*?\d\x20\x20+(\d+)\x20x\x20*(\d+)\x20x | Image\x20sizes\x20(\d+)\x20train | \bimgsz=(\d+)
    | \dG\x20[\x200-9.e-]+\x20(\d+):\x20+\d+%",
);
static BATCH: Pattern = Pattern::new(
    r"\bmini_batch = (\d+)|\b(?:batch_size|batch)=(\d+),|Using batch-size (\d+)|to batch=(\d+)",
);
static WHOLE_BATCH: Pattern = Pattern::new(r"IMS_PER_BATCH: (\d+)");
static BATCH_PER_GPU: Pattern =
    Pattern::new(r"samples_per_gpu=(\d+)|^train_dataloader = dict\((?s:.){0,200}?batch_size=(\d+)");
static YOLO_SIDE: Pattern =
    Pattern::new(r"Image sizes (\d+) train|val images for .* at imgsz=(\d+)");
static CLASSES: Pattern = Pattern::new(
    r"Overriding \S+ nc=\d+ with nc=(\d+)|\.(?:\w*Detect|Segment\w*|OBB\w*|Pose\w*|RTDETRDecoder) +\[(\d+), ",
);
static BANNER_CARD: Pattern = Pattern::new(r"CUDA:\d+ \(");
static PROCESSES: Pattern =
    Pattern::new(r"World size: (\d+)|GPU number: (\d+)|^gpu_ids = range\(0, (\d+)\)");
/// Detectron2's flag, which counts those of one machine.
static GPUS_FLAG: Pattern = Pattern::new(r"\bnum_gpus=(\d+)");
static RELEASES: [(&str, Pattern); 4] = [
    (
        "ultralytics",
        Pattern::new(r"Ultralytics (?:YOLOv)?(8\.\d+\.\d+)"),
    ),
    (
        "yolov5",
        Pattern::new(
            r"(?x) YOLOv5\x20\S*\x20?(v\d\.\d(?:-\d+)?)
            | YOLOv5\x20(?:\S*\x20)?(20\d\d-\d+-\d+|[0-9a-f]{7,12})\x20+(?:Python|torch)",
        ),
    ),
    ("mmdet", Pattern::new(r"MMDetection: (\d+\.\d+\.\d+)")),
    (
        "detectron2",
        Pattern::new(r"^ *detectron2 +(\d+\.\d+(?:\.\d+)?) "),
    ),
];

static WSL: Pattern = Pattern::new(r"(?i)\bwsl2?\b|microsoft-standard|/mnt/[c-f]/");
static PLATFORM: Pattern = Pattern::new(r"sys\.platform:? +(\w+)");
/// Paths that Python or the trainer wrote. One that the user typed may have either kind of slash.
static WINDOWS_PATH: Pattern =
    Pattern::new(r"\\site-packages\\|\b[C-Z]:\\|engine\\trainer|\bruns\\");
static LINUX_PATH: Pattern = Pattern::new(
    r#"File "/|/(site|dist)-packages/|engine/trainer|(save_dir=|results to )'?(/|runs/)|[ ='"]/(home|content|kaggle|root)/"#,
);

static NO_SEARCH: Pattern = Pattern::new(r"(?i)cudnn_benchmark ?[:=] ?false");
static NO_WORKERS: Pattern =
    Pattern::new(r"Using 0 dataloader|\b(num_)?workers(_per_gpu)?=0\b|NUM_WORKERS: 0");
static NO_CACHE: Pattern = Pattern::new(r"\bcache(_images)?=(False|None|disk)");
static NO_OTA: Pattern = Pattern::new(r"loss_ota=0");
static SGD: Pattern = Pattern::new(r"optimizer(: |=)SGD|adam=False|type='SGD'|optim[/\\]sgd\.py");
static AMD: Pattern = Pattern::new(r"HIP (out of memory|error)|\+rocm|miopenStatus");

/// What the log does not tell is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Setup {
    /// As `Trainer::id` names it.
    pub framework: Option<&'static str>,
    pub gpu: Option<String>,
    pub torch: Option<TorchVersion>,
    /// The newest release that words the error as this log does.
    pub torch_at_most: Option<TorchVersion>,
    /// The last one before the crash.
    pub input_size: Option<Size>,
    /// As the trainer prints it: for Darknet one forward pass, for the YOLO trainers all GPUs together.
    pub batch: Option<u32>,
    /// As the trainer's banner prints it.
    pub trainer_version: Option<String>,
    pub os: Option<Os>,
    pub gpus: Option<u32>,
    pub classes: Option<u32>,
    #[serde(skip)]
    pub batch_per_gpu: Option<u32>,
    /// The YOLO trainers' resolution setting.
    #[serde(skip)]
    pub side: Option<u32>,
    /// Whether Detectron2 was started with `--eval-only`.
    #[serde(skip)]
    pub only_evaluates: bool,
    #[serde(skip)]
    pub(super) clues: Clues,
}

/// What the log rules in or out, so that no advice contradicts it. Each is false where the log is silent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Clues {
    /// Whether Darknet's `random` had resized the network.
    pub is_resized: bool,
    pub is_wsl: bool,
    pub is_amd: bool,
    pub is_search_off: bool,
    pub is_ota_off: bool,
    pub is_cache_off: bool,
    pub has_no_workers: bool,
    pub uses_sgd: bool,
}

impl Setup {
    /// `error` is an offset in `Text::lines`. What comes before it counts first.
    pub(super) fn read(text: &Text, error: usize) -> Self {
        let (before, after) = text.lines.split_at(error);
        let size = |pattern: &Pattern| {
            let found = pattern.captures_iter(before.as_bytes()).last()?;
            let side =
                |index| value(&found, index).filter(|side| (1..=LARGEST_SIDE).contains(side));
            Some(Size {
                width: side(0)?,
                height: side(1).or(side(0))?,
            })
        };
        let framework = TRAINERS
            .iter()
            .find(|(_, signs)| signs.is_in(&text.squashed))
            .map(|&(id, _)| id);
        let release = RELEASES
            .iter()
            .find(|(id, _)| Some(*id) == framework)
            .map(|(_, pattern)| pattern);
        let batch = BATCH.last_value(before);
        let gpus = gpus(before);
        let whole_batch: Option<u32> = WHOLE_BATCH.last_value(before).or(batch);
        let batch_per_gpu = BATCH_PER_GPU
            .last_value(before)
            .or(whole_batch.map(|whole| whole / gpus.unwrap_or(1)));
        Self {
            framework,
            gpu: CARD.last_value(before).or_else(|| CARD.last_value(after)),
            torch: TORCH.last_value(before).or_else(|| TORCH.last_value(after)),
            torch_at_most: None,
            input_size: size(&RESIZED).or_else(|| size(&SIZE)),
            batch,
            trainer_version: release.and_then(|pattern| {
                pattern
                    .last_value(before)
                    .or_else(|| pattern.last_value(after))
            }),
            os: os(&text.lines),
            gpus,
            classes: CLASSES.last_value(before),
            batch_per_gpu: batch_per_gpu.filter(|&batch| batch > 0),
            side: YOLO_SIDE.last_value(before),
            only_evaluates: before.contains("eval_only=True"),
            clues: Clues {
                is_resized: RESIZED.is_in(before),
                is_wsl: WSL.is_in(&text.lines),
                is_amd: AMD.is_in(&text.lines),
                is_search_off: NO_SEARCH.is_in(before),
                is_ota_off: NO_OTA.is_in(before),
                is_cache_off: NO_CACHE.is_in(before),
                has_no_workers: NO_WORKERS.is_in(before),
                uses_sgd: SGD.is_in(before),
            },
        }
    }
}

fn gpus(lines: &str) -> Option<u32> {
    let in_banner: FxHashSet<_> = BANNER_CARD
        .find_iter(lines.as_bytes())
        .map(|found| found.as_bytes())
        .collect();
    PROCESSES
        .last_value(lines)
        .or(GPUS_FLAG.last_value(lines))
        .or(u32::try_from(in_banner.len()).ok())
        .filter(|&count| count > 0)
}

/// WSL2 counts as Windows, whose driver it uses.
fn os(lines: &str) -> Option<Os> {
    if WSL.is_in(lines) {
        return Some(Os::Windows);
    }
    match PLATFORM.last_value::<String>(lines).as_deref() {
        Some("win32") => Some(Os::Windows),
        Some("linux") => Some(Os::Linux),
        _ if WINDOWS_PATH.is_in(lines) => Some(Os::Windows),
        _ if LINUX_PATH.is_in(lines) => Some(Os::Linux),
        _ => None,
    }
}

/// The capacity in YOLO's banner.
pub(super) fn capacity(lines: &str) -> Option<Bytes> {
    BANNER_CAPACITY
        .last_value(lines)
        .filter(|capacity: &Bytes| capacity.0 > 0)
}
