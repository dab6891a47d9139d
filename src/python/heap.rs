//! The interpreter's mutable objects. Containers live in one arena, so names alias as they do in Python.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::config::budget::BYTES_IN_A_STEP;
use crate::config::value::DEEPEST_VALUE;
use crate::config::{Data, Key, Origin, Shape, Value, budget};
use crate::error::Error;

/// Expressions evaluated and items copied, per file.
const MOST_STEPS: usize = 1_000_000;
/// Items in one container. Larger ones are unknown.
pub(super) const MOST_ITEMS: usize = 100_000;

pub(super) type Outcome<T> = Result<T, Stop>;

pub(super) enum Stop {
    /// The expression's value is this unknown one.
    Unknown(Value),
    Refused(Box<Error>),
}

#[derive(Clone)]
pub(super) enum Object {
    /// Never a container.
    Scalar(Value),
    Cell(usize),
    Function(usize),
    /// `{{_base_.x}}`, which MMEngine fills in after the file has run.
    Placeholder(Arc<str>, Origin),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flavour {
    Plain,
    /// EasyDict.
    Easy,
    /// MMEngine's ConfigDict.
    Config,
}

pub(super) type Slots = IndexMap<Key, Object>;

#[derive(Clone)]
pub(super) enum Contents {
    Dict(Flavour, Slots),
    Sequence(Shape, Vec<Object>),
    /// Changed in a way that cannot be followed.
    Lost(Value),
}

pub(super) struct Heap {
    cells: Vec<(Contents, Origin)>,
    /// Every write, in order: the cell, and the key if it changed no other.
    writes: Vec<(usize, Option<Key>)>,
    steps: usize,
    /// The expression being evaluated, which is the origin of what it makes.
    pub here: Origin,
    /// What placeholders are looked up in.
    pub base: Option<Object>,
}

impl Heap {
    pub fn new(here: Origin) -> Self {
        Self {
            cells: Vec::new(),
            writes: Vec::new(),
            steps: 0,
            here,
            base: None,
        }
    }

    pub fn spend(&mut self, steps: usize) -> Outcome<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps <= MOST_STEPS {
            return budget::spend(steps).map_err(|error| Stop::Refused(error.into()));
        }
        Err(self.refuse(
            format!("Reading the file takes over {MOST_STEPS} steps"),
            "Write the computed values out",
        ))
    }

    /// Starts the count of steps again if they are used up, and says whether they were.
    pub fn rest(&mut self) -> bool {
        let is_spent = self.steps > MOST_STEPS;
        self.steps = if is_spent { 0 } else { self.steps };
        is_spent
    }

    pub fn refuse(&self, cause: String, next_step: &str) -> Stop {
        Stop::Refused(Box::new(self.here.error(cause, next_step)))
    }

    pub fn unknown(&self, why: impl Into<Arc<str>>) -> Stop {
        Stop::Unknown(self.value(Data::Unknown(why.into())))
    }

    pub fn unsupported(&self) -> Stop {
        self.unknown("it comes from an operation that vramtune does not follow")
    }

    pub fn value(&self, data: Data) -> Value {
        Value {
            data,
            origin: self.here.clone(),
        }
    }

    /// The object for a value computed here.
    pub fn make(&mut self, data: Data) -> Outcome<Object> {
        self.thaw(&self.value(data), Flavour::Plain)
    }

    pub fn allocate(&mut self, contents: Contents) -> Outcome<Object> {
        self.charge(&contents)?;
        self.cells.push((contents, self.here.clone()));
        Ok(Object::Cell(self.cells.len() - 1))
    }

    pub fn sequence(&mut self, shape: Shape, items: Vec<Object>) -> Outcome<Object> {
        self.allocate(Contents::Sequence(shape, items))
    }

    /// A dict that holds variables.
    pub fn scope(&mut self) -> usize {
        self.cells.push((
            Contents::Dict(Flavour::Plain, Slots::new()),
            self.here.clone(),
        ));
        self.cells.len() - 1
    }

    fn charge(&mut self, contents: &Contents) -> Outcome<()> {
        let (length, steps) = match contents {
            Contents::Dict(_, slots) => (slots.len(), slots.keys().map(Key::steps).sum()),
            Contents::Sequence(_, items) => (items.len(), items.len()),
            Contents::Lost(_) => (0, 0),
        };
        self.check_length(length)?;
        self.spend(steps)
    }

    pub fn check_length(&self, length: usize) -> Outcome<()> {
        if length <= MOST_ITEMS {
            Ok(())
        } else {
            Err(self.unknown(format!("it has over {MOST_ITEMS} items")))
        }
    }

    /// Fails with the cause if the object is unknown.
    pub fn contents(&self, object: &Object) -> Outcome<&Contents> {
        match object {
            Object::Cell(cell) => match &self.cells[*cell].0 {
                Contents::Lost(cause) => Err(Stop::Unknown(cause.clone())),
                contents => Ok(contents),
            },
            Object::Scalar(
                cause @ Value {
                    data: Data::Unknown(_),
                    ..
                },
            ) => Err(Stop::Unknown(cause.clone())),
            _ => Err(self.unsupported()),
        }
    }

