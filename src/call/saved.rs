//! The arguments that a trainer saves beside a run.

use std::sync::Arc;

use super::{Call, Carrier, Started};
use crate::config::checkpoint::Checkpoint;
use crate::config::{Data, Origin, Shape, Source, Splice, Value, yaml};

/// A file that is not valid YAML is left to the trainers, which go by its text.
pub(super) fn call(source: &Arc<Source>) -> Option<Call> {
    if Checkpoint::of(source).is_some() {
        return None;
    }
    let root = yaml::parse(source)
        .ok()
        .filter(|root| matches!(root.value, yaml::Value::Map(_)))?;
    Some(Call::new(
        Origin::file(source),
        Started::Saved,
        Carrier::Saved(root),
    ))
}

/// `node`, which stands at the line of `key`. A tag is never acted on.
pub fn value(source: &Arc<Source>, key: &yaml::Node, node: &yaml::Node) -> Value {
    let data = match &node.value {
        yaml::Value::Null => Data::None,
        yaml::Value::Bool(flag) => Data::Bool(*flag),
        yaml::Value::Int(number) => Data::Int(*number),
        yaml::Value::Float(number) => Data::Float(*number),
        yaml::Value::Text(text) => Data::Text(text.clone()),
        yaml::Value::List(items) => Data::Sequence(
            Shape::List,
            items.iter().map(|item| value(source, key, item)).collect(),
        ),
        yaml::Value::Map(entries) => {
            let named = entries.iter().filter_map(|(key, node)| {
                Some((key.value.text()?.into(), value(source, key, node)))
            });
            Data::Dict(Arc::new(named.collect()))
        }
    };
    Value {
        data,
        origin: Origin::literal(source, key.span.clone()),
    }
}

/// The trainers save every key, so one that is taken away becomes null.
pub(super) fn splices(
    source: &Source,
    root: &yaml::Node,
    changes: &[(&str, Option<&Value>)],
) -> Vec<Splice> {
    let splice = |&(key, new): &(&str, Option<&Value>)| {
        let text = match new {
            Some(Value {
                data: Data::Bool(flag),
                ..
            }) => flag.to_string(),
            new => new.map_or("null".into(), yaml::spell),
        };
        root.assign(source, key, &text)
    };
    let (present, absent): (Vec<_>, Vec<_>) =
        changes.iter().partition(|(key, _)| root.get(key).is_some());
    present.into_iter().chain(absent).map(splice).collect()
}
