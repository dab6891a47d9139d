//! What each section means: the `parse_*` functions of parser.c, with their defaults.

use super::config::Options;
use super::sources::{source, sources};
use crate::error::{Error, Result};

/// Values in one label: a box, a class and a track id.
const TRUTH_SIZE: u64 = 6;
const DEFAULT_CLASSES: u64 = 20;

#[derive(Clone, Debug)]
pub enum Layer {
    Convolutional(Conv),
    /// Its input, self and output convolutions.
    Crnn(Box<[Conv; 3]>),
    Connected {
        outputs: u64,
        batch_normalize: bool,
    },
    Local {
        filters: u64,
        window: Window,
    },
    /// `[maxpool]`, which keeps indexes, or `[local_avgpool]`. `depth` pools across channels, down to that many.
    Pool {
        window: Window,
        keeps_indexes: bool,
        depth: Option<u64>,
        blur: Option<Window>,
    },
    Avgpool,
    Route {
        sources: Vec<usize>,
        groups: u64,
    },
    Shortcut {
        sources: Vec<usize>,
        weights: Weights,
        keeps_input: bool,
    },
    ScaleChannels {
        from: usize,
        scale_wh: bool,
    },
    Sam {
        from: usize,
    },
    Upsample {
        stride: u64,
        reverse: bool,
    },
    Reorg {
        stride: u64,
        reverse: bool,
    },
    Crop {
        width: u64,
        height: u64,
    },
    Dropout {
        dropblock: bool,
    },
    Head(Head),
    Contrastive {
        yolo: usize,
    },
    Softmax {
        groups: u64,
    },
    Cost,
    Implicit {
        filters: u64,
        atoms: u64,
    },
    Batchnorm,
    Activation,
    Normalization,
    Empty,
}

#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub size: u64,
    /// Across, then down.
    pub stride: [u64; 2],
    /// Both edges together.
    pub padding: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Conv {
    pub filters: u64,
    pub groups: u64,
    pub window: Window,
    pub batch_normalize: bool,
    /// Whether the activation's gradient needs the activation's input.
    pub keeps_input: bool,
    pub binary: bool,
    pub xnor: bool,
    pub deform: bool,
    pub assisted_excitation: bool,
    /// The layer whose weights this one uses.
    pub share: Option<usize>,
    /// With `antialiasing` the layer runs at stride 1, and this blur takes the stride.
    pub blur: Option<Window>,
}

