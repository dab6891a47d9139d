//! ResNet, alone or under a feature pyramid (Lin et al., 2017), after `modeling/backbone/fpn.py`.

use super::layers::conv;
use crate::models::norm::Norm;
use crate::models::resnet::ResNet;
use crate::tensor::{ConvOptions, Operator, Scope, Tensor, Window};

#[derive(Clone, Debug, PartialEq)]
pub struct Backbone {
    pub resnet: ResNet,
    pub fpn: Option<Fpn>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fpn {
    /// Indexes the ResNet's outputs, finest first. Not empty.
    pub in_features: Vec<usize>,
    pub channels: u64,
    pub norm: Option<Norm>,
    pub top_block: TopBlock,
    /// Of the coarsest input.
    pub stride: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TopBlock {
    MaxPool,
    /// RetinaNet's two more levels, from the ResNet's last output.
    P6P7,
}

impl Backbone {
    pub(super) fn size_divisibility(&self) -> u64 {
        self.fpn.as_ref().map_or(1, |fpn| fpn.stride)
    }

    pub(super) fn forward(&self, m: Scope, images: &Tensor) -> Vec<Tensor> {
        let bottom_up = self.resnet.forward(
            if self.fpn.is_some() {
                m.child("bottom_up")
            } else {
                m
            },
            images,
        );
        match &self.fpn {
            Some(fpn) => fpn.forward(m, &bottom_up),
            None => bottom_up,
        }
    }
}

impl Fpn {
    fn forward(&self, m: Scope, bottom_up: &[Tensor]) -> Vec<Tensor> {
        let mut results = Vec::new();
        // The loop's variables, which live until it returns.
        let (mut previous, mut _top_down, mut _lateral) = (None::<Tensor>, None, None);
        for &level in self.in_features.iter().rev() {
            let features = &bottom_up[level];
            // Levels are named after their strides, and the ResNet's outputs end with res5.
            let number = (level + 6).saturating_sub(bottom_up.len());
            let size = [features.shape()[2], features.shape()[3]];
            _top_down = previous
                .clone()
                .map(|coarser| coarser.interpolate(Operator::UpsampleNearest, size));
            let mut fused = conv(
                m.numbered("fpn_lateral", number),
                features.clone(),
                self.channels,
                1,
                self.norm,
            );
            if let Some(top_down) = &_top_down {
                _lateral = Some(fused.clone());
                fused = fused + top_down.clone();
            }
            previous = Some(fused.clone());
            results.insert(
                0,
                conv(
                    m.numbered("fpn_output", number),
                    fused,
                    self.channels,
                    3,
                    self.norm,
                ),
            );
        }
        let last = |maps: &[Tensor]| maps[maps.len() - 1].clone();
        match self.top_block {
            TopBlock::MaxPool => results.push(last(&results).max_pool(Window::same(1, 2))),
            TopBlock::P6P7 => {
                let halving = ConvOptions::biased(Window::same(3, 2));
                results.push(last(bottom_up).conv2d(
                    m.child("top_block").child("p6"),
                    self.channels,
                    halving,
                ));
                results.push(last(&results).map(Operator::Relu).conv2d(
                    m.child("top_block").child("p7"),
                    self.channels,
                    halving,
                ));
            }
        }
        results
    }
}
