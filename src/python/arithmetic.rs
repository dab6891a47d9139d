//! Operators and comparisons.

use std::cmp::Ordering;

use ruff_python_ast::{CmpOp, Operator};

use super::heap::{Contents, Heap, Object, Outcome};
use super::text;
use crate::config::{Data, Shape, Value};

impl Heap {
    pub fn binary(&mut self, operator: Operator, left: &Object, right: &Object) -> Outcome<Object> {
        use Shape::{List, Tuple};
        match (operator, self.shape(left), self.shape(right)) {
            (Operator::Add, Some(shape @ (List | Tuple)), Some(other)) if shape == other => {
                let items = [self.items(left)?, self.items(right)?].concat();
                return self.sequence(shape, items);
            }
            (Operator::Mult, None, Some(List | Tuple)) => {
                return self.binary(operator, right, left);
            }
            (Operator::Mult, Some(shape @ (List | Tuple)), None) => {
                let items = self.items(left)?;
                let times = usize::try_from(self.integer(right)?).unwrap_or(0);
                let length = items.len().saturating_mul(times);
                self.check_length(length)?;
                return self.sequence(shape, items.into_iter().cycle().take(length).collect());
            }
            (Operator::BitOr, ..) if let Ok((flavour, _)) = self.slots(left) => {
                let slots = self
                    .pairs(left)?
                    .into_iter()
                    .chain(self.pairs(right)?)
                    .collect();
                return self.allocate(Contents::Dict(flavour, slots));
            }
            _ => {}
        }
        if matches!(left, Object::Placeholder(..)) || matches!(right, Object::Placeholder(..)) {
            return Err(self.unknown(
                "`{{_base_.x}}` is filled in too late to compute with; `_base_.x` is not",
            ));
        }
        let left = self.known(left)?;
        let right = self.known(right)?;
        let data = self.calculate(operator, &left, &right)?;
        self.make(data)
    }

    /// `left += right` and its like, which change a list or a dict for all its aliases.
    pub fn in_place(
        &mut self,
        operator: Operator,
        left: &Object,
        right: &Object,
    ) -> Outcome<Object> {
        if !matches!(left, Object::Cell(_)) || self.shape(left) == Some(Shape::Tuple) {
            return self.binary(operator, left, right);
        }
        self.mutate(left, |heap| {
            if (operator, heap.shape(left)) == (Operator::Add, Some(Shape::List)) {
                return heap.items(right).and_then(|items| heap.extend(left, items));
            }
            let result = heap.binary(operator, left, right)?;
            *heap.change(left, None)? = heap.contents(&result)?.clone();
            Ok(())
        })?;
        Ok(left.clone())
    }

    fn calculate(&mut self, operator: Operator, left: &Value, right: &Value) -> Outcome<Data> {
        self.spend(1)?;
        let data = match (operator, &left.data, &right.data) {
            (_, Data::Sequence(Shape::Array, _), _) | (_, _, Data::Sequence(Shape::Array, _)) => {
                return self.broadcast(operator, left, right);
            }
            (Operator::Add, Data::Text(left), Data::Text(right)) => {
                Some(Data::Text([&**left, right].concat().into()))
            }
            (Operator::Mult, Data::Text(text), Data::Int(times)) => {
                let times = usize::try_from(*times).unwrap_or(0);
                self.check_length(text.len().saturating_mul(times))?;
                Some(Data::Text(text.repeat(times).into()))
            }
            (Operator::Mod, Data::Text(pattern), _) => {
                text::percent(pattern, right).map(|text| Data::Text(text.into()))
            }
            (_, left, right) => match (left.integer(), right.integer()) {
                (Some(left), Some(right))
                    if operator != Operator::Div && (operator != Operator::Pow || right >= 0) =>
                {
                    on_integers(operator, left, right).map(Data::Int)
                }
                _ => left
                    .number()
                    .zip(right.number())
                    .and_then(|(left, right)| on_floats(operator, left, right)),
            },
        };
        data.ok_or_else(|| {
            self.unknown("its arithmetic overflows, divides by zero or has the wrong types")
        })
    }

    /// Element by element, between arrays of one shape or an array and a number.
    fn broadcast(&mut self, operator: Operator, left: &Value, right: &Value) -> Outcome<Data> {
        let rank = |value| {
            std::iter::successors(Some(value), |value: &&Value| value.items()?.first()).count()
        };
        let pairs: Vec<_> = match (left.items(), right.items()) {
            (Some(items), None) => items.iter().map(|item| (item, right)).collect(),
            (None, Some(items)) => items.iter().map(|item| (left, item)).collect(),
            (Some(lefts), Some(rights))
                if lefts.len() == rights.len() && rank(left) == rank(right) =>
            {
                lefts.iter().zip(rights).collect()
            }
            _ => return Err(self.unsupported()),
        };
        let results = pairs.into_iter().map(|(left, right)| {
            self.calculate(operator, left, right)
                .map(|data| self.value(data))
        });
        Ok(Data::Sequence(
            Shape::Array,
            results.collect::<Outcome<_>>()?,
        ))
    }

