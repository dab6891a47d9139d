//! The checks and small readers that the parts share.

use crate::config::Node;
use crate::error::{Error, Result};

/// The deepest stack in MMDetection's own configs is Swin's, with 18 blocks.
const MOST_LAYERS: u64 = 64;
/// The largest published models scale their channels and blocks by 1.33.
const LARGEST_FACTOR: f64 = 8.0;
/// Any part may have these keys, and they allocate nothing.
const HARMLESS: &[&str] = &["type", "init_cfg", "pretrained", "_scope_"];

/// Refuses any key that is set and is not among the `known`.
pub fn check_keys(node: &Node, known: &[&str]) -> Result<()> {
    for (key, value) in node.entries()? {
        if !known.contains(&key) && !HARMLESS.contains(&key) && !value.is_none() {
            return Err(unmodelled(&value));
        }
    }
    Ok(())
}

/// The error for a key or a value whose effect on memory is not known.
pub fn unmodelled(node: &Node) -> Error {
    let value = node.value().summary();
    node.error(
        format!("is {value}, and what that does to memory is not modelled"),
        "Check its spelling, or remove it to estimate the rest",
    )
}

fn unknown_type(node: &Node, kind: &str, known: &[&str]) -> Error {
    let named = node.get("type").unwrap_or_else(|_| node.clone());
    named.error(
        format!("is {kind}, which is not modelled, so there is no estimate"),
        format!("Use one of {}", known.join(", ")),
    )
}

/// The value that `table` has for the dict's `type`.
pub fn by_type<T: Copy>(node: &Node, table: &[(&str, T)]) -> Result<T> {
    let kind = node.kind()?;
    if let Some(&(_, value)) = table.iter().find(|(name, _)| *name == kind) {
        return Ok(value);
    }
    let names: Vec<&str> = table.iter().map(|&(name, _)| name).collect();
    Err(unknown_type(node, kind, &names))
}

/// Refuses a dict whose `type` is not among the `known`.
pub fn check_type(node: &Node, known: &[&str]) -> Result<()> {
    let kind = node.kind()?;
    if known.contains(&kind) {
        Ok(())
    } else {
        Err(unknown_type(node, kind, known))
    }
}

/// The same for the dict under `key`, if that is set.
pub fn check_type_if_set(node: &Node, key: &str, known: &[&str]) -> Result<()> {
    optional(node, key, |part| check_type(part, known))?;
    Ok(())
}

/// Reads what is under `key`, if that is set.
pub fn optional<T>(
    node: &Node,
    key: &str,
    read: impl FnOnce(&Node) -> Result<T>,
) -> Result<Option<T>> {
    node.find(key)?.map(|part| read(&part)).transpose()
}

/// `Node::find` in a dict that may itself be missing.
pub fn find_in<'a>(node: Option<&Node<'a>>, key: &str) -> Result<Option<Node<'a>>> {
    node.map_or(Ok(None), |node| node.find(key))
}

/// A count that limits something. If it is missing or not positive, there is no limit.
pub fn limit(node: Option<&Node>, key: &str) -> Result<Option<u64>> {
    let Some(limit) = find_in(node, key)? else {
        return Ok(None);
    };
    Ok(as_limit(limit.as_integer()?))
}

pub fn as_limit(count: i64) -> Option<u64> {
    u64::try_from(count).ok().filter(|&count| count > 0)
}

/// How many times a layer is repeated.
pub fn layer_count(node: &Node, key: &str, default: usize) -> Result<usize> {
    let count = optional(node, key, |count| count.as_whole_in(0..=MOST_LAYERS))?;
    Ok(count.map_or(default, |count| count as usize))
}

/// The length of a list that has an item for each level or stage.
pub fn level_count(list: &Node) -> Result<usize> {
    let count = list.items()?.len();
    if !(1..=MOST_LAYERS).contains(&(count as u64)) {
        return Err(list.error(
            format!("has {count} items"),
            format!("Give 1 to {MOST_LAYERS}"),
        ));
    }
    Ok(count)
}

/// Reads a list that has an item for each level or stage.
pub fn per_level<T>(list: &Node, read: impl Fn(&Node) -> Result<T>) -> Result<Vec<T>> {
    level_count(list)?;
    list.each(|item| read(item))
}

/// Reads a list with a positive whole number for each level, such as `in_channels`.
pub fn positive_per_level(list: &Node) -> Result<Vec<u64>> {
    per_level(list, |item| item.as_positive())
}

/// The `strides` of a head or of its generator.
pub fn strides(node: &Node, default: &[u64]) -> Result<Vec<u64>> {
    Ok(optional(node, "strides", positive_per_level)?.unwrap_or_else(|| default.into()))
}

/// The error for a part whose list under `key` has another length than its `in_channels`.
pub fn unequal_lengths(node: &Node, key: &str) -> Error {
    node.error(
        format!("has different numbers of `in_channels` and `{key}`"),
        "Give one of each for every level",
    )
}

/// A number that scales a count of channels or blocks.
pub fn factor(node: &Node, key: &str, default: f64) -> Result<f64> {
    let factor = node.number_or(key, default)?;
    if factor > 0.0 && factor <= LARGEST_FACTOR {
        return Ok(factor);
    }
    let next_step = format!("Give a number above 0, up to {LARGEST_FACTOR}");
    Err(node.get(key)?.error("is out of range", next_step))
}
