//! A run's facts, settings and memory as labelled text, for reports and for comparing two runs.

use indexmap::IndexMap;
use serde::Serialize;

use crate::device::Device;
use crate::document::{Answer, Document};
use crate::error::Result;
use crate::memory::Verdict;
use crate::secrets::redact_value;
use crate::timeline::Category;

#[derive(Clone, Debug)]
pub struct Sheet {
    pub answer: Answer,
    /// The config's name without its folder.
    pub config: String,
    /// Each with its title.
    pub sections: [(&'static str, IndexMap<String, String>); 3],
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Comparison {
    pub section: &'static str,
    pub label: String,
    /// `None` for a run that has no such row.
    pub values: [Option<String>; 2],
}

impl Comparison {
    pub fn differs(&self) -> bool {
        self.values[0] != self.values[1]
    }
}

impl Document {
    pub fn sheet(&self, device: Option<&Device>) -> Result<Sheet> {
        let (answer, knobs) = (self.answer(device)?, self.knobs()?);
        let config = self
            .path()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let run = [
            ("Config", config.clone()),
            ("Trainer", self.trainer().name.into()),
            ("Model", answer.model.clone()),
            (
                "Parameters",
                format!("{:.1} M", answer.millions_of_parameters()),
            ),
            ("Largest input", answer.input_size.to_string()),
            (
                "GPU",
                device.map_or("none chosen".into(), |device| device.name.clone()),
            ),
        ];

        let others = self
            .settings
            .set
            .iter()
            .filter(|(key, _)| !knobs.iter().any(|knob| knob.sets(key)));
        let readings = knobs
            .iter()
            .map(|knob| (knob.label.into(), knob.choices[knob.current].label.clone()));
        let settings = readings
            .chain(others.map(|(key, value)| (key.clone(), redact_value(key, value))))
            .collect();

        let estimate = &answer.estimate;
        let verdict = match estimate.verdict {
            Verdict::Fits => Some("✓ fits"),
            Verdict::Tight => Some("≈ too close to call"),
            Verdict::OutOfMemory => Some("✗ out of memory"),
            Verdict::Unknown if estimate.is_lower_bound => Some("? a part was not read"),
            Verdict::Unknown => None,
        };
        let needed = estimate
            .breakdown
            .iter()
            .filter(|&(&category, _)| category != Category::Cache);
        let memory = needed.map(|(category, bytes)| (category.label(), bytes.to_string()));
        let memory = memory.chain([(
            "Required",
            format!("{} ({})", estimate.required, estimate.range()),
        )]);
        let memory = memory.chain(
            estimate
                .available
                .map(|available| ("Available", available.to_string())),
        );
        let memory = memory.chain(verdict.map(|verdict| ("Verdict", verdict.into())));

        let sections = [
            ("Run", rows(run)),
            ("Settings", settings),
            ("Memory at the peak", rows(memory)),
        ];
        Ok(Sheet {
            answer,
            config,
            sections,
        })
    }
}

fn rows(rows: impl IntoIterator<Item = (&'static str, String)>) -> IndexMap<String, String> {
    rows.into_iter()
        .map(|(label, value)| (label.into(), value))
        .collect()
}

impl Sheet {
    /// Every row that either has.
    pub fn compare(&self, other: &Self) -> Vec<Comparison> {
        let mut compared = Vec::new();
        for ((section, ours), (_, theirs)) in self.sections.iter().zip(&other.sections) {
            let mut labels: Vec<_> = ours.keys().collect();
            // A row of theirs alone goes before the next that both have, so that totals stay last.
            let mut place = labels.len();
            for label in theirs.keys().rev() {
                match labels.iter().position(|&known| known == label) {
                    Some(shared) => place = shared,
                    None => labels.insert(place, label),
                }
            }
            compared.extend(labels.into_iter().map(|label| Comparison {
                section,
                label: label.clone(),
                values: [ours, theirs].map(|rows| rows.get(label).cloned()),
            }));
        }
        compared
    }
}
