//! ResNet (He et al., 2015) and ResNeXt (Xie et al., 2016), as torchvision, MMDetection and Detectron2 build them.

use super::deformable::Deformable;
use super::norm::Norm;
use crate::tensor::{ConvOptions, Operator, Scope, Tensor, Window};

/// Whose names the modules have. MMDetection keeps torchvision's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Names {
    Torchvision,
    Detectron2,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ResNet {
    pub stem_channels: u64,
    /// Three 3×3 convolutions in place of one 7×7.
    pub deep_stem: bool,
    pub stem_norm: Norm,
    pub stem_frozen: bool,
    pub stages: Vec<Stage>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stage {
    pub names: Names,
    pub blocks: usize,
    /// The channels inside a bottleneck block. `None` makes basic blocks.
    pub bottleneck: Option<u64>,
    pub out_channels: u64,
    pub groups: u64,
    pub stride: u64,
    pub dilation: u64,
    /// Caffe's form, where the first 1×1 convolution has the stride.
    pub stride_in_1x1: bool,
    /// The shortcut pools, then convolves.
    pub avg_down: bool,
    pub deformable: Option<Deformable>,
    pub norm: Norm,
    pub frozen: bool,
    /// Activation checkpointing, block by block.
    pub with_cp: bool,
    /// Whether the backbone returns its output.
    pub is_output: bool,
}

impl ResNet {
    pub const DEPTHS: [u64; 5] = [18, 34, 50, 101, 152];

    /// torchvision's network of this depth, all trained, with every stage an output.
    pub fn of_depth(depth: u64) -> Option<Self> {
        let blocks = match depth {
            18 => [2, 2, 2, 2],
            34 | 50 => [3, 4, 6, 3],
            101 => [3, 4, 23, 3],
            152 => [3, 8, 36, 3],
            _ => return None,
        };
        let stage = |(index, blocks): (usize, usize)| Stage {
            names: Names::Torchvision,
            blocks,
            bottleneck: (depth >= 50).then_some(64 << index),
            out_channels: if depth >= 50 { 256 } else { 64 } << index,
            groups: 1,
            stride: if index == 0 { 1 } else { 2 },
            dilation: 1,
            stride_in_1x1: false,
            avg_down: false,
            deformable: None,
            norm: Norm::BATCH,
            frozen: false,
            with_cp: false,
            is_output: true,
        };
        let stages = blocks.into_iter().enumerate().map(stage).collect();
        Some(Self {
            stem_channels: 64,
            deep_stem: false,
            stem_norm: Norm::BATCH,
            stem_frozen: false,
            stages,
        })
    }

    pub fn forward(&self, m: Scope, images: &Tensor) -> Vec<Tensor> {
        let names = self
            .stages
            .first()
            .map_or(Names::Torchvision, |stage| stage.names);
        let mut x = self.stem(m, names, images);
        let mut outputs = Vec::new();
        for (index, stage) in self.stages.iter().enumerate() {
            let scope = match names {
                Names::Torchvision => m.numbered("layer", index + 1),
                Names::Detectron2 => m.numbered("res", index + 2),
            };
            x = stage.forward(scope, &x);
            if stage.is_output {
                outputs.push(x.clone());
            }
        }
        outputs
    }

    fn stem(&self, m: Scope, names: Names, images: &Tensor) -> Tensor {
        let has_own_module = self.deep_stem || names == Names::Detectron2;
        let stem = if has_own_module { m.child("stem") } else { m };
        let stem = stem.frozen_if(self.stem_frozen);
        let layer = |[conv, norm]: [Scope; 2], x: Tensor, channels, window| {
            let convolved = x.conv2d(conv, channels, ConvOptions::plain(window));
            relu(self.stem_norm.forward(norm, convolved))
        };
        let channels = self.stem_channels;
        let mut x = images.clone();
        if self.deep_stem {
            // An `nn.Sequential`, with a convolution, a norm and a ReLU three times.
            let items = |first| [stem.item(first), stem.item(first + 1)];
            x = layer(items(0), x, channels / 2, Window::same(3, 2));
            x = layer(items(3), x, channels / 2, Window::same(3, 1));
            x = layer(items(6), x, channels, Window::same(3, 1));
        } else {
            x = layer(
                names.conv_and_norm(stem, 1),
                x,
                channels,
                Window::same(7, 2),
            );
        }
        x.max_pool(Window::same(3, 2))
    }
}

impl Names {
    fn conv_and_norm(self, m: Scope, number: usize) -> [Scope; 2] {
        let conv = m.numbered("conv", number);
        let norm = match self {
            Self::Torchvision => m.numbered("bn", number),
            Self::Detectron2 => conv.child("norm"),
        };
        [conv, norm]
    }
}

impl Stage {
    /// The caller holds `x` until the whole stage has run.
    pub fn forward(self, m: Scope, x: &Tensor) -> Tensor {
        let mut x = x.clone();
        for index in 0..self.blocks {
            let m = m.item(index).frozen_if(self.frozen);
            let stride = if index == 0 { self.stride } else { 1 };
            let block = move |m: Scope, x: Tensor| self.block(m, x, stride);
            x = if self.with_cp {
                m.checkpoint(x, block)
            } else {
                block(m, x)
            };
            x = relu(x);
        }
        x
    }

    /// All of a block but its last ReLU.
    fn block(self, m: Scope, x: Tensor, stride: u64) -> Tensor {
        let out = match self.bottleneck {
            Some(width) => self.bottleneck_path(m, &x, width, stride),
            None => self.basic_path(m, &x, stride),
        };
        let shortcut = self.shortcut(m, &x, stride, [out.shape()[2], out.shape()[3]]);
        out.add_in_place(shortcut)
    }

    fn basic_path(self, m: Scope, x: &Tensor, stride: u64) -> Tensor {
        let layer = |number| self.names.conv_and_norm(m, number);
        let window = Window::same(3, stride).dilated(self.dilation);
        let out = relu(self.conv_norm(layer(1), x.clone(), self.out_channels, window));
        self.conv_norm(layer(2), out, self.out_channels, Window::same(3, 1))
    }

    fn bottleneck_path(self, m: Scope, x: &Tensor, width: u64, stride: u64) -> Tensor {
        let layer = |number| self.names.conv_and_norm(m, number);
        let stride_1x1 = if self.stride_in_1x1 { stride } else { 1 };
        let stride_3x3 = if self.stride_in_1x1 { 1 } else { stride };
        let mut out = relu(self.conv_norm(layer(1), x.clone(), width, Window::same(1, stride_1x1)));

        let [conv2, norm2] = layer(2);
        let options = ConvOptions {
            window: Window::same(3, stride_3x3).dilated(self.dilation),
            groups: self.groups,
            bias: false,
        };
        out = match self.deformable {
            Some(deformable) => deformable.conv2d(conv2, out, width, options),
            None => out.conv2d(conv2, width, options),
        };
        out = relu(self.norm.forward(norm2, out));
        self.conv_norm(layer(3), out, self.out_channels, Window::same(1, 1))
    }

    /// `size` is the (height, width) of the block's output.
    fn shortcut(self, m: Scope, x: &Tensor, stride: u64, size: [u64; 2]) -> Tensor {
        if stride == 1 && x.shape()[1] == self.out_channels {
            return x.clone();
        }
        let downsample = || match self.names {
            Names::Torchvision => {
                // A pooling layer would be the first item.
                let first = usize::from(self.avg_down);
                [first, first + 1].map(|index| m.child("downsample").item(index))
            }
            Names::Detectron2 => [m.child("shortcut"), m.child("shortcut").child("norm")],
        };
        if self.avg_down {
            let pooled = x.clone().avg_pool_to(size);
            self.conv_norm(downsample(), pooled, self.out_channels, Window::same(1, 1))
        } else {
            self.conv_norm(
                downsample(),
                x.clone(),
                self.out_channels,
                Window::same(1, stride),
            )
        }
    }

    fn conv_norm(
        self,
        [conv, norm]: [Scope; 2],
        x: Tensor,
        channels: u64,
        window: Window,
    ) -> Tensor {
        self.norm
            .forward(norm, x.conv2d(conv, channels, ConvOptions::plain(window)))
    }
}

fn relu(x: Tensor) -> Tensor {
    x.map_in_place(Operator::Relu)
}
