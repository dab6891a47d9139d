//! The runs whose arguments a log states, each as the file that its trainer would have saved.

use std::ops::Range;

use super::arguments::{Arguments, Style, as_yaml};
use super::figures::Figures;
use super::gauge::TrainingLog;
use super::pattern::{Pattern, value};
use super::text::Text;
use crate::error::{Error, Result};
use crate::trainers::Note;

/// Only the last ones of a longer list are offered.
const MOST_RUNS: usize = 200;

/// Each match ends where the arguments start.
static LEADS: [(Form, Pattern); 5] = [
    (Form::Ultralytics, Pattern::new(r"\btrainer: +\b")),
    (Form::Yolov5, Pattern::new(r"\btrain\w*: +\b")),
    (Form::Namespace, Pattern::new(r"(^|[\s\]:])Namespace\(")),
    (Form::MmDetection, Pattern::new(r"INFO - Config: *\n")),
    (
        Form::Detectron2,
        Pattern::new(r"Running with full config: *\n"),
    ),
];
static FIRST_KEY: Pattern = Pattern::new(r"\A\w+=");
static YOLO_BANNER: Pattern =
    Pattern::new(r"Ultralytics (YOLOv)?8\.|YOLO(v5|R) .*torch|Using (torch|CUDA) ");
static MMDETECTION_BANNER: Pattern = Pattern::new(r"sys\.platform");
static DETECTRON2_BANNER: Pattern =
    Pattern::new(r"Rank of current process(?:(?s:.){0,400}?sys\.platform)?|sys\.platform");
/// How a line at the margin starts, for as long as the config goes on.
static PYTHON_LINE: Pattern = Pattern::new(r"\A(\w+ ?=|[)\]}]|# )");
static YAML_LINE: Pattern = Pattern::new(r"\A[A-Z_][A-Z0-9_]*:( |$)");
static LOG_LEVEL: Pattern = Pattern::new(r"\A(INFO|WARNING|ERROR|DEBUG):");

static HYPERPARAMETERS: Pattern = Pattern::new(r"hyperparameters: +");
static AUTO_BATCH: Pattern = Pattern::new(r"Using batch-size (\d+)|using default batch-size (\d+)");
static AUTO_OPTIMIZER: Pattern =
    Pattern::new(r"optimizer: +(\w+)\(lr=([0-9.e-]+), momentum=([0-9.]+)\)");
static REFUSAL: Pattern = Pattern::new(r"triedtoallocate[0-9.]+[a-z]+[(.]gpu");

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Ultralytics,
    Yolov5,
    /// YOLOv7, and YOLOv5 up to v5.0.
    Namespace,
    MmDetection,
    Detectron2,
}

#[derive(PartialEq, Eq)]
enum Body {
    Arguments(Arguments),
    Config(String),
}

/// Where a log states a run. Offsets are in `Text::lines`.
pub(super) struct Statement {
    form: Form,
    body: Body,
    pub at: usize,
    /// All that the log says about this run.
    pub span: Range<usize>,
}

/// A run, as its log or W&B's record states it.
pub struct StatedRun {
    /// The text of the file that the trainer would have saved, unless the log cannot give it.
    pub config: Result<String>,
    /// How such a file's name ends.
    pub file_name: &'static str,
    pub line: Option<usize>,
    pub facts: TrainingLog,
    /// Only where the config does not hold them.
    pub gpus: Option<u32>,
    pub classes: Option<u32>,
    /// About what the trainer chose as it ran, which the config now spells out.
    pub notes: Vec<Note>,
}

/// A quick look, so that no other file pays for reading logs.
pub fn may_state_run(text: &str) -> bool {
    let has = |words: &str| text.contains(words);
    (has("trainer: ") && has("model="))
        || (has("weights=") && has("batch_size="))
        || has("- Config:")
        || has("with full config:")
}

