//! A training script or a notebook's cells, with IPython's magics set apart from the Python.

use std::collections::HashMap;
use std::sync::Arc;

use ruff_python_ast::{Expr, Suite};
use ruff_python_parser::{parse_module, parse_parenthesized_expression_range};
use ruff_text_size::TextRange;

use super::limits;
use super::paste::{Open, Paste};
use super::program::parse_text;
use crate::config::{Source, Span};
use crate::error::{Error, Result};

/// Magics that IPython takes without their `%`.
const BARE: [&str; 9] = ["cd", "pip", "conda", "ls", "mkdir", "cp", "mv", "rm", "cat"];

pub struct Script {
    pub(super) code: Arc<Source>,
    pub(super) body: Suite,
    /// By the offset of the statement that stands in for each.
    pub(super) magics: HashMap<usize, Magic>,
    /// Why the first cell that may train was left out.
    pub(super) fault: Option<Error>,
}

pub(super) struct Magic {
    pub kind: MagicKind,
    pub span: Span,
    /// What IPython fills in.
    pub fields: Vec<(Span, Field)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MagicKind {
    /// A `!` line or `%run`.
    Line,
    /// `%cd`, which outlasts its line.
    Folder,
    /// A `%%bash` cell.
    Shell,
    /// A `%%writefile` cell, with its path.
    File(String),
}

pub(super) enum Field {
    Escaped(char),
    Python(Option<Box<Expr>>),
}

impl Script {
    /// As in Jupyter, a cell that is not valid Python keeps only itself from running.
    pub fn parse(code: &Arc<Source>, cells: &[Span]) -> Result<Self> {
        let mut script = Self {
            code: code.clone(),
            body: Suite::new(),
            magics: HashMap::new(),
            fault: None,
        };
        let mut python = String::with_capacity(code.text().len());
        for cell in cells {
            python.push_str(&code.text()[python.len()..cell.start]);
            let plain = script.without_magics(cell.clone());
            let is_valid = |text: &str| limits::check(text).is_ok() && parse_module(text).is_ok();
            let cleaned = if is_valid(&plain) {
                Some(plain.clone())
            } else {
                Some(Paste::clean(&plain).code)
            };
            let valid = cleaned.filter(|text| *text == plain || is_valid(text));
            if valid.is_none()
                && script.fault.is_none()
                && code.text()[cell.clone()].contains("train")
            {
                script.fault = parse_text(code, &("\n".repeat(cell.start) + &plain)).err();
            }
            python.push_str(&valid.unwrap_or_else(|| " ".repeat(cell.len())));
        }
        Ok(Self {
            body: parse_text(code, &python)?,
            ..script
        })
    }

    /// The cell, as long as before, with a `0` in place of each magic.
    fn without_magics(&mut self, cell: Span) -> String {
        let code = self.code.clone();
        let text = &code.text()[cell.clone()];
        let (mut python, mut open) = (
            Paste {
                code: String::new(),
                repairs: Vec::new(),
            },
            Open::default(),
        );
        while let Some(line) = text[python.code.len()..].split_inclusive('\n').next() {
            let (done, words) = (python.code.len(), line.trim_start_matches([' ', '\t']));
            let start = done + line.len() - words.len();
            let (first, rest) = words
                .trim_end()
                .split_once(' ')
                .unwrap_or((words.trim_end(), ""));
            let is_bare = BARE.contains(&first)
                && !rest.is_empty()
                && !rest.trim_start().starts_with(['=', '(']);
            if !open.is_between_statements() || !(words.starts_with(['!', '%']) || is_bare) {
                python.copy(line, &mut open);
                continue;
            }
            let mut continued = text[start..].split_inclusive('\n');
            let length: usize = continued
                .clone()
                .take_while(|line| line.trim_end().ends_with('\\'))
                .count();
            let length: usize = continued.by_ref().take(length + 1).map(str::len).sum();
            let (end, body) = (
                start + text[start..start + length].trim_end().len(),
                done + line.len(),
            );
            let (end, magic) = match first {
                "%%time" | "%%capture" | "%%timeit" | "%%prun" => (end, None),
                "%%bash" | "%%sh" | "%%shell" | "%%script" => {
                    (text.len(), Some((MagicKind::Shell, body)))
                }
                "%%writefile" | "%%file" if !rest.starts_with('-') => (
                    text.len(),
                    Some((
                        MagicKind::File(rest.trim().trim_matches(['"', '\'']).into()),
                        body,
                    )),
                ),
                _ if first.starts_with("%%") => (text.len(), None),
                "%time" if !rest.is_empty() => {
                    python.code.extend([&text[done..start], "0;   "]);
                    python.copy(&words[first.len()..], &mut open);
                    continue;
                }
                "%cd" | "cd" => (
                    end,
                    Some((MagicKind::Folder, start + first.len() - "cd".len())),
                ),
                "%run" => (end, Some((MagicKind::Line, start))),
                _ => (
                    end,
                    first.starts_with('!').then(|| {
                        (
                            MagicKind::Line,
                            start + first.len() - first.trim_start_matches('!').len(),
                        )
                    }),
                ),
            };
            python
                .code
                .extend([&text[done..start], "0", &" ".repeat(end - start - 1)]);
            if let Some((kind, from)) = magic {
                let span = cell.start + from..cell.start + end;
                let is_expanded = matches!(kind, MagicKind::Line | MagicKind::Folder);
                let fields = if is_expanded {
                    fields(code.text(), span.clone())
                } else {
                    Vec::new()
                };
                self.magics
                    .insert(cell.start + start, Magic { kind, span, fields });
            }
        }
        python.code
    }
}

/// Each `{expression}` and `$name`, as IPython's `DollarFormatter` finds them. `${NAME}` is left to the shell.
fn fields(text: &str, Span { start: mut at, end }: Span) -> Vec<(Span, Field)> {
    let python = |span: Span| {
        let range = TextRange::new((span.start as u32).into(), (span.end as u32).into());
        let parsed = limits::check(&text[span])
            .ok()
            .and_then(|()| parse_parenthesized_expression_range(text, range).ok());
        Field::Python(parsed.map(|parsed| Box::new(parsed.into_expr())))
    };
    let (mut fields, mut quotes_left) = (Vec::new(), text[at..end].matches('\'').count());
    while let Some(letter) = text[at..end].chars().next() {
        let rest = &text[at + letter.len_utf8()..end];
        let (length, field) = match letter {
            '{' | '}' | '$'
                if rest.starts_with(letter) && (letter != '$' || quotes_left % 2 == 0) =>
            {
                (2, Some(Field::Escaped(letter)))
            }
            '$' if rest.starts_with('{') => (2, None),
            '{' => match rest
                .find(['{', '}'])
                .filter(|&close| rest[close..].starts_with('}'))
            {
                Some(close) => (close + 2, Some(python(at + 1..at + 1 + close))),
                None => (1, None),
            },
            '$' if quotes_left % 2 == 0 => {
                let name = rest.len()
                    - rest
                        .trim_start_matches(|next: char| {
                            next.is_alphanumeric() || "_.".contains(next)
                        })
                        .len();
                (name + 1, (name > 0).then(|| python(at + 1..at + 1 + name)))
            }
            _ => (letter.len_utf8(), None),
        };
        quotes_left -= text[at..at + length].matches('\'').count();
        fields.extend(field.map(|field| (at..at + length, field)));
        at += length;
    }
    fields
}
