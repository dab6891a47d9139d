//! How MMDetection's logs read, and what to advise after its crashes.

use crate::config::{Data, Shape, Value, is_identifier};
use crate::pattern::Pattern;
use crate::trainers::advice::{Advice, Crash, Ram, Validation};
use crate::trainers::logs::{Body, Logs, RunFormat, WandbSettings, config_block};

/// A pair of numbers under a key with one of these words must be a tuple. W&B stores it as a list.
const PAIR_WORDS: [&str; 4] = ["scale", "size", "range", "border"];

pub(super) static LOGS: Logs = Logs {
    signs: Some(&SIGNS),
    release: Some(&RELEASE),
    run_format: Some(&RUN_FORMAT),
    ..Logs::UNKNOWN
};

pub(super) const ADVICE: Advice = Advice {
    in_assigner,
    validation: Validation::ONE_IMAGE_BY_DEFAULT,
    fewer_candidates: "raise the score threshold (score_thr) or lower nms_pre",
    ram: Ram::Workers,
    ..Advice::GENERAL
};

static SIGNS: Pattern = Pattern::new(r"mmdet(ection)?[/\\=:-]|-mmengine-");
static RELEASE: Pattern = Pattern::new(r"MMDetection: (\d+\.\d+\.\d+)");
static BANNER: Pattern = Pattern::new(r"sys\.platform");
/// How a line of the config starts, if it stands at the margin.
static PYTHON_LINE: Pattern = Pattern::new(r"\A(\w+ ?=|[)\]}]|# )");

static RUN_FORMAT: RunFormat = RunFormat {
    words: &["- Config:"],
    lead: Pattern::new(r"INFO - Config: *\n"),
    banner: Some(&BANNER),
    body: Body::Config(|text| config_block(text, |line| PYTHON_LINE.is_in(line))),
    file_name: "config.py",
    from_wandb,
};

/// Only `MaxIoUAssigner` has that key.
fn in_assigner(crash: &Crash) -> Option<&'static str> {
    let remedy = "Set gpu_assign_thr in the assigner, which moves crowded images to the CPU";
    crash
        .traceback
        .contains("max_iou_assigner")
        .then_some(remedy)
}

/// The record is MMDetection's if its `model` describes a network.
fn from_wandb(settings: &WandbSettings) -> Option<String> {
    settings.get("model")?.entries()?;
    let mut config = String::new();
    for (key, value) in &settings.0 {
        if is_identifier(key) {
            config += &format!("{key} = {}\n", with_tuples(key, value).pretty(""));
        }
    }
    Some(config)
}

fn with_tuples(key: &str, value: &Value) -> Value {
    if let Some(entries) = value.entries() {
        let inner = entries
            .iter()
            .map(|(key, value)| (key.clone(), with_tuples(key.name().unwrap_or(""), value)));
        return Value::dict(inner.collect(), value.origin.clone());
    }
    let Some(items) = value.items() else {
        return value.clone();
    };
    let is_number = |item: &Value| matches!(item.data, Data::Int(_) | Data::Float(_));
    let is_pair = items.len() == 2 && items.iter().all(is_number);
    let shape = if is_pair && PAIR_WORDS.iter().any(|word| key.contains(word)) {
        Shape::Tuple
    } else {
        Shape::List
    };
    let items = items.iter().map(|item| with_tuples(key, item));
    Data::Sequence(shape, items.collect()).into()
}
