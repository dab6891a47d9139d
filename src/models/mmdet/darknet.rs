//! `Darknet` and `YOLOV3Neck` (Redmon and Farhadi, 2018).

use super::conv_module::ConvModule;
use super::maps::{check_channels, doubled};
use super::stages::Stages;
use super::{Backbone, Neck};
use crate::tensor::{Operator, Scope, Tensor, Window};

/// The residual blocks in the stem and in each stage of Darknet-53.
pub const BLOCKS: [usize; 6] = [0, 1, 2, 8, 8, 4];

pub struct Darknet {
    pub stages: Stages,
}

impl Backbone for Darknet {
    fn forward(&self, m: Scope, images: &Tensor) -> Vec<Tensor> {
        self.stages.forward(m, images, conv_res_block)
    }
}

fn conv_res_block(m: Scope, stage: usize, conv: ConvModule, x: Tensor) -> Tensor {
    let channels = 32 << stage;
    let stride = if stage == 0 { 1 } else { 2 };
    let mut x = conv.forward(m.child("conv"), x, channels, Window::same(3, stride));
    for index in 0..BLOCKS[stage] {
        // `ResBlock`
        let block = m.item(index);
        let out = conv.pointwise(block.child("conv1"), x.clone(), channels / 2);
        let out = conv.forward(block.child("conv2"), out, channels, Window::same(3, 1));
        x = out + x;
    }
    x
}

/// Its lists start at the smallest map.
pub struct YoloNeck {
    pub in_channels: Vec<u64>,
    pub out_channels: Vec<u64>,
    pub conv: ConvModule,
}

impl YoloNeck {
    /// Enlarges the output of the previous scale, and joins it to `x`.
    fn join(&self, m: Scope, previous: &Tensor, x: &Tensor, channels: u64) -> Tensor {
        let reduced = self
            .conv
            .pointwise(m.child("conv"), previous.clone(), channels);
        let upsampled = doubled(reduced, Operator::UpsampleNearest);
        Tensor::cat(&[upsampled, x.clone()], 1)
    }

    /// `DetectionBlock`: five convolutions, which are 1×1 and 3×3 in turn.
    fn detection_block(&self, m: Scope, input: &Tensor, channels: u64) -> Tensor {
        let mut x = input.clone();
        for layer in 0..5 {
            x = if layer % 2 == 0 {
                self.conv.pointwise(m.item(layer), x, channels)
            } else {
                self.conv
                    .forward(m.item(layer), x, 2 * channels, Window::same(3, 1))
            };
        }
        x
    }
}

impl Neck for YoloNeck {
    fn forward(&self, m: Scope, inputs: &[Tensor]) -> Vec<Tensor> {
        let inputs: Vec<Tensor> = inputs.iter().rev().cloned().collect();
        if !check_channels(&inputs, "model.neck.in_channels", &self.in_channels) {
            return inputs;
        }
        let mut outs: Vec<Tensor> = Vec::new();
        for (scale, (x, &channels)) in inputs.iter().zip(&self.out_channels).enumerate() {
            let m = m.item(scale);
            let joined = match outs.last() {
                Some(previous) => self.join(m, previous, x, channels),
                None => x.clone(),
            };
            outs.push(self.detection_block(m, &joined, channels));
        }
        outs
    }
}
