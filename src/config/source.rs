//! A file's bytes, its text, and splices that change nothing else.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::bytes::Bytes;
use crate::config::{budget, checkpoint, refuse_device, refuse_special};
use crate::error::{Error, Place, Result};

/// Over 200 times the largest config that Darknet ships.
const LARGEST_FILE: Bytes = Bytes::mib(8);
/// Its outputs hold pictures and whole logs. GitHub takes none over 100 MB.
const LARGEST_NOTEBOOK: Bytes = Bytes::mib(256);
/// Only a notebook can have so many.
const MOST_LINE_ENDS: usize = 16_000_000;

/// Byte offsets into `Source::text`.
pub type Span = Range<usize>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splice {
    pub span: Span,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    path: PathBuf,
    bytes: Vec<u8>,
    encoding: &'static Encoding,
    text: String,
    line_end: &'static str,
    line_starts: Vec<usize>,
    /// A command that was typed or pasted, which no file holds.
    is_typed: bool,
    /// Which of its training runs is meant, counted from 1.
    run: Option<usize>,
}

/// The file, and enough of its first bytes to tell what is no text.
fn open(path: &Path) -> io::Result<(File, Vec<u8>)> {
    let (file, mut head) = (File::open(path)?, Vec::new());
    (&file).take(16).read_to_end(&mut head)?;
    Ok((file, head))
}

/// Whether the file at `path` holds weights, a picture or the like. Nothing may be saved over one.
pub fn is_binary(path: &Path) -> bool {
    let is_binary = |head: &[u8]| {
        checkpoint::starts(head) || (head.contains(&0) && Encoding::for_bom(head).is_none())
    };
    path.is_file() && open(path).is_ok_and(|(_, head)| is_binary(&head))
}

