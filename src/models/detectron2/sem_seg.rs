//! `SemSegFPNHead` (Kirillov et al., 2019), after `meta_arch/semantic_seg.py`.

use super::layers::conv;
use crate::models::norm::Norm;
use crate::tensor::{DType, Operator, Reduction, Scope, Tensor};
use crate::timeline::Category;

#[derive(Clone, Debug, PartialEq)]
pub struct SemSegHead {
    /// Each level's index among the backbone's outputs, and how often it is doubled to reach `common_stride`.
    /// Not empty.
    pub in_features: Vec<(usize, u32)>,
    pub channels: u64,
    pub norm: Option<Norm>,
    pub classes: u64,
    pub common_stride: u64,
}

impl SemSegHead {
    pub(super) fn loss(&self, m: Scope, features: &[Tensor], images: &Tensor) -> Tensor {
        let torch = images.torch();
        let targets = torch.counting_as(Category::Inputs, || {
            torch.empty(images.shape().without(1), DType::I64)
        });
        let scores = self.layers(m, features);
        torch.counting_as(Category::Loss, || {
            let predictions = upsample(scores.clone().to(DType::F32), self.common_stride);
            predictions.clone().cross_entropy(targets, Reduction::Mean)
        })
    }

    pub(super) fn infer(&self, m: Scope, features: &[Tensor]) -> Tensor {
        upsample(self.layers(m, features), self.common_stride)
    }

    fn layers(&self, m: Scope, features: &[Tensor]) -> Tensor {
        let scale_head = |&(level, doublings): &(usize, u32)| {
            (0..doublings.max(1) as usize).fold(features[level].clone(), |x, index| {
                let x = conv(m.item(level).item(index), x, self.channels, 3, self.norm)
                    .map(Operator::Relu);
                if doublings == 0 { x } else { upsample(x, 2) }
            })
        };
        let first = scale_head(&self.in_features[0]);
        let sum = self.in_features[1..]
            .iter()
            .fold(first, |sum, level| sum + scale_head(level));
        conv(m.child("predictor"), sum, self.classes, 1, None)
    }
}

pub(super) fn upsample(x: Tensor, factor: u64) -> Tensor {
    let size = [x.shape()[2] * factor, x.shape()[3] * factor];
    x.interpolate(Operator::UpsampleBilinear, size)
}
