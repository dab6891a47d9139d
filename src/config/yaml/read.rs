//! A YAML file as a `Value`.

use std::sync::Arc;

use super::events::{Content, build};
use super::{MERGE_KEY, plain};
use crate::config::{Data, Entries, Key, Origin, Shape, Source, Value};
use crate::error::Result;

/// Tags are ignored. Of duplicate keys, the last one wins.
///
/// A scalar's origin is its own text. A collection or an empty value under a key has the key as its origin, so that
/// messages point to the key's line.
pub fn read(source: &Arc<Source>) -> Result<Value> {
    read_with_tags(source, |_, value| Ok(value))
}

/// `on_tag` replaces or refuses each tagged value. It gets the tag without its `!!`, as in `python/tuple`.
pub fn read_with_tags(
    source: &Arc<Source>,
    on_tag: impl Fn(&str, Value) -> Result<Value>,
) -> Result<Value> {
    let mut root = build(source, &|content, span, tag| {
        let value = Value {
            data: data(content),
            origin: Origin::literal(source, span),
        };
        match tag {
            Some(tag) => on_tag(tag, value),
            None => Ok(value),
        }
    })?;
    root.origin = Origin::file(source);
    Ok(root)
}

/// Fails where `read` would, but builds nothing.
pub fn check(source: &Source) -> Result<()> {
    build(source, &|_, _, _| Ok(()))
}

fn data(content: Content<Value>) -> Data {
    match content {
        Content::Plain(text) => plain(text),
        Content::Quoted(text) => Data::Text(text.into()),
        Content::List(items) => Data::Sequence(Shape::List, items.into()),
        Content::Map(pairs) => Data::Dict(Arc::new(entries(pairs))),
        Content::Alias(named) => named.data.clone(),
    }
}

/// Merged entries come first, so that the mapping's own replace them.
fn entries(pairs: Vec<(Value, Value)>) -> Entries {
    let is_merge = |key: &Value| key.as_str() == Some(MERGE_KEY);
    let mut entries = Entries::with_capacity(pairs.len());
    for (_, merged) in pairs.iter().filter(|(key, _)| is_merge(key)) {
        // Of several merged mappings the first wins, so it goes in last.
        for map in merged.one_or_many().iter().rev().filter_map(Value::entries) {
            entries.extend(map.clone());
        }
    }
    for (key, mut value) in pairs.into_iter().filter(|(key, _)| !is_merge(key)) {
        let name = match key.data {
            Data::Text(name) => Key::Text(name),
            Data::Int(number) => Key::Int(number),
            _ => key.origin.text().into(),
        };
        let is_collection = matches!(value.data, Data::Sequence(..) | Data::Dict(_));
        if is_collection || value.origin.text().is_empty() {
            value.origin = key.origin;
        }
        entries.insert(name, value);
    }
    entries
}
