//! How yacs turns YAML into values and merges them into the defaults, with the errors that it raises.

use std::collections::HashMap;
use std::mem::discriminant;
use std::sync::Arc;

pub(in crate::trainers) use crate::config::yaml::{quote, spell};
use crate::config::{Data, Origin, Shape, Source, Value, yaml};
use crate::error::{Error, Result};

pub(super) const BASE_KEY: &str = "_BASE_";

/// Merges one mapping of a file into `values`. `path` is its dotted key, with the last dot.
pub(super) fn merge(
    values: &mut Value,
    source: &Arc<Source>,
    (path, map): (&str, &yaml::Node),
) -> Result<()> {
    let yaml::Value::Map(entries) = &map.value else {
        let cause = format!(
            "`{}` holds no keys, and yacs refuses that",
            path.trim_end_matches('.')
        );
        return Err(
            Error::new(cause, "Put keys under it, or remove it").at(source.place(map.span.start))
        );
    };
    let last: HashMap<_, _> = entries
        .iter()
        .enumerate()
        .map(|(index, (name, _))| (name.value.text(), index))
        .collect();
    for (index, (name, node)) in entries.iter().enumerate() {
        let step = name
            .value
            .text()
            .unwrap_or(&source.text()[name.span.clone()]);
        let (key, place) = (format!("{path}{step}"), source.place(name.span.start));
        if last[&name.value.text()] != index || key == BASE_KEY {
            continue;
        }
        if step.contains('.') {
            let cause = format!("`{step}` has a dot in it, and yacs reads that as one unknown key");
            return Err(
                Error::new(cause, "Write each part on a line of its own, indented").at(place),
            );
        }
        if existing(values, &key)
            .map_err(|error| error.at(place))?
            .entries()
            .is_some()
        {
            merge(values, source, (&format!("{key}."), node))?;
        } else {
            let origin = Origin::literal(source, name.span.clone());
            *values = checked(values, &key, decode(node, &origin, true)?)?;
        }
    }
    Ok(())
}

/// `values` with `key` set, if the key exists and keeps its type.
pub(super) fn checked(values: &Value, key: &str, value: Value) -> Result<Value> {
    let old = existing(values, key)?;
    let allows_none = |data: &Data| !matches!(data, Data::Dict(_));
    let agrees = match (&old.data, &value.data) {
        (Data::Unknown(_), _) | (_, Data::Unknown(_)) => true,
        (Data::None, other) | (other, Data::None) => allows_none(other),
        (old, new) => discriminant(old) == discriminant(new) && allows_none(old),
    };
    if agrees {
        return values.with(key, value);
    }
    let next_step = match old.data {
        Data::Sequence(..) => "Write a list, such as [800] or (800,)",
        Data::Float(_) => "Write a number with a decimal point, such as 1.0",
        Data::Int(_) => "Write a whole number",
        Data::Bool(_) => "Write True or False",
        Data::Dict(_) => "Set the keys under it one by one",
        _ => "Write a name or a path",
    };
    Err(value.origin.error(
        format!(
            "`{key}` cannot be {}: yacs refuses a change of type",
            value.summary()
        ),
        next_step,
    ))
}

pub(super) fn existing<'a>(values: &'a Value, key: &str) -> Result<&'a Value> {
    let parent = key
        .rsplit_once('.')
        .map_or(Some(values), |(parent, _)| values.at(parent));
    values.at(key).filter(|_| parent.is_some_and(|parent| parent.entries().is_some())).ok_or_else(|| {
        let (wanted, known) = (key.to_uppercase(), leaves(values));
        let names: Vec<&str> = known.iter().map(|(name, _)| name.as_str()).collect();
        // A known name in the wrong section, or else a slip of the pen.
        let last = wanted.rsplit('.').next();
        let namesakes: Vec<&str> = names.iter().copied().filter(|name| name.rsplit('.').next() == last).collect();
        let closest = |names, cutoff| similar::get_close_matches(&wanted[..], names, 1, cutoff).first().copied();
        let next_step = match closest(&namesakes, 0.6).or_else(|| closest(&names, 0.85)) {
            Some(near) => format!("Remove it, or write {near}"),
            None => "Remove it. Projects that add keys of their own, such as PointRend, are not modelled".into(),
        };
        Error::new(format!("`{key}` is not a key of Detectron2, and yacs refuses it"), next_step)
    })
}

