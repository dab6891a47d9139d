//! Attributes, items and methods of dicts, lists and text.

use super::builtins::Arguments;
use super::heap::{Contents, Flavour, Heap, Object, Outcome, Stop};
use super::text;
use crate::config::budget::BYTES_IN_A_STEP;
use crate::config::value::DEEPEST_VALUE;
use crate::config::{Data, Key, Shape, Value};

/// Methods that leave their container as it is, whether or not their result is known.
const READING: &[&str] = &[
    "astype", "copy", "count", "dump", "get", "index", "items", "keys", "max", "mean", "min",
    "reshape", "sum", "to_dict", "tolist", "values",
];

impl Heap {
    /// Runs a change to `owner`. If it cannot be followed, the whole container is unknown from here on.
    pub fn mutate<T>(
        &mut self,
        owner: &Object,
        change: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        let outcome = change(self);
        if let Err(Stop::Unknown(cause)) = &outcome {
            self.lose(owner, cause);
        }
        outcome
    }

    pub fn attribute(&mut self, owner: &Object, name: &str) -> Outcome<Object> {
        if let Object::Scalar(Value {
            data: Data::Imported(module),
            ..
        }) = owner
        {
            self.spend(module.len() / BYTES_IN_A_STEP)?;
            return self.make(match (&**module, name) {
                ("math" | "numpy", "pi") => Data::Float(std::f64::consts::PI),
                ("math" | "numpy", "inf") => Data::Float(f64::INFINITY),
                _ => Data::Imported(format!("{module}.{name}").into()),
            });
        }
        match self.slots(owner)?.0 {
            Flavour::Plain => Err(self.unknown(format!("a plain dict has no attribute `{name}`"))),
            _ => self.entry(owner, &name.into()),
        }
    }

    fn entry(&self, owner: &Object, key: &Key) -> Outcome<Object> {
        self.slot(owner, key)
            .ok_or_else(|| self.unknown(format!("`{key}` is not set")))
    }

    fn position(&mut self, index: &Object, length: usize) -> Outcome<usize> {
        let index = self.integer(index)?;
        let position = usize::try_from(if index < 0 {
            index + length as i64
        } else {
            index
        });
        position
            .ok()
            .filter(|&position| position < length)
            .ok_or_else(|| self.unknown("an index is out of range"))
    }

    pub fn length(&mut self, owner: &Object) -> Outcome<usize> {
        match self.contents(owner) {
            Ok(Contents::Sequence(_, items)) => Ok(items.len()),
            _ => self.items(owner).map(|items| items.len()),
        }
    }

    pub fn item(&mut self, owner: &Object, index: &Object) -> Outcome<Object> {
        if self.slots(owner).is_ok() {
            return self.key(index).and_then(|key| self.entry(owner, &key));
        }
        let position = self
            .length(owner)
            .and_then(|length| self.position(index, length))?;
        match self.contents(owner) {
            Ok(Contents::Sequence(_, items)) => Ok(items[position].clone()),
            _ => Ok(self.items(owner)?.swap_remove(position)),
        }
    }

    pub fn slice(
        &mut self,
        owner: &Object,
        lower: Option<i64>,
        upper: Option<i64>,
        step: i64,
    ) -> Outcome<Object> {
        if step == 0 || self.slots(owner).is_ok() {
            return Err(self.unsupported());
        }
        let items = self.items(owner)?;
        let length = items.len() as i64;
        let (first, last) = if step > 0 {
            (0, length)
        } else {
            (length - 1, -1)
        };
        let clamp = |bound: i64| {
            (if bound < 0 { bound + length } else { bound }).clamp(first.min(last), first.max(last))
        };
        let positions = stepped(lower.map_or(first, clamp), upper.map_or(last, clamp), step);
        let picked = positions
            .map(|position| items[position as usize].clone())
            .collect();
        let picked = self.sequence(self.shape(owner).unwrap_or(Shape::List), picked)?;
        match owner {
            Object::Cell(_) => Ok(picked),
            _ => self.text_method(
                "",
                "join",
                &Arguments {
                    positional: vec![picked],
                    named: Default::default(),
                },
            ),
        }
    }

