//! Python configs, read by a bounded interpreter and never run.
//!
//! A `Program` is a parsed file. Running it gives a `Value`: the dict of its top-level names. A `Node` reads that
//! by key and type, and `write` edits the file so that it gives other values.

mod arithmetic;
mod builtins;
mod configured;
mod edit_sites;
mod expressions;
mod heap;
mod interpreter;
mod library;
mod limits;
mod methods;
mod model_changes;
mod paste;
mod program;
mod replay;
mod script;
mod targets;
mod text;
mod trace;
mod usage;
mod write;

pub use configured::{Configured, Step};
pub use edit_sites::{EditSite, Given};
pub use interpreter::Inheritance;
pub use library::{Function, Gives, Library};
pub use program::{BaseImport, Program};
pub use script::{MagicKind, Script};
pub use trace::{Event, Keywords};
pub use write::{Edit, Language, Plain, appended, assignments, inserted, replacements, write};
