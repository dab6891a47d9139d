//! The command line.

mod args;
mod calibration;
mod diagnose;
mod explore;
mod gpus;
mod learn;
mod paint;
mod presets;
mod report;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;

use clap::{CommandFactory, Parser};
use serde::Serialize;
use serde_json::json;

use self::args::{Arguments, Command, Destination, Request};
use crate::device::{Device, Machine, Target};
use crate::document::{Caveats, Document, Draft, Plans};
use crate::error::{Error, Result};
use crate::memory::Verdict;
use crate::trainers::Lock;

const DOES_NOT_FIT: u8 = 1;
const NO_ANSWER: u8 = 2;

pub fn run(open_window: fn(Vec<PathBuf>) -> Result<()>) -> ExitCode {
    let Arguments {
        input,
        command,
        json,
    } = Arguments::parse();
    let done = |()| ExitCode::SUCCESS;
    let outcome = Error::contain(|| match command {
        None => open_window(input).map(done),
        Some(Command::Estimate {
            request,
            layers: true,
            ..
        }) => explore::layers(request, json),
        Some(Command::Cards(request)) => explore::cards(request, json),
        Some(Command::Estimate {
            request, markdown, ..
        }) => estimate(request, markdown, json),
        Some(Command::Apply {
            request,
            destination,
        }) => apply(request, destination, json).map(done),
        Some(Command::Fit {
            request,
            lock,
            destination,
        }) => fit(request, &lock, destination, json),
        Some(Command::Preset { request, output }) => preset(request, output, json).map(done),
        Some(Command::Presets { command }) => presets::run(command, json).map(done),
        Some(Command::Diagnose { log, config }) => diagnose::run(&log, config.unless_empty(), json),
        Some(Command::Learn { log, config }) => learn::learn(&log, config, json).map(done),
        Some(Command::Watch(watch)) => learn::watch(watch, json).map(done),
        Some(Command::Probe(request)) => gpus::probe(request, json).map(done),
        Some(Command::Calibration { gpu, reset }) => {
            calibration::calibration(gpu, reset, json).map(done)
        }
        Some(Command::Environments { choice, forget }) => {
            calibration::environments(choice, forget, json).map(done)
        }
        Some(Command::Gpus) => gpus::list(json).map(done),
        Some(Command::Completions { shell }) => completions(shell).map(done),
        Some(Command::AskDriver) => crate::device::serve(),
    });
    outcome.unwrap_or_else(|error| {
        anstream::eprintln!("{} {}", paint::bad("error:"), error.with_excerpt());
        ExitCode::from(NO_ANSWER)
    })
}

/// The document's target GPU, with what was measured on it. The document takes the installed versions.
fn device(document: &mut Document) -> Result<Option<Device>> {
    document.calibrate(&machine(&document.card()))
}

/// With the target's card probed, if it is a local card that never was.
fn machine(target: &Target) -> Machine {
    let mut machine = if target.needs_machine() {
        Machine::survey()
    } else {
        Machine::without_driver()
    };
    machine.probe_first_use(target);
    warn(&machine.problems);
    machine
}

fn warn(problems: &[Error]) {
    problems
        .iter()
        .for_each(|problem| eprintln!("warning: {problem}"));
}

fn status(fits: bool) -> ExitCode {
    if fits {
        ExitCode::SUCCESS
    } else {
        DOES_NOT_FIT.into()
    }
}

fn estimate(request: Request, markdown: bool, json: bool) -> Result<ExitCode> {
    let mut document = request.open()?;
    let device = device(&mut document)?;
    let answer = document.answer_with_limit(device.as_ref())?;
    let markdown = markdown
        .then(|| document.markdown(answer.device.as_ref(), None))
        .transpose()?;
    print(json, &answer, || {
        markdown.unwrap_or_else(|| report::estimate(&document, &answer))
    })?;
    Ok(status(answer.estimate.verdict != Verdict::OutOfMemory))
}

fn apply(request: Request, destination: Destination, json: bool) -> Result<()> {
    #[derive(Serialize)]
    struct Outcome {
        #[serde(flatten)]
        draft: Draft,
        #[serde(flatten)]
        caveats: Caveats,
    }
    let mut document = request.open()?;
    document.take_environment(&Machine::without_driver())?;
    let caveats = document.caveats()?;
    let draft = save(&document, &destination)?.ok_or_else(|| {
        Error::new(
            "These settings need a file to be written",
            "Say where with --output FILE or --in-place",
        )
    })?;
    let outcome = Outcome { draft, caveats };
    print(json, &outcome, || {
        // The command comes last, where it is easy to copy.
        let text = format!(
            "{}\n{}",
            report::caveats(&outcome.caveats),
            report::save(&outcome.draft)
        );
        text.trim_start().into()
    })
}

fn fit(request: Request, locks: &[Lock], destination: Destination, json: bool) -> Result<ExitCode> {
    #[derive(Serialize)]
    struct Outcome {
        #[serde(flatten)]
        plans: Plans,
        #[serde(flatten)]
        saved: Option<Draft>,
    }
    let mut document = request.open()?;
    let device = device(&mut document)?;
    let plans = document.fit(device.as_ref(), locks, &AtomicBool::new(false))?;
    let mut saved = None;
    if let Some(best) = plans.best() {
        document.settings = best.settings.clone();
        saved = save(&document, &destination)?;
    }
    let outcome = Outcome { plans, saved };
    let text = || {
        let Plans {
            summary,
            plans,
            caveats,
            ..
        } = &outcome.plans;
        let saved: String = outcome
            .saved
            .iter()
            .map(|draft| format!("\n{}", report::save(draft)))
            .collect();
        format!(
            "{summary}.\n{}{}{saved}",
            report::caveats(caveats),
            report::plans(plans)
        )
    };
    print(json, &outcome, text)?;
    Ok(status(outcome.plans.best().is_some()))
}

/// Without a destination, only a command that needs no file is given.
fn save(
    document: &Document,
    Destination { output, in_place }: &Destination,
) -> Result<Option<Draft>> {
    let may_write = *in_place || output.is_some();
    if !may_write && !document.gives_command() {
        return Ok(None);
    }
    let draft = document.draft(output.as_deref().unwrap_or(document.path()))?;
    (may_write || draft.paths().is_empty())
        .then(|| draft.write().map(|()| draft))
        .transpose()
}

fn preset(request: Request, output: PathBuf, json: bool) -> Result<()> {
    let mut document = request.open()?;
    if document.env.is_some() {
        document.take_environment(&Machine::without_driver())?;
    }
    // A preset that gives no answer would be of no use later.
    document.answer(None)?;
    document.save_preset(&output)?;
    print(
        json,
        &json!({ "files": [output.to_string_lossy()] }),
        || format!("Wrote {}\n", output.display()),
    )
}

fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut Arguments::command(),
        env!("CARGO_PKG_NAME"),
        &mut script,
    );
    print(false, &(), || String::from_utf8_lossy(&script).into())
}

/// Prints `value` as JSON, or else `text`, whose colours reach only a terminal. A closed pipe is not an error.
fn print(json: bool, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
    let text = if json {
        serde_json::to_string_pretty(value).map(|json| json + "\n")
    } else {
        Ok(text())
    };
    match text
        .map_err(io::Error::from)
        .and_then(|text| anstream::stdout().write_all(text.as_bytes()))
    {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::new(
            format!("Cannot print the answer: {error}"),
            "Send the output somewhere else",
        )),
        _ => Ok(()),
    }
}