/// In order. Processes that print the same arguments are one run.
pub(super) fn find(lines: &str) -> Vec<Statement> {
    if !may_state_run(lines) {
        return Vec::new();
    }
    let mut leads: Vec<_> = LEADS
        .iter()
        .flat_map(|(form, lead)| lead.spans(lines).map(|span| (*form, span)))
        .collect();
    leads.retain(|(form, lead)| form.is_config() || FIRST_KEY.is_in(&lines[lead.end..]));
    leads.sort_by_key(|(_, lead)| lead.start);
    leads.drain(..leads.len().saturating_sub(MOST_RUNS));

    let mut statements: Vec<Statement> = Vec::new();
    for (form, lead) in leads {
        let Some(body) = form.body(lines, &lead) else {
            continue;
        };
        let at = if form.is_config() {
            lead.start
        } else {
            lead.end
        };
        let mut start = 0;
        if let Some(earlier) = statements.last_mut() {
            if earlier.body == body {
                continue;
            }
            let banner = form
                .banner()
                .and_then(|banner| banner.last_at(&lines[earlier.at..at]));
            start = banner.map_or(at, |offset| earlier.at + offset);
            earlier.span.end = start;
        }
        statements.push(Statement {
            form,
            body,
            at,
            span: start..lines.len(),
        });
    }
    statements
}

impl Form {
    fn is_config(self) -> bool {
        matches!(self, Self::MmDetection | Self::Detectron2)
    }

    /// What the trainer prints about its machine before the arguments. YOLOv5 prints that after them.
    fn banner(self) -> Option<&'static Pattern> {
        match self {
            Self::Ultralytics | Self::Namespace => Some(&YOLO_BANNER),
            Self::Yolov5 => None,
            Self::MmDetection => Some(&MMDETECTION_BANNER),
            Self::Detectron2 => Some(&DETECTRON2_BANNER),
        }
    }

    /// `None` where these are the arguments of another script, such as one that only evaluates.
    fn body(self, lines: &str, lead: &Range<usize>) -> Option<Body> {
        let rest = &lines[lead.end..];
        let config = match self {
            Self::MmDetection => block(rest, |line| PYTHON_LINE.is_in(line)),
            Self::Detectron2 => with_empty_texts(&block(rest, |line| {
                YAML_LINE.is_in(line) && !LOG_LEVEL.is_in(line)
            })),
            _ => {
                let style = if self == Self::Namespace {
                    Style::Namespace
                } else {
                    Style::Plain
                };
                let arguments = Arguments::read(rest, style);
                let has_model = arguments.has(if self == Self::Ultralytics {
                    "model"
                } else {
                    "weights"
                });
                let trains =
                    arguments.has("epochs") || arguments.has("cfg") || arguments.has("mode");
                return (has_model && trains).then_some(Body::Arguments(arguments));
            }
        };
        (!config.trim().is_empty()).then_some(Body::Config(config))
    }
}

/// The lines up to the first one at the margin that is no part of the config. A paste may be indented as a whole.
fn block(text: &str, belongs: impl Fn(&str) -> bool) -> String {
    let margin = text.len() - text.trim_start_matches(' ').len();
    let lines = text.lines().map(|line| {
        line.strip_prefix(&text[..margin])
            .unwrap_or(line.trim_start())
            .trim_end()
    });
    let lines: Vec<_> = lines
        .take_while(|line| line.is_empty() || line.starts_with(' ') || belongs(line))
        .collect();
    format!("{}\n", lines.join("\n").trim_end())
}

/// Older releases of Detectron2 print empty text as nothing, which YAML would read as null.
fn with_empty_texts(config: &str) -> String {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let mut lines = config.lines().peekable();
    let mut mended = String::new();
    while let Some(line) = lines.next() {
        let has_children = lines
            .peek()
            .is_some_and(|next| depth(next) > depth(line) || next.trim().starts_with('-'));
        mended += line;
        mended += if line.ends_with(':') && !has_children {
            " ''\n"
        } else {
            "\n"
        };
    }
    mended
}

impl Statement {
    pub fn summary(&self) -> String {
        match &self.body {
            Body::Config(_) if self.form == Form::Detectron2 => "Detectron2".into(),
            Body::Config(_) => "MMDetection".into(),
            Body::Arguments(arguments) => {
                let keys = [
                    "model",
                    "weights",
                    "cfg",
                    "batch",
                    "batch_size",
                    "imgsz",
                    "img_size",
                    "name",
                ];
                let pair = |key| Some(format!("{key}={}", arguments.get(key)?.trim_matches('"')));
                keys.into_iter()
                    .filter(|key| arguments.is_on(key))
                    .filter_map(pair)
                    .collect::<Vec<_>>()
                    .join(" ")
            }
        }
    }

