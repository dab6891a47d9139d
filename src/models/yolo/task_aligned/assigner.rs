//! `TaskAlignedAssigner` of `utils/tal.py`. It weighs every label against every anchor, for the whole batch at
//! once, and pads each image's labels to the most crowded one's.

use super::TopK;
use crate::models::yolo::Labels;
use crate::models::yolo::releases::{
    CPU_RETRY, CPU_RETRY_WITH_ANY_TORCH, LEAN_ASSIGNER, SPARSE_ASSIGNER,
};
use crate::tensor::DType::{self, Bool, F32, I64, U8};
use crate::tensor::{Tensor, Torch};
use crate::timeline::Category;
use crate::version::{TorchVersion, Version};

/// The first PyTorch that has `torch.OutOfMemoryError`.
const NAMES_THE_ERROR: TorchVersion = TorchVersion(2, 4);
/// The values that are alive for each pair at the end of `bbox_iou`, beside the two boxes.
const IOU_VALUES: u64 = 14;

type Pairs<'a> = &'a dyn Fn(&Torch, &Assigner);

/// What the assigner does when the whole batch does not fit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    Never,
    OnCpu,
    ByImage,
}

impl Retry {
    fn of(release: Version) -> Self {
        match release {
            _ if release >= SPARSE_ASSIGNER => Self::ByImage,
            _ if release >= CPU_RETRY => Self::OnCpu,
            _ => Self::Never,
        }
    }

