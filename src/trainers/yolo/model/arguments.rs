//! A layer's `args`. The trainer passes its strings to `eval`; here the forms that people write are recognised.

use super::MOST_LAYERS;
use crate::config::yaml::{Node, Value};
use crate::models::yolo::{Activation, Arguments, Block, Dialect, Parameter};
use crate::tensor::Operator;

const MOST_CHANNELS: i64 = 1 << 20;
/// For a kernel, stride or padding.
const LARGEST_WINDOW: i64 = 1 << 12;
const MOST_POOLS: usize = 16;
/// YOLOv9e's longest has five.
const LONGEST_LIST: usize = 6;

/// The error continues a sentence that starts with the module's name.
pub(super) fn read(block: &Block, given: &[Value], dialect: Dialect) -> Result<Arguments, String> {
    if given.len() > block.parameters.len() {
        return Err(format!(
            "has {} arguments, and vramtune reads at most {}",
            given.len(),
            block.parameters.len()
        ));
    }
    let lacks = |position, parameter| {
        format!(
            "needs {} as argument {}",
            expectation(parameter),
            position + 1
        )
    };
    if given.len() < block.required {
        return Err(lacks(
            block.required - 1,
            block.parameters[block.required - 1],
        ));
    }
    let mut arguments = block.defaults;
    for (position, (&parameter, value)) in block.parameters.iter().zip(given).enumerate() {
        assign(&mut arguments, parameter, &evaluated(value), dialect)
            .ok_or_else(|| lacks(position, parameter))?;
    }
    Ok(arguments)
}

/// Text that Python would take for a constant.
fn evaluated(value: &Value) -> Value {
    match value.text() {
        Some("None") => Value::Null,
        Some(word @ ("True" | "False")) => Value::Bool(word == "True"),
        Some(text) => text
            .parse()
            .map(Value::Int)
            .or(text.parse().map(Value::Float))
            .unwrap_or(value.clone()),
        None => value.clone(),
    }
}

fn assign(
    arguments: &mut Arguments,
    parameter: Parameter,
    value: &Value,
    dialect: Dialect,
) -> Option<()> {
    let whole = |value: &Value, least, most| match *value {
        Value::Int(number) if (least..=most).contains(&number) => Some(number as u64),
        _ => None,
    };
    let pair = |least| match value.list() {
        Some([height, width]) => Some([
            whole(&height.value, least, LARGEST_WINDOW)?,
            whole(&width.value, least, LARGEST_WINDOW)?,
        ]),
        _ => whole(value, least, LARGEST_WINDOW).map(|side| [side; 2]),
    };
    let factor = || {
        value
            .number()
            .filter(|factor| (0.001..=64.0).contains(factor))
    };
    let switch = || {
        if *value == Value::Null {
            Some(false)
        } else {
            value.number().map(|number| number != 0.0)
        }
    };
    let channels = || whole(value, 1, MOST_CHANNELS);
    match parameter {
        Parameter::S | Parameter::P if *value == Value::Null => {}
        Parameter::C2 | Parameter::FixedC2 => arguments.c2 = channels()?,
        Parameter::C3 => arguments.c3 = channels()?,
        Parameter::C4 => arguments.c4 = channels()?,
        Parameter::N => arguments.n = whole(value, 1, MOST_LAYERS as i64)?,
        Parameter::K => arguments.k = pair(1)?,
        Parameter::S => arguments.s = Some(pair(1)?),
        Parameter::P => arguments.p = Some(pair(0)?),
        Parameter::G => arguments.g = channels()?,
        Parameter::D => arguments.d = whole(value, 1, LARGEST_WINDOW)?,
        Parameter::Act => arguments.act = activation(value, dialect)?,
        Parameter::Shortcut => arguments.shortcut = switch()?,
        Parameter::Variant => arguments.variant = switch()?,
        Parameter::Attn => arguments.attn = switch()?,
        Parameter::Residual => arguments.residual = switch()?,
        Parameter::Dropout => arguments.drops = switch()?,
        Parameter::Area => {
            arguments.area = value
                .number()
                .filter(|&area| area <= LARGEST_WINDOW as f64)?
                .max(1.0) as u64
        }
        Parameter::Heads => arguments.heads = whole(value, 1, LARGEST_WINDOW)?,
        Parameter::PoolCount => arguments.pools = whole(value, 0, MOST_POOLS as i64)?,
        Parameter::Sizes | Parameter::Picks => {
            let items = value
                .list()
                .filter(|items| (1..=LONGEST_LIST).contains(&items.len()))?;
            arguments.list = items
                .iter()
                .map(|item| whole(&item.value, 0, MOST_CHANNELS))
                .collect::<Option<_>>()?;
        }
        Parameter::Resnet => arguments.c3 = value.text()?.strip_prefix("resnet")?.parse().ok()?,
        Parameter::E => arguments.e = factor()?,
        Parameter::Scale => arguments.scale = factor()?,
        Parameter::Pools => {
            let is_odd = |size: &Node| {
                whole(&size.value, 1, LARGEST_WINDOW).is_some_and(|size| size % 2 == 1)
            };
            let sizes = value
                .list()
                .filter(|sizes| sizes.len() <= MOST_POOLS && sizes.iter().all(is_odd))?;
            arguments.pools = sizes.len() as u64;
        }
        Parameter::Mode => {
            arguments.upsampling = match value.text()? {
                "nearest" => Operator::UpsampleNearest,
                "bilinear" | "bicubic" => Operator::UpsampleBilinear,
                _ => return None,
            }
        }
        Parameter::Exactly(wanted) => (value.number()? == f64::from(wanted)).then_some(())?,
        Parameter::Size => (*value == Value::Null).then_some(())?,
        Parameter::Unused => {}
    }
    Some(())
}

