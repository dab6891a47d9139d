//! Bytes to text. A byte-order mark chooses the encoding and is dropped. Without one, the bytes are UTF-8.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

const BUFFER_BYTES: usize = 64 << 10;

/// What `reader` does with bytes that are not valid UTF-8.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invalid {
    /// They become U+FFFD.
    Replace,
    /// They pass through unchecked, which is faster.
    Keep,
}

/// Invalid bytes become U+FFFD.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// Gives UTF-8, for input that is too long to hold in memory.
pub fn reader<'a>(input: impl Read + 'a, invalid: Invalid) -> Box<dyn Read + 'a> {
    let mut builder = DecodeReaderBytesBuilder::new();
    match invalid {
        Invalid::Replace => builder.encoding(Some(UTF_8)).bom_override(true),
        Invalid::Keep => builder.utf8_passthru(true).strip_bom(true),
    };
    let reader = builder.build_with_buffer(input, vec![0; BUFFER_BYTES]);
    Box::new(reader.expect("the buffer holds a whole character"))
}

pub fn has_byte_order_mark(bytes: &[u8]) -> bool {
    Encoding::for_bom(bytes).is_some()
}
