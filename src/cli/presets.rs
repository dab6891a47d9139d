//! The `preset` and `presets` commands.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde_json::json;

use super::args::Request;
use super::machine::device;
use super::output::Format;
use super::table::{Align, Table};
use crate::device::Machine;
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

/// Writes one preset to a file of the user's choice.
pub fn write(request: Request, output: &Path, format: Format) -> Result<()> {
    let mut document = request.open()?;
    if document.env.is_some() {
        document.take_environment(&Machine::without_driver())?;
    }
    // A preset that gives no answer would be of no use later.
    document.answer(None)?;
    document.save_preset(output)?;
    let written = json!({ "files": [output.to_string_lossy()] });
    format.print(&written, || format!("Wrote {}\n", output.display()))
}

pub fn run(command: Option<Command>, format: Format) -> Result<()> {
    let library = Library::in_home(storage::home().as_deref())?;
    let done = |name: &str, text: String| format.print(&json!({ "name": name }), || text + "\n");
    match command.unwrap_or(Command::List) {
        Command::List => list(&library, format),
        Command::Save {
            name,
            request,
            replace,
        } => {
            let document = request.open()?;
            document.answer(None)?;
            let path = library.save(&name, &document, replace)?;
            let written = json!({ "name": name, "files": [path.to_string_lossy()] });
            format.print(&written, || format!("Wrote {}\n", path.display()))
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
            format.print(&json!({ "names": [first, second], "rows": rows }), || {
                side_by_side([&first, &second], &rows)
            })
        }
    }
}

/// The library's preset of that name, or else the file at that path.
pub fn open(name: &str) -> Result<Document> {
    let library = Library::in_home(storage::home().as_deref());
    let names = library.clone().and_then(|library| library.names());
    let is_listed = names.is_ok_and(|names| names.iter().any(|listed| listed == name));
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

fn list(library: &Library, format: Format) -> Result<()> {
    let mut entries = Vec::new();
    let mut text = String::new();
    for name in library.names()? {
        text += &format!("{name}\n");
        match sheet(library.open(&name)) {
            Ok(Sheet { answer, config, .. }) => {
                text += &format!("  {config}");
                if let Some(device) = &answer.device {
                    text += &format!(" on {}", device.name);
                }
                text += &format!("\n  {}.\n", answer.summary);
                entries.push(json!({ "name": name, "config": config, "estimate": answer }));
            }
            Err(error) => {
                text += &format!("  {}\n", error.to_string().replace('\n', "\n  "));
                entries.push(json!({ "name": name, "error": error.to_string() }));
            }
        }
    }
    if entries.is_empty() {
        text = "There are no presets. Keep one with `vramtune presets save NAME CONFIG`.\n".into();
    }
    format.print(&json!({ "presets": entries }), || text)
}

fn side_by_side([first, second]: [&str; 2], rows: &[Comparison]) -> String {
    let mut table = Table::with_heading(&[Align::Left; 3], &["", first, second]);
    for section in rows.chunk_by(|a, b| a.section == b.section) {
        table.row(&[section[0].section, "", ""]);
        for row in section {
            let mark = if row.differs() { '≠' } else { ' ' };
            let [first, second] = row.shown_values();
            table.row(&[&format!("{mark} {}", row.label), first, second]);
        }
    }
    table.text("")
}
