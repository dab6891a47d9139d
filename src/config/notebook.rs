//! A Jupyter notebook's code as one text, and edits of that text made in the notebook's own JSON.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::config::{Source, Span, Splice};
use crate::error::{Error, Place, Result};

/// In bytes, as much as a config may have.
const LONGEST_CODE: usize = 8 << 20;
const MOST_CELLS: usize = 100_000;
/// In bytes. What Colab says of a notebook fills a few lines.
const LONGEST_METADATA: usize = 1 << 20;

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow, deserialize_with = "cells")]
    cells: Vec<Cell<'a>>,
    #[serde(borrow, default)]
    metadata: Metadata<'a>,
}

#[derive(Deserialize)]
struct Cell<'a> {
    cell_type: String,
    #[serde(borrow)]
    source: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Metadata<'a> {
    #[serde(borrow)]
    colab: Option<&'a RawValue>,
}

fn cells<'a, D: Deserializer<'a>>(json: D) -> Result<Vec<Cell<'a>>, D::Error> {
    struct Cells;
    impl<'a> Visitor<'a> for Cells {
        type Value = Vec<Cell<'a>>;

        fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
            out.write_str("a list of cells")
        }

        fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Self::Value, A::Error> {
            let cells = std::iter::from_fn(|| list.next_element().transpose()).take(MOST_CELLS + 1);
            let cells = Some(cells.collect::<Result<Vec<_>, _>>()?)
                .filter(|cells| cells.len() <= MOST_CELLS);
            cells.ok_or_else(|| de::Error::custom(format!("it has over {MOST_CELLS} cells")))
        }
    }
    json.deserialize_seq(Cells)
}

pub struct Notebook {
    /// The code cells, each ended by a line end. Its lines have the numbers that they have in the file.
    pub code: Arc<Source>,
    pub cells: Vec<Span>,
    /// The card that it asks Colab for.
    pub gpu: Option<String>,
    file: Arc<Source>,
    pieces: Vec<Piece>,
}

/// Letters that stand in the file as they are, or one letter and its escape.
struct Piece {
    code: Span,
    file: Span,
    /// The white space before its string, where that is one of a list of lines.
    margin: Option<Span>,
}

impl Notebook {
    /// `None` for any other file.
    pub fn of(file: &Arc<Source>) -> Option<Self> {
        file.is_notebook().then(|| Self::read(file).ok())?
    }

    pub fn read(file: &Arc<Source>) -> Result<Self> {
        let text = file.text();
        let damaged = |error: serde_json::Error| {
            let place = Place {
                file: file.path().into(),
                line: Some(error.line()),
            };
            Error::new(
                format!("This notebook is damaged: {error}"),
                "Save it again from Jupyter or Colab",
            )
            .at(place)
        };
        let File { cells, metadata } = serde_json::from_str(text).map_err(damaged)?;
        let (mut code, mut pieces, mut spans) = (String::new(), Vec::new(), Vec::new());
        let offset = |part: &RawValue| part.get().as_ptr().addr() - text.as_ptr().addr();
        let too_long = |at| {
            let cause = format!("Its code cells hold over {} MiB", LONGEST_CODE >> 20);
            Err(Error::new(cause, "Give the cell that trains with --command").at(file.place(at)))
        };
        let mut stored = 0;
        for source in cells
            .iter()
            .filter(|cell| cell.cell_type == "code")
            .filter_map(|cell| cell.source)
        {
            // JSON's quotes and margins may double it.
            stored += source.get().len();
            if stored > 2 * LONGEST_CODE {
                return too_long(offset(source));
            }
            let (start, lines) = (
                code.len(),
                serde_json::from_str::<Vec<&RawValue>>(source.get()).ok(),
            );
            for line in lines
                .as_deref()
                .unwrap_or(&[source])
                .iter()
                .filter(|line| line.get().starts_with('"'))
            {
                let at = offset(line);
                if code.len() + line.get().len() > LONGEST_CODE {
                    return too_long(at);
                }
                let margin = lines.is_some().then(|| text[..at].trim_end().len()..at);
                decode(
                    text,
                    at + 1..at + line.get().len() - 1,
                    margin,
                    &mut code,
                    &mut pieces,
                );
            }
            spans.push(start..code.len());
            code.push('\n');
        }
        let mut starts = Vec::new();
        for piece in &pieces {
            starts.resize(file.line(piece.file.start), piece.code.start);
        }
        let colab = metadata
            .colab
            .map(RawValue::get)
            .filter(|colab| colab.len() <= LONGEST_METADATA);
        let gpu = colab.and_then(|colab| {
            Some(
                serde_json::from_str::<Value>(colab).ok()?["gpuType"]
                    .as_str()?
                    .into(),
            )
        });
        let code = Arc::new(Source::new(file.path(), code).with_line_starts(starts));
        Ok(Self {
            code,
            cells: spans,
            gpu,
            file: file.clone(),
            pieces,
        })
    }

