//! Questions about the keys of Ultralytics: whether one exists, which one was meant, and whether its value is legal.

mod rules;

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub(super) use self::rules::CHECKS_TYPES;
use self::rules::{CHECKS_BOUNDS, LEAST, OPTIONAL, OTHER_SWITCHES, RULES, Rule};
use crate::config::{Data, Value};
use crate::version::Version;

/// Names that other trainers use, which look too unlike Ultralytics' own to be found by their spelling.
const ALIASES: [(&str, &[&str]); 6] = [
    ("batch", &["batch_size", "batchsize", "bs"]),
    (
        "imgsz",
        &[
            "img",
            "img_size",
            "imgsize",
            "image_size",
            "imagesize",
            "input_size",
            "size",
        ],
    ),
    ("model", &["weights"]),
    ("lr0", &["lr", "learning_rate"]),
    ("workers", &["num_workers"]),
    ("data", &["dataset"]),
];
/// How alike two spellings must be for one to be suggested. It is also the cutoff of Python's `get_close_matches`.
const LEAST_LIKENESS: f64 = 0.6;

static KEYS: LazyLock<BTreeMap<&str, (Rule, Version)>> = LazyLock::new(|| {
    RULES
        .iter()
        .flat_map(|&(rule, since, keys)| keys.iter().map(move |&key| (key, (rule, since))))
        .collect()
});

/// What a key's value should have been, and the release from which the trainer insists on it.
pub(super) struct Expected {
    pub what: String,
    pub since: Version,
}

pub(super) fn is_known(key: &str) -> bool {
    KEYS.contains_key(key)
}

/// Whether a command may give this key without a value, to mean True.
pub(super) fn is_switch(key: &str) -> bool {
    KEYS.get(key).is_some_and(|(rule, _)| *rule == Rule::Switch) || OTHER_SWITCHES.contains(&key)
}

/// The key that the user probably meant.
pub(super) fn nearest_key(written: &str) -> Option<&'static str> {
    let written = written
        .trim_start_matches('-')
        .replace('-', "_")
        .to_lowercase();
    for (key, aliases) in ALIASES {
        if aliases.contains(&written.as_str()) {
            return Some(key);
        }
    }
    nearest(&written, KEYS.keys().copied())
}

/// The one of `names` that is spelled most like `written`, if any is close.
pub(super) fn nearest(
    written: &str,
    names: impl IntoIterator<Item = &'static str>,
) -> Option<&'static str> {
    // The comparison costs the product of the lengths, and a much longer word is never close.
    let candidates = names
        .into_iter()
        .filter(|name| written.len() <= 2 * name.len());
    let scored =
        candidates.map(|name| (strsim::normalized_damerau_levenshtein(written, name), name));
    let (likeness, name) = scored.max_by(|left, right| left.0.total_cmp(&right.0))?;
    (likeness >= LEAST_LIKENESS).then_some(name)
}

/// What is wrong with `value`. It is `None` if the newest release accepts it, or if only running the script would tell.
pub(super) fn expected_instead(key: &str, value: &Value) -> Option<Expected> {
    let &(rule, since) = KEYS.get(key)?;
    if rule == Rule::Any || !is_literal(value) {
        return None;
    }
    if matches!(value.data, Data::None) {
        if OPTIONAL.contains(&key) {
            return None;
        }
        return Some(Expected {
            what: rule.description(),
            since: since.max(CHECKS_BOUNDS),
        });
    }
    if !rule.accepts(value) {
        return Some(Expected {
            what: rule.description(),
            since,
        });
    }
    let &(_, least) = LEAST.iter().find(|(bounded, _)| *bounded == key)?;
    if value.node().as_number().ok()? >= least as f64 {
        return None;
    }
    Some(Expected {
        what: format!("a whole number from {least}"),
        since: CHECKS_BOUNDS,
    })
}

/// Whether all of `value` is known without running anything.
pub(super) fn is_literal(value: &Value) -> bool {
    value
        .search(&|part| matches!(part.data, Data::Unknown(_) | Data::Imported(_)))
        .is_none()
}
