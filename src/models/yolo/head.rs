//! The anchor-based heads of YOLOv5's and YOLOv7's `models/yolo.py`.

use super::Style;
use crate::tensor::{ConvOptions, DType, Operator, Scope, Tensor, Window};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeadKind {
    Detect,
    /// With a learnt shift before each convolution and a learnt scale after it.
    IDetect,
    /// `IDetect`, and a plain auxiliary head for each level.
    IAuxDetect,
    /// `Detect` with mask coefficients, and the prototypes that they weigh.
    Segment,
    /// Ultralytics' heads, which `FreeHead` describes. This one predicts at every point of its maps.
    Free,
    Classify,
    RtDetr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Masks {
    /// Prototypes, and so coefficients a box.
    pub nm: u64,
    /// The channels that they are made from.
    pub npr: u64,
}

impl Masks {
    /// `Proto`: the prototypes at twice the size of `x`.
    pub(super) fn prototypes(
        self,
        m: Scope,
        x: &Tensor,
        style: Style,
        upsample: impl Fn(Tensor) -> Tensor,
    ) -> Tensor {
        let large = upsample(style.cv(m.child("cv1"), x.clone(), self.npr, 3));
        style.cv(
            m.child("cv3"),
            style.cv(m.child("cv2"), large, self.npr, 3),
            self.nm,
            1,
        )
    }
}

/// For each level, equally many (width, height) in pixels.
pub type Anchors = Vec<Vec<[f64; 2]>>;

#[derive(Clone, Debug)]
pub struct Head {
    pub kind: HeadKind,
    pub classes: u64,
    pub anchors: Anchors,
    pub masks: Option<Masks>,
    pub style: Style,
}

impl Head {
    /// Channels at each level.
    pub fn outputs(&self) -> u64 {
        self.anchors[0].len() as u64 * self.per_anchor()
    }

    /// A box, its objectness, its classes and any mask coefficients.
    fn per_anchor(&self) -> u64 {
        5 + self.classes + self.masks.map_or(0, |masks| masks.nm)
    }

    /// Replaces each map in `x` with its predictions, of shape (batch, anchors, height, width, values).
    /// Any prototypes come last.
    pub(super) fn forward(&self, m: Scope, mut x: Vec<Tensor>) -> Vec<Tensor> {
        let doubled = |x: Tensor| {
            let size = [2 * x.shape()[2], 2 * x.shape()[3]];
            x.interpolate(Operator::UpsampleNearest, size)
        };
        x.extend(
            self.masks
                .map(|masks| masks.prototypes(m.child("proto"), &x[0], self.style, doubled)),
        );
        let (levels, per_level) = (self.anchors.len(), self.anchors[0].len() as u64);
        m.buffer("anchors", [levels as u64, per_level, 2], DType::F32);
        m.buffer("anchor_grid", [levels as u64, per_level, 2], DType::F32);
        let options = ConvOptions::biased(Window::tiled(1));
        let implicit = |name, level, x: &Tensor| {
            m.child(name)
                .item(level)
                .parameter("implicit", [1, x.shape()[1], 1, 1])
        };
        let by_anchor = |x: Tensor| {
            let shape = [
                x.shape()[0],
                per_level,
                self.per_anchor(),
                x.shape()[2],
                x.shape()[3],
            ];
            x.reshape(shape).permute(&[0, 1, 3, 4, 2]).contiguous()
        };
        for i in 0..levels {
            if matches!(self.kind, HeadKind::Detect | HeadKind::Segment) {
                x[i] = x[i]
                    .clone()
                    .conv2d(m.child("m").item(i), self.outputs(), options);
            } else {
                x[i] = (implicit("ia", i, &x[i]) + x[i].clone()).conv2d(
                    m.child("m").item(i),
                    self.outputs(),
                    options,
                );
                x[i] = implicit("im", i, &x[i]) * x[i].clone();
            }
            x[i] = by_anchor(x[i].clone());
            if self.kind == HeadKind::IAuxDetect {
                let (lead, auxiliary) = (x[i].shape(), &mut x[i + levels]);
                if auxiliary.shape()[2..] != lead[2..4] {
                    let cause = format!(
                        "its auxiliary map {} is not the size of {:?}",
                        auxiliary.shape(),
                        &lead[2..4]
                    );
                    auxiliary.torch().refuse(cause);
                }
                *auxiliary =
                    auxiliary
                        .clone()
                        .conv2d(m.child("m2").item(i), self.outputs(), options);
                *auxiliary = by_anchor(auxiliary.clone());
            }
        }
        x
    }

    /// What the head adds outside training: every box of the lead predictions, as (batch, boxes, values).
    pub(super) fn decode(&self, predictions: &[Tensor]) -> Tensor {
        let flat = |level: &Tensor| {
            let shape = level.shape();
            level.clone().map(Operator::Sigmoid).reshape([
                shape[0],
                shape.with(0, 1).with(4, 1).count(),
                shape[4],
            ])
        };
        Tensor::cat(
            &predictions[..self.anchors.len()]
                .iter()
                .map(flat)
                .collect::<Vec<_>>(),
            1,
        )
    }
}