    /// `text` is this run's part of the log.
    pub fn read(&self, text: &Text, line: Option<usize>) -> StatedRun {
        let mut facts = TrainingLog::of_text(text);
        // MMDetection and Detectron2 print no capacity, but an error does.
        let in_error =
            || Figures::read(&text.squashed[REFUSAL.last_at(&text.squashed)?..], None).capacity;
        facts.capacity = facts.capacity.or_else(in_error);
        let mut notes = Vec::new();
        let (config, gpus, classes) = match &self.body {
            Body::Config(config) => (
                Ok(config.clone()),
                facts.setup.gpus.filter(|&count| count > 1),
                None,
            ),
            Body::Arguments(arguments) => {
                let config = self.completed(arguments.clone(), &text.lines, &facts, &mut notes);
                (config, None, facts.setup.classes)
            }
        };
        let file_name = match self.form {
            Form::Ultralytics => "args.yaml",
            Form::Yolov5 | Form::Namespace => "opt.yaml",
            Form::MmDetection => "config.py",
            Form::Detectron2 => "config.yaml",
        };
        StatedRun {
            config,
            file_name,
            line,
            facts,
            gpus,
            classes,
            notes,
        }
    }

    /// The arguments with what the later lines of the log add to them.
    fn completed(
        &self,
        mut arguments: Arguments,
        lines: &str,
        facts: &TrainingLog,
        notes: &mut Vec<Note>,
    ) -> Result<String> {
        let batch_key = if self.form == Form::Ultralytics {
            "batch"
        } else {
            "batch_size"
        };
        if !arguments.has(batch_key) || !(arguments.has("imgsz") || arguments.has("img_size")) {
            let cause = "The line of arguments is cut short, and lacks the batch or the image size";
            return Err(Error::new(cause, "Give the whole log, or the run's folder"));
        }
        if self.form == Form::Yolov5 && arguments.is_on("resume") {
            let cause = "This run was resumed, and YOLOv5 prints its flags before it replaces them with the saved ones";
            return Err(Error::new(
                cause,
                "Give the run's opt.yaml, or the log of its first start",
            ));
        }
        if let Some(batch) = AUTO_BATCH.last_value::<u32>(lines) {
            arguments.set(batch_key, batch.to_string());
            notes.push(Note::finding(
                batch_key,
                format!("AutoBatch chose {batch} in this log, so that is the batch."),
            ));
        }
        if arguments.get("optimizer") == Some("\"auto\"") {
            notes.extend(spell_out_optimizer(&mut arguments, lines));
        }
        if self.form != Form::Ultralytics
            && let Some(lead) = HYPERPARAMETERS.spans(lines).last()
        {
            let hyperparameters = Arguments::read(&lines[lead.end..], Style::Plain);
            arguments.set(
                "hyp",
                format!("\n{}", hyperparameters.yaml("  ").trim_end()),
            );
        }
        if let Some(count @ 2..) = facts.setup.gpus
            && !arguments.is_on("device")
        {
            let numbers: Vec<_> = (0..count).map(|number| number.to_string()).collect();
            arguments.set("device", as_yaml(&numbers.join(",")));
        }
        Ok(arguments.yaml(""))
    }
}

/// `optimizer=auto` also sets the rates in `build_optimizer`. They go with it, so that a saved run learns alike.
fn spell_out_optimizer(arguments: &mut Arguments, lines: &str) -> Option<Note> {
    let found = AUTO_OPTIMIZER.captures_iter(lines.as_bytes()).last()?;
    let name: String = value(&found, 0)?;
    let rate: String = value(&found, 1)?;
    let momentum: String = value(&found, 2)?;
    arguments.set("optimizer", as_yaml(&name));
    arguments.set("lr0", as_yaml(&rate));
    arguments.set("warmup_bias_lr", "0.0".into());
    // SGD's momentum warms up to the argument's own value, whatever `auto` chose.
    if name.contains("Adam") {
        arguments.set("momentum", as_yaml(&momentum));
    }
    let text = format!(
        "optimizer=auto chose {name} with lr0={rate} in this log. A saved run spells that out."
    );
    Some(Note::finding("optimizer", text))
}
