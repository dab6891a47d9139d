//! The left side of an assignment, a loop or `del`.

use ruff_python_ast::Expr;

use super::heap::{Flavour, Object, Outcome, Stop};
use super::interpreter::Interpreter;
use crate::config::{Data, OriginKind, Shape};

impl<'a> Interpreter<'a> {
    pub fn assign(&mut self, target: &'a Expr, value: Object) -> Outcome<()> {
        match self.at(target, OriginKind::Computed, |this| {
            this.write(target, Some(value))
        }) {
            Err(Stop::Unknown(_)) => Ok(()),
            other => other,
        }
    }

    /// Assigns to a target, or without a value deletes it.
    pub fn write(&mut self, target: &'a Expr, value: Option<Object>) -> Outcome<()> {
        self.note_model_assignment(target)?;
        let (owner, index) = match target {
            Expr::Name(name) => {
                let scope = Object::Cell(self.frame.scopes[self.frame.scopes.len() - 1]);
                return match value {
                    Some(value) => self.bind(&name.id, value),
                    None => self.heap.remove(&scope, &name.id.as_str().into()).map(drop),
                };
            }
            Expr::Tuple(targets) => return self.unpack(&targets.elts, value),
            Expr::List(targets) => return self.unpack(&targets.elts, value),
            Expr::Starred(rest) => return self.write(&rest.value, value),
            Expr::Attribute(field) => {
                let owner = self.evaluate(&field.value)?;
                if self.part_of_config(&owner).is_none()
                    && self.heap.slots(&owner)?.0 == Flavour::Plain
                {
                    let cause = format!(
                        "A plain dict has no attribute `{}`, so Python stops here",
                        field.attr
                    );
                    return Err(self.heap.refuse(cause, "Set the key in square brackets"));
                }
                (
                    owner,
                    self.heap.make(Data::Text(field.attr.as_str().into()))?,
                )
            }
            Expr::Subscript(item) => (self.evaluate(&item.value)?, self.evaluate(&item.slice)?),
            _ => return Ok(()),
        };
        if let Some(part) = self.part_of_config(&owner) {
            return self.set_config(part, &index, value);
        }
        self.heap
            .mutate(&owner, |heap| heap.set_item(&owner, &index, value))
    }

    fn unpack(&mut self, targets: &'a [Expr], value: Option<Object>) -> Outcome<()> {
        let Some(value) = value else {
            return targets
                .iter()
                .try_for_each(|target| self.write(target, None));
        };
        let items = self.heap.items(&value).and_then(|mut items| {
            if let Some(star) = targets.iter().position(Expr::is_starred_expr)
                && let Some(length) = (items.len() + 1).checked_sub(targets.len())
            {
                let rest = items.drain(star..star + length).collect();
                items.insert(star, self.heap.sequence(Shape::List, rest)?);
            }
            if items.len() == targets.len() {
                Ok(items)
            } else {
                Err(self.heap.unknown("the lengths differ"))
            }
        });
        let items = match items {
            Err(Stop::Unknown(cause)) => vec![Object::Scalar(cause); targets.len()],
            items => items?,
        };
        targets
            .iter()
            .zip(items)
            .try_for_each(|(target, item)| self.assign(target, item))
    }
}
