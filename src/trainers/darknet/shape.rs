//! Every layer's input and output at one image size, or why Darknet cannot build the network at that size.

use std::fmt;

use super::config::INT_MAX;
use super::layer::{Conv, HeadKind, Layer, Window, product};
use super::network::Network;
use crate::error::{Error, Result};
use crate::trainers::Size;

/// Darknet warns about a detector whose sides are not multiples of this.
pub const USUAL_STRIDE: u32 = 32;

/// One image's values at some point in the network. The sides are 0 where Darknet knows only their number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Map {
    pub width: u64,
    pub height: u64,
    pub channels: u64,
    pub values: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub input: Map,
    /// What a route or shortcut reads. With `antialiasing` that is the map before the blur.
    pub output: Map,
    /// What the next layer gets.
    pub next: Map,
}

/// Why a layer cannot take its input.
enum Fault {
    /// Two maps that must be equally wide and high.
    Join(&'static str, Map, Map),
    /// The key to point at, the cause and the next step.
    Other(&'static str, String, String),
}

type Shaped<T = Map> = std::result::Result<T, Fault>;

impl Map {
    pub fn new(width: u64, height: u64, channels: u64) -> Self {
        Self {
            width,
            height,
            channels,
            values: product([width, height, channels]),
        }
    }

    fn flat(values: u64) -> Self {
        Self {
            width: 0,
            height: 0,
            channels: 0,
            values,
        }
    }

    pub fn with_channels(self, channels: u64) -> Self {
        Self::new(self.width, self.height, channels)
    }

    fn image(self) -> Shaped {
        require(self.width > 0, "", || {
            (
                format!("needs an image, and gets {self}"),
                "Put it after a layer that gives one",
            )
        })?;
        Ok(self)
    }

    fn join(self, other: Self, key: &'static str) -> Shaped<()> {
        let same = (self.width, self.height) == (other.width, other.height);
        if same {
            Ok(())
        } else {
            Err(Fault::Join(key, self, other))
        }
    }
}

impl fmt::Display for Map {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.width {
            0 => write!(out, "a vector of {}", self.values),
            _ => write!(out, "{} × {} × {}", self.width, self.height, self.channels),
        }
    }
}

impl Network<'_> {
    pub fn shapes(&self, size: Size) -> Result<Vec<Shape>> {
        self.propagate(size)
            .map_err(|(index, fault)| self.explain(index, fault, size))
    }

    pub fn builds_at(&self, size: Size) -> bool {
        self.propagate(size).is_ok()
    }

    /// What the sides must be multiples of. `None` if the network builds at no such size.
    pub fn stride(&self) -> Option<u32> {
        // An odd multiple is the hard case: it halves evenly only as often as the stride itself.
        (0..5)
            .map(|doublings| USUAL_STRIDE << doublings)
            .find(|stride| self.builds_at(Size::square(9 * stride)))
    }

    fn explain(&self, index: usize, fault: Fault, size: Size) -> Error {
        let (key, cause, next_step) = match fault {
            Fault::Other(key, cause, next_step) => (key, cause, next_step),
            Fault::Join(key, first, second) => {
                let next_step = match self.stride() {
                    Some(stride) => format!("Make `width` and `height` multiples of {stride}"),
                    None => format!("Check that `{key}` names layers of one width and height"),
                };
                (
                    key,
                    format!("cannot join {first} with {second} when the input is {size}"),
                    next_step,
                )
            }
        };
        self.sections[index].error(key, cause, next_step)
    }

    fn propagate(&self, size: Size) -> std::result::Result<Vec<Shape>, (usize, Fault)> {
        let mut shapes = Vec::with_capacity(self.layers.len());
        let mut input = Map::new(size.width.into(), size.height.into(), self.channels);
        for index in 0..self.layers.len() {
            let shape = self.shape(input, &shapes).map_err(|fault| (index, fault))?;
            input = shape.next;
            shapes.push(shape);
        }
        Ok(shapes)
    }

