//! The anchor-free heads of Ultralytics' `nn/modules/head.py`.

use super::blocks::convs::dw_conv;
use super::blocks::{call, channels, global_mean, project};
use super::rtdetr::{Decoder, Queries};
use super::{Masks, Style};
use crate::tensor::{ConvOptions, DType, Operator, Scope, Tensor, Window};

/// `Classify` widens its input to this many channels.
const CLASSIFIER_CHANNELS: u64 = 1280;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Detect,
    Segment,
    Pose,
    Obb,
    Classify,
}

impl Task {
    pub fn name(self) -> &'static str {
        match self {
            Self::Detect => "detect",
            Self::Segment => "segment",
            Self::Pose => "pose",
            Self::Obb => "obb",
            Self::Classify => "classify",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FreeHead {
    pub task: Task,
    pub classes: u64,
    /// Bins for each side of a box.
    pub reg_max: u64,
    /// Whether it also trains a one-to-one head.
    pub end2end: bool,
    /// Whether the class branch has full convolutions, as before YOLOv10, and not depthwise ones.
    pub legacy: bool,
    /// `Segment26`, `Pose26` or `OBB26`.
    pub is_26: bool,
    pub masks: Masks,
    /// How many keypoints, and the values of each.
    pub keypoints: [u64; 2],
    /// `RTDETRDecoder`.
    pub decoder: Option<Decoder>,
    pub style: Style,
}

/// One head's predictions, each as (batch, channels, anchor points).
#[derive(Clone)]
pub struct Branch {
    pub boxes: Tensor,
    pub scores: Tensor,
    /// Mask coefficients, keypoints or angles.
    pub extra: Option<Tensor>,
    /// `Pose26`'s spread of each keypoint, while it trains.
    pub sigma: Option<Tensor>,
}

#[derive(Clone)]
pub struct Dense {
    pub one2many: Branch,
    pub one2one: Option<Branch>,
    /// The head's inputs, one for each level.
    pub feats: Vec<Tensor>,
    pub proto: Option<Tensor>,
    /// `Segment26`'s class map, while it trains.
    pub semantic: Option<Tensor>,
}

#[derive(Clone)]
pub enum Output {
    Dense(Dense),
    Logits(Tensor),
    Queries(Queries),
}

const ONE2MANY: [&str; 5] = ["cv2", "cv3", "cv4", "cv4_kpts", "cv4_sigma"];
const ONE2ONE: [&str; 5] = [
    "one2one_cv2",
    "one2one_cv3",
    "one2one_cv4",
    "one2one_cv4_kpts",
    "one2one_cv4_sigma",
];

impl FreeHead {
    pub(super) fn forward(
        &self,
        m: Scope,
        feats: Vec<Tensor>,
        most_labels: u64,
    ) -> (Output, Option<Tensor>) {
        let decodes = !m.is_training();
        if let Some(decoder) = self.decoder {
            let queries = decoder.forward(m, &feats, self, most_labels);
            let decoded = decodes.then(|| queries.decode());
            return (Output::Queries(queries), decoded);
        }
        if self.task == Task::Classify {
            let wide = self
                .style
                .cv(m.child("conv"), feats[0].clone(), CLASSIFIER_CHANNELS, 1);
            let logits = global_mean(wide).linear(m.child("linear"), self.classes, true);
            let decoded = decodes.then(|| logits.clone().softmax());
            return (Output::Logits(logits), decoded);
        }
        if self.reg_max > 1 {
            dfl(m).weight([1, self.reg_max, 1, 1]);
        }
        let one2many = self.branch(m, ONE2MANY, &feats);
        let detached = || {
            feats
                .iter()
                .cloned()
                .map(Tensor::detach)
                .collect::<Vec<_>>()
        };
        let one2one = self.end2end.then(|| self.branch(m, ONE2ONE, &detached()));
        let decoded = decodes.then(|| self.decode(m, &one2many));
        let (proto, semantic) = (self.task == Task::Segment)
            .then(|| self.proto(m.child("proto"), &feats))
            .unzip();
        (
            Output::Dense(Dense {
                one2many,
                one2one,
                feats,
                proto,
                semantic: semantic.flatten(),
            }),
            decoded,
        )
    }

    /// Two 3×3 convolutions of `width` channels.
    fn tower(&self, m: Scope, x: &Tensor, width: u64) -> Tensor {
        self.style.cv(
            m.item(1),
            self.style.cv(m.item(0), x.clone(), width, 3),
            width,
            3,
        )
    }

    fn separable_tower(&self, m: Scope, x: &Tensor, width: u64) -> Tensor {
        (0..2).fold(x.clone(), |x, i| {
            let (m, depthwise) = (m.item(i), self.style.conv(channels(&x), 3, 1));
            self.style.cv(
                m.item(1),
                call(dw_conv, m.item(0), x.clone(), depthwise),
                width,
                1,
            )
        })
    }

    fn branch(
        &self,
        m: Scope,
        [cv2, cv3, cv4, kpts, sigma]: [&'static str; 5],
        x: &[Tensor],
    ) -> Branch {
        let over_levels = |name, x: &[Tensor], predict: &dyn Fn(Scope, &Tensor) -> Tensor| {
            let levels = x
                .iter()
                .enumerate()
                .map(|(i, x)| predict(m.child(name).item(i), x).flatten(2));
            Tensor::cat(&levels.collect::<Vec<_>>(), 2)
        };
        let plain = |name, width, outputs| {
            over_levels(name, x, &|m, x| {
                project(m.item(2), self.tower(m, x, width), outputs)
            })
        };
        let (first, [points, values]) = (channels(&x[0]), self.keypoints);

        let boxes = plain(
            cv2,
            (first / 4).max(4 * self.reg_max).max(16),
            4 * self.reg_max,
        );
        let width = first.max(self.classes.min(100));
        let scores = match self.legacy {
            true => plain(cv3, width, self.classes),
            false => over_levels(cv3, x, &|m, x| {
                project(m.item(2), self.separable_tower(m, x, width), self.classes)
            }),
        };
        let extra = |outputs: u64| Some(plain(cv4, outputs.max(first / 4), outputs));
        let (extra, sigma) = match self.task {
            Task::Detect | Task::Classify => (None, None),
            Task::Segment => (extra(self.masks.nm), None),
            Task::Obb if self.is_26 => (extra(1), None),
            Task::Obb => (
                extra(1).map(|angle| angle.map(Operator::Sigmoid).map(Operator::Scale)),
                None,
            ),
            Task::Pose if self.is_26 => {
                let width = (first / 4).max(points * (values + 2));
                let features: Vec<_> = x
                    .iter()
                    .enumerate()
                    .map(|(i, x)| self.tower(m.child(cv4).item(i), x, width))
                    .collect();
                let predict = |name, outputs| {
                    over_levels(name, &features, &|m, x| project(m, x.clone(), outputs))
                };
                (
                    Some(predict(kpts, points * values)),
                    m.is_training().then(|| predict(sigma, points * 2)),
                )
            }
            Task::Pose => (extra(points * values), None),
        };
        Branch {
            boxes,
            scores,
            extra,
            sigma,
        }
    }

    /// The prototypes, and any semantic map.
    fn proto(&self, m: Scope, x: &[Tensor]) -> (Tensor, Option<Tensor>) {
        let (style, npr) = (self.style, self.masks.npr);
        let prototypes = |x| {
            self.masks.prototypes(m, &x, style, |x| {
                x.conv_transpose2d(m.child("upsample"), npr, 2)
            })
        };
        if !self.is_26 {
            return (prototypes(x[0].clone()), None);
        }
        let (mut feat, mut _up_feat) = (x[0].clone(), None);
        for (i, level) in x[1..].iter().enumerate() {
            let size = [2, 3]
                .map(|axis| level.shape()[axis].saturating_mul(2_u64.saturating_pow(i as u32 + 1)));
            let refined = style.cv(
                m.child("feat_refine").item(i),
                level.clone(),
                channels(&x[0]),
                1,
            );
            feat = feat
                + _up_feat
                    .insert(refined.interpolate(Operator::UpsampleNearest, size))
                    .clone();
        }
        let proto = prototypes(style.cv(m.child("feat_fuse"), feat.clone(), npr, 3));
        let semantic = |m: Scope| project(m.item(2), self.tower(m, &feat, npr), self.classes);
        (proto, m.is_training().then(|| semantic(m.child("semseg"))))
    }

    /// Boxes, scores and extras, as (batch, values, anchor points).
    fn decode(
        &self,
        m: Scope,
        Branch {
            boxes,
            scores,
            extra,
            ..
        }: &Branch,
    ) -> Tensor {
        let (batch, points) = (boxes.shape()[0], boxes.shape()[2]);
        let mut distances = boxes.clone();
        if self.reg_max > 1 {
            let bins = distances
                .reshape([batch, 4, self.reg_max, points])
                .transpose(1, 2)
                .softmax();
            distances = bins
                .conv2d(dfl(m), 1, ConvOptions::plain(Window::tiled(1)))
                .reshape([batch, 4, points]);
        }
        let y = Tensor::cat(
            &[
                distances.map(Operator::Scale),
                scores.clone().map(Operator::Sigmoid),
            ],
            1,
        );
        match extra {
            Some(kpts) if self.task == Task::Pose => Tensor::cat(&[y, kpts.empty_like()], 1),
            Some(extra) => Tensor::cat(&[y, extra.clone()], 1),
            None => y,
        }
    }
}

/// The convolution that turns bins into a distance. It is never trained.
fn dfl(head: Scope<'_>) -> Scope<'_> {
    head.child("dfl").child("conv").frozen_if(true)
}

/// `Pose26`'s RealNVP flow: the log-likelihood of each row of `x`, which is (keypoints, 2).
pub fn log_prob(head: Scope, x: Tensor) -> Tensor {
    const COUPLINGS: usize = 6;
    const HIDDEN: u64 = 64;
    let m = head.child("flow_model");
    let mask = x.torch().empty([2], DType::F32);
    let net = |m: Scope, z: &Tensor| {
        let hidden = [0, 2].into_iter().fold(z.clone(), |z, i| {
            z.linear(m.item(i), HIDDEN, true).map(Operator::Silu)
        });
        hidden.linear(m.item(4), 2, true)
    };
    let z = (0..COUPLINGS).rev().fold(x, |z, i| {
        let kept = mask.clone() * z.clone();
        let s = net(m.child("s").item(i), &kept).map(Operator::Sigmoid) * mask.clone();
        let t = net(m.child("t").item(i), &kept) * mask.clone();
        (z - t).map(Operator::Scale) * s.map(Operator::Exp) + kept
    });
    z.map(Operator::Log).reduce(Operator::Sum, Some(1))
}
