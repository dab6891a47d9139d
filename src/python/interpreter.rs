//! Runs statements. Where a condition is unknown, every branch runs and what it wrote becomes unknown.

use std::collections::HashMap;
use std::sync::Arc;

use ruff_python_ast::{
    ExceptHandler, Expr, Parameters, Stmt, StmtGlobal, StmtIf, StmtImportFrom, StmtNonlocal,
};
use ruff_text_size::Ranged;

use super::heap::{Flavour, Heap, Object, Outcome, Slots, Stop, settled};
use super::program::{base_assignment, module_name};
use super::trace::Trace;
use crate::config::{Data, Entries, Key, Origin, OriginKind, Source, Value};
use crate::error::{Error, Result};

/// Expressions, blocks and calls in progress. It keeps an unoptimised build within a 2 MiB stack.
const DEEPEST_EVALUATION: usize = 150;

/// What MMEngine hands to a config before it runs it.
#[derive(Clone)]
pub struct Inheritance {
    /// The bases' names together, which the file sees as `_base_`.
    pub base: Value,
    /// The names of each module that is imported under `with read_base():`.
    pub modules: HashMap<String, Value>,
}

pub(super) enum Body<'a> {
    Block(&'a [Stmt]),
    Lambda(&'a Expr),
}

pub(super) struct Function<'a> {
    pub parameters: Option<&'a Parameters>,
    pub defaults: Slots,
    pub body: Body<'a>,
    pub scopes: Vec<usize>,
}

pub(super) enum Flow {
    Next,
    Break,
    Continue,
    Return(Object),
}

/// The state of one call, or of the module.
#[derive(Default)]
pub(super) struct Frame<'a> {
    /// The module's first, the innermost last.
    pub scopes: Vec<usize>,
    /// Names declared `global` or `nonlocal`.
    outer: Vec<&'a str>,
    /// Since when, and why, the loop or the call may have been left already.
    left_loop: Option<(usize, Value)>,
    pub returned: Option<(usize, Value)>,
}

pub(super) struct Interpreter<'a> {
    pub heap: Heap,
    pub frame: Frame<'a>,
    pub functions: Vec<std::rc::Rc<Function<'a>>>,
    pub inheritance: Option<&'a Inheritance>,
    /// For a script, as opposed to a config.
    pub trace: Option<Trace<'a>>,
    /// The right side of the plain assignment in progress.
    pub assigned: Option<&'a Expr>,
    depth: usize,
}

impl Inheritance {
    pub fn none(source: &Arc<Source>) -> Self {
        Self {
            base: Value::dict(Entries::new(), Origin::file(source)),
            modules: HashMap::new(),
        }
    }
}

impl Frame<'_> {
    pub fn within(scopes: Vec<usize>) -> Self {
        Self {
            scopes,
            ..Self::default()
        }
    }
}

impl<'a> Interpreter<'a> {
    pub fn new(source: &Arc<Source>, inheritance: Option<&'a Inheritance>) -> Self {
        let mut heap = Heap::new(Origin::file(source));
        let frame = Frame::within(vec![heap.scope()]);
        Self {
            heap,
            frame,
            functions: Vec::new(),
            inheritance,
            trace: None,
            assigned: None,
            depth: 0,
        }
    }

    pub fn on_command_line(mut self) -> Self {
        self.heap.here.kind = OriginKind::CommandLine;
        self
    }

    /// The file's names, and `_base_` as the file left it.
    pub fn run(mut self, body: &'a [Stmt]) -> Result<(Value, Value)> {
        let untouched = Inheritance::none(&self.heap.here.source).base;
        let untouched = self
            .inheritance
            .map_or(untouched, |inheritance| inheritance.base.clone());
        let names = Object::Cell(self.frame.scopes[0]);
        let own = self
            .block(body)
            .and_then(|_| self.heap.freeze(&names, 0))
            .map_err(refusal)?;
        let base = self
            .heap
            .base
            .clone()
            .map_or(Ok(untouched), |base| self.heap.freeze(&base, 0));
        Ok((own, base.map_err(refusal)?))
    }

    pub fn value_of(&mut self, expression: &'a Expr) -> Result<Value> {
        self.evaluate(expression)
            .and_then(|object| self.heap.freeze(&object, 0))
            .map_err(refusal)
    }

