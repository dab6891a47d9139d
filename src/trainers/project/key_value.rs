//! The value that the user gives to one of a trainer's own keys.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::config::{Data, Value};
use crate::error::Result;
use crate::trainers::common::edits;

/// It is shown, compared and stored as text in the trainer's syntax. An estimate does not parse that text again:
/// a knob's value keeps its type, and the user's text is parsed once for all copies.
#[derive(Clone)]
pub struct KeyValue(Arc<Shared>);

struct Shared {
    text: String,
    from_knob: Option<Data>,
    parsed: OnceLock<Data>,
}

impl KeyValue {
    fn new(text: String, from_knob: Option<Data>) -> Self {
        Self(Arc::new(Shared {
            text,
            from_knob,
            parsed: OnceLock::new(),
        }))
    }

    /// The typed value, if a knob gave it. What the user typed is only text, which each trainer reads in its own way.
    pub fn typed(&self) -> Option<&Data> {
        self.0.from_knob.as_ref()
    }

    /// The value as a count, if it is one.
    pub fn whole(&self) -> Option<u64> {
        match self.typed() {
            Some(data) => data.integer()?.try_into().ok(),
            None => self.parse().ok(),
        }
    }

    /// The value as Python reads it.
    pub fn as_python(&self) -> Result<Value> {
        if let Some(data) = self.typed().or(self.0.parsed.get()) {
            return Ok(data.clone().into());
        }
        let value = Value::parse(self)?;
        self.0.parsed.get_or_init(|| value.data.clone());
        Ok(value)
    }
}

impl From<String> for KeyValue {
    fn from(text: String) -> Self {
        Self::new(text, None)
    }
}

impl From<&str> for KeyValue {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// Its text is Python's, such as `True` or `(480, 800)`.
impl From<Data> for KeyValue {
    fn from(data: Data) -> Self {
        Self::new(Value::from(data.clone()).to_string(), Some(data))
    }
}

/// Its text is `true` or `false`.
impl From<bool> for KeyValue {
    fn from(is_on: bool) -> Self {
        Self::new(is_on.to_string(), Some(Data::Bool(is_on)))
    }
}

/// A whole number is written without a decimal point, so it becomes an integer.
impl From<f64> for KeyValue {
    fn from(number: f64) -> Self {
        Self::new(number.to_string(), Some(edits::number(number)))
    }
}

macro_rules! from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for KeyValue {
            fn from(number: $integer) -> Self {
                let data = i64::try_from(number).ok().map(Data::Int);
                Self::new(number.to_string(), data)
            }
        }
    )*};
}
from_integers!(u8, u32, u64, usize, i32, i64);

impl Deref for KeyValue {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0.text
    }
}

impl PartialEq for KeyValue {
    fn eq(&self, other: &Self) -> bool {
        self.0.text == other.0.text
    }
}

impl fmt::Display for KeyValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0.text, out)
    }
}

impl fmt::Debug for KeyValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0.text, out)
    }
}

impl Serialize for KeyValue {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for KeyValue {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        String::deserialize(input).map(Self::from)
    }
}