    fn shape(&self, input: Map, earlier: &[Shape]) -> Shaped<Shape> {
        countable(input.values, "input values")?;
        let output = self.output(input, earlier)?;
        countable(output.values, "output values")?;
        require(output.values > 0, "", || {
            (
                format!("leaves nothing of {input}"),
                "Raise `width` and `height`",
            )
        })?;
        let blur = self.layers[earlier.len()].blur();
        let next = blur.map_or(Ok(output), |blur| slide(blur, output, output.channels))?;
        Ok(Shape {
            input,
            output,
            next,
        })
    }

    fn output(&self, input: Map, earlier: &[Shape]) -> Shaped {
        let Map {
            width,
            height,
            channels,
            values,
        } = input;
        Ok(match &self.layers[earlier.len()] {
            Layer::Convolutional(conv) => {
                self.check_share(conv, input, earlier)?;
                convolve(conv, input)?
            }
            Layer::Crnn(convs) => {
                let output = convs
                    .iter()
                    .try_fold(input, |map, conv| convolve(conv, map))?;
                input.join(output, "stride")?;
                output
            }
            Layer::Connected { outputs, .. } => {
                countable(product([values, *outputs]), "weights")?;
                Map::new(1, 1, *outputs)
            }
            Layer::Local { filters, window } => {
                let output = slide(*window, input, *filters)?;
                countable(
                    product([output.values, channels, window.size, window.size]),
                    "weights",
                )?;
                output
            }
            Layer::Pool {
                depth: Some(depth), ..
            } => input.image()?.with_channels(*depth),
            Layer::Pool { window, .. } => slide(*window, input, channels)?,
            Layer::Avgpool => Map::new(1, 1, input.image()?.channels),
            Layer::Route { sources, groups } => self.route(sources, *groups, earlier)?,
            Layer::Shortcut { sources, .. } => {
                sources
                    .iter()
                    .try_for_each(|&from| input.image()?.join(earlier[from].output, "from"))?;
                input
            }
            Layer::ScaleChannels { from, scale_wh } => {
                let from = earlier[*from].output;
                scale(
                    input,
                    if *scale_wh {
                        from.with_channels(1)
                    } else {
                        Map::new(1, 1, from.channels)
                    },
                    from,
                )?
            }
            Layer::Sam { from } => {
                let from = earlier[*from].output;
                input.join(from, "from")?;
                scale(input, from, from)?
            }
            Layer::Upsample {
                stride,
                reverse: false,
            } => Map::new(width * stride, height * stride, channels),
            Layer::Upsample {
                stride,
                reverse: true,
            } => Map::new(width / stride, height / stride, channels),
            Layer::Reorg {
                stride,
                reverse: false,
            } => Map::new(
                width / stride,
                height / stride,
                product([channels, *stride, *stride]),
            ),
            Layer::Reorg {
                stride,
                reverse: true,
            } => Map::new(width * stride, height * stride, channels / stride.pow(2)),
            Layer::Crop {
                width: across,
                height: down,
            } => {
                let cause = || {
                    (
                        format!("cannot cut {across} × {down} out of {input}"),
                        "Raise `width` and `height`",
                    )
                };
                require(*across <= width && *down <= height, "crop_width", cause)?;
                Map::new(*across, *down, channels)
            }
            Layer::Head(head) => {
                let is_flat = matches!(head.kind, HeadKind::Detection { .. });
                let wanted = if is_flat {
                    Map::flat(head.filters())
                } else {
                    input.with_channels(head.filters())
                };
                require(wanted.values == values, "classes", || {
                    let cause = format!(
                        "needs {wanted} for `classes={}`, and gets {input}",
                        head.classes
                    );
                    let key = if is_flat { "output" } else { "filters" };
                    (
                        cause,
                        format!(
                            "Set `{key}={}` in the layer before it, or let --classes set both",
                            head.filters()
                        ),
                    )
                })?;
                wanted
            }
            Layer::Contrastive { yolo } => {
                let head = self.layers[*yolo].head();
                let agrees = head.and_then(|head| {
                    Some(
                        earlier[head.embedding?].output.channels / head.anchors
                            == channels / head.anchors,
                    )
                });
                require(agrees == Some(true), "yolo_layer", || {
                    let cause = format!(
                        "gets {input}, which is not the embedding of a [yolo] layer at `yolo_layer`"
                    );
                    (
                        cause,
                        "Route it to the layer that this [yolo] layer's `embedding_layer` names",
                    )
                })?;
                Map::flat(values)
            }
            Layer::Softmax { groups } => {
                let cause = || {
                    (
                        format!("cannot split {input} into {groups} groups"),
                        "Set `groups` to a divisor",
                    )
                };
                require(values.is_multiple_of(*groups), "groups", cause)?;
                Map::flat(values)
            }
            Layer::Cost => Map::flat(values),
            Layer::Implicit { filters, atoms } => Map::new(1, *atoms, *filters),
            Layer::Dropout { dropblock: true } | Layer::Batchnorm | Layer::Normalization => {
                input.image()?
            }
            Layer::Dropout { dropblock: false } | Layer::Activation | Layer::Empty => input,
        })
    }