/// Every value that is not a mapping, with its dotted key.
pub(super) fn leaves(values: &Value) -> Vec<(String, &Value)> {
    let below = |(name, value)| -> Vec<(String, &Value)> {
        let value: &Value = value;
        match value.entries() {
            Some(_) => leaves(value)
                .into_iter()
                .map(|(key, leaf)| (format!("{name}.{key}"), leaf))
                .collect(),
            None => vec![(format!("{name}"), value)],
        }
    };
    values
        .entries()
        .into_iter()
        .flatten()
        .flat_map(below)
        .collect()
}

/// `is_whole` marks a key's whole value: only there is text tried as a Python literal.
pub(in crate::trainers) fn decode(
    node: &yaml::Node,
    origin: &Origin,
    is_whole: bool,
) -> Result<Value> {
    let data = match (&node.value, node.tag.as_deref()) {
        (value, Some("python/object/apply:eval")) => {
            let code = value
                .list()
                .and_then(|arguments| arguments.first()?.value.text());
            let worked_out = code
                .and_then(|code| Value::parse(code).ok())
                .filter(|value| value.items().is_some());
            let refusal = || {
                origin.error(
                    "This `eval` cannot be worked out without running it",
                    "Write its value out",
                )
            };
            return Ok(worked_out.ok_or_else(refusal)?.moved(origin));
        }
        (_, Some(tag)) if tag.starts_with("python/") && tag != "python/tuple" => {
            return Err(origin.error(
                format!("The tag `{tag}` would run Python"),
                "Write the value out",
            ));
        }
        (yaml::Value::Null, _) => Data::None,
        (yaml::Value::Bool(flag), _) => Data::Bool(*flag),
        (yaml::Value::Int(number), _) => Data::Int(*number),
        (yaml::Value::Float(number), _) => Data::Float(*number),
        (yaml::Value::Text(text), _) if is_whole => {
            return Ok(literal(&Value {
                data: Data::Text(text.clone()),
                origin: origin.clone(),
            }));
        }
        (yaml::Value::Text(text), _) => Data::Text(text.clone()),
        (yaml::Value::List(items), _) => Data::Sequence(
            Shape::List,
            items
                .iter()
                .map(|item| decode(item, origin, false))
                .collect::<Result<_>>()?,
        ),
        (yaml::Value::Map(_), _) => Data::Dict(Arc::default()),
    };
    Ok(Value {
        data,
        origin: origin.clone(),
    })
}

/// Text as the Python literal that it spells, if it does.
pub(super) fn literal(value: &Value) -> Value {
    let parsed = value
        .node()
        .as_text()
        .ok()
        .filter(|text| is_literal(text))
        .and_then(|text| Value::parse(text).ok());
    parsed.map_or_else(|| value.clone(), |parsed| parsed.moved(&value.origin))
}

/// Whether `ast.literal_eval` may take it: outside quotes there are no names and no arithmetic.
fn is_literal(text: &str) -> bool {
    let is_constant =
        |word: &str| matches!(word, "" | "True" | "False" | "None") || word.parse::<f64>().is_ok();
    text.split(['"', '\''])
        .step_by(2)
        .flat_map(|code| code.split([' ', ',', '(', ')', '[', ']']))
        .all(is_constant)
}

/// Whether two values are the same to yacs, for which a list is a tuple.
pub(in crate::trainers) fn same(left: &Value, right: &Value) -> bool {
    spell(left) == spell(right)
}
