//! How Detectron2's logs read, and what to advise after its crashes.

use super::defaults::defaults;
use crate::config::Data;
use crate::pattern::Pattern;
use crate::trainers::advice::{Advice, Ram, Validation};
use crate::trainers::logs::{Body, Logs, Recovery, RunFormat, WandbSettings, config_block};

pub(super) static LOGS: Logs = Logs {
    signs: Some(&SIGNS),
    release: Some(&RELEASE),
    run_format: Some(&RUN_FORMAT),
    recoveries: &RECOVERIES,
    ..Logs::UNKNOWN
};

pub(super) const ADVICE: Advice = Advice {
    lower_batch: "Lower SOLVER.IMS_PER_BATCH or, if it is already 1, INPUT.MIN_SIZE_TRAIN.",
    validation: Validation::OwnBatch(
        "Lower INPUT.MIN_SIZE_TEST and MAX_SIZE_TEST, or TEST.DETECTIONS_PER_IMAGE. Evaluation already takes one \
         image at a time.",
    ),
    fewer_candidates: "raise the score threshold (SCORE_THRESH_TEST) or lower TEST.DETECTIONS_PER_IMAGE",
    ram: Ram::Workers,
    ..Advice::GENERAL
};

static SIGNS: Pattern =
    Pattern::new(r"detectron2[/\\.]|d2\.(engine|data|utils)|runningwithfullconfig");
static RELEASE: Pattern = Pattern::new(r"^ *detectron2 +(\d+\.\d+(?:\.\d+)?) ");
/// `retry_if_cuda_oom`.
static RECOVERIES: [(Pattern, Recovery); 1] =
    [(Pattern::new(r"tocpuduetocudaoom"), Recovery::RetryingOnCpu)];
static BANNER: Pattern =
    Pattern::new(r"Rank of current process(?:(?s:.){0,400}?sys\.platform)?|sys\.platform");
static TOP_LEVEL_KEY: Pattern = Pattern::new(r"\A[A-Z_][A-Z0-9_]*:( |$)");
static LOG_LEVEL: Pattern = Pattern::new(r"\A(INFO|WARNING|ERROR|DEBUG):");

static RUN_FORMAT: RunFormat = RunFormat {
    words: &["with full config:"],
    lead: Pattern::new(r"Running with full config: *\n"),
    banner: Some(&BANNER),
    body: Body::Config(read_config),
    file_name: "config.yaml",
    from_wandb,
};

fn read_config(text: &str) -> String {
    let belongs = |line: &str| TOP_LEVEL_KEY.is_in(line) && !LOG_LEVEL.is_in(line);
    with_empty_texts(&config_block(text, belongs))
}

/// Older releases print empty text as nothing, which YAML would read as null.
fn with_empty_texts(config: &str) -> String {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let mut lines = config.lines().peekable();
    let mut mended = String::new();
    while let Some(line) = lines.next() {
        let has_children = lines
            .peek()
            .is_some_and(|next| depth(next) > depth(line) || next.trim().starts_with('-'));
        mended += line;
        if line.ends_with(':') && !has_children {
            mended += " ''";
        }
        mended.push('\n');
    }
    mended
}

fn from_wandb(settings: &WandbSettings) -> Option<String> {
    settings.has("MODEL").then(|| settings.yaml(takes_float))
}

/// Whether the default under this dotted key has a decimal point. yacs refuses a change of type.
fn takes_float(key: &str) -> bool {
    defaults().is_ok_and(|defaults| {
        defaults
            .at(key)
            .is_some_and(|value| matches!(value.data, Data::Float(_)))
    })
}
