//! The preset library.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde_json::json;

use super::args::Request;
use super::{device, print};
use crate::document::{Comparison, Document, Library, Sheet};
use crate::error::Result;
use crate::storage;

#[derive(Subcommand)]
pub enum Command {
    /// List the presets with their verdicts
    List,
    /// Keep a config, its settings and its GPU under a name
    Save {
        name: String,
        #[command(flatten)]
        request: Box<Request>,
        /// Replace a preset of that name
        #[arg(long)]
        replace: bool,
    },
    /// Give a preset another name
    Rename { name: String, new_name: String },
    /// Delete a preset. Its config stays
    Delete { name: String },
    /// Show two presets side by side, by name or by file
    Compare { first: String, second: String },
}

pub fn run(command: Option<Command>, json: bool) -> Result<()> {
    let library = Library::in_home(storage::home().as_deref())?;
    let done = |name: &str, text: String| print(json, &json!({ "name": name }), || text + "\n");
    match command.unwrap_or(Command::List) {
        Command::List => list(&library, json),
        Command::Save {
            name,
            request,
            replace,
        } => {
            let document = request.open()?;
            document.answer(None)?;
            let path = library.save(&name, &document, replace)?;
            let written = json!({ "name": name, "files": [path.to_string_lossy()] });
            print(json, &written, || format!("Wrote {}\n", path.display()))
        }
        Command::Rename { name, new_name } => {
            library.rename(&name, &new_name)?;
            done(&new_name, format!("Renamed {name} to {new_name}"))
        }
        Command::Delete { name } => {
            library.delete(&name)?;
            done(&name, format!("Deleted {name}"))
        }
        Command::Compare { first, second } => {
            let rows = sheet(open(&first))?.compare(&sheet(open(&second))?);
            print(
                json,
                &json!({ "names": [first, second], "rows": rows }),
                || side_by_side([&first, &second], &rows),
            )
        }
    }
}

/// The library's preset of that name, or else the file at that path.
pub fn open(name: &str) -> Result<Document> {
    let library = Library::in_home(storage::home().as_deref());
    let is_listed = library.as_ref().is_ok_and(|it| {
        it.names()
            .is_ok_and(|names| names.iter().any(|it| it == name))
    });
    if !is_listed && Path::new(name).exists() {
        Document::open(&[PathBuf::from(name)])
    } else {
        library?.open(name)
    }
}

fn sheet(document: Result<Document>) -> Result<Sheet> {
    let mut document = document?;
    document.follow_to_labels();
    let device = device(&mut document)?;
    document.sheet(device.as_ref())
}

fn list(library: &Library, json: bool) -> Result<()> {
    let (mut entries, mut text) = (Vec::new(), String::new());
    for name in library.names()? {
        let (entry, line) = match sheet(library.open(&name)) {
            Ok(Sheet { answer, config, .. }) => {
                let gpu = answer
                    .device
                    .as_ref()
                    .map(|device| format!(" on {}", device.name))
                    .unwrap_or_default();
                let line = format!("{config}{gpu}\n  {}.", answer.summary);
                (
                    json!({ "name": name, "config": config, "estimate": answer }),
                    line,
                )
            }
            Err(error) => (
                json!({ "name": name, "error": error.to_string() }),
                error.to_string().replace('\n', "\n  "),
            ),
        };
        entries.push(entry);
        text += &format!("{name}\n  {line}\n");
    }
    if entries.is_empty() {
        text = "There are no presets. Keep one with `vramtune presets save NAME CONFIG`.\n".into();
    }
    print(json, &json!({ "presets": entries }), || text)
}

fn side_by_side([first, second]: [&str; 2], rows: &[Comparison]) -> String {
    let cells = |row: &Comparison| row.values.clone().map(|value| value.unwrap_or("–".into()));
    let labels = rows
        .iter()
        .flat_map(|row| [row.label.chars().count() + 2, row.section.len()])
        .max()
        .unwrap_or(0);
    let width = rows
        .iter()
        .map(|row| cells(row)[0].chars().count())
        .fold(first.chars().count(), usize::max);
    let mut text = format!("{:labels$}  {first:width$}  {second}\n", "");
    for section in rows.chunk_by(|a, b| a.section == b.section) {
        text += &format!("{}\n", section[0].section);
        for row in section {
            let (label, [ours, theirs]) = (
                format!("{} {}", if row.differs() { '≠' } else { ' ' }, row.label),
                cells(row),
            );
            text += &format!("{label:labels$}  {ours:width$}  {theirs}\n");
        }
    }
    text
}