    pub fn slots(&self, object: &Object) -> Outcome<(Flavour, &Slots)> {
        match self.contents(object)? {
            Contents::Dict(flavour, slots) => Ok((*flavour, slots)),
            _ => Err(self.unsupported()),
        }
    }

    pub fn slot(&self, object: &Object, key: &Key) -> Option<Object> {
        self.slots(object).ok()?.1.get(key).cloned()
    }

    pub fn shape(&self, object: &Object) -> Option<Shape> {
        match self.contents(object) {
            Ok(Contents::Sequence(shape, _)) => Some(*shape),
            _ => None,
        }
    }

    /// What a `for` loop would see.
    pub fn items(&mut self, object: &Object) -> Outcome<Vec<Object>> {
        let scalar = |data| Object::Scalar(self.value(data));
        let items: Vec<_> = match object {
            Object::Scalar(Value {
                data: Data::Text(text),
                ..
            }) => text
                .chars()
                .map(|letter| scalar(Data::Text(letter.to_string().into())))
                .collect(),
            _ => match self.contents(object)? {
                Contents::Sequence(_, items) => items.clone(),
                _ => self
                    .slots(object)?
                    .1
                    .keys()
                    .map(|key| scalar(key.data()))
                    .collect(),
            },
        };
        self.spend(items.len())?;
        Ok(items)
    }

    /// Changes a container in place. `key` names the only entry that changes, if there is just one.
    pub fn change(&mut self, object: &Object, key: Option<Key>) -> Outcome<&mut Contents> {
        self.contents(object)?;
        let &Object::Cell(cell) = object else {
            return Err(self.unsupported());
        };
        self.writes.push((cell, key));
        Ok(&mut self.cells[cell].0)
    }

    /// `object[key] = value`, with the conversions that the dict's class makes.
    pub fn store(&mut self, object: &Object, key: Key, value: Object) -> Outcome<()> {
        let value = self.adopt(value, self.slots(object)?.0, 0)?;
        if let Contents::Dict(_, slots) = self.change(object, Some(key.clone()))? {
            slots.insert(key, value);
        }
        Ok(())
    }

    pub fn remove(&mut self, object: &Object, key: &Key) -> Outcome<Option<Object>> {
        self.spend(self.slots(object)?.1.len())?;
        match self.change(object, Some(key.clone()))? {
            Contents::Dict(_, slots) => Ok(slots.shift_remove(key)),
            _ => Ok(None),
        }
    }

    /// EasyDict and ConfigDict copy the lists and plain dicts that they are given, and share their own kind.
    pub fn adopt(&mut self, value: Object, flavour: Flavour, depth: usize) -> Outcome<Object> {
        let Object::Cell(cell) = value else {
            return Ok(value);
        };
        match self.cells[cell].0 {
            _ if flavour == Flavour::Plain || depth > DEEPEST_VALUE => Ok(value),
            Contents::Dict(Flavour::Plain, _)
            | Contents::Sequence(Shape::List | Shape::Tuple, _) => {
                self.converted(cell, flavour, depth)
            }
            _ => Ok(value),
        }
    }

    fn converted(&mut self, cell: usize, flavour: Flavour, depth: usize) -> Outcome<Object> {
        let (mut contents, origin) = self.cells[cell].clone();
        self.charge(&contents)?;
        match &mut contents {
            Contents::Dict(own, slots) => {
                *own = flavour;
                for slot in slots.values_mut() {
                    *slot = self.adopt(slot.clone(), flavour, depth + 1)?;
                }
            }
            Contents::Sequence(_, items) => {
                for item in items {
                    *item = match *item {
                        // In a list, EasyDict copies even its own kind.
                        Object::Cell(cell)
                            if flavour == Flavour::Easy && self.slots(item).is_ok() =>
                        {
                            self.converted(cell, flavour, depth + 1)?
                        }
                        _ => self.adopt(item.clone(), flavour, depth + 1)?,
                    };
                }
            }
            Contents::Lost(_) => {}
        }
        self.cells.push((contents, origin));
        Ok(Object::Cell(self.cells.len() - 1))
    }

    /// A copy down to `depth` levels of containers.
    pub fn copy(&mut self, object: &Object, depth: usize) -> Outcome<Object> {
        let (&Object::Cell(cell), 1..) = (object, depth) else {
            return Ok(object.clone());
        };
        let (mut contents, origin) = self.cells[cell].clone();
        self.charge(&contents)?;
        let children: Vec<_> = match &mut contents {
            Contents::Dict(_, slots) => slots.values_mut().collect(),
            Contents::Sequence(_, items) => items.iter_mut().collect(),
            Contents::Lost(_) => Vec::new(),
        };
        for child in children {
            *child = self.copy(child, depth - 1)?;
        }
        self.cells.push((contents, origin));
        Ok(Object::Cell(self.cells.len() - 1))
    }

    pub fn lose(&mut self, object: &Object, cause: &Value) {
        if let Ok(contents) = self.change(object, None) {
            *contents = Contents::Lost(cause.clone());
        }
    }

