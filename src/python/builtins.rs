//! The functions of Python, `copy`, `math`, `os.path`, NumPy and EasyDict that configs use.

use std::cmp::Ordering;

use ruff_python_ast::Operator;

use super::arithmetic::order;
use super::heap::{Contents, Flavour, Heap, MOST_ITEMS, Object, Outcome, Slots};
use super::methods::stepped;
use super::text;
use crate::config::value::DEEPEST_VALUE;
use crate::config::{Data, Key, Shape, Value};

const BUILTINS: &[&str] = &[
    "abs",
    "all",
    "any",
    "bool",
    "dict",
    "enumerate",
    "float",
    "getattr",
    "hasattr",
    "int",
    "len",
    "list",
    "max",
    "min",
    "pow",
    "range",
    "reversed",
    "round",
    "setattr",
    "sorted",
    "str",
    "sum",
    "tuple",
    "zip",
];
/// Functions that are called for their effect and leave their arguments alone.
const HARMLESS: &[&str] = &[
    "debug",
    "dump",
    "info",
    "log",
    "pprint",
    "print",
    "safe_dump",
    "save",
    "warning",
    "write",
];

pub(super) struct Arguments {
    pub positional: Vec<Object>,
    pub named: Slots,
}

pub(super) fn is_builtin(name: &str) -> bool {
    BUILTINS.contains(&name)
}

pub(super) fn is_harmless(name: &str) -> bool {
    HARMLESS.contains(&name)
}

impl Heap {
    /// `None` if the function is not one of these.
    pub fn builtin(&mut self, name: &str, arguments: &Arguments) -> Outcome<Option<Object>> {
        let flavour = match name.rsplit('.').next() {
            Some("dict" | "OrderedDict") => Some(Flavour::Plain),
            Some("EasyDict") => Some(Flavour::Easy),
            Some("ConfigDict") => Some(Flavour::Config),
            _ => None,
        };
        if let Some(flavour) = flavour {
            let pairs = self.given_pairs(arguments)?.into_iter();
            let slots = pairs
                .map(|(key, value)| Ok((key, self.adopt(value, flavour, 0)?)))
                .collect::<Outcome<_>>()?;
            return self.allocate(Contents::Dict(flavour, slots)).map(Some);
        }
        let object = match (name, &arguments.positional[..]) {
            ("copy.deepcopy", [original]) => self.copy(original, DEEPEST_VALUE),
            ("copy.copy", [original]) => self.copy(original, 1),
            ("numpy.array" | "numpy.asarray", [items, ..]) => self.reshaped(items, Shape::Array),
            ("sorted", [items]) => self
                .sorted(items, arguments)
                .and_then(|items| self.sequence(Shape::List, items)),
            ("enumerate", [items, start @ ..]) => {
                let start = start.first().or(arguments.named.get(&Key::from("start")));
                let start = start.map_or(Ok(0), |start| self.integer(start))?;
                let end = start.saturating_add(self.length(items)? as i64);
                self.range(start, end, 1)
                    .and_then(|numbers| self.zip(&[numbers, items.clone()]))
            }
            _ if !arguments.named.is_empty() => return Ok(None),
            ("list" | "tuple", items) => {
                let items = items
                    .first()
                    .map_or(Ok(Vec::new()), |items| self.items(items))?;
                self.sequence(
                    if name == "list" {
                        Shape::List
                    } else {
                        Shape::Tuple
                    },
                    items,
                )
            }
            ("reversed", [items]) => self
                .items(items)
                .and_then(|items| self.sequence(Shape::List, items.into_iter().rev().collect())),
            ("zip", lists) => self.zip(lists),
            ("len", [items]) => self
                .length(items)
                .and_then(|length| self.make(Data::Int(length as i64))),
            ("bool", [value]) => self
                .truth(value)
                .and_then(|truth| self.make(Data::Bool(truth))),
            ("pow" | "math.pow", [base, exponent]) => self.binary(Operator::Pow, base, exponent),
            ("range" | "numpy.arange", bounds) => {
                let range = match bounds
                    .iter()
                    .map(|bound| self.integer(bound))
                    .collect::<Outcome<Vec<_>>>()?[..]
                {
                    [end] => self.range(0, end, 1)?,
                    [start, end] => self.range(start, end, 1)?,
                    [start, end, step] if step != 0 => self.range(start, end, step)?,
                    _ => return Ok(None),
                };
                if name == "range" {
                    Ok(range)
                } else {
                    self.reshaped(&range, Shape::Array)
                }
            }
            ("sum", [items, start @ ..]) => {
                let start = start
                    .first()
                    .cloned()
                    .map_or_else(|| self.make(Data::Int(0)), Ok)?;
                self.items(items)?
                    .iter()
                    .try_fold(start, |sum, item| self.binary(Operator::Add, &sum, item))
            }
            ("setattr", [owner, key, value]) => {
                self.mutate(owner, |heap| heap.set_item(owner, key, Some(value.clone())))?;
                self.make(Data::None)
            }
            ("getattr" | "hasattr", [owner, key, default @ ..]) => {
                let key = self.key(key)?;
                let (flavour, slots) = self.slots(owner)?;
                // A plain dict's keys are not attributes.
                let found = if flavour == Flavour::Plain {
                    None
                } else {
                    slots.get(&key).cloned()
                };
                if name == "hasattr" {
                    self.make(Data::Bool(found.is_some()))
                } else {
                    found
                        .or(default.first().cloned())
                        .ok_or_else(|| self.unsupported())
                }
            }
            (_, values)
                if is_builtin(name)
                    || ["math.", "numpy.", "os.path."]
                        .iter()
                        .any(|of| name.starts_with(of)) =>
            {
                let values = values
                    .iter()
                    .map(|value| self.known(value))
                    .collect::<Outcome<Vec<_>>>()?;
                let data = match name.strip_prefix("os.path.") {
                    Some(function) => text::path_function(function, &values, &self.here),
                    None => pure(
                        name.rsplit('.').next().unwrap_or(name),
                        &values,
                        name.starts_with("numpy."),
                    ),
                };
                return data.map(|data| self.make(data)).transpose();
            }
            _ => return Ok(None),
        };
        object.map(Some)
    }

