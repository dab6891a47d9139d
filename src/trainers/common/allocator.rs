//! What a script tells PyTorch's allocator. The replay always uses the allocator's defaults.

use crate::call::{Call, Started};
use crate::trainers::Note;

/// The second is the newer name of the first.
const VARIABLES: [&str; 2] = ["PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"];
/// Options that are meant to waste less memory between blocks. They leave every request and the limit as they are.
const AGAINST_WASTE: [&str; 3] = [
    "expandable_segments",
    "max_split_size_mb",
    "garbage_collection_threshold",
];
/// Options that enlarge requests, replace the allocator or lower its limit.
const NOT_MODELLED: [&str; 3] = [
    "roundup_power2_divisions",
    "cudaMallocAsync",
    "per_process_memory_fraction",
];
const LIMIT: &str = "set_per_process_memory_fraction";

/// Goes by the lines up to the end of `call`, so that one rule serves every shell, `%env` and `os.environ`.
pub fn allocator_notes(call: &Call) -> Vec<Note> {
    if *call.started() == Started::Saved {
        return Vec::new();
    }
    let code = call.code();
    let mut offset = 0;
    let mut of_variable = None;
    let mut of_limit = None;
    for line in code.text()[..call.end()].split_inclusive('\n') {
        let active = line.split('#').next().unwrap_or(line);
        if let Some((name, value)) = assignment(active) {
            let is_mild = AGAINST_WASTE.iter().any(|option| value.contains(option))
                && !NOT_MODELLED.iter().any(|option| value.contains(option));
            of_variable = Some(if is_mild {
                let text = format!(
                    "{name} is set. The figures are for the default allocator, which may waste more."
                );
                Note::assumption(name, text)
            } else {
                let text = format!(
                    "This value of {name} is not modelled. The figures are for the default allocator."
                );
                Note::unread(name, text, Some(code.place(offset)))
            });
        } else if active.contains(LIMIT) {
            let text = "This line lets PyTorch use only a part of the GPU. The verdict is for the whole card.";
            of_limit = Some(Note::unread(LIMIT, text, Some(code.place(offset))));
        }
        offset += line.len();
    }
    of_variable.into_iter().chain(of_limit).collect()
}

/// The variable that `line` gives a value, and the rest of the line.
fn assignment(line: &str) -> Option<(&'static str, &str)> {
    let (name, (before, after)) = VARIABLES
        .into_iter()
        .find_map(|name| Some((name, line.split_once(name)?)))?;
    let is_assigned = after
        .trim_start_matches(['"', '\'', ']', ' '])
        .starts_with('=');
    let is_set_by_call = ["setdefault", "putenv", "update", "%env"]
        .iter()
        .any(|setter| before.contains(setter));
    (is_assigned || is_set_by_call).then_some((name, after))
}
