//! The rules that make up for a changed batch.

use crate::config::{Data, Node, Value};
use crate::error::Result;

pub const SAME_IMAGES: &str = "so that training sees as many images as before";

/// How the learning rate follows the batch.
#[derive(Clone, Copy)]
pub enum Rule {
    /// For SGD (Goyal et al., 2017).
    Linear,
    /// For Adam (Malladi et al., 2022).
    SquareRoot,
}

impl Rule {
    /// The learning rate's factor for a batch that is `ratio` times as large.
    pub fn factor(self, ratio: f64) -> f64 {
        match self {
            Self::Linear => ratio,
            Self::SquareRoot => rounded(ratio.sqrt(), 3),
        }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::Linear => "the learning rate follows the effective batch",
            Self::SquareRoot => "Adam's learning rate follows the root of the effective batch",
        }
    }
}

/// A number times `factor`, or each number in a list. Whole numbers stay whole, and above zero if they were.
pub fn scaled(value: &Value, factor: f64) -> Value {
    let data = match &value.data {
        &Data::Int(count) => scaled_count(count, factor),
        &Data::Float(rate) => scaled_rate(rate, factor),
        Data::Sequence(shape, items) => {
            let items = items.iter().map(|item| scaled(item, factor));
            Data::Sequence(*shape, items.collect())
        }
        other => other.clone(),
    };
    in_place_of(value, data)
}

/// A count of iterations times `factor`, or each count in a list. It fails for a count that is not known.
pub fn stretched(counts: &Node, factor: f64) -> Result<Value> {
    let stretch = |count: &Node| {
        let whole = count.as_number()?.round() as i64;
        Ok(in_place_of(count.value(), scaled_count(whole, factor)))
    };
    let Data::Sequence(shape, _) = counts.value().data else {
        return stretch(counts);
    };
    let items = counts.each(stretch)?;
    Ok(in_place_of(
        counts.value(),
        Data::Sequence(shape, items.into()),
    ))
}

/// Rounds to six digits, which hides the noise of binary fractions.
pub fn scaled_rate(rate: f64, factor: f64) -> Data {
    Data::Float(rounded(rate * factor, 6))
}

/// Zero and negative counts mean "never" or "no limit", so they stay.
fn scaled_count(count: i64, factor: f64) -> Data {
    if count <= 0 {
        return Data::Int(count);
    }
    Data::Int((count as f64 * factor).round().max(1.0) as i64)
}

fn in_place_of(old: &Value, data: Data) -> Value {
    Value {
        data,
        origin: old.origin.clone(),
    }
}

fn rounded(number: f64, digits: usize) -> f64 {
    format!("{number:.*e}", digits - 1)
        .parse()
        .unwrap_or(number)
}
