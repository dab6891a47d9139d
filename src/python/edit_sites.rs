//! Where in a script a value is best changed.

use std::collections::{HashMap, HashSet};

use ruff_python_ast::visitor::{Visitor, walk_expr, walk_parameter, walk_stmt};
use ruff_python_ast::{Expr, Parameter, Stmt};
use ruff_text_size::Ranged;

use super::script::{Field, Script};
use crate::config::{OriginKind, Span, Value};

/// A chain of variables is followed this far, because they may be assigned to each other in a circle.
const LONGEST_CHAIN: usize = 15;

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

/// How a script uses one name.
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
            // Printing is not counted as a use, because what is printed should follow the change.
            Expr::Call(call) if is_name(&call.func, "print") => {}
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
    fn home(&self, mut expression: &'a Expr, value: &Value) -> &'a Expr {
        for _ in 0..LONGEST_CHAIN {
            match self.assigned_to(expression, value) {
                Some(assigned) => expression = assigned,
                None => break,
            }
        }
        expression
    }

    /// The expression that gave `value` to this variable, if nothing else reads the variable.
    fn assigned_to(&self, variable: &Expr, value: &Value) -> Option<&'a Expr> {
        let variable = self.0.get(variable.as_name_expr()?.id.as_str())?;
        if variable.reads != 1 {
            return None;
        }
        variable.assigned.iter().copied().find(|assigned| {
            variable.bindings == 1 || Span::from(assigned.range()) == value.origin.span()
        })
    }

    pub fn given(&self, expression: &'a Expr, value: Value) -> Given {
        Given {
            spot: EditSite::At(self.home(expression, &value).range().into()),
            value,
        }
    }

    /// The entry `key` of the dict that `**expression` spreads.
    pub fn spread(&self, expression: &'a Expr, dict: &Value, key: &str, value: Value) -> Given {
        match entry_of(self.home(expression, dict), key) {
            Some(entry) => self.given(entry, value),
            None => Given {
                value,
                spot: EditSite::Spread(expression.range().into()),
            },
        }
    }
}

/// The expression that gives `key` its value in `dict(...)` or `{...}`.
fn entry_of<'a>(dict: &'a Expr, key: &str) -> Option<&'a Expr> {
    match dict {
        Expr::Call(call) if is_name(&call.func, "dict") => {
            Some(&call.arguments.find_keyword(key)?.value)
        }
        Expr::Dict(dict) => {
            for item in dict.items.iter().rev() {
                // An item without a key is a `**`, which may replace any entry before it.
                if is_text(item.key.as_ref()?, key) {
                    return Some(&item.value);
                }
            }
            None
        }
        _ => None,
    }
}

fn is_name(expression: &Expr, name: &str) -> bool {
    expression.as_name_expr().is_some_and(|own| own.id == name)
}

/// Whether the expression is a string literal of this text.
pub(super) fn is_text(expression: &Expr, text: &str) -> bool {
    let literal = expression.as_string_literal_expr();
    literal.is_some_and(|literal| literal.value.to_str() == text)
}

/// One line in a loop or a function may give each of several runs another value. An edit of that line would change
/// them all, so each value is changed where it is written instead.
pub(super) fn part_sweeps(all: Vec<(&str, &mut Given)>) {
    let mut first_values = HashMap::new();
    let mut varying = HashSet::new();
    for (key, Given { value, spot }) in &all {
        let site = (*key, spot.clone());
        let first = first_values.entry(site.clone()).or_insert(value);
        if *first != value {
            varying.insert(site);
        }
    }
    for (key, given) in all {
        if given.spot != EditSite::Keyword && varying.contains(&(key, given.spot.clone())) {
            let origin = &given.value.origin;
            given.spot = if origin.kind == OriginKind::Literal {
                EditSite::At(origin.span())
            } else {
                EditSite::Nowhere
            };
        }
    }
}