    /// `_base_` is copied into the heap on first use, which most configs never make.
    pub fn base(&mut self) -> Outcome<Option<Object>> {
        if let (None, Some(inheritance)) = (&self.heap.base, self.inheritance) {
            self.heap.base = Some(self.heap.thaw(&inheritance.base, Flavour::Config)?);
        }
        Ok(self.heap.base.clone())
    }

    /// Runs `work` with `node` as the origin of what it makes.
    pub fn at<T>(
        &mut self,
        node: impl Ranged,
        kind: OriginKind,
        work: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        let before = (self.heap.here.range, self.heap.here.kind);
        self.heap.here.range = node.range();
        if before.1 != OriginKind::CommandLine {
            self.heap.here.kind = kind;
        }
        self.heap.spend(1)?;
        if self.depth >= DEEPEST_EVALUATION {
            let cause = format!("Expressions and calls nest over {DEEPEST_EVALUATION} deep");
            return Err(self.heap.refuse(cause, "Write the computed value out"));
        }
        self.depth += 1;
        let outcome = work(self);
        self.depth -= 1;
        (self.heap.here.range, self.heap.here.kind) = before;
        outcome
    }

    pub fn block(&mut self, body: &'a [Stmt]) -> Outcome<Flow> {
        for statement in body {
            let enter = |this: &mut Self, span| {
                this.trace
                    .as_mut()
                    .map(|trace| std::mem::replace(&mut trace.statement, span))
            };
            let outer = enter(self, statement.range().into());
            let outcome = self.at(statement, OriginKind::Computed, |this| {
                this.statement(statement)
            });
            enter(self, outer.unwrap_or_default());
            match outcome {
                // What it would have changed is unknown already.
                Ok(Flow::Next) | Err(Stop::Unknown(_)) => {}
                other => return other,
            }
        }
        Ok(Flow::Next)
    }

    fn statement(&mut self, statement: &'a Stmt) -> Outcome<Flow> {
        match statement {
            Stmt::If(branches) => return self.branch(branches),
            Stmt::For(repeat) => {
                return self.repeat(
                    Some(&repeat.target),
                    &repeat.iter,
                    &repeat.body,
                    &repeat.orelse,
                );
            }
            Stmt::While(repeat) => {
                return self.repeat(None, &repeat.test, &repeat.body, &repeat.orelse);
            }
            Stmt::With(block) => {
                for item in &block.items {
                    let context = self.evaluate(&item.context_expr)?;
                    item.optional_vars
                        .as_ref()
                        .map_or(Ok(()), |target| self.assign(target, context))?;
                }
                return self.block(&block.body);
            }
            Stmt::Try(attempt) => {
                let mut flow = self.block(&attempt.body)?;
                if let Flow::Next = flow {
                    flow = self.block(&attempt.orelse)?;
                }
                for ExceptHandler::ExceptHandler(handler) in &attempt.handlers {
                    self.perhaps(
                        &handler.body,
                        &self.doubtful("it depends on whether an exception is raised"),
                    )?;
                }
                return self
                    .block(&attempt.finalbody)
                    .map(|last| if let Flow::Next = last { flow } else { last });
            }
            Stmt::Match(choice) => {
                for case in &choice.cases {
                    self.perhaps(&case.body, &self.doubtful("it is set under `match`"))?;
                }
            }
            Stmt::Break(_) => return Ok(Flow::Break),
            Stmt::Continue(_) => return Ok(Flow::Continue),
            Stmt::Return(result) => {
                let Some(value) = &result.value else {
                    return self.heap.make(Data::None).map(Flow::Return);
                };
                return self.evaluate(value).map(Flow::Return);
            }
            _ => self.simple(statement)?,
        }
        Ok(Flow::Next)
    }

