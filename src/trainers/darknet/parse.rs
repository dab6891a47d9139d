//! What each section means: the `parse_*` functions of parser.c, with their defaults.

use super::config::Options;
use super::layer::{Conv, Head, HeadKind, Layer, Weights, Window};
use super::sources::{optional_source, source, sources};
use crate::error::{Error, Result};

const DEFAULT_CLASSES: u64 = 20;
const DEFORMATIONS: &[&str] = &["sway", "rotate", "stretch", "stretch_sway"];

impl Layer {
    /// `index` counts layers from 0, as Darknet's log does.
    pub fn read(options: &Options, index: usize) -> Result<Self> {
        if let Some(head) = Head::read(options, index)? {
            return Ok(Self::Head(head));
        }
        Ok(match options.name() {
            "convolutional" => Self::Convolutional(convolutional(options, index)?),
            "crnn" => crnn(options)?,
            "connected" => Self::Connected {
                outputs: options.count("output", 1)?,
                batch_normalize: options.flag("batch_normalize"),
            },
            "local" => local(options)?,
            "maxpool" => maxpool(options)?,
            "local_avgpool" => Self::Pool {
                window: pool_window(options)?,
                keeps_indexes: false,
                depth: None,
                blur: None,
            },
            "avgpool" => Self::Avgpool,
            "route" => Self::Route {
                sources: sources(options, "layers", index)?,
                groups: options.count("groups", 1)?,
            },
            "shortcut" => Self::Shortcut {
                sources: sources(options, "from", index)?,
                weights: shortcut_weights(options)?,
                keeps_input: matches!(options.text("activation", ""), "swish" | "mish"),
            },
            "scale_channels" => Self::ScaleChannels {
                from: source(options, "from", index)?,
                scale_wh: options.flag("scale_wh"),
            },
            "sam" => Self::Sam {
                from: source(options, "from", index)?,
            },
            "upsample" => upsample(options)?,
            "reorg" | "reorg3d" => Self::Reorg {
                stride: options.count("stride", 1)?,
                reverse: options.flag("reverse"),
            },
            "crop" => Self::Crop {
                width: options.count("crop_width", 1)?,
                height: options.count("crop_height", 1)?,
            },
            "dropout" | "empty" if index == 0 => {
                let cause = "works on the layer before it, and there is none";
                return Err(options.error("", cause, "Move it further down"));
            }
            "dropout" => Self::Dropout {
                dropblock: options.flag("dropblock"),
            },
            "empty" => Self::Empty,
            "contrastive" => Self::Contrastive {
                yolo: source(options, "yolo_layer", index)?,
            },
            "softmax" => Self::Softmax {
                groups: options.count("groups", 1)?,
            },
            "cost" => Self::Cost,
            "implicit" => Self::Implicit {
                filters: options.count("filters", 128)?,
                atoms: options.count("atoms", 1)?,
            },
            "batchnorm" => Self::Batchnorm,
            "activation" => Self::Activation,
            "normalization" => Self::Normalization,
            _ => return Err(refusal(options)),
        })
    }
}

impl Head {
    /// `None` if the section is not a detection layer.
    pub fn read(options: &Options, index: usize) -> Result<Option<Self>> {
        let kind = match options.name() {
            "yolo" => HeadKind::Yolo,
            "Gaussian_yolo" => HeadKind::GaussianYolo,
            "region" => HeadKind::Region,
            "detection" => HeadKind::Detection {
                cells: options.count("side", 7)?.pow(2),
            },
            _ => return Ok(None),
        };
        let coords = match kind {
            HeadKind::Yolo => 4,
            HeadKind::GaussianYolo => 8,
            HeadKind::Region => options.count("coords", 4)?,
            HeadKind::Detection { .. } => options.count("coords", 1)?,
        };
        let anchors = match (kind, options.value("mask")) {
            (HeadKind::Yolo | HeadKind::GaussianYolo, Some(mask)) => mask.ints().count() as u64,
            _ => options.count("num", 1)?,
        };
        let default_classes = match kind {
            HeadKind::Detection { .. } => 1,
            _ => DEFAULT_CLASSES,
        };
        Ok(Some(Self {
            kind,
            classes: options.amount("classes", default_classes)?,
            anchors,
            coords,
            max_boxes: options.count("max", 200)?,
            embedding: match kind {
                HeadKind::Yolo => optional_source(options, "embedding_layer", index)?,
                _ => None,
            },
        }))
    }
}

/// Reads the keys that `[convolutional]` and `[crnn]` have in common.
fn basic_conv(
    options: &Options,
    filters_key: &str,
    default_size: u64,
    stride: [u64; 2],
) -> Result<Conv> {
    let size = options.count("size", default_size)?;
    let padding_of_edge = if options.flag("pad") {
        size / 2
    } else {
        options.amount("padding", 0)?
    };
    let xnor = options.flag("xnor");
    let groups = if xnor { 1 } else { options.count("groups", 1)? };
    if size > 1 {
        // Dilation changes no shape, because Darknet scales the padding by it. But cuDNN refuses 0.
        options.count("dilation", 1)?;
    }
    let window = Window {
        size,
        stride,
        padding: 2 * padding_of_edge,
    };
    Ok(Conv {
        batch_normalize: options.flag("batch_normalize"),
        keeps_input: matches!(
            options.text("activation", ""),
            "swish" | "mish" | "hard_mish"
        ),
        xnor,
        ..Conv::plain(options.count(filters_key, 1)?, groups, window)
    })
}

