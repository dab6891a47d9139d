//! How the logs of YOLOv5 and YOLOv7 read, and what to advise after their crashes.

use crate::error::{Error, Result};
use crate::pattern::Pattern;
use crate::trainers::Note;
use crate::trainers::advice::{Advice, Crash, Validation};
use crate::trainers::logs::{
    Body, Logs, PrintedArguments, RunFormat, RunOutput, Style, WandbSettings,
};
use crate::trainers::yolo::logs::{
    BANNER, CLASSES, NEXT_RECORD, refuse_cut_list, spell_out_choices, spell_out_devices,
    training_arguments,
};

const BATCH_KEY: &str = "batch_size";

pub(super) static YOLOV5_LOGS: Logs = Logs {
    signs: Some(&YOLOV5_SIGNS),
    release: Some(&YOLOV5_RELEASE),
    classes: Some(&CLASSES),
    run_format: Some(&PLAIN_LIST),
    ..Logs::UNKNOWN
};

pub(super) static YOLOV7_LOGS: Logs = Logs {
    signs: Some(&YOLOV7_SIGNS),
    classes: Some(&CLASSES),
    run_format: Some(&NAMESPACE),
    ..Logs::UNKNOWN
};

pub(super) const YOLOV5_ADVICE: Advice = Advice {
    validation: Validation::FromTrainingBatch(
        |_| "Lower --batch-size. A training run validates with twice its batch, and has no other flag for that.",
    ),
    fewer_candidates: "raise the score threshold (conf_thres)",
    ..Advice::GENERAL
};

pub(super) const YOLOV7_ADVICE: Advice = Advice {
    in_assigner: without_ota,
    ..YOLOV5_ADVICE
};

static YOLOV5_SIGNS: Pattern = Pattern::new(
    r"yolov5([/\\]|v\d|20\d\d-|[0-9a-f]{7,12}(python|torch))|train:weights=|obj_losscls_loss|objclslabels",
);
static YOLOV7_SIGNS: Pattern = Pattern::new(
    r"yolov7[/\\]|compute_loss_ota|loss_ota=|yolor.{0,40}torch|clstotallabels|v5_metric=",
);
static YOLOV5_RELEASE: Pattern = Pattern::new(
    r"(?x) YOLOv5\x20\S*\x20?(v\d\.\d(?:-\d+)?)
    | YOLOv5\x20(?:\S*\x20)?(20\d\d-\d+-\d+|[0-9a-f]{7,12})\x20+(?:Python|torch)",
);
static HYPERPARAMETERS: Pattern = Pattern::new(r"hyperparameters: +");

/// YOLOv5's `print_args`.
static PLAIN_LIST: RunFormat = RunFormat {
    words: &["weights=", "batch_size="],
    lead: Pattern::new(r"\btrain\w*: +\b"),
    // It comes after the arguments.
    banner: None,
    body: Body::Arguments {
        read: |text| training_arguments(text, Style::Plain, "weights"),
        complete: complete_unless_resumed,
    },
    file_name: "opt.yaml",
    from_wandb,
};

/// YOLOv7 prints this, and so does YOLOv5 up to v5.0.
static NAMESPACE: RunFormat = RunFormat {
    words: &["weights=", "batch_size="],
    lead: Pattern::new(r"(^|[\s\]:])Namespace\("),
    banner: Some(&BANNER),
    body: Body::Arguments {
        read: |text| training_arguments(text, Style::Namespace, "weights"),
        complete,
    },
    file_name: "opt.yaml",
    from_wandb,
};

fn complete(arguments: &mut PrintedArguments, output: &RunOutput) -> Result<Vec<Note>> {
    refuse_cut_list(arguments, BATCH_KEY)?;
    let notes = spell_out_choices(arguments, output.lines, BATCH_KEY);
    if let Some(lead) = HYPERPARAMETERS.spans(output.lines).last() {
        let hyp = PrintedArguments::read(&output.lines[lead.end..], Style::Plain, &NEXT_RECORD);
        arguments.set("hyp", format!("\n{}", hyp.yaml("  ").trim_end()));
    }
    spell_out_devices(arguments, output);
    Ok(notes)
}

fn complete_unless_resumed(
    arguments: &mut PrintedArguments,
    output: &RunOutput,
) -> Result<Vec<Note>> {
    let notes = complete(arguments, output)?;
    if arguments.is_on("resume") {
        let cause = "This run was resumed, and YOLOv5 prints its flags before it replaces them with the saved ones";
        return Err(Error::new(
            cause,
            "Give the run's opt.yaml, or the log of its first start",
        ));
    }
    Ok(notes)
}

fn from_wandb(settings: &WandbSettings) -> Option<String> {
    settings.has("weights").then(|| settings.yaml(|_| false))
}

fn without_ota(crash: &Crash) -> Option<&'static str> {
    let is_already_off =
        crash.output.contains("loss_ota=0") || crash.traceback.contains("compute_loss(");
    if is_already_off {
        return None;
    }
    Some("Set loss_ota: 0 in the hyp file")
}