    fn simple(&mut self, statement: &'a Stmt) -> Outcome<()> {
        match statement {
            Stmt::Assign(_)
                if self.inheritance.is_some() && base_assignment(statement).is_some() => {}
            Stmt::Assign(assignment) => {
                let value = self.evaluate(&assignment.value)?;
                let is_plain = matches!(
                    assignment.targets[..],
                    [Expr::Attribute(_) | Expr::Subscript(_)]
                );
                self.assigned = is_plain.then_some(&assignment.value);
                let outcome = assignment
                    .targets
                    .iter()
                    .try_for_each(|target| self.assign(target, value.clone()));
                self.assigned = None;
                outcome?;
            }
            Stmt::AnnAssign(assignment) if let Some(value) = &assignment.value => {
                self.evaluate(value)
                    .and_then(|value| self.assign(&assignment.target, value))?;
            }
            Stmt::AugAssign(assignment) => {
                let left = self.evaluate(&assignment.target)?;
                let right = self.evaluate(&assignment.value)?;
                let result = settled(self.heap.in_place(assignment.op, &left, &right))?;
                self.assign(&assignment.target, result)?;
            }
            Stmt::Delete(deletion) => deletion
                .targets
                .iter()
                .try_for_each(|target| self.write(target, None))?,
            Stmt::Expr(_) if let Some(magic) = self.magic_at(statement) => self.magic(magic)?,
            Stmt::Expr(line) => match &*line.value {
                Expr::Call(call) => {
                    drop(self.at(call, OriginKind::Computed, |this| this.call(call, true))?)
                }
                other => drop(self.evaluate(other)?),
            },
            Stmt::Import(import) => {
                for alias in &import.names {
                    let package = alias.name.split('.').next().unwrap_or_default();
                    let module = if alias.asname.is_some() {
                        alias.name.as_str()
                    } else {
                        package
                    };
                    let module = self.heap.make(Data::Imported(module.into()))?;
                    self.bind(
                        alias.asname.as_ref().map_or(package, |name| name.as_str()),
                        module,
                    )?;
                }
            }
            Stmt::ImportFrom(import) => self.import_from(import)?,
            Stmt::FunctionDef(function) => {
                let object = if function.decorator_list.is_empty() {
                    self.define(Some(&function.parameters), Body::Block(&function.body))?
                } else {
                    self.keep_functions(std::slice::from_ref(statement))?;
                    Object::Scalar(self.doubtful("it comes from a decorated function"))
                };
                self.bind(&function.name, object)?;
            }
            Stmt::ClassDef(class) => {
                self.keep_functions(&class.body)?;
                let object = self.heap.make(Data::Imported(class.name.as_str().into()))?;
                self.bind(&class.name, object)?;
            }
            Stmt::Global(StmtGlobal { names, .. }) | Stmt::Nonlocal(StmtNonlocal { names, .. }) => {
                self.heap.spend(names.len())?;
                self.frame
                    .outer
                    .extend(names.iter().map(|name| name.as_str()));
            }
            _ => {}
        }
        Ok(())
    }

    fn import_from(&mut self, import: &StmtImportFrom) -> Outcome<()> {
        let module = module_name(import);
        let base = self
            .inheritance
            .and_then(|inheritance| inheritance.modules.get(&module)?.entries());
        for alias in &import.names {
            let name = alias.name.as_str();
            if name == "*" {
                for (key, value) in base.into_iter().flatten() {
                    let object = self.heap.thaw(value, Flavour::Config)?;
                    self.bind(&key.to_string(), object)?;
                }
                continue;
            }
            let object = match base.map(|names| names.get(&Key::from(name))) {
                Some(Some(value)) => self.heap.thaw(value, Flavour::Config)?,
                Some(None) => {
                    Object::Scalar(self.doubtful(&format!("`{module}` does not set `{name}`")))
                }
                None => self
                    .heap
                    .make(Data::Imported(format!("{module}.{name}").into()))?,
            };
            self.bind(alias.asname.as_ref().unwrap_or(&alias.name), object)?;
        }
        Ok(())
    }

    pub fn bind(&mut self, name: &str, value: Object) -> Outcome<()> {
        let key = Key::from(name);
        let scopes = &self.frame.scopes;
        let holds = |scope: &&usize| self.heap.slot(&Object::Cell(**scope), &key).is_some();
        let scope = if self.frame.outer.contains(&name) {
            scopes.iter().rev().find(holds).unwrap_or(&scopes[0])
        } else {
            &scopes[scopes.len() - 1]
        };
        self.heap.spend(self.frame.outer.len())?;
        self.heap.store(&Object::Cell(*scope), key, value)
    }

    pub fn doubtful(&self, why: &str) -> Value {
        self.heap.value(Data::Unknown(why.into()))
    }