    /// A call into code that is not here. One whose result is dropped is taken to change the containers that it gets.
    pub fn foreign(
        &mut self,
        name: &str,
        arguments: &Arguments,
        for_effect: bool,
    ) -> Outcome<Object> {
        let name = name
            .rsplit('.')
            .next()
            .unwrap_or(name)
            .chars()
            .take(40)
            .collect::<String>();
        if for_effect && !is_harmless(&name) {
            let cause = self.value(Data::Unknown(format!("`{name}()` may change it").into()));
            for argument in arguments.positional.iter().chain(arguments.named.values()) {
                if self.shape(argument) != Some(Shape::Tuple) {
                    self.lose(argument, &cause);
                }
            }
        }
        Err(self.unknown(format!("it comes from a call of `{name}()`")))
    }

    /// Nested lists as an array, or an array as nested lists.
    pub fn reshaped(&mut self, object: &Object, shape: Shape) -> Outcome<Object> {
        fn reshaped(value: &Value, shape: Shape) -> Data {
            let item = |item: &Value| Value {
                data: reshaped(item, shape),
                origin: item.origin.clone(),
            };
            value.items().map_or_else(
                || value.data.clone(),
                |items| Data::Sequence(shape, items.iter().map(item).collect()),
            )
        }
        self.freeze(object, 0)
            .and_then(|value| self.make(reshaped(&value, shape)))
    }

