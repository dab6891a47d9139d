//! Python configs, read by a bounded interpreter and never run.
//!
//! A `Program` is a parsed file. Running it gives a `Value`: the dict of its top-level names. A `Node` reads that
//! by key and type, and `write` edits the file so that it gives other values.

mod arithmetic;
mod builtins;
mod configured;
mod expressions;
mod heap;
mod interpreter;
mod limits;
mod methods;
mod model_changes;
mod node;
mod paste;
mod program;
mod render;
mod replay;
mod script;
mod spots;
mod targets;
mod text;
mod trace;
mod usage;
mod value;
mod write;

pub use configured::{Configured, DETECTRON2, MMDETECTION, Step};
pub use interpreter::Inheritance;
pub use node::{LARGEST_WHOLE, Node};
pub use program::{BaseImport, Program};
pub use render::is_identifier;
pub use script::{MagicKind, Script};
pub use spots::{Given, Spot};
pub use trace::{Event, Keywords};
pub use value::{Data, Entries, Key, Origin, OriginKind, Shape, Value};
pub use write::{Edit, Language, Plain, appended, assignments, inserted, replacements, write};
