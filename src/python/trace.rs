//! Follows a script without running it, and notes each command that it gives and each training that it starts.

use std::collections::HashSet;

use indexmap::IndexMap;
use ruff_python_ast::{Expr, ExprCall, FStringPart, InterpolatedStringElement, Operator, Stmt};
use ruff_text_size::Ranged;

use super::builtins::Arguments;
use super::configured::{Configured, Log, Registered};
use super::edit_sites::{EditSite, Given, Variables, part_sweeps};
use super::heap::{Object, Outcome, Stop};
use super::interpreter::{Body, Interpreter, refusal};
use super::library::Library;
use super::script::{Field, Magic, MagicKind, Script};
use super::text;
use crate::config::{Data, Entries, Span, Value};
use crate::error::{Error, Result};
use crate::shell::{ELSEWHERE, UNKNOWN};

/// Top-level statements that may each use up the interpreter's steps, as loops over pixels do.
const MOST_ENDLESS: usize = 4;
/// Commands and runs in one script.
const MOST_EVENTS: usize = 10_000;

/// Something that a script does. Events are listed in the order in which they happen.
pub enum Event {
    /// With what Python fills in: its span, its text, and where that comes from.
    Magic(MagicKind, Span, Vec<(Span, String, Option<Given>)>),
    Keywords(Keywords),
    Configured(Configured),
}

/// `YOLO(...).train(...)`, or YOLOv5's `train.run(...)`.
#[derive(Clone)]
pub struct Keywords {
    /// The model's class, or the script's path.
    pub callee: String,
    pub call: Span,
    pub entries: IndexMap<String, Given>,
    /// What the same model's earlier runs were given.
    pub earlier: Entries,
    /// What was done to the model before, and not followed.
    pub changes: Vec<Value>,
    /// What keeps the keywords from being known at all.
    pub unknown: Option<Value>,
}

/// What a call that is followed gives. Python sees it as an import called `@` and its number.
pub(super) enum Handle {
    Model(Model),
    Config(Log),
    Trainer(Configured),
}

#[derive(Clone, Default)]
pub(super) struct Model {
    class: String,
    entries: IndexMap<String, Given>,
    earlier: Entries,
    pub changes: Vec<Value>,
}

impl Model {
    /// Notes what a run of this model was given.
    fn remember(&mut self, run: &Keywords) {
        for (key, Given { value, .. }) in &run.entries {
            self.earlier.insert(key.as_str().into(), value.clone());
            // In every release, a trained model keeps these for its next run.
            if matches!(key.as_str(), "imgsz" | "data") {
                let kept = Given {
                    value: value.clone(),
                    spot: EditSite::Keyword,
                };
                self.entries.insert(key.clone(), kept);
            }
        }
    }
}

pub(super) struct Trace<'a> {
    script: &'a Script,
    pub libraries: &'a [Library],
    pub variables: Variables<'a>,
    pub handles: Vec<Handle>,
    pub events: Vec<Event>,
    pub registered: Registered,
    /// The innermost one in progress.
    pub statement: Span,
}

/// The number of the handle that `name` starts with, and the dotted path below it.
pub(super) fn handle_of(name: &str) -> Option<(usize, &str)> {
    let (number, path) = name.split_once('.').unwrap_or((name, ""));
    Some((number.strip_prefix('@')?.parse().ok()?, path))
}

impl Script {
    /// What it does, and the first thing that kept a part of it from being followed.
    pub fn events(&self, libraries: &[Library]) -> Result<(Vec<Event>, Option<Error>)> {
        let mut interpreter = Interpreter::new(&self.code, None);
        let variables = Variables::of(self);
        let mut fault = self.fault.clone();
        interpreter.trace = Some(Trace {
            script: self,
            libraries,
            variables,
            handles: Vec::new(),
            events: Vec::new(),
            registered: Registered::default(),
            statement: 0..0,
        });
        let mut endless = 0;
        for statement in &self.body {
            let mark = interpreter.heap.mark();
            let Err(stop) = interpreter.block(std::slice::from_ref(statement)) else {
                continue;
            };
            let error = refusal(stop);
            endless += usize::from(interpreter.heap.rest());
            if endless > MOST_ENDLESS {
                return Err(error);
            }
            let cause = interpreter
                .doubtful("the code that sets it could not be followed")
                .moved(&crate::config::Origin::literal(
                    &self.code,
                    statement.range().into(),
                ));
            interpreter.heap.doubt(mark, &cause).map_err(refusal)?;
            fault.get_or_insert(error);
        }
        // Fire, click or another module may call the function that trains.
        let trains = |trace: &Trace| {
            trace
                .events
                .iter()
                .any(|event| !matches!(event, Event::Magic(..)))
        };
        if !interpreter.trace.as_ref().is_some_and(trains) {
            interpreter.call_every_function();
        }
        let mut events = interpreter
            .trace
            .map(|trace| trace.events)
            .unwrap_or_default();
        // A loop that cannot be followed is passed twice.
        let mut seen = HashSet::new();
        events.retain(|event| {
            event
                .fingerprint()
                .is_none_or(|fingerprint| seen.insert(fingerprint))
        });
        part_sweeps(events.iter_mut().flat_map(Event::givens).collect());
        Ok((events, fault))
    }
}