    /// `owner[index] = value`, or without a value `del owner[index]`.
    pub fn set_item(
        &mut self,
        owner: &Object,
        index: &Object,
        value: Option<Object>,
    ) -> Outcome<()> {
        if self.slots(owner).is_ok() {
            let key = self.key(index)?;
            return match value {
                Some(value) => self.store(owner, key, value),
                None => self.remove(owner, &key).map(drop),
            };
        }
        let length = self.length(owner)?;
        let position = self.position(index, length)?;
        self.spend(if value.is_some() { 0 } else { length / 64 })?;
        self.list(owner)?.splice(position..=position, value);
        Ok(())
    }

    fn list(&mut self, owner: &Object) -> Outcome<&mut Vec<Object>> {
        let refusal = self.unknown("only a list can be changed in this way");
        match self.change(owner, None)? {
            Contents::Sequence(Shape::List | Shape::Array, items) => Ok(items),
            _ => Err(refusal),
        }
    }

    pub fn extend(&mut self, owner: &Object, items: Vec<Object>) -> Outcome<()> {
        self.length(owner)
            .and_then(|length| self.check_length(length + items.len()))?;
        self.list(owner).map(|list| list.extend(items))
    }

    /// The entries of a dict, or of a list of pairs.
    pub fn pairs(&mut self, source: &Object) -> Outcome<Vec<(Key, Object)>> {
        if let Ok((_, slots)) = self.slots(source) {
            let pairs: Vec<_> = slots.clone().into_iter().collect();
            return self
                .spend(pairs.iter().map(|(key, _)| key.steps()).sum())
                .map(|()| pairs);
        }
        let pairs = self
            .items(source)?
            .into_iter()
            .map(|pair| match &self.items(&pair)?[..] {
                [key, value] => Ok((self.key(key)?, value.clone())),
                _ => Err(self.unsupported()),
            });
        pairs.collect()
    }

    /// What `dict(...)` and `update(...)` take.
    pub fn given_pairs(&mut self, arguments: &Arguments) -> Outcome<Vec<(Key, Object)>> {
        let mut pairs = arguments
            .positional
            .first()
            .map_or(Ok(Vec::new()), |first| self.pairs(first))?;
        pairs.extend(
            arguments
                .named
                .iter()
                .map(|(key, value)| (key.clone(), value.clone())),
        );
        Ok(pairs)
    }

    pub fn container_method(
        &mut self,
        owner: &Object,
        name: &str,
        arguments: Outcome<Arguments>,
    ) -> Outcome<Object> {
        let call = |heap: &mut Self| {
            let result = match name {
                "copy" => Some(heap.copy(owner, 1)?),
                _ if heap.slots(owner).is_ok() => heap.dict_method(owner, name, &arguments?)?,
                _ => heap.list_method(owner, name, &arguments?)?,
            };
            result.map_or_else(|| heap.make(Data::None), Ok)
        };
        if READING.contains(&name) {
            call(self)
        } else {
            self.mutate(owner, call)
        }
    }

    fn dict_method(
        &mut self,
        owner: &Object,
        name: &str,
        arguments: &Arguments,
    ) -> Outcome<Option<Object>> {
        match (name, &arguments.positional[..]) {
            ("get", [key, default @ ..]) => self
                .key(key)
                .map(|key| self.slot(owner, &key).or(default.first().cloned())),
            ("pop", [key, default @ ..]) => Ok(self
                .key(key)
                .and_then(|key| self.remove(owner, &key))?
                .or(default.first().cloned())),
            ("setdefault", [key, default]) => {
                let key = self.key(key)?;
                if self.slot(owner, &key).is_none() {
                    self.store(owner, key.clone(), default.clone())?;
                }
                Ok(self.slot(owner, &key))
            }
            ("keys" | "values" | "items", []) => {
                let items = self
                    .pairs(owner)?
                    .into_iter()
                    .map(|(key, value)| match name {
                        "keys" => self.make(key.data()),
                        "values" => Ok(value),
                        _ => self
                            .make(key.data())
                            .and_then(|key| self.sequence(Shape::Tuple, vec![key, value])),
                    });
                items
                    .collect::<Outcome<_>>()
                    .and_then(|items| self.sequence(Shape::List, items))
                    .map(Some)
            }
            ("clear", []) => self.clear(owner).map(|()| None),
            ("update" | "merge", [] | [_]) => self
                .given_pairs(arguments)
                .and_then(|pairs| self.update(owner, pairs, name == "merge", 0))
                .map(|()| None),
            _ => Err(self.unknown(format!("`{name}()` may change it"))),
        }
    }

