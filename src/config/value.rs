//! The immutable tree that a config evaluates to. Copies share their containers, so an override costs its path.

use std::sync::Arc;

use indexmap::IndexMap;
use ruff_text_size::TextRange;

use crate::config::budget::BYTES_IN_A_STEP;
use crate::config::{Source, Span};
use crate::error::{Error, Place, Result};

/// Containers within containers. What lies deeper, as in a list that holds itself, is unknown.
pub(crate) const DEEPEST_VALUE: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OriginKind {
    /// The span spells the value out.
    Literal,
    /// The span is the expression that gave the value.
    Computed,
    CommandLine,
}

#[derive(Clone)]
pub struct Origin {
    pub source: Arc<Source>,
    pub(crate) range: TextRange,
    pub kind: OriginKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Text(Arc<str>),
    Int(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    List,
    Tuple,
    /// NumPy's.
    Array,
}

pub type Entries = IndexMap<Key, Value>;

#[derive(Clone, Debug)]
pub enum Data {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Arc<str>),
    Sequence(Shape, Arc<[Value]>),
    Dict(Arc<Entries>),
    /// A module, class or function, by its full dotted name.
    Imported(Arc<str>),
    /// Why only running the file would tell. The origin is the place that caused it.
    Unknown(Arc<str>),
}

/// Equality ignores origins and the order of keys, and takes one unknown for another.
#[derive(Clone, Debug)]
pub struct Value {
    pub data: Data,
    pub origin: Origin,
}

impl Origin {
    /// A file as a whole.
    pub fn file(source: &Arc<Source>) -> Self {
        Self {
            source: source.clone(),
            range: TextRange::default(),
            kind: OriginKind::Computed,
        }
    }

    /// A value that a file in another language spells out.
    pub fn literal(source: &Arc<Source>, span: Span) -> Self {
        let range = TextRange::new((span.start as u32).into(), (span.end as u32).into());
        Self {
            source: source.clone(),
            range,
            kind: OriginKind::Literal,
        }
    }

    pub fn span(&self) -> Span {
        self.range.into()
    }

    pub fn is_in(&self, source: &Arc<Source>) -> bool {
        Arc::ptr_eq(&self.source, source)
    }

    /// `None` for a value from the command line.
    pub fn place(&self) -> Option<Place> {
        let line = (!self.range.is_empty()).then(|| self.source.line(self.range.start().into()));
        (self.kind != OriginKind::CommandLine).then(|| Place {
            file: self.source.path().into(),
            line,
        })
    }

    pub fn error(&self, cause: impl Into<String>, next_step: impl Into<String>) -> Error {
        Error {
            place: self.place(),
            ..Error::new(cause, next_step)
        }
    }
}

impl std::fmt::Debug for Origin {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            out,
            "{:?} at {}:{:?}",
            self.kind,
            self.source.path().display(),
            self.range
        )
    }
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        Self::Text(name.into())
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(name) => name.fmt(out),
            Self::Int(number) => number.fmt(out),
        }
    }
}

impl Key {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Text(name) => Some(name),
            Self::Int(_) => None,
        }
    }

    /// What it takes to hash or print it.
    pub(crate) fn steps(&self) -> usize {
        1 + self.name().map_or(0, |name| name.len() / BYTES_IN_A_STEP)
    }

    pub(crate) fn data(&self) -> Data {
        match self {
            Self::Text(name) => Data::Text(name.clone()),
            Self::Int(number) => Data::Int(*number),
        }
    }
}

impl Data {
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Float(number) => Some(number),
            _ => self.integer().map(|number| number as f64),
        }
    }

    pub(crate) fn integer(&self) -> Option<i64> {
        match *self {
            Self::Bool(flag) => Some(flag.into()),
            Self::Int(number) => Some(number),
            _ => None,
        }
    }

    /// As Python's `bool()` has it.
    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::None => Some(false),
            Self::Text(text) => Some(!text.is_empty()),
            Self::Sequence(Shape::List | Shape::Tuple, items) => Some(!items.is_empty()),
            Self::Dict(entries) => Some(!entries.is_empty()),
            other => other.number().map(|number| number != 0.0),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (&self.data, &other.data) {
            (Data::None, Data::None) | (Data::Unknown(_), Data::Unknown(_)) => true,
            (Data::Int(left), Data::Int(right)) => left == right,
            (Data::Text(left), Data::Text(right))
            | (Data::Imported(left), Data::Imported(right)) => left == right,
            (Data::Sequence(shape, left), Data::Sequence(other, right)) => {
                shape == other && left == right
            }
            (Data::Dict(left), Data::Dict(right)) => Arc::ptr_eq(left, right) || left == right,
            (left, right) => left
                .number()
                .is_some_and(|left| right.number() == Some(left)),
        }
    }
}

