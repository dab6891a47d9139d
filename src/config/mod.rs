//! Users' files as values that know where they stand, and edits that keep every other byte.

pub mod budget;
pub mod cfg;
pub mod checkpoint;
pub mod decode;
mod node;
pub mod notebook;
pub(crate) mod render;
mod source;
mod special;
pub(crate) mod value;
pub mod yaml;

pub use node::{LARGEST_WHOLE, Node};
pub use render::is_identifier;
pub use source::{Source, Span, Splice, is_binary};
pub use special::{refuse_device, refuse_special};
pub use value::{Data, Entries, Key, Origin, OriginKind, Shape, Value};
