//! Small random changes to a file.

use std::ops::Range;

use fastrand::Rng;

pub const NUMBERS: &str = "0 1 -1 2 3 7 33 0.001 0.5 64.0 1000 4096 65536 1000000 1048576 2147483648 9223372036854775807 1.0e+11 1e999 nan";
/// What means something to one of the readers.
const SIGNS: &str = "None null True [] () {} '' [[]] (0,0) [0,1,2,3,4,5,6,7,8] é 😀 \u{feff} \u{a0} \0 \r \n \t \\ \\\n \" ' ` ^ \
    [ ] ( ) { } , : ; = # $ % ! - * ** &a *a <<: | > ? $( ${ {{ }} f' lambda: \\ud800 %%bash\n %time --";

pub fn one_of(rng: &mut Rng, words: &'static str) -> &'static str {
    rng.choice(words.split(' ').collect::<Vec<_>>()).unwrap()
}

/// One of the longest runs of bytes that `is_part` accepts.
fn run_of(rng: &mut Rng, bytes: &[u8], is_part: fn(&u8) -> bool) -> Range<usize> {
    let runs = bytes
        .split(|byte| !is_part(byte))
        .filter(|run| !run.is_empty())
        .collect::<Vec<_>>();
    let start = |run: &[u8]| run.as_ptr().addr() - bytes.as_ptr().addr();
    rng.choice(runs)
        .map_or(0..0, |run| start(run)..start(run) + run.len())
}

/// Most changes keep the syntax, so that they reach the trainers. `donor` is another file, to take parts from.
pub fn mutate(rng: &mut Rng, bytes: &mut Vec<u8>, donor: &[u8]) {
    let kinds: [fn(&u8) -> bool; 4] = [
        |byte| byte.is_ascii_alphanumeric() || *byte == b'_',
        |byte| !b",=:()[]{}\n".contains(byte),
        |byte| !b"()[]{}".contains(byte),
        |byte| *byte != b'\n',
    ];
    let (kind, at) = (kinds[rng.usize(..kinds.len())], rng.usize(..=bytes.len()));
    let part = run_of(rng, bytes, kind);
    let (span, new) = match rng.u8(..20) {
        0..8 => (
            run_of(rng, bytes, |byte| byte.is_ascii_digit() || *byte == b'.'),
            one_of(rng, NUMBERS).into(),
        ),
        8..11 => (part, bytes[run_of(rng, bytes, kind)].to_vec()),
        11..13 => (part, donor[run_of(rng, donor, kind)].to_vec()),
        13 => (part, Vec::new()),
        14 => (
            part.end..part.end,
            bytes[part.start.saturating_sub(1)..part.end].repeat(rng.usize(1..8)),
        ),
        15 | 16 => (part, one_of(rng, SIGNS).into()),
        17 => (
            at..at,
            one_of(rng, SIGNS)
                .repeat(if rng.u8(..8) == 0 { 2000 } else { 1 })
                .into(),
        ),
        18 => (at..bytes.len().min(at + 1), vec![rng.u8(..)]),
        _ => (at..bytes.len(), Vec::new()),
    };
    bytes.splice(span, new);
}
