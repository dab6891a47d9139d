//! The `learn` and `watch` commands.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use clap::Args;

use super::args::Request;
use super::{machine, paint, print, warn};
use crate::device::{Machine, Trace, Watcher};
use crate::diagnose::TrainingLog;
use crate::document::{Document, Learned};
use crate::error::{Error, Result};

#[derive(Args)]
pub struct Watch {
    /// The job's process [default: the first large one to start, or the largest]
    #[arg(long)]
    pid: Option<u32>,
    /// How long to wait for the job, and then how long to follow it unless it ends
    #[arg(long, value_name = "N", default_value_t = 120)]
    seconds: u32,
    /// The file that the job writes its GPU_mem to, which lets its context be measured
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    #[command(flatten)]
    request: Request,
}

pub fn learn(path: &Path, config: Request, json: bool) -> Result<()> {
    let log = if path == Path::new("-") {
        TrainingLog::read(io::stdin().lock())
    } else {
        TrainingLog::read_file(path)
    }?;
    // The log's card may be a local one, whatever the config's is.
    let (document, machine) = (config.open()?, Machine::survey());
    warn(&machine.problems);
    let learned = document
        .learn_from_log(&machine, &log)
        .map_err(|error| error.in_file(path))?;
    print(json, &learned, || text(&learned))
}

pub fn watch(
    Watch {
        pid,
        seconds,
        log,
        request,
    }: Watch,
    json: bool,
) -> Result<()> {
    let document = request.open()?;
    let (machine, started) = (machine(&document.card()), SystemTime::now());
    let trace = follow(
        &document,
        &machine,
        Trace::of(pid, document.target.used),
        seconds.into(),
    )?;
    let current = |path: PathBuf| match path.metadata().and_then(|file| file.modified()) {
        Ok(written) if written < started => Err(Error::new(
            "The job did not write to this log",
            "Give the log of the job that runs now",
        )
        .in_file(path)),
        _ => TrainingLog::read_file(&path),
    };
    // What was watched still counts.
    let log = log.and_then(|path| {
        current(path)
            .inspect_err(|problem| warn(std::slice::from_ref(problem)))
            .ok()
    });
    let learned = document.learn_from_trace(&machine, &trace, log.as_ref())?;
    print(json, &learned, || text(&learned))
}

/// Tells standard error of each change.
fn follow(document: &Document, machine: &Machine, mut trace: Trace, seconds: f64) -> Result<Trace> {
    let card = machine.require_local(&document.card(), "watch")?;
    let predicted = document.answer_alone(machine)?.estimate.process_peak;
    eprintln!(
        "Watching the {}. This run should show {predicted}; start it now if it is not running.",
        card.device.name
    );
    let (mut watcher, started, mut shown) = (Watcher::start(card)?, Instant::now(), String::new());
    while !trace.has_ended
        && trace
            .now()
            .map_or_else(|| started.elapsed().as_secs_f64(), |_| trace.seconds())
            < seconds
    {
        trace.push(&watcher.sample()?);
        let line = trace
            .now()
            .map(|now| format!("{now:>10}  {}", trace.name()));
        if let Some(line) = line.filter(|line| *line != shown) {
            eprintln!("{:>6.0} s{line}", trace.seconds());
            shown = line;
        }
    }
    Ok(trace)
}

fn text(learned: &Learned) -> String {
    let Learned {
        summary,
        remarks,
        before,
        after,
        ..
    } = learned;
    let row = |(label, [before, after]): (&str, [_; 2])| {
        format!("  {label:<14}{before:>10}{after:>10}\n")
    };
    let rows: String = learned.rows().into_iter().map(row).collect();
    let [before, after] =
        [before, after].map(|it| paint::verdict(it.estimate.verdict, &format!("{}.", it.summary)));
    let (summary, remarks) = (paint::strong(&format!("{summary}.")), remarks.join("\n"));
    format!(
        "{summary}\n{remarks}\n\n{:>26}{:>10}\n{rows}\nBefore: {before}\nAfter:  {after}\n",
        "Before", "After"
    )
}