    fn clear(&mut self, owner: &Object) -> Outcome<()> {
        self.pairs(owner)?
            .iter()
            .rev()
            .try_for_each(|(key, _)| self.remove(owner, key).map(drop))
    }

    /// A ConfigDict updates the dicts inside it too. Its `merge` also obeys `_delete_`.
    fn update(
        &mut self,
        owner: &Object,
        mut pairs: Vec<(Key, Object)>,
        merges: bool,
        depth: usize,
    ) -> Outcome<()> {
        let is_deep = self.slots(owner)?.0 == Flavour::Config && depth < DEEPEST_VALUE;
        if let Some(index) = pairs
            .iter()
            .position(|(key, _)| merges && key.name() == Some("_delete_"))
            && self.truth(&pairs.remove(index).1)?
        {
            self.clear(owner)?;
        }
        for (key, value) in pairs {
            let may_merge = is_deep && self.slots(&value).is_ok();
            let old = if may_merge {
                self.slot(owner, &key)
            } else {
                None
            };
            match old {
                Some(old) if self.slots(&old).is_ok() => {
                    self.pairs(&value)
                        .and_then(|pairs| self.update(&old, pairs, merges, depth + 1))?;
                }
                // What an unknown dict held besides stays unknown.
                Some(old) if matches!(self.freeze(&old, 0)?.data, Data::Unknown(_)) => {}
                _ => self.store(owner, key, value)?,
            }
        }
        Ok(())
    }

    fn list_method(
        &mut self,
        owner: &Object,
        name: &str,
        arguments: &Arguments,
    ) -> Outcome<Option<Object>> {
        let length = self.length(owner)?;
        self.spend(if name == "append" { 0 } else { length / 64 })?;
        match (name, &arguments.positional[..]) {
            ("append", [item]) => self.extend(owner, vec![item.clone()])?,
            ("extend", [items]) => self
                .items(items)
                .and_then(|items| self.extend(owner, items))?,
            ("insert", [index, item]) => {
                let index = self.integer(index)?;
                let position = (if index < 0 {
                    index + length as i64
                } else {
                    index
                })
                .clamp(0, length as i64);
                self.list(owner)?.insert(position as usize, item.clone());
            }
            ("pop", []) => return Ok(self.list(owner)?.pop()),
            ("pop", [index]) => {
                let position = self.position(index, length)?;
                return Ok(Some(self.list(owner)?.remove(position)));
            }
            ("clear", []) => self.list(owner)?.clear(),
            ("reverse", []) => self.list(owner)?.reverse(),
            ("sort", []) => *self.list(owner)? = self.sorted(owner, arguments)?,
            ("tolist", []) => return self.reshaped(owner, Shape::List).map(Some),
            ("index" | "remove", [item]) => {
                let all = self.known(owner)?;
                let item = self.known(item)?;
                let position = all
                    .items()
                    .and_then(|items| items.iter().position(|other| *other == item));
                let position =
                    position.ok_or_else(|| self.unknown("the item is not in the list"))?;
                if name == "index" {
                    return self.make(Data::Int(position as i64)).map(Some);
                }
                self.list(owner)?.remove(position);
            }
            _ => return Err(self.unknown(format!("vramtune does not follow `{name}()`"))),
        }
        Ok(None)
    }

    pub fn text_method(
        &mut self,
        text: &str,
        name: &str,
        arguments: &Arguments,
    ) -> Outcome<Object> {
        self.spend(text.len() / BYTES_IN_A_STEP)?;
        let positional = arguments
            .positional
            .iter()
            .map(|item| self.known(item))
            .collect::<Outcome<Vec<_>>>()?;
        let named = arguments
            .named
            .iter()
            .map(|(key, item)| Ok((key.clone(), self.known(item)?)));
        let named = named.collect::<Outcome<_>>()?;
        let data = text::method(text, name, &positional, &named, &self.here);
        self.make(data.ok_or_else(|| self.unsupported())?)
    }
}

/// Python's `range`. The step is not 0.
pub(super) fn stepped(start: i64, end: i64, step: i64) -> impl Iterator<Item = i64> {
    std::iter::successors(Some(start), move |at| at.checked_add(step))
        .take_while(move |&at| if step > 0 { at < end } else { at > end })
}