    fn route(&self, sources: &[usize], groups: u64, earlier: &[Shape]) -> Shaped {
        let mut maps = sources.iter().map(|&from| earlier[from].output);
        let values = maps.clone().map(|map| map.values).sum::<u64>() / groups;
        // Maps of different sizes join as a plain vector, which a connected layer can take.
        if matches!(
            self.layers.get(earlier.len() + 1),
            Some(Layer::Connected { .. })
        ) {
            return Ok(Map::flat(values));
        }
        let channels = maps.clone().map(|map| map.channels).sum::<u64>() / groups;
        let first = earlier[sources[0]].output;
        maps.try_for_each(|map| first.join(map, "layers"))?;
        Ok(Map {
            values,
            channels,
            ..first
        })
    }

    fn check_share(&self, conv: &Conv, input: Map, earlier: &[Shape]) -> Shaped<()> {
        let Some(index) = conv.share else {
            return Ok(());
        };
        let kernel =
            |conv: &Conv, map: Map| (conv.window.size, conv.filters, conv.groups, map.channels);
        let theirs = earlier[index].input;
        let same = matches!(&self.layers[index], Layer::Convolutional(other) if kernel(other, theirs) == kernel(conv, input));
        require(same, "share_index", || {
            let cause = format!(
                "takes {input} and cannot share the weights of layer {index}, which takes {theirs}"
            );
            (
                cause,
                "Name a convolutional layer with the same `size`, `filters`, `groups` and input channels",
            )
        })
    }
}

fn require<S: Into<String>>(
    holds: bool,
    key: &'static str,
    wording: impl FnOnce() -> (String, S),
) -> Shaped<()> {
    if holds {
        return Ok(());
    }
    let (cause, next_step) = wording();
    Err(Fault::Other(key, cause, next_step.into()))
}

fn countable(count: u64, what: &str) -> Shaped<()> {
    require(count <= INT_MAX, "", || {
        (
            format!("has over {INT_MAX} {what}, more than Darknet can count"),
            "Make the layer or the input smaller",
        )
    })
}

fn slide(window: Window, input: Map, channels: u64) -> Shaped {
    let Window {
        size,
        stride,
        padding,
    } = window;
    require(
        input.image()?.width.min(input.height) + padding >= size,
        "size",
        || {
            (
                format!("cannot fit its {size} × {size} window into {input}"),
                "Raise `width` and `height`, or pad the layer",
            )
        },
    )?;
    let steps = |side: u64, stride: u64| (side + padding - size) / stride + 1;
    Ok(Map::new(
        steps(input.width, stride[0]),
        steps(input.height, stride[1]),
        channels,
    ))
}

fn convolve(conv: &Conv, input: Map) -> Shaped {
    let output = slide(conv.window, input, conv.filters)?;
    countable(output.values, "output values")?;
    countable(conv.weights(input.channels), "weights")?;
    require(
        input.channels.is_multiple_of(conv.groups) && conv.filters.is_multiple_of(conv.groups),
        "groups",
        || {
            let cause = format!(
                "cannot turn {input} into {output} in {} groups",
                conv.groups
            );
            (cause, "Set `groups` to a divisor of both channel counts")
        },
    )?;
    Ok(output)
}

/// Multiplies `from` by `factors`, which must have the shape `wanted`.
fn scale(factors: Map, wanted: Map, from: Map) -> Shaped {
    require(factors == wanted, "from", || {
        (
            format!("needs {wanted} to scale {from}, and gets {factors}"),
            "Check `from` and the layer before this one",
        )
    })?;
    Ok(from)
}
