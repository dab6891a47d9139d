//! The `cfg` of a Detectron2 or MMDetection script. What is done to it is noted in order, for its trainer to replay.

use std::collections::BTreeMap;
use std::sync::Arc;

use ruff_python_ast::{Expr, ExprCall};
use ruff_text_size::Ranged;

use super::builtins::{Arguments, is_harmless};
use super::edit_sites::{EditSite, Given};
use super::heap::{Object, Outcome};
use super::interpreter::Interpreter;
use super::library::Gives;
use super::trace::{Event, Handle, handle_of};
use crate::config::{Data, Key, Shape, Span, Value};

/// In a key, every item of a list.
pub(super) const EACH: &str = "*";
/// Methods that leave a config as it is.
const READING: [&str; 9] = [
    "get",
    "dump",
    "keys",
    "values",
    "items",
    "defrost",
    "set_new_allowed",
    "is_frozen",
    "to_dict",
];

#[derive(Clone, Debug)]
pub enum Step {
    /// The file of this name.
    Merge(Value),
    /// A dotted key. Other keys that it refers to are imports, named as `reference` reads them.
    Set(String, Given),
    Remove(String),
    /// A statement hands the config on, so an assignment of ours may go before it.
    Use {
        statement: usize,
        variable: String,
    },
    Trained,
}

/// A config as it was when training took it.
#[derive(Clone)]
pub struct Configured {
    pub library: &'static str,
    pub call: Span,
    pub steps: Vec<Step>,
    pub registered: Registered,
}

/// The annotation file of each name that a script has given to `register_coco_instances`.
pub type Registered = Arc<BTreeMap<String, String>>;

#[derive(Clone)]
pub(super) struct Log {
    library: &'static str,
    steps: Vec<Step>,
    /// Holds each step's value under its number, so that an unknown condition makes it unknown as it would any other.
    cell: usize,
}

impl Value {
    /// The key of the same config that this value stands for.
    pub(super) fn reference(&self) -> Option<&str> {
        if let Data::Imported(name) = &self.data {
            handle_of(name).map(|(_, key)| key)
        } else {
            None
        }
    }
}

impl Configured {
    pub(super) fn givens(&mut self) -> Vec<(&str, &mut Given)> {
        let sets = self.steps.iter_mut().filter_map(|step| match step {
            Step::Set(key, given) => Some((key.as_str(), given)),
            _ => None,
        });
        sets.collect()
    }

    /// Its file, then what it sets, the latest first.
    pub fn summary(&self) -> String {
        let files = self.steps.iter().filter_map(|step| {
            if let Step::Merge(file) = step {
                Some(file.to_string())
            } else {
                None
            }
        });
        let sets = self.steps.iter().rev().filter_map(|step| match step {
            Step::Set(key, given) => Some(format!("{key}={}", given.value.summary())),
            _ => None,
        });
        files.chain(sets).collect::<Vec<_>>().join(", ")
    }
}

pub(super) fn joined(path: &str, key: &str) -> String {
    if path.is_empty() {
        key.into()
    } else {
        format!("{path}.{key}")
    }
}

/// The variable that `cfg.a[0].b` starts with.
fn root(expression: &Expr) -> Option<&Expr> {
    match expression {
        Expr::Name(_) => Some(expression),
        Expr::Attribute(field) => root(&field.value),
        Expr::Subscript(item) => root(&item.value),
        _ => None,
    }
}

impl<'a> Interpreter<'a> {
    /// The number of the config that `object` is a part of, and the part's key.
    pub fn part_of_config(&self, object: &Object) -> Option<(usize, String)> {
        let Object::Scalar(Value {
            data: Data::Imported(name),
            ..
        }) = object
        else {
            return None;
        };
        self.part_named(name)
    }

    fn part_named(&self, name: &str) -> Option<(usize, String)> {
        let (number, key) = handle_of(name)?;
        matches!(self.trace.as_ref()?.handles.get(number)?, Handle::Config(_))
            .then(|| (number, key.into()))
    }

    fn log(&mut self, config: usize) -> Outcome<&mut Log> {
        let other = self.heap.unsupported();
        if let Handle::Config(log) = &mut self.tracing()?.handles[config] {
            Ok(log)
        } else {
            Err(other)
        }
    }

