//! The parts of a log that are worth reading closely, picked in one pass and in bounded memory.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::pattern::Pattern;

const CHUNK: u64 = 32 << 10;
/// A log of up to this many chunks is read whole.
const CHUNKS_KEPT: usize = 32;

/// Plain words only, which the search finds at the speed of memory.
static ALARM: Pattern = Pattern::new(
    "Error|Traceback|out of memory|Killed|SIGKILL|oom-kill|oom_kill|_STATUS_|Assertion|core dumped|Bus error|MiB /|\
     trainer: |weights=|INFO - Config|full config|Closing dataloader|Reducing to batch|CUDA OOM",
);
/// Those of `ALARM`'s words that come with a run's arguments.
static RUN_START: Pattern = Pattern::new("trainer: |weights=|INFO - Config|full config");

struct Chunk {
    bytes: Vec<u8>,
    is_alarming: bool,
    starts_run: bool,
}

pub(super) struct Excerpt {
    pub text: String,
    /// How many of its first lines are the log's first lines, with none left out.
    unbroken_lines: usize,
}

impl Excerpt {
    /// The log's line, counted from 1, that follows this many line ends. A lone carriage return is such an end too.
    pub fn line_after(&self, ends: usize) -> Option<usize> {
        let text = self.text.replace("\r\n", "\n");
        let feeds = text
            .matches(['\r', '\n'])
            .take(ends)
            .filter(|&end| end == "\n")
            .count();
        (feeds < self.unbroken_lines).then_some(feeds + 1)
    }
}

/// The start and the end of the log, and the surroundings of its last errors and of the starts of its runs.
/// `scan` sees all of it, in pieces.
pub(super) fn read(log: impl Read, mut scan: impl FnMut(&[u8])) -> io::Result<Excerpt> {
    let mut log = BufReader::new(
        DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(log),
    );
    let mut kept: Vec<Chunk> = Vec::new();
    let mut unbroken_chunks = usize::MAX;
    loop {
        let mut bytes = Vec::with_capacity(2 * CHUNK as usize);
        if log.by_ref().take(CHUNK).read_to_end(&mut bytes)? == 0 {
            let bytes: Vec<_> = kept.into_iter().map(|chunk| chunk.bytes).collect();
            let count_lines = |chunk: &Vec<u8>| memchr::memchr_iter(b'\n', chunk).count();
            let unbroken = bytes.get(..unbroken_chunks);
            let unbroken_lines =
                unbroken.map_or(usize::MAX, |chunks| chunks.iter().map(count_lines).sum());
            return Ok(Excerpt {
                text: String::from_utf8_lossy(&bytes.concat()).into_owned(),
                unbroken_lines,
            });
        }
        log.by_ref().take(CHUNK).read_until(b'\n', &mut bytes)?;
        scan(&bytes);
        let is_alarming = ALARM.is_match(&bytes);
        kept.push(Chunk {
            is_alarming,
            starts_run: is_alarming && RUN_START.is_match(&bytes),
            bytes,
        });
        if kept.len() > CHUNKS_KEPT {
            let quiet = kept
                .windows(3)
                .position(|around| around.iter().all(|chunk| !chunk.is_alarming));
            // Where warnings are everywhere, the oldest go, but not the arguments of a run or the log's end.
            let older = &kept[..CHUNKS_KEPT * 3 / 4];
            let mid_run = || {
                older
                    .windows(3)
                    .position(|around| around.iter().all(|chunk| !chunk.starts_run))
            };
            let dropped = 1 + quiet.or_else(mid_run).unwrap_or(0);
            kept.remove(dropped);
            unbroken_chunks = unbroken_chunks.min(dropped);
        }
    }
}
