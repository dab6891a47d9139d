//! The language of `--cfg-options`, which MMEngine's `DictAction` reads: it has lists and plain values, and no dicts.

use crate::config::{Data, Shape, Value};
use crate::error::{Error, Result};
use crate::python::{Given, Step};

const DELETE: &str = "._delete_";
const DEEPEST_LIST: usize = 16;

/// A command's overrides with their text parsed. `_delete_` empties its dict before the others fill it.
pub(super) fn parsed(steps: Vec<Step>) -> Result<Vec<Step>> {
    let (mut emptied, mut sets) = (Vec::new(), Vec::new());
    for step in steps {
        let Step::Set(key, Given { mut value, spot }) = step else {
            continue;
        };
        if let Data::Text(text) = &value.data {
            let unbalanced = || {
                value.origin.error(
                    format!("The brackets of `{key}` do not match"),
                    "Correct the value",
                )
            };
            value = parse(&text.replace(' ', ""), 0)
                .ok_or_else(unbalanced)?
                .moved(&value.origin);
        }
        match key.strip_suffix(DELETE) {
            Some(dict) if value.data.truth() == Some(true) => {
                emptied.push(Step::Set(
                    dict.into(),
                    Given {
                        value: Value::dict(Default::default(), value.origin),
                        spot,
                    },
                ));
            }
            _ => sets.push(Step::Set(key, Given { value, spot })),
        }
    }
    emptied.extend(sets);
    Ok(emptied)
}

fn parse(text: &str, depth: usize) -> Option<Value> {
    let text = text.trim_matches(['\'', '"']);
    let inside = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    let (shape, items) = match (inside('(', ')'), inside('[', ']')) {
        (Some(items), _) => (Shape::Tuple, items),
        (_, Some(items)) => (Shape::List, items),
        _ if text.contains(',') => (Shape::List, text),
        _ => {
            let flag = text.to_ascii_lowercase().parse().map(Data::Bool);
            let plain = text
                .parse()
                .map(Data::Int)
                .or_else(|_| text.parse().map(Data::Float))
                .or(flag);
            return Some(
                plain
                    .unwrap_or(if text == "None" {
                        Data::None
                    } else {
                        Data::Text(text.into())
                    })
                    .into(),
            );
        }
    };
    let mut open = 0;
    let items = items.strip_suffix(',').unwrap_or(items).split(|letter| {
        open += i64::from("([".contains(letter)) - i64::from(")]".contains(letter));
        letter == ',' && open == 0
    });
    let items = items
        .filter(|item| !item.is_empty())
        .map(|item| (depth < DEEPEST_LIST).then(|| parse(item, depth + 1))?);
    Some(Data::Sequence(shape, items.collect::<Option<_>>()?).into())
}

/// Collects the keys that turn one tree into another.
pub(super) struct Writer<'a> {
    /// A script can assign anything.
    pub is_command: bool,
    pub values: &'a mut Vec<(String, Option<Value>)>,
}

impl Writer<'_> {
    pub fn differences(&mut self, key: &str, old: Option<&Value>, new: &Value) -> Result<()> {
        let has_dicts = new.search(&|value| value.entries().is_some()).is_some();
        match (old.map(|old| &old.data), &new.data) {
            _ if old.map_or(
                matches!(new.data, Data::None) && !key.contains('.'),
                |old| old == new,
            ) => {}
            (Some(Data::Dict(olds)), Data::Dict(news))
                if olds.keys().all(|name| news.contains_key(name)) =>
            {
                news.iter().try_for_each(|(name, new)| {
                    self.differences(&format!("{key}.{name}"), olds.get(name), new)
                })?;
            }
            (Some(Data::Sequence(_, olds)), Data::Sequence(_, news))
                if has_dicts && olds.len() == news.len() =>
            {
                let mut pairs = olds.iter().zip(&**news).enumerate();
                pairs.try_for_each(|(index, (old, new))| {
                    self.differences(&format!("{key}.{index}"), Some(old), new)
                })?;
            }
            _ if !self.is_command => self.values.push((key.into(), Some(new.clone()))),
            (old, Data::Dict(news)) => {
                self.values
                    .extend(old.map(|_| (format!("{key}{DELETE}"), Some(Data::Bool(true).into()))));
                news.iter().try_for_each(|(name, new)| {
                    self.differences(&format!("{key}.{name}"), None, new)
                })?;
            }
            _ => {
                let text = new
                    .node()
                    .as_text()
                    .map_or_else(|_| new.to_string().replace([' ', '\''], ""), String::from);
                if parse(&text.replace(' ', ""), 0).as_ref() != Some(new) {
                    let cause = format!("--cfg-options cannot set `{key}` to {}", new.summary());
                    return Err(Error::new(
                        cause,
                        "Open the config itself, and save the change there",
                    ));
                }
                self.values
                    .push((key.into(), Some(Data::Text(text.into()).into())));
            }
        }
        Ok(())
    }

    /// Takes away the old overrides within what is now given whole.
    pub fn drop_stale(&mut self, steps: &[Step]) {
        let wholes: Vec<_> = self
            .values
            .iter()
            .map(|(key, _)| format!("{}.", key.strip_suffix(DELETE).unwrap_or(key)))
            .collect();
        for step in steps.iter().filter(|_| self.is_command) {
            if let Step::Set(key, _) = step
                && wholes.iter().any(|whole| key.starts_with(whole))
                && self.values.iter().all(|(new, _)| new != key)
            {
                self.values.push((key.clone(), None));
            }
        }
    }
}
