//! What a script does to a `YOLO(...)` model that may reach its training, and that is noted but not followed.
//!
//! The trainer builds the network anew from the model's YAML and arguments, so edits of single modules do not count.

use ruff_python_ast::{Expr, ExprCall};
use ruff_text_size::Ranged;

use super::builtins::{Arguments, is_harmless};
use super::heap::{Object, Outcome};
use super::interpreter::Interpreter;
use super::trace::{Handle, handle_of};
use crate::config::{Data, Origin, Value};

/// The methods by which a dict or a list changes.
const MUTATORS: [&str; 8] = [
    "append",
    "clear",
    "extend",
    "insert",
    "pop",
    "remove",
    "setdefault",
    "update",
];
/// Functions that only look at what they get.
const INSPECTING: [&str; 10] = [
    "dir",
    "getattr",
    "hasattr",
    "help",
    "id",
    "isinstance",
    "repr",
    "str",
    "type",
    "display",
];
/// One change is enough to withhold the verdict, so a long list tells nothing more.
const MOST_CHANGES: usize = 100;
/// In steps. What lies deeper below a variable is not looked at.
const LONGEST_PATH: usize = 16;

/// Whether `Model.train` reads what is at this path below the model.
fn reaches_training(path: &[&str]) -> bool {
    matches!(
        path,
        ["overrides" | "callbacks" | "task" | "_smart_load", ..]
            | ["model"]
            | ["model", "yaml", ..]
    )
}

/// The variable that `model.a["b"][0]` starts with, and the names after it: `a` and `b`.
fn split(mut expression: &Expr) -> Option<(&Expr, Vec<&str>)> {
    let mut path = Vec::new();
    for _ in 0..LONGEST_PATH {
        match expression {
            Expr::Name(_) => {
                path.reverse();
                return Some((expression, path));
            }
            Expr::Attribute(field) => {
                path.push(field.attr.as_str());
                expression = &field.value;
            }
            Expr::Subscript(item) => {
                path.extend(text_of(&item.slice));
                expression = &item.value;
            }
            _ => break,
        }
    }
    None
}

fn text_of(expression: &Expr) -> Option<&str> {
    Some(expression.as_string_literal_expr()?.value.to_str())
}

impl<'a> Interpreter<'a> {
    /// For a target such as `model.overrides["batch"]`.
    pub fn note_model_assignment(&mut self, target: &'a Expr) -> Outcome<()> {
        if self.trace.is_some()
            && let Some((variable, path)) = split(target)
            && reaches_training(&path)
        {
            let owner = self.evaluate(variable)?;
            self.note_change(&owner, &path, target);
        }
        Ok(())
    }

    /// For `model.add_callback(...)`, `model.overrides.update(...)`, and other code that is given the whole model.
    pub fn note_model_call(
        &mut self,
        call: &'a ExprCall,
        name: &str,
        arguments: &Outcome<Arguments>,
    ) -> Outcome<()> {
        if let Some((variable, mut path)) = split(&call.func) {
            let is_change = match path[..] {
                ["add_callback"] => true,
                [.., method] => MUTATORS.contains(&method) && reaches_training(&path),
                [] => false,
            };
            if is_change {
                path.extend(call.arguments.args.first().and_then(text_of));
                let owner = self.evaluate(variable)?;
                self.note_change(&owner, &path, &call.func);
            }
        }
        let function = name.rsplit('.').next().unwrap_or(name);
        if let Ok(arguments) = arguments
            && !is_harmless(function)
            && !INSPECTING.contains(&function)
        {
            for argument in arguments.positional.iter().chain(arguments.named.values()) {
                self.note_change(argument, &[function], &call.func);
            }
        }
        Ok(())
    }

    /// Does nothing unless `owner` is a model.
    fn note_change(&mut self, owner: &Object, path: &[&str], place: &Expr) {
        let Object::Scalar(Value {
            data: Data::Imported(name),
            ..
        }) = owner
        else {
            return;
        };
        let Some((number, "")) = handle_of(name) else {
            return;
        };
        let origin = Origin::literal(&self.heap.here.source, place.range().into());
        if let Some(Handle::Model(model)) = self
            .trace
            .as_mut()
            .and_then(|trace| trace.handles.get_mut(number))
            && model.changes.len() < MOST_CHANGES
            && model
                .changes
                .iter()
                .all(|change| change.origin.span() != origin.span())
        {
            model.changes.push(Value {
                data: Data::Text(path.join(".").into()),
                origin,
            });
        }
    }
}