    /// The first releases with a retry catch the error by a name that older PyTorch lacks, and so die as before.
    pub fn with_torch(release: Version, torch: TorchVersion) -> Self {
        if release < CPU_RETRY_WITH_ANY_TORCH && torch < NAMES_THE_ERROR {
            Self::Never
        } else {
            Self::of(release)
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Assigner<'a> {
    pub release: Version,
    pub labels: Labels,
    pub anchors: u64,
    pub levels: &'a [Tensor],
    pub classes: u64,
    pub top_k: TopK,
    pub is_rotated: bool,
    /// What a task adds to the IoU of the pairs inside boxes.
    pub pairs: Option<Pairs<'a>>,
}

pub(super) struct Assignment {
    /// (batch, anchors, classes).
    pub scores: Tensor,
    /// (batch, anchors, 4 or 5).
    pub boxes: Tensor,
    /// Each anchor's label, its class, and whether it has one.
    pub indices: [Tensor; 3],
}

impl Assigner<'_> {
    /// The anchors of an image with this many labels that get one. Labels are spread evenly over the levels, and
    /// those that want the same anchor share it.
    pub fn matches(&self, labels: u64) -> u64 {
        let wanted = labels as f64 * self.labels.anchors_inside(self.anchors, self.top_k.kept)
            / self.levels.len() as f64;
        let points = self
            .levels
            .iter()
            .map(|level| level.shape()[2] as f64 * level.shape()[3] as f64);
        points
            .map(|points| points * -(-wanted / points).exp_m1())
            .sum::<f64>()
            .round() as u64
    }

    /// The same for the whole batch.
    pub fn foreground(&self) -> u64 {
        let Labels {
            images,
            usual,
            most,
            ..
        } = self.labels;
        self.matches(usual) * (images - 1) + self.matches(most)
    }

    /// The pairs of a label and an anchor inside its box.
    pub fn inside(&self) -> u64 {
        (self.labels.total() as f64 * self.labels.anchors_inside(self.anchors, self.anchors)) as u64
    }

    pub fn block(&self, torch: &Torch, dtype: DType) -> Tensor {
        torch.empty([self.labels.images, self.labels.most, self.anchors], dtype)
    }

    /// `precision` is that of the predicted scores. A batch that `is_rare` may take a detour over the CPU.
    pub fn assign(&self, torch: &Torch, precision: DType, is_rare: bool) -> Assignment {
        let retry = Retry::with_torch(self.release, torch.version());
        let retries_images = retry == Retry::ByImage && self.labels.images > 1;
        let retries_on_cpu = retry == Retry::OnCpu && is_rare;
        if !retries_images && !retries_on_cpu {
            return self.forward(torch, precision);
        }
        torch.counting_as(Category::Cache, || drop(self.forward(torch, precision)));
        let results = self.results(torch);
        if retries_images {
            Self {
                labels: Labels {
                    images: 1,
                    ..self.labels
                },
                ..*self
            }
            .forward(torch, precision);
        }
        results
    }

    fn results(&self, torch: &Torch) -> Assignment {
        let each = |values, dtype| torch.empty([self.labels.images, self.anchors, values], dtype);
        let (indices, boxes) = (
            [each(1, I64), each(1, I64), each(1, Bool)],
            each(4 + u64::from(self.is_rotated), F32),
        );
        Assignment {
            scores: each(self.classes, F32),
            boxes,
            indices,
        }
    }

    fn forward(&self, torch: &Torch, precision: DType) -> Assignment {
        let block = |dtype| self.block(torch, dtype);
        let each = |values, dtype| torch.empty([self.labels.images, self.anchors, values], dtype);
        let (is_lean, is_sparse) = (
            self.release >= LEAN_ASSIGNER,
            self.release >= SPARSE_ASSIGNER,
        );

        let mask_in_gts = self.candidates(torch);
        let (mut align_metric, _overlaps) = self.box_metrics(torch, precision);
        let count = block(U8);
        drop(block(Bool));
        let mut mask_pos = if is_sparse {
            count
        } else {
            count.to(F32).empty_like().empty_like()
        };
        drop(mask_in_gts);

        // Counting bytes widens them first.
        drop((is_sparse.then(|| block(I64)), each(1, I64)));
        let highest = (mask_pos.empty_like(), mask_pos.empty_like());
        if self.top_k.kept != self.top_k.considered {
            drop((block(F32), mask_pos.empty_like()));
        }
        drop(std::mem::replace(&mut mask_pos, highest.1));
        drop(highest.0);

        let (indices, boxes) = (
            [each(1, I64), each(1, I64), each(1, Bool)],
            each(4 + u64::from(self.is_rotated), F32),
        );
        let one_hot = {
            let zeros = each(self.classes, if is_lean { U8 } else { I64 });
            let _foreground = (!is_lean).then(|| [F32, Bool].map(|dtype| zeros.empty_as(dtype)));
            zeros.empty_like()
        };
        if !is_sparse {
            align_metric = align_metric.empty_like().empty_like();
        }
        let scores = one_hot.empty_as(F32);
        drop((align_metric, mask_pos));
        Assignment {
            scores,
            boxes,
            indices,
        }
    }

    /// `select_candidates_in_gts`: which anchors lie inside which boxes.
    fn candidates(&self, torch: &Torch) -> Tensor {
        let Labels { images, most, .. } = self.labels;
        let values = |count| torch.empty([images, most, self.anchors, count], F32);
        if self.is_rotated {
            let _offsets = values(2);
            let _projections = [(); 2].map(|()| (values(2), values(1)).1);
            self.block(torch, Bool)
        } else if self.release >= SPARSE_ASSIGNER {
            let inside = values(1).empty_as(Bool);
            values(1).empty_as(Bool);
            inside
        } else if self.release >= LEAN_ASSIGNER {
            let after_corner = values(2).empty_as(Bool);
            let before_corner = values(2).empty_as(Bool);
            let _between = after_corner * before_corner;
            self.block(torch, Bool)
        } else {
            let deltas = Tensor::cat(&[values(2), values(2)], 3);
            (deltas, values(1)).1
        }
    }

    /// `get_box_metrics`: the alignment and the overlap of every label with every anchor.
    fn box_metrics(&self, torch: &Torch, precision: DType) -> (Tensor, Tensor) {
        let block = |dtype| self.block(torch, dtype);
        let values = |count: u64, dtype| torch.empty([self.inside(), count], dtype);
        let (product, _mask) = (block(F32), block(Bool));
        if self.release >= SPARSE_ASSIGNER {
            let _found = (values(3, I64), values(1, precision));
            drop((values(4, F32), values(4, F32), values(IOU_VALUES, F32)));
            let _values = values(2, F32);
            self.pairs.inspect(|pairs| pairs(torch, self));
            return (block(F32), block(F32));
        }
        drop(product);
        let (overlaps, bbox_scores) = (block(F32), block(precision));
        drop((block(precision), values(3, I64)));
        let _boxes = (values(4, F32), values(4, F32));
        drop(values(IOU_VALUES, F32));
        let _powers = (bbox_scores.clone().to(F32).empty_like(), block(F32));
        (block(F32), overlaps)
    }
}