/// `True` is the usual one, a module is itself, and any other constant is no activation.
fn activation(value: &Value, dialect: Dialect) -> Option<Activation> {
    match value.text() {
        // Ultralytics evaluates only literals, and takes any text for `False`.
        Some(text) if dialect != Dialect::Ultralytics => module_activation(text, dialect),
        _ => Some(if *value == Value::Bool(true) {
            Activation::Usual
        } else {
            Activation::Identity
        }),
    }
}

/// Such as `nn.LeakyReLU(0.1)`.
pub(super) fn module_activation(text: &str, dialect: Dialect) -> Option<Activation> {
    let (name, rest) = text
        .trim_start_matches("torch.")
        .strip_prefix("nn.")?
        .strip_suffix(')')?
        .split_once('(')?;
    // YOLOv7's `initialize_weights` makes these work in place.
    let is_switched =
        dialect == Dialect::Yolov7 && matches!(name, "Hardswish" | "LeakyReLU" | "ReLU" | "ReLU6");
    let operator = match name {
        "Identity" => return Some(Activation::Identity),
        "ReLU" => Operator::Relu,
        "LeakyReLU" | "ELU" => Operator::LeakyRelu,
        "SiLU" | "Mish" | "GELU" | "Hardswish" | "ReLU6" => Operator::Silu,
        "Sigmoid" | "Tanh" => Operator::Sigmoid,
        _ => return None,
    };
    Some(if is_switched || rest.contains("True") {
        Activation::InPlace(operator)
    } else {
        Activation::New(operator)
    })
}

fn expectation(parameter: Parameter) -> String {
    use Parameter::*;
    let words = match parameter {
        C2 | FixedC2 | C3 | C4 => "a channel count from 1 to 1,048,576",
        N | Heads | PoolCount | Area => "a count",
        K => "a kernel size from 1 to 4,096",
        S => "a stride from 1 to 4,096",
        P => "a padding or None",
        G => "a group count of 1 or more",
        D => "a dilation from 1 to 4,096",
        Act => "True, False or a known activation, such as nn.LeakyReLU(0.1),",
        Shortcut | Variant | Attn | Residual => "True or False",
        Dropout => "a rate",
        E | Scale => "a factor from 0.001 to 64",
        Pools => "a list of odd pooling sizes",
        Sizes | Picks => "a list of up to six whole numbers",
        Resnet => "a ResNet, such as resnet18,",
        Mode => "'nearest', 'bilinear' or 'bicubic'",
        Exactly(wanted) => return format!("{wanted}, the only value that vramtune models,"),
        Size | Unused => "None",
    };
    words.into()
}
