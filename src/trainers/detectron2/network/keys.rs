//! Reads the kinds of key that several parts of a model have.

use crate::config::Node;
use crate::error::Result;
use crate::models::detectron2::ByMode;
use crate::models::norm::Norm;

/// Limits far above the zoo's: its longest head has 8 layers, and its widest layer 2048 channels.
const MOST_LAYERS: u64 = 64;
pub const MOST_CHANNELS: u64 = 65_536;

/// The text at `key`, which must be among `known`.
pub fn one_of<'a>(node: &Node<'a>, key: &str, known: &[&str]) -> Result<&'a str> {
    let name = node.text_or(key, "")?;
    if !known.contains(&name) {
        let cause = format!("is `{name}`, which vramtune does not model");
        return Err(node.get(key)?.error(cause, format!("Use one of {known:?}")));
    }
    Ok(name)
}

/// An error at `key`, unless the condition `holds`.
pub fn require(node: &Node, key: &str, holds: bool, cause: &str, next_step: &str) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(node.get(key)?.error(cause, next_step))
    }
}

/// The two keys that end in `_TRAIN` and `_TEST`.
pub fn by_mode(node: &Node, key: &str) -> Result<ByMode> {
    Ok(ByMode {
        train: node.positive(&format!("{key}_TRAIN"))?,
        test: node.positive(&format!("{key}_TEST"))?,
    })
}

pub fn channels(node: &Node, key: &str) -> Result<u64> {
    node.get(key)?.as_whole_in(1..=MOST_CHANNELS)
}

pub fn layers(node: &Node, key: &str) -> Result<usize> {
    Ok(node.get(key)?.as_whole_in(0..=MOST_LAYERS)? as usize)
}

/// A list that is neither empty nor absurdly long.
pub fn short_list<'a>(node: &Node<'a>, key: &str) -> Result<Vec<Node<'a>>> {
    let list = node.get(key)?;
    let items = list.items()?;
    if !(1..=MOST_LAYERS).contains(&(items.len() as u64)) {
        return Err(list.error(
            format!("has {} entries", items.len()),
            format!("Give 1 to {MOST_LAYERS}"),
        ));
    }
    Ok(items)
}

pub fn norm(node: &Node) -> Result<Option<Norm>> {
    let known = [
        "",
        "FrozenBN",
        "GN",
        "BN",
        "SyncBN",
        "nnSyncBN",
        "naiveSyncBN",
        "naiveSyncBN_N",
    ];
    Ok(match one_of(node, "NORM", &known)? {
        "" => None,
        "FrozenBN" => Some(Norm::Frozen),
        "GN" => Some(Norm::Group {
            groups: 32,
            trained: true,
        }),
        _ => Some(Norm::BATCH),
    })
}

/// For each name that `key` lists, its index in `names`.
pub fn indices_of(node: &Node, key: &str, names: &[&str]) -> Result<Vec<usize>> {
    let place = |item: &Node| {
        let name = item.as_text()?;
        let refusal = || {
            item.error(
                format!("is {name}, which the backbone does not give"),
                format!("Use {names:?}"),
            )
        };
        names
            .iter()
            .position(|known| *known == name)
            .ok_or_else(refusal)
    };
    short_list(node, key)?.iter().map(place).collect()
}
