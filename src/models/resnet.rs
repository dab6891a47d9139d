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
        let (names, channels) = (
            self.stages
                .first()
                .map_or(Names::Torchvision, |stage| stage.names),
            self.stem_channels,
        );
        let stem = if self.deep_stem || names == Names::Detectron2 {
            m.child("stem")
        } else {
            m
        };
        let stem = stem.frozen_if(self.stem_frozen);
        let layers: &[_] = match self.deep_stem {
            true => &[(channels / 2, 3, 2), (channels / 2, 3, 1), (channels, 3, 1)],
            false => &[(channels, 7, 2)],
        };
        let mut x = images.clone();
        for (index, &(channels, kernel, stride)) in layers.iter().enumerate() {
            let [conv, norm] = if self.deep_stem {
                [0, 1].map(|at| stem.item(3 * index + at))
            } else {
                names.pair(stem, 1)
            };
            let options = ConvOptions::plain(Window::same(kernel, stride));
            x = self
                .stem_norm
                .forward(norm, x.conv2d(conv, channels, options))
                .map_in_place(Operator::Relu);
        }
        x = x.max_pool(Window::same(3, 2));

        let mut outputs = Vec::new();
        for (index, stage) in self.stages.iter().enumerate() {
            let scope = match names {
                Names::Torchvision => m.numbered("layer", index + 1),
                Names::Detectron2 => m.numbered("res", index + 2),
            };
            x = stage.forward(scope, &x);
            outputs.extend(stage.is_output.then(|| x.clone()));
        }
        outputs
    }
}

impl Names {
    /// A convolution and its norm.
    fn pair(self, m: Scope, number: usize) -> [Scope; 2] {
        let conv = m.numbered("conv", number);
        [
            conv,
            if self == Self::Torchvision {
                m.numbered("bn", number)
            } else {
                conv.child("norm")
            },
        ]
    }
}

impl Stage {
    /// The caller holds `x` until the whole stage has run.
    pub fn forward(self, m: Scope, x: &Tensor) -> Tensor {
        (0..self.blocks).fold(x.clone(), |x, index| {
            let (m, stride) = (
                m.item(index).frozen_if(self.frozen),
                if index == 0 { self.stride } else { 1 },
            );
            let block = move |m: Scope, x: Tensor| self.block(m, x, stride);
            if self.with_cp {
                m.checkpoint(x, block)
            } else {
                block(m, x)
            }
            .map_in_place(Operator::Relu)
        })
    }

    /// All of a block but its last ReLU.
    fn block(self, m: Scope, x: Tensor, stride: u64) -> Tensor {
        let pair = |number| self.names.pair(m, number);
        let conv = |[conv, norm]: [Scope; 2], x: Tensor, channels, window| {
            self.norm
                .forward(norm, x.conv2d(conv, channels, ConvOptions::plain(window)))
        };
        let downsample = || match self.names {
            Names::Torchvision => {
                [0, 1].map(|at| m.child("downsample").item(at + usize::from(self.avg_down)))
            }
            Names::Detectron2 => [m.child("shortcut"), m.child("shortcut").child("norm")],
        };
        let relu = |x: Tensor| x.map_in_place(Operator::Relu);
        let out = if let Some(width) = self.bottleneck {
            let (first, second) = if self.stride_in_1x1 {
                (stride, 1)
            } else {
                (1, stride)
            };
            let narrow = relu(conv(pair(1), x.clone(), width, Window::same(1, first)));
            let options = ConvOptions {
                window: Window::same(3, second).dilated(self.dilation),
                groups: self.groups,
                bias: false,
            };
            let [conv2, norm2] = pair(2);
            let mixed = match self.deformable {
                Some(deformable) => deformable.conv2d(conv2, narrow, width, options),
                None => narrow.conv2d(conv2, width, options),
            };
            conv(
                pair(3),
                relu(self.norm.forward(norm2, mixed)),
                self.out_channels,
                Window::same(1, 1),
            )
        } else {
            let first = relu(conv(
                pair(1),
                x.clone(),
                self.out_channels,
                Window::same(3, stride).dilated(self.dilation),
            ));
            conv(pair(2), first, self.out_channels, Window::same(3, 1))
        };

        let shortcut = if stride == 1 && x.shape()[1] == self.out_channels {
            x.clone()
        } else if self.avg_down {
            let pooled = x
                .clone()
                .interpolate(Operator::AvgPool, [out.shape()[2], out.shape()[3]]);
            conv(downsample(), pooled, self.out_channels, Window::same(1, 1))
        } else {
            conv(
                downsample(),
                x.clone(),
                self.out_channels,
                Window::same(1, stride),
            )
        };
        out.add_in_place(shortcut)
    }
}