    /// The condition's truth, or else the unknown value for what is set under it.
    pub fn condition(&mut self, test: &'a Expr) -> Outcome<Result<bool, Value>> {
        let object = self.evaluate(test)?;
        self.at(test, OriginKind::Computed, |this| {
            match this.heap.truth(&object) {
                Err(Stop::Unknown(_)) => Ok(Err(
                    this.doubtful("it depends on a condition that is unknown")
                )),
                truth => truth.map(Ok),
            }
        })
    }

    fn branch(&mut self, branches: &'a StmtIf) -> Outcome<Flow> {
        let others = branches
            .elif_else_clauses
            .iter()
            .map(|clause| (clause.test.as_ref(), &clause.body));
        let mut doubt = None;
        for (test, body) in [(Some(&*branches.test), &branches.body)]
            .into_iter()
            .chain(others)
        {
            match (
                test.map_or(Ok(Ok(true)), |test| self.condition(test))?,
                &doubt,
            ) {
                (Ok(false), _) => {}
                (Ok(true), None) => return self.block(body),
                (Ok(true), Some(cause)) => return self.perhaps(body, cause).map(|()| Flow::Next),
                (Err(cause), _) => self.perhaps(body, doubt.insert(cause))?,
            }
        }
        Ok(Flow::Next)
    }

    /// Runs a block that may or may not run.
    fn perhaps(&mut self, body: &'a [Stmt], cause: &Value) -> Outcome<()> {
        let mark = self.heap.mark();
        match self.block(body)? {
            Flow::Next => {}
            Flow::Break | Flow::Continue => {
                self.frame.left_loop.get_or_insert((mark, cause.clone()));
            }
            Flow::Return(_) => drop(self.frame.returned.get_or_insert((mark, cause.clone()))),
        }
        self.heap.doubt(mark, cause)
    }

    /// A `for` loop over `source`, or without a target a `while` loop on it.
    fn repeat(
        &mut self,
        target: Option<&'a Expr>,
        source: &'a Expr,
        body: &'a [Stmt],
        otherwise: &'a [Stmt],
    ) -> Outcome<Flow> {
        let outer = self.frame.left_loop.take();
        let mut items =
            match target.map(|_| self.evaluate(source).and_then(|all| self.loop_items(&all))) {
                Some(Err(Stop::Unknown(cause))) => Err(cause),
                items => Ok(items.transpose()?.unwrap_or_default().into_iter()),
            };
        let ended = loop {
            let mut goes_on = match (target, &mut items) {
                (None, _) => self.condition(source)?,
                (Some(target), Ok(items)) => Ok(items
                    .next()
                    .map(|item| self.assign(target, item))
                    .transpose()?
                    .is_some()),
                (Some(target), Err(cause)) => self
                    .assign(target, Object::Scalar(cause.clone()))
                    .map(|()| Err(cause.clone()))?,
            };
            // A `while True` that may have been left already would never end.
            let may_have_left = self
                .frame
                .left_loop
                .as_ref()
                .or(self.frame.returned.as_ref());
            if target.is_none()
                && let Some((_, cause)) = may_have_left
            {
                goes_on = Err(cause.clone());
            }
            match goes_on {
                Ok(false) => break None,
                Ok(true) => match self.block(body)? {
                    Flow::Next | Flow::Continue => {}
                    Flow::Break => break Some(Flow::Next),
                    result => break Some(result),
                },
                Err(cause) => {
                    // The second pass takes the branches that the first pass's changes open.
                    [body, body, otherwise]
                        .into_iter()
                        .try_for_each(|body| self.perhaps(body, &cause))?;
                    break Some(Flow::Next);
                }
            }
        };
        let doubt = std::mem::replace(&mut self.frame.left_loop, outer);
        let flow = ended.map_or_else(|| self.block(otherwise), Ok)?;
        doubt.map_or(Ok(()), |(mark, cause)| self.heap.doubt(mark, &cause))?;
        Ok(flow)
    }
}

pub(super) fn refusal(stop: Stop) -> Error {
    match stop {
        Stop::Refused(error) => *error,
        Stop::Unknown(cause) => cause
            .origin
            .error("This is too large to read", "Make the value smaller"),
    }
}