impl Event {
    fn givens(&mut self) -> Vec<(&str, &mut Given)> {
        match self {
            Self::Magic(_, _, fields) => fields
                .iter_mut()
                .filter_map(|(_, _, given)| Some(("", given.as_mut()?)))
                .collect(),
            Self::Keywords(keywords) => keywords
                .entries
                .iter_mut()
                .map(|(key, given)| (key.as_str(), given))
                .collect(),
            Self::Configured(configured) => configured.givens(),
        }
    }

    /// Equal for two events that are the same call with the same values.
    fn fingerprint(&self) -> Option<(Span, String)> {
        match self {
            Self::Magic(MagicKind::Line, span, fields) => Some((
                span.clone(),
                fields
                    .iter()
                    .map(|(_, text, _)| format!("{text}\n"))
                    .collect(),
            )),
            Self::Magic(..) => None,
            Self::Keywords(keywords) => Some((keywords.call.clone(), keywords.summary())),
            Self::Configured(configured) => Some((configured.call.clone(), configured.summary())),
        }
    }
}

impl Keywords {
    pub fn summary(&self) -> String {
        let shown = |value: &Value| {
            value
                .node()
                .as_text()
                .map_or_else(|_| value.to_string(), String::from)
        };
        let entries = self
            .entries
            .iter()
            .map(|(key, given)| format!("{key}={}", shown(&given.value)));
        format!("train({})", entries.collect::<Vec<_>>().join(", "))
    }
}

