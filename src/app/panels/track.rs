//! What a knob shows beside its value: where the run stops fitting, where the value came from, and what it would save.

use eframe::egui::{Rangef, Rect, Shape, Ui, pos2, remap};

use crate::app::project::Project;
use crate::app::theme::{self, palette};
use crate::app::widgets::mark;
use crate::document::{Saving, Track};
use crate::error::Place;
use crate::memory::Verdict;
use crate::trainers::{Given, Group, Knob};

/// Solid where the run fits and dashed where it does not, with a tick at each edge of what fits.
/// `stops` runs from the first choice to the last, inside `rect`.
pub fn rail(ui: &Ui, rect: Rect, stops: Rangef, track: Option<&Track>) -> Shape {
    let (colours, y) = (palette(ui), rect.center().y);
    let solid = |across: Rangef, colour| {
        Shape::rect_filled(Rect::from_x_y_ranges(across, y - 2.0..=y + 2.0), 2, colour)
    };
    let Some(verdicts) = track
        .map(|track| &track.verdicts)
        .filter(|verdicts| verdicts.len() > 1)
    else {
        return solid(rect.x_range(), colours.border);
    };
    let edge = |choice: usize| match choice {
        0 => rect.left(),
        _ if choice == verdicts.len() => rect.right(),
        _ => remap(
            choice as f32 - 0.5,
            0.0..=(verdicts.len() - 1) as f32,
            stops,
        ),
    };
    let (mut shapes, mut first) = (Vec::new(), 0);
    for same in verdicts.chunk_by(PartialEq::eq) {
        let across = Rangef::new(edge(first), edge(first + same.len()));
        let dashed = |colour| {
            Shape::dashed_line(
                &[pos2(across.min, y), pos2(across.max, y)],
                (2.0, colour),
                4.0,
                3.0,
            )
        };
        match same[0] {
            Some(Verdict::Unknown) => shapes.push(solid(across, colours.border)),
            Some(Verdict::OutOfMemory) => {
                shapes.extend(dashed(theme::heat(colours, colours.bad, 1.0)))
            }
            Some(verdict) => shapes.push(solid(across, mark(ui, verdict).1)),
            None => shapes.extend(dashed(colours.border)),
        }
        if same[0] == Some(Verdict::Fits) {
            let inner = [across.min, across.max]
                .into_iter()
                .filter(|&x| rect.left() < x && x < rect.right());
            shapes.extend(inner.map(|x| Shape::vline(x, y - 5.0..=y + 5.0, (2.0, colours.good))));
        }
        first += same.len();
    }
    Shape::Vec(shapes)
}

/// The same in words.
pub fn fitting(knob: &Knob, track: &Track) -> Option<String> {
    let fits = |verdict: &Option<Verdict>| *verdict == Some(Verdict::Fits);
    let label = |choice: usize| &knob.choices[choice].label;
    let last = knob.choices.len() - 1;
    Some(
        match (
            track.verdicts.iter().position(fits),
            track.verdicts.iter().rposition(fits),
        ) {
            _ if knob.is_switch || track.verdicts.contains(&Some(Verdict::Unknown)) => return None,
            (Some(0), Some(end)) if end == last => "Fits from end to end".into(),
            (Some(0), Some(end)) => format!("Fits up to {}", label(end)),
            (Some(start), Some(end)) if end == last => format!("Fits from {}", label(start)),
            (Some(start), Some(end)) => format!("Fits from {} to {}", label(start), label(end)),
            _ => "No value of this alone fits".into(),
        },
    )
}

/// Nothing once the knob has moved on from where the track was worked out.
pub fn saving(knob: &Knob, track: &Track) -> Option<String> {
    let Saving { choice, bytes, .. } = track
        .saving
        .as_ref()
        .filter(|saving| saving.from == knob.current)?;
    Some(format!("{choice} saves {bytes}"))
}

/// In a few words, then in full.
pub fn origin(project: &Project, knob: &Knob, given: Option<&Given>) -> Option<[String; 2]> {
    let name = |place: &Place| Place::new(place.file.file_name().unwrap_or_default(), place.line);
    let line = |place: &Place| place.line.filter(|_| place.file == project.document.path());
    Some(match (project.turned_from(knob), given) {
        (Some(before), _) => [
            format!("was {before}"),
            format!("Changed by you, from {before}"),
        ],
        _ if let Some(origin) = project.document.supplied(knob) => {
            ["found".into(), format!("As {origin}")]
        }
        _ if project
            .document
            .settings
            .supplied
            .keys()
            .any(|key| key.ends_with(knob.key) && !knob.key.is_empty()) =>
        {
            [
                "as you said".into(),
                "The file works it out as it runs".into(),
            ]
        }
        _ if project.set_by_preset.contains(&knob.label) => {
            ["preset".into(), "Set by the preset".into()]
        }
        (_, Some(Given::File(place))) => [
            line(place).map_or_else(|| name(place).to_string(), |line| format!("line {line}")),
            format!("Set in {place}"),
        ],
        (_, Some(Given::Inherited(place))) => {
            ["inherited".into(), format!("Inherited from {place}")]
        }
        (_, Some(Given::Command(place))) => {
            ["command".into(), format!("Given by the command in {place}")]
        }
        (_, Some(Given::Default)) => [
            "default".into(),
            "The trainer's default: no file sets it".into(),
        ],
        (_, None) if knob.group == Group::Assumptions => [
            "not in the config".into(),
            "The findings say what it rests on".into(),
        ],
        (_, None) => return None,
    })
}
