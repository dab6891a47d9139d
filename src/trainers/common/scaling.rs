//! The rules that make up for a changed batch.

use crate::config::{Data, Node, Value};
use crate::error::Result;

pub const SAME_IMAGES: &str = "so that training sees as many images as before";

/// The learning rate's factor for a batch that is `ratio` times as large, and the reason. Linear for SGD (Goyal et
/// al., 2017), and the root for Adam (Malladi et al., 2022).
pub fn learning_rate(ratio: f64, is_sgd: bool) -> (f64, &'static str) {
    match is_sgd {
        true => (ratio, "the learning rate follows the effective batch"),
        false => (
            rounded(ratio.sqrt(), 3),
            "Adam's learning rate follows the root of the effective batch",
        ),
    }
}

/// A number, or each in a list. Whole numbers stay whole, and above zero if they were.
pub fn scaled(value: &Value, factor: f64) -> Value {
    let data = match &value.data {
        &Data::Int(number) if number > 0 => {
            Data::Int((number as f64 * factor).round().max(1.0) as i64)
        }
        &Data::Float(number) => scaled_rate(number, factor),
        Data::Sequence(shape, items) => Data::Sequence(
            *shape,
            items.iter().map(|item| scaled(item, factor)).collect(),
        ),
        other => other.clone(),
    };
    Value {
        data,
        origin: value.origin.clone(),
    }
}

/// A count of iterations, or a list of them. Fails for one that only running the config would tell.
pub fn stretched(counts: &Node, factor: f64) -> Result<Value> {
    let whole = |count: &Node| {
        let data = Data::Int(count.as_number()?.round() as i64);
        Ok(scaled(
            &Value {
                data,
                origin: count.value().origin.clone(),
            },
            factor,
        ))
    };
    let Value {
        data: Data::Sequence(shape, _),
        origin,
    } = counts.value()
    else {
        return whole(counts);
    };
    Ok(Value {
        data: Data::Sequence(*shape, counts.each(whole)?.into()),
        origin: origin.clone(),
    })
}

/// Six digits hide the noise of binary fractions.
pub fn scaled_rate(rate: f64, factor: f64) -> Data {
    Data::Float(rounded(rate * factor, 6))
}

fn rounded(number: f64, digits: usize) -> f64 {
    format!("{number:.*e}", digits - 1)
        .parse()
        .unwrap_or(number)
}