    fn note(&mut self, config: usize, step: Step) -> Outcome<()> {
        let Log { steps, cell, .. } = self.log(config)?;
        let cell = Object::Cell(*cell);
        let index = Key::Int(steps.len() as i64);
        steps.push(step);
        self.heap
            .make(Data::None)
            .and_then(|marker| self.heap.store(&cell, index, marker))
    }

    /// The steps so far. One that may not have happened has an unknown value.
    fn steps(&mut self, config: usize) -> Outcome<Vec<Step>> {
        let Log {
            mut steps, cell, ..
        } = self.log(config)?.clone();
        self.heap.spend(steps.len())?;
        for (index, step) in steps.iter_mut().enumerate() {
            let marker = self.heap.slot(&Object::Cell(cell), &Key::Int(index as i64));
            let Some(Object::Scalar(
                cause @ Value {
                    data: Data::Unknown(_),
                    ..
                },
            )) = marker
            else {
                continue;
            };
            match step {
                Step::Merge(value) => *value = cause,
                Step::Set(key, _) | Step::Remove(key) => {
                    *step = Step::Set(
                        key.clone(),
                        Given {
                            value: cause,
                            spot: EditSite::Nowhere,
                        },
                    )
                }
                Step::Use { variable, .. } => variable.clear(),
                Step::Trained => {}
            }
        }
        Ok(steps)
    }

    fn new_config(&mut self, library: &'static str, steps: Vec<Step>) -> Outcome<Object> {
        let cell = self.heap.scope();
        self.handle(Handle::Config(Log {
            library,
            steps,
            cell,
        }))
    }

    /// `part.name` or `part[name]`: the plain value that the script gave it, or else a reference.
    pub fn config_part(
        &mut self,
        (config, path): (usize, String),
        name: &Object,
    ) -> Outcome<Object> {
        let key = joined(&path, &self.heap.key(name)?.to_string());
        self.heap.spend(key.len() / 8)?;
        let last = self
            .steps(config)?
            .into_iter()
            .rfind(|step| step.replaces(&key));
        match last {
            Some(Step::Set(own, Given { value, .. }))
                if own == key && value.items().is_none() && value.entries().is_none() =>
            {
                self.heap.make(value.data)
            }
            _ => self
                .heap
                .make(Data::Imported(format!("@{config}.{key}").into())),
        }
    }

    /// A loop over a list in a config passes once, for all of its items.
    pub fn loop_items(&mut self, all: &Object) -> Outcome<Vec<Object>> {
        let Some(part) = self.part_of_config(all) else {
            return self.heap.items(all);
        };
        let each = self.heap.make(Data::Text(EACH.into()))?;
        Ok(vec![self.config_part(part, &each)?])
    }

    /// `part[name] = value`, or without a value `del part[name]`.
    pub fn set_config(
        &mut self,
        (config, path): (usize, String),
        name: &Object,
        value: Option<Object>,
    ) -> Outcome<()> {
        let key = joined(&path, &self.heap.key(name)?.to_string());
        let Some(value) = value else {
            return self.note(config, Step::Remove(key));
        };
        let given = match self.assigned.take() {
            Some(expression) => self.given(expression, &value)?,
            None => Given {
                value: self.heap.freeze(&value, 0)?,
                spot: EditSite::Nowhere,
            },
        };
        self.set_key(config, key, given)
    }

    fn set_key(&mut self, config: usize, key: String, mut given: Given) -> Outcome<()> {
        let is_foreign = |value: &Value| matches!(&value.data, Data::Imported(name) if handle_of(name).is_some_and(|(number, _)| number != config));
        if given.value.search(&is_foreign).is_some() {
            given.value.data = Data::Unknown("it comes from another config".into());
        }
        self.note(config, Step::Set(key, given))
    }

