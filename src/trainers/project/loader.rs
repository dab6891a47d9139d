//! How a trainer loads a file, and where it would stop at one that vramtune reads, or read it otherwise.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::{Note, Project};
use crate::config::checkpoint::Checkpoint;
use crate::config::{Source, yaml};

/// More would bury the answer.
const MOST_REPEATS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Yaml,
    Python,
    /// A shell script. Its carriage returns become part of the words.
    Posix,
    Other,
}

/// Where something stops a loader, as the end of a sentence. `None` is nowhere.
type Stops = Option<&'static str>;
const ANYWHERE: Stops = Some("");

#[derive(Clone, Copy)]
pub struct Loader {
    /// Unless it is the trainer itself.
    pub program: Option<&'static str>,
    pub language: Language,
    pub utf8_mark: Stops,
    pub utf16: Stops,
    /// A comment in a legacy code page.
    pub legacy: Stops,
    /// Between the tokens of YAML.
    pub tab: Stops,
    /// Those that it insists on, if any.
    pub extensions: &'static [&'static str],
}

impl Loader {
    /// Takes bytes as they come, so that a mark is part of the first line.
    pub const BYTES: Self = Self {
        program: None,
        language: Language::Other,
        utf8_mark: ANYWHERE,
        utf16: ANYWHERE,
        legacy: None,
        tab: None,
        extensions: &[],
    };
    /// `yaml.load(open(path))`, in the system's encoding.
    pub const YAML: Self = Self {
        language: Language::Yaml,
        utf8_mark: Some(" on Windows"),
        legacy: Some(" on Linux"),
        tab: ANYWHERE,
        ..Self::BYTES
    };
    /// Python's `import`.
    pub const MODULE: Self = Self {
        language: Language::Python,
        utf8_mark: None,
        extensions: &["py"],
        ..Self::BYTES
    };
    /// `ast.parse(open(path, encoding="utf-8").read())`.
    pub const PARSED: Self = Self {
        utf8_mark: ANYWHERE,
        legacy: ANYWHERE,
        ..Self::MODULE
    };

    /// For a file that starts the trainer.
    pub fn of_script(file: &Source) -> Self {
        let run_by = |program, loader| Self {
            program: Some(program),
            extensions: &[],
            ..loader
        };
        let declares_encoding = file
            .text()
            .lines()
            .take(2)
            .any(|line| line.starts_with('#') && line.contains("coding"));
        match &*file.extension() {
            _ if file.is_notebook() => run_by(
                "Jupyter",
                Self {
                    legacy: ANYWHERE,
                    ..Self::BYTES
                },
            ),
            "py" => run_by(
                "Python",
                Self {
                    legacy: ANYWHERE.filter(|_| !declares_encoding),
                    ..Self::MODULE
                },
            ),
            "sh" | "bash" => run_by(
                "a shell",
                Self {
                    language: Language::Posix,
                    ..Self::BYTES
                },
            ),
            "bat" | "cmd" => run_by("cmd", Self::BYTES),
            // PowerShell takes them all, and any other file is only copied from.
            _ => Self {
                utf8_mark: None,
                utf16: None,
                ..Self::BYTES
            },
        }
    }

    fn warnings(self, file: &Source, trainer: &str) -> Vec<Note> {
        let (program, mut notes) = (self.program.unwrap_or(trainer), Vec::new());
        let mut warn = |offset: Option<usize>, stops: Stops, what: &str, remedy: &str| {
            notes.extend(offset.zip(stops).map(|(offset, there)| {
                let place = file.place(offset);
                Note::warning(
                    "encoding",
                    format!("{place} has {what}, which {program} cannot read{there}. {remedy}."),
                )
            }));
        };
        if let Some(encoding) = file.byte_order_mark() {
            let stops = if encoding == "UTF-8" {
                self.utf8_mark
            } else {
                self.utf16
            };
            warn(
                Some(0),
                stops,
                &format!("a {encoding} byte-order mark"),
                "Save it as UTF-8 without one",
            );
        }
        warn(
            file.first_legacy_letter(),
            self.legacy,
            "letters in a legacy code page",
            "Save it as UTF-8",
        );
        if self.language == Language::Posix && file.line_end() != "\n" {
            warn(
                Some(0),
                Some(" on Linux"),
                "lines that end in carriage returns",
                "Save it with LF line ends",
            );
        }
        if self.language == Language::Yaml {
            warn(yaml::first_bare_tab(file), self.tab, "a tab", "Use spaces");
            yaml::parse(file)
                .iter()
                .for_each(|root| repeats(file, "", root, &mut notes));
        }
        notes.extend(self.escaped_path(file));
        if let Some(first) = self
            .extensions
            .first()
            .filter(|_| !self.extensions.contains(&&*file.extension()))
        {
            let text = format!(
                "{program} loads {} only under a name that ends in .{first}.",
                file.path().display()
            );
            notes.push(Note::warning("extension", text));
        }
        notes
    }

    /// A Windows path in which a backslash makes a tab or a line end of the next letter.
    fn escaped_path(self, file: &Source) -> Option<Note> {
        static PATH: LazyLock<Regex> = LazyLock::new(|| {
            let path =
                r#"(?m)^[^#\n]*[^rR#\n](["'])[A-Za-z]:(?:[^"'\\\n]|\\[^\n])*?(\\[abfnrtv0-7])"#;
            Regex::new(path).expect("the built-in patterns are valid")
        });
        let quotes = match self.language {
            _ if !file.text().contains(":\\") => return None,
            Language::Yaml => "\"",
            Language::Python => "\"'",
            _ => return None,
        };
        let escape = PATH
            .captures_iter(file.text())
            .find(|found| quotes.contains(&found[1]))?
            .get(2)?;
        let (place, escape) = (file.place(escape.start()), escape.as_str());
        let text = format!(
            "In the path at {place}, `{escape}` is read as one control letter. Use forward slashes."
        );
        Some(Note::warning("path", text))
    }
}

/// `path` is the dotted key of `map`, with its last dot.
fn repeats(file: &Source, path: &str, map: &yaml::Node, notes: &mut Vec<Note>) {
    let yaml::Value::Map(entries) = &map.value else {
        return;
    };
    let mut seen = HashMap::new();
    // Merged entries stand earlier in the file, and are there to be overridden.
    for (name, value) in entries
        .iter()
        .filter(|(name, _)| name.span.start >= map.span.start)
    {
        let step = name.value.text().unwrap_or(&file.text()[name.span.clone()]);
        if let Some(earlier) = seen
            .insert(step, name.span.start)
            .filter(|_| notes.len() < MOST_REPEATS)
        {
            let (key, dead, line) = (
                format!("{path}{step}"),
                file.place(earlier),
                file.line(name.span.start),
            );
            notes.push(Note::warning(
                &key,
                format!("{key} at {dead} is dropped whole: line {line} has it again."),
            ));
        }
        if matches!(value.value, yaml::Value::Map(_)) {
            repeats(file, &format!("{path}{step}."), value, notes);
        }
    }
}

/// About each of the project's files that the trainer will find on the disk.
pub fn loading_warnings(project: &dyn Project) -> Vec<Note> {
    let is_stored =
        |file: &Source| !file.is_typed() && file.path().is_file() && Checkpoint::of(file).is_none();
    let files = project.files().into_iter().filter(|file| is_stored(file));
    files
        .flat_map(|file| {
            project
                .loader(&file)
                .warnings(&file, project.trainer().name)
        })
        .collect()
}
