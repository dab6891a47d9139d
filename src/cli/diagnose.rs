//! The `diagnose` command.

use std::io;
use std::path::Path;
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;

use serde::Serialize;

use super::args::Request;
use super::{device, print, report, status};
use crate::diagnose::{self, Diagnosis};
use crate::document::{Answer, Placement, Plan};
use crate::error::Result;
use crate::memory::{Estimate, Verdict};

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    diagnosis: Diagnosis,
    /// These three need a config.
    placement: Option<Placement>,
    estimate: Option<Answer>,
    plans: Vec<Plan>,
}

pub fn run(log: &Path, config: Option<Request>, json: bool) -> Result<ExitCode> {
    let diagnosis = if log == Path::new("-") { diagnose::read(io::stdin().lock()) } else { diagnose::read_file(log) }?;
    let mut report = Report { diagnosis, placement: None, estimate: None, plans: Vec::new() };
    if let Some(config) = config {
        let mut document = config.open()?;
        document.take_crash(&report.diagnosis);
        let device = device(&mut document)?;
        let answer = document.answer(device.as_ref())?;
        let Estimate { verdict, search_can_fail, .. } = answer.estimate;
        if device.is_some() && (verdict != Verdict::Fits || search_can_fail) {
            report.plans = document.fit(device.as_ref(), &[], &AtomicBool::new(false))?.plans;
        }
        report.estimate = Some(answer);
        report.placement = Some(document.place_crash(&report.diagnosis, device.as_ref())?);
    }
    print(json, &report, || text(&report))?;
    Ok(status(report.estimate.is_none_or(|answer| answer.estimate.verdict != Verdict::OutOfMemory)))
}

fn text(Report { diagnosis, placement, estimate, plans }: &Report) -> String {
    let Diagnosis { summary, advice, error, .. } = diagnosis;
    let rows = diagnosis.facts().chain([("Error", error.clone())]);
    let rows: String = rows.map(|(label, value)| format!("  {label:<16}{value}\n")).collect();
    let mut text = format!("{summary}.\n{advice}\n\n{rows}");
    if let Some((placement, estimate)) = placement.as_ref().zip(estimate.as_ref()) {
        text += &format!("\n{}\nEstimate: {}.\n", placement.summary, estimate.summary);
        text += &report::caveats(&estimate.caveats);
    }
    text + &report::plans(plans)
}