fn convolutional(options: &Options, index: usize) -> Result<Conv> {
    let stride_along = |key| {
        let is_given = options.int(key, 0) >= 1;
        options.count(if is_given { key } else { "stride" }, 1)
    };
    let stride = [stride_along("stride_x")?, stride_along("stride_y")?];
    let mut conv = basic_conv(options, "filters", 1, stride)?;
    conv.deform = is_deformed(options, conv.window.size)?;
    conv.batch_normalize |= options.flag("cbn");
    conv.binary = options.flag("binary");
    conv.assisted_excitation = options.flag("assisted_excitation");
    conv.share = optional_source(options, "share_index", index)?;
    conv.blur = antialias(options, &mut conv.window);
    Ok(conv)
}

fn is_deformed(options: &Options, size: u64) -> Result<bool> {
    match DEFORMATIONS.iter().filter(|key| options.flag(key)).count() {
        0 => Ok(false),
        1 if size > 1 => Ok(true),
        _ => Err(options.error(
            "",
            "deforms its kernel in a way that Darknet refuses",
            "Use at most one of `sway`, `rotate`, `stretch` and `stretch_sway`, with a `size` of 3 or more",
        )),
    }
}

fn crnn(options: &Options) -> Result<Layer> {
    let stride = [options.count("stride", 1)?; 2];
    let hidden = basic_conv(options, "hidden", 3, stride)?;
    let output = basic_conv(options, "output", 3, stride)?;
    Ok(Layer::Crnn(Box::new([hidden, hidden, output])))
}

fn local(options: &Options) -> Result<Layer> {
    let size = options.count("size", 1)?;
    let window = Window {
        size,
        stride: [options.count("stride", 1)?; 2],
        padding: if options.flag("pad") { size - 1 } else { 0 },
    };
    Ok(Layer::Local {
        filters: options.count("filters", 1)?,
        window,
    })
}

fn maxpool(options: &Options) -> Result<Layer> {
    let mut window = pool_window(options)?;
    let depth = if options.flag("maxpool_depth") {
        Some(options.count("out_channels", 1)?)
    } else {
        None
    };
    let blur = antialias(options, &mut window);
    Ok(Layer::Pool {
        window,
        keeps_indexes: true,
        depth,
        blur,
    })
}

fn pool_window(options: &Options) -> Result<Window> {
    let stride = options.count("stride", 1)?;
    let size = options.count("size", stride)?;
    Ok(Window {
        size,
        stride: [
            options.count("stride_x", stride)?,
            options.count("stride_y", stride)?,
        ],
        padding: options.amount("padding", size - 1)?,
    })
}

/// A negative stride shrinks the map.
fn upsample(options: &Options) -> Result<Layer> {
    let signed = options.int("stride", 2);
    let reverse = signed < 0;
    let stride = if reverse {
        signed.unsigned_abs()
    } else {
        options.count("stride", 2)?
    };
    Ok(Layer::Upsample { stride, reverse })
}

/// Moves the window's stride to a blur, if the layer asks for one.
fn antialias(options: &Options, window: &mut Window) -> Option<Window> {
    let (size, padding) = match options.int("antialiasing", 0) {
        0 => return None,
        2 => (2, 0),
        _ => (3, 2),
    };
    Some(Window {
        size,
        padding,
        stride: std::mem::replace(&mut window.stride, [1, 1]),
    })
}

fn shortcut_weights(options: &Options) -> Result<Weights> {
    let weights = match options.text("weights_type", "none") {
        "none" => return Ok(Weights::None),
        "per_feature" | "per_layer" => Weights::PerFeature,
        "per_channel" => Weights::PerChannel,
        other => {
            let cause = format!("has the unknown `weights_type={other}`");
            return Err(options.error(
                "weights_type",
                cause,
                "Use none, per_feature or per_channel",
            ));
        }
    };
    // Darknet's own message offers `none` here, and then refuses it.
    if !matches!(
        options.text("weights_normalization", ""),
        "relu" | "avg_relu" | "softmax"
    ) {
        let cause = "has weights without a normalization that Darknet accepts";
        return Err(options.error(
            "weights_normalization",
            cause,
            "Set `weights_normalization` to relu or softmax",
        ));
    }
    Ok(weights)
}

fn refusal(options: &Options) -> Error {
    let (cause, next_step) = match options.name() {
        "rnn" | "gru" | "lstm" | "conv_lstm" | "history" => (
            "is a layer that vramtune does not model, so it gives no estimate",
            "Measure this network with nvidia-smi during a short run",
        ),
        "net" => (
            "appears a second time",
            "Move its keys to the first section",
        ),
        "" => (
            "is not a section header to Darknet",
            "Leave nothing on the line but a name in square brackets",
        ),
        _ => (
            "is not a layer of AlexeyAB's Darknet",
            "Check its spelling and its case",
        ),
    };
    options.error("", cause, next_step)
}