    /// What a call gives that makes a config, changes one or takes one.
    pub fn configuring(
        &mut self,
        call: &'a ExprCall,
        name: &str,
        arguments: &Arguments,
    ) -> Outcome<Option<Object>> {
        let (owner, last) = name.rsplit_once('.').unwrap_or(("", name));
        if let Some(part) = self.part_named(owner) {
            return self.config_method(call, part, last, arguments).map(Some);
        }
        let first = arguments
            .positional
            .first()
            .map(|first| self.heap.freeze(first, 0))
            .transpose()?;
        let prefixed = |prefix: &str| {
            first.clone().map(|name| match &name.data {
                Data::Text(text) => Value {
                    data: Data::Text(format!("{prefix}{text}").into()),
                    ..name
                },
                _ => name,
            })
        };
        let trainer = match handle_of(owner)
            .and_then(|(number, _)| self.trace.as_ref()?.handles.get(number))
        {
            Some(Handle::Trainer(configured)) => Some(configured.clone()),
            _ => None,
        };
        let mut libraries = self.tracing()?.libraries.iter();
        let known =
            libraries.find_map(|library| Some((library.name, library.result_of(owner, last)?)));
        let object = match (last, trainer) {
            ("train", Some(configured)) => self.record(Event::Configured(Configured {
                call: call.range().into(),
                ..configured
            })),
            _ if let Some((library, Gives::DefaultConfig)) = known => {
                self.new_config(library, Vec::new())
            }
            _ if let Some((library, Gives::ConfigUnder(prefix))) = known => {
                self.new_config(library, Vec::from_iter(prefixed(prefix).map(Step::Merge)))
            }
            _ if let Some((_, Gives::PathUnder(prefix))) = known
                && let Some(path) = prefixed(prefix) =>
            {
                Ok(Object::Scalar(path))
            }
            ("deepcopy", _)
                if let Some(part) = arguments
                    .positional
                    .first()
                    .and_then(|first| self.part_of_config(first)) =>
            {
                self.config_method(call, part, "clone", arguments)
            }
            ("register_coco_instances" | "register_lvis_instances", _) => {
                return self.register(arguments).map(|()| None);
            }
            _ if is_harmless(last) => return Ok(None),
            _ => return self.hand_on(call, last, arguments),
        };
        object.map(Some)
    }

    fn register(&mut self, arguments: &Arguments) -> Outcome<()> {
        let mut text = |position, name| {
            let object = arguments
                .positional
                .get(position)
                .or(arguments.named.get(&Key::from(name)))?;
            Some(
                self.heap
                    .freeze(object, 0)
                    .ok()?
                    .node()
                    .as_text()
                    .ok()?
                    .to_owned(),
            )
        };
        let entry = text(0, "name").zip(text(2, "json_file"));
        let count = self.tracing()?.registered.len();
        self.heap.spend(count)?;
        Arc::make_mut(&mut self.tracing()?.registered).extend(entry);
        Ok(())
    }

    /// A call of other code with a config, or a part of one. Whatever takes it whole may be a trainer.
    fn hand_on(
        &mut self,
        call: &'a ExprCall,
        callee: &str,
        arguments: &Arguments,
    ) -> Outcome<Option<Object>> {
        let expressions = call
            .arguments
            .args
            .iter()
            .chain(call.arguments.keywords.iter().map(|keyword| &keyword.value));
        let given = arguments
            .positional
            .iter()
            .chain(arguments.named.values())
            .zip(expressions);
        let parts: Vec<_> = given
            .filter_map(|(object, expression)| Some((self.part_of_config(object)?, expression)))
            .collect();
        for ((config, _), expression) in &parts {
            self.note_use(*config, expression)?;
        }
        let Some(&((config, _), _)) = parts.iter().find(|((_, key), _)| key.is_empty()) else {
            return Ok(None);
        };
        let library = self.log(config)?.library;
        let registered = self.tracing()?.registered.clone();
        let configured = Configured {
            library,
            call: call.range().into(),
            steps: self.steps(config)?,
            registered,
        };
        if callee.contains("Trainer") || matches!(callee, "from_cfg" | "train_detector") {
            self.note(config, Step::Trained)?;
        }
        match callee {
            "train_detector" => self.record(Event::Configured(configured)),
            _ => self.handle(Handle::Trainer(configured)),
        }
        .map(Some)
    }

