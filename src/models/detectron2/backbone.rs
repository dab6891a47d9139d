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
    /// The stride of the coarsest input.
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
        let Some(fpn) = &self.fpn else {
            return self.resnet.forward(m, images);
        };
        let bottom_up = self.resnet.forward(m.child("bottom_up"), images);
        fpn.forward(m, &bottom_up)
    }
}

impl Fpn {
    fn forward(&self, m: Scope, bottom_up: &[Tensor]) -> Vec<Tensor> {
        let mut results = Vec::new();
        // The loop's variables, which live until the function returns.
        let mut prev_features = None::<Tensor>;
        let mut top_down_features;
        let mut _lateral_features = None;
        for &level in self.in_features.iter().rev() {
            let features = &bottom_up[level];
            // Levels are named after their strides, and the ResNet's outputs end with res5.
            let number = (level + 6).saturating_sub(bottom_up.len());
            let size = [features.shape()[2], features.shape()[3]];
            top_down_features = prev_features
                .clone()
                .map(|coarser| coarser.interpolate(Operator::UpsampleNearest, size));
            let lateral = m.numbered("fpn_lateral", number);
            let mut fused = conv(lateral, features.clone(), self.channels, 1, self.norm);
            if let Some(top_down) = &top_down_features {
                _lateral_features = Some(fused.clone());
                fused = fused + top_down.clone();
            }
            prev_features = Some(fused.clone());
            let output = m.numbered("fpn_output", number);
            results.insert(0, conv(output, fused, self.channels, 3, self.norm));
        }
        self.add_top_block(m, bottom_up, &mut results);
        results
    }

    fn add_top_block(&self, m: Scope, bottom_up: &[Tensor], results: &mut Vec<Tensor>) {
        let last = |maps: &[Tensor]| maps[maps.len() - 1].clone();
        match self.top_block {
            TopBlock::MaxPool => results.push(last(results).max_pool(Window::same(1, 2))),
            TopBlock::P6P7 => {
                let halving = ConvOptions::biased(Window::same(3, 2));
                let halve = |name, x: Tensor| {
                    x.conv2d(m.child("top_block").child(name), self.channels, halving)
                };
                let p6 = halve("p6", last(bottom_up));
                let p7 = halve("p7", p6.clone().map(Operator::Relu));
                results.extend([p6, p7]);
            }
        }
    }
}
