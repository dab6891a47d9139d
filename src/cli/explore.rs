//! The window's lists of layers and of cards, as text.

use std::process::ExitCode;
use std::sync::atomic::AtomicBool;

use serde::Serialize;
use serde_json::json;

use super::args::Request;
use super::{device, paint, print, report, status};
use crate::bytes::Bytes;
use crate::document::{OnCard, Trials};
use crate::error::Result;
use crate::memory::{Holder, Order, Verdict};

/// The text lists a module that holds at least one part in this many of the peak. The JSON has them all.
const LISTED: u64 = 100;
/// It lists the parts of one that holds this much.
const UNFOLDED: u64 = 8;

pub fn layers(request: Request, json: bool) -> Result<ExitCode> {
    let mut document = request.open()?;
    let device = device(&mut document)?;
    let inspection = document.inspect(device.as_ref())?;
    let (live, section) = (
        inspection.estimate.live_peak,
        inspection.profile.section(inspection.profile.peak),
    );
    let caveats = document.answer(device.as_ref())?.caveats;
    let text = || {
        let mut rows = Vec::new();
        list(&inspection.holders, 0, live, &mut rows);
        let width = rows
            .iter()
            .map(|(name, ..)| name.chars().count())
            .max()
            .unwrap_or_default();
        let rows = rows
            .iter()
            .map(|(name, bytes, largest)| format!("  {name:<width$}{bytes:>11}  {largest}"));
        let rows: String = rows.map(|row| format!("{}\n", row.trim_end())).collect();
        let headings = paint::strong(&format!(
            "  {:<width$}{:>11}  Largest tensor",
            "Layer", "Size"
        ));
        format!(
            "{live} of tensors are alive at the peak, in {section}.\n\n{headings}\n{rows}{}",
            report::caveats(&caveats)
        )
    };
    let value = json!({ "live_bytes": live, "stage": section.stage, "phase": section.phase, "layers": inspection.holders, "notes": caveats.notes, "unread": caveats.unread });
    print(json, &value, text)?;
    Ok(status(inspection.estimate.verdict != Verdict::OutOfMemory))
}

fn list<'a>(
    holders: &'a [Holder],
    depth: usize,
    whole: Bytes,
    rows: &mut Vec<(String, Bytes, &'a str)>,
) {
    let indent = "  ".repeat(depth);
    let (large, small): (Vec<_>, Vec<_>) = Order::Size
        .sort(holders)
        .into_iter()
        .partition(|it| it.bytes * LISTED >= whole);
    for holder in large {
        rows.push((
            format!("{indent}{}", holder.name),
            holder.bytes,
            &holder.largest,
        ));
        if holder.bytes * UNFOLDED >= whole && (holder.is_module || holder.parts.len() > 1) {
            list(&holder.parts, depth + 1, whole, rows);
        }
    }
    if !small.is_empty() {
        rows.push((
            format!("{indent}{} smaller", small.len()),
            small.iter().map(|holder| holder.bytes).sum(),
            "",
        ));
    }
}

pub fn cards(request: Request, json: bool) -> Result<ExitCode> {
    #[derive(Serialize)]
    struct Row<'a> {
        #[serde(flatten)]
        run: &'a OnCard,
        largest_batch: Option<u32>,
    }
    let mut document = request.open()?;
    // Finding the card also finds the versions that are installed.
    let device = device(&mut document)?;
    document.answer(device.as_ref())?;
    let caveats = document.caveats()?;
    let trials = Trials {
        document: &document,
        device: None,
        cancelled: &AtomicBool::new(false),
    };
    let (cards, batches) = (trials.cards(), trials.largest_batches());
    let rows: Vec<_> = cards
        .iter()
        .map(|run| Row {
            run,
            largest_batch: batches.get(run.card.name.as_str()).copied(),
        })
        .collect();
    let summary = OnCard::summary(&cards);
    let text = || {
        let width = cards
            .iter()
            .map(|run| run.card.short_name().len())
            .max()
            .unwrap_or_default();
        let line = |&Row {
                        run:
                            &OnCard {
                                card,
                                required,
                                available,
                                os,
                                verdict,
                            },
                        largest_batch,
                    }: &Row| {
            let outcome = paint::verdict(
                verdict,
                &format!("{:<20}", verdict.against(required, available)),
            );
            let batch = largest_batch.map_or("none".into(), |batch| batch.to_string());
            format!(
                "  {:<width$}{available:>11}  {outcome}{batch:>9}  {os}\n",
                card.short_name()
            )
        };
        let headings = format!(
            "  {:<width$}{:>11}  {:<20}Max batch  System",
            "Card", "Available", "This run"
        );
        let table = format!(
            "{}\n{}",
            paint::strong(&headings),
            rows.iter().map(line).collect::<String>()
        );
        let assumption =
            "A desktop's share is taken off each card, except a data-centre card under Linux.";
        format!(
            "{summary}.\n{assumption}\n\n{table}{}",
            report::caveats(&caveats)
        )
    };
    let value = json!({ "summary": summary, "cards": rows, "notes": caveats.notes, "unread": caveats.unread });
    print(json, &value, text)?;
    Ok(status(
        cards.iter().any(|card| card.verdict == Verdict::Fits),
    ))
}
