//! Darknet's layers, with the settings that bear on their memory.

/// Values in one label: a box, a class and a track id.
const TRUTH_SIZE: u64 = 6;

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

/// The square that a convolution or a pool slides over its input.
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

/// The learnt weights of a `[shortcut]`.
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

/// A detection layer.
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

impl Window {
    pub const POINT: Self = Self {
        size: 1,
        stride: [1, 1],
        padding: 0,
    };
}

impl Conv {
    /// With no batch norm and no other option.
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

    /// How many weights it has, for an input of so many `channels`.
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

/// Saturates, so that a size that is far too large does not wrap round to a small one.
pub fn product<const N: usize>(factors: [u64; N]) -> u64 {
    factors.into_iter().fold(1, u64::saturating_mul)
}