    pub fn compare(&mut self, operator: CmpOp, left: &Object, right: &Object) -> Outcome<bool> {
        let is_none = |object: &Object| {
            matches!(
                object,
                Object::Scalar(Value {
                    data: Data::None,
                    ..
                })
            )
        };
        match (operator, left, right) {
            (CmpOp::NotEq | CmpOp::IsNot | CmpOp::NotIn, ..) => {
                return Ok(!self.compare(operator.negate(), left, right)?);
            }
            (CmpOp::Is, Object::Cell(left), Object::Cell(right)) => return Ok(left == right),
            (CmpOp::Is | CmpOp::Eq, Object::Cell(_), _) if is_none(right) => {
                return self.contents(left).map(|_| false);
            }
            (CmpOp::In, ..) if self.slots(right).is_ok() => {
                return self.key(left).map(|key| self.slot(right, &key).is_some());
            }
            _ => {}
        }
        let left = self.known(left)?;
        let right = self.known(right)?;
        let is_opaque = |value: &Value| {
            matches!(
                value.data,
                Data::Imported(_) | Data::Sequence(Shape::Array, _)
            )
        };
        let truth = match (operator, &left.data, &right.data) {
            _ if is_opaque(&left) || is_opaque(&right) => None,
            (CmpOp::Eq | CmpOp::Is, ..) => Some(left == right),
            (CmpOp::In, Data::Text(part), Data::Text(text)) => Some(text.contains(&**part)),
            (CmpOp::In, ..) => right.items().map(|items| items.contains(&left)),
            (CmpOp::Lt, ..) => order(&left, &right).map(Ordering::is_lt),
            (CmpOp::LtE, ..) => order(&left, &right).map(Ordering::is_le),
            (CmpOp::Gt, ..) => order(&left, &right).map(Ordering::is_gt),
            _ => order(&left, &right).map(Ordering::is_ge),
        };
        truth.ok_or_else(|| self.unsupported())
    }
}

pub(super) fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (&left.data, &right.data) {
        (Data::Text(left), Data::Text(right)) => Some(left.cmp(right)),
        (Data::Sequence(_, left), Data::Sequence(_, right)) => {
            let differing = left
                .iter()
                .zip(&**right)
                .find(|(left, right)| left != right);
            differing.map_or(Some(left.len().cmp(&right.len())), |(left, right)| {
                order(left, right)
            })
        }
        (left, right) => left.number()?.partial_cmp(&right.number()?),
    }
}

fn on_integers(operator: Operator, left: i64, right: i64) -> Option<i64> {
    // Python rounds a quotient down, and a remainder takes the divisor's sign.
    let rounds_up = || Some(left.checked_rem(right)? != 0 && (left < 0) != (right < 0));
    match operator {
        Operator::Add => left.checked_add(right),
        Operator::Sub => left.checked_sub(right),
        Operator::Mult => left.checked_mul(right),
        Operator::FloorDiv => Some(left.checked_div(right)? - i64::from(rounds_up()?)),
        Operator::Mod => Some(left.checked_rem(right)? + if rounds_up()? { right } else { 0 }),
        Operator::Pow => left.checked_pow(right.try_into().ok()?),
        Operator::LShift => left.checked_mul(2_i64.checked_pow(right.try_into().ok()?)?),
        Operator::RShift => left.checked_shr(right.try_into().ok()?),
        Operator::BitAnd => Some(left & right),
        Operator::BitOr => Some(left | right),
        Operator::BitXor => Some(left ^ right),
        Operator::Div | Operator::MatMult => None,
    }
}

fn on_floats(operator: Operator, left: f64, right: f64) -> Option<Data> {
    let remainder = if left % right != 0.0 && (left < 0.0) != (right < 0.0) {
        left % right + right
    } else {
        left % right
    };
    let result = match operator {
        Operator::Add => left + right,
        Operator::Sub => left - right,
        Operator::Mult => left * right,
        Operator::Div if right != 0.0 => left / right,
        Operator::FloorDiv => ((left - remainder) / right).round(),
        Operator::Mod => remainder,
        Operator::Pow => left.powf(right),
        _ => return None,
    };
    (!result.is_nan()).then_some(Data::Float(result))
}