    pub fn sorted(&mut self, items: &Object, arguments: &Arguments) -> Outcome<Vec<Object>> {
        let reverse = arguments
            .named
            .get(&Key::from("reverse"))
            .map(|flag| self.truth(flag))
            .transpose()?;
        let keyed = self
            .items(items)?
            .into_iter()
            .map(|item| Ok((self.known(&item)?, item)));
        let mut keyed = keyed.collect::<Outcome<Vec<_>>>()?;
        // Sorting needs a total order, which scalars of one type have.
        let is_ordered = keyed
            .iter()
            .all(|(key, _)| key.items().is_none() && order(key, &keyed[0].0).is_some());
        if !is_ordered || arguments.named.len() > usize::from(reverse.is_some()) {
            return Err(self.unsupported());
        }
        keyed.sort_by(|(left, _), (right, _)| {
            let ordering = order(left, right).unwrap_or(Ordering::Equal);
            if reverse == Some(true) {
                ordering.reverse()
            } else {
                ordering
            }
        });
        Ok(keyed.into_iter().map(|(_, item)| item).collect())
    }

    fn range(&mut self, start: i64, end: i64, step: i64) -> Outcome<Object> {
        self.check_length(
            (end.abs_diff(start) / step.unsigned_abs()).min(MOST_ITEMS as u64 + 1) as usize,
        )?;
        let numbers =
            stepped(start, end, step).map(|number| Object::Scalar(self.value(Data::Int(number))));
        self.sequence(Shape::List, numbers.collect())
    }

    fn zip(&mut self, lists: &[Object]) -> Outcome<Object> {
        let lists = lists
            .iter()
            .map(|list| self.items(list))
            .collect::<Outcome<Vec<_>>>()?;
        let rows = (0..lists.iter().map(Vec::len).min().unwrap_or(0)).map(|row| {
            self.sequence(
                Shape::Tuple,
                lists.iter().map(|list| list[row].clone()).collect(),
            )
        });
        rows.collect::<Outcome<_>>()
            .and_then(|rows| self.sequence(Shape::List, rows))
    }
}

/// Functions of known values. NumPy's rounding gives floats where Python's gives integers.
fn pure(name: &str, values: &[Value], is_numpy: bool) -> Option<Data> {
    let float = |number: f64| (!number.is_nan()).then_some(Data::Float(number));
    let whole = |number: f64| {
        if is_numpy {
            return float(number);
        }
        (number.abs() < 2_f64.powi(63)).then_some(Data::Int(number as i64))
    };
    let first = &values.first()?.data;
    match (name, values, first) {
        ("min" | "max", ..) => {
            let items = if let [only] = values {
                only.items()?
            } else {
                values
            };
            let better = if name == "min" {
                Ordering::Less
            } else {
                Ordering::Greater
            };
            let pick = |best, item| {
                order(item, best).map(|order| if order == better { item } else { best })
            };
            items
                .iter()
                .try_fold(items.first()?, pick)
                .map(|best| best.data.clone())
        }
        ("any" | "all", [items], _) => {
            let truths = items
                .items()?
                .iter()
                .map(|item| item.data.truth())
                .collect::<Option<Vec<_>>>()?;
            Some(Data::Bool(if name == "any" {
                truths.contains(&true)
            } else {
                !truths.contains(&false)
            }))
        }
        ("str", [value], _) => text::formatted(value, "").map(|text| Data::Text(text.into())),
        ("int", [_], Data::Text(text)) => text.trim().parse().ok().map(Data::Int),
        ("float", [_], Data::Text(text)) => float(text.trim().parse().ok()?),
        ("int" | "round", [_], Data::Int(_)) => Some(first.clone()),
        ("abs", [_], Data::Int(number)) => number.checked_abs().map(Data::Int),
        ("round", [_, digits], _) => {
            let digits = usize::try_from(digits.data.integer()?)
                .ok()
                .filter(|&digits| digits < 100)?;
            float(format!("{:.digits$}", first.number()?).parse().ok()?)
        }
        (_, [_], _) => match (name, first.number()?) {
            ("int", number) => whole(number.trunc()),
            ("round", number) => whole(number.round_ties_even()),
            ("ceil", number) => whole(number.ceil()),
            ("floor", number) => whole(number.floor()),
            ("float", number) => float(number),
            ("abs", number) => float(number.abs()),
            ("sqrt", number) => float(number.sqrt()),
            ("exp", number) => float(number.exp()),
            ("log", number) => float(number.ln()),
            ("log2", number) => float(number.log2()),
            _ => None,
        },
        _ => None,
    }
}