    /// The notebook at `output`, after splices of its code.
    pub fn edited(&self, output: &Path, splices: Vec<Splice>) -> Source {
        self.file.edited(
            output,
            splices
                .iter()
                .filter_map(|splice| self.in_file(splice))
                .collect(),
        )
    }

    fn in_file(&self, Splice { span, text }: &Splice) -> Option<Splice> {
        let offset = |piece: &Piece, at: usize| match at < piece.code.end {
            true => piece.file.start + (at - piece.code.start),
            false => piece.file.end,
        };
        let first = self.pieces[..self
            .pieces
            .partition_point(|piece| piece.code.start <= span.start)]
            .last()?;
        let last = self.pieces[..self
            .pieces
            .partition_point(|piece| piece.code.start < span.end)]
            .last();
        let start = offset(first, span.start);
        let end = last
            .filter(|_| !span.is_empty())
            .map_or(start, |last| offset(last, span.end));
        let escaped = |line: &str| {
            let string = Value::from(line).to_string();
            // Jupyter keeps each line in a string of its own.
            let margin = first.margin.clone().filter(|_| line.ends_with('\n'));
            let gap = margin.map(|margin| format!("\",{}\"", &self.file.text()[margin]));
            format!(
                "{}{}",
                &string[1..string.len() - 1],
                gap.unwrap_or_default()
            )
        };
        Some(Splice {
            span: start..end,
            text: text.split_inclusive('\n').map(escaped).collect(),
        })
    }

    /// A notebook of its code alone, without the outputs that make up most of a real one.
    pub fn stripped(&self) -> String {
        let cell = |span: &Span| {
            let lines: Vec<_> = self.code.text()[span.clone()]
                .split_inclusive('\n')
                .collect();
            json!({ "cell_type": "code", "execution_count": null, "metadata": {}, "outputs": [], "source": lines })
        };
        let cells: Vec<_> = self.cells.iter().map(cell).collect();
        format!(
            "{:#}\n",
            json!({ "cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4 })
        )
    }
}

/// Adds the inside of a JSON string to `code`.
fn decode(
    text: &str,
    Span { start: mut at, end }: Span,
    margin: Option<Span>,
    code: &mut String,
    pieces: &mut Vec<Piece>,
) {
    while at < end {
        let (rest, start) = (&text[at..end], code.len());
        let escape = |length: usize| {
            Some((
                length,
                serde_json::from_str::<String>(&format!("\"{}\"", rest.get(..length)?)).ok()?,
            ))
        };
        let (length, letters) = match rest.find('\\').unwrap_or(rest.len()) {
            // One letter, one code unit, or a pair of them.
            0 => [2, 6, 12]
                .into_iter()
                .find_map(escape)
                .unwrap_or((rest.len().min(6), "\u{fffd}".into())),
            length => (length, rest[..length].into()),
        };
        code.push_str(&letters);
        pieces.push(Piece {
            code: start..code.len(),
            file: at..at + length,
            margin: margin.clone(),
        });
        at += length;
    }
}
