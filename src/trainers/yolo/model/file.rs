//! A model file's keys and rows.

use super::{MOST_LAYERS, arguments};
use crate::config::Source;
use crate::config::yaml::{Node, Value};
use crate::error::{Error, Result};
use crate::models::yolo::{Activation, Block, Dialect, Layer};

const LARGEST_COUNT: f64 = 1e6;

/// `[from, number, module, args]`.
pub(super) struct Row<'a> {
    pub node: &'a Node,
    pub from: Vec<Option<usize>>,
    pub from_is_list: bool,
    number: u64,
    pub module: &'a str,
    pub arguments: &'a [Node],
}

/// An entry of `scales`, or the multiples of a file without one.
pub(super) struct Size {
    /// Empty where there is none.
    pub letter: String,
    pub depth: f64,
    pub width: f64,
    pub max_channels: u64,
}

pub(super) struct File<'a> {
    pub source: &'a Source,
    pub root: &'a Node,
    pub dialect: Dialect,
}

impl<'a> File<'a> {
    pub fn error(&self, node: &Node, cause: String, next_step: &str) -> Error {
        Error::new(cause, next_step).at(self.source.place(node.span.start))
    }

    pub fn optional(&self, key: &str) -> Option<&'a Node> {
        self.root.get(key).filter(|node| node.value != Value::Null)
    }

    pub fn key(&self, key: &str) -> Result<&'a Node> {
        let next_step = format!(
            "Add it: {} needs it to build this model",
            self.dialect.name()
        );
        self.root
            .get(key)
            .ok_or_else(|| self.error(self.root, format!("It has no `{key}`"), &next_step))
    }

    fn list(&self, key: &str) -> Result<&'a [Node]> {
        let node = self.key(key)?;
        let next_step = "Write it as a list of [from, number, module, args]";
        node.value
            .list()
            .ok_or_else(|| self.error(node, format!("`{key}` is not a list"), next_step))
    }

    fn number(
        &self,
        name: &str,
        node: &Node,
        least: f64,
        most: f64,
        is_whole: bool,
    ) -> Result<f64> {
        let is_usable =
            |value: &f64| (least..=most).contains(value) && (!is_whole || value.fract() == 0.0);
        node.value.number().filter(is_usable).ok_or_else(|| {
            let cause = format!(
                "`{name}` cannot be `{}`",
                &self.source.text()[node.span.clone()]
            );
            self.error(
                node,
                cause,
                &format!("Give a number from {least} to {most}, without quotes"),
            )
        })
    }

    pub fn count(&self, name: &str, node: &Node, most: f64) -> Result<u64> {
        Ok(self.number(name, node, 1.0, most, true)? as u64)
    }

    pub fn whole(&self, key: &str, default: Option<u64>) -> Result<u64> {
        match default.filter(|_| self.optional(key).is_none()) {
            Some(default) => Ok(default),
            None => self.count(key, self.key(key)?, LARGEST_COUNT),
        }
    }

    /// Ultralytics takes the first of `scales` where the name gives no `letter`.
    pub fn size(&self, letter: Option<String>) -> Result<Size> {
        let is_ultralytics = self.dialect == Dialect::Ultralytics;
        let Some(scales) = self.optional("scales").filter(|_| is_ultralytics) else {
            let multiple = |key, least| match self.root.get(key) {
                None if is_ultralytics => Ok(1.0),
                _ => self.number(key, self.key(key)?, least, 100.0, false),
            };
            let (depth, width) = (
                multiple("depth_multiple", 0.0)?,
                multiple("width_multiple", 0.001)?,
            );
            return Ok(Size {
                letter: letter.unwrap_or_default(),
                depth,
                width,
                max_channels: u64::MAX,
            });
        };
        let first = if let Value::Map(all) = &scales.value {
            all.first()
        } else {
            None
        };
        let letter = letter
            .or_else(|| first?.0.value.text().map(String::from))
            .unwrap_or_default();
        let Some([depth, width, max_channels]) =
            scales.get(&letter).and_then(|entry| entry.value.list())
        else {
            let cause =
                format!("`scales` has no [depth, width, max_channels] for the scale `{letter}`");
            return Err(self.error(
                scales,
                cause,
                "Add it, or put another scale's letter in the model's name",
            ));
        };
        Ok(Size {
            letter,
            depth: self.number("depth", depth, 0.0, 100.0, false)?,
            width: self.number("width", width, 0.001, 100.0, false)?,
            max_channels: self.count("max_channels", max_channels, LARGEST_COUNT)?,
        })
    }

    /// YOLOv7 does not read the key.
    pub fn activation(&self) -> Result<Activation> {
        let Some(node) = self
            .optional("activation")
            .filter(|_| self.dialect != Dialect::Yolov7)
        else {
            return Ok(Activation::SILU);
        };
        node.value
            .text()
            .and_then(|text| arguments::module_activation(text, self.dialect))
            .ok_or_else(|| {
                let cause =
                    "`activation` is not one that vramtune knows, so there is no estimate".into();
                self.error(
                    node,
                    cause,
                    "Give one of torch.nn's, such as nn.LeakyReLU(0.1)",
                )
            })
    }

    /// All of them, and how many are the backbone's.
    pub fn rows(&self) -> Result<(Vec<Row<'a>>, usize)> {
        let (backbone, head) = (self.list("backbone")?, self.list("head")?);
        let rows = backbone
            .iter()
            .chain(head)
            .enumerate()
            .map(|(index, row)| self.row(index, row));
        Ok((rows.collect::<Result<_>>()?, backbone.len()))
    }

    fn row(&self, index: usize, node: &'a Node) -> Result<Row<'a>> {
        let malformed = || {
            let next_step =
                "Write it as [from, number, module, args], such as [-1, 1, Conv, [64, 3, 2]]";
            self.error(node, format!("Layer {index} is malformed"), next_step)
        };
        let Some([from, number, module, arguments]) = node.value.list() else {
            return Err(malformed());
        };
        let (Value::Int(number), Some(module), Some(arguments)) =
            (&number.value, module.value.text(), arguments.value.list())
        else {
            return Err(malformed());
        };
        let source = |source: &Node| match source.value {
            Value::Int(-1) => Ok(None),
            Value::Int(back) if (-(index as i64)..0).contains(&back) => {
                Ok(Some((index as i64 + back) as usize))
            }
            Value::Int(earlier) if (0..index as i64).contains(&earlier) => {
                Ok(Some(earlier as usize))
            }
            Value::Int(other) => {
                let cause =
                    format!("Layer {index} takes layer {other}, which does not come before it");
                Err(self.error(
                    source,
                    cause,
                    "Correct its `from`; adding or removing a layer renumbers the later ones",
                ))
            }
            _ => Err(malformed()),
        };
        let sources = from
            .value
            .list()
            .filter(|list| !list.is_empty())
            .unwrap_or(std::slice::from_ref(from));
        let (from_is_list, number) = (
            from.value.list().is_some(),
            (*number).clamp(1, MOST_LAYERS as i64 * 1000) as u64,
        );
        Ok(Row {
            node,
            from: sources.iter().map(source).collect::<Result<_>>()?,
            from_is_list,
            number,
            module,
            arguments,
        })
    }

    pub fn layer(&self, row: &Row, letter: &str) -> Result<Layer> {
        let block = Block::named(row.module, self.dialect).ok_or_else(|| {
            let (module, trainer) = (row.module, self.dialect.name());
            let cause = format!("`{module}` is not a layer of {trainer} that vramtune knows, so there is no estimate");
            self.error(row.node, cause, "Check its spelling, or put a known layer of the same size in its place")
        })?;
        if block.takes_many() != row.from_is_list {
            let wanted = if block.takes_many() {
                "a list of layers"
            } else {
                "one layer, not a list"
            };
            return Err(self.error(
                row.node,
                format!("`{}` takes {wanted}", row.module),
                "Correct its `from`",
            ));
        }
        let mut given: Vec<Value> = row
            .arguments
            .iter()
            .map(|node| node.value.clone())
            .collect();
        // Ultralytics changes two blocks at the larger scales.
        match (row.module, letter) {
            ("C3k2", "m" | "l" | "x") if !given.is_empty() => {
                drop(given.splice(1..given.len().min(2), [Value::Bool(true)]))
            }
            ("A2C2f", "l" | "x") => given.extend([Value::Bool(true), Value::Float(1.2)]),
            _ => {}
        }
        let mut arguments = arguments::read(&block, &given, self.dialect).map_err(|cause| {
            self.error(
                row.node,
                format!("`{}` {cause}", row.module),
                "Correct its arguments, as plain values",
            )
        })?;
        if row.module == "SPPF" && given.len() > 2 {
            arguments.act = Activation::Identity;
        }
        Ok(Layer {
            from: row.from.as_slice().into(),
            block,
            arguments,
            repeats: row.number,
        })
    }
}