    /// A point in the history of writes, for `doubt`.
    pub fn mark(&self) -> usize {
        self.writes.len()
    }

    /// Makes unknown whatever was written since `mark`.
    pub fn doubt(&mut self, mark: usize, cause: &Value) -> Outcome<()> {
        self.spend(
            self.writes[mark..]
                .iter()
                .map(|(_, key)| key.as_ref().map_or(1, Key::steps))
                .sum(),
        )?;
        for (cell, key) in &self.writes[mark..] {
            match (&mut self.cells[*cell].0, key) {
                (Contents::Dict(_, slots), Some(key)) => {
                    drop(slots.insert(key.clone(), Object::Scalar(cause.clone())))
                }
                (contents, _) => *contents = Contents::Lost(cause.clone()),
            }
        }
        Ok(())
    }

    pub fn thaw(&mut self, value: &Value, flavour: Flavour) -> Outcome<Object> {
        let contents = match &value.data {
            Data::Sequence(shape, items) => Contents::Sequence(
                *shape,
                items
                    .iter()
                    .map(|item| self.thaw(item, flavour))
                    .collect::<Outcome<_>>()?,
            ),
            Data::Dict(entries) => {
                let slots = entries
                    .iter()
                    .map(|(key, item)| Ok((key.clone(), self.thaw(item, flavour)?)));
                Contents::Dict(flavour, slots.collect::<Outcome<_>>()?)
            }
            Data::Text(text) => {
                return self
                    .spend(text.len() / BYTES_IN_A_STEP)
                    .map(|()| Object::Scalar(value.clone()));
            }
            _ => return Ok(Object::Scalar(value.clone())),
        };
        self.charge(&contents)?;
        self.cells.push((contents, value.origin.clone()));
        Ok(Object::Cell(self.cells.len() - 1))
    }

    /// The object as an operand: it fails if any part is unknown.
    pub fn known(&mut self, object: &Object) -> Outcome<Value> {
        let value = self.freeze(object, 0)?;
        value
            .first_unknown()
            .cloned()
            .map_or(Ok(value), |cause| Err(Stop::Unknown(cause)))
    }

    pub fn freeze(&mut self, object: &Object, depth: usize) -> Outcome<Value> {
        self.spend(1)?;
        let cell = match object {
            _ if depth > DEEPEST_VALUE => {
                return Ok(self.value(Data::Unknown("it is nested too deeply".into())));
            }
            Object::Scalar(value) => {
                // Sharing makes long text cheap here, but not for whoever compares or prints it.
                if let Data::Text(text) | Data::Imported(text) = &value.data {
                    self.spend(text.len() / BYTES_IN_A_STEP)?;
                }
                return Ok(value.clone());
            }
            Object::Function(_) => return Ok(self.value(Data::Imported("function".into()))),
            Object::Placeholder(path, origin) => {
                let found = self.base.clone().and_then(|base| {
                    path.split('.')
                        .try_fold(base, |object, name| self.slot(&object, &name.into()))
                });
                let data = Data::Unknown(format!("no base sets `{path}`").into());
                let missing = Value {
                    data,
                    origin: origin.clone(),
                };
                return found.map_or(Ok(missing), |object| self.freeze(&object, depth + 1));
            }
            Object::Cell(cell) => *cell,
        };
        let (contents, origin) = self.cells[cell].clone();
        let data = match contents {
            Contents::Lost(cause) => return Ok(cause),
            Contents::Sequence(shape, items) => Data::Sequence(
                shape,
                items
                    .iter()
                    .map(|item| self.freeze(item, depth + 1))
                    .collect::<Outcome<_>>()?,
            ),
            Contents::Dict(_, slots) => {
                self.spend(slots.keys().map(|key| key.steps() - 1).sum())?;
                let entries = slots
                    .into_iter()
                    .map(|(key, item)| Ok((key, self.freeze(&item, depth + 1)?)));
                Data::Dict(Arc::new(entries.collect::<Outcome<_>>()?))
            }
        };
        Ok(Value { data, origin })
    }

    pub fn key(&mut self, object: &Object) -> Outcome<Key> {
        match self.known(object)?.data {
            Data::Text(name) => Ok(Key::Text(name)),
            other => other
                .integer()
                .map(Key::Int)
                .ok_or_else(|| self.unsupported()),
        }
    }

    pub fn integer(&mut self, object: &Object) -> Outcome<i64> {
        self.known(object)?
            .data
            .integer()
            .ok_or_else(|| self.unsupported())
    }

    pub fn truth(&mut self, object: &Object) -> Outcome<bool> {
        self.freeze(object, 0).and_then(|value| match value.data {
            Data::Unknown(_) => Err(Stop::Unknown(value)),
            data => data.truth().ok_or_else(|| self.unsupported()),
        })
    }
}

/// An unknown result is an object like any other. Only a refusal ends the run.
pub(super) fn settled(outcome: Outcome<Object>) -> Outcome<Object> {
    match outcome {
        Err(Stop::Unknown(cause)) => Ok(Object::Scalar(cause)),
        other => other,
    }
}
