//! An answer in Markdown, to paste into a bug thread. All of it passes through `text` or `code`, which hide secrets.

use crate::device::Device;
use crate::diagnose::Diagnosis;
use crate::document::{Document, Sheet};
use crate::error::Result;
use crate::secrets::{redact, redact_value};

impl Document {
    pub fn markdown(&self, device: Option<&Device>, crash: Option<&Diagnosis>) -> Result<String> {
        let Sheet {
            answer, sections, ..
        } = self.sheet(device)?;
        let mut blocks = vec![format!("**{}.**", text(&answer.summary))];
        if let Some(crash) = crash {
            blocks.extend([
                format!("The logged run: {}.", text(&crash.summary)),
                code("text", &crash.error),
            ]);
        }
        for unread in &answer.caveats.unread {
            blocks.push(format!(
                "Not read ({}): {}",
                text(&unread.key),
                text(&unread.text)
            ));
        }
        for (title, rows) in sections {
            let rows = rows
                .iter()
                .map(|(label, value)| format!("\n| {} | {} |", text(label), text(value)));
            blocks.push(format!(
                "| {title} | |\n|---|---|{}",
                rows.collect::<String>()
            ));
        }

        // A what-if, such as a fixed input size, has an answer and nothing to write.
        if let Ok(draft) = self.draft(self.path()) {
            let changes = draft.changes.iter().map(|change| {
                let from = change
                    .from
                    .as_deref()
                    .map_or("unset".into(), |from| redact_value(&change.key, from));
                let to = redact_value(&change.key, &change.to);
                format!("\n- {}: {} → {}", text(&change.key), text(&from), text(&to))
            });
            if !draft.changes.is_empty() {
                blocks.push(format!(
                    "Changed from the config:\n{}",
                    changes.collect::<String>()
                ));
            }
            blocks.extend(draft.warnings.iter().map(|warning| text(warning)));
            blocks.extend(draft.command.map(|command| code("sh", &command)));
        }

        let notes = answer.caveats.notes.iter().map(|note| {
            format!(
                "\n- {} ({}): {}",
                note.kind.label(),
                text(&note.key),
                text(&note.text)
            )
        });
        let notes: String = notes.collect();
        blocks.push(format!(
            "<details><summary>Findings and assumptions</summary>\n{notes}\n\n</details>"
        ));
        blocks.push(format!(
            "Estimated by vramtune {}, without running the job.",
            env!("CARGO_PKG_VERSION")
        ));
        Ok(blocks.join("\n\n") + "\n")
    }
}

/// On one line, with nothing that Markdown or HTML would act on.
fn text(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '#' | '&' | '~' | '$' => {
            format!("\\{letter}")
        }
        _ if letter.is_control() => " ".into(),
        _ => letter.into(),
    };
    redact(text).chars().map(escape).collect()
}

/// The fence is longer than any run of backticks inside.
fn code(language: &str, code: &str) -> String {
    let code = redact(code);
    let longest = code
        .split(|letter| letter != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", code.trim_end())
}