    fn note_use(&mut self, config: usize, expression: &'a Expr) -> Outcome<()> {
        let Some(root @ Expr::Name(name)) = root(expression) else {
            return Ok(());
        };
        let whole = self.evaluate(root)?;
        let statement = self.tracing()?.statement.start;
        if self.part_of_config(&whole) != Some((config, String::new())) {
            return Ok(());
        }
        self.note(
            config,
            Step::Use {
                statement,
                variable: name.id.to_string(),
            },
        )
    }

    fn config_method(
        &mut self,
        call: &'a ExprCall,
        (config, path): (usize, String),
        method: &str,
        arguments: &Arguments,
    ) -> Outcome<Object> {
        let first = arguments
            .positional
            .first()
            .map(|first| self.heap.freeze(first, 0))
            .transpose()?;
        let mut sets = Vec::new();
        match (method, first) {
            ("clone" | "copy", _) if path.is_empty() => {
                // What was done before the copy belongs to the original too.
                let steps = self
                    .steps(config)?
                    .into_iter()
                    .chain([Step::Trained])
                    .collect();
                return self
                    .log(config)
                    .map(|log| log.library)
                    .and_then(|library| self.new_config(library, steps));
            }
            ("clone" | "copy" | "deepcopy", _) => {
                return self
                    .heap
                    .make(Data::Imported(format!("@{config}.{path}").into()));
            }
            ("freeze", _) => self.note_use(config, &call.func)?,
            ("merge_from_file", Some(file)) => self.note(config, Step::Merge(file))?,
            (
                "pop",
                Some(Value {
                    data: Data::Text(key),
                    ..
                }),
            ) => self.note(config, Step::Remove(joined(&path, &key)))?,
            (
                "merge_from_list",
                Some(Value {
                    data: Data::Sequence(Shape::List | Shape::Tuple, items),
                    ..
                }),
            ) => {
                sets = listed_pairs(&path, &items);
            }
            ("update" | "merge_from_dict", _)
                if let Ok(pairs) = self.heap.given_pairs(arguments) =>
            {
                for (key, object) in pairs {
                    flatten(
                        joined(&path, &key.to_string()),
                        self.heap.freeze(&object, 0)?,
                        &mut sets,
                    );
                }
            }
            _ if READING.contains(&method) => {}
            _ => {
                let cause = self.doubtful(&format!(
                    "`{method}()` changes it in a way that cannot be followed"
                ));
                if path.is_empty() {
                    self.note(config, Step::Merge(cause))?;
                } else {
                    sets.push((path, cause));
                }
            }
        }
        for (key, value) in sets {
            self.set_key(
                config,
                key,
                Given {
                    value,
                    spot: EditSite::Nowhere,
                },
            )?;
        }
        Err(self
            .heap
            .unknown(format!("it comes from a call of `{method}()`")))
    }
}

/// The keys and values in the argument of `merge_from_list`. A value that is text is read as Python, if it is Python.
fn listed_pairs(path: &str, items: &[Value]) -> Vec<(String, Value)> {
    let mut pairs = Vec::new();
    for [key, value] in items.as_chunks().0 {
        let Ok(key) = key.node().as_text() else {
            continue;
        };
        let value = match value.node().as_text().map(Value::parse) {
            Ok(Ok(parsed)) => parsed.moved(&value.origin),
            _ => value.clone(),
        };
        pairs.push((joined(path, key), value));
    }
    pairs
}

/// A ConfigDict updates the dicts inside it too.
fn flatten(key: String, value: Value, sets: &mut Vec<(String, Value)>) {
    match value.entries() {
        Some(entries) => entries
            .iter()
            .for_each(|(name, value)| flatten(format!("{key}.{name}"), value.clone(), sets)),
        None => sets.push((key, value)),
    }
}

impl Step {
    /// Whether it may give `key`, or something within it, a value.
    pub fn replaces(&self, key: &str) -> bool {
        let overlaps = |own: &str| {
            own.split('.')
                .zip(key.split('.'))
                .all(|(own, step)| own == step || own == EACH)
        };
        match self {
            Self::Merge(_) => true,
            Self::Set(own, _) | Self::Remove(own) => overlaps(own),
            Self::Use { .. } | Self::Trained => false,
        }
    }
}
