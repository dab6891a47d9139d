//! Where in a script a value is best changed.

use std::collections::HashMap;

use ruff_python_ast::visitor::{Visitor, walk_expr, walk_parameter, walk_stmt};
use ruff_python_ast::{Expr, Parameter, Stmt};
use ruff_text_size::Ranged;

use super::script::{Field, Script};
use crate::config::{OriginKind, Span, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum EditSite {
    /// An expression that gives this value and nothing else.
    At(Span),
    /// The dict after a `**`, which serves other things too or is made elsewhere.
    Spread(Span),
    /// The call does not give it, so a new keyword changes it.
    Keyword,
    /// No edit changes it alone.
    Nowhere,
}

#[derive(Clone, Debug)]
pub struct Given {
    pub value: Value,
    pub spot: EditSite,
}

#[derive(Default)]
struct Variable<'a> {
    reads: usize,
    bindings: usize,
    /// The right side of each plain assignment.
    assigned: Vec<&'a Expr>,
}

#[derive(Default)]
pub(super) struct Variables<'a>(HashMap<&'a str, Variable<'a>>);

impl<'a> Visitor<'a> for Variables<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let assignment = match statement {
            Stmt::Assign(assignment) if let [target] = &assignment.targets[..] => {
                Some((target, &*assignment.value))
            }
            Stmt::AnnAssign(assignment) => assignment
                .value
                .as_deref()
                .map(|value| (&*assignment.target, value)),
            _ => None,
        };
        if let Some((Expr::Name(name), value)) = assignment {
            self.0.entry(&name.id).or_default().assigned.push(value);
        }
        walk_stmt(self, statement);
    }

    fn visit_parameter(&mut self, parameter: &'a Parameter) {
        self.0.entry(parameter.name.as_str()).or_default().bindings += 1;
        walk_parameter(self, parameter);
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            // What is printed should follow the change.
            Expr::Call(call)
                if call
                    .func
                    .as_name_expr()
                    .is_some_and(|name| name.id == "print") => {}
            Expr::Name(name) if name.ctx.is_load() => {
                self.0.entry(&name.id).or_default().reads += 1
            }
            Expr::Name(name) => self.0.entry(&name.id).or_default().bindings += 1,
            _ => walk_expr(self, expression),
        }
    }
}

impl<'a> Variables<'a> {
    pub fn of(script: &'a Script) -> Self {
        let mut variables = Self::default();
        variables.visit_body(&script.body);
        for (_, field) in script.magics.values().flat_map(|magic| &magic.fields) {
            if let Field::Python(Some(expression)) = field {
                variables.visit_expr(expression);
            }
        }
        variables
    }

    /// The expression that `value` came to `expression` from, through variables that serve nothing else.
    fn home(&self, expression: &'a Expr, value: &Value) -> &'a Expr {
        let step = |expression: &&'a Expr| {
            let variable = self
                .0
                .get(expression.as_name_expr()?.id.as_str())
                .filter(|variable| variable.reads == 1)?;
            let is_source = |assigned: &&Expr| {
                variable.bindings == 1 || Span::from(assigned.range()) == value.origin.span()
            };
            variable.assigned.iter().copied().find(is_source)
        };
        // Variables may be assigned to each other in a circle.
        std::iter::successors(Some(expression), step)
            .take(16)
            .last()
            .unwrap_or(expression)
    }

    pub fn given(&self, expression: &'a Expr, value: Value) -> Given {
        Given {
            spot: EditSite::At(self.home(expression, &value).range().into()),
            value,
        }
    }

    /// The entry `key` of the dict that `**expression` spreads.
    pub fn spread(&self, expression: &'a Expr, dict: &Value, key: &str, value: Value) -> Given {
        let entry = match self.home(expression, dict) {
            Expr::Call(call)
                if call
                    .func
                    .as_name_expr()
                    .is_some_and(|name| name.id == "dict") =>
            {
                call.arguments
                    .find_keyword(key)
                    .map(|keyword| &keyword.value)
            }
            Expr::Dict(dict) => {
                let is_key = |name: &Expr| {
                    name.as_string_literal_expr()
                        .is_some_and(|name| name.value.to_str() == key)
                };
                let last = dict
                    .items
                    .iter()
                    .rfind(|item| item.key.as_ref().is_none_or(is_key));
                last.filter(|item| item.key.is_some())
                    .map(|item| &item.value)
            }
            _ => None,
        };
        match entry {
            Some(entry) => self.given(entry, value),
            None => Given {
                value,
                spot: EditSite::Spread(expression.range().into()),
            },
        }
    }
}

/// One line in a loop or a function may give several runs a value each. Each of those is changed where it is written.
pub(super) fn part_sweeps(all: Vec<(&str, &mut Given)>) {
    let (mut first, mut varies) = (HashMap::new(), HashMap::new());
    for (key, Given { value, spot }) in &all {
        let differs = first
            .entry((*key, spot.clone()))
            .or_insert_with(|| value.clone())
            != value;
        *varies.entry((*key, spot.clone())).or_insert(false) |= differs;
    }
    for (key, given) in all {
        if given.spot != EditSite::Keyword && varies[&(key, given.spot.clone())] {
            let origin = &given.value.origin;
            given.spot = if origin.kind == OriginKind::Literal {
                EditSite::At(origin.span())
            } else {
                EditSite::Nowhere
            };
        }
    }
}