fn without_comment(line: &str) -> &str {
    if line.trim_start().starts_with('#') {
        return "";
    }
    // A `#` in quotes starts no comment, and a file on one line may have many keys after it.
    match line.split_once(" #") {
        Some((code, _)) if !code.contains(['"', '\'']) => code,
        _ => line,
    }
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let (text, encoding, _) = UTF_8.decode(&bytes);
        let (text, line_end) = match text.trim_end() {
            lines if lines.contains('\r') && !lines.contains('\n') => {
                (text.replace('\r', "\n"), "\r")
            }
            _ if text.contains("\r\n") => (text.into_owned(), "\r\n"),
            _ => (text.into_owned(), "\n"),
        };
        let line_starts = std::iter::once(0)
            .chain(text.match_indices('\n').map(|(at, _)| at + 1))
            .collect();
        Self {
            path: path.into(),
            bytes,
            encoding,
            text,
            line_end,
            line_starts,
            is_typed: false,
            run: None,
        }
    }

    /// Its paths lead from the current folder.
    pub fn typed(command: &str) -> Self {
        Self {
            is_typed: true,
            ..Self::new("command", command)
        }
    }

    /// For text that was taken out of a file: where in it each line of that file starts.
    pub(crate) fn with_line_starts(self, line_starts: Vec<usize>) -> Self {
        Self {
            line_starts,
            ..self
        }
    }

    pub fn is_typed(&self) -> bool {
        self.is_typed
    }

    pub fn is_notebook(&self) -> bool {
        self.extension() == "ipynb"
            || (self.text.trim_start().starts_with('{') && self.text.contains("\"cell_type\""))
    }

    pub fn with_run(self, run: Option<usize>) -> Self {
        Self { run, ..self }
    }

    pub fn run(&self) -> Option<usize> {
        self.run
    }

    /// A checkpoint reads as a digest of its model and training arguments.
    pub fn read(path: &Path) -> Result<Self> {
        refuse_special(path)?;
        Self::read_given(path)
    }

    /// For a path that the user gave, which may be a pipe.
    pub fn read_given(path: &Path) -> Result<Self> {
        refuse_device(path)?;
        let unreadable = |error| {
            Error::new(
                format!("Cannot read it: {error}"),
                "Check that the path names a file that you may read",
            )
            .in_file(path)
        };
        let (file, mut bytes) = open(path).map_err(unreadable)?;
        if checkpoint::starts(&bytes) {
            return Ok(Self::new(
                path,
                checkpoint::read(file, &bytes).map_err(|error| error.in_file(path))?,
            ));
        }
        let is_notebook = path
            .extension()
            .is_some_and(|ending| ending.eq_ignore_ascii_case("ipynb"));
        let largest = if is_notebook {
            LARGEST_NOTEBOOK
        } else {
            LARGEST_FILE
        };
        file.take(largest.0)
            .read_to_end(&mut bytes)
            .map_err(unreadable)?;
        // What is not UTF-8 is no notebook of Jupyter's, and would grow threefold as text.
        let is_long = bytes.len() as u64 > LARGEST_FILE.0;
        let largest = if is_long && str::from_utf8(&bytes).is_err() {
            LARGEST_FILE
        } else {
            largest
        };
        if bytes.len() as u64 > largest.0 {
            let cause = format!("It is over {largest}, too large for a config");
            return Err(
                Error::new(cause, "Give the training config, not weights or data").in_file(path),
            );
        }
        let lines = memchr::memchr2_iter(b'\n', b'\r', &bytes)
            .take(MOST_LINE_ENDS + 1)
            .count();
        if lines > MOST_LINE_ENDS {
            let cause = format!("It has over {MOST_LINE_ENDS} line ends");
            return Err(Error::new(cause, "Clear the notebook's outputs").in_file(path));
        }
        budget::spend(bytes.len() / budget::BYTES_IN_A_STEP + lines / 8)?;
        Ok(Self::new(path, bytes))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file's name without its folder or extension.
    pub fn stem(&self) -> String {
        self.path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    /// In lower case, without its dot.
    pub fn extension(&self) -> String {
        self.path
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_ascii_lowercase()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Without a byte-order mark. Line ends are as in the file, but where all are carriage returns they read as LF.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether this YAML key stands anywhere outside comments, at any depth. It goes by the text, so that a file with
    /// a syntax error is still recognised.
    pub fn has_key(&self, key: &str) -> bool {
        const PADDING: [char; 4] = [' ', '\t', '"', '\''];
        let line_has_key = |line: &str| {
            let code = without_comment(line);
            code.match_indices(key).any(|(at, _)| {
                let before = code[..at].trim_end_matches(PADDING);
                let after = code[at + key.len()..].trim_start_matches(PADDING);
                (before.is_empty() || before.ends_with(['{', ','])) && after.starts_with(':')
            })
        };
        self.text.contains(key) && self.text.lines().any(line_has_key)
    }

    /// The encoding that a byte-order mark announces, if the file starts with one.
    pub fn byte_order_mark(&self) -> Option<&'static str> {
        Encoding::for_bom(&self.bytes).map(|(encoding, _)| encoding.name())
    }

    /// The offset of the first letter that is in a legacy code page.
    pub fn first_legacy_letter(&self) -> Option<usize> {
        let is_legacy = self.encoding == UTF_8 && str::from_utf8(&self.bytes).is_err();
        is_legacy.then(|| self.text.find(char::REPLACEMENT_CHARACTER))?
    }

    /// The line end for lines that an edit adds.
    pub fn line_end(&self) -> &'static str {
        self.line_end
    }

    pub fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    pub fn place(&self, offset: usize) -> Place {
        Place {
            file: self.path.clone(),
            line: Some(self.line(offset)),
        }
    }

    /// This file under another path, with splices that do not overlap. Insertions at one offset keep their order.
    pub fn edited(&self, path: &Path, mut splices: Vec<Splice>) -> Self {
        splices.sort_by_key(|splice| (splice.span.start, splice.span.end));
        let mark = Encoding::for_bom(&self.bytes).map_or(0, |(_, length)| length);
        let (mut bytes, mut rest, mut done) = (self.bytes[..mark].to_vec(), &self.bytes[mark..], 0);
        for Splice { span, text } in splices {
            let (kept, after) =
                rest.split_at(self.stored_length(&self.text[done..span.start], rest));
            bytes.extend(kept);
            bytes.extend(self.encode(&if self.line_end == "\r" {
                text.replace('\n', "\r")
            } else {
                text
            }));
            rest = &after[self.stored_length(&self.text[span.clone()], after)..];
            done = span.end;
        }
        bytes.extend(rest);
        Self {
            is_typed: self.is_typed,
            run: self.run,
            ..Self::new(path, bytes)
        }
    }

    /// How many bytes at the front of `stored` were decoded to `text`. A comment in a legacy code page
    /// decodes to replacement characters of another length, so its bytes are counted, not encoded again.
    fn stored_length(&self, text: &str, stored: &[u8]) -> usize {
        if self.encoding != UTF_8 {
            return self.encode(text).len().min(stored.len());
        }
        if stored.starts_with(text.as_bytes()) {
            return text.len();
        }
        let lengths = stored.utf8_chunks().flat_map(|chunk| {
            chunk
                .valid()
                .chars()
                .map(char::len_utf8)
                .chain(Some(chunk.invalid().len()).filter(|&length| length > 0))
        });
        lengths.take(text.chars().count()).sum()
    }

    fn encode(&self, text: &str) -> Vec<u8> {
        match self.encoding {
            encoding if encoding == UTF_16LE => {
                text.encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            encoding if encoding == UTF_16BE => {
                text.encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            _ => text.into(),
        }
    }
}
