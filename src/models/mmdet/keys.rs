//! Checks that the parts share when they read their config.

use crate::config::Node;
use crate::error::{Error, Result};
use crate::tensor::Tensor;

/// The deepest stack in MMDetection's configs is Swin's 18 blocks.
const MOST_LAYERS: u64 = 64;
/// Keys that any part may have, and that allocate nothing.
const HARMLESS: [&str; 4] = ["type", "init_cfg", "pretrained", "_scope_"];

/// Refuses any key that is set but not among the `known`, which are parted by spaces.
pub(super) fn only(node: &Node, known: &str) -> Result<()> {
    let is_known =
        |key: &str| HARMLESS.contains(&key) || known.split_whitespace().any(|name| name == key);
    match node
        .entries()?
        .into_iter()
        .find(|(key, value)| !is_known(key) && !value.is_none())
    {
        Some((_, value)) => Err(unmodelled(&value)),
        None => Ok(()),
    }
}

/// For a key or a value whose memory is not known.
pub(super) fn unmodelled(node: &Node) -> Error {
    node.error(
        format!(
            "is {}, and what that does to memory is not modelled",
            node.value().summary()
        ),
        "Check its spelling, or remove it to estimate the rest",
    )
}

/// For a dict whose `type` is not among those known.
pub(super) fn unknown_type(node: &Node, known: impl IntoIterator<Item = &'static str>) -> Error {
    let (named, known) = (
        node.get("type").unwrap_or_else(|_| node.clone()),
        Vec::from_iter(known).join(", "),
    );
    let cause = format!(
        "is {}, which is not modelled, so there is no estimate",
        node.kind().unwrap_or_default()
    );
    named.error(cause, format!("Use one of {known}"))
}

/// What `table` has for the dict's `type`.
pub(super) fn by_type<T: Copy>(node: &Node, table: &[(&'static str, T)]) -> Result<T> {
    let kind = node.kind()?;
    let row = table.iter().find(|(name, _)| *name == kind);
    row.map(|&(_, value)| value)
        .ok_or_else(|| unknown_type(node, table.iter().map(|&(name, _)| name)))
}

/// How many times a layer is repeated.
pub(super) fn layers(node: &Node, key: &str, default: u64) -> Result<usize> {
    Ok(node
        .find(key)?
        .map_or(Ok(default), |count| count.as_whole_in(0..=MOST_LAYERS))? as usize)
}

/// A list with an item for each level or stage.
pub(super) fn levels<T>(list: &Node, read: impl Fn(&Node) -> Result<T>) -> Result<Vec<T>> {
    match list.items()?.len() as u64 {
        1..=MOST_LAYERS => list.each(|item| read(item)),
        count => Err(list.error(
            format!("has {count} items"),
            format!("Give 1 to {MOST_LAYERS}"),
        )),
    }
}

/// Whether `maps` have the channels that the config's `key` says. If not, PyTorch would stop, and so is refused.
pub(super) fn has_channels(maps: &[Tensor], key: &str, expected: &[u64]) -> bool {
    let found: Vec<u64> = maps.iter().map(|map| map.shape()[1]).collect();
    if let (Some(map), true) = (maps.first(), found != expected) {
        map.torch().refuse(format!(
            "`{key}` expects {expected:?} channels, but gets {found:?}"
        ));
    }
    found == expected
}
