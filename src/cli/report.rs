//! Answers as plain text.

use super::paint;
use crate::document::{Answer, Caveats, Document, Draft, Plan};
use crate::timeline::Category;
use crate::trainers::{Change, Note, NoteKind};

/// The length of a bar that stands for the whole process.
const BAR: f64 = 40.0;

pub fn estimate(document: &Document, answer: &Answer) -> String {
    let Answer {
        summary,
        model,
        batch,
        input_size,
        estimate,
        ..
    } = answer;
    let millions = answer.millions_of_parameters();
    let trainer = document.trainer().name;
    let mut lines = vec![
        format!(
            "{}\n",
            paint::verdict(estimate.verdict, &format!("{summary}."))
        ),
        format!(
            "{model} · {trainer} · {millions:.1} M parameters · batch {batch} · up to {input_size}\n"
        ),
    ];
    let row = |label: &str, bytes, rest: &str| {
        format!("  {label:<14}{bytes:>10}  {rest}")
            .trim_end()
            .to_owned()
    };
    for (category, &bytes) in estimate
        .breakdown
        .iter()
        .filter(|&(&category, _)| category != Category::Cache)
    {
        let length = BAR * bytes.0 as f64 / estimate.required.0 as f64;
        let basis = answer.basis.get(category).map_or("", |basis| basis.label());
        let bar = paint::accent(&"█".repeat(length.round() as usize));
        lines.push(row(category.label(), bytes, &format!("{basis:<10}{bar}")));
    }
    let range = if estimate.is_lower_bound {
        "or more".into()
    } else {
        format!("likely {}", estimate.range())
    };
    lines.push(row("Required", estimate.required, &range));
    if let Some(device) = &answer.device {
        lines.push(row("Available", device.available(), &device.name));
    }
    lines.push(row(
        "Process peak",
        estimate.process_peak,
        "what nvidia-smi will show\n",
    ));
    lines.push(String::new());
    lines.extend(unread(&answer.caveats));
    lines.extend(answer.caveats.notes.iter().map(note));
    lines.join("\n") + "\n"
}

/// All but the findings, which `estimate` gives. It starts with an empty line, unless there is nothing to say.
pub fn caveats(caveats: &Caveats) -> String {
    let notes = caveats
        .notes
        .iter()
        .filter(|note| note.kind != NoteKind::Finding);
    let text: String = unread(caveats)
        .chain(notes.map(note))
        .map(|line| line + "\n")
        .collect();
    if text.is_empty() {
        text
    } else {
        format!("\n{text}")
    }
}

fn unread(caveats: &Caveats) -> impl Iterator<Item = String> {
    caveats.unread.iter().map(|unread| {
        let label = paint::caution(NoteKind::Unread.label());
        let way_out = format!(
            "If it does not change memory, add --harmless={}.",
            unread.key
        );
        format!("{label} ({}): {} {way_out}", unread.place(), unread.text)
    })
}

fn note(note: &Note) -> String {
    let kind = match note.kind {
        NoteKind::Warning => paint::caution(note.kind.label()),
        kind => paint::strong(kind.label()),
    };
    format!("{kind} ({}): {}", note.key, note.text)
}

pub fn plans(plans: &[Plan]) -> String {
    let describe = |(number, plan): (usize, &Plan)| {
        let sentences = [&plan.helps, &plan.costs]
            .into_iter()
            .filter(|text| !text.is_empty())
            .cloned();
        let details: String = sentences
            .chain(plan.changes.iter().map(change))
            .map(|line| format!("   {line}\n"))
            .collect();
        let title = paint::strong(&plan.title);
        format!(
            "\n{number}. {title}: needs {}, with {}\n{details}",
            plan.required,
            plan.room()
        )
    };
    (1..).zip(plans).map(describe).collect()
}

fn change(change: &Change) -> String {
    format!(
        "{}: {} → {} ({})",
        change.key,
        change.from.as_deref().unwrap_or("unset"),
        change.to,
        change.reason
    )
}

pub fn save(draft: &Draft) -> String {
    let mut lines: Vec<_> = draft.changes.iter().map(change).collect();
    lines.extend(
        draft
            .paths()
            .iter()
            .map(|path| format!("Wrote {}", path.display())),
    );
    if draft.paths().is_empty() {
        lines.push("No file needed to change.".into());
    }
    lines.extend(
        draft
            .warnings
            .iter()
            .map(|warning| format!("{}: {warning}", paint::caution("Warning"))),
    );
    lines.extend(
        draft
            .command
            .iter()
            .map(|command| format!("Train with this:\n{command}")),
    );
    lines.join("\n") + "\n"
}