impl<'a> Interpreter<'a> {
    pub fn tracing(&mut self) -> Outcome<&mut Trace<'a>> {
        let untraced = self.heap.unsupported();
        self.trace.as_mut().ok_or(untraced)
    }

    pub fn record(&mut self, event: Event) -> Outcome<Object> {
        if self.tracing()?.events.len() >= MOST_EVENTS {
            return Err(self.heap.refuse(
                format!("It starts over {MOST_EVENTS} commands"),
                "Give the one that trains",
            ));
        }
        self.tracing()?.events.push(event);
        Err(self.heap.unknown("it comes from training"))
    }

    pub fn handle(&mut self, handle: Handle) -> Outcome<Object> {
        let handles = &mut self.tracing()?.handles;
        handles.push(handle);
        let name = format!("@{}", handles.len() - 1);
        self.heap.make(Data::Imported(name.into()))
    }

    /// The magic that this statement stands in for.
    pub fn magic_at(&self, statement: &Stmt) -> Option<&'a Magic> {
        self.trace
            .as_ref()?
            .script
            .magics
            .get(&statement.start().into())
    }

    pub fn magic(&mut self, magic: &'a Magic) -> Outcome<()> {
        self.heap.spend(magic.span.len())?;
        let mut fields = Vec::new();
        for (span, field) in &magic.fields {
            let (text, given) = match field {
                Field::Escaped(letter) => (Some(letter.to_string()), None),
                Field::Python(None) => (None, None),
                Field::Python(Some(expression)) => {
                    let given = self
                        .evaluate(expression)
                        .and_then(|object| self.given(expression, &object))?;
                    (text::formatted(&given.value, ""), Some(given))
                }
            };
            self.heap.spend(text.as_ref().map_or(0, String::len))?;
            fields.push((span.clone(), text.unwrap_or_else(|| UNKNOWN.into()), given));
        }
        self.record(Event::Magic(magic.kind.clone(), magic.span.clone(), fields))
            .map(drop)
    }

    pub fn given(&mut self, expression: &'a Expr, object: &Object) -> Outcome<Given> {
        let value = self.heap.freeze(object, 0)?;
        Ok(self.tracing()?.variables.given(expression, value))
    }

    /// Methods and decorated functions are not followed where they are called, but one of them may train.
    pub fn keep_functions(&mut self, body: &'a [Stmt]) -> Outcome<()> {
        if self.trace.is_none() {
            return Ok(());
        }
        for function in body.iter().filter_map(Stmt::as_function_def_stmt) {
            self.define(Some(&function.parameters), Body::Block(&function.body))?;
        }
        Ok(())
    }

    fn call_every_function(&mut self) {
        for index in 0..self.functions.len() {
            let Some(parameters) = self.functions[index].parameters else {
                continue;
            };
            let origin =
                crate::config::Origin::literal(&self.heap.here.source, parameters.range().into());
            let unknown = Value {
                data: Data::Unknown("nothing here calls the function that takes it".into()),
                origin,
            };
            let names = parameters
                .iter_non_variadic_params()
                .map(|parameter| parameter.name().as_str().into());
            let named = names
                .map(|name| (name, Object::Scalar(unknown.clone())))
                .collect();
            let mark = self.heap.mark();
            let _ = self.invoke(
                index,
                Arguments {
                    positional: Vec::new(),
                    named,
                },
            );
            // The order of the calls is not known, so none may rely on another.
            let _ = self.heap.doubt(mark, &unknown);
        }
    }

    /// What a call of `name` gives, if it is one of those that are followed.
    pub fn traced(
        &mut self,
        call: &'a ExprCall,
        name: &str,
        callee: &Object,
        arguments: &Outcome<Arguments>,
    ) -> Outcome<Option<Object>> {
        self.note_model_call(call, name, arguments)?;
        let (owner, last) = name.rsplit_once('.').unwrap_or(("", name));
        let handle = handle_of(owner)
            .filter(|(_, path)| path.is_empty())
            .map(|(number, _)| number);
        let model = match handle.and_then(|number| self.trace.as_ref()?.handles.get(number)) {
            Some(Handle::Model(model)) => Some(model.clone()),
            _ => None,
        };
        let libraries = self.tracing()?.libraries;
        let model_classes = || {
            libraries
                .iter()
                .flat_map(|library| library.model_classes)
                .copied()
        };
        let has_keyword = |key| call.arguments.find_keyword(key).is_some();
        let object = match (model, last, arguments) {
            (Some(mut model), "train", _) => {
                let outcome = self.train(call, model.clone(), arguments);
                if let Some(Event::Keywords(run)) = self.tracing()?.events.last() {
                    model.remember(run);
                }
                self.heap.spend(model.earlier.len())?;
                self.tracing()?.handles[handle.unwrap_or_default()] = Handle::Model(model);
                outcome
            }
            (Some(mut model), "load", Ok(arguments)) => {
                let weights = self.first(call, arguments, "weights")?;
                model
                    .entries
                    .extend(weights.map(|weights| ("pretrained".into(), weights)));
                self.tracing()?.handles[handle.unwrap_or_default()] = Handle::Model(model);
                Ok(callee.clone())
            }
            (Some(_), "to" | "cuda" | "reset_weights", _) => Ok(callee.clone()),
            (None, class, Ok(arguments)) if model_classes().any(|known| known == class) => {
                self.new_model(call, class, arguments)
            }
            (None, "train", _)
                if handle.is_none()
                    && (has_keyword("data") || has_keyword("imgsz"))
                    && let Some(class) = model_classes().next() =>
            {
                let model = self.unknown_model(class, owner);
                self.train(call, model, arguments)
            }
            (None, "run", _) if owner == "train" || owner.ends_with(".train") => self.train(
                call,
                Model {
                    class: owner.replace('.', "/") + ".py",
                    ..Model::default()
                },
                arguments,
            ),
            (None, "Path", Ok(Arguments { positional, .. })) if let [path] = &positional[..] => {
                Ok(path.clone())
            }
            (None, _, Ok(arguments)) => return self.configuring(call, name, arguments),
            _ => return Ok(None),
        };
        object.map(Some)
    }

    /// `Class(file, task=...)`.
    fn new_model(
        &mut self,
        call: &'a ExprCall,
        class: &str,
        arguments: &Arguments,
    ) -> Outcome<Object> {
        let mut entries = IndexMap::new();
        if let Some(file) = self.first(call, arguments, "model")? {
            entries.insert("model".into(), file);
        }
        entries.extend(self.keywords(call, arguments)?.shift_remove_entry("task"));
        self.handle(Handle::Model(Model {
            class: class.into(),
            entries,
            ..Model::default()
        }))
    }

    /// Stands for a model that is trained under the name `variable`, and was made elsewhere.
    fn unknown_model(&mut self, class: &str, variable: &str) -> Model {
        let why = Data::Unknown(format!("nothing here says what `{variable}` is").into());
        let file = Given {
            value: self.heap.value(why),
            spot: EditSite::Keyword,
        };
        Model {
            class: class.into(),
            entries: IndexMap::from([("model".into(), file)]),
            ..Model::default()
        }
    }

    /// The first argument, which may come by name.
    pub fn first(
        &mut self,
        call: &'a ExprCall,
        arguments: &Arguments,
        name: &str,
    ) -> Outcome<Option<Given>> {
        let object = arguments
            .positional
            .first()
            .or(arguments.named.get(&crate::config::Key::from(name)));
        let expression = call.arguments.find_argument_value(name, 0);
        object
            .zip(expression)
            .map(|(object, expression)| self.given(expression, object))
            .transpose()
    }

    fn keywords(
        &mut self,
        call: &'a ExprCall,
        arguments: &Arguments,
    ) -> Outcome<IndexMap<String, Given>> {
        let mut entries = IndexMap::new();
        for keyword in &call.arguments.keywords {
            if let Some(name) = &keyword.arg {
                let Some(object) = arguments
                    .named
                    .get(&crate::config::Key::from(name.as_str()))
                else {
                    continue;
                };
                entries.insert(name.to_string(), self.given(&keyword.value, object)?);
                continue;
            }
            let dict = self
                .evaluate(&keyword.value)
                .and_then(|dict| self.heap.freeze(&dict, 0))?;
            for (key, value) in dict.entries().into_iter().flatten() {
                let key = key.to_string();
                let given =
                    self.tracing()?
                        .variables
                        .spread(&keyword.value, &dict, &key, value.clone());
                entries.insert(key, given);
            }
        }
        Ok(entries)
    }

    fn train(
        &mut self,
        call: &'a ExprCall,
        Model {
            class: callee,
            mut entries,
            earlier,
            changes,
        }: Model,
        arguments: &Outcome<Arguments>,
    ) -> Outcome<Object> {
        let mut unknown = None;
        match arguments {
            Ok(arguments) => {
                if !callee.ends_with(".py") && !call.arguments.args.is_empty() {
                    entries.extend(
                        self.first(call, arguments, "trainer")?
                            .map(|trainer| ("trainer".into(), trainer)),
                    );
                }
                entries.extend(self.keywords(call, arguments)?);
            }
            Err(Stop::Unknown(cause)) => unknown = Some(cause.clone()),
            Err(Stop::Refused(error)) => return Err(Stop::Refused(error.clone())),
        }
        self.record(Event::Keywords(Keywords {
            callee,
            call: call.range().into(),
            entries,
            earlier,
            changes,
            unknown,
        }))
    }

    /// A path whose folder is unknown still names its file, and a model goes by that name.
    pub fn path_end(&mut self, expression: &Expr) -> Option<Outcome<Object>> {
        let literal = |expression: &Expr| {
            Some(
                expression
                    .as_string_literal_expr()?
                    .value
                    .to_str()
                    .to_owned(),
            )
        };
        let from_slash = |text: &str| Some(text[text.find(['/', '\\'])?..].to_owned());
        let end = match expression {
            Expr::BinOp(sum) if sum.op == Operator::Div => format!("/{}", literal(&sum.right)?),
            Expr::BinOp(sum) if sum.op == Operator::Add => from_slash(&literal(&sum.right)?)?,
            Expr::Call(call)
                if call
                    .func
                    .as_attribute_expr()
                    .is_some_and(|function| function.attr.as_str() == "join") =>
            {
                format!("/{}", literal(call.arguments.args.get(1..)?.last()?)?)
            }
            Expr::FString(string) => match string.value.iter().last()? {
                FStringPart::Literal(literal) => from_slash(&literal.value)?,
                FStringPart::FString(part) => match part.elements.last()? {
                    InterpolatedStringElement::Literal(literal) => from_slash(&literal.value)?,
                    InterpolatedStringElement::Interpolation(_) => return None,
                },
            },
            _ => return None,
        };
        Some(
            self.heap
                .make(Data::Text(format!("{ELSEWHERE}{end}").into())),
        )
    }
}
