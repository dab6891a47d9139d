//! A field of a JSON item. As a whole `Value`, a hostile one would take a hundred times its length.

use std::fmt;

use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// A scalar, or the first `ITEMS` scalars of a list. Whatever else it holds reads as null.
#[derive(Default)]
pub(super) struct Field<const ITEMS: usize = 0>(pub Value);

impl<'a, const ITEMS: usize> Deserialize<'a> for Field<ITEMS> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(Self::default()).map(Self)
    }
}

macro_rules! scalars {
    ($($visit:ident: $kind:ty),*) => {
        $(fn $visit<E: Error>(self, scalar: $kind) -> Result<Value, E> {
            Ok(scalar.into())
        })*
    };
}

impl<'a, const ITEMS: usize> Visitor<'a> for Field<ITEMS> {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("any value")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| list.next_element::<Field>().transpose()).take(ITEMS);
        let items = items
            .map(|item| item.map(|item| item.0))
            .collect::<Result<_, _>>()?;
        IgnoredAny.visit_seq(list).map(|_| {
            if ITEMS == 0 {
                Value::Null
            } else {
                Value::Array(items)
            }
        })
    }

    fn visit_map<A: MapAccess<'a>>(self, map: A) -> Result<Value, A::Error> {
        IgnoredAny.visit_map(map).map(|_| Value::Null)
    }
}
