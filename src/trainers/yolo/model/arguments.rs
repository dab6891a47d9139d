//! A layer's `args`. The trainer passes their strings to `eval`. Only the forms that people write are read here.

use std::ops::RangeInclusive;

use super::MOST_LAYERS;
use crate::config::{Data, Value};
use crate::models::yolo::{Activation, Arguments, Block, Dialect, Parameter};
use crate::tensor::Operator;

const MOST_CHANNELS: i64 = 1 << 20;
/// For a kernel, stride or padding.
const LARGEST_WINDOW: i64 = 1 << 12;
const MOST_POOLS: usize = 16;
/// YOLOv9e's longest has five.
const LONGEST_LIST: usize = 6;
const CHANNELS: RangeInclusive<i64> = 1..=MOST_CHANNELS;
const WINDOWS: RangeInclusive<i64> = 1..=LARGEST_WINDOW;
const PADDINGS: RangeInclusive<i64> = 0..=LARGEST_WINDOW;

/// The error continues a sentence that starts with the module's name.
pub(super) fn read(block: &Block, given: &[Data], dialect: Dialect) -> Result<Arguments, String> {
    let most = block.parameters.len();
    if given.len() > most {
        let count = given.len();
        return Err(format!(
            "has {count} arguments, and vramtune reads at most {most}"
        ));
    }
    let needs = |index: usize| {
        let expected = expectation(block.parameters[index]);
        format!("needs {expected} as argument {}", index + 1)
    };
    if given.len() < block.required {
        return Err(needs(block.required - 1));
    }
    let mut arguments = block.defaults;
    for (index, value) in given.iter().enumerate() {
        let parameter = block.parameters[index];
        assign(&mut arguments, parameter, &evaluated(value), dialect)
            .ok_or_else(|| needs(index))?;
    }
    Ok(arguments)
}

/// Text that spells one of Python's constants becomes that constant.
fn evaluated(value: &Data) -> Data {
    match value.as_str() {
        Some("None") => Data::None,
        Some("True") => Data::Bool(true),
        Some("False") => Data::Bool(false),
        Some(text) if let Ok(number) = text.parse() => Data::Int(number),
        Some(text) if let Ok(number) = text.parse() => Data::Float(number),
        _ => value.clone(),
    }
}

/// `None` if `value` does not suit `parameter`.
fn assign(
    arguments: &mut Arguments,
    parameter: Parameter,
    value: &Data,
    dialect: Dialect,
) -> Option<()> {
    match parameter {
        Parameter::S | Parameter::P | Parameter::Size if value.is_none() => {}
        Parameter::Exactly(wanted) if value.number() == Some(wanted.into()) => {}
        Parameter::Size | Parameter::Exactly(_) => return None,
        Parameter::Unused => {}
        Parameter::C2 | Parameter::FixedC2 => arguments.c2 = whole(value, CHANNELS)?,
        Parameter::C3 => arguments.c3 = whole(value, CHANNELS)?,
        Parameter::C4 => arguments.c4 = whole(value, CHANNELS)?,
        Parameter::N => arguments.n = whole(value, 1..=MOST_LAYERS as i64)?,
        Parameter::K => arguments.k = pair(value, WINDOWS)?,
        Parameter::S => arguments.s = Some(pair(value, WINDOWS)?),
        Parameter::P => arguments.p = Some(pair(value, PADDINGS)?),
        Parameter::G => arguments.g = whole(value, CHANNELS)?,
        Parameter::D => arguments.d = whole(value, WINDOWS)?,
        Parameter::Act => arguments.act = activation(value, dialect)?,
        Parameter::Shortcut => arguments.shortcut = switch(value)?,
        Parameter::A2 => arguments.a2 = switch(value)?,
        Parameter::Bn => arguments.bn = switch(value)?,
        Parameter::C3k => arguments.c3k = switch(value)?,
        Parameter::IsFirst => arguments.is_first = switch(value)?,
        Parameter::LargeKernel => arguments.large_kernel = switch(value)?,
        Parameter::LightConv => arguments.lightconv = switch(value)?,
        Parameter::Attn => arguments.attn = switch(value)?,
        Parameter::Residual => arguments.residual = switch(value)?,
        Parameter::Dropout => arguments.drops = switch(value)?,
        Parameter::Area => arguments.area = area(value)?,
        Parameter::Heads => arguments.heads = whole(value, WINDOWS)?,
        Parameter::PoolCount => arguments.pools = whole(value, 0..=MOST_POOLS as i64)?,
        Parameter::Pools => arguments.pools = count_of_pools(value)?,
        Parameter::Sizes | Parameter::Picks => {
            let items = value
                .items()
                .filter(|items| (1..=LONGEST_LIST).contains(&items.len()))?;
            let item = |item: &Value| whole(&item.data, 0..=MOST_CHANNELS);
            arguments.list = items.iter().map(item).collect::<Option<_>>()?;
        }
        Parameter::Resnet => {
            arguments.resnet_depth = value.as_str()?.strip_prefix("resnet")?.parse().ok()?
        }
        Parameter::E => arguments.e = factor(value)?,
        Parameter::MlpRatio => arguments.mlp_ratio = factor(value)?,
        Parameter::Scale => arguments.scale = factor(value)?,
        Parameter::Mode => arguments.upsampling = upsampling(value)?,
    }
    Some(())
}