#[derive(Clone, Copy, Debug)]
pub enum Weights {
    None,
    PerFeature,
    PerChannel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeadKind {
    Yolo,
    GaussianYolo,
    Region,
    /// YOLOv1's head, which reads a grid of this many cells from a flat input.
    Detection {
        cells: u64,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Head {
    pub kind: HeadKind,
    pub classes: u64,
    pub anchors: u64,
    pub coords: u64,
    pub max_boxes: u64,
    /// The layer that gives `[contrastive]` its embeddings.
    pub embedding: Option<usize>,
}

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
            "local" => {
                let (size, stride) = (options.count("size", 1)?, options.count("stride", 1)?);
                let window = Window {
                    size,
                    stride: [stride; 2],
                    padding: if options.flag("pad") { size - 1 } else { 0 },
                };
                Self::Local {
                    filters: options.count("filters", 1)?,
                    window,
                }
            }
            "maxpool" => pool(options, true)?,
            "local_avgpool" => pool(options, false)?,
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
            "upsample" => match options.int("stride", 2) {
                stride @ ..0 => Self::Upsample {
                    stride: stride.unsigned_abs(),
                    reverse: true,
                },
                _ => Self::Upsample {
                    stride: options.count("stride", 2)?,
                    reverse: false,
                },
            },
            "reorg" | "reorg3d" => Self::Reorg {
                stride: options.count("stride", 1)?,
                reverse: options.flag("reverse"),
            },
            "crop" => Self::Crop {
                width: options.count("crop_width", 1)?,
                height: options.count("crop_height", 1)?,
            },
            "dropout" | "empty" if index == 0 => {
                return Err(options.error(
                    "",
                    "works on the layer before it, and there is none",
                    "Move it further down",
                ));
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

    pub fn head(&self) -> Option<&Head> {
        if let Self::Head(head) = self {
            Some(head)
        } else {
            None
        }
    }

    pub fn blur(&self) -> Option<Window> {
        match self {
            Self::Convolutional(Conv { blur, .. }) | Self::Pool { blur, .. } => *blur,
            _ => None,
        }
    }
}

impl Conv {
    pub fn plain(filters: u64, groups: u64, window: Window) -> Self {
        Self {
            filters,
            groups,
            window,
            batch_normalize: false,
            keeps_input: false,
            binary: false,
            xnor: false,
            deform: false,
            assisted_excitation: false,
            share: None,
            blur: None,
        }
    }

    /// The keys that `[convolutional]` and `[crnn]` have in common.
    fn read(options: &Options, filters: &str, default_size: u64, stride: [u64; 2]) -> Result<Self> {
        let size = options.count("size", default_size)?;
        let padding = 2 * if options.flag("pad") {
            size / 2
        } else {
            options.amount("padding", 0)?
        };
        let xnor = options.flag("xnor");
        let groups = if xnor { 1 } else { options.count("groups", 1)? };
        if size > 1 {
            // Dilation changes no shape, because Darknet scales the padding by it. cuDNN refuses 0.
            options.count("dilation", 1)?;
        }
        Ok(Self {
            batch_normalize: options.flag("batch_normalize"),
            keeps_input: matches!(
                options.text("activation", ""),
                "swish" | "mish" | "hard_mish"
            ),
            xnor,
            ..Self::plain(
                options.count(filters, 1)?,
                groups,
                Window {
                    size,
                    stride,
                    padding,
                },
            )
        })
    }

    pub fn weights(&self, channels: u64) -> u64 {
        product([
            channels / self.groups,
            self.filters,
            self.window.size,
            self.window.size,
        ])
    }
}

impl Head {
    /// `None` if the section is no detection layer.
    pub fn read(options: &Options, index: usize) -> Result<Option<Self>> {
        let (kind, coords, classes) = match options.name() {
            "yolo" => (HeadKind::Yolo, 4, DEFAULT_CLASSES),
            "Gaussian_yolo" => (HeadKind::GaussianYolo, 8, DEFAULT_CLASSES),
            "region" => (
                HeadKind::Region,
                options.count("coords", 4)?,
                DEFAULT_CLASSES,
            ),
            "detection" => (
                HeadKind::Detection {
                    cells: options.count("side", 7)?.pow(2),
                },
                options.count("coords", 1)?,
                1,
            ),
            _ => return Ok(None),
        };
        let anchors = match (kind, options.value("mask")) {
            (HeadKind::Yolo | HeadKind::GaussianYolo, Some(mask)) => mask.ints().count() as u64,
            _ => options.count("num", 1)?,
        };
        let embeds = kind == HeadKind::Yolo && options.value("embedding_layer").is_some();
        Ok(Some(Self {
            kind,
            classes: options.amount("classes", classes)?,
            anchors,
            coords,
            max_boxes: options.count("max", 200)?,
            embedding: embeds
                .then(|| source(options, "embedding_layer", index))
                .transpose()?,
        }))
    }

    /// The `filters`, or for `[detection]` the `output`, that the layer before must have.
    pub fn filters(&self) -> u64 {
        match self.kind {
            HeadKind::Detection { cells } => {
                product([cells, (1 + self.coords) * self.anchors + self.classes])
            }
            _ => product([self.anchors, self.classes + self.coords + 1]),
        }
    }

    /// Label values for one image.
    pub fn truths(&self) -> u64 {
        match self.kind {
            HeadKind::Detection { cells } => product([cells, 1 + self.coords + self.classes]),
            _ => self.max_boxes * TRUTH_SIZE,
        }
    }
}

/// Saturates, so that an absurd size stays absurd.
pub fn product<const N: usize>(factors: [u64; N]) -> u64 {
    factors.into_iter().fold(1, u64::saturating_mul)
}

fn convolutional(options: &Options, index: usize) -> Result<Conv> {
    let stride = |key| {
        if options.int(key, 0) < 1 {
            options.count("stride", 1)
        } else {
            options.count(key, 1)
        }
    };
    let mut conv = Conv::read(
        options,
        "filters",
        1,
        [stride("stride_x")?, stride("stride_y")?],
    )?;
    let deformations = ["sway", "rotate", "stretch", "stretch_sway"]
        .into_iter()
        .filter(|key| options.flag(key))
        .count();
    if deformations > usize::from(conv.window.size > 1) {
        let next_step = "Use at most one of `sway`, `rotate`, `stretch` and `stretch_sway`, with a `size` of 3 or more";
        return Err(options.error(
            "",
            "deforms its kernel in a way that Darknet refuses",
            next_step,
        ));
    }
    conv.deform = deformations > 0;
    conv.batch_normalize |= options.flag("cbn");
    conv.binary = options.flag("binary");
    conv.assisted_excitation = options.flag("assisted_excitation");
    conv.share = options
        .value("share_index")
        .map(|_| source(options, "share_index", index))
        .transpose()?;
    conv.blur = antialias(options, &mut conv.window);
    Ok(conv)
}

fn crnn(options: &Options) -> Result<Layer> {
    let stride = [options.count("stride", 1)?; 2];
    let hidden = Conv::read(options, "hidden", 3, stride)?;
    Ok(Layer::Crnn(Box::new([
        hidden,
        hidden,
        Conv::read(options, "output", 3, stride)?,
    ])))
}

fn pool(options: &Options, is_max: bool) -> Result<Layer> {
    let stride = options.count("stride", 1)?;
    let size = options.count("size", stride)?;
    let stride = [
        options.count("stride_x", stride)?,
        options.count("stride_y", stride)?,
    ];
    let mut window = Window {
        size,
        stride,
        padding: options.amount("padding", size - 1)?,
    };
    let depth = (is_max && options.flag("maxpool_depth"))
        .then(|| options.count("out_channels", 1))
        .transpose()?;
    let blur = if is_max {
        antialias(options, &mut window)
    } else {
        None
    };
    Ok(Layer::Pool {
        window,
        keeps_indexes: is_max,
        depth,
        blur,
    })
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