/// A value that no file gave.
impl From<Data> for Value {
    fn from(data: Data) -> Self {
        let origin = Origin {
            kind: OriginKind::CommandLine,
            ..Origin::file(&Arc::new(Source::new("", "")))
        };
        Self { data, origin }
    }
}

impl Value {
    pub fn text(text: &str) -> Self {
        Data::Text(text.into()).into()
    }

    /// This value and all within it, with another origin.
    pub fn moved(&self, origin: &Origin) -> Self {
        let data = match &self.data {
            Data::Sequence(shape, items) => Data::Sequence(
                *shape,
                items.iter().map(|item| item.moved(origin)).collect(),
            ),
            Data::Dict(entries) => Data::Dict(Arc::new(
                entries
                    .iter()
                    .map(|(key, item)| (key.clone(), item.moved(origin)))
                    .collect(),
            )),
            other => other.clone(),
        };
        Self {
            data,
            origin: origin.clone(),
        }
    }

    pub fn dict(entries: Entries, origin: Origin) -> Self {
        Self {
            data: Data::Dict(Arc::new(entries)),
            origin,
        }
    }

    pub fn entries(&self) -> Option<&Entries> {
        match &self.data {
            Data::Dict(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn items(&self) -> Option<&[Value]> {
        match &self.data {
            Data::Sequence(_, items) => Some(items),
            _ => None,
        }
    }

    /// The value at a dotted path, in which a number indexes a list.
    pub fn at(&self, path: &str) -> Option<&Self> {
        path.split('.')
            .try_fold(self, |value, step| match &value.data {
                // Configs' dicts are small, so a scan beats making and hashing a key.
                Data::Dict(entries) => entries
                    .iter()
                    .find(|(key, _)| key.name() == Some(step))
                    .map(|(_, value)| value),
                Data::Sequence(_, items) => items.get(step.parse::<usize>().ok()?),
                _ => None,
            })
    }

    /// This tree with `value` at a dotted path. Dicts on the way that are missing or `None` are made.
    pub fn with(&self, path: &str, value: Self) -> Result<Self> {
        let steps: Vec<_> = path.split('.').collect();
        if steps.len() > DEEPEST_VALUE || steps.contains(&"") {
            let next_step = "Join names and list indexes with dots, as in model.backbone.depth";
            return Err(Error::new(format!("`{path}` is not a key"), next_step));
        }
        self.replaced(&steps, 0, value)
    }

    fn replaced(&self, steps: &[&str], done: usize, value: Self) -> Result<Self> {
        let Some(&step) = steps.get(done) else {
            return Ok(value);
        };
        let refuse = |why: String| {
            let cause = format!(
                "Cannot set `{}`: `{}` {why}",
                steps.join("."),
                steps[..done].join(".")
            );
            self.origin.error(cause, "Check the key against the config")
        };
        let absent = Self {
            data: Data::None,
            origin: value.origin.clone(),
        };
        let data = match &self.data {
            Data::None => {
                return Self::dict(Entries::new(), absent.origin).replaced(steps, done, value);
            }
            Data::Dict(entries) => {
                let child = self
                    .at(step)
                    .unwrap_or(&absent)
                    .replaced(steps, done + 1, value)?;
                let mut entries = Entries::clone(entries);
                entries.insert(step.into(), child);
                Data::Dict(Arc::new(entries))
            }
            Data::Sequence(shape, items) => {
                let index = step
                    .parse()
                    .ok()
                    .filter(|&index: &usize| index < items.len());
                let index = index.ok_or_else(|| {
                    refuse(format!("is a list of {}, counted from 0", items.len()))
                })?;
                let mut items = items.to_vec();
                items[index] = items[index].replaced(steps, done + 1, value)?;
                Data::Sequence(*shape, items.into())
            }
            _ => return Err(refuse(format!("is {}, not a dict", self.summary()))),
        };
        Ok(Self {
            data,
            origin: self.origin.clone(),
        })
    }

    /// The first value, this one or one inside it, that `test` accepts.
    pub fn search(&self, test: &impl Fn(&Self) -> bool) -> Option<&Self> {
        match &self.data {
            _ if test(self) => Some(self),
            Data::Sequence(_, items) => items.iter().find_map(|item| item.search(test)),
            Data::Dict(entries) => entries.values().find_map(|item| item.search(test)),
            _ => None,
        }
    }

    pub(crate) fn first_unknown(&self) -> Option<&Self> {
        self.search(&|value| matches!(value.data, Data::Unknown(_)))
    }
}