fn whole(value: &Data, range: RangeInclusive<i64>) -> Option<u64> {
    match *value {
        Data::Int(number) if range.contains(&number) => Some(number as u64),
        _ => None,
    }
}

/// A height and a width, or one number for both.
fn pair(value: &Data, range: RangeInclusive<i64>) -> Option<[u64; 2]> {
    match value.items() {
        Some([height, width]) => Some([
            whole(&height.data, range.clone())?,
            whole(&width.data, range)?,
        ]),
        _ => Some([whole(value, range)?; 2]),
    }
}

fn factor(value: &Data) -> Option<f64> {
    value
        .number()
        .filter(|factor| (0.001..=64.0).contains(factor))
}

fn switch(value: &Data) -> Option<bool> {
    if value.is_none() {
        return Some(false);
    }
    Some(value.number()? != 0.0)
}

/// Files write -1 where the attention is not split into areas.
fn area(value: &Data) -> Option<u64> {
    let area = value
        .number()
        .filter(|&area| area <= LARGEST_WINDOW as f64)?;
    Some(area.max(1.0) as u64)
}

/// Only an odd size keeps the shape of the map.
fn count_of_pools(value: &Data) -> Option<u64> {
    let sizes = value.items()?;
    let is_odd = |size: &Value| whole(&size.data, WINDOWS).is_some_and(|size| size % 2 == 1);
    if sizes.len() > MOST_POOLS || !sizes.iter().all(is_odd) {
        return None;
    }
    Some(sizes.len() as u64)
}

fn upsampling(value: &Data) -> Option<Operator> {
    match value.as_str()? {
        "nearest" => Some(Operator::UpsampleNearest),
        "bilinear" | "bicubic" => Some(Operator::UpsampleBilinear),
        _ => None,
    }
}

/// `True` means the model's usual activation, and any other constant means none.
fn activation(value: &Data, dialect: Dialect) -> Option<Activation> {
    match value {
        // Ultralytics evaluates only literals, so it takes the name of a module for `False`.
        Data::Text(text) if dialect != Dialect::Ultralytics => module_activation(text, dialect),
        Data::Bool(true) => Some(Activation::Usual),
        _ => Some(Activation::Identity),
    }
}

/// Such as `nn.LeakyReLU(0.1)`.
pub(super) fn module_activation(text: &str, dialect: Dialect) -> Option<Activation> {
    let (name, arguments) = text
        .trim_start_matches("torch.")
        .strip_prefix("nn.")?
        .strip_suffix(')')?
        .split_once('(')?;
    // YOLOv7's `initialize_weights` makes these work in place.
    let is_made_in_place =
        dialect == Dialect::Yolov7 && matches!(name, "Hardswish" | "LeakyReLU" | "ReLU" | "ReLU6");
    let operator = match name {
        "Identity" => return Some(Activation::Identity),
        "ReLU" => Operator::Relu,
        "ReLU6" => Operator::Relu6,
        "LeakyReLU" => Operator::LeakyRelu,
        "ELU" => Operator::Elu,
        "SiLU" => Operator::Silu,
        "Mish" => Operator::Mish,
        "GELU" => Operator::Gelu,
        "Hardswish" => Operator::Hardswish,
        "Sigmoid" => Operator::Sigmoid,
        "Tanh" => Operator::Tanh,
        _ => return None,
    };
    if is_made_in_place || arguments.contains("True") {
        Some(Activation::InPlace(operator))
    } else {
        Some(Activation::New(operator))
    }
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
        Shortcut | A2 | Bn | C3k | IsFirst | LargeKernel | LightConv | Attn | Residual => {
            "True or False"
        }
        Dropout => "a rate",
        E | MlpRatio | Scale => "a factor from 0.001 to 64",
        Pools => "a list of odd pooling sizes",
        Sizes | Picks => "a list of up to six whole numbers",
        Resnet => "a ResNet, such as resnet18,",
        Mode => "'nearest', 'bilinear' or 'bicubic'",
        Exactly(wanted) => return format!("{wanted}, the only value that vramtune models,"),
        Size | Unused => "None",
    };
    words.into()
}
